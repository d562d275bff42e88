"""A shape as the place where a problem is posed: its materials, its measures, and its pieces in a box."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise, product
from math import pi

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry import features, sampling
from ritzdsl.geometry.cuts import cut_box, face
from ritzdsl.geometry.facets import Facets
from ritzdsl.geometry.features import Corner, Polyline
from ritzdsl.geometry.measure import Measure
from ritzdsl.geometry.polytopes import Mesh
from ritzdsl.geometry.roots import EPSILON, distinct
from ritzdsl.geometry.rounds import ellipsoid_area_ratio, log_ball_volume, round_skin, round_volume
from ritzdsl.geometry.scene import OUTSIDE, Pair, Scene
from ritzdsl.geometry.shapes import Ball, Box, Combination, HalfSpace, Round, Shape
from ritzdsl.geometry.surfaces import Array, Plane, freeze, literal

Order = int | Sequence[int]
BATCH = 1 << 14
MOST_CROSSED_BREAKS = 12
LABEL_MODULUS = 10**15 + 37  # a prime: the first 50 regions each own a bit of the label, the rest a hash


@dataclass(frozen=True, eq=False)
class Piece:
    """The part of a box that one material fills."""

    label: int
    low: np.ndarray
    high: np.ndarray
    whole: bool  # it fills the box, and `volume` is the tensor Gauss rule in C order
    volume: Measure
    boundary: Measure
    interfaces: dict[int, Measure]  # by the other material's label


@dataclass(frozen=True, repr=False)
class Domain:
    """Data may jump at each (axis, value) of `breaks`, and at the edge of each of the `regions`."""

    shape: Shape
    breaks: tuple[tuple[int, float], ...] = ()
    regions: tuple[Shape, ...] = ()
    periodic: tuple[int, ...] = ()
    radial: int | None = None

    def __post_init__(self) -> None:
        breaks = tuple(sorted({(int(axis), float(value)) for axis, value in self.breaks}))
        freeze(self, breaks=breaks, regions=tuple(dict.fromkeys(self.regions)), periodic=tuple(self.periodic))
        if self._bounds is None:
            raise refusal(
                "the domain is empty", remedy="check that what is cut away or intersected leaves something"
            )

    def __repr__(self) -> str:
        stated = (f.name for f in fields(self)[1:] if getattr(self, f.name) != f.default)
        return (
            f"Domain({', '.join([repr(self.shape), *(f'{n}={literal(getattr(self, n))}' for n in stated)])})"
        )

    def with_regions(self, *shapes: Shape) -> "Domain":
        return replace(self, regions=self.regions + shapes)

    # Size and place

    @cached_property
    def _bounds(self) -> np.ndarray | None:
        if self.shape.bounds is None:
            raise refusal("the domain is unbounded", remedy="intersect it with a box")
        low, high = bounds = np.array(self.shape.bounds)
        if not isinstance(self.shape, Combination):
            return bounds
        if len(low) > 3:
            raise refusal(
                "shapes can be combined in up to three dimensions", remedy="use one box or one ball"
            )
        if (low >= high).any():
            return None
        scene = self._scene(low, high, regions=False)
        extents = [features.extent(scene, axis) for axis in range(len(low))]
        return np.array(extents).T.copy() if all(extents) else None

    @property
    def low(self) -> np.ndarray:
        return np.array(self._bounds)[0]

    @property
    def high(self) -> np.ndarray:
        return np.array(self._bounds)[1]

    @cached_property
    def dimension(self) -> int:
        return len(self.low)

    @cached_property
    def size(self) -> float:
        """The longest side of the bounding box."""
        return float((self.high - self.low).max())

    @property
    def is_box(self) -> bool:
        return isinstance(self.shape, Box) or (
            self.dimension == 1 and not isinstance(self.shape, Combination)
        )

    @cached_property
    def _rounding(self) -> np.ndarray:
        """Along each axis, how far apart two places must be for the shapes' arithmetic to tell them apart."""
        leaves = (leaf for shape in (self.shape, *self.regions) for leaf in shape.leaves())
        boxes = [
            self.shape.bounds,
            *(leaf.bounds for leaf in leaves if leaf.bounds and not isinstance(leaf, Box)),
        ]
        return 32 * EPSILON * np.abs(np.array(boxes)).max(axis=(0, 1))

    @cached_property
    def tolerance(self) -> float:
        """How far a point may be from the boundary and count as on it."""
        return float(1e-11 * (self.high - self.low).min() + 4 * self._rounding.max())

    @cached_property
    def groups(self) -> Mapping[str, Facets]:
        """The named groups of boundary facets of the meshes that it is made from."""
        meshes = [leaf for leaf in self.shape.leaves() if isinstance(leaf, Mesh)]
        return {
            name: Facets(np.concatenate([m.groups[name].corners for m in meshes if name in m.groups]))
            for mesh in meshes
            for name in mesh.groups
        }

    def contains(self, points: np.ndarray, tolerance: float | None = None) -> np.ndarray:
        """Whether each of the points (..., d) is inside, or within about `tolerance` of the boundary."""
        slack = 100 * self.tolerance if tolerance is None else max(tolerance, self.tolerance)
        flat = np.asarray(points, dtype=float).reshape(-1, self.dimension)
        # Column-major batches that fit the cache are several times quicker for shapes of many parts.
        batches = (np.asfortranarray(flat[k : k + BATCH]) for k in range(0, len(flat) or 1, BATCH))
        return np.concatenate([self._holds(batch, slack) for batch in batches]).reshape(np.shape(points)[:-1])

    def _holds(self, points: np.ndarray, slack: float) -> np.ndarray:
        inside = self.shape.contains(points, slack)
        if isinstance(self.shape, Combination):
            # Where a cut runs along an edge, slack leaves a film with nothing of the domain beside it.
            doubtful = inside & ~self.shape.contains(points, -slack)
            around = (
                10 * slack * np.random.default_rng(0).normal(size=(40 * self.dimension**2, self.dimension))
            )
            inside[doubtful] = self.shape.contains(points[doubtful][:, None] + around).any(axis=1)
        return inside

    def labels(self, points: Array) -> Array:
        """A number for each point's material: the same where the points are in the same regions."""
        return _labels(self._marks, points)

    @cached_property
    def _marks(self) -> list[tuple[int, Shape]]:
        return [(pow(2, k, LABEL_MODULUS), region) for k, region in enumerate(self.regions)]

    @cached_property
    def _span(self) -> float:
        """Like `size`, but known before the tight bounds are."""
        return float(np.ptp(np.array(self.shape.bounds), axis=0).max())

    def _scene(self, low: np.ndarray, high: np.ndarray, regions: bool = True) -> Scene:
        reach = (low - 4 * self._rounding).tolist(), (high + 4 * self._rounding).tolist()
        shape = self.shape.near(*reach)
        marks = [(mark, near) for mark, r in (self._marks if regions else ()) if (near := r.near(*reach))]

        def classify(points: np.ndarray) -> np.ndarray:
            inside = shape.contains(points) if shape else False
            return np.where(inside, _labels(marks, points), OUTSIDE)

        shapes = [shape, *(region for _, region in marks)] if shape else []

        return Scene(low, high, self._rounding, self._span, classify).holding(
            s for m in shapes for s in m.surfaces
        )

    def _surroundings(self, regions: bool = True) -> Scene:
        margin = (self.high - self.low) / 61
        return self._scene(self.low - margin, self.high + margin, regions)

    # Quadrature

    def _revolved(self, measure: Measure) -> Measure:
        if self.radial is None:
            return measure
        return measure.scaled(2 * pi * np.abs(measure.points[:, self.radial]))

    def _not_periodic(self, boundary: Measure) -> Measure:
        for axis in self.periodic:
            gaps = np.abs(boundary.points[:, axis, None] - [self.low[axis], self.high[axis]]).min(axis=1)
            boundary = boundary[gaps > self._rounding[axis]]
        return boundary

    def _orders(self, order: Order) -> tuple[int, ...]:
        return tuple(np.broadcast_to(order, self.dimension).tolist())

    def pieces(self, low: Array, high: Array, order: Sequence[int]) -> list[Piece]:
        """One piece for each material in a box, with rules for degree `2 order - 1`.

        That is the degree along each axis in a whole piece, and the total degree in a cut one.
        """
        low, high = np.array(low, dtype=float), np.array(high, dtype=float)
        if self._polar and (low <= self.low).all() and (high >= self.high).all():
            volume, skin = round_volume(self._polar, max(order)), round_skin(self._polar, max(order))
            return [Piece(0, self.low, self.high, False, volume, skin, {})]
        cut = cut_box(self._scene(low, high), tuple(order))
        skins = {pair: self._revolved(Measure.join(parts)) for pair, parts in cut.skins.items()}
        pieces = []
        for label, parts in sorted(cut.volumes.items()):
            boundary = self._not_periodic(
                skins.get((label, OUTSIDE)) or Measure.empty(len(low), oriented=True)
            )
            interfaces = {b: skin for (a, b), skin in skins.items() if a == label and b in cut.volumes}
            interfaces |= {
                a: skin.flipped() for (a, b), skin in skins.items() if b == label and a in cut.volumes
            }
            volume = self._revolved(Measure.join(parts))
            pieces.append(Piece(label, *cut.boxes[label], cut.whole, volume, boundary, interfaces))
        return pieces

    def wall(
        self,
        axis: int,
        position: float,
        low: Array,
        high: Array,
        order: Sequence[int],
        across: float | None = None,
    ) -> dict[Pair, Measure]:
        """The part of a flat face that has the domain on both sides, by the labels below and above it.

        For a periodic pair, below is the side at the greater of `position` and `across`. The points lie at
        `position`, and the normals point up the axis.
        """
        low, high = np.array(low, dtype=float), np.array(high, dtype=float)
        low[axis], high[axis] = sorted((position, position if across is None else across))
        found = face(self._scene(low, high), axis, high[axis], low[axis], tuple(order))
        for measure in found.values():
            measure.points[:, axis] = position
        return {pair: self._revolved(measure) for pair, measure in found.items() if OUTSIDE not in pair}

    def _tiles(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The bounding box, split at the breaks; beyond three dimensions, at the regions' faces too."""
        scene = self._scene(self.low, self.high)
        edges = []
        for k in range(self.dimension):
            values = [v for axis, v in self.breaks if axis == k] + (
                scene.flats(k) if self.dimension > 3 else []
            )
            edges.append(pairwise(distinct(values, scene.low[k], scene.high[k], self._rounding[k])))
        for intervals in product(*edges):
            yield np.array(intervals)[:, 0], np.array(intervals)[:, 1]

    @property
    def _round(self) -> Round | None:

        return self.shape if isinstance(self.shape, Round) and self.dimension > 1 else None

    @cached_property
    def _polar(self) -> Round | None:
        """The shape, if polar rules suit it. Beyond three dimensions there are no others."""
        if not self._round or self.dimension > 3:
            return self._round
        divided = self.breaks or self.regions or self.radial is not None
        return None if divided or max(self._round.semi_axes) > 2 * min(self._round.semi_axes) else self._round

    def quadrature(self, order: Order) -> Measure:
        orders = self._orders(order)
        if self._polar:
            return round_volume(self._polar, max(orders))
        cuts = [cut_box(self._scene(*tile), orders, skins=False) for tile in self._tiles()]
        return self._revolved(
            Measure.join([m for cut in cuts for parts in cut.volumes.values() for m in parts])
        )

    def boundary_quadrature(self, order: Order) -> Measure:
        orders = self._orders(order)
        if self._polar:
            return round_skin(self._polar, max(orders))
        return Measure.join(
            [piece.boundary for tile in self._tiles() for piece in self.pieces(*tile, orders)]
        )

    @cached_property
    def volume(self) -> float:
        if self.radial is None and isinstance(self.shape, Box):
            return float(np.prod(self.high - self.low))
        if self.radial is None and self._round:
            return float(np.exp(log_ball_volume(self.dimension) + np.log(self._round.semi_axes).sum()))
        return float(sum(piece.volume.weights.sum() for piece in self._undivided))

    @cached_property
    def area(self) -> float:
        """The measure of the boundary, periodic faces aside."""
        if self.radial is None and isinstance(self.shape, Box):
            return float(2 * self.volume * np.delete(1 / (self.high - self.low), list(self.periodic)).sum())
        if self.radial is None and isinstance(self.shape, Ball):
            return self.volume * self.dimension / self.shape.radius
        if self._round and self.dimension > 3:
            return self.volume * ellipsoid_area_ratio(self._round)
        return float(sum(piece.boundary.weights.sum() for piece in self._undivided))

    @cached_property
    def _undivided(self) -> list[Piece]:
        return replace(self, breaks=(), regions=()).pieces(self.low, self.high, self._orders(2))

    # Random points

    @cached_property
    def _flat(self) -> "Domain":
        return self if self.radial is None else replace(self, radial=None)

    def sample(self, count: int, seed: int = 0, kind: str = "uniform") -> Measure:
        """Independent (`uniform`) or quasi-random (`sobol`) points. A larger sample extends a smaller one."""
        draw = sampling.stream(self.dimension + bool(self._round), [seed, 0], kind)
        if self.is_box:
            points = sampling.in_box(self.low, self.high, count, draw)
        elif self._round:
            points = sampling.in_round(self._round, count, draw)
        else:
            points = sampling.in_scene(self._scene(self.low, self.high, regions=False), count, draw)
        return self._revolved(points.scaled(self._flat.volume / max(count, 1)))

    def sample_boundary(self, count: int, seed: int = 0, kind: str = "uniform") -> Measure:
        draw = sampling.stream(self.dimension + 1, [seed, 1], kind)
        if self.is_box and len(self.periodic) == self.dimension:
            return Measure.empty(self.dimension, oriented=True)
        if self.is_box:
            points = sampling.on_box(self.low, self.high, self.periodic, count, draw)
        elif self._round:
            points = sampling.on_round(self._round, count, draw)
        else:
            scene = self._scene(self.low, self.high, regions=False)
            points = sampling.on_scene(scene, count, draw, self._not_periodic)
        return self._revolved(points.scaled(self._flat.area / max(count, 1)))

    # Features

    @cached_property
    def corners(self) -> list[Corner]:
        """In the plane, where the boundary or an interface turns or branches. In space, re-entrant edges."""
        if self.dimension == 3:
            return features.reentrant_edges(self._surroundings(regions=False))
        if self.dimension != 2:
            return []
        # Where a break meets a slanted or curved edge, a condition or a material may change.
        crossed = (self.regions or not self.is_box) and len(self.breaks) <= MOST_CROSSED_BREAKS
        sides = (HalfSpace(Plane.at(axis, value, 2)) for axis, value in self.breaks if crossed)
        return features.plane_corners(self.with_regions(*sides)._surroundings())

    def planes(self) -> list[tuple[int, float]]:
        """The (axis, value) of the shape's flat faces that are at right angles to an axis, inside its box."""
        if self.is_box or self._round:
            return []
        scene, order = self._scene(self.low, self.high, regions=False), (1,) * self.dimension
        return [
            (axis, value)
            for axis, ends in enumerate(zip(self.low, self.high, self._rounding, strict=True))
            for value in distinct(scene.flats(axis), *ends)[1:-1].tolist()
            if any(OUTSIDE in pair for pair in face(scene, axis, value, value, order))
        ]

    def outline(self, count: int = 65) -> list[Polyline]:
        """The edges of a plane domain and of its materials, with `count` points on each."""
        return features.outline(self._surroundings(), count)


def _labels(marks: Sequence[tuple[int, Shape]], points: Array) -> Array:
    nothing = points.__array_namespace__().zeros(points.shape[:-1], dtype=int)
    return sum((mark * region.contains(points) for mark, region in marks), nothing)
