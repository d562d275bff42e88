"""The product of one function of each axis that is nearest the ground state in a box.

Each factor is the lowest mode of an ordinary differential equation: the problem averaged over the other
axes. Solving that exactly keeps the factor smooth and positive far into its tails, where a fit to scattered
points would leave noise that nothing it multiplies could repair.
"""

from dataclasses import replace

import numpy as np

from ritzdsl.geometry import Part
from ritzdsl.runtime.highdim.assembly import Assembly, Row
from ritzdsl.runtime.highdim.cloud import Cloud
from ritzdsl.runtime.highdim.pencil import mass_at
from ritzdsl.runtime.highdim.sampling import PROFILE_NODES, Batch
from ritzdsl.runtime.highdim.space import profiles
from ritzdsl.runtime.highdim.trained import Separable
from ritzdsl.runtime.system import Jet
from ritzdsl.runtime.units import gauss

LINES = 16  # along each axis, that stand for the average
SWEEPS = 8
CONDITION_WEIGHT = 1e4


def mean_field(assembly: Assembly, product: Separable, rng: np.random.Generator) -> Separable:
    system = assembly.system
    nodes, weights = gauss(PROFILE_NODES)
    # Mirrored quantiles keep a symmetric problem symmetric.
    shares = rng.permuted(np.tile((np.arange(LINES // 2) + 0.25) * 2 / LINES, (system.dimension, 1)), axis=1)
    shares = np.hstack([shares, 1 - shares])
    order = max(len(slot.axes) if isinstance(slot, Jet) else 2 for slot in assembly.slots)
    for _ in range(SWEEPS):
        masses = weights * profiles(system, product)
        ranks = (np.cumsum(masses, axis=1) - masses / 2) / masses.sum(axis=1, keepdims=True)
        scaled = np.array([np.interp(share, rank, nodes) for share, rank in zip(shares, ranks, strict=True)])
        through = system.bounds[:, 0] + np.ptp(system.bounds, axis=1) * (scaled.T + 1) / 2
        jets = product.factors(Cloud(through, system.bounds), order)
        lines = (_Lines(assembly, product, through, jets / jets[0], axis) for axis in range(system.dimension))
        factors = np.array([line.lowest_mode() for line in lines])
        change, product = factors - product.weights, replace(product, c=factors[0], inner=factors[1:])
        if np.abs(change).max() < 1e-9:
            break
    return product


class _Lines:
    """Lines along one axis `through` some points, where the other factors have these derivative `ratios`."""

    def __init__(
        self, assembly: Assembly, product: Separable, through: np.ndarray, ratios: np.ndarray, axis: int
    ):
        self.assembly, self.product = assembly, product
        # Every member is a trial function here, so the roughest must not lose digits to cancellation.
        self.family = getattr(product.family, "series", None) or product.family
        self.through, self.ratios, self.axis = through, ratios, axis

    def lowest_mode(self) -> np.ndarray:
        system, members = self.assembly.system, len(self.product.c)
        assert system.domain is not None
        nodes, weights = gauss(2 * members)
        batch, units = self._batch(nodes, 0.0), self._units(nodes)
        mass = mass_at(self.assembly, batch).reshape(len(nodes), -1).mean(axis=1)
        coefficients = self._averaged(self.assembly.linearised(batch, 0.0, [0])[0], 1.0) / mass
        unit = np.abs(coefficients[-1]).mean() * (np.pi / np.ptp(system.bounds[self.axis])) ** (
            len(units) - 1
        )
        coefficients[0] += unit - coefficients[0].min()
        roots = np.sqrt(weights)[:, None]
        matrix = [roots * np.einsum("kn,knm->nm", coefficients / unit, units)]
        for end in np.array([[-1.0], [1.0]]):
            batch = self._batch(end, end[0])
            for part, numbers in self.assembly.numbers.items():
                if (
                    isinstance(part, Part)
                    and (held := part.selects(system.domain, batch.cloud.points, batch.normals)).any()
                ):
                    for row in self.assembly.linearised(batch, 0.0, numbers):
                        line = self._averaged(row, held)[:, 0] @ self._units(end)[:, 0]
                        matrix.append(CONDITION_WEIGHT * line / np.linalg.norm(line[:3]))
        values, vectors = np.linalg.eig(
            np.linalg.pinv(np.vstack(matrix))[:, : len(nodes)] @ (roots * units[0])
        )
        mode = vectors[:, np.abs(values).argmax()].real
        return mode / np.copysign(np.linalg.norm(mode), mode[0])

    def _batch(self, nodes: np.ndarray, normal: float) -> Batch:
        bounds = self.assembly.system.bounds
        points = np.tile(self.through, (len(nodes), 1))
        points[:, self.axis] = np.repeat(
            bounds[self.axis, 0] + np.ptp(bounds[self.axis]) * (nodes + 1) / 2, LINES
        )
        normals, ones = np.zeros_like(points), np.ones(len(points))
        normals[:, self.axis] = normal
        return Batch(None, Cloud(points, bounds), normals, ones, ones)

    def _units(self, nodes: np.ndarray) -> np.ndarray:
        """(orders, nodes, members)."""
        stretch = (2 / np.ptp(self.assembly.system.bounds[self.axis])) ** np.arange(len(self.ratios))
        table = self.family.table(nodes, len(self.ratios) - 1)
        return stretch[:, None, None] * table[:, :, : len(self.product.c)]

    def _averaged(self, row: Row, weights: np.ndarray | float) -> np.ndarray:
        """(orders, nodes): the coefficients of the derivatives along the axis."""
        found = np.zeros((len(self.ratios), len(row.residual) // LINES))
        for axes, coefficient in row.operators.get(0, {}).items():
            across = np.prod([self.ratios[axes.count(a), a] for a in set(axes) - {self.axis}], axis=0)
            found[axes.count(self.axis)] += (coefficient.reshape(-1, LINES) * across * weights).mean(axis=1)
        return found
