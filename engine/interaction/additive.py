"""Interaction on the additive scale, for models whose effects are ratios."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ..analysis import CASE_CONTROL, StudyDesign
from ..arrays import Floats
from ..errors import CovaryError
from ..inference.comparison import Comparison, Value
from ..inference.contrasts import JointTest, contrast, contrasts
from ..model.estimates import Estimate
from ..model.fit import Fit
from ..model.scenario import standardised_means
from .effects import Modification, modification
from .margins import Margins


@dataclass(frozen=True, eq=False)
class Reri:
    """`cells` is indexed by exposure and modifier value, in the order 00, 10, 01, 11; 00 has the lowest risk.

    It holds the log of each cell's `ratio` to that one and, where there is one, its standardised `mean`.
    """

    reri: Estimate
    attributable: Estimate
    cells: pd.DataFrame
    ratio: str
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Differences:
    """The exposure's standardised risk or rate difference by modifier value, and the test that all agree."""

    effects: pd.DataFrame
    test: JointTest


def has_risks(fit: Fit, design: StudyDesign) -> bool:
    """Whether predictions have a level of their own, rather than only ratios to one another."""
    return fit.supports("means") and (design not in CASE_CONTROL or not fit.response.event)


def _means(found: Modification, cells: Sequence[tuple[Value, Value]]) -> tuple[Floats, Floats]:
    """The standardised mean at each (exposure, modifier) pair, and its gradient."""
    return standardised_means(found.fit, [{found.compared.column: x, found.modifier: m} for x, m in cells])


def differences(found: Modification, at: Sequence[object] | None = None) -> Differences:
    """Between the two exposure values of the comparison, never per unit: risk is not straight in it."""
    fit, values = found.fit, found.values(at)
    fit.require("risk_contrasts")
    ends = (found.compared.low, found.compared.high)
    means, gradients = _means(found, [(end, value) for value in values.values() for end in ends])
    gaps, slopes = means[1::2] - means[::2], gradients[1::2] - gradients[::2]
    # A level whose risk is held at 0 or 1 has a difference of zero with no error, which is no estimate.
    known = np.isfinite(gaps) & np.isfinite(found.gradients(list(values.values()))).all(axis=1)
    gaps, slopes = np.where(known, gaps, np.nan), np.where(known[:, None], slopes, np.nan)
    return Differences(contrasts(fit, slopes, list(values), gaps), found.equality(gaps, slopes))


def reri(
    fit: Fit,
    exposure: str | Comparison,
    modifier: str,
    at: Sequence[object] | None = None,
    *,
    level: object = None,
    between: Sequence[object] | None = None,
    design: StudyDesign = "observational",
) -> Reri:
    """RERI = R₁₁ − R₁₀ − R₀₁ + 1 and the attributable proportion RERI/R₁₁, by the delta method.

    `at` gives the modifier's two values. Those of a measurement, and of a numeric exposure, default to the
    quartiles.
    """
    fit.require("risk_contrasts")
    found = modification(fit, exposure, modifier, level, between)
    values, compared = list(found.values(at).items()), found.compared
    if at is None and not found.groups and len(values) == 3:
        del values[1]
    if len(values) != 2:
        raise CovaryError(f"RERI compares two values of {modifier}, not {len(values)}. Choose which two.")
    ends = [(compared.low_name, compared.low), (compared.high_name, compared.high)]
    names, cells = zip(*(zip(e, m, strict=True) for m, e in product(values, ends)), strict=True)
    risks = has_risks(fit, design)
    logs, gradients = _log_means(found, cells) if risks else _log_ratios(found, cells)
    if not np.isfinite(logs).all() or np.isnan(found.gradients([value for _, value in values])).any():
        raise CovaryError(
            f"RERI needs all four combinations of {compared.column} and {modifier}, and one has no estimate: "
            "it is empty, or its outcome does not vary. Choose other values, or merge levels."
        )
    # The lowest cell becomes 00: each bit of a place says which value one variable has.
    order = np.arange(4) ^ int(logs.argmin())
    relative, gradients = logs[order] - logs.min(), gradients[order] - gradients[order[0]]
    ratios, signs = np.exp(relative), np.array([1, -1, -1, 1])
    excess, slope = float(signs @ ratios), (signs * ratios) @ gradients
    index = pd.MultiIndex.from_tuples([names[place] for place in order], names=[compared.column, modifier])
    table = contrasts(fit, gradients, index, relative)
    ratio = fit.scale.effect
    notes: tuple[str, ...] = ()
    if risks:
        table["mean"], ratio = np.exp(logs[order]), "risk ratio" if fit.scale.mean == "risk" else ratio
    else:
        notes = (f"RERI rests here on the model's {ratio}s, which match true risks only for a rare outcome.",)
    share = contrast(fit, (slope - excess * gradients[3]) / ratios[3], float(excess / ratios[3]))
    return Reri(contrast(fit, slope, excess), share, table, ratio, notes)


def _log_means(found: Modification, cells: Sequence[tuple[Value, Value]]) -> tuple[Floats, Floats]:
    means, gradients = _means(found, cells)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(means), gradients / means[:, None]


def _log_ratios(found: Modification, cells: Sequence[tuple[Value, Value]]) -> tuple[Floats, Floats]:
    found.fit.scale.require_ratios("Without risks, RERI")
    columns = (found.compared.column, found.modifier)
    values = dict(zip(columns, zip(*cells, strict=True), strict=True))
    gradients = Margins.of(found.fit, *columns).gradients(values, dict(zip(columns, cells[0], strict=True)))
    return gradients @ found.fit.parameters, gradients
