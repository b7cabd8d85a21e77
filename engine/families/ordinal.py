"""Proportional odds: P(Y ≤ j) = expit(θⱼ − η), so a positive coefficient means higher categories.

The thresholds θ are profiled out, as Cox's baseline hazard is, so the parameters are the slopes alone. With
U and L the chances of being at most in the row's category and of being below it, a row's log-likelihood is
log U + log(1 − L) + log(1 − e^−gap), where the gap lies between the category's two thresholds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats, Ints
from ..data.dataset import Dataset
from ..data.levels import occurring_codes
from ..errors import CovaryError
from ..model.estimates import estimate_table
from ..model.family import Family
from ..model.fit import Fit
from ..model.gram import weighted_gram
from ..model.likelihood import Likelihood
from ..model.response import Response, Scale, unshaped, unsuited
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from ..text import count
from .logistic import expit

MOST_CATEGORIES = 30
_LAST_STEP = 1e-4  # it is taken too, which leaves about its square
_SETTLED = 1e-5  # a step that `settled_scores` allows for, which leaves about its square too
_BAND = 1 / 64  # of η; taking its rows at their mean moves a threshold by under `_SETTLED`


def ordered_categories(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    column = unshaped(spec)
    if (distinct := frame[column].nunique()) > MOST_CATEGORIES:
        raise unsuited(
            f"{column} has {distinct:,} values, and an ordinal model takes up to {MOST_CATEGORIES} "
            "categories. Group them, or use a linear model.",
            column,
        )
    codes, names = occurring_codes(frame[column])
    if len(names) < 2:
        message = f"{column} is {names[0]} in all {count(len(frame), 'row')} analysed: nothing to explain."
        raise CovaryError(message, column=column)
    scale = Scale("odds ratio", "log odds", "category", np.e)
    return Response(codes + 1.0, scale, categories=tuple(names))


def _between(first: float, values: Floats, last: float) -> Floats:
    """`np.r_` would take longer than the arithmetic that this serves."""
    return np.concatenate(([first], values, [last]))


@dataclass(frozen=True, eq=False)
class _Point:
    """One weighting of the rows at one linear predictor and set of thresholds. `codes` count from 0, and
    `tally` is each category's weight."""

    eta: Floats
    thresholds: Floats
    codes: Ints
    weights: Floats | float
    tally: Floats

    @cached_property
    def edges(self) -> Floats:
        return _between(-np.inf, self.thresholds, np.inf)

    @cached_property
    def upper(self) -> Floats:
        return expit(self.edges[1:].take(self.codes) - self.eta)

    @cached_property
    def lower(self) -> Floats:
        return expit(self.edges.take(self.codes) - self.eta)

    @cached_property
    def repulsion(self) -> Floats:
        """By category, the derivative of log(1 − e^−gap)."""
        return 1 / np.expm1(self.edges[1:] - self.edges[:-1])

    @cached_property
    def bends(self) -> tuple[Floats, Floats]:
        """Minus the second derivatives of log U and of log(1 − L)."""
        return self.weights * self.upper * (1 - self.upper), self.weights * self.lower * (1 - self.lower)

    @property
    def residuals(self) -> Floats:
        return self.upper + self.lower - 1

    @property
    def log_likelihoods(self) -> Floats:
        edges = self.edges
        within = special.log_expit(edges[1:][self.codes] - self.eta)
        within += special.log_expit(self.eta - edges[:-1][self.codes])
        return within + np.log(-np.expm1(-np.diff(edges)))[self.codes]

    def by_threshold(self, above: Floats, below: Floats) -> Floats:
        """Add each row's two values to the thresholds above and below its category."""
        size = len(self.tally)
        sums = np.bincount(self.codes, above, size)[:-1] + np.bincount(self.codes, below, size)[1:]
        return np.asarray(sums, float)

    @cached_property
    def threshold_score(self) -> Floats:
        parts = self.by_threshold(self.weights * (1 - self.upper), -self.weights * self.lower)
        return parts - np.diff(self.tally * self.repulsion)

    @cached_property
    def threshold_information(self) -> Floats:
        gaps = np.diff(np.eye(len(self.tally)), axis=1)
        stiffness = self.tally * self.repulsion * (1 + self.repulsion)
        return np.diag(self.by_threshold(*self.bends)) + gaps.T * stiffness @ gaps

    @property
    def settled_scores(self) -> Floats:
        """The weighted residuals after one more step of the thresholds. Under separation the true score is so
        small that what is left of their error would hide it."""
        if np.isnan(self.thresholds).any():
            return self.eta * np.nan
        step = _between(0, np.linalg.solve(self.threshold_information, self.threshold_score), 0)
        above, below = self.bends
        return (
            self.weights * self.residuals + above * step[1:].take(self.codes) + below * step.take(self.codes)
        )

    def shared(self, columns: Floats) -> Floats:
        """Minus the information between the thresholds and the slopes of (columns, rows)."""
        above, below = self.bends
        sums = [self.by_threshold(above * column, below * column) for column in columns]
        return np.reshape(sums, (len(columns), len(self.thresholds))).T

    def following(self, columns: Floats) -> Floats:
        """How the best thresholds move with the slopes of (columns, rows): (thresholds, columns)."""
        return np.linalg.solve(self.threshold_information, self.shared(columns))

    def threshold_scores(self, moves: Floats) -> Floats:
        """Each row's score along some moves of the thresholds, (thresholds, moves): (rows, moves)."""
        padded, push = np.pad(moves, ((1, 1), (0, 0))), self.repulsion[self.codes]
        above = padded[1:][self.codes] * (self.weights * (1 - self.upper + push))[:, None]
        return above - padded[:-1][self.codes] * (self.weights * (self.lower + push))[:, None]


def _first_thresholds(eta: Floats, codes: Ints, weights: Floats | None, tally: Floats) -> Floats:
    """Many rows are gathered into narrow bands of η, whose thresholds are all but theirs."""
    lowest = eta.min()
    if 10 * (eta.max() - lowest + 1) / _BAND * len(tally) < len(eta):
        cells = ((eta - lowest) / _BAND).astype(np.intp) * len(tally) + codes
        sizes = np.asarray(np.bincount(cells, weights), float)
        sums = np.bincount(cells, eta if weights is None else eta * weights)
        held = np.flatnonzero(sizes)
        return _profiled(sums[held] / sizes[held], held % len(tally), sizes[held]).thresholds
    # A spread of η flattens the marginal odds by about this factor (Zeger, Liang and Albert 1988).
    centre = np.average(eta, weights=weights)
    flattening = np.sqrt(1 + 0.35 * np.average((eta - centre) ** 2, weights=weights))
    return centre + special.logit(np.cumsum(tally)[:-1] / tally.sum()) * flattening


def _profiled(eta: Floats, y: Floats | Ints, weights: Floats | None, near_enough: float = 0) -> _Point:
    """The best thresholds by Newton's method, or any from which the step is under `near_enough`; NaN if
    there are none. A category without weight has no threshold of its own."""
    codes = y.astype(np.intp)
    tally = np.asarray(np.bincount(codes, weights), float)
    codes, tally = np.maximum(np.cumsum(tally > 0) - 1, 0).take(codes), tally[tally > 0]
    thresholds, length, longest = _first_thresholds(eta, codes, weights, tally), np.inf, 1 + eta.std()
    for _ in range(60):
        point = _Point(eta, thresholds, codes, 1.0 if weights is None else weights, tally)
        if length < _LAST_STEP:
            return point
        information = point.threshold_information
        if not (np.isfinite(information).all() and np.linalg.slogdet(information).sign > 0):
            break
        step = np.linalg.solve(information, point.threshold_score)
        length, closing = np.abs(step).max(initial=0), (-np.diff(step) / np.diff(thresholds)).max(initial=0)
        if length < near_enough:
            return point
        thresholds = thresholds + step / max(1, length / longest, 2 * closing)
    return _Point(eta, thresholds * np.nan, codes, 1.0, tally)


class ProportionalOdds(Likelihood):
    effort = 12

    def points(self, working: Floats, near_enough: float = 0) -> Iterator[_Point]:
        size = max(len(working), 1 if self.weights is None else len(self.weights))
        etas = np.broadcast_to(self.linear_predictor(working), (size, len(self.matrix)))
        for place, eta in enumerate(etas):
            weights = None if self.all_weights is None else self.all_weights[place % len(self.all_weights)]
            yield _profiled(eta, self.response.y, weights, near_enough)

    def rough_information(self) -> float:
        return len(self.matrix) / 3

    def _curvature(self, point: _Point) -> Floats:
        own = weighted_gram(self.matrix, np.add(*point.bends)[None])[0]
        if np.isnan(point.thresholds).any():
            return own * np.nan
        shared = point.shared(self.matrix.T)
        return own - shared.T @ np.linalg.solve(point.threshold_information, shared)

    def derivatives(self, working: Floats, curvature: bool = True) -> tuple[Floats, Floats | None]:
        scores, bends = [], []
        for point in self.points(working, _SETTLED):
            scores.append(point.settled_scores @ self.matrix)
            if curvature:
                bends.append(self._curvature(point))
        return np.array(scores), np.array(bends) if curvature else None

    def log_likelihood(self, working: Floats) -> Floats:
        return np.array([(point.weights * point.log_likelihoods).sum() for point in self.points(working)])

    def information(self, working: Floats) -> Floats:
        return self._curvature(next(self.points(working[None])))

    def residuals(self, working: Floats) -> Floats:
        """The chance of a lower category than the row's, less that of a higher (Li and Shepherd 2012)."""
        return next(self.points(working[None])).residuals

    def scores(self, working: Floats) -> Floats:
        """With the part that acts through the thresholds."""
        point = next(self.points(working[None]))
        own = self.matrix * (point.weights * point.residuals)[:, None]
        return own + point.threshold_scores(point.following(self.matrix.T))


class OrdinalFit(Fit):
    family = Family(
        "ordinal",
        "ordinal",
        suits="ordered categories",
        outcome="ordered",
        respond=ordered_categories,
        likelihood=ProportionalOdds,
        features=frozenset({"cuts", "category_probabilities"}),
        checks=("linearity", "proportional_odds", "collinearity", "independence"),
        residual="probability-scale residual",
        outlier_residual="deviance residual",
        collapsible=False,
        errors=("classical", "HC0", "cluster"),
        baseline="− threshold(cut)",
    )

    @cached_property
    def _point(self) -> _Point:
        return _profiled(self.linear_predictor, self.response.y, self.response.weights)

    @cached_property
    def _following(self) -> Floats:
        return self._point.following(self.jacobian.T)

    @property
    def extra_parameters(self) -> int:
        return len(self.response.categories) - 1

    @property
    def cut_points(self) -> Floats:
        """The thresholds, on the scale of `linear_predictor`."""
        return self._point.thresholds

    def joint_errors(self, gradients: Floats, moves: Floats) -> Floats:
        """The standard errors of estimates with these gradients in the parameters and in the cut points."""
        gradients, sampled = np.split(gradients, [len(self.parameters)], axis=-1)
        gradients = gradients + moves @ self._following
        alone = np.linalg.solve(self._point.threshold_information, moves.T)
        if self.robust:
            parts = self.scores() @ self.bread @ gradients.T + self._point.threshold_scores(alone)
            return self.robust_errors(parts, sampled)
        return np.sqrt(self.standard_errors(gradients) ** 2 + (moves * alone.T).sum(axis=1))

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """The log odds of being at or below each cut, where every column is zero; as `ordinal::clm`."""
        point, names, centres = self._point, self.response.categories, self.design.basis.absorbed
        assert centres is not None
        origin = centres[0, self.space.kept] @ self.coefficient_gradients
        errors = self.joint_errors(origin, np.eye(len(names) - 1))
        cuts = pd.Index([f"{low}|{high}" for low, high in pairwise(names)], name="threshold")
        values = point.thresholds + origin @ self.parameters
        return estimate_table(values, errors, self.spec.confidence, self.df, cuts)

    @property
    def fitted(self) -> Floats:
        """The expected category, numbered from 1."""
        return sum((expit(self._point.eta - cut) for cut in self._point.thresholds), np.ones(self.n))

    @property
    def residuals(self) -> Floats:
        return self._point.residuals

    plotted_residuals = residuals

    @cached_property
    def row_weights(self) -> Floats:
        """The expected information, (1 − Σp³)/3, which does not depend on the row's own category."""
        below: Floats = np.zeros(self.n)
        cubes = np.zeros(self.n)
        for cut in (*self._point.thresholds, np.inf):
            before, below = below, expit(cut - self._point.eta)
            cubes += (below - before) ** 3
        return (1 - cubes) / 3

    @property
    def row_log_likelihoods(self) -> Floats:
        return self._point.log_likelihoods

    @property
    def deviance_residuals(self) -> Floats:
        return np.sign(self.residuals) * np.sqrt(-2 * self.row_log_likelihoods)

    def information_times(self, columns: Floats) -> Floats:
        (above, below), codes = self._point.bends, self._point.codes
        moves = np.pad(self._point.following(columns).T, ((0, 0), (1, 1)))
        return above * (columns - moves[:, codes + 1]) + below * (columns - moves[:, codes])

    def _information_shares(self, metric: Floats) -> Floats:
        """A row informs on its distance from each of its two thresholds, and on the gap between them."""
        point, moves = self._point, np.pad(self._following, ((1, 1), (0, 0)))

        def squares(directions: Floats) -> Floats:
            return np.einsum("ij,ij->i", directions @ metric, directions)

        gaps = point.repulsion * (1 + point.repulsion) * squares(np.diff(moves, axis=0))
        sides = zip(point.bends, (moves[1:], moves[:-1]), strict=True)
        return sum((bend * squares(self.jacobian - at[point.codes]) for bend, at in sides), gaps[point.codes])

    @property
    def supply(self) -> tuple[int, str]:
        """Three times the information about a slope, in rows (Whitehead 1993): n(1 − Σp³)."""
        shares = self._point.tally / self.n
        return round(self.n * (1 - (shares**3).sum())), "effective rows"

    def _formulas(self) -> Formulas:
        return {**self._pseudo_r_squared(), **super()._formulas()}

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        yield (
            f"The categories of {self.spec.outcome.column} are taken in the order "
            f"{' < '.join(self.response.categories)}. An odds ratio above 1 means later ones."
        )
