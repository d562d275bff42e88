"""`ritzc eval`."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ritzdsl.cli import options
from ritzdsl.cli.display import warn, write_out
from ritzdsl.cli.main import DONE
from ritzdsl.cli.saved import Opened, Opening
from ritzdsl.errors import refusal
from ritzdsl.layout import Layout
from ritzdsl.results.csv import csv_chunks
from ritzdsl.results.grid import Grid
from ritzdsl.tabular import Sheet, read_sheet
from ritzdsl.text import counted, listed


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_result(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--points", type=Path, metavar="POINTS.csv", help="a table that names coordinates")
    where.add_argument(
        "--grid",
        type=options.counts,
        nargs="?",
        const=[],
        metavar="N[,N...]",
        help="a regular grid, with this many points along each free axis",
    )


class Request(NamedTuple):
    opened: Opened
    points: np.ndarray
    inside: np.ndarray
    first_outside: int | None = None  # as a line of the file of points


def read_request(arguments: argparse.Namespace) -> Request:
    opening = Opening(arguments)
    sheet = read_sheet(arguments.points, opening.saved.coordinates) if arguments.points else None
    opened = opening.opened()
    layout, at = opened.program.layout, opened.at
    if sheet is not None:
        inside = layout.contains(points := listed_points(sheet, layout, at))
        return Request(opened, points, inside, None if inside.all() else sheet.lines[int(np.argmin(inside))])
    if arguments.grid is None and not at:
        remedy = f"give --points FILE, or --grid N, or --at {layout.names[0]}=VALUE"
        raise refusal("no points are given", remedy=remedy)
    points = Grid.over(layout, at, arguments.grid or ()).points
    return Request(opened, points, layout.contains(points))


def run(arguments: argparse.Namespace) -> int:
    opened, points, inside, line = read_request(arguments)
    columns = opened.solution().tabulate(points, arguments.expr, inside=inside)
    write_out(csv_chunks(dict(zip(opened.program.layout.names, points.T, strict=True)) | columns))
    if outside := np.sum(~inside):
        cause = f"outside the domain, with empty cells: {outside:,} of {counted(len(points), 'point')}"
        warn(cause + (f" (the first is on line {line})" if line else ""), file=str(arguments.points or ""))
    if undefined := [name for name, column in columns.items() if not np.isfinite(column[inside]).all()]:
        warn(f"where {listed(undefined, 'or')} is not a finite number, its cell is empty")
    return DONE


def listed_points(sheet: Sheet, layout: Layout, at: Mapping[str, float]) -> np.ndarray:
    if twice := [name for name in at if name in sheet.header]:
        raise sheet.refusal(None, twice[0], f"--at gives `{twice[0]}`, and so does this file", "keep one")
    if missing := [name for name in layout.names if name not in at and name not in sheet.header]:
        remedy = f"add the column, or give one value for every row with --at {missing[0]}=VALUE"
        raise sheet.refusal(None, None, f"the file has no column for {listed(missing)}", remedy)
    columns = {name: sheet.column(name, required=True) for name in layout.names if name not in at}
    return layout.points({**at, **columns})
