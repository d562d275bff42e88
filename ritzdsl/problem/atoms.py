"""The SymPy nodes that a problem's expressions hold, beyond SymPy's own.

Coordinates, constants and unknowns are real symbols with the user's names, which are all different. Every
symbol that the compiler makes up has a `'` in its name, which no user's name can have.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import BooleanFunction


class Jet(sp.Symbol):
    """A real component's derivative along the sorted `axes`. In reports, `at` fixes some (axis, value)."""

    __slots__ = ("component", "axes", "at")
    component: int
    axes: tuple[int, ...]
    at: tuple[tuple[int, float], ...]

    def __new__(cls, component: int, axes: Iterable[int] = (), at: Iterable[tuple[int, float]] = ()) -> "Jet":
        axes, at = tuple(sorted(map(int, axes))), tuple(sorted(at))
        name = f"u{component}'" + ",".join(map(str, axes)) + "".join(f"@{a}={v!r}" for a, v in at)
        jet = super().__new__(cls, name, real=True)
        jet.component, jet.axes, jet.at = component, axes, at
        return jet

    def __getnewargs_ex__(self) -> tuple[tuple, dict]:
        return (self.component, self.axes, self.at), {}

    def along(self, axis: int) -> "Jet":
        return Jet(self.component, (*self.axes, axis), self.at)


class Diff(sp.Function):
    """`Diff(operand, axis)`: a total derivative that is not yet taken, so that a flux stays a flux."""

    nargs = 2
    is_real = True

    @classmethod
    def eval(cls, operand: sp.Expr, axis: sp.Integer) -> sp.Expr | None:
        return sp.S.Zero if operand.is_Number else None

    @property
    def operand(self) -> sp.Expr:
        return self.args[0]

    @property
    def axis(self) -> int:
        return int(self.args[1])


class Held(sp.AtomicExpr):
    """Any object as a leaf. The label, not the object's address, decides how expressions are ordered."""

    __slots__ = ("label", "value")
    is_commutative = True
    label: str
    value: Any

    def __new__(cls, label: str, value: Any) -> "Held":
        held = super().__new__(cls)
        held.label, held.value = label, value
        return held

    def _hashable_content(self) -> tuple[str, int]:
        return self.label, id(self.value)

    def _sympystr(self, printer: Any) -> str:
        return self.label


class Inside(BooleanFunction):
    """`Inside(Held(label, shape), *point)`: whether the point lies in the shape."""

    def __new__(cls, held: Held, *point: sp.Expr, evaluate: bool = True) -> "Inside":
        return sp.Basic.__new__(cls, held, *map(sp.S, point))

    @property
    def shape(self) -> Any:
        return self.args[0].value

    @property
    def point(self) -> tuple[sp.Expr, ...]:
        return self.args[1:]

    @property
    def binary_symbols(self) -> set[sp.Symbol]:
        return set()

    def to_nnf(self, simplify: bool = True) -> "Inside":
        return self

    def _eval_simplify(self, **options: Any) -> "Inside":
        return self


@dataclass(frozen=True, eq=False)
class Grid:
    """A `table` file: a value at every combination of the rising `knots`."""

    name: str  # as the spec names the file
    path: Path
    knots: tuple[np.ndarray, ...]
    values: np.ndarray


class Table(sp.Function):
    """`Table(Held(label, grid), Tuple(*orders), *point)`: linear between the knots and level beyond them.

    `orders` has, for each argument, 1 where the slope along it is meant and 0 otherwise.
    """

    is_real = True

    @property
    def grid(self) -> Grid:
        return self.args[0].value

    @property
    def orders(self) -> tuple[int, ...]:
        return tuple(map(int, self.args[1]))

    @property
    def point(self) -> tuple[sp.Expr, ...]:
        return self.args[2:]

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        along = argindex - 3
        if along < 0 or self.orders[along]:
            return sp.S.Zero
        orders = (order + (index == along) for index, order in enumerate(self.orders))
        return Table(self.args[0], sp.Tuple(*orders), *self.point)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.Add(*(self.fdiff(index + 3) * arg.diff(symbol) for index, arg in enumerate(self.point)))
