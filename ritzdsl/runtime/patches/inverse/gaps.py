"""What a system leaves for its data to determine, besides the unknowns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from ritzdsl.geometry import Domain, Part
from ritzdsl.runtime.patches.operator import Operator
from ritzdsl.runtime.system import Jet, System


@dataclass(frozen=True)
class Gap:
    """A field that no equation determines; or a missing initial value, boundary value or level of another."""

    jet: Jet
    axes: tuple[int, ...]
    where: Part | Literal["everywhere", "first", "level"]


@dataclass(frozen=True, repr=False)
class Bare(Part):
    """Where no condition is stated, and a component diffuses across the boundary, so that it needs one."""

    operator: Operator
    component: int
    end: int  # in one dimension -1 or 1, since each end has a value of its own; otherwise 0

    def __repr__(self) -> str:
        return f"Bare({self.component}, {self.end})"

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        bare = normals[:, 0] * self.end >= 0
        for condition in self.operator.system.conditions:
            if isinstance(condition.where, Part):
                bare &= ~condition.where.selects(domain, points, normals)
        if not bare.any():
            return bare
        inside = domain.sample(32).points
        usual = max(self._diffusion(inside, np.tile(n, (32, 1))).max() for n in np.eye(domain.dimension))
        return bare & (self._diffusion(points, normals) > 1e-6 * usual)

    def _diffusion(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Along the normal; 0 where the equation is singular."""
        operator, system = self.operator, self.operator.system
        kernel = operator.kernel([equation.residual for equation in system.equations])
        later = np.tile(system.bounds[system.dimension :].mean(axis=1), (len(points), 1))
        slopes = kernel(np.hstack([points, later]), 0.7, 0.0, 0.7)[1][:, operator.tests.index(self.component)]
        total = np.zeros(len(points))
        for slot, slope in zip(kernel.slots, slopes.T, strict=False):
            assert isinstance(slot, Jet)
            if slot.component == self.component and len(slot.axes) == 2 and slot.axes[1] < system.dimension:
                total += slope * normals[:, list(slot.axes)].prod(axis=1)
        regular = np.abs(slopes[:, : len(kernel.slots)]).max(axis=1) < 1e12 * np.abs(total)
        return np.where(regular, np.abs(total), 0.0)


def gaps(system: System) -> list[Gap]:
    operator, every_axis = Operator(system, system.time is not None), tuple(range(len(system.coordinates)))
    found = [
        Gap(Jet(j), every_axis if field.axes is None else field.axes, "everywhere")
        for field in system.fields
        for j in field.components
        if j not in operator.tests
    ]
    if system.constraints:  # they may stand in for any condition
        return found
    return [*found, *_initial_values(operator), *_boundary_values(operator)] or [*_levels(operator)]


def _initial_values(operator: Operator) -> Iterator[Gap]:
    system, time = operator.system, operator.system.dimension
    given = [condition for condition in system.conditions if isinstance(condition.where, str)]
    if system.time and all(condition.where == "first" for condition in given):
        stated = operator.jets_of(condition.residual for condition in given)
        for j in operator.tests:
            jets = [Jet(j, (time,) * order) for order in range(operator.orders[:, j, 0].max())]
            yield from (Gap(jet, operator.region.axes, "first") for jet in jets if jet not in stated)


def _boundary_values(operator: Operator) -> Iterator[Gap]:
    system, domain = operator.system, operator.system.domain
    if domain is None or not len((edge := domain.boundary_quadrature(4)).weights):
        return
    assert edge.normals is not None
    for j, end in product(operator.tests, (-1, 1) if domain.dimension == 1 else (0,)):
        part = Bare(operator, j, end)
        if operator.orders[j, j, 1] == 2 and (bare := part.selects(domain, edge.points, edge.normals)).any():
            varies = np.ptp(edge.points[bare], axis=0) > 1e-9 * domain.size
            axes = (*np.flatnonzero(varies).tolist(), *range(system.dimension, len(system.coordinates)))
            yield Gap(Jet(j), axes, part)


def _levels(operator: Operator) -> Iterator[Gap]:
    system = operator.system
    read = operator.jets_of(
        [one.residual for one in system.equations] + [one.residual for one in system.conditions]
    )
    if not system.time and not system.parameters and len(operator.live) == len(system.unknowns):
        yield from (Gap(Jet(j), (), "level") for j in operator.tests if Jet(j) not in read)
