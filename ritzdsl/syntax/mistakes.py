"""Says what was probably meant where the parser stops."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from lark import Token

from ritzdsl.errors import Diagnostic, Span
from ritzdsl.syntax.builder import span_of
from ritzdsl.syntax.tree import joined
from ritzdsl.syntax.words import OPERATOR_WORDS, STATEMENT_FORMS
from ritzdsl.text import listed, nearest

CLOSING = {"(": ")", "[": "]"}
STRAY_REMEDIES = {
    ";": "remove it: a statement runs on until the next one starts",
    "\\": "write plain text, not LaTeX; a statement runs on to the next line with no mark",
    "%": "a comment starts with `#`",
    "!": "write `not a = b`",
    "≠": "write `not a = b`",
    "|": "write `abs(...)` for a modulus, `+` to join shapes, or `or` to join parts",
    "{": "use round brackets",
    "}": "use round brackets",
    ".": "write `dot(a, b)` for a dot product, and `u[1]` for a component",
    "@": "write `dot(A, v)` for a matrix product",
    "'": "write a derivative as `u_x` or `diff(u, x)`",
    "′": "write a derivative as `u_x` or `diff(u, x)`",
    "∂": "write a derivative as `u_x` or `diff(u, x)`",
    "∇": "write `grad(u)`, `div(v)` or `lap(u)`",
    "∆": "write `lap(u)`",
    "√": "write `sqrt(...)`",
    "∫": "write `integral(...)`",
    "∑": "write `sum(... for i in 1..n)`",
    "∈": "write `in`",
    "∞": "the domain and all numbers must be finite; cut it off where the solution has died away",
    "°": "numbers carry no units, and angles are in radians",
}
OTHER_WORDS = {
    **dict.fromkeys(("const", "constant", "var", "def", "define", "param"), "let"),
    **dict.fromkeys(("pde", "ode", "eq", "solve"), "equation"),
    **dict.fromkeys(("bc", "boundary", "initial", "ic", "at"), "on"),
    **dict.fromkeys(("print", "output"), "report"),
    "energy": "minimize",
    "tol": "tolerance",
}
TOKEN_WORDS = {"EQUAL": "=", "COLON": ":", "IN": "in", "THEN": "then", "ELSE": "else"}


def _starts_line(tokens: list[Token], index: int) -> bool:
    return index == 0 or tokens[index - 1].line != tokens[index].line


def _is_statement_word(token: Token) -> bool:
    return token.type.lower() in STATEMENT_FORMS


def opens_statement(tokens: list[Token], index: int) -> bool:
    """Whether reading can safely start again here."""
    return _is_statement_word(tokens[index]) and _starts_line(tokens, index)


def _shown(token: Token) -> str:
    return token if len(token) <= 40 else token[:37] + "..."


@dataclass(frozen=True)
class Stop:
    """The parser, started at token `first`, could not take the one at `place`, or the end of the text."""

    tokens: list[Token]
    first: int
    place: int
    expected: Collection[str]

    @property
    def token(self) -> Token:
        return self.tokens[min(self.place, len(self.tokens) - 1)]

    @property
    def previous(self) -> Token:
        return self.tokens[max(self.place - 1, 0)]

    @property
    def ended(self) -> bool:
        """Whether the statement's text ran out."""
        return self.place == len(self.tokens) or opens_statement(self.tokens, self.place)

    @cached_property
    def statement(self) -> list[tuple[Token, tuple[Token, ...]]]:
        """The statement's tokens before the stop, each with the brackets that are open after it."""
        seen: list[tuple[Token, tuple[Token, ...]]] = []
        opened: tuple[Token, ...] = ()
        for token in self.tokens[self.first : self.place]:
            if _is_statement_word(token) and not opened:
                seen = []
            opened = (*opened, token) if token in CLOSING else opened[:-1] if token in (")", "]") else opened
            seen.append((token, opened))
        return seen

    @property
    def open_bracket(self) -> Token | None:
        return self.statement[-1][1][-1] if self.statement and self.statement[-1][1] else None

    @property
    def form(self) -> str:
        word = self.statement[0][0].type.lower() if self.statement else ""
        return f"it is written like `{STATEMENT_FORMS[word]}`" if word in STATEMENT_FORMS else ""

    def error(self, message: str, remedy: str, span: Span | None = None) -> Diagnostic:
        return Diagnostic(message, span or span_of(self.token), remedy)


def explain(tokens: list[Token], first: int, place: int, expected: Collection[str]) -> Diagnostic:
    stop = Stop(tokens, first, place, expected)
    readings = (
        _stray,
        _decimal_comma,
        _bracket,
        _reserved,
        _statement_word,
        _missing_colon,
        _missing_times,
        _operator,
    )
    return next(filter(None, (reading(stop) for reading in readings)), None) or _unexpected(stop)


def _touch(left: Token, right: Token) -> bool:
    return left.end_pos == right.start_pos


def _stray(stop: Stop) -> Diagnostic | None:
    token = stop.token
    if stop.ended:
        return None
    if token[0] == "'" and stop.previous.type in ("NAME", "RPAR") and _touch(stop.previous, token):
        return stop.error("a prime is not part of the language", STRAY_REMEDIES["'"])
    if token.type != "STRAY":
        return None
    if token in "\"'":
        return stop.error("this quotation mark is never closed", "close it on the same line")
    if not token.isprintable() or token == "\ufffd":
        message = f"the character U+{ord(token):04X} cannot stand in a spec"
        return stop.error(message, "remove it, and save the file as plain UTF-8 text")
    simple = unicodedata.normalize("NFKC", token).replace("⁄", "/")
    remedy = (
        f"write `{simple}`" if simple != token and simple.isascii() else "remove it, or put it after a `#`"
    )
    return stop.error(f"`{token}` is not part of the language", STRAY_REMEDIES.get(token, remedy))


def _decimal_comma(stop: Stop) -> Diagnostic | None:
    seen = [*stop.statement, *([] if stop.ended else [(stop.token, ())])]
    for (whole, _), (comma, opened), (fraction, _) in zip(seen, seen[1:], seen[2:], strict=False):
        is_number = whole.isdigit() and comma == "," and fraction.type == "NUMBER" and "." not in fraction
        if is_number and not opened and _touch(whole, comma) and _touch(comma, fraction):
            remedy = f"write `{whole}.{fraction}`"
            if len(fraction) == 3 and int(whole[0]):
                remedy += f", or `{whole}{fraction}` if it separates thousands"
            span = joined(span_of(whole), span_of(fraction))
            return stop.error(f"`{whole},{fraction}` has a decimal comma", remedy, span)
    return None


def _bracket(stop: Stop) -> Diagnostic | None:
    token, opened = stop.token, stop.open_bracket
    swallowed_on = any(seen.type == "ON" and brackets for seen, brackets in stop.statement)
    if opened and (stop.ended or token == ":"):
        if swallowed_on and token == ":":
            opened = next(
                brackets[-1] for seen, brackets in stop.statement[::-1] if seen.type == "ON" and brackets
            )
        return stop.error(
            f"this `{opened}` is never closed", f"add the missing `{CLOSING[opened]}`", span_of(opened)
        )
    if stop.ended or token not in (")", "]"):
        return None
    if not opened:
        return stop.error(f"this `{token}` closes no bracket", "remove it, or add the bracket that it closes")
    if CLOSING[opened] != token:
        message = (
            f"this `{token}` does not match the `{opened}` at line {opened.line}, column {opened.column}"
        )
        return stop.error(message, f"close that one with `{CLOSING[opened]}`")
    return None


def _reserved(stop: Stop) -> Diagnostic | None:
    token, previous = stop.token, stop.previous
    if stop.ended or "NAME" not in stop.expected:
        return None
    declares = _is_statement_word(previous) and "NUMBER" not in stop.expected
    if _is_statement_word(token) or (declares and token.type.lower() in OPERATOR_WORDS):
        return stop.error(f"`{token}` is a reserved word, so it cannot be a name", "choose another name")
    if token.type == "IF":
        return stop.error("an `if` needs brackets here", "write `(if ... then ... else ...)`")
    return None


def _statement_word(stop: Stop) -> Diagnostic | None:
    token = stop.token
    if stop.ended or token.type != "NAME" or stop.open_bracket or not _starts_line(stop.tokens, stop.place):
        return None
    following = stop.tokens[stop.place + 1 : stop.place + 2]
    meant = OTHER_WORDS.get(token.lower()) or nearest(token, STATEMENT_FORMS)
    if following == ["="] and token.lower() not in OTHER_WORDS:
        remedy = f"write `let {_shown(token)} = ...`; conditions of one `on` are separated by commas"
    elif meant:
        remedy = f"did you mean `{meant}`, as in `{STATEMENT_FORMS[meant]}`?"
    else:
        remedy = "start with one such as `let` or `equation`; to go on with the last line, add an operator"
    return stop.error(f"`{_shown(token)}` is not a statement word", remedy)


def _missing_colon(stop: Stop) -> Diagnostic | None:
    if stop.ended or not stop.statement or stop.statement[0][0].type != "ON" or stop.open_bracket:
        return None
    later = takewhile(lambda token: not _is_statement_word(token), stop.tokens[stop.place :])
    if ":" in (*(token for token, _ in stop.statement), *later) or "NUMBER" in stop.expected:
        return None
    return stop.error("a `:` is missing between the part and its conditions", stop.form)


def _missing_times(stop: Stop) -> Diagnostic | None:
    token, previous = stop.token, stop.previous
    if stop.ended or token.type not in ("NAME", "NUMBER") or "SIGN" not in stop.expected:
        return None
    if previous.type not in ("NAME", "NUMBER", "RPAR", "RSQB", "SUPERSCRIPT"):
        return None
    span = joined(span_of(previous), span_of(token))
    left, right = _shown(previous), _shown(token)
    if previous.type == token.type == "NUMBER":
        return stop.error(
            f"two numbers, `{left}` and `{right}`, stand side by side",
            "join them, or put an operator or a comma between them",
            span,
        )
    if previous.type == "NUMBER" and not _touch(previous, token):
        remedy = f"write `{left} * {right}`; if `{right}` is a unit, put it after a `#`"
    else:
        remedy = (
            f"write `{left} * {right}`" if previous.type in ("NAME", "NUMBER") else "write `*` between them"
        )
    if previous.type == "NAME":
        remedy += f", or `{left}({right})` if `{left}` is a function"
    return stop.error(f"a multiplication sign is missing between `{left}` and `{right}`", remedy, span)


def _operator(stop: Stop) -> Diagnostic | None:
    pair = stop.previous + stop.token if not stop.ended and _touch(stop.previous, stop.token) else ""
    remedies = {"//": "a comment starts with `#`", "/*": "a comment starts with `#`", "&&": "write `and`"}
    remedies |= {"=<": "write `<=`", "=>": "write `>=`", ":=": "write `=`", "<>": "write `not a = b`"}
    return stop.error(f"`{pair}` is not an operator", remedies[pair]) if pair in remedies else None


def _unexpected(stop: Stop) -> Diagnostic:
    if not stop.statement and "LET" in stop.expected:
        message = f"a statement cannot start with `{_shown(stop.token)}`"
        return stop.error(
            message, "start with a word such as `domain`, `field` or `equation`; a comment starts with `#`"
        )
    wanted, remedy = _wanted(stop)
    if stop.ended and stop.statement:
        message = f"the statement ends after `{_shown(stop.previous)}`, where {wanted} should follow"
        return stop.error(message, remedy, span_of(stop.previous))
    return stop.error(f"expected {wanted} here, not `{_shown(stop.token)}`", remedy)


def _wanted(stop: Stop) -> tuple[str, str]:
    expected, remedy = stop.expected, stop.form or "check the expression"
    types = [token.type for token, _ in stop.statement]
    if "NUMBER" in expected:
        return "a value", remedy
    if "NAME" in expected:
        return "a name", remedy
    if "STRING" in expected:
        return "a file name in quotation marks", remedy
    for word in ("THEN", "ELSE"):
        if types.count("IF") > types.count(word):
            return f"`{word.lower()}`", "a choice is written `if x < 0 then 1 else 2`"
    if stop.open_bracket:
        return f"an operator, a comma or `{CLOSING[stop.open_bracket]}`", remedy
    if types[:1] == ["ON"] and "COLON" not in types:
        return "`:`", remedy
    if types[:1] in (["EQUATION"], ["CONSTRAINT"], ["ON"]) and stop.ended:
        return "`=` and a right side", remedy
    if "LET" in expected or "$END" in expected:
        return "the next statement", remedy
    return listed(
        (word for name, word in TOKEN_WORDS.items() if name in expected), "or"
    ) or "an operator", remedy
