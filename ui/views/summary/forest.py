"""The one comparison under every analysis, as a forest plot and as a table."""

from dataclasses import replace

import pandas as pd

from engine.influence.units import counted
from engine.summary.alternative import Alternative
from engine.summary.alternatives import Alternatives
from ui.views import numbers
from ui.views.blocks import Block, Figure, Table, prose
from ui.views.chart import BLUE, GREY, ORANGE, Line
from ui.views.comparison import comparison_name, comparison_title
from ui.views.effects import capital, ci_level, effect_cells, effect_forest, forest_row, shown
from ui.views.plots import ForestRow
from ui.views.summary.words import label, two_points

_CAVEATS = {
    "unreliable": "for unreliable weights",
    "simpler": "as simpler than the main model",
    "incomparable": "as conditional on other covariates",
}


def _label(found: Alternatives, row: Alternative) -> str:
    if not row.removed:
        return label(row.name)
    return "Without " + counted(found.fit, len(row.removed)).replace(" ", " influential ", 1)


def _row(found: Alternatives, row: Alternative) -> ForestRow:
    colour = GREY if row.caveat else ORANGE if row.change else BLUE
    name = _label(found, row) + " *" * bool(row.counts and row.change)
    return forest_row(found.fit, name, row.estimate, colour=colour, summary=row.judged is row.caveat is None)


def _caption(found: Alternatives) -> str:
    rows, compared = found.rows, found.compared
    said = [f"With {ci_level(found.fit)} intervals."]
    if any(row.counts and row.change for row in rows):
        said.append("* Changes the answer.")
    if (curve := found["curved_exposure"]) and compared.per:
        whole, per = (
            numbers.number(shown(found.fit, curve.estimate.times(times))[0])
            for times in (compared.distance, 1)
        )
        said.append(
            f"The exposure's curve gives {whole} {two_points(found)}, which is {per} {compared.label}."
        )
    if found["marginal"]:
        why = (
            "" if found.fit.family.collapsible else " They differ from conditional ratios even without bias."
        )
        said.append(f"Marginal estimates compare everyone exposed with nobody exposed.{why}")
    for caveat, why in _CAVEATS.items():
        if names := [label(row.name) for row in rows if row.caveat == caveat]:
            said.append(f"In grey and not counted, {why}: {'; '.join(names)}.")
    return prose(*said)


def forest(found: Alternatives) -> Figure:
    """Each group has a dotted line at the main model's estimate, which its other rows are judged against."""
    fit, rows, guides = found.fit, list[ForestRow](), list[Line]()
    titles = ("Conditional on covariates", "Marginal: over everyone")
    if fit.family.collapsible:
        titles = ("Averaged over the exposed", "Averaged over everyone")
    for marginal, title in enumerate(titles):
        if group := [row for row in found.rows if row.marginal == marginal]:
            rows += [ForestRow(title.upper())] if found["marginal"] else []
            at = shown(fit, group[0].estimate)[0]
            guides.append(
                Line([at, at], [len(rows), len(rows) + len(group) - 0.6], BLUE, width=1, dash="dot")
            )
            rows += [_row(found, row) for row in group]
    chart = effect_forest(fit, rows)
    title = f"{comparison_title(fit, found.compared)} under each analysis"
    return Figure(title, (replace(chart, marks=[*guides, *chart.marks]),), _caption(found))


def table(found: Alternatives) -> list[Block]:
    """The figures in full, and why any analysis is absent."""
    fit, rows = found.fit, found.rows
    cells, values = effect_cells(fit, {_label(found, row): row.estimate for row in rows}, "Analysis")
    cells.insert(1, capital(fit.data.nouns), [f"{row.n:,}" for row in rows])
    cells["Changes"] = [(row.change or "nothing") if row.counts else "" for row in rows]
    values = values.assign(n=[row.n for row in rows], marginal=[row.marginal for row in rows])
    blocks: list[Block] = [Table(f"Estimates for {comparison_name(fit, found.compared)}", cells, values)]
    reasons: dict[str, list[str]] = {}
    for name, why in found.left_out.items():
        reasons.setdefault(why, []).append(label(name))
    absent = pd.DataFrame(
        {"Analysis": ["; ".join(names) for names in reasons.values()], "Why": list(reasons)}
    )
    return [*blocks, Table("Analyses left out", absent)] if reasons else blocks
