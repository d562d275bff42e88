"""Reads a `data` file into measured values at points of the domain."""

import numpy as np

from ritzdsl.errors import RitzError, Span
from ritzdsl.problem.context import Context
from ritzdsl.problem.model import Coordinate, Measurements
from ritzdsl.syntax.tree import String
from ritzdsl.tabular import Sheet, read_sheet
from ritzdsl.text import counted, listed, nearest

ROUNDED = 2e-5  # of a coordinate's range: how far past its end five digits can put a point


def read_measurements(context: Context, name: String) -> Measurements:
    components = {text: c for f in context.fields for text, c in zip(f.columns, f.components, strict=True)}
    known = [*(coordinate.name for coordinate in context.coordinates), *components]
    sheet = read_sheet(context.input_path(name.text, "data"), known)
    measured = {c: sheet.column(column) for column, c in components.items() if column in sheet.header}
    if not measured:
        remedy = f"name the measured column {listed(components, 'or')}"
        raise sheet.refusal(None, None, "no column is named after a field", remedy)
    for column in (column for column in sheet.header if column and column not in known):
        if meant := nearest(column, (other for other in components if other not in sheet.header)):
            cause = f"the column `{column}` of `{name.text}` is not used"
            context.warn(cause, name.span, f"rename it `{meant}` if it measures that")
    values = np.stack(list(measured.values()), axis=1)
    rows, places = np.nonzero(~np.isnan(values))
    if not len(rows):
        raise sheet.refusal(None, None, "the file has no measured value", "put numbers under the header")
    points = _points(context, sheet, measured, name.span)
    return Measurements(points[rows], np.array(list(measured))[places], values[rows, places], name.span)


def _points(context: Context, sheet: Sheet, measured: dict[int, np.ndarray], span: Span) -> np.ndarray:
    """Each row's point. A coordinate that none of its measured fields depends on is put mid-range."""
    needed = np.zeros((len(sheet), len(context.coordinates)), dtype=bool)
    for component, column in measured.items():
        needed[:, context.field_of(component).axes] |= ~np.isnan(column)[:, None]
    points = np.empty(needed.shape)
    for axis, coordinate in enumerate(context.coordinates):
        points[:, axis] = (coordinate.low + coordinate.high) / 2
        if needed[:, axis].any():
            values = np.where(needed[:, axis], sheet.column(coordinate.name), points[:, axis])
            points[:, axis] = _in_range(context, sheet, coordinate, values, span)
    if context.domain is not None:
        space = slice(context.dimension)
        outside = needed[:, space].all(axis=1) & ~context.domain.contains(points[:, space])
        if outside.any():
            raise _outside(sheet, outside, None, "check its coordinates and their units, or remove the row")
    return points


def _in_range(
    context: Context, sheet: Sheet, coordinate: Coordinate, values: np.ndarray, span: Span
) -> np.ndarray:
    if np.isnan(values).any():
        row = int(np.isnan(values).argmax())
        cause = f"row {sheet.lines[row]}, column `{coordinate.name}`: the cell has no value"
        raise sheet.refusal(row, coordinate.name, cause, "fill it in, or remove the row")
    clipped = np.clip(values, coordinate.low, coordinate.high)
    excess = np.abs(values - clipped) / (coordinate.high - coordinate.low)
    if excess.max() > ROUNDED:
        remedy = f"{coordinate.range_in_words}; check the units, or remove the row"
        raise _outside(sheet, excess > ROUNDED, coordinate.name, remedy)
    if not coordinate.holds(values[row := int(excess.argmax())]):
        cause = f"row {sheet.lines[row]} is just outside the domain, and is taken to be on its edge"
        context.warn(cause, span, f"{coordinate.range_in_words}; write more digits")
    return clipped


def _outside(sheet: Sheet, outside: np.ndarray, column: str | None, remedy: str) -> RitzError:
    row, others = int(outside.argmax()), int(outside.sum()) - 1
    more = f", as {'is' if others == 1 else 'are'} {counted(others, 'later row')}" if others else ""
    return sheet.refusal(row, column, f"row {sheet.lines[row]} is outside the domain{more}", remedy)
