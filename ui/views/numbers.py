"""Numbers as they are written: three significant digits, matching decimals, a true minus sign."""

import math
from collections.abc import Callable

from engine.text import UpperBound

NONE = "–"


def decimals(value: float, digits: int = 3) -> int:
    """The decimals that show `digits` significant digits."""
    if not math.isfinite(value) or value == 0:
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}")))))


def fixed(value: float, places: int, sign: bool = False) -> str:
    if math.isnan(value):
        return NONE
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    plus = "+" if sign else ""
    text = f"{value:{plus}z,.{places}f}"
    if abs(value) >= 1e10 or (places > 7 and abs(value) < 1e-5):
        digits = len(text.lstrip("+-0.")) if abs(value) < 1 else 3
        text = f"{value:{plus}.{max(digits, 3) - 1}e}"
    return text.replace("-", "−")


def number(value: float, digits: int = 3, sign: bool = False) -> str:
    return fixed(value, decimals(value, digits), sign)


def telling_digits(written: Callable[[int], list[str]]) -> int:
    """The significant digits, three to five, at which figures that a sentence contrasts look different."""
    for digits in (3, 4, 5):
        figures = written(digits)
        if len(set(figures)) == len(figures):
            return digits
    return 3


def position(value: float) -> str:
    """A predictor's value, to four digits: `27.88`, `13,100`."""
    return f"{float(f'{value:.4g}'):,.10g}".replace("-", "−")


def matched(
    estimate: float, low: float, high: float, ratio: bool = False, digits: int = 3
) -> tuple[str, str, str]:
    """An estimate and its limits with the same decimals: enough for the estimate and for the interval's
    width. A ratio whose limits lie a thousandfold apart has the same digits in each instead."""
    if ratio and 0 < 1000 * low < high:
        return number(estimate, digits), number(low, digits), number(high, digits)
    places, width = decimals(estimate, digits), high - low
    if math.isfinite(width) and width > 0:
        # An estimate near zero needs no more decimals than its interval can support.
        places = places if ratio else min(places, decimals(width, digits + 1))
        for_width = decimals(width, 1) + (1 if width < 0.02 else 0)
        places = max(places, min(for_width, places + 3))
    if ratio and low > 0:
        places = max(places, min(decimals(low, 1), 7))
    return fixed(estimate, places), fixed(low, places), fixed(high, places)


def interval(estimate: float, low: float, high: float, ratio: bool = False, digits: int = 3) -> str:
    """`0.359 (0.096 to 0.622)`."""
    if math.isnan(estimate):
        return "no estimate"
    shown = matched(estimate, low, high, ratio, digits)
    return shown[0] if math.isnan(low) else "{} ({} to {})".format(*shown)


def p_value(value: float) -> str:
    """For a table's cell: `0.007`, `0.33`, `< 0.001`."""
    if math.isnan(value):
        return NONE
    if isinstance(value, UpperBound):
        return f"< {math.ceil(round(1000 * value, 6)) / 1000 or 0.001:g}"
    if value < 0.001:
        return "< 0.001"
    if value > 0.99:
        return "> 0.99"
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_phrase(value: float) -> str:
    """For a sentence: `P = 0.007`, `P < 0.001`."""
    text = p_value(value)
    if text == NONE:
        return "no P value"
    return f"P {text}" if text[0] in "<>" else f"P = {text}"


def percent(value: float, sign: bool = False) -> str:
    """A value that is in percent already: `12.5%`."""
    return NONE if math.isnan(value) else fixed(value, 0 if abs(value) >= 100 else 1, sign) + "%"


def share(part: int, whole: int) -> str:
    """`25 (12.5%)`."""
    return f"{part:,} ({percent(100 * part / whole)})"


def level(confidence: float) -> str:
    """`95%`."""
    return f"{100 * confidence:g}%"
