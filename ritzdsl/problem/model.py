"""The checked problem: real scalar SymPy expressions over coordinates and field derivatives.

Vectors, tensors and complex numbers are already split into real components. The axes of a point are the
space coordinates, then time, then the parameters.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import sympy as sp

from ritzdsl.errors import Diagnostic, Span
from ritzdsl.geometry import Domain, Part, Shape


@dataclass(frozen=True)
class Coordinate:
    name: str  # as a column is named: x, x[3]
    symbol: sp.Symbol
    role: Literal["space", "time", "parameter"]
    low: float
    high: float
    span: Span

    @property
    def range_in_words(self) -> str:
        return f"`{self.name}` runs from {self.low:.12g} to {self.high:.12g}"

    def clipped(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def holds(self, value: float) -> bool:
        """Whether the value is in the range, to rounding."""
        return abs(value - self.clipped(value)) <= 1e-9 * (self.high - self.low)


@dataclass(frozen=True)
class Field:
    name: str
    columns: tuple[str, ...]  # one for each real component: u, u[1], re(psi)
    components: tuple[int, ...]  # their places among all the problem's components
    axes: tuple[int, ...]  # the coordinates that it depends on
    is_complex: bool
    span: Span


@dataclass(frozen=True)
class Unknown:
    """An `unknown` number, or the eigenvalue."""

    name: str
    symbol: sp.Symbol
    guess: float
    span: Span


@dataclass(frozen=True)
class Functional:
    """A number made from the fields, which other expressions refer to by `symbol`.

    A `value` is the integrand at the space point `at`. In an equation or constraint it is taken at the
    current time and parameters; in a report, the jets' own `at` fix those.
    """

    symbol: sp.Symbol
    kind: Literal["integral", "mean", "maximum", "minimum", "value", "eigenvalue"]
    integrand: sp.Expr
    span: Span
    on: Part | None = None
    within: Shape | None = None
    at: tuple[float, ...] = ()
    mode: int = 0  # of an `eigenvalue`, counted from 1


@dataclass(frozen=True)
class Equation:
    """Each row is left side minus right side, and may hold `Diff` and `DiracDelta`."""

    rows: tuple[sp.Expr, ...]
    span: Span


@dataclass(frozen=True)
class Condition:
    """One `LHS = RHS` of an `on` statement. `rest` is already resolved into a part."""

    where: Part | Literal["first", "last"]  # a part of the boundary, or the first or last time
    rows: tuple[sp.Expr, ...]
    span: Span


@dataclass(frozen=True)
class Energy:
    """The stated energy: an expression in the symbols of integral functionals."""

    expression: sp.Expr
    span: Span


@dataclass(frozen=True)
class Report:
    name: str  # a vector or complex report gives one of these for each column
    expression: sp.Expr  # in constants, unknowns and functionals
    span: Span


@dataclass(frozen=True, eq=False)
class Measurements:
    """A `data` file: one entry for each measured cell."""

    points: np.ndarray  # (n, axes)
    components: np.ndarray  # (n,)
    values: np.ndarray  # (n,)
    span: Span


@dataclass(frozen=True)
class Choice:
    """One of `objective`, `network`, `sample`, `train`, with only the arguments that the file states."""

    name: str
    arguments: Mapping[str, float | int | str]
    span: Span


@dataclass(frozen=True, eq=False)
class Problem:
    file: str
    text: str
    coordinates: tuple[Coordinate, ...]
    domain: Domain | None  # space only; None for an ordinary differential equation
    fields: tuple[Field, ...]
    constants: Mapping[sp.Symbol, sp.Expr]  # each `let` that is a real number, by a symbol of its name
    normal: tuple[sp.Symbol, ...]
    equations: tuple[Equation, ...] = ()
    energy: Energy | None = None
    conditions: tuple[Condition, ...] = ()
    constraints: tuple[Equation, ...] = ()  # in constants, unknowns and functionals
    functionals: tuple[Functional, ...] = ()  # each after those that it refers to
    unknowns: tuple[Unknown, ...] = ()
    eigenvalue: Unknown | None = None
    modes: int = 0
    data: tuple[Measurements, ...] = ()
    guesses: Mapping[int, sp.Expr] = field(default_factory=dict)  # by component
    exact: Mapping[int, sp.Expr] = field(default_factory=dict)
    reports: tuple[Report, ...] = ()
    time_breaks: tuple[float, ...] = ()  # where data jump or kink in time
    tolerance: float | None = None  # None where the file states none
    method: Mapping[str, Choice] = field(default_factory=dict)  # by statement word
    inputs: Mapping[str, Path] = field(default_factory=dict)  # files read, by the name that the spec gives
    warnings: tuple[Diagnostic, ...] = ()
    named: Mapping[str, sp.Expr] = field(default_factory=dict)  # each other `let` that is a real scalar
    scope: Any = field(default=None, repr=False)  # the file's names, for `read_expression`
