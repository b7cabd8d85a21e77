"""The lesson on the bootstrap: resamples building an interval, and its coverage."""

import numpy as np

from engine.analysis import Analysis
from engine.classroom.bootstrap import TRUE_DIFFERENCE, Bootstraps, bootstraps, coverage
from engine.classroom.studies import STUDIES, estimate_of
from engine.inference.bootstrap import bootstrap_estimate
from ui.views.blocks import Figure
from ui.views.chart import BLUE, GREEN, ORANGE, Axis, Chart, Line, Mark, Rule
from ui.views.classroom.lesson import Lesson, Shown, Slider, Versus, holding, remembered, versus
from ui.views.model import inference
from ui.views.plots import bins, uprights

_DRAWN = 100


def _intervals(found: Bootstraps) -> Chart:
    low, high = found.percentile[:_DRAWN].T
    missed, studies = (low > TRUE_DIFFERENCE) | (high < TRUE_DIFFERENCE), np.arange(1, len(low) + 1)
    marks: list[Mark] = [
        uprights(studies[among], low[among], high[among], colour, name=name, width=2.2)
        for among, colour, name in ((~missed, BLUE, "Covers the truth"), (missed, ORANGE, "Misses"))
    ]
    return Chart(
        Axis("Study"), Axis("Bootstrap interval"), [*marks, Rule("y", TRUE_DIFFERENCE, colour=GREEN)]
    )


def _bootstrap(revealed: bool, seed: int, resamples: int, rows: int, spread: float) -> Shown:
    found = remembered(bootstraps, seed, resamples, rows, spread)
    draws, classical = found.draws, estimate_of(found.fit, "exposed[yes]")
    interval = bootstrap_estimate(classical.estimate, draws, 0.95)
    reach = 4.5 * found.true_error
    edges = np.linspace(*holding(classical.estimate - reach, classical.estimate + reach, draws), 46)
    heights = np.histogram(draws, edges)[0]
    shading = Rule("x", interval.conf_low, "95% interval", BLUE, until=interval.conf_high)
    marks: list[Mark] = [shading, bins(edges, heights, 0.92, opacity=0.7)]
    title, intervals = f"{len(draws):,} resamples of one study", []
    if revealed:
        marks.append(Line([TRUE_DIFFERENCE] * 2, [0, 1.08 * heights.max()], GREEN, "Truth", 3, "dash"))
        title, intervals = f"{title}, and the intervals of the first {_DRAWN} studies", [_intervals(found)]
    chart = Chart(Axis("Difference in means"), Axis("Resamples", range=(0, 1.2 * heights.max())), marks)
    percentile, usual = coverage(found.percentile), coverage(found.classical)
    assumes = ": it wrongly assumes equal variances" if spread != 1 else ""
    return Shown(
        Figure(title, (chart, *intervals)),
        (
            versus("Difference, with its bootstrap interval", interval, TRUE_DIFFERENCE, early=True),
            Versus(
                "Bootstrap standard error", f"{interval.std_error:.2f}", f"True value {found.true_error:.2f}"
            ),
            Versus("Coverage: bootstrap, classical", f"{percentile:.0%}, {usual:.0%}", "Both claim 95%"),
        ),
        f"With {resamples:,} resamples the bootstrap interval covers the truth in {percentile:.0%} of "
        f"{STUDIES:,} studies ({round(_DRAWN * coverage(found.percentile[:_DRAWN]))} of the {_DRAWN} drawn). "
        f"The classical interval does in {usual:.0%}{assumes}.",
        found.fit.data,
        Analysis(
            model=found.fit.spec,
            exposure="exposed",
            settings={"model.part": "Bootstrap", inference.BOOTSTRAP.key: True},
        ),
    )


BOOTSTRAP = Lesson(
    "bootstrap",
    "The bootstrap",
    "Draw rows from one sample with replacement, refit, and repeat. The middle 95% of the estimates is the "
    "interval.",
    "If many studies each built an interval like this, what share would cover the true difference?",
    "More resamples steady the interval, but only more rows narrow it. With few of either it covers too "
    "seldom.",
    (
        Slider("resamples", "Resamples", 200, 10, 2000, 10),
        Slider("rows", "Rows, a quarter of them exposed", 120, 20, 400, 20),
        Slider("spread", "SD of the exposed, against the rest", 3.0, 1.0, 4.0, 0.5),
    ),
    _bootstrap,
    "model",
)
