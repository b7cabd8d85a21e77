"""Lessons on checking a model: one influential point, residual plots, and collinearity."""

import numpy as np
from scipy import special

from engine.analysis import Analysis
from engine.classroom import checking
from engine.classroom.checking import LINE_UP, TRUE_INTERCEPT, TRUE_SLOPE, MovedPoint, Residuals
from engine.classroom.studies import STUDIES, estimate_of
from engine.inference.contrasts import lincom
from engine.model.fit import Fit
from engine.smooth import lowess
from ui.views.blocks import Figure
from ui.views.chart import BLUE, GREEN, GREY, ORANGE, Axis, Bars, Chart, Line, Mark, Points, Rule, Text
from ui.views.classroom.lesson import (
    HEIGHT,
    Choice,
    Lesson,
    Shown,
    Slider,
    Versus,
    holding,
    remembered,
    versus,
)
from ui.views.diagnostics.residuals import PART
from ui.views.numbers import fixed
from ui.views.plots import scatter

_ENDS = np.array([-1.0, 26.0])


def _line(fit: Fit) -> np.ndarray:
    intercept, slope = fit.coefficients["estimate"]
    return intercept + slope * _ENDS


def _kind_of_point(found: MovedPoint) -> str:
    last, dfbeta = found.influence.rows.iloc[-1], found.influence.dfbetas["x"].iloc[-1]
    far, off = last["leverage"] > 6 / found.fit.n, abs(last["studentized"]) > 3
    without, together = (estimate_of(fit, "x") for fit in (found.without, found.fit))
    old, new = fixed(without.estimate, 2), fixed(together.estimate, 2)
    moved = f"the slope stays at {old}" if old == new else f"the slope goes from {old} to {new}"
    if abs(dfbeta) >= 1:
        why = "It has leverage and lies off the others' line" if far else "It is off the line and off centre"
        return f"An influential point. {why}, so {moved}."
    if off:
        wider = ", though its interval widens" if together.std_error > 1.05 * without.std_error else ""
        return f"An outlier with little influence: {moved}{wider}."
    if far:
        return f"High leverage with little influence. It lies near the others' line, so {moved}."
    return f"An ordinary point: {moved}."


def _influence(revealed: bool, seed: int, x: float, above: float, rows: int) -> Shown:
    found = remembered(checking.moved_point, seed, x, above, rows)
    fit, dfbetas, last = found.fit, found.influence.dfbetas["x"].to_numpy(), found.influence.rows.iloc[-1]
    xs, y = fit.frame["x"].to_numpy(), fit.response.y
    marks: list[Mark] = [
        Line(_ENDS, TRUE_INTERCEPT + TRUE_SLOPE * _ENDS, GREEN, "Truth", 2, "dash"),
        Line(_ENDS, _line(found.without), BLUE, "Without the point"),
        *([Line(_ENDS, _line(fit), ORANGE, "With it", 4)] if revealed else []),
        scatter(xs[:-1], y[:-1], fit.rows[:-1]),
        Points(xs[-1:], y[-1:], ORANGE, size=16, rows=fit.rows[-1:]),
    ]
    charts = [Chart(Axis("x", range=(-1, 26)), Axis("y", range=holding(-9, 26, y)), marks)]
    if revealed:
        reach = max(1.2, 1.15 * np.abs(dfbetas).max())
        bars = [
            Bars(fit.rows[:-1], dfbetas[:-1]),
            Bars(fit.rows[-1:], dfbetas[-1:], ORANGE, width=max(0.7, rows / 40)),
        ]
        charts.append(Chart(Axis("Row"), Axis("DFBETA for the slope", range=(-reach, reach)), bars))
    return Shown(
        Figure("The fitted line" + (", and each row's pull on its slope" if revealed else ""), tuple(charts)),
        (
            versus("Slope without the point", estimate_of(found.without, "x"), TRUE_SLOPE, early=True),
            versus("Slope with it", estimate_of(fit, "x"), TRUE_SLOPE),
            Versus(
                "Its DFBETA",
                fixed(dfbetas[-1], 2),
                f"Leverage {last['leverage']:.2f}, studentized {fixed(last['studentized'], 1)}",
            ),
        ),
        _kind_of_point(found),
        fit.data,
        Analysis(model=fit.spec, exposure="x"),
    )


INFLUENCE = Lesson(
    "influence",
    "Outlier, leverage and influence",
    "The blue line is fitted to the blue points. The sliders move the orange point.",
    "What will the orange point do to the slope? Where would it do most, and where nothing?",
    "Influence needs both: an unusual x (leverage), and a y that disagrees with the rest (an outlier).",
    (
        Slider("x", "The point's x", 22.0, 0.0, 25.0, 0.5),
        Slider("above", "Its height above the blue line", -9.0, -10.0, 10.0, 0.5),
        Slider("rows", "Other points", 30, 10, 200, 10),
    ),
    _influence,
    "influence",
    {
        "Outlier": {"x": 5.0, "above": 9.0},
        "Leverage": {"x": 22.0, "above": 0.0},
        "Influence": {"x": 22.0, "above": -9.0},
    },
)

_VIOLATIONS = {
    "none": ("Nothing", "Nothing is wrong. Any pattern that you saw was chance."),
    "linearity": (
        "A curve",
        "The relation is curved: the residuals are high at both ends and low in the middle.",
    ),
    "constant_variance": (
        "Unequal variance",
        "The variance is not constant: the residuals fan out to the right.",
    ),
    "normality": ("Skewed errors", "The errors are skewed: they have a long tail upwards."),
    "outlier": ("One outlier", "There is one outlier, below the rest."),
}
_WHICH = "One plot shows the real residuals. In the others the assumptions hold. Which is the real one?"


def _residual_chart(found: Residuals, place: int, smooth: bool, colour: str = BLUE) -> list[Mark]:
    x, residuals = found.fit.fitted, found.panels[place]
    marks: list[Mark] = [
        Rule("y", 0),
        Points(x, residuals, colour, size=6 if len(x) < 120 else 4.5, opacity=0.6),
    ]
    return [*marks, Line(*lowess(x, residuals), ORANGE, width=3)] if smooth else marks


def _line_up(found: Residuals, revealed: bool) -> Figure:
    reach, charts = 1.08 * np.abs(found.panels).max(), []
    for place in range(LINE_UP):
        real = revealed and place == found.real
        shade = ORANGE if real else GREY
        marks = _residual_chart(found, place, False, shade if revealed else BLUE)
        marks.append(Text(found.fit.fitted.min(), reach, str(place + 1), size=17, box=shade))
        y = Axis(range=(-reach, 1.3 * reach), hidden=True)
        charts.append(Chart(Axis(hidden=True), y, marks, height=HEIGHT // 2 - 4))
    return Figure("Residuals against fitted values", tuple(charts), columns=4)


def _diagnostic_plots(found: Residuals, revealed: bool) -> Figure:
    ordered = np.sort(found.panels[found.real])
    normal = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    quantiles: list[Mark] = [
        Line(normal[[0, -1]], ordered.std() * normal[[0, -1]], GREY, dash="dash"),
        Points(normal, ordered, opacity=0.6),
    ]
    up = Axis("Residual")
    against_fitted = Chart(Axis("Fitted value"), up, _residual_chart(found, found.real, revealed))
    charts = (against_fitted, Chart(Axis("Normal quantile"), up, quantiles))
    return Figure("Residuals against fitted values, and their Q–Q plot", charts)


def _residuals(revealed: bool, seed: int, game: str, strength: float, rows: int) -> Shown:
    found = remembered(checking.residual_plots, seed, strength, rows)
    name, answer = _VIOLATIONS[found.violation]
    line_up = game == "line-up"
    if found.violation != "none" and not found.visible:
        answer = (
            f"Nothing stands out clearly. A violation was simulated ({name.lower()}), too weak to "
            f"show in these {rows} rows."
        )
        name = "Nothing that shows"
    truth = f"The real data are plot {found.real + 1}" if line_up else "As simulated"
    return Shown(
        (_line_up if line_up else _diagnostic_plots)(found, revealed),
        (versus("Slope", estimate_of(found.fit, "x"), 3, early=True), Versus("What is wrong", name, truth)),
        f"{truth}. {answer}" if line_up else answer,
        found.fit.data,
        Analysis(model=found.fit.spec, exposure="x"),
        _WHICH if line_up else "",
    )


RESIDUALS = Lesson(
    "residuals",
    "Reading residual plots",
    "A straight line has been fitted to simulated data. Each new sample is a new puzzle.",
    "What is wrong here: a curve, unequal variance, skewed errors, one outlier, or nothing?",
    "Chance makes patterns too, above all in small samples. Trust one that you could pick out of a line-up.",
    (
        Choice("game", "Game", {"guess": "Guess the violation", "line-up": "Line-up"}),
        Slider("strength", "Strength of the violation", 0.7, 0.0, 1.0, 0.1),
        Slider("rows", "Rows", 100, 20, 300, 10),
    ),
    _residuals,
    "residuals",
    puzzle=True,
)


def _collinearity(revealed: bool, seed: int, correlation: float, rows: int) -> Shown:
    found = remembered(checking.collinearity, seed, correlation, rows)
    fit, inflation = found.fit, 1 / (1 - correlation**2)
    span = holding(-4, 4, fit.frame["waist"], fit.frame["weight"])
    points = [scatter(fit.frame["waist"].to_numpy(), fit.frame["weight"].to_numpy(), fit.rows)]
    charts = [Chart(Axis("Waist (SD)", range=span), Axis("Weight (SD)", range=span), points)]
    if revealed:
        reach = max(3.0, 1.03 * float(np.abs(found.estimates - 1).max()))
        marks: list[Mark] = [
            Rule("x", 0, dash="dot"),
            Rule("y", 0, dash="dot"),
            Points(found.estimates[0], found.estimates[1], GREY, size=4, opacity=0.4),
            Points([1], [1], GREEN, "Truth", 15, symbol="diamond"),
            Points(found.estimates[0, :1], found.estimates[1, :1], ORANGE, "This sample", 12),
        ]
        x, y = (Axis(f"Coefficient of {name}", range=(1 - reach, 1 + reach)) for name in ("waist", "weight"))
        charts.append(Chart(x, y, marks))
    wrong = (found.estimates < 0).any(axis=0).mean()
    return Shown(
        Figure(
            "The two predictors" + (f", and their coefficients in {STUDIES:,} studies" if revealed else ""),
            tuple(charts),
        ),
        (
            versus("Coefficient of waist", estimate_of(fit, "waist"), 1),
            versus("Sum of both coefficients", lincom(fit, {"waist": 1, "weight": 1}), 2),
            Versus("Variance inflation factor", f"{found.vif:.1f}", f"1 / (1 − r²) = {inflation:.1f}"),
        ),
        f"Each estimate is unbiased, but its standard error is {np.sqrt(inflation):.2f} times what it would "
        f"be without the correlation. One of the two has the wrong sign in {wrong:.0%} of studies. Their "
        "sum loses no precision.",
        fit.data,
        Analysis(model=fit.spec, exposure="waist", settings={PART.key: "collinearity"}),
    )


COLLINEARITY = Lesson(
    "collinearity",
    "Collinearity",
    "Glucose rises by 1 with each SD of waist and by 1 with each SD of weight. The two may be correlated.",
    "With both in the model, will their coefficients be biased, imprecise, or neither? And their sum?",
    "Collinearity costs precision, not validity. It matters only for the terms that you need to tell apart.",
    (
        Slider("correlation", "Correlation of waist and weight", 0.95, 0.0, 0.99, 0.01),
        Slider("rows", "Rows", 60, 20, 500, 20),
    ),
    _collinearity,
    "residuals",
)
