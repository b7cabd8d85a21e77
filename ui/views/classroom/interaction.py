"""Lessons on interaction: what a dummy variable's coefficient means, and fishing in subgroups."""

import numpy as np
import pandas as pd

from engine.analysis import Analysis
from engine.classroom import interaction
from engine.classroom.interaction import FISHED, Fishing
from engine.classroom.studies import STUDIES, estimate_of
from ui.views import numbers
from ui.views.blocks import Figure
from ui.views.chart import BLUE, GREEN, GREY, ORANGE, Arrow, Axis, Bars, Chart, Line, Mark, Points, Rule, Text
from ui.views.classroom.lesson import Choice, Lesson, Shown, Slider, Versus, remembered, versus
from ui.views.interaction.subgroups import COLUMNS
from ui.views.plots import categories, crossbars, scatter

_MODELS = {"means": "Means", "parallel": "Parallel", "product": "Interaction", "log": "Log"}
_MEANINGS = {
    "means": "The coefficient is the difference in means. The intercept is the mean of the untreated.",
    "parallel": "The coefficient is the gap between two parallel lines, the same at every age. "
    "Centring age moves the intercept, but not the gap.",
    "product": "The coefficient is the gap at age {centre} only, where centred age is zero, so it changes "
    "with the centre. The product term is how much the gap grows in a year.",
    "log": "The coefficient is the gap in log volume at age {centre}, and moves with the centre only by "
    "chance. Treatment multiplies volume, so the true lines are parallel on the log scale: no interaction.",
}
_NO_EFFECT = (
    "The coefficient is the gap at age {centre} only, where centred age is zero. Here treatment does "
    "nothing, so any gap, and any change in it with the centre, is chance."
)


def _dummies(revealed: bool, seed: int, model: str, ratio: float, centre: int) -> Shown:
    found = remembered(interaction.dummies, seed, model, ratio, centre)
    fit = found.fit
    marks: list[Mark] = []
    at_centre = []
    ages = np.array([0, 18, centre], float)
    for level, colour, name in (("no", BLUE, "Untreated (0)"), ("yes", ORANGE, "Treated (1)")):
        rows = (fit.frame["treated"] == level).to_numpy()
        matrix = fit.layout.encode(pd.DataFrame({"age": ages}), {"treated": level})
        line = matrix @ fit.coefficients["estimate"].to_numpy()
        age = fit.data["age"].to_numpy()
        marks += [
            scatter(age[rows], fit.response.y[rows], fit.rows[rows], colour, name),
            Line(ages[:2], line[:2], colour, width=3),
        ]
        at_centre.append(float(line[2]))
    if model != "means":
        marks.append(Rule("x", centre, "Centre"))
    if revealed:
        marks += [
            Arrow((centre, at_centre[0]), (centre, at_centre[1]), GREEN, 3),
            Line([centre] * 2, at_centre, GREEN, "Coefficient of treated", 3),
            Points([centre], at_centre[:1], GREEN, "Intercept", 14, symbol="diamond"),
        ]
    y = Axis("Log of lung volume" if model == "log" else "Lung volume (litres)")
    labels = ("Intercept", "Coefficient of treated", "Slope of age", "Treated × age")
    meaning = _NO_EFFECT if ratio == 1 and model in ("product", "log") else _MEANINGS[model]
    truths = found.truth.coefficients["estimate"]
    return Shown(
        Figure(fit.formula, (Chart(Axis("Age (years)", range=(-2, 20)), y, marks),)),
        tuple(
            versus(label, estimate_of(fit, name), truths[name], 3 if "age" in label else 2, early=True)
            for name, label in zip(fit.names, labels, strict=False)
            if label != "Slope of age" or model == "parallel"
        ),
        meaning.format(centre=centre),
        fit.data,
        Analysis(model=fit.spec, exposure="treated"),
    )


DUMMIES = Lesson(
    "dummies",
    "Dummy variables and interaction",
    "160 simulated children, with treated coded 0 or 1. Go through the four models in turn, and move the "
    "centre.",
    "Where in this picture is the coefficient of treated? Will it change if we centre age elsewhere?",
    "Beside a product term, a coefficient is the effect where the other variable is zero. Interaction "
    "depends on scale.",
    (
        Choice("model", "Model", _MODELS),
        Slider("ratio", "Treatment multiplies volume by", 1.6, 1.0, 2.0, 0.1),
        Slider("centre", "Centre age at (years)", 12, 0, 18, 1),
    ),
    _dummies,
    "model",
)


def _forest(found: Fishing, effect: float, revealed: bool) -> Chart:
    names = list(found.first.index.unique(0))
    marks: list[Mark] = [Rule("x", 0, dash="solid")]
    if revealed:
        marks.append(Rule("x", effect, "True effect", GREEN))
    rows = found.first.drop("interaction", level=1)
    places = np.repeat(np.arange(len(names)), 2) + np.tile([-0.17, 0.17], len(names))
    for significant, colour, name in ((True, ORANGE, "P < 0.05"), (False, GREY, "Not significant")):
        among = ((rows["p_value"] < 0.05) == significant).to_numpy()
        part, y = rows[among], places[among]
        hover = [": ".join(key) for key in part.index]
        marks += [
            crossbars(y, part["conf_low"], part["conf_high"], colour),
            Points(part["estimate"], y, colour, name, 8, symbol="square", hover=hover),
        ]
    tests = found.first.xs("interaction", level=1)["p_value"]
    beside: dict[float, str] = {-0.9: "Interaction"}
    beside.update(enumerate(map(numbers.p_phrase, tests)))
    ticks = categories([name.replace("_", " ").capitalize() for name in names]).ticks
    y_axis = Axis(range=(-1.3, len(names) - 0.4), ticks=ticks, reverse=True)
    return Chart(
        Axis("Effect in each subgroup: no, then yes"), y_axis, marks, beside=beside if revealed else {}
    )


def _false_findings(found: Fishing) -> Chart:
    shares = [found.one_not_other, found.interaction, found.corrected]
    names = ["Significant in one subgroup only", "Any interaction test", "Interaction tests, Bonferroni"]
    marks: list[Mark] = [
        Bars([place], [shares[place]], colour) for place, colour in enumerate((ORANGE, BLUE, BLUE))
    ]
    marks += [Text(place, share, f"{share:.0%}", "above", size=17) for place, share in enumerate(shares)]
    y = Axis(f"False findings in {STUDIES:,} trials", range=(0, 1.12), percent=True)
    return Chart(categories(names, width=17), y, marks)


def _subgroups(revealed: bool, seed: int, variables: int, effect: float, rows: int) -> Shown:
    found = remembered(interaction.subgroup_fishing, seed, variables, effect, rows)
    charts = (_forest(found, effect, revealed), *([_false_findings(found)] if revealed else []))
    fished = {COLUMNS.key: FISHED[:variables]}
    if not effect:
        truth = "Treatment does nothing for anyone. Yet"
    elif found.one_not_other >= 0.1:
        truth = "Treatment works equally in everyone. Yet"
    else:
        truth = "Treatment works equally in everyone, and the trial is large enough to show it:"
    return Shown(
        Figure("One trial, and many like it" if revealed else "One trial", charts),
        (
            versus("Effect in all patients", estimate_of(found.fit, "treated[yes]"), effect, early=True),
            Versus(
                "Trials where it works in one subgroup only",
                f"{found.one_not_other:.0%} seem to",
                "In truth, none",
            ),
        ),
        f"{truth} {found.one_not_other:.0%} of such trials have a subgroup that is significant while its "
        f"opposite is not. Corrected interaction tests are fooled in {found.corrected:.0%}.",
        found.fit.data,
        Analysis(model=found.fit.spec, exposure="treated", design="randomised", settings=fished),
    )


SUBGROUPS = Lesson(
    "subgroups",
    "Subgroup fishing",
    "A simulated randomised trial, split in two by each of several traits in turn.",
    "For whom does the treatment work? Which subgroup would you put in the abstract?",
    "Significant here and not there is no evidence of a difference. Test the interaction, and count your "
    "tests.",
    (
        Slider("variables", "Traits to split by", 8, 1, len(FISHED), 1),
        Slider("effect", "True effect (SD)", 0.25, 0.0, 0.6, 0.05),
        Slider("rows", "Patients", 300, 100, 1000, 100),
    ),
    _subgroups,
    "interactions/subgroups",
)
