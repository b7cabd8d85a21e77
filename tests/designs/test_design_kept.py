"""Side results and remedies keep to the design of the main model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.diagnostics.independence import check_independence
from engine.diagnostics.remedies import remedies
from engine.errors import CovaryError
from engine.examples import EXAMPLES
from engine.fitting import fit
from engine.inference.comparison import comparison
from engine.mediation.pathway import mediator_model
from engine.stratified.estimates import stratum_estimates
from engine.stratified.pooling import best_allocation, pool
from engine.study import Study
from tests.driving import Visit
from ui.views.explore.trajectories import person_columns
from ui.views.model.tables import fit_table

WEIGHTS_ALONE = {"cluster": None, "se": "classical", "sampling_strata": None}


def opened(name, **parts):
    entry = EXAMPLES[name]
    return Study(entry.data, entry.analysis.with_model(replace(entry.analysis.model, **parts)))


@pytest.mark.parametrize(
    ("name", "parts", "column"),
    [
        ("nhanes", {}, "race"),
        ("infert", {}, "age"),
        ("respiratory", {}, "visit"),
        ("respiratory", {"correlation": "independence"}, "visit"),
    ],
)
def test_no_remedy_replaces_the_units_of_a_design(name, parts, column):
    assert remedies(opened(name, **parts).fit, "independence", column) == {}


def test_clusters_can_grow_to_hold_whole_people():
    found = remedies(opened("respiratory", correlation="independence").fit, "independence", "age")
    assert found["Cluster errors"].model.cluster == "age"


def test_the_check_of_independence_names_the_matched_sets():
    assert "allows for the matched sets" in check_independence(opened("infert").fit).finding


def test_sampling_units_are_not_people():
    assert "psu" not in person_columns(opened("nhanes"))
    assert "patient" in person_columns(opened("respiratory"))


def test_repeated_rows_do_not_count_towards_the_rule_of_ten():
    def statistics(name):
        fit = opened(name).fit
        return " ".join(fit_table(fit, fit.n, 3, False)[0].cells["Statistic"])

    assert "per parameter" in statistics("wcgs") and "per parameter" not in statistics("respiratory")


def test_a_mediator_is_modelled_with_the_penalty_too():
    rng = np.random.default_rng(0)
    x = np.arange(60) % 2
    frame = pd.DataFrame({"x": x, "m": x * rng.integers(0, 2, 60), "y": rng.integers(0, 2, 60)})
    full = fit(frame, "y ~ x + m", family="logistic", firth=True)
    step = mediator_model(full, ["m"], comparison(full, "m"))
    assert step.estimates == pytest.approx(fit(frame, "m ~ x", family="logistic", firth=True).estimates)


def test_counts_of_cases_and_controls_give_no_risks():
    table = "dose,ncases,ncontrols\n0,9,60\n10,14,41\n25,22,30\n60,31,12\n"
    visit = Visit().upload("table.csv", table).go("model").set("outcome", "ncases").set("exposure", "dose")
    text = visit.click("Yes, in a case-control study").text
    assert "Odds ratio" in text and "risk ratio" not in text and visit.study.fit.n == 219


def test_weights_alone_say_what_they_assume():
    assert "drawn on its own" in " ".join(opened("nhanes", **WEIGHTS_ALONE).fit.notes)
    assert "drawn on its own" not in " ".join(opened("nhanes").fit.notes)


def test_no_sample_is_planned_as_if_clustered_rows_were_independent():
    model = opened("respiratory", correlation="independence").fit
    strata = stratum_estimates(model, "treatment", ["visit"])
    with pytest.raises(CovaryError, match="rows share a value of patient"):
        best_allocation(strata, pool(strata).weights)
