"""Numbers made from the fields: integrals, extremes, values at points, and eigenvalues past the first."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.geometry import Shape
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.context import Context
from ritzdsl.problem.model import Functional
from ritzdsl.problem.traits import Has, Traits, bits
from ritzdsl.problem.values import Tensor, as_real, each_part, scalar
from ritzdsl.problem.walk import substituted, symbols


def _register(context: Context, kind: Any, integrand: sp.Expr, **where: Any) -> sp.Expr:
    integrand = context.expanded(integrand)
    if integrand == 0:
        return sp.S.Zero
    key = (kind, integrand, where.get("on"), where.get("within"), where.get("at", ()), where.get("mode"))
    if key not in context.functional_symbols:
        symbol = sp.Symbol(f"{kind}'{len(context.functionals)}", real=True)
        inner = context.traits(integrand)
        flags = Has.FUNCTIONAL | inner.flags & (Has.PINNED | Has.EXTREME)
        flags |= Has.EXTREME if kind in ("mean", "maximum", "minimum", "eigenvalue") else 0
        context.known[symbol] = Traits(flags, inner.axes & ~bits(range(context.dimension)))
        context.functionals[symbol] = Functional(symbol, kind, integrand, context.span, **where)
        context.functional_symbols[key] = symbol
    return context.functional_symbols[key]


def with_integrand(context: Context, functional: Functional, integrand: sp.Expr) -> sp.Expr:
    return _register(
        context, functional.kind, integrand, on=functional.on, within=functional.within, at=functional.at
    )


def over_space(
    context: Context, kind: str, operand: Tensor, on: sp.Basic | None = None, within: Shape | None = None
) -> Tensor:
    """An `integral`, `mean`, `maximum` or `minimum`: over the domain, `on` a part or `within` a shape."""
    context.space()
    flags = context.traits(operand).flags
    if flags & Has.NORMAL and on is None:
        raise refusal(
            "the normal exists only on the boundary, and this is taken inside the domain",
            remedy=f"write `{kind}(... on boundary)`, or name a part",
        )
    if flags & Has.DELTA:
        raise refusal(
            f"a `delta` is a source in an equation; it cannot stand in `{kind}`",
            remedy="write the value at the point, as in `u(0.5)`",
        )
    if kind in ("maximum", "minimum"):
        operand = scalar(as_real(operand))
    return each_part(lambda part: _register(context, kind, part, on=on, within=within), operand)


def later_eigenvalue(context: Context, name: str, indices: list[int]) -> Tensor:
    """`lambda[2]`, and so on."""
    if len(indices) != 1 or not 1 <= indices[0] <= context.modes:
        raise refusal(
            f"there is no such eigenvalue: the file asks for the lowest {context.modes}, counted from 1",
            remedy=f"to find more, write `eigenvalue {name}[{max(*indices, context.modes + 1)}]`",
        )
    return scalar(_register(context, "eigenvalue", sp.S.One, mode=indices[0]))


def fixed(context: Context, operand: Tensor, point: Mapping[int, sp.Expr]) -> Tensor:
    """The operand with some coordinates given values. Where it holds a field, these are fixed numbers."""
    traits = context.traits(operand)
    if traits.flags & Has.DELTA:
        raise refusal("a `delta` has no value at a point", remedy="use it only as a source in an equation")
    in_space = {axis: value for axis, value in point.items() if axis < context.dimension}
    if traits.flags & Has.NORMAL and len(in_space) == context.dimension:
        raise refusal(
            "the normal is not known at a single point",
            remedy="write the derivative along a coordinate, as in `u_x(1)`, with the sign that you mean",
        )
    if traits.flags & (Has.FIELD | Has.FUNCTIONAL):
        _check_ranges(context, point)
    later = {axis: value for axis, value in point.items() if axis not in in_space}

    def fix(expression: sp.Expr) -> sp.Expr:
        expression = context.expanded(expression)
        if len(in_space) < context.dimension or not context.traits(expression).flags & Has.FIELD:
            return _pinned(context, expression, point)
        at = _point_in_domain(context, {axis: context.value_of(value) for axis, value in in_space.items()})
        return _register(context, "value", _pinned(context, expression, later, settle=False), at=at)

    return each_part(fix, operand)


def _check_ranges(context: Context, point: Mapping[int, sp.Expr]) -> None:
    for axis, value in point.items():
        coordinate = context.coordinates[axis]
        if not coordinate.holds(context.value_of(value)):
            remedy = coordinate.range_in_words
            if len(context.coordinates) > 1:
                remedy += "; a point lists space, then time, then parameters"
            raise refusal(
                f"{coordinate.name} = {context.value_of(value):.12g} is outside the domain", remedy=remedy
            )


def _pinned(
    context: Context, expression: sp.Expr, point: Mapping[int, sp.Expr], settle: bool = True
) -> sp.Expr:
    changes = {context.coordinates[axis].symbol: value for axis, value in point.items()}
    for symbol in sorted(symbols(expression), key=str):
        own = {axis: value for axis, value in point.items() if context.traits(symbol).varies(axis)}
        if own and isinstance(symbol, Jet):
            at = [
                (axis, context.coordinates[axis].clipped(context.value_of(value)))
                for axis, value in own.items()
            ]
            jet = Jet(symbol.component, symbol.axes, (*symbol.at, *at))
            changes[symbol] = _settled(context, jet) if settle else jet
        elif own and symbol in context.functionals:
            functional = context.functionals[symbol]
            changes[symbol] = with_integrand(
                context, functional, _pinned(context, functional.integrand, own, False)
            )
    return substituted(expression, changes)


def _settled(context: Context, jet: Jet) -> sp.Expr:
    """A jet that no longer varies in space is a value."""
    if context.traits(jet).axes & bits(range(context.dimension)):
        return jet
    at = _point_in_domain(context, {axis: value for axis, value in jet.at if axis < context.dimension})
    later = [(axis, value) for axis, value in jet.at if axis >= context.dimension]
    return _register(context, "value", Jet(jet.component, jet.axes, later), at=at)


def _point_in_domain(context: Context, given: Mapping[int, float]) -> tuple[float, ...]:
    """A point of the domain with these coordinates; any will do for the others."""
    if context.domain is None:
        return ()
    domain = context.domain
    fractions = np.random.default_rng(0).random(
        (1 if len(given) == domain.dimension else 1000, domain.dimension)
    )
    fractions[0] = 0.5
    points = domain.low + fractions * np.subtract(domain.high, domain.low)
    points[:, list(given)] = [context.coordinates[axis].clipped(value) for axis, value in given.items()]
    inside = domain.contains(points)
    if not inside.any():
        shown = ", ".join(f"{value:.12g}" for _, value in sorted(given.items()))
        remedy = (
            "move it inside; for a point on a curved boundary write the exact value, such as `sqrt(2) / 2`"
        )
        raise refusal(f"the point ({shown}) is outside the domain", remedy=remedy)
    return tuple(points[inside.argmax()].tolist())


def used(context: Context, expressions: list[sp.Expr]) -> list[Functional]:
    """The functionals that these expressions need, each after those that it refers to."""
    needed = symbols(*expressions)
    for symbol, functional in reversed(context.functionals.items()):
        if symbol in needed:
            needed |= symbols(functional.integrand)
    return [functional for symbol, functional in context.functionals.items() if symbol in needed]
