"""The paper's subgroups, mediation and sensitivity analyses."""

from dataclasses import replace

import pandas as pd

from engine.errors import CovaryError
from engine.summary.verdict import Verdict
from engine.text import listing
from ui.export import figures
from ui.export.paper import Paper, cited
from ui.export.sections import TOPICS
from ui.export.table_two import decimals_of, in_full
from ui.views import numbers, wording
from ui.views.blocks import Finding, Heading, Note, cautions, prose
from ui.views.data.questions import doubt_cautions
from ui.views.effects import capital
from ui.views.interaction import subgroups
from ui.views.mediation import pte
from ui.views.summary import points, summary, words


def _differences(paper: Paper, p_values: pd.Series, number: str) -> str:
    fit, analysis = paper.study.fit, paper.study.analysis
    what = "effect" if analysis.design == "randomised" else "association"
    holm = " after Holm's adjustment" * (len(p_values) > 1)
    if firm := {str(name): each for name, each in p_values.items() if wording.clear(fit, each)}:
        if unforeseen := in_full(fit, (name for name in firm if name not in analysis.modifiers)):
            paper.summary.append(f"In exploratory analyses, the {what} differed by {unforeseen}.")
        by = [f"{fit.data.label(name)} (interaction {numbers.p_phrase(p)})" for name, p in firm.items()]
        return f"In {number}, the {what} differed by {listing(by, len(by))}{holm}."
    if p_values.empty:
        return f"The data could not test whether the {what} differed between the subgroups in {number}."
    least = f"{'smallest ' * bool(holm)}interaction {numbers.p_phrase(p_values.min())}{holm}"
    return (
        f"The {what} did not clearly differ between the subgroups in {number} ({least}), though differences "
        "were not ruled out."
    )


def _subgroups(paper: Paper) -> None:
    study = paper.study
    if (found := figures.subgroups_of(study)) is None:
        return
    number = paper.show(figures.subgroup_forest(study, found, decimals_of(study)))
    paper.done.add("subgroups")
    later = in_full(study.fit, (name for name in found.tests.index if name in study.analysis.mediators))
    paper.say(
        "Subgroups",
        _differences(paper, figures.subgroup_tests(study, found)["p_holm"].dropna(), number),
        later and f"Subgroups of a mediator ({later}) can mislead.",
    )
    paper.results += doubt_cautions(study, subgroups.chosen_columns(study))
    paper.results += cautions(note for note in found.notes if not note.startswith("There is no estimate"))


def _mediation(paper: Paper) -> None:
    blocks = pte.report(paper.study)
    if finding := next((each for each in blocks if isinstance(each, Finding)), None):
        paper.done.add("mediation")
        assumed = "These are causal effects only if nothing unmeasured causes both mediator and outcome."
        paper.say("Mediation", paper.quote(finding), paper.editor.past(finding.detail), assumed)
        paper.results += [each for each in blocks if isinstance(each, Note) and each.caution]


def _promise_of_mediation(paper: Paper) -> None:
    if paper.study.analysis.mediators:
        paper.results += [Heading("Mediation"), Note("This takes longer, so only the file has it.")]


def _in_brief(paper: Paper, judged: Verdict, verdict: Finding) -> str:
    result = capital(f"{words.scope(judged.found)}the result")
    if judged.changed:
        return f"{result} changed {listing(words.under(judged.found, row) for row in judged.changed)}."
    if judged.is_in_doubt:
        return f"The result needs caution, since {paper.editor.past(verdict.text).partition(': ')[2]}"
    borderline = ", but the evidence was borderline" * judged.is_borderline
    return f"{result} held in the sensitivity analyses{borderline}." * judged.holds


def _alternatives(paper: Paper) -> None:
    study, judged = paper.study, summary.verdict_of(paper.study)
    found, past = judged.found, paper.editor.past
    if slow := listing(words.label(name).lower() for name in found.deferred):
        paper.absent.append(f"Slow sensitivity analyses ({slow}): run them on the Summary page to add them.")
    verdict = words.verdict_finding(replace(judged, found=replace(found, deferred=())))
    number = paper.show(figures.alternatives_forest(study, found, paper.worded)) if found.rows[1:] else ""
    paper.done.add("alternatives")
    first, _, rest = past(prose(verdict.text, verdict.detail)).partition(". ")
    said = [cited(f"{first.rstrip('.')}.", number), rest]
    if judged.checks and not any(check.flagged for check in judged.checks):
        paper.done.add("checks")
        said.append("No check of the model's assumptions was flagged.")
    for point in () if found.rows[0].estimate.covers_zero else points.unknown(study, found):
        if point.finding.text.startswith("The E-value"):
            paper.done.add("e_value")
            said.append(past(point.finding.text))
    paper.say("Sensitivity analyses", *said)
    paper.summary.append(_in_brief(paper, judged, verdict))


def write(paper: Paper, draft: bool) -> None:
    """A `draft` has nothing that needs a bootstrap."""
    mediation = _promise_of_mediation if draft else _mediation
    for name, part in (("subgroups", _subgroups), ("mediation", mediation), ("alternatives", _alternatives)):
        try:
            if paper.wants(name):
                part(paper)
        except CovaryError as refusal:
            paper.absent.append(f"{TOPICS[name].title}: {refusal}")
