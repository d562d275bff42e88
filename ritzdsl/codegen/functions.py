"""Pointwise functions as Python source, and the meaning of each argument that they take."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sympy as sp

from ritzdsl.codegen.layout import INDENT, comment, wrap
from ritzdsl.codegen.names import Names
from ritzdsl.codegen.printer import Guard, Printer
from ritzdsl.codegen.rolling import Numbers, Take, roll
from ritzdsl.codegen.vocabulary import Vocabulary
from ritzdsl.errors import Span
from ritzdsl.forms.potential import VARIABLE
from ritzdsl.problem.atoms import Held
from ritzdsl.problem.walk import nodes, symbols

_WORTH_A_NAME = 6  # nodes in a repeated subexpression
_DEEPEST = 24  # Python allows only so many brackets

Nested = Any  # an expression, or a sequence of these


class FunctionWriter:
    def __init__(self, vocabulary: Vocabulary, name_of_object: Callable[[Held], str]) -> None:
        self._vocabulary, self._name_of_object = vocabulary, name_of_object
        problem = vocabulary.problem
        self._lines = re.split(r"\r\n|\r|\n", problem.text)
        self._lets = {self._prepared(value): name for name, value in reversed(list(problem.named.items()))}

    def constant(self, value: sp.Expr) -> str:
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
        used = symbols(*_flat(body))
        scope, local = vocabulary.names.scope(), dict[sp.Basic, str]()
        local[VARIABLE] = scope.fresh("s")
        printer = self._printer(local)
        steps, shortened = self._shared(_flat(body), scope, local)
        lines = [f"{INDENT}{local[symbol]} = {printer(value)}" for symbol, value in steps]
        lines.append(f"{INDENT}return {_printed(_mapped(body, shortened), printer)}")
        return vocabulary.arguments(used), [wrap(line) for line in lines]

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
        return _guarded(rolled, self._printer({}).is_constant)

    def _shared(
        self, roots: Sequence[sp.Expr], scope: Names, local: dict[sp.Basic, str]
    ) -> tuple[list[tuple[sp.Symbol, sp.Basic]], Callable[[sp.Basic], sp.Basic]]:
        """Named steps for what is a `let`, is repeated or is too deep; and what puts their names in."""
        uses = Counter([*roots, *(arg for node in nodes(*roots) for arg in node.args)])
        is_constant = self._printer({}).is_constant
        steps: list[tuple[sp.Symbol, sp.Basic]] = []
        counts: dict[str, int] = defaultdict(int)

        @cache
        def shorten(node: sp.Basic) -> tuple[sp.Basic, int, int]:
            """The node with names put in, its size and its depth."""
            if not node.args or isinstance(node, Take | Numbers) or _is_lazy(node, is_constant):
                return node, 1, 1
            args, sizes, depths = zip(*map(shorten, node.args), strict=True)
            short = node if args == node.args else _rebuilt(node, args)
            size, depth = 1 + sum(sizes), 1 + max(depths)
            wanted = node in self._lets or (uses[node] > 1 and size >= _WORTH_A_NAME) or depth > _DEEPEST
            if not wanted or not isinstance(node, sp.Expr) or VARIABLE in symbols(short):
                return short, size, depth
            kind = "term" if node.is_Add or node.is_Mul or node.is_Pow else type(node).__name__.lower()
            counts[kind] += node not in self._lets
            symbol = sp.Symbol(f"step'{len(steps):06}", real=True)
            local[symbol] = scope.fresh(self._lets.get(node) or f"{kind}_{counts[kind]}")
            steps.append((symbol, short))
            return symbol, 1, 1

        for root in roots:
            shorten(root)
        return steps, lambda root: shorten(root)[0]

    def _source(self, span: Span) -> str:
        lines = self._lines[span.line - 1 : span.end_line]
        return f"line {span.line}: " + " ".join(line.partition("#")[0] for line in lines)


def _rebuilt(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    return node.func(*args, evaluate=False) if isinstance(node, sp.Function) else node.func(*args)


def _is_lazy(node: sp.Basic, is_constant: Callable[[sp.Basic], bool]) -> bool:
    """A choice by constants becomes Python's own `if`, whose other branch must never be computed."""
    return isinstance(node, sp.Piecewise) and is_constant(node.args[0].cond)


def _guarded(expression: sp.Expr, is_constant: Callable[[sp.Basic], bool]) -> sp.Expr:
    """A NaN in a branch that is not taken would still reach the gradient, so none is let arise."""

    @cache
    def guard(node: sp.Basic, taken: sp.Basic) -> sp.Basic:
        if not node.args or is_constant(node):
            return node
        args = [guard(arg, taken) for arg in node.args]
        is_partial = isinstance(node, sp.log | sp.asin | sp.acos | sp.atan2 | sp.exp | sp.sinh | sp.cosh)
        if is_partial or (node.is_Pow and not (node.exp.is_Integer and node.exp > 0)):
            args[0] = args[0] if is_constant(args[0]) else Guard(sp.Tuple(taken), args[0])
        return node if tuple(args) == node.args else _rebuilt(node, args)

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        args = [visit(arg) for arg in node.args]
        if isinstance(node, sp.Piecewise):
            passed: sp.Basic = sp.true
            for place, (value, condition) in enumerate(args):
                taken, passed = sp.And(passed, condition), sp.And(passed, sp.Not(condition))
                args[place] = (value if is_constant(taken) else guard(value, taken), condition)
        return node if tuple(args) == node.args else _rebuilt(node, args)

    return visit(expression)


def _flat(body: Nested) -> list[sp.Expr]:
    return [body] if isinstance(body, sp.Basic) else [entry for part in body for entry in _flat(part)]


def _mapped(body: Nested, change: Callable[[sp.Expr], sp.Expr]) -> Nested:
    return change(body) if isinstance(body, sp.Basic) else [_mapped(part, change) for part in body]


def _printed(body: Nested, printer: Printer) -> str:
    if isinstance(body, sp.Basic):
        return printer(body)
    return f"[{', '.join(_printed(part, printer) for part in body)}]"
