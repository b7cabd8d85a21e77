"""The numbers that were typed, from storage that keeps fewer digits: 5.7, not 5.699999809265137."""

from collections.abc import Callable

import numpy as np

from ..arrays import Floats, Mask

# Any number of up to six digits survives single precision. Stata prints it with eight, others with nine.
_SAFE_DIGITS, _PRINTED_DIGITS = 6, (8, 9)
_EXACT_POWERS, _SAMPLE = 22, 5000


def _shortest(values: Floats, fits: Callable[[Floats, Floats], Mask]) -> Floats:
    """For each value, the number with the fewest decimals that `fits` it."""
    typed, left = values.copy(), np.flatnonzero(np.isfinite(values))
    for decimals in range(_EXACT_POWERS + 1):
        if not len(left):
            break
        rounded = np.round(values[left], decimals)
        found = fits(rounded, values[left])
        typed[left[found]], left = rounded[found], left[~found]
    return typed


def from_single(values: Floats, stored_as: type[np.floating] = np.float32) -> Floats:
    """For a column that the file declares to be in single or half precision."""
    return _shortest(values, lambda typed, stored: typed.astype(stored_as) == stored)


def from_short(values: Floats, width: int, transport: bool) -> Floats:
    """For a SAS number of fewer than eight bytes, whose last bits are cut off.

    A transport file counts its exponent in powers of 16 and in one byte; other files use IEEE's 12 bits.
    """

    def fits(typed: Floats, stored: Floats) -> Mask:
        exponent = np.frexp(stored)[1]
        last_bit = 4 * -(-exponent // 4) - 8 * (width - 1) if transport else exponent - (8 * width - 11)
        lost = np.abs(typed) - np.abs(stored)
        return np.asarray((lost >= 0) & (lost < np.ldexp(1.0, last_bit)))

    return _shortest(values, fits)


def _to_digits(values: Floats, digits: int) -> Floats:
    scale = 10 ** np.clip(digits - 1 - np.floor(np.log10(np.abs(values))), 0, _EXACT_POWERS)
    return np.asarray(np.rint(values * scale) / scale)


def _restored(values: Floats) -> Floats | None:
    single, short = values.astype(np.float32), _to_digits(values, _SAFE_DIGITS)
    fits = short.astype(np.float32) == single
    noisy = fits & (short != values)
    if not noisy.any() or fits.sum() < 0.9 * np.isfinite(values).sum():
        return None
    exact = single.astype(np.float64)
    printed = np.isclose(values, exact, rtol=1e-12, atol=0) & (exact != short)
    for digits in _PRINTED_DIGITS:
        printed |= _to_digits(exact, digits) == values
    return np.where(noisy, short, values) if printed[noisy].all() else None


def once_single(values: Floats) -> Floats | None:
    """For a column that passed through single precision on its way to this file; `None` for any other.

    Nine values in ten must be short numbers, or exactly what single precision makes of them.
    """
    with np.errstate(all="ignore"):
        return None if _restored(values[:: len(values) // _SAMPLE + 1]) is None else _restored(values)
