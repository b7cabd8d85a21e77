"""Natural direct and indirect effects."""

from math import isnan

from engine.analysis import Setting, StudyDesign
from engine.errors import CovaryError
from engine.mediation.natural_effects import NaturalEffects, natural_effects
from engine.study import Study
from ui.views import numbers
from ui.views.blocks import Block, Figure, Finding, Heading, Help, Table, cautions, prose
from ui.views.chart import BLUE, GREEN, GREY
from ui.views.comparison import comparison_name, comparison_of, comparison_title
from ui.views.confounding.choices import SEED, curve_notes, mean_name
from ui.views.mediation.resampling import (
    INTERVAL,
    assumptions,
    bootstrap_cells,
    percent_phrase,
    reach,
    reps_of,
    with_missing,
)
from ui.views.plots import ForestRow, forest

MEDIATOR = Setting("mediation.mediator", "")
INTERACTION = Setting("mediation.interaction", False)
_HELP = Help(
    "The natural direct effect changes the exposure while everyone keeps the mediator that they would have "
    "had without that change. The natural indirect effect then lets the mediator respond. The two sum to "
    "the total.",
    "They come from two models, one for the mediator and one for the outcome, combined by the g-formula. "
    "Being differences in means, risks or rates, they are free of non-collapsibility. In R's mediation "
    "package they are ADE (control) and ACME (treated).",
)


def mediator_of(study: Study) -> str:
    return study[MEDIATOR] if study[MEDIATOR] in study.analysis.mediators else study.analysis.mediators[0]


def natural_of(study: Study) -> NaturalEffects:
    """The natural effects under the page's settings."""
    analysis = study.analysis
    return study.cached(
        natural_effects,
        study.fit,
        comparison_of(study),
        mediator_of(study),
        study[INTERACTION],
        reps_of(study),
        study[SEED],
        design=analysis.design,
        interval=study[INTERVAL],
    )


def effects(found: NaturalEffects, design: StudyDesign, others: bool) -> list[Block]:
    """`others` says that the analysis names further mediators, which this leaves out."""
    fit, compared, column = found.outcome_model, found.compared, found.mediator_model.spec.outcome.column
    mediator, crossed = fit.data.label(column), compared.column in fit.spec.partners(column)
    size, unit, sign = (100, " percentage points", "%") if fit.scale.mean == "risk" else (1, "", "")
    parts = {"Indirect": found.indirect, "Direct": found.direct, "Total": found.total}
    parts = {name: each.times(size) for name, each in parts.items()}
    rows = [
        ForestRow(name, *each.with_limits, colour, name == "Total")
        for (name, each), colour in zip(parts.items(), (GREEN, BLUE, GREY), strict=True)
    ]
    table = parts | {"Proportion mediated (%)": found.proportion}
    cells, values = bootstrap_cells(fit, table, "Effect")
    cells["P"] = [numbers.p_value(each.p_value) for each in table.values()]
    places = numbers.decimals(max(abs(each.estimate) for each in parts.values()))
    indirect, direct, total = (numbers.fixed(each.estimate, places) for each in parts.values())
    low, _, high = (numbers.fixed(size * each, places) + sign for each in found.means)
    caption = prose(
        f"On {fit.data.count(found.n)}, with a {found.mediator_model.family.title} model for {mediator}, "
        f"{'with' if crossed else 'without'} an exposure × mediator interaction.",
        "Effects are in percentage points." if unit else "",
        "There are no intervals." if isnan(found.total.std_error) else "Intervals are from the bootstrap.",
    )
    alone = "The other mediators are left out. This is sound only if none of them affects this one."
    share = f"{percent_phrase(fit, found.proportion)}.{reach(found.proportion)}"
    share = f"an unstable {share}" if found.total.covers_zero else share
    axis = f"Difference in {mean_name(fit)}" + (f" ({unit.strip()})" if unit else "")
    return [
        Finding(
            f"{comparison_title(fit, compared)}: the total difference in {mean_name(fit)} is {total}{unit}: "
            f"{indirect} goes with {mediator} (indirect) and {direct} does not (direct).",
            f"The standardised {mean_name(fit)} goes from {low} to {high}. "
            f"The proportion mediated is {share}",
        ),
        *cautions([*found.notes, alone] if others else found.notes),
        *curve_notes(fit, compared),
        Figure("Natural effects", (forest(rows, axis, False),)),
        Table(f"Natural effects: {comparison_name(fit, compared)}", cells, values, caption),
        assumptions(design, crossed),
        _HELP,
    ]


def blocks_of(study: Study) -> list[Block]:
    blocks = study.cached(
        effects, natural_of(study), study.analysis.design, len(study.analysis.mediators) > 1
    )
    return with_missing(study, blocks, (mediator_of(study),))


def report(study: Study) -> list[Block]:
    """Nothing where natural effects do not exist."""
    try:
        return [Heading("Natural effects"), *blocks_of(study)]
    except CovaryError:
        return []
