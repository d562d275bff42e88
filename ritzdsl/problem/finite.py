"""Checks, at sample points, that the data are real and finite where they are used."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import sympy as sp

from ritzdsl.errors import Span, refusal
from ritzdsl.geometry import Part
from ritzdsl.problem.atoms import Table
from ritzdsl.problem.context import Context
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.parts import Parts
from ritzdsl.problem.traits import SOLVED, Has
from ritzdsl.problem.walk import nodes

SAMPLES = 2000
NUDGE = 1e-7  # of the domain's size: on a curved boundary, rounding alone can put a point outside
Values = dict[sp.Symbol, np.ndarray]


def _can_fail(node: sp.Basic) -> bool:
    if node.is_Pow:
        return not (node.exp.is_Integer and node.exp > 0)
    return isinstance(node, sp.log | sp.asin | sp.acos | sp.exp | sp.sinh | sp.cosh | Table)


class DataCheck:
    def __init__(self, context: Context, parts: Parts | None) -> None:
        self.context, self.parts = context, parts

    @cached_property
    def _interior(self) -> np.ndarray:
        domain = self.context.domain
        if domain is None or self.parts is None:
            return np.empty((SAMPLES, 0))
        return domain.sample(SAMPLES).points

    def _values(self, space: np.ndarray, at: str | None = None) -> Values:
        later = self.context.coordinates[self.context.dimension :]
        shares = np.random.default_rng(0).random((len(later), len(space)))
        columns = [c.low + share * (c.high - c.low) for c, share in zip(later, shares, strict=True)]
        if at:
            columns[0] = np.full(len(space), later[0].low if at == "first" else later[0].high)
        return dict(zip((c.symbol for c in self.context.coordinates), [*space.T, *columns], strict=True))

    def check(self, rows: Iterable[sp.Expr], span: Span, where: object = None) -> None:
        """`where` is a part, "first" or "last", a shape, a point, or None for the whole domain."""
        rows = [row for row in rows if any(_can_fail(n) and self.context.traits(n).axes for n in nodes(row))]
        if not rows:
            return
        nudged = None
        if isinstance(where, Part) and self.parts:
            probe = self.parts.dense_probe
            on = probe[where.selects(self.parts.domain, probe.points, probe.normals)]
            normals = dict(zip(self.context.normal, np.transpose(on.normals), strict=True))
            values = self._values(on.points) | normals
            nudged = (
                self._values(on.points - NUDGE * self.parts.domain.size * np.asarray(on.normals)) | normals
            )
        elif isinstance(where, tuple):
            values = self._values(np.tile(where, (16, 1)))
        elif hasattr(where, "contains"):
            values = self._values(self._interior[where.contains(self._interior)])
        else:
            values = self._values(self._interior, where if isinstance(where, str) else None)
        everywhere = np.ones(len(next(iter(values.values()))), dtype=bool)
        seen: set[sp.Basic] = set()
        for row in rows:
            self._visit(row, everywhere, values, nudged, span, seen)

    def _evaluated(self, node: sp.Basic, values: Values, mask: np.ndarray) -> np.ndarray:
        return np.broadcast_to(
            evaluate(self.context.expanded(node), self.context.numbers | values), mask.shape
        )

    def _visit(
        self, node: sp.Basic, mask: np.ndarray, values: Values, nudged: Values | None, span: Span, seen: set
    ) -> None:
        """Finds the largest parts that hold no field. `mask` is where the `if`s above this node lead to it."""
        traits = self.context.traits(node)
        if node.is_Atom or not traits.axes or node in seen:
            return
        seen.add(node)
        if not traits.flags & SOLVED:
            self._check_data(node, mask, values, nudged, span)
        elif isinstance(node, sp.Piecewise):
            for branch, condition in node.args:
                if self.context.traits(condition).flags & SOLVED:
                    return
                taken = self._evaluated(condition, values, mask)
                self._visit(branch, mask & taken, values, nudged, span, seen)
                mask = mask & ~taken
        else:
            for argument in node.args:
                self._visit(argument, mask, values, nudged, span, seen)

    def _check_data(
        self, data: sp.Basic, mask: np.ndarray, values: Values, nudged: Values | None, span: Span
    ) -> None:
        result = self._evaluated(data, values, mask)
        bad = mask & ~np.isfinite(result)
        if nudged is not None and bad.any():
            bad &= np.isinf(result) | np.isnan(self._evaluated(data, nudged, mask))
        if not bad.any():
            self._warn_of_short_tables(data, mask, values, span)
            return
        index = int(bad.argmax())
        point = {symbol: column[index] for symbol, column in values.items()}
        culprit = self._culprit(data, point)
        axes = self.context.traits(culprit).open_axes or self.context.traits(data).open_axes
        coordinates = [self.context.coordinates[axis] for axis in axes]
        place = ", ".join(f"{c.name} = {point[c.symbol]:.4g}" for c in coordinates[:4]) + ", ..." * (
            len(axes) > 4
        )
        origin = self.context.origins.get(culprit)
        subject = f"`{self.context.quote(origin)}`" if origin else "a term of this"
        user = (
            f"line {span.line} uses it there; "
            if origin and not span.line <= origin.line <= span.end_line
            else ""
        )
        if np.isinf(evaluate(culprit, self.context.numbers | point)):
            raise refusal(
                f"{subject} is infinite at {place}",
                origin or span,
                f"{user}check the formula and its units, or guard it with `if`",
            )
        if isinstance(culprit, sp.log | sp.Pow):
            reason = "where what it is taken of is negative"
        else:
            reason = (
                "where its argument is beyond -1 and 1"
                if isinstance(culprit, sp.asin | sp.acos)
                else "in part of the domain"
            )
        raise refusal(
            f"{subject} is not real {reason}, such as at {place}",
            origin or span,
            f"{user}change the domain or the formula, or guard it with `if` or `max(0, ...)`",
        )

    def _culprit(self, data: sp.Basic, point: dict) -> sp.Basic:
        """The innermost part that is not finite at this point."""

        def at_point(node: sp.Basic) -> np.ndarray:
            return evaluate(node, self.context.numbers | point)

        node = self.context.expanded(data)
        while True:
            inner = node.args
            if isinstance(node, sp.Piecewise):
                inner = (next(branch for branch, condition in node.args if at_point(condition)),)
            elif isinstance(node, Table):
                inner = node.point
            worse = next((argument for argument in inner if not np.isfinite(at_point(argument))), None)
            if worse is None:
                return node
            node = worse

    def _warn_of_short_tables(self, data: sp.Basic, mask: np.ndarray, values: Values, span: Span) -> None:
        if self.context.traits(data).flags & Has.JUMP or not mask.any():
            return
        for table in (node for node in nodes(data) if isinstance(node, Table)):
            for argument, knots in zip(table.point, table.grid.knots, strict=True):
                asked = self._evaluated(argument, values, mask)[mask]
                slack = 1e-6 * (knots[-1] - knots[0])
                if asked.min() < knots[0] - slack or asked.max() > knots[-1] + slack:
                    cause = f"the table `{table.grid.name}` covers {knots[0]:g} to {knots[-1]:g}, but is read from {asked.min():.3g} to {asked.max():.3g}"
                    self.context.warn(
                        cause,
                        self.context.origins.get(table, span),
                        "beyond its rows it keeps its end values; add rows if that is not meant",
                    )
