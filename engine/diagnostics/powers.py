"""Powers chosen by likelihood: the outcome's (Box and Cox 1964) and a predictor's (Box and Tidwell 1962).

A power of 0 stands for the logarithm.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from scipy import special

from .. import progress
from ..arrays import Floats
from ..errors import CovaryError
from ..inference.comparison import check_predictor
from ..model.fit import Fit
from ..model.refit import Refits
from ..model.spec import Variable
from .residuals import EXACT_FIT, main_terms, numeric_predictors
from .score_tests import ScoreTests
from .variance import variance_trend

LADDER = (2.0, 1.0, 0.5, 0.0, -0.5, -1.0)
PREDICTOR_LADDER = (-8.0, -3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 8.0)


def positive(fit: Fit, column: str) -> Variable:
    """The column plus the constant that the model adds or, if need be, one that makes it positive."""
    own = fit.spec.outcome if column == fit.spec.outcome.column else fit.spec.variable(column)
    lowest = float(fit.frame[column].min())
    if own.shapes and own.shapes[0].name == "shift" and lowest + own.shapes[0].args[0] > 0:
        return Variable(column, own.shapes[:1])
    return Variable(column) if lowest > 0 else Variable(column).then("shift", np.ceil(1 - lowest))


def raised(base: Variable, power: float) -> Variable:
    named = {0.0: base.then("log"), 0.5: base.then("sqrt"), 1.0: Variable(base.column)}
    return named.get(power) or base.then("power", power)


def _centred_logs(fit: Fit, base: Variable) -> Floats:
    """Logs of the values over their geometric mean, whose powers neither overflow nor need a Jacobian."""
    logs = np.log(fit.frame[base.column].to_numpy() + (base.shapes[0].args[0] if base.shapes else 0))
    return logs - logs.mean()


def _bent(logs: Floats, power: float) -> Floats:
    """(x^λ − 1)/λ."""
    return logs if abs(power) < 1e-9 else np.expm1(np.minimum(power * logs, 300)) / power


def _apart(values: Floats, matrix: Floats, basis: Floats) -> Floats:
    """Least-squares residuals on a subspace of an orthogonal matrix."""
    return values - matrix @ (basis @ (values @ matrix @ basis / len(values)))


@dataclass(frozen=True, eq=False)
class BoxCox:
    """The best `power` from −2 to 2 for `base` (the outcome, plus any constant), with its likelihood limits.

    `profile` is the log-likelihood by power, as `MASS::boxcox`. `suggested` is the rung of the ladder to use.
    """

    base: Variable
    power: float
    conf_low: float
    conf_high: float
    profile: pd.Series
    cutoff: float
    suggested: float


def _outcome_logs(fit: Fit) -> tuple[Variable, Floats]:
    fit.require("outcome_powers")
    if fit.fits_exactly:
        raise CovaryError(f"{EXACT_FIT} Keep the outcome as it is.")
    base = positive(fit, fit.spec.outcome.column)
    return base, _centred_logs(fit, base)


def power_residuals(fit: Fit, power: float) -> pd.Series:
    """The residuals, by row, if the outcome were raised to this power; scaled so that powers compare."""
    bent = _bent(_outcome_logs(fit)[1], power)
    return pd.Series(_apart(bent, fit.jacobian, fit.directions()), fit.rows)


def box_cox(fit: Fit) -> BoxCox:
    """Profile the regression's likelihood over powers of the outcome's column, whatever shape it has now."""
    from scipy.interpolate import CubicSpline

    (base, logs), grid, heights = _outcome_logs(fit), np.arange(-20, 21) / 10, []
    for place, power in enumerate(grid):
        progress.report(place / len(grid))
        left = _apart(_bent(logs, power), fit.jacobian, fit.directions())
        heights.append(-fit.n / 2 * np.log(np.maximum(left @ left, np.finfo(float).tiny)))
    curve = CubicSpline(grid, heights, extrapolate=False)
    turns = np.r_[grid[0], grid[-1], curve.derivative().roots()]
    best = turns[np.nanargmax(curve(turns))]
    cutoff = float(curve(best) - special.chdtri(1, 1 - fit.spec.confidence) / 2)
    crossings = curve.solve(cutoff)
    low, high = crossings[crossings < best].max(initial=-2), crossings[crossings > best].min(initial=2)
    # Of the rungs that the data allow, take the easiest to read.
    allowed = [power for power in (1.0, 0.0, 0.5, 2.0, -1.0, -0.5) if low <= power <= high]
    suggested = allowed[0] if allowed else max(LADDER, key=curve)
    profile = pd.Series(heights, pd.Index(grid, name="power"), name="log_likelihood")
    return BoxCox(base, float(best), float(low), float(high), profile, cutoff, suggested)


def ladder_of_powers(fit: Fit) -> pd.DataFrame:
    """By power of the outcome: the residuals' `skewness` and excess `kurtosis`, and the `variance_ratio`
    along the fitted values."""
    from scipy import stats

    logs, rows = _outcome_logs(fit)[1], []
    for place, power in enumerate(LADDER):
        progress.report(place / len(LADDER))
        bent = _bent(logs, power)
        bent = bent / bent.std()
        left = _apart(bent, fit.jacobian, fit.directions())
        ratio = variance_trend(np.round(bent - left, 9), left * left + 1e-300)[0]
        rows.append((stats.skew(left), stats.kurtosis(left), ratio))
    return pd.DataFrame(rows, pd.Index(LADDER, name="power"), ["skewness", "kurtosis", "variance_ratio"])


@dataclass(frozen=True)
class BoxTidwell:
    """The best `power` from −8 to 8 for `base` (the predictor, plus any constant), and the `suggested` round
    one from −3 to 3. `p_value` tests adding x·log x to the model as it stands, as `car::boxTidwell` does."""

    base: Variable
    power: float
    suggested: float
    p_value: float


def box_tidwell(fit: Fit, column: str) -> BoxTidwell:
    """Maximise the likelihood over powers of one predictor. Products that hold it stay as they are."""
    from scipy.optimize import minimize_scalar

    fit.require("predictor_powers")
    check_predictor(fit, column)
    if column not in numeric_predictors(fit):
        raise CovaryError(
            f"{column} has categories or two values, so no power suits it better.", column=column
        )
    base = positive(fit, column)
    logs, others = _centred_logs(fit, base), set(fit.spec.terms) - set(main_terms(fit, column))
    basis, without, tried = fit.directions(others), Refits(fit).with_columns(others), count()

    def misfit(power: float) -> float:
        progress.report(min(next(tried) / 22, 0.95))
        bent = _bent(logs, power)
        bent = _apart(bent if fit.family.has_intercept else bent - bent.mean(), fit.jacobian, basis)
        best = without.log_likelihood(bent[None] / (np.sqrt(bent @ bent / fit.n) or 1))
        return 1e100 if np.isnan(best) else -best

    misfits = [misfit(power) for power in PREDICTOR_LADDER]
    place = int(np.argmin(misfits))
    if misfits[place] == 1e100:
        raise CovaryError(f"No power of {column} gives a finite estimate. Try a spline.", column=column)
    around = PREDICTOR_LADDER[max(place - 1, 0) : place + 2]
    best = minimize_scalar(misfit, bounds=(around[0], around[-1]), options={"xatol": 1e-3}).x
    p_value = np.nan if fit.fits_exactly else ScoreTests(fit).adding((np.exp(logs) * logs)[None]).p_value
    return BoxTidwell(base, float(best), float(np.clip(PREDICTOR_LADDER[place], -3, 3)), p_value)
