"""The two associations that a confounder must have: with the outcome, and with the exposure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Ints, Mask
from ..data.dataset import as_dataset
from ..errors import CovaryError
from ..fitting import fit_model
from ..inference.comparison import compared_rows
from ..inference.term_tests import nested_tests, overall_test
from ..model.coding import MOST_LEVELS
from ..model.fit import Fit
from ..model.pooled_fit import PooledFit
from ..model.pooling import pooled
from ..model.spec import ModelSpec, Variable
from .change_in_estimate import ChangeInEstimate
from .covariates import terms_within
from .estimand import Estimand


def confounder_signs(change: ChangeInEstimate) -> pd.DataFrame:
    """By term: `outcome_p` tests the covariate in the full model (strata have no test). `correlation` is with
    the exposure, among the two groups compared, and `exposure_p` tests it. A covariate with several columns
    has a multiple correlation, without a sign. Where rows have exposure times the correlation is weighted by
    them, and has no test, since a row may then be a cell of a table."""
    estimand = change.conditional
    fit = estimand.fit
    pairs = [(fit.spec.removing(column).terms, fit.spec.terms) for column in estimand.covariates]
    tests = nested_tests(fit, pairs) if pairs else []
    found = []
    for done, (column, test) in enumerate(zip(estimand.covariates, tests, strict=True)):
        progress.report(done / len(tests))
        if column in fit.spec.strata and fit.frame[column].nunique() > MOST_LEVELS:
            found.append((test.p_value, np.nan, np.nan))
            continue
        correlation, model = _with_exposure(estimand, column)
        found.append((test.p_value, correlation, overall_test(model).p_value if model else np.nan))
    return pd.DataFrame(found, change.covariates.index, ["outcome_p", "correlation", "exposure_p"])


Association = tuple[float, Fit | None]  # a correlation, and the model that tests it


def _averaged(fit: PooledFit, found: list[Association]) -> Association:
    correlations, models = zip(*found, strict=True)
    alike = all(model and model.names == models[0].names for model in models)
    return float(np.mean(correlations)), fit.alike(models) if alike else None


@pooled(_averaged)
def _with_exposure(estimand: Estimand, column: str) -> Association:
    fit, (rows, exposure) = estimand.fit, _exposure_values(estimand)
    association = _association if fit.response.offset is None else _timed_association
    return association(fit, exposure, _columns(fit, column)[rows], rows)


def _exposure_values(estimand: Estimand) -> tuple[Mask, Floats]:
    fit, compared = estimand.fit, estimand.compared
    if not fit.groups(compared.column):
        return np.ones(fit.n, bool), fit.frame[compared.column].to_numpy()
    low, high = compared_rows(fit, compared)
    return low | high, high[low | high].astype(float)


def _columns(fit: Fit, column: str) -> Floats:
    if own := terms_within(fit, [column]):
        return fit.layout.encode(fit.frame, None, own)
    values = fit.frame[column]
    if values.dtype == float and column not in fit.spec.strata:
        return values.to_numpy()[:, None]
    return pd.get_dummies(values.astype(object), drop_first=True, dtype=np.int8).to_numpy()


def _timed_association(fit: Fit, exposure: Floats, columns: Floats, rows: Mask) -> Association:
    assert fit.response.offset is not None
    time = fit.response.weighted(np.exp(fit.response.offset))[rows]
    both = np.column_stack([exposure, columns])
    both = (both - time @ both / time.sum()) * np.sqrt(time)[:, None]
    both /= np.maximum(np.linalg.norm(both, axis=0), np.finfo(float).tiny)
    slopes = np.linalg.lstsq(both[:, 1:], both[:, 0])[0]
    return float(slopes[0] if len(slopes) == 1 else np.linalg.norm(both[:, 1:] @ slopes)), None


def _within_sets(values: Floats, sets: Ints) -> Floats:
    """Less each set's mean. Taking off its first row beforehand leaves a matched variable exactly zero."""
    frame = pd.DataFrame(values)
    frame -= frame.groupby(sets).transform("first")
    return (frame - frame.groupby(sets).transform("mean")).to_numpy()


def _association(fit: Fit, exposure: Floats, columns: Floats, rows: Mask) -> Association:
    """Regress the exposure on one covariate, with the fit's kind of standard errors."""
    frame, clusters, whole = pd.DataFrame(columns).rename(columns=str), fit.sample.clusters, None
    spec = ModelSpec(Variable("exposure"), se=fit.spec.se).adding(*frame.columns)
    if survey := fit.sample.survey:
        whole = survey.as_dataset()
        frame = frame.join(whole.frame.iloc[np.flatnonzero(rows)].reset_index()).set_index("row")
        spec = replace(spec, se="cluster", cluster="unit", weights="weight", sampling_strata="stratum")
    elif clusters is not None:
        if fit.sample.matched_by:  # only differences within a set can confound
            frame = pd.DataFrame(_within_sets(columns, clusters[rows]), columns=frame.columns)
            exposure, spec = _within_sets(exposure, clusters[rows])[:, 0], replace(spec, intercept=False)
            if not frame.any(axis=None):
                return np.nan, None
        frame["cluster"], spec = clusters[rows], replace(spec, se="cluster", cluster="cluster")
    try:
        model = fit_model(replace(as_dataset(frame.assign(exposure=exposure)), unfiltered=whole), spec)
    except CovaryError:
        return np.nan, None
    slopes = model.estimates[int(spec.intercept) :]
    size = float(np.sqrt(max(model.stats["r_squared"], 0)))
    return size * (np.sign(slopes[0]) if len(slopes) == 1 else 1), model
