"""Statistics of a whole fit, each worked out when first read."""

from collections.abc import Callable, Iterator, Mapping
from typing import SupportsFloat

Formulas = dict[str, Callable[[], SupportsFloat]]


class Statistics(Mapping[str, float]):
    def __init__(self, formulas: Formulas, known: dict[str, float]) -> None:
        self._formulas, self._known = formulas, known

    def __getitem__(self, name: str) -> float:
        if name not in self._known:
            self._known[name] = float(self._formulas[name]())
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._formulas

    def __iter__(self) -> Iterator[str]:
        return iter(self._formulas)

    def __len__(self) -> int:
        return len(self._formulas)

    def __repr__(self) -> str:
        return repr(dict(self))
