"""Numbers, dates and levels that may stand for a missing value."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..text import count, listing, plain
from .doubt import Doubt
from .notes import Fix, quote, quotes
from .steps import Confirm, SetMissing
from .words import NO_ANSWER, unanswered

_HIGH_CODE = re.compile(r"9+[6-9]|9|7{2,}|8{2,}|9{2,}\.9+")
_LOW_CODE = re.compile(r"-(1|[789]|9+[6-9]|7{2,}|8{2,}|9+\.9+)")
# A spreadsheet shows the number 999 as a day in 1902. Forms also use the first or last day that they can.
_DAY_NUMBERS = {pd.Timestamp("1899-12-31") + pd.Timedelta(days=n - (n > 60)): n for n in (9, 99, 999, 9999)}
_END_YEARS = (1, 1800, 1899, 1900, 2999, 9999)
_NINES = (999.0, 9999.0, 99999.0)
_DATE_NAME = re.compile(r"(?i)(\b|_)(date|dob|born|visit|admitted|discharged)(\b|_)")


def coded_dates(name: str, values: pd.Series) -> Iterator[Doubt]:
    """Days that stand for a missing date, where they lie over 20 years from all the others."""
    stamps = values.dt.tz_localize(None).dt.as_unit("us").dropna()
    ends = [end for end in {stamps.min(), stamps.max()} if end in _DAY_NUMBERS or end.year in _END_YEARS]
    rest = stamps[~stamps.isin(ends)] if ends else stamps
    codes = sorted(end for end in ends if len(rest) and (rest.dt.year - end.year).abs().min() > 20)
    if codes:
        days = tuple(code.isoformat(" ").removesuffix(" 00:00:00") for code in codes)
        spelled = (
            day + (f" (the number {_DAY_NUMBERS[code]} shown as a date)" if code in _DAY_NUMBERS else "")
            for day, code in zip(days, codes, strict=True)
        )
        span = f", while its other dates lie from {rest.min():%Y-%m-%d} to {rest.max():%Y-%m-%d}"
        yield _coded(name, days, listing(spelled), int(stamps.isin(codes).sum()), span)


def _coded(name: str, codes: tuple[float | str, ...], spelled: str, cells: int, span: str) -> Doubt:
    typed = tuple(map(plain, codes))
    return Doubt.of(
        f"{name} has {spelled} in {count(cells, 'cell')}{span}. That may be a code for a missing value.",
        [Fix(f"Treat {listing(typed)} as missing", (SetMissing(name, codes),))],
        Confirm(name, "value", typed),
        "It is a real value" if len(codes) == 1 else "They are real values",
        f"In {name}, does {listing(typed, word='or')} mean that the value is missing?",
    )


def coded_numbers(name: str, values: pd.Series, labels: Mapping[float, str]) -> Iterator[Doubt]:
    """Values such as 999 or -9 that stand apart from the rest, or are labelled as no answer."""
    rest = values.to_numpy()
    rest = rest[~np.isnan(rest)]
    codes = [code for code, text in labels.items() if NO_ANSWER.fullmatch(text) or text == "NA"]
    codes = [code for code in codes if (rest == code).any()]
    rest = rest[~np.isin(rest, codes)] if codes else rest
    high, rest = _peeled(rest, _HIGH_CODE, 1)
    nines = [code for code in _NINES if _stands_out(code, rest)]
    rest = rest[~np.isin(rest, nines)] if nines else rest
    low, rest = _peeled(rest, _LOW_CODE, -1)
    if codes := sorted([*codes, *high, *nines, *low]):
        spelled = [plain(code) + (f" ({labels[code]})" if code in labels else "") for code in codes]
        span = f", while its other values lie from {rest.min():g} to {rest.max():g}" if len(rest) else ""
        yield _coded(name, tuple(codes), listing(spelled), int(values.isin(codes).sum()), span)
    elif _DATE_NAME.search(name) and len(rest) and rest.min() > 10_000 and rest.max() < 60_000:
        text = f"{name} seems to hold a spreadsheet's day numbers. Differences between them are in days."
        yield Doubt.of(text, (), Confirm(name, "cells"))


def _stands_out(code: float, values: np.ndarray) -> bool:
    """Whether such a number is too much of a coincidence even in a long tail: as the highest value by some
    way, or as a heap among few neighbours."""
    if not len(values) or (top := values.max()) < code or not (cells := int((values == code).sum())):
        return False
    near = int((np.abs(values - code) < code / (10 if top == code else 50)).sum()) - cells
    return cells < len(values) and ((top == code and not near) or cells > max(2, near))


def _peeled(values: np.ndarray, pattern: re.Pattern[str], side: int) -> tuple[list[float], np.ndarray]:
    """The code-like values at one end of a column, if a gap parts them from the rest; and that rest."""
    rest, codes = side * values, list[float]()
    while len(rest) and pattern.fullmatch(plain(float(side * rest.max()))):
        codes.append(float(rest.max()))
        rest = rest[rest < codes[-1]]
        if not len(rest):
            break
        gap, span = codes[-1] - rest.max(), np.ptp(rest)
        repeated = len(values) - len(rest) > 1
        if side < 0 and rest.max() <= 0:
            # Below values that are never negative, unless it is a scale such as -1, 0, 1.
            apart = codes[-1] > 1 or (repeated and span > 2)
        else:
            apart = gap > max(3, span * (0.25 if repeated else 1)) and (repeated or codes[-1] > 9)
            apart = apart and span > 0 and not pattern.fullmatch(plain(float(side * rest.max())))
            apart = apart or (span > 0 and codes[-1] > 9 * abs(rest.max()) and codes[-1] > 9)
        if apart:
            more, others = _peeled(side * rest, pattern, side)
            return [side * code for code in codes] + more, others
    return [], values


def no_answers(name: str, counts: pd.Series) -> Iterator[Doubt]:
    levels = tuple(unanswered(counts.index.tolist()))
    if levels and len(levels) < len(counts):
        yield Doubt.of(
            f"{name} has {quotes(levels)} in {count(int(counts[list(levels)].sum()), 'cell')}. "
            "That counts as a category, but may mean a missing value.",
            [Fix("Treat as missing", (SetMissing(name, levels),))],
            Confirm(name, "value", levels),
            "Keep it as a category" if len(levels) == 1 else "Keep them as categories",
            f"In {name}, does {listing(map(quote, levels), word='or')} mean that the value is missing?",
        )
