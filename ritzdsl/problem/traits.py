"""What an expression holds and how large it is, found once for each shared subexpression."""

import sys
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import sympy as sp

from ritzdsl.problem.atoms import Diff, Held, Inside
from ritzdsl.problem.values import NamedPart


class Has(IntEnum):
    """Bits of `Traits.flags`."""

    FIELD = 1
    UNKNOWN = 2
    FUNCTIONAL = 4
    NORMAL = 8
    DELTA = 16
    PART = 32  # `boundary`, `rest`, a shape or a group, as a condition
    PINNED = 64  # a jet with `at`
    EXTREME = 128  # a functional that only reports may use
    JUMP = 256
    DIFF = 512
    UNREAL = 1024
    OVERFLOW = 2048


SOLVED = Has.FIELD | Has.UNKNOWN | Has.FUNCTIONAL
_VARYING = SOLVED | Has.NORMAL | Has.DELTA | Has.PART
_LARGEST = int(sys.float_info.max)
_BY_TYPE = {
    sp.Piecewise: Has.JUMP,
    sp.sign: Has.JUMP,
    sp.DiracDelta: Has.DELTA,
    Diff: Has.DIFF,
    NamedPart: Has.PART,
}


class Traits(NamedTuple):
    flags: int = 0
    axes: int = 0  # a bit for each axis that it varies along
    size: int = 1  # nodes when written out
    depth: int = 1
    order: int = 0  # of its highest derivative of a field

    @property
    def is_constant(self) -> bool:
        return not (self.axes or self.flags & _VARYING)

    def varies(self, axis: int) -> bool:
        return bool(self.axes >> axis & 1)

    @property
    def open_axes(self) -> list[int]:
        return [axis for axis in range(self.axes.bit_length()) if self.varies(axis)]


def bits(axes: Iterable[int]) -> int:
    return sum(1 << axis for axis in axes)


def merged(members: Iterable[Traits]) -> Traits:
    flags = axes = size = depth = order = 0
    for member in members:
        flags, axes, size = flags | member.flags, axes | member.axes, size + member.size
        depth, order = max(depth, member.depth), max(order, member.order)
    return Traits(flags, axes, size, depth, order)


def compound_traits(node: sp.Basic, arguments: Traits) -> Traits:
    """The traits of anything but a symbol, from the merged traits of its arguments."""
    flags = _BY_TYPE.get(type(node), 0)
    if node.is_Rational:
        flags = (
            Has.OVERFLOW
            if abs(node.p) > _LARGEST * node.q or (node.p and node.q > _LARGEST * abs(node.p))
            else 0
        )
    elif node.is_Atom and isinstance(node, sp.Expr) and not isinstance(node, Held | Inside):
        flags = 0 if node.is_real else Has.UNREAL
    order = arguments.order + (isinstance(node, Diff) and bool(arguments.flags & Has.FIELD))
    return Traits(arguments.flags | flags, arguments.axes, arguments.size + 1, arguments.depth + 1, order)
