"""An eigenproblem `K u = lambda M u` on one sample, and its lowest modes among a block's sub-networks.

The modes are those of the map from `f` to the least-squares solution of `(K - shift M) u = M f` with its
conditions. That map damps whatever is rough or breaks a condition, so no spurious mode comes out low.
"""

from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.devices import pooled
from ritzdsl.runtime.highdim.assembly import Assembly, Row, whitener
from ritzdsl.runtime.highdim.network import Block
from ritzdsl.runtime.highdim.sampling import PROFILE_NODES, Batch, Sampler, edge_densities, interior
from ritzdsl.runtime.highdim.space import profiles
from ritzdsl.runtime.highdim.trained import Separable, Trained
from ritzdsl.runtime.matrices import ProductSum, product
from ritzdsl.runtime.system import Jet, System
from ritzdsl.runtime.units import gauss

GUARD_VECTORS = 16  # iterated beside the modes that are wanted
MOST_SWEEPS = 60


@dataclass(frozen=True, eq=False)
class Modes:
    values: np.ndarray  # ascending
    vectors: np.ndarray  # (weights, modes)
    whiten: np.ndarray  # for the shifted operator's normal equations


@dataclass(frozen=True, eq=False)
class Pencil:
    assembly: Assembly
    shift: float  # below the lowest value of the potential
    unit: float  # the eigenvalue of half a wave along the longest axis
    rows: list[Row]  # of `K - shift M`, weighted
    masses: list[Row]  # of `M`, weighted alike

    @classmethod
    def on(cls, assembly: Assembly, sample: list[Batch]) -> "Pencil":
        waves = np.pi / np.ptp(assembly.system.bounds, axis=1)
        masses = {batch: mass_at(assembly, batch) for batch in interior(sample)}
        own = [assembly.linearised(batch, 0.0, [0])[0].operators[0] for batch in masses]
        mass = np.concatenate(list(masses.values()))
        if not (np.isfinite(mass).all() and (mass * mass.mean() > 0).all()):
            raise FloatingPointError("the eigenvalue's coefficient vanishes or changes sign")
        potential = (
            np.concatenate([op.get((), 0 * m) for op, m in zip(own, masses.values(), strict=True)]) / mass
        )
        stiffnesses = [
            np.abs(a).mean() * waves[axes[0]] ** len(axes)
            for axes, a in own[0].items()
            if len(axes) > 1 and len(set(axes)) == 1
        ]
        unit = float(min(stiffnesses) / np.abs(mass).mean())
        shift = float(potential.min() - unit)
        rows = [row for b in sample for row in assembly.linearised(b, 0.0, assembly.numbers[b.where], shift)]
        assembly.rescale(rows, np.ones(1))
        alike = [replace(r, operators={0: {(): masses[r.batch]}} if r.batch in masses else {}) for r in rows]
        return cls(
            assembly, shift, unit, *([assembly.weighted(row) for row in part] for part in (rows, alike))
        )

    def lowest(self, block: Block, count: int) -> Modes:
        size = len(block.c)
        gram, cross = ProductSum(size, size), ProductSum(size, size)
        for row, mass in self.assembly.own(list(zip(self.rows, self.masses, strict=True)), size):
            columns = row.columns([block])
            gram.add(columns, columns)
            if mass.operators:
                cross.add(columns, mass.columns([block]))
        squares, masses = pooled(gram.total, cross.total)
        whiten = whitener(squares)
        inverses, vectors = _dominant(product(product(whiten, masses), whiten.T), min(count, size))
        order = np.argsort(1 / inverses)
        return Modes(self.shift + 1 / inverses[order], whiten.T @ vectors[:, order], whiten)

    def normalised(self, block: Block, modes: Modes) -> tuple[Modes, list[np.ndarray]]:
        """The modes with about unit mean square, and their residuals: (points, modes) for each row."""
        residuals, squares = [], np.zeros(len(modes.values))
        for row, mass in zip(self.rows, self.masses, strict=True):
            self.assembly.on_batch(len(block.c))
            residuals.append(row.columns([block]).T @ modes.vectors)
            if mass.operators:
                values = (
                    block.columns(row.batch.cloud, {(): np.ones(len(row.residual))}, False).T @ modes.vectors
                )
                residuals[-1] -= np.outer(mass.operators[0][()], modes.values - self.shift) * values
                squares += row.batch.weights @ values**2
        norms = np.sqrt(squares)
        return replace(modes, vectors=modes.vectors / norms), [residual / norms for residual in residuals]


def sampler_under(system: System, envelope: Trained) -> Sampler:
    """Points where a separable envelope is large, with tails wide enough for the modes above it."""
    axes = len(system.coordinates)
    if not isinstance(envelope, Separable):
        return Sampler.plain(system)
    squares, share = profiles(system, envelope), min(0.6, 4 / axes)
    parts = [(1 - share, squares), (0.6 * share, squares**0.35), (0.4 * share, edge_densities(axes))]
    return Sampler(system, np.sum([w * p / (p @ gauss(PROFILE_NODES)[1])[:, None] for w, p in parts], axis=0))


def mass_at(assembly: Assembly, batch: Batch) -> np.ndarray:
    """The coefficient of the eigenvalue."""
    jets = np.array([slot == Jet(0) for slot in assembly.slots], dtype=float)
    return -assembly.kernel(batch.cloud.points, jets)[1][:, 0, len(jets)]


def _dominant(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues and a real basis of their vectors, by block iteration, which finds repeats."""
    basis = np.random.default_rng(0).normal(size=(len(matrix), min(len(matrix), count + GUARD_VECTORS)))
    earlier = np.inf
    for _ in range(MOST_SWEEPS):
        for _ in range(3):
            basis = np.linalg.qr(matrix @ (matrix @ (matrix @ basis)))[0]
        image = matrix @ basis
        values, vectors = np.linalg.eig(basis.T @ image)
        order = np.argsort(-np.abs(values), kind="stable")[:count]
        values, vectors = values[order], vectors[:, order]
        # The last few are only there to show where the next eigenvalues lie.
        error = np.abs(image @ vectors / values - basis @ vectors)[
            :, : max(1, count - GUARD_VECTORS // 2)
        ].max()
        if error < 1e-13 or earlier < error < 1e-10:
            break
        earlier = error
    return values.real, basis @ np.where(values.imag < 0, vectors.imag, vectors.real)
