"""Chained equations: each incomplete column is drawn in turn from the others, round after round."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.random import Generator

from .. import progress
from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..model.spec import ModelSpec
from .columns import Column
from .draws import Multinomial, matched
from .gaps import NOTABLE
from .imputed import Cells, Imputed
from .plan import ROUNDS, Equation, Plan, Product, groups, plan, width

_MOST_FURTHER = 3  # rounds


def impute(
    data: Dataset, spec: ModelSpec, also: tuple[str, ...] = (), earlier: Imputed | None = None
) -> Imputed:
    """Imputations that suit this model, and further columns that are analysed beside it.

    The chains of an `earlier` imputation of these columns have settled, so they go on for only a few rounds:
    one, and another for each column that is often missing, through which a new product reaches the others.
    """
    planned = plan(data, spec, also)
    chain, columns = _Chain(planned), planned.columns
    count, rounds = planned.count, planned.rounds
    if earlier:
        patchy = sum(columns[name].missing.mean() > NOTABLE for name in chain.gaps)
        count, rounds = earlier.count, min(1 + int(patchy), _MOST_FURTHER, rounds)
    places = {name: np.flatnonzero(planned.rows)[gaps] for name, gaps in chain.gaps.items()}
    codes = {name: np.empty((count, len(gaps)), np.int32) for name, gaps in chain.gaps.items()}
    traces = {name: np.empty((count, rounds)) for name in codes}
    # Each chain has a stream of its own, so asking for more imputations keeps the earlier ones.
    streams = np.random.default_rng([planned.seed, 1] if earlier else planned.seed).spawn(count)
    for number, generator in enumerate(streams):
        chain.start(generator)
        if earlier:
            chain.resume(earlier, number, places)
        for done in range(rounds):
            for equation in planned.equations:
                progress.report((number + done / rounds) / count)
                name = equation.target
                codes[name][number] = chain.draw(equation, generator, afresh=number == 0)
                traces[name][number, done] = columns[name].values[codes[name][number]].mean()
    cells = {
        each.target: Cells(
            places[each.target],
            columns[each.target].values[codes[each.target]],
            each.method,
            traces[each.target],
        )
        for each in planned.equations
    }
    for name, (source, values) in planned.derived.items():
        cells[name] = Cells(places[source], values[codes[source]], "derived")
    for each in planned.unobserved:
        if each.column in cells:
            cells[each.column] = cells[each.column].without(each.rows)
    cells = {name: each for name, each in cells.items() if len(each.places)}
    drifting = _unsettled(traces) if rounds == ROUNDS else ()
    return Imputed(data, count, cells, earlier.notes if earlier else (*planned.around.notes, *drifting))


def _unsettled(traces: Mapping[str, Floats]) -> Iterator[str]:
    """Where the chains still move one way in the later rounds, beyond chance and by much of their spread."""
    for name, trace in traces.items():
        moves = trace[:, -1] - trace[:, ROUNDS // 2]
        if len(moves) >= 10 and abs(moves.mean()) > max(
            5 * moves.std() / len(moves) ** 0.5, trace[:, -1].std()
        ):
            yield (
                f"The imputed values of {name} were still drifting after {ROUNDS} rounds, so do not trust "
                "the pooled results. Look for a column that nearly repeats it and is missing with it, and "
                "remove that."
            )


@dataclass(frozen=True, eq=False)
class _Group:
    """The rows of one imputation model: the `donors` with their `codes`, and the `wanted`, which are at
    `places` among the column's gaps. Its `model` draws the category, or the piece of a curve."""

    donors: Ints
    codes: Ints
    wanted: Ints
    places: Ints
    model: Multinomial | None
    pieces: dict[int, slice]

    @classmethod
    def of(cls, column: Column, donors: Ints, gaps: Ints, places: Ints) -> "_Group":
        if column.cuts:
            donors = donors[np.argsort(column.codes[donors], kind="stable")]
        codes = column.codes[donors]
        if not column.cuts:
            model = Multinomial.of(codes) if column.scale is None else None
            return cls(donors, codes, gaps[places], places, model, {})
        piece = np.searchsorted(column.cuts, column.values[codes])
        pieces = {each: slice(*piece.searchsorted([each, each + 1])) for each in np.unique(piece).tolist()}
        return cls(donors, codes, gaps[places], places, Multinomial.of(piece), pieces)

    def draw(self, column: Column, known: Floats, wanted: Floats, generator: Generator, afresh: bool) -> Ints:
        if self.model is None:
            assert column.scale is not None
            return self.codes[matched(known, column.scale[self.codes], wanted, generator)]
        drawn = self.model.draw(known, wanted, generator, afresh)
        if column.scale is None:
            return drawn
        result = np.empty(len(wanted), int)
        for piece, donors in self.pieces.items():
            codes, rows = self.codes[donors], np.flatnonzero(drawn == piece)
            found = matched(known[donors], column.scale[codes], wanted[rows], generator, resample=False)
            result[rows] = codes[found]
        return result


class _Chain:
    """One matrix holds every term of every equation, at the values last drawn. Chains use it in turn."""

    def __init__(self, plan: Plan) -> None:
        self.columns, rows = plan.columns, int(plan.rows.sum())
        self.gaps = {
            each.target: np.flatnonzero(self.columns[each.target].missing) for each in plan.equations
        }
        terms = dict.fromkeys(
            [*((name,) for name in self.columns), *(t for e in plan.equations for t in e.terms)]
        )
        self.places: dict[Product, slice] = {}
        end = 1
        for term in terms:
            start, end = end, end + width(self.columns, [term])
            self.places[term] = slice(start, end)
        self.matrix = np.ones((rows, end))
        for name, column in self.columns.items():
            self.matrix[:, self.places[name,]] = column.table[column.codes]
        self._multiply([term for term in terms if len(term) > 1], np.arange(rows))
        self.products = {name: [t for t in terms if len(t) > 1 and name in t] for name in self.gaps}
        self.predictors = {
            e.target: np.r_[0, *(self.places[t] for t in e.terms)].astype(int) for e in plan.equations
        }
        self.groups = {each.target: self._groups(each, rows) for each in plan.equations}

    def _groups(self, equation: Equation, rows: int) -> list[_Group]:
        column, gaps = self.columns[equation.target], self.gaps[equation.target]
        group = groups(self.columns, equation.within, rows)
        return [
            _Group.of(
                column,
                np.flatnonzero((group == at) & ~column.missing),
                gaps,
                np.flatnonzero(group[gaps] == at),
            )
            for at in np.unique(group[gaps])
        ]

    def _multiply(self, terms: list[Product], rows: Ints) -> None:
        for term in terms:
            blocks = (self.matrix[rows, self.places[name,]] for name in term)
            product = reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(rows), -1), blocks)
            self.matrix[rows, self.places[term]] = product

    def _put(self, name: str, codes: Ints) -> None:
        self.matrix[self.gaps[name], self.places[name,]] = self.columns[name].table[codes]
        self._multiply(self.products[name], self.gaps[name])

    def start(self, generator: Generator) -> None:
        """From observed values at random."""
        for name, gaps in self.gaps.items():
            self._put(name, generator.choice(self.columns[name].known, len(gaps)))

    def resume(self, earlier: Imputed, number: int, places: Mapping[str, Ints]) -> None:
        """From one of the `earlier` imputations, for each column whose gaps, at `places`, it fills."""
        for name, cells in earlier.cells.items():
            if name in places and np.array_equal(cells.places, places[name]):
                self._put(name, self.columns[name].values.searchsorted(cells.values[number]))

    def draw(self, equation: Equation, generator: Generator, afresh: bool) -> Ints:
        name = equation.target
        codes, x = np.empty(len(self.gaps[name]), int), self.matrix.take(self.predictors[name], axis=1)
        for group in self.groups[name]:
            known, wanted = x.take(group.donors, axis=0), x.take(group.wanted, axis=0)
            codes[group.places] = group.draw(self.columns[name], known, wanted, generator, afresh)
        self._put(name, codes)
        return codes
