"""`pooled` lets a function that is written for one dataset take a pooled fit. The rest of this file is the
rules by which its results are put together."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from .. import progress
from ..arrays import Floats, Mask
from .estimates import Estimate
from .fit import Fit
from .pooled_fit import PooledFit

F = TypeVar("F", bound=Callable[..., Any])


class Each(NamedTuple):
    """A value that differs between the completed datasets."""

    completed: Any


def within(value: Any, number: int) -> Any:
    """A value as it is in one completed dataset. Rows that differ between them are a mask of two axes."""
    if completed := getattr(value, "completed", None):
        return completed[number]
    if isinstance(value, np.ndarray) and value.dtype == bool and value.ndim == 2:
        return value[number]
    if isinstance(value, partial):
        return partial(value.func, *within(list(value.args), number))
    if isinstance(value, list):
        return [within(each, number) for each in value]
    if is_dataclass(value) and isinstance(getattr(value, "fit", None), PooledFit):
        parts = {each.name: within(getattr(value, each.name), number) for each in fields(value)}
        return replace(value, **parts)  # type: ignore[type-var]
    return value


def pooled(rule: Callable[[PooledFit, list[Any]], Any]) -> Callable[[F], F]:
    """For a function whose first argument is a fit, or holds one as `fit`. If that is pooled, the function
    runs on each completed dataset, and the `rule` makes one result of theirs."""

    def decorate(function: F) -> F:
        @wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            fit = getattr(args[0], "fit", args[0])
            if not isinstance(fit, PooledFit):
                return function(*args, **kwargs)
            results, count = [], len(fit.completed)
            for number in range(count):
                with progress.part(number, count):
                    named = {name: within(value, number) for name, value in kwargs.items()}
                    results.append(function(*within(list(args), number), **named))
            return rule(fit, results)

        return cast(F, run)

    return decorate


def rubin(fit: PooledFit, results: list[Any]) -> Any:
    """For an `Estimate`, a table of them, or a mapping or sequence of either."""
    first = results[0]
    if isinstance(first, Estimate):
        values, errors = np.array([[[each.estimate], [each.std_error]] for each in results]).swapaxes(0, 1)
        return Estimate.of(fit.pooled_table(values, errors).iloc[0])
    if isinstance(first, pd.DataFrame):
        values, errors = (np.array([each[name] for each in results]) for name in ("estimate", "std_error"))
        return fit.pooled_table(values, errors, first.index)
    if isinstance(first, Mapping):
        return {key: rubin(fit, [each[key] for each in results]) for key in first}
    return type(first)(rubin(fit, list(parts)) for parts in zip(*results, strict=True))


def mean(fit: PooledFit, results: list[Any]) -> Any:
    """For numbers without an error."""
    return sum(results[1:], results[0]) / len(results)


def stacked(fit: PooledFit, results: list[Floats]) -> Floats:
    """For gradients of linear combinations, and for weights on raw columns."""
    return fit.stacked(results)


def smooth(fit: PooledFit, results: list[tuple[Any, Floats]]) -> tuple[Any, Floats]:
    """For values of smooth functions, with their gradients."""
    blocks = (np.concatenate([slopes, np.asarray(values)[..., None]], axis=-1) for values, slopes in results)
    return mean(fit, [values for values, _ in results]), fit.stacked(blocks)


def masks(fit: PooledFit, results: list[Mask]) -> Mask:
    """For rows: one mask if the datasets agree on them."""
    rows = np.array(results)
    return results[0] if (rows == rows[0]).all() else rows


def each_gradient(fit: Fit, gradients: Floats) -> Any:
    """Linear combinations, for a function that is given each completed fit in turn."""
    return Each(fit.blocks(gradients)) if isinstance(fit, PooledFit) else gradients
