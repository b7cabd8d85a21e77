"""Whether the rows are a survey's, and then its units and strata, which are never left to a default."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.identifiers import identifies
from ..data.steps import Confirm
from ..designs import by_person, person_of, with_parts
from ..model.spec import ModelSpec
from ..text import listing
from .answers import Answer, Question
from .evidence import named
from .groupings import Candidate, groupings, rows_read, scores

_MOST_OFFERED, _FEWEST_UNITS = 3, 8
_WEIGHT = re.compile(
    r".*\b(sampling|survey|svy|design|probability|post ?strat\w*) ?(weight|wg?t)s?\b.*"
    r"|wt ?(mec|int|saf|dr|ss|fa)\w*( \w+)*|pw|(p|per|hh|llcp|samp|asec) ?(weight|wg?t)( ?\d+ ?f?)?"
    r"|(final|fin|tot|total) ?wgt( ?\d+)?"
    r"|[hm]?v 005|d 005|hiv 05|(wm|ch|mn|fs)weight"  # DHS, MICS
    r"|anweight|dweight|pspwght|wtia( \w+)?|analwt( \w+)*|discwt"  # ESS, NHIS, NSDUH, HCUP
    r"|pw(ss|cmp|or)wgt|marsupwt|wtfinl|p?wgtp|(saq|fam)wt \d+ [fc]"  # CPS, ACS, MEPS
    r"|r ?(\d+ )?wtresp|[a-z]wgtr|gswgt \d.*|w fstuwt"  # HRS, Add Health, PISA
)
_ANY_WEIGHT = re.compile(r"((sample|final|fin|exam|interview|analysis|person) ?)?(weight|wg?t)s?")
_NO_BODY_WEIGHT = re.compile(r"wgts?|finalwt|(sample|interview|analysis) ?(weight|wg?t)s?")
_UNIT = re.compile(r".*psu(id)?\b.*|.*\bsampling units?\b.*|secu|var ?unit|[hm]?v 021|raehsamp|verep")
_STRATA = re.compile(
    r"(sdmv|v|sampling |survey |p|rae)?stra(t|ta|tum)?( ?id| p)?|ststr|var ?str(at)?|[hm]?v 022|vestr( \w+)?"
)
_ELSEWHERE = "The survey's documentation will say; if so, choose the column at the top of the Model page."


def as_survey(data: Dataset, spec: ModelSpec, weights: str) -> Answer:
    """With the strata and units that their names give away."""
    strata = next(iter(named(data, _STRATA)), None)
    units = next(iter(named(data, _UNIT)), person_of(spec))
    model = with_parts(by_person(spec, units, "cluster"), weights=weights, sampling_strata=strata)
    parts = {"weights": weights, "strata": strata, "units": units}
    label = listing(f"{what} {name}" for what, name in parts.items() if name)
    return Answer(f"A survey, with {label}", model=model.removing(strata or weights))


def about_weights(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A plain "weight" is a body's, unless there are sampling units too: trials also have strata."""
    if spec.weights or spec.counts.columns:
        return
    units = named(data, _UNIT)
    found = named(data, _WEIGHT) or (named(data, _ANY_WEIGHT) if units else [])
    found = found or (named(data, _NO_BODY_WEIGHT) if named(data, _STRATA) else [])
    found = [name for name in found if data.kinds[name] == "numeric" and 0 <= data[name].min() < np.inf]
    if weights := [name for name in found if name != spec.outcome.column][:_MOST_OFFERED]:
        yield Question(
            "Were these people chosen by a survey, with weights?",
            f"{listing(weights)} {'is' if len(weights) == 1 else 'are'} named like sampling weights"
            f"{f', and {units[0]} like sampling units' if units else ''}. "
            "Without its design, a survey's estimates describe the sample and not the population.",
            "These results are unweighted.",
            (
                *(as_survey(data, spec, name) for name in weights),
                Answer("No, do not weight", (Confirm(weights[0], "unweighted"),)),
            ),
        )


def about_sampling(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """No file can show that a survey has no units or strata, so these are asked whatever the data hold."""
    if spec.weights is None or (spec.cluster and spec.sampling_strata):
        return
    rows = rows_read(data, (spec.outcome.column, spec.weights))
    if not len(rows):
        return
    others = [name for name in data.kinds if name not in (*spec.reserved, spec.cluster, spec.sampling_strata)]
    found = list(groupings(data, others, rows))
    outcome, weights = (scores(data, name, rows) for name in (spec.outcome.column, spec.weights))
    if spec.cluster is None:
        units = [each for each in found if each.column not in spec.predictors and each.is_whole]
        alike = (each for each in units if _could_be_unit(each, outcome, weights, found))
        likely = [each.column for each in units if identifies(data, each.column)]
        likely += [each.column for each in sorted(alike, key=lambda each: (-each.size, each.numbers is None))]
        yield _units(data, spec, [*named(data, _UNIT), *likely], others)
    if spec.sampling_strata is None:
        drawn = pd.Series(data[spec.cluster].array[rows] if spec.cluster else rows)
        even = (each for each in found if each.likeness(weights)[0] > 0.9)
        likely = [each.column for each in even if drawn.groupby(each.codes).nunique().min() > 1]
        yield _strata(data, spec, [*named(data, _STRATA), *likely], others)


def _could_be_unit(each: Candidate, outcome: Floats, weights: Floats, found: list[Candidate]) -> bool:
    """Labels of many groups, whose rows follow one another or are alike in the outcome or the weight."""
    is_alike = each.is_sorted or min(each.likeness(outcome)[1], each.likeness(weights)[1]) < 0.01
    return each.size >= _FEWEST_UNITS and is_alike and each.is_label(outcome, found)


def _offered(data: Dataset, likely: list[str], free: list[str]) -> dict[str, str]:
    names = [name for name in dict.fromkeys(likely) if name in free][:_MOST_OFFERED]
    return {name: f"{name} ({data[name].nunique():,} values)" for name in names}


def _units(data: Dataset, spec: ModelSpec, likely: list[str], free: list[str]) -> Question:
    assert spec.weights is not None
    offered = _offered(data, likely, free)
    sign = f"{listing(offered.values(), word='or')} may name such groups. " if offered else ""
    return Question(
        "Did the survey draw whole groups first, such as districts, schools or households?",
        f"People from one such sampling unit are alike, so they say less than as many drawn singly. {sign}"
        + _ELSEWHERE,
        "These results take each row as drawn on its own; if not, their intervals are too narrow.",
        (
            *(Answer(f"Yes, by {name}", model=by_person(spec, name, "cluster")) for name in offered),
            Answer("No, each row was drawn on its own", (Confirm(spec.weights, "no_units"),)),
        ),
    )


def _strata(data: Dataset, spec: ModelSpec, likely: list[str], free: list[str]) -> Question:
    assert spec.weights is not None
    offered = _offered(data, likely, free)
    sign = f"{listing(offered.values(), word='or')} may name them. " if offered else ""
    return Question(
        "Did the survey draw separately within strata, such as regions?",
        f"Strata leave the estimates as they are, and usually narrow their intervals. {sign}{_ELSEWHERE}",
        "These results take the survey to have no strata.",
        (
            *(Answer(f"Yes, within {name}", model=replace(spec, sampling_strata=name)) for name in offered),
            Answer("No strata", (Confirm(spec.weights, "no_strata"),)),
        ),
    )
