"""What an analysis should find, from whole fits of other models and arithmetic on the printed
coefficients. The exposure is `e`.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from pytest import approx
from scipy import optimize, special

from engine.fitting import fit_alike
from engine.inference.comparison import comparisons

TIME = 3  # each stratum has a row censored then


def compared(fit):
    return comparisons(fit, "e")[-1]


def eta(fit, frame=None, **values):
    """Without any offset. The one infinite level has no events."""
    frame = (fit.frame if frame is None else frame).assign(**values)
    coefficients = fit.coefficients["estimate"].reindex(fit.layout.names).fillna(0)
    found = fit.layout.encode(frame) @ coefficients.to_numpy()
    return np.where(frame["quiet"] == "z", -np.inf, found) if fit.infinite_levels else found


def weights(fit):
    return fit.frame["pt"].to_numpy() if fit.spec.exposure_time else sampled(fit)


def sampled(fit):
    return fit.frame[fit.spec.weights].to_numpy() if fit.spec.weights else np.ones(fit.n)


def effect(fit, pair=None, **values):
    """The difference in the linear predictor, over the exposed."""
    pair = pair or compared(fit)
    rows = fit.free_rows & ((fit.frame["e"] == pair.high) if fit.spec.partners("e") else True)
    high, low = (eta(fit, fit.frame[rows], e=at, **values) for at in (pair.high, pair.low))
    return np.average(high - low, weights=weights(fit)[rows]) / pair.distance


def single(fit, pair=None):
    """What every page follows: for rates with a modifier, their ratio standardised to the exposed."""
    if not (fit.spec.exposure_time and fit.spec.partners("e")):
        return effect(fit, pair)
    pair = pair or compared(fit)
    exposed = weights(fit) * (fit.frame["e"] == pair.high).to_numpy()
    return np.log(exposed @ predicted(fit, e=pair.high) / (exposed @ predicted(fit, e=pair.low)))


def mean_of(fit, linear):
    """The mean as modelled or, for Cox, survival."""
    if fit.response.time is None:
        if fit.family.outcome == "measurement":
            return np.array(linear)
        return {"log odds": special.expit, "log risk": np.exp, "log rate": np.exp, "log count": np.exp}[
            fit.scale.linear
        ](linear)
    return np.exp(-baseline(fit, TIME) * np.exp(linear))


def baseline(fit, time):
    """A censored row's expected events are its hazard so far."""
    strata = np.zeros(fit.n, int) if fit.response.strata is None else fit.response.strata
    censored = fit.response.y == 0 if fit.response.censoring is None else fit.response.censoring
    known = (fit.response.time == time) & censored & fit.free_rows
    hazards = pd.Series(fit.fitted[known] / np.exp(eta(fit)[known])).groupby(strata[known]).first()
    return hazards.to_numpy()[strata]


def predicted(fit, **values):
    """For each row. Where events compete, the incidence; the times are whole numbers."""
    if not fit.response.cause_specific:
        mean = mean_of(fit, eta(fit, **values))
        return mean if fit.response.competing is None else 1 - mean
    models = [fit_alike(fit, replace(fit.spec, event=(cause,))) for cause in "123"]
    so_far = [[baseline(m, t) * np.exp(eta(m, **values)) for t in range(1, TIME + 1)] for m in models]
    steps = np.diff(so_far, axis=1, prepend=0)
    leaving = -np.diff(np.exp(-np.sum(so_far, axis=0)), axis=0, prepend=1)
    return (leaving * steps[0] / np.maximum(steps.sum(axis=0), 1e-300)).sum(axis=0)


def standardised(fit, value, **values):
    return np.average(predicted(fit, e=value, **values), weights=weights(fit))


def marginal(fit):
    low, high = fit.link.linear(np.array([standardised(fit, 0), standardised(fit, 1)]))
    return high - low


def on_outcome_scale(fit, mean):
    return np.exp(mean) if fit.spec.outcome.shapes else mean


def without(fit, *columns):
    return fit_alike(fit, fit.spec.removing(*columns))


def crude(fit):
    return without(fit, *set(fit.spec.predictors) - {"e"})


def crossed(fit, column):
    return fit_alike(fit, fit.spec.crossing("e", column))


def statistic(small, large):
    """F or the likelihood ratio, with the larger model's dispersion."""
    if large.family.reference == "t":
        squares = [(each.residuals**2).sum() for each in (small, large)]
        return (squares[0] - squares[1]) / (large.rank - small.rank) / large.residual_variance
    return 2 * (large.log_likelihood - small.log_likelihood)


def penalised_maximum(fit, names):
    """Firth's log-likelihood with the whole model's penalty, where only these coefficients are free."""
    matrix, y, free = fit.layout.encode(fit.frame), fit.response.y, np.isin(fit.names, names)
    basis = np.linalg.qr(matrix[:, free])[0]

    def loss(values):
        risk = special.expit(basis @ values)
        penalty = np.linalg.slogdet((matrix.T * risk * (1 - risk)) @ matrix)[1] / 2
        return -np.log(np.where(y, risk, 1 - risk)).sum() - penalty

    return -optimize.minimize(loss, np.zeros(free.sum())).fun


def statistic_of_terms(small, large):
    """Under robust errors, Wald's. Tests of terms hold the negative binomial's α, and whole refits do not."""
    if large.spec.firth:
        kept = [name for name in large.names if name in small.names]
        if "x" in small.names and "x" not in kept:  # the straight part of a polynomial
            kept.append(next(name for name in large.names if "x" in name))
        return approx(2 * (penalised_maximum(large, large.names) - penalised_maximum(large, kept)), rel=1e-5)
    if not large.robust:
        return approx(statistic(small, large), rel=0.06 if large.dispersion else 1e-5)
    added = large.coefficient_gradients[[name not in small.names for name in large.names]]
    values = added @ large.parameters
    wald = values @ np.linalg.solve(added @ large.covariance @ added.T, values)
    return approx(wald / len(values) if large.family.reference == "t" else wald)
