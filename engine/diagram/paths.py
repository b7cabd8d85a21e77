"""The paths between an exposure and an outcome: which are causal, and which of the others are open."""

from collections import deque
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from .diagram import Diagram

Path = tuple[Hashable, ...]


def reach(neighbours: Any, starts: Collection[Any], avoid: Collection[Any] = ()) -> set[Any]:
    """The starts, and all that can be reached from them through a mapping of nodes to their neighbours."""
    found, waiting = set(starts), list(starts)
    while waiting:
        new = [node for node in neighbours[waiting.pop()] if node not in found and node not in avoid]
        found.update(new)
        waiting += new
    return found


@dataclass(frozen=True)
class Paths:
    """A set suffices for the total effect if it has nothing `forbidden` and d-separates the two in
    `back_door` (the adjustment criterion)."""

    diagram: Diagram
    exposure: str
    outcome: str

    def __post_init__(self) -> None:
        self.diagram.checked(self.exposure, self.outcome)

    def below(self, *nodes: Any) -> set[Any]:
        """These nodes and their descendants."""
        return reach(self.diagram.graph.succ, nodes)

    def above(self, *nodes: Any) -> set[Any]:
        """These nodes and their ancestors."""
        return reach(self.diagram.graph.pred, nodes)

    @cached_property
    def causal(self) -> set[str]:
        """The mediators and the outcome; empty if no causal path leads there."""
        return (self.below(self.exposure) & self.above(self.outcome)) - {self.exposure}

    @cached_property
    def forbidden(self) -> set[str]:
        return self.below(*self.causal)

    @cached_property
    def back_door(self) -> Any:
        """The graph without the first arrow of each causal path."""
        graph = self.diagram.graph.copy()
        graph.remove_edges_from((self.exposure, node) for node in self.causal)
        return graph

    def suffices(self, adjusted: Collection[str]) -> bool:
        import networkx as nx

        given = set(adjusted)
        return not given & self.forbidden and nx.is_d_separator(
            self.back_door, self.exposure, self.outcome, given
        )

    def _route(
        self, start: Any, goal: Any, given: set[Any], avoid: Collection[Any], pointing: bool = False
    ) -> Path:
        """A shortest path that is open given these nodes, ending in an arrowhead if `pointing`; or none."""
        graph, passable = self.back_door, reach(self.back_door.pred, given)
        waiting: deque[tuple[Path, bool]] = deque([((start,), False)])
        seen = {(start, False), (start, True)}
        while waiting:
            path, head = waiting.popleft()
            node = path[-1]
            steps = [(child, True) for child in graph.succ[node] if node not in given]
            if node in passable if head else node not in given:
                steps += [(parent, False) for parent in graph.pred[node]]
            for step in steps:
                if step[0] == goal and (step[1] or not pointing):
                    return (*path, goal)
                if step not in seen and step[0] != goal and step[0] not in avoid:
                    seen.add(step)
                    waiting.append(((*path, step[0]), step[1]))
        return ()

    def open_path(self, adjusted: Collection[str]) -> Path:
        """A shortest open path through the back door; empty if all are closed."""
        return self._route(self.exposure, self.outcome, set(adjusted), ())

    def through_collider(self, collider: str, adjusted: Collection[str]) -> Path:
        """A path on which two arrowheads meet at `collider`, and which is open everywhere else.

        It joins the shortest route from one end to a route from the other that keeps clear of it.
        """
        for first, second in ((self.exposure, self.outcome), (self.outcome, self.exposure)):
            one = self._route(first, collider, set(adjusted), {second}, pointing=True)
            other = one and self._route(second, collider, set(adjusted), one, pointing=True)
            if other:
                path = (*one, *other[-2::-1])
                return path if first == self.exposure else path[::-1]
        return ()

    def colliders(self, path: Path) -> list[Any]:
        arrow = self.diagram.graph.has_edge
        return [b for a, b, c in zip(path, path[1:], path[2:], strict=False) if arrow(a, b) and arrow(c, b)]

    def spelled(self, path: Path) -> str:
        """`smoking ← age → fev`."""
        text = self.exposure
        for before, node in pairwise(path):
            if not isinstance(before, str):  # a two-headed edge, which the graph holds as a node
                text += f" ↔ {node}"
            elif isinstance(node, str):
                text += f" {'→' if self.diagram.graph.has_edge(before, node) else '←'} {node}"
        return text
