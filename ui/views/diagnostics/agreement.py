"""Whether a remedy matters. The simpler analysis can stay only if nothing here speaks against it."""

from collections.abc import Mapping

from engine.diagnostics.check import Check
from engine.inference.compare import nested_test
from engine.inference.comparison import Comparison
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.text import listing
from ui.views.blocks import Finding
from ui.views.comparison import comparison_name, comparison_title
from ui.views.diagnostics.assumptions import TITLES
from ui.views.effects import digits_apart, effect_phrase, joint_phrase
from ui.views.wording import clear

MOVE_LIMIT = 0.25  # standard errors
ERROR_LIMIT = 0.1  # of the standard error
Pairs = Mapping[Comparison, tuple[Estimate, Estimate]]  # before and after, the leading comparison first


def _sense(fit: Fit) -> int:
    """−1 where a negative power turns the outcome upside down."""
    return (-1) ** sum(shape.name == "power" and shape.args[0] < 0 for shape in fit.spec.outcome.shapes)


def _same_scale(before: Fit, after: Fit) -> bool:
    """Whether two fits' estimates can be compared in size, as they can after winsorising the outcome."""
    if before.scale.effect != after.scale.effect or before.spec.outcome.shapes != after.spec.outcome.shapes:
        return False
    return (before.response.y == after.response.y).mean() > 0.5


def _changes(before: Fit, after: Fit, old: Estimate, new: Estimate) -> list[str]:
    found = []
    if old.covers_zero != new.covers_zero:
        found.append(f"the interval now {'includes' if new.covers_zero else 'excludes'} {after.scale.null:g}")
    elif not old.covers_zero and old.estimate * _sense(before) * new.estimate * _sense(after) < 0:
        found.append("the association changes direction")
    if not _same_scale(before, after) or not old.std_error > 0:
        return found
    moved, growth = abs(new.estimate - old.estimate) / old.std_error, new.std_error / old.std_error
    if moved >= MOVE_LIMIT:
        found.append(f"the estimate moves by {moved:.{2 if moved < 1 else 1}f} standard errors")
    if growth >= 2:
        found.append(f"the standard error becomes {growth:,.1f} times as large")
    elif abs(growth - 1) >= ERROR_LIMIT:
        found.append(f"the standard error {'grows' if growth > 1 else 'shrinks'} by {abs(growth - 1):.0%}")
    return found


def _reshaped(before: Fit, after: Fit, pairs: Pairs) -> str:
    """The verdict on a remedy that changes a curve or product, though the comparison read from it stays."""
    for column in dict.fromkeys(each.column for each in pairs):
        if set(before.spec.terms_with(column)) == set(after.spec.terms_with(column)):
            continue
        test, label = nested_test(before, after), before.data.label(column)
        if test is None:
            return (
                f"This comparison changes little, but with the new terms for {label} others may change more."
            )
        if clear(before, test.p_value):
            return (
                f"This remedy matters: the new terms fit better ({joint_phrase(test)}), though "
                "this comparison changes little."
            )
    return ""


def _without_a_change(before: Fit, after: Fit, pairs: Pairs, checks: tuple[Check, ...]) -> str:
    if after.spec.cluster != before.spec.cluster:
        return (
            "Little changes here. Keep the cluster errors all the same, since the rows are not independent."
        )
    if not _same_scale(before, after):
        return (
            "The conclusion is the same on both scales. Their sizes cannot be compared, so go by the plots."
        )
    if reshaped := _reshaped(before, after, pairs):
        return reshaped
    if left := [TITLES[check.name].lower() for check in checks if check.verdict in ("look", "unsure")]:
        verb = "is" if len(left) == 1 else "are"
        return f"This remedy changes little, but {listing(left)} {verb} still in doubt after it."
    kept = "present" if after.rank < before.rank else "simpler"
    return f"The conclusions agree, so the {kept} analysis can stay."


def conclusion(before: Fit, after: Fit, pairs: Pairs, checks: tuple[Check, ...] = ()) -> Finding:
    """`checks` are of the model after the remedy: the one that it was to mend, and independence."""
    changed = {each: found for each, pair in pairs.items() if (found := _changes(before, after, *pair))}
    lead = next(iter(pairs))
    cause = next(iter(changed), lead)
    if changed:
        which = "" if cause == lead else f" for {comparison_name(before, cause)}"
        text = f"This remedy matters{which}: {listing(changed[cause])}."
    else:
        text = _without_a_change(before, after, pairs, checks)
    digits = digits_apart(before, *pairs[cause]) if "moves by" in text else 3
    details = [
        f"{comparison_title(before, each)}. Before: {effect_phrase(before, pairs[each][0], digits)}. "
        f"After: {effect_phrase(after, pairs[each][1], digits)}."
        for each in dict.fromkeys([lead, cause])
    ]
    if _sense(before) != _sense(after):
        details.append("A negative power reverses the sign.")
    return Finding(text, " ".join(details))
