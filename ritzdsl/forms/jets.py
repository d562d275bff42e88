"""Small questions about the jets in an expression, and the divergence in the domain's own measure."""

from collections.abc import Sequence

import sympy as sp

from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import total_derivative
from ritzdsl.problem.model import Functional, Problem
from ritzdsl.problem.walk import find, symbols


def dimension(problem: Problem) -> int:
    return problem.domain.dimension if problem.domain else 0


def columns(problem: Problem) -> list[str]:
    """The name of every component."""
    return [column for field in problem.fields for column in field.columns]


def jets_in(*expressions: sp.Basic) -> list[Jet]:
    return sorted(find(Jet, *expressions), key=lambda jet: (jet.component, len(jet.axes), jet.axes, jet.at))


def reachable(functionals: Sequence[Functional], *expressions: sp.Expr) -> set[sp.Symbol]:
    """The symbols in these expressions, and in the functionals that they refer to."""
    found = symbols(*expressions)
    for functional in reversed(functionals):
        if functional.symbol in found:
            found |= symbols(functional.integrand)
    return found


def is_known(problem: Problem, some: set[sp.Symbol]) -> bool:
    """Whether these symbols all have values before anything is solved."""
    return some <= {*problem.constants, *problem.normal, *(c.symbol for c in problem.coordinates)}


def space_order(jet: Jet, problem: Problem) -> int:
    return sum(problem.coordinates[axis].role == "space" for axis in jet.axes)


def time_order(jet: Jet, problem: Problem) -> int:
    return sum(problem.coordinates[axis].role == "time" for axis in jet.axes)


def highest_space_order(problem: Problem, *expressions: sp.Expr) -> int:
    return max((space_order(jet, problem) for jet in find(Jet, *expressions)), default=0)


def dot(left: Sequence[sp.Expr], right: Sequence[sp.Expr]) -> sp.Expr:
    return sp.Add(*(a * b for a, b in zip(left, right, strict=True)))


def divergence(vector: Sequence[sp.Expr], problem: Problem) -> sp.Expr:
    terms = [total_derivative(entry, axis, problem) for axis, entry in enumerate(vector)]
    if problem.domain and (radius := problem.domain.radial) is not None:
        terms.append(vector[radius] / problem.coordinates[radius].symbol)
    return sp.Add(*terms)
