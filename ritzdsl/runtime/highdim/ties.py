"""Rows that tie values at several points together: periodic faces, and constraints."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.runtime.highdim.assembly import Assembly, Row, Tie, along
from ritzdsl.runtime.highdim.cloud import BATCH, Cloud, Operator
from ritzdsl.runtime.highdim.sampling import Batch, Sampler, round_axes
from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.system import Equation, Functional, Laplacian, Scalar, System

SPACE_POINTS = 16384  # for one integral
FEW_SPACE_POINTS = 200  # for one that is repeated over times or parameters
REPEATS = 256
LOWEST_ORDER = 4  # of a Gauss rule that is worth more than Sobol points


@dataclass(eq=False)
class Periodic(Tie):
    """Pairs of points on opposite faces, where each derivative below the equations' order must agree."""

    axis: int

    def rows(self, assembly: Assembly, function: Evaluable) -> list[Row]:
        signs, rows = np.tile([1.0, -1.0], len(self.weights)), []
        for component in range(assembly.system.component_count):
            own = [slot for slot in assembly.slots if slot.component == component]
            order = max(
                (2 if isinstance(slot, Laplacian) else slot.axes.count(self.axis) for slot in own), default=0
            )
            wanted = [(self.axis,) * k for k in range(max(1, order))]
            for axes, values in zip(wanted, along(function, self, wanted, component), strict=True):
                number = ("periodic", self.axis, component, len(axes))
                rows.append(Row(number, self, values[::2] - values[1::2], {component: {axes: signs}}))
        return rows


@dataclass(eq=False)
class Constrained(Tie):
    """For each of some times and parameters, the points of every functional that the constraints read."""

    shares: np.ndarray  # (functionals, points in space): the weight of each point in each

    def rows(self, assembly: Assembly, function: Evaluable) -> list[Row]:
        system, count = assembly.system, len(self.weights)
        own, places = _constraint_assembly(system), _read(system)
        jets = own.jets(function, self, set(own.slots))
        integrands = own.linearised(self, jets, range(len(places)))
        scalars = np.zeros((count, system.scalar_count))
        for place, row, shares in zip(places, integrands, self.shares, strict=True):
            scalars[:, place] = row.residual.reshape(count, -1) @ shares
        values, slopes = own.kernel(self.cloud.points[:: self.shares.shape[1]], 0.0, 0.0, scalars)
        rows = []
        for number in range(len(places), values.shape[1]):
            operators: dict[int, Operator] = {}
            for place, row, shares in zip(places, integrands, self.shares, strict=True):
                factor = np.outer(slopes[:, number, len(own.slots) + place], shares).ravel()
                for component, operator in row.times(factor).operators.items():
                    total = operators.setdefault(component, {})
                    total |= {axes: total.get(axes, 0.0) + a for axes, a in operator.items()}
            rows.append(Row(("constraint", number), self, values[:, number], operators))
        return rows


def ties(sampler: Sampler, count: int, rng: np.random.Generator, is_check: bool = False) -> list[Batch]:
    """Batches to go with a sample of `count` points. A check takes other Gauss rules than training does."""
    system, found = sampler.system, list[Batch]()
    bounds, space = system.bounds, system.dimension
    periodic = system.domain.periodic if system.domain else ()
    for axis in periodic:
        points, ratios = sampler.in_box(max(BATCH // 4, count // (2 * len(periodic))), rng)
        weights = np.delete(ratios, axis, axis=1).prod(axis=1) / len(points)
        for rows in np.array_split(np.arange(len(points)), -(-2 * len(points) // BATCH)):
            pairs = np.repeat(points[rows], 2, axis=0)
            pairs[:, axis] = np.tile(bounds[axis], len(rows))
            found.append(
                Periodic(
                    "tie", Cloud(pairs, bounds), 0 * pairs[:, :space], weights[rows], weights[rows], axis
                )
            )
    if system.constraints:
        repeats = REPEATS if len(bounds) > space else 1
        budget = FEW_SPACE_POINTS if repeats > 1 else SPACE_POINTS
        rules = [_rule(system, functional, budget, is_check, rng) for functional in _functionals(system)]
        joined = Measure.join(rules)
        owners = np.repeat(np.arange(len(rules)), [len(rule) for rule in rules])
        shares = joined.weights * (owners == np.arange(len(rules))[:, None])
        for later in np.array_split(
            sampler.in_box(repeats, rng)[0], min(repeats, 1 + repeats * len(joined) // 4096)
        ):
            points = np.repeat(later, len(joined), axis=0)
            points[:, :space] = np.tile(joined.points, (len(later), 1))
            weights = np.full(len(later), 1 / repeats)
            found.append(
                Constrained("tie", Cloud(points, bounds), 0 * points[:, :space], weights, weights, shares)
            )
    return found


def _read(system: System) -> list[int]:
    """The scalars that the constraints read."""
    return sorted({m.index for f in system.constraints for m in system.meanings(f) if isinstance(m, Scalar)})


def _functionals(system: System) -> list[Functional]:
    return [system.functionals[index - len(system.unknowns)] for index in _read(system)]


@lru_cache(maxsize=1)
def _constraint_assembly(system: System) -> Assembly:
    functions = [*(functional.integrand for functional in _functionals(system)), *system.constraints]
    return Assembly(replace(system, equations=tuple(Equation(f, ()) for f in functions), conditions=()))


def _rule(
    system: System, functional: Functional, budget: int, is_check: bool, rng: np.random.Generator
) -> Measure:
    domain = system.domain
    if domain is None or functional.kind == "value":
        return Measure(np.array([functional.at]), np.ones(1))
    order = min(24, int(budget ** (1 / domain.dimension)))
    if order >= LOWEST_ORDER and (domain.is_box or domain.dimension <= 3 or round_axes(system) is not None):
        return domain.quadrature(order + is_check)
    return domain.sample(budget, int(rng.integers(2**31)), "sobol")
