"""The strong form of each equation, with the flux that is continuous across any surface."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from ritzdsl.errors import Diagnostic, Span, refusal
from ritzdsl.forms.jets import columns, dimension, highest_space_order, jets_in, space_order
from ritzdsl.forms.jumps import check_derivatives, switches
from ritzdsl.forms.loads import take_loads
from ritzdsl.forms.model import Row
from ritzdsl.forms.pairing import pair_rows
from ritzdsl.forms.probe import Probe
from ritzdsl.problem.atoms import Diff, Jet
from ritzdsl.problem.calculus import derivation, expand_derivatives, partial_derivative, total_derivative
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import symbols


class Term(NamedTuple):
    """`coefficient * d(operand)/d(axis)`, which has this order in space."""

    coefficient: sp.Expr
    operand: sp.Expr
    axis: int
    order: int


def strong_rows(problem: Problem, probe: Probe) -> tuple[list[Row], list[Diagnostic]]:
    stated = [
        [take_loads(problem, row, equation.span) for row in equation.rows] for equation in problem.equations
    ]
    residuals = [[expand_derivatives(row, problem) for row, _ in rows] for rows in stated]
    tests = pair_rows(problem, residuals)
    jets = jets_in(*(row for rows in residuals for row in rows))
    pressures = set(tests) - {jet.component for jet in jets if space_order(jet, problem) > 1}
    rows: list[Row] = []
    warnings: list[Diagnostic] = []
    for equation, lines, expanded in zip(problem.equations, stated, residuals, strict=True):
        for (line, loads), residual in zip(lines, expanded, strict=True):
            row = Row(residual, tests[len(rows)], (sp.S.Zero,) * dimension(problem), (), loads, equation.span)
            order = highest_space_order(problem, residual)
            check_derivatives(problem, line, min(order // 2, 2), equation.span)
            if order > 1:
                row = _with_flux(probe, row, list(_terms(problem, line, pressures)), warnings)
            rows.append(row)
    return rows, list(dict.fromkeys(warnings))


def _with_flux(probe: Probe, row: Row, terms: list[Term], warnings: list[Diagnostic]) -> Row:
    problem = probe.problem
    if (divisor := _jumping_factor(probe, terms, row.span)) != 1:
        warnings += _jump_warning(problem, row, terms)
        row = row.times(1 / divisor)
        terms = [term._replace(coefficient=_quotient(term.coefficient, divisor)) for term in terms]
    kept = [term for term in terms if term.order > 1 or not _jump_axes(problem, term.coefficient)]
    flux = _gathered(problem, kept)
    row = replace(row, flux=tuple(expand_derivatives(entry, problem) for entry in flux))
    if highest_space_order(problem, row.residual) < 4:
        return row
    moment = (_gathered(problem, [t for t in _terms(problem, entry, ()) if t.order > 2]) for entry in flux)
    return replace(row, moment=tuple(tuple(expand_derivatives(m, problem) for m in line) for line in moment))


def _quotient(product: sp.Expr, divisor: sp.Expr) -> sp.Expr:
    """SymPy inverts a choice branch by branch, and then cannot cancel it."""
    factors, divided = sp.Mul.make_args(product), sp.Mul.make_args(divisor)
    return sp.Mul(*(f for f in factors if f not in divided)) / sp.Mul(
        *(f for f in divided if f not in factors)
    )


def _gathered(problem: Problem, terms: list[Term]) -> list[sp.Expr]:
    """The vector whose divergence is minus these terms, up to terms of lower order."""
    parts: list[list[sp.Expr]] = [[] for _ in range(dimension(problem))]
    for term in terms:
        parts[term.axis].append(-term.coefficient * term.operand)
    return [sp.Add(*part) for part in parts]


def _terms(problem: Problem, row: sp.Expr, pressures: Collection[int]) -> Iterator[Term]:
    """The divergences that the row is written with, its higher derivatives, and its pressure gradients."""
    hidden, divergences = _hide_divergences(problem, row)
    shown = {symbol: expand_derivatives(diff, problem) for symbol, diff in divergences.items()}
    by_symbol: dict[sp.Symbol, list[sp.Expr]] = {}
    for part in sp.Add.make_args(hidden):
        for symbol in symbols(part):
            by_symbol.setdefault(symbol, []).append(part)

    def coefficient(symbol: sp.Symbol) -> sp.Expr:
        return partial_derivative(sp.Add(*by_symbol.get(symbol, ())), symbol).xreplace(shown)

    for symbol, diff in divergences.items():
        yield Term(coefficient(symbol), diff.operand, diff.axis, highest_space_order(problem, shown[symbol]))
    for jet in jets_in(hidden):
        order = space_order(jet, problem)
        if order > 1 or (order == 1 and jet.component in pressures and not jets_in(coefficient(jet))):
            for axis, count in Counter(jet.axes[:order]).items():
                rest = list(jet.axes)
                rest.remove(axis)
                yield Term(coefficient(jet) * count / order, Jet(jet.component, rest), axis, order)


def _hide_divergences(problem: Problem, row: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, Diff]]:
    """The row with a symbol for each outermost derivative in space, and what those symbols stand for."""
    divergences: dict[sp.Symbol, Diff] = {}

    @cache
    def hide(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, Diff):
            args = tuple(map(hide, node.args))
            return node if args == node.args else node.func(*args)
        if node.axis < dimension(problem):
            symbol = sp.Symbol(f"divergence'{len(divergences)}", real=True)
            divergences[symbol] = node
            return symbol

        def moved_inside(symbol: sp.Symbol) -> sp.Expr:
            if symbol not in divergences:
                return total_derivative(symbol, node.axis, problem)
            return hide(Diff(Diff(divergences[symbol].operand, node.axis), divergences[symbol].axis))

        return derivation(moved_inside)(hide(node.operand))

    hidden = hide(row)
    used = symbols(hidden)
    return hidden, {symbol: diff for symbol, diff in divergences.items() if symbol in used}


def _jump_axes(problem: Problem, expression: sp.Expr) -> set[int]:
    """The space axes that decide where an expression jumps."""
    deciding = symbols(*(switch for switch in switches(expression) if not jets_in(switch)))
    return {axis for axis in range(dimension(problem)) if problem.coordinates[axis].symbol in deciding}


def _jumping_factor(probe: Probe, terms: list[Term], span: Span) -> sp.Expr:
    """What to divide a row by, so that no jump stands outside its highest derivatives."""
    problem = probe.problem
    highest = max(term.order for term in terms)
    factors = [
        (term, sp.Mul(*(f for f in sp.Mul.make_args(term.coefficient) if _jump_axes(problem, f))))
        for term in terms
        if term.order == highest
    ]
    if len({factor for _, factor in factors}) > 1:
        axes = set().union(*(_jump_axes(problem, factor) for _, factor in factors))
        factors = [(term, factor) for term, factor in factors if {term.axis} == axes]
    distinct = {factor for _, factor in factors}
    if len(distinct) != 1 or np.any(probe.values(factors[0][1]) == 0):
        raise refusal(
            "a coefficient of the highest derivatives jumps, and nothing says what is continuous there",
            span,
            "write the operator as a divergence, as in `div(k * grad(u))`, with `k` nowhere zero",
        )
    return factors[0][1]


def _jump_warning(problem: Problem, row: Row, terms: list[Term]) -> list[Diagnostic]:
    if not all(isinstance(term.operand, Jet) for term in terms if term.order > 1):
        return []
    name = columns(problem)[row.test]
    message = f"a coefficient that jumps stands outside the derivatives, so the slope of {name} is continuous"
    remedy = f"for two materials in contact, where the flux is continuous, write `div(k * grad({name}))`"
    return [Diagnostic(message, row.span, remedy, "warning")]
