"""Keeps each analysis on disk as it changes, without its data, to outlive the server and the browser.

A browser has a folder, named by a hash of its secret, with one file for each piece of work.
"""

import hashlib
import json
import os
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from engine.analysis import Analysis
from engine.errors import CovaryError
from ui.serving.workspace import Work

DAYS = float(os.environ.get("COVARY_KEEP_DAYS", "30"))
FOLDER = Path(os.environ.get("COVARY_KEEP_FOLDER") or user_data_path("covary", appauthor=False) / "analyses")


@dataclass(frozen=True)
class Saved:
    """`name` and `digest` are the dataset's. `project` is the analysis, as a project file spells it."""

    token: str
    changed_at: float
    origin: str
    name: str
    digest: str
    project: str

    @property
    def analysis(self) -> Analysis | None:
        """`None` if this Covary cannot read it."""
        from engine.project import analysis_from_json

        with suppress(CovaryError):
            return analysis_from_json(self.project)
        return None


def _folder(secret: str) -> Path:
    return FOLDER / hashlib.sha256(secret.encode()).hexdigest()[:32]


def _is_old(path: Path) -> bool:
    return path.stat().st_mtime < time.time() - DAYS * 86_400


def write(secret: str, work: Work) -> None:
    """Save the work's analysis by way of another file, so that a crash loses nothing. Raises `OSError`."""
    from engine.project import analysis_to_json

    if not DAYS:
        return
    source, folder = work.now.source, _folder(secret)
    about = {"origin": work.origin, "name": source.name, "digest": source.digest}
    for each in (FOLDER, folder):
        each.mkdir(0o700, parents=True, exist_ok=True)
    # A temporary file is readable by its owner alone.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
        json.dump({**about, "project": analysis_to_json(work.now.analysis)}, file)
    os.replace(file.name, folder / f"{work.token}.json")


def saved(secret: str) -> list[Saved]:
    """This browser's analyses, the newest first."""
    found = []
    for path in _folder(secret).glob("*.json") if DAYS else ():
        with suppress(OSError, ValueError, TypeError):
            if not _is_old(path):
                found.append(Saved(path.stem, path.stat().st_mtime, **json.loads(path.read_bytes())))
    return sorted(found, key=lambda each: -each.changed_at)


def forget(secret: str, token: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        (_folder(secret) / f"{token}.json").unlink()


def expire() -> None:
    """Delete what is too old: everything, once keeping is switched off."""
    for folder in FOLDER.glob("[0-9a-f]" * 32):
        with suppress(OSError):
            for path in filter(_is_old, list(folder.iterdir())):
                path.unlink()
            if _is_old(folder):
                folder.rmdir()
