"""`ritzc plot`."""

import argparse
from pathlib import Path

from ritzdsl.cli import options
from ritzdsl.cli.display import out, printable
from ritzdsl.cli.main import DONE
from ritzdsl.cli.saved import Opening


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_result(parser)
    parser.add_argument("--history", action="store_true", help="draw how the error fell, not the solution")
    parser.add_argument(
        "-o", "--out", "--to", type=Path, metavar="FILE", help=".png, .svg or .pdf (default: NAME.png, here)"
    )


def run(arguments: argparse.Namespace) -> int:
    opened = Opening(arguments).opened("ritzdsl.results.pictures.fields")
    solution, at = opened.solution(), opened.at
    name = arguments.folder.resolve().name.removesuffix(".out") + ("_history" if arguments.history else "")
    path = arguments.out or Path(f"{name}.png")
    solution.plot(path, at=at, expressions=arguments.expr, history=arguments.history)
    out.print(f"wrote {printable(str(path))}")
    return DONE
