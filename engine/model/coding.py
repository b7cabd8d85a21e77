"""How one variable becomes columns. A `Coder` remembers its centres, knots and levels for new data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, quantiles
from ..data.dataset import Dataset
from ..data.levels import factor_codes, is_factor
from ..data.words import spelled_as
from ..errors import CovaryError
from ..text import count, listing, plain
from . import shapes
from .spec import ModelSpec, Shape, Variable

MOST_LEVELS = 200


@dataclass(frozen=True)
class Coder:
    """`levels` is empty unless the variable enters as categories. `knots` also holds cut points."""

    variable: Variable
    transforms: tuple[Shape, ...] = ()
    expansion: Shape | None = None
    knots: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    reference: str = ""
    sum_coded: bool = False

    @property
    def is_straight(self) -> bool:
        """Whether one coefficient is a slope in the column's own units, or a multiple of them."""
        return not (self.levels or self.expansion) and all(s.name in shapes.AFFINE for s in self.transforms)

    @property
    def unit(self) -> float:
        """For a straight variable, the step in the column that its coefficient stands for."""
        return float(np.prod([shape.args[0] for shape in self.transforms if shape.name == "per"]))

    def numbers(self, values: pd.Series) -> Floats:
        try:
            numbers = values.to_numpy(dtype=float)
        except (TypeError, ValueError):
            raise CovaryError(f"{self.variable.column} takes numbers.", column=self.variable.column) from None
        return shapes.checked_transform(numbers, self.transforms, self.variable)

    def categories(self, values: pd.Series) -> tuple[Ints, Sequence[str]]:
        """Each value's place among the categories, or −1; and their names."""
        if self.knots:
            return np.searchsorted(self.knots, self.numbers(values)), shapes.interval_names(self.knots)
        if len(values) == 1 and not self.transforms:  # a value to set, of which views ask for hundreds
            return np.zeros(1, int), [plain(values.iloc[0])]
        if is_factor(values.dtype):
            return values.array.codes, values.dtype.categories.tolist()
        return factor_codes(pd.Series(self.numbers(values)) if self.transforms else values)

    def level_codes(self, values: pd.Series) -> Ints:
        """Each value's place in `levels`."""
        codes, names = self.categories(values)
        known = {level: place for place, level in enumerate(self.levels)}
        places = np.array([*(known.get(name, -1) for name in names), -1]).take(codes)
        if (places < 0).any():
            column = self.variable.column
            raise CovaryError(
                f"The model has no rows with {column} = {plain(values.iloc[int(places.argmin())])}. "
                f"Its levels are {listing(self.levels)}.",
                column=column,
            )
        return places

    def coded_levels(self, every_level: bool) -> list[str]:
        return [level for level in self.levels if every_level or level != self.reference]

    def names(self, every_level: bool = False) -> list[str]:
        if self.levels:
            return [f"{self.variable.name}[{level}]" for level in self.coded_levels(every_level)]
        if self.expansion is None:
            return [self.variable.name]
        inner = Variable(self.variable.column, self.variable.shapes[:-1]).name
        if self.expansion.name == "poly":
            return [inner, *(f"{inner}^{power}" for power in range(2, int(self.expansion.args[0]) + 1))]
        if self.expansion.name == "rcs":
            return [inner + "'" * order for order in range(len(self.knots) - 1)]
        return [f"{inner}[{segment}]" for segment in shapes.interval_names(self.knots)]

    def columns(self, values: pd.Series, every_level: bool = False) -> list[Floats]:
        """The columns that `names` names. `every_level` gives the reference level an indicator too."""
        if self.levels:
            codes = self.level_codes(values)
            minus = (codes == self.levels.index(self.reference)) if self.sum_coded and not every_level else 0
            places = map(self.levels.index, self.coded_levels(every_level))
            return [(codes == place).view(np.int8) - minus for place in places]
        x = self.numbers(values)
        if self.expansion is None:
            return [x]
        if self.expansion.name == "poly":
            powers = range(1, int(self.expansion.args[0]) + 1)
            return [shapes.checked_transform(x, [Shape("power", (p,))], self.variable) for p in powers]
        basis = shapes.restricted_cubic if self.expansion.name == "rcs" else shapes.linear_spline
        return basis(x, self.knots)


def learn(variable: Variable, data: Dataset, analysed: pd.Series, spec: ModelSpec) -> Coder:
    """Centres and knots come from the observed values of all prepared rows, as in R; levels from the rows
    analysed. A survey's quantile groups are its population's."""
    column, kind = variable.column, data.kinds[variable.column]
    transforms, expansion = shapes.split(variable)
    as_levels = expansion is not None and expansion.name in ("factor", "cut", "quantiles")
    if kind == "date" and variable.shapes != (Shape("factor"),):
        message = f"{column} holds dates. Make a number from it first, such as the days since another date."
        raise CovaryError(message, column=column, ways_out=("remove",))
    if kind == "text" and not variable.shapes:
        raise CovaryError(
            f"{column} is read as text: an identifier, or numbers with cells that are not numbers. Remove it "
            "from the model, or fix it or set its type on the Data or Prepare page.",
            column=column,
            ways_out=("remove",),
        )
    if kind != "numeric":
        if variable.shapes not in ((), (Shape("factor"),)):
            raise shapes.refusal(variable, f"{variable.name} needs numbers, but {column} holds categories.")
        return _with_levels(Coder(variable), analysed, spec, data)
    if not variable.shapes:
        return Coder(variable)
    everywhere = data.observed(column).to_numpy()
    coder = Coder(variable, shapes.settle(transforms, everywhere), expansion)
    if expansion is not None and expansion.name != "factor":
        values = shapes.transform(everywhere, coder.transforms)
        known = np.isfinite(values)
        weights = np.nan_to_num(data[spec.weights].to_numpy()[known]) if spec.weights else None
        knots = _knots(variable, expansion, values[known], coder.numbers(analysed), weights)
        coder = replace(coder, knots=tuple(map(float, knots)))
    return _with_levels(coder, analysed, spec, data) if as_levels else coder


def _knots(
    variable: Variable, shape: Shape, values: Floats, analysed: Floats, weights: Floats | None
) -> Floats:
    args = np.unique(shape.args) if shape.args else np.array([4.0])

    def whole(fewest: int, most: int, what: str) -> int:
        if len(args) > 1 or args[0] not in range(fewest, most + 1):
            raise shapes.refusal(variable, f"{variable.name} needs {what} from {fewest} to {most}.")
        return int(args[0])

    if shape.name == "quantiles":
        groups = whole(2, 20, "a number of groups")
        return np.unique(quantiles(values, groups, weights))
    knots: Floats
    if shape.name == "poly":
        knots, enough = np.empty(0), whole(1, 12, "a degree") < len(pd.unique(analysed))
    elif shape.name == "rcs" and len(args) < 3:
        knots = shapes.harrell_knots(values, whole(3, 7, "a number of knots"))
        enough = len(knots) >= 3
    else:
        knots, enough = args, True
    if not enough:
        distinct = count(len(pd.unique(analysed)), "distinct value")
        raise CovaryError(
            f"{variable.column} has {distinct}, too few for {variable.name}. Use a simpler shape.",
            column=variable.column,
            ways_out=("unshape", "as_factor"),
        )
    return knots


def _with_levels(coder: Coder, analysed: pd.Series, spec: ModelSpec, data: Dataset) -> Coder:
    column = coder.variable.column
    if not coder.knots and (analysed.dtype != "category" or len(analysed.array.categories) > 10):
        check_level_count(analysed)
    codes, names = coder.categories(analysed)
    levels = tuple(name for name, size in zip(names, np.bincount(codes), strict=False) if size)
    if len(levels) < 2:
        raise CovaryError(
            f"{coder.variable.name} has one level, {levels[0]}, in the {count(len(analysed), 'row')} "
            "analysed, so there is nothing to compare. Remove it from the model, or bring back other rows.",
            column=column,
            ways_out=("remove", "unshape") if coder.knots else ("remove",),
        )
    reference = level_named(dict(spec.reference).get(column, levels[0]), column, data)
    if reference not in levels:
        raise CovaryError(
            f"The reference level {reference} of {column} is in none of the rows analysed. "
            f"Choose {listing(levels, word='or')}.",
            column=column,
            ways_out=("unshape",),
        )
    return replace(coder, levels=levels, reference=reference, sum_coded=column in spec.sum_coded)


def level_named(value: object, column: str, data: Dataset) -> str:
    """A level given by its name, in any spelling, or by its code where the column came with value labels."""
    codes, name = data.codes.get(column, {}), plain(value)
    if name not in codes:
        name = next((level for level, code in codes.items() if plain(float(code)) == name), name)
    return spelled_as(name, data[column].dtype.categories) if data.kinds[column] == "factor" else name


def check_level_count(values: pd.Series) -> None:
    """Refuse identifiers and other columns with too many values to be categories."""
    column, distinct = str(values.name), values.nunique()
    if distinct > MOST_LEVELS or (distinct > 10 and distinct > 0.9 * len(values)):
        why = f"the limit is {MOST_LEVELS} levels" if distinct > MOST_LEVELS else "almost every row differs"
        raise CovaryError(
            f"{column} has {distinct:,} different values in {count(len(values), 'row')}, too many for "
            f"categories: {why}. If it is an identifier, remove it (or cluster the errors by it). "
            "If it is a measurement, make it numeric.",
            column=column,
            ways_out=("remove", "unshape") if values.dtype == float else ("remove",),
        )
