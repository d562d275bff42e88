"""The boxes that patches live in: the leaves of a k-d tree."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Cell:
    low: tuple[float, ...]
    high: tuple[float, ...]
    sizes: tuple[int, ...]  # units along each axis
    path: tuple[int, ...] = ()  # the turns from the root

    @cached_property
    def widths(self) -> np.ndarray:
        return np.subtract(self.high, self.low)

    def halves(self, axis: int, position: float) -> tuple["Cell", "Cell"]:
        below = (*self.high[:axis], float(position), *self.high[axis + 1 :])
        above = (*self.low[:axis], float(position), *self.low[axis + 1 :])
        return replace(self, high=below, path=(*self.path, 0)), replace(self, low=above, path=(*self.path, 1))

    def spans(self, axis: int, position: float) -> bool:
        margin = 1e-9 * self.widths[axis]
        return bool(self.low[axis] + margin < position < self.high[axis] - margin)

    def touches(self, point: Sequence[float] | np.ndarray) -> bool:
        """Whether the closed cell holds a point, given by its leading axes."""
        return all(
            low - 1e-9 * (high - low) <= x <= high + 1e-9 * (high - low)
            for x, low, high in zip(point, self.low, self.high, strict=False)
        )

    def resized(self, sizes: Iterable[int | float]) -> "Cell":
        return replace(self, sizes=tuple(int(size) for size in sizes))


def parent(first: Cell, second: Cell) -> Cell:
    """The cell that two siblings were split from."""
    return Cell(first.low, second.high, tuple(map(max, first.sizes, second.sizes)), first.path[:-1])


def subdivide(cell: Cell, choose: Callable[[Cell], tuple[int, float] | None]) -> list[Cell]:
    """Split at the (axis, position) that `choose` names, again and again, until it names none."""
    leaves, waiting = [], [cell]
    while waiting:
        cell = waiting.pop()
        if cut := choose(cell):
            waiting += reversed(cell.halves(*cut))
        else:
            leaves.append(cell)
    return leaves


def most_central(cell: Cell, planes: Sequence[tuple[int, float]]) -> tuple[int, float] | None:
    crossing = [plane for plane in planes if cell.spans(*plane)]
    return max(crossing, key=lambda p: min(p[1] - cell.low[p[0]], cell.high[p[0]] - p[1]), default=None)


def split_at(cell: Cell, planes: Sequence[tuple[int, float]]) -> list[Cell]:
    """Split along every plane that crosses the cell, the most central first so that the tree is balanced."""
    return subdivide(cell, lambda part: most_central(part, planes))
