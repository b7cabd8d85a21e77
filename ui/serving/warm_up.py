"""Loads the libraries while the visitor reads the first page."""

import gc
from functools import cache
from importlib import import_module
from threading import Lock

from threadpoolctl import threadpool_limits

from engine.data.read import read_table

_STATISTICS = (
    "engine.fitting",
    "statsmodels.discrete.discrete_model",
    "statsmodels.genmod.generalized_linear_model",
)
_RARER = (
    "ui.intake",
    "engine.data.workbook",
    "engine.data.labelled",
    "ui.export.word",
    "networkx",
    "sklearn.tree",
)
# Two threads that import SciPy's tangle of modules at once can each be handed a half-made one.
_importing = Lock()


@cache
def _load(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_module(module)
    threadpool_limits(1)  # threads slow small fits, and other visitors need the cores


def statistics() -> None:
    """Returns once every page's usual libraries are loaded."""
    with _importing:
        _load(_STATISTICS)


def everything() -> None:
    read_table(b"a,b\n1.5,x\n")  # the readers of text load their models at first use
    statistics()
    _load(_RARER)
    gc.collect()
    gc.freeze()  # or each collection would walk all of those libraries
