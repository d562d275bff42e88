"""What `eval`, `plot` and `export` share: opening a result, and reading `--at`."""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from ritzdsl.cli.display import warn
from ritzdsl.cli.options import by_name
from ritzdsl.cli.overlap import while_loading
from ritzdsl.program import Program
from ritzdsl.results.archive import Saved, read_program, read_solution
from ritzdsl.results.grid import check_fixed

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution


class Opened(NamedTuple):
    """A result, less its weights."""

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


def open_result(arguments: argparse.Namespace, *modules: str) -> Opened:
    """The `modules` are those that the command will need next."""
    saved = Saved.open(arguments.folder)

    def read() -> Opened:
        from ritzdsl.results.expressions import constant_value

        program, given = read_program(saved), by_name(arguments.at, "--at")
        at = {name: constant_value(program.source.problem, text) for name, text in given.items()}
        check_fixed(program.layout, at)
        return Opened(program, saved, at, arguments.mode)

    front_end = ["ritzdsl.results.expressions"] * bool(arguments.expr)
    return while_loading(read, saved.network[0], "ritzdsl.results.solution", *front_end, *modules)
