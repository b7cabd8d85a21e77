"""Run a native reader in a child process with a cap on its memory.

calamine aborts its process when an allocation fails, and ReadStat crashes on some damaged files. In a child
that ends one read and not the server, and a read can be stopped at any moment.
"""

import marshal
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import progress

ENDED = "Ended"


class Failure(Exception):
    """`kind` is the name of the library's exception, or `ENDED` if the process did not survive."""

    def __init__(self, kind: str, message: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class Worker:
    """Calls the functions of `worker.py` on one file. After a crash, the next call starts a new process."""

    def __init__(self, content: bytes, memory: int) -> None:
        self._greeting = (content, memory)
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = ThreadPoolExecutor(1)

    def ask(self, job: str, *arguments: object) -> Any:
        requests: list[object] = [(job, arguments)]
        if self._process is None:
            requests.insert(0, self._greeting)
            self._process = subprocess.Popen(
                # -P keeps this folder off the path, where numbers.py would hide Python's own.
                [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            )
        reply = self._thread.submit(_exchange, self._process, requests)
        while wait([reply], timeout=1).not_done:
            progress.pulse()
        failure, result = reply.result()
        if failure == ENDED:
            self._end()
        if failure:
            raise Failure(failure, result)
        return result

    def _end(self) -> None:
        if process := self._process:
            process.kill()
            with suppress(OSError), process:  # closes the pipes, and waits
                self._process = None

    def close(self) -> None:
        self._end()
        self._thread.shutdown()


def _exchange(process: Any, requests: list[Any]) -> Any:
    try:
        for request in requests:
            marshal.dump(request, process.stdin)
        process.stdin.flush()
        return marshal.load(process.stdout)
    except (OSError, EOFError, ValueError):
        return ENDED, ""


def cells_of(column: str) -> pa.Array:
    """The cells of a column of text that the worker sent."""
    return pc.split_pattern(pa.array([column], pa.string()), "\0").flatten()
