"""Counts of people and events, and estimates with fixed decimals, as the paper writes them."""

from dataclasses import dataclass
from math import isfinite, isnan

from engine.analysis import CASE_CONTROL
from engine.data.dataset import Dataset
from engine.data.identifiers import one_row_each
from engine.data.steps import DAYS
from engine.explore.tallies import Tally, tally
from engine.model.estimates import Estimate
from engine.model.fit import Fit
from engine.study import Study
from engine.text import count, plural_of
from ui.views import numbers, wording
from ui.views.effects import capital, ci_phrase, shown, variable_label

_MOST_CATEGORIES = 4  # of an ordered outcome, beyond which a table has room only for its ends


def row_noun(study: Study) -> str:
    """A row with a time at risk may be a piece of one person's follow-up, or that of a whole group."""
    model = study.analysis.model
    if model is None:
        return "record"
    if study.data.counted:
        return "person"
    if model.exposure_time or model.start:
        return "record"
    return "observation" if study.analysis.row == "repeated" else "person"


def _picks_rows(source: Dataset, data: Dataset) -> bool:
    return one_row_each(source, source.frame.index.isin(data.frame.index)) is not None


def source_noun(study: Study) -> str:
    """Of the rows before any was left out: a filter may have picked one of each person's several."""
    noun, data = row_noun(study), study.data
    is_filtered = not data.renumbered and len(data.frame) < len(study.source.frame)
    return (
        "record"
        if noun == "person" and is_filtered and study.cached(_picks_rows, study.source, data)
        else noun
    )


def has_people(fit: Fit) -> bool:
    """Whether people are counted apart from their rows."""
    return bool(wording.from_people(fit))


def size(study: Study, rows: int, people: int) -> str:
    """`3,142 people`, or `111 people (444 observations)`."""
    counted = count(rows, row_noun(study))
    return f"{count(people, 'person')} ({counted})" if has_people(study.fit) else counted


def has_events(fit: Fit) -> bool:
    return fit.family.outcome in ("binary", "count", "time_to_event")


def events(study: Study, found: Tally) -> str:
    """`257 events`, or `83 cases`; nothing where the outcome has none."""
    noun = "case" if study.analysis.design in CASE_CONTROL else "event"
    return count(round(found.events), noun) if has_events(study.fit) else ""


def person_time(fit: Fit, time: float) -> tuple[str, str]:
    """Its amount and any unit. Follow-up is in years if it would run to five digits in a shorter unit."""
    unit = fit.data.units.get(fit.spec.exposure_time or fit.spec.outcome.column, "")
    if unit in DAYS:
        if tally(fit).time >= 1e4:
            time, unit = time * DAYS[unit] / DAYS["years"], "years"
        unit = f"person-{unit}"
    return numbers.fixed(time, 0 if time >= 100 else numbers.decimals(time)), unit


def tally_cells(study: Study, found: Tally, total: Tally) -> dict[str, str]:
    """By their headings. The `total` settles the decimals."""
    fit, rows, happened = study.fit, f"{found.rows:,}", f"{found.events:,.0f}"
    cells = {"People": f"{found.people:,}"} if has_people(fit) else {}
    n = capital(plural_of(row_noun(study))) if cells else "N"
    share = f"({numbers.fixed(100 * found.mean, 1)})"
    if study.analysis.design in CASE_CONTROL and fit.response.event:
        return cells | {"Cases": happened, "Controls": f"{found.rows - found.events:,.0f}"}
    if not isnan(found.time):
        time, unit = person_time(fit, found.time)
        people = {"N": rows} if row_noun(study) == "person" else cells
        at_risk = fit.data.label(fit.spec.exposure_time) if fit.spec.exposure_time else "person-time"
        return people | {"Events": happened, capital(unit or at_risk): time}
    if fit.response.event:
        return cells | {f"Events/{n if n == 'N' else n.lower()} (%)": f"{happened}/{rows} {share}"}
    if categories := fit.response.categories:
        each = {
            f"{capital(name) if name[0].isalpha() else f'Category {name}'}, n (%)": (
                f"{size:,} ({numbers.fixed(100 * part, 1)})"
            )
            for name, (size, part) in zip(categories, found.categories, strict=True)
        }
        shown_of = list(each.items())
        return (
            cells
            | {n: rows}
            | dict(shown_of if len(each) <= _MOST_CATEGORIES else (shown_of[0], shown_of[-1]))
        )
    if fit.scale.mean == "geometric mean":
        places = numbers.decimals(float(fit.scale.shown(total.mean)))
        return cells | {n: rows, "Geometric mean": numbers.fixed(float(fit.scale.shown(found.mean)), places)}
    places = max(numbers.decimals(max(abs(total.mean), total.sd)), numbers.decimals(total.sd, 2))
    mean, sd = (numbers.fixed(each, places) for each in (found.mean, found.sd))
    of = f" {variable_label(fit.data, fit.spec.outcome)}" if fit.spec.outcome.shapes else ""
    return cells | {n: rows, f"Mean{of} (SD)": f"{mean} ({sd})"}


@dataclass(frozen=True)
class Decimals:
    """One number of decimals for every estimate in the paper."""

    fit: Fit
    places: int

    @classmethod
    def of(cls, fit: Fit, estimate: Estimate) -> "Decimals":
        """Two for a ratio, unless the interval's width or its lower limit needs more."""
        value, low, high = shown(fit, estimate)
        if not fit.scale.ratio:
            return cls(
                fit, max(numbers.decimals(max(abs(value), high - low)), numbers.decimals(high - low, 2))
            )
        needed = (numbers.decimals(each, 1) for each in (low, (high - low) / 4) if isfinite(each))
        return cls(fit, min(max([2, *needed]), 6))

    def _texts(self, estimate: Estimate) -> list[str]:
        """A ratio is never written as zero."""
        least = 10.0**-self.places
        return [
            f"<{numbers.fixed(least, self.places)}"
            if self.fit.scale.ratio and each < least / 2
            else numbers.fixed(each, self.places)
            for each in shown(self.fit, estimate)
        ]

    def cell(self, estimate: Estimate | None) -> str:
        """`1.96 (1.47 to 2.60)`."""
        if estimate is None or isnan(estimate.estimate):
            return numbers.NONE
        return "{} ({} to {})".format(*self._texts(estimate))

    def phrase(self, estimate: Estimate, tested: bool = False) -> str:
        """`1.96 (95% CI 1.47 to 2.60; P < 0.001)`, with the unit of a difference."""
        value, *limits = self._texts(estimate)
        unit = "" if self.fit.scale.ratio else wording.outcome_unit(self.fit)
        return ci_phrase(self.fit, [value + unit, *limits], estimate.p_value if tested else None)
