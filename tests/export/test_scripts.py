"""The exported scripts are run, and their numbers compared with the app's."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from engine.examples import DESIGN_EXAMPLES, EXAMPLES
from engine.inference.categories import adjusted_probabilities
from engine.influence.dfbeta import influence
from engine.influence.units import first_rows
from engine.model.estimates import COLUMNS
from engine.study import Study
from tests.export.running import check_methods, runner
from tests.export.studies import AWKWARD_STUDY, VARIED
from ui.export.scripts import script
from ui.export.scripts.datafile import DataFile
from ui.views.confounding.change_in_estimate import change_of
from ui.views.confounding.choices import RESAMPLES, SEED
from ui.views.mediation.pte import mediation_of
from ui.views.mediation.resampling import BOOTSTRAP, INTERVAL

STUDIES = {
    **{
        name: Study(each.data, replace(each.analysis, settings={"adjustment.resamples": 200}))
        for name, each in EXAMPLES.items()
        if name not in DESIGN_EXAMPLES  # each design's scripts have tests of their own
    },
    "awkward": AWKWARD_STUDY,
    **VARIED,
}


@pytest.fixture(scope="module", params=["R", "py"])
def ending(request):
    return request.param


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """The app's least number would take the scripts minutes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RESAMPLES, "low", 2)
        yield


@pytest.fixture(scope="module")
def run(ending, few_resamples, tmp_path_factory):
    return cache(runner(tmp_path_factory.mktemp("scripts"), STUDIES, ending))


def close(found, expected, tolerance=2e-5):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance * 1e-2)


def check_model(made, fit):
    """A coefficient that has no estimate in the app is empty in the script too."""
    table, dfbetas = made["coefficient_table"][COLUMNS].astype(float), made["dfbeta_table"].astype(float)
    assert len(table) >= len(fit.coefficients)
    close(table.dropna(how="all"), fit.coefficients.dropna(how="all"))
    assert dfbetas.index.astype(int).tolist() == first_rows(fit).tolist()
    np.testing.assert_allclose(dfbetas.dropna(axis=1, how="all"), influence(fit).dfbetas, atol=2e-6)
    if fit.thresholds is not None:
        close(np.ravel(made["thresholds"]), fit.thresholds["estimate"])


def check_change(made, change):
    ends = [[getattr(each, name) for name in COLUMNS] for each in (change.crude, change.adjusted)]
    close(made["exposure_table"][COLUMNS], ends)
    fit, compared = change.conditional.fit, change.conditional.compared
    if fit.supports("category_probabilities"):
        ends = [compared.low, compared.high]
        expected = adjusted_probabilities(fit, compared.column, ends, change.conditional.rows)["estimate"]
        close(made["probability_table"].to_numpy().ravel("F"), expected, 1e-4)
    if len(change.covariates):
        overall = change.overall
        close(
            np.ravel(made["overall_change"]),
            [overall.before.estimate, overall.after.estimate, overall.percent],
        )
        close(made["change_table"][["without", "alone"]], change.covariates[["without", "alone"]])
        percents = ["percent_change", "percent_alone"]
        np.testing.assert_allclose(made["change_table"][percents], change.covariates[percents], 1e-4, 1e-4)


def check_mediation(made, result, interval, same_resamples):
    splits = result.splits[::-1]
    points = [[s.total.estimate, s.direct.estimate, s.difference.value, s.proportion.value] for s in splits]
    close(made["pte_table"], points, 1e-4)
    found = made["pte_limits"][["estimate", "conf_low", "conf_high"]].to_numpy(float)
    parts = [part.estimate(interval) for each in splits for part in (each.difference, each.proportion)]
    if same_resamples:
        close(found, [[each.estimate, each.conf_low, each.conf_high] for each in parts], 1e-3)
    else:
        assert len(found) == len(parts) and (found[:, 1] < found[:, 2]).all()
        if result.reps >= 200:
            assert found[0, 1:] == pytest.approx(
                [parts[0].conf_low, parts[0].conf_high], abs=parts[0].std_error
            )


@pytest.mark.parametrize("name", STUDIES)
def test_script_gives_the_apps_numbers(name, run, ending):
    study, made = STUDIES[name], run(name)
    check_model(made, study.fit)
    if study.analysis.exposure:
        check_change(made, change_of(study))
        check_methods(made, study)
    if study.analysis.mediators:
        check_mediation(made, mediation_of(study), study[INTERVAL], ending == "py")


@pytest.mark.parametrize("name", ["separating", "cox_separating", "ordinal_separating"])
def test_a_resample_that_separates_does_not_count(name, run, ending):
    result = mediation_of(STUDIES[name])
    assert len(result.coefficients.difference.draws) < result.reps
    draws = run(name)["draws"]
    if ending == "py":
        assert len(draws) == len(result.coefficients.difference.draws)
    else:
        assert draws.isna().any(axis=None) and draws.notna().any(axis=None)


@pytest.mark.parametrize("setting", [SEED, RESAMPLES])
def test_a_projects_settings_cannot_become_code(setting, ending):
    example = EXAMPLES["framing"]
    analysis = example.analysis.with_setting(BOOTSTRAP, True).with_setting(setting, "1); mischief(1")
    text = script(Study(example.data, analysis), ending, DataFile("data.csv"))
    assert "mischief" not in text and "coefficient_table" in text
