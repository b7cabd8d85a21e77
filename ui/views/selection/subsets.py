"""Best subsets: the choice, each criterion against size, and the error of choosing."""

import numpy as np
import pandas as pd

from engine.selection.subsets import best_subsets, subsets_error
from engine.selection.validation import measure_of
from engine.study import Study
from engine.text import count
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Help, Note, Table, cautions
from ui.views.chart import BLUE, GREY, ORANGE, Axis, Chart, Line, Mark, Points
from ui.views.selection import plan
from ui.views.selection.caveats import choice_caveats, error_caveats
from ui.views.selection.plan import CRITERIA, Search, on_rows
from ui.views.selection.steps import always_in

HELP = Help(
    "Every allowed subset of the candidates is considered, and the best of each size is listed. A "
    "factor's levels come and go together, and an interaction never appears without its main effects.",
    "Each criterion trades fit against size. BIC charges most for a term and so chooses small models. "
    "AIC, Cp, PRESS and cross-validation aim at prediction, and adjusted R² charges least. Where a "
    "curve is flat, the data do not tell the sizes apart, and the smaller model will do.",
)


def subsets_of(study: Study, search: Search) -> pd.DataFrame:
    criterion = plan.criterion_of(study, search.fit)
    return study.cached(best_subsets, search.fit, criterion, search.forced, search.folds, search.seed)


def size_of(study: Study, table: pd.DataFrame) -> int:
    """The user's size, or else the criterion's."""
    size = study[plan.SIZE]
    return size if size is not None and size in table.index else int(table["best"].idxmax())


def _in_words(criterion: str) -> str:
    name = CRITERIA[criterion]
    return name[0].lower() + name[1:] if criterion in ("cv_error", "adjusted_r_squared") else name


def account(search: Search, table: pd.DataFrame, criterion: str, size: int) -> str:
    method = f"best subsets on {_in_words(criterion)}"
    if not table.loc[size, "best"]:
        method += f", the size of {count(size, 'term')} being the analyst's choice"
    return search.account(method)


def finding(search: Search, table: pd.DataFrame, criterion: str, size: int) -> Finding:
    terms, total = search.listed(table.loc[size, "terms"]), len(search.fit.spec.terms)
    if table.loc[size, "best"]:
        text = f"By {_in_words(criterion)}, the best model has {size} of {count(total, 'candidate')}"
    else:
        best = count(int(table["best"].idxmax()), "term")
        text = f"{CRITERIA[criterion]} prefers {best}, but the size is set to {size}"
    others = [(name, _optimum(table, name)) for name in CRITERIA if name in table and name != criterion]
    sizes = ", ".join(f"{_in_words(name)} {best}" for name, best in others if best is not None)
    detail = f"The sizes that other criteria prefer, among the models listed: {sizes}.{always_in(search)}"
    return on_rows(search, Finding(f"{text}: {terms}." if size else f"{text}.", detail))


def _optimum(table: pd.DataFrame, criterion: str) -> int | None:
    values = table[criterion].dropna() * (-1 if criterion == "adjusted_r_squared" else 1)
    return int(values.idxmin()) if len(values) else None


def _chart(table: pd.DataFrame, criterion: str, size: int) -> Chart:
    values, best = table[criterion], _optimum(table, criterion)
    marks: list[Mark] = [Line(table.index, values, GREY, width=1.5), Points(table.index, values, size=7)]
    if best is not None:
        marks.append(Points([best], [values[best]], ORANGE, size=11))
    marks.append(Points([size], [values[size]], BLUE, size=17, symbol="circle-open"))
    span = None
    # The smallest models are often so much worse that they would flatten the part where the choice is made.
    if best is not None and len(values) > 3:
        gaps = (values - values[best]).abs()
        reach = np.nanmax([2 * gaps.nsmallest(3).max(), gaps.loc[best:].max(), gaps[size]])
        if gaps.max() > 4 * reach > 0:
            toward = -1 if criterion == "adjusted_r_squared" else 1
            low, high = sorted(values[best] + toward * reach * np.array([-0.12, 1.15]))
            span = (low, high)
    ticks: dict[float, str] = {each: str(each) for each in table.index[:: 1 + len(table) // 13]}
    return Chart(Axis("Terms", ticks=ticks), Axis(range=span), marks, CRITERIA[criterion], 190)


def details(search: Search, table: pd.DataFrame, criterion: str, size: int) -> list[Block]:
    names = [criterion, *(name for name in CRITERIA if name in table and name != criterion)]
    cells = {
        "Size": table.index.astype(str),
        "Terms": [", ".join(search.labels(terms)) or "none" for terms in table["terms"]],
    }
    for name in names:
        places = 1 if name in ("aic", "bic", "cp") else numbers.decimals(table[name].abs().max(), 4)
        cells[CRITERIA[name]] = [numbers.fixed(value, places) for value in table[name]]
    values = table.assign(terms=table["terms"].map(" + ".join)).reset_index()
    if "cv_error" in table:
        caption = (
            f"The cross-validated error is the {measure_of(search.fit).name} in {search.folds} folds. It "
            "takes each subset as given, though the same rows chose it, and so tends to be optimistic."
        )
    else:
        caption = f"There is no cross-validated error for {search.fit.family.a_model}."
    charts = tuple(_chart(table, name, size) for name in names)
    key = "Orange marks each criterion's best, and the ring the model chosen."
    key += " Far worse models may be off the scale."
    chosen = (table.index.get_loc(size),)
    return [
        Figure("Each criterion against size", charts, key, columns=3),
        Table("The best model of each size", pd.DataFrame(cells), values, caption, strong=chosen),
        *cautions(table.attrs["notes"]),
        *map(Note, search.fit.notes),
    ]


def honest_error(study: Study, search: Search) -> list[Block]:
    if not search.fit.supports("prediction_error"):
        return cautions(choice_caveats(study))
    criterion, table = plan.criterion_of(study, search.fit), subsets_of(study, search)
    division = (search.folds, search.seed, None, ())  # as under Prediction error, so that both share a result
    found = study.cached(subsets_error, search.fit, criterion, search.forced, *division)
    given = table.loc[table["best"], "cv_error"].item()
    places = numbers.decimals(np.fmax(found["cv_error"], found["apparent_error"]), 4)
    honest, seen = numbers.fixed(found["cv_error"], places), numbers.fixed(found["apparent_error"], places)
    chosen = f"the model that {_in_words(criterion)} chooses"
    if np.isnan(found["cv_error"]):
        finding = Finding(f"There is no finite {found.measure} in new rows for {chosen}.", found.notes[0])
    else:
        as_given = (
            "" if np.isnan(given) else f" Taking the model as given says {numbers.fixed(given, places)}."
        )
        finding = Finding(
            f"In new rows, expect a {found.measure} of about {honest} (SE "
            f"{numbers.number(found['cv_std_error'], 2)}) from {chosen}.",
            f"That repeats the whole search inside each fold.{as_given} The rows that it was fitted to "
            f"say {seen}.",
        )
    return [finding, *cautions([*choice_caveats(study), *error_caveats(study)])]
