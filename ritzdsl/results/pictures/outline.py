"""The true edge of the domain in a plane."""

import contourpy
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ritzdsl.results.clipping import crossing
from ritzdsl.results.grid import Grid
from ritzdsl.results.pictures.figure import INK, literal

MOST_STRETCH = 8  # a shape longer than this is not drawn to scale


def outline(grid: Grid, inside: np.ndarray) -> Path:
    """The region of a grid of two axes that is `inside`, with each vertex moved onto the boundary."""
    padded = np.pad(inside.reshape(grid.shape), 1)
    tracer = contourpy.contour_generator(z=padded.T.astype(float), fill_type="ChunkCombinedCode")
    (halfway,), (codes,) = tracer.filled(0.5, 1.5)[:2]
    if halfway is None:
        return Path(np.empty((0, 2)))
    low, high = np.floor(halfway + 0.25).astype(int), np.ceil(halfway - 0.25).astype(int)
    low_is_inner = padded[tuple(low.T)][:, None]
    nodes = np.pad(grid.points.reshape(*grid.shape, -1), [(1, 1), (1, 1), (0, 0)], mode="edge")
    inner, outer = (nodes[tuple(np.where(first, low, high).T)] for first in (low_is_inner, ~low_is_inner))
    return Path(crossing(grid.layout, inner, outer)[:, grid.free], codes)


def is_to_scale(grid: Grid) -> bool:
    width, height = (np.ptp(knots) for knots in grid.knots.values())
    return max(grid.free) < grid.layout.dimension and 1 / MOST_STRETCH <= width / height <= MOST_STRETCH


def panel_size(grid: Grid, area: float) -> tuple[float, float]:
    """Inches for a panel that shows this plane, with room for its labels."""
    width, height = (np.ptp(knots) for knots in grid.knots.values())
    ratio = width / height if is_to_scale(grid) else 1.35
    return np.sqrt(area * ratio) + 1.3, np.sqrt(area / ratio) + 0.9


def frame(panel: Axes, grid: Grid, edge: Path) -> PathPatch:
    """Label the panel and draw the edge. Returns the patch to clip with."""
    (across, xs), (up, ys) = grid.knots.items()
    panel.set(xlabel=literal(across), ylabel=literal(up), xlim=xs[[0, -1]], ylim=ys[[0, -1]])
    panel.set_aspect("equal" if is_to_scale(grid) else "auto")
    panel.spines[["left", "bottom"]].set(position=("outward", 5), color=INK)
    patch = PathPatch(edge, fill=False, edgecolor=INK, linewidth=0.8, clip_on=False, zorder=3)
    panel.add_artist(patch)
    return patch
