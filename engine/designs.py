"""The study's design, which is how people were chosen and what one row is: what each does to the model."""

from dataclasses import replace
from typing import Any, Literal

from .analysis import Analysis, Row, StudyDesign, Trial
from .families import takes
from .model.spec import ModelSpec
from .trials import chosen

# The ways to allow for a person's several rows.
Method = Literal["mixed", "gee", "intervals", "cluster"]


def person_of(model: ModelSpec) -> str | None:
    return model.random_group or model.person or model.cluster


def repeated_person(analysis: Analysis) -> str | None:
    """The column that names people, where each has several rows. A survey's cluster is its sampling unit."""
    model = analysis.model
    return person_of(model) if model and analysis.row == "repeated" and not model.weights else None


def correlated_groups(analysis: Analysis) -> bool:
    """Whether a table of counts has a mixed model or GEE, as after its rows were taken for a person's."""
    model = analysis.model
    return bool(model and analysis.row == "group" and method_of(model) in ("mixed", "gee"))


def method_of(model: ModelSpec) -> Method:
    if model.person and not model.cluster:
        return "intervals"
    if model.random_group:
        return "mixed"
    return "gee" if model.has("correlation") else "cluster"


def methods(model: ModelSpec) -> tuple[Method, ...]:
    """The ways in which the model's family can allow for repeated rows, the usual one first."""
    if model.weights or model.matched_sets:
        return ("cluster",)
    plain = replace(model, random_group=None, correlation="independence", firth=False)
    found: dict[Method, bool] = {
        "mixed": takes(plain, "random_group"),
        "gee": takes(plain, "correlation"),
        "intervals": bool(model.start),
        "cluster": True,
    }
    return tuple(method for method, is_taken in found.items() if is_taken)


def by_person(model: ModelSpec, person: str | None, method: Method | None = None) -> ModelSpec:
    """With this column as the person, or with none. Left out, `method` is the family's usual one."""
    method = (method or methods(model)[0]) if person else None
    cluster = None if method in ("mixed", "intervals") else person
    model = replace(
        model,
        random_group=person if method == "mixed" else None,
        random_slope=model.random_slope if method == "mixed" else None,
        correlation="exchangeable" if method == "gee" else "independence",
        cluster=cluster,
        se="cluster" if cluster else "classical",
        person=person if method == "intervals" or (method == "cluster" and person == model.person) else None,
    )
    return model.removing(person) if person else model


def with_parts(model: ModelSpec, **columns: Any) -> ModelSpec:
    """With these parts, whose columns are then no predictors."""
    model = replace(model, **columns)
    if columns.get("non_events"):  # the outcome's values are now counts, and none of them is the event
        model = replace(model, event=())
    return model.removing(*model.reserved)


def in_sets(model: ModelSpec, column: str | None) -> ModelSpec:
    return with_parts(model, strata=(column,) if column else ())


def _without_stray_penalty(model: ModelSpec) -> ModelSpec:
    """Firth's method is no part of the design, so it goes with its family."""
    return replace(model, firth=model.firth and takes(model, "firth"))


def carried(analysis: Analysis, model: ModelSpec) -> Analysis:
    """With a model of another outcome or family, and the design in the form that this family has for it."""
    old = analysis.model
    if old and analysis.design == "matched":
        model = replace(model, strata=tuple(name for name in old.strata if name != model.outcome.column))
    if old and old.person and old.cluster not in (None, old.person):
        # People lie within sites, whose errors allow for both. Only intervals need the person too.
        analysis = analysis if model.start else replace(analysis, model=None, row="person")
        model = replace(model, person=old.person if model.start else None)
    elif old and (analysis.row == "repeated" or correlated_groups(analysis)) and (person := person_of(old)):
        method, before, offered = method_of(old), methods(old), methods(model)
        is_kept = method in offered and (method != before[0] or offered == before)
        person = None if person == model.outcome.column else person
        model = by_person(replace(model, random_slope=old.random_slope), person, method if is_kept else None)
    return analysis.with_model(_without_stray_penalty(model))


def following(analysis: Analysis, model: ModelSpec) -> Analysis:
    """With an edited model. A design whose column the edit took out goes with it, unless the outcome has
    changed too: the design then stays, and waits for its column."""
    old, changed = analysis.model, analysis.with_model(model)
    if old is None or old.outcome.column != model.outcome.column:
        return changed
    if _lacks_design(changed) and not _lacks_design(analysis):
        changed = replace(changed, design="case_control" if changed.design == "matched" else "observational")
    return replace(changed, row="person") if _lacks_row(changed) and not _lacks_row(analysis) else changed


def with_typed(analysis: Analysis, model: ModelSpec) -> Analysis:
    """With a formula's model, in which what a formula does not spell is still the old model's."""
    old = analysis.model
    same_groups = old and model.random_group and model.random_group == old.random_group
    if same_groups or (old and old.start != model.start and not model.random_group):
        model = carried(analysis, model).model or model
    elif model.random_group and analysis.row == "repeated":
        model = replace(model, cluster=None, se="classical", correlation="independence")
    elif method_of(model) == "gee" and "gee" not in methods(model):
        model = by_person(model, model.cluster, "cluster")
    model = _without_stray_penalty(model)
    # A design that a formula leaves out waits for its column, unless the last formula brought it.
    if any(trial.choice == "formula" for trial in analysis.trials):
        return following(analysis, model).starting_from(model)
    changed = analysis.starting_from(model)
    if analysis.model is None or (changed.design, changed.row) == (analysis.design, analysis.row):
        return changed
    return replace(changed, trials=(Trial("formula", False, True, analysis.named(), changed.named()),))


def _lacks_design(analysis: Analysis) -> str | None:
    model = analysis.model
    if model and analysis.design == "matched" and not model.strata:
        return "The study is matched, so the results wait for the column that names each matched set."
    if model and analysis.design == "survey" and not model.weights:
        return "The study is a survey, so the results wait for the column of sampling weights."
    return None


def _lacks_row(analysis: Analysis) -> str | None:
    model = analysis.model
    if model and analysis.row == "repeated" and not person_of(model):
        which = "sampling unit" if analysis.design == "survey" else "person"
        return f"People have several rows, so the results wait for the column that names the {which}."
    if model and analysis.row == "group" and not (model.frequency or model.non_events):
        return "A row is a group, so the results wait for the column that counts its people."
    return None


def lacking(analysis: Analysis) -> str | None:
    """What a design that has been named still needs."""
    needed = _lacks_design(analysis) or _lacks_row(analysis)
    return needed and f"{needed} Choose it at the top of the Model page."


def with_design(analysis: Analysis, design: StudyDesign) -> Analysis:
    """The old design's columns go, and come back on a return to it."""

    def change(now: Analysis, new: StudyDesign) -> Analysis:
        model = now.model
        if model and now.design == "matched":
            model = in_sets(model, None)
        if model and now.design == "survey":
            model = by_person(replace(model, weights=None, sampling_strata=None), None)
        if model and now.row == "repeated" and new == "survey":
            model = by_person(model, person_of(model), "cluster")
        return replace(now, model=model, design=new)

    return replace(chosen(analysis, "design", analysis.design, design, change), design=design)


def with_row(analysis: Analysis, row: Row) -> Analysis:
    """As `with_design`. A survey keeps its sampling units."""

    def change(now: Analysis, new: Row) -> Analysis:
        model = now.model
        if model and now.row == "group":
            model = replace(model, frequency=None, non_events=None)
        if model and now.row == "repeated" and now.design != "survey":
            model = by_person(model, None)
        return replace(now, model=model, row=new)

    return replace(chosen(analysis, "row", analysis.row, row, change), row=row)
