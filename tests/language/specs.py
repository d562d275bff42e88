"""Small specs to build cases on, and ways to look at what is read."""

import pytest

from ritzdsl.errors import RitzError
from ritzdsl.problem import read_expression, read_problem
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import expand_derivatives, total_derivative
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.walk import find, substituted

SQUARE = "domain x in [0, 1], y in [0, 1]\nfield u\n"
POISSON = SQUARE + "equation -lap(u) = 1\non boundary: u = 0\n"
HEAT = """domain x in [0, 1]
time t in [0, 2]
field u
equation u_t = u_xx
on boundary: u = 0
on t = 0: u = x
"""
VECTOR = "domain x in [0, 1], y in [0, 1]\nfield u[2]\non boundary: u = 0\n"


def with_source(source):
    return SQUARE + f"equation -lap(u) = {source}\non boundary: u = 0\n"


def with_part(part, head=SQUARE):
    return head + f"equation -lap(u) = 1\non {part}: u = 0\non rest: dn(u) = 0\n"


def errors_of(text, folder=".", **options):
    with pytest.raises(RitzError) as caught:
        read_problem(text, "case.ritz", folder, **options)
    return caught.value


def blamed(error, index=0):
    """The text that an error points at, on its first line."""
    span = error.diagnostics[index].span
    line = error.text.split("\n")[span.line - 1]
    return line[span.column - 1 : span.end_column - 1 if span.end_line == span.line else None]


def at_point(problem, expression, point):
    coordinates = dict(zip((c.symbol for c in problem.coordinates), point, strict=True))
    return float(evaluate(expression, {**problem.constants, **coordinates}))


def values(problem, text, *point):
    return [at_point(problem, column, point) for column in read_expression(problem, text).values()]


def residuals(problem, rows, *point):
    """The rows at a point, with the `exact` fields put in."""

    def exact(jet):
        formula = problem.exact[jet.component]
        for axis in jet.axes:
            formula = total_derivative(formula, axis, problem)
        return formula

    rows = [expand_derivatives(row, problem) for row in rows]
    return [at_point(problem, substituted(row, {j: exact(j) for j in find(Jet, row)}), point) for row in rows]
