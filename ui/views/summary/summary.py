"""The study's answer and the verdict on it, for the Summary page and the report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import CASE_CONTROL, Setting
from engine.confounding.scope import averaged_over, range_notes
from engine.inference.comparison import Comparison
from engine.inference.exposure_effect import single_figure
from engine.model.fit import Fit
from engine.study import Study
from engine.summary.alternatives import Alternatives, analyses
from engine.summary.verdict import Verdict, verdict
from engine.text import count
from ui.views import unpooled, wording
from ui.views.blocks import VERDICTS, Block, Finding, Help, Table, cautions, prose
from ui.views.comparison import comparison_of
from ui.views.diagnostics.residuals import every_check
from ui.views.effects import effect_phrase
from ui.views.model.headline import headline
from ui.views.summary import points
from ui.views.summary.forest import forest, table
from ui.views.summary.words import verdict_finding

THOROUGH = Setting("summary.thorough", False)
HELP = Help(
    "Each row estimates the same comparison in another reasonable way. The set is fixed in advance, and "
    "nothing is ranked by P. Do not pick the row that you like: mend the main model, or report them all.",
    "Estimates differ a little by chance, and the less precise ones by more. An analysis changes the answer "
    "only if it moves the estimate by more than that, or makes the interval much wider.",
    "An answer that holds is not proof of cause. Every row shares the same data, and their faults.",
)


def alternatives_of(study: Study) -> Alternatives:
    analysis = study.analysis
    mediators = analysis.mediators if analysis.kept else ()  # only a kept model can be adjusted for one
    arguments = analysis.design, analysis.kept, mediators, not study[THOROUGH]
    return study.cached(analyses, study.fit, comparison_of(study), *arguments)


def verdict_of(study: Study) -> Verdict:
    """The checks are those of the Residuals page."""
    checked = unpooled.for_page(study, "residuals")
    return verdict(alternatives_of(study), every_check(checked))


def _numbers(fit: Fit, case_control: bool) -> str:
    """`From 418 rows, with 130 events.`"""
    y, size = fit.response.y, wording.sample_size(fit).replace(" from ", " of ")
    if not (fit.response.event or fit.spec.exposure_time):
        return f"From {size}."
    event = "observed " * bool(np.isnan(y).any()) + ("case" if case_control else "event")
    return f"From {size}, with {count(int(np.nansum(y)), event)}."


def answer(fit: Fit, compared: Comparison, case_control: bool) -> list[Block]:
    """The Model page's headline, with its people and events, and with the one figure that is followed."""
    first, *rest = (block for block in headline(fit, compared, case_control) if isinstance(block, Finding))
    followed = ""
    if fit.spec.partners(compared.column):
        figure = effect_phrase(fit, single_figure(fit, compared))
        followed = f"The verdict is on the average over {averaged_over(fit, compared)}: {figure}."
        first = replace(first, detail="")
    first = replace(first, text=prose(first.text, *(each.text for each in rest)))
    return [replace(first, detail=prose(followed, first.detail, _numbers(fit, case_control)))]


def warnings(fit: Fit, compared: Comparison) -> list[Block]:
    return cautions([*range_notes(fit, compared), *fit.notes])


def report(study: Study) -> list[Block]:
    if study.analysis.exposure is None:
        return []
    judged = verdict_of(study)
    checks = [
        (each.title, VERDICTS[each.finding.tone] or "Not judged", each.finding.text)
        for each in points.checked(judged)
    ]
    limits = [(each.title, each.finding.text) for each in points.unknown(study, judged.found)]
    return [
        verdict_finding(judged),
        forest(judged.found),
        *table(judged.found),
        Table("Checks", pd.DataFrame(checks, columns=["Check", "Verdict", "Finding"])),
        Table("What the data cannot tell", pd.DataFrame(limits, columns=["Matter", "Why"])),
    ]


def answer_of(study: Study) -> list[Block]:
    return study.cached(answer, study.fit, comparison_of(study), study.analysis.design in CASE_CONTROL)
