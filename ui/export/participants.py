"""Who took part: the opening of the Summary, the flow diagram and Table 1."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from engine.designs import repeated_person
from engine.explore.arms import Arms
from engine.explore.tallies import tally
from engine.study import Study
from engine.text import count, listing, plural_of
from ui.export import flow
from ui.export.counting import events, has_events, has_people, row_noun, size, source_noun
from ui.export.methods import DESIGNS
from ui.export.paper import Paper, cited
from ui.views import numbers, wording
from ui.views.blocks import Finding, Note, Table, prose
from ui.views.effects import capital, outcome_label
from ui.views.explore import table_one
from ui.views.model import crude_curves


def _were(number: int) -> str:
    return "was" if number == 1 else "were"


def _entered(study: Study, found: Arms) -> str:
    return "randomised" if flow.is_timed(study, found) else "with an arm in the data"


def _randomised(study: Study, found: Arms) -> str:
    fit, noun, total = study.fit, row_noun(study), sum(found.randomised.values())
    used, exposure = fit.sample.people if has_people(fit) else fit.n, str(study.analysis.exposure)
    rows = f", with {count(fit.n, noun)}" * has_people(fit)
    each = [f"{n:,} {wording.where(fit, exposure, name)}" for name, n in found.randomised.items()]
    return (
        f"Of {count(total, 'person' if has_people(fit) else noun)} {_entered(study, found)} "
        f"({listing(each, len(each))}), {'all' if used == total else f'{used:,}'} were analysed{rows}."
    )


def _analysed(study: Study) -> str:
    total, held = study.total_rows, count(study.total_rows, source_noun(study))
    if study.analysis.model is None:
        return f"The data held {held}, of which {len(study.data.frame):,} were kept."
    fit = study.fit
    people = f", from {count(fit.sample.people, 'person')}" * has_people(fit)
    if not (lost := total - fit.n):
        return f"All {held} in the data were analysed{people}."
    lacked = sum(fit.lost.values())
    why = " for missing values" if lacked == lost else f", {lacked:,} of them for missing values,"
    excluded = f"{numbers.share(lost, total)} {_were(lost)} excluded{why * bool(lacked)}"
    return f"Of {held} in the data, {excluded} and {fit.n:,} analysed{people}."


def _follow_up(paper: Paper) -> Iterator[str]:
    study, fit = paper.study, paper.study.fit
    if filled := int(flow.imputed_rows(study).sum()):
        yield f"At least one value was imputed for {numbers.share(filled, fit.n)} of them."
    if fit.sample.matched_by:
        yield f"They formed {count(fit.sample.units, 'matched set')}."
    if (curves := crude_curves.by_group(study)) and not isnan(median := curves.median_follow_up):
        unit = fit.data.units.get(fit.spec.outcome.column, "")
        paper.done.add("follow_up")
        unit = unit or f"(in units of {fit.data.label(fit.spec.outcome.column)})"
        yield f"Median follow-up was {numbers.position(median)} {unit}."


def _opening(study: Study, found: Arms | None) -> Iterator[str]:
    fit, exposure, outcome = study.fit, study.analysis.exposure, outcome_label(study.fit)
    aim = f"modelled {outcome}"
    if exposure and study.analysis.design == "randomised":
        aim = f"estimated the effect of {fit.data.label(exposure)} on {outcome}"
    elif exposure:
        aim = f"estimated the association of {fit.data.label(exposure)} with {outcome}"
    weighted = ", weighted to its population" * bool(fit.spec.weights)
    yield f"We {aim} in {DESIGNS[study.analysis.design]}{weighted}."
    happened = f", with {events(study, tally(fit))}{' observed' * (tally(fit).rows < fit.n)}" * has_events(
        fit
    )
    total, lost, noun, where = study.total_rows, study.total_rows - fit.n, source_noun(study), "in the data"
    if found:
        total, lost = sum(found.randomised.values()), sum(sum(each.values()) for _, each in found.losses)
        noun, where = "person" if has_people(fit) else row_noun(study), _entered(study, found)
    none = "nobody was" if noun == "person" else f"no {noun} was"
    none = f"nobody {where} was" if found and found.unallocated else none
    excluded = f"{lost:,} of the {count(total, noun)} {where} {_were(lost)}" if lost else none
    sets = f" in {count(fit.sample.units, 'matched set')}" * bool(fit.sample.matched_by)
    included = size(study, fit.n, fit.sample.people)
    yield f"The analysis included {included}{sets}{happened}; {excluded} excluded."
    if filled := int(flow.imputed_rows(study).sum()):
        share = numbers.percent(100 * filled / fit.n)
        yield f"Missing values were imputed for {count(filled, row_noun(study))} ({share})."


def _for_table_one(study: Study) -> Study:
    """By the exposure, whatever groups were being explored, and never of the outcome. A trial's is of all its
    people, and of nothing that came after randomisation."""
    analysis = study.analysis
    if analysis.exposure:
        analysis = analysis.with_setting(table_one.BY, None)
    if analysis.design == "randomised":
        analysis = replace(analysis.with_setting(table_one.ANALYSED, False), mediators=())
    if analysis.model and analysis.exposure and study[table_one.COLUMNS] is None:
        columns = table_one.table_columns(replace(study, analysis=analysis))
        columns = tuple(name for name in columns if name not in analysis.model.outcomes)
        if analysis.design == "randomised" and (person := repeated_person(analysis)):
            values = study.data.frame.groupby(person, observed=True)
            columns = tuple(name for name in columns if values[name].nunique().max() < 2)
        analysis = analysis.with_setting(table_one.COLUMNS, columns)
    return replace(study, analysis=analysis)


def _is_by_case(study: Study) -> bool:
    model, by = study.analysis.model, table_one.table_groups(study)
    return bool(model and model.matched_sets and by == model.outcome.column and study.data[by].nunique() == 2)


def _printed(study: Study, table: Table, found: Arms | None) -> Table:
    whom, _, caption = table.caption.removesuffix(".").partition(". ")
    if found:
        whom = f"Everyone {_entered(study, found)}"
        caption = re.sub(r"^They come from [^.]*", "Each person is counted once", caption)
    elif study.analysis.model and study[table_one.ANALYSED]:
        whom = f"The {plural_of(row_noun(study))} analysed"
    caption = prose(f"{whom}.", caption and f"{caption}.").replace("are of rows; all", "are unweighted; all")
    if (by := table_one.table_groups(study)) is None:
        return replace(table, caption=caption)
    label, cells = capital(study.data.label(by)), table.cells
    if by == study.analysis.exposure and not study.fit.groups(by) and study.data[by].nunique() > 5:
        caption += f" {label} is cut at its tertiles here, but not in the model."
    if _is_by_case(study):
        case = f"{label}: {study.fit.response.event[0]} ("
        for name in (name for name in cells if name.startswith(f"{label}: ")):
            group = "Cases" if name.startswith(case) else "Controls"
            old, _, number = name.rpartition(" (")
            cells, caption = cells.rename(columns={name: f"{group} ({number}"}), caption.replace(old, group)
    if cells.shape[1] > 5:  # the title names it, and many groups leave no room
        cells = cells.rename(columns=lambda name: name.removeprefix(f"{label}: "))
        caption = caption.replace(f"“{label}: ", "“")
    return replace(table, cells=cells, caption=caption)


def _characteristics(paper: Paper, found: Arms | None) -> tuple[str, list[Note]]:
    study = _for_table_one(paper.study)
    if not (blocks := table_one.report(study, found.everyone if found else None)):
        paper.absent.append("A table of characteristics: choose its columns under Data, Explore, Table 1.")
        return "", []
    finding = next(each for each in blocks if isinstance(each, Finding))
    table = next(each for each in blocks if isinstance(each, Table))
    number = paper.show(_printed(study, table, found))
    said = paper.quote(finding).replace(" in these variables", " in their characteristics")
    if _is_by_case(study):
        said = said.replace(
            f"the 2 groups of {study.data.label(study.model.outcome.column)}", "cases and controls"
        )
    if "Standardised difference" not in table.cells:
        said = f"{number} describes them."
    elif finding.detail:
        said = f"By standardised difference ({number}), {said[0].lower()}{said[1:]}"
    else:
        said = cited(said, number)
    return said, [each for each in blocks if isinstance(each, Note)]


def write(paper: Paper) -> None:
    study, diagram = paper.study, ""
    found = flow.arms_of(study) if study.analysis.model else None
    if found and not flow.is_timed(study, found):
        paper.absent.append("The number randomised: say when people were left out.")
    if study.analysis.model and study.model.status and study.model.outcome.column not in study.data.units:
        paper.absent.append("The unit of follow-up time: give it under “Names and units in the paper”.")
    if paper.wants("flow"):
        is_drawn = found and len(found.randomised) <= flow.MOST_ARMS
        diagram = paper.show(flow.consort(study, found) if found and is_drawn else flow.strobe(study))
    said = [cited(_randomised(study, found) if found else _analysed(study), diagram)]
    if study.analysis.model:
        said += _follow_up(paper)
        paper.summary += _opening(study, found)
    described, notes = _characteristics(paper, found) if paper.wants("table_one") else ("", [])
    paper.say("Participants", *said, described)
    paper.results += notes
