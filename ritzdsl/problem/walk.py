"""Walks that visit each shared subexpression once. SymPy's own revisit it at every use."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TypeVar

import sympy as sp

Node = TypeVar("Node")


def nodes(*roots: sp.Basic) -> Iterator[sp.Basic]:
    """Every distinct subexpression, in a repeatable order."""
    seen: set[sp.Basic] = set()
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            stack.extend(reversed(node.args))


def find(kind: type[Node], *roots: sp.Basic) -> list[Node]:
    return [node for node in nodes(*roots) if isinstance(node, kind)]


def symbols(*roots: sp.Basic) -> set[sp.Symbol]:
    return set(find(sp.Symbol, *roots))


def substituted(root: sp.Basic, changes: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    @cache
    def change(node: sp.Basic) -> sp.Basic:
        if node in changes:
            return changes[node]
        args = tuple(map(change, node.args))
        return node if args == node.args else node.func(*args)

    return change(root)
