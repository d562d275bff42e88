"""Quadrature for a box that one sphere crosses. Its slices are known in closed form, and made all at once.

Coordinates here are those of the unit sphere: `a` across the slices, `b` along them and `c` upward.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from math import ceil, pi, sqrt

import numpy as np

from ritzdsl.geometry.measure import Measure, gauss
from ritzdsl.geometry.roots import distinct
from ritzdsl.geometry.scene import OUTSIDE, Cut, Scene
from ritzdsl.geometry.slices import HALVINGS, TAIL, legendre_terms
from ritzdsl.geometry.spacing import Stretch, gauss_count, waves
from ritzdsl.geometry.surfaces import Quadric

Frame = tuple[np.ndarray, np.ndarray]
End = tuple[np.ndarray, np.ndarray]  # in each slice, a position `b` and the circle's height there


def lone_sphere(scene: Scene) -> tuple[np.ndarray, float] | None:
    """The centre and radius, if a sphere is all that the scene holds."""
    surface = scene.surfaces[0] if len(scene.surfaces) == 1 and not scene.facets else None
    if not isinstance(surface, Quadric) or not surface.ellipse:
        return None
    matrix, (centre, axes) = surface.arrays[0], surface.ellipse
    return (centre, float(np.linalg.norm(axes[0]))) if (matrix == matrix[0, 0] * np.eye(3)).all() else None


def cut_by_sphere(scene: Scene, centre: np.ndarray, radius: float, order: int, skins: bool) -> Cut:
    ends, rounding = (np.array([scene.low, scene.high]) - centre) / radius, 4 * scene.rounding.max() / radius
    ends = np.where((np.abs(ends - ends.round()) < rounding) & (np.abs(ends) < 1.5), ends.round(), ends)
    nearest, furthest = np.clip(0, *ends), ends[np.abs(ends).argmax(axis=0), range(3)]
    least, most = np.linalg.norm(nearest), np.linalg.norm(furthest)
    if least > 1 - rounding or most < 1 + rounding:
        return Cut.undivided(scene)
    probes = np.array([nearest, furthest])
    inward = 0.25 * min(1, min(1 - least, most - 1) / np.linalg.norm(ends[1] - ends[0]))
    labels = scene.classify(centre + radius * (probes + inward * (ends.mean(axis=0) - probes))).tolist()
    if labels[0] == labels[1]:
        return Cut.undivided(scene)

    steepest = np.argsort(np.abs(ends.mean(axis=0))).tolist()
    options = [[a, *(k for k in steepest if k != a)] for a in steepest]
    axes = min(options, key=lambda axes: len(_slab_ends(ends[:, axes], rounding)))
    frames = _frames(ends, nearest, furthest)
    solid = _Solid(ends[:, axes], [(low[axes], high[axes]) for low, high in frames], order, rounding)
    cut, back = Cut(), np.argsort(axes)
    for side, points, weights in solid.parts([label != OUTSIDE for label in labels]):
        unit, kept = points.reshape(-1, 3)[:, back], weights.ravel() > 0
        measure = Measure(np.clip(centre + radius * unit, scene.low, scene.high), weights.ravel() * radius**2)
        if side is not None:
            cut.add_volume(labels[side], measure[kept].scaled(radius))
        elif skins:
            cut.add_skin(labels[0], labels[1], measure.facing(unit)[kept])
    for label, frame in zip(labels, frames, strict=True):
        if label in cut.volumes:
            cut.add_box(label, *np.clip(centre + radius * np.array(frame), scene.low, scene.high))
    return cut


def _frames(ends: np.ndarray, nearest: np.ndarray, furthest: np.ndarray) -> list[Frame]:
    """The bounds of the box's part inside the sphere, and of its part outside."""
    reach, gap = (np.sqrt((1 - point @ point + point**2).clip(0)) for point in (nearest, furthest))
    low, high = np.where(np.abs(ends) <= gap, [gap, -gap], ends)
    return [(np.maximum(ends[0], -reach), np.minimum(ends[1], reach)), (low, high)]


def _levels(low: float, high: float) -> set[float]:
    """Along an axis, the distances from the centre at which the circles meet a side or turn."""
    return {abs(low), abs(high), abs(min(max(0.0, low), high))}


def _crossings(places: Iterator[tuple[float, float]]) -> list[float]:
    return [sign * sqrt(1 - b * b - c * c) for b, c in places if b * b + c * c <= 1 for sign in (-1, 1)]


def _slab_ends(ends: np.ndarray, rounding: float) -> list[float]:
    found = _crossings(product(_levels(*ends[:, 1]), _levels(*ends[:, 2])))
    return distinct(found, ends[0, 0], ends[1, 0], rounding).tolist()


def _count(order: int, turn: float) -> int:
    """The Gauss points along something that turns through this angle."""
    return ceil(max(order * (1 + 0.6 * turn / pi) + 2, 9 + 8 * turn / pi))


@dataclass(frozen=True)
class _Solid:
    ends: np.ndarray  # (2, 3)
    frames: list[Frame]
    order: int
    rounding: float

    def parts(self, wanted: list[bool]) -> Iterator[tuple[int | None, np.ndarray, np.ndarray]]:
        """Points and weights: inside the sphere (0) and outside it (1) if wanted, and on it (None)."""
        for start, stop in pairwise(_slab_ends(self.ends, self.rounding)):
            for a, radii, thickness in self._slabs(start, stop):
                for b, heights, weights, arcs in self._columns(radii):
                    weights, arcs = weights * thickness[:, None], arcs * thickness[:, None]
                    yield from self._stacked(a[:, None], b, heights, weights, arcs, wanted)

    def _slabs(
        self, start: float, stop: float, halvings: int = HALVINGS
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The slices' positions, their circles' radii and their weights."""
        middle = np.array([sqrt(max(0, 1 - ((start + stop) / 2) ** 2))])
        curved = any(signs for *_, signs in self._intervals(middle))
        touching = _crossings((x, 0.0) for x in (0, *self.ends[:, 1:].ravel())) if curved else []
        stretch = Stretch.over(start, stop, touching, self.rounding)
        poles = sum(pole in (stretch.low, stretch.high) for pole in stretch.poles or ())
        count = _count(self.order, pi / 2 * max(poles, 1 if stretch.poles else 0.3)) if curved else self.order
        nodes, weights = gauss(count)
        anchors, offsets, rates = stretch(nodes)
        radii = np.sqrt(((1 - anchors - offsets) * (1 + anchors + offsets)).clip(0))
        if curved and halvings:
            turns = sum(
                np.arctan2(*last) - np.arctan2(*first)
                for first, last, signs in self._intervals(radii)
                if signs
            )
            terms = legendre_terms((turns * rates)[:, None] * np.column_stack([radii**0, radii]))
            sides = np.ptp(self.ends, axis=0).clip(max=2)
            if terms[-2:].max() > (TAIL + 1e3 * self.rounding / sides.min()) * sides[0] * sides[1:].min():
                for half in stretch.halves():
                    yield from self._slabs(*half, halvings - 1)
                return
        yield anchors + offsets, radii, weights * rates

    def _intervals(self, radii: np.ndarray) -> Iterator[tuple[End, End, list[int]]]:
        """The stretches of `b` between changes, each with the halves of the circle that cross it."""
        (low, floor), (high, ceiling), middle = *self.ends[:, 1:], len(radii) // 2

        def other(x: float) -> np.ndarray:
            return np.sqrt(((radii - x) * (radii + x)).clip(0))

        marks = [
            (s * other(c), c + 0 * radii)
            for c in _levels(floor, ceiling)
            if c < radii[middle]
            for s in (-1, 1)
        ]
        marks = sorted((mark for mark in marks if low < mark[0][middle] < high), key=lambda m: m[0][middle])
        for first, last in pairwise([(low + 0 * radii, other(low)), *marks, (high + 0 * radii, other(high))]):
            height = other(first[0][middle] + 0.4617 * (last[0] - first[0])[middle])[middle]
            yield first, last, [sign for sign in (-1, 1) if height and floor < sign * height < ceiling]

    def _columns(
        self, radii: np.ndarray
    ) -> Iterator[tuple[np.ndarray, list[np.ndarray], np.ndarray, np.ndarray]]:
        """Arrays (slices, columns): `b`, the sphere's heights, and the weights in `b` and in angle."""
        for first, last, signs in self._intervals(radii):
            if signs:
                start, turn = np.arctan2(*first)[:, None], (np.arctan2(*last) - np.arctan2(*first))[:, None]
                nodes, weights = gauss(_count(self.order, turn.max()))
                b, c = (radii[:, None] * wave(start + turn * nodes) for wave in (np.sin, np.cos))
                yield b, [sign * c for sign in signs], c * turn * weights, turn * weights
            else:
                (nodes, weights), width = gauss(self.order), (last[0] - first[0])[:, None]
                yield first[0][:, None] + width * nodes, [], width * weights, width * 0

    def _stacked(
        self,
        a: np.ndarray,
        b: np.ndarray,
        heights: list[np.ndarray],
        weights: np.ndarray,
        arcs: np.ndarray,
        wanted: list[bool],
    ) -> Iterator[tuple[int | None, np.ndarray, np.ndarray]]:
        for c in heights:
            yield None, np.stack(np.broadcast_arrays(a, b, c), axis=-1), arcs
        for floor, ceiling in pairwise([self.ends[0, 2] + 0 * b, *heights, self.ends[1, 2] + 0 * b]):
            side = int(np.median(a**2 + b**2 + (floor + 0.4617 * (ceiling - floor)) ** 2) > 1)
            if wanted[side]:
                low, high = self.frames[side]
                frequency = waves(self.order, floor.min(), ceiling.max(), low[2], high[2])
                (nodes, upward), span = (
                    gauss(gauss_count(frequency, self.order)),
                    (ceiling - floor)[..., None],
                )
                points = np.broadcast_arrays(a[..., None], b[..., None], floor[..., None] + span * nodes)
                yield side, np.stack(points, axis=-1), weights[..., None].clip(0) * span * upward
