"""The survival figure, with the one choice that it has, and the choice of hazard where events compete."""

from engine.errors import CovaryError
from engine.roles import in_family
from engine.study import Study
from engine.survival.groups import SurvivalByGroup
from ui import controls
from ui.show import present
from ui.views.comparison import chosen_comparison
from ui.views.model import crude_curves as view
from ui.views.model.predictions import NO_RISKS


def other_hazard(study: Study) -> None:
    """From the cause-specific model to Fine and Gray's, and back."""
    if study.fit.response.competing is None or study.model.start:
        return
    name = "fine_gray" if study.fit.response.cause_specific else "cox"
    label = {"fine_gray": "Fine–Gray", "cox": "cause-specific"}[name]
    controls.action(f"Use the {label} model", lambda now: in_family(study.data, now, name), f"model.{name}")


def _horizon(found: SurvivalByGroup) -> None:
    if found.horizon is not None:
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
        _horizon(found)


def restricted_mean(study: Study, column: str) -> None:
    """The remedy that needs no hazard ratio."""
    compared = None if column == study.analysis.exposure else chosen_comparison(study.fit, column)
    if not (found := view.by_group(study, compared)):
        raise CovaryError(NO_RISKS)
    _horizon(found)
    present(view.instead_of_a_ratio, found)
