"""The flow diagram, in boxes: STROBE's, or CONSORT's by arm for a trial."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from engine.arrays import Mask
from engine.data.steps import DropRows, ReshapeStep, RowStep
from engine.explore.arms import Arms, Reason, arms
from engine.explore.missing import COUNTED, traced_flow
from engine.explore.tallies import tally
from engine.imputation.losses import losses
from engine.inference.comparison import group_rows
from engine.prepare.lineage import inputs
from engine.study import Study
from engine.text import count, listing, plural_of
from ui.export.choices import ROWS, moment_of
from ui.export.counting import events, has_people, row_noun, source_noun
from ui.views.blocks import Figure, prose
from ui.views.chart import GREY, Arrow, Axis, Chart, Line, Mark, Text
from ui.views.data.prepare import traced
from ui.views.effects import capital
from ui.views.labels import wrapped
from ui.views.wording import value_label

MOST_ARMS = 4
_BULLET = "• "
_WIDER = 0.45  # a capital, than the usual letter
_LETTERS, _LINE, _GAP = 100, 17, 1.5  # across the diagram; a line in pixels; an arrow in lines


def _wrapped(line: str, width: float) -> list[str]:
    indent, capitals = "   " * line.startswith(_BULLET), sum(map(str.isupper, line)) / max(len(line), 1)
    room = int(_LETTERS * width / (1 + _WIDER * capitals)) - 2 - len(indent)
    first, *rest = wrapped(line, room, most=len(line)).split("\n")
    return [first, *(indent + each for each in rest)]


@dataclass
class _Diagram:
    """Drawn from the top down. x is a share of the width, and y counts lines of text."""

    marks: list[Mark] = field(default_factory=list)
    depth: float = 0

    def boxes(self, boxes: Iterable[tuple[float, float, list[str]]]) -> float:
        """Side by side and equally tall: each one's centre, width and lines. Returns their middle."""
        texts = [
            (x, width, [part for line in lines for part in _wrapped(line, width)])
            for x, width, lines in boxes
        ]
        top, self.depth = self.depth, self.depth + max(len(lines) for *_, lines in texts) + 1
        for x, width, lines in texts:
            across = x + width * np.array([-0.5, 0.5, 0.5, -0.5, -0.5])
            self.marks.append(Line(across, [top, top, self.depth, self.depth, top], GREY, width=1.4))
            text = Text(x, (top + self.depth) / 2, "\n".join(lines))
            is_list = any(line.startswith(_BULLET) for line in lines)
            self.marks.append(replace(text, x=x - width / 2 + 0.005, side="right") if is_list else text)
        return (top + self.depth) / 2

    def down(self, centres: list[float], width: float, texts: list[list[str]]) -> None:
        self._arrows(centres, self.depth)
        self.boxes((x, width, lines) for x, lines in zip(centres, texts, strict=True))

    def past(self, x: float, width: float, aside: list[str], lines: list[str]) -> None:
        """Down to the next box, past any for those who left."""
        top = self.depth
        if aside:
            self.depth += _GAP / 2
            middle = self.boxes([((x + 1.06) / 2, 0.94 - x, aside)])
            self.marks.append(Arrow((x, middle), (x + 0.06, middle), width=1.4))
            self.depth -= _GAP / 2
        self._arrows([x], top)
        self.boxes([(x, width, lines)])

    def fork(self, x: float, centres: list[float]) -> None:
        top, self.depth = self.depth, self.depth + _GAP / 2
        across = [x, x, np.nan, min(x, *centres), max(x, *centres)]
        self.marks.append(Line(across, [top, self.depth, np.nan, self.depth, self.depth], GREY, width=1.4))

    def _arrows(self, centres: list[float], top: float) -> None:
        self.depth += _GAP
        self.marks += [Arrow((x, top), (x, self.depth), width=1.4) for x in centres]

    @property
    def chart(self) -> Chart:
        across = Axis(range=(-0.01, 1.01), hidden=True)
        down = Axis(range=(-0.2, self.depth + 0.2), reverse=True, hidden=True)
        return Chart(across, down, self.marks, height=int(_LINE * self.depth) + 24)


def _n(text: str, number: int) -> str:
    return f"{text} (n\xa0=\xa0{number:,})"


def reason(study: Study, why: Reason) -> str:
    """A condition's values may be cells, so without individual rows only its columns are named."""
    if isinstance(why, str):
        return f"No value for {study.data.label(why)}" if why in study.data.kinds else capital(why)
    if isinstance(why, DropRows):
        return capital(why.reason.strip().rstrip("."))
    if study[ROWS] == "none":
        return f"Did not meet a condition on {listing(map(study.data.label, inputs(why))) or 'the rows'}"
    return f"Did not meet the condition: {why.condition}"


def stages(study: Study) -> list[tuple[Reason | ReshapeStep, int, int]]:
    """After the file: each cause of a change, the rows that it removed, and those that remained."""
    model = study.analysis.model
    columns = model.columns if model else ()
    flow = study.cached(traced_flow, traced(study), columns, study.people, model)
    steps = (step for step in study.analysis.recipe if isinstance(step, RowStep | ReshapeStep))
    lacking = {f"No value for {column}": column for column in columns}
    return [
        (stage if stage == COUNTED else next(steps, lacking.get(stage, stage)), int(removed), int(remaining))
        for stage, removed, remaining in flow.to_numpy()[1:]
    ]


def imputed_rows(study: Study) -> Mask:
    """Of the model's rows."""
    fit = study.fit
    if not fit.completed:
        return np.zeros(fit.n, bool)
    return fit.rows.isin(fit.data.frame.index[study.cached(losses, fit.data, fit.spec).imputable])


def _analysed(study: Study, heading: str, rows: Mask) -> list[str]:
    fit = study.fit
    lines = [_n(heading, fit.sample.people_among(rows) if has_people(fit) else int(rows.sum()))]
    lines += [count(int(rows.sum()), row_noun(study))] * has_people(fit)
    happened = events(study, tally(fit, rows))
    return (
        [*lines, happened + " observed" * bool(np.isnan(fit.response.y[rows]).any())] if happened else lines
    )


def _centres(number: int) -> tuple[list[float], float]:
    return [(at + 0.5) / number for at in range(number)], min(1 / number - 0.025, 0.44)


def _side_box(lost: list[tuple[str, int]]) -> list[str]:
    return (
        [_n("Excluded", sum(rows for _, rows in lost)), *(_BULLET + _n(*each) for each in lost)]
        if lost
        else []
    )


def _steps(study: Study) -> Iterator[tuple[list[str], str, int]]:
    """Each box after the first: the box of losses before it, its words and its size."""
    lost: list[tuple[str, int]] = []
    for why, removed, remaining in stages(study):
        if isinstance(why, ReshapeStep) or why == COUNTED:
            words = f"Records, one for each {why.unit}" if isinstance(why, ReshapeStep) else "People counted"
            yield _side_box(lost), words, remaining
            lost = []
        elif removed:
            lost.append((reason(study, why), removed))
    yield _side_box(lost), "Kept", len(study.data.frame)


def strobe(study: Study) -> Figure:
    diagram, data, x, width = _Diagram(), study.data, 0.5, 0.44
    *between, (aside, *kept) = _steps(study)
    x = 0.36 if aside or any(each[0] for each in between) else x
    nouns = "Records" if data.renumbered else capital(plural_of(source_noun(study)))
    diagram.boxes([(x, width, [_n(f"{nouns} in the data", len(study.source.frame))])])
    for lost, words, remaining in between:
        diagram.past(x, width, lost, [_n(words, remaining)])
    title = f"Flow of {'records' if row_noun(study) == 'record' else 'participants'} through the study"
    caption = "Each exclusion is counted once, under the first reason that applies." * (len(aside) > 2)
    if study.analysis.model is None:
        diagram.past(x, width, aside, [_n(*kept)])  # type: ignore[arg-type]
        return Figure(title, (diagram.chart,), caption)
    fit, exposure = study.fit, study.analysis.exposure
    lines = _analysed(study, "People analysed" if has_people(fit) else "Analysed", np.ones(fit.n, bool))
    if filled := int(imputed_rows(study).sum()):
        lines.append(f"{count(filled, row_noun(study))} with an imputed value")
    diagram.past(x, width, aside, lines)
    if exposure and 0 < len(named := fit.groups(exposure)) <= MOST_ARMS:
        centres, width = _centres(len(named))
        diagram.fork(x, centres)
        label = capital(data.label(exposure))
        rows = {
            name: group_rows(fit, exposure, named[name])
            for name in fit.layout.coder(exposure).levels or named
        }
        texts = [
            _analysed(study, f"{label}: {value_label(fit, exposure, name)}", rows[name]) for name in rows
        ]
        diagram.down(centres, width, texts)
        if unknown := int(fit.frame[exposure].isna().sum()):
            caption = prose(
                caption, f"The groups leave out {unknown:,} whose {data.label(exposure)} was imputed."
            )
        if has_people(fit) and sum(map(fit.sample.people_among, rows.values())) > fit.sample.people:
            caption = prose(caption, "A person counts in each group that they have been in.")
    if has_people(fit) and aside:
        caption = prose(caption, f"The exclusions count {plural_of(row_noun(study))}, not people.")
    return Figure(title, (diagram.chart,), caption)


def arms_of(study: Study) -> Arms | None:
    steps = (step for step in study.analysis.recipe if isinstance(step, RowStep))
    return arms(study, [step for step in steps if moment_of(study, step) == "before"])


def excluding_steps(found: Arms) -> list[RowStep]:
    """Those that left out somebody, either before or after the allocation to an arm."""
    return [why for why, _ in (*found.unallocated, *found.losses) if isinstance(why, RowStep)]


def is_timed(study: Study, found: Arms) -> bool:
    """Whether it is known which exclusions came after randomisation, and so how many were randomised."""
    return all(moment_of(study, step) for step in excluding_steps(found))


def consort(study: Study, found: Arms) -> Figure:
    fit, exposure, diagram = study.fit, str(study.analysis.exposure), _Diagram()
    total, (centres, width) = sum(found.randomised.values()), _centres(len(found.randomised))
    nouns = "Records" if row_noun(study) == "record" and not has_people(fit) else "People"
    timed, x = is_timed(study, found), 0.36 if found.unallocated else 0.5
    entered = "randomised" if timed else "with an arm"
    if early := [(reason(study, why), size) for why, size in found.unallocated]:
        diagram.boxes([(x, 0.44, [_n(f"{nouns} in the data", total + sum(size for _, size in early))])])
        diagram.past(x, 0.44, _side_box(early), [_n(capital(entered), total)])
    else:
        diagram.boxes([(x, 0.44, [_n(f"{nouns} {entered}", total)])])
    diagram.fork(x, centres)
    label, named = capital(fit.data.label(exposure)), fit.groups(exposure)
    heading = "Allocated" if timed else "In the data"
    allocated = [[f"{label}: {arm}", _n(heading, size)] for arm, size in found.randomised.items()]
    diagram.down(centres, width, allocated)
    if found.losses:
        lost = [[(reason(study, why), by[arm]) for why, by in found.losses if by[arm]] for arm in named]
        diagram.down(centres, width, [_side_box(each) or [_n("Excluded", 0)] for each in lost])
    incomplete, analysed = imputed_rows(study), []
    for value in named.values():
        rows = group_rows(fit, exposure, value)
        filled = [f"{(rows & incomplete).sum():,} with an imputed value"] * bool(incomplete.any())
        analysed.append([*_analysed(study, "Analysed", rows), *filled])
    diagram.down(centres, width, analysed)
    caption = "Everyone in the data with an arm is taken as randomised." * (not excluding_steps(found))
    caption += "The data do not say whether people were excluded before or after randomisation." * (not timed)
    if found.losses and has_people(fit):
        caption += f" A person is excluded if none of their {plural_of(row_noun(study))} is analysed."
    return Figure("Flow of participants through the trial", (diagram.chart,), caption.strip())
