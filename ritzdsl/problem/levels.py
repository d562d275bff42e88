"""Where a function of the coordinates is zero, as numbers on an axis or as a surface."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import sympy as sp

from ritzdsl.geometry import Implicit, Plane, Quadric, Surface
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.context import Context
from ritzdsl.problem.numeric import evaluate

SAMPLES = 4001
NOT_POLYNOMIAL = 99


@dataclass(frozen=True)
class Level:
    """An expression in the space coordinates, as a function of points."""

    expression: sp.Expr
    coordinates: tuple[sp.Symbol, ...]
    numbers: dict[sp.Symbol, float] = field(compare=False, repr=False)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        columns = dict(zip(self.coordinates, np.moveaxis(points, -1, 0), strict=True))
        return evaluate(self.expression, self.numbers | columns) + np.zeros(points.shape[:-1])


def degree(context: Context, expression: sp.Expr) -> int:
    """As a polynomial in the coordinates."""

    @cache
    def of(node: sp.Expr) -> int:
        if context.traits(node).is_constant:
            return 0
        if node.is_Add or node.is_Mul:
            return (max if node.is_Add else sum)(map(of, node.args))
        if node.is_Pow and node.exp.is_Integer and node.exp > 0:
            return of(node.base) * int(node.exp)
        return 1 if node.is_Symbol else NOT_POLYNOMIAL

    return of(expression)


def roots(context: Context, level: sp.Expr, axis: int) -> list[float]:
    """Where a level that varies along one axis changes sign, in that axis's range or just beyond it."""
    coordinate = context.coordinates[axis]
    function, slope = (
        Level(e, (coordinate.symbol,), context.numbers)
        for e in (level, partial_derivative(level, coordinate.symbol))
    )
    if degree(context, level) == 1:
        offset, rate = (float(f(np.zeros(1))) for f in (function, slope))
        return [-offset / rate + 0.0] if rate else []
    margin = (coordinate.high - coordinate.low) / SAMPLES
    grid = np.r_[
        coordinate.low - margin,
        np.linspace(coordinate.low, coordinate.high, SAMPLES),
        coordinate.high + margin,
    ]
    # With the turning points among the samples, a pulse that is narrower than their spacing is still seen.
    return _sign_changes(function, np.union1d(grid, _sign_changes(slope, grid)))


def _sign_changes(function: Level, grid: np.ndarray) -> list[float]:
    signs = np.sign(function(grid[:, None]))
    low, high = grid[:-1], grid[1:]
    between = signs[:-1] * signs[1:] < 0
    low, high, first = low[between], high[between], signs[:-1][between]
    for _ in range(60 if between.any() else 0):
        middle = (low + high) / 2
        before = np.sign(function(middle[:, None])) == first
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    zero = np.r_[False, signs == 0, False]
    isolated = zero[1:-1] & ~zero[:-2] & ~zero[2:]
    return sorted({float(f"{root:.15g}") + 0.0 for root in (*high, *grid[isolated])})


def rays(context: Context, level: sp.Expr) -> list[sp.Expr]:
    """A level that compares an angle with a number, as the line at that angle and the one where it wraps."""
    angles = [angle for angle in level.atoms(sp.atan2) if len(context.traits(angle).open_axes) > 1]
    if len(angles) != 1:
        return [level]
    offset, once, twice = (level.xreplace({angles[0]: sp.Integer(k)}) for k in range(3))
    if not all(context.traits(value).is_constant for value in (offset, once, twice)):
        return [level]
    offset, once, twice = map(context.value_of, (offset, once, twice))
    if once == offset or not np.isclose(twice - once, once - offset, rtol=1e-12, atol=0):
        return [level]
    (rise, run), angle = angles[0].args, offset / (offset - once)
    cosine, sine = (sp.Float(x) if abs(x) > 1e-14 else 0 for x in (np.cos(angle), np.sin(angle)))
    return [rise, cosine * rise - sine * run] if abs(angle) < np.pi else [rise]


def _without_root(context: Context, level: sp.Expr) -> sp.Expr:
    """`sqrt(q) - r` has the sign of `q - r^2`, which may be a quadric."""
    varying = [term for term in sp.Add.make_args(level) if not context.traits(term).is_constant]
    factors = [factor for factor in sp.Mul.make_args(varying[0]) if not context.traits(factor).is_constant]
    if len(varying) == len(factors) == 1 and factors[0].is_Pow and factors[0].exp == sp.S.Half:
        scale = varying[0] / factors[0]
        radius = (varying[0] - level) / scale
        if context.value_of(scale) and context.value_of(radius) > 0:
            return int(np.sign(context.value_of(scale))) * (factors[0].base - radius**2)
    return level


def surface(context: Context, level: sp.Expr) -> Surface:
    """A surface whose level has the same sign as this one, which varies in space only."""
    level = _without_root(context, level)
    coordinates = tuple(context.coordinates[axis].symbol for axis in context.space())
    if (order := degree(context, level)) > 2:
        return Implicit(Level(level, coordinates, context.numbers))

    def value(expression: sp.Expr, point: np.ndarray) -> float:
        return float(Level(expression, coordinates, context.numbers)(point)) if expression != 0 else 0.0

    def gradient(expression: sp.Expr) -> list[sp.Expr]:
        varies = context.traits(expression).varies
        return [
            partial_derivative(expression, x) if varies(axis) else sp.S.Zero
            for axis, x in enumerate(coordinates)
        ]

    slopes, origin = gradient(level), np.zeros(len(coordinates))
    matrix = (
        np.array([[value(bend, origin) / 2 for bend in gradient(slope)] for slope in slopes])
        if order == 2
        else origin
    )
    linear = np.array([value(slope, origin) for slope in slopes])
    if not matrix.any():
        return Plane(tuple(linear), -value(level, origin))
    centre = np.linalg.lstsq(2 * matrix, -linear)[0]  # about which a small, far quadric loses no digits
    return Quadric(
        tuple(matrix), tuple(value(slope, centre) for slope in slopes), value(level, centre), tuple(centre)
    )
