"""The model matrix's columns: which term each belongs to, and how to compute it for any data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import CovaryError
from .coding import Coder
from .spec import Term, Variable, term_name

MOST_COEFFICIENTS = 500
MOST_CELLS = 125_000_000  # a matrix of 1 GB, of which a fit and its analyses need about five


@dataclass(frozen=True)
class Column:
    """One coefficient. `parts` gives, per variable of the term, its level or the number of its column."""

    name: str
    term: Term
    parts: tuple[str | int, ...]


@dataclass(frozen=True, eq=False)
class Layout:
    """The intercept is the empty term. `every_level` lists the (term, factor) pairs coded in full."""

    terms: tuple[Term, ...]
    coders: Mapping[Variable, Coder]
    every_level: frozenset[tuple[Term, Variable]]

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        coders: Mapping[Variable, Coder],
        intercept: bool,
        absorbed: bool,
        rows: int,
    ) -> "Layout":
        """By R's rule, a factor loses a level only where the rest of its term is in the model already."""
        full: set[tuple[Term, Variable]] = set()
        has_constant = intercept or absorbed
        for place, term in enumerate(terms):
            for variable in (variable for variable in term if coders[variable].levels):
                rest = set(term) - {variable}
                if not (any(rest <= set(earlier) for earlier in terms[:place]) if rest else has_constant):
                    full.add((term, variable))
                    has_constant |= not rest
        widths = {t: prod(len(coders[v].names((t, v) in full)) for v in t) for t in terms}
        most = min(MOST_COEFFICIENTS, MOST_CELLS // rows)
        if (total := sum(widths.values()) + intercept) > most:
            because = "" if most == MOST_COEFFICIENTS else f" with {rows:,} rows"
            widest = max(widths, key=widths.__getitem__)
            raise CovaryError(
                f"The model has {total:,} coefficients; the limit{because} is {most}. "
                f"{term_name(widest)} alone has {widths[widest]:,}. Remove terms or merge levels.",
                column=widest[-1].column,
                ways_out=("drop_products", "remove") if len(widest) > 1 else ("remove",),
            )
        return cls((*([()] if intercept else []), *terms), coders, frozenset(full))

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        columns: dict[str, Column] = {}
        for term in self.terms:
            choices = []
            for variable in term:
                coder, full = self.coders[variable], (term, variable) in self.every_level
                names = coder.names(full)
                choices.append(list(zip(names, coder.coded_levels(full) or range(len(names)), strict=True)))
            for choice in _combinations(choices):
                name = ":".join(name for name, _ in choice) or "Intercept"
                while name in columns:  # a column of the data may be called "Intercept", or "x^2"
                    name += "_"
                columns[name] = Column(name, term, tuple(part for _, part in choice))
        return tuple(columns.values())

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def named(self) -> dict[str, Column]:
        return dict(zip(self.names, self.columns, strict=True))

    def places(self, terms: Iterable[Term]) -> Ints:
        """The columns of these terms, in the matrix's order."""
        return np.array(sorted({at for term in terms for at in self._places.get(frozenset(term), ())}), int)

    @cached_property
    def _places(self) -> dict[frozenset[Variable], list[int]]:
        places: dict[frozenset[Variable], list[int]] = {}
        for at, column in enumerate(self.columns):
            places.setdefault(frozenset(column.term), []).append(at)
        return places

    def coder(self, column: str) -> Coder:
        """The coder of a predictor's first appearance."""
        return next(coder for variable, coder in self.coders.items() if variable.column == column)

    def encode(
        self,
        frame: pd.DataFrame,
        values: Mapping[str, object] | None = None,
        terms: Iterable[Term] | None = None,
    ) -> Floats:
        """The raw matrix for `frame` with some columns set to `values`; only the columns of `terms`, if
        given."""
        wanted = {frozenset(term) for term in (self.terms if terms is None else terms)}
        chosen = [term for term in self.terms if frozenset(term) in wanted]
        matrix = np.empty((len(frame), len(self.places(chosen))), order="F")
        targets = iter(matrix.T)
        for term in chosen:
            blocks = []
            for variable in term:
                name = variable.column
                source = _series(values[name]) if values and name in values else frame[name]
                blocks.append(self.coders[variable].columns(source, (term, variable) in self.every_level))
            for choice in _combinations(blocks):
                next(targets)[:] = reduce(np.multiply, choice) if choice else 1
        return matrix


def _series(value: Any) -> pd.Series:
    return pd.Series(value if np.ndim(value) else [value])


def _combinations(choices: Sequence[Sequence]) -> Iterable[tuple]:
    """The first choice varies fastest, as in R."""
    return (combination[::-1] for combination in product(*reversed(choices)))
