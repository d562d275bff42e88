"""Questions about expressions, answered by their values at seeded random points and jets."""

import zlib
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from ritzdsl.geometry import Measure, Part
from ritzdsl.problem.model import Problem
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.walk import symbols

SAMPLES = 128
ROUND_OFF = 1e-9
HIGH_DIMENSION = 4

Given = Mapping[sp.Symbol, Any]


class Probe:
    """`where` is some points in space, with normals if on the boundary; by default, some inside."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._axes = {coordinate.symbol: axis for axis, coordinate in enumerate(problem.coordinates)}
        self._normal_axes = {symbol: axis for axis, symbol in enumerate(problem.normal)}

    @cached_property
    def inside(self) -> Measure:
        if self.problem.domain is None:
            return Measure(np.zeros((SAMPLES, 0)), np.ones(SAMPLES))
        return self.problem.domain.sample(SAMPLES, 0, "uniform")

    @cached_property
    def boundary(self) -> Measure:
        """Points on every stretch of the boundary, however short, up to three dimensions."""
        domain = self.problem.domain
        if domain is None:
            return Measure.empty(0, oriented=True)
        if domain.dimension >= HIGH_DIMENSION:
            return domain.sample_boundary(max(512, 16 * domain.dimension), 0, "uniform")
        return domain.boundary_quadrature(6)

    def among(self, where: Measure) -> "Probe":
        """A probe that looks at these points unless told otherwise."""
        probe = Probe(self.problem)
        probe.inside = where
        return probe

    def selects(self, part: Part, where: Measure) -> np.ndarray:
        assert self.problem.domain is not None and where.normals is not None
        return part.selects(self.problem.domain, where.points, where.normals)

    def on(self, part: Part) -> Measure:
        return spread(self.boundary[self.selects(part, self.boundary)])

    def values(
        self, expression: sp.Expr, where: Measure | None = None, given: Given | None = None
    ) -> np.ndarray:
        where = self.inside if where is None else where
        known = self._known(expression, where, given)
        return np.broadcast_to(evaluate(expression, known), (len(where),))

    def departures(
        self, expression: sp.Expr, where: Measure | None = None, given: Given | None = None
    ) -> np.ndarray:
        """At each point, the value over the size of the terms that cancel in it. NaN where it has none."""
        where = self.inside if where is None else where
        known = self._known(expression, where, given)

        @cache
        def measured(node: sp.Expr) -> tuple[Any, Any]:
            if node.is_Add or node.is_Mul:
                values, sizes = zip(*map(measured, node.args), strict=True)
                fold = np.sum if node.is_Add else np.prod
                return fold(np.broadcast_arrays(*values), axis=0), fold(np.broadcast_arrays(*sizes), axis=0)
            value = evaluate(node, known)
            return value, np.abs(value)

        with np.errstate(all="ignore"):
            value, size = measured(expression)
            return np.broadcast_to(np.abs(value) / np.where(size == 0, 1, size), (len(where),))

    def is_zero(self, expression: sp.Expr, where: Measure | None = None, given: Given | None = None) -> bool:
        if expression == 0:
            return True
        departures = self.departures(expression, where, given)
        return not np.all(np.isnan(departures)) and not np.any(departures > ROUND_OFF)

    def without(self, expression: sp.Expr, unused: Iterable[sp.Symbol]) -> sp.Expr:
        """The expression rid of symbols that it holds but does not depend on."""
        unused = list(unused)
        at_zero = expression.xreplace(dict.fromkeys(unused, sp.S.Zero))
        if at_zero.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            return expression.xreplace(dict.fromkeys(unused, sp.S.One))
        return at_zero

    def depends_on(
        self, expression: sp.Expr, some: Iterable[sp.Symbol], where: Measure | None = None
    ) -> bool:
        used = symbols(expression)
        others = {symbol: sp.Symbol(f"{symbol.name}'other", real=True) for symbol in some if symbol in used}
        return not self.is_zero(expression - expression.xreplace(others), where)

    def _known(self, expression: sp.Expr, where: Measure, given: Given | None) -> dict[sp.Symbol, Any]:
        known = {**self.problem.constants, **(given or {})}
        return known | {symbol: self._drawn(symbol, where) for symbol in symbols(expression) - known.keys()}

    def _drawn(self, symbol: sp.Symbol, where: Measure) -> np.ndarray:
        if symbol in self._normal_axes and where.normals is not None:
            return where.normals[:, self._normal_axes[symbol]]
        if symbol not in self._axes:
            return _any_values(symbol, len(where))
        coordinate = self.problem.coordinates[self._axes[symbol]]
        if coordinate.role == "space":
            return where.points[:, self._axes[symbol]]
        return _random(symbol).uniform(coordinate.low, coordinate.high, len(where))


def spread(where: Measure) -> Measure:
    """A fixed number of these points, repeated if they are few, so that each meets several random jets."""
    return where[np.linspace(0, len(where) - 1, SAMPLES).round().astype(int)] if len(where) else where


def _random(symbol: sp.Symbol) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(symbol.name.encode()))


@lru_cache(maxsize=4096)
def _any_values(symbol: sp.Symbol, count: int) -> np.ndarray:
    """Of many sizes; at every other point positive, so that logarithms and roots have values somewhere."""
    place = np.arange(count)
    sizes = np.array([1.0, 0.1, 1.0, 300.0])[place // 2 % 4]
    return sizes * _random(symbol).uniform(place % 2 - 0.95, 1.0, count)
