"""Jumps under a derivative. Each makes a delta that the strong form drops, so a flux must account for it."""

import numpy as np
import sympy as sp

from ritzdsl.errors import Span, refusal
from ritzdsl.forms.jets import dimension, is_known, jets_in
from ritzdsl.problem.atoms import Diff, Inside, Table
from ritzdsl.problem.calculus import expand_derivatives
from ritzdsl.problem.model import Problem
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.walk import find, nodes, symbols

SEGMENTS = 256


def switches(expression: sp.Expr) -> list[sp.Basic]:
    """The comparisons that choose between formulas."""
    found = [node for node in nodes(expression) if node.is_Relational or isinstance(node, Inside)]
    return [*found, *(node.args[0] > 0 for node in find(sp.sign, expression))]


def has_moving_kink(*expressions: sp.Expr) -> bool:
    """Whether a slope jumps at a place that the fields decide."""
    kinks = [node for node in nodes(*expressions) if isinstance(node, Table | sp.Abs | sp.Min | sp.Max)]
    return bool(jets_in(*kinks, *(switch for entry in expressions for switch in switches(entry))))


def check_derivatives(problem: Problem, node: sp.Basic, fluxes: int, span: Span) -> None:
    """`fluxes` is how many nested derivatives in space have a flux that is kept continuous."""
    if not isinstance(node, Diff):
        for argument in (argument for argument in node.args if argument.has(Diff)):
            check_derivatives(problem, argument, fluxes, span)
        return
    in_space = node.axis < dimension(problem)
    if switches(node.operand) and jets_in(node.operand):
        operand = expand_derivatives(node.operand, problem)
        check_operand(problem, operand, node.axis, in_space and fluxes > 0, span)
        check_derivatives(problem, node.operand, fluxes - in_space, span)


def check_operand(problem: Problem, operand: sp.Expr, axis: int, is_flux: bool, span: Span) -> None:
    along = problem.coordinates[axis].symbol
    fixed = {*problem.constants, *(c.symbol for c in problem.coordinates[: dimension(problem)])}
    for switch in switches(operand):
        deciding = symbols(switch)
        if not (along in deciding or jets_in(switch)) or (is_flux and deciding <= fixed):
            continue
        if not _jumps_at(problem, operand, switch):
            continue
        if deciding <= fixed or (axis >= dimension(problem) and is_known(problem, deciding)):
            message = "this differentiates a quantity that jumps, and only a second-order flux may jump"
            remedy = "make the differentiated quantity a field of its own"
        else:
            message = (
                "this differentiates a quantity that jumps at a place that moves or is not known beforehand"
            )
            remedy = "spread the jump over a short range with `tanh`"
        raise refusal(message, span, remedy)


def _jumps_at(problem: Problem, expression: sp.Expr, switch: sp.Basic) -> bool:
    """Whether the gap across the switch stays open as random segments close in on it."""
    random, ranges = np.random.default_rng(0), {c.symbol: (c.low, c.high) for c in problem.coordinates}
    varying = sorted(symbols(expression) - problem.constants.keys(), key=lambda symbol: symbol.name)
    sizes = 10.0 ** random.uniform(-6, 9, SEGMENTS)
    shape = (2, SEGMENTS)
    ends = {
        s: random.uniform(*ranges[s], shape) if s in ranges else sizes * random.uniform(-1, 1, shape)
        for s in varying
    }
    deciding = symbols(switch)

    def value(node: sp.Basic, share: np.ndarray) -> np.ndarray:
        point = {s: a + share * (b - a) * (s in deciding) for s, (a, b) in ends.items()}
        return evaluate(node, {**problem.constants, **point})

    low, high = np.zeros(SEGMENTS), np.ones(SEGMENTS)
    first, gaps = value(switch, low), []
    crosses = first != value(switch, high)
    for step in range(47):
        before = value(switch, (low + high) / 2) == first
        low, high = np.where(before, (low + high) / 2, low), np.where(before, high, (low + high) / 2)
        if step in (14, 46):
            sides = value(expression, low), value(expression, high)
            gaps.append(np.abs(sides[1] - sides[0]))
    return bool(np.any(crosses & (gaps[1] > 0.5 * gaps[0]) & (gaps[1] > 1e-7 * np.abs(sides[0]))))
