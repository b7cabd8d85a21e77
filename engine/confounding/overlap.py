"""Overlap: where the exposure groups share covariate values, so that adjustment need not extrapolate."""

from dataclasses import dataclass

from .. import progress
from ..arrays import Mask
from ..data.steps import FilterRows
from ..explore.groups import has_few_values
from ..inference.comparison import compared_rows
from .change_in_estimate import ChangeInEstimate


@dataclass(frozen=True, eq=False)
class Overlap:
    """One covariate among the two groups compared, whose rows are `sides`.

    `shared` is the range of a `numeric` covariate that both have, or their common levels; empty if none.
    `outside` counts each group's rows beyond it, and `removed` all the rows analysed that are, which takes in
    any other groups of the exposure. Of an `imputed` covariate only the observed values count.
    """

    column: str
    numeric: bool
    sides: tuple[Mask, Mask]
    shared: tuple[float | str, ...]
    outside: tuple[int, ...]
    removed: int
    imputed: bool

    @property
    def share_outside(self) -> float:
        return sum(self.outside) / sum(int(side.sum()) for side in self.sides)

    @property
    def worst_share(self) -> float:
        """The larger of the two groups' shares outside, so that a large group cannot hide a small one's."""
        return max(rows / int(side.sum()) for rows, side in zip(self.outside, self.sides, strict=True))

    @property
    def restriction(self) -> FilterRows | None:
        """The step that keeps only the shared values, if that would change anything and leave something.
        It would drop the rows whose value is imputed, so then there is none."""
        if self.imputed or not (self.shared and any(self.outside)):
            return None
        return FilterRows(self.column, "between" if self.numeric else "in", self.shared)


def covariate_overlap(change: ChangeInEstimate) -> list[Overlap]:
    """Each covariate, the worst overlap first. Empty for a numeric exposure, which has no groups."""
    estimand = change.conditional
    fit, compared = estimand.fit, estimand.compared
    if not fit.groups(compared.column):
        return []
    sides = compared_rows(fit, compared)
    found = []
    for column in progress.each(estimand.covariates):
        values = fit.frame[column]
        known = values.notna().to_numpy()
        low, high = (side & known for side in sides)
        numeric = values.dtype == float and not (_as_levels(change, column) or has_few_values(values, 2))
        if numeric:
            ends = max(values[low].min(), values[high].min()), min(values[low].max(), values[high].max())
            shared = tuple(map(float, ends)) if ends[0] <= ends[1] else ()
            inside = values.between(*ends).to_numpy()
        else:
            common = set(values[low].unique()) & set(values[high].unique())
            shared = tuple(each for each in values.drop_duplicates().sort_values().tolist() if each in common)
            inside = values.isin(shared).to_numpy()
        outside = tuple(fit.sample.count(side & ~inside) for side in (low, high))
        removed = fit.sample.count(known & ~inside)
        found.append(Overlap(column, numeric, (low, high), shared, outside, removed, values.hasnans))
    return sorted(found, key=lambda each: -each.worst_share)


def _as_levels(change: ChangeInEstimate, column: str) -> bool:
    spec = change.conditional.fit.spec
    return column in spec.strata or spec.variable(column).has("factor")
