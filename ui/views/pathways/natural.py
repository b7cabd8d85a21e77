"""Natural direct and indirect effects."""

from dataclasses import asdict, replace

import pandas as pd

from engine.analysis import Setting, StudyDesign
from engine.errors import CovaryError
from engine.model.contrasts import Estimate
from engine.pathways.natural import NaturalEffects, natural_effects
from engine.study import Study
from engine.text import count
from ui.views import numbers
from ui.views.adjustment.adjusting import SEED, Values, choices_of, mean_name
from ui.views.blocks import Block, Figure, Finding, Heading, Help, Note, Table, cautions
from ui.views.chart import BLUE, GREEN, GREY
from ui.views.effects import capital
from ui.views.pathways.resampling import assumptions, interval_of, percent_phrase, reach, reps_of
from ui.views.plots import ForestRow, forest

MEDIATOR = Setting[str | None]("mediation.mediator", None)
INTERACTION = Setting("mediation.interaction", False)
VALUES = Setting[Values]("mediation.values", None)
_HELP = (
    "The natural direct effect changes the exposure while everyone keeps the mediator that they would have "
    "had without that change. The natural indirect effect then lets the mediator respond. The two sum to "
    "the total.",
    "They come from two models, one for the mediator and one for the outcome, combined by the g-formula. "
    "Being differences in means, risks or rates, they are free of non-collapsibility. In R's mediation "
    "package they are ADE (control) and ACME (treated).",
)


def natural_of(study: Study) -> NaturalEffects:
    """The natural effects under the page's settings."""
    analysis = study.analysis
    assert analysis.exposure is not None
    chosen = choices_of(study, analysis.exposure, VALUES)
    return study.cached(
        natural_effects,
        study.fit,
        analysis.exposure,
        _mediator(study),
        study[INTERACTION],
        reps_of(study),
        study[SEED],
        level=chosen.level,
        at=chosen.at,
        design=analysis.design,
        interval=interval_of(study),
    )


def usual_values(study: Study) -> tuple[float, float]:
    """A numeric exposure's mean where the mediator is known, and one unit more."""
    rows = study.fit.rows
    known = study.data[_mediator(study)].loc[rows].notna()
    mean = float(study.data[study.analysis.exposure or ""].loc[rows][known].mean()) if known.any() else 0.0
    return mean, mean + 1


def _mediator(study: Study) -> str:
    return next(
        (name for name in study.analysis.mediators if name == study[MEDIATOR]), study.analysis.mediators[0]
    )


def _times(factor: float, estimate: Estimate) -> Estimate:
    scaled = ("estimate", "std_error", "conf_low", "conf_high")
    return replace(estimate, **{name: factor * getattr(estimate, name) for name in scaled})


def effects(found: NaturalEffects, design: StudyDesign, others: bool) -> list[Block]:
    """`others` says that the analysis names further mediators, which this leaves out."""
    fit, compared, column = found.outcome_model, found.compared, found.mediator_model.spec.outcome.column
    mediator, crossed = fit.data.label(column), compared.column in fit.spec.partners(column)
    size, unit = (100, " percentage points") if fit.scale.mean == "risk" else (1, "")
    parts = {"Indirect": found.indirect, "Direct": found.direct, "Total": found.total}
    parts = {name: _times(size, each) for name, each in parts.items()}
    rows = [
        ForestRow(name, each.estimate, each.conf_low, each.conf_high, colour, name == "Total")
        for (name, each), colour in zip(parts.items(), (GREEN, BLUE, GREY), strict=True)
    ]
    table = parts | {"Proportion mediated (%)": found.proportion}
    cells = {
        "Effect": list(table),
        f"Estimate ({numbers.level(fit.spec.confidence)} CI)": [
            numbers.interval(e.estimate, e.conf_low, e.conf_high) for e in table.values()
        ],
        "SE": [numbers.number(each.std_error) for each in table.values()],
        "P": [numbers.p_value(each.p_value) for each in table.values()],
    }
    places = numbers.decimals(max(abs(each.estimate) for each in parts.values()))
    indirect, direct, total = (numbers.fixed(each.estimate, places) for each in parts.values())
    low, _, high = (numbers.fixed(size * each, places) + "%" * bool(unit) for each in found.means)
    caption = (
        f"On {count(found.n, 'row')}, with a {found.mediator_model.family.title} model for {mediator}, "
        f"{'with' if crossed else 'without'} an exposure × mediator interaction. "
        f"{'Effects are in percentage points. ' * bool(unit)}Intervals are from the bootstrap."
    )
    alone = (
        ["The other mediators are left out. This is sound only if none of them affects this one."]
        if others
        else []
    )
    return [
        Finding(
            f"{capital(fit.data.label(compared.column))} ({compared.label}): of a total difference of "
            f"{total}{unit}, {indirect} goes with {mediator} (indirect) and {direct} does not (direct).",
            f"The standardised {mean_name(fit)} goes from {low} to {high}. The proportion mediated is "
            f"{percent_phrase(fit, found.proportion)}.{reach(found.proportion)}",
        ),
        *cautions([*found.notes, *alone]),
        Figure(
            "Natural effects",
            (forest(rows, f"Difference in {mean_name(fit)}" + f" ({unit.strip()})" * bool(unit), False),),
        ),
        Table(
            "Natural effects in figures",
            pd.DataFrame(cells),
            pd.DataFrame([{"effect": k, **asdict(e)} for k, e in table.items()]),
            caption,
        ),
        assumptions(design, crossed),
        Help(_HELP),
    ]


def blocks_of(study: Study) -> list[Block]:
    return study.cached(effects, natural_of(study), study.analysis.design, len(study.analysis.mediators) > 1)


def report(study: Study) -> list[Block]:
    """Nothing where natural effects do not exist; and not the assumptions, which the section has stated."""
    try:
        blocks = blocks_of(study)
    except CovaryError:
        return []
    stated = assumptions(study.analysis.design, False)
    return [
        Heading("Natural effects"),
        *(block for block in blocks if not (isinstance(block, Note) and block == stated)),
    ]
