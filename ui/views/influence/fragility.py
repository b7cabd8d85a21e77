"""A small set of rows that changes the conclusion, beside what normal data would need."""

from dataclasses import replace

from engine.influence.fragility import Search, fragility
from engine.influence.units import named_units
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from ui.views import effects, numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table
from ui.views.chart import ORANGE, Axis, Band, Chart, Line, Mark, Points, Rule
from ui.views.effects import null_name
from ui.views.influence.estimates import Focus
from ui.views.labels import wrapped


def _against_expected(search: Search, n: int) -> tuple[str, bool]:
    """What normal data would need, and whether the number found is far smaller."""
    assert search.rows is not None
    found, expected = len(search.rows), search.expected or n // 2
    needed = (
        "With a normal predictor and normal errors, an effect this clear would need "
        f"{'about' if search.expected else 'over'} {expected:,}."
    )
    if 2 * found < expected - 1:
        return f"{needed} Needing far fewer points to outlying values, a small group or few events.", True
    return needed, False


def _found(fit: Fit, search: Search, goal: str, does: str, limit: int) -> Finding:
    if search.rows is None:
        text = f"The search found no set of up to {fit.data.count(limit)} whose removal {does}."
        reached = (
            f"It stopped after {fit.data.count(search.path.index[-1])}: without more, there is no estimate."
        )
        return Finding(text, reached if search.blocked else "It stops at a tenth of the rows.")
    yardstick, fragile = _against_expected(search, fit.n)
    rows = f"these {len(search.rows):,}" if len(search.rows) > 1 else "1"
    end = Estimate.of(search.path.iloc[-1])
    last = effects.effect_phrase(fit, end, effects.digits_apart(fit, end, replace(end, estimate=0.0)))
    return Finding(
        f"Removing {rows} of {fit.data.count(fit.n)} is enough to {goal}. {yardstick}",
        f"Refitted without {named_units(fit, search.rows, 12)}: {last}.",
        "look" if fragile else "plain",
    )


def _path(fit: Fit, search: Search, title: str) -> Chart:
    removed = search.path.index.to_numpy()
    estimate, low, high = effects.shown_columns(fit, search.path)
    hover = [
        f"Without {fit.data.count(k)}\n{numbers.interval(value, lower, upper, fit.scale.ratio)}"
        for k, value, lower, upper in zip(removed, estimate, low, high, strict=True)
    ]
    marks: list[Mark] = [Rule("y", fit.scale.null), Band(removed, low, high), Line(removed, estimate)]
    marks.append(Points(removed, estimate, hover=hover))
    if search.rows:
        marks.append(Points(removed[-1:], estimate[-1:], ORANGE, size=11, hover=hover[-1:]))
    ticks = {float(k): str(k) for k in range(removed[-1] + 1)} if removed[-1] < 8 else None
    y = Axis(wrapped(effects.effect_title(fit), 30), log=fit.scale.ratio)
    return Chart(Axis("Rows removed", ticks=ticks), y, marks, title, 300)


def fragility_blocks(fit: Fit, focus: Focus) -> list[Block]:
    result = fragility(fit, focus.target)
    crossing = f"the interval {'exclude' if result.estimate.covers_zero else 'include'} {null_name(fit)}"
    searches = {"Significance": result.significance, "Sign": result.sign}
    paths = (_path(fit, result.significance, "Significance"), _path(fit, result.sign, "Direction"))
    return [
        _found(fit, result.significance, f"make {crossing}", f"makes {crossing}", result.limit),
        _found(fit, result.sign, "reverse the direction", "reverses the direction", result.limit),
        Figure(f"The estimate for {focus.label} as rows go", paths, "Each point is an exact refit."),
        _sets(fit, focus, searches),
        Note("These rows were chosen for their effect on the result, so a fit without them is biased."),
        Help(
            "Rows are ranked by their first-order effect on the goal, and ranked again as they go. The "
            "set is enough, but a smaller one may exist. The table's download lists its rows.",
            "A weak effect is always fragile. The yardstick is a regression with as many rows and the "
            "same t. Needing fewer than half as many rows is flagged.",
        ),
    ]


def _sets(fit: Fit, focus: Focus, searches: dict[str, Search]) -> Table:
    last = {goal: Estimate.of(search.path.iloc[-1]) for goal, search in searches.items()}
    cells, values = effects.effect_cells(fit, last, "Goal")
    cells.insert(1, "Rows removed", [f"{s.path.index[-1]:,}" for s in searches.values()])
    cells.insert(2, "Reached", ["yes" if s.rows else "no" for s in searches.values()])
    values["removed"] = [" ".join(map(str, s.rows or ())) for s in searches.values()]
    title = f"{effects.capital(focus.label)}: where each search ended"
    return Table(title, cells, values)
