"""Source positions, and the one error root."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Span:
    """A stretch of a source text. Lines and columns count from 1; the end column is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Diagnostic:
    """One thing that is wrong: where, the cause, and what to do about it."""

    message: str
    span: Span | None = None
    remedy: str = ""
    severity: Literal["error", "warning"] = "error"


class RitzError(Exception):
    """Bad input. `file` and `text` are those of the source that the spans point into."""

    def __init__(self, *diagnostics: Diagnostic, file: str = "", text: str = "") -> None:
        super().__init__(*diagnostics)
        self.diagnostics, self.file, self.text = diagnostics, file, text

    def __str__(self) -> str:
        return "\n".join(f"{self.heading(d)}{'; ' if d.remedy else ''}{d.remedy}" for d in self.diagnostics)

    def heading(self, diagnostic: Diagnostic) -> str:
        span = diagnostic.span
        place = [self.file, *((str(span.line), str(span.column)) if span else ())]
        prefix = ":".join(filter(None, place))
        return f"{prefix}{': ' if prefix else ''}{diagnostic.severity}: {diagnostic.message}"


def refusal(message: str, span: Span | None = None, remedy: str = "") -> RitzError:
    return RitzError(Diagnostic(message, span, remedy))
