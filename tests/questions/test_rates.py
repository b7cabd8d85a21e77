"""A count beside its time at risk."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine as cv
from engine.examples import EXAMPLES, example
from engine.model.spec import ModelSpec, Variable
from engine.questions.rates import time_at_risk
from tests.designs.test_design_questions import agreeing, row, study_of
from ui.views.data.questions import answered, open_questions


def doctors(time, family, scale=1):
    frame = example("breslow").frame
    frame = frame.assign(person_years=frame["person_years"] / scale)
    study = study_of(frame.rename(columns={"deaths": "y", "person_years": time}), "y ~ smoke + factor(age)")
    return replace(study, analysis=study.analysis.with_model(replace(study.model, family=family)))


@pytest.mark.parametrize(
    ("time", "family", "scale"),
    [
        ("n", "poisson", 1),
        ("n", "linear", 1),
        ("pyears", "linear", 1),
        ("population_per_1000", "poisson", 1000),
        ("v3", "poisson", 1),
        ("v3", "poisson", 1000),
    ],
)
def test_the_first_answer_gives_the_rate_ratio_of_r(time, family, scale):
    study = agreeing(doctors(time, family, scale), f"Is {time} the time at risk")
    # glm(y ~ smoke + factor(age) + offset(log(n)), poisson, boot::breslow)
    assert row(study, "smoke[yes]") == pytest.approx([0.3545356373, 0.1073740439], rel=1e-5)
    assert study.fit.scale.effect == "rate ratio"


@pytest.mark.parametrize("time", ["n", "v3"])
def test_without_the_time_there_is_no_rate(time):
    study = doctors(time, "poisson")
    assert time in study.fit.notes[0]
    (question,) = open_questions(study)
    study = replace(study, analysis=answered(study, question.answers[-1]))
    assert open_questions(study) == () and study.fit.scale.effect == "count ratio"


@pytest.mark.parametrize("seed", range(5))
def test_peoples_times_are_known_by_their_counts_and_covariates_are_not(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"v1": rng.uniform(0.2, 3, 300), "x": rng.binomial(1, 0.5, 300)})
    frame = frame.assign(bmi=rng.normal(27, 4, 300), score=rng.uniform(1, 40, 300))
    frame["y"] = rng.poisson(frame["v1"] * np.exp(0.3 * frame["x"] + 0.03 * frame["bmi"]))
    (question,) = time_at_risk(cv.fit(frame, "y ~ x").data, cv.fit(frame, "y ~ x", "poisson").spec)
    assert [each.label for each in question.answers[:-1]] == ["v1 is time at risk"]
    assert not any("time at risk" in x for x in cv.fit(frame.drop(columns="v1"), "y ~ x", "poisson").notes)


def test_the_examples_raise_nothing():
    for each in EXAMPLES.values():
        models = [ModelSpec(Variable(name)) for name in each.data.columns("numeric") if name != "deaths"]
        assert not any(any(time_at_risk(each.data, model)) for model in (*models, each.analysis.model))
