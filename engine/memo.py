"""A bounded cache of results, keyed on a function and its arguments."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, is_dataclass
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
_DEAR_SECONDS = 1  # of the processor; a result that took longer is kept however long it lies unused
_SMALL = {str, int, float, bool, type(None), ModelSpec, Variable}
_working: ContextVar["Memo | None"] = ContextVar("memo", default=None)


def buffers(value: object) -> dict[int, int]:
    """The approximate bytes behind a value, by identity, so that what is shared counts once."""
    found: dict[int, int] = {}
    opened: set[int] = set()
    parts: list[Any] = [value]
    for part in parts:  # which grows as it is read
        if type(part) in _SMALL or id(part) in opened:
            continue
        opened.add(id(part))
        if isinstance(part, np.ndarray):
            whole = part.base if isinstance(part.base, np.ndarray) else part
            found[id(whole)] = whole.nbytes
        elif isinstance(part, (tuple, list)):
            parts += part[:200]
        elif isinstance(part, dict):
            parts += list(part.values())[:200]
        elif is_dataclass(part):
            parts += vars(part).values()
        elif isinstance(part, (pd.DataFrame, pd.Series)):
            found[id(part)] = 8 * part.size
        elif isinstance(part, bytes):
            found[id(part)] = len(part)
    return found


def shared(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """A step that several results need. Within the work of a `Memo`, that one remembers it."""
    memo = _working.get()
    return memo(function, *args, **kwargs) if memo else function(*args, **kwargs)


@dataclass
class _Entry:
    result: Any
    held: dict[int, int]
    seconds: float
    used: float


class Memo:
    """Arguments must be hashable; a `Dataset` or `Fit` counts by its content. Refusals are remembered too."""

    def __init__(self, budget: int = 1 << 30) -> None:
        self.budget = budget
        self.size = 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = Lock()
        self._pinned: Hashable = None

    def pinned(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """The one result that is kept beside the budget, however large, until another takes its place."""
        self._pinned = (function, args, tuple(kwargs.items()))
        return self(function, *args, **kwargs)

    def __call__(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
                entry.used = time.monotonic()
        if entry is None:
            began = time.thread_time()
            result = self._computed(lambda: function(*args, **kwargs))
            entry = _Entry(result, buffers((args, result)), time.thread_time() - began, time.monotonic())
            with self._lock:
                self._entries[key] = entry
                self._keep_to_budget()
        if isinstance(refusal := entry.result, CovaryError):
            # A copy, since a raised exception keeps alive the frames that it passes through.
            raise CovaryError(str(refusal), column=refusal.column, ways_out=refusal.ways_out)
        return entry.result

    def _computed(self, work: Callable[[], object]) -> object:
        progress.pulse()
        token = _working.set(self)
        try:
            return work()
        except CovaryError as refusal:
            return refusal.with_traceback(None)
        except MemoryError:
            raise CovaryError(
                "This computer has too little free memory for that. Use fewer rows, terms or levels."
            ) from None
        finally:
            _working.reset(token)

    def _keep_to_budget(self) -> None:
        # Measured anew: a fit grows as it is read, and that must not be charged to other results.
        pinned = self._entries.get(self._pinned)
        beside = buffers(pinned and pinned.result)
        counted, spent = set(beside), 0
        for age, (key, entry) in enumerate(list(reversed(self._entries.items()))):
            new = entry.held.keys() - counted
            more = sum(map(entry.held.__getitem__, new))
            # A small result whose matrix is held for a newer one anyway costs nothing to keep.
            costly = more > self.budget / _MOST_ENTRIES and spent + more > self.budget
            if age >= _MOST_ENTRIES or (age >= _ALWAYS_KEPT and costly):
                del self._entries[key]
            else:
                counted |= new
                spent += more
        self.size = spent + sum(beside.values())

    def let_go(self, idle_seconds: float) -> None:
        """Forget what has lain unused for so long, and is quick to make again."""
        since = time.monotonic() - idle_seconds
        with self._lock:
            for key, entry in list(self._entries.items()):
                if entry.used <= since and entry.seconds < _DEAR_SECONDS and key != self._pinned:
                    del self._entries[key]
            self._keep_to_budget()

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.size = 0
