"""`table("k.csv")`: a function given by its values on a grid."""

import math

import numpy as np
import sympy as sp

from ritzdsl.problem.atoms import Grid, Table
from ritzdsl.problem.context import Context
from ritzdsl.problem.values import Function, Value, as_real, as_text, scalar
from ritzdsl.tabular import Sheet, read_sheet


def table(context: Context, value: Value) -> Function:
    name = as_text(value)
    path = context.input_path(name, "table")
    grid = Grid(name, path, *_knots_and_values(read_sheet(path)))
    held, count = context.hold(grid, "table"), len(grid.knots)

    def look_up(context: Context, *point: Value) -> Value:
        result = Table(held, sp.Tuple(*[0] * count), *map(as_real, point))
        context.origins.setdefault(result, context.span)
        return scalar(result)

    return Function(
        look_up, f"k({', '.join('s' if count == 1 else f's{n + 1}' for n in range(count))})", count, count
    )


def _knots_and_values(sheet: Sheet) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    *arguments, last = sheet.numeric_columns
    results = sheet.column(last)
    rows = np.flatnonzero(~np.isnan(results))
    axes = [np.unique(sheet.column(place, required=True)[rows], return_inverse=True) for place in arguments]
    knots = tuple(values for values, _ in axes)
    shape = tuple(map(len, knots))
    if min(shape) < 2:
        place = arguments[shape.index(min(shape))]
        raise sheet.refusal(
            None,
            place,
            "a table needs two or more values of each argument",
            "add rows, or remove this column",
        )
    if math.prod(shape) > len(rows):
        cause = f"the table has {len(rows):,} rows, but its arguments make {math.prod(shape):,} combinations"
        raise sheet.refusal(
            None,
            None,
            cause,
            "give a row for every combination; every column of numbers but the last is an argument",
        )
    places = tuple(index for _, index in axes)
    values = np.full(shape, np.nan)
    values[places] = results[rows]
    if (clashes := np.flatnonzero(values[places] != results[rows])).size:
        row = int(rows[clashes[0]])
        cause = f"row {sheet.lines[row]} and a later one give different values at the same point"
        raise sheet.refusal(row, last, cause, "keep one; write a jump as two rows a little apart")
    if np.isnan(values).any():
        raise sheet.refusal(
            None,
            None,
            "some combinations of the table's arguments have no row",
            "give a row for every combination",
        )
    return knots, values
