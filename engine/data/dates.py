"""Dates in their usual spellings."""

from datetime import date
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import progress

Order = Literal["ymd", "dmy", "mdy"]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = (
    "(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_D, _M, _Y = r"(?P<d>\d\d?)", r"(?P<m>\d\d?)", r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<zone>[+-]\d\d?(?::?\d\d)?)?)?"
)
_CERTAIN = (
    rf"(?P<y>\d{{4}})[-/.]{_M}[-/.]{_D}",
    rf"{_D}(?:st|nd|rd|th|\.)?[-/ ]?{_NAME}\.?,?[-/ ]?{_Y}",
    rf"{_NAME}\.?[- ]{_D}(?:st|nd|rd|th)?,?[- ]{_Y}",
)
_ORDERED: dict[Order, str] = {
    "dmy": rf"{_D}[-/.] ?{_M}[-/.] ?{_Y}",
    "mdy": rf"{_M}[-/.] ?{_D}[-/.] ?{_Y}",
    "ymd": rf"{_Y}[-/.]?(?P<m>\d\d)[-/.]?(?P<d>\d\d)",
}
# A quick first look. `1.2.10` is more likely a code than a date.
LIKE_A_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|(\d\d?\w*\.?[-/ ]?)?({'|'.join(_MONTHS)})[a-z]*[-/ .,]*\d[\w ,-]*\d)($|[t ,:])"
)
SHORT_YEAR = r"^(\d\d?\D+\d\d?\D+|\d\d?\W*[A-Za-z]+\W*|[A-Za-z]+\W+\d\d?\D+)\d\d($|[ ,:])"


def _stamps(found: pa.StructArray) -> np.ndarray:
    """A two-digit year is the latest that is not after next year. An impossible date is `NaT`."""

    def whole(cells: pa.Array) -> np.ndarray:
        return np.asarray(pc.if_else(pc.equal(cells, ""), "0", cells).cast(pa.int64()))

    def padded(cells: pa.Array | np.ndarray, width: int = 2) -> pa.Array:
        return pc.utf8_lpad(pc.cast(cells, pa.string()), width, "0")

    latest, part = date.today().year + 1, found.field
    year, hour, half = whole(part("y")), whole(part("hour")), np.asarray(part("half"))
    year = np.where(np.asarray(pc.utf8_length(part("y"))) == 4, year, latest - (latest - year) % 100)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    named = pc.index_in(pc.utf8_slice_codeunits(part("m"), 0, 3), pa.array(["", *_MONTHS]))
    month = pc.coalesce(named.cast(pa.string()), part("m"))
    day = (padded(year, 4), "-", padded(month), "-", padded(part("d")))
    iso = pc.binary_join_element_wise(*day, "T", padded(hour), ":", padded(part("minute")), part("zone"), "")
    read = pd.to_datetime(np.asarray(iso), format="ISO8601", utc=True, errors="coerce")
    return np.asarray(read.tz_localize(None).as_unit("us"))


def parse_dates(values: pd.Series, order: Order) -> pd.Series:
    """Dates, with `NaT` for any other cell. `order` settles only the spellings that need it.

    Times with an offset are moved to UTC.
    """
    codes, distinct = pd.factorize(values.astype("str"))
    left = pc.utf8_lower(pc.utf8_trim_whitespace(pa.array(distinct.to_numpy(), pa.string())))
    places, dates = np.arange(len(left)), np.full(len(left) + 1, "NaT", "datetime64[us]")
    for pattern in (*_CERTAIN, _ORDERED[order]):
        if len(left):
            progress.pulse()
            found = pc.extract_regex(left, f"^{pattern}{_TIME}$")
            hit = np.asarray(found.is_valid())
            if hit.any():
                dates[places[hit]] = _stamps(found.drop_null())
                left, places = left.filter(~hit), places[~hit]
    return pd.Series(dates[codes], index=values.index, name=values.name)


def readings(values: pd.Series) -> dict[Order, pd.Series]:
    """The ways of reading a column that leave the fewest cells unread: two if it is ambiguous.

    Dates with points put the day first wherever they are written.
    """
    first = parse_dates(values, "dmy")
    if not values.str.contains(r"^\d\d?[-/.] ?\d").any():
        return {"ymd": first}
    second = parse_dates(values, "mdy")
    lead = first.count() - second.count()
    if lead > 0 or (lead == 0 and (first.equals(second) or not values.str.contains(r"^\d\d?[-/]").any())):
        return {"dmy": first}
    return {"mdy": second} if lead < 0 else {"dmy": first, "mdy": second}
