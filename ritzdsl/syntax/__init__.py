"""Text to a syntax tree with source spans."""

from ritzdsl.syntax.parser import parse, parse_expression
from ritzdsl.syntax.source import normalised, read_source

__all__ = ["normalised", "parse", "parse_expression", "read_source"]
