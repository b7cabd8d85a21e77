"""People's courses over time, behind the means of their groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.analysis import Setting
from engine.data.dataset import Dataset, Kind
from engine.data.identifiers import identifies
from engine.designs import repeated_person
from engine.errors import CovaryError
from engine.explore.groups import summarisable
from engine.explore.trajectories import Trajectories, trajectories
from engine.prepare import suggestions
from engine.prepare.people import People
from engine.study import Study
from engine.text import count, listing
from ui.views import numbers, plots
from ui.views.blocks import Block, Figure, Finding, Help, Table
from ui.views.chart import MOST_POINTS, PALETTE, Axis, Chart, Line, Mark, Points, colour

# `None` follows the analysis, and "" is no column.
PERSON = Setting[str | None]("explore.trajectories.person", None)
TIME = Setting[str | None]("explore.trajectories.time", None)
VALUE = Setting[str | None]("explore.trajectories.value", None)
BY = Setting[str | None]("explore.trajectories.by", None)

_MOST_PEOPLE, _MOST_EACH = 120, 100
_HELP = Help(
    "Each thin line is one person, and each thick line a mean. Lines that keep their order show that a "
    "person's rows are alike, so a model must not take them for independent people.",
    "A mean uses the people measured at that time. If those who drop out differ from those who stay, the "
    "mean can move although nobody changes: compare the numbers of people in the table.",
)


class Choices(NamedTuple):
    person: str
    time: str
    value: str
    by: str


def person_columns(study: Study) -> list[str]:
    """The columns that repeat as a person's identifier."""
    person = repeated_person(study.analysis)
    named = [person] if person and person in study.data.kinds else []
    return list(dict.fromkeys([*study.cached(suggestions.person_columns, study.data), *named]))


def choices(study: Study) -> Choices:
    """By default the outcome, by the exposure, along the column that looks most like a time."""
    data, analysis = study.data, study.analysis

    def first(setting: Setting[str | None], offered: list[str], *defaults: str | None) -> str:
        return next((x for x in (study[setting], *defaults) if x is not None and x in offered), "")

    identifiers = person_columns(study)
    people = People(data, first(PERSON, identifiers, *identifiers))
    kinds: tuple[Kind, ...] = ("numeric", "factor", "date")
    made = [step.time for step in data.reshaped[-1:]]
    start = analysis.model.start if analysis.model else None  # when a row's values were measured
    time = first(
        TIME, data.columns(*kinds), start, *made, study.cached(suggestions.time_column, people, *kinds)
    )
    varying = [
        x for x in study.cached(suggestions.timed_columns, people) if x != time and not identifies(data, x)
    ]
    if analysis.model and start:
        varying = [x for x in varying if x not in analysis.model.outcomes]
    outcome = analysis.model and analysis.model.outcome.column
    value = first(VALUE, data.columns("numeric"), outcome if outcome in varying else None, *varying)
    exposure = None if analysis.exposure in (time, value) else analysis.exposure
    return Choices(people.column, time, value, first(BY, ["", *summarisable(data)], exposure))


def _drawn(points: pd.DataFrame) -> pd.DataFrame:
    """A seeded sample of whole people, as many as the limit on points allows; a long course is thinned."""
    codes = pd.factorize(points["person"])[0]
    sizes = np.bincount(codes)
    order = np.random.default_rng(0).permutation(len(sizes))[:_MOST_PEOPLE]
    chosen = order[np.cumsum(np.minimum(sizes[order], _MOST_EACH)) <= MOST_POINTS]
    place = np.arange(len(codes)) - (np.cumsum(sizes) - sizes)[codes]
    return points[np.isin(codes, chosen) & (place % np.ceil(sizes / _MOST_EACH)[codes] == 0)]


def _marks(found: Trajectories, drawn: pd.DataFrame, named: bool) -> list[Mark]:
    """Three marks for a group, however many people it has."""
    behind: list[Mark] = []
    ahead: list[Mark] = []
    for place, (group, means) in enumerate(found.means.groupby("group")):
        own, shade = drawn[drawn["group"] == group], colour(place)
        breaks = np.flatnonzero(np.diff(pd.factorize(own["person"])[0])) + 1
        x, y = (np.insert(own[part].to_numpy(), breaks, np.nan) for part in ("time", "value"))
        behind.append(Line(x, y, shade, width=1, opacity=0.35))
        hover = [
            f"Mean {numbers.number(m)} in {count(n, 'person')}"
            for m, n in zip(means["mean"], means["people"], strict=True)
        ]
        ahead.append(Line(means["time"], means["mean"], shade, str(group) if named else "", width=4))
        ahead.append(Points(means["time"], means["mean"], shade, size=9, hover=hover))
    return behind + ahead


def trajectories_view(data: Dataset, person: str, time: str, value: str, by: str) -> list[Block]:
    found = trajectories(data, person, time, value, by or None)
    means, drawn = found.means, _drawn(found.points)
    if (groups := means["group"].nunique()) > len(PALETTE):
        raise CovaryError(f"{by} has {groups} groups, and {len(PALETTE)} can be told apart. Choose another.")
    is_date = data.kinds[time] == "date"
    time_title = f"Days since the person's first {data.label(time)}" if is_date else data.title(time)
    times = [
        found.time_names[int(x)] if found.time_names else f"{x:.{4 if found.banded else 10}g}"
        for x in means["time"]
    ]
    cells = pd.DataFrame(
        {
            "Group": means["group"].astype(str),
            "Time": times,
            "People": means["people"].map("{:,}".format),
            "Mean": means["mean"].map(numbers.number),
            "SD": means["sd"].map(numbers.number),
        }
    )
    values = means.set_axis(cells.columns, axis=1).assign(Time=times if found.time_names else means["time"])

    total, shown = found.points["person"].nunique(), drawn["person"].nunique()
    courses = [
        f"from {own['Mean'].iloc[0]} to {own['Mean'].iloc[-1]}"
        + (f" where {data.label(by)} is {group}" if by else "")
        for group, own in cells.groupby("Group", sort=False)
        if len(own) > 1
    ]
    measured = (
        f"{data.label(value)} is measured {count(len(found.points), 'time')} in {count(total, 'person')}."
    )
    finding = Finding(measured)
    if courses:
        ends = cells.groupby("Group")["Time"].agg(["first", "last"]).drop_duplicates()
        span = f"From the earliest {'band of times' if found.banded else 'time'} to the latest"
        if len(ends) > 1:
            span += " in each group"
        elif not (found.banded or is_date):
            span = f"As {data.label(time)} goes from {ends['first'].iloc[0]} to {ends['last'].iloc[0]}"
        finding = Finding(
            f"{span}, mean {data.label(value)} goes {listing(courses)}.",
            f"{measured} Each mean is of the people measured then, and is not adjusted.",
        )
    caption = "Thin lines are people, and thick lines are means."
    if alone := int((found.points["person"].value_counts() == 1).sum()):
        caption += f" There is no line for the {count(alone, 'person')} measured only once."
    if shown < total:
        caption += f" The means use all {total:,} people; a random {shown:,} are drawn."
    if found.banded:
        caption += (
            " The times are too many to share, so each mean is over a band with about a tenth of the rows."
        )
    axis = plots.categories(found.time_names, time_title, width=14) if found.time_names else Axis(time_title)
    chart = Chart(axis, Axis(data.title(value)), _marks(found, drawn, bool(by)), height=440)
    kept = cells.columns[0 if by else 1 :]
    return [
        finding,
        Figure(f"Trajectories of {data.label(value)}", (chart,), caption),
        Table("Means at each time", cells[kept], values[kept]),
        _HELP,
    ]
