"""Works out the `let`s, with any values that `--set` gives them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import sympy as sp

from ritzdsl.errors import Diagnostic, RitzError, refusal
from ritzdsl.problem.context import Context
from ritzdsl.problem.evaluator import Evaluator
from ritzdsl.problem.names import Declaration, Names
from ritzdsl.problem.values import Complex, Tensor, Value, as_real, describe, scalar
from ritzdsl.syntax import normalised, parse_expression
from ritzdsl.text import listed, nearest


def read_overrides(names: Names, overrides: Mapping[str, str]) -> dict[str, sp.Expr]:
    lets = [text for text, d in names.declared.items() if d.word == "let" and d.parameters is None]
    for name in overrides:
        if name not in lets:
            near, other = nearest(name, lets), names.declared.get(name)
            remedy = (
                f"did you mean `{near}`?"
                if near
                else f"the file's are {listed(lets)}"
                if lets
                else "the file has none"
            )
            kind = (
                "a function"
                if other and other.word == "let"
                else f"declared by `{other.word}`"
                if other
                else "not declared"
            )
            cause = f"`--set` changes a `let` that is a number, but `{name}` is {kind}"
            raise RitzError(
                Diagnostic(cause, other.name.span if other else None, remedy),
                file=names.context.file,
                text=names.context.text,
            )
    return {name: _override(name, str(text)) for name, text in overrides.items()}


def _override(name: str, text: str) -> sp.Expr:
    context = Context(normalised(text), f"--set {name}", Path(), {})
    node, names, number = parse_expression(text, context.file), Names(context, ()), sp.S.Zero
    with context.attempt(node.span):
        names.resolve(node)
        value = Evaluator(context, names).value(node)
        context.number(value)
        number = as_real(value)
    context.stop_at_errors()
    return number


class Definitions:
    def __init__(self, evaluator: Evaluator, overrides: Mapping[str, sp.Expr]) -> None:
        self.evaluator, self.context, self.overrides = evaluator, evaluator.context, overrides
        self.named: dict[str, sp.Expr] = {}
        self._tried: set[Declaration] = set()

    def work_out(self, wanted: Iterable[Declaration]) -> None:
        for declaration in self.evaluator.names.in_order(wanted):
            lets = (need for need in self.evaluator.names.needs[declaration] if need.word == "let")
            if declaration not in self._tried and all(need in self.evaluator.values for need in lets):
                self._tried.add(declaration)
                with self.context.attempt(declaration.name.span):
                    self.evaluator.values[declaration] = self._value(declaration)

    def _value(self, declaration: Declaration) -> Value:
        assert declaration.body is not None
        if declaration.parameters is not None:
            return self.evaluator.function(declaration)
        name, value = declaration.name.text, self.evaluator.value(declaration.body)
        if declaration.word == "report":
            return value
        is_real = isinstance(value, Tensor) and not value.ndim and not isinstance(value.item(), Complex)
        if is_real and self.context.traits(value).is_constant:
            return scalar(self._constant(name, self.overrides.get(name, as_real(value))))
        if name in self.overrides:
            kind = (
                f"depends on {self.context.dependence(as_real(value))}"
                if is_real
                else f"is {describe(value)}"
            )
            kind = "is complex" if kind == "is a scalar" else kind
            raise refusal(
                f"`--set` changes a `let` that is a number, but `{name}` {kind}",
                remedy="name the number in it with its own `let`, and set that",
            )
        if is_real:
            self.named[name] = as_real(value)
        return value

    def _constant(self, name: str, expression: sp.Expr) -> sp.Expr:
        number = self.context.value_of(expression)
        symbol = sp.Symbol(name, **{"positive" if number > 0 else "negative" if number < 0 else "real": True})
        self.context.constants[symbol], self.context.numbers[symbol] = expression, number
        # A term that is switched off must not count towards an equation's order, or make it nonlinear.
        return symbol if number else sp.S.Zero
