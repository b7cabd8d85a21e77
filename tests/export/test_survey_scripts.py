"""A survey's scripts give the app's numbers."""

from dataclasses import replace

import numpy as np
import pytest

import engine as cv
from engine.data.dataset import as_dataset
from tests.export.running import check_methods, runner
from tests.model.test_survey import DESIGNS, FRAME, KEEP, fitted
from ui.views.confounding.change_in_estimate import change_of
from ui.views.mediation.pte import mediation_of


def study_of(kind, terms, design):
    model = fitted(kind, terms, design=DESIGNS[design]).spec
    recipe = (KEEP,) if "domain" in design else ()
    analysis = cv.Analysis(recipe=recipe, model=model, exposure="a", mediators=("m",), design="survey")
    return cv.Study(as_dataset(FRAME), analysis)


STUDIES = {
    "linear": study_of("linear", "a * x + g", "weights"),
    "logistic": study_of("logistic", "a * x + g", "domain"),
    "poisson": study_of("poisson", "a * center(x)", "rows_domain"),
    "negative_binomial": study_of("negative_binomial", "a + x", "full"),
    "cox": study_of("cox", "a + rcs(x, 3)", "domain"),
    "ordinal": study_of("ordinal", "a + g", "domain"),
}
_COX = STUDIES["cox"].analysis
STUDIES["fine_gray"] = cv.Study(
    as_dataset(FRAME.assign(e=FRAME["e"] * (1 + FRAME.index % 2))),
    replace(_COX, model=replace(_COX.model, family="fine_gray", event=("1",), censored=("0",))),
)


@pytest.fixture(scope="module", params=["R", "py"])
def run(request, tmp_path_factory):
    return runner(tmp_path_factory.mktemp("survey"), STUDIES, request.param)


@pytest.mark.parametrize("name", STUDIES)
def test_script_gives_the_apps_numbers(name, run):
    study, made = STUDIES[name], run(name)
    columns = ["estimate", "std_error", "conf_low"]
    expected = study.fit.coefficients[columns].to_numpy()
    assert made["coefficient_table"][columns].to_numpy(float) == pytest.approx(expected, abs=2e-5)
    if study.fit.supports("means"):
        dfbetas = cv.influence(study.fit).dfbetas
        assert made["dfbeta_table"].index.astype(int).tolist() == dfbetas.index.tolist()
        assert made["dfbeta_table"].to_numpy(float) == pytest.approx(dfbetas.to_numpy(), abs=2e-5)
    adjusted, single = change_of(study).adjusted, cv.exposure_effect(study.fit, "a")
    found = made["exposure_table"].loc["adjusted", columns].to_numpy(float)
    # A standardised ratio's errors are left out, with a comment that says so.
    errors = [np.nan] * 2 if name == "poisson" else [adjusted.std_error, adjusted.conf_low]
    assert found == pytest.approx([adjusted.estimate, *errors], abs=2e-5, nan_ok=True)
    assert found[0] == pytest.approx(single.estimate, abs=2e-5)
    check_methods(made, study)
    split = mediation_of(study, bootstrap=False).coefficients
    assert made["pte_table"].loc["coefficients", "direct"] == pytest.approx(split.direct.estimate, abs=2e-5)
    if not study.model.status:  # whose marginal estimates the scripts leave out
        crude = next(change_of(study).judged.effects([()])).value()
        assert np.ravel(made["overall_change"]["crude"])[0] == pytest.approx(crude, abs=2e-5)
