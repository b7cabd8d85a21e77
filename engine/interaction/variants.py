"""The same interaction in other models: re-centred, in groups, by a third variable, on the other scale."""

from dataclasses import replace

import numpy as np

from ..errors import CovaryError
from ..fitting import fit_alike, fit_regrouped
from ..model import shapes
from ..model.fit import Fit
from ..model.spec import ModelSpec, Shape, Variable
from ..text import count

_FEW_VALUES = 5


def can_centre(fit: Fit, column: str) -> bool:
    """Whether the column is a measurement whose terms all vanish at one value: not a spline or categories."""
    variables = [variable for variable in fit.spec.variables if variable.column == column]
    expansion = fit.layout.coder(column).expansion
    return len(variables) == 1 and not fit.groups(column) and (not expansion or expansion.name == "poly")


def _uncentred(fit: Fit, column: str) -> list[Shape]:
    """The column's transforms, less any centring among the last steps that only shift or rescale it."""
    transforms = fit.layout.coder(column).transforms
    bent = max((at + 1 for at, shape in enumerate(transforms) if shape.name not in shapes.AFFINE), default=0)
    return [*transforms[:bent], *(shape for shape in transforms[bent:] if shape.name == "per")]


def centred_at(fit: Fit, column: str, value: float) -> ModelSpec:
    """The specification with the column's terms zero at `value`, given in its own units."""
    transforms, expansion = _uncentred(fit, column), fit.layout.coder(column).expansion
    centre = shapes.checked_transform(np.array([value], float), transforms, fit.spec.variable(column))[0]
    steps = (*transforms, Shape("center", (float(f"{centre:.12g}"),)), *([expansion] if expansion else []))
    return fit.spec.reshaping(Variable(column, steps))


def origin(fit: Fit, column: str) -> float:
    """The value of the column at which its terms are zero now: 0 if it is plain, 1 if it is logged."""
    return float(shapes.untransform(np.zeros(1), fit.layout.coder(column).transforms)[0])


def _is_measured(fit: Fit, column: str) -> bool:
    return fit.data[column].dtype == float and not (column in fit.spec.predictors and fit.groups(column))


def is_cut(fit: Fit, column: str) -> bool:
    """Whether the column has too many values for each to be a group."""
    if not _is_measured(fit, column):
        return False
    values = fit.data[column]
    return any(values.loc[rows].nunique() > _FEW_VALUES for rows in (fit.rows[:500], fit.rows))


def absorbing_slope(fit: Fit, exposure: str) -> str | None:
    """The column of a random slope, if the exposure is fixed within people. Their own slopes then absorb
    whatever the model lacks of the two's product, and the exposure's estimate is no longer an average."""
    time, person = fit.spec.random_slope, fit.spec.random_group
    if time is None or fit.frame.groupby(person, observed=True)[exposure].nunique().max() > 1:
        return None
    return time


def in_groups(fit: Fit, exposure: str, modifier: str, parts: int = 3) -> Fit:
    """With the exposure's effect free to differ between groups of the modifier.

    A measurement is cut at quantiles, and keeps any term of its own, so that the cut costs no adjustment.
    """
    variable, values = fit.spec.variable(modifier), fit.data[modifier]
    if is_cut(fit, modifier):
        if modifier == absorbing_slope(fit, exposure):
            raise CovaryError(
                f"{modifier} cannot be cut into groups: people's own slopes on it would absorb the "
                f"differences between them. Read the effects at chosen values of {modifier} on Interactions."
            )
        variable = Variable(modifier).then("quantiles", parts)
    elif _is_measured(fit, modifier) and values.loc[fit.rows].nunique() != 2:
        variable = Variable(modifier).then("factor")
    # Put first, the groups are what the column stands for; any other term of it only adjusts.
    terms = [(variable,), *fit.spec.uncrossing(exposure, modifier).terms]
    own = [each for each in fit.spec.variables if each.column == exposure]  # x + x^2 has two
    crossings = [*((each,) for each in own), *((each, variable) for each in own)]
    return fit_regrouped(fit, fit.spec.with_terms([*terms, *crossings]))


def on_other_scale(fit: Fit) -> Fit:
    """A linear model with its outcome logged or, if that is transformed already, as it is.

    An outcome with zeros becomes log(y + 1).
    """
    plain = Variable(fit.spec.outcome.column)
    if any(shape.name not in shapes.AFFINE for shape in fit.spec.outcome.shapes):
        return fit_alike(fit, replace(fit.spec, outcome=plain))
    values = fit.frame[plain.column].dropna().to_numpy()
    if negative := int((values < 0).sum()):
        raise CovaryError(
            f"{plain.column} is negative in {count(negative, 'row')}, so it has no log scale. If it is a "
            "change, compute the percent change on the Prepare page and use that as the outcome."
        )
    shifted = plain if values.all() else plain.then("shift", 1)
    return fit_alike(fit, replace(fit.spec, outcome=shifted.then("log")))
