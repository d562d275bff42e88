"""Finds where data jump or kink: on planes across an axis, at times, and along other surfaces."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

import sympy as sp

from ritzdsl.geometry import Along, Box, Domain, HalfSpace, Shape
from ritzdsl.problem.atoms import Inside, Table
from ritzdsl.problem.context import Context
from ritzdsl.problem.levels import rays, roots, surface
from ritzdsl.problem.traits import SOLVED, Has
from ritzdsl.problem.values import NamedPart
from ritzdsl.problem.walk import nodes, substituted

MAX_KNOTS = 64  # a finer table stands for a smooth function
MAX_BRANCHES = 16
MAX_BOXES = 8  # the planes of more would slice the whole domain too finely
MAX_CUT_DIMENSION = 3


def _levels(node: sp.Basic) -> Iterator[sp.Expr]:
    """Functions that change sign where this node stops being smooth."""
    if node.is_Relational and not isinstance(node, sp.Eq | sp.Ne):
        yield node.lhs - node.rhs
    elif isinstance(node, sp.Abs | sp.sign | sp.DiracDelta):
        yield node.args[0]
    elif isinstance(node, sp.Max | sp.Min) and len(node.args) <= MAX_BRANCHES:
        yield from (a - b for a, b in combinations(node.args, 2))
    elif isinstance(node, Table):
        for argument, knots in zip(node.point, node.grid.knots, strict=True):
            kinks = knots if len(knots) <= MAX_KNOTS else knots[[0, -1]]
            yield from (argument - sp.Float(knot) for knot in kinks)


def _smooth_branches(context: Context, level: sp.Expr) -> list[sp.Expr]:
    """Smooth levels whose zeros take in this one's: `abs(x) + y` gives `x + y` and `-x + y`."""
    done, waiting = [], [level]
    while waiting:
        current = waiting.pop()
        kinked = (n for n in nodes(current) if isinstance(n, sp.Abs | sp.Max | sp.Min | sp.Piecewise))
        node = next((n for n in kinked if context.traits(n).axes), None)
        if node is None or len(context.traits(current).open_axes) < 2:
            done += sp.Mul.make_args(current)
        elif isinstance(node, sp.Piecewise):
            waiting += [substituted(current, {node: branch}) for branch, _ in node.args]
        else:
            branches = (node.args[0], -node.args[0]) if isinstance(node, sp.Abs) else node.args
            waiting += [substituted(current, {node: branch}) for branch in branches]
        if len(done) + len(waiting) > MAX_BRANCHES:
            return [level]
    return done


class Interfaces:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._cuts: dict[int, set[float]] = {}
        self._shapes: dict[Shape, None] = {}
        self._seen: set[sp.Expr] = set()

    def scan(self, expressions: Iterable[sp.Basic]) -> None:
        """Takes in data, and the conditions that name parts."""
        for node in nodes(*expressions):
            if isinstance(node, Inside):
                self._add_inside(node)
            elif isinstance(node, NamedPart) and isinstance(part := node.args[0].value, Along):
                own = set(self.context.domain.shape.leaves()) if self.context.domain else set()
                if not own.issuperset(part.shape.leaves()):
                    self.add_shape(part.shape)
            for level in _levels(node):
                if not self.context.traits(level).flags & (SOLVED | Has.NORMAL):
                    for branch in _smooth_branches(self.context, level):
                        for part in rays(self.context, branch):
                            self._add_level(part)

    def add_shape(self, shape: Shape) -> None:
        self._shapes[shape] = None

    def _add_inside(self, node: Inside) -> None:
        if any(self.context.traits(x).axes for x in node.point):
            self.add_shape(node.shape)

    def _add_level(self, level: sp.Expr) -> None:
        context, axes = self.context, self.context.traits(level).open_axes
        if not axes or level in self._seen or -level in self._seen:
            return
        self._seen.add(level)
        if len(axes) == 1:
            self._cuts.setdefault(axes[0], set()).update(roots(context, level, axes[0]))
        elif axes[-1] < context.dimension <= MAX_CUT_DIMENSION and context.domain:
            zero_set = surface(context, level)
            if zero_set.meets(context.domain.low, context.domain.high):
                self.add_shape(HalfSpace(zero_set))

    def _inner(self, axis: int, values: Iterable[float]) -> list[float]:
        """Those strictly inside the axis's range, and one of any that differ only by rounding."""
        coordinate = self.context.coordinates[axis]
        gap = 1e-13 * max(abs(coordinate.low), abs(coordinate.high))
        kept = [coordinate.low]
        for value in sorted(values):
            if kept[-1] + gap < value < coordinate.high - gap:
                kept.append(value)
        return kept[1:]

    def times(self) -> tuple[float, ...]:
        axes = (axis for axis, c in enumerate(self.context.coordinates) if c.role == "time")
        return tuple(value for axis in axes for value in self._inner(axis, self._cuts.get(axis, ())))

    def domain(self) -> Domain | None:
        plain = self.context.domain
        if plain is None:
            return None
        cuts = {axis: set(self._cuts.get(axis, ())) for axis in range(plain.dimension)}
        flat = [
            s
            for s in self._shapes
            if plain.dimension == 1 or all(isinstance(leaf, Box) for leaf in s.leaves())
        ]
        leaves = [leaf for shape in flat for leaf in shape.leaves()]
        if len(leaves) > MAX_BOXES and plain.dimension > 1:
            flat, leaves = [], []
        for corner in (corner for leaf in leaves for corner in leaf.bounds or ()):
            for axis, value in enumerate(corner):
                cuts[axis].add(value)
        breaks = tuple((axis, value) for axis, values in cuts.items() for value in self._inner(axis, values))
        regions = tuple(shape for shape in self._shapes if shape not in flat)
        return replace(plain, breaks=breaks, regions=regions) if breaks or regions else plain
