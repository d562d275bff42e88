"""Source text: reading it, and undoing what editors and papers do to it."""

import re
from pathlib import Path

from ritzdsl.errors import Diagnostic, RitzError, Span
from ritzdsl.text import decoded, read_bytes

MAX_BYTES = 1_000_000
START = Span(1, 1, 1, 2)

_SPACES = "\v\f\u00a0\u00ad\u1680\u202f\u205f\u2060\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x2010)))
_PASTED = {
    "-": "−–‐‑‒—",
    "*": "·⋅×∙∗",
    "/": "÷∕⁄",
    '"': "“”„‟",
    "'": "‘’",
    "<": "≤⩽",
    ">": "≥⩾",
    " ": _SPACES,
}
# One character for one, so that positions stay those of the text as it was typed.
_PLAIN = str.maketrans({pasted: plain for plain, signs in _PASTED.items() for pasted in signs})


def read_source(path: str | Path) -> str:
    """The text of a `.ritz` file."""
    content = read_bytes(Path(path), limit=MAX_BYTES + 1)
    _check_size(len(content), str(path))
    return normalised(decoded(content), str(path))


def normalised(text: str, file: str = "") -> str:
    """The text that spans point into: no byte-order mark, and one kind of line end."""
    _check_size(len(text), file)
    if "\0" in text[:100]:
        raise RitzError(Diagnostic("this is not a UTF-8 text file", START, "save it as UTF-8"), file=file)
    return re.sub("\r\n?|[\x85\u2028\u2029]", "\n", text.removeprefix("\ufeff"))


def plain(text: str) -> str:
    return text.translate(_PLAIN)


def excerpt(lines: list[str], span: Span, limit: int = 48) -> str:
    """What a span covers, on one line and shortened, for a message."""
    covered = lines[span.line - 1 : span.end_line]
    covered[-1] = covered[-1][: span.end_column - 1]
    covered[0] = covered[0][span.column - 1 :]
    text = " ".join(" ".join([*(line.partition("#")[0] for line in covered[:-1]), covered[-1]]).split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _check_size(size: int, file: str) -> None:
    if size > MAX_BYTES:
        remedy = 'a spec is a few lines; put long lists of numbers in a file, and read it with `table("...")`'
        raise RitzError(Diagnostic("the file holds more than 1 MB of text", START, remedy), file=file)
