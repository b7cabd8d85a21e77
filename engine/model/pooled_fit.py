"""One model fitted to every completed dataset, as a `Fit` whose estimates follow Rubin's rules.

Its parameters are those of the completed fits, one after another, and so a gradient has a block for each. A
block of a smooth function's gradient ends with that dataset's own value of it.

It has no matrix and no likelihood, and its frame holds only what was observed. So an analysis that has not
been pooled is refused, and cannot quietly read one completed dataset.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import CovaryError
from ..text import listing
from . import rubin
from .estimates import estimate_table
from .family import Capability, Family, Feature
from .fit import Fit
from .spec import ModelSpec, Term
from .statistics import Formulas

UNPOOLED = (
    "This analysis cannot be pooled over imputations. Run it on one completed dataset, such as "
    "fit.completed[0], or on the complete cases."
)
_NOT_POOLED = "not pooled over imputations."
_REFUSALS: dict[Capability, str] = {
    "sums_of_squares": f"Sums of squares are {_NOT_POOLED} Use the tests of terms.",
    "decomposition": f"Exact decompositions are {_NOT_POOLED} Use the change in estimate for each covariate.",
    "robustness_value": f"Robustness values are {_NOT_POOLED} Use the E-value.",
    "information_criteria": UNPOOLED,
    "prediction_error": UNPOOLED,
    "selection": UNPOOLED,
    "stratified": UNPOOLED,
}
_UNPOOLED_STATISTICS = ("log_likelihood", "null_log_likelihood", "aic", "bic", "deviance", "f_statistic")


@cache
def _with_t_tests(family: Family) -> Family:
    return replace(family, reference="t")


@dataclass(frozen=True, eq=False, repr=False)
class PooledFit(Fit):
    """`imputed` is the `Imputed` whose datasets were fitted, which was made for the model `imputed_for`."""

    imputed: Any
    imputed_for: ModelSpec
    fits: tuple[Fit, ...]

    @classmethod
    def of(cls, fits: Iterable[Fit], imputed: Any, imputed_for: ModelSpec) -> "PooledFit":
        fits = tuple(fits)
        first, names = fits[0], [{*each.names} for each in fits]
        if unsure := set.union(*names) - set.intersection(*names):
            raise CovaryError(
                f"{listing(sorted(unsure), 4)} can be estimated in only some of the imputed datasets, "
                "because a level or a cell is so rare. Merge it with another, or remove that term.",
                ways_out=("merge_levels", "complete_cases"),
            )
        frame, response = first.frame.copy(deep=False), first.response
        for column in frame.columns.intersection(list(first.data.imputed)):
            frame[column] = frame[column].mask(frame.index.isin(first.data.imputed[column]))
        if (unknown := frame[first.spec.outcome.column].isna().to_numpy()).any():
            response = replace(response, y=np.where(unknown, np.nan, response.y))
        design = replace(
            first.design,
            sample=replace(first.sample, data=imputed.data, frame=frame),
            spec=replace(first.design.spec, imputation=imputed_for.imputation),
            response=response,
        )
        parameters = np.concatenate([each.parameters for each in fits])
        alpha = first.dispersion and float(np.mean([each.dispersion or 0 for each in fits]))
        return cls(design, first.space, parameters, alpha, first.open_questions, imputed, imputed_for, fits)

    def alike(self, fits: Iterable[Fit]) -> "PooledFit":
        """Another model of the same completed datasets."""
        return self.of(fits, self.imputed, self.imputed_for)

    @property
    def completed(self) -> tuple[Fit, ...]:  # type: ignore[override]
        return self.fits

    @property
    def _first(self) -> Fit:
        """It stands for them all in whatever is the same in every completed dataset."""
        return self.completed[0]

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return (self._first._key, self.spec.imputation, self.imputed)

    def _unpooled(self) -> NoReturn:
        raise CovaryError(UNPOOLED)

    jacobian = likelihood = reduced_likelihood = column_directions = property(_unpooled)
    checks = fits_exactly = property(_unpooled)
    fitted = row_weights = deviance_residuals = residual_variance = property(_unpooled)

    @property
    def family(self) -> Family:  # type: ignore[override]
        return _with_t_tests(self._first.family)

    @property
    def features(self) -> frozenset[Feature]:
        return self._first.features

    @property
    def refusals(self) -> Mapping[Capability, str]:
        own = {name: why for name, why in _REFUSALS.items() if self._first.supports(name)}
        return {**self._first.refusals, **own}

    def groups(self, column: str) -> dict[str, float | str]:
        return self._first.groups(column)

    @property
    def link(self) -> Any:
        return self._first.link

    @property
    def extra_parameters(self) -> int:
        return self._first.extra_parameters

    @property
    def invites_penalty(self) -> bool:
        return False

    # Gradients.

    def stacked(self, gradients: Iterable[Floats]) -> Floats:
        """The gradient of the mean of the completed fits' estimates."""
        return np.concatenate(list(gradients), axis=-1) / len(self.completed)

    def blocks(self, gradients: Floats) -> list[Floats]:
        """The reverse of `stacked`."""
        return np.split(gradients * len(self.completed), len(self.completed), axis=-1)

    @cached_property
    def coefficient_gradients(self) -> Floats:
        return self.stacked(each.coefficient_gradients for each in self.completed)

    def gradient_of(self, weights: Floats) -> Floats:
        """The weights are for all completed datasets, or have a block for each."""
        m, shared = len(self.completed), weights.shape[-1] == len(self.layout.columns)
        parts = [weights] * m if shared else self.blocks(weights)
        return self.stacked(each.gradient_of(part) for each, part in zip(self.completed, parts, strict=True))

    def _shared(self, gradients: Floats) -> Floats:
        """Gradients in the first fit, as the same weights on the coefficients of all."""
        return gradients @ self._first.column_directions @ self.coefficient_gradients

    def directions(self, terms: Iterable[Term] | None = None) -> Floats:
        return self._shared(self._first.directions(terms).T).T

    def constraints(self, terms: Iterable[Term]) -> Floats:
        return self._shared(self._first.constraints(terms))

    # Rubin's rules.

    @cached_property
    def complete_df(self) -> float:
        """The degrees of freedom had nothing been missing. As in `mice`, those of a z test are the rows, or
        a Cox model's events, less the parameters."""
        first = self._first
        cuts = max(len(first.response.categories) - 1, 0)
        return first.df if np.isfinite(first.df) else max(first.observations.sum() - first.rank - cuts, 1)

    def _parts(self, gradients: Floats) -> Iterator[tuple[Fit, Floats, Floats]]:
        """Each completed fit, with its gradients and its estimates."""
        for fit, block in zip(self.completed, self.blocks(gradients), strict=True):
            if block.shape[-1] == len(fit.parameters):
                yield fit, block, block @ fit.parameters
            else:
                yield fit, block[..., :-1], block[..., -1]

    def _pool(self, gradients: Floats) -> rubin.Pool:
        parts = [(values, fit.standard_errors(block) ** 2) for fit, block, values in self._parts(gradients)]
        values, variances = map(np.array, zip(*parts, strict=True))
        return rubin.pool(values, variances, self.complete_df)

    def _values_and_within(self, gradients: Floats) -> tuple[Floats, Floats]:
        parts = [(values, fit.covariance_of(block)) for fit, block, values in self._parts(gradients)]
        values, covariances = map(np.array, zip(*parts, strict=True))
        return values, covariances.mean(axis=0)

    def standard_errors(self, gradients: Floats) -> Floats:
        return self._pool(gradients).std_error

    def df_for(self, gradients: Floats) -> Floats:
        return self._pool(gradients).df

    def missing_information(self, gradients: Floats) -> Floats:
        return self._pool(gradients).fmi

    def covariance_of(self, gradients: Floats) -> Floats:
        values, within = self._values_and_within(gradients)
        return within + rubin.between(values)

    def d1(self, gradients: Floats) -> tuple[float, float, float]:
        return rubin.d1(*self._values_and_within(gradients), self.complete_df)

    @cached_property
    def df(self) -> float:
        return float(self.df_for(self.coefficient_gradients).min(initial=self.complete_df))

    def pooled_table(self, values: Floats, errors: Floats, index: Any = None) -> pd.DataFrame:
        """From each completed dataset's estimates and standard errors; with `df` and `fmi`."""
        found = rubin.pool(values, errors**2, self.complete_df)
        table = estimate_table(found.estimate, found.std_error, self.spec.confidence, found.df, index)
        return table.assign(df=found.df, fmi=found.fmi)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        errors = [each.standard_errors(each.coefficient_gradients) for each in self.completed]
        values = [each.estimates for each in self.completed]
        table = self.pooled_table(np.array(values), np.array(errors), self.names)
        return table.reindex(self._first.coefficients.index)

    @cached_property
    def thresholds(self) -> pd.DataFrame | None:
        if (first := self._first.thresholds) is None:
            return None
        values, errors = np.array([each.thresholds for each in self.completed]).transpose(2, 0, 1)[:2]
        return self.pooled_table(values, errors, first.index)

    # The whole fit.

    @property
    def supply(self) -> tuple[int, str]:
        return round(np.mean([each.supply[0] for each in self.completed])), self._first.supply[1]

    def _formulas(self) -> Formulas:
        def mean(name: str) -> float:
            return float(np.mean([each.stats[name] for each in self.completed]))

        formulas: Formulas = {
            name: partial(mean, name) for name in self._first.stats if name not in _UNPOOLED_STATISTICS
        }
        return formulas | ({"events": partial(np.nansum, self.response.y)} if "events" in formulas else {})

    def _notes(self) -> Iterator[str]:
        yield from self.imputed.notes
        for note in self._first.notes:
            is_shared = all(note in each.notes for each in self.completed)
            yield note if is_shared else f"In the first completed dataset: {note}"
