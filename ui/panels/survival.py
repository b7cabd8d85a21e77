"""The survival figure, with the one choice that it has, and the choice of hazard where events compete."""

from engine.roles import in_family
from engine.study import Study
from ui import controls
from ui.show import present
from ui.views.model import crude_curves as view


def other_hazard(study: Study) -> None:
    """From the cause-specific model to Fine and Gray's, and back."""
    if study.fit.response.competing is None or study.model.start:
        return
    name, label = (
        ("fine_gray", "Fine–Gray") if study.fit.response.cause_specific else ("cox", "cause-specific")
    )
    controls.action(f"Use the {label} model", lambda now: in_family(study.data, now, name), f"model.{name}")


def horizon(study: Study) -> None:
    if (found := view.by_group(study)) and found.horizon is not None:
        column = found.fit.spec.outcome.column
        chosen = controls.to_analysis(
            view.HORIZON.key, found.horizon, lambda now, new: now.with_setting(view.HORIZON, (column, new))
        )
        least = found.origin + (found.longest_horizon - found.origin) / 1000
        label = "Risk and restricted mean up to" if found.kind == "incidence" else "Restricted mean up to"
        controls.number(label, chosen, least, found.longest_horizon, width=220)


def figure(study: Study) -> None:
    if found := view.by_group(study):
        present(view.figure, found)
        horizon(study)
