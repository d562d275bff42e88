"""Expressions of the language, evaluated on a solution."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.problem import Problem, read_expression
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.numeric import evaluate
from ritzdsl.results.columns import grouped

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution

NAMED = re.compile(r"\s*([^\W\d]\w*)\s*=(?!=)(.*)", re.DOTALL)


def expression_columns(
    solution: "Solution", texts: Sequence[str], points: np.ndarray
) -> dict[str, np.ndarray]:
    """Each text is `EXPR` or `NAME = EXPR`, and gives one column for each real component."""
    problem = solution.program.source.problem
    taken = set(grouped([*solution.coordinates, *solution.outputs]))
    expressions: dict[str, Any] = {}
    for text in texts:
        name, body = found.groups() if (found := NAMED.fullmatch(text)) else (text.strip(), text)
        if found and name in taken:
            raise refusal(f"there is already a column `{name}`", remedy="give the expression another name")
        taken.add(name)
        expressions |= read_expression(problem, body.strip(), name)

    values = scalars(solution) | {c.symbol: points[:, axis] for axis, c in enumerate(problem.coordinates)}
    if jets := {jet for expression in expressions.values() for jet in expression.atoms(Jet)}:
        orders, first = sorted({jet.axes for jet in jets}), min(solution.outputs.values())
        table = solution.derivatives(points, orders)
        values |= {jet: table[:, orders.index(jet.axes), first + jet.component] for jet in jets}
    return {name: evaluate(e, values) + np.zeros(len(points)) for name, e in expressions.items()}


def scalars(solution: "Solution") -> dict[Any, Any]:
    problem, found = solution.program.source.problem, solution.values
    names = {unknown.symbol: unknown.name for unknown in problem.unknowns}
    if problem.eigenvalue:
        names[problem.eigenvalue.symbol] = f"{problem.eigenvalue.name}[{solution.chosen_mode or 1}]"
    return {**problem.constants, **{symbol: found.get(name, math.nan) for symbol, name in names.items()}}


def constant_value(problem: Problem, text: str) -> float:
    """A number, or an expression such as `pi / 2` in the spec's constants."""
    parts = list(read_expression(problem, text, "value").values())
    if len(parts) != 1 or not parts[0].free_symbols <= problem.constants.keys():
        raise refusal(f"`{text}` is not one real number", remedy="write, for instance, --at x=0.5")
    return float(evaluate(parts[0], problem.constants))
