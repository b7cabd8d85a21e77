"""Giving a column a role, or taking it away: what each choice does to the analysis."""

from dataclasses import replace
from functools import partial, reduce

from .analysis import Analysis
from .data.dataset import Dataset
from .designs import carried, with_parts
from .families import family_named, suggested_family, takes, with_family
from .model.spec import ModelSpec, Variable
from .trials import chosen


def _model(analysis: Analysis) -> ModelSpec:
    assert analysis.model is not None
    return analysis.model


def _no_mediator(analysis: Analysis, column: str | None) -> Analysis:
    """A mediator that is to have another role first gets back the shape that it had in the model."""
    if column not in analysis.mediators:
        return analysis
    return chosen(analysis, f"mediators: {column}", True, False, partial(with_mediator, column))


def with_outcome(data: Dataset, analysis: Analysis, column: str) -> Analysis:
    """A follow-up time or a count keeps the model's family, where it has one for these."""
    old = analysis.model or ModelSpec(Variable(column))
    model = replace(old.removing(column), outcome=Variable(column), event=old.event if old.status else ())
    if column not in data.kinds:  # a return to an outcome that a step has since removed
        return analysis.with_model(model)
    for part in ("exposure_time", "frequency", "weights", "start"):
        if column == getattr(model, part):
            model = with_parts(model, **{part: None})
    if model.non_events:
        model = replace(model, non_events=old.outcome.column if column == model.non_events else None)
    measured = data.kinds[column] == "numeric" and data[column].nunique() != 2 and column != model.status
    if not measured:
        model = replace(model, status=None, start=None, strata=()).with_event(())
    stays = model.exposure_time or (measured and takes(old, "status"))
    return carried(analysis, model if stays else replace(model, family=suggested_family(data, model)))


def in_family(data: Dataset, analysis: Analysis, name: str) -> Analysis:
    """A yes/no outcome becomes a Cox model's event, and the other way round."""
    old = _model(analysis)
    model, outcome, kind = with_family(old, name), old.outcome.column, family_named(name).outcome
    if (
        kind == "time_to_event"
        and outcome in data.kinds
        and suggested_family(data, replace(model, status=None)) == "logistic"
    ):
        model = replace(model, status=outcome, event=old.event)
    if kind != "time_to_event" and old.status is not None and (kind == "binary" or old.status == outcome):
        model = with_family(replace(old, outcome=Variable(old.status), status=None), name)
    return carried(analysis, model)


def with_status(analysis: Analysis, column: str | None) -> Analysis:
    return analysis.with_model(with_parts(_model(analysis), status=column).with_event(()))


def with_start(analysis: Analysis, column: str | None) -> Analysis:
    return carried(analysis, with_parts(_model(analysis), start=column))


def with_exposure_time(analysis: Analysis, column: str | None) -> Analysis:
    return analysis.with_model(with_parts(_model(analysis), exposure_time=column))


def with_cluster(analysis: Analysis, column: str | None) -> Analysis:
    return analysis.with_model(
        replace(_model(analysis), cluster=column, se="cluster" if column else "classical")
    )


def with_exposure(analysis: Analysis, column: str | None) -> Analysis:
    """The new exposure leads the terms. If it was a covariate, the old one takes its place; otherwise the
    old one leaves the model and hands on its modifiers. With no exposure, the old one is a predictor."""
    analysis = _no_mediator(analysis, column)
    model, old = _model(analysis), analysis.exposure
    if column is None:
        return replace(analysis, exposure=None)
    if old is not None and column not in model.predictors:
        model = model.removing(old)
        for modifier in analysis.modifiers:
            model = model.crossing(column, modifier)
    model = model.adding(column)
    return replace(analysis, exposure=column).with_model(
        model.with_terms([*model.terms_with(column), *model.terms])
    )


def with_confounder(column: str, analysis: Analysis, given: bool) -> Analysis:
    """A column that has another role moves to this one, as it does in the functions below."""
    model = _model(_no_mediator(analysis, column))
    others = tuple(name for name in analysis.precision if name != column)
    return replace(analysis, precision=others).with_model(
        model.adding(column) if given else model.removing(column)
    )


def with_precision(column: str, analysis: Analysis, given: bool) -> Analysis:
    changed = with_confounder(column, analysis, given)
    return replace(changed, precision=(*changed.precision, column)) if given else changed


def with_modifier(column: str, analysis: Analysis, given: bool) -> Analysis:
    return with_product((analysis.exposure, column), analysis, given) if analysis.exposure else analysis


def with_product(columns: tuple[str, ...], analysis: Analysis, given: bool) -> Analysis:
    model = _model(reduce(_no_mediator, columns, analysis))
    model = model.crossing(*columns) if given else model.uncrossing(*columns)
    idle = (name for name in analysis.periods if name in columns and not model.partners(name))
    return analysis.with_model(model.removing(*idle))


def crossed(columns: tuple[str, ...], given: bool, analysis: Analysis) -> Analysis:
    """Adds or removes a product, as a choice that can be taken back. With the exposure it is a modifier."""
    others = sorted(set(columns) - {analysis.exposure})
    choice = f"modifiers: {others[0]}" if len(others) == 1 else f"product: {' × '.join(sorted(columns))}"
    return chosen(analysis, choice, not given, given, partial(with_product, columns))


def with_mediator(column: str, analysis: Analysis, given: bool) -> Analysis:
    """A mediator leaves the main model."""
    others = tuple(name for name in analysis.mediators if name != column)
    if not given:
        return replace(analysis, mediators=others)
    return replace(analysis, mediators=(*others, column)).with_model(_model(analysis).removing(column))


def with_stratum(column: str, analysis: Analysis, given: bool) -> Analysis:
    model = _model(analysis)
    others = tuple(name for name in model.strata if name != column)
    return analysis.with_model(
        replace(model.removing(column), strata=(*others, column)) if given else replace(model, strata=others)
    )
