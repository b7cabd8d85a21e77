"""Each example shows the figures that R gives for its source data."""

from dataclasses import replace

import numpy as np
import pytest

from engine.errors import CovaryError
from engine.examples import EXAMPLES, example
from engine.fitting import fit, fit_model

# Rows, the exposure's coefficient, its crude and adjusted estimates, and their decimals.
FIGURES = {
    "fev": (654, "smoke[yes]", 0.711, -0.209, 3),
    "wcgs": (3154, "behaviour[type A]", 2.37, 1.96, 2),
    "whickham": (1314, "smoke[yes]", 0.68, 1.23, 2),
    "birthwt": (189, "smoke[yes]", -284, -429, 0),
    "breslow": (10, "smoke[yes]", 1.72, 1.43, 2),
    "rotterdam": (2982, "hormone[yes]", 1.51, 0.78, 2),
    "framing": (265, "treat[yes]", 0.439, 0.418, 3),
    "nhanes": (8591, "sex[female]", 1.253, 1.237, 3),
    "infert": (248, "spontaneous", 3.244, 7.285, 3),
    "respiratory": (444, "treatment[active]", 2.68, 3.50, 2),
    "housing": (72, "influence[high]", 3.486, 3.628, 3),
    "mgus": (1384, "sex[male]", 0.942, 0.995, 3),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_finished_analysis_makes_its_point(name):
    rows, coefficient, crude, adjusted, decimals = FIGURES[name]
    data, analysis = example(name), EXAMPLES[name].analysis
    models = (analysis.model.removing(*analysis.covariates), analysis.model)
    found = [fit_model(data, model).coefficients.loc[coefficient, "estimate"] for model in models]
    assert len(data.frame) == rows
    assert np.round(found if analysis.model.family == "linear" else np.exp(found), decimals).tolist() == [
        crude,
        adjusted,
    ]


def test_the_side_lessons():
    direct = fit_model(example("framing"), EXAMPLES["framing"].analysis.model.adding("emo"))
    assert direct.coefficients.loc["treat[yes]", "estimate"] == pytest.approx(0.184, abs=5e-4)
    counts = fit_model(example("breslow"), replace(EXAMPLES["breslow"].analysis.model, exposure_time=None))
    assert np.exp(counts.coefficients.loc["smoke[yes]", "estimate"]) == pytest.approx(6.24, abs=5e-3)
    given_height = fit(example("fev"), "fev ~ age + height")
    assert given_height.coefficients.loc["age", "estimate"] == pytest.approx(0.054, abs=5e-4)


def test_labels_belong_to_columns_and_ordering_loses_no_cell():
    for each in EXAMPLES.values():
        assert {*each.labels, *each.units, *each.levels} <= set(each.data.kinds)
        assert each.data.frame[list(each.levels)].notna().all(axis=None)


def test_an_unknown_name_lists_the_examples():
    with pytest.raises(CovaryError, match="fev, wcgs"):
        example("iris")
