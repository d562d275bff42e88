"""What `eval`, `plot` and `export` share: opening a result, and reading `--at`."""

import argparse

from ritzdsl import api
from ritzdsl.cli.display import warn
from ritzdsl.cli.options import by_name
from ritzdsl.results.expressions import constant_value
from ritzdsl.results.solution import Solution


def open_result(arguments: argparse.Namespace) -> Solution:
    solution = api.load(arguments.folder)
    if solution.status == "not_converged":
        warn(
            "this result did not reach its tolerance",
            "see `diagnosis` in its result.json",
            str(arguments.folder),
        )
    return solution.mode(arguments.mode) if arguments.mode else solution


def fixed_coordinates(arguments: argparse.Namespace, solution: Solution) -> dict[str, float]:
    return {name: constant_value(solution, text) for name, text in by_name(arguments.at, "--at").items()}
