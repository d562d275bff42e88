"""The set that patches cover: the domain in space, times the intervals of any further axes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Ball, Corner, Cylinder, Domain, Ellipse, Measure, Piece
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.system import System


@dataclass(frozen=True, eq=False)
class Region:
    system: System
    marching: bool  # time is stepped through, and is then no axis of the patches

    @property
    def domain(self) -> Domain | None:
        return self.system.domain

    @cached_property
    def space(self) -> int:
        return self.system.dimension

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """The system's axes that the patches span."""
        return tuple(
            a for a in range(len(self.system.coordinates)) if not (self.marching and a == self.space)
        )

    @cached_property
    def coupled(self) -> int:
        """How many leading axes the equations differentiate along. The rest are parameters."""
        return len(self.axes) - len(self.system.parameters)

    @cached_property
    def bounds(self) -> np.ndarray:
        return self.system.bounds[list(self.axes)]

    @cached_property
    def extent(self) -> np.ndarray:
        return self.bounds[:, 1] - self.bounds[:, 0]

    @cached_property
    def grain(self) -> np.ndarray:
        """Along each axis, a distance that rounding cannot hide and that no datum notices."""
        return 1e-13 * self.extent + 1e-14 * np.abs(self.bounds).max(axis=1, initial=0)

    def nudged(self, points: np.ndarray, normals: np.ndarray, shared: np.ndarray, reach: float) -> np.ndarray:
        """Surface points moved just inside their patch, where data that jump there take the right side.

        Steep boundary data notice the move, so on a flat boundary it is only the last bits, and the
        verifier's `reach` differs from the solver's.
        """
        flat = ~shared & (np.count_nonzero(normals, axis=1) == 1)
        grain = np.where(flat[:, None], 3e-16 * np.abs(points) + 1e-22 * self.extent, self.grain)
        return points - reach * normals * (np.abs(normals) * grain).sum(axis=1, keepdims=True)

    @property
    def periodic(self) -> tuple[int, ...]:
        return self.domain.periodic if self.domain else ()

    @cached_property
    def corners(self) -> list[Corner]:
        return self.domain.corners if self.domain and self.space == 2 else []

    @cached_property
    def rounds(self) -> np.ndarray:
        """(count, space, 2): the bounds of each round hole, inclusion or part of a combined shape."""
        shapes = (self.domain.shape, *self.domain.regions) if self.domain and self.space > 1 else ()
        leaves = [leaf for shape in shapes for leaf in shape.leaves() if leaf is not shapes[0]]
        found = [leaf.bounds for leaf in leaves if isinstance(leaf, Ball | Ellipse | Cylinder)]
        return np.array(found, float).reshape(len(found), 2, self.space).swapaxes(1, 2)

    @cached_property
    def has_cut_solids(self) -> bool:
        return len(self.axes) == 3 and self.domain is not None and not self.domain.is_box

    def pieces(self, low: np.ndarray, high: np.ndarray, order: tuple[int, ...]) -> list[Piece]:
        d = self.space
        if self.domain is None:
            point = box_rule(low[:0], high[:0], ())
            found = [Piece(0, low[:0], high[:0], True, point, Measure.empty(0, oriented=True), {})]
        else:
            found = self.domain.pieces(low[:d], high[:d], order[:d])
        return found if len(low) == d else [self._extruded(piece, low, high, order) for piece in found]

    def wall(
        self,
        axis: int,
        position: float,
        across: float,
        low: np.ndarray,
        high: np.ndarray,
        order: tuple[int, ...],
    ) -> dict[tuple[int, int], Measure]:
        """The face between two cells, by the labels below and above it. `across` differs if periodic."""
        d = self.space
        if axis >= d:
            rule = _flat_rule(low[d:], high[d:], order[d:], position)
            pieces = self.domain.pieces(low[:d], high[:d], order[:d]) if self.domain else []
            found = {(p.label, p.label): p.volume for p in pieces}
            found = found if self.domain else {(0, 0): box_rule(low[:0], high[:0], ())}
        else:
            assert self.domain
            other = None if across == position else across
            found = self.domain.wall(axis, position, low[:d], high[:d], order[:d], other)
            rule = box_rule(low[d:], high[d:], order[d:])
        return {
            labels: _product(measure, rule).facing(np.eye(len(low))[axis])
            for labels, measure in found.items()
        }

    def _extruded(self, piece: Piece, low: np.ndarray, high: np.ndarray, order: tuple[int, ...]) -> Piece:
        d = self.space
        rule = box_rule(low[d:], high[d:], order[d:])
        boundary = [_product(piece.boundary, rule)]
        for end, outward in ((low, -1), (high, 1)) if self.coupled > d else ():
            if end[d] == self.bounds[d, (outward + 1) // 2]:
                face = _product(piece.volume, _flat_rule(low[d:], high[d:], order[d:], end[d]))
                boundary.append(face.facing(outward * np.eye(len(low))[d]))
        return replace(
            piece,
            low=np.append(piece.low, low[d:]),
            high=np.append(piece.high, high[d:]),
            volume=_product(piece.volume, rule),
            boundary=Measure.join(boundary),
            interfaces={label: _product(face, rule) for label, face in piece.interfaces.items()},
        )


def _flat_rule(low: np.ndarray, high: np.ndarray, order: tuple[int, ...], position: float) -> Measure:
    return box_rule(low[1:], high[1:], order[1:]).lifted(0, position)


def _product(first: Measure, second: Measure) -> Measure:
    if not second.points.shape[1]:
        return first
    extra = np.tile(second.points, (len(first), 1))
    points = np.hstack([np.repeat(first.points, len(second), axis=0), extra])
    normals = None
    if first.normals is not None:
        normals = np.hstack([np.repeat(first.normals, len(second), axis=0), np.zeros_like(extra)])
    return Measure(points, np.outer(first.weights, second.weights).ravel(), normals)
