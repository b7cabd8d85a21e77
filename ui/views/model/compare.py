"""Models side by side, and every predictor's crude estimate beside its adjusted one.

The rows are comparisons, not coefficients, so that they mean the same whatever a predictor's shape.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import pandas as pd

from engine.analysis import NamedModel
from engine.errors import CovaryError
from engine.families import family_named
from engine.fitting import fit_model
from engine.inference.compare import ModelComparison, PairTest, compare_models
from engine.inference.comparison import Comparison, is_curved
from engine.inference.exposure_effect import spans_periods
from engine.inference.side_by_side import crude_and_adjusted, estimate_in, leading, shared_comparisons
from engine.inference.term_tests import joint_test
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.model.formula import formula_of
from engine.model.spec import ModelSpec, term_columns
from engine.study import Study
from engine.text import count, listing
from ui.views import effects, numbers
from ui.views.blocks import Block, Figure, Finding, Note, Table, cautions
from ui.views.chart import colour
from ui.views.comparison import comparison_if_any, comparison_title
from ui.views.model.tables import STATISTICS, statistic_text
from ui.views.plots import ForestRow, forest
from ui.views.wording import clear, sample_size

CURRENT = "Current model"
MOST_KEPT = 7
_MOST_IN_FOREST = 30
Estimates = dict[Comparison, dict[str, Estimate]]  # by comparison, then by model
# What a row of estimates cannot show. Each gets a row of its own where the models differ in it.
_FEATURES: dict[str, Callable[[Fit], str]] = {
    "Kind of model": lambda fit: effects.capital(fit.family.title),
    "Outcome": lambda fit: effects.capital(effects.outcome_title(fit)),
    "Estimates are": effects.effect_title,
    "Standard errors": lambda fit: effects.capital(_errors(fit.spec)),
}


def _errors(model: ModelSpec) -> str:
    if model.weights:
        design = listing(filter(None, [model.sampling_strata, model.cluster]))
        return f"weighted by {model.weights} and linearised" + (f" over {design}" if design else "")
    if model.has("correlation"):
        return f"from GEE, exchangeable within {model.cluster}"
    return f"clustered by {model.cluster}" if model.cluster else model.se


def model_words(model: ModelSpec) -> str:
    """All that tells one model from another: `logistic model y ~ x, with no as the event and HC3 errors`."""
    extras = []
    if model.event and not model.status:
        extras.append(f"{listing(model.event, word='or')} as the event")
    if model.censored:
        extras.append(f"{listing(model.censored, word='or')} as censoring")
    extras += [f"{level} as the reference for {column}" for column, level in model.reference]
    if model.status and model.ties != "efron":
        extras.append(f"{model.ties.capitalize()}'s method for ties")
    if model.firth:
        extras.append("Firth's penalty")
    if model.se != "classical" or model.weights:
        extras.append(f"errors {_errors(model)}" if model.cluster or model.weights else f"{model.se} errors")
    words = f"{family_named(model.family).title} model {formula_of(model)}"
    return f"{words}, with {listing(extras)}" if extras else words


def lineup(study: Study) -> tuple[tuple[tuple[str, Fit], ...], list[Block]]:
    """The kept models and the current one, at its confidence level and with its imputation, and a note for
    each that can no longer be fitted."""
    fits, notes = [], []
    alike = partial(replace, confidence=study.model.confidence, imputation=study.model.imputation)
    named = [replace(each, model=alike(each.model)) for each in study.analysis.kept]
    if study.model not in (each.model for each in named):
        named.append(NamedModel(CURRENT, study.model))
    for each in named:
        if each.model.counts != study.model.counts:
            notes.append(f"{each.name} is left out. It counts a row's people differently.")
            continue
        try:
            fits.append((each.name, study.cached(fit_model, study.data, each.model)))
        except CovaryError as refusal:
            notes.append(f"{each.name} is left out. {refusal}")
    return tuple(fits), cautions(notes)


def _in_sentence(name: str) -> str:
    return "the current model" if name == CURRENT else name


def _verdict(pair: PairTest, fit: Fit) -> str:
    if pair.test is None or pair.favoured is None:
        return f"There is no test of {_in_sentence(pair.second)} against {pair.first}"
    other = pair.first if pair.favoured == pair.second else pair.second
    fits = "fits better than" if clear(fit, pair.test.p_value) else "does not fit clearly better than"
    return f"{pair.favoured} {fits} {_in_sentence(other)}"


def _finding(pair: PairTest, fit: Fit) -> Finding:
    test = f" ({effects.joint_phrase(pair.test)})" if pair.test else ""
    return Finding(f"{_verdict(pair, fit)}{test}.", pair.note)


def _tests_table(pairs: Sequence[PairTest], fit: Fit) -> Table:
    cells = {
        "Finding": [_verdict(pair, fit) for pair in pairs],
        "Test": [effects.joint_phrase(pair.test) if pair.test else numbers.NONE for pair in pairs],
        "Relation": [pair.note for pair in pairs],
    }
    values = [
        {"first": p.first, "second": p.second, "nested": p.nested, **(asdict(p.test) if p.test else {})}
        for p in pairs
    ]
    caption = "The P values take no account of how many pairs are tested."
    return Table("Every pair of models", pd.DataFrame(cells), pd.DataFrame(values), caption)


def _compared(fits: Sequence[Fit], followed: Comparison | None) -> list[Comparison]:
    """The exposure's comparisons, then those of every other predictor of any model. A period of follow-up
    has no effect of its own."""
    own = shared_comparisons(fits, followed.column, followed) if followed else []
    columns = dict.fromkeys(c for fit in fits for c in fit.spec.predictors if c not in fit.response.periods)
    others = (column for column in columns if not followed or column != followed.column)
    return [*own, *(each for column in others for each in shared_comparisons(fits, column))]


def _shape_notes(fits: Sequence[Fit]) -> str:
    """What a single figure stands for, where a predictor has more than one."""
    columns = [(fit, column) for fit in fits for column in fit.spec.predictors]
    curved = dict.fromkeys(fit.data.label(column) for fit, column in columns if is_curved(fit, column))
    products = [(fit, column, partners) for fit, column in columns if (partners := fit.spec.partners(column))]
    crossed = dict.fromkeys(fit.data.label(column) for fit, column, _ in products)
    text = ""
    if curved:
        text += f" For a curve ({listing(curved, 4)}), other values than these would give other figures."
    if crossed:
        text += (
            f" Where a model has a product, the figures for {listing(crossed, 4)} are averages: over the "
            "rows in the group named first or, for a number, over all rows."
        )
    if any(spans_periods(fit, partners) for fit, _, partners in products):
        text += " A ratio that changes with time is instead averaged over the periods of all events."
    return text


def _estimates_table(result: ModelComparison, estimates: Estimates, lead: Comparison | None) -> Table:
    fits, first = result.fits, next(iter(result.fits.values()))
    features = {title: {name: of(fit) for name, fit in fits.items()} for title, of in _FEATURES.items()}
    cells = {title: row for title, row in features.items() if len(set(row.values())) > 1}
    strong = (len(cells) + list(estimates).index(lead),) if lead else ()
    for each, found in estimates.items():
        cells[comparison_title(first, each)] = {
            name: effects.effect_text(fit, found[name]) if name in found else "no estimate"
            for name, fit in fits.items()
            if each.column in fit.spec.predictors
        }
    for name, fit in fits.items():
        for term in (term for term in fit.spec.terms if len(term) > 1):
            label = " × ".join(sorted(fit.data.label(variable.column) for variable in term))
            alike = [other for other in fit.spec.terms if term_columns(other) >= term_columns(term)]
            cells.setdefault(f"Test of {label}", {})[name] = numbers.p_phrase(joint_test(fit, alike).p_value)
    cells[first.data.nouns.capitalize()] = dict.fromkeys(fits, f"{first.n:,}")
    for statistic in (name for name in STATISTICS if name in result.table):
        cells[STATISTICS[statistic]] = {
            name: statistic_text(statistic, value) for name, value in result.table[statistic].items()
        }
    table = pd.DataFrame.from_dict(cells, orient="index", columns=list(fits)).fillna("").rename_axis("Term")
    caption = (
        f"{'Estimates' if 'Estimates are' in cells else effects.effect_title(first)}, with "
        f"{effects.ci_level(first)} confidence intervals.{_shape_notes(list(fits.values()))} "
        f"All models are fitted to the {sample_size(first)} that they share"
    )
    if "aic" in result.table:
        caption += ". Lower AIC and BIC are better"
        if result.table["aic"].hasnans:
            caption += f"; they are given only where they can be set against those of {next(iter(fits))}"
    table = table.reset_index(allow_duplicates=True)
    return Table("Models side by side", table, caption=f"{caption}.", strong=strong)


def _axis_title(fit: Fit) -> str:
    title = effects.effect_title(fit)
    return f"{title} for {effects.outcome_label(fit)}" if fit.scale.ratio else title


def _forests(fits: dict[str, Fit], estimates: Estimates) -> list[Block]:
    """A figure for each outcome and scale of effect, so that one axis never holds two things."""
    axes = {name: _axis_title(fit) for name, fit in fits.items()}
    colours = {name: colour(place) for place, name in enumerate(fits)}
    blocks: list[Block] = []
    for axis in dict.fromkeys(axes.values()):
        names = [name for name in fits if axes[name] == axis]
        fit, rows = fits[names[0]], []
        for each, found in estimates.items():
            own = [effects.forest_row(fit, n, found[n], colour=colours[n]) for n in names if n in found]
            rows += [ForestRow(comparison_title(fit, each)), *own] if own and len(estimates) > 1 else own
        if rows:
            title = "Estimates" if len(estimates) > 1 else comparison_title(fit, next(iter(estimates)))
            caption = f"The first {_MOST_IN_FOREST} lines are drawn." if len(rows) > _MOST_IN_FOREST else ""
            chart = forest(rows[:_MOST_IN_FOREST], axis, fit.scale.ratio)
            which = f": {axis[0].lower()}{axis[1:]}" if len(names) < len(fits) else ""
            blocks.append(Figure(f"{title}, by model{which}", (chart,), caption))
    return blocks


def _lost_rows(models: dict[str, Fit], shared: int) -> list[Block]:
    larger = [f"{_in_sentence(name)} has {fit.n:,}" for name, fit in models.items() if fit.n > shared]
    text = f"The models are compared on the {count(shared, 'row')} that they share. Alone, {listing(larger)}."
    return [Note(text, caution=shared < 0.9 * max(fit.n for fit in models.values()))] if larger else []


def side_by_side(models: tuple[tuple[str, Fit], ...], followed: Comparison | None) -> list[Block]:
    """A test of the last model leads, a nested one if there is one. A table has every pair."""
    result = compare_models(dict(models))
    fits, first = result.fits, next(iter(result.fits.values()))
    estimates = {
        each: {name: found for name, fit in fits.items() if (found := estimate_in(fit, each))}
        for each in _compared(list(fits.values()), followed)
    }
    own = [each for each in estimates if followed and each.column == followed.column]
    lead = leading(own, followed) if own and followed else None
    definitions = [effects.capital(model_words(fit.spec)) for fit in fits.values()]
    pairs = sorted(result.tests, key=lambda pair: (pair.test is None, not pair.nested))
    return [
        _finding(next(pair for pair in pairs if pair.second == models[-1][0]), first),
        *_lost_rows(dict(models), first.n),
        *_forests(fits, {lead: estimates[lead]} if lead else estimates),
        _estimates_table(result, estimates, lead),
        *([_tests_table(pairs, first)] if len(fits) > 2 else []),
        Table("The models", pd.DataFrame({"Model": list(fits), "Definition": definitions})),
    ]


def crude_table(fit: Fit, followed: Comparison | None = None) -> list[Block]:
    compared = _compared([fit], followed)
    if not compared:
        return [Note("The model has no predictors yet.")]
    table, rows = crude_and_adjusted(fit, compared), []
    for each in compared:
        texts = [comparison_title(fit, each)]
        for kind in ("crude", "adjusted"):
            estimate = Estimate.of(table.loc[each.column, each.label, kind])
            texts += [effects.effect_text(fit, estimate), numbers.p_value(estimate.p_value)]
        rows.append(texts)
    level = effects.ci_level(fit)
    heads = ["Predictor", f"Crude ({level} CI)", "Crude P", f"Adjusted ({level} CI)", "Adjusted P"]
    caption = (
        f"{effects.effect_title(fit)}. Crude estimates come from each predictor alone and adjusted ones from "
        f"the whole model, both on the same {sample_size(fit)}.{_shape_notes([fit])}"
    )
    if fit.spec.strata:
        caption += f" Both keep the strata of {listing(map(fit.data.label, fit.spec.strata))}."
    strong = tuple(place for place, each in enumerate(compared) if each == followed)
    cells = pd.DataFrame(rows, columns=heads)
    return [Table("Crude and adjusted estimates", cells, table.reset_index(), caption, strong=strong)]


def report(study: Study) -> list[Block]:
    models, notes = lineup(study)
    followed = comparison_if_any(study)
    blocks = study.cached(side_by_side, models, followed) if len(models) > 1 else []
    crude = study.cached(crude_table, study.fit, followed) if len(study.model.predictors) > 1 else []
    return [*blocks, *notes, *crude]
