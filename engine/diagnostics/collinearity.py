"""Collinearity: generalised variance inflation factors (Fox and Monette 1992), as `car::vif`."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
from scipy import linalg

from ..arrays import Floats, Ints
from ..model.fit import Fit
from ..model.spec import Term, term_columns, term_name
from ..text import listing
from .check import Check, beside, worst_first
from .residuals import numeric_predictors, term_words

INFLATION_LIMIT = 5.0
_MOST_SUSPECTS = 12


def term_places(fit: Fit) -> dict[Term, Ints]:
    """Each term's places in `fit.names`, for the terms that have an estimate."""
    found: dict[Term, list[int]] = {}
    for place, column in enumerate(fit.columns):
        found.setdefault(column.term, []).append(place)
    return {term: np.array(places) for term, places in found.items() if term}


def _root(fit: Fit) -> tuple[Floats, dict[Term, Ints]]:
    """A triangular root of the information about the coefficients, given the intercept, with unit columns.
    Working from it, and not from a covariance, keeps the digits of nearly dependent columns."""
    basis, places = fit.directions(), term_places(fit)
    if not places:
        return np.empty((0, 0)), {}
    skip = min(each[0] for each in places.values())
    whole = linalg.cholesky(basis.T @ fit.information @ basis) @ basis.T @ fit.column_directions
    root = np.linalg.qr(whole)[1][skip:, skip:]
    return root / np.linalg.norm(root, axis=0), {term: each - skip for term, each in places.items()}


def _log_volume(columns: Floats) -> float:
    """log det(AᵀA)."""
    return 2 * float(np.log(np.abs(np.diag(np.linalg.qr(columns, mode="r")))).sum())


def _inflation(root: Floats, own: Ints, others: list[Ints]) -> float:
    """GVIF^(1/df) of some columns against only some others."""
    if not others:
        return 1.0
    rest = np.concatenate(others)
    parts = _log_volume(root[:, own]) + _log_volume(root[:, rest]) - _log_volume(root[:, np.r_[own, rest]])
    return float(np.exp(parts / len(own)))


def vif(fit: Fit) -> pd.DataFrame:
    """By term: `gvif`, `df`, and `inflation`, GVIF^(1/df), which reads like a plain VIF for any term."""
    root, places = _root(fit)
    inverse = linalg.solve_triangular(root, np.eye(len(root))) if places else root
    logs = np.array([_log_volume(root[:, at]) + _log_volume(inverse[at].T) for at in places.values()])
    df = np.array([len(at) for at in places.values()], int)
    index = pd.Index([term_name(term) for term in places], name="term")
    with np.errstate(over="ignore"):
        return pd.DataFrame({"gvif": np.exp(logs), "df": df, "inflation": np.exp(logs / df)}, index)


def _made_from(fit: Fit, suspects: list[str]) -> dict[str, set[str]]:
    """Columns computed beforehand as a power of another, or a product of two, with their sources."""
    rows = np.unique(np.linspace(0, fit.n - 1, 300).astype(int))
    names = [name for name in suspects if fit.frame[name].dtype == float][:_MOST_SUSPECTS]
    values = {name: fit.frame[name].to_numpy()[rows] for name in names}
    z = {name: (x - x.mean()) / (x.std() or 1) for name, x in values.items()}

    def exact(name: str, *columns: Floats) -> bool:
        matrix = np.column_stack([np.ones(len(rows)), *columns])
        weights, _, rank, _ = np.linalg.lstsq(matrix, z[name])
        distinct = len(np.unique(matrix, axis=0))
        return distinct > 2 * rank and bool(np.abs(z[name] - matrix @ weights).max() < 1e-4)

    found = {b: {a} for a, b in permutations(z, 2) if exact(b, z[a], z[a] ** 2, z[a] ** 3)}
    for name in z:
        for a, b in combinations([other for other in z if other != name], 2):
            if name not in found and exact(name, z[a], z[b], z[a] * z[b]):
                found[name] = {a, b}
    return found


def closest_partner(fit: Fit, column: str) -> str | None:
    """The other predictor that alone inflates this one's variance most."""
    root, places = _root(fit)
    mains = {term[0].column: at for term, at in reversed(places.items()) if len(term) == 1}
    own = mains.pop(column, None)
    return None if own is None else max(mains, key=lambda c: _inflation(root, own, [mains[c]]), default=None)


def check_collinearity(fit: Fit, exposure: str | None = None) -> Check:
    """`apart` is the inflation that remains without the powers and products of a term's own variables."""
    table, (root, places) = vif(fit), _root(fit)
    lost = [term_words(fit, term) for term in fit.spec.terms if term not in places]
    aside = f" That leaves aside {listing(lost, 3)}, for which the model has no estimate." if lost else ""
    if len(places) < 2:
        finding = f"With fewer than two terms, none can repeat another.{aside}"
        return Check("collinearity", "fine", finding, table=table)
    terms = dict(zip(table.index, places, strict=True))
    high = list(table.index[table["inflation"] > INFLATION_LIMIT])
    suspects = list(dict.fromkeys(variable.column for name in high for variable in terms[name]))
    made = _made_from(fit, list(dict.fromkeys([*suspects, *numeric_predictors(fit)]))) if high else {}
    sources = {t: term_columns(t).union(*(made.get(c, ()) for c in term_columns(t))) for t in places}
    table["apart"] = table["inflation"]
    for name in terms:
        unrelated = [at for term, at in places.items() if not sources[term] & sources[terms[name]]]
        if len(unrelated) < len(places) - 1:
            table.loc[name, "apart"] = _inflation(root, places[terms[name]], unrelated)
    table = worst_first(table.assign(flagged=table["apart"] > INFLATION_LIMIT), "apart")
    flagged = list(table.index[table["flagged"]])
    own = [name for name in flagged if exposure in term_columns(terms[name])]
    lead = (*own, *table.index)[0]
    size = beside(table.loc[lead, "apart"], INFLATION_LIMIT, 1)
    seen = f"{size} times ({term_words(fit, terms[lead])})"
    over = f"over the limit of {INFLATION_LIMIT:g}"
    if own:
        finding = f"Other predictors inflate the exposure's variance {size} times, {over}."
    elif flagged:
        spared = ", but the exposure is spared" if exposure else ""
        finding = f"Predictors that overlap inflate a variance {seen}, {over}{spared}."
    elif not table["apart"].equals(table["inflation"]):
        finding = (
            f"Apart from powers and products, which do no harm, the largest variance inflation is {seen}."
        )
    else:
        finding = f"The largest inflation of a variance by overlap between predictors is {seen}."
    columns = tuple(dict.fromkeys(v.column for name in (*own, *flagged) for v in terms[name]))
    return Check("collinearity", "look" if flagged else "fine", finding + aside, columns, table)
