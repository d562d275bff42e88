"""NumPy evaluation of an expression, by walking it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, reduce
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from ritzdsl.problem.atoms import Inside, Table


def _folded(operation: np.ufunc) -> Callable[..., Any]:
    return lambda *operands: reduce(operation, operands)


OPERATIONS: Mapping[type, Callable[..., Any]] = {
    sp.Add: _folded(np.add),
    sp.Mul: _folded(np.multiply),
    sp.Max: _folded(np.maximum),
    sp.Min: _folded(np.minimum),
    sp.And: _folded(np.logical_and),
    sp.Or: _folded(np.logical_or),
    sp.Not: np.logical_not,
    sp.ITE: np.where,
    sp.Pow: np.power,
    sp.sin: np.sin,
    sp.cos: np.cos,
    sp.tan: np.tan,
    sp.cot: lambda x: 1 / np.tan(x),
    sp.asin: np.arcsin,
    sp.acos: np.arccos,
    sp.atan: np.arctan,
    sp.atan2: np.arctan2,
    sp.sinh: np.sinh,
    sp.cosh: np.cosh,
    sp.tanh: np.tanh,
    sp.sech: lambda x: 1 / np.cosh(x),
    sp.exp: np.exp,
    sp.log: np.log,
    sp.Abs: np.abs,
    sp.sign: np.sign,
    sp.erf: np.vectorize(math.erf, otypes=[float]),
    sp.erfc: np.vectorize(math.erfc, otypes=[float]),
    sp.re: np.real,
    sp.im: np.imag,
    sp.arg: np.angle,
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.Lt: np.less,
    sp.Le: np.less_equal,
    sp.Gt: np.greater,
    sp.Ge: np.greater_equal,
    sp.DiracDelta: lambda x, order=0: np.zeros_like(x),
}


def evaluate(expression: sp.Basic, values: Mapping[sp.Symbol, ArrayLike | sp.Expr]) -> np.ndarray:
    """The expression's value, where each symbol has numbers, or an expression as `Problem.constants` has.

    The result has the shape of the values that it uses. What is not real is NaN, and a delta is zero.
    """

    @cache
    def value(node: sp.Basic) -> Any:
        if node.is_Symbol:
            given = values[node]
            return value(given) if isinstance(given, sp.Basic) else np.asarray(given, dtype=float)
        if node in (sp.true, sp.false):
            return np.bool_(bool(node))
        if node.is_Atom:
            return np.float64(node if node.is_extended_real else np.nan)
        if isinstance(node, sp.Piecewise):
            result = np.array(np.nan)
            for branch, condition in reversed(node.args):
                result = np.where(value(condition), value(branch), result)
            return result
        if isinstance(node, Inside):
            point = np.stack(np.broadcast_arrays(*map(value, node.point)), axis=-1)
            return node.shape.contains(point.reshape(-1, point.shape[-1])).reshape(point.shape[:-1])
        if isinstance(node, Table):
            return _interpolate(node, [value(argument) for argument in node.point])
        return OPERATIONS[node.func](*map(value, node.args))

    with np.errstate(all="ignore"):
        return np.asarray(value(expression))


def _interpolate(table: Table, point: Sequence[np.ndarray]) -> np.ndarray:
    neighbours = []
    for knots, order, x in zip(table.grid.knots, table.orders, point, strict=True):
        left = np.clip(np.searchsorted(knots, x, side="right") - 1, 0, len(knots) - 2)
        width = knots[left + 1] - knots[left]
        fraction = np.clip((x - knots[left]) / width, 0, 1)
        slope = ((knots[0] <= x) & (x <= knots[-1])) / width
        weights = (-slope, slope) if order else (1 - fraction, fraction)
        neighbours.append(((left, weights[0]), (left + 1, weights[1])))
    corners = (zip(*corner, strict=True) for corner in product(*neighbours))
    return np.asarray(sum(table.grid.values[index] * math.prod(weights) for index, weights in corners))
