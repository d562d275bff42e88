"""Reads a `data` file into measured values at points of the domain."""

import numpy as np

from ritzdsl.problem.context import Context
from ritzdsl.problem.model import Measurements
from ritzdsl.syntax.tree import String
from ritzdsl.tabular import Sheet, read_sheet
from ritzdsl.text import counted, listed, nearest


def read_measurements(context: Context, name: String) -> Measurements:
    components = {
        column: c for f in context.fields for column, c in zip(f.columns, f.components, strict=True)
    }
    coordinates = [coordinate.name for coordinate in context.coordinates]
    sheet = read_sheet(context.input_path(name.text, "data"), [*coordinates, *components])
    measured = {c: sheet.column(column) for column, c in components.items() if column in sheet.header}
    if not measured:
        remedy = f"name the measured column {listed(components, 'or')}"
        raise sheet.refusal(None, None, "no column is named after a field", remedy)
    _warn_of_near_names(context, name, sheet, [column for column in components if column not in sheet.header])
    values = np.stack(list(measured.values()), axis=1)
    rows, places = np.nonzero(~np.isnan(values))
    if not len(rows):
        raise sheet.refusal(
            None, None, "the file has no measured value", "put rows of numbers under the header"
        )
    needed = np.zeros((len(sheet), len(coordinates)), dtype=bool)
    for component, column in measured.items():
        needed[:, context.field_of(component).axes] |= ~np.isnan(column)[:, None]
    points = np.stack(
        [_coordinate(context, sheet, axis, needed[:, axis]) for axis in range(len(coordinates))], axis=1
    )
    if context.domain is not None:
        placed = needed[:, : context.dimension].all(axis=1)
        outside = np.flatnonzero(placed & ~context.domain.contains(points[:, : context.dimension]))
        if len(outside):
            raise _outside(sheet, outside, None, "check its coordinates and their units, or remove the row")
    return Measurements(points[rows], np.array(list(measured))[places], values[rows, places], name.span)


def _coordinate(context: Context, sheet: Sheet, axis: int, needed: np.ndarray) -> np.ndarray:
    """A coordinate's column. Where no measured field depends on it, any value in range will do."""
    coordinate = context.coordinates[axis]
    middle = (coordinate.low + coordinate.high) / 2
    values = np.where(needed, sheet.column(coordinate.name) if needed.any() else middle, middle)
    if (empty := np.flatnonzero(np.isnan(values))).size:
        cause = f"row {sheet.lines[empty[0]]}, column `{coordinate.name}`: the cell has no value"
        raise sheet.refusal(int(empty[0]), coordinate.name, cause, "fill it in, or remove the row")
    clipped = np.clip(values, coordinate.low, coordinate.high)
    if (outside := np.flatnonzero(np.abs(values - clipped) > 1e-9 * (coordinate.high - coordinate.low))).size:
        remedy = f"{coordinate.range_in_words}; check the units, or remove the row"
        raise _outside(sheet, outside, coordinate.name, remedy)
    return clipped


def _outside(sheet: Sheet, rows: np.ndarray, column: str | None, remedy: str) -> Exception:
    more = (
        f", as {'is' if len(rows) == 2 else 'are'} {counted(len(rows) - 1, 'later row')}"
        if len(rows) > 1
        else ""
    )
    return sheet.refusal(
        int(rows[0]), column, f"row {sheet.lines[rows[0]]} is outside the domain{more}", remedy
    )


def _warn_of_near_names(context: Context, name: String, sheet: Sheet, absent: list[str]) -> None:
    known = {c.name for c in context.coordinates} | {column for f in context.fields for column in f.columns}
    for column in (column for column in sheet.header if column and column not in known):
        if meant := nearest(column, absent):
            context.warn(
                f"the column `{column}` of `{name.text}` is not used",
                name.span,
                f"rename it `{meant}` if it measures that",
            )
