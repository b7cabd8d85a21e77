"""Data and an analysis together: what every page and export starts from."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeVar

from .analysis import CASE_CONTROL, Analysis, Setting
from .data.dataset import Dataset
from .errors import CovaryError
from .memo import Memo
from .model.spec import ModelSpec
from .prepare.counting import people_trace
from .prepare.recipe import Trace, trace

if TYPE_CHECKING:
    from .model.fit import Fit

T = TypeVar("T")
Basis = Literal["one_dataset", "complete_cases"]


@dataclass(frozen=True, eq=False)
class Study:
    """`source` is the data as read. `cached(function, *arguments)` remembers results between calls.

    Where the model imputes, a `basis` gives a `fit` that is not pooled, for what cannot be.
    """

    source: Dataset
    analysis: Analysis
    cached: Memo = field(default_factory=Memo)
    basis: Basis | None = None

    def __getitem__(self, setting: Setting[T]) -> T:
        return self.analysis[setting]

    @property
    def _trace(self) -> Trace:
        return self.cached(trace, self.source, self.analysis.recipe)

    @property
    def prepared(self) -> Dataset:
        """The data after the recipe, in which a row may still stand for several people."""
        return self._trace.finished().data

    @property
    def people(self) -> Trace | None:
        """Where the model counts people in each row: those people, and the steps done on them."""
        if (model := self.analysis.model) is None or not model.counts.columns:
            return None
        return self.cached(people_trace, self._trace.finished(), model.counts)

    @property
    def data(self) -> Dataset:
        """The data to analyse: prepared, and with a row for each person counted."""
        return people.data if (people := self.people) else self.prepared

    @property
    def total_rows(self) -> int:
        """The rows before any is left out: the file's, or those that reshaping or counting made."""
        return (self.people or self._trace).total

    @property
    def model(self) -> ModelSpec:
        if self.analysis.model is None:
            raise CovaryError("There is no model yet. Choose an outcome on the Model page.")
        return replace(self.analysis.model, imputation=None) if self.basis else self.analysis.model

    @property
    def fit(self) -> "Fit":
        """The main model."""
        # Imported here so that the first page does not wait for SciPy.
        from .designs import lacking
        from .fitting import fit_model
        from .inference.exposure_effect import check_exposure

        if self.basis == "one_dataset":
            return replace(self, basis=None).fit.completed[0]
        if needed := lacking(self.analysis):
            raise CovaryError(needed)
        # A fit is many times the size of its data, and nearly every result holds it.
        remembered = self.cached if self.basis else self.cached.pinned
        fit = remembered(fit_model, self.data, self.model)
        if self.analysis.design in CASE_CONTROL and fit.response.needs_robust:
            raise CovaryError(
                "A case-control study cannot give risk ratios, since its sampling fixes the share of cases.",
                column=fit.spec.outcome.column,
                ways_out=("suggested_family",),
            )
        if self.analysis.exposure is not None:
            check_exposure(fit, self.analysis.exposure)
        return fit
