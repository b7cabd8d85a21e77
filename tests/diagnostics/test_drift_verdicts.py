"""Proportional hazards within adopted periods, and verdicts beside their overall test."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

import engine as cv
from engine.diagnostics.drift import drift_check
from engine.diagnostics.periods import changing_at
from engine.diagnostics.proportional_hazards import check_hazards
from engine.inference.comparison import comparison
from engine.influence.dfbeta import influence
from tests.driving import Visit
from tests.support import TESTS, from_r
from ui.views.diagnostics.assumptions import figures_behind
from ui.views.influence.dfbeta import dfbeta_boxes
from ui.views.influence.influence import focus_of
from ui.views.model.compare import crude_table, side_by_side
from ui.views.wording import subject

DATA = cv.read_table(TESTS / "r" / "periods.csv")
PLAIN = cv.fit(DATA, "Surv(months, died) ~ arm + age")
STUDY = cv.Study(DATA, cv.Analysis(model=PLAIN.spec, exposure="arm"))
SPLIT = replace(STUDY, analysis=changing_at(STUDY, "arm", 14.25))


@pytest.mark.parametrize("terms", ["arm * period + age", "arm:period + age"])
def test_a_term_is_tested_in_each_period(terms):
    model = SPLIT.model
    fit = cv.fit(SPLIT.data, f"Surv({model.start}, months, died) ~ {terms}", person=model.person)
    found, expected = cv.cox_zph(fit), from_r("periods")
    by_period = found.tests.set_index("period")["p_value"]
    p_values = [*by_period[["period “up to 14.25”", "period “after 14.25”", ""]], found.overall["p_value"]]
    assert p_values == pytest.approx(list(expected.values()), rel=1e-6)


def test_a_change_that_the_split_leaves_is_flagged():
    check = check_hazards(SPLIT.fit)
    assert (check.verdict, check.columns) == ("look", ("arm",))
    assert "within period “up to 14.25”, over the limit" in check.finding
    assert figures_behind(SPLIT.fit, check)[0].cells["Term"][0] == "Arm within period “up to 14.25”"
    late = check.basis.events["time"] > 14.25
    shown = cv.hazard_ratios_by_period(PLAIN, "arm", 14.25).estimates["estimate"]
    assert [value for _, _, value in check.basis.steps["arm"]] == pytest.approx(list(shown), 1e-6)
    assert list(check.basis.residuals["arm"].groupby(late).mean()) == pytest.approx(list(shown), abs=0.01)


@pytest.mark.parametrize(
    ("drifts", "p_values", "overall", "large", "verdict", "words"),
    [
        ((2, 2), (0.04, 0.04), 0.01, 0.01, "look", "Taken together"),
        ((2, 1.2), (0.04, 0.04), 0.01, 0.04, "look", "With the overall test"),
        ((2, 1.2), (0.4, 0.001), 0.004, 0.4, "unsure", "only with the terms that change by less"),
        ((1.2, 1.2), (0.4, 0.001), 0.004, float("nan"), "fine", "no term's reaches the limit"),
        ((2, 1.2), (0.02, 0.9), 0.06, 0.02, "look", "overall test misses this"),
    ],
)
def test_a_verdict_accounts_for_the_overall_test(drifts, p_values, overall, large, verdict, words):
    tests = pd.DataFrame({"drift": drifts, "p_value": p_values}, ["arm", "age"])
    found = SimpleNamespace(tests=tests, overall={"p_value": overall}, large={"p_value": large})
    check = drift_check(PLAIN, "proportional_hazards", found, "over follow-up")
    assert check.verdict == verdict and words in check.finding


def test_a_split_ratio_is_offered_a_remedy_that_works():
    visit = Visit(DATA, SPLIT.analysis, "residuals").set("residuals.part", "proportional_hazards")
    assert not visit.errors and "already changes at a time" in visit.text and "Kaplan–Meier" in visit.text


def test_the_period_has_no_row_of_estimates():
    compared = comparison(SPLIT.fit, "arm")
    plain = cv.fit(SPLIT.data, "Surv(start, months, died) ~ arm + age", person=SPLIT.model.person)
    blocks = [*side_by_side((("A", plain), ("B", SPLIT.fit)), compared), *crude_table(SPLIT.fit, compared)]
    cells = [block.cells for block in blocks if hasattr(block, "cells")]
    assert len(cells) == 3 and not any("no estimate" in each.to_csv() for each in cells)


def test_the_averaged_estimate_has_the_first_box():
    measures, focus = influence(SPLIT.fit), focus_of(SPLIT)
    (chart,) = dfbeta_boxes(measures, (11,), None, focus).charts
    assert "on average" in " ".join(chart.y.ticks[0].split()) and len(chart.y.ticks) == 4
    assert chart.marks[-1].x[0] == pytest.approx(measures.dfbeta(focus.target)[11])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("died", "death"),
        ("relapsed", "“relapsed”"),
        ("died_in_hospital", "“died_in_hospital”"),
        ("ever_smoked", "“ever_smoked”"),
        ("treated_hypertension", "treated_hypertension"),
        ("bleed", "bleed"),
    ],
)
def test_a_participle_is_not_used_as_a_noun(name, said):
    assert subject(cv.fit(DATA.frame.rename(columns={"died": name}), f"{name} ~ arm", "logistic")) == (
        f"the odds of {said} are"
    )
