"""The log-rank test and the cumulative incidence, straight from a table's columns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arguments import levels_given, one_or_several
from ..arrays import Ints
from ..data.dataset import Dataset, as_dataset
from ..data.levels import occurring_codes
from ..errors import CovaryError
from ..families import fit_class
from ..inference.contrasts import JointTest
from ..model.coding import MOST_LEVELS
from ..model.endings import check_censored
from ..model.response import Response
from ..model.sample import Sample
from ..model.spec import ModelSpec, Variable
from ..text import listing
from .curve import Curve
from .follow_up import FollowUp
from .log_rank import log_rank_test


def _read(data: Dataset, spec: ModelSpec, group: str | None) -> tuple[Response, Ints, list[str]]:
    """The complete rows as a Cox model reads them, with each one's place among the groups' names."""
    check_censored(data, spec)
    frame = Sample.of(data, spec, (group,) if group else ()).frame
    response = fit_class(spec).family.respond(spec, data, frame)
    if group is None:
        return response, np.zeros(len(frame), int), [""]
    if (size := frame[group].nunique()) > MOST_LEVELS:
        raise CovaryError(f"{group} has {size:,} values. Cut it into groups first.", column=group)
    return response, *occurring_codes(frame[group])


def log_rank(
    data: Dataset | pd.DataFrame,
    time: str,
    status: str,
    group: str,
    event: object = None,
    *,
    strata: str | Iterable[str] = (),
    start: str | None = None,
) -> JointTest:
    """Test that the groups share one hazard of the `event`, within any `strata`. Every other status counts
    as censoring, and rows with a missing value are left out."""
    spec = ModelSpec(
        Variable(time),
        family="cox",
        status=status,
        event=levels_given(event) or (),
        strata=one_or_several(strata),
        start=start,
    )
    response, codes, _ = _read(as_dataset(data), spec, group)
    test = log_rank_test(FollowUp.of_response(response), codes, response.strata)
    if not test.df:
        raise CovaryError(f"No event happens while two groups of {group} are at risk together.", column=group)
    return test


def cumulative_incidence(
    data: Dataset | pd.DataFrame,
    time: str,
    status: str,
    event: object = None,
    censored: object = None,
    at: float | Sequence[float] | None = None,
    group: str | None = None,
    *,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """The Aalen–Johansen risk of the `event`, by any `group` and by time: those `at`, or else each time of
    any event. Every status that is not `censored` competes. Beyond a group's follow-up the risk is NaN."""
    spec = ModelSpec(Variable(time), family="cox", status=status, event=levels_given(event) or ())
    spec = replace(spec, censored=levels_given(censored))
    response, codes, names = _read(as_dataset(data), spec, group)
    rows, tables = FollowUp.of_response(response), {}
    for place, name in enumerate(names):
        part = rows.where(codes == place)
        curve = Curve(part, "incidence", confidence)
        times = curve.times if at is None else np.atleast_1d(np.asarray(at, float))
        is_known = (times <= part.time.max()) | curve.is_spent
        columns = {label: np.where(is_known, values, np.nan) for label, values in curve.at(times).items()}
        tables[name] = pd.DataFrame(
            {**columns, "at_risk": part.rows_at_risk(times)}, pd.Index(times, name="time")
        )
    table = pd.concat(tables, names=[group]) if group else tables[""]
    if censored is None and response.competing_events:
        taken = f"{listing(response.censored or (), word='or')} is taken as censoring"
        table.attrs["notes"] = (f"In {status}, {taken}, and the rest compete. Name it with censored=.",)
    return table
