"""Deltas, taken out of a row as loads."""

import math

import sympy as sp

from ritzdsl.errors import Span, refusal
from ritzdsl.forms.model import Load
from ritzdsl.problem.atoms import Diff
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.model import Problem
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.walk import find, symbols


def take_loads(problem: Problem, row: sp.Expr, span: Span) -> tuple[sp.Expr, tuple[Load, ...]]:
    """The row without its deltas, and the loads that they make."""
    by_deltas = _collect(row, span)
    rest = by_deltas.pop((), sp.S.Zero)
    loads = []
    for deltas, strength in by_deltas.items():
        places = [_place(problem, delta, span) for delta in deltas]
        at = tuple(sorted((axis, value) for axis, value, _ in places))
        if len(dict(at)) < len(at):
            raise refusal("two deltas in the same coordinate are multiplied", span, "add them instead")
        _check_places(problem, at, span)
        loads.append(Load(strength / math.prod(stretch for _, _, stretch in places), at))
    return rest, tuple(sorted(loads, key=lambda load: load.at))


def _check_places(problem: Problem, at: tuple[tuple[int, float], ...], span: Span) -> None:
    for axis, value in at:
        name = problem.coordinates[axis].name
        if problem.coordinates[axis].role != "space":
            pulse = f"exp(-(({name} - {value:g}) / w)^2) / (w * sqrt(pi))"
            remedy = f"write a brief pulse, `{pulse}` with a small `w`"
            raise refusal(f"a delta is a load in space, and `{name}` is not in space", span, remedy)
        if problem.domain and axis == problem.domain.radial and value == 0:
            remedy = f"spread a unit load over a small radius `w`: `exp(-({name} / w)^2) / (pi * w^2)`"
            raise refusal(
                "a delta is a ring in a body of revolution, and on the axis it has no length", span, remedy
            )


def _collect(node: sp.Expr, span: Span) -> dict[tuple[sp.Expr, ...], sp.Expr]:
    """The node as a polynomial in its deltas."""
    if not find(sp.DiracDelta, node):
        return {(): node}
    if isinstance(node, sp.DiracDelta) and len(node.args) == 1:
        return {(node,): sp.S.One}
    found: dict[tuple[sp.Expr, ...], list[sp.Expr]] = {}
    if node.is_Add:
        for term in node.args:
            for deltas, factor in _collect(term, span).items():
                found.setdefault(deltas, []).append(factor)
    elif node.is_Mul:
        left, right = (_collect(side, span) for side in node.as_two_terms())
        for first, a in left.items():
            for second, b in right.items():
                found.setdefault(tuple(sp.ordered(first + second)), []).append(a * b)
    elif isinstance(node, sp.Piecewise) and not find(sp.DiracDelta, *(branch.cond for branch in node.args)):
        branches = [(_collect(value, span), condition) for value, condition in node.args]
        for deltas in dict.fromkeys(deltas for terms, _ in branches for deltas in terms):
            found[deltas] = [sp.Piecewise(*((terms.get(deltas, 0), cond) for terms, cond in branches))]
    else:
        what = "differentiated" if isinstance(node, Diff | sp.DiracDelta) else "inside a function or a power"
        raise refusal(f"a delta cannot be {what}", span, "write the load as `strength * delta(x - a)`")
    return {deltas: sp.Add(*terms) for deltas, terms in found.items()}


def _place(problem: Problem, delta: sp.DiracDelta, span: Span) -> tuple[int, float, sp.Expr]:
    """The axis, the position, and the factor by which the delta's argument stretches the axis."""
    argument = delta.args[0]
    variables = symbols(argument) - problem.constants.keys()
    for axis, coordinate in enumerate(problem.coordinates):
        slope = partial_derivative(argument, coordinate.symbol)
        if variables == {coordinate.symbol} and coordinate.symbol not in symbols(slope):
            position = evaluate(-argument / slope, {**problem.constants, coordinate.symbol: 0.0})
            return axis, float(position) + 0.0, sp.Abs(slope)
    raise refusal(
        "a delta must sit at one fixed value of one coordinate",
        span,
        "write `delta(x - a)` with a number for `a`; a moving or curved load can be a narrow Gaussian",
    )
