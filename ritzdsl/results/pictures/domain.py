"""The picture of a problem before any solve: its shape, parts, normals and materials. It needs no JAX."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy as sp
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ritzdsl.errors import refusal
from ritzdsl.geometry import Domain, Part
from ritzdsl.layout import Layout
from ritzdsl.problem.model import Problem
from ritzdsl.problem.numeric import evaluate
from ritzdsl.results.grid import Grid
from ritzdsl.results.pictures.figure import DOTS_PER_INCH, INK, literal, sheet
from ritzdsl.results.pictures.outline import frame, outline, panel_size
from ritzdsl.syntax.source import excerpt

FILLS = np.array(
    [(0.92, 0.92, 0.92), *np.array(colormaps["Pastel1"](range(8)))[[1, 4, 2, 3, 0, 5, 6, 7], :3]]
)
ARROWS = 36


def draw_domain(problem: Problem) -> Figure:
    if not problem.domain or problem.domain.dimension > 3:
        raise refusal("only a domain of 1, 2 or 3 space dimensions can be drawn", remedy="leave out --plot")
    draw = (draw_interval, draw_plane, draw_solid)[problem.domain.dimension - 1]
    key: list[Any] = []
    panel = draw(problem, problem.domain, key)
    for data in problem.data:
        places = np.unique(data.points[:, : problem.domain.dimension], axis=0).T
        places = [*places, 0 * places[0]] if len(places) == 1 else places
        key += panel.plot(*places, "+", color=INK, markersize=4, label=f"line {data.span.line}: data")
    if key:
        panel.legend(handles=key, loc="center left", bbox_to_anchor=(1.08, 0.5), frameon=False, fontsize=9)
    return panel.figure


def parts(
    problem: Problem, points: np.ndarray, normals: np.ndarray, key: list
) -> Iterator[tuple[np.ndarray, str]]:
    """The boundary points under each set of conditions, with its colour, which joins the `key`."""
    assert problem.domain
    conditions, lines = [c for c in problem.conditions if isinstance(c.where, Part)], problem.text.split("\n")
    selected = np.zeros((len(points), len(conditions) + 1), dtype=bool)
    for place, condition in enumerate(conditions):
        assert isinstance(condition.where, Part)
        selected[:, place] = condition.where.selects(problem.domain, points, normals)
    sets, members = np.unique(~selected, axis=0, return_inverse=True)
    for number, missing in enumerate(sets):
        spans = [conditions[place].span for place in np.flatnonzero(~missing)]
        label = "\n".join(literal(f"line {span.line}: {excerpt(lines, span)}") for span in spans)
        colour = f"C{number}" if spans else "grey"
        key.append(Line2D([], [], color=colour, linewidth=3, label=label or "no condition stated"))
        yield members.ravel() == number, colour


def materials(problem: Problem, points: np.ndarray, key: list) -> np.ndarray:
    """A colour for each point in space, the same where every `if` in the equations goes the same way."""
    values = {
        **problem.constants,
        **{c.symbol: x for c, x in zip(problem.coordinates, points.T, strict=False)},
    }
    rows = [*(row for e in problem.equations for row in e.rows), *(f.integrand for f in problem.functionals)]
    choices = {choice for row in rows for choice in row.atoms(sp.Piecewise)}
    tests = {test for choice in choices for _, test in choice.args if test.free_symbols <= values.keys()}
    outcomes = [evaluate(test, values) for test in sorted(tests, key=sp.default_sort_key)]
    code = np.zeros(len(points), dtype=int)
    for outcome in outcomes:
        code = np.unique(2 * code + outcome, return_inverse=True)[1]
    if code.any():
        key += [
            Patch(color=fill, label=f"material {n + 1}") for n, fill in enumerate(FILLS[: code.max() + 1])
        ]
    return FILLS[code % len(FILLS)]


def space_grid(problem: Problem, count: int) -> Grid:
    layout = Layout.of(problem)
    return Grid.over(layout, {axis.name: axis.low for axis in layout.axes if axis.role != "space"}, [count])


def filled(problem: Problem, grid: Grid, key: list) -> tuple[np.ndarray, np.ndarray]:
    """Which of the grid's points are inside, and every point's colour."""
    inside = grid.layout.contains(points := grid.points)
    colours = np.ones((len(points), 3))
    colours[inside] = materials(problem, points[inside, : grid.layout.dimension], key)
    return inside, colours


def draw_interval(problem: Problem, domain: Domain, key: list) -> Any:
    _, (panel,) = sheet(1, 1, 6.4, 1.8)
    low, high = domain.low[0], domain.high[0]
    _, colours = filled(problem, space_grid(problem, 1001), key)
    panel.imshow(colours[None], extent=(low, high, -0.3, 0.3), aspect="auto", interpolation="nearest")
    ends = domain.boundary_quadrature(1)
    assert ends.normals is not None
    for chosen, colour in parts(problem, ends.points, ends.normals, key):
        x = ends.points[chosen, 0]
        panel.vlines(x, -0.3, 0.3, colour, linewidth=3)
        draw_arrows(
            panel, *(np.column_stack([a[chosen], 0 * x]) for a in (ends.points, ends.normals)), colour
        )
    margin = 0.08 * (high - low)
    panel.set(xlim=(low - margin, high + margin), ylim=(-1, 1), yticks=[])
    panel.set_xlabel(literal(problem.coordinates[0].name))
    panel.spines["left"].set_visible(False)
    return panel


def draw_plane(problem: Problem, domain: Domain, key: list) -> Any:
    grid = space_grid(problem, 501)
    _, (panel,) = sheet(1, 1, *panel_size(grid, 20))
    inside, colours = filled(problem, grid, key)
    image = colours.reshape(*grid.shape, 3).transpose(1, 0, 2)
    panel.imshow(image, extent=tuple(grid.layout.bounds[:2].ravel()), origin="lower")
    frame(panel, grid, outline(grid, inside))
    stretch = np.full(2, domain.size) if panel.get_aspect() == 1 else domain.high - domain.low
    low, high = domain.low - 0.06 * stretch, domain.high + 0.06 * stretch  # room for the arrows
    panel.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))

    edges = [line for line in domain.outline(129) if line.is_boundary]
    # Every other point lies on the true edge in the middle of a segment, and speaks for it.
    segments = np.concatenate([np.stack([e.points[:-2:2], e.points[2::2]], axis=1) for e in edges])
    points, normals = (
        np.concatenate([getattr(e, name)[1::2] for e in edges]) for name in ("points", "normals")
    )
    lengths = np.linalg.norm(np.diff(segments, axis=1)[:, 0] / stretch, axis=1)
    for chosen, colour in parts(problem, points, normals, key):
        lines = LineCollection(
            list(segments[chosen]), colors=colour, linewidths=2.5, capstyle="round", zorder=4
        )
        panel.add_collection(lines, autolim=False)
        along = np.cumsum(lengths[chosen])
        count = max(1, round(ARROWS * along[-1] / lengths.sum()))
        picked = np.flatnonzero(chosen)[np.searchsorted(along, (np.arange(count) + 0.5) / count * along[-1])]
        draw_arrows(panel, points[picked], normals[picked] * stretch, colour)
    return panel


def draw_arrows(panel: Axes, points: np.ndarray, normals: np.ndarray, colour: str) -> None:
    directions = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    style: dict[str, Any] = {"units": "inches", "scale_units": "inches", "scale": 5, "width": 0.014}
    panel.quiver(*points.T, *directions.T, color=colour, zorder=5, **style)


def draw_solid(problem: Problem, domain: Domain, key: list) -> Any:
    """The surface as a see-through cloud, so that cavities show."""
    panel: Any = Figure(figsize=(6, 5.5), dpi=DOTS_PER_INCH).add_subplot(projection="3d")
    sides = np.maximum(domain.high - domain.low, domain.size / 8)
    panel.set_box_aspect(sides, zoom=0.9)
    skin = domain.sample_boundary(6000, kind="sobol")
    assert skin.normals is not None
    for chosen, colour in parts(problem, skin.points, skin.normals, key):
        panel.scatter(*skin.points[chosen].T, s=3, color=colour, linewidths=0)
        picked = np.flatnonzero(chosen)[: max(3, round(ARROWS * chosen.mean()))]
        arrows = 0.12 * skin.normals[picked] * (domain.high - domain.low) * domain.size / sides
        panel.quiver(*skin.points[picked].T, *arrows.T, color=colour, linewidth=1.2)
    body = domain.sample(4000, kind="sobol").points
    colours = materials(problem, body, key)
    other = (colours != FILLS[0]).any(axis=1)
    panel.scatter(*body[other].T, s=25, c=colours[other], linewidths=0)
    for axis, coordinate in zip("xyz", problem.coordinates, strict=False):
        panel.set(
            **{f"{axis}label": literal(coordinate.name), f"{axis}lim": (coordinate.low, coordinate.high)}
        )
    panel.locator_params(nbins=4)
    return panel
