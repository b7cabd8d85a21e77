"""Weighted means of stratum estimates, their homogeneity, and the best way to spread a future sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import special

from ..errors import CovaryError
from ..inference.contrasts import JointTest
from ..model.estimates import Estimate, estimate_from
from ..text import listing
from .estimates import StratumEstimates

Weighting = Literal["inverse_variance", "size", "balance"]
_THIN = 5


@dataclass(frozen=True, eq=False)
class Pooled:
    """`estimate` is on the linear scale. `weights` sum to 1, and are 0 for strata that play no part."""

    estimate: Estimate
    weights: pd.Series
    homogeneity: JointTest
    notes: tuple[str, ...]


def chi_square_test(statistic: float, df: int, method: str) -> JointTest:
    """Missing where there is nothing to test."""
    statistic = float(statistic) if df > 0 else np.nan
    return JointTest(statistic, max(df, 0), np.inf, float(special.chdtrc(df, statistic)), method)


def pool(strata: StratumEstimates, weights: Weighting | Mapping[str, float] = "inverse_variance") -> Pooled:
    """Σwθ/Σw, with variance Σw²se²/(Σw)² and, where clusters span strata, their covariances.

    The weights are 1/se², the stratum's size, its balance n₁n₀/(n₁ + n₀), or a standard population
    given by stratum name. Strata without a finite estimate and weight are left out.
    """
    table = strata.table
    raw = _weights(table, weights)
    used = (np.isfinite(raw + table["estimate"] + table["std_error"]) & (raw > 0)).to_numpy()
    if not used.any() or not table["std_error"][used].any():
        why = next((f" In {name}: {problem}" for name, problem in strata.problems.items()), "")
        raise CovaryError(f"No stratum has both an estimate and a weight. Use fewer, larger strata.{why}")
    shares, part = (raw[used] / raw[used].sum()).to_numpy(), table[used]
    variance = shares @ strata.covariance[np.ix_(used, used)] @ shares
    # Welch and Satterthwaite's degrees of freedom, since each stratum has its own variance.
    pieces = (shares * part["std_error"].to_numpy()) ** 2
    doubt = (pieces**2 / part["df"].to_numpy()).sum()
    df = pieces.sum() ** 2 / doubt if doubt else np.inf
    if strata.sample.spec.weights:
        df = min(df, part["df"].max())
    elif doubt and (cluster := strata.sample.spec.cluster) is not None:
        df = min(df, strata.sample.data[cluster].nunique() - 1)
    weight = pd.Series(shares, part.index, name="weight").reindex(table.index, fill_value=0.0)
    return Pooled(
        estimate_from(float(shares @ part["estimate"]), float(np.sqrt(variance)), strata.confidence, df),
        weight,
        cochran_q(strata),
        tuple(_notes(strata, weight, ~used & (raw != 0))),
    )


def _notes(strata: StratumEstimates, weight: pd.Series, lost: pd.Series) -> Iterator[str]:
    table, rows = strata.table, strata.table["rows"]
    if lost.any():
        yield (
            f"The pooled estimate leaves out {listing(table.index[lost])}, for want of a finite estimate or "
            f"variance, and describes {rows[weight > 0].sum():,} of the {rows.sum():,} rows."
        )
    smaller = np.fmin(table["exposed"], table["size"] - table["exposed"]).fillna(table["size"] / 2)
    if strata.sample.spec.exposure_time is None and (share := weight[smaller < _THIN].sum()) > 0.1:
        yield (
            f"Strata with fewer than {_THIN} rows on a side of the comparison carry {share:.0%} of the "
            "weight, and their standard errors are unreliable. Use fewer strata, or read the regression."
        )


def _weights(table: pd.DataFrame, weights: Weighting | Mapping[str, float]) -> pd.Series:
    if not isinstance(weights, str):
        return _standard(table.index, weights)
    if weights not in get_args(Weighting):
        choices = listing([*get_args(Weighting), "a standard population"], word="or")
        raise CovaryError(f"There are no weights named {weights}. Choose {choices}.")
    if weights == "balance" and table["exposed"].isna().all():
        raise CovaryError("Weights n₁n₀/(n₁ + n₀) need an exposure with groups. Choose other weights.")
    return {
        "inverse_variance": 1 / table["std_error"] ** 2,
        "size": table["size"],
        "balance": table["exposed"] * (1 - table["exposed"] / table["size"]),
    }[weights]


def _standard(names: pd.Index, population: Mapping[str, float]) -> pd.Series:
    given = pd.to_numeric(pd.Series(population).rename(str), errors="coerce").astype(float)
    if set(given.index) != set(names):
        raise CovaryError(
            f"A standard population needs a number for each stratum and no other: {listing(names, 20)}."
        )
    if not (np.isfinite(given).all() and (given >= 0).all() and given.any()):
        raise CovaryError("A standard population needs numbers of zero or more, and not all zero.")
    return given.reindex(names)


def cochran_q(strata: StratumEstimates) -> JointTest:
    """Cochran's Q, as the Wald test that all the estimates are equal."""
    table = strata.table
    used = (np.isfinite(table["estimate"] + table["std_error"]) & (table["std_error"] > 0)).to_numpy()
    errors, df = table["std_error"].to_numpy()[used], int(used.sum()) - 1
    values, vectors = np.linalg.eigh(strata.covariance[np.ix_(used, used)] / np.outer(errors, errors))
    if df < 1 or values[0] < 1e-10:  # singular with fewer clusters than strata
        return chi_square_test(np.nan, df, "Cochran's Q")
    whiten = (vectors / np.sqrt(values)).T / errors
    estimates, ones = whiten @ table["estimate"].to_numpy()[used], whiten.sum(axis=1)
    scatter = estimates - ones * (ones @ estimates) / (ones @ ones)
    if strata.sample.spec.weights:
        f, left = float(scatter @ scatter) / df, float(table["df"].max())
        return JointTest(f, df, left, float(special.fdtrc(df, left, f)), "Wald F")
    return chi_square_test(scatter @ scatter, df, "Cochran's Q")


def best_allocation(strata: StratumEstimates, weights: pd.Series, total: float | None = None) -> pd.DataFrame:
    """The stratum sizes nₖ ∝ wₖ√Vₖ, with Vₖ = nₖseₖ², that make the weighted mean most precise.

    The columns `present` and `best` each spread `total` (by default the present size) over the strata that
    have a weight and a variance; `.attrs` gives the standard error that each would lead to.
    """
    if strata.sample.spec.weights:
        raise CovaryError(
            "A future sample cannot be planned from a survey in this way: its precision depends on the "
            "weights and sampling units, and not only on the number of rows."
        )
    if cluster := strata.sample.spec.cluster:
        raise CovaryError(
            f"A future sample cannot be planned in this way when rows share a value of {cluster}: its "
            "precision depends on the number of those clusters, and not only on the number of rows."
        )
    table = strata.table.assign(weight=weights)
    table = table[(table["weight"] > 0) & np.isfinite(table["std_error"]) & (table["std_error"] > 0)]
    total = table["size"].sum() if total is None else total
    if table.empty:
        raise CovaryError("No stratum has a standard error to plan from. Use fewer, larger strata.")
    if not 0 < total < np.inf:
        raise CovaryError(f"The size of a future sample must be above zero, not {total}.")
    weight, variance = table["weight"] / table["weight"].sum(), table["size"] * table["std_error"] ** 2
    plans = pd.DataFrame({"present": table["size"], "best": weight * np.sqrt(variance)})
    plans *= total / plans.sum()
    result = pd.DataFrame({"weight": weight, "unit_variance": variance}).join(plans)
    result.attrs = {name: float(np.sqrt((weight**2 * variance / plan).sum())) for name, plan in plans.items()}
    return result
