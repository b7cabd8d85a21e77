"""Rows of the model matrix with some columns set to chosen values and the others averaged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..inference.exposure_effect import averaging_shares
from ..model.fit import Fit
from ..model.pooling import mean, pooled
from ..model.spec import Term


@dataclass(frozen=True, eq=False)
class Margins:
    """The raw columns of `terms`, averaged over `rows`, as a function of the values of `columns`.

    A raw column is a product, so its mean is the part that is set times the mean of the rest. The rows are
    therefore read once, however many values are asked for.
    """

    fit: Fit
    columns: tuple[str, ...]
    terms: tuple[Term, ...]
    rows: Mask | None = None

    @classmethod
    def of(cls, fit: Fit, *columns: str) -> "Margins":
        """For whole predictions. Rows at an infinite coefficient have no part in the mean."""
        return cls(fit, columns, fit.layout.terms, fit.free_rows if fit.infinite_levels else None)

    def _products(self, frame: pd.DataFrame) -> Iterator[tuple[int, Any]]:
        """Each raw column's place, and the product of those of its parts that `frame` has."""
        layout = self.fit.layout
        for term in self.terms:
            blocks: list[Any] = []
            for variable in reversed(term):  # the first variable varies fastest
                coder, full = layout.coders[variable], (term, variable) in layout.every_level
                if variable.column in frame:
                    blocks.append(coder.columns(frame[variable.column], full))
                else:
                    blocks.append([1.0] * len(coder.names(full)))
            for place, parts in zip(layout.places([term]), product(*blocks), strict=True):
                yield place, reduce(np.multiply, parts, 1.0)

    @cached_property
    @pooled(mean)
    def _rest(self) -> Floats:
        used = {variable.column for term in self.terms for variable in term} - set(self.columns)
        frame = self.fit.frame[list(used)]
        means = np.zeros(len(self.fit.layout.columns))
        rows = slice(None) if self.rows is None or not used else self.rows
        shares = averaging_shares(self.fit, used)[rows]
        for place, values in self._products(frame[rows]):
            means[place] = np.average(values, weights=shares) if np.ndim(values) else values
        return means

    def weights(self, values: Mapping[str, Any]) -> Floats:
        """(points, raw columns). Each value is one for all points, or a sequence with one per point."""
        arrays = np.broadcast_arrays(*(np.atleast_1d(values[column]) for column in self.columns))
        frame = pd.DataFrame(dict(zip(self.columns, arrays, strict=True)))
        result = np.zeros((len(frame), len(self._rest)))
        for place, part in self._products(frame):
            result[:, place] = part * self._rest[place]
        return result

    def gradients(self, values: Mapping[str, Any], against: Mapping[str, Any] | None = None) -> Floats:
        """Of the linear predictor at `values`, less that at `against`; NaN where the data cannot tell."""
        return self.fit.gradient_of(self.weights(values) - (self.weights(against) if against else 0))
