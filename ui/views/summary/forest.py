"""The one comparison under every analysis, as a forest plot and as a table."""

from dataclasses import replace

import pandas as pd

from engine.influence.units import counted
from engine.summary.alternative import Alternative
from engine.summary.alternatives import Alternatives
from ui.views.blocks import Block, Figure, Table, prose
from ui.views.chart import BLUE, GREY, ORANGE, Line
from ui.views.comparison import comparison_name, comparison_title
from ui.views.effects import capital, ci_level, effect_cells, effect_forest, effect_text, forest_row, shown
from ui.views.plots import ForestRow
from ui.views.summary.words import label, span

_CAVEATS = {
    "unreliable": "for unreliable weights",
    "simpler": "as simpler than the main model",
    "incomparable": "as conditional on other covariates",
    "imprecise": "as too imprecise to tell anything",
    "sparse": "as too narrow to trust from so few rows",
}


def _label(found: Alternatives, row: Alternative) -> str:
    if not row.removed:
        return label(row.name)
    return "Without " + counted(found.fit, len(row.removed)).replace(" ", " influential ", 1)


def drawn(found: Alternatives) -> list[Alternative]:
    """The rows, and the marginal figures of any kept model that the verdict quotes by those."""
    rows = list(found.rows)
    for row in found.rows:
        if row.change and row.judged and row.judged[1] != row.estimate:
            if not any(each.name == "marginal" for each in rows):
                rows.append(Alternative("marginal", row.judged[0], found.fit.n, marginal=True))
            name = f"{row.name}, standardised"
            rows.append(replace(row, name=name, estimate=row.judged[1], marginal=True))
    return rows


def _row(found: Alternatives, row: Alternative) -> ForestRow:
    colour = GREY if row.caveat else ORANGE if row.change else BLUE
    name = _label(found, row) + " *" * bool(row.counts and row.change)
    return forest_row(found.fit, name, row.estimate, colour=colour, summary=row.judged is row.caveat is None)


def _caption(found: Alternatives) -> str:
    fit, rows, asked = found.fit, found.rows, found.asked
    said = [f"With {ci_level(found.fit)} intervals."]
    if any(row.counts and row.change for row in rows):
        said.append("* Changes the answer.")
    if asked.distance != 1:
        whole, per = (
            effect_text(fit, rows[0].estimate.times(by)).split()[0] for by in (1, 1 / asked.distance)
        )
        said.append(
            f"A curve has no one slope, so every estimate is{span(found)}: the main model's {whole} is "
            f"{per} {asked.label}."
        )
    if drawn(found)[-1].marginal:
        why = "" if fit.family.collapsible else " They differ from conditional ratios even without bias."
        said.append(f"Marginal estimates compare everyone exposed with nobody exposed.{why}")
    for caveat, why in _CAVEATS.items():
        if names := [label(row.name) for row in rows if row.caveat == caveat]:
            said.append(f"In grey and not counted, {why}: {'; '.join(names)}.")
    return prose(*said)


def forest(found: Alternatives) -> Figure:
    """Each group has a dotted line at the main model's estimate, which its other rows are judged against."""
    fit, every, rows, guides = found.fit, drawn(found), list[ForestRow](), list[Line]()
    titles = ("Conditional on covariates", "Marginal: over everyone")
    if fit.family.collapsible:
        titles = ("Averaged over the exposed", "Averaged over everyone")
    for marginal, title in enumerate(titles):
        if group := [row for row in every if row.marginal == marginal]:
            rows += [ForestRow(title.upper())] if every[-1].marginal else []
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
    fit, rows = found.fit, drawn(found)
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
