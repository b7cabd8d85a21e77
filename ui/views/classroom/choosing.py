"""Lessons on letting the data choose: stepwise selection and overfitting."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import Analysis
from engine.classroom import choosing
from engine.classroom.choosing import DECOYS, HIGHEST_DEGREE, REAL, SELECTIONS, Selections, true_curve
from engine.classroom.studies import estimate_of
from engine.model.spec import ModelSpec, Variable
from engine.selection.stepwise import By
from engine.text import count
from ui.views.blocks import Figure
from ui.views.chart import BLUE, GREEN, GREY, ORANGE, PINK, Axis, Chart, Line, Mark, Points, Rule
from ui.views.classroom.lesson import HEIGHT, Choice, Lesson, Shown, Slider, Versus, holding, remembered
from ui.views.effects import forest_row
from ui.views.numbers import fixed
from ui.views.plots import categories, forest, histogram, scatter, segments
from ui.views.selection import plan

_DRAWN = 40
_NAMES = [name.replace("_", " ").capitalize() for name in REAL + DECOYS]


def _first_study(found: Selections) -> Figure:
    rows = [
        forest_row(
            found.first, label, estimate_of(found.first, name), colour=BLUE if name in REAL else ORANGE
        )
        for label, name in zip(_NAMES, REAL + DECOYS, strict=True)
    ]
    chart = replace(forest(rows, "Coefficient, with its 95% interval", ratio=False), height=HEIGHT)
    return Figure("The first study, before any selection", (chart,))


def _all_studies(found: Selections, effect: float) -> Figure:
    study, term = np.nonzero(found.chosen[:_DRAWN])
    left, absent = np.nonzero(~found.chosen[:_DRAWN])
    kept: list[Mark] = [
        Points(left + 1, absent, GREY, size=3, opacity=0.5),
        *(
            Points(study[among] + 1, term[among], colour, size=7, symbol="square")
            for among, colour in ((term < len(REAL), BLUE), (term >= len(REAL), ORANGE))
        ),
    ]
    shares: dict[float, str] = {at: f"{share:.0%}" for at, share in enumerate(found.chosen.mean(axis=0))}
    sizes: list[Mark] = [histogram(found.survivors), Rule("x", effect, "Truth", GREEN)]
    x = Axis("Coefficient of a true predictor, if kept", range=holding(-0.3, 1.0, found.survivors))
    studies, names = Axis("Study", range=(0, _DRAWN + 1)), categories(_NAMES, reverse=True)
    return Figure(
        f"The predictors kept in {_DRAWN} of {SELECTIONS} studies, and the estimates of the true ones",
        (Chart(studies, names, kept, beside=shares), Chart(x, Axis("Estimates"), sizes)),
    )


def _stepwise(revealed: bool, seed: int, by: By, effect: float, correlation: float, rows: int) -> Shown:
    found = remembered(choosing.stepwise_studies, seed, by, effect, correlation, rows)
    settings = {plan.AIM.key: "importance", plan.BY.key: by, plan.THRESHOLD.key: 0.05}
    real_kept = found.chosen[:, : len(REAL)].sum(axis=1).mean()
    return Shown(
        _all_studies(found, effect) if revealed else _first_study(found),
        (
            Versus("True predictors kept, on average", f"{real_kept:.1f}", "There are 5"),
            Versus("Studies that keep a decoy", f"{found.with_a_decoy:.0%}", "No decoy has any effect"),
            Versus("Mean coefficient, if kept", fixed(found.survivors.mean(), 2), f"True value {effect:.2f}"),
        ),
        f"Exactly the right five are chosen in {found.exactly_right:.0%} of {SELECTIONS} studies, which end "
        f"at {count(len(np.unique(found.chosen, axis=0)), 'different model')}.",
        found.first.data,
        Analysis(model=found.first.spec, settings=settings),
    )


STEPWISE = Lesson(
    "stepwise",
    "Stepwise selection goes wrong",
    "Five predictors truly affect the outcome. Five decoys do not, but may be correlated with them.",
    f"We run backward selection in {SELECTIONS} studies. In how many will it find exactly the right five?",
    "Selection can drop real predictors and keep false ones, and it exaggerates the weak ones that it keeps.",
    (
        Choice("by", "Rule", {"p_value": "P < 0.05", "aic": "AIC", "bic": "BIC"}),
        Slider("effect", "Each true coefficient", 0.25, 0.1, 0.6, 0.05),
        Slider("correlation", "Correlation between predictors", 0.3, 0.0, 0.9, 0.1),
        Slider("rows", "Rows", 100, 50, 500, 50),
    ),
    _stepwise,
    "selection",
)


def _best_degree(errors: pd.DataFrame, degree: int, top: float) -> str:
    best, now = int(errors["expected"].idxmin()), errors.loc[degree]
    text = (
        f"Degree {best} predicts new data best, and cross-validation picks "
        f"{errors['cross_validated'].idxmin()} from this one sample."
    )
    if degree != best:
        verdict = "is too stiff" if degree < best else "is chasing the noise"
        close = now["expected"] < 1.03 * errors["expected"].min()
        text += f" Degree {degree} {'is about as good' if close else verdict}."
    if now["cross_validated"] > 2 * now["expected"]:
        beyond = " (off the chart)" if now["cross_validated"] > top else ""
        text += f" Cross-validation overstates degree {degree}'s error{beyond}, as it must also extrapolate."
    return text


def _overfitting(revealed: bool, seed: int, degree: int, rows: int, noise: float) -> Shown:
    found = remembered(choosing.overfitting, seed, rows, noise)
    fit, errors, curves, now = found.fit, found.errors, found.curves[degree - 1], found.errors.loc[degree]
    marks: list[Mark] = [scatter(fit.frame["x"].to_numpy(), fit.response.y, fit.rows)]
    lines: list[Mark] = [Rule("x", degree), Line(errors.index, errors["apparent"], BLUE, "In this sample")]
    if revealed:
        others = segments(*curves[1:].T)
        along = np.resize(segments(*found.grid), len(others))
        marks += [
            Line(along, others, GREY, "Other samples", 1, opacity=0.4),
            Line(found.grid, true_curve(found.grid), GREEN, "Truth", 3, "dash"),
        ]
        lines += [
            Line(errors.index, errors["cross_validated"], PINK, "Cross-validated"),
            Line(errors.index, errors["expected"], GREEN, "In new data", 3, "dash"),
        ]
    marks.append(Line(found.grid, curves[0], ORANGE, "Fit", 3.5))
    degrees = Axis("Degree", ticks={each: str(each) for each in errors.index})
    top = 1.5 * max(errors["expected"].max(), errors["apparent"].max())
    y = Axis("y", range=holding(-1.6 - 2 * noise, 1.8 + 2 * noise, fit.response.y))
    charts = (Chart(Axis("x"), y, marks), Chart(degrees, Axis("Mean squared error", range=(0, top)), lines))
    error = now.map("{:.3f}".format)
    return Shown(
        Figure(f"A polynomial of degree {degree}, and the error at each degree", charts),
        (
            Versus("Error in this sample", error["apparent"], "It can only fall with the degree", early=True),
            Versus("Cross-validated error", error["cross_validated"], f"True error {error['expected']}"),
            Versus(
                "Bias² + variance", f"{error['bias']} + {error['variance']}", f"Noise adds {noise**2:.3f}"
            ),
        ),
        _best_degree(errors, degree, top),
        fit.data,
        Analysis(
            model=ModelSpec(Variable("y"), ((Variable("x").then("poly", degree),),)),
            settings={plan.AIM.key: "prediction", plan.PREDICTION_PART.key: "error"},
        ),
    )


OVERFITTING = Lesson(
    "overfitting",
    "Overfitting",
    "A smooth curve with noise. Every added power brings the fit closer to these points.",
    "Which degree will predict new data best?",
    "Flexibility trades bias for variance. The sample's own error hides the variance; cross-validation "
    "shows it.",
    (
        Slider("degree", "Degree of the polynomial", HIGHEST_DEGREE, 1, HIGHEST_DEGREE, 1),
        Slider("rows", "Rows", 30, 20, 200, 10),
        Slider("noise", "Noise (SD)", 0.6, 0.1, 1.0, 0.1),
    ),
    _overfitting,
    "selection",
)
