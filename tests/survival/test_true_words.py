"""What is said of rows left out, of curves, and of levels and events in a survival analysis."""

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from engine.prepare.recipe import trace
from engine.prepare.renaming import with_recipe
from engine.questions.intervals import reversed_rows
from tests.driving import Visit
from ui.views import wording
from ui.views.data.prepare import preview
from ui.views.effects import outcome_label
from ui.views.model import competing, crude_curves, tables

RNG = np.random.default_rng(8)
ROWS = pd.DataFrame({"x": RNG.normal(size=120), "t0": RNG.random(120), "ended": np.arange(120) % 3})
ROWS = ROWS.assign(t1=ROWS["t0"] + RNG.random(120), dead=ROWS["ended"] % 2, w=1 + RNG.random(120))
FORMULA = "Surv(t0, t1, dead) ~ x"


def test_rows_that_count_for_nothing_are_not_called_missing():
    rows = ROWS.copy()
    rows.loc[:3, "t1"], rows.loc[4, "t1"], rows.loc[5:6, "w"] = rows["t0"][:4], np.nan, 0
    said = tables.rows_used(cv.fit(rows, FORMULA, weights="w"), 120)
    assert said.endswith("Lost: 1 missing t1, 2 with a weight of 0 and 4 with no time at risk.")
    with pytest.raises(cv.CovaryError, match="has no time at risk"):
        cv.fit(ROWS.assign(t1=ROWS["t0"]), FORMULA)


def test_a_reversed_row_can_be_left_out_but_not_a_column_on_another_clock():
    spec = cv.fit(ROWS, FORMULA).spec
    data = as_dataset(ROWS.assign(t1=ROWS["t1"].mask(ROWS.index == 7, -1)))
    assert "t1 is before t0 in 1 row" in Visit(data, cv.Analysis(model=spec), "model").text
    ((answer,),) = (question.answers for question in reversed_rows(data, spec))
    found = cv.fit(cv.apply_steps(data, answer.steps), FORMULA)
    assert found.estimates == pytest.approx(cv.fit(ROWS.drop(7), FORMULA).estimates)
    assert not list(reversed_rows(as_dataset(ROWS.assign(t1=ROWS["t1"] - ROWS["t0"])), spec))


def test_a_mean_count_that_allows_for_death_is_named_so():
    first = ROWS.assign(id=ROWS.index, t1=ROWS["t0"], t0=0.0, ended=1)
    rows = pd.concat([first, ROWS.assign(id=ROWS.index)], ignore_index=True)
    fit = cv.fit(rows, "Surv(t0, t1, ended) ~ x", person="id", event=1, censored=0)
    caption = crude_curves.figure(cv.survival_by_group(fit, "x"))[1].caption
    assert caption.startswith("Ghosh–Lin curves of events that recur, which allow for the competing")
    assert "cumulative incidence" not in competing.which_answers_what(fit)[0].text
    assert fit.refusals["marginal"] == "With competing events there is no marginal hazard ratio."
    plain = cv.fit(rows, "Surv(t0, t1, ended) ~ x", person="id", event=1, censored=[0, 2])
    assert crude_curves.estimator(cv.survival_by_group(plain, "x")) == "Nelson–Aalen"


@pytest.mark.parametrize("levels", [("I", "IV"), ("II", "IIIa"), ("I", "unknown"), ("early", "B")])
def test_two_levels_are_said_alike(levels):
    fit = cv.fit(ROWS.assign(stage=levels * 60), "Surv(t1, dead) ~ stage")
    assert wording.versus(fit, "stage", *levels) == tuple(f"with stage = {each}" for each in levels)


@pytest.mark.parametrize(("event", "said"), [("died of cancer", "“died of cancer”"), ("bleed", "bleed")])
def test_an_event_that_is_no_noun_is_quoted(event, said):
    rows = ROWS.assign(ended=["alive", event, "other death"] * 40)
    assert outcome_label(cv.fit(rows, "Surv(t1, ended) ~ x", event=event, censored="alive")) == said


def test_a_split_does_not_adjust_the_exposure_for_what_began_later():
    data = as_dataset(ROWS.assign(began=ROWS["t0"].where(ROWS["w"] > 1.5)))
    study = cv.Study(data, cv.Analysis(model=cv.fit(data, "Surv(t1, dead) ~ x").spec, exposure="x"))
    step = cv.SplitFollowUp("t1", "dead", "0", "began")
    draft = cv.Study(data, with_recipe(study.analysis, (step,), trace(data, ())))
    assert draft.model.predictors == ("x",) and draft.fit.estimates == pytest.approx(study.fit.estimates)
    assert any("exposed is not added" in getattr(block, "text", "") for block in preview(study, draft, 0))


@pytest.mark.parametrize(
    ("column", "said"),
    [
        ("treat", "for placebo (treat)"),
        ("medication", "for placebo (medication)"),
        ("arm", "for placebo arm"),
    ],
)
def test_a_level_is_followed_by_its_columns_name_only_where_that_reads_well(column, said):
    frame = pd.DataFrame({"y": np.arange(20.0), column: ["active", "placebo"] * 10})
    assert wording.versus(cv.fit(frame, f"y ~ {column}"), column, "active", "placebo") == ("for active", said)
