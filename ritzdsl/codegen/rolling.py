"""Long sums and products of like terms, rolled back into array expressions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import sympy as sp

from ritzdsl.forms.potential import Primitive
from ritzdsl.problem.atoms import Inside, Table

# Terms that differ only in their numbers are often clearer written out.
_FEWEST_INDEXED, _FEWEST_NUMBERED = 4, 12

Entries = Mapping[sp.Symbol, tuple[sp.Symbol, int]]  # the vector that each symbol is an entry of, and where


class Array(sp.Function):
    """A node whose arguments are never evaluated as numbers."""

    is_real = True


class Take(Array):
    """`Take(vector, Tuple(*indices))`."""


class Numbers(Array):
    """`Numbers(Tuple(*values))`."""


class Summed(Array):
    """The sum of an array's entries."""


class Multiplied(Array):
    """The product of an array's entries."""


def roll(expression: sp.Expr, entries: Entries) -> sp.Expr:
    @cache
    def rolled(node: sp.Basic) -> sp.Basic:
        args = tuple(map(rolled, node.args))
        if (node.is_Add or node.is_Mul) and len(args) >= (_FEWEST_INDEXED if entries else _FEWEST_NUMBERED):
            args = _grouped(args, entries, Summed if node.is_Add else Multiplied)
        return node if args == node.args else node.func(*args)

    return rolled(expression)


def _grouped(terms: Sequence[sp.Expr], entries: Entries, reduction: type[Array]) -> tuple[sp.Expr, ...]:
    groups: dict[str, list[tuple[list[sp.Expr], sp.Expr]]] = defaultdict(list)
    for term in terms:
        pattern, leaves = _pattern(term, entries)
        groups[pattern].append((leaves, term))
    result = []
    for group in groups.values():
        group.sort(
            key=lambda member: [entries[leaf][1] for leaf in member[0] if leaf in entries] or member[0]
        )
        columns = list(zip(*(leaves for leaves, _ in group), strict=True))
        varying = [column for column in columns if len(set(column)) > 1]
        indexed = any(column[0] in entries for column in varying)
        if len(group) < (_FEWEST_INDEXED if indexed else _FEWEST_NUMBERED):
            result += [term for _, term in group]
            continue
        body = _filled(group[0][1], entries, [_array(column, entries) for column in reversed(columns)])
        outside, inside = body.as_independent(Take, Numbers, as_Add=False)
        result.append(outside * Summed(inside) if reduction is Summed else reduction(body))
    return tuple(result) if len(result) < len(terms) else tuple(terms)


def _is_opaque(node: sp.Basic) -> bool:
    return not node.args or isinstance(node, Array | Inside | Table | Primitive)


def _parts(node: sp.Basic, entries: Entries) -> list[sp.Basic]:
    """The arguments, in an order that like terms share."""
    if not (node.is_Add or node.is_Mul):
        return list(node.args)

    def order(part: sp.Basic) -> tuple[str, list[int]]:
        pattern, leaves = _pattern(part, entries)
        return pattern, [entries[leaf][1] for leaf in leaves if leaf in entries]

    return sorted(node.args, key=order)


def _pattern(node: sp.Basic, entries: Entries) -> tuple[str, list[sp.Expr]]:
    """What like terms have in common, and the numbers and entries in which they may differ."""
    if node.is_Number:
        return "#", [node]
    if node in entries:
        return f"{entries[node][0]}[]", [node]
    if _is_opaque(node):
        return node.name if node.is_Symbol else sp.sstr(node, order="none"), []
    parts = [_pattern(part, entries) for part in node.args]
    if node.is_Add or node.is_Mul:
        parts.sort(key=lambda part: (part[0], [entries[leaf][1] for leaf in part[1] if leaf in entries]))
    patterns = ",".join(pattern for pattern, _ in parts)
    return f"{type(node).__name__}({patterns})", [leaf for _, leaves in parts for leaf in leaves]


def _filled(node: sp.Basic, entries: Entries, stack: list[sp.Expr]) -> sp.Basic:
    if node.is_Number or node in entries:
        return stack.pop()
    if _is_opaque(node):
        return node
    return node.func(*(_filled(part, entries, stack) for part in _parts(node, entries)))


def _array(column: Sequence[sp.Expr], entries: Entries) -> sp.Expr:
    if len(set(column)) == 1:
        return column[0]
    if column[0] in entries:
        return Take(entries[column[0]][0], sp.Tuple(*(entries[leaf][1] for leaf in column)))
    return Numbers(sp.Tuple(*column))
