"""A model's rows by exposure, unadjusted: what a paper's survival figure and its table hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints, Mask, quantiles
from ..errors import CovaryError
from ..fitting import refit_without
from ..inference.comparison import Comparison, compared_rows, comparison, comparisons, group_rows
from ..inference.contrasts import JointTest
from ..model.estimates import Estimate, estimate_from
from ..model.fit import Fit
from ..model.grouping import is_constant_within
from ..model.intervals import people_of
from ..model.pieces import are_unlinked
from ..model.shapes import interval_names
from .curve import Area, Curve, Kind, halfway, kind_of
from .follow_up import FollowUp
from .log_rank import log_rank_test

MOST_CURVES = 6


@dataclass(frozen=True, eq=False)
class CurveGroups:
    """`codes` are each row's place in `names`, and `pair` the places of the lower and the higher group
    compared. A number is grouped at its `cuts`."""

    names: tuple[str, ...]
    codes: Ints
    pair: tuple[int, ...] = ()
    cuts: tuple[float, ...] = ()


def grouping(fit: Fit, compared: Comparison | None) -> CurveGroups:
    """An exposure's groups. A number's are its thirds, and those that hold its two values are compared."""
    if compared is None:
        return CurveGroups(("All",), np.zeros(fit.n, int))
    column, ends = compared.column, (compared.low, compared.high)
    if named := fit.groups(column):
        codes = np.argmax([group_rows(fit, column, value) for value in named.values()], axis=0)
        pair = tuple(int(codes[rows][0]) for rows in compared_rows(fit, compared))
        return CurveGroups(tuple(named), codes, pair)
    values = fit.frame[column].to_numpy()
    # Each cut is moved down to a value that a row has, so that no group is empty.
    below = np.unique(values)[:-1]
    cuts = np.unique(below[(below.searchsorted(quantiles(values, 3), "right") - 1).clip(0)])
    low, high = cuts.searchsorted(np.array(ends, float)).tolist()
    if low == high:  # then the two outer groups
        low, high = (0, len(cuts)) if float(compared.low) < float(compared.high) else (len(cuts), 0)
    points = tuple(cuts.tolist())
    return CurveGroups(interval_names(points), cuts.searchsorted(values), (low, high), points)


def _well_followed(rows: FollowUp) -> tuple[float, float]:
    """The first time at which ten rows are at risk, and the last at which five are, and a tenth of the most
    that ever are. In a small group, a quarter of that most will do."""
    times = np.unique(rows.time)
    at_risk = rows.rows_at_risk(times)
    most = at_risk.max()
    last = float(times[at_risk >= max(min(5, most / 4), most / 10)][-1])
    if rows.start is None:
        return 0.0, last
    starts = np.unique(rows.start)
    return float(starts[rows.rows_at_risk(np.nextafter(starts, np.inf)) >= min(10, most / 4)][0]), last


@dataclass(frozen=True)
class SurvivalByGroup:
    """Each part is worked out when first asked for."""

    fit: Fit
    compared: Comparison | None
    asked_horizon: float | None = None

    def __post_init__(self) -> None:
        """Crude curves need no imputed value, so of a pooled fit they take the rows whose group is known."""
        if completed := self.fit.completed:
            unknown = self.fit.rows[self.fit.frame[self.compared.column].isna()] if self.compared else ()
            object.__setattr__(self, "fit", refit_without(completed[0], unknown))

    @cached_property
    def grouping(self) -> CurveGroups:
        return grouping(self.fit, self.compared)

    @cached_property
    def follow_up(self) -> FollowUp:
        return FollowUp.of(self.fit)

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.follow_up)

    @cached_property
    def _rows(self) -> dict[int, Mask]:
        """Those of each group that is drawn: all or, among many, the two compared."""
        size, codes = len(self.grouping.names), self.grouping.codes
        return {at: codes == at for at in (range(size) if size <= MOST_CURVES else self.grouping.pair)}

    @cached_property
    def _parts(self) -> dict[int, FollowUp]:
        return {at: self.follow_up.where(rows) for at, rows in self._rows.items()}

    @cached_property
    def _followed(self) -> tuple[float, float]:
        """The stretch in which both groups compared are well followed."""
        firsts, lasts = zip(
            *(_well_followed(self._parts[at]) for at in self.grouping.pair or (0,)), strict=True
        )
        return max(firsts), min(lasts)

    @property
    def origin(self) -> float:
        """Where the curves start. With late entry the first few at risk could take a whole curve to zero."""
        return self._followed[0]

    @cached_property
    def curves(self) -> dict[int, Curve]:
        """By place in the grouping."""
        if self.origin > self._followed[1]:
            raise CovaryError(
                "No survival curves are drawn: the groups compared are hardly at risk together."
            )
        later = {at: part.after(self.origin) for at, part in self._parts.items()}
        level = self.fit.spec.confidence, self.fit.df
        return {at: Curve(part, self.kind, *level) for at, part in later.items() if len(part.time)}

    @cached_property
    def people(self) -> Ints | None:
        return people_of(self.fit.response, self.fit.spec, self.fit.frame)

    @cached_property
    def changes(self) -> bool:
        """Whether someone's rows are in more than one group."""
        return self.people is not None and not is_constant_within(self.grouping.codes, self.people)

    @cached_property
    def is_unlinked(self) -> bool:
        """Whether the rows seem to be pieces of follow-up, though nothing says whose."""
        return self.people is None and are_unlinked(self.fit.response, self.fit.spec, self.fit.data)

    @property
    def has_medians(self) -> bool:
        return self.kind == "survival" and not (self.changes or self.is_unlinked)

    @cached_property
    def _last_rows(self) -> Mask:
        """Each person's last row; none if the rows are pieces of follow-up of unknown people."""
        if (people := self.people) is None:
            return np.full(self.fit.n, not self.is_unlinked)
        ends = np.full(people.max() + 1, -np.inf)
        np.maximum.at(ends, people, self.follow_up.time)
        return self.follow_up.time == ends[people]

    def censored(self, group: int) -> Floats:
        """The times at which people leave a curve without an event."""
        rows = self.follow_up
        times = rows.time[self._rows[group] & self._last_rows & ~rows.final]
        return np.unique(times[times >= self.origin])

    @cached_property
    def _lengths(self) -> Floats:
        return self.follow_up.time - (0 if self.follow_up.start is None else self.follow_up.start)

    @cached_property
    def median_follow_up(self) -> float:
        """Of each person's time at risk, by the reverse Kaplan–Meier method; NaN if it is not reached, or
        if nothing says whose the rows are."""
        if self.is_unlinked:
            return np.nan
        rows, last, people = self.follow_up.where(self._last_rows), self._last_rows, self.people
        lengths = self._lengths if people is None else np.bincount(people, self._lengths)[people[last]] * 1.0
        reverse = Curve(FollowUp(lengths, ~rows.final, ~rows.final, weights=rows.weights), "survival")
        return halfway(reverse.times, reverse.estimates[1:])

    @cached_property
    def log_rank(self) -> JointTest | None:
        """Of all groups, within the model's strata."""
        if self.compared is None:
            return None
        return log_rank_test(self.follow_up, self.grouping.codes, self.fit.response.strata, self.fit.df)

    @property
    def longest_horizon(self) -> float:
        """The last time to which both groups compared are followed."""
        return min(float(self._parts[at].time.max()) for at in self.grouping.pair or (0,))

    def allows(self, horizon: float) -> bool:
        return self._followed[0] < horizon <= self.longest_horizon

    @cached_property
    def horizon(self) -> float | None:
        """The end of the restricted means: by default, a round time at which both groups are still well
        followed. There is none where the curves are nobody's chances."""
        if self.changes or self.is_unlinked or self.kind == "mean count":
            return None
        if self.asked_horizon is not None:
            if not self.allows(self.asked_horizon):
                raise CovaryError(
                    f"A restricted mean must end after {self.origin:g} and by {self.longest_horizon:g}, the "
                    "last time to which the groups compared are followed."
                )
            return self.asked_horizon
        origin, last = self._followed
        if last <= origin:
            return None
        digits = int(np.ceil(-np.log10((last - origin) / 5)))
        return min(round(float(np.floor(last * 10.0**digits) / 10.0**digits), digits), last)

    @cached_property
    def _areas(self) -> dict[int, Area]:
        if (horizon := self.horizon) is None:
            return {}
        known = (
            at for at, curve in self.curves.items() if curve.follow_up.time.max() >= horizon or curve.is_spent
        )
        return {at: self.curves[at].area(self.origin, horizon) for at in known}

    def _estimate(self, area: Area) -> Estimate:
        return estimate_from(area.value, np.sqrt(area.variance), self.fit.spec.confidence, self.fit.df)

    @cached_property
    def difference(self) -> Estimate | None:
        """In restricted means, the higher group's less the lower's."""
        if not (self._areas and self.grouping.pair):
            return None
        low, high = (self._areas[at] for at in self.grouping.pair)
        return self._estimate(high - low) if (high - low).variance > 0 else None

    @cached_property
    def table(self) -> pd.DataFrame:
        """By group. The counts are unweighted, and of all follow-up."""
        found = {}
        for at, rows in self._rows.items():
            part = self._parts[at]
            row = {
                "n": len(part.time) if self.people is None else len(np.unique(self.people[rows])),
                "events": part.event.sum(),
                "competing": (part.final > part.event).sum(),
                "person_time": self._lengths[rows].sum(),
            }
            if self.has_medians and at in self.curves:
                row |= zip(("median", "median_low", "median_high"), self.curves[at].median(), strict=True)
            if at in self._areas:
                mean = self._estimate(self._areas[at])
                parts = ("mean", "mean_low", "mean_high", "mean_std_error")
                row |= zip(parts, (*mean.with_limits, mean.std_error), strict=True)
            found[self.grouping.names[at]] = row
        return pd.DataFrame(list(found.values()), pd.Index(list(found), name="group"))


def survival_by_group(
    fit: Fit, exposure: str | None = None, level: object = None, horizon: float | None = None
) -> SurvivalByGroup:
    """Of a survival model's rows. `level` is compared with the reference, and is by default the last."""
    if fit.response.time is None:
        raise fit.refusal("survival")
    if exposure is None:
        return SurvivalByGroup(fit, None, horizon)
    compared = comparisons(fit, exposure)[-1] if level is None else comparison(fit, exposure, level)
    return SurvivalByGroup(fit, compared, horizon)
