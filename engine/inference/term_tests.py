"""Tests of whole terms: F for linear models, likelihood ratio otherwise, Wald under robust errors."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from ..arguments import one_or_several
from ..errors import CovaryError
from ..fitting import fit_alike
from ..model.fit import Fit
from ..model.refit import Refits
from ..model.spec import Term, term_name
from ..text import listing
from .contrasts import JointTest, joint_result, null_distance, wald_test

Terms = tuple[Term, ...]


def nested_tests(fit: Fit, pairs: Sequence[tuple[Terms, Terms]]) -> list[JointTest]:
    """Test each (smaller, larger) pair of subsets of the fit's terms.

    Each subset has a distance from the full fit, and a test is a difference of two. The Wald distance gives
    the classical F test of a linear model exactly, and `car::Anova`'s tests under robust errors.
    """
    if fit.completed:  # D1 is no difference of two distances, so each larger model is fitted
        larger = Refits(fit).models([large for _, large in pairs])
        return [wald_test(m, m.constraints(small)) for m, (small, _) in zip(larger, pairs, strict=True)]
    subsets = list(dict.fromkeys(subset for pair in pairs for subset in pair))
    if fit.tests_by_likelihood:
        models = Refits(fit).models(subsets, hold_dispersion=True)
        measured = [(2 * (fit.log_likelihood - m.log_likelihood), fit.rank - m.rank) for m in models]
    else:
        measured = [(null_distance(fit, rows), len(rows)) for rows in map(fit.constraints, subsets)]
    distance = dict(zip(subsets, measured, strict=True))

    def test(small: Terms, large: Terms) -> JointTest:
        (far, lost), (near, also_lost) = distance[small], distance[large]
        untested = (term for term in fit.spec.terms if term in small or term not in large)
        tested = fit.constraints(untested) if fit.family.correlated else None
        return joint_result(fit, far - near, lost - also_lost, tested)

    return [test(small, large) for small, large in pairs]


def terms_named(fit: Fit, names: Iterable[str | Term]) -> Terms:
    """Terms by name, in any order of their parts. A predictor's bare name stands for its shaped term."""
    found = []
    for name in one_or_several(names):
        wanted = sorted((name if isinstance(name, str) else term_name(name)).split(":"))
        matches = [term for term in fit.spec.terms if sorted(term_name(term).split(":")) == wanted]
        matches = matches or [term for term in fit.spec.terms if sorted(v.column for v in term) == wanted]
        if not matches:
            raise CovaryError(
                f"The model has no term {name}. It has {listing(map(term_name, fit.spec.terms), 20)}."
            )
        found += matches
    return tuple(found)


def joint_test(fit: Fit, terms: Iterable[str | Term]) -> JointTest:
    """Test that these terms are all zero."""
    dropped = terms_named(fit, terms)
    return nested_tests(fit, [(tuple(t for t in fit.spec.terms if t not in dropped), fit.spec.terms)])[0]


def term_tests(fit: Fit, type: int = 2) -> pd.DataFrame:
    """Type 1 adds terms in order; type 2 adjusts each for all that do not contain it; type 3 for all
    others, with sum-to-zero coding. Linear models with classical errors have a `sum_sq` column too."""
    if type not in (1, 2, 3):
        raise CovaryError(f"There are tests of type 1, 2 and 3, not {type}.")
    terms = fit.spec.terms
    if type == 3 and any(len(term) > 1 for term in terms):
        fit = _sum_coded(fit)
    pairs, parts = [], [frozenset(term) for term in terms]
    for place, tested in enumerate(parts):
        if type == 1:
            keep = list(range(place))
        elif type == 2:
            keep = [at for at, other in enumerate(parts) if not tested <= other]
        else:
            keep = [at for at in range(len(terms)) if at != place]
        pairs.append((tuple(terms[at] for at in keep), tuple(terms[at] for at in sorted([*keep, place]))))
    tests = nested_tests(fit, pairs)
    index = pd.Index([term_name(term) for term in terms], name="term")
    table = pd.DataFrame(
        [(t.df, t.statistic, t.p_value) for t in tests], index, ["df", "statistic", "p_value"]
    )
    if fit.supports("sums_of_squares") and not fit.robust:
        table["sum_sq"] = table["statistic"] * table["df"] * fit.residual_variance
    table.attrs["method"] = joint_result(fit, 0, 1).method
    return table


def _sum_coded(fit: Fit) -> Fit:
    crossed = [v for term in fit.spec.terms if len(term) > 1 for v in term if fit.layout.coders[v].levels]
    if not crossed:
        return fit
    recoded = fit_alike(fit, replace(fit.spec, sum_coded=tuple(dict.fromkeys(v.column for v in crossed))))
    for column in recoded.dropped:
        if len(term := column.term) > 1:
            raise CovaryError(
                f"Type III tests are not defined here: {term_name(term)} has a cell without an estimate. "
                "Use type II, or merge levels."
            )
    return recoded


def overall_test(fit: Fit) -> JointTest:
    """Test all terms at once."""
    return nested_tests(fit, [((), fit.spec.terms)])[0]


def anova_table(fit: Fit) -> pd.DataFrame:
    """A linear model's sums of squares: `df`, `sum_sq` and `mean_sq` for model, residual and total."""
    fit.require("sums_of_squares")
    total, residual = fit.response.total_squares(fit.spec.intercept), fit.residual_variance * fit.df_residual
    rows = [
        (fit.df_model, total - residual),
        (fit.df_residual, residual),
        (fit.n - fit.spec.intercept, total),
    ]
    table = pd.DataFrame(rows, ["Model", "Residual", "Total"], ["df", "sum_sq"])
    return table.assign(mean_sq=table["sum_sq"] / table["df"].where(table["df"] > 0))
