"""The pruned tree, drawn from left to right so that every leaf has a line of its own."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from engine.analysis import CASE_CONTROL
from engine.model.coding import MOST_LEVELS
from engine.model.fit import Fit
from engine.selection.splits import DEEPEST
from engine.selection.tree import Node, Tree, pruned_tree
from engine.study import Study
from engine.text import listing, plain
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Table, cautions
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Band, Chart, Line, Mark, Points, Rule, Text
from ui.views.effects import capital, outcome_label, outcome_title
from ui.views.labels import wrapped
from ui.views.selection.caveats import error_caveats
from ui.views.selection.plan import Search, on_rows

HELP = Help(
    "A tree splits the rows in two again and again, each time by the predictor and cut that separate "
    "the outcome best, and predicts one value in each leaf. It finds thresholds and interactions "
    "unasked, but it draws a smooth trend as a staircase, and small changes in the data can change it "
    "greatly.",
    f"It is grown {DEEPEST} splits deep, then pruned to the smallest tree whose cross-validated error "
    "is within one standard error of the lowest. If it predicts clearly better than the regression, "
    "the regression is probably missing a shape or an interaction.",
)


def _condition(fit: Fit, node: Node, most: int = 4) -> str:
    assert node.column is not None
    label = fit.data.label(node.column)
    if node.levels:
        return f"{label}: {listing(node.levels, most, 'or')}"
    cut = plain(float(f"{node.cut:.8g}")).replace("-", "−")
    return f"{label} {'>' if node.above else '≤'} {cut}"


def _quantity(fit: Fit, case_control: bool) -> tuple[str, bool]:
    """What a leaf predicts, and whether that is a percentage."""
    if fit.supports("survival"):
        return "Hazard relative to all rows", False
    if fit.spec.exposure_time is not None:
        return f"Rate per unit of {fit.data.title(fit.spec.exposure_time)}", False
    if fit.response.event:
        return "Share of cases in the sample" if case_control else f"Risk of {outcome_label(fit)}", True
    return f"Mean {outcome_title(fit)}", False


def _rules(fit: Fit, node: Node, above: tuple[Node, ...] = ()) -> Iterator[str]:
    if not node.children:
        # Of several cuts on the same side of one column, the last says it all.
        tightest = {(each.column, each.above): each for each in above}
        yield capital(
            "; ".join(_condition(fit, each, MOST_LEVELS) for each in tightest.values()) or "all rows"
        )
    for child in node.children:
        yield from _rules(fit, child, (*above, child))


def _depth(node: Node) -> int:
    return max((1 + _depth(child) for child in node.children), default=0)


def _drawing(fit: Fit, root: Node, shown: list[str]) -> Chart:
    marks: list[Mark] = []
    deepest, places = _depth(root), iter(range(len(shown)))

    def draw(node: Node, depth: int) -> float:
        if node.children:
            first, last = (draw(child, depth + 1) for child in node.children)
            y, end = (first + last) / 2, depth
            marks.append(Line([depth, depth], [first, last], GREY, width=1.5))
        else:
            y, end = next(places), deepest
            marks.append(
                Points([end], [y], BLUE, size=7 + 12 * np.sqrt(node.rows / root.rows), hover=[shown[int(y)]])
            )
        marks.insert(0, Line([max(depth - 1, -0.1), end], [y, y], GREY, width=1.5))
        if node.column is not None:
            text = wrapped(_condition(fit, node), 105 // deepest)
            marks.append(Text(depth - 1, y - 0.2 * (1 + 0.8 * text.count("\n")), text, "right"))
        return y

    draw(root, 0)
    y = Axis(range=(-0.8, len(shown) - 0.6), ticks={}, reverse=True)
    x = Axis(range=(-0.1, deepest + 0.08), hidden=True)
    return Chart(x, y, marks, height=30 + 46 * len(shown), beside=dict(enumerate(shown)))


def _pruning(tree: Tree) -> Chart:
    table, chosen = tree.pruning, len(tree.root.leaves)
    error, spread = table["cv_error"], table["cv_std_error"]
    marks: list[Mark] = [
        Band(table.index, error - spread, error + spread),
        Line(table.index, error, BLUE),
        Points([chosen], [error[chosen]], ORANGE, size=12),
    ]
    if np.isfinite(regression := tree.errors.loc["regression", "cv_error"]):
        marks.append(Rule("y", regression, "Regression"))
    ticks: dict[float, str] = {
        each: str(each) for each in range(1, table.index[-1] + 1, 1 + table.index[-1] // 12)
    }
    return Chart(Axis("Leaves", ticks=ticks), Axis(capital(tree.measure)), marks, height=260)


def blocks(study: Study, search: Search) -> list[Block]:
    fit, case_control = search.fit, study.analysis.design in CASE_CONTROL
    tree = study.cached(pruned_tree, fit, search.folds, search.seed)
    leaves = tree.root.leaves
    quantity, percent = _quantity(fit, case_control)
    values = [numbers.percent(100 * leaf.value) if percent else numbers.number(leaf.value) for leaf in leaves]
    places = numbers.decimals(tree.errors["cv_error"].max(), 4)
    errors = tree.errors.map(lambda value: numbers.fixed(value, places))
    own, regression, none = errors["cv_error"]
    grown = (
        f"The pruned tree has {len(leaves)} leaves." if len(leaves) > 1 else "Pruning leaves no split at all."
    )
    rival = "the regression on the same candidates"
    against = f", against {regression} for {rival}"
    if regression == numbers.NONE:
        against = f"; {rival} has no finite one"
    finding = Finding(
        f"{grown} Its cross-validated {tree.measure} is {own}{against}.",
        f"With no predictors it is {none}. All three use the same rows and folds, and each fold grows a "
        "tree of its own, which may have other splits.",
    )
    result: list[Block] = [on_rows(search, finding), *cautions([*tree.notes, *error_caveats(study)])]
    if len(leaves) > 1:
        shown = [
            f"{value}  ({fit.data.count(leaf.rows)})" for value, leaf in zip(values, leaves, strict=True)
        ]
        result.append(Figure(f"{quantity}, leaf by leaf", (_drawing(fit, tree.root, shown),)))
    names = ["Tree", "Regression", "No predictors"]
    cells = pd.DataFrame(
        {"Model": names, "Cross-validated": errors["cv_error"], "SE": errors["cv_std_error"]}
    )
    result += [
        Figure("Pruning", (_pruning(tree),), "Cross-validated error ± 1 SE. Orange marks the tree kept."),
        Table(capital(tree.measure), cells, tree.errors.rename_axis("model").reset_index()),
    ]
    if len(leaves) > 1:
        rules = pd.DataFrame({"Rule": list(_rules(fit, tree.root)), "Rows": [leaf.rows for leaf in leaves]})
        cells = rules.assign(Rows=rules["Rows"].map("{:,}".format), **{quantity: values})
        result.append(
            Table("The leaves as rules", cells, rules.assign(value=[leaf.value for leaf in leaves]))
        )
    return result
