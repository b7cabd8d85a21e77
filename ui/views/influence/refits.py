"""Refits without some rows: the user's selection, and the worst in growing sets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.confounding.scope import averaged_over
from engine.errors import CovaryError
from engine.fitting import refit_without
from engine.inference.comparison import Comparison
from engine.influence.refits import Change, Removal, SteppedRefits, changes
from engine.influence.target import same_coefficients, target_estimate
from engine.influence.units import (
    counted,
    is_by_row,
    members,
    named_units,
    plural,
    unit_count,
    unit_noun,
)
from engine.model.estimates import Estimate, estimate_from
from engine.model.fit import Fit
from engine.text import listing
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Table, cautions
from ui.views.effects import (
    capital,
    ci_level,
    digits_apart,
    effect_cells,
    effect_forest,
    effect_text,
    forest_row,
    null_name,
)
from ui.views.influence.estimates import Focus

_RULE = (
    "The size has changed when the estimate moves by 20% and by half a standard error; significance, "
    "when the interval crosses {}."
)


def _is_unsettled(full: Estimate, reduced: Estimate) -> bool:
    """Whether neither interval gives a direction, so that there was none to reverse."""
    return full.covers_zero and reduced.covers_zero


def _significance(full: Estimate) -> str:
    return "lack of significance" if full.covers_zero else "significance"


def _happening(fit: Fit, full: Estimate, step: Removal, change: Change) -> str:
    if change == "significance":
        return f"the interval {'excludes' if full.covers_zero else 'includes'} {null_name(fit)}"
    if change == "sign":
        if _is_unsettled(full, step.estimate):
            return f"the estimate crosses {null_name(fit)}, though its direction was never clear"
        return "the direction reverses"
    if abs(full.estimate) < full.std_error:  # a percentage of next to nothing would mislead
        return f"the estimate shifts by {_shift(full, step.estimate)} standard errors"
    growth = 100 * (abs(step.estimate.estimate / full.estimate) - 1)
    scale = " on the log scale" if fit.scale.ratio else ""
    return f"the association is {abs(growth):,.0f}% {'stronger' if growth > 0 else 'weaker'}{scale}"


def _news(step: Removal) -> list[Change]:
    """Once the direction has reversed, the size is beside the point."""
    return [change for change in step.changes if change != "size" or "sign" not in step.changes]


def is_serious(full: Estimate, step: Removal) -> bool:
    """Whether a removal alters the conclusion, or moves the estimate by a standard error."""
    moved = abs(step.estimate.estimate - full.estimate)
    altered = {*step.changes} - {"size"} and not _is_unsettled(full, step.estimate)
    return bool(step.problem or altered or moved >= full.std_error)


def outcome(fit: Fit, full: Estimate, step: Removal) -> str:
    """`goes from 0.359 (…) to 0.343 (…): sign, size and significance hold`."""
    if step.problem:
        return "does not exist"
    verdict = listing(_happening(fit, full, step, change) for change in _news(step))
    digits = digits_apart(fit, full, step.estimate) if verdict else 3
    before, after = (effect_text(fit, each, digits) for each in (full, step.estimate))
    return f"goes from {before} to {after}: {verdict or _holding(full)}"


def _holding(full: Estimate) -> str:
    """An estimate within a standard error of nothing can lose most of its size to a slight shift."""
    if abs(full.estimate) < full.std_error:
        return f"the shift is slight beside the interval, and sign and {_significance(full)} hold"
    return f"sign, size and {_significance(full)} hold"


def shift(full: Estimate, reduced: Estimate) -> float:
    """In the standard errors of the whole sample's estimate."""
    return (reduced.estimate - full.estimate) / full.std_error


def _shift(full: Estimate, reduced: Estimate) -> str:
    return numbers.fixed(shift(full, reduced), 2, sign=True)


def _stability(fit: Fit, steps: SteppedRefits) -> Finding:
    """Up to which step every conclusion holds, and where each first gives way."""
    sentences: list[str] = []
    held = 0
    seen: set[str] = set()
    for step in steps.steps:
        news = {change: _happening(fit, steps.full, step, change) for change in _news(step)}
        found = {"problem": "there is no estimate"} if step.problem else news
        if new := [text for kind, text in found.items() if kind not in seen]:
            sentences.append(f"Without {_worst(fit, len(step.rows))}, {listing(new)}.")
        seen.update(found, step.changes)
        held = held if seen else len(step.rows)
    if held:
        sentences.insert(0, f"{capital(_holding(steps.full))} without {_worst(fit, held)}.")
    if seen == {"size"}:
        sentences.append(f"Sign and {_significance(steps.full)} hold at every step.")
    which = f"{'their worst' if is_by_row(fit) else 'such'} {plural(fit)}"
    drift = f"Even well-behaved data drift as {which} go; what matters is a jump among the first few."
    return Finding(" ".join(sentences), drift if seen else "")


def _worst(fit: Fit, size: int) -> str:
    which = "worst" if is_by_row(fit) else "most influential"
    return f"the {which} {unit_noun(fit) if size == 1 else counted(fit, size)}"


def stepped(fit: Fit, focus: Focus, steps: SteppedRefits) -> list[Block]:
    estimates = {f"All {counted(fit, unit_count(fit))}": steps.full}
    estimates |= {f"Without {counted(fit, len(step.rows))}": step.estimate for step in steps.steps}
    cells, values = effect_cells(fit, estimates, plural(fit).capitalize())
    earlier = [0, *(len(step.rows) for step in steps.steps)]
    added = [step.rows[start:] for step, start in zip(steps.steps, earlier, strict=False)]
    cells["What changed"] = ["", *("" if s.problem else listing(s.changes) or "nothing" for s in steps.steps)]
    cells[f"Further {plural(fit)} removed"] = ["", *(named_units(fit, each) for each in added)]
    values["removed"] = ["", *(" ".join(map(str, members(fit, step.rows))) for step in steps.steps)]
    rows = [forest_row(fit, label, each, summary=each is steps.full) for label, each in estimates.items()]
    caption = f"Exact refits, with {plural(fit)} ranked by how far each moves {focus.label}. "
    caption += _RULE.format(null_name(fit))
    if isinstance(focus.target, Comparison) and fit.spec.partners(focus.target.column):
        caption += f" The average is over {averaged_over(fit, focus.target)}."
    title = f"The estimate for {focus.label} as the most influential {plural(fit)} go"
    problems = [f"Without {_worst(fit, len(s.rows))}: {s.problem}" for s in steps.steps if s.problem]
    return [
        _stability(fit, steps),
        Figure(title, (effect_forest(fit, rows),)),
        Table(f"{capital(focus.label)}: the refits, step by step", cells, values, caption, strong=(0,)),
        *cautions(problems[:1]),
    ]


def _pairs(fit: Fit, refit: Fit, estimates: Sequence[Focus]) -> dict[Focus, tuple[Estimate, Estimate]]:
    """Each estimate in both fits; NaN where the refit has none with the same meaning."""
    before = fit.coefficients
    after = refit.coefficients.loc[same_coefficients(fit, refit)].reindex(fit.names)
    pairs = {}
    for each in estimates:
        if isinstance(each.target, str):
            pairs[each] = Estimate.of(before.loc[each.name]), Estimate.of(after.loc[each.name])
            continue
        try:
            reduced = target_estimate(fit, each.target, refit)
        except CovaryError:
            reduced = estimate_from(np.nan, np.nan, fit.spec.confidence)
        pairs[each] = target_estimate(fit, each.target), reduced
    return pairs


def without_rows(fit: Fit, focus: Focus, estimates: tuple[Focus, ...], rows: tuple[int, ...]) -> list[Block]:
    """Every estimate with and without these rows."""
    if len(rows) == unit_count(fit):
        raise CovaryError(f"Every {unit_noun(fit)} is selected, so none is left to refit. Raise the cutoff.")
    refit = refit_without(fit, members(fit, rows))
    full, reduced = target_estimate(fit, focus.target), target_estimate(fit, focus.target, refit)
    step = Removal(rows, reduced, changes(full, reduced))
    # The exponential of an intercept is no ratio.
    listed = [
        each for each in estimates if each == focus or not (fit.scale.ratio and each.name == "Intercept")
    ]
    pairs = _pairs(fit, refit, listed)
    found = {each: changes(*pair) if np.isfinite(pair[1].estimate) else () for each, pair in pairs.items()}
    others = [
        f"{each.label} ({listing(changed)})"
        for each, changed in found.items()
        if changed
        and each.name not in ("Intercept", focus.name)
        and not (changed == ("sign",) and _is_unsettled(*pairs[each]))
    ]
    gone = named_units(fit, rows) if len(rows) == 1 else f"these {counted(fit, len(rows))}"
    finding = Finding(
        f"Without {gone}, the estimate for {focus.label} {outcome(fit, full, step)}.",
        f"Other estimates that change: {listing(others, 6)}." if others else "",
        "look" if is_serious(full, step) else "plain",
    )
    cells = {"Estimate": [each.label for each in pairs]}
    values = pd.DataFrame({"coefficient": [each.name for each in pairs]})
    headings = {
        "all": f"All {counted(fit, unit_count(fit))}",
        "without": f"Without them ({unit_count(refit):,})",
    }
    for side, (name, heading) in enumerate(headings.items()):
        cells[heading] = [effect_text(fit, pair[side]) for pair in pairs.values()]
        cells[f"P, {name}"] = [numbers.p_value(pair[side].p_value) for pair in pairs.values()]
        values = values.join(pd.DataFrame([pair[side] for pair in pairs.values()]).add_suffix(f"_{name}"))
    cells["Shift (SE)"] = [_shift(*pair) for pair in pairs.values()]
    cells["What changed"] = [listing(each) for each in found.values()]
    shown = "Ratios" if fit.scale.ratio else "Estimates"
    caption = f"{shown} with {ci_level(fit)} intervals. {_RULE.format(null_name(fit))}"
    title = f"With and without the selected {plural(fit)}"
    table = Table(title, pd.DataFrame(cells), values, caption, strong=(listed.index(focus),))
    notes = [note for note in refit.notes if note not in fit.notes and "per param" not in note]
    return [finding, table, *cautions(notes)]
