"""The picture of a solution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ritzdsl.results.columns import grouped
from ritzdsl.results.digits import supported
from ritzdsl.results.grid import Grid
from ritzdsl.results.pictures import panels, views
from ritzdsl.results.pictures.figure import literal, sheet
from ritzdsl.results.pictures.outline import frame, outline, panel_size

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution

MOST_MODES, MOST_QUANTITIES = 9, 12
SHEET_WIDTH = 14.0


@dataclass(frozen=True, eq=False)
class Sample:
    """One mode's columns on one line or plane."""

    grid: Grid
    mode: str
    columns: dict[str, np.ndarray]
    inside: np.ndarray


@dataclass(frozen=True)
class Quantity:
    """What one colour scale shows: a column, or the magnitude of several."""

    title: str
    columns: tuple[str, ...]
    flows: bool = False  # a vector in space, which gets streamlines

    def values(self, sample: Sample) -> np.ndarray:
        parts = [sample.columns[name] for name in self.columns]
        return parts[0] if len(parts) == 1 else np.linalg.norm(parts, axis=0)


def draw_solution(solution: "Solution", at: Mapping[str, float], expressions: Sequence[str]) -> Figure:
    layout = solution.program.layout
    planes = sample(solution, views.planes(layout, at), expressions)
    lines = sample(solution, views.lines(layout, at), expressions)
    names = list((planes or lines)[0].columns)
    if not planes:
        groups = list(grouped(names).items())[:MOST_QUANTITIES]
        size = (6.4, 4.0) if len(groups) == 1 else (4.8, 3.2)
        figure, axes = sheet(len(groups), across(len(groups), 3), *size)
        for panel, (name, group) in zip(axes, groups, strict=True):
            draw_curves(panel, name, [Quantity(text, (text,)) for text in group], lines)
    else:
        figure = draw_maps(quantities(names, layout.dimension), planes, lines)
    if solution.status == "not_converged":
        figure.suptitle("not converged", color="firebrick", fontweight="bold")
    return figure


def sample(solution: "Solution", grids: list[Grid], expressions: Sequence[str]) -> list[Sample]:
    layout, modes = solution.program.layout, {"": solution}
    if layout.modes:
        numbers = [solution.chosen_mode] if solution.chosen_mode else range(1, layout.modes + 1)
        modes = {mode_title(solution, number): solution.mode(number) for number in numbers[:MOST_MODES]}
    found = []
    for grid in grids:
        inside = layout.contains(points := grid.points)
        for title, mode in modes.items():
            columns = mode.tabulate(points, expressions, inside=inside, fields=not expressions)
            found.append(Sample(grid, title, columns, inside))
    return found


def mode_title(solution: "Solution", number: int) -> str:
    name = f"{solution.program.layout.eigenvalue}[{number}]"
    if not (found := solution.findings.values.get(name)):
        return f"mode {number}"
    return f"{name} = {supported(found.value, max(found.error or 0, 1e-6 * abs(found.value)))}"


def quantities(names: list[str], dimension: int) -> list[Quantity]:
    found = []
    for name, group in grouped(names).items():
        is_complex = any(column.part for column in group.values())
        is_vector = all(len(column.indices) == 1 for column in group.values()) and len(group) == dimension > 1
        if len(group) > 1 and (is_complex or is_vector):
            found.append(Quantity(f"|{name}|", tuple(group), flows=not is_complex))
        if not is_vector or is_complex:
            found += [Quantity(text, (text,)) for text in group]
    return found[:MOST_QUANTITIES]


def across(count: int, most: int) -> int:
    """How many panels to put in a row, so that the last row is as full as can be."""
    return -(-count // -(-count // max(1, most)))


def draw_maps(shown: list[Quantity], planes: list[Sample], lines: list[Sample]) -> Figure:
    """For each quantity and mode: its planes on one colour scale, then its curves."""
    modes = list(dict.fromkeys(plane.mode for plane in planes))
    rows = [(quantity, mode) for mode in modes for quantity in shown][:MOST_QUANTITIES]
    each = len(planes) // len(modes) + bool(lines)
    width, height = panel_size(planes[0].grid, 14 if len(rows) * each == 1 else 8 if each < 3 else 5.5)
    if each == 1:
        columns = across(len(rows), min(3, int(SHEET_WIDTH / width)) if width < 2 * height else 1)
    else:
        columns = across(each, int(SHEET_WIDTH * 1.2 / width))
    figure, axes = sheet(len(rows) * each, columns, width, height)
    edge_of = cache(lambda grid: outline(grid, next(p.inside for p in planes if p.grid is grid)))
    for row, (quantity, mode) in enumerate(rows):
        own = [plane for plane in planes if plane.mode == mode]
        maps = axes[row * each :][: len(own)]
        is_mode = bool(mode) and len(quantity.columns) == 1
        scale = panels.Scale.of(np.concatenate([quantity.values(plane) for plane in own]), is_mode)
        for panel, plane in zip(maps, own, strict=True):
            grid = plane.grid
            edge = frame(panel, grid, edge_of(grid))
            title = ",  ".join(filter(None, [quantity.title, mode, views.place(grid)]))
            panel.set_title(literal(title), fontsize=11)
            filled = panels.draw_contours(panel, grid, quantity.values(plane), scale, edge)
            if not plane.inside.any():
                filled.set_visible(False)
                panel.text(0.5, 0.5, "outside the domain", ha="center", transform=panel.transAxes)
            elif quantity.flows and max(grid.free) < grid.layout.dimension:
                u, v = (plane.columns[quantity.columns[axis]] for axis in grid.free)
                panels.draw_streamlines(panel, grid, u, v, edge)
            panels.draw_measured(
                panel, panels.measured_on(grid, grid.layout.measured.get(quantity.title)), filled
            )
        bar = figure.colorbar(
            filled, ax=maps, ticks=MaxNLocator(6, steps=[1, 2, 5]), pad=0.04 / len(maps), aspect=22
        )
        bar.ax.tick_params(labelsize=9)
        bar.ax.ticklabel_format(scilimits=(-3, 5), useOffset=False, useMathText=True)
        bar.ax.yaxis.set_offset_position("left")
        if lines:
            curves = [line for line in lines if line.mode == mode]
            draw_curves(axes[(row + 1) * each - 1], quantity.title, [quantity], curves)
    return figure


def draw_curves(panel: Axes, title: str, shown: list[Quantity], lines: list[Sample]) -> None:
    is_family = len({id(line.grid) for line in lines}) > 1
    shades = colormaps["plasma"](np.linspace(0, 0.85, len(lines)))
    for line, shade in zip(lines, shades, strict=True):
        grid = line.grid
        ((name, knots),) = grid.knots.items()
        for quantity in shown:
            words = [quantity.title * (len(shown) > 1), line.mode, views.place(grid) * is_family]
            measured = panels.measured_on(grid, grid.layout.measured.get(quantity.title))
            label = ", ".join(filter(None, words)) or "fit" * bool(len(measured.values))
            colour = shade if is_family else None
            (curve,) = panel.plot(knots, quantity.values(line), label=literal(label), color=colour, lw=1.6)
            if len(measured.values):
                style: dict[str, Any] = {
                    "ms": 4,
                    "mfc": "white",
                    "mew": 0.9,
                    "zorder": 1.9,
                    "label": "" if is_family else "data",
                }
                panel.plot(measured.points[:, 0], measured.values, "o", mec=curve.get_color(), **style)
    where = "" if is_family else views.place(grid)
    panel.set_title(literal(",  ".join(filter(None, [title, where]))), fontsize=11)
    panel.set(xlabel=literal(name), xlim=knots[[0, -1]])
    panel.grid(alpha=0.25)
    if panel.get_legend_handles_labels()[0]:
        beside: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(lines) > 1 else {}
        panel.legend(frameon=False, fontsize=9, **beside)
