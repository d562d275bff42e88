"""`ritzc check`. Nothing here imports JAX."""

import argparse
from pathlib import Path

from rich.text import Text

from ritzdsl.cli import options
from ritzdsl.cli.display import out, printable, show_diagnostics, show_section
from ritzdsl.cli.main import DONE
from ritzdsl.errors import RitzError
from ritzdsl.results.understood import understood
from ritzdsl.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw the parts, normals and materials")


def run(arguments: argparse.Namespace) -> int:
    source = options.source_of(arguments)
    analysis = source.analyse()
    show_diagnostics(RitzError(*analysis.warnings, file=source.file, text=source.text))
    for title, rows in understood(analysis).items():
        show_section(title, rows)
    if arguments.plot:
        from ritzdsl.results.pictures.domain import draw_domain
        from ritzdsl.results.pictures.figure import save_figure

        save_figure(draw_domain(analysis.problem), arguments.plot)
        out.print(f"wrote {printable(str(arguments.plot))}")
    but = f", {counted(len(analysis.warnings), 'warning')}" if analysis.warnings else ""
    out.print(Text.assemble(("ok", "bold green"), f": {printable(source.file)} has no errors{but}"))
    return DONE
