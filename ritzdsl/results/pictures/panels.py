"""Drawing one panel: filled contours, streamlines or curves."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.contour import ContourSet
from matplotlib.patches import PathPatch
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import distance_transform_edt

from ritzdsl.layout import SLACK, Measured
from ritzdsl.results.grid import Grid

LEVELS = 24
MOST_MARKERS = 1500
ROUNDING = 1e-5  # a smaller share of the range is the solver's error, and gets no contour of its own


class Scale(NamedTuple):
    levels: np.ndarray
    colours: str
    extend: Any

    @classmethod
    def of(cls, values: np.ndarray, signed: bool = False) -> "Scale":
        """Centred on zero where both signs matter. A singular spike does not get the whole range."""
        values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
        least, lower, upper, most = np.percentile(values, [0, 0.2, 99.8, 100])
        spread = (upper - lower) * (upper - lower > 1e-7 * (most - least))  # less is only noise round a bump
        low = lower if lower - least > spread > 0 else least
        high = upper if most - upper > spread > 0 else most
        extend = ("neither", "min", "max", "both")[(low > least) + 2 * (high < most)]
        if signed := signed or min(-low, high) > 0.25 * max(-low, high) > 0:
            low, high = -max(-low, high), max(-low, high)
        margin = ROUNDING * (high - low)
        if high - low <= 1e-9 * abs(high):
            margin = -0.01 * (abs(high) or 1)
        levels = np.asarray(
            MaxNLocator(LEVELS, steps=[1, 2, 2.5, 5]).tick_values(low + margin, high - margin)
        )
        if signed:  # zero lies in a white band, not between a red one and a blue one
            half = (levels[1] - levels[0]) / 2
            levels = np.append(levels - half, levels[-1] + half)
        return cls(levels, "RdBu_r" if signed else "viridis", extend)


def spread_outward(grid: Grid, values: np.ndarray) -> np.ndarray:
    """As an image, with each gap taking the nearest value, so that colour reaches the edge that clips it."""
    image = values.reshape(grid.shape).T
    nearest = distance_transform_edt(~np.isfinite(image), return_distances=False, return_indices=True)
    return np.nan_to_num(image[tuple(nearest)])


def draw_contours(panel: Axes, grid: Grid, values: np.ndarray, scale: Scale, edge: PathPatch) -> ContourSet:
    levels, image = scale.levels, spread_outward(grid, values)
    # Values that only wobble round a level, as zero does, would otherwise be drawn as speckle.
    step = levels[1] - levels[0]
    image = image + 50 * ROUNDING * step
    low = -np.inf if scale.extend in ("min", "both") else levels[0] + ROUNDING * step
    high = np.inf if scale.extend in ("max", "both") else levels[-1]
    filled = panel.contourf(
        *grid.knots.values(), np.clip(image, low, high), levels, cmap=scale.colours, extend=scale.extend
    )
    filled.set_clip_path(edge)
    return filled


def draw_streamlines(panel: Axes, grid: Grid, across: np.ndarray, up: np.ndarray, edge: PathPatch) -> None:
    u, v = (np.ma.masked_invalid(part.reshape(grid.shape).T) for part in (across, up))
    x, y = grid.knots.values()
    stretch = np.sqrt(np.ptp(x) / np.ptp(y)) if panel.get_aspect() == 1 else 1
    density = (0.8 * stretch, 0.8 / stretch)
    found = panel.streamplot(x, y, u, v, density, linewidth=0.6, color="white", arrowsize=0.7, minlength=0.25)
    found.lines.set_clip_path(edge)


def measured_on(grid: Grid, measured: Measured | None) -> Measured:
    """The measurements that lie on a line or plane, with its own coordinates; thinned if there are many."""
    if measured is None:
        return Measured(np.empty((0, len(grid.knots))), np.empty(0))
    on = np.ones(len(measured.values), dtype=bool)
    for place, (name, _, low, high) in enumerate(grid.layout.axes):
        if name in grid.fixed:
            on &= np.abs(measured.points[:, place] - grid.fixed[name]) <= SLACK * (high - low)
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(on))[:MOST_MARKERS]
    return Measured(measured.points[chosen][:, grid.free], measured.values[chosen])


def draw_measured(panel: Axes, measured: Measured, filled: ContourSet) -> None:
    """In the colours of the map, so that a poor fit stands out."""
    size = 22 if len(measured.values) < 300 else 7
    (x, y), colours = measured.points.T, filled.to_rgba(measured.values)
    panel.scatter(x, y, size, colours, edgecolors="white", linewidths=size / 30, zorder=4, clip_on=False)
