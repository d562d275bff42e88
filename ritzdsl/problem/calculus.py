"""Derivatives of real expressions.

SymPy's `diff` allows for complex values: it turns `abs(u / x)` into `re` and `im`, and `sign` into a delta.
Here everything is real, and a jump has no derivative but that of its two sides.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol

import sympy as sp

from ritzdsl.problem.atoms import Diff, Jet, Table


class Frame(Protocol):
    """What a total derivative needs to know. A `Problem` is one."""

    @property
    def coordinates(self) -> Sequence[Any]: ...

    @property
    def fields(self) -> Sequence[Any]: ...


def derivation(
    of_symbol: Callable[[sp.Symbol], sp.Expr], may_vary: Callable[[sp.Expr], bool] = lambda node: True
) -> Callable[[sp.Expr], sp.Expr]:
    """The derivative that gives each symbol this derivative. It passes through `Diff`."""

    @cache
    def derive(node: sp.Expr) -> sp.Expr:
        if node.is_Symbol:
            return of_symbol(node)
        if node.is_Atom or isinstance(node, sp.sign) or not may_vary(node):
            return sp.S.Zero
        if node.is_Add:
            return sp.Add(*map(derive, filter(may_vary, node.args)))
        if isinstance(node, sp.Piecewise):
            return sp.Piecewise(*((derive(value), condition) for value, condition in node.args))
        if isinstance(node, Diff):
            return Diff(derive(node.operand), node.axis)
        if isinstance(node, sp.Max | sp.Min):
            first, rest = node.args[0], node.func(*node.args[1:], evaluate=False)
            rest = node.args[1] if len(node.args) == 2 else rest
            chosen = (sp.Ge if isinstance(node, sp.Max) else sp.Le)(first, rest, evaluate=False)
            return sp.Piecewise((derive(first), chosen), (derive(rest), True))
        places = range(2 if isinstance(node, Table) else 0, len(node.args))
        inner = ((place, derive(node.args[place])) for place in places)
        return sp.Add(*(_outer(node, place) * slope for place, slope in inner if slope != 0))

    return derive


def _outer(node: sp.Expr, place: int) -> sp.Expr:
    """The derivative of a node by one of its arguments."""
    if node.is_Mul:
        return sp.Mul(*node.args[:place], *node.args[place + 1 :])
    if node.is_Pow:
        base, exponent = node.args
        return node * sp.log(base) if place else exponent * base ** (exponent - 1)
    return node.fdiff(place + 1)


def partial_derivative(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative by one symbol, with all others held fixed."""
    return derivation(lambda other: sp.S.One if other == symbol else sp.S.Zero)(expression)


def total_derivative(expression: sp.Expr, axis: int, frame: Frame) -> sp.Expr:
    """The derivative along an axis of an expression with no `Diff`. Functionals count as constants."""
    coordinate = frame.coordinates[axis].symbol

    def of_symbol(symbol: sp.Symbol) -> sp.Expr:
        if isinstance(symbol, Jet):
            return symbol.along(axis) if varies(symbol, axis, frame) else sp.S.Zero
        return sp.S.One if symbol == coordinate else sp.S.Zero

    return derivation(of_symbol)(expression)


def varies(jet: Jet, axis: int, frame: Frame) -> bool:
    """Whether a jet depends on an axis. A component that no field lists depends on all."""
    fixed = any(axis == other for other, _ in jet.at)
    return not fixed and all(axis in f.axes for f in frame.fields if jet.component in f.components)


def expand_derivatives(expression: sp.Expr, frame: Frame) -> sp.Expr:
    """The expression with every `Diff` taken."""

    @cache
    def expand(node: sp.Basic) -> sp.Basic:
        if isinstance(node, Diff):
            return total_derivative(expand(node.operand), node.axis, frame)
        args = tuple(map(expand, node.args))
        return node if args == node.args else node.func(*args)

    return expand(expression)
