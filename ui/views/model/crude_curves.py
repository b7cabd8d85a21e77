"""The Model page's survival figure: curves as observed, with their numbers at risk, test and summaries."""

import re
from collections.abc import Iterator
from math import isnan

import numpy as np
import pandas as pd

from engine.analysis import CASE_CONTROL, Setting
from engine.arrays import Floats
from engine.errors import CovaryError
from engine.inference.comparison import Comparison
from engine.study import Study
from engine.survival.groups import MOST_CURVES, SurvivalByGroup
from engine.text import count, listing
from ui.views import numbers, wording
from ui.views.blocks import Block, Figure, Finding, Note, Table, prose
from ui.views.chart import Axis, Band, Chart, Line, Mark, Points, colour, round_ticks
from ui.views.comparison import comparison_if_any
from ui.views.effects import capital, ci_level, ci_phrase, column_axis, joint_phrase, outcome_label
from ui.views.wording import moment

# It holds the time column that it was chosen for, and lapses with it.
HORIZON = Setting[tuple[str, float] | None]("survival.horizon", None)
_MOST_STEPS, _MOST_TICKS, _LONGEST_BESIDE = 400, 120, 11
_VAGUE = re.compile(r"(?i)stat(us)?\b|\bev(ent)?\b|cens|cnsr|vital|alive|surviv|outcome|indicator")


def by_group(study: Study, compared: Comparison | None = None) -> SurvivalByGroup | None:
    """None without follow-up, or where sampling by outcome has left no risks to draw."""
    fit, stored = study.fit, study[HORIZON]
    if fit.response.time is None or study.analysis.design in CASE_CONTROL:
        return None
    usual = study.cached(SurvivalByGroup, fit, compared or comparison_if_any(study))
    if stored and stored[0] == fit.spec.outcome.column and usual.allows(stored[1]):
        return study.cached(SurvivalByGroup, fit, usual.compared, stored[1])
    return usual


def estimator(found: SurvivalByGroup) -> str:
    if found.kind == "mean count":
        return "Ghosh–Lin" if _compete(found) else "Nelson–Aalen"
    return "Aalen–Johansen" if _compete(found) else "Kaplan–Meier"


def _compete(found: SurvivalByGroup) -> bool:
    return bool((found.follow_up.final > found.follow_up.event).any())


def is_vague(label: str) -> bool:
    """Nobody is free of `status`."""
    return bool(_VAGUE.search(label))


def _event(found: SurvivalByGroup) -> str:
    label = outcome_label(found.fit)
    return "the event" if is_vague(label) else label


def _unit(found: SurvivalByGroup) -> str:
    return found.fit.data.units.get(found.fit.spec.outcome.column, "")


def _time(value: float) -> str:
    """As the data hold it, if that is short."""
    if isnan(value):
        return "not reached"
    return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"


def _duration(found: SurvivalByGroup, value: float) -> str:
    return f"{_time(value)} {_unit(found)}".strip()


def _whom(found: SurvivalByGroup, place: int) -> str:
    if found.compared is None:
        return ""
    fit, column, name = found.fit, found.compared.column, found.grouping.names[place]
    if found.grouping.cuts:
        return f" with {fit.data.label(column)} {name} {fit.data.units.get(column, '')}".rstrip()
    return f" {wording.where(fit, column, name)}"


def _verdict(found: SurvivalByGroup) -> str:
    """For curves that are nobody's chances."""
    fit, test = found.fit, found.log_rank
    if not (found.compared and test and test.df):
        total = _duration(found, found.table["person_time"].sum())
        return (
            f"The rows hold {count(int(found.follow_up.event.sum()), 'event')} in a person-time of {total}."
        )
    differs = "differs" if wording.clear(fit, test.p_value) else "does not clearly differ"
    return f"Unadjusted, the hazard of {_event(found)} {differs} by {fit.data.label(found.compared.column)}."


def _sentence(found: SurvivalByGroup) -> str:
    if found.horizon is None:
        return _verdict(found)
    places, event = found.grouping.pair[::-1] or (0,), _event(found)
    medians = [found.table.loc[found.grouping.names[place]].get("median", np.nan) for place in places]
    start = f"From {moment(found.fit, found.origin)} on, and unadjusted" if found.origin else "Unadjusted"
    has_medians = found.kind == "survival" and not any(map(isnan, medians))
    if has_medians and found.origin:
        opening = f"{start}, half have had {event} by"
        amounts = [moment(found.fit, median) for median in medians]
    elif has_medians:
        opening = f"{start}, the median time to {event} is"
        amounts = [_duration(found, median) for median in medians]
    else:
        opening = f"{start}, the risk of {event} by {moment(found.fit, found.horizon)} is"
        amounts = [numbers.percent(100 * found.curves[place].risk_by(found.horizon)) for place in places]
    return f"{opening} {listing(each + _whom(found, at) for each, at in zip(amounts, places, strict=True))}."


def _mean_name(found: SurvivalByGroup) -> str:
    return f"time {'free of' if found.kind == 'survival' else 'lost to'} {_event(found)}"


def stretch(found: SurvivalByGroup) -> str:
    assert found.horizon is not None
    start = f"from {moment(found.fit, found.origin)}" if found.origin else "up"
    return f"{start} to {moment(found.fit, found.horizon)}"


def restricted_mean(found: SurvivalByGroup) -> str:
    """The difference in a sentence; empty if there is none."""
    if (difference := found.difference) is None:
        return ""
    value, low, high = numbers.matched(*difference.with_limits)
    places, unit = len(value.partition(".")[2]), f" {_unit(found)}".rstrip()
    means = (
        numbers.fixed(found.table["mean"][found.grouping.names[at]], places) + unit + _whom(found, at)
        for at in found.grouping.pair[::-1]
    )
    size = ci_phrase(found.fit, (value + unit, low, high), difference.p_value)
    return (
        f"{capital(stretch(found))}, the restricted mean {_mean_name(found)} is {listing(means)}: a "
        f"difference of {size}."
    )


def _test(found: SurvivalByGroup) -> str:
    test, size, strata = found.log_rank, len(found.grouping.names), found.fit.spec.strata
    if not (test and test.df):
        return ""
    tested = "the cause-specific hazards" if _compete(found) else "the curves"
    if size > 2:
        tested += f" of all {size} groups"
    within = f", within strata of {listing(strata)}" if strata else ""
    return f"Comparing {tested}{within}: {joint_phrase(test)}."


def _finding(found: SurvivalByGroup) -> Finding:
    detail = [_test(found), restricted_mean(found)]
    if found.is_unlinked:
        detail.append("The rows seem to be pieces of follow-up. Name the person, for censoring and medians.")
    elif isnan(found.median_follow_up):
        detail.append("Too few are censored to give a median follow-up.")
    else:
        detail.append(f"Median follow-up is {_duration(found, found.median_follow_up)}.")
    if found.compared and found.fit.spec.predictors[1:]:
        detail.append("Unlike the model, these figures take no account of the other predictors.")
    return Finding(_sentence(found), prose(*detail))


def _name(found: SurvivalByGroup, place: int) -> str:
    """A bare number would pass for one of the numbers at risk."""
    if found.compared is None:
        return ""
    name = found.grouping.names[place]
    is_number = re.fullmatch(r"[-\d.]+", name)
    return f"{found.fit.data.label(found.compared.column)} = {name}" if is_number else name


def _marks(found: SurvivalByGroup, end: float) -> Iterator[Mark]:
    for order, (place, curve) in enumerate(found.curves.items()):
        drawn, shade = curve.thinned(_MOST_STEPS), colour(order)
        time = np.r_[np.r_[found.origin, curve.times][drawn], curve.follow_up.time.max()]
        value, low, high = (
            curve.steps[part][np.r_[drawn, -1]] for part in ("estimate", "conf_low", "conf_high")
        )
        if place in (found.grouping.pair or (0,)):
            # A curve that reaches zero has no limits there, but its band runs up to that time.
            yield Band(time, np.nan_to_num(low), np.nan_to_num(high), shade, opacity=0.12, step=True)
        yield Line(time, value, shade, _name(found, place), width=2.2, step=True)
        left = found.censored(place)
        if len(left) > _MOST_TICKS:
            slots = (_MOST_TICKS * (left - found.origin) / (end - found.origin)).astype(int)
            left = left[np.unique(slots, return_index=True)[1]]
        heights = curve.estimates[curve.times.searchsorted(left, "right")]
        yield Points(left, heights, shade, size=8, symbol="tick")


def _at_risk(found: SurvivalByGroup, ticks: Floats) -> list[tuple[str, list[str]]]:
    """Long names go above their numbers, which leaves a phone room for the curves."""
    names = [_name(found, place) for place in found.curves]
    lines: list[tuple[str, list[str]]] = [("Number at risk", [])]
    for name, curve in zip(names, found.curves.values(), strict=True):
        cells = [f"{size:,}" for size in curve.follow_up.rows_at_risk(ticks)]
        if max(map(len, names)) <= _LONGEST_BESIDE:
            lines.append((name, cells))
        else:
            lines += [(name[:60], []), ("", cells)]
    return lines


def time_axis(found: SurvivalByGroup) -> tuple[tuple[float, float], Floats]:
    """Its range, and the times at which the numbers at risk are given."""
    origin, end = found.origin, max(float(curve.follow_up.time.max()) for curve in found.curves.values())
    room = (end - origin or 1) / 50
    ticks = round_ticks(origin, end + room, 5)
    return (origin - room, end + room), np.r_[origin, ticks] if ticks[0] - origin > 6 * room else ticks


def _chart(found: SurvivalByGroup) -> Chart:
    fit, event = found.fit, _event(found)
    span, ticks = time_axis(found)
    marks = sorted(_marks(found, span[1]), key=lambda mark: not isinstance(mark, Band))
    lowest = min(0.999, *(float(curve.estimates.min()) for curve in found.curves.values()))
    highest = max(0.001, *(float(curve.estimates.max()) for curve in found.curves.values()))
    if found.kind == "survival":  # where nearly all survive, the whole scale would hide the curves
        bottom = 0 if lowest < 0.75 else 1 - 1.5 * (1 - lowest)
        y = Axis(f"Free of {event}", range=(bottom, 1 + (1 - lowest) / 40), percent=True)
    elif found.kind == "incidence":
        top = min(1.5 * highest, 1.02)
        y = Axis(f"Cumulative incidence of\n{event}", range=(-highest / 50, top), percent=True)
    else:
        y = Axis("Mean events per person", range=(-highest / 50, 1.3 * highest))
    x = column_axis(fit, fit.spec.outcome.column, range=span, ticks={at: f"{at:,.10g}" for at in ticks})
    heading = f"By {fit.data.label(found.compared.column)}, not adjusted" if found.compared else "As observed"
    test = found.log_rank
    if test and test.df and not _compete(found):
        heading += f"; {'stratified ' if fit.spec.strata else ''}log-rank {numbers.p_phrase(test.p_value)}"
    return Chart(x, y, marks, heading, under=_at_risk(found, ticks))


def _caption(found: SurvivalByGroup) -> Iterator[str]:
    fit, size, spec = found.fit, len(found.grouping.names), found.fit.spec
    label = fit.data.label(found.compared.column) if found.compared else ""
    allowing = f", allowing for {spec.cluster}" if spec.cluster and not spec.weights else ""
    compared = " for the two groups compared" if len(found.curves) > 2 else ""
    reading = " of events that recur" if found.kind == "mean count" else ""
    if _compete(found):
        reading += ", which allow for the competing events"
    yield f"{estimator(found)} curves{reading}, with pointwise {ci_level(fit)} intervals{compared}{allowing}."
    if any(len(found.censored(place)) for place in found.curves):
        yield "Ticks mark censoring."
    if fit.data.imputed and (unknown := len(fit.sample.excluded)):
        yield f"Nothing is imputed here: the curves leave out {fit.data.count(unknown)} without {label}."
    if spec.weights:
        yield "The curves, intervals and test follow the survey's design; the numbers at risk are unweighted."
    if found.grouping.cuts:
        yield f"{capital(label)} is cut at its tertiles for this figure only."
    if size > MOST_CURVES:
        yield f"Of the {size} groups, the two compared are drawn."
    if found.changes:
        yield (
            f"People move between the curves as {label} changes (Simon and Makuch), so a curve is nobody's "
            "prognosis, and has no median or restricted mean."
        )
    if found.origin:
        yield f"The curves start at {moment(found.fit, found.origin)}, once enough have entered."
    if spec.person and not spec.start:
        yield "Each of a person's rows counts on its own, here and in the numbers at risk."
    if spec.start and found.people is None and not found.is_unlinked:
        yield "Each row is taken as a different person."
    if spec.strata:
        yield f"The curves pool the strata of {listing(spec.strata)}."


def _median(value: float, low: float, high: float) -> str:
    if isnan(value):
        return "not reached"
    start = numbers.NONE if isnan(low) else _time(low)
    return f"{_time(value)} ({start} to {_time(high)})"


def _table(found: SurvivalByGroup) -> Table:
    fit, table, level = found.fit, found.table, ci_level(found.fit)
    unit = f" ({_unit(found)})" if _unit(found) else ""
    are_people = found.people is not None or not (fit.spec.cluster or fit.spec.person or found.is_unlinked)
    counts = {"n": "People" if are_people else "Rows", "events": "Events"}
    if table["competing"].any():
        counts["competing"] = "Competing events"
    cells = {capital(fit.data.title(found.compared.column)) if found.compared else "Group": list(table.index)}
    cells |= {name: [f"{size:,}" for size in table[column]] for column, name in counts.items()}
    cells[f"Person-time{unit}"] = [_time(each) for each in table["person_time"]]
    caption = ["The counts and person-time are unweighted."] if fit.spec.weights else []
    if found.changes:
        caption.append(
            "A person counts in each group that they pass through. The groups' times lie in different parts "
            "of follow-up, so their events per person-time are not comparable."
        )
    if "median" in table:
        medians = table[["median", "median_low", "median_high"]].to_numpy()
        cells[f"Median ({level} CI)"] = [_median(*each) for each in medians]
    if "mean" in table:
        means = table[["mean", "mean_low", "mean_high"]].to_numpy()
        cells[f"Restricted mean ({level} CI)"] = [numbers.interval(*each) for each in means]
        caption.append(f"The restricted mean is the mean {_mean_name(found)} {stretch(found)}.")
    if not isnan(found.median_follow_up):
        caption.append("Median follow-up is by the reverse Kaplan–Meier method.")
    return Table("Events and follow-up", pd.DataFrame(cells), table.reset_index(), " ".join(caption))


def figure(found: SurvivalByGroup) -> list[Block]:
    by = f" by {found.fit.data.label(found.compared.column)}" if found.compared else ""
    title = {"survival": "Survival", "incidence": "Cumulative incidence", "mean count": "Events"}[found.kind]
    try:
        chart = _chart(found)
    except CovaryError as refusal:
        return [Note(str(refusal))]
    return [_finding(found), Figure(f"{title}{by}", (chart,), " ".join(_caption(found))), _table(found)]


def instead_of_a_ratio(found: SurvivalByGroup) -> list[Block]:
    """For hazards that are not proportional."""
    if not (sentence := restricted_mean(found)):
        raise CovaryError("These curves have no restricted means to compare. Read the ratio in each period.")
    detail = (
        "This assumes nothing about the hazards, but is not adjusted for anything. The model stays as it is."
    )
    return [Finding(sentence, detail), *figure(found)[1:2]]
