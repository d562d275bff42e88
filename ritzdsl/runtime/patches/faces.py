"""The faces between patches, and the functions that make up the traces on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.runtime.patches.basis import product_basis
from ritzdsl.runtime.patches.patch import Patch


@dataclass(frozen=True, eq=False)
class Face:
    """Normals point out of the first patch. The second sees the points moved by `shift`, if periodic."""

    first: Patch
    second: Patch
    measure: Measure
    shift: np.ndarray | float = 0.0

    def seen_from(self, side: int) -> Measure:
        """From the first patch for +1, and from the second for -1."""
        measure = self.measure
        return measure if side > 0 else replace(measure, points=measure.points + self.shift).flipped()

    @cached_property
    def modes(self) -> np.ndarray:
        """(points, modes), orthonormal in the mean: as rich as the poorer of the two patches is there."""
        first, second, points = self.first, self.second, self.measure.points
        low = np.maximum(first.piece.low, second.piece.low - self.shift)
        high = np.minimum(first.piece.high, second.piece.high - self.shift)
        low, high = np.minimum(low, points.min(axis=0)), np.maximum(high, points.max(axis=0))
        flat = np.ptp(points, axis=0) == 0
        sizes = tuple(map(min, first.cell.sizes, second.cell.sizes))
        alike = first.piece.whole == second.piece.whole
        bases = [
            product_basis(sizes if alike else p.cell.sizes, p.seed, not p.piece.whole)
            for p in (first, second)
        ]
        basis = min((basis.level_along(flat) for basis in bases), key=len)
        local = 2 * (points - low) / np.where(flat, 1, high - low) - 1
        roots = np.sqrt(self.measure.weights / self.measure.weights.sum())[:, None]
        return np.linalg.qr(basis.table(local, ((),)).values * roots)[0] / roots


@dataclass(frozen=True, eq=False)
class Traces:
    """The unknowns of a run of faces. A line has one at each point; a surface needs far fewer than that."""

    faces: list[Face]

    @cached_property
    def modal(self) -> bool:
        return bool(self.faces) and self.faces[0].measure.points.shape[1] > 2

    @cached_property
    def counts(self) -> list[int]:
        return [face.modes.shape[1] if self.modal else len(face.measure) for face in self.faces]

    @cached_property
    def _parts(self) -> list[tuple[Face, slice, slice]]:
        """Each face with its points and its unknowns."""
        points, own = (
            np.cumsum([0, *(len(face.measure) for face in self.faces)]),
            np.cumsum([0, *self.counts]),
        )
        return [
            (face, slice(*points[k : k + 2]), slice(*own[k : k + 2])) for k, face in enumerate(self.faces)
        ]

    def at_points(self, unknowns: np.ndarray) -> np.ndarray:
        """(..., points, columns) from (..., unknowns, columns)."""
        if not self.modal:
            return unknowns
        return np.concatenate([face.modes @ unknowns[..., own, :] for face, _, own in self._parts], axis=-2)

    def pulled(self, values: np.ndarray) -> np.ndarray:
        """The transpose of `at_points`."""
        if not self.modal:
            return values
        return np.concatenate([face.modes.T @ values[..., at, :] for face, at, _ in self._parts], axis=-2)

    def fitted(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `at_points`, in the least squares."""
        if not self.modal:
            return values
        shares = np.concatenate([face.measure.weights / face.measure.weights.sum() for face in self.faces])
        return self.pulled(values * shares[:, None])

    def add_pointwise(self, matrix: np.ndarray, blocks: np.ndarray) -> None:
        """Add the matrix that couples the traces at each point by its block (points, traces, traces)."""
        width = blocks.shape[-1]
        if not self.modal:
            places = np.arange(len(matrix)).reshape(-1, width)
            matrix[places[:, :, None], places[:, None, :]] += blocks
            return
        for face, at, own in self._parts:
            for row, column in np.argwhere(blocks[at].any(axis=0)):
                coupling = face.modes.T @ (blocks[at, row, column, None] * face.modes)
                matrix[row::width, column::width][own, own] += coupling
