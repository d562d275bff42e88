"""What `eval`, `plot` and `export` share: opening a result, and reading `--at`."""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from ritzdsl.cli.display import warn
from ritzdsl.cli.options import by_name
from ritzdsl.cli.overlap import Beside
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


class Opening:
    """A result whose spec is being read in a second process."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.saved, self._arguments = Saved.open(arguments.folder), arguments
        self._reading = Beside(self._read)

    def opened(self, *modules: str) -> Opened:
        """The `modules` are those that the command will need next."""
        front_end = ["ritzdsl.results.expressions"] * bool(self._arguments.expr)
        return self._reading.result(self.saved.network[0], "ritzdsl.results.solution", *front_end, *modules)

    def _read(self) -> Opened:
        from ritzdsl.results.expressions import constant_value

        program, given = read_program(self.saved), by_name(self._arguments.at, "--at")
        at = {name: constant_value(program.source.problem, text) for name, text in given.items()}
        check_fixed(program.layout, at)
        return Opened(program, self.saved, at, self._arguments.mode)
