"""The prediction error of the current model, beside no predictors, all candidates and the best subset."""

import numpy as np
import pandas as pd

from engine.data.levels import as_factor
from engine.errors import CovaryError
from engine.fitting import fit_alike
from engine.model.fit import Fit
from engine.model.refit import Refits
from engine.selection.prediction import PredictionError, prediction_error
from engine.selection.subsets import subsets_error
from engine.study import Study
from engine.text import listing
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.chart import BLUE, GREEN, GREY, Axis, Chart, Mark, Points
from ui.views.effects import capital
from ui.views.plots import categories, crossbars
from ui.views.selection import plan
from ui.views.selection.caveats import error_caveats
from ui.views.selection.plan import Search

HELP = Help(
    "A model always fits the rows that it learnt from better than it will fit new ones, so its "
    "apparent error is too low. Cross-validation divides the rows into folds, and predicts each fold "
    "from the others. PRESS does the same with one row at a time.",
    "A learning/test split does it once, so it is noisier. Its use is to test on another hospital or a "
    "later year, which asks more of a model than random folds do.",
)
_CURRENT, _NONE = "Current model", "No predictors"
_ERRORS = {
    "apparent_error": "Apparent",
    "cv_error": "Cross-validated",
    "cv_std_error": "SE",
    "test_error": "Test set",
}


def _without_predictors(fit: Fit) -> Fit:
    return Refits(fit).model(())


def split_column(study: Study) -> str | None:
    column = study[plan.SPLIT_BY]
    return column if column and column in plan.split_columns(study) else None


def error_search(study: Study) -> Search:
    """On the rows that the current model, the candidates and the column to split by all have."""
    column = split_column(study)
    return plan.search_of(study, (*study.model.columns, *([column] if column else [])))


def split_levels(search: Search, column: str) -> list[str]:
    return list(as_factor(search.fit.frame[column]).cat.remove_unused_categories().cat.categories)


def tested_levels(study: Study, search: Search, column: str) -> tuple[str, ...]:
    levels = study.cached(split_levels, search, column)
    return tuple(level for level in levels if level in study[plan.TEST]) or (levels[-1],)


def blocks(study: Study, search: Search) -> list[Block]:
    column, fit = split_column(study), search.fit
    division = (search.folds, search.seed, column, tested_levels(study, search, column) if column else ())
    models = {_NONE: study.cached(_without_predictors, fit), _CURRENT: fit}
    if set(fit.spec.terms) != set(study.model.terms):
        models[_CURRENT] = study.cached(fit_alike, fit, study.model)
        if fit.spec.terms:
            models["All candidates"] = fit
    errors = {name: study.cached(prediction_error, model, *division) for name, model in models.items()}
    notes = []
    if len(fit.spec.terms) > len(search.forced) and plan.repeats(study, search):
        criterion = plan.criterion_of(study, fit)
        try:
            found = study.cached(subsets_error, fit, criterion, search.forced, *division)
            errors[f"Best subset ({plan.CRITERIA[criterion]}), chosen anew each time"] = found
        except CovaryError as refusal:
            notes.append(str(refusal))
    if plan.was_selected(study.analysis):
        notes.append("These rows chose the current model's terms, so all of its errors are optimistic.")
    notes = [*(note for each in errors.values() for note in each.notes), *notes, *error_caveats(study)]
    tested = "a random third"
    if column:
        tested = f"the rows whose {fit.data.label(column)} is {listing(division[3], word='or')}"
    # A partial likelihood grows with the rows at risk, and fewer of them are learnt from in a split.
    apart = " Compare the test set's deviances only with each other." if fit.spec.status else ""
    return [
        plan.on_rows(search, _finding(errors)),
        *cautions(dict.fromkeys(notes)),
        _figure(errors),
        _table(errors, fit.n),
        Note(
            f"All models share the same {search.folds} folds. The test set is {tested}; the other rows are "
            f"learnt from.{apart}"
        ),
    ]


def _finding(errors: dict[str, PredictionError]) -> Finding:
    current, none = errors[_CURRENT], errors[_NONE]["cv_error"]
    places = numbers.decimals(np.fmax(current["cv_error"], current["apparent_error"]), 4)
    crossed, seen, tested = (numbers.fixed(current[f"{k}_error"], places) for k in ("cv", "apparent", "test"))
    detail = f"In the rows that it was fitted to it is {seen}"
    detail += "." if np.isnan(current["test_error"]) else f", and in the test set {tested}."
    if np.isnan(current["cv_error"]):
        return Finding(f"The current model has no finite cross-validated {current.measure}.", detail)
    change = 100 * (current["cv_error"] / none - 1) if none else 0.0
    against = f"{numbers.percent(abs(change))} {'above' if change > 0 else 'below'}"
    return Finding(
        f"The current model's cross-validated {current.measure} is {crossed}, which is "
        f"{against if abs(change) >= 0.05 else 'the same as'} that with no predictors.",
        detail,
    )


def _figure(errors: dict[str, PredictionError]) -> Figure:
    table, places = pd.DataFrame(list(map(dict, errors.values()))), np.arange(len(errors))
    crossed, spread = table["cv_error"], table["cv_std_error"]
    marks: list[Mark] = [
        Points(table["apparent_error"], places - 0.22, GREY, "Apparent", 9, symbol="circle-open"),
        crossbars(places, crossed - spread, crossed + spread, BLUE),
        Points(crossed, places, BLUE, "Cross-validated ± 1 SE", 11, symbol="square"),
        Points(table["test_error"], places + 0.22, GREEN, "Test set", 10, symbol="diamond"),
    ]
    x = Axis(f"{capital(errors[_CURRENT].measure)} (lower is better)")
    chart = Chart(x, categories(list(errors), reverse=True), marks, height=100 + 48 * len(errors))
    caption = (
        "Each bar is one model's uncertainty. Models share their rows, so overlap does not make them equal."
    )
    return Figure("Prediction error", (chart,), caption)


def _table(errors: dict[str, PredictionError], rows: int) -> Table:
    values = pd.DataFrame(list(map(dict, errors.values())), pd.Index(errors, name="model"))
    places = numbers.decimals(values["cv_error"].max(), 4)

    def column(figures: pd.Series, digits: int = places) -> list[str]:
        return [numbers.fixed(each, digits) for each in figures]

    cells = {title: column(values[name]) for name, title in _ERRORS.items()}
    if "press" in values:
        cells["PRESS / n"] = column(values["press"] / rows)
        cells["Adjusted R²"] = column(values["adjusted_r_squared"], 3)
    cells |= {name.upper(): column(values[name], 1) for name in ("aic", "bic") if name in values}
    title = capital(errors[_CURRENT].measure) + " and other criteria"
    return Table(title, pd.DataFrame({"Model": list(errors), **cells}), values.reset_index(), strong=(1,))
