"""Shares the processor among visitors.

Python threads that run together slow one another far more than they would by taking turns. So clicks are
answered one at a time, and a run that turns out to be long moves to a second lane, where the one that
has had least goes first. A turn lapses by itself, so work that reports no progress holds nobody up for long.
"""

import os
import time
from threading import Condition

_TURN_SECONDS = 0.25
_ALIKE_SECONDS = 2  # runs that have had more than this alternate, or a new one would halt an old one
_PATIENT_SECONDS = 0.4


class Lane:
    """`width` at a time: whoever has had the least processor time and, among equals, whoever came first."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._changed = Condition()
        self._waiting: dict[object, float] = {}
        self._lapses: dict[object, float] = {}

    def enter(self, run: object, had: float = 0) -> None:
        with self._changed:
            self._waiting[run] = min(had, _ALIKE_SECONDS)
            while True:
                now = time.monotonic()
                self._lapses = {holder: end for holder, end in self._lapses.items() if end > now}
                if (
                    min(self._waiting, key=self._waiting.__getitem__) is run
                    and len(self._lapses) < self._width
                ):
                    break
                self._changed.wait(min(self._lapses.values(), default=now + _TURN_SECONDS) - now)
            del self._waiting[run]
            self._lapses[run] = now + _TURN_SECONDS
            self._changed.notify_all()

    @property
    def has_queue(self) -> bool:
        return bool(self._waiting)

    def leave(self, run: object) -> None:
        with self._changed:
            self._lapses.pop(run, None)
            self._changed.notify_all()


_QUICK, _LONG = Lane(1), Lane(max(1, (os.cpu_count() or 2) - 1))


class Turn:
    """One run of a page, as a context."""

    def __enter__(self) -> "Turn":
        self._asked, self._began = time.monotonic(), time.thread_time()
        self._join(_QUICK, 0)
        return self

    def __exit__(self, *_: object) -> None:
        self._lane.leave(self)

    @property
    def is_pressed(self) -> bool:
        """Whether this click has lasted a while, and other visitors' are waiting."""
        return time.monotonic() - self._asked > _PATIENT_SECONDS and (_QUICK.has_queue or _LONG.has_queue)

    def give_way(self) -> None:
        """Call it often during long work: it waits for another turn once most of this one is spent."""
        if time.monotonic() - self._since > 0.6 * _TURN_SECONDS:
            self._lane.leave(self)
            self._join(_LONG, time.thread_time() - self._began)

    def _join(self, lane: Lane, had: float) -> None:
        lane.enter(self, had)
        self._lane, self._since = lane, time.monotonic()
