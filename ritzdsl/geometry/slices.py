"""Quadrature in space: a Gauss rule along one axis, over the plane rules of the slices across it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import numpy as np

from ritzdsl.geometry.edges import edges_of
from ritzdsl.geometry.measure import Measure, gauss, with_axis, without_axis
from ritzdsl.geometry.roots import distinct
from ritzdsl.geometry.scene import Cut, Scene
from ritzdsl.geometry.spacing import Stretch, gauss_count
from ritzdsl.geometry.surfaces import Plane
from ritzdsl.geometry.sweep import sweep
from ritzdsl.geometry.turning import turning_points

# A surface that is nearly parallel to a slice has its trace there blurred by this many roundings.
GRAZING = 256
TAIL = 1e-6  # the last Legendre terms of a slab's measures; the rule's error is about the square of this
HALVINGS = 14


@dataclass(frozen=True)
class Plan:
    axis: int
    ends: list[float]  # of the slabs, within which all slices are alike
    branches: list[float]


def plan_slices(scene: Scene) -> Plan:
    """The axis with the fewest slabs, counting those that end near a branch point as more."""
    best, least = None, np.inf
    for axis in sorted(range(3), key=lambda k: not _is_prism(scene, k)):
        low, high, rounding = scene.low[axis], scene.high[axis], scene.rounding[axis]
        positions, branches = (
            (scene.flats(axis), []) if _is_prism(scene, axis) else turning_points(scene, axis)
        )
        ends = distinct(positions, low, high, 4 * rounding).tolist()
        effort = sum(1 + 0.5 * bool(Stretch.over(*slab, branches, rounding).poles) for slab in pairwise(ends))
        if effort < least:
            best, least = Plan(axis, ends, branches), effort
        if least == 1 or _is_prism(scene, axis):
            break
    assert best
    return best


def _is_prism(scene: Scene, axis: int) -> bool:
    """Whether every surface runs along the axis, or is flat across it."""
    points = scene.low + (scene.high - scene.low) * np.random.default_rng(0).random((8, 3))
    normals = [s.gradient(points, scene.size) for s in scene.surfaces if getattr(s, "axis", None) != axis]
    if scene.facets:
        normals.append(scene.facets.normals[np.abs(scene.facets.normals[:, axis]) < 1])
    return not any(n[:, axis].any() for n in normals)


def stack_slices(scene: Scene, plan: Plan, order: tuple[int, ...], skins: bool) -> Cut:
    """The volumes, and the surfaces that are not flat across the plan's axis."""
    cut = Cut(whole=True)
    for start, stop in pairwise(plan.ends):
        _Slabs(scene, plan, order, skins, cut).add(start, stop)
    cut.whole &= len(cut.boxes) == 1
    for pair, parts in cut.skins.items():
        cut.skins[pair] = [_tilted(scene, plan.axis, Measure.join(parts))]
    return cut


@dataclass(frozen=True)
class _Slabs:
    scene: Scene
    plan: Plan
    order: tuple[int, ...]
    skins: bool
    cut: Cut

    def section(self, position: float) -> Scene:
        section = self.scene.section(self.plan.axis, position)
        return replace(section, rounding=GRAZING * section.rounding)

    def slice_at(self, position: float) -> Cut:
        order = self.order[: self.plan.axis] + self.order[self.plan.axis + 1 :]
        return sweep(self.section(position), order, self.skins)

    def motion(self, start: float, stop: float) -> float:
        """How far the slices' edges move through a slab, as a fraction of their extent."""
        marks = []
        for step in (1e-3, 0.4617, 1 - 1e-3):
            tiles = list(edges_of(self.section(start + step * (stop - start)), 0))
            arcs = [arc.at(np.linspace(0, 1, 3))[0] for edges in tiles for arc in edges.arcs]
            marks.append(np.sort(np.concatenate([e.segments.reshape(-1, 2) for e in tiles] + arcs), axis=0))
        if len({len(m) for m in marks}) > 1:
            return 1.0
        rounding = GRAZING * without_axis(self.scene.rounding, self.plan.axis)
        moves = np.ptp(marks, axis=0).max(axis=0, initial=0)
        return (
            float((moves / np.ptp(np.concatenate(marks), axis=0).clip(rounding)).max())
            if (moves > rounding).any()
            else 0.0
        )

    def add(self, start: float, stop: float, halvings: int = HALVINGS, size: float = 0.0) -> None:
        scene, axis = self.scene, self.plan.axis
        motion = 0.0 if _is_prism(scene, axis) else self.motion(start, stop)
        curved = motion and not all(isinstance(s, Plane) for s in scene.surfaces)
        stretch = Stretch.over(start, stop, self.plan.branches if curved else (), 4 * scene.rounding[axis])
        count = self.order[axis]
        if motion:
            share = max(motion, (stop - start) / (self.plan.ends[-1] - self.plan.ends[0]))
            count = gauss_count(
                2 * max(self.order) * np.arcsin(np.sqrt(min(2 * share, 1))), max(self.order) + 1
            )
        if curved:
            count = max(12, ceil(1.5 * count) + 4 if stretch.poles else count + 5)
        nodes, weights = gauss(count)
        anchors, offsets, rates = stretch(nodes)
        positions = (anchors + offsets).tolist()
        slices = [self.slice_at(x) for x in positions] if motion else [self.slice_at(positions[0])] * count
        if curved and halvings:
            tail, total = _roughness(scene, axis, slices, rates)
            size = max(size, total)
            if tail > (TAIL + 10 * GRAZING * (scene.rounding / (scene.high - scene.low)).max()) * size:
                for half in stretch.halves():
                    self.add(*half, halvings - 1, size)
                return
        for part, position, weight in zip(slices, positions, weights * rates, strict=True):
            self.cut.absorb(part, axis, position, weight)
            self.cut.whole &= part.whole
        for label in {label for part in slices for label in part.boxes}:
            low, high = _envelope(np.array([part.boxes[label] for part in slices if label in part.boxes]))
            low, high = with_axis(low, axis, start), with_axis(high, axis, stop)
            self.cut.add_box(label, np.maximum(low, scene.low), np.minimum(high, scene.high))


def _envelope(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box round the slices' boxes, and round those between them and out to the slab's ends."""
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    margins = np.ptp(boxes, axis=0) * min(1, 5 / len(boxes) ** 2)
    return low - margins[0], high + margins[1]


def _roughness(scene: Scene, axis: int, slices: Sequence[Cut], rates: np.ndarray) -> tuple[float, float]:
    """The last Legendre terms, and the size, of the slices' areas and first moments along a slab."""
    low, sides = without_axis(scene.low, axis), without_axis(scene.high - scene.low, axis)
    rows = np.zeros((len(slices), 3))
    for row, part in zip(rows, slices, strict=True):
        for rank, (_, parts) in enumerate(sorted(part.volumes.items()), 1):
            measure = Measure.join(parts)
            row += rank * measure.weights @ with_axis((measure.points - low) / sides, 0, 1.0)
    terms = legendre_terms(rows * rates[:, None])
    return float(terms[-2:].max()), float(terms[0, 0])


def legendre_terms(values: np.ndarray) -> np.ndarray:
    """The sizes of the Legendre coefficients of each column of values at Gauss points."""
    nodes, weights = gauss(len(values))
    basis = np.polynomial.legendre.legvander(2 * nodes - 1, len(nodes) - 1) * (2 * np.arange(len(nodes)) + 1)
    return np.abs(basis.T @ (values * weights[:, None]))


def _tilted(scene: Scene, axis: int, skin: Measure) -> Measure:
    """The measure and normals in space, from those in the slices and the nearest surface that fits them."""
    flat = skin.normals
    assert flat is not None
    best, normals = np.full(len(skin), np.inf), flat.copy()

    def offer(which: np.ndarray, distances: np.ndarray, candidates: np.ndarray) -> None:
        cosines = (candidates * flat[which]).sum(axis=1)
        fits = np.abs(cosines) > (1 - 1e-6) * np.linalg.norm(without_axis(candidates, axis), axis=1)
        closer = np.flatnonzero(fits & (distances < best[which]))
        closer = closer[np.argsort(-distances[closer])]
        best[which[closer]] = distances[closer]
        normals[which[closer]] = candidates[closer] * np.sign(cosines[closer, None])

    for surface in scene.surfaces:
        gradients = surface.gradient(skin.points, scene.size)
        lengths = np.linalg.norm(gradients, axis=1).clip(1e-300)
        offer(
            np.arange(len(skin)), np.abs(surface.level(skin.points)) / lengths, gradients / lengths[:, None]
        )
    if scene.facets:
        for point, facet, distances in scene.facets.close_to(skin.points, 4 * GRAZING * scene.rounding.max()):
            offer(point, distances, scene.facets.normals[facet])
    return Measure(skin.points, skin.weights / (normals * flat).sum(axis=1), normals)
