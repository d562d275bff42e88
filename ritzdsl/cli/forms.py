"""`ritzc forms`."""

import argparse

from ritzdsl.cli import options
from ritzdsl.cli.display import show_diagnostics, show_section
from ritzdsl.cli.main import DONE
from ritzdsl.errors import RitzError
from ritzdsl.forms.describe import describe


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    options.add_tolerance(parser)
    parser.add_argument("--latex", action="store_true", help="print the forms as LaTeX")


def run(arguments: argparse.Namespace) -> int:
    source = options.source_of(arguments)
    analysis = source.analyse(arguments.tolerance)
    show_diagnostics(RitzError(*analysis.warnings, file=source.file, text=analysis.problem.text))
    for heading, lines in describe(analysis.problem, analysis.forms, latex=arguments.latex):
        show_section(heading, [[line] for line in lines])
    show_section("plan", analysis.plan.decisions)
    return DONE
