"""The printed answer of a solve."""

from rich.text import Text

from ritzdsl.cli.display import out, show_section
from ritzdsl.cli.main import DONE, NOT_REACHED
from ritzdsl.results.summary import headline, sections
from ritzdsl.runtime.outcome import Outcome

COLOURS = {"converged": "bold green", "finished": "bold cyan", "not_converged": "bold red"}


def show_summary(outcome: Outcome, tolerance: float | None, seconds: float) -> None:
    status = (outcome.status, COLOURS[outcome.status])
    out.print(Text.assemble(status, " ", headline(outcome, tolerance, seconds)))
    for title, rows in sections(outcome).items():
        show_section(title, rows)


def exit_status(outcome: Outcome) -> int:
    return NOT_REACHED if outcome.status == "not_converged" else DONE
