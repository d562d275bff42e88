"""A batch of points with one-dimensional units tabulated along every axis, and linear operators on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np

from ritzdsl.runtime.units import Family

BATCH = 512

Axes = tuple[int, ...]  # a derivative, as the sorted axes that it is taken along
Operator = dict[Axes, np.ndarray]  # the coefficient of each derivative, at every point


@dataclass(eq=False)
class Cloud:
    points: np.ndarray  # (points, axes)
    bounds: np.ndarray  # (axes, 2)
    _tables: dict[Family, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.points)

    def table(self, family: Family, order: int) -> np.ndarray:
        """(order + 1, axes, members, points): the family stretched over each axis, with its derivatives."""
        if len(self._tables.get(family, ())) <= order:
            low, high = self.bounds.T
            scaled = (2 * self.points - low - high) / (high - low)
            table = family.table(scaled.T.ravel(), order).reshape(order + 1, len(low), len(self), -1)
            stretch = (2 / (high - low)) ** np.arange(order + 1)[:, None]
            self._tables[family] = np.multiply(table.swapaxes(2, 3), stretch[..., None, None], order="C")
        return self._tables[family][: order + 1]

    def forget(self) -> None:
        """Free the tables."""
        self._tables.clear()


def batches(count: int) -> Iterator[slice]:
    return (slice(first, first + BATCH) for first in range(0, count, BATCH))


def order_of(derivatives: Operator | Sequence[Axes]) -> int:
    return max(map(len, derivatives), default=0)


def is_pure(axes: Axes) -> bool:
    """Whether a derivative is along one axis only, once or more."""
    return bool(axes) and axes[0] == axes[-1]


@cache
def splits(axes: Axes) -> list[tuple[Axes, Axes]]:
    """The terms of the product rule: every way to share the derivatives between two factors."""
    return [
        (
            tuple(axis for axis, first in zip(axes, choice, strict=True) if first),
            tuple(axis for axis, first in zip(axes, choice, strict=True) if not first),
        )
        for choice in product((False, True), repeat=len(axes))
    ]


def lower_derivatives(derivatives: Operator | Sequence[Axes]) -> list[Axes]:
    """These derivatives, and all that the product rule calls for."""
    return list(dict.fromkeys(part for axes in derivatives for part, _ in splits(axes)))
