"""Patches: one material's piece of one cell, with its sub-networks tabulated."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Measure, Piece
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.patches.basis import Basis, Derivatives, gauss_table, product_basis
from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.tables import Table


@dataclass(eq=False)
class Patch:
    """Tables are with respect to the piece's bounding box mapped to [-1, 1]^d; `stretch` undoes that."""

    cell: Cell
    piece: Piece
    order: tuple[int, ...]
    seed: int | None
    derivatives: Derivatives
    # Not `cached_property`, whose lock in Python 3.11 would let only one thread make these at a time.
    _basis: Basis | None = field(default=None, repr=False)
    _interior: Table | None = field(default=None, repr=False)
    _surface: tuple[bytes, Table, np.ndarray] | None = field(default=None, repr=False)

    @cached_property
    def widths(self) -> np.ndarray:
        return np.asarray(self.piece.high) - self.piece.low

    @cached_property
    def volume(self) -> float:
        return float(self.piece.volume.weights.sum())

    @property
    def intricacy(self) -> float:
        """How many plain Gauss rules its quadrature is worth."""
        return len(self.piece.volume) / math.prod(self.order)

    @property
    def basis(self) -> Basis:
        if self._basis is None and self.piece.whole:
            self._basis = product_basis(self.cell.sizes, self.seed)
        elif self._basis is None:
            inside = Measure(self.local(self.piece.volume.points), self.piece.volume.weights)
            self._basis = product_basis(self.cell.sizes, self.seed, cut=True).restricted(inside)
        return self._basis

    @cached_property
    def stretch(self) -> np.ndarray:
        return np.array([np.prod(2 / self.widths[list(axes)]) for axes in self.derivatives])

    @property
    def interior(self) -> Table:
        """The table on the piece's own quadrature."""
        if self._interior is None and self.piece.whole:
            self._interior = gauss_table(self.basis, self.order, self.derivatives)
        elif self._interior is None:
            self._interior = self.table(self.piece.volume.points)
        return self._interior

    def local(self, points: np.ndarray) -> np.ndarray:
        return 2 * (points - self.piece.low) / self.widths - 1

    def table(self, points: np.ndarray) -> Table:
        return self.basis.table(self.local(points), self.derivatives)

    def surface(self, measure: Measure) -> tuple[Table, np.ndarray]:
        """The table on the surface, and at each point the constant C of |v|^2 there <= C |v|^2 inside."""
        key = measure.points.tobytes()
        if self._surface is None or self._surface[0] != key:
            table = self.table(measure.points)
            self._surface = key, table, self._trace_constants(measure, table)
        return self._surface[1:]

    def project(self, values: np.ndarray) -> np.ndarray:
        """Coefficients (outputs, functions) of values (points, outputs) on the piece's quadrature."""
        table, weights = self.interior, self._projection_weights[:, None]
        coefficients = table.pulled(values.T[..., None] * weights)
        # One correction, since the quadrature is not quite exact on the roughest functions.
        return coefficients + table.pulled((values.T[..., None] - table.jets(coefficients, 1)) * weights)

    @cached_property
    def _projection_weights(self) -> np.ndarray:
        if not self.piece.whole:
            return self.piece.volume.weights / self.volume
        return gauss_weights(self.order)

    def _trace_constants(self, measure: Measure, table: Table) -> np.ndarray:
        assert measure.normals is not None
        if self.piece.whole or not len(measure):
            return np.abs(measure.normals) @ (np.square(self.cell.sizes) / self.widths)
        weighted = table.values * np.sqrt(measure.weights / self.volume)[:, None]
        return np.full(len(measure), np.linalg.eigvalsh(weighted.T @ weighted)[-1])


def gauss_weights(order: tuple[int, ...]) -> np.ndarray:
    return box_rule(np.zeros(len(order)), np.ones(len(order)), order).weights
