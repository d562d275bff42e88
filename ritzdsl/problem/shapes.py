"""The built-in shapes. An interval is a box of one dimension."""

from collections.abc import Sequence
from functools import reduce

import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.geometry import Along, Ball, Box, Cylinder, Ellipse, Group, Mesh, Polygon, Shape
from ritzdsl.problem import algebra
from ritzdsl.problem.atoms import Inside
from ritzdsl.problem.context import Context
from ritzdsl.problem.limits import MAX_DIMENSIONS, MAX_SHAPES
from ritzdsl.problem.values import NamedPart, Value, as_shape, as_text, as_vector, describe, mismatch, scalar
from ritzdsl.text import counted, listed, nearest

LONGEST = 1e50  # so that products of a few lengths stay within float64
SMALLEST_WIDTH = 1e-13  # as a share of the ends' size: a thinner interval holds too few floats


def dimension_of(shape: Shape) -> int:
    bounds = next(shape.leaves()).bounds
    assert bounds is not None
    return len(bounds[0])


def _length(context: Context, value: Value) -> float:
    length = context.number(value)
    if length and not 1 / LONGEST <= abs(length) <= LONGEST:
        cause = f"the length {length:g} is too {'large' if abs(length) > 1 else 'small'} to compute with"
        raise refusal(cause, remedy="change the units")
    return length


def interval(context: Context, ends: Sequence[Value], subject: str = "this interval") -> Box:
    if len(ends) != 2:
        remedy = "write `[0, 1.5]`, with a decimal point; a vector has round brackets, `(a, b, c)`"
        raise refusal(f"an interval has two ends, not {len(ends)}", remedy=remedy)
    low, high = (_length(context, end) for end in ends)
    if low > high:
        remedy = f"write `[{high:g}, {low:g}]`"
        remedy += ", or round brackets if it is a vector" * (subject == "this interval")
        raise refusal(f"{subject} ends before it starts: it runs from {low:g} to {high:g}", remedy=remedy)
    if high - low <= SMALLEST_WIDTH * max(abs(low), abs(high)):
        raise refusal(
            f"{subject} is empty: both ends are {low:g}",
            remedy="give it two different ends; a point has round brackets",
        )
    return Box((low,), (high,))


def box(context: Context, *sides: Value) -> Box:
    boxes = []
    for side in sides:
        if not isinstance(side, Box):
            raise mismatch(
                "an interval", side, "a box takes one interval for each coordinate: `box([0, 1], [0, 2])`"
            )
        boxes.append(side)
    if (size := sum(map(dimension_of, boxes))) > MAX_DIMENSIONS:
        raise refusal(f"{size:,} dimensions are too many", remedy=f"use at most {MAX_DIMENSIONS:,}")
    return Box(
        tuple(end for side in boxes for end in side.low), tuple(end for side in boxes for end in side.high)
    )


def cube(context: Context, side: Value, count: Value) -> Box:
    return box(context, *[side] * algebra.length(context, count))


def _point(context: Context, value: Value, size: int | None = None) -> tuple[float, ...]:
    entries = as_vector(value)
    if size is not None and len(entries) != size:
        raise mismatch(f"a point with {size} coordinates", value)
    return tuple(_length(context, scalar(z)) for z in entries)


def ball(context: Context, centre: Value, radius: Value) -> Shape:
    return Ball(_point(context, centre), _length(context, radius))


def disk(context: Context, centre: Value, radius: Value) -> Shape:
    return Ball(_point(context, centre, 2), _length(context, radius))


def ellipse(context: Context, centre: Value, semi_axes: Value) -> Shape:
    point = _point(context, centre)
    return Ellipse(point, _point(context, semi_axes, len(point)))


def polygon(context: Context, *vertices: Value) -> Shape:
    return Polygon(tuple(_point(context, vertex, 2) for vertex in vertices))


def cylinder(context: Context, start: Value, end: Value, radius: Value) -> Shape:
    return Cylinder(_point(context, start, 3), _point(context, end, 3), _length(context, radius))


def mesh(context: Context, name: Value, group: Value | None = None) -> Shape:
    shape = Mesh(context.input_path(as_text(name), "mesh"), None if group is None else as_text(group))
    dimension_of(shape)  # reads the file, so that its errors point here
    return shape


def combined(context: Context, operands: Sequence[Value], operators: Sequence[str]) -> Shape:
    def combine(left: Shape, step: tuple[str, Value]) -> Shape:
        operator, right = step
        if operator == "*" and isinstance(left, Box) and isinstance(right, Box):
            return box(context, left, right)
        if operator not in "+-&" or not isinstance(right, Shape):
            remedy = (
                "`+` joins shapes, `-` cuts and `&` intersects; to move or scale one, change its arguments"
            )
            raise refusal(f"`{operator}` cannot combine a shape and {describe(right)}", remedy=remedy)
        if dimension_of(left) != dimension_of(right):
            cause = (
                f"one shape has {counted(dimension_of(left), 'dimension')} and another {dimension_of(right)}"
            )
            raise refusal(cause, remedy="give every centre and corner the same number of coordinates")
        return left + right if operator == "+" else left - right if operator == "-" else left & right

    if sum(1 for shape in operands if isinstance(shape, Shape) for _ in shape.leaves()) > MAX_SHAPES:
        raise refusal(f"this joins more than {MAX_SHAPES:,} shapes", remedy="read it from a `mesh`")
    return reduce(combine, zip(operators, operands[1:], strict=True), as_shape(operands[0]))


def in_space(context: Context, value: Value) -> Shape:
    """A shape that has the domain's dimension."""
    shape = as_shape(value)
    if dimension_of(shape) != len(context.space()):
        cause = (
            f"this has {counted(dimension_of(shape), 'dimension')}, but the domain has {context.dimension}"
        )
        raise refusal(cause, remedy="give it one coordinate for each of the domain's")
    return shape


def inside(context: Context, value: Value) -> sp.Basic:
    if isinstance(value, str):
        meshes = (
            [leaf for leaf in context.domain.shape.leaves() if isinstance(leaf, Mesh)]
            if context.domain
            else []
        )
        value = Mesh(meshes[0].path, value) if meshes else value
    held = context.hold(in_space(context, value), "shape")
    return Inside(held, *(context.coordinates[axis].symbol for axis in context.space()))


def as_condition(context: Context, value: Value) -> sp.Basic:
    """A condition, or a shape or a group's name as a part of the boundary."""
    if isinstance(value, Shape):
        return NamedPart(context.hold(Along(in_space(context, value)), "part"))
    if isinstance(value, str):
        context.space()
        groups = list(context.domain.groups) if context.domain else []
        if value not in groups:
            near = nearest(value, groups)
            remedy = f'did you mean "{near}"?' if near else f"its groups are {listed(groups)}"
            remedy = (
                remedy
                if groups
                else "name the part by a condition, such as `x = 0`, or by a shape with no quotation marks"
            )
            raise refusal(f'the domain has no boundary group "{value}"', remedy=remedy)
        return NamedPart(context.hold(Group(value), "part"))
    if not isinstance(value, sp.Basic):
        raise mismatch("a condition", value, "write a comparison, such as `x = 0` or `y < 0.5`")
    return value
