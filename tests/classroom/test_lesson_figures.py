"""Every lesson's answer against its own figure and estimates, at the ends of its sliders and between."""

import re

import numpy as np
import pytest

from engine.classroom import adjustment, checking
from engine.classroom.adjustment import TRUE_EFFECT
from engine.study import Study
from ui.views.chart import Bars, Points
from ui.views.classroom.lesson import Choice
from ui.views.classroom.lessons import LESSONS
from ui.views.diagram.verdict import case_of


def settings(key, count):
    """Seeded settings that favour a slider's two ends and its first step."""
    lesson, random = LESSONS[key], np.random.default_rng(list(key.encode()))
    for seed in range(1, count + 1):
        address = {
            knob.key: random.choice(
                list(knob.options)
                if isinstance(knob, Choice)
                else [knob.low, knob.high, knob.low + knob.step, random.uniform(knob.low, knob.high)]
            )
            for knob in lesson.knobs
        }
        yield lesson.read({name: str(value) for name, value in address.items()} | {"seed": str(seed)})


def shown(key, **changes):
    return LESSONS[key].view(True, **LESSONS[key].read({}) | changes)


def figures(text):
    return [float(each.replace("−", "-")) for each in re.findall(r"−?\d+\.?\d*", text.replace(",", ""))]


def hidden(chart):
    """How many points, and ends of bars, lie beyond an axis."""
    places = [(mark.x, mark.y) for mark in chart.marks if isinstance(mark, Points)]
    places += [(mark.position, mark.length) for mark in chart.marks if isinstance(mark, Bars)]
    return sum(
        ((np.asarray(values) < axis.range[0]) | (np.asarray(values) > axis.range[1])).sum()
        for place in places
        for axis, values in zip((chart.x, chart.y), place, strict=True)
        if axis.range
    )


@pytest.mark.parametrize("key", LESSONS)
def test_no_figure_hides_what_it_draws(key):
    for values in settings(key, 5 if key in ("covariate", "stepwise") else 15):
        found = LESSONS[key].view(True, **values)
        assert not any(map(hidden, found.figure.charts)), values
        assert not re.search(r"\b(nan|inf)\b", found.answer)


def test_stepwise_shows_every_estimate_where_they_are_largest():
    assert not hidden(shown("stepwise", effect=0.6, correlation=0.9, rows=50).figure.charts[1])


def test_confounding_is_named_as_the_estimates_show_it_or_chance_is():
    seen = set()
    for values in settings("confounding", 80):
        found = shown("confounding", **values)
        (crude, *_), (adjusted, least, most) = (figures(each.estimate) for each in found.estimates)
        if "chance" in found.answer:
            continue
        seen.add(kind := found.answer.split()[0])
        assert {
            "No": abs(crude - adjusted) < most - least,
            "Complete": least <= 0 <= most and abs(crude) > abs(adjusted),
            "The": crude * adjusted <= 0,
            "Negative": abs(crude) < abs(adjusted),
            "Partial": abs(crude) > abs(adjusted) and crude * adjusted >= 0,
        }[kind], values
    assert len(seen) >= 4


def test_a_covariates_bias_and_spread_are_those_of_the_estimates():
    for values in [
        *settings("covariate", 8),
        {"seed": 1, "family": "logistic", "shift": 0.25, "strength": 2.0},
    ]:
        found, answer = adjustment.covariate_effect(**values), shown("covariate", **values).answer
        assert found.adjusted.mean() == pytest.approx(TRUE_EFFECT, abs=0.1)
        assert answer.startswith("A confounder") == bool(values["shift"] and values["strength"])
        if answer.startswith("A confounder"):
            raised, lowered = (*figures(answer), 0)[:2]
            assert found.crude.mean() == pytest.approx(TRUE_EFFECT + raised - lowered, abs=0.011)
        else:
            said = {"widens": 1, "narrows": -1, "hardly": 0}[re.search("widens|narrows|hardly", answer)[0]]
            change = said * figures(answer)[-1] / 100 if said else 0
            assert found.adjusted.std() / found.crude.std() == pytest.approx(1 + change, abs=0.015)
    assert "nearly cancel" in answer


@pytest.mark.parametrize("family", ["linear", "logistic"])
@pytest.mark.parametrize("scene", LESSONS["covariate"].scenes)
def test_analysing_a_covariates_sample_finds_the_part_that_it_plays(scene, family):
    found = shown("covariate", family=family, **LESSONS["covariate"].scenes[scene])
    study = Study(found.data, found.analysis)
    roles = {"Confounder": "confounder", "Precision": "precision", "Inflation": "instrument"}
    assert case_of(study).roles["covariate"] == roles.get(scene, "other")
    assert ("covariate" in study.analysis.precision) == (scene in ("Precision", "Irrelevant"))


def test_a_violation_is_described_only_where_it_shows():
    assert shown("residuals", strength=0.1).answer.startswith("Nothing stands out")
    assert len({shown("residuals", seed=seed).estimates[1].estimate for seed in range(1, 6)}) == 5
    said = set()
    for values in settings("residuals", 60):
        found = checking.residual_plots(values["seed"], values["strength"], values["rows"])
        residuals, x = found.fit.residuals / found.fit.residuals.std(), found.fit.frame["x"].to_numpy()
        said.add(name := shown("residuals", **values).estimates[1].estimate)
        assert {
            "A curve": residuals[np.abs(x) > 0.6].mean() > residuals[np.abs(x) < 0.4].mean(),
            "Unequal variance": residuals[x > 0].std() > 1.1 * residuals[x < 0].std(),
            "Skewed errors": (residuals**3).mean() > 0.3,
            "One outlier": residuals.min() < -2.7 and residuals.argmin() == 0,
            "Nothing": found.violation == "none",
            "Nothing that shows": found.violation != "none"
            and (values["strength"] < 0.7 or values["rows"] < 60),
        }[name], values
    assert len(said) == 6


def test_a_point_is_influential_as_its_dfbeta_says_and_the_slopes_are_the_tiles():
    for values in settings("influence", 40):
        found = shown("influence", **values)
        without, together, dfbeta = (figures(each.estimate)[0] for each in found.estimates)
        assert found.answer.startswith("An influential") == (abs(dfbeta) >= 1)
        assert figures(found.answer)[:2] == list(dict.fromkeys([without, together]))


def test_the_bootstraps_answer_counts_the_intervals_drawn():
    for values in settings("bootstrap", 6):
        found = shown("bootstrap", **values)
        resamples, share, _, covering, drawn, _ = figures(found.answer)
        lines = found.figure.charts[1].marks
        assert (resamples, covering, drawn - covering) == (
            values["resamples"],
            *(len(m.x) / 3 for m in lines[:2]),
        )
        assert share == figures(found.estimates[2].estimate)[0]
