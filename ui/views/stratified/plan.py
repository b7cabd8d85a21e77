"""The settings of a stratified analysis, and the analysis that they describe."""

from dataclasses import dataclass

from engine.analysis import CASE_CONTROL, Setting, StudyDesign
from engine.data.dataset import Dataset
from engine.diagram.cautions import stratum_cautions
from engine.diagram.study import diagram_roles
from engine.errors import CovaryError
from engine.inference.comparison import Comparison
from engine.inference.contrasts import JointTest
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.stratified.estimates import StratumEstimates, stratum_estimates
from engine.stratified.mantel_haenszel import MantelHaenszel, tabulate
from engine.stratified.pooling import Pooled, cochran_q, pool
from engine.stratified.sample import sample_of
from engine.stratified.strata import MOST_STRATA, is_banding
from engine.stratified.tables import MEASURES, MeasureName
from engine.stratified.weighted_tables import weighted_mantel_haenszel
from engine.study import Study
from ui.views.comparison import comparison_of
from ui.views.wording import value_label

BY = Setting[tuple[str, ...] | None]("stratified.by", None)
CUTS = Setting[tuple[tuple[str, tuple[float, ...]], ...]]("stratified.cuts", ())
MEASURE = Setting("stratified.measure", "")
WEIGHTS = Setting("stratified.weights", "")
STANDARD = Setting[tuple[tuple[str, float], ...]]("stratified.standard", ())
ADJUST = Setting("stratified.adjust", False)
TOTAL = Setting[float | None]("stratified.total", None, 1.0)

_FEW_VALUES = 10
_WEIGHTINGS = {
    "mantel_haenszel": "Mantel–Haenszel",
    "inverse_variance": "Inverse variance",
    "size": "Stratum size",
    "balance": "Balance, n₁n₀/(n₁ + n₀)",
    "standard": "Standard population",
}


@dataclass(frozen=True)
class Plan:
    """The page's choices. Without a `measure`, estimates come from the model, not from tables."""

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
        return bool(self.tables or (self.fit.sample.survey and is_plain and _own_measure(self.fit)))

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

    def label(self, stratum: str) -> str:
        """With its unit, if one number makes the strata."""
        column, *others = self.plan.by
        return stratum if others else value_label(self.fit, column, stratum)

    def pooled(self, weighting: str, standard: tuple[tuple[str, float], ...]) -> Pooled:
        if weighting == "mantel_haenszel" and self.tables and self.plan.measure:
            return self.tables.pooled(self.plan.measure)
        if weighting == "mantel_haenszel" and (measure := _own_measure(self.fit)):
            return weighted_mantel_haenszel(self.fit, self.strata, measure)
        return pool(self.strata, dict(standard) if weighting == "standard" else weighting)  # type: ignore[arg-type]


def candidates(study: Study) -> list[str]:
    """The columns that could make strata: the model's covariates first."""
    model, data = study.model, study.data
    taken = (study.analysis.exposure, *model.outcomes)
    columns = dict.fromkeys([*study.analysis.covariates, *data.columns("numeric", "factor")])
    return [column for column in columns if column not in taken]


def by_of(study: Study) -> tuple[str, ...]:
    """Until the user chooses, the first confounder or else the first covariate."""
    chosen, possible = study[BY], candidates(study)
    kept = tuple(column for column in chosen or () if column in possible)
    if kept or chosen == ():
        return kept
    return (study.analysis.confounders or study.analysis.covariates)[:1]


def is_chosen(study: Study) -> bool:
    """Whether the strata are the user's, and so belong in the report."""
    chosen = study[BY]
    return any(column in (chosen or ()) for column in by_of(study))


def needs_cutting(data: Dataset, column: str) -> bool:
    return data.kinds[column] == "numeric" and data[column].nunique() > _FEW_VALUES


def other_covariates(study: Study) -> list[str]:
    return [column for column in study.analysis.covariates if column not in by_of(study)]


def _own_measure(fit: Fit) -> MeasureName | None:
    own = (name for name, each in MEASURES.items() if each.scale.effect == fit.scale.effect)
    return next(own, None) if fit.response.event else None


def measures_of(study: Study) -> dict[MeasureName, str]:
    """The measures that two-by-two tables give, the model's own first; none where tables do not apply."""
    fit, exposure = study.fit, study.analysis.exposure
    own = _own_measure(fit)
    adjusted = (study[ADJUST] and other_covariates(study)) or fit.spec.weights
    if not (own and exposure and fit.groups(exposure)) or adjusted or fit.spec.cluster:
        return {}
    names: list[MeasureName] = ["odds_ratio"] if study.analysis.design in CASE_CONTROL else [own, *MEASURES]
    return {name: MEASURES[name].scale.effect.capitalize() for name in names}


def plan_of(study: Study) -> Plan:
    by, measures, typed = by_of(study), measures_of(study), dict(study[CUTS])
    numeric = [column for column in by if study.data.kinds[column] == "numeric"]
    cut = [
        column for column in numeric if typed.get(column) or study.cached(needs_cutting, study.data, column)
    ]
    cuts = tuple((column, typed.get(column, ())) for column in cut)
    adjust = study[ADJUST] and bool(other_covariates(study))
    measure = next((name for name in measures if name == study[MEASURE]), next(iter(measures), None))
    return Plan(comparison_of(study), by, cuts, adjust, measure, study.analysis.design)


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


def stratified_of(study: Study) -> Stratified:
    return study.cached(stratify, study.fit, plan_of(study))


def banded(data: Dataset, by: tuple[str, ...], columns: tuple[str, ...]) -> list[str]:
    """The columns of which a stratifying variable is a grouping, or the other way round."""
    few = {name: data[name].nunique() <= MOST_STRATA for name in (*by, *columns)}

    def bands(coarse: str, fine: str) -> bool:
        return few[coarse] and is_banding(data[coarse], data[fine])

    return [name for name in columns if any(bands(one, name) or bands(name, one) for one in by)]


def diagram_cautions(study: Study) -> tuple[str, ...]:
    """A stratifying variable that the diagram lacks stands for any there of which it is a grouping."""
    data, by, roles = study.data, by_of(study), diagram_roles(study.analysis)
    known = tuple(name for name in data.columns("numeric", "factor") if name in roles)
    stood_for = study.cached(banded, data, tuple(name for name in by if name not in roles), known)
    others = other_covariates(study) if study[ADJUST] else ()
    return stratum_cautions(study.analysis, dict.fromkeys([*by, *stood_for, *others, *study.model.strata]))


def weighting_of(study: Study, result: Stratified) -> str:
    return study[WEIGHTS] if study[WEIGHTS] in result.weightings else next(iter(result.weightings))


def standard_of(study: Study, result: Stratified) -> tuple[tuple[str, float], ...]:
    """The typed standard population if it is for these strata, or else the sample itself."""
    size = result.strata.table["size"]
    return study[STANDARD] if set(dict(study[STANDARD])) == set(size.index) else tuple(size.items())
