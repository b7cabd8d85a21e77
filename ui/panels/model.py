"""The Model page's controls for the family, the outcome, the errors and the formula."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from engine.analysis import Analysis
from engine.data.dataset import Dataset, Kind
from engine.data.levels import as_factor
from engine.designs import correlated_groups, with_typed
from engine.errors import CovaryError
from engine.families import FAMILIES, fit_class, has_event, suggested_family, takes, takes_penalty
from engine.model.coding import MOST_LEVELS
from engine.model.formula import formula_of, parse_formula
from engine.model.spec import ModelSpec
from engine.questions.events import event_is_open
from engine.roles import (
    crossed,
    in_family,
    with_cluster,
    with_exposure_time,
    with_start,
    with_status,
    with_stratum,
)
from engine.study import Study
from engine.trials import Change
from ui import controls
from ui.panels import roles
from ui.views.effects import capital
from ui.views.model.tables import ERRORS

_FAMILIES = {name: f"{capital(each.title)}: {each.suits}" for name, each in FAMILIES.items()}


def part(name: str) -> Callable[[Analysis], Any]:
    return lambda analysis: getattr(analysis.model, name)


def _field(name: str, value: Any) -> controls.Binding[Any]:
    """A part of the model on which no other depends."""
    return controls.to_model(name, value, lambda now, new: replace(now, **{name: new}))


def column_choice(
    study: Study,
    label: str,
    key: str,
    change: Change,
    *kinds: Kind,
    read: Callable[[Analysis], str | None] | None = None,
    **style: Any,
) -> None:
    """A column of these kinds, or none. By default it shows the part of the model that `key` names."""
    binding = controls.to_choice(key, read or part(key), change)
    controls.select(label, binding, others(study, binding.value, *kinds), optional=True, **style)


def family(study: Study) -> None:
    """The family, and the columns that only it takes."""
    model = study.model
    binding = controls.to_choice("family", part("family"), partial(in_family, study.data))
    hint = "Suggested from the outcome; change it if need be."
    controls.select("Kind of model", binding, _FAMILIES, help=hint)
    if takes(model, "start") or model.start:
        empty = "None: everyone starts at 0"
        hint = (
            "When each row comes under risk, on the clock of the follow-up time: the age at entry, say, "
            "or the day on which an exposure changed."
        )
        column_choice(study, "Start time", "start", with_start, "numeric", placeholder=empty, help=hint)
    if takes(model, "status"):
        empty = "Did follow-up end in the event?"
        column_choice(study, "Event column", "status", with_status, "numeric", "factor", placeholder=empty)
    if takes(model, "exposure_time"):
        label, hint = "Exposure time", "Person-time at risk. It turns counts into rates."
        column_choice(
            study, label, "exposure_time", with_exposure_time, "numeric", placeholder="None", help=hint
        )
    _event(study)


def lacks_status(model: ModelSpec) -> bool:
    return takes(model, "status") and model.status in (None, model.outcome.column)


def others(study: Study, chosen: str | None, *kinds: Kind) -> dict[str, str]:
    """The columns of these kinds but the outcome and the exposure; and the one chosen, whatever it is."""
    taken = (study.model.outcome.column, study.analysis.exposure)
    columns = [column for column in study.data.columns(*kinds) if column not in taken]
    return controls.column_options(study.data, [*columns, chosen] if chosen else columns)


def _values(data: Dataset, column: str) -> list[str]:
    return list(as_factor(data[column]).cat.categories) if data[column].nunique() <= MOST_LEVELS else []


def _event(study: Study) -> None:
    model = study.model
    column = model.status if takes(model, "status") else model.outcome.column
    if column is None or set(model.columns) - set(study.data.kinds) or not has_event(model, study.data):
        return
    values, event = study.cached(_values, study.data, column), _event_in_force(study)
    if len(values) == 2 and len(event) < 2:
        shown = next(iter(event), None)
        binding = controls.to_choice("event", lambda _: shown, _with_event)
        controls.select("The event is", binding, values, optional=not set(event) & set(values))
    elif values:
        several = controls.to_model("events", event, ModelSpec.with_event)
        controls.several("The event is", several, values, placeholder="Choose one or more values")
    if model.censored is not None:
        controls.several(
            "Censored is",
            _field("censored", model.censored),
            [value for value in values if value not in event],
            placeholder="Nothing",
            help="Every other value competes with the event.",
        )


def _event_in_force(study: Study) -> tuple[str, ...]:
    """The values that count as the event; none while the user has still to be asked."""
    if study.cached(event_is_open, study.data, study.model):
        return ()
    try:
        return study.fit.response.event
    except CovaryError:
        return study.model.event


def _with_event(analysis: Analysis, value: str) -> Analysis:
    assert analysis.model is not None
    return analysis.with_model(analysis.model.with_event((value,)))


def products(study: Study) -> None:
    """Any two- or three-way interaction."""
    model = study.model
    for term in (term for term in model.terms if len(term) > 1):
        columns = tuple(variable.column for variable in term)
        controls.action(
            f"Remove {' × '.join(variable.name for variable in term)}",
            partial(crossed, columns, False),
            f"uncross-{term}",
        )
    draft: controls.Binding[tuple[str, ...]] = controls.to_draft("crossed", ())
    chosen = controls.several(
        "Multiply two or three variables",
        draft,
        roles.candidates(study),
        max_selections=3,
        placeholder="Choose",
    )

    def cross(now: Analysis) -> Analysis:
        draft.write(())
        return crossed(chosen, True, now)

    controls.action("Add the interaction", cross, "cross", disabled=len(chosen) < 2)


def _errors(study: Study) -> None:
    """The kind of standard errors and the cluster, for designs without such controls of their own."""
    model = study.model
    if model.cluster is None:
        offered = fit_class(model).family.errors
        kinds = {name: words for name, words in ERRORS.items() if name in offered}
        if "HC0" in kinds and "HC1" not in kinds:
            kinds["HC0"] = "Robust"
        controls.select("Standard errors", _field("se", model.se if model.se in kinds else "HC0"), kinds)
    column_choice(
        study,
        "Rows are clustered by",
        "cluster",
        with_cluster,
        placeholder="Nothing: rows are independent",
        help="A site or family that several people share. Standard errors then allow for it.",
    )


def inference(study: Study) -> None:
    model, data = study.model, study.data
    has_own = (study.analysis.row == "repeated" and not model.start) or correlated_groups(study.analysis)
    if study.analysis.design != "survey" and not has_own:
        _errors(study)
    if model.firth or takes_penalty(model):
        controls.toggle(
            "Firth's method",
            _field("firth", model.firth),
            help="A penalty that keeps odds ratios finite, and less biased, where events are few or a group "
            "has only one outcome.",
        )
    binding = controls.to_model(
        "confidence",
        round(100 * model.confidence, 6),
        lambda now, new: replace(now, confidence=round(new / 100, 8)),
    )
    controls.number("Confidence level (%)", binding, 50.0, 99.99)
    if takes(model, "status"):
        methods = {"efron": "Efron (as R)", "breslow": "Breslow (as Stata)"}
        controls.switch("Tied times", _field("ties", model.ties), methods)
        taken = (*model.outcomes, study.analysis.exposure)
        free = [column for column in data.columns("numeric", "factor") if column not in taken]
        strata = controls.to_role("strata", part("strata"), with_stratum)
        controls.several(
            "Strata",
            strata,
            controls.column_options(data, [*free, *model.strata]),
            help="Each stratum has its own baseline hazard.",
        )


def _with_formula(analysis: Analysis, text: str, data: Dataset) -> Analysis:
    old = analysis.model
    model = parse_formula(text, data.columns("numeric", "factor"), old)
    for column in model.columns:
        _ = data[column]  # a misspelt name is refused here, and the model stays as it was
    stray_time = model.exposure_time and not takes(model, "exposure_time")
    suits = takes(model, "status") == bool(model.status) and not stray_time
    if old is None or old.outcome != model.outcome or not suits:
        model = replace(model, family=suggested_family(data, model))
    return with_typed(analysis, model)


def formula(study: Study) -> None:
    model, data = study.analysis.model, study.data

    def change(now: Analysis, typed: str) -> Analysis:
        if now.model is not None and (model is None or formula_of(now.model) != formula_of(model)):
            raise CovaryError(
                f"Another tab has changed the model to {formula_of(now.model)}. "
                "To replace that, edit the formula again."
            )
        return _with_formula(now, typed, data)

    controls.text(
        "Formula",
        controls.to_analysis("formula", formula_of(model) if model else "", change),
        placeholder="Or type one, such as y ~ x + age",
        help="R's notation; it follows the controls, and they follow it. Use + : "
        "* and log(x), center(x), poly(x, 2), rcs(x, 4), "
        "factor(x), offset(log(t)), Surv(time, status), strata(x), (1 | id), cbind(events, others). "
        "Put backticks around names with spaces.",
    )
