"""Regular grids of points over some of a solution's axes, with the others fixed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.layout import SLACK, Axis, Layout
from ritzdsl.text import listed

MOST_NUMBERS = 200_000_000
DEFAULT_COUNTS = {1: 201, 2: 101, 3: 41, 4: 21, 5: 11}  # along each axis, by the number of free axes


@dataclass(frozen=True, eq=False)
class Grid:
    layout: Layout
    fixed: Mapping[str, float]
    knots: Mapping[str, np.ndarray]  # of the free axes, in the problem's order

    @classmethod
    def over(cls, layout: Layout, fixed: Mapping[str, float], counts: Sequence[int] = ()) -> "Grid":
        """`counts` has one number for each free axis, or one for all, or none."""
        check_fixed(layout, fixed)
        free = [axis for axis in layout.axes if axis.name not in fixed]
        names = listed([axis.name for axis in free])
        if len(counts) <= 1:
            counts = [*(counts or [DEFAULT_COUNTS.get(len(free), 5)])] * len(free)
        if len(counts) != len(free) or min(counts, default=2) < 2:
            raise refusal(
                f"the grid needs 2 or more points along each of {names or 'the free coordinates'}",
                remedy="give one count for all, or one for each; fix a coordinate with --at",
            )
        if math.prod(counts) * (len(layout.axes) + len(layout.columns)) > MOST_NUMBERS:
            raise refusal(
                f"a grid over {names} with these counts is too large",
                remedy="use fewer points, or fix some coordinates with --at",
            )
        knots = {a.name: evenly(a, n) for a, n in zip(free, counts, strict=True)}
        return cls(layout, fixed, knots)

    @property
    def free(self) -> list[int]:
        """The free axes' places in a point."""
        return [self.layout.names.index(name) for name in self.knots]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.knots.values()))

    @property
    def points(self) -> np.ndarray:
        """(points, axes), with the last free axis changing fastest."""
        mesh = np.meshgrid(*self.knots.values(), indexing="ij", sparse=True)
        points = self.layout.points({**self.fixed, **dict(zip(self.knots, mesh, strict=True))})
        return points.reshape(-1, len(self.layout.axes))


def evenly(axis: Axis, count: int) -> np.ndarray:
    """Rounded so that a tenth prints as 0.1, not as 0.09999999999999999."""
    knots = np.linspace(axis.low, axis.high, count)
    decimals = 14 - math.floor(math.log10(max(abs(axis.low), abs(axis.high))))
    knots[1:-1] = np.round(knots[1:-1], decimals) + 0.0
    return knots


def check_fixed(layout: Layout, fixed: Mapping[str, float]) -> None:
    layout.require_known(fixed)
    for name, _, low, high in layout.axes:
        slack = SLACK * (high - low)
        if name in fixed and not low - slack <= fixed[name] <= high + slack:
            remedy = f"`{name}` runs from {low:g} to {high:g}"
            raise refusal(f"{name} = {fixed[name]:g} is outside the domain", remedy=remedy)
