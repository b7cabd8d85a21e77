"""Comparing models on their common rows: by a test where one holds the other, otherwise by Vuong's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats, Ints
from ..errors import CovaryError
from ..fitting import fit_alike, fit_model
from ..model.fit import Fit
from ..model.spec import Variable
from .comparison import check_predictor, comparisons
from .contrasts import JointTest, joint_result, wald_test
from .exposure_effect import effect_gradient
from .term_tests import joint_test


@dataclass(frozen=True)
class PairTest:
    """`test` is `None` where no test applies. `favoured` is the larger of nested models, else the one with
    the higher likelihood; the test says how firmly. `note` says what the relation between them is."""

    first: str
    second: str
    nested: bool
    test: JointTest | None
    favoured: str | None
    note: str


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """`fits` are on the common rows. In `table`, AIC and BIC are NaN for a model whose likelihood cannot be
    set against the first one's. `tests` compare each model with the one before it, then every other pair."""

    fits: dict[str, Fit]
    table: pd.DataFrame
    tests: tuple[PairTest, ...]


def compare_models(models: Mapping[str, Fit]) -> ModelComparison:
    """Refit named models on the rows that all of them can use, and compare them."""
    if len({model.data for model in models.values()}) != 1:
        raise CovaryError("Models can be compared only if there are some, and all come from the same data.")
    if len({bool(model.completed) for model in models.values()}) > 1:
        raise CovaryError("Imputed data cannot be compared with complete cases. Impute for all, or for none.")
    samples = [model.sample for model in models.values()]
    required = tuple(dict.fromkeys(name for sample in samples for name in sample.columns))
    excluded = tuple(sorted({row for sample in samples for row in sample.excluded}))
    common = reduce(pd.Index.intersection, (model.rows for model in models.values()))
    fits = {
        name: model if model.n == len(common) else fit_model(model.data, model.spec, required, excluded)
        for name, model in models.items()
    }
    first = next(iter(fits.values()))
    rows = {}
    for name, fit in fits.items():
        likelihoods = ("log_likelihood", "aic", "bic") if _obstacle(first, fit) is None else ()
        wanted = ("n", *likelihoods, "adjusted_r_squared", "c_statistic", "concordance")
        rows[name] = {"coefficients": fit.rank} | {key: fit.stats[key] for key in wanted if key in fit.stats}
    pairs = dict.fromkeys([*pairwise(fits), *combinations(fits, 2)])
    tests = tuple(_pair(one, other, fits[one], fits[other]) for one, other in pairs)
    return ModelComparison(fits, pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), tests)


def _staying(fit: Fit) -> Ints:
    """The rows that stay at risk after a competing event."""
    competing = fit.response.competing
    return np.flatnonzero([] if competing is None or fit.response.cause_specific else competing)


def _obstacle(one: Fit, other: Fit) -> str | None:
    """Why two likelihoods cannot be set against each other."""
    if (one.spec.outcome.column, one.spec.status) != (other.spec.outcome.column, other.spec.status):
        return "They model different outcomes, so their fit cannot be compared."
    if one.spec.start != other.spec.start:
        return "Their rows start at different times, so their likelihoods cannot be compared."
    same = np.array_equal(one.response.y, other.response.y, equal_nan=True)
    if not same and one.response.event and other.response.event:
        return "They count different values as the event, so their fit cannot be compared."
    if not np.array_equal(_staying(one), _staying(other)):
        return "They treat competing events differently, so compare their estimates, not their fit."
    if not same and one.family is other.family:
        return "They model the outcome on different scales, so their fit cannot be compared."
    if not same or len({(fit.family.outcome, fit.response.needs_robust) for fit in (one, other)}) > 1:
        return (
            f"The likelihoods of {one.family.a_model} and {other.family.a_model} are of different "
            "kinds, so they cannot be compared."
        )
    if len({(fit.spec.weights, fit.spec.sampling_strata) for fit in (one, other)}) > 1:
        return "They have different sampling weights or strata, so their fit cannot be compared."
    if one.spec.weights and (one.family is not other.family or one.spec.cluster != other.spec.cluster):
        return "With sampling weights, only models of one family and with the same units can be compared."
    people = {(fit.sample.cluster, fit.spec.random_slope) for fit in (one, other)}
    if (one.family.correlated or other.family.correlated) and (
        one.family is not other.family or len(people) > 1
    ):
        return "They allow for repeated rows in different ways, so compare their estimates, not their fit."
    if one.spec.firth != other.spec.firth:
        return "Only one has Firth's penalty, so their likelihoods cannot be compared."
    if set(one.spec.strata) != set(other.spec.strata):
        return "They have different strata, so their likelihoods cannot be compared."
    if one.spec.status and one.spec.ties != other.spec.ties:
        return "They treat tied times differently, so their likelihoods cannot be compared."
    return None


def _within(small: Fit, large: Fit) -> Floats | None:
    """The smaller model's directions in the larger one's basis, if it lies within it. Where their offsets
    differ, the larger one must be able to make up the difference."""
    if large.completed:  # any one dataset shows it, as long as both are fitted to that
        if not set(small.spec.predictors) <= set(large.spec.columns):
            return None
        large = large.completed[0]
        small = fit_alike(large, replace(small.spec, imputation=None))
    inner, outer = small.jacobian @ small.whole_span(), large.jacobian @ large.whole_span()
    width = inner.shape[1]
    if small.spec.exposure_time != large.spec.exposure_time:
        offsets = [0.0 if fit.response.offset is None else fit.response.offset for fit in (small, large)]
        inner = np.column_stack([inner, offsets[0] - offsets[1]])
    coordinates = np.linalg.solve(outer.T @ outer, outer.T @ inner)
    inner -= outer @ coordinates
    if np.einsum("ij,ij->j", inner, inner).max(initial=0) > 1e-10 * small.n:
        return None
    return large.directions().T @ large.whole_span() @ coordinates[:, :width]


def nested_test(small: Fit, large: Fit) -> JointTest | None:
    """Test a model against a larger one on the same rows; `None` if it does not lie within that one."""
    coordinates = _within(small, large)
    return None if coordinates is None else _test_of_the_rest(small, large, coordinates)


def _test_of_the_rest(small: Fit, large: Fit, coordinates: Floats) -> JointTest:
    if large.tests_by_likelihood:
        return joint_result(large, 2 * (large.log_likelihood - small.log_likelihood), large.rank - small.rank)
    turn, sizes, _ = np.linalg.svd(coordinates)
    return wald_test(large, turn[:, (sizes > 1e-7).sum() :].T @ large.directions().T)


def _dispersion_test(small: Fit, large: Fit) -> JointTest:
    """α = 0 lies on the edge of its range, so half of the time it adds no degree of freedom."""
    statistic = max(2 * (large.log_likelihood - small.log_likelihood), 0)
    added = large.rank - small.rank
    p_value = (special.chdtrc(added + 1, statistic) + (special.chdtrc(added, statistic) if added else 0)) / 2
    return JointTest(statistic, added + 1, np.inf, float(p_value), "likelihood ratio χ²")


def _pair(first: str, second: str, one: Fit, other: Fit) -> PairTest:
    def result(nested: bool, test: JointTest | None, favoured: Fit | None, note: str) -> PairTest:
        return PairTest(first, second, nested, test, {one: first, other: second, None: None}[favoured], note)

    if obstacle := _obstacle(one, other):
        return result(False, None, None, obstacle)
    small, large = sorted((one, other), key=lambda fit: (fit.rank, fit.extra_parameters))
    added, dispersed = large.rank - small.rank, small.family is not large.family
    coordinates = _within(small, large)
    if coordinates is not None and small.extra_parameters <= large.extra_parameters:
        if not (added or dispersed):
            return result(True, None, None, "They are the same model, written or tested in different ways.")
        if dispersed and large.completed:
            return result(True, None, None, "One holds the other, but the test of α = 0 cannot be pooled.")
        if dispersed and (small.spec.cluster or large.spec.cluster):
            return result(
                True, None, None, "One holds the other, but the test of α = 0 needs independent rows."
            )
        if dispersed:
            note = (
                "One holds the other, so the test is of its added terms and its dispersion together."
                if added
                else "They differ only in dispersion, so the test is of α = 0, with its P halved."
            )
            return result(True, _dispersion_test(small, large), large, note)
        if (small.robust or large.robust) and small.spec.exposure_time != large.spec.exposure_time:
            return result(True, None, None, "One holds the other, but robust errors cannot test an offset.")
        note = "One holds the other, so the test is of what it adds."
        if small.robust and not large.robust:
            alike = fit_alike(large, replace(large.spec, se=small.spec.se, cluster=small.spec.cluster))
            note += f" It uses the smaller one's {small.spec.se} errors."
            return result(True, nested_test(small, alike), large, note)
        return result(True, _test_of_the_rest(small, large, coordinates), large, note)
    theirs, own = other.row_log_likelihoods, one.row_log_likelihoods
    if one.completed:
        return result(False, None, None, "Neither holds the other, and Vuong's test cannot be pooled.")
    if theirs is None or own is None or one.spec.weights:
        return result(
            False, None, None, "Neither holds the other, and Vuong's test does not suit this likelihood."
        )
    gaps = (one if one.spec.cluster else other).sample.by_unit(theirs - own)
    z = float(gaps.mean() / max(gaps.std(ddof=1), 1e-300) * np.sqrt(len(gaps)))
    test = JointTest(z, 0, np.inf, float(2 * special.ndtr(-abs(z))), "Vuong's z")
    return result(
        False, test, other if z > 0 else one, "Neither holds the other, so Vuong's test compares their fit."
    )


def association_test(fit: Fit, column: str) -> JointTest:
    """Whether a predictor is related to the outcome at all: a test of every term that holds it.

    Without an intercept its levels' terms may hold the mean too, so their differences are tested instead.
    """
    if fit.family.has_intercept and not fit.spec.intercept and fit.groups(column):
        return wald_test(fit, np.array([effect_gradient(fit, each) for each in comparisons(fit, column)]))
    return joint_test(fit, fit.spec.terms_with(column))


def nonlinearity_test(fit: Fit, column: str) -> JointTest:
    """Test a polynomial or spline against a straight line in its place."""
    check_predictor(fit, column)
    variable = fit.spec.variable(column)
    coder = fit.layout.coders[variable]
    if coder.levels or (
        coder.expansion is None and sum(each.column == column for each in fit.spec.variables) == 1
    ):
        raise CovaryError(f"{column} does not enter as a polynomial or a spline.", column=column)
    line = Variable(column, variable.shapes[:-1]) if coder.expansion else variable
    straight = fit.spec.reshaping(line)
    if not (fit.spec.weights or fit.family.correlated):  # its errors are not read, and could be refused
        straight = replace(straight, se="classical", cluster=None)
    test = nested_test(fit_alike(fit, straight), fit)
    if test is None:
        raise CovaryError(
            f"The curve of {column} does not hold a straight line to test it against.", column=column
        )
    return test
