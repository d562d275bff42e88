"""The picture of a problem before any solve: its shape, parts, normals and materials. It needs no JAX."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import KDTree

from ritzdsl.errors import refusal
from ritzdsl.geometry import Domain, Part
from ritzdsl.layout import Layout
from ritzdsl.problem.model import Problem
from ritzdsl.problem.numeric import evaluate
from ritzdsl.results.clipping import surface
from ritzdsl.results.grid import Grid
from ritzdsl.results.pictures.figure import DOTS_PER_INCH, INK, literal, sheet
from ritzdsl.results.pictures.outline import frame, outline, panel_size
from ritzdsl.syntax.source import excerpt

FILLS = np.array(
    [(0.92, 0.92, 0.92), *np.array(colormaps["Pastel1"](range(8)))[[1, 4, 2, 3, 0, 5, 6, 7], :3]]
)
ARROWS = 36
KEY_WIDTH = 3.0  # inches
ELEVATION, AZIMUTH = 25, -55


def draw_domain(problem: Problem) -> Figure:
    if not problem.domain or problem.domain.dimension > 3:
        raise refusal("only a domain of 1, 2 or 3 space dimensions can be drawn", remedy="leave out --plot")
    draw = (draw_interval, draw_plane, draw_solid)[problem.domain.dimension - 1]
    key: list[Any] = []
    panel = draw(problem, replace(problem.domain, periodic=()), key)  # periodic faces are drawn too
    for data in problem.data:
        places = np.unique(data.points[:, : problem.domain.dimension], axis=0).T
        places = np.vstack([places, 0 * places]) if len(places) == 1 else places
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
    joined = np.abs(normals[:, list(problem.domain.periodic)]).sum(axis=1) > 0.5
    selected[joined] = False
    selected[:, -1] = joined
    sets, members = np.unique(~selected, axis=0, return_inverse=True)
    for number, missing in enumerate(sets):
        spans = [conditions[place].span for place in np.flatnonzero(~missing[:-1])]
        label = "\n".join(literal(f"line {span.line}: {excerpt(lines, span)}") for span in spans)
        label = label if missing[-1] else "periodic"
        colour = f"C{number}" if label else "grey"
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
    _, (panel,) = sheet(1, 1, 5 + KEY_WIDTH, 1.8)
    low, high = domain.low[0], domain.high[0]
    _, colours = filled(problem, space_grid(problem, 1001), key)
    panel.imshow(colours[None], extent=(low, high, -0.3, 0.3), aspect="auto", interpolation="nearest")
    ends = domain.boundary_quadrature(1)
    assert ends.normals is not None
    reach = 0.06 * (high - low) * ends.normals
    for chosen, colour in parts(problem, ends.points, ends.normals, key):
        x = ends.points[chosen, 0]
        panel.vlines(x, -0.3, 0.3, colour, linewidth=3)
        draw_arrows(panel, np.c_[x, 0 * x], np.c_[reach[chosen], 0 * x], colour)
    margin = 0.08 * (high - low)
    panel.set(xlim=(low - margin, high + margin), ylim=(-1, 1), yticks=[])
    panel.set_xlabel(literal(problem.coordinates[0].name))
    panel.spines["left"].set_visible(False)
    return panel


def draw_plane(problem: Problem, domain: Domain, key: list) -> Any:
    grid = space_grid(problem, 501)
    width, height = panel_size(grid, 20)
    _, (panel,) = sheet(1, 1, width + KEY_WIDTH, height)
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
        draw_arrows(panel, points[picked], 0.05 * unit(normals[picked] * stretch) * stretch, colour)
    return panel


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def draw_arrows(panel: Axes, points: np.ndarray, arrows: np.ndarray, colour: str) -> None:
    style: dict[str, Any] = {
        "angles": "xy",
        "scale_units": "xy",
        "scale": 1,
        "units": "inches",
        "width": 0.014,
    }
    panel.quiver(*points.T, *arrows.T, color=colour, zorder=5, **style)


def draw_solid(problem: Problem, domain: Domain, key: list) -> Any:
    """From outside; and without its near side, which shows the far side, cavities and materials."""
    extent = domain.high - domain.low
    stretch = extent / np.maximum(extent, domain.size / 8) * domain.size
    triangles = surface(space_grid(problem, 33))[..., :3]
    drawn = triangles / stretch
    facing = unit(np.cross(drawn[:, 1] - drawn[:, 0], drawn[:, 2] - drawn[:, 0]))
    up, round_ = np.radians([ELEVATION, AZIMUTH])
    eye = np.array([np.cos(up) * np.cos(round_), np.cos(up) * np.sin(round_), np.sin(up)])

    # A part is known only on the true boundary, so each triangle takes the colour of the nearest point of it.
    skin = domain.sample_boundary(20_000)
    assert skin.normals is not None
    normals, colours, picked = unit(skin.normals * stretch), np.zeros((len(skin), 3)), []
    for chosen, colour in parts(problem, skin.points, skin.normals, key):
        colours[chosen] = to_rgb(colour)
        picked += list(np.flatnonzero(chosen)[: max(6, round(2 * ARROWS * chosen.mean()))])
    tree = KDTree(np.hstack([skin.points / stretch, normals / 20]))
    nearest = tree.query(np.hstack([drawn.mean(axis=1), facing / 20]))[1]
    shades = (0.4 + 0.6 * colours[nearest]) * (0.6 + 0.4 * np.abs(facing @ [0.25, -0.55, 0.8]))[:, None]

    figure = Figure(figsize=(10, 5), dpi=DOTS_PER_INCH)
    for place, (title, side) in enumerate([("from outside", 1), ("without its near side", -1)], 1):
        panel: Any = figure.add_subplot(
            1, 2, place, projection="3d", proj_type="ortho", computed_zorder=False
        )
        panel.view_init(ELEVATION, AZIMUTH)
        panel.set_box_aspect(extent / stretch, zoom=0.9)
        panel.set_title(title, fontsize=11)
        shown = side * facing @ eye > 0
        panel.add_collection3d(
            Poly3DCollection(triangles[shown], facecolors=shades[shown], antialiased=False)
        )
        for axis, coordinate in zip("xyz", problem.coordinates, strict=False):
            panel.set(
                **{f"{axis}label": literal(coordinate.name), f"{axis}lim": (coordinate.low, coordinate.high)}
            )
        panel.locator_params(nbins=3)

    # Only the normals that can be seen: towards the eye, with nothing in the way.
    rays = skin.points[picked, None] + np.linspace(0.02, 2, 100)[:, None] * eye * stretch
    seen = np.array(picked, dtype=int)[(normals[picked] @ eye > 0) & ~domain.contains(rays).any(axis=1)]
    outside: Any = figure.axes[0]
    outside.quiver(*skin.points[seen].T, *(0.1 * normals[seen] * stretch).T, color=INK, linewidth=0.9)
    body = domain.sample(8000).points
    fills = materials(problem, body, key)
    other = (fills != FILLS[0]).any(axis=1)
    panel.scatter(*body[other].T, s=12, c=fills[other], linewidths=0, zorder=3)
    return panel
