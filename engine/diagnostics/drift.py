"""The size of, and the verdict on, a ratio that should stay the same: over time, or from cut to cut."""

from typing import Protocol

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..inference.contrasts import holm
from ..model.fit import Fit
from ..model.spec import Term, term_name
from ..text import listing
from .check import Assumption, Check, against_limit, chance_level, fold, verdict_of, worst_first
from .residuals import term_words

DRIFT_LIMIT = 1.5
_AGAINST_OVERALL = {
    "fine": " The overall test finds a change beyond chance, but no term's reaches the limit.",
    "unsure": " The overall test is beyond chance only with the terms that change by less than the limit.",
    "look": " The overall test misses this, being spread over all terms.",
}


class Drifts(Protocol):
    """`tests` has each term's `p_value` and its `drift` as a fold change, and may name a `period`. `overall`
    is the test of all terms, and `large` of those whose drift reaches the limit."""

    @property
    def tests(self) -> pd.DataFrame: ...
    @property
    def overall(self) -> pd.Series: ...
    @property
    def large(self) -> pd.Series: ...


def _are_groups(fit: Fit, terms: list[Term]) -> bool:
    return all(fit.groups(variable.column) for term in terms for variable in term)


def _compared(fit: Fit, terms: list[Term]) -> str:
    """What `contrast_width` compares, to follow a term's name. Two groups need no words."""
    is_single = len(fit.layout.places(terms)) == 1
    if _are_groups(fit, terms):
        return "" if is_single else ", between the groups where it changes most,"
    if not np.ptp(np.quantile(fit.layout.encode(fit.frame, terms=terms), [0.1, 0.9], axis=0), axis=0).any():
        return ", over its whole range,"
    if is_single:
        return ", from its 10th to its 90th percentile,"
    return ", from the 10th to the 90th percentile of its effect,"


def estimated_columns(fit: Fit, terms: list[Term]) -> Floats:
    estimated = [fit.layout.columns[at] in fit.columns for at in fit.layout.places(terms)]
    return fit.layout.encode(fit.frame, terms=terms)[:, estimated]


def contrast_width(
    fit: Fit, terms: list[Term], coefficients: Floats, rows: Mask | slice = slice(None)
) -> float:
    """With these coefficients for some terms, the gap between their furthest groups that are not rare, or
    their 10th and 90th percentiles. Given (coefficients, sets), the widest of the gaps."""
    effects = (estimated_columns(fit, terms) @ coefficients)[rows]
    share = 0.01 if _are_groups(fit, terms) else 0.1
    width, whole = np.ptp(np.quantile(effects, [share, 1 - share], axis=0), axis=0), np.ptp(effects, axis=0)
    return float(np.where(width > 1e-9 * whole, width, whole).max())


def periods_of(table: pd.DataFrame) -> list[str]:
    """To follow the name of each row's term."""
    return [period and f" within {period}" for period in table.get("period", [""] * len(table))]


def drift_check(
    fit: Fit, name: Assumption, found: Drifts, where: str, parts: dict[str, list[Term]] | None = None
) -> Check:
    """If no large change is beyond chance alone but they are together, all of them are flagged. `parts` has
    the terms that are judged under each name."""
    terms, level = {term_name(term): term for term in fit.spec.terms}, chance_level(fit)
    table = found.tests.assign(p_holm=holm(found.tests["p_value"].to_numpy()))
    is_large, overall = table["drift"] >= DRIFT_LIMIT, found.overall["p_value"] < level
    alone = is_large & (table["p_holm"] < level)
    together = overall and not alone.any() and found.large["p_value"] < level
    table = worst_first(table.assign(flagged=is_large if together else alone), "drift")
    flagged, large = table.index[table["flagged"]], table.index[table["drift"] >= DRIFT_LIMIT]
    verdict = verdict_of(len(large) > 0, len(flagged) > 0)
    labels, periods = [term_words(fit, terms[each]) for each in table.index], periods_of(table)
    compared = _compared(fit, parts[table.index[0]] if parts else [terms[table.index[0]]])
    finding = (
        f"The {fit.scale.effect} for {labels[0]}{compared} changes "
        f"{fold(table['drift'].iloc[0], DRIFT_LIMIT)} {periods[0].strip() or where}"
        f"{against_limit(verdict, f'{DRIFT_LIMIT}-fold')}"
    )
    if len(flagged) > 1:
        others = (labels[at] + periods[at] for at in range(1, len(flagged)))
        finding += f" Look at {listing(others, 3)} too."
    if together and len(flagged) == 1:
        finding += " With the overall test, that is beyond chance."
    elif together:
        finding += " Taken together, the changes are beyond chance, though no one term can be singled out."
    elif overall != (verdict == "look"):
        finding += _AGAINST_OVERALL[verdict]
    named = flagged if len(flagged) else large
    columns = tuple(dict.fromkeys(variable.column for each in named for variable in terms[each]))
    return Check(name, verdict, finding, columns, table, found)
