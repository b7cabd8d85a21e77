"""The Selection page's settings, the candidates that they come to, and adopting a search's result."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from engine.analysis import MOST_SEED, Analysis, NamedModel, Setting
from engine.data.dataset import Dataset
from engine.errors import CovaryError
from engine.fitting import fit_model
from engine.imputation.gaps import NOTABLE
from engine.model.fit import Fit
from engine.model.formula import formula_of, parse_formula
from engine.model.spec import ModelSpec, Term, term_name
from engine.selection.stepwise import By, Method
from engine.selection.subsets import criteria_of
from engine.study import Study
from engine.text import count, listing
from ui.views.blocks import Block, Finding, Note, prose
from ui.views.effects import term_label
from ui.views.model.missing import left_out
from ui.views.wording import sample_size

AIMS = {"exposure": "One exposure", "prediction": "Prediction", "importance": "Important predictors"}
PREDICTION_PARTS = {"subsets": "Best subsets", "error": "Prediction error", "tree": "Tree"}
METHODS = {"backward": "Backward", "forward": "Forward", "stepwise": "Stepwise", "screening": "Screening"}
RULES = {"aic": "AIC", "bic": "BIC", "p_value": "P value"}
CRITERIA = {
    "bic": "BIC",
    "aic": "AIC",
    "cv_error": "Cross-validated error",
    "press": "PRESS",
    "cp": "Mallows' Cp",
    "adjusted_r_squared": "Adjusted R²",
}
AIM = Setting("selection.aim", "")
PREDICTION_PART = Setting("selection.prediction_part", "subsets", among=PREDICTION_PARTS, navigation=True)
METHOD = Setting[Method]("selection.method", "backward", among=METHODS)
ADDED = Setting[tuple[str, ...]]("selection.added", ())
LEFT_OUT = Setting[tuple[str, ...]]("selection.left_out", ())
SEARCHED = Setting("selection.searched", "")  # the formula that the adopted model was chosen from
FORCED = Setting[tuple[str, ...] | None]("selection.forced", None)
CRITERION = Setting("selection.criterion", "bic", among=CRITERIA)
SIZE = Setting[int | None]("selection.size", None, 0)
BY = Setting[By]("selection.by", "aic", among=RULES)
THRESHOLD = Setting("selection.threshold", 0.2, 0.001, 0.9)
FOLDS = Setting("selection.folds", 10, 3, 50)
SEED = Setting("selection.seed", 1, 0, MOST_SEED)
RESAMPLES = Setting("selection.resamples", 200, 20, 5000)
SPLIT_BY = Setting[str | None]("selection.split_by", None)
TEST = Setting[tuple[str, ...]]("selection.test", ())
REPEAT = Setting("selection.repeat", False)

_MOST_SPLIT_VALUES = 50


def criterion_of(study: Study, fit: Fit) -> str:
    return study[CRITERION] if study[CRITERION] in criteria_of(fit) else CRITERION.default


def was_selected(analysis: Analysis) -> bool:
    """Whether the model is still the one that a search proposed."""
    if analysis.model is None or analysis.selected is None:
        return False
    now, then = analysis.model, analysis.selected.model
    return now.outcome.column == then.outcome.column and set(now.terms) == set(then.terms)


def starting_model(study: Study) -> ModelSpec:
    """The model or, once a result is adopted, the one searched, so that the terms dropped stay candidates."""
    if was_selected(study.analysis):
        with suppress(CovaryError):
            return study.model.with_terms(parse_formula(study[SEARCHED]).terms)
    return study.model


def candidate_model(study: Study) -> ModelSpec:
    model = starting_model(study).removing(*study[LEFT_OUT]).adding(*study[ADDED])
    usable = set(study.data.columns()) - set(model.reserved)
    return model.removing(*(set(model.predictors) - usable))


def with_candidates(analysis: Analysis, start: ModelSpec, columns: tuple[str, ...]) -> Analysis:
    added = tuple(column for column in columns if column not in start.predictors)
    left_out = tuple(column for column in start.predictors if column not in columns)
    return analysis.with_setting(ADDED, added).with_setting(LEFT_OUT, left_out).with_setting(SIZE, None)


def forced_names(study: Study) -> tuple[str, ...]:
    """The terms that every model keeps: the user's, or else the exposure."""
    terms, names = candidate_model(study).terms, study[FORCED]
    if names is None:
        return tuple(term_name(t) for t in terms if len(t) == 1 and t[0].column == study.analysis.exposure)
    return tuple(term_name(term) for term in terms if term_name(term) in names)


def split_columns(study: Study) -> list[str]:
    """Columns with few enough values to be sites or periods."""
    model = study.model
    found = study.cached(_few_valued, study.data)
    return [column for column in found if column not in model.outcomes]


def _few_valued(data: Dataset) -> list[str]:
    columns = data.columns("numeric", "factor")
    return [column for column in columns if 1 < data[column].nunique() <= _MOST_SPLIT_VALUES]


@dataclass(frozen=True)
class Search:
    """`fit` holds every candidate. It is hashable, so views are cached on it."""

    fit: Fit
    forced: tuple[Term, ...]
    folds: int
    seed: int

    def labels(self, names: Iterable[str]) -> list[str]:
        terms = {term_name(term): term for term in self.fit.spec.terms}
        return [term_label(self.fit.data, terms[name]) for name in names]

    def listed(self, names: Iterable[str], most: int = 12) -> str:
        return listing(self.labels(names), most) or "no predictors"

    def account(self, method: str) -> str:
        """How a model was chosen, for the report's methods."""
        names = tuple(map(term_name, self.fit.spec.terms))
        forced = f", with {self.listed(map(term_name, self.forced), 60)} forced in" if self.forced else ""
        return (
            f"The terms were chosen by {method}, from {count(len(names), 'candidate')} "
            f"({self.listed(names, 60)}) on {sample_size(self.fit)}{forced}. P values and intervals take "
            "no account of this choice."
        )


def search_of(study: Study, required: tuple[str, ...] = ()) -> Search:
    spec, names = candidate_model(study), forced_names(study)
    required = tuple(column for column in dict.fromkeys(required) if column not in spec.columns)
    is_current = spec == study.model and not required
    try:
        fit = study.fit if is_current else study.cached(fit_model, study.data, spec, required)
    except CovaryError as refusal:
        message = f"The model with every candidate cannot be fitted. {refusal}"
        raise CovaryError(message, column=refusal.column) from None
    forced = tuple(term for term in spec.terms if term_name(term) in names)
    return Search(fit, forced, study[FOLDS], study[SEED])


def on_rows(search: Search, finding: Finding) -> Finding:
    """The finding, followed by any large loss of rows to missing values."""
    return replace(finding, text=prose(finding.text, left_out(search.fit, search.fit.sample.columns)))


def sample_notes(study: Study, search: Search) -> list[Block]:
    """Says so if the candidates cost rows that the current model has."""
    fit = search.fit
    if fit.n >= study.fit.n:
        return []
    lost = listing(f"{rows:,} to {fit.data.label(column)}" for column, rows in fit.lost.items())
    text = f"Every model here uses the same {sample_size(fit)}. Missing values lose {lost}."
    return [Note(text, caution=fit.n < (1 - NOTABLE) * study.fit.n)]


def is_quick(search: Search) -> bool:
    """Whether repeating a search many times takes no more than a second or two."""
    fit, terms = search.fit, len(search.fit.spec.terms)
    most = 400_000 if fit.supports("sums_of_squares") and not fit.robust else 35_000
    return fit.n * terms <= most and terms - len(search.forced) <= 20  # each more doubles the subsets


def repeats(study: Study, search: Search) -> bool:
    return is_quick(search) or study[REPEAT]


def adopted(analysis: Analysis, searched: ModelSpec, names: tuple[str, ...], account: str) -> Analysis:
    """The analysis with a search's result as its model. The exposure stays even if the search dropped it."""
    assert analysis.model is not None
    model = analysis.model.with_terms(term for term in searched.terms if term_name(term) in names)
    if (exposure := analysis.exposure) and exposure not in model.predictors:
        own = (term for term in analysis.model.terms_with(exposure) if len(term) == 1)
        model = model.with_terms([*own, *model.terms]).adding(exposure)
        account += f" The exposure, {exposure}, was not chosen and was then added."
    changed = replace(analysis.starting_from(model), selected=NamedModel(account, model))
    return changed.with_setting(SEARCHED, formula_of(searched))
