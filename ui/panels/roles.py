"""Controls that give columns their roles: outcome, exposure, confounders, precision, modifiers, mediators."""

from functools import partial

from engine import roles
from engine.families import takes
from engine.study import Study
from ui import controls


def candidates(study: Study, *taken: str | None) -> dict[str, str]:
    """Columns that could be predictors, other than the outcome's and those `taken`, with their labels."""
    model = study.analysis.model
    used = {*taken, *(model.reserved if model else ())}
    columns = study.data.columns("numeric", "factor")
    # A column that a step has removed stays listed while it is chosen, so that it can be seen and replaced.
    chosen = [*(model.predictors if model else ()), *study.analysis.mediators]
    return controls.column_options(study.data, (c for c in [*columns, *chosen] if c not in used))


def outcome(study: Study) -> None:
    data, model = study.data, study.analysis.model
    chosen = model.outcome.column if model else None
    columns = data.columns("numeric", "factor")
    if len(data.columns("date")) > 1:  # follow-up may run to one of them from another
        columns = [*columns, *data.columns("date")]
    label = "Outcome"
    if model and takes(model, "status"):
        label = "Stop time" if model.start else "Follow-up time"
    controls.select(
        label,
        controls.to_choice(
            "outcome",
            lambda now: now.model.outcome.column if now.model else None,
            partial(roles.with_outcome, data),
        ),
        controls.column_options(data, [*columns, chosen] if chosen else columns),
        optional=chosen is None,
        placeholder="What do you want to explain?",
    )


def exposure(study: Study) -> None:
    controls.select(
        "Exposure",
        controls.to_choice("exposure", lambda now: now.exposure, roles.with_exposure),
        candidates(study),
        optional=True,
        placeholder="The variable of interest",
        help="The variable whose relation to the outcome you are asking about. "
        "Leave it empty to simply build a model.",
    )


def confounders(study: Study) -> None:
    periods = set(study.analysis.periods) - set(study.analysis.confounders)
    controls.several(
        "Confounders" if study.analysis.exposure else "Predictors",
        controls.to_role("confounders", lambda now: now.confounders, roles.with_confounder),
        candidates(study, study.analysis.exposure, *periods),
        help="Possible common causes of the exposure and the outcome. The model holds them fixed.",
    )


def precision(study: Study) -> None:
    controls.several(
        "Precision variables",
        controls.to_role("precision", lambda now: now.precision, roles.with_precision),
        candidates(study, study.analysis.exposure),
        help="Predictors of the outcome that are unrelated to the exposure. They can narrow its interval.",
    )


def modifiers(study: Study) -> tuple[str, ...]:
    return controls.several(
        "Effect modifiers",
        controls.to_role("modifiers", lambda now: now.modifiers, roles.with_modifier),
        candidates(study, study.analysis.exposure),
        help="Variables across which the exposure's effect may differ. "
        "Each enters with its product with the exposure.",
    )


def mediators(study: Study) -> tuple[str, ...]:
    assert study.analysis.model is not None
    return controls.several(
        "Mediators",
        controls.to_role("mediators", lambda now: now.mediators, roles.with_mediator),
        candidates(study, study.analysis.exposure, study.analysis.model.cluster),
        help="Steps on the path from exposure to outcome. "
        "They stay out of the main model and enter on the Mediation page.",
    )
