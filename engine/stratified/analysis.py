"""A whole stratified analysis: by tables or by models, with each way of pooling that suits it."""

from dataclasses import dataclass

from ..analysis import StudyDesign
from ..data.dataset import Dataset
from ..errors import CovaryError
from ..inference.comparison import Comparison
from ..inference.contrasts import JointTest
from ..model.estimates import Estimate
from ..model.fit import Fit
from .estimates import StratumEstimates, stratum_estimates
from .mantel_haenszel import MantelHaenszel, tabulate
from .pooling import Pooled, cochran_q, pool
from .sample import sample_of
from .strata import MOST_STRATA, is_banding
from .tables import MEASURES, MeasureName
from .weighted_tables import weighted_mantel_haenszel

_WEIGHTINGS = {
    "mantel_haenszel": "Mantel–Haenszel",
    "inverse_variance": "Inverse variance",
    "size": "Stratum size",
    "balance": "Balance, n₁n₀/(n₁ + n₀)",
    "standard": "Standard population",
}


@dataclass(frozen=True)
class Plan:
    """Without a `measure`, estimates come from the model, not from tables."""

    compared: Comparison
    by: tuple[str, ...]
    cuts: tuple[tuple[str, tuple[float, ...]], ...]
    adjust: bool
    measure: MeasureName | None
    design: StudyDesign


@dataclass(frozen=True, eq=False)
class Stratified:
    """`regression` is the regression-adjusted estimate, or the reason why there is none."""

    fit: Fit
    plan: Plan
    strata: StratumEstimates
    tables: MantelHaenszel | None
    regression: Estimate | str

    @property
    def has_tables(self) -> bool:
        """Whether Mantel and Haenszel's estimate applies: to counts, or to a survey's weighted totals."""
        is_plain = self.strata.sample.exposed is not None and not self.plan.adjust
        return bool(self.tables or (self.fit.sample.survey and is_plain and own_measure(self.fit)))

    @property
    def weightings(self) -> dict[str, str]:
        """The first is the default. A linear model's small strata would get wild inverse-variance weights."""
        own_variances = self.fit.family.outcome == "measurement"
        order = ["balance", "size", *_WEIGHTINGS] if own_variances else list(_WEIGHTINGS)
        lacking = {"mantel_haenszel": not self.has_tables, "balance": self.strata.sample.exposed is None}
        return {name: _WEIGHTINGS[name] for name in order if not lacking.get(name)}

    @property
    def homogeneity(self) -> JointTest:
        """For odds ratios, Breslow and Day's test, which can use strata with a zero cell. Neither test
        depends on the weights."""
        if self.tables and self.plan.measure == "odds_ratio":
            return self.tables.breslow_day
        return cochran_q(self.strata)

    def pooled(self, weighting: str, standard: tuple[tuple[str, float], ...]) -> Pooled:
        if weighting == "mantel_haenszel" and self.tables and self.plan.measure:
            return self.tables.pooled(self.plan.measure)
        if weighting == "mantel_haenszel" and (measure := own_measure(self.fit)):
            return weighted_mantel_haenszel(self.fit, self.strata, measure)
        return pool(self.strata, dict(standard) if weighting == "standard" else weighting)  # type: ignore[arg-type]


def own_measure(fit: Fit) -> MeasureName | None:
    own = (name for name, each in MEASURES.items() if each.scale.effect == fit.scale.effect)
    return next(own, None) if fit.response.event else None


def stratify(fit: Fit, plan: Plan) -> Stratified:
    compared, cuts, tables = plan.compared, dict(plan.cuts), None
    if plan.measure:
        tables = tabulate(sample_of(fit, compared, plan.by, cuts, adjust=False), plan.design)
        strata = tables.estimates(plan.measure)
    else:
        strata = stratum_estimates(fit, compared, plan.by, cuts=cuts, adjust=plan.adjust)
    try:
        return Stratified(fit, plan, strata, tables, strata.regression())
    except CovaryError as refusal:
        return Stratified(fit, plan, strata, tables, str(refusal))


def banded(data: Dataset, by: tuple[str, ...], columns: tuple[str, ...]) -> list[str]:
    """The columns of which a stratifying variable is a grouping, or the other way round."""
    few = {name: data[name].nunique() <= MOST_STRATA for name in (*by, *columns)}

    def bands(coarse: str, fine: str) -> bool:
        return few[coarse] and is_banding(data[coarse], data[fine])

    return [name for name in columns if any(bands(one, name) or bands(name, one) for one in by)]
