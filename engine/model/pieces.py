"""What follows from cutting follow-up into pieces: predictors that change with time, and no risks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.dataset import Dataset
from ..data.doubt import is_confirmed
from ..data.steps import Confirm
from ..text import listing
from .family import Capability
from .grouping import is_constant_within
from .response import Response
from .sample import Sample
from .spec import ModelSpec

_MOST_UNWATCHED = 0.1
_NO_MARGINAL = (
    "A marginal hazard ratio follows everyone from one moment, so there is none with start and stop times."
)


def are_pieces(start: Floats, stop: Floats, least: float = 0.9) -> bool:
    """Whether most of the rows that start late can each be paired with a row that stops just then."""
    late, ends = (pd.Series(times).round(6).value_counts() for times in (start[start > start.min()], stop))
    return bool(np.minimum(late, ends.reindex(late.index, fill_value=0)).sum() > least * late.sum())


def are_unlinked(response: Response, spec: ModelSpec, data: Dataset) -> bool:
    """For rows that name no person: whether they seem to be pieces, and the user has not said otherwise."""
    if not spec.start or is_confirmed(Confirm(spec.start, "late_entry"), data):
        return False
    assert response.start is not None and response.time is not None
    return are_pieces(response.start, response.time)


def with_periods(response: Response, spec: ModelSpec, frame: pd.DataFrame) -> Response:
    """Times that no row spans divide follow-up into periods whose rows are never compared, just as if they
    were strata. They are made so where a predictor only tells the period: its own coefficient then drops
    out, and its products remain."""
    if response.start is None or response.time is None:
        return response
    starts, stops = np.sort(response.start)[1:], np.sort(response.time)[:-1]
    if not len(cuts := starts[starts >= stops]):
        return response
    periods = np.searchsorted(cuts, response.start, "right")
    clocks = (name for name in spec.predictors if is_constant_within(frame[name], periods))
    if not (found := tuple(name for name in clocks if frame[name].nunique() > 1)):
        return response
    if response.strata is not None:
        periods = pd.factorize(response.strata * (len(cuts) + 1) + periods)[0]
    return replace(response, strata=periods, periods=found)


def _unwatched(response: Response) -> float:
    """The largest share of follow-up, in any stratum, that passes with nobody at risk before its end."""
    assert response.start is not None and response.time is not None
    strata = response.row_strata
    starts, stops = (times[np.lexsort((times, strata))] for times in (response.start, response.time))
    strata = np.sort(strata)
    before = np.where(np.diff(strata, prepend=-1), response.origin, np.roll(stops, 1))
    return float(np.bincount(strata, np.maximum(starts - before, 0)).max() / (stops.max() - response.origin))


def _no_risks(response: Response, spec: ModelSpec, sample: Sample) -> str | None:
    assert response.start is not None and response.time is not None
    if response.recurrent:
        return "Events repeat, so their hazard gives no chance of staying free of them. Model first events"
    if periods := listing(response.periods):
        return f"Covary does not join the periods' baseline hazards into one curve. Take {periods} out"
    if sample.person:
        people = pd.factorize(sample.frame[sample.person])[0]
        columns = (*spec.predictors, *spec.strata)
        changing = [name for name in columns if not is_constant_within(sample.frame[name], people)]
    elif are_unlinked(response, spec, sample.data):
        return "The rows seem to be pieces of follow-up, and risks are about people. Name the person"
    else:
        changing = []
    if changing:
        return (
            f"With {listing(changing)} changing during follow-up, a curve would hold values fixed from the "
            "start, and may describe nobody. Fit the values at entry"
        )
    if _unwatched(response) > _MOST_UNWATCHED:
        where = " in some stratum" if spec.strata else ""
        return f"For part of the time nobody is at risk{where}. Keep only the rows after that gap"
    return None


def interval_refusals(response: Response, spec: ModelSpec, sample: Sample) -> dict[Capability, str]:
    if response.start is None:
        return {}
    refused: dict[Capability, str] = {"marginal": _NO_MARGINAL}
    if reason := _no_risks(response, spec, sample):
        message = f"This model predicts no survival. {reason} for that, or read the hazard ratios."
        refused |= {"predictions": message, "risk_contrasts": message}
    return refused
