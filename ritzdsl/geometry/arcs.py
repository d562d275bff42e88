"""Curves in the plane, as graphs of a height over one axis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import copysign, inf, sqrt

import numpy as np

from ritzdsl.geometry.measure import with_axis
from ritzdsl.geometry.roots import EPSILON, bracketed_roots, distinct, quadratic_roots, smooth_roots
from ritzdsl.geometry.scene import Scene
from ritzdsl.geometry.segments import along
from ritzdsl.geometry.spacing import Stretch
from ritzdsl.geometry.surfaces import Quadric, Surface, grid

Values = np.ndarray


class Graph(ABC):
    axis: int
    branches: tuple[float, ...] = ()  # where the height behaves as a square root

    @abstractmethod
    def heights(self, anchors: Values, offsets: Values) -> tuple[Values, Values]:
        """The heights and slopes at the positions `anchors + offsets`."""

    def points(self, anchors: Values, offsets: Values) -> tuple[np.ndarray, np.ndarray]:
        """The points, and normals towards greater height whose length is that of the curve per position."""
        heights, slopes = self.heights(anchors, offsets)
        points = with_axis(heights[:, None], self.axis, anchors + offsets)
        return points, with_axis(-slopes[:, None], 1 - self.axis, 1.0)


@dataclass(frozen=True)
class Line(Graph):
    axis: int
    position: float
    height: float
    slope: float

    def heights(self, anchors: Values, offsets: Values) -> tuple[Values, Values]:
        return self.height + self.slope * (anchors - self.position + offsets), np.full_like(
            offsets, self.slope
        )


class Conic(Graph):
    """One root y of `a y^2 + (b0 + b1 x) y + (c0 + c1 x + c2 x^2)`, measured from the quadric's origin."""

    def __init__(self, quadric: Quadric, axis: int, sign: int, tolerance: float) -> None:
        up, matrix = 1 - axis, quadric.matrix
        self.axis, self.sign, self.tolerance = axis, sign, tolerance
        self.origin = quadric.origin[axis], quadric.origin[up]
        self.a, self.b = matrix[up][up], (quadric.linear[up], 2 * matrix[axis][up])
        self.c = quadric.constant, quadric.linear[axis], matrix[axis][axis]
        (b0, b1), (c0, c1, c2), a = self.b, self.c, 4 * self.a
        p0, p1, p2 = b0 * b0 - a * c0, 2 * b0 * b1 - a * c1, b1 * b1 - a * c2
        p2 *= abs(p2) > 8 * EPSILON * b1 * b1
        self.discriminant, roots = (p0, p1, p2), []
        if a and p1 * p1 > 4 * p0 * p2:
            q = -(p1 + copysign(sqrt(p1 * p1 - 4 * p0 * p2), p1)) / 2
            roots = [p0 / q, q / p2] if p2 else [p0 / q]
        self.branches = tuple(self.origin[0] + root for root in roots)

    def heights(self, anchors: Values, offsets: Values) -> tuple[Values, Values]:
        x, (b0, b1), (c0, c1, c2) = anchors - self.origin[0] + offsets, self.b, self.c
        p0, p1, p2 = self.discriminant
        discriminant = (p2 or p1) if self.branches else p0 + x * (p1 + x * p2)
        for branch in self.branches:
            gaps = anchors - branch
            discriminant = discriminant * (gaps * (np.abs(gaps) > self.tolerance) + offsets)
        b = b0 + b1 * x
        with np.errstate(all="ignore"):
            root = self.sign * np.sqrt(discriminant)
            y = np.where(b * root > 0, -2 * (c0 + x * (c1 + x * c2)) / (b + root), (root - b) / (2 * self.a))
            return self.origin[1] + y, -(b1 * y + c1 + 2 * c2 * x) / root


@dataclass(frozen=True, eq=False)
class Contour(Graph):
    """The zero of an implicit function that changes sign once across the scene's box."""

    surface: Surface
    scene: Scene
    axis: int

    def heights(self, anchors: Values, offsets: Values) -> tuple[Values, Values]:
        x, up = anchors + offsets, 1 - self.axis
        ends = (np.full_like(x, end[up]) for end in (self.scene.low, self.scene.high))
        y = bracketed_roots(lambda y: self.surface.level(with_axis(x[:, None], up, y)), *ends)
        gradient = self.surface.gradient(with_axis(x[:, None], up, y), self.scene.size)
        with np.errstate(all="ignore"):
            return y, np.nan_to_num(-gradient[:, self.axis] / gradient[:, up], posinf=0, neginf=0)


@dataclass(frozen=True, eq=False)
class Arc:
    """A surface's graph between two positions."""

    surface: Surface
    graph: Graph
    low: float
    high: float
    tolerance: float

    @cached_property
    def stretch(self) -> Stretch:
        return Stretch.over(self.low, self.high, self.graph.branches, self.tolerance)

    def at(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points at these fractions of the way along, and unit normals towards greater height."""
        points, normals = self.graph.points(*self.stretch(np.clip(steps, 1e-15, 1 - 1e-15))[:2])
        return points, normals / np.hypot(normals[:, :1], normals[:, 1:])


def roots_along(surface: Surface, start: np.ndarray, run: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """The fractions of a segment at which a surface crosses or touches it."""
    return smooth_roots(lambda steps: surface.level(start + steps[:, None] * run), noise)


def line_crossings(surface: Surface, segments: np.ndarray, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Each segment, and fraction of it, where a curve crosses or touches it."""
    runs = segments[:, 1] - segments[:, 0]
    if not isinstance(surface, Quadric):
        noise = np.nan_to_num(np.abs(surface.gradient(segments[:, 0], scene.size))) @ scene.rounding
        found = [roots_along(surface, *line) for line in zip(segments[:, 0], runs, noise, strict=True)]
        return np.repeat(np.arange(len(found)), [len(f) for f in found]), np.concatenate([[], *found])
    bends = (runs @ surface.arrays[0] * runs).sum(axis=1)
    with np.errstate(all="ignore"):
        # Solved from each line's turning point, where a small conic loses no digits.
        turns = -(surface.gradient(segments[:, 0], 0) * runs).sum(axis=1) / (2 * bends)
        bases = np.fmin(np.fmax(turns, 0), 1)
    points = along(segments, bases)
    gradients, levels = surface.gradient(points, 0), surface.level(points)
    levels *= np.abs(levels) > np.abs(gradients) @ scene.rounding
    steps = np.stack(quadratic_roots(bends, (gradients * runs).sum(axis=1), levels), axis=1)
    steps[levels == 0, 1] = 0
    steps += bases[:, None]
    lines, which = np.nonzero((steps >= 0) & (steps <= 1))
    return lines, steps[lines, which]


def arcs_of(surface: Surface, scene: Scene, axis: int) -> list[Arc]:
    """The parts of a curve that are in the scene's box."""
    up, tolerance = 1 - axis, float(scene.rounding[axis])
    low, high = scene.low.tolist(), scene.high.tolist()
    sides = np.array([[low, high], [low, high]])
    sides[0, :, up], sides[1, :, up] = low[up], high[up]
    positions = low[axis] + line_crossings(surface, sides, scene)[1] * (high[axis] - low[axis])
    if not isinstance(surface, Quadric):
        ends = distinct(positions, low[axis], high[axis], tolerance)
        middles = (ends[1:] + ends[:-1])[:, None] / 2
        below, above = (surface.level(with_axis(middles, up, y)) <= 0 for y in (low[up], high[up]))
        contour = Contour(surface, scene, axis)
        return [
            Arc(surface, contour, ends[k], ends[k + 1], tolerance) for k in np.flatnonzero(below != above)
        ]
    conics = [Conic(surface, axis, sign, tolerance) for sign in (-1, 1)]
    ends = distinct(np.concatenate([positions, conics[0].branches]), low[axis], high[axis], tolerance)
    arcs: list[Arc] = []
    for conic in conics:
        heights = conic.heights(ends[:-1], (ends[1:] - ends[:-1]) / 2)[0]
        inside = (heights >= low[up]) & (heights <= high[up])
        spans = zip(pairwise(ends.tolist()), inside, strict=True)
        arcs += [Arc(surface, conic, *span, tolerance) for span, keep in spans if keep]
    return arcs


def steepness(surface: Surface, scene: Scene, axis: int) -> float:
    """An implicit curve's greatest slope over an axis, with the box as a square; infinite if no graph."""
    values = surface.level(grid(scene.low, scene.high, 25))
    values = values.T if axis else values
    runs, rises = np.gradient(values)
    near = np.abs(values) <= 1.5 * (np.abs(runs) + np.abs(rises))
    if not near.any():
        return 0.0
    if (np.diff(values <= 0, axis=1).sum(axis=1) > 1).any() or rises[near].min() <= 0 <= rises[near].max():
        return inf
    return float(np.abs(runs[near] / rises[near]).max())
