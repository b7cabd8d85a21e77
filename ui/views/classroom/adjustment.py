"""Lessons on adjusting: confounding, what a covariate does, and one adjustment with three meanings."""

import numpy as np

from engine.analysis import Analysis
from engine.classroom import adjustment
from engine.classroom.adjustment import TRUE_EFFECT, Adjustment, RepeatedStudies
from engine.classroom.studies import STUDIES, estimate_of
from engine.model.estimates import Estimate
from ui.views.blocks import Figure
from ui.views.chart import BLUE, GREEN, GREY, ORANGE, Arrow, Axis, Chart, Line, Mark, Points, Rule, Text
from ui.views.classroom.lesson import Choice, Lesson, Shown, Slider, Versus, holding, remembered, versus
from ui.views.numbers import fixed
from ui.views.plots import bins, scatter


def _kind_of_confounding(crude: float, effect: float) -> str:
    if np.isclose(crude, effect):
        return "No confounding: to confound, age must be related both to coffee and to blood pressure."
    if effect == 0:
        return "Complete confounding: coffee does nothing, and the whole crude difference comes from age."
    if crude * effect < -1e-9:
        return (
            "The sign reverses: age outweighs the effect of coffee, so the crude difference points the "
            "wrong way."
        )
    if abs(crude) < abs(effect):
        return (
            "Negative confounding: age works against the effect of coffee, and hides "
            f"{'it' if np.isclose(crude, 0) else 'some of it'} in the crude difference."
        )
    return "Partial confounding: coffee has an effect, and age makes it look larger than it is."


def _against_chance(found: Adjustment, crude: Estimate, adjusted: Estimate) -> str:
    """Says so where this sample's estimates do not show what is true."""
    for estimate, truth in ((crude, found.true_crude), (adjusted, found.true_adjusted)):
        misleads = estimate.estimate * truth < 0 if abs(truth) > 1e-9 else not estimate.covers_zero
        if misleads:
            return " In this sample chance hides that: draw another."
    bias = found.true_crude - found.true_adjusted
    return " Here the bias is smaller than chance error." if 1e-9 < abs(bias) < 2 * adjusted.std_error else ""


def _confounding(revealed: bool, seed: int, effect: float, gap: float, slope: float) -> Shown:
    found = remembered(adjustment.confounding, seed, effect, gap, slope)
    model = found.adjusted
    marks: list[Mark] = []
    age, pressure = model.frame["age"].to_numpy(), model.response.y
    for level, colour, name in (("no", BLUE, "No coffee"), ("yes", ORANGE, "Coffee")):
        rows = (model.frame["coffee"] == level).to_numpy()
        ends = np.flatnonzero(rows)[[age[rows].argmin(), age[rows].argmax()]]
        marks.append(scatter(age[rows], pressure[rows], model.rows[rows], colour, name))
        marks.append(Line([20, 80], [pressure[rows].mean()] * 2, colour, dash="dash", width=2))
        if revealed:
            marks.append(Line(age[ends], model.fitted[ends], colour, width=4))
    title = "Dashed: each group's mean" + (". Solid: the groups compared at the same age" if revealed else "")
    x = Axis("Age (years)", range=holding(18, 82, age))
    y = Axis("Blood pressure (mmHg)", range=holding(92, 168, pressure))
    crude, adjusted = (estimate_of(each, "coffee[yes]") for each in (found.crude, model))
    return Shown(
        Figure(title, (Chart(x, y, marks),)),
        (
            versus("Effect of coffee, crude (mmHg)", crude, effect, 1, early=True),
            versus("Effect of coffee, adjusted for age", adjusted, effect, 1),
        ),
        _kind_of_confounding(found.true_crude, effect) + _against_chance(found, crude, adjusted),
        model.data,
        Analysis(model=model.spec, exposure="coffee"),
    )


CONFOUNDING = Lesson(
    "confounding",
    "Confounding",
    "300 simulated adults, half of whom drink coffee. Blood pressure may also depend on age.",
    "What will happen to the difference between the groups when we compare people of the same age?",
    "A confounder can create an association, hide one or reverse it. Adjusting compares like with like.",
    (
        Slider("effect", "True effect of coffee (mmHg)", 0, -10, 10, 1),
        Slider("gap", "Drinkers are older by (years)", 12, -16, 16, 1),
        Slider("slope", "Rise with age (mmHg a year)", 1.0, 0.0, 1.5, 0.1),
    ),
    _confounding,
    "confounding",
    {
        "Complete": {"effect": 0, "gap": 12, "slope": 1.0},
        "Negative": {"effect": 8, "gap": -8, "slope": 1.0},
        "Reversed": {"effect": -6, "gap": 14, "slope": 1.0},
    },
)


def _spread(found: RepeatedStudies) -> str:
    change = found.adjusted.std() / found.crude.std() - 1
    if abs(change) < 0.015:
        return "hardly changes the spread"
    return f"{'widens' if change > 0 else 'narrows'} the spread by {abs(change):.0%}"


def _what_it_does(found: RepeatedStudies, shift: float, strength: float) -> str:
    if not strength:
        kind = (
            "Variance inflation: it is related only to the exposure"
            if shift
            else "Irrelevant: it is related to neither"
        )
        return f"{kind}. Adjusting removes no bias, and {_spread(found)}."
    bias, shrinkage = found.crude.mean() - found.marginal, TRUE_EFFECT - found.marginal
    if found.typical.family.collapsible and shift:
        return (
            f"A confounder, related to both. Without it the estimates are too high by {bias:.2f}. Adjusting "
            "removes that bias."
        )
    if found.typical.family.collapsible:
        return (
            "A precision variable, related only to the outcome. Adjusting leaves the mean alone, and "
            f"{_spread(found)}."
        )
    if shift:
        cancel = " Here the two nearly cancel." if abs(bias - shrinkage) < shrinkage / 3 else ""
        return (
            f"A confounder, related to both. It raises the crude estimate by {bias:.2f}, while "
            f"non-collapsibility lowers it by {shrinkage:.2f}.{cancel} Adjusting removes both."
        )
    return (
        f"Non-collapsibility: nothing is confounded, yet adjusting raises the true log ratio by "
        f"{shrinkage:.2f}, and {_spread(found)}. The crude ratio compares populations; the adjusted one, "
        "people alike."
    )


def _roles(found: RepeatedStudies, shift: float, strength: float) -> Analysis:
    """The covariate in the part that it truly plays, in the roles and in the diagram."""
    model = found.typical.spec
    outcome = model.status or model.outcome.column
    links = {"exposure": shift, outcome: strength}
    arrows = [f"exposure -> {outcome}", *(f"covariate -> {end}" for end, link in links.items() if link)]
    precision = () if shift else ("covariate",)
    return Analysis(
        model=model, exposure="exposure", precision=precision, diagram="; ".join([*arrows, "covariate"])
    )


def _covariate(revealed: bool, seed: int, family: str, shift: float, strength: float) -> Shown:
    found = remembered(adjustment.covariate_effect, seed, family, shift, strength)
    names, piles = ("Without the covariate", "With the covariate"), (found.crude, found.adjusted)
    edges = np.linspace(*holding(TRUE_EFFECT - 1, TRUE_EFFECT + 1, *piles), 90)
    counts = [np.histogram(values, edges)[0] for values in piles]
    marks: list[Mark] = [bins(edges, counts[0], colour=ORANGE, name=names[0], opacity=0.6)]
    if revealed:
        marks.append(bins(edges, counts[1], colour=BLUE, name=names[1], opacity=0.6))
    scale, top = found.typical.scale, 1.12 * np.max(counts)
    truths = [f"True effect {TRUE_EFFECT:.2f}"] * 2
    if found.marginal == TRUE_EFFECT:
        marks.append(Rule("x", TRUE_EFFECT, "True effect", GREEN))
    else:
        truths = [f"True in the population: {found.marginal:.2f}", f"True in people alike: {TRUE_EFFECT:.2f}"]
        if revealed:
            marks.append(Line([found.marginal] * 2, [0, top], GREEN, "True in the population", dash="dot"))
        marks.append(Line([TRUE_EFFECT] * 2, [0, top], GREEN, "True in people alike", dash="dash"))
    x = Axis(f"The exposure's estimate ({'log ' if scale.ratio else ''}{scale.effect})")
    failed = STUDIES - len(found.crude)
    lost = f"; {failed:,} more had no finite estimate" if failed else ""
    chart = Chart(x, Axis("Studies", range=(0, top)), marks)
    crude, adjusted = (f"Mean {fixed(values.mean(), 2)}, SD {fixed(values.std(), 2)}" for values in piles)
    return Shown(
        Figure(f"The estimates of {len(found.crude):,} studies{lost}", (chart,)),
        (Versus(names[0], crude, truths[0], early=True), Versus(names[1], adjusted, truths[1])),
        _what_it_does(found, shift, strength),
        found.typical.data,
        _roles(found, shift, strength),
    )


COVARIATE = Lesson(
    "covariate",
    "What a covariate does",
    "The same study of 200 people is run 1,000 times, and analysed without and with one covariate.",
    "When we add the covariate, will the pile of estimates move, narrow, widen or stay as it is?",
    "What a covariate does depends on its two links, and on the kind of model. Try Precision in each model.",
    (
        Choice(
            "family", "Model", {name: name.capitalize() for name in ("linear", "logistic", "poisson", "cox")}
        ),
        Slider("shift", "Its link to the exposure (SD)", 0.0, 0.0, 3.0, 0.25),
        Slider("strength", "Its effect on the outcome", 2.0, 0.0, 2.0, 0.25),
    ),
    _covariate,
    "confounding",
    {
        "Confounder": {"shift": 1.0, "strength": 1.0},
        "Precision": {"shift": 0.0, "strength": 2.0},
        "Inflation": {"shift": 3.0, "strength": 0.0},
        "Irrelevant": {"shift": 0.0, "strength": 0.0},
    },
)

# Exposure, third variable and outcome; then whether each side arrow points at the third variable.
_STORIES = {
    "Confounder": (("Coffee", "Age", "Pressure"), (False, False)),
    "Mediator": (("Salt", "Fluid", "Pressure"), (True, False)),
    "Collider": (("Weight", "Clinic visits", "Pressure"), (True, True)),
}


def _diagram(role: str) -> Chart:
    (exposure, third, outcome), inward = _STORIES[role]
    sides = (((0.04, 0.26), (0.42, 0.76)), ((0.96, 0.26), (0.58, 0.76)))
    marks: list[Mark] = [
        Text(0, 0, exposure, box=BLUE, size=14),
        Text(0.5, 1, third, box=GREEN, size=14),
        Text(1, 0, outcome, box=GREY, size=14),
        Arrow((0.27, 0), (0.7, 0), BLUE, 2.2),
    ]
    for (foot, peak), points_in in zip(sides, inward, strict=True):
        marks.append(Arrow(foot, peak, GREEN, 2.2) if points_in else Arrow(peak, foot, GREEN, 2.2))
    return Chart(Axis(range=(-0.4, 1.4), hidden=True), Axis(range=(-0.3, 1.3), hidden=True), marks, role, 135)


def _third_variable(revealed: bool, seed: int, partial: float, link: float, pull: float) -> Shown:
    found = remembered(adjustment.third_variable, seed, partial, link, pull)
    crude, adjusted = (estimate_of(model, "exposure") for model in (found.crude, found.adjusted))
    ends = (0, found.true_crude, found.true_adjusted, *crude.with_limits, *adjusted.with_limits)
    span = (min(ends) - 0.2, max(ends) + 0.45)
    y = Axis(range=(-1, 1.6), ticks={0: "Crude", 1: "Adjusted"}, reverse=True)
    charts = []
    for role, ((exposure, *_), _) in _STORIES.items():
        adjusting = role == "Confounder"
        truth = found.true_adjusted if adjusting else found.true_crude
        marks: list[Mark] = [Rule("x", truth, "True effect", GREEN)] if revealed else []
        for place, each in enumerate((crude, adjusted)):
            is_right = each is (adjusted if adjusting else crude) or not link * pull
            judged = GREEN if is_right else ORANGE
            colour = judged if revealed else BLUE
            marks += [
                Line([each.conf_low, each.conf_high], [place] * 2, colour, width=3),
                Points([each.estimate], [place], colour, size=12, symbol="square"),
            ]
        charts.append(Chart(Axis(f"Slope on {exposure.lower()}", range=span), y, marks, height=185))
    return Shown(
        Figure("Three stories that give the very same data", (*map(_diagram, _STORIES), *charts), columns=3),
        (
            versus("Crude: right for a mediator or a collider", crude, found.true_crude),
            versus("Adjusted: right for a confounder", adjusted, found.true_adjusted),
        ),
        "Adjusting removes bias for the confounder, leaves only the direct part of the effect for the "
        "mediator, and creates bias for the collider."
        if link * pull
        else "With a link of zero, the two estimates differ only by chance, and both are right in all three "
        "stories.",
        found.adjusted.data,
        Analysis(
            model=found.adjusted.spec,
            exposure="exposure",
            diagram="third -> exposure; third -> outcome; exposure -> outcome",
        ),
    )


THIRD_VARIABLE = Lesson(
    "third-variable",
    "Confounder, mediator or collider",
    "One sample of 500. Adjusting for the green variable does the same to the estimate in each story.",
    "In each story, which estimate is the exposure's whole effect: the crude or the adjusted?",
    "The data cannot tell the three apart. Only knowing which way the arrows point says whether to adjust.",
    (
        Slider("link", "Third variable's link to the exposure", 0.8, -1.0, 1.0, 0.1),
        Slider("pull", "Its link to the outcome", 0.8, -1.0, 1.0, 0.1),
        Slider("partial", "Exposure's slope, given the third", 0.3, -1.0, 1.0, 0.1),
    ),
    _third_variable,
    "confounding/diagram",
)
