"""Linearity: whether a four-knot spline of a numeric predictor would change the fit."""

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats
from ..errors import CovaryError
from ..inference.contrasts import holm
from ..model import shapes
from ..model.coding import learn
from ..model.fit import Fit
from ..model.spec import Variable
from ..text import listing
from .check import Check, against_limit, beside, chance_level, unjudged, verdict_of, worst_first
from .residuals import EXACT_FIT, main_terms, numeric_predictors
from .score_tests import ScoreTests

KNOTS = 4


def shift_limit(fit: Fit) -> tuple[float, str]:
    """The smallest shift that matters, and its unit. On a log scale it puts ratios out by about 10%."""
    return (0.07, "residual SD") if fit.family.outcome == "measurement" else (0.1, f"in {fit.scale.linear}")


def inner_variable(fit: Fit, column: str) -> Variable:
    """The number on which the column's shape is built: `log(x)` for `poly(log(x), 2)`, `x` for `x + x^2`."""
    inner = (Variable(column, shapes.split(term[0])[0]) for term in main_terms(fit, column))
    return min(inner, key=lambda variable: len(variable.shapes), default=Variable(column))


def _bends(fit: Fit, column: str) -> Floats | None:
    """A spline's curved columns or, with too few values for knots, powers; `None` for a spline."""
    coders = [fit.layout.coders[term[0]] for term in main_terms(fit, column)]
    if any(c.expansion and c.expansion.name == "rcs" and len(c.knots) >= KNOTS for c in coders):
        return None
    variable, values = inner_variable(fit, column), fit.frame[column]
    try:
        return np.array(learn(variable.then("rcs", KNOTS), fit.data, values, fit.spec).columns(values)[1:])
    except CovaryError:
        x = learn(variable, fit.data, values, fit.spec).numbers(values)
        x = (x - x.mean()) / (x.std() or 1)
        return np.array([x * x, x * x * x])


def linearity_tests(fit: Fit) -> pd.DataFrame:
    """By numeric predictor: the spline's `df`, `p_value`, `p_holm`, the `shift` that it makes to the fit, and
    whether it is `flagged`. A predictor that leaves a spline nothing to add has a `df` of 0."""
    names = [name for name in numeric_predictors(fit) if main_terms(fit, name)]
    table = pd.DataFrame({"df": 0, "p_value": np.nan, "shift": 0.0}, pd.Index(names, name="predictor"))
    probe = ScoreTests(fit)
    for place, name in enumerate([] if fit.fits_exactly else names):
        progress.report(place / len(names))
        if (bends := _bends(fit, name)) is not None:
            added = probe.adding(bends)
            table.loc[name] = added.df, added.p_value, added.shift
    table.insert(2, "p_holm", holm(table["p_value"].to_numpy()))
    return table.assign(
        flagged=(table["p_holm"] < chance_level(fit)) & (table["shift"] >= shift_limit(fit)[0])
    )


def check_linearity(fit: Fit) -> Check:
    if fit.fits_exactly:
        return unjudged("linearity", EXACT_FIT)
    table = worst_first(linearity_tests(fit), "shift")
    if table.empty:
        return Check("linearity", "fine", "No predictor enters as a number with more than two values.")
    if not table["df"].any() and fit.df_residual < KNOTS - 1:
        return unjudged("linearity", "There are too few rows to try a spline.")
    if not table["df"].any():
        return Check("linearity", "fine", "A spline has nothing to add to the present shapes.", table=table)
    (limit, unit), shift = shift_limit(fit), table["shift"].iloc[0]
    bent, large = tuple(table.index[table["flagged"]]), tuple(table.index[table["shift"] >= limit])
    verdict, label = verdict_of(bool(large), bool(bent)), fit.data.label(table.index[0])
    moved = f"{beside(shift, limit, 3 if shift < 0.1 else 2)} {unit} (root mean square)"
    most = ", which bends most," if not large and (table["df"] > 0).sum() > 1 else ""
    seen = f"A spline of {label}{most} moves the fit by {moved}"
    if bent:
        seen = f"The model misses a bend in {listing(map(fit.data.label, bent), 3)}. {seen}"
    return Check("linearity", verdict, seen + against_limit(verdict, f"{limit}"), bent or large, table)
