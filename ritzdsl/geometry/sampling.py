"""Evenly distributed random points. Every stream is drawn in order, so a larger sample extends a smaller."""

import warnings
from collections.abc import Callable

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry.measure import Measure
from ritzdsl.geometry.scene import OUTSIDE, Scene
from ritzdsl.geometry.shapes import Round

Stream = Callable[[int], np.ndarray]  # the next so many points of the open unit cube
MOST_CANDIDATES = 50_000_000


def stream(dimension: int, seed: int | list[int], kind: str) -> Stream:
    generator = np.random.default_rng(seed)
    if kind == "uniform":
        return lambda count: generator.random((count, dimension))
    from scipy.stats import qmc

    engine = qmc.Sobol(dimension, rng=generator)

    def draw(count: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # it prefers powers of two
            return engine.random(count) + 2.0**-31

    return draw


def _directions(numbers: np.ndarray, dimension: int) -> np.ndarray:
    """Points of the unit sphere, from `dimension` uniform numbers each; up to three, from one fewer."""
    if dimension > 3:
        from scipy.special import ndtri

        normal = ndtri(numbers[:, :dimension])
        return normal / np.linalg.norm(normal, axis=1, keepdims=True)
    circle = np.stack([np.cos(2 * np.pi * numbers[:, 0]), np.sin(2 * np.pi * numbers[:, 0])], axis=1)
    if dimension == 2:
        return circle
    heights = 2 * numbers[:, 1:2] - 1
    return np.concatenate([circle * np.sqrt(1 - heights**2), heights], axis=1)


def _unweighted(points: np.ndarray, normals: np.ndarray | None = None) -> Measure:
    return Measure(points, np.ones(len(points)), normals)


def _accepted(count: int, attempt: Callable[[int], Measure]) -> Measure:
    """The first `count` points that attempts, each on so many candidates, accept."""
    found: list[Measure] = []
    have, tried, batch = 0, 0, 256
    while have < count or not found:
        found.append(attempt(batch))
        have, tried, batch = have + len(found[-1]), tried + batch, min(2 * batch, 1 << 16)
        if tried > 1 << 20 and tried * count > max(MOST_CANDIDATES, 20 * count) * have:
            message = "the domain fills too little of its bounding box to be sampled at random"
            raise refusal(message, remedy="use `sample gauss(...)`, or fewer points")
    return Measure.join(found)[:count]


def in_round(shape: Round, count: int, draw: Stream) -> Measure:
    numbers, dimension = draw(count), len(shape.centre)
    points = _directions(numbers[:, 1:], dimension) * numbers[:, :1] ** (1 / dimension)
    return _unweighted(shape.centre + points * shape.semi_axes)


def on_round(shape: Round, count: int, draw: Stream) -> Measure:
    axes = np.array(shape.semi_axes)

    def attempt(batch: int) -> Measure:
        numbers = draw(batch)
        directions = _directions(numbers, len(axes))
        normals = directions * (axes.min() / axes)
        lengths = np.linalg.norm(normals, axis=1)
        return _unweighted(shape.centre + directions * axes, normals / lengths[:, None])[
            numbers[:, -1] < lengths
        ]

    return _accepted(count, attempt)


def in_box(low: np.ndarray, high: np.ndarray, count: int, draw: Stream) -> Measure:
    return _unweighted(low + draw(count) * (high - low))


def on_box(low: np.ndarray, high: np.ndarray, periodic: tuple[int, ...], count: int, draw: Stream) -> Measure:
    numbers, shares = draw(count), 1 / (high - low)
    shares[list(periodic)] = 0
    faces = np.searchsorted(np.cumsum(np.repeat(shares, 2)), 2 * shares.sum() * numbers[:, 0], "right")
    axis, upper = np.divmod(faces, 2)
    # The first number picks the face, and the others, in order, the place in it.
    columns = np.arange(len(low))
    places = np.take_along_axis(numbers, columns + (columns < axis[:, None]), 1)
    fixed = columns == axis[:, None]
    points = np.where(fixed, np.where(upper[:, None], high, low), low + places * (high - low))
    return _unweighted(points, fixed * (2.0 * upper[:, None] - 1) + 0.0)


def in_scene(scene: Scene, count: int, draw: Stream) -> Measure:
    def attempt(batch: int) -> Measure:
        candidates = in_box(scene.low, scene.high, batch, draw)
        return candidates[scene.classify(candidates.points) != OUTSIDE]

    return _accepted(count, attempt)


def on_scene(scene: Scene, count: int, draw: Stream, wanted: Callable[[Measure], Measure]) -> Measure:
    """Boundary points where random lines along the axes cross it, thinned to an even density."""
    low, high = scene.low - 4 * scene.rounding, scene.high + 4 * scene.rounding
    shares = np.cumsum(1 / (high - low))

    def attempt(batch: int) -> Measure:
        numbers = draw(batch)
        axes = np.searchsorted(shares, shares[-1] * numbers[:, -2], "right")
        found = []
        for axis in range(scene.dimension):
            mine, step = np.flatnonzero(axes == axis), (high - low) * np.eye(scene.dimension)[axis]
            starts = low + np.insert(numbers[mine, :-2], axis, 0.0, axis=1) * (high - low)
            for surface in scene.surfaces:
                lines, steps = surface.crossings(starts, step)
                points = starts[lines] + steps[:, None] * step
                found.append((mine[lines], points, surface.gradient(points, scene.size)))
            if scene.facets:
                lines, points, normals = scene.facets.crossings(starts, axis)
                found.append((mine[lines], points, normals))
        lines, points, normals = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((points.sum(axis=1), lines))
        lines, points, normals = lines[order], points[order], normals[order]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        step = 4 * normals * (np.abs(normals) @ scene.rounding)[:, None]
        behind, ahead = (scene.classify(points + sign * step) != OUTSIDE for sign in (-1, 1))
        keep = (behind != ahead) & (numbers[lines, -1] * np.abs(normals).sum(axis=1) < 1)
        keep[1:] &= (lines[1:] != lines[:-1]) | (np.abs(np.diff(points, axis=0)) > 4 * scene.rounding).any(
            axis=1
        )
        return wanted(_unweighted(points, np.where(behind[:, None], normals, -normals))[keep])

    return _accepted(count, attempt)
