"""The arithmetic of shapes: one-to-one transforms, splines and their knots."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import get_args

import numpy as np

from ..arrays import Floats
from ..errors import CovaryError
from ..text import count
from .spec import Shape, Transform, Variable

LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}
AFFINE = ("shift", "center", "per")

_Pair = tuple[Callable[..., Floats], Callable[..., Floats]]
_TRANSFORMS: dict[str, _Pair] = {
    "shift": (np.add, np.subtract),
    "center": (np.subtract, np.add),
    "per": (np.divide, np.multiply),
    "log": (np.log, np.exp),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, lambda x: 10.0**x),
    "sqrt": (np.sqrt, lambda x: np.maximum(x, 0) ** 2),
    "power": (np.power, lambda x, p: x if p == 1 else np.maximum(x, 0) ** (1 / p)),
}
# The fewest and most arguments of each shape.
_ARITY = {"shift": (1, 1), "center": (0, 1), "per": (1, 1), "power": (1, 1), "poly": (1, 1), "rcs": (0, 20)}
_ARITY |= {"lspline": (1, 50), "cut": (1, 199), "quantiles": (1, 1)}


def split(variable: Variable) -> tuple[tuple[Shape, ...], Shape | None]:
    """A variable's transforms, and the expansion that ends it, if any."""
    for place, shape in enumerate(variable.shapes, 1):
        fewest, most = _ARITY.get(shape.name, (0, 0))
        if not fewest <= len(shape.args) <= most:
            wanted = count(most, "number") if fewest == most else f"{fewest} to {most} numbers"
            raise refusal(variable, f"{shape.name} takes {wanted} after the column, in {variable.name}.")
        if not all(arg == 0 or 1e-100 < abs(arg) < 1e100 for arg in shape.args):
            raise refusal(variable, f"{variable.name} holds a number too large or too small to compute with.")
        if shape.name in ("per", "power") and shape.args[0] == 0:
            raise refusal(variable, f"{variable.name} needs a number other than 0.")
        if shape.name not in get_args(Transform):
            if place < len(variable.shapes):
                raise refusal(variable, f"{shape.name} must be the outermost function in {variable.name}.")
            return variable.shapes[:-1], shape
    return variable.shapes, None


def refusal(variable: Variable, message: str) -> CovaryError:
    return CovaryError(message, column=variable.column, ways_out=("unshape",))


def transform(values: Floats, shapes: Sequence[Shape]) -> Floats:
    """Apply transforms whose centres are settled. A value outside a domain is not finite afterwards."""
    with np.errstate(all="ignore"):
        for shape in shapes:
            values = _TRANSFORMS[shape.name][0](values, *shape.args)
    return values


def untransform(values: Floats, shapes: Sequence[Shape]) -> Floats:
    with np.errstate(all="ignore"):
        for shape in reversed(shapes):
            values = _TRANSFORMS[shape.name][1](values, *shape.args)
    return values


def settle(shapes: Sequence[Shape], values: Floats) -> tuple[Shape, ...]:
    """Write the mean into each `center` that has no value of its own."""
    settled: list[Shape] = []
    for shape in shapes:
        if shape == Shape("center"):
            inner = transform(values, settled)
            usable = inner[np.isfinite(inner)]
            shape = Shape("center", (float(usable.mean()) if len(usable) else 0.0,))
        settled.append(shape)
    return tuple(settled)


def checked_transform(values: Floats, shapes: Sequence[Shape], variable: Variable) -> Floats:
    """`transform`, refusing values for which it has no answer."""
    result = transform(values, shapes)
    if not len(result) or -1e100 < result.min() <= result.max() < 1e100:
        return result
    bad, column = ~(np.abs(result) < 1e100), variable.column
    if not (np.abs(values[bad]) < 1e100).any() or np.isfinite(result[bad]).all():
        raise CovaryError(
            f"{variable.name} is infinite or too large to compute with in {count(int(bad.sum()), 'row')}. "
            "Set those values to missing, or filter them out.",
            column=column,
            ways_out=("remove",),
        )
    raise CovaryError(
        f"{variable.name} is undefined in {count(int(bad.sum()), 'row')}, where {column} is as low as "
        f"{values[bad].min():g}: it needs positive values. Add a constant first, filter those rows out, "
        f"or use {column} as it is.",
        column=column,
        ways_out=("unshape", "shift"),
    )


def harrell_knots(values: Floats, wanted: int) -> Floats:
    """The 3 to 7 knots of `Hmisc::rcspline.eval`, with its rules for small samples and for a tied end."""
    inner, ends = np.sort(values), []
    starts = np.flatnonzero(np.r_[True, inner[1:] != inner[:-1], True])
    distinct, counts = inner[starts[:-1]], np.diff(starts)
    if len(distinct) - 2 <= wanted:
        return distinct[1:-1]
    heavy = counts >= 0.05 * len(values)
    tied_low, tied_high = (False, False) if heavy[1:-1].any() else (heavy[0], heavy[-1])
    if tied_low:
        ends, inner = [distinct[1]], inner[inner > distinct[1]]
    if tied_high:
        ends, inner = [*ends, distinct[-2]], inner[inner < distinct[-2]]
    left = wanted - len(ends)
    outer = {3: 0.1, 7: 0.025}.get(wanted, 0.05)
    shares = np.linspace(outer if left > 2 else 0.5, 1 - outer, left)
    knots = np.quantile(inner, shares)
    if len(np.unique(knots)) < min(left, 3):
        knots = np.quantile(distinct, shares)
    if left > 1 and 5 <= len(inner) < 100:
        knots[0], knots[-1] = knots[0] if tied_low else inner[4], knots[-1] if tied_high else inner[-5]
    return np.unique([*ends, *knots])


def restricted_cubic(x: Floats, knots: Sequence[float]) -> list[Floats]:
    """Harrell's basis: x, then cubic pieces that are straight beyond the outer knots."""
    last, before = knots[-1], knots[-2]

    def cube(knot: float) -> Floats:
        past = np.maximum(x - knot, 0)
        return past * past * past / (last - knots[0]) ** 2

    at_before, at_last = cube(before) / (last - before), cube(last) / (last - before)
    return [x, *(cube(k) - at_before * (last - k) + at_last * (before - k) for k in knots[:-2])]


def linear_spline(x: Floats, knots: Sequence[float]) -> list[Floats]:
    """A basis whose coefficients are the slopes of the segments."""
    later = (np.clip(x, low, high) - low for low, high in pairwise([*knots, np.inf]))
    return [np.minimum(x, knots[0]), *later]


def interval_names(points: Sequence[float]) -> tuple[str, ...]:
    """Names of the intervals around cut points; each includes its upper limit."""
    digits = next(d for d in range(6, 19) if len({f"{p:.{d}g}" for p in points}) == len(points))
    edges = [f"{point:.{digits}g}" for point in points]
    return (f"≤{edges[0]}", *(f">{low} to {high}" for low, high in pairwise(edges)), f">{edges[-1]}")
