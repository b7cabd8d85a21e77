"""Controls and layout that the Confounding and Mediation pages share."""

from engine.study import Study
from ui import controls
from ui.views.confounding.choices import RESAMPLES, SEED, TIME, follow_up_end


def options(study: Study, exposure: str) -> None:
    """The expert's choices: where follow-up ends, and the bootstrap's size and seed."""
    fit, column = study.fit, study.model.outcome.column
    if fit.response.time is not None and fit.supports("marginal") and fit.groups(exposure):
        end = controls.to_setting(
            TIME, follow_up_end(study), lambda new: None if new is None else (column, new)
        )
        label = f"End the marginal ratio at this {study.data.title(column)}"
        controls.number(label, end, placeholder="The whole follow-up")
    controls.number("Bootstrap resamples", RESAMPLES, step=500)
    controls.number("Seed", SEED)
