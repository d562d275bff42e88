"""Derivatives, the operators in space, and loads."""

from collections.abc import Iterable

import numpy as np
import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.problem import algebra
from ritzdsl.problem.arithmetic import negative, product, total
from ritzdsl.problem.atoms import Diff, Jet
from ritzdsl.problem.calculus import derivation, partial_derivative
from ritzdsl.problem.context import Context
from ritzdsl.problem.functionals import with_integrand
from ritzdsl.problem.limits import MAX_NODES, MAX_ORDER, too_large
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import (
    Entry,
    Tensor,
    Value,
    as_real,
    as_tensor,
    as_vector,
    describe,
    each,
    each_part,
    mismatch,
    scalar,
    tensor,
)
from ritzdsl.problem.walk import symbols
from ritzdsl.text import listed


def order_too_high(order: int) -> RitzError:
    return refusal(
        f"the order of this derivative, {order:,.15g}, is too high", remedy=f"use at most {MAX_ORDER}"
    )


def _derive(context: Context, expression: sp.Expr, axis: int) -> sp.Expr:
    traits = context.traits(expression)
    if not traits.varies(axis):
        return sp.S.Zero
    if isinstance(expression, Jet):
        return expression.along(axis)
    if traits.flags & Has.DELTA:
        raise refusal(
            "the derivative of a `delta` is not supported",
            remedy="state the couple as two loads, close together",
        )
    functionals = symbols(expression) & context.functionals.keys() if traits.flags & Has.FUNCTIONAL else ()
    if traits.flags & (Has.FIELD | Has.JUMP) and not any(context.traits(f).varies(axis) for f in functionals):
        return Diff(expression, axis)

    def of_symbol(symbol: sp.Symbol) -> sp.Expr:
        if symbol in context.functionals and context.traits(symbol).varies(axis):
            return _functional_rate(context, symbol, axis)
        if isinstance(symbol, Jet):
            return _derive(context, symbol, axis)
        return sp.S.One if symbol == context.coordinates[axis].symbol else sp.S.Zero

    derive = derivation(of_symbol, lambda node: context.traits(node).varies(axis))
    result = derive(context.expanded(expression))
    if context.traits(result).size > MAX_NODES:
        raise too_large()
    return result


def _functional_rate(context: Context, symbol: sp.Symbol, axis: int) -> sp.Expr:
    functional = context.functionals[symbol]
    if functional.kind in ("maximum", "minimum"):
        raise refusal(
            f"a `{functional.kind}` has no derivative", remedy="report it at two times, and subtract"
        )
    return with_integrand(context, functional, _derive(context, functional.integrand, axis))


def derivative(context: Context, operand: Tensor, axes: Iterable[int]) -> Tensor:
    for axis in axes:
        if axis < context.dimension and context.traits(operand).flags & Has.NORMAL:
            raise refusal(
                "the normal exists only on the boundary, so it has no derivative in space",
                remedy="take the derivative first, and multiply by `normal` after",
            )
        operand = _along(context, operand, axis)
    return operand


def _along(context: Context, operand: Tensor, axis: int) -> Tensor:
    return each_part(lambda part: _derive(context, part, axis), operand)


def diff(context: Context, value: Value, *steps: Value) -> Tensor:
    places = {coordinate.symbol: axis for axis, coordinate in enumerate(context.coordinates)}
    axes: list[int] = []
    counts: list[int] = []
    may_count = False
    for step in map(as_real, steps):
        if step in places:
            axes, counts, may_count = [*axes, places[step]], [*counts, 1], True
        elif may_count and context.traits(step).is_constant:
            counts[-1], may_count = context.whole(scalar(step)), False
        else:
            remedy = f"the coordinates are {listed(c.name for c in context.coordinates)}"
            raise refusal("a derivative is taken along a coordinate, and this is not one", remedy=remedy)
    if min(counts) < 0:
        raise refusal("the order of a derivative cannot be negative", remedy="use 1 or more")
    if sum(counts) > MAX_ORDER:
        raise order_too_high(sum(counts))
    return derivative(context, as_tensor(value), np.repeat(axes, counts).tolist())


def _over_radius(context: Context, z: Entry) -> Entry:
    return product([z, 1 / context.coordinates[context.radial or 0].symbol])


def _gradient(context: Context, operand: Tensor) -> Tensor:
    algebra.check_entries(operand.size * len(context.space()))
    slopes, size = [], 0
    for axis in context.space():
        slopes.append(derivative(context, operand, [axis]))
        size += context.traits(slopes[-1]).size
        if size > MAX_NODES:
            raise too_large()
    return np.stack(slopes, axis=-1)


def grad(context: Context, value: Value) -> Tensor:
    operand = as_tensor(value)
    slopes, size = _gradient(context, operand), context.dimension
    if context.radial is None or not operand.ndim:
        return slopes
    if operand.shape != (size,):
        raise refusal(
            f"the gradient of {describe(operand)} has no axisymmetric form here", remedy="take one component"
        )
    matrix = algebra.filled((size + 1, size + 1))
    matrix[:size, :size], matrix[size, size] = slopes, _over_radius(context, operand[context.radial])
    return matrix


def div(context: Context, value: Value) -> Tensor:
    operand, size, radial = np.atleast_1d(as_tensor(value)), len(context.space()), context.radial
    hoop: Entry = sp.S.Zero
    if radial is not None and operand.shape == (size + 1, size + 1):
        operand, hoop = operand[:size, :size], operand[size, size]
    if operand.shape[-1] != size:
        raise mismatch(
            f"a vector of {size}, or a matrix with {size} columns,",
            value,
            "write `div(k * grad(u))`, or `diff(u, x)` for one derivative",
        )
    terms = [derivative(context, operand[..., axis], [axis]) for axis in context.space()]
    if radial is not None:
        spreading = operand[..., radial].copy()
        if hoop != 0:
            spreading[radial] = total([spreading[radial], negative(hoop)])
        terms.append(each(lambda z: _over_radius(context, z), spreading))
    return algebra.added(context, terms)


def lap(context: Context, value: Value) -> Tensor:
    names = [context.coordinates[axis].name for axis in context.space()]
    if context.radial is None and "r" in names:
        remedy = "add `axisymmetric r` if `r` is a radius; if it is not, give it another name"
        context.warn(
            "`lap` treats `r` as a straight coordinate, with no `u_r / r` term", context.span, remedy
        )
    return div(context, grad(context, value))


def hess(context: Context, value: Value) -> Tensor:
    if as_tensor(value).size != 1:
        raise mismatch("a scalar", value, "take one component")
    return grad(context, grad(context, as_tensor(value).reshape(())))


def curl(context: Context, value: Value) -> Tensor:
    operand, size, radial = as_tensor(value), len(context.space()), context.radial
    if (size, operand.shape) not in ((2, ()), (2, (2,)), (3, (3,))):
        raise refusal(
            f"{describe(operand)} has no curl in {size} dimensions",
            remedy="`curl` takes a vector in space, or a vector or scalar in the plane",
        )
    slopes = _gradient(context, operand)

    def turn(i: int, j: int) -> Entry:
        return total([slopes[j, i], negative(slopes[i, j])])

    if size == 3:
        return tensor([turn(1, 2), turn(2, 0), turn(0, 1)])
    if radial is None:
        return scalar(turn(0, 1)) if operand.ndim else tensor([slopes[1], negative(slopes[0])])
    if operand.ndim:  # the hoop component, with (r, hoop, z) right-handed
        return scalar(turn(1 - radial, radial))
    across, along = (
        negative(slopes[1 - radial]),
        total([slopes[radial], _over_radius(context, operand.item())]),
    )
    return tensor([along, across] if radial else [across, along])


def normal(context: Context) -> Tensor:
    return tensor(context.normal[axis] for axis in context.space())


def dn(context: Context, value: Value) -> Tensor:
    operand = as_tensor(value)
    terms = [[scalar(context.normal[axis]), _along(context, operand, axis)] for axis in context.space()]
    return algebra.added(context, [algebra.multiplied(factors) for factors in terms])


def delta(context: Context, value: Value) -> Tensor:
    return scalar(sp.Mul(*(_spike(context, as_real(scalar(z))) for z in as_vector(value))))


def _spike(context: Context, level: sp.Expr) -> sp.Expr:
    traits = context.traits(level)
    if traits.flags & Has.FIELD:
        raise refusal(
            "`delta` is Dirac's delta, a load, so a field cannot stand inside it",
            remedy="for the Laplacian write `lap(u)`",
        )
    remedy = "write `delta(x - a)` or `delta(x - a) * delta(y - b)`; make any other load a narrow Gaussian"
    if traits.flags & ~Has.JUMP or len(traits.open_axes) != 1:
        raise refusal("a `delta` takes one coordinate minus a fixed number", remedy=remedy)
    coordinate = context.coordinates[traits.open_axes[0]]
    slope = partial_derivative(level, coordinate.symbol)
    if coordinate.role == "parameter" or slope == 0 or not context.traits(slope).is_constant:
        raise refusal("a `delta` takes one coordinate minus a fixed number", remedy=remedy)
    position = -level.xreplace({coordinate.symbol: sp.S.Zero}) / slope
    if not coordinate.holds(context.value_of(position)):
        cause = f"this load, at {coordinate.name} = {context.value_of(position):g}, is outside the domain"
        raise refusal(cause, remedy=coordinate.range_in_words)
    return sp.DiracDelta(coordinate.symbol - position, evaluate=False) / sp.Abs(slope)
