"""A verdict on each of the model's assumptions, the plots behind it, and remedies."""

from ui import controls, needs, show
from ui.panels import remedies, residuals
from ui.views.diagnostics import assumptions
from ui.views.diagnostics.assumption_help import HELP
from ui.views.diagnostics.residuals import PART, check_of

study, fit = needs.model("Residuals")
parts = {"overview": "Overview"} | {str(name): assumptions.TITLES[name] for name in fit.checks}
part = controls.tabs("Assumption", PART, parts)

if part == "overview":
    residuals.overview(study)
    show.show([HELP[part]])
else:
    check = check_of(study, part)
    show.show([assumptions.verdict(check)])
    if not assumptions.lacks_residuals(fit, check):
        residuals.PLOTS[part](study, check)
        residuals.figures(study, check)
        show.show([HELP[part]])
        remedies.remedy_panel(study, check)
