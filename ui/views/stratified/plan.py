"""The settings of a stratified analysis, and the plan that they come to."""

from engine.analysis import CASE_CONTROL, Setting
from engine.data.dataset import Dataset
from engine.diagram.cautions import stratum_cautions
from engine.diagram.study import diagram_roles
from engine.stratified.analysis import Plan, Stratified, banded, own_measure, stratify
from engine.stratified.tables import MEASURES, MeasureName
from engine.study import Study
from ui.views.comparison import comparison_of

BY = Setting[tuple[str, ...] | None]("stratified.by", None)
CUTS = Setting[tuple[tuple[str, tuple[float, ...]], ...]]("stratified.cuts", ())
MEASURE = Setting("stratified.measure", "")
WEIGHTS = Setting("stratified.weights", "")
STANDARD = Setting[tuple[tuple[str, float], ...]]("stratified.standard", ())
ADJUST = Setting("stratified.adjust", False)
TOTAL = Setting[float | None]("stratified.total", None, 1.0)

_FEW_VALUES = 10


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


def measures_of(study: Study) -> dict[MeasureName, str]:
    """The measures that two-by-two tables give, the model's own first; none where tables do not apply."""
    fit, exposure = study.fit, study.analysis.exposure
    own = own_measure(fit)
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


def stratified_of(study: Study) -> Stratified:
    return study.cached(stratify, study.fit, plan_of(study))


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
