"""Which subexpressions of a function get a line and a name of their own."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import sympy as sp

from ritzdsl.codegen.guards import rebuilt
from ritzdsl.codegen.rolling import Numbers, Take
from ritzdsl.forms.potential import VARIABLE
from ritzdsl.problem.walk import nodes, symbols

WORTH_A_NAME = 6  # nodes in a repeated subexpression
DEEPEST = 24  # Python allows only so many brackets
MOST_LETS = 100  # to look for inside longer sums and products


class Steps:
    """`named` has a symbol, a wished name and a value for each `let`, and whatever is repeated or deep."""

    def __init__(
        self, roots: Sequence[sp.Expr], lets: Mapping[sp.Expr, str], is_constant: Callable[[sp.Basic], bool]
    ) -> None:
        self._lets, self._is_constant = lets, is_constant
        self._uses = Counter([*roots, *(arg for node in nodes(*roots) for arg in node.args)])
        self._flattened = sorted((v for v in lets if v.is_Add or v.is_Mul), key=lambda v: -len(v.args))[
            :MOST_LETS
        ]
        self._counts: Counter[str] = Counter()
        self._shorten, self._whole = cache(self._shortened), roots[0] if len(roots) == 1 else None
        self.named: list[tuple[sp.Symbol, str, sp.Basic]] = []
        for root in roots:
            self._shorten(root)

    def shortened(self, root: sp.Expr) -> sp.Expr:
        return self._shorten(root)[0]

    def _shortened(self, node: sp.Basic) -> tuple[sp.Basic, int, int]:
        """The node with names put in, its size and its depth."""
        # A choice by constants becomes Python's own `if`, whose other branch must never be computed.
        is_lazy = isinstance(node, sp.Piecewise) and self._is_constant(node.args[0].cond)
        if not node.args or isinstance(node, Take | Numbers) or is_lazy:
            return node, 1, 1
        args, sizes, depths = zip(*map(self._shorten, self._with_lets(node)), strict=True)
        short, size, depth = rebuilt(node, args), 1 + sum(sizes), 1 + max(depths)
        is_repeated = self._uses[node] > 1 and size >= WORTH_A_NAME and not self._is_constant(node)
        wanted = (node in self._lets or is_repeated or depth > DEEPEST) and node != self._whole
        if not wanted or not isinstance(node, sp.Expr) or VARIABLE in symbols(short):
            return short, size, depth
        kind = "term" if node.is_Add or node.is_Mul or node.is_Pow else type(node).__name__.lower()
        self._counts[kind] += node not in self._lets
        symbol = sp.Symbol(f"step'{len(self.named):06}", real=True)
        self.named.append((symbol, self._lets.get(node) or f"{kind}_{self._counts[kind]}", short))
        return symbol, 1, 1

    def _with_lets(self, node: sp.Basic) -> Sequence[sp.Basic]:
        """The arguments, with any `let` that SymPy has flattened into them put together again."""
        if not (node.is_Add or node.is_Mul):
            return node.args
        scale, parts = _parts(node)
        found = []
        for value in (value for value in self._flattened if value.func is node.func and value != node):
            own_scale, own = _parts(value)
            if not own.keys() <= parts.keys() or (node in self._lets and len(own) == len(parts)):
                continue
            ratio, *others = {parts[part] / share for part, share in own.items()}
            if not others and (scale / own_scale).is_Integer:
                parts = {part: share for part, share in parts.items() if part not in own}
                scale /= own_scale
                found.append(ratio * self._shorten(value)[0])
        if not found:
            return node.args
        return [*found, *(share * part for part, share in parts.items()), *([scale] if node.is_Mul else [])]


def _parts(node: sp.Expr) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]]:
    """A product's number and its other factors; or each term of a sum, with its number."""
    if node.is_Mul:
        scale, rest = node.as_coeff_Mul()
        return scale, dict.fromkeys(sp.Mul.make_args(rest), sp.S.One)
    return sp.S.One, {rest: share for share, rest in (term.as_coeff_Mul() for term in node.args)}
