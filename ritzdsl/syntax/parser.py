"""Drives the LALR parser, and reads on after a mistake so that one run shows them all."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedToken
from lark.lark import PostLex

from ritzdsl.errors import Diagnostic, RitzError, refusal
from ritzdsl.syntax.builder import Builder, span_of
from ritzdsl.syntax.mistakes import explain, opens_statement
from ritzdsl.syntax.source import START, normalised, plain
from ritzdsl.syntax.tree import Node, Statement
from ritzdsl.syntax.words import STATEMENT_FORMS

MAX_BRACKETS = 200
MAX_TERMS = 100_000
MAX_NAME = 200
MAX_ERRORS = 20
_INCLUSIVE = {"≤": "<=", "⩽": "<=", "≥": ">=", "⩾": ">="}


class _KeepStrays(PostLex):
    """Lark drops a terminal that no rule uses, unless this asks for it."""

    always_accept = ("STRAY",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


def grammar_folder() -> Path:
    """A wheel carries the folder inside the package; a checkout has it beside the package."""
    package = Path(__file__).parent.parent
    return next(folder for folder in (package / "grammar", package.parent / "grammar") if folder.is_dir())


@cache
def grammar() -> Lark:
    text = (grammar_folder() / "ritz.lark").read_text(encoding="utf-8")
    return Lark(
        text,
        parser="lalr",
        lexer="basic",
        start=["start", "expression"],
        transformer=Builder(),
        keep_all_tokens=True,
        postlex=_KeepStrays(),
    )


def parse(text: str, file: str = "") -> tuple[Statement, ...]:
    """The statements of a file. Spans point into `normalised(text)`."""
    return _parse(text, file, "start")


def parse_expression(text: str, file: str = "") -> Node:
    return _parse(text, file, "expression")


def _parse(text: str, file: str, start: str) -> Any:
    text = normalised(text, file)
    try:
        return _reduce(list(_within_limits(_tokens(text))), start)
    except RitzError as error:
        raise RitzError(*error.diagnostics, file=file, text=text) from None


def _reduce(tokens: list[Token], start: str) -> Any:
    if not tokens and start == "expression":
        raise refusal("there is no expression", START, "write one, such as `2 * x`")
    errors: list[Diagnostic] = []
    first = 0
    while True:
        parser = grammar().parse_interactive(start=start)
        place = first
        try:
            for place in range(first, len(tokens)):
                parser.feed_token(tokens[place])
            place = len(tokens)
            result = parser.feed_eof()
        except UnexpectedToken as error:
            errors.append(explain(tokens, first, place, error.expected))
        except RitzError as error:
            errors.extend(error.diagnostics)
        else:
            if not errors:
                return result
        later = range(max(place, first + 1), len(tokens))
        first = next((index for index in later if opens_statement(tokens, index)), 0)
        if not first or start == "expression" or len(errors) >= MAX_ERRORS:
            raise RitzError(*errors)


def _tokens(text: str) -> Iterator[Token]:
    for token in grammar().lex(plain(text)):
        typed = text[token.start_pos : token.end_pos]
        if token.type == "STRING":
            yield token.update(value=token[0] + typed[1:-1] + token[-1])
        elif typed in _INCLUSIVE:
            yield token.update(value=_INCLUSIVE[typed])
        elif token.type == "NAME" and not token.isascii():
            yield _stray_character(token) or token
        else:
            yield token


def _within_limits(tokens: Iterator[Token]) -> Iterator[Token]:
    signs = [0]  # how many the statement has, then each open bracket
    for token in tokens:
        if token.type in ("LPAR", "LSQB"):
            signs.append(0)
        elif token.type in ("RPAR", "RSQB"):
            signs = signs[:-1] or [0]
        elif token.type.lower() in STATEMENT_FORMS and token.type != "ON":
            signs = [0]
        signs[-1] += token.type == "SIGN"
        if len(signs) > MAX_BRACKETS + 1:
            message = f"brackets are nested too deeply: more than {MAX_BRACKETS} are open here"
            raise refusal(message, span_of(token), "name the inner parts with `let`")
        if signs[-1] >= MAX_TERMS:
            raise refusal("this sum has too many terms", span_of(token), f"use at most {MAX_TERMS:,}")
        if len(token) > MAX_NAME and token.type == "NAME":
            raise refusal("this name is too long", span_of(token), f"use at most {MAX_NAME} characters")
        yield token


def _stray_character(name: Token) -> Token | None:
    for offset, character in enumerate(name):
        category = unicodedata.category(character)
        if not (
            category[0] == "L" or character == "_" or (offset and (category[0] == "M" or category == "Nd"))
        ):
            start, column = (name.start_pos or 0) + offset, (name.column or 1) + offset
            return Token("STRAY", character, start, name.line, column, name.line, column + 1, start + 1)
    return None
