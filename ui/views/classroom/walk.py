"""Where a guided walk has got to. As part of the analysis, it survives a refresh and ends with the data."""

from engine.analysis import Setting

WALK = Setting[tuple[str, int] | None]("cases.walk", None, navigation=True)
