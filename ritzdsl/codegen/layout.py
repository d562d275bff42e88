"""Long lines of Python, wrapped in the manner of `ruff format`."""

import re
import textwrap

WIDTH = 110
INDENT = "    "

_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_STATEMENT = re.compile(r"(return |[^\s(]+ = )(.*)")
# From the loosest to the tightest. A line breaks before an operator.
_OPERATORS = [
    re.compile(f" (?={pattern} )")
    for pattern in ("(?:if|else)", "(?:[<>]=?|[=!]=)", r"\|", "&", "[-+]", "[*/@]")
]


def wrap(line: str) -> str:
    """One statement, with its indentation, as lines that fit."""
    text = line.lstrip(" ")
    indent = line[: len(line) - len(text)]
    statement = _STATEMENT.fullmatch(text)
    if len(line) > WIDTH and statement and len(_operands(statement[2])) > 1:
        text = f"{statement[1]}({statement[2]})"
    return "\n".join(_opened(text, indent))


def comment(text: str, indent: str = "") -> str:
    """Any text as comment lines. It can hold no line break, and no second `#` that a tool might obey."""
    plain = "".join(c if c.isprintable() and c != "#" else " " for c in text)
    prefix = f"{indent}# "
    lines = textwrap.wrap(
        " ".join(plain.split()), WIDTH, initial_indent=prefix, subsequent_indent=prefix, max_lines=4
    )
    return "\n".join(lines)


def string(text: str) -> str:
    """Any text as a string literal."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return f'"{"".join(escaped)}"'


def sequence(items: list[str]) -> str:
    """A tuple."""
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def _outline(text: str) -> str:
    """The text with strings, and all that is inside brackets, blanked out."""
    depth, kept = 0, []
    for character in _STRING.sub(lambda found: "_" * len(found[0]), text):
        depth -= character in ")]}"
        kept.append("_" if depth else character)
        depth += character in "([{"
    return "".join(kept)


def _cut(text: str, gaps: re.Pattern[str]) -> list[str]:
    found = list(gaps.finditer(_outline(text)))
    starts, ends = [0, *(gap.end() for gap in found)], [*(gap.start() for gap in found), len(text)]
    return [text[start:end] for start, end in zip(starts, ends, strict=True)]


def _operands(text: str) -> list[str]:
    return next((parts for gaps in _OPERATORS if len(parts := _cut(text, gaps)) > 1), [text])


def _bracketed(text: str, indent: str) -> list[str]:
    """Lines for an expression that is already inside brackets."""
    if len(indent + text) <= WIDTH:
        return [indent + text]
    return [line for operand in _operands(text) for line in _opened(operand, indent)]


def _opened(text: str, indent: str) -> list[str]:
    """Lines for a text that may break only inside its widest pair of brackets."""
    pairs = list(re.finditer(r"[(\[{](_+)[)\]}]", _outline(text)))
    if len(indent + text) <= WIDTH:
        return [indent + text]
    if text[:2] in ("+ ", "- ") and len(factors := _operands(text)) > 1:
        return [line for factor in factors for line in _opened(factor, indent)]
    if not pairs:
        return [indent + text]
    start, end = max(reversed(pairs), key=lambda pair: len(pair[1])).span(1)
    head, body, tail, inner = text[:start], text[start:end], text[end:], indent + INDENT
    items = [item for item in _cut(body, re.compile(", ?")) if item]
    is_call = bool(re.search(r"[\w)\]][(\[]$", head))
    is_listing = len(items) > 1 or body.endswith(",") or (not is_call and head[-1] != "(")
    if is_listing and not (is_call and len(inner + body) <= WIDTH):
        lines = [line for item in items for line in _bracketed(f"{item},", inner)]
    else:
        lines = _bracketed(body, inner)
    return [indent + head, *lines, indent + tail]
