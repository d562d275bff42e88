"""`python solver.py`: a generated module, run by itself."""

import argparse
import sys
from typing import NoReturn

from ritzdsl.api import check_options
from ritzdsl.cli import STARTED, options
from ritzdsl.cli.answer import exit_status, show_summary
from ritzdsl.cli.display import write_out
from ritzdsl.cli.main import guarded
from ritzdsl.cli.progress import interruptible, progress
from ritzdsl.results.record import summarise, to_json
from ritzdsl.results.training import Train, new_run, train_in_float64


def run_script(train: Train, tolerance: float | None) -> NoReturn:
    """Train and print as `ritzc solve` does. Nothing is saved."""
    parser = argparse.ArgumentParser(description="Train this module's network, and print the answer.")
    options.add_training(parser)
    parser.set_defaults(tolerance=tolerance)
    arguments = parser.parse_args()
    sys.exit(guarded(lambda: train_and_show(train, arguments)))


def train_and_show(train: Train, arguments: argparse.Namespace) -> int:
    check_options(seed=arguments.seed)
    with interruptible() as interrupted, progress() as on_step:
        run = new_run(
            arguments.tolerance, arguments.time_limit, arguments.seed, STARTED, on_step, interrupted
        )
        outcome = train_in_float64(train, run)
    if arguments.json:
        write_out([to_json(summarise(outcome, run.tolerance, run.seed, run.seconds))])
    else:
        show_summary(outcome, run.tolerance, run.seconds)
    return exit_status(outcome)
