"""Loads the libraries while the visitor reads the first page."""

import gc
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from threading import Lock

from threadpoolctl import threadpool_limits

from engine.data.read import read_table
from ui import panels, views

_STATISTICS = (
    "engine.fitting",
    "statsmodels.discrete.discrete_model",
    "statsmodels.genmod.generalized_linear_model",
)
_RARER = (
    "ui.intake",
    "ui.export.word",
    "engine.data.workbook",
    "engine.data.labelled",
    "networkx",
    "sklearn.tree",
    "plotly.io",
    "plotly.tools",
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
    parts = (each.name for top in (views, panels) for each in walk_packages(top.__path__, f"{top.__name__}."))
    _load((*parts, *_RARER))
    gc.collect()
    gc.freeze()  # or each collection would walk all of those libraries
