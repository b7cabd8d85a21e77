"""A bounded cache of results, keyed on a function and its arguments."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import is_dataclass
from threading import Lock
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from . import progress
from .errors import CovaryError
from .model.spec import ModelSpec, Variable

P = ParamSpec("P")
T = TypeVar("T")
_MOST_ENTRIES = 120
_ALWAYS_KEPT = 4
_SMALL = (str, int, float, type(None), ModelSpec, Variable)


def buffers(value: object, found: dict[int, int] | None = None) -> dict[int, int]:
    """The approximate bytes behind a value, by identity, so that what is shared counts once."""
    found = {} if found is None else found
    if isinstance(value, np.ndarray):
        value = value.base if isinstance(value.base, np.ndarray) else value
        found[id(value)] = value.nbytes
    elif isinstance(value, pd.DataFrame | pd.Series):
        found[id(value)] = 8 * value.size
    elif isinstance(value, bytes):
        found[id(value)] = len(value)
    elif isinstance(value, tuple | list):
        for part in value[:200]:
            if not isinstance(part, _SMALL):
                buffers(part, found)
    elif id(value) not in found and (isinstance(value, dict) or is_dataclass(value)):
        found[id(value)] = 0
        buffers(list((value if isinstance(value, Mapping) else vars(value)).values()), found)
    return found


class Memo:
    """Arguments must be hashable; a `Dataset` or `Fit` counts by its content. Refusals are remembered too."""

    def __init__(self, budget: int = 1 << 30) -> None:
        self.budget = budget
        self.size = 0
        self._entries: OrderedDict[Hashable, tuple[Any, dict[int, int]]] = OrderedDict()
        self._lock = Lock()
        self._pinned: Hashable = None

    def pinned(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """The one result that is kept beside the budget, however large, until another takes its place."""
        self._pinned = (function, args, tuple(kwargs.items()))
        return self(function, *args, **kwargs)

    def __call__(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        with self._lock:
            if (entry := self._entries.get(key)) is not None:
                self._entries.move_to_end(key)
        result: Any
        if entry is not None:
            result = entry[0]
        else:
            progress.pulse()
            try:
                result = function(*args, **kwargs)
            except CovaryError as refusal:
                result = refusal.with_traceback(None)
            except MemoryError:
                raise CovaryError(
                    "This computer has too little free memory for that. Use fewer rows, terms or levels."
                ) from None
            self._keep(key, result, buffers((args, result)))
        if isinstance(result, CovaryError):
            # A copy, since a raised exception keeps alive the frames that it passes through.
            raise CovaryError(str(result), column=result.column, ways_out=result.ways_out)
        return result

    def _keep(self, key: Hashable, result: object, held: dict[int, int]) -> None:
        with self._lock:
            self._entries[key] = (result, held)
            # Measured anew: a fit grows as it is read, and that must not be charged to other results.
            counted = buffers(self._entries.get(self._pinned, (None,))[0])
            self.size = beside = sum(counted.values())
            for age, (older, (_, sizes)) in enumerate(list(reversed(self._entries.items()))):
                more = sum(size for identity, size in sizes.items() if identity not in counted)
                # A small result whose matrix is held for a newer one anyway costs nothing to keep.
                costly = more > self.budget / _MOST_ENTRIES and self.size - beside + more > self.budget
                if age >= _MOST_ENTRIES or (age >= _ALWAYS_KEPT and costly):
                    del self._entries[older]
                else:
                    counted |= sizes
                    self.size += more

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.size = 0
