"""`ritzc compile`."""

import argparse
from pathlib import Path

from ritzdsl.cli import options
from ritzdsl.cli.display import out, show_diagnostics, write_out
from ritzdsl.cli.main import DONE
from ritzdsl.errors import RitzError
from ritzdsl.program import Program
from ritzdsl.results.files import require_suffix


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("-o", "--out", type=Path, metavar="OUT.py", help="write it, and its files beside it")
    options.add_tolerance(parser)


def run(arguments: argparse.Namespace) -> int:
    source = options.source_of(arguments)
    program = Program.build(source, arguments.tolerance)
    show_diagnostics(RitzError(*program.warnings, file=source.file, text=source.text))
    if arguments.out:
        require_suffix(arguments.out, [".py"])
        program.write(arguments.out)
    elif out.is_terminal:
        from rich.syntax import Syntax

        out.print(Syntax(program.code, "python", theme="ansi_dark").highlight(program.code), end="")
    else:
        write_out([program.code.encode()])
    return DONE
