"""Which lines and planes through a solution's axes are worth drawing."""

from collections.abc import Mapping

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.layout import Axis, Layout
from ritzdsl.results.grid import Grid, check_fixed

ALONG_LINE, ALONG_PLANE, ALONG_SLICE = 2001, 321, 161
SNAPSHOTS, CURVES = 4, 5


def free_axes(layout: Layout, at: Mapping[str, float]) -> list[Axis]:
    check_fixed(layout, at)
    if not (free := [axis for axis in layout.axes if axis.name not in at]):
        raise refusal("every coordinate is fixed, so there is nothing to draw", remedy="leave one free")
    return free


def through_middle(layout: Layout, at: Mapping[str, float], shown: list[Axis], count: int) -> Grid:
    middle = {axis.name: (axis.low + axis.high) / 2 for axis in layout.axes if axis not in shown}
    return Grid.over(layout, {**middle, **at}, [count])


def planes(layout: Layout, at: Mapping[str, float]) -> list[Grid]:
    """One plane; or snapshots in time, or at values of a parameter; or three slices through the middle."""
    free = free_axes(layout, at)
    if len(free) < 3:
        return [through_middle(layout, at, free, ALONG_PLANE)] if len(free) == 2 else []
    if swept := next((axis for axis in free[2:] if axis.role != "space"), None):
        values = np.linspace(swept.low, swept.high, SNAPSHOTS)
        return [through_middle(layout, {**at, swept.name: v}, free[:2], ALONG_SLICE) for v in values]
    return [through_middle(layout, at, [free[i], free[j]], ALONG_SLICE) for i, j in ((0, 1), (0, 2), (1, 2))]


def lines(layout: Layout, at: Mapping[str, float]) -> list[Grid]:
    """The one free axis; or, of two that are not both in space, the first at several values of the second."""
    free = free_axes(layout, at)
    if len(free) == 1:
        return [through_middle(layout, at, free, ALONG_LINE)]
    if len(free) > 2 or free[1].role == "space":
        return []
    values = np.linspace(free[1].low, free[1].high, CURVES)
    return [through_middle(layout, {**at, free[1].name: v}, free[:1], ALONG_LINE) for v in values]


def place(grid: Grid) -> str:
    """Where a line or plane lies, in a few words."""
    fixed = [(axis, grid.fixed[axis.name]) for axis in grid.layout.axes if axis.name in grid.fixed]
    central = [axis for axis, value in fixed if axis.role == "space" and value == (axis.low + axis.high) / 2]
    told = [f"{axis.name} = {value:.3g}" for axis, value in fixed if len(central) < 3 or axis not in central]
    return ", ".join([*told, "through the centre"] if len(central) >= 3 else told)
