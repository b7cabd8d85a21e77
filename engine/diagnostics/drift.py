"""The size of, and the verdict on, a ratio that should stay the same: over time, or from cut to cut."""

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..inference.contrasts import holm
from ..model.fit import Fit
from ..model.spec import Term, term_name
from ..text import listing
from .check import Assumption, Check, against_limit, chance_level, fold, verdict_of, worst_first
from .residuals import term_words

DRIFT_LIMIT = 1.5


def contrast_width(fit: Fit, terms: list[Term], coefficients: Floats) -> float:
    """With these coefficients for some terms, the gap between their furthest groups that are not rare, or
    their 10th and 90th percentiles. Given (coefficients, sets), the widest of the gaps."""
    estimated = [fit.layout.columns[at] in fit.columns for at in fit.layout.places(terms)]
    effects = fit.layout.encode(fit.frame, terms=terms)[:, estimated] @ coefficients
    share = 0.01 if all(fit.groups(variable.column) for term in terms for variable in term) else 0.1
    width, whole = np.ptp(np.quantile(effects, [share, 1 - share], axis=0), axis=0), np.ptp(effects, axis=0)
    return float(np.where(width > 1e-9 * whole, width, whole).max())


def drift_check(
    fit: Fit, name: Assumption, tests: pd.DataFrame, where: str, basis: object, together: bool = False
) -> Check:
    """`tests` has each term's `p_value`, and its `drift` as a fold change. If the large changes are beyond
    chance `together`, all of them are flagged."""
    terms = {term_name(term): term for term in fit.spec.terms}
    table = tests.assign(p_holm=holm(tests["p_value"].to_numpy()))
    table["flagged"] = ((table["p_holm"] < chance_level(fit)) | together) & (table["drift"] >= DRIFT_LIMIT)
    table = worst_first(table, "drift")
    flagged, large = table.index[table["flagged"]], table.index[table["drift"] >= DRIFT_LIMIT]
    verdict = verdict_of(len(large) > 0, len(flagged) > 0)
    labels = [term_words(fit, terms[each]) for each in table.index]
    finding = (
        f"The {fit.scale.effect} for {labels[0]} changes {fold(table['drift'].iloc[0], DRIFT_LIMIT)} {where}"
        f"{against_limit(verdict, f'{DRIFT_LIMIT}-fold')}"
    )
    if len(flagged) > 1:
        finding += f" Look at {listing(labels[1 : len(flagged)], 3)} too."
    if together:
        finding += " Taken together, the changes are beyond chance, though no one term can be singled out."
    named = flagged if len(flagged) else large
    columns = tuple(dict.fromkeys(variable.column for each in named for variable in terms[each]))
    return Check(name, verdict, finding, columns, table, basis)
