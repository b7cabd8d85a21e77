"""The comments that explain the analysis, in either language."""

from engine.confounding.scope import averaged_over
from engine.model.fit import Fit
from engine.text import listing
from ui.export.scripts.language import comment
from ui.export.scripts.plan import Contrast

_ERRORS = {"classical": "classical", "cluster": "cluster-robust"}
CHANGE_NOTE = comment(
    "Change in estimate is 100 (without - with) / without. The table drops each covariate alone "
    "from the full model, and adds each alone to the crude one."
)
MARGINAL_NOTE = comment(
    "A conditional ratio can move without any confounding or mediation. The marginal one, which compares the "
    "whole sample at both values of the exposure, does not, so Covary leads with it."
)
HAZARD_NOTE = (
    "The log hazard ratio between the two standardised survival curves, over the follow-up until the horizon "
    "(Daniel, Zhang and Farewell 2021). At each event time the rows at risk are shared out between the "
    "groups as the curves expect, and Cox's score equation is solved for the events expected."
)
SEPARATION_NOTE = comment(
    "A resample that separates has no finite estimate. The fit then stops at some large value, whose "
    "standard error is many thousands of times the usual one."
)


def describe_model(fit: Fit) -> str:
    errors = _ERRORS.get(fit.spec.se, f"robust ({fit.spec.se})")
    said = f"A {fit.family.title} model with {errors} standard errors."
    if fit.dispersion == 0:
        said += " Its dispersion is estimated as zero, which makes it a Poisson model."
    if limits := [f"{limit.variable.column} = {limit.level}" for limit in fit.space.limits]:
        said += f" The outcome never varies where {listing(limits, word='or')}, so the coefficient there is "
        said += "infinite and is left empty. The others are at their limiting values."
    return comment(said)


def describe_contrast(contrast: Contrast) -> str:
    measure = contrast.conditional
    said = f"The estimate is for {measure.exposure}, {measure.compared.label}, "
    said += f"as a difference in {contrast.fit.scale.linear}."
    if modifiers := contrast.fit.spec.partners(measure.exposure):
        rows = averaged_over(contrast.fit, measure.compared, measure.rows)
        said += f" It differs by {listing(modifiers)}, so it is averaged over {rows}."
    return comment(said)
