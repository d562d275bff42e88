"""`ritzc solve`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ritzdsl import api
from ritzdsl.cli import STARTED, cluster, options
from ritzdsl.cli.display import out, printable, show_diagnostics, warn, write_out
from ritzdsl.cli.overlap import Beside
from ritzdsl.cli.progress import interruptible, progress
from ritzdsl.errors import RitzError
from ritzdsl.program import Program
from ritzdsl.results.archive import pack
from ritzdsl.results.folder import PICTURE, RECORD, check_destination, store

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to save (default: NAME.out)")
    options.add_training(parser)
    parser.add_argument("--from", dest="start", type=Path, metavar="DIR", help="start from a saved result")
    parser.add_argument("--no-plot", action="store_true", help="save no picture")
    cluster.configure(parser)


def build(arguments: argparse.Namespace) -> Program:
    return Program.build(options.source_of(arguments), arguments.tolerance)


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.out or Path(f"{arguments.file.stem}.out")
    cluster.check(arguments)
    check_destination(folder)
    program = Beside(lambda: build(arguments)).result("jax", "equinox", "ritzdsl.runtime.patches.driver")
    show_diagnostics(RitzError(*program.warnings, file=program.source.file, text=program.source.text))

    from ritzdsl.cli.answer import exit_status, show_summary

    with cluster.joined(arguments), interruptible() as interrupted, progress() as on_step:
        solution = api.solve(
            program,
            time_limit=arguments.time_limit,
            seed=arguments.seed,
            start=arguments.start,
            on_step=on_step,
            interrupted=interrupted,
            started=STARTED,
        )
    if arguments.process:  # process 0 saves and answers for all
        return exit_status(solution.outcome)
    files = pack(solution)
    try:
        store(folder, files)
    finally:  # a full disk loses the weights, but not the answer
        if arguments.json:
            write_out([files[RECORD]])
        else:
            show_summary(solution.outcome, program.tolerance, solution.seconds)
    if not arguments.json:
        out.print(f"saved in {printable(str(folder))}")
    if not (arguments.no_plot or interrupted.is_set()):
        draw(solution, folder / PICTURE)
    return exit_status(solution.outcome)


def draw(solution: "Solution", path: Path) -> None:
    try:
        solution.plot(path)
    except (Exception, KeyboardInterrupt) as error:  # the answer is printed and saved, and its status stands
        warn(
            f"no picture was drawn: {str(error) or type(error).__name__}",
            "`ritzc plot` draws a saved result",
            str(path),
        )
