"""Vectors and matrices.

In an axisymmetric problem a matrix may have one more row and column than there are coordinates, for the hoop
direction. Where it meets one that has not, that one's hoop entries are zero.
"""

import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.problem import arithmetic
from ritzdsl.problem.arithmetic import negative, product, total
from ritzdsl.problem.context import Context
from ritzdsl.problem.limits import MAX_DIMENSIONS, MAX_NODES, too_large
from ritzdsl.problem.values import (
    Entry,
    Tensor,
    Value,
    as_square,
    as_tensor,
    as_vector,
    describe,
    each,
    is_zero,
    mismatch,
    scalar,
    tensor,
)

MAX_INVERTED = 6


def filled(shape: tuple[int, ...], z: Entry = sp.S.Zero) -> Tensor:
    check_entries(math.prod(shape))
    return tensor([z] * math.prod(shape), shape)


def check_entries(count: int) -> None:
    if count >= MAX_NODES // 4:  # an entry that is worked out has at least an operator and two operands
        raise too_large()


def _with_hoop(context: Context, operand: Tensor, shape: tuple[int, ...]) -> Tensor | None:
    size = context.dimension
    if context.radial is None or operand.shape != (size,) * len(shape) or set(shape) != {size + 1}:
        return None
    padded = filled(shape)
    padded[(slice(size),) * len(shape)] = operand
    return padded


def alike(
    context: Context, operands: Sequence[Tensor], sides: str = "one term is {} and another {}"
) -> list[Tensor]:
    """The operands in one shape."""
    largest = max(operands, key=lambda operand: (operand.size, operand.ndim))

    def fitted(operand: Tensor) -> Tensor:
        if operand.shape == largest.shape or operand.size == largest.size == 1:
            return operand.reshape(largest.shape)
        if is_zero(operand):
            return filled(largest.shape)
        if largest.ndim == 2 and (padded := _with_hoop(context, operand, largest.shape)) is not None:
            return padded
        pair = [describe(other) for other in operands if other is operand or other is largest]
        remedy = "give both the same shape; only a bare `0` fits any"
        if operand.ndim == 0 and largest.ndim == 2:
            remedy = f"a scalar `s` as a matrix is `s * eye({len(largest)})`"
        raise refusal(sides.format(pair[0], pair[-1]), remedy=remedy)

    return [fitted(operand) for operand in operands]


def added(context: Context, terms: Sequence[Tensor]) -> Tensor:
    return each(lambda *entries: arithmetic.settled(context, total(entries)), *alike(context, terms))


def multiplied(factors: Sequence[Tensor]) -> Tensor:
    larger = [factor for factor in factors if factor.size > 1]
    if len(larger) > 1:
        remedy = "write `dot(a, b)` for the dot or matrix product, or `inner`, `outer` or `cross`"
        raise refusal(
            f"`*` between {describe(larger[0])} and {describe(larger[1])} could mean several things",
            remedy=remedy,
        )
    scales = [factor.item() for factor in factors if factor.size == 1]
    if larger:
        return each(lambda z: product([*scales, z]), larger[0])
    return tensor([product(scales)], max(factor.shape for factor in factors))


def stacked(context: Context, items: Sequence[Value]) -> Tensor:
    rows = [as_tensor(item) for item in items]
    check_entries(len(rows) * max(row.size for row in rows))
    rows = alike(context, rows, "one item is {} and another {}")
    if rows[0].ndim > 3:
        raise refusal("a tensor has at most four indices", remedy="remove a level of brackets")
    return np.stack([row.reshape(()) if row.size == 1 else row for row in rows])


def component(context: Context, value: Value, indices: Sequence[int]) -> Tensor:
    operand = as_tensor(value, "a vector or matrix")
    if len(indices) > operand.ndim:
        remedy = "square brackets pick a component; to multiply, write `* (...)`"
        if operand.ndim:
            remedy = f"give at most {operand.ndim}"
        raise refusal(f"too many indices for {describe(operand)}", remedy=remedy)
    for index, size in zip(indices, operand.shape, strict=False):
        if index < 1:
            raise refusal(
                f"components are counted from 1, so there is no number {index}", remedy=f"use 1 to {size}"
            )
        if index > size:
            raise refusal(f"{describe(operand)} has no component {index}", remedy=f"use 1 to {size}")
    for index in indices:
        operand = operand[index - 1, ...]
    return operand


def dot(context: Context, left: Value, right: Value) -> Tensor:
    a, b = (np.atleast_1d(as_tensor(operand)) for operand in (left, right))
    if a.shape[-1] != len(b):
        a, b = _without_spare_hoop(context, a, b)
    if a.shape[-1] != len(b):
        remedy = "multiply by a scalar with `*`" if 1 in (a.size, b.size) else "give them matching lengths"
        raise refusal(f"`dot` cannot multiply {describe(left)} by {describe(right)}", remedy=remedy)
    check_entries(a.size * b.size // len(b))
    rows, across = a.reshape(-1, len(b)), b.reshape(len(b), -1).T
    sums = (total(map(product, zip(row, column, strict=True))) for row in rows for column in across)
    return tensor(sums, a.shape[:-1] + b.shape[1:])


def _without_spare_hoop(context: Context, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    size = context.dimension
    if context.radial is None or {a.shape, b.shape} - {(size,), (size, size)} != {(size + 1, size + 1)}:
        return a, b
    return a[(slice(size),) * a.ndim], b[(slice(size),) * b.ndim]


def inner(context: Context, left: Value, right: Value) -> Tensor:
    a, b = alike(context, [as_tensor(left), as_tensor(right)], "`inner` cannot multiply {} by {}")
    return scalar(total(product([x, arithmetic.conjugate(y)]) for x, y in zip(a.flat, b.flat, strict=True)))


def outer(context: Context, left: Value, right: Value) -> Tensor:
    a, b = as_vector(left), as_vector(right)
    check_entries(a.size * b.size)
    return tensor((product([x, y]) for x in a for y in b), (a.size, b.size))


def cross(context: Context, left: Value, right: Value) -> Tensor:
    a, b = as_vector(left), as_vector(right)
    if len(a) != len(b) or len(a) not in (2, 3):
        raise refusal(
            f"`cross` cannot multiply {describe(left)} by {describe(right)}",
            remedy="give it two vectors of 2, or two of 3",
        )

    def turn(i: int, j: int) -> Entry:
        return total([product([a[i], b[j]]), negative(product([a[j], b[i]]))])

    return scalar(turn(0, 1)) if len(a) == 2 else tensor([turn(1, 2), turn(2, 0), turn(0, 1)])


def norm(context: Context, value: Value) -> Tensor:
    operand = as_tensor(value)
    if operand.size == 1:
        return scalar(arithmetic.modulus(operand.item()))
    return scalar(arithmetic.apply(context, "sqrt", total(map(arithmetic.squared_modulus, operand.flat))))


def transpose(context: Context, value: Value) -> Tensor:
    operand = as_tensor(value, "a matrix")
    if operand.ndim != 2 and operand.size != 1:
        raise mismatch(
            "a matrix", value, "vectors have no row or column form: write `dot(a, b)` or `outer(a, b)`"
        )
    return operand.T


def sym(context: Context, value: Value) -> Tensor:
    matrix = as_square(value)
    return each(lambda a, b: product([sp.S.Half, total([a, b])]), matrix, matrix.T)


def tr(context: Context, value: Value) -> Tensor:
    return scalar(total(as_square(value).diagonal()))


def _small(value: Value) -> Tensor:
    matrix = as_square(value)
    if len(matrix) > MAX_INVERTED:
        raise too_large()
    return matrix


def _cofactor(matrix: Tensor, row: int, column: int) -> Entry:
    minor = _determinant(np.delete(np.delete(matrix, row, axis=0), column, axis=1))
    return negative(minor) if (row + column) % 2 else minor


def _determinant(matrix: Tensor) -> Entry:
    if not len(matrix):
        return sp.S.One
    return total(product([z, _cofactor(matrix, 0, column)]) for column, z in enumerate(matrix[0]) if z != 0)


def det(context: Context, value: Value) -> Tensor:
    return scalar(arithmetic.settled(context, _determinant(_small(value))))


def inv(context: Context, value: Value) -> Tensor:
    matrix, determinant = _small(value), det(context, value).item()
    if determinant == 0:
        raise refusal("this matrix has no inverse: its determinant is 0", remedy="check its entries")
    scale = arithmetic.reciprocal(determinant)
    return tensor(
        (product([scale, _cofactor(matrix, j, i)]) for i, j in np.ndindex(matrix.shape)), matrix.shape
    )


def length(context: Context, value: Value) -> int:
    """A number of components or dimensions."""
    size = context.whole(value)
    if size > MAX_DIMENSIONS:
        raise refusal(f"{size:,.15g} dimensions are too many", remedy=f"use at most {MAX_DIMENSIONS:,}")
    if size < 1:
        raise refusal(f"there cannot be {size:.15g} dimensions", remedy="use 1 or more")
    return size


def eye(context: Context, value: Value) -> Tensor:
    size = length(context, value)
    size += context.radial is not None and size == context.dimension
    matrix = filled((size, size))
    matrix[np.diag_indices(size)] = sp.S.One
    return matrix


def zeros(context: Context, *sizes: Value) -> Tensor:
    return filled(tuple(length(context, size) for size in sizes))
