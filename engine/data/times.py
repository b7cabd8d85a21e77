"""Dates and durations that a file stores as numbers, told apart by their display format."""

import re
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats

_SECONDS = {"minutes": 60, "hours": 3600, "days": 86400}
# Far beyond the year 9999, and within what a timestamp in microseconds can hold.
_FARTHEST = 5e18


@dataclass(frozen=True)
class Calendar:
    """Stored numbers count steps of `seconds` from `epoch`, or else parts of a year from 1960."""

    epoch: str = "1960-01-01"
    seconds: float = 86400
    per_year: int = 0
    first: int = 0

    def dates(self, values: Floats) -> np.ndarray:
        known = np.where(np.isnan(values), 0, np.clip(values, -1e15, 1e15)) - self.first
        if self.per_year:
            years, part = np.divmod(np.clip(known, -1e5, 1e5).astype(np.int64), self.per_year)
            # Stata's year has 52 weeks, the last of them longer.
            months, days = (0, 7 * part) if self.per_year == 52 else (part * 12 // self.per_year, 0)
            start = (np.datetime64(self.epoch, "M") + 12 * years + months).astype("datetime64[D]") + days
            stamps = start.astype("datetime64[us]")
        else:
            # In two parts, because a double cannot hold the microseconds since 1582.
            part, whole = np.modf(np.clip(known * self.seconds, -_FARTHEST / 1e6, _FARTHEST / 1e6))
            ticks = whole.astype(np.int64) * 10**6 + np.rint(part * 1e3).astype(np.int64) * 1000
            stamps = np.datetime64(self.epoch, "us") + ticks
        return np.where(np.isnan(values), np.datetime64("NaT", "us"), stamps)


@dataclass(frozen=True)
class Duration:
    """Stored numbers count steps of `seconds`, and are given in `unit`."""

    unit: str = "hours"
    seconds: float = 1

    def numbers(self, values: Floats) -> Floats:
        return values / (_SECONDS[self.unit] / self.seconds)


# A format without its width, as a pattern; the first that fits wins.
Meanings = dict[str, Calendar | Duration]
STATA: Meanings = {
    r"%-?tc(hh|mm|ss|\.s+|[ap]\.?m\.?|[:._])+": Duration(seconds=0.001),
    r"%-?tc.*": Calendar(seconds=0.001),
    r"%-?t?d.*": Calendar(),
    r"%-?tw.*": Calendar(per_year=52),
    r"%-?tm.*": Calendar(per_year=12),
    r"%-?tq.*": Calendar(per_year=4),
    r"%-?th.*": Calendar(per_year=2),
    r"%-?ty.*": Calendar(per_year=1, first=1960),
}
SPSS: Meanings = {
    r"[aejs]?date|qyr|moyr|wkyr|datetime|ymdhms": Calendar("1582-10-14", seconds=1),
    r"time": Duration(),
    r"dtime": Duration("days"),
    r"mtime": Duration("minutes"),
}
SAS: Meanings = {
    r"datetime|dateampm|mdyampm|dt(date|monyy|wkdatx|year|yyqc)|nldatm.*|eurdfdt|([be]|is)8601(d[ntxz]|lx)": (
        Calendar(seconds=1)
    ),
    r"time|timeampm|tod|hhmm|hour|nltim.*|([be]|is)8601(t[mxz]|lz)": Duration(),
    r"mmss": Duration("minutes"),
    r"date|day|(ddmmyy|mmddyy|yymmdd|mmyy|yymm|yyqr?)[bcdnps]?|downame|julday|julian|pdjul[gi]|monname|month"
    r"|monyy|yymon|qtrr?|year|week(dat[ex]|day|[uvw])|yyweek[uvw]|worddat[ex]|([be]|is)8601da|nldate.*|eurdf.*"
    r"|minguo|nengo|he?b?date": Calendar(),
}


def meaning(format: str | None, meanings: Meanings) -> Calendar | Duration | None:
    """What a display format says of its numbers; `None` if they are plain."""
    found = (each for form, each in meanings.items() if re.fullmatch(rf"(?i)({form})[\d.]*", format or ""))
    return next(found, None)
