"""The two consoles, and how errors look. Users' text is only ever shown as text."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ritzdsl.errors import Diagnostic, RitzError, Span

COLOURS = {"error": "bold red", "warning": "bold yellow"}
MARGIN = "bold blue"
WIDEST_LINE, MOST_DIAGNOSTICS, LONGEST_MESSAGE = 120, 20, 1000


class Terminal(Console):
    def __init__(self, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


out, err = Terminal(stderr=False), Terminal(stderr=True)


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour the screen or turn the line round."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() else " " if unicodedata.category(c) == "Zs" else "\ufffd" for c in text
    )


def write_out(chunks: Iterable[bytes]) -> None:
    """Send bytes that are meant for another program, unchanged, to standard output."""
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


def show_section(title: str, rows: Sequence[Sequence[str]]) -> None:
    """A heading, and rows whose cells line up."""
    out.print(Text(printable(title), "bold"))
    cells = [[printable(cell) for cell in row] for row in rows]
    for row in cells:
        line = Text("  ")
        for place, cell in enumerate(row):
            width = max((cell_len(other[place]) for other in cells if any(other[place + 1 :])), default=0)
            line.append(cell + " " * (width - cell_len(cell) + 2), "dim" if place > 1 else "")
        line.rstrip()
        out.print(line)


def warn(message: str, remedy: str = "", file: str = "") -> None:
    show_diagnostics(RitzError(Diagnostic(message, None, remedy, "warning"), file=file))


def show_diagnostics(error: RitzError) -> None:
    lines = error.text.split("\n") if error.text else []
    for diagnostic in error.diagnostics[:MOST_DIAGNOSTICS]:
        heading = Text(printable(error.heading(diagnostic)[:LONGEST_MESSAGE]), "bold")
        heading.highlight_regex(f"{diagnostic.severity}(?=: )", COLOURS[diagnostic.severity])
        err.print(heading)
        span = diagnostic.span
        margin = " " * (len(str(span.line)) + 2 if span else 2)
        if span and 0 < span.line <= len(lines):
            line, carets = excerpt(lines[span.line - 1], span)
            err.print(Text.assemble((f" {span.line} | ", MARGIN), line))
            err.print(Text.assemble((f"{margin}| ", MARGIN), (carets, COLOURS[diagnostic.severity])))
        if diagnostic.remedy:
            remedy = printable(diagnostic.remedy[:LONGEST_MESSAGE])
            err.print(Text.assemble((f"{margin}= ", MARGIN), ("help: ", "bold"), remedy))
    if (more := len(error.diagnostics) - MOST_DIAGNOSTICS) > 0:
        err.print(f"... and {more} more")


def excerpt(line: str, span: Span) -> tuple[str, str]:
    """The line, cut down to what is near the span, and the carets to print under it."""
    line = line.replace("\t", " ").rstrip()
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    first = max(0, start - WIDEST_LINE // 2) if len(line) > WIDEST_LINE else 0
    last = first + WIDEST_LINE
    before = ("..." if first else "") + printable(line[first:start])
    marked = printable(line[start : min(end, last)])
    after = printable(line[max(start, end) : last]) + ("..." if last < len(line) else "")
    return before + marked + after, " " * cell_len(before) + "^" * max(1, cell_len(marked))
