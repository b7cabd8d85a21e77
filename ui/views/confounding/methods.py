"""Other ways to adjust: the methods' estimates side by side, and whether they agree."""

from itertools import combinations

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.confounding.covariates import covariates_of
from engine.confounding.methods import NAMES, Adjustments, adjustments, has_both_scales
from engine.confounding.scope import averaged_over
from engine.errors import CovaryError
from engine.model.estimates import Estimate, critical_value
from engine.study import Study
from engine.text import listing
from ui.views import numbers, wording
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions, prose
from ui.views.comparison import comparison_name, comparison_of
from ui.views.confounding import weights
from ui.views.confounding.choices import ADJUSTED, CRUDE
from ui.views.effects import (
    capital,
    ci_level,
    ci_phrase,
    effect_name,
    estimates,
    outcome_label,
    outcome_title,
)
from ui.views.plots import ForestRow, forest

SCALES = {"difference": "Difference", "ratio": "Ratio"}
SCALE = Setting("confounding.scale", "difference", among=SCALES)
TITLE = "Each way to adjust"
_EVERYONE = ("regression", "weighting", "doubly_robust")
_HELP = Help(
    "Regression adjusts by modelling the outcome. Weighting models the exposure instead: a row's propensity "
    "is its chance of being exposed, given its covariates, and weights made from it give both groups the "
    "same covariates. The doubly robust estimate uses both models, and is right if either is.",
    "Weighting for everyone asks what would differ if all were exposed rather than none. Weighting for the "
    "exposed asks what the exposure did to those who had it. Overlap weighting asks about those who might "
    "well have been in either group, and never has large weights.",
    "Every method adjusts for the same measured covariates. Their agreement says nothing about confounders "
    "that were not measured.",
)


def adjustments_of(study: Study) -> Adjustments:
    ratio = study[SCALE] == "ratio" and has_both_scales(study.fit)
    return study.cached(adjustments, study.fit, comparison_of(study), study.analysis.design, ratio, False)


def adjustments_if_any(study: Study) -> Adjustments | None:
    """For the exports, which say nothing of methods that do not apply: nobody has asked for them."""
    exposure = study.analysis.exposure
    if exposure is None or not covariates_of(study.fit, exposure):
        return None
    try:
        return adjustments_of(study)
    except CovaryError:
        return None


def _is_ratio(found: Adjustments) -> bool:
    return found.ratio or (found.fit.scale.ratio and not has_both_scales(found.fit))


def _in_points(found: Adjustments) -> bool:
    return found.fit.scale.mean == "risk" and not found.ratio


def measure(found: Adjustments) -> str:
    """`risk difference`, `ratio of means`, `marginal hazard ratio`."""
    fit = found.fit
    kind = "ratio" if found.ratio else "difference"
    if fit.supports("survival"):
        return "marginal hazard ratio"
    if fit.response.transforms:
        return effect_name(fit)
    return f"risk {kind}" if fit.scale.mean == "risk" else f"{kind} {'of' if found.ratio else 'in'} means"


def _axis_title(found: Adjustments) -> str:
    if _is_ratio(found) or _in_points(found):
        points = " (percentage points)" if _in_points(found) else ""
        return f"{capital(measure(found))} for {outcome_label(found.fit)}{points}"
    return f"Difference in mean {outcome_title(found.fit)}"


def _shown(found: Adjustments, estimate: Estimate) -> tuple[float, float, float]:
    values = np.array(estimate.with_limits)
    if _is_ratio(found):
        values = np.exp(values) if found.ratio else found.fit.scale.shown(values)
    return tuple(values * (100 if _in_points(found) else 1))


def _text(found: Adjustments, estimate: Estimate) -> str:
    return numbers.matched(*_shown(found, estimate), _is_ratio(found))[0]


def _about(found: Adjustments, method: str) -> str:
    fit, compared = found.fit, found.compared
    return {
        "crude": "Each group as it is",
        "weighting_exposed": f"Those {wording.where(fit, compared.column, compared.high_name)}",
        "overlap": "Those who might be in either group",
    }.get(method, "Everyone" if found.propensity.rows.all() else "Everyone in the two groups")


def _gap(one: Estimate, other: Estimate) -> float:
    """Above 1, two estimates differ: by the larger standard error, or by twice the smaller."""
    small, large = sorted([one.std_error, other.std_error])
    return abs(one.estimate - other.estimate) / max(min(large, 2 * small), 1e-12)


def _reason(found: Adjustments, rows: dict[str, Estimate], pair: tuple[str, str]) -> str:
    """The first that applies."""
    if set(pair) & set(_EVERYONE) and found.lacks_overlap("weighting"):
        return weights.trouble(found, "weighting")  # which makes regression extrapolate, too
    for method in pair:
        if trouble := weights.trouble(found, method):
            return trouble
    one, other = (rows[method] for method in pair)
    # Where both are right and one is efficient, their gap has the difference of their variances (Hausman).
    noise = critical_value(found.fit.spec.confidence) * abs(one.std_error**2 - other.std_error**2) ** 0.5
    if abs(one.estimate - other.estimate) <= noise:
        return f"chance, since {NAMES[max(pair, key=lambda name: rows[name].std_error)]} is less precise"
    if not set(pair) <= set(_EVERYONE):
        return "that they are about different people, and the effect is not the same in all"
    if "doubly_robust" not in rows:
        return "a wrong shape in one of the two models, or censoring that depends on the covariates"
    regression, weighting = (
        abs(rows[name].estimate - rows["doubly_robust"].estimate) for name in _EVERYONE[:2]
    )
    if weighting < regression:
        return "a curve or interaction that the outcome's model lacks: doubly robust is nearer to weighting"
    return "a curve or interaction that the propensity's model lacks: doubly robust is nearer to regression"


def _unit(found: Adjustments) -> str:
    """With its leading space."""
    if _in_points(found):
        return " percentage points"
    return "" if _is_ratio(found) else wording.outcome_unit(found.fit)


def _intervals(rows: dict[str, Estimate], null: str) -> str:
    clear = [NAMES[name] for name, each in rows.items() if not each.covers_zero]
    if len(clear) in (0, len(rows)):
        return f"Every adjusted interval {'excludes' if clear else 'includes'} {null}."
    if len(clear) == 1:
        return f"Only the interval of {clear[0]} excludes {null}."
    return f"Only the intervals of {listing(clear)} exclude {null}."


def _finding(found: Adjustments) -> Finding:
    fit, every = found.fit, estimates(found.estimates.dropna(subset="estimate"))
    rows = {name: each for name, each in every.items() if name != "crude"}
    what = f"the {measure(found)} for {comparison_name(fit, found.compared)}"
    gaps = {pair: _gap(rows[pair[0]], rows[pair[1]]) for pair in combinations(rows, 2)}
    if not gaps:
        return Finding(f"Too few methods can estimate {what} to be compared.", tone="unsure")
    crude = ""
    if "crude" in every:
        texts = numbers.matched(*_shown(found, every["crude"]), _is_ratio(found))
        crude = f"The crude estimate is {ci_phrase(fit, texts)}."
    detail = prose(_intervals(rows, "1" if _is_ratio(found) else "zero"), crude)
    if not (apart := [pair for pair, gap in gaps.items() if gap > 1]):
        ordered = sorted(rows.values(), key=lambda each: each.estimate)
        low, high = _text(found, ordered[0]), _text(found, ordered[-1])
        span = f"at {low}" if low == high else f"between {low} and {high}"
        return Finding(
            f"The adjusted methods agree to within a standard error: they put {what} {span}{_unit(found)}.",
            prose(detail, "No method allows for confounders that were not measured."),
        )
    # Methods about the same people ought to agree, so a gap between those comes first.
    pair = max(apart, key=lambda pair: (set(pair) <= set(_EVERYONE), gaps[pair]))
    first = f"{_text(found, rows[pair[0]])}{_unit(found)} by {NAMES[pair[0]]}"
    second = f"{_text(found, rows[pair[1]])} by {NAMES[pair[1]]}"
    reason = f"The likely reason is {_reason(found, rows, pair)}."
    return Finding(f"The methods differ: {what} is {first} but {second}. {reason}", detail, "look")


def _forest(found: Adjustments) -> Figure:
    rows = [
        ForestRow(
            capital(NAMES[name]),
            *_shown(found, each),
            colour=CRUDE if name == "crude" else weights.COLOURS.get(name, ADJUSTED),
            text="no estimate" if np.isnan(each.estimate) else None,
        )
        for name, each in estimates(found.estimates).items()
    ]
    title = f"{TITLE}: {comparison_name(found.fit, found.compared)}"
    return Figure(title, (forest(rows, _axis_title(found), _is_ratio(found)),))


def _table(found: Adjustments) -> Table:
    fit, rows = found.fit, estimates(found.estimates)
    shown = [_shown(found, each) for each in rows.values()]
    cells = {
        "Method": [capital(NAMES[name]) for name in rows],
        "About": [_about(found, name) for name in rows],
        f"{capital(measure(found))} ({ci_level(fit)} CI)": [
            numbers.interval(*each, _is_ratio(found)) for each in shown
        ],
        "P": [numbers.p_value(each.p_value) for each in rows.values()],
    }
    values = found.estimates.reset_index()
    if _is_ratio(found):
        values[["ratio", "ratio_low", "ratio_high"]] = shown
    caption = prose(
        "In percentage points." if _in_points(found) else "",
        f"Each method but the crude is {wording.adjusted_for(fit, [found.compared.column])}.",
        "The ratios cover the whole follow-up." if fit.supports("survival") else "",
        "Estimates are for the population surveyed." if fit.spec.weights else "",
        "The weighted intervals count the estimation of the propensity.",
    )
    return Table("Whom each estimate is about", pd.DataFrame(cells), values, caption)


def _notes(found: Adjustments) -> list[Block]:
    fit, compared = found.fit, found.compared
    if not fit.spec.partners(compared.column):
        return []
    over = averaged_over(fit, compared)
    return [Note(f"Regression here is averaged over everyone. Elsewhere its single figure is for {over}.")]


def summary(found: Adjustments) -> list[Block]:
    return [
        _finding(found),
        *cautions(found.notes()),
        _forest(found),
        _table(found),
        *_notes(found),
        *weights.blocks(found),
        _HELP,
    ]


def report(study: Study) -> list[Block]:
    found = adjustments_if_any(study)
    blocks = study.cached(summary, found) if found else []
    return [each for each in blocks if not (isinstance(each, Table) and each.title == weights.BALANCE)]
