"""Checks, at sample points, that the data are real, finite and well defined where they are used."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from ritzdsl.errors import RitzError, Span, refusal
from ritzdsl.geometry import Part, Shape
from ritzdsl.problem.atoms import Table
from ritzdsl.problem.context import Context
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.parts import Parts
from ritzdsl.problem.traits import SOLVED, Has
from ritzdsl.problem.walk import find, nodes

SAMPLES = 2000
NUDGE = 1e-9  # of the domain's size: well above rounding, and well below any feature

# A part, a shape, a point, "first" or "last", or None for the whole domain.
Place = Part | Shape | tuple[float, ...] | str | None


@dataclass(frozen=True)
class Probe:
    """Points of space, time and the parameters, with normals where they are on the boundary."""

    context: Context
    points: np.ndarray
    normals: np.ndarray | None = None

    def __getitem__(self, which: np.ndarray | slice) -> "Probe":
        return Probe(self.context, self.points[which], None if self.normals is None else self.normals[which])

    @property
    def is_rounded(self) -> np.ndarray:
        """Which points are on a curved or slanted boundary, and so fall a little to either side of it."""
        if self.normals is None:
            return np.zeros(len(self.points), dtype=bool)
        return np.abs(self.normals).max(axis=1) < 1 - 1e-15

    def __call__(self, node: sp.Basic, outward: float = 0) -> np.ndarray:
        """The node's values at the points, or so many nudges outside them."""
        context, points, values = self.context, self.points.copy(), {}
        if self.normals is not None and context.domain:
            points[:, : context.dimension] += outward * NUDGE * context.domain.size * self.normals
            values = dict(zip(context.normal, self.normals.T, strict=True))
        values |= dict(zip((c.symbol for c in context.coordinates), points.T, strict=True))
        return np.broadcast_to(evaluate(context.expanded(node), context.numbers | values), len(points))


def _can_fail(node: sp.Basic) -> bool:
    if node.is_Pow:
        return not (node.exp.is_Integer and node.exp > 0)
    return isinstance(node, sp.log | sp.asin | sp.acos | sp.exp | sp.sinh | sp.cosh | Table)


class DataCheck:
    def __init__(self, context: Context, parts: Parts | None) -> None:
        self.context, self.parts = context, parts

    def check(self, rows: Sequence[sp.Expr], span: Span, where: Place = None) -> None:
        varying = [node for node in nodes(*rows) if self.context.traits(node).axes]
        if any(map(_can_fail, varying)):
            probe, seen = self._probe(where), set[sp.Basic]()
            for row in rows:
                self._visit(row, probe, span, seen)
        if isinstance(where, Part) and (choices := [n for n in varying if isinstance(n, sp.Piecewise)]):
            self._check_decided(choices, self._probe(where), span)

    @cached_property
    def _interior(self) -> np.ndarray:
        domain = self.context.domain
        if domain is None:
            return np.empty((SAMPLES, 0))
        # Data that fail only near a corner would slip between the random points.
        corners = np.where(np.random.default_rng(0).random((64, domain.dimension)) < 0.5, 1e-4, 1 - 1e-4)
        corners = domain.low + corners * (domain.high - domain.low)
        return np.concatenate([domain.sample(SAMPLES).points, corners[domain.shape.contains(corners)]])

    def _probe(self, where: Place) -> Probe:
        normals = None
        if isinstance(where, Part) and self.parts:
            boundary = self.parts.dense_probe
            boundary = boundary[
                where.selects(self.parts.domain, boundary.points, np.asarray(boundary.normals))
            ]
            repeats = max(
                1, 200 // max(len(boundary), 1)
            )  # an end of an interval is one point, at many times
            space, normals = (
                np.tile(np.asarray(a), (repeats, 1)) for a in (boundary.points, boundary.normals)
            )
        elif isinstance(where, tuple):
            space = np.tile(where, (200, 1))
        else:
            space = self._interior[
                where.contains(self._interior) if isinstance(where, Shape) else slice(None)
            ]
        low, high = np.reshape(
            [(c.low, c.high) for c in self.context.coordinates[space.shape[1] :]], (-1, 2)
        ).T
        later = np.random.default_rng(1).uniform(low, high, (len(space), len(low)))
        if isinstance(where, str):
            later[:, 0] = low[0] if where == "first" else high[0]
        return Probe(self.context, np.hstack([space, later]), normals)

    def _visit(self, node: sp.Basic, probe: Probe, span: Span, seen: set[sp.Basic]) -> None:
        """Finds the largest parts with no field, and the points at which the `if`s above lead to them."""
        traits = self.context.traits(node)
        if node.is_Atom or not traits.axes or node in seen or not len(probe.points):
            return
        seen.add(node)
        if not traits.flags & SOLVED:
            self._check_data(node, probe, span)
        elif isinstance(node, sp.Piecewise):
            for branch, condition in node.args:
                if self.context.traits(condition).flags & SOLVED:
                    return
                taken = probe(condition)
                self._visit(branch, probe[taken], span, seen)
                probe = probe[~taken]
        else:
            for argument in node.args:
                self._visit(argument, probe, span, seen)

    def _check_data(self, data: sp.Basic, probe: Probe, span: Span) -> None:
        values = probe(data)
        bad = ~np.isfinite(values)
        if bad.any():  # on a curved boundary, rounding alone can put a point outside a root's range
            bad &= np.isinf(values) | ~probe.is_rounded | np.isnan(probe(data, outward=-1))
        if bad.any():
            raise self._not_finite(self.context.expanded(data), probe[bad][:1], span)
        if not self.context.traits(data).flags & Has.JUMP:
            for table in find(Table, data):
                self._warn_of_short_table(table, probe, span)

    def _not_finite(self, data: sp.Basic, point: Probe, span: Span) -> RitzError:
        context, culprit = self.context, _innermost_failure(data, point)
        axes = context.traits(culprit).open_axes or context.traits(data).open_axes
        values = [f"{context.coordinates[axis].name} = {point.points[0, axis]:.4g}" for axis in axes]
        place = ", ".join(values if len(values) <= 4 else [*values[:3], "..."])
        origin = context.origins.get(culprit, span)
        subject = f"`{context.quote(origin)}`" if culprit in context.origins else "a term of this"
        remedy = "change the formula or the domain, or guard it with `if`"
        if not span.line <= origin.line <= span.end_line:
            remedy = f"line {span.line} uses it there; {remedy}"
        if np.isinf(point(culprit)).any():
            is_divisor = culprit.is_Pow and culprit.exp == -1
            cause = f"division by zero: {subject} is 0" if is_divisor else f"{subject} is infinite"
            return refusal(f"{cause} at {place}", origin, remedy)
        inner = culprit.args[0]
        inner = f"`{str(inner).replace('**', '^')}`" if context.traits(inner).size < 20 else "its argument"
        reasons = {
            sp.log: "is negative",
            sp.Pow: "is negative",
            sp.asin: "is beyond ±1",
            sp.acos: "is beyond ±1",
        }
        reason = (
            f"real where {inner} {reasons[culprit.func]}, such as" if culprit.func in reasons else "a number"
        )
        return refusal(f"{subject} is not {reason} at {place}", origin, remedy)

    def _warn_of_short_table(self, table: Table, probe: Probe, span: Span) -> None:
        for argument, knots in zip(table.point, table.grid.knots, strict=True):
            asked, slack = probe(argument), 1e-6 * (knots[-1] - knots[0])
            if asked.min() < knots[0] - slack or asked.max() > knots[-1] + slack:
                far = asked[np.abs(asked - knots.mean()).argmax()]
                self.context.warn(
                    f"`{table.grid.name}` covers {knots[0]:g} to {knots[-1]:g}, but is read at {far:.3g}",
                    self.context.origins.get(table, span),
                    "beyond its rows a table keeps its end values; add rows if that is not meant",
                )

    def _check_decided(self, choices: list[sp.Piecewise], probe: Probe, span: Span) -> None:
        probe = probe[probe.is_rounded]
        for choice in choices:
            undecided = probe
            for _, condition in choice.args:
                if self.context.traits(condition).flags & SOLVED or not len(undecided.points):
                    break
                sides = np.array([undecided(condition, outward) for outward in (-1, 0, 1)])
                if (sides != sides[0]).any(axis=0).sum() > 0.01 * len(probe.points) + 2:
                    raise refusal(
                        "an `if` in this switches right on the boundary, so rounding would pick its branch",
                        span,
                        "give each part its own `on`, or move the edge of the `if` outside the domain",
                    )
                undecided = undecided[~sides[0]]


def _innermost_failure(node: sp.Basic, point: Probe) -> sp.Basic:
    inner = node.point if isinstance(node, Table) else node.args
    if isinstance(node, sp.Piecewise):
        inner = (next(branch for branch, condition in node.args if point(condition).all()),)
    worse = next((argument for argument in inner if not np.isfinite(point(argument)).all()), None)
    return node if worse is None else _innermost_failure(worse, point)
