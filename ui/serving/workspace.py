"""One browser's work with its undo histories, and the bounded store that holds it between connections."""

import math
import time
from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING

from engine.analysis import Analysis
from engine.data.dataset import Dataset
from engine.data.options import Decided
from engine.errors import CovaryError
from engine.memo import Memo, buffers

if TYPE_CHECKING:
    from engine.project import Project

_UNDO_STEPS = 500
_CACHED_SECONDS = 7200  # for which quick results may lie unused, divided among the visitors
_LEAST_BYTES = 1 << 18  # what any work is charged, so that the limit on memory bounds their number too


@dataclass(frozen=True, eq=False)
class Upload:
    """A file as it came, kept so that it can be read again with other options."""

    name: str
    content: bytes
    decided: Decided


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`made_by` says what the user did to reach it, and `made_on` on which page."""

    source: Dataset
    analysis: Analysis
    upload: Upload | None = None
    made_by: str = ""
    made_on: str = ""


@dataclass(eq=False)
class Work:
    """One analysis of one dataset. `origin` identifies what was opened, and `start` is its analysis then.

    It is `disposable` while it can be had again for a click, as an untouched example can.
    """

    now: Snapshot
    token: str = ""
    origin: str = ""
    start: Analysis = field(default_factory=Analysis)
    disposable: bool = False
    changed_at: float | None = None
    past: list[Snapshot] = field(default_factory=list)
    future: list[Snapshot] = field(default_factory=list)
    memo: Memo = field(default_factory=Memo)
    held: dict[int, int] = field(default_factory=dict)  # the bytes of its data and files, by identity

    def __post_init__(self) -> None:
        self._measure()

    def change(self, new: Snapshot) -> None:
        """A step that can be undone."""
        old = self.now
        self.past, self.now, self.future = [*self.past[1 - _UNDO_STEPS :], old], new, []
        self.disposable, self.changed_at = False, time.time()
        if new.source is not old.source:
            self._measure()

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def _travel(self, towards: list[Snapshot], behind: list[Snapshot]) -> None:
        if towards:
            behind.append(self.now)
            self.now, self.changed_at = towards.pop(), time.time()

    def _measure(self) -> None:
        snapshots = (self.now, *self.past, *self.future)
        parts = {id(part): part for each in snapshots for part in (each.source, each.upload)}
        self.held = {id(self): _LEAST_BYTES, **buffers(list(parts.values()))}
        self.memo.budget = (4 << 20) + 6 * sum(buffers(self.now.source).values())


@dataclass(eq=False)
class Workspace:
    """`works` start with the one last used. `waiting` is a project that came without its data."""

    works: list[Work] = field(default_factory=list)
    waiting: "Project | None" = None
    last_seen: float = 0.0

    @property
    def work(self) -> Work | None:
        return next(iter(self.works), None)

    def find(self, token: str) -> Work | None:
        return next((work for work in self.works if work.token == token), None)

    def use(self, work: Work) -> None:
        self.works = [work, *(each for each in self.works if each is not work)]

    def close(self, work: Work) -> None:
        self.works = [each for each in self.works if each is not work]


class Store:
    """Workspaces by key. One unused for `idle_seconds` goes. Over the limit, cached results go, but never
    work: new data are refused instead."""

    def __init__(self, most_bytes: int, idle_seconds: float) -> None:
        self.most_bytes, self.idle_seconds = most_bytes, idle_seconds
        self._held: dict[str, Workspace] = {}
        self._lock = Lock()

    def get(self, key: str) -> Workspace | None:
        found = self._held.get(key)
        return found if found and found.last_seen >= time.monotonic() - self.idle_seconds else None

    def keep(self, key: str, workspace: Workspace) -> None:
        """Hold the workspace, as used just now."""
        workspace.last_seen = time.monotonic()
        with self._lock:
            self._held.pop(key, None)
            self._held[key] = workspace
        self._free_caches({})

    def make_room(self, more: object) -> None:
        """Free cached results for these data, or refuse them."""
        if (short := self._free_caches(buffers(more))) > 0:
            raise CovaryError(
                f"Covary may hold {self.most_bytes / 2**30:.3g} GB of data for all its users, and these "
                f"would pass that by {math.ceil(short / 2**20):,} MB. Close something under Earlier work, "
                "use a smaller file, or ask whoever runs Covary to raise COVARY_MEMORY_GB."
            )

    def expire(self) -> None:
        with self._lock:
            self._held = {key: held for key, held in self._held.items() if self.get(key)}
            visitors = list(self._held.values())
        for work in (work for held in visitors for work in held.works):
            work.memo.let_go(_CACHED_SECONDS / len(visitors))

    def _free_caches(self, more: dict[int, int]) -> int:
        """Clear cached results, the longest unused first, and return the bytes still over the limit."""
        with self._lock:
            works = [work for held in self._held.values() for work in reversed(held.works)]
        data = {identity: size for work in works for identity, size in work.held.items()} | more
        over = sum(data.values()) + sum(work.memo.size for work in works) - self.most_bytes
        for work in works:
            if over <= 0:
                break
            over -= work.memo.size
            work.memo.clear()
        return over
