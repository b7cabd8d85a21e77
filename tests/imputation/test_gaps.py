"""What is never imputed, and how lost and imputed rows are counted in what the pages say."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from engine.fitting import fit_alike
from engine.imputation.gaps import unobserved
from engine.imputation.plan import plan
from engine.model.spec import Imputation
from tests.driving import Visit
from tests.export.running import runner
from tests.imputation.studies import gappy, imputing
from ui.views.comparison import comparison_of
from ui.views.explore import missing as flow
from ui.views.interaction import subgroups
from ui.views.mediation import pte
from ui.views.model.headline import headline
from ui.views.selection import plan as selection
from ui.views.selection import steps
from ui.views.stratified import plan as strata
from ui.views.stratified import result as stratified


def children(rows=600):
    """`volume` grows from the age of 9, is never measured before, and does not depend on being `heavy`."""
    r = np.random.default_rng(1)
    age = r.uniform(0, 20, rows).round(2)
    heavy, volume = 1.0 * (r.logistic(0.6 * age - 9) > 0), 2 * (age - 9).clip(0) + r.normal(size=rows)
    frame = pd.DataFrame({"age": age, "heavy": heavy, "height": r.normal(5 * age + volume, 5)})
    frame["volume"] = np.where((age < 9) | (r.random(rows) < 0.3), np.nan, volume)
    frame["heavy"] = frame["heavy"].mask(r.random(rows) < 0.03)
    return as_dataset(frame)


DATA = children()
OLD = int((DATA["age"] >= DATA["age"][DATA["volume"].notna()].min()).sum())


def said(blocks):
    return " ".join(f"{getattr(each, 'text', '')} {getattr(each, 'detail', '')}" for each in blocks)


@pytest.mark.parametrize(("auxiliary", "rows"), [((), DATA["volume"].count()), (("height",), OLD)])
def test_an_outcome_is_not_imputed_into_an_association(auxiliary, rows):
    study = imputing("volume ~ heavy + age", "heavy", data=DATA, auxiliary=auxiliary)
    found = study.fit.coefficients.loc["heavy"]
    assert study.fit.n == rows and found["conf_low"] < 0 < found["conf_high"]
    alone = cv.fit(DATA, "volume ~ heavy + age").coefficients.loc["heavy", "estimate"]
    assert found["estimate"] == pytest.approx(alone, abs=0.15)
    text = said(headline(study.fit, comparison_of(study), False))
    assert f"This leaves out {600 - rows} of 600 rows" in text
    assert ("volume is never observed where age is between" if auxiliary else "adds nothing") in text
    assert f"Of 600 rows in the file, {rows} (" in said(flow.report(study))


def test_no_imputation_is_offered_for_a_missing_outcome():
    visit = Visit(DATA, cv.Analysis(model=cv.fit(DATA, "volume ~ heavy + age").spec), "model")
    assert "This leaves out" in visit.text and "model.impute" not in [each.key for each in visit.app.button]


def test_a_predictor_is_not_imputed_in_a_range_or_group_without_it():
    fit = cv.fit(DATA, "height ~ volume + age", impute=3)
    assert fit.n == OLD and fit.coefficients.loc["volume", "conf_low"] < 1.5
    stray = DATA.frame.assign(volume=DATA["volume"].mask(DATA["age"].rank(method="first") == 100, 0))
    assert cv.fit(stray, "height ~ volume + age", impute=2).n == OLD + 1
    frame = gappy().frame
    frame = frame.assign(dose=frame["dose"].mask(frame["arm"] == "a"))
    assert cv.fit(frame, "y ~ dose + arm", impute=2).n == 400 - (frame["arm"] == "a").sum()


def test_models_that_are_compared_leave_out_the_same_range():
    small = cv.fit(DATA, "height ~ volume", impute=2)
    assert small.n == 600
    assert fit_alike(small, also=["age"]).n == fit_alike(small, small.spec.adding("age")).n == OLD


def test_neither_chance_nor_the_outcome_makes_a_range():
    r, spec = np.random.default_rng(1), replace(cv.parse_formula("y ~ x + z", "xyz"), imputation=Imputation())
    for share in np.linspace(0.02, 0.9, 30):
        x, y, z = r.normal(size=(3, 300))
        gaps = (r.random(300) < share) | (y > 1.3)
        frame = pd.DataFrame({"x": np.where(gaps, np.nan, x), "y": y, "z": z.round(1)})
        assert not unobserved(as_dataset(frame), spec)


def test_a_mediator_is_counted_and_costs_the_main_model_no_row():
    study = imputing("height ~ heavy + age", "heavy", ("volume",), count=None, data=DATA)
    lacking = DATA.frame[["heavy", "volume"]].isna().any(axis=1)
    assert plan(DATA, study.model).count == np.ceil(lacking.sum() / 6)
    study = imputing("height ~ heavy + age", "heavy", ("volume",), count=2, data=DATA)
    assert study.fit.n == 600
    imputed = OLD - DATA["volume"].count()
    rows = (DATA["heavy"].isna() | DATA.frame.index.isin(study.fit.imputed.rows["volume"])).sum()
    assert f"times in {rows} of 600 rows" in said(headline(study.fit, comparison_of(study), False))
    assert f"A missing value is imputed in {rows} rows" in said(flow.report(study))
    text = said(pte.report(study))
    assert text.count(f"{imputed / OLD:.1%} of volume is imputed ({imputed} of {OLD} rows)") == 1
    assert f"This leaves out {600 - OLD} of 600 rows" in text


def test_the_r_script_leaves_the_same_values_missing(tmp_path):
    studies = {
        "outcome": imputing("volume ~ heavy + age", count=2, data=DATA),
        "range": imputing("height ~ volume + age", count=2, data=DATA),
        "mediator": imputing("height ~ heavy + age", "heavy", ("volume",), count=2, data=DATA),
    }
    run = runner(tmp_path, studies, "R")
    assert [len(run(name)["d"]) for name in studies] == [each.fit.n for each in studies.values()]
    ours = pte.mediation_of(studies["mediator"], bootstrap=False).total
    assert run("mediator")["pte_table"]["total"].iloc[0] == pytest.approx(
        ours.estimate, abs=ours.std_error / 2
    )


def test_an_estimate_outside_the_complete_cases_interval_is_said_to_be():
    r = np.random.default_rng(1)
    x, g = r.normal(size=2000), r.integers(2, size=2000)
    y = r.normal(x)
    for lost, outside in (((y > 0.5) & (g == 1), True), (r.random(2000) < 0.2, False)):
        data = as_dataset(pd.DataFrame({"y": y, "g": g, "x": np.where(lost, np.nan, x)}))
        study = imputing("y ~ g + x", "g", count=3, data=data)
        assert ("outside the interval" in headline(study.fit, comparison_of(study), False)[0].text) == outside


def test_every_page_says_what_its_own_columns_cost():
    data = gappy()
    sentence = f"This leaves out {data['x'].isna().sum()} of 400 rows"
    start = cv.Analysis(model=cv.fit(data, "y ~ g + z").spec, exposure="g", mediators=("x",))
    start = start.with_setting(subgroups.COLUMNS, ("x",)).with_setting(strata.BY, ("x",))
    study = cv.Study(data, start)
    for view in (pte, subgroups, stratified):
        assert any(sentence in getattr(block, "text", "") for block in view.report(study)[:1]), view
    search = selection.search_of(study, ("x",))
    assert sentence in steps.finding(search, steps.selection_of(study, search)).text
    visit = Visit(data, start, "mediation")
    assert sentence in visit.text and f"400 rows, or {data['x'].count()} with the mediator" in visit.text
    assert "This leaves out" not in visit.click("model.impute").text and "of x is imputed" in visit.text


def test_sentences_about_the_data_count_observed_rows():
    frame = gappy().frame
    stage = pd.Series(np.where(frame.index <= 30, "early", "late"), frame.index)
    frame = frame.assign(
        stage=stage, exposed=frame["g"].mask(stage == "early", 0), sick=frame["sick"] * (stage == "late")
    )
    frame["stage"] = stage.mask((frame.index % 3 == 0) & (stage == "early"))
    frame["proxy"] = 1.0 * (stage == "early")
    fit = cv.fit(frame, "y ~ exposed + stage", impute=2, auxiliary="proxy")
    assert (
        "where stage is early (20 observed rows)" in cv.adjustment_methods(fit, "exposed").attrs["notes"][0]
    )
    fit = cv.fit(frame, "sick ~ stage", impute=2, auxiliary="proxy")
    assert "stage = early has no events in its 20 observed rows" in fit.notes[0]


def test_subgroups_of_imputed_columns_keep_their_interaction():
    r = np.random.default_rng(1)
    x, w = r.normal(size=(2, 4000))
    whole = pd.DataFrame({"x": x, "w": w, "y": r.normal(x * (w > 0) + w, 0.5)})
    gaps = whole.assign(x=whole["x"].mask(r.random(4000) < 0.3), w=whole["w"].mask(r.random(4000) < 0.3))
    fits = cv.fit(whole, "y ~ x + w"), cv.fit(gaps, "y ~ x + w", impute=4)
    truth, found = (cv.subgroups(each, "x", ["w"], parts=2).effects["estimate"] for each in fits)
    assert found.tolist() == pytest.approx(truth.tolist(), abs=0.06)
