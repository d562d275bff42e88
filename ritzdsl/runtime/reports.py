"""The reports of a solution, and its error against the exact fields."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.integrals import Integrand, Region, extreme, integral
from ritzdsl.runtime.interpreter import Program
from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.outcome import Value
from ritzdsl.runtime.system import (
    Argument,
    Coordinate,
    Gradient,
    Jet,
    Laplacian,
    Normal,
    Pointwise,
    Scalar,
    System,
)

ERROR_POINTS = 2**14

Fixed = tuple[tuple[int, float], ...]


def evaluate_reports(system: System, function: Evaluable, unknowns: np.ndarray) -> dict[str, Value]:
    """Each value's error is that of the quadrature or the search alone.

    In an eigenproblem, the `unknowns` are the eigenvalues that were found.
    """
    evaluator = _Evaluator(system, function, unknowns)
    return {name: evaluator.report(report) for name, report in system.reports.items()}


def field_size(mean_square: float, variance: float) -> float:
    """What a field's error is relative to. An offset does not loosen the tolerance."""
    return float(np.sqrt(max(0.0, min(mean_square, 100 * variance))))


def true_errors(system: System, function: Evaluable) -> dict[str, float]:
    """The relative L2 error of each field that has an `exact`."""
    if not system.exact:
        return {}
    rule, evaluator = everywhere(system, function), _Evaluator(system, function, np.zeros(0))
    found, errors = function.derivatives(rule.points, [()])[:, 0], {}
    for field in system.fields:
        if known := [component for component in field.components if component in system.exact]:
            exact = np.column_stack(
                [evaluator.at_points(system.exact[component], rule) for component in known]
            )
            defined = np.isfinite(exact).all(axis=1)  # sin(r) / r is not, at one point
            shares, exact[~defined] = rule.weights * defined / (rule.weights @ defined), 0
            signs = (1, -1) if system.modes else (1,)
            gap = min(shares @ np.sum((sign * found[:, known] - exact) ** 2, axis=1) for sign in signs)
            square, variance = (shares @ np.sum(part**2, axis=1) for part in (exact, exact - shares @ exact))
            size = field_size(square, variance if variance > 1e-24 * square else square)
            errors[field.name] = float(np.sqrt(gap) / (size or 1.0))
    return errors


def everywhere(system: System, function: Evaluable) -> Measure:
    """A rough rule over all the axes, dense where the function's cells are small."""
    domain, count, (low, high) = system.domain, system.dimension, system.bounds.T
    if domain and count > 3:
        later = np.random.default_rng(0).uniform(low[count:], high[count:], (ERROR_POINTS, len(low) - count))
        space = domain.sample(ERROR_POINTS, seed=1)
        return Measure(np.hstack([space.points, later]), space.weights)
    cells = function.cells()
    order = int(np.clip((ERROR_POINTS / len(cells)) ** (1 / len(low)), 3, 256))
    rule = Measure.join([box_rule(cell[:, 0], cell[:, 1], (order,) * len(low)) for cell in cells])
    if domain and domain.radial is not None:
        rule = rule.scaled(np.abs(rule.points[:, domain.radial]))
    return rule[domain.contains(rule.points[:, :count])] if domain else rule


class _Evaluator:
    """A functional inside another is taken at that one's time and parameters; otherwise it ranges over any
    that its jets leave free."""

    def __init__(self, system: System, function: Evaluable, unknowns: np.ndarray) -> None:
        self._system, self._function, self._unknowns = system, function, unknowns
        self._program = cache(lambda pointwise: Program(system, pointwise))
        self._scalar, self._slices = cache(self._scalar_at), cache(self._slices_of)

    def report(self, report: Pointwise) -> Value:
        program = self._program(report)
        scalars = [
            self._scalar(meaning.index, ()) for meaning in program.meanings if isinstance(meaning, Scalar)
        ]
        values, errors = np.reshape(scalars, (-1, 2)).T
        moved = values[:, None] + np.hstack([np.zeros((len(values), 1)), np.diag(errors)])
        value, *others = program(*moved)[0].tolist()
        return Value(float(value), float(sum(abs(other - value) for other in others)))

    def at_points(self, pointwise: Pointwise, where: Measure) -> np.ndarray:
        program, count = self._program(pointwise), self._system.dimension
        wanted: dict[Fixed, dict[tuple[int, ...], int]] = {}
        for jet in (jet for meaning in program.meanings for jet in _jets(meaning, count)):
            wanted.setdefault(jet.at, {}).setdefault(jet.axes, len(wanted[jet.at]))
        derivatives = {
            at: self._function.derivatives(_moved(where.points, at), list(wanted[at])) for at in wanted
        }

        def argument(meaning: Argument) -> np.ndarray:
            match meaning:
                case Coordinate(axis):
                    return where.points.T[:count] if axis is None else where.points[:, axis]
                case Normal(axis):
                    assert where.normals is not None
                    return where.normals.T if axis is None else where.normals[:, axis]
                case Scalar(index):
                    return self._scalar_at_points(index, where.points)
            rows = [derivatives[j.at][:, wanted[j.at][j.axes], j.component] for j in _jets(meaning, count)]
            return np.array(rows) if isinstance(meaning, Gradient) else np.sum(rows, axis=0)

        return np.broadcast_to(program(*map(argument, program.meanings))[0], len(where)).astype(float)

    def _scalar_at_points(self, index: int, points: np.ndarray) -> np.ndarray:
        free = self._free_axes(index)
        if not free:
            return np.array([self._scalar(index, ())[0]])
        functional = self._system.functionals[index - len(self._system.unknowns)]
        if functional.kind == "value":
            moved = _moved(points, tuple(enumerate(functional.at)))
            return self.at_points(functional.integrand, Measure(moved, np.ones(len(moved))))
        places, which = np.unique(points[:, free], axis=0, return_inverse=True)
        values = [self._scalar(index, tuple(zip(free, place.tolist(), strict=True)))[0] for place in places]
        return np.array(values)[which.ravel()]

    def _free_axes(self, index: int) -> list[int]:
        """The time and parameter axes on which a scalar depends."""
        system = self._system
        if index < len(system.unknowns):
            return []
        later, free = set(range(system.dimension, len(system.coordinates))), set()
        for meaning in system.meanings(system.functionals[index - len(system.unknowns)].integrand):
            for jet in _jets(meaning, min(1, system.dimension)):
                axes = next(field.axes for field in system.fields if jet.component in field.components)
                free |= set(later if axes is None else axes) - dict(jet.at).keys()
            if isinstance(meaning, Scalar):
                free.update(self._free_axes(meaning.index))
            elif isinstance(meaning, Coordinate) and meaning.axis is not None:
                free.add(meaning.axis)
        return sorted(free & later)

    def _scalar_at(self, index: int, fixed: Fixed) -> tuple[float, float]:
        """Its value and error."""
        system = self._system
        if index < len(system.unknowns):
            return float(self._unknowns[index]), 0.0
        functional = system.functionals[index - len(system.unknowns)]
        if functional.kind == "eigenvalue":
            return float(np.append(self._unknowns, [np.nan] * system.modes)[functional.mode - 1]), 0.0
        free = [axis for axis in self._free_axes(index) if axis not in dict(fixed)]
        base = _moved(system.bounds[None, :, 0], (*fixed, *enumerate(functional.at)))[0]
        integrand: Integrand = lambda where: self.at_points(functional.integrand, where)  # noqa: E731
        if functional.kind == "value":
            return float(integrand(Measure(base[None], np.ones(1)))[0]), 0.0
        jets = [jet for meaning in system.meanings(functional.integrand) for jet in _jets(meaning, 1)]
        region = Region(system, functional, base, free)
        cells = region.cells(
            [self._slices(tuple((dict(fixed) | dict(at)).items())) for at in {j.at: 0 for j in jets} or [()]]
        )
        if functional.kind in ("integral", "mean"):
            return integral(integrand, region, cells, is_mean=functional.kind == "mean")
        return extreme(integrand, region, cells, sign=1 if functional.kind == "maximum" else -1)

    def _slices_of(self, at: Fixed) -> np.ndarray:
        """The function's cells that these fixed values pass through, drawn out along the fixed axes."""
        cells, bounds = np.array(self._function.cells()), self._system.bounds
        for axis, value in at:
            low, high = cells[:, axis].T
            value = np.clip(value, low.min(), high.max())
            cells = cells[(low <= value) & ((value < high) | (high == high.max()))]
            cells[:, axis] = bounds[axis]
        return cells


def _jets(meaning: Argument, dimension: int) -> Sequence[Jet]:
    if isinstance(meaning, Gradient | Laplacian):
        order = 1 if isinstance(meaning, Gradient) else 2
        return [Jet(meaning.component, (axis,) * order) for axis in range(dimension)]
    return [meaning] if isinstance(meaning, Jet) else []


def _moved(points: np.ndarray, at: Fixed) -> np.ndarray:
    points = points.copy()
    for axis, value in at:
        points[:, axis] = value
    return points
