"""Writes out `sum(... for i in 1..n)` and `prod`, once it is clear that they will not be too large."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.problem.limits import MAX_NODES, too_large
from ritzdsl.problem.names import Declaration
from ritzdsl.problem.values import NO_LOCALS, Locals, Tensor, Value, scalar
from ritzdsl.syntax import tree
from ritzdsl.syntax.parser import MAX_TERMS
from ritzdsl.syntax.tree import Name, Node

if TYPE_CHECKING:
    from ritzdsl.problem.evaluator import Evaluator


class SeriesWriter:
    def __init__(self, evaluator: "Evaluator") -> None:
        self.evaluator = evaluator
        self._costs: dict[Node, int] = {}
        self._repeats = 1  # how many times the sums now open will run the current node

    def check_cost(self, node: Node) -> None:
        if self._repeats * self._cost(node) > MAX_NODES:
            raise too_large()

    def terms(self, node: tree.Series, local: Locals) -> list[Value]:
        self.check_cost(node)
        terms, size, outer = [], 0, self._repeats
        try:
            for scope in self._scopes(node.body, node.loops, local):
                terms.append(term := self.evaluator.value(node.body, scope))
                size += self.evaluator.context.traits(term).size if isinstance(term, Tensor) else 1
                if size > MAX_NODES:
                    raise too_large()
        finally:
            self._repeats = outer
        return terms

    def _range(self, loop: tree.Loop, local: Locals) -> range:
        first, last = (self.evaluator.whole(end, local) for end in (loop.first, loop.last))
        if last - first >= MAX_TERMS:
            cause = f"this sum has too many terms: {last - first + 1:,.15g}"
            raise refusal(cause, loop.span, f"use at most {MAX_TERMS:,}")
        if last < first - 1 and not local:
            cause = f"this range runs backwards, from {first:.15g} to {last:.15g}"
            raise refusal(cause, loop.span, "put the smaller end first")
        return range(first, last + 1)

    def _scopes(self, body: Node, loops: Sequence[tree.Loop], local: Locals) -> Iterator[Locals]:
        if not loops:
            yield local
            return
        numbers, outer = self._range(loops[0], local), self._repeats
        for number in numbers:
            self._repeats = outer * len(numbers)
            self.check_cost(body)
            yield from self._scopes(
                body, loops[1:], {**local, loops[0].name.text: scalar(sp.Integer(number))}
            )
        self._repeats = outer

    def _cost(self, node: Node) -> int:
        """About how many nodes are visited to work this out, with functions and fixed sums written out."""
        if node not in self._costs:
            names = self.evaluator.names
            cost = 1 + sum(map(self._cost, node.children()))
            meaning = names.meanings.get(node) if isinstance(node, Name) else None
            is_function = isinstance(meaning, Declaration) and meaning.parameters
            if is_function and meaning in self.evaluator.values and meaning.body:
                cost += self._cost(meaning.body)
            if isinstance(node, tree.Series):
                fixed = (loop for loop in node.loops if not any(map(names.is_local, (loop.first, loop.last))))
                count = math.prod(len(self._range(loop, NO_LOCALS)) for loop in fixed)
                cost += self._cost(node.body) * max(count - 1, 0)
            self._costs[node] = cost
        return self._costs[node]
