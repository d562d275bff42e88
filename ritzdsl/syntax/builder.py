"""Makes tree nodes as the parser reduces each rule, so that nothing recurses."""

import math
import sys
import unicodedata
from dataclasses import replace
from decimal import Context
from fractions import Fraction
from typing import Any

from lark import Token, Transformer

from ritzdsl.errors import Span, refusal
from ritzdsl.syntax import tree
from ritzdsl.syntax.tree import Node

Children = list[Any]
_DIGITS = Context(prec=100)


def span_of(item: Token | Node) -> Span:
    if isinstance(item, Node):
        return item.span
    line, column = item.line or 1, item.column or 1
    return Span(line, column, line, item.end_column or column)


def _span(children: Children) -> Span:
    return tree.joined(span_of(children[0]), span_of(children[-1]))


def _nodes(children: Children) -> tuple[Any, ...]:
    return tuple(child for child in children if isinstance(child, Node))


def _number(text: str, span: Span) -> tree.Number:
    digits = text.rstrip("jJ")
    size, is_zero = abs(float(digits)), not digits.lower().partition("e")[0].strip("+-0.")
    if math.isinf(size) or (size < sys.float_info.min and not is_zero):
        raise refusal(
            f"this number is too {'large' if size > 1 else 'small'} for float64",
            span,
            "numbers lie between 1e-308 and 1e308 in size; change the units",
        )
    return tree.Number(span, Fraction(0 if is_zero else _DIGITS.create_decimal(digits)), digits != text)


class Builder(Transformer):
    """Each method takes the rule's children, tokens included."""

    def start(self, children: Children) -> tuple[tree.Statement, ...]:
        return tuple(children)

    def statement(self, children: Children) -> tree.Statement:
        word, items, qualifier = children[0].type.lower(), _nodes(children), None
        if word == "on":
            qualifier, items = items[0], items[1:]
        elif ":" in children:
            qualifier, items = items[-1], items[:-1]
        return tree.Statement(_span(children), word, items, qualifier)

    def extent(self, children: Children) -> Node:
        return tree.Extent(_span(children), _nodes(children[:-1]), children[-1])

    def equality(self, children: Children) -> Node:
        return tree.Equality(_span(children), *_nodes(children))

    def choice(self, children: Children) -> Node:
        return tree.If(_span(children), *_nodes(children))

    def _chain(self, children: Children) -> Node:
        operators = tuple("=" if token == "==" else token.value.lower() for token in children[1::2])
        return tree.Chain(_span(children), tuple(children[::2]), operators)

    disjunction = conjunction = comparison = sum = product = _chain

    def unary(self, children: Children) -> Node:
        return tree.Unary(_span(children), children[0].lower(), children[1])

    def power(self, children: Children) -> Node:
        return tree.Power(_span(children), *_nodes(children))

    def raised(self, children: Children) -> Node:
        base, digits = children
        exponent = _number(unicodedata.normalize("NFKC", digits).replace("−", "-"), span_of(digits))
        return tree.Power(_span(children), base, exponent)

    def index(self, children: Children) -> Node:
        return tree.Index(_span(children), children[0], _nodes(children[1:]))

    def call(self, children: Children) -> Node:
        return tree.Call(_span(children), children[0], _nodes(children[1:]))

    def integral(self, children: Children) -> Node:
        target, body, region = _nodes(children)
        return tree.Restricted(_span(children), target, body, children[3].lower(), region)

    def series(self, children: Children) -> Node:
        target, body, *loops = _nodes(children)
        return tree.Series(_span(children), target, body, tuple(loops))

    def loop(self, children: Children) -> Node:
        return tree.Loop(_span(children), *_nodes(children))

    def group(self, children: Children) -> Node:
        items = _nodes(children)
        return tree.Vector(_span(children), items) if items[1:] else replace(items[0], span=_span(children))

    def interval(self, children: Children) -> Node:
        return tree.Interval(_span(children), _nodes(children))

    def name(self, children: Children) -> Node:
        return tree.Name(_span(children), unicodedata.normalize("NFC", children[0].value))

    def string(self, children: Children) -> Node:
        return tree.String(_span(children), children[0].value[1:-1])

    def number(self, children: Children) -> Node:
        return _number(children[0].value, _span(children))
