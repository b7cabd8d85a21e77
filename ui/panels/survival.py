"""The survival figure, with the one choice that it has."""

from engine.study import Study
from ui import controls
from ui.show import present
from ui.views.model import crude_curves as view


def horizon(study: Study) -> None:
    if (found := view.by_group(study)) and found.horizon is not None:
        column = found.fit.spec.outcome.column
        chosen = controls.to_analysis(
            view.HORIZON.key, found.horizon, lambda now, new: now.with_setting(view.HORIZON, (column, new))
        )
        least = found.origin + (found.longest_horizon - found.origin) / 1000
        controls.number("Restricted mean up to", chosen, least, found.longest_horizon, width=220)


def figure(study: Study) -> None:
    if found := view.by_group(study):
        present(view.figure, found)
        horizon(study)
