"""The forms of a problem: what the generated functions compute, as SymPy expressions in jets."""

from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from ritzdsl.errors import Diagnostic, Span
from ritzdsl.geometry import Part
from ritzdsl.problem.model import Equation, Functional, Unknown


@dataclass(frozen=True)
class Load:
    """`strength` times a delta in each (axis, value) of `at`."""

    strength: sp.Expr
    at: tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class Row:
    """One scalar equation, which determines the component `test`. See `runtime.system.Equation`."""

    residual: sp.Expr
    test: int
    flux: tuple[sp.Expr, ...]
    moment: tuple[tuple[sp.Expr, ...], ...]  # empty below order four
    loads: tuple[Load, ...]
    span: Span

    def times(self, factor: sp.Expr) -> "Row":
        return replace(
            self,
            residual=factor * self.residual,
            flux=tuple(factor * entry for entry in self.flux),
            moment=tuple(tuple(factor * entry for entry in line) for line in self.moment),
            loads=tuple(replace(load, strength=factor * load.strength) for load in self.loads),
        )


@dataclass(frozen=True)
class Condition:
    """A natural condition is one that the energy implies. An implied one is not stated in the file."""

    where: Part | Literal["first", "last"]
    rows: tuple[sp.Expr, ...]
    span: Span
    natural: bool = False
    implied: bool = False


@dataclass(frozen=True)
class EnergyTerm:
    density: sp.Expr
    span: Span
    on: Part | None = None


@dataclass(frozen=True)
class Forms:
    rows: tuple[Row, ...]  # those of one statement are neighbours, and share its span
    conditions: tuple[Condition, ...]
    constraints: tuple[Equation, ...]
    unknowns: tuple[Unknown, ...]  # the eigenvalue first
    functionals: tuple[Functional, ...]
    multipliers: tuple[Unknown, ...] = ()  # unknowns that the compiler introduced
    energy: tuple[EnergyTerm, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def expressions(self) -> list[sp.Expr]:
        """All that the solution must meet."""
        return [
            *(row.residual for row in self.rows),
            *(load.strength for row in self.rows for load in row.loads),
            *(row for condition in self.conditions for row in condition.rows),
            *(row for constraint in self.constraints for row in constraint.rows),
        ]
