"""What mixed models and GEE share: generalised least squares, in which only people are independent.

The family's `Likelihood` is that of independent rows. It lends its link and variance, and is never maximised
as it stands: `Refits` goes through `maximum`.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from ..arrays import Floats, slabs
from ..model.dependence import NO_LIKELIHOOD, ONLY_INDEPENDENT
from ..model.family import Capability
from ..model.grouped import Grouped
from ..model.grouping import Grouping
from ..model.solver import inverted
from ..model.statistics import Formulas
from .glm import GlmFit

_REASONS: dict[Capability, str] = {
    "selection": f"{NO_LIKELIHOOD} Choose predictors by a causal diagram, or test them on Compare models.",
    "stratified": (
        "Pooling takes strata to be independent, and one person's rows can lie in several. The subgroups "
        "on Interactions give each stratum's effect within the one model."
    ),
    "prediction_error": f"{ONLY_INDEPENDENT} Compare models by their tests.",
    "decomposition": f"{ONLY_INDEPENDENT} Use the change in estimate for each covariate.",
    "risks": f"{ONLY_INDEPENDENT} Check linearity instead.",
    "counts": f"{ONLY_INDEPENDENT} The errors do not rest on the counts' distribution.",
}


class CorrelatedFit(GlmFit):
    """A subclass gives `maximum` and `information_times`."""

    @cached_property
    def refusals(self) -> Mapping[Capability, str]:
        plots = (
            f"Added-variable plots are not available for {self.family.a_model}: their slope is the "
            "coefficient only if rows are independent. Use the component-plus-residual plots."
        )
        return {**self.family.unavailable(_REASONS), "added_variables": plots}

    @property
    def _grouped(self) -> Grouped:
        assert isinstance(self.response, Grouped)
        return self.response

    @property
    def _people(self) -> Grouping:
        return self._grouped.grouping

    @property
    def _working_residuals(self) -> Floats:
        return self.residuals / self.row_weights

    @cached_property
    def _informed(self) -> Floats:
        return self.information_times(self.jacobian.T).T

    @cached_property
    def information(self) -> Floats:
        return self.jacobian.T @ self._informed

    @property
    def row_scores(self) -> Floats:
        return self.information_times(self._working_residuals[None])[0]

    def scores(self, columns: Floats | None = None) -> Floats:
        informed = self._informed if columns is None else self.information_times(columns.T).T
        return informed * self._working_residuals[:, None]

    def _information_shares(self, metric: Floats) -> Floats:
        return ((self.jacobian @ metric) * self._informed).sum(axis=1)

    @cached_property
    def unit_deletions(self) -> Floats:
        """Without person i the estimates fall by (I − Iᵢ)⁻¹uᵢ, where Iᵢ is their information and uᵢ their
        score. The correlation is held as it is."""
        people, basis = self._people, self.space.basis
        matrix, informed = self.jacobian @ basis, self._informed @ basis
        scores, whole = people.sums(self.scores()) @ basis, matrix.T @ informed
        order, starts = np.argsort(people.codes, kind="stable"), np.cumsum(people.sizes) - people.sizes
        falls = np.empty_like(scores)
        for size in np.unique(people.sizes):
            alike = np.flatnonzero(people.sizes == size)
            for part in slabs(len(alike), whole.size):
                chosen = alike[part]
                rows = order[starts[chosen, None] + np.arange(size)]
                left = inverted(whole - matrix[rows].swapaxes(1, 2) @ informed[rows])
                falls[chosen] = (left @ scores[chosen, :, None])[:, :, 0]
        return falls @ basis.T

    @property
    def row_log_likelihoods(self) -> None:
        return None

    def _formulas(self) -> Formulas:
        """The rest describe the fit of independent rows."""
        kept = ("people", "n", "events", "df_residual", "per_parameter")
        return {name: formula for name, formula in super()._formulas().items() if name in kept}
