"""What each alternative analysis is called, and the verdict on them in sentences."""

from collections.abc import Sequence
from dataclasses import replace

from engine.diagnostics.check import Check
from engine.inference.comparison import is_curved
from engine.influence.units import plural, unit_noun
from engine.summary.alternative import Alternative
from engine.summary.alternatives import Alternatives
from engine.summary.changes import is_resized
from engine.summary.verdict import Verdict
from engine.text import listing
from ui.views.blocks import Finding, prose
from ui.views.comparison import comparison_name
from ui.views.diagnostics.assumptions import TITLES
from ui.views.effects import capital, effect_name, effect_text, null_name

# Each analysis as a label, and as the opening of a sentence.
_NAMES = {
    "main": ("Main model", "in the main model"),
    "curved_exposure": ("Exposure as a curve", "with {exposure} as a curve"),
    "curved_confounders": ("Covariates as curves", "with the numeric covariates as curves"),
    "robust_errors": ("Robust errors", "with robust standard errors"),
    "without_influential": ("Without the most influential", "without the {removed}"),
    "imputed": ("Missing values imputed", "with missing values imputed"),
    "complete_cases": ("Complete cases only", "in the complete cases alone"),
    "marginal": ("Main model, standardised", "in the main model"),
    "weighted": ("Propensity weighting", "by propensity weighting"),
    "doubly_robust": ("Doubly robust", "by the doubly robust method"),
}


def label(name: str) -> str:
    return _NAMES[name][0] if name in _NAMES else capital(name)


def influential(found: Alternatives, units: int) -> str:
    """`5 most influential rows`."""
    if units == 1:
        return f"most influential {unit_noun(found.fit)}"
    return f"{units} most influential {plural(found.fit)}"


def under(found: Alternatives, row: Alternative) -> str:
    """`with robust standard errors`."""
    if row.kept is not None:
        return f"in the model “{row.kept}”"
    exposure = found.fit.data.label(found.compared.column)
    return _NAMES[row.name][1].format(exposure=exposure, removed=influential(found, len(row.removed)))


def two_points(found: Alternatives) -> str:
    """Where a curve is read: `across its quartiles (0.9 to 1.9)`."""
    fit, compared = found.fit, found.compared
    ends = f"{compared.low_name} to {compared.high_name} {fit.data.units.get(compared.column, '')}".strip()
    values = fit.frame[compared.column].to_numpy()
    usual = [compared.low, compared.high] == list(fit.sample.quantiles(values, [0.25, 0.75]))
    return f"across its quartiles ({ends})" if usual else f"from {ends}"


def span(found: Alternatives) -> str:
    """` for crea across its quartiles (0.9 to 1.9)`, or nothing for groups."""
    fit, column = found.fit, found.compared.column
    return "" if fit.groups(column) else f" for {fit.data.label(column)} {two_points(found)}"


def _effect(row: Alternative) -> str:
    """What happens to the association."""
    assert row.judged is not None
    main, other = row.judged
    if row.change == "sign":
        return "the association reverses"
    moved = is_resized(main, other)
    size = "stronger" if abs(other.estimate) > abs(main.estimate) else "weaker"
    if row.change == "size":
        return f"the association is {size}"
    if main.covers_zero == other.covers_zero:
        return f"the interval is {other.std_error / main.std_error:.1f} times as wide"
    if other.covers_zero:
        return f"the association is {'weaker, and ' * (moved and size == 'weaker')}no longer clear"
    return "a clear association appears"


def figures(found: Alternatives, row: Alternative, intervals: bool = True) -> str:
    """`the odds ratio is 3.01 (1.9 to 4.7), against 1.21 (1.0 to 1.4)`."""
    assert row.judged is not None
    fit, pair = found.fit, row.judged
    name, where = effect_name(fit), "" if is_curved(fit, found.compared.column) else span(found)
    if row.marginal or pair[1] != row.estimate:
        name = f"marginal {name}"
    if row.name == "curved_exposure":
        where = f" {two_points(found)}"
    old, new = (effect_text(fit, each) for each in pair)
    if intervals:
        return f"the {name}{where} is {new}, against {old} in the main model"
    if row.change == "certainty" and not is_resized(*pair):
        return _effect(row)
    return f"the {name}{where} is {new.split(' ')[0]}, not {old.split(' ')[0]}"


def change_sentence(found: Alternatives, row: Alternative) -> str:
    return f"{capital(under(found, row))}, {_effect(row)}: {figures(found, row)}."


def is_bent(judged: Verdict, check: Check) -> bool:
    """Whether the check finds a bend in an exposure that enters without a curve."""
    found = judged.found
    straight = found["curved_exposure"] is not None
    return straight and check.name == "linearity" and found.compared.column in check.columns


def _doubts(judged: Verdict) -> list[str]:
    found, label_of = judged.found, judged.found.fit.data.label
    exposure, doubts, names = label_of(found.compared.column), [], []
    for check in judged.standing:
        if is_bent(judged, check):
            doubts.append(f"the model misses a bend in {exposure}, which no single figure describes")
        else:
            which = f" ({listing(map(label_of, check.columns))})" if check.columns else ""
            names.append(TITLES[check.name].lower() + which)
    doubts += [f"{listing(names)} {'are' if names[1:] else 'is'} in doubt"] * bool(names)
    if found.rests_on:
        doubts.append(f"there is no estimate without the {influential(found, found.rests_on)}")
    return doubts + [f"the groups of {exposure} overlap poorly"] * bool(found.poor_overlap)


def _asides(judged: Verdict) -> list[str]:
    """Differences that are real, and do not count against the main model."""
    found, said = judged.found, []
    for row in found.rows:
        if row.caveat == "simpler" and row.change:
            lacks = listing(map(found.fit.data.label, row.columns))
            why = f"it does not adjust for {lacks}" if lacks else "it allows for less"
            said.append(
                f"{change_sentence(found, row)} That does not count against the main model, since {why}."
            )
    return said


def _crossings(found: Alternatives, rows: Sequence[Alternative]) -> list[str]:
    """An interval that crosses the null without a change of the answer is still there to be seen."""
    said = []
    for verb, covers in (("includes", True), ("excludes", False)):
        if ways := [under(found, row) for row in rows if row.estimate.covers_zero == covers]:
            said.append(
                f"The interval {verb} {null_name(found.fit)} {listing(ways)}, but the difference from the "
                "main model is too small or too uncertain to count."
            )
    return said


def scope(found: Alternatives) -> str:
    """Where the headline says more than the one comparison, the words that confine the verdict to it."""
    fit, column = found.fit, found.compared.column
    several = len(fit.groups(column)) > 2 or is_curved(fit, column)
    said = [f"for {comparison_name(fit, found.compared)}"] * several
    if partners := fit.spec.partners(column):
        said.append(f"averaged over {listing(map(fit.data.label, partners))}")
    return "".join(f"{each}, " for each in said)


def _untried(found: Alternatives) -> str:
    names = listing(label(name).lower() if name in _NAMES else name for name in found.deferred)
    return f"Not tried, being slow: {names}." if names else ""


def _others(judged: Verdict) -> str:
    """`under all 5 other analyses`."""
    first, *rest = judged.tried
    if not rest:
        return f"{under(judged.found, first)}, the only other analysis that counts here"
    return f"under {f'all {1 + len(rest)}' if rest[1:] else 'both'} other analyses"


def _holds(judged: Verdict) -> Finding:
    opening = capital(f"{scope(judged.found)}the answer holds {_others(judged)}")
    borderline = ", but the evidence is borderline" * judged.is_borderline
    if judged.found.rows[0].estimate.covers_zero:
        text = f"{opening}: there is no clear association{borderline}."
        said = ["That does not show that there is none."]
    else:
        text, said = f"{opening}{borderline}.", ["The differences are small, or within chance."]
    said += _crossings(judged.found, judged.crossing)
    said += [
        f"{TITLES[check.name]} is flagged, but the answer survives allowing for it." for check in judged.met
    ]
    if unsure := [TITLES[check.name].lower() for check in judged.checks if check.verdict == "unsure"]:
        said.append(f"For {listing(unsure)}, the departure is large, but within chance.")
    return Finding(text, prose(*said), "fine")


def _besides_doubts(judged: Verdict) -> str:
    """A curve may differ widely and yet within its own noise. Where the bend is real, it is quoted."""
    found, said, rest = judged.found, [], list(judged.tried)
    curve = found["curved_exposure"]
    if curve and curve.counts and any(is_bent(judged, each) for each in judged.standing):
        said.append(f"{capital(under(found, curve))}, {figures(found, curve)}.")
        rest.remove(curve)
    said += ["No other analysis changes the answer, but none removes the doubt."] * bool(rest)
    return prose(*said, *_crossings(found, [row for row in judged.crossing if row in rest]))


def verdict_finding(judged: Verdict) -> Finding:
    found, doubts = judged.found, ", and ".join(_doubts(judged))
    if judged.changed:
        first, *rest = (change_sentence(found, row) for row in judged.changed)
        also = f"Besides, {doubts}." if doubts else ""
        text = capital(f"{scope(found)}the answer depends on the analysis. {first}")
        finding = Finding(text, prose(*rest, also), "look")
    elif doubts:
        finding = Finding(f"The answer is open: {doubts}.", _besides_doubts(judged), "look")
    else:
        finding = (
            _holds(judged) if judged.tried else Finding("No other analysis could be set against the answer.")
        )
    return replace(finding, detail=prose(finding.detail, *_asides(judged), _untried(found)))


def verdict_line(judged: Verdict) -> Finding:
    """For the Model page."""
    found, whole = judged.found, verdict_finding(judged)
    if not judged.changed:
        return Finding(prose(whole.text, _untried(found)), tone=whole.tone)
    row = judged.changed[0]
    text = f"{scope(found)}{under(found, row)}, {figures(found, row, intervals=False)}."
    return Finding(capital(text), tone="look")
