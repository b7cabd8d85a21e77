"""A fitted model, as analyses see it. Each family has a subclass, which changes what is its own.

An estimate is a value with a gradient in `parameters`. Those are not the coefficients but a well-conditioned
transform of them, so only their products with gradients, `covariance` and `jacobian` mean anything. Whatever
can be derived is worked out when first asked for.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask, variances_of
from ..data.dataset import Dataset
from ..data.numbering import distinct_table_rows
from ..errors import CovaryError
from ..text import count, listing, plural_of
from . import dependence
from .design import Design, Limit
from .estimates import estimate_table
from .family import FEATURES, Assumption, Capability, Family, Feature
from .formula import formula_of
from .gram import column_products
from .layout import Column, Layout
from .likelihood import Likelihood, Link
from .notes import column_notes, held_fixed
from .profile import Profile
from .response import Response, Scale
from .sample import Sample
from .solver import Solution, maximise
from .spec import ModelSpec, Term
from .statistics import Formulas, Statistics
from .subspace import Subspace, likelihood_of, subspace

PER_PARAMETER = 10
FEWEST_CLUSTERS = 3
LARGE = 200_000  # elements from which work on the matrix outweighs the cost of Python
ALONE = 1 - 1e-9  # a leverage of 1, but for rounding
FEW_CLUSTERS = 30


@dataclass(frozen=True, eq=False)
class Fit:
    """The model with the terms of `space`, on the rows of `design`; both are private to models and families.

    `dispersion` is the negative binomial's α. `open_questions` gives the notes on what the data leave in
    doubt. Fits are equal when they are the same model on the same rows of the same data.
    """

    family: ClassVar[Family]
    completed: ClassVar[tuple["Fit", ...]] = ()  # of a pooled fit: that of each completed dataset

    design: Design
    space: Subspace
    parameters: Floats
    dispersion: float | None
    open_questions: Callable[[Dataset, ModelSpec], Iterable[str]]

    @classmethod
    def maximum(cls, likelihood: Likelihood, near: Floats | None) -> Solution:
        """The maximum of one model's likelihood, on a full-rank matrix, sought first from `near`."""
        start = likelihood.start() if near is None else near
        if likelihood.matrix.size > LARGE:
            # The columns are orthogonal, so a multiple of the identity is a fair first curvature.
            guess = np.eye(len(start))[None] / likelihood.rough_information()
            if (rough := maximise(likelihood, start[None], guess)).ok[0]:
                return maximise(rough.likelihood, rough.working)
        elif near is not None and (found := maximise(likelihood, near[None])).ok[0]:
            return found
        return maximise(likelihood, likelihood.start()[None])

    @cached_property
    def _key(self) -> tuple[object, ...]:
        sample = self.sample
        return (sample.data.digest, self.design.spec, sample.required, sample.excluded, self.space.terms)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fit) and self._key == other._key

    def __repr__(self) -> str:
        return f"<Fit: {self.family.title}, {self.formula}, n = {self.n}>"

    # What it supports.

    @property
    def checks(self) -> tuple[Assumption, ...]:
        return self.family.checks

    @property
    def features(self) -> frozenset[Feature]:
        return self.family.features

    @property
    def deleted_unit(self) -> str:
        """What influence is measured by."""
        if person := self.sample.person:
            return "person" if person == self.sample.cluster and not self.data.counted else "cluster"
        return "set" if self.sample.matched_by else "row"

    @property
    def dependent_rows(self) -> bool:
        """Whether a person's several rows keep a sum over rows from being the likelihood. Follow-up that
        is only split into intervals does not."""
        return bool(self.sample.person and (self.spec.cluster or self.spec.random_group))

    @property
    def refusals(self) -> Mapping[Capability, str]:
        """What this model refuses for a reason of its own, with the whole message."""
        return {}

    @cached_property
    def _refused(self) -> Mapping[Capability, str]:
        """`refusals`, and what related rows rule out in every family."""
        if self.deleted_unit == "row":
            return self.refusals
        units = plural_of(self.deleted_unit)
        return {
            **self.family.unavailable(dependence.REASONS if self.dependent_rows else {}),
            "fragility": f"The search for fragility removes single rows, but here only whole {units} can go. "
            f"Read the refits without the most influential {units}.",
            **self.refusals,
        }

    def supports(self, asked: Capability) -> bool:
        return (asked in self.features or asked not in FEATURES) and asked not in self._refused

    def refusal(self, asked: Capability) -> CovaryError:
        """Why the model does not support it."""
        if own := self._refused.get(asked):
            return CovaryError(own)
        what, needs, instead = FEATURES[asked]
        return CovaryError(
            f"{what} are not available for {self.family.a_model}: they need {needs}. {instead}"
        )

    def require(self, asked: Capability) -> None:
        if not self.supports(asked):
            raise self.refusal(asked)

    # The model and its rows.

    @cached_property
    def spec(self) -> ModelSpec:
        return replace(self.design.spec, terms=self.space.terms)

    @property
    def formula(self) -> str:
        return formula_of(self.spec)

    @property
    def response(self) -> Response:
        return self.design.response

    @property
    def scale(self) -> Scale:
        return self.response.scale

    @property
    def sample(self) -> Sample:
        return self.design.sample

    @property
    def data(self) -> Dataset:
        return self.sample.data

    @property
    def frame(self) -> pd.DataFrame:
        """The model's columns in the rows analysed."""
        return self.sample.frame

    @property
    def rows(self) -> pd.Index:
        return self.frame.index

    @property
    def n(self) -> int:
        return self.sample.n

    @property
    def lost(self) -> Mapping[str, int]:
        """How many rows were left out for a missing value in each column."""
        return self.sample.lost

    # Its columns.

    @property
    def layout(self) -> Layout:
        """How data become raw columns. A model refitted with fewer terms keeps the larger one's."""
        return self.design.layout

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The raw columns that have estimates."""
        return tuple(self.layout.columns[place] for place in self.space.kept)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def dropped(self) -> dict[Column, tuple[Column, ...]]:
        """The raw columns without an estimate, each with those that it is a combination of."""
        columns, space = self.layout.columns, self.space
        return {
            columns[place]: tuple(columns[at] for at in space.absorbing(self.design, place))
            for place in space.dropped
        }

    @cached_property
    def held_fixed(self) -> tuple[str, ...]:
        """The predictors that need no coefficient, being the same within each matched set or stratum."""
        return held_fixed(self.design, self.space)

    def groups(self, column: str) -> dict[str, float | str]:
        """For a predictor with categories or two values, each group's name and a value that stands for it.
        The reference comes first. Empty for other predictors."""
        if column not in (known := self.design.known_groups):
            known[column] = self.design.find_groups(column)
        return dict(known[column])

    @property
    def infinite_levels(self) -> tuple[Limit, ...]:
        return self.space.limits

    @property
    def invites_penalty(self) -> bool:
        """Whether Firth's method would give an estimate to a level that has none."""
        return bool(self.infinite_levels and self.design.penalty_offer)

    @property
    def free_rows(self) -> Mask:
        """The rows outside any level with an infinite coefficient, which is fitted exactly."""
        return np.ones(self.n, bool) if self.space.pinned is None else self.space.pinned == 0

    @property
    def rank(self) -> int:
        """The number of coefficients, infinite ones included, as R counts them."""
        return self.space.rank

    @property
    def extra_parameters(self) -> int:
        """The parameters that AIC and BIC count besides the coefficients, such as σ."""
        return 0

    @property
    def df_model(self) -> int:
        """Coefficients other than the intercept."""
        return self.rank - (() in self.layout.terms)

    @property
    def df_residual(self) -> int:
        return self.n - self.rank

    # Estimates and their gradients.

    @property
    def coefficient_gradients(self) -> Floats:
        """(coefficients, parameters), in the order of `names`."""
        return self.space.to_coefficients

    @property
    def estimates(self) -> Floats:
        """The coefficients, in the order of `names`."""
        return self.coefficient_gradients @ self.parameters

    @property
    def jacobian(self) -> Floats:
        """The gradient of each row's linear predictor, (rows, parameters)."""
        return self.design.matrix

    @property
    def column_directions(self) -> Floats:
        """How the parameters move with each coefficient, (parameters, coefficients)."""
        return self.design.basis.span[:, self.space.kept]

    def directions(self, terms: Iterable[Term] | None = None) -> Floats:
        """Orthonormal columns that span the parameters of this model, or of one with only `terms`."""
        return (self.space if terms is None else subspace(self.design, terms)).basis

    def whole_span(self) -> Floats:
        """`directions`, with those of infinite coefficients too."""
        if not self.infinite_levels:
            return self.space.basis
        columns = self.design.basis.span[:, self.space.columns]
        return np.linalg.svd(columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300))[0][:, : self.rank]

    def constraints(self, terms: Iterable[Term]) -> Floats:
        """Independent gradients that are all zero in the model with only `terms`."""
        if len(self.space.kept) == len(self.space.columns):
            tested = np.ones(len(self.layout.columns), bool)
            tested[self.layout.places([(), *terms])] = False
            return self.coefficient_gradients[tested[self.space.kept]]
        turn, sizes, _ = np.linalg.svd(self.space.basis.T @ self.directions(terms))
        return turn[:, (sizes > 1e-7).sum() :].T @ self.space.basis.T

    def gradient_of(self, weights: Floats) -> Floats:
        """The gradients of weights on the layout's raw columns, (..., columns).

        NaN where the data cannot tell: an empty cell of an interaction, or a level with an infinite
        coefficient. A plain column that repeats others counts as zero, as in R.
        """
        return self.space.gradient_of(self.design, weights)

    def covariance_of(self, gradients: Floats) -> Floats:
        return gradients @ self.covariance @ gradients.T

    def standard_errors(self, gradients: Floats) -> Floats:
        return np.sqrt(np.maximum(variances_of(gradients, self.covariance), 0))

    @property
    def profile(self) -> Profile | None:
        """Where limits and tests come from the likelihood's profile, and not from standard errors."""
        return None

    def linear_estimates(self, gradients: Floats, index: Any = None, tested: bool = True) -> pd.DataFrame:
        """A table of linear combinations. From a profile, `statistic` is the signed root of the χ², and is
        sought only if they are to be `tested`."""
        values, errors = gradients @ self.parameters, self.standard_errors(gradients)
        table = estimate_table(values, errors, self.spec.confidence, self.df_for(gradients), index)
        if self.profile:
            table.iloc[:, 2:] = self.profile.inference(gradients, self.spec.confidence, tested)
        return table

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Estimates on the model's linear scale. A level with an infinite coefficient has a row of NaN."""
        table = self.linear_estimates(self.coefficient_gradients, pd.Index(self.names, name="coefficient"))
        if infinite := {((limit.variable,), (limit.level,)) for limit in self.infinite_levels}:
            columns = self.layout.columns
            table = table.reindex(
                [c.name for c in columns if c.name in table.index or (c.term, c.parts) in infinite]
            )
        return table

    @property
    def thresholds(self) -> pd.DataFrame | None:
        """The estimates that stand in for an intercept, where the outcome has `categories`."""
        return None

    # Their covariance.

    @property
    def robust(self) -> bool:
        return self.spec.se != "classical"

    @property
    def tests_by_likelihood(self) -> bool:
        """Whether terms are tested by likelihood ratios, and not by Wald's χ² or F."""
        return not self.robust and self.family.reference == "z"

    @property
    def df(self) -> float:
        """Degrees of freedom of t tests; infinite where tests use z."""
        if self.family.reference == "z":
            return np.inf
        return self.df_residual if self.spec.cluster is None else self.sample.units - 1

    def df_for(self, gradients: Floats) -> Floats | float:
        """Each estimate's own degrees of freedom, where they differ. `df` is then the fewest."""
        return self.df

    @property
    def resampling_df(self) -> float:
        """A survey's few units leave a bootstrap's spread as uncertain as its standard errors are."""
        return self.sample.survey.df if self.sample.survey else np.inf

    def variance_about(self, values: Mapping[str, object]) -> float:
        """The variance of a new measurement about its prediction, at these values of the predictors."""
        return self.residual_variance

    @property
    def residual_variance(self) -> float:
        """What the inverse information is scaled by: a linear model's mean squared error."""
        return 1.0

    @cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.design, self.space, self.dispersion, reduced=False)

    def found_in(self, likelihood: Likelihood) -> Self:
        """Keep whatever else was found in maximising this reduced likelihood, so as not to seek it again."""
        return self

    @cached_property
    def reduced_likelihood(self) -> Likelihood:
        """On a matrix of the model's own columns, ready for many weightings."""
        likelihood = likelihood_of(self.design, self.space, self.dispersion, reduced=True)
        return replace(likelihood, products=column_products(likelihood.matrix))

    @cached_property
    def information(self) -> Floats:
        return self.likelihood.information(self.parameters)

    @cached_property
    def bread(self) -> Floats:
        """The inverse information."""
        return self.space.inverse(self.information)

    @property
    def classical_covariance(self) -> Floats:
        return self.bread * self.residual_variance

    @cached_property
    def covariance(self) -> Floats:
        """By the chosen kind of errors, as `sandwich::vcovHC`, `vcovCL` and `coxph(robust = TRUE)`."""
        if not self.robust:
            return self.classical_covariance
        rows, gradients = self.robust_rows(self.scores()), self.coefficient_gradients
        result = self.bread @ (rows.T @ rows) @ self.bread
        robust, classical = (variances_of(gradients, each) for each in (result, self.classical_covariance))
        if (vanished := robust <= 1e-12 * classical).any():
            units = "rows" if self.spec.cluster is None else f"clusters of {self.spec.cluster}"
            raise self._no_errors(
                f"The robust variance of {listing(np.array(self.names)[vanished], 4)} is zero: the model "
                f"fits the {units} behind it exactly."
            )
        return result

    def robust_errors(self, parts: Floats, sampled: Floats) -> Floats:
        """From each row's effect on some estimates. `sampled` is what `Sample.averaging` added to their
        gradients, if anything."""
        rows = self.robust_rows(parts)
        return np.linalg.norm(rows + np.atleast_2d(sampled).T if sampled.size else rows, axis=0)

    def robust_rows(self, parts: Floats) -> Floats:
        """Rescale and pool each row's first-order effect on some estimates, (rows, estimates), so that the
        result's cross-product is their robust covariance. `parts` is overwritten."""
        kind = self.spec.se
        if kind == "cluster":
            if self.sample.units < FEWEST_CLUSTERS:
                found = f"{self.spec.cluster} has {count(self.sample.units, 'cluster')}"
                raise self._no_errors(f"{found}, and cluster errors need at least {FEWEST_CLUSTERS}.")
            return self.sample.by_unit(parts) * np.sqrt(self._cluster_correction())
        if kind == "HC1":
            parts *= np.sqrt(self.n / max(self.df_residual, 1))
        if kind in ("HC2", "HC3"):
            if (alone := self.leverage > ALONE).any():
                rows = listing(distinct_table_rows(self.data, self.rows[alone]), 5)
                raise self._no_errors(
                    f"{kind} errors do not exist here: row {rows} has a leverage of 1, as the only row of a "
                    "level does. Merge that level, or choose HC0 or HC1."
                )
            parts /= (1 - self.leverage[:, None]) ** (0.5 if kind == "HC2" else 1)
        return parts

    def _cluster_correction(self) -> float:
        return self.sample.units / (self.sample.units - 1)

    def _no_errors(self, problem: str) -> CovaryError:
        message = f"{problem} Classical standard errors are still available."
        return CovaryError(message, column=self.spec.cluster, ways_out=("classical_errors",))

    # Row by row.

    @property
    def link(self) -> Link:
        """Between the linear predictor and the mean, for a family that supports `means`."""
        raise self.refusal("means")

    @property
    def linear_predictor(self) -> Floats:
        """With any offset. Without an intercept, centred within strata."""
        return self.likelihood.linear_predictor(self.parameters[None])[0]

    @property
    def fitted(self) -> Floats:
        """What the model expects of `response.y`."""
        raise NotImplementedError

    @property
    def residuals(self) -> Floats:
        """Scores on the linear scale: y − μ for canonical links, martingale residuals for Cox."""
        return self.likelihood.residuals(self.parameters)

    @property
    def row_scores(self) -> Floats:
        """The derivative of what is maximised in each row's linear predictor."""
        return self.response.weighted(self.residuals)

    @property
    def row_weights(self) -> Floats:
        """Each row's information about its linear predictor."""
        raise NotImplementedError

    @property
    def pearson_residuals(self) -> Floats:
        return self.residuals / np.sqrt(np.maximum(self.row_weights, np.finfo(float).tiny))

    @property
    def deviance_residuals(self) -> Floats:
        raise NotImplementedError

    @property
    def plotted_residuals(self) -> Floats:
        return self.pearson_residuals

    @property
    def fits_exactly(self) -> bool:
        """Whether the residuals are only rounding, as they are with a coefficient for every row."""
        return self.df_residual < 1

    @property
    def row_log_likelihoods(self) -> Floats | None:
        """`None` unless the likelihood is a true one, and a sum over the rows."""
        return None

    def scores(self, columns: Floats | None = None) -> Floats:
        """Each row's part in the score of the parameters, or of further `columns`: both (rows, columns)."""
        if columns is None:
            return self.likelihood.scores(self.parameters)
        return self.likelihood.on(columns, self.linear_predictor).scores(np.zeros(columns.shape[1]))

    def information_times(self, columns: Floats) -> Floats:
        """Each of (columns, rows) times the information about the rows' linear predictors."""
        return columns * self.row_weights

    # Each row's influence. These take one Newton step from the scores; a family may know better.

    def _information_shares(self, metric: Floats) -> Floats:
        """The trace of each row's part in the information, times `metric`."""
        raise NotImplementedError

    @cached_property
    def leverage(self) -> Floats:
        """Hat values, which sum to the number of coefficients."""
        return self._information_shares(self.bread)

    @property
    def outlier_residuals(self) -> Floats:
        return self.deviance_residuals

    def deletions(self, steps: Floats) -> tuple[Floats, Floats]:
        """Cook's distances, and how far each row moves some estimates, (estimates, rows). `steps` is their
        gradients times `bread`."""
        scores = self.scores().T
        return np.einsum("ji,ji->i", self.bread @ scores, scores) / self.rank, steps @ scores

    @cached_property
    def unit_deletions(self) -> Floats:
        """The fall in the parameters without each of the sample's units, (units, parameters)."""
        return self.sample.by_unit(self.scores()) @ self.bread

    def deletion_parts(self, directions: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's score along each direction, its information along the first, and 1 − leverage."""
        own = self._information_shares(np.outer(directions[0], directions[0]))
        return directions @ self.scores().T, own, np.maximum(1 - self.leverage, 0.1)

    def variance_rise(self, room: Floats) -> Floats | float:
        """The relative rise in `residual_variance` without each row."""
        return 0.0

    # The whole fit.

    @cached_property
    def log_likelihood(self) -> float:
        return float(self.likelihood.log_likelihood(self.parameters[None])[0])

    @property
    def observations(self) -> Floats:
        """What each row adds to the sample size in BIC, and in a mean deviance."""
        return np.ones(self.n)

    @property
    def supply(self) -> tuple[int, str]:
        """What the rule of ten per parameter counts, and its name."""
        return self.n, self.data.nouns

    def _formulas(self) -> Formulas:
        def null() -> float:
            likelihood = likelihood_of(self.design, subspace(self.design, ()), None, reduced=True)
            solution = maximise(likelihood, likelihood.start()[None])
            return float(solution.likelihood.log_likelihood(solution.working)[0])

        def penalised(penalty: float) -> float:
            return -2 * self.log_likelihood + penalty * (self.rank + self.extra_parameters)

        return {
            "log_likelihood": lambda: self.log_likelihood,
            "null_log_likelihood": null,
            "aic": lambda: penalised(2),
            "bic": lambda: penalised(np.log(self.observations.sum())),
            **({"people": lambda: self.sample.people} if self.sample.person else {}),
            "n": lambda: self.n,
            "df_residual": lambda: self.df_residual,
            "per_parameter": lambda: self.supply[0] / max(self.df_model, 1),
        }

    def _pseudo_r_squared(self) -> Formulas:
        def nagelkerke() -> float:
            null = self.stats["null_log_likelihood"]
            return np.expm1(2 * (null - self.log_likelihood) / self.n) / np.expm1(2 * null / self.n)

        return {
            "mcfadden_r_squared": lambda: 1 - self.log_likelihood / self.stats["null_log_likelihood"],
            "nagelkerke_r_squared": nagelkerke,
        }

    @cached_property
    def _known_stats(self) -> dict[str, float]:
        return {}

    @property
    def stats(self) -> Mapping[str, float]:
        # Holding the mapping would make a cycle, which keeps a large matrix alive until a collection.
        untrue = dependence.STATISTICS if self.dependent_rows else ()
        formulas = {name: formula for name, formula in self._formulas().items() if name not in untrue}
        return Statistics(formulas, self._known_stats)

    def _notes(self) -> Iterator[str]:
        yield from self.open_questions(self.data, self.spec)
        yield from column_notes(self.design, self.space)
        supply, what = self.supply
        if supply < PER_PARAMETER * self.df_model:
            yield (
                f"There are {supply / self.df_model:.1f} {what} per parameter ({supply:,} for "
                f"{self.df_model}). Below {PER_PARAMETER}, estimates and intervals can be unreliable."
            )
        yield from self._cluster_notes()

    def _cluster_notes(self) -> Iterator[str]:
        if self.spec.cluster is not None and self.sample.units < FEW_CLUSTERS:
            unit = "person" if self.deleted_unit == "person" else "cluster"
            yield (
                f"{self.spec.cluster} has only {count(self.sample.units, unit)}. With fewer than "
                f"{FEW_CLUSTERS}, cluster errors tend to be too small."
            )

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes())
