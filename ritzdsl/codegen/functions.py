"""Pointwise functions as Python source, and the meaning of each argument that they take."""

import re
from collections.abc import Callable
from typing import Any

import sympy as sp

from ritzdsl.codegen.guards import guarded
from ritzdsl.codegen.layout import INDENT, comment, wrap
from ritzdsl.codegen.printer import Printer, number
from ritzdsl.codegen.rolling import roll
from ritzdsl.codegen.steps import Steps
from ritzdsl.codegen.vocabulary import Vocabulary
from ritzdsl.errors import Span
from ritzdsl.forms.potential import VARIABLE
from ritzdsl.problem.atoms import Held
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.walk import find, symbols

Nested = Any  # an expression, or a sequence of these


class FunctionWriter:
    def __init__(self, vocabulary: Vocabulary, name_of_object: Callable[[Held], str]) -> None:
        self._vocabulary, self._name_of_object = vocabulary, name_of_object
        problem = vocabulary.problem
        self._lines = re.split(r"\r\n|\r|\n", problem.text)
        self._lets = {self._prepared(value): name for name, value in reversed(list(problem.named.items()))}

    def constant(self, value: sp.Expr) -> str:
        """A constant cannot wait for JAX, so one that reads a table or a shape is given as its number."""
        if find(Held, value):
            return number(float(evaluate(value, self._vocabulary.problem.constants)))
        return self._printer({})(value)

    def level(self, name: str, expression: sp.Expr) -> str:
        """A function of an array of points, as `geometry.Implicit` takes. It works in NumPy and in JAX."""
        space = self._vocabulary.problem.coordinates[: self._vocabulary.dimension]
        local: dict[sp.Basic, str] = {c.symbol: f"points[..., {axis}]" for axis, c in enumerate(space)}
        text = re.sub(r"\bjnp\.", "xp.", self._printer(local)(expression))
        lines = ["xp = np if isinstance(points, np.ndarray) else jnp"] if "xp." in text else []
        return "\n".join(
            [f"def {name}(points):", *(wrap(INDENT + line) for line in (*lines, f"return {text}"))]
        )

    def function(self, name: str, body: Nested, span: Span | None, note: str = "") -> str:
        arguments, lines = self.body(body)
        remarks = [self._source(span)] if span else []
        remarks = [comment(text, INDENT) for text in (*remarks, note) if text]
        return "\n".join([wrap(f"def {name}({', '.join(arguments)}):"), *remarks, *lines])

    def body(self, body: Nested) -> tuple[list[str], list[str]]:
        """The arguments that it takes, and the lines that compute it."""
        vocabulary = self._vocabulary
        body = _mapped(body, self._prepared)
        arguments = vocabulary.arguments(symbols(*_flat(body)))
        scope, local = vocabulary.names.scope(), dict[sp.Basic, str]()
        printer = self._printer(local)
        steps = Steps(_flat(body), self._lets, printer.is_constant)
        local |= {symbol: scope.fresh(wish) for symbol, wish, _ in steps.named}
        local[VARIABLE] = scope.fresh("s")
        lines = [f"{INDENT}{local[symbol]} = {printer(value)}" for symbol, _, value in steps.named]
        lines.append(f"{INDENT}return {_printed(_mapped(body, steps.shortened), printer)}")
        return arguments, [wrap(line) for line in lines]

    def _printer(self, local: dict[sp.Basic, str]) -> Printer:
        vocabulary = self._vocabulary

        def name(node: sp.Basic) -> str:
            if isinstance(node, Held):
                return self._name_of_object(node)
            return local[node] if node in local else vocabulary.name(node)

        return Printer(name, vocabulary.problem.constants, vocabulary.rank, vocabulary.dimension)

    def _prepared(self, expression: sp.Expr) -> sp.Expr:
        vocabulary = self._vocabulary
        rolled = roll(vocabulary.with_laplacians(sp.S(expression)), vocabulary.entries)
        return guarded(rolled, self._printer({}).is_constant)

    def _source(self, span: Span) -> str:
        lines = self._lines[span.line - 1 : span.end_line]
        return f"line {span.line}: " + " ".join(line.partition("#")[0] for line in lines)


def _flat(body: Nested) -> list[sp.Expr]:
    return [body] if isinstance(body, sp.Basic) else [entry for part in body for entry in _flat(part)]


def _mapped(body: Nested, change: Callable[[sp.Expr], sp.Expr]) -> Nested:
    return change(body) if isinstance(body, sp.Basic) else [_mapped(part, change) for part in body]


def _printed(body: Nested, printer: Printer) -> str:
    if isinstance(body, sp.Basic):
        return printer(body)
    return f"[{', '.join(_printed(part, printer) for part in body)}]"
