"""Imputation on the Model page, in the project, the report and the scripts."""

from dataclasses import replace

import numpy as np
import pytest

import engine as cv
from engine.model.spec import Imputation
from engine.project import analysis_from_json, analysis_to_json
from tests.driving import Visit
from tests.export.running import runner
from tests.imputation.studies import gappy, imputing
from ui.export.methods import of_model
from ui.export.references import Citations
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile
from ui.views.comparison import comparison_of
from ui.views.model import imputation, missing
from ui.views.model.headline import headline

DATA = gappy()


def test_one_click_imputes_and_can_be_undone():
    start = cv.Analysis(model=cv.fit(DATA, "sick ~ g + x + arm").spec, exposure="g")
    kept = DATA.frame[["x", "arm"]].notna().all(axis=1)
    lost, risks = (~kept).sum(), 100 * DATA["sick"].groupby(kept).mean()
    visit = Visit(DATA, start, "model")
    assert f"This leaves out {lost} of 400 rows" in visit.text
    assert f"{risks[True]:.1f}% of those kept and {risks[False]:.1f}% of those left out" in visit.text
    assert f"Left out (n = {lost})" in visit.unfold("missing").text

    visit.click("model.impute")
    assert visit.study.fit.n == 400 and "This leaves out" not in visit.text
    assert f"in {lost} of 400 rows" in visit.text and missing.ASSUMPTION in visit.text
    odds = np.exp(cv.fit(DATA, "sick ~ g + x + arm").coefficients.loc["g", "estimate"])
    assert f"the {kept.sum()} complete cases alone, the odds of sick are {odds:.2f} times" in visit.text
    visit.unfold("missing").set("model.imputation.count", 3).unfold("missing").click(
        "model.imputation.suggested"
    )
    settings = visit.study.model.imputation
    assert settings.count == 3 and settings.auxiliary[0] == "proxy"
    assert analysis_from_json(analysis_to_json(visit.study.analysis)) == visit.study.analysis
    for _ in range(3):
        visit.click("Undo")
    assert visit.study.analysis == start


def test_a_small_loss_or_a_design_that_cannot_be_imputed_gets_no_offer():
    few = replace(DATA, frame=DATA.frame.assign(z=DATA["z"].mask(DATA.frame.index <= 20)))
    assert "leaves out" not in headline(cv.fit(few, "y ~ z"), None, False)[0].text
    mixed = cv.fit(DATA, "y ~ x + (1 | site)").spec
    visit = Visit(DATA, cv.Analysis(model=mixed), "model").unfold("missing")
    assert "This leaves out" in visit.text and "cannot be imputed with several rows per person" in visit.text
    assert not [button for button in visit.app.button if button.key == "model.impute"]
    visit = Visit(DATA, cv.Analysis(model=replace(mixed, imputation=Imputation())), "model")
    assert visit.click("Use the complete cases").study.model == mixed


def test_the_report_shows_the_imputation_and_its_methods_describe_it():
    study = imputing("y ~ g * x + `x squared` + arm + smoker + dose", "g", ("m",), auxiliary=("proxy",))
    blocks = imputation.report(study.fit, comparison_of(study))
    assert [len(block.charts) for block in blocks[-2:]] == [5, 5]
    observed, drawn = blocks[-2].charts[0].marks
    assert (observed.length.sum(), drawn.y[:-1].sum()) == pytest.approx((100, 100))
    said = of_model(study, Citations())
    for phrase in (
        f"x ({DATA['x'].isna().sum()})",
        "imputed 5 times by chained equations",
        "smoker were drawn by logistic regression",
        "within each level of g",
        "x squared followed from x",
        "auxiliary data on proxy",
    ):
        assert phrase in said
    assert "none was imputed" not in said


def test_the_r_script_agrees_within_simulation_error_and_the_python_script_owns_up(tmp_path):
    studies = {
        "curved": imputing("y ~ g * x + `x squared` + log(dose)", "g", ("m",), count=4),
        "cox": imputing(
            "Surv(entry, time, status) ~ g + smoker + strata(sick)", count=4, event=1, censored=0
        ),
    }
    run = runner(tmp_path, studies, "R")
    for name, study in studies.items():
        ours, theirs = study.fit.coefficients, run(name)["coefficient_table"].set_axis(study.fit.names)
        assert ((ours["estimate"] - theirs["estimate"]).abs() < ours["std_error"]).all()
        assert theirs["std_error"].tolist() == pytest.approx(ours["std_error"].tolist(), rel=0.3)
        assert len(run(name)["d"]) == 400 and (theirs["fmi"] > 0).all()
    assert "does NOT impute" in script(studies["cox"], "py", DataFile("data.csv"))
    assert len(runner(tmp_path, studies, "py")("cox")["d"]) == DATA["smoker"].count()
