"""A bound on the error in the energy norm that needs no exact solution, for `-div(a grad u) + w u = f`.

With flux conditions all round, w > 0, and `r` and `s` a function's residuals inside and on the boundary,
its error is at most `|r / sqrt(w)| + C |s|` in L2 norms, where C is the trace constant.
"""

from typing import NamedTuple

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.sample import Sample
from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.system import Jet, Pointwise, Slot


class _Form(NamedTuple):
    measure: Measure
    matrices: np.ndarray  # (points, n, n): the energy density's Hessian by the value and then the gradient


class EnergyNorm:
    """Every integral is taken over `sample`, which training must not have seen."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.system = sample, sample.system
        system = self.system
        self.slots = (Jet(0), *(Jet(0, (axis,)) for axis in range(system.dimension)))
        self.inside = self._form([term.density for term in system.energy if term.on is None], sample.interior)
        self.walls = [self._form([term.density], sample.on(term.on)) for term in system.energy if term.on]
        self.reaction = self.inside.matrices[:, 0, 0]
        self.least_diffusion = np.linalg.eigvalsh(self.inside.matrices[:, 1:, 1:]).min()
        self._residuals = [system.equations[0].residual, *(one.residual for one in system.conditions)]
        self._kernel = Kernel(system, self._residuals, system.slots(self._residuals))

    def _form(self, densities: list[Pointwise], at: Measure) -> _Form:
        kernel, size = Kernel(self.system, densities, self.slots, gradients=True), len(self.slots)
        slopes = kernel(at.points, 0.0, 0.0 if at.normals is None else at.normals)[1][:, :, :size]
        return _Form(at, slopes.reshape(len(at), -1, size, size).sum(axis=1))

    @property
    def is_coercive(self) -> bool:
        walls_absorb = all((wall.matrices[:, 0, 0] >= 0).all() for wall in self.walls)
        is_plain = not self.inside.matrices[:, 0, 1:].any() and not any(
            w.matrices[:, 1:].any() for w in self.walls
        )
        return bool(self.reaction.min() > 0 and self.least_diffusion > 0 and walls_absorb and is_plain)

    def distance(self, first: DenseNetwork, second: DenseNetwork) -> float:
        total = 0.0
        for at, matrices in (self.inside, *self.walls):
            difference = first.tabulate(at.points, self.slots) - second.tabulate(at.points, self.slots)
            total += np.einsum("n,ni,nij,nj->", at.weights, difference, matrices, difference)
        return float(np.sqrt(total))

    def residual_bound(self, model: DenseNetwork) -> float:
        inside = self.sample.interior
        bound = np.sqrt(inside.weights @ (self._residual(model, 0, inside)[0] ** 2 / self.reaction))
        if not self.system.conditions:
            return float(bound)
        squares = 0.0
        for number, condition in enumerate(self.system.conditions, 1):
            at = self.sample.on(condition.where)
            squares += at.weights @ self._flux_misfit(model, number, at) ** 2
        return float(bound + self._trace_constant() * np.sqrt(squares))

    def _residual(self, model: DenseNetwork, number: int, at: Measure) -> tuple[np.ndarray, np.ndarray]:
        jets = model.tabulate(at.points, self._kernel.slots)
        values, slopes = self._kernel(at.points, jets, 0.0 if at.normals is None else at.normals)
        return values[:, number], slopes[:, number]

    def _flux_misfit(self, model: DenseNetwork, number: int, at: Measure) -> np.ndarray:
        """A condition may be any multiple of the flux balance; its normal slope tells which."""
        assert at.normals is not None
        values, slopes = self._residual(model, number, at)
        by_slot: dict[Slot, np.ndarray] = dict(zip(self._kernel.slots, slopes.T, strict=False))
        stated = sum(by_slot.get(slot, 0.0) * n for slot, n in zip(self.slots[1:], at.normals.T, strict=True))
        diffusion = self._form([t.density for t in self.system.energy if t.on is None], at).matrices[
            :, 1:, 1:
        ]
        return values * np.einsum("ni,nij,nj->n", at.normals, diffusion, at.normals) / stated

    def _trace_constant(self) -> float:
        """From the divergence theorem for `v^2 (x - centre)`, where the centroid sees all the boundary."""
        inside, sides, domain = self.sample.interior, self.sample.faces["sides"], self.system.domain
        assert domain and sides.normals is not None
        centre = np.average(inside.points, axis=0, weights=inside.weights)
        walled = np.array([axis not in domain.periodic for axis in range(domain.dimension)])
        if domain.radial is not None:
            centre[domain.radial] = 0.0
        nearest = np.sum((sides.points - centre) * sides.normals, axis=1).min()
        if nearest <= 0:
            return np.inf
        farthest = np.linalg.norm(np.maximum(domain.high - centre, centre - domain.low)[walled])
        divergence, mass = walled.sum() + (domain.radial is not None), self.reaction.min()
        return float(np.sqrt((divergence / mass + farthest / np.sqrt(mass * self.least_diffusion)) / nearest))
