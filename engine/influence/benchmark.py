"""How many rows well-behaved data would have to lose, since any weak effect is fragile."""

import numpy as np

from ..arrays import Floats

_MOST_DRAWS = 101
_MOST_ELEMENTS = 150_000


def expected_rows(n: int, t: float, critical: float) -> int | None:
    """The rows needed to carry |t| across `critical` (0 for the sign), or `None` if half are not enough.

    This is the median over seeded simple regressions on `n` rows with a normal predictor, normal errors
    and exactly this t, whose rows are removed in the order of their first-order effect.
    """
    if n < 6:
        return None
    t, draws = abs(t), int(np.clip(_MOST_ELEMENTS // n, 1, _MOST_DRAWS))
    x, error = np.random.default_rng(0).standard_normal((2, draws, n))
    x = _unit(x)
    error = _unit(error - x * (x * error).sum(axis=1, keepdims=True))
    weaken = t > critical
    order = np.argsort(x * error * (-1 if weaken else 1), axis=1)[:, : n // 2]
    y = t / np.sqrt(n - 2) * x + error

    def left(values: Floats) -> Floats:
        gone = np.cumsum(np.take_along_axis(values, order, axis=1), axis=1)
        return values.sum(axis=1, keepdims=True) - gone

    rows, sum_x, sum_y = n - np.arange(1, n // 2 + 1), left(x), left(y)
    xx, yy = left(x * x) - sum_x**2 / rows, left(y * y) - sum_y**2 / rows
    xy = left(x * y) - sum_x * sum_y / rows
    path = xy * np.sqrt((rows - 2) / np.maximum(xx * yy - xy**2, 1e-300))
    crossed = (path > critical) != weaken
    needed = np.sort(np.where(crossed.any(axis=1), crossed.argmax(axis=1) + 1, n))[draws // 2]
    return int(needed) if needed < n else None


def _unit(values: Floats) -> Floats:
    centred = values - values.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)
