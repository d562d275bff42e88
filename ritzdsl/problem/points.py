"""Reads the point in `T(0.6, 0.2)` and `T(t = 1)`."""

from collections.abc import Sequence

import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.context import Context
from ritzdsl.problem.functionals import fixed
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import Tensor, Value, as_real, as_vector, describe, real_parts, scalar
from ritzdsl.problem.walk import find
from ritzdsl.syntax import tree
from ritzdsl.text import counted, listed


def value_at(
    context: Context,
    call: tree.Call,
    target: Tensor,
    listed_values: Sequence[Value],
    named: Sequence[tuple[Value, Value]],
) -> Tensor:
    """`listed_values` are the arguments with no name; `named` are (coordinate, value)."""
    name, inside = (
        context.quote(call.target),
        ", ".join(context.quote(argument) for argument in call.arguments),
    )
    as_product = f"to multiply, write `{name} * ({inside})`"
    values = _entries(listed_values)
    if not named and not (values and _is_field_like(context, call.target, target)):
        remedy = as_product
        is_named = isinstance(call.target, tree.Name) and name not in (c.name for c in context.coordinates)
        if is_named and (axes := context.traits(target).open_axes):
            remedy += f"; for a value, write `{name}({context.coordinates[axes[0]].name} = ...)`"
        raise refusal(f"`{name}` is {describe(target)}, not a function", remedy=remedy)
    pairs = [pair for coordinate, value in named for pair in _named(context, coordinate, value)]
    for value in (*values, *(value for _, value in pairs)):
        if context.traits(value).flags & (Has.FIELD | Has.FUNCTIONAL):
            raise refusal(
                f"brackets after `{name}` give a point, and a field cannot be one of its coordinates",
                remedy=as_product,
            )
    pairs = [
        *zip(_listed_axes(context, name, target, len(values), bool(named)), values, strict=False),
        *pairs,
    ]
    if len(dict(pairs)) < len(pairs):
        raise refusal("this point gives one coordinate twice", remedy="give each once")
    point = {axis: value for axis, value in pairs if value != context.coordinates[axis].symbol}
    moving = [value for value in point.values() if not context.traits(value).is_constant]
    if moving and context.traits(target).flags & (Has.FIELD | Has.FUNCTIONAL):
        cause = f"a value is taken at a fixed point, but this depends on {context.dependence(moving[0])}"
        raise refusal(cause, remedy=as_product if len(values) == 1 else "give numbers for the coordinates")
    return fixed(context, target, point) if point else target


def _entries(values: Sequence[Value]) -> list[sp.Expr]:
    return [as_real(scalar(z)) for value in values for z in as_vector(value)]


def _is_field_like(context: Context, written: tree.Node, target: Tensor) -> bool:
    if isinstance(written, tree.Index):
        written = written.target
    if isinstance(written, tree.Call):
        return bool(context.traits(target).flags & Has.FIELD)
    return all(isinstance(part, Jet) for part in real_parts(target))


def _named(context: Context, coordinate: Value, value: Value) -> list[tuple[int, sp.Expr]]:
    places = {c.symbol: axis for axis, c in enumerate(context.coordinates)}
    keys, values = _entries([coordinate]), _entries([value])
    if not set(keys) <= places.keys():
        names = listed(c.name for c in context.coordinates)
        raise refusal(
            "only a coordinate can be given a value in these brackets",
            remedy=f"the coordinates are {names}; to vary a `let`, make it a `parameter`",
        )
    values *= len(keys) if values == [0] else 1
    if len(keys) != len(values):
        raise refusal(
            f"this coordinate is {describe(coordinate)}, but its value is {describe(value)}",
            remedy="give one number for each component",
        )
    return [(places[key], number) for key, number in zip(keys, values, strict=True)]


def _listed_axes(context: Context, name: str, target: Tensor, count: int, more_follow: bool) -> list[int]:
    """A list gives every coordinate of the field, or stops after space or after time."""
    jets = find(Jet, *real_parts(target))
    axes = sorted({axis for jet in jets for axis in context.traits(jet).open_axes})
    roles = [context.coordinates[axis].role for axis in axes]
    stops_early = 0 < count < len(axes) and (more_follow or roles[count - 1] != roles[count])
    if count not in (0, len(axes)) and not stops_early:
        names = listed(context.coordinates[axis].name for axis in axes) or "none"
        cause = f"this point has {counted(count, 'coordinate')}, but `{name}` depends on {names}"
        raise refusal(
            cause, remedy=f"give them all, or name those that you fix; to multiply, write `{name} * (...)`"
        )
    return axes
