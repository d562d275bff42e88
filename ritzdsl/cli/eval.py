"""`ritzc eval`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ritzdsl.cli import options
from ritzdsl.cli.display import warn, write_out
from ritzdsl.cli.main import DONE
from ritzdsl.cli.saved import fixed_coordinates, open_result
from ritzdsl.errors import refusal
from ritzdsl.layout import Layout
from ritzdsl.results.csv import csv_chunks
from ritzdsl.results.grid import Grid, check_fixed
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


def run(arguments: argparse.Namespace) -> int:
    solution = open_result(arguments)
    layout, at = solution.program.layout, fixed_coordinates(arguments, solution)
    check_fixed(layout, at)
    free = [name for name in layout.names if name not in at]
    sheet = None
    if arguments.points:
        sheet = read_sheet(arguments.points, layout.names)
        points = listed_points(sheet, layout, at)
    elif arguments.grid is not None or at:
        points = Grid.over(layout, at, arguments.grid or ()).points
    else:
        remedy = f"give --points FILE, or --grid N, or --at {free[0]}=VALUE"
        raise refusal("no points are given", remedy=remedy)

    inside = layout.contains(points)
    columns = solution.tabulate(points, arguments.expr, inside=inside)
    write_out(csv_chunks(dict(zip(layout.names, points.T, strict=True)) | columns))
    if len(outside := np.flatnonzero(~inside)):
        first = f" (the first is on line {sheet.lines[outside[0]]})" if sheet else ""
        cause = f"outside the domain, with empty cells: {len(outside):,} of {counted(len(points), 'point')}"
        warn(cause + first, file=str(arguments.points or ""))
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
