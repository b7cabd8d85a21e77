"""Both scripts repeat the survival figure's numbers, in every design."""

import numpy as np
import pandas as pd
import pytest

import engine as cv
from tests.export.running import runner
from tests.support import TESTS
from ui.views.model.crude_curves import by_group, time_axis

FRAME = pd.read_csv(TESTS / "r" / "curves.csv").assign(x=np.arange(150) % 37)
PIECES = pd.concat([FRAME.assign(start=0, time=FRAME["time"] / 2), FRAME.assign(start=FRAME["time"] / 2)])
SURVEY = {"weights": "w", "cluster": "unit", "sampling_strata": "layer"}
COMPETING = {"event": 1, "censored": 0}
MODELS = {
    "plain": ("Surv(time, dead) ~ x + strata(s)", {}),
    "survey": ("Surv(start, time, dead) ~ g", SURVEY),
    "competing": ("Surv(time, ending) ~ g", COMPETING),
    "recurrent": ("Surv(start, time, dead) ~ g", {"person": "id"}),
}


@pytest.mark.parametrize("ending", ["R", "py"])
def test_the_scripts_give_the_figures_numbers(tmp_path, ending):
    studies = {}
    for name, (formula, options) in MODELS.items():
        model = cv.fit(PIECES.reset_index(names="id") if "person" in options else FRAME, formula, **options)
        studies[name] = cv.Study(model.data, cv.Analysis(model=model.spec, exposure=model.spec.predictors[0]))
    run = runner(tmp_path, studies, ending)
    for name, study in studies.items():
        made, found = run(name), by_group(study)
        assert set(found.table) - set(made["survival_table"]) <= {
            "mean_low",
            "mean_high",
            "median_low",
            "median_high",
        }
        for column, values in made["survival_table"].items():
            assert values.astype(float).tolist() == pytest.approx(
                found.table[column].tolist(), nan_ok=True
            ), (name, column)
        at_risk = [
            curve.follow_up.rows_at_risk(time_axis(found)[1]).tolist() for curve in found.curves.values()
        ]
        assert made["at_risk_table"].to_numpy().tolist() == at_risk, name
        assert np.array(made["median_follow_up"], float).item() == pytest.approx(
            found.median_follow_up, nan_ok=True
        ), name
        assert made["log_rank"]["p_value"].item() == pytest.approx(found.log_rank.p_value), name
        if found.difference:
            assert cv.Estimate.of(made["mean_difference"].iloc[0]).with_limits == pytest.approx(
                found.difference.with_limits
            ), name
