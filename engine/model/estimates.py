"""An estimate with its Wald test and interval, alone or in a table."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..arrays import Floats


@dataclass(frozen=True)
class Estimate:
    estimate: float
    std_error: float
    statistic: float
    p_value: float
    conf_low: float
    conf_high: float

    @classmethod
    def of(cls, row: Any) -> "Estimate":
        """From a row of a table of estimates."""
        return cls(*(float(row[name]) for name in COLUMNS))

    @property
    def with_limits(self) -> tuple[float, float, float]:
        return self.estimate, self.conf_low, self.conf_high

    def times(self, factor: float) -> "Estimate":
        """In smaller units, or for a multiple of the step."""
        low, high = sorted((factor * self.conf_low, factor * self.conf_high))
        statistic = self.statistic if factor > 0 else -self.statistic
        return Estimate(
            factor * self.estimate, abs(factor) * self.std_error, statistic, self.p_value, low, high
        )

    @property
    def covers_zero(self) -> bool:
        return self.conf_low <= 0 <= self.conf_high


COLUMNS = [field.name for field in fields(Estimate)]
_HEADINGS = pd.Index(COLUMNS)  # making it takes longer than the rest of a table


def critical_values(confidence: float, df: Floats | float) -> Floats:
    tail = (1 + confidence) / 2
    return special.ndtri(tail) if np.isinf(df).all() else special.stdtrit(df, tail)


def critical_value(confidence: float, df: float = np.inf) -> float:
    return float(critical_values(confidence, df))


def _inference(values: Any, errors: Any, confidence: float, df: Floats | float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.divide(values, errors)
    tail = special.ndtr(-np.abs(statistic)) if np.isinf(df).all() else special.stdtr(df, -np.abs(statistic))
    margin = critical_values(confidence, df) * errors
    return np.column_stack([values, errors, statistic, 2 * tail, values - margin, values + margin])


def estimate_table(
    values: Any, errors: Any, confidence: float, df: Floats | float, index: Any = None
) -> pd.DataFrame:
    """Wald tests and intervals from estimates and their standard errors."""
    return pd.DataFrame(_inference(values, errors, confidence, df), index=index, columns=_HEADINGS.view())


def estimate_from(value: float, error: float, confidence: float, df: Floats | float = np.inf) -> Estimate:
    return Estimate(*_inference(value, error, confidence, df)[0].tolist())
