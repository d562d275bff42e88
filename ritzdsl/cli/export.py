"""`ritzc export`."""

import argparse
from pathlib import Path

from ritzdsl.cli import options
from ritzdsl.cli.display import out, printable
from ritzdsl.cli.main import DONE
from ritzdsl.cli.saved import Opening


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_result(parser)
    parser.add_argument("--to", type=Path, required=True, metavar="FILE", help=".vtu, .csv, .npz or .py")
    parser.add_argument("--grid", type=options.counts, metavar="N[,N...]", help="points along each free axis")


def run(arguments: argparse.Namespace) -> int:
    opened = Opening(arguments).opened("ritzdsl.results.export")
    solution, at = opened.solution(), opened.at
    first, *others = solution.export(arguments.to, grid=arguments.grid, at=at, expressions=arguments.expr)
    out.print(f"wrote {printable(str(first))}" + (f" and its {len(others)} snapshots" if others else ""))
    return DONE
