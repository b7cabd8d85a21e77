"""What a study's design adds to the imputation models, and the designs that they cannot serve."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..data.dataset import Dataset
from ..data.edit import free_name
from ..errors import CovaryError
from ..families import family_named
from ..model.grouping import group_numbers
from ..model.response import plain_numbers
from ..model.sample import Sample, idle_rows
from ..model.spec import Imputation, ModelSpec
from .columns import Column, categories, numbers
from .gaps import usable_rows

MOST_GROUPS, FEWEST_IN_GROUP = 100, 10  # for clusters or strata to have an indicator each


def refusal(data: Dataset, spec: ModelSpec) -> str:
    """Why this design cannot be imputed, if so."""
    if spec.matched_sets:
        return (
            "Missing values cannot be imputed in matched sets: chained equations take the rows as unrelated, "
            "which would break the matching."
        )
    person = spec.random_group or spec.person or (spec.cluster if spec.has("correlation") else None)
    if person and data[person].dropna().duplicated().any():
        return (
            "Missing values cannot be imputed with several rows per person: chained equations take the rows "
            "as unrelated, so one person's values would not agree."
        )
    sizes = data[spec.cluster].value_counts() if spec.cluster and not spec.weights else None
    if sizes is not None and sizes.max() > 1 and not _are_few((sizes > 0).sum(), sizes.sum()):
        return (
            f"Missing values cannot be imputed within the clusters of {spec.cluster}: that needs at most "
            f"{MOST_GROUPS} clusters, with {FEWEST_IN_GROUP} rows each on average."
        )
    return ""


def _are_few(groups: int, rows: int) -> bool:
    return groups <= min(MOST_GROUPS, rows / FEWEST_IN_GROUP)


def never_imputed(spec: ModelSpec) -> tuple[str, ...]:
    """Times, event statuses and the columns of the design. A row that lacks one stays out."""
    return replace(spec, imputation=Imputation()).needed


def imputable_rows(data: Dataset, spec: ModelSpec, also: tuple[str, ...]) -> Mask:
    """The rows that are analysed once their missing values are imputed."""
    if reason := refusal(data, spec):
        raise CovaryError(reason, ways_out=("complete_cases",))
    rows = usable_rows(data, spec, also)[0]
    for _, idle in idle_rows(data, spec, rows):
        rows = rows & ~idle
    if not rows.any():
        Sample.of(data, spec, also)  # which says why
    return rows


@dataclass(eq=False)
class Surroundings:
    """Complete predictors that are no columns of the model's terms. `roles` names each by what it is.
    `outcomes` stand for the outcome, and `times` are those of them that measure time at risk."""

    columns: dict[str, Column] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    outcomes: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    products: tuple[tuple[str, ...], ...] = ()
    notes: tuple[str, ...] = ()


def surroundings(data: Dataset, spec: ModelSpec, rows: Mask, columns: Mapping[str, Column]) -> Surroundings:
    found, frame = Surroundings(), data.frame.loc[rows, list(never_imputed(spec))]

    def add(role: str, column: Column) -> tuple[str]:
        found.roles[role] = name = free_name(data, role)
        found.columns[name] = column
        return (name,)

    if spec.status:  # White and Royston (2009), for the event and for whatever competes with it
        response = family_named("cox").respond(replace(spec, family="cox"), data, frame)
        assert response.time is not None
        for cause, ended in (("", response.y > 0), ("competing_", response.competing)):
            if ended is not None:
                hazard = nelson_aalen(response.start, response.time, ended, response.strata)
                found.outcomes += add(f"{cause}event", categories(1.0 * ended))
                found.times += add(f"{cause}hazard", numbers(hazard))
        if response.start is not None:
            add("entry", numbers(response.start))
    elif spec.non_events:
        found.outcomes += add("event", categories(frame[spec.outcome.column].to_numpy()))
    if spec.exposure_time:
        time = plain_numbers(spec.exposure_time, data, frame, "Exposure time", zero_allowed=False)
        found.times += add("time_at_risk", numbers(time))
    found.outcomes += found.times
    if spec.weights:
        weight = add("weight", numbers(frame[spec.weights].to_numpy()))
        outcomes = found.outcomes if spec.status else (*found.outcomes, spec.outcome.column)
        found.products = tuple((*weight, name) for name in outcomes)
    for role, by in groupings(spec).items():
        if by and not (role == "stratum" and "unit" in found.roles):  # units are nested in strata
            group = group_numbers(frame, by)
            if role == "unit":
                _check_own_values(spec, columns, group)
            if _are_few(int(group.max()) + 1, len(group)):
                add(role, categories(1.0 * group))
            elif group.max() + 1 < len(group):
                found.notes += (
                    f"{by[-1]} has too many small groups to take part in the imputation, so the imputed "
                    "values do not share what the rows of one group have in common.",
                )
    return found


def groupings(spec: ModelSpec) -> dict[str, tuple[str, ...]]:
    """The columns that give each row's cluster, sampling stratum and baseline hazard."""
    strata = (spec.sampling_strata,) if spec.sampling_strata else ()
    return {
        "unit": (*strata, spec.cluster) if spec.cluster else (),
        "stratum": strata,
        "baseline": spec.strata,
    }


def _check_own_values(spec: ModelSpec, columns: Mapping[str, Column], cluster: Ints) -> None:
    for name, column in columns.items():
        seen = cluster[~column.missing]
        clusters = len(np.unique(seen))
        varies = len(np.unique(seen * len(column.values) + column.known)) > clusters
        if column.missing.any() and len(column.values) > 1 and len(seen) > 2 * clusters and not varies:
            raise CovaryError(
                f"{name} is the same throughout each cluster of {spec.cluster}, so it cannot be imputed "
                "row by row. Carry its values across on the Prepare page, or remove it.",
                column=name,
                ways_out=("remove", "complete_cases"),
            )


def nelson_aalen(start: Floats | None, stop: Floats, ended: Mask, strata: Ints | None) -> Floats:
    """The cumulative hazard over each row's time at risk, within its stratum."""
    result = np.empty(len(stop))
    strata = np.zeros(len(stop), int) if strata is None else strata
    order = np.argsort(strata, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        stops = stop[rows]
        starts = np.full(len(rows), -np.inf) if start is None else start[rows]
        times, events = np.unique(stops[ended[rows]], return_counts=True)
        at_risk = np.sort(starts).searchsorted(times) - np.sort(stops).searchsorted(times)
        total = np.r_[0, np.cumsum(events / at_risk)]
        result[rows] = total[times.searchsorted(stops, "right")] - total[times.searchsorted(starts, "right")]
    return result
