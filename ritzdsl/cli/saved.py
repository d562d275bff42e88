"""What `eval`, `plot` and `export` share: opening a result, and reading `--at`."""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from ritzdsl.cli.display import warn
from ritzdsl.cli.options import by_name
from ritzdsl.program import Program
from ritzdsl.results.archive import Saved, read_program, read_solution
from ritzdsl.results.grid import check_fixed

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution


class Opened(NamedTuple):
    """A result as far as it can be read without JAX."""

    program: Program
    saved: Saved
    at: dict[str, float]
    mode: int | None

    def solution(self) -> "Solution":
        solution = read_solution(self.program, self.saved)
        if solution.status == "not_converged":
            remedy = "see `diagnosis` in its result.json"
            warn("this result did not reach its tolerance", remedy, str(self.saved.folder))
        return solution.mode(self.mode) if self.mode else solution


def open_result(arguments: argparse.Namespace) -> Opened:
    from ritzdsl.results.expressions import constant_value

    program, saved = read_program(arguments.folder)
    given = by_name(arguments.at, "--at")
    at = {name: constant_value(program.source.problem, text) for name, text in given.items()}
    check_fixed(program.layout, at)
    return Opened(program, saved, at, arguments.mode)
