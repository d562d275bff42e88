"""Turns the condition that names a part into a part of the boundary, or into the first or last time."""

from contextlib import suppress
from functools import cached_property, reduce
from operator import and_, or_
from typing import Literal

import numpy as np
import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.geometry import Boundary, Domain, HalfSpace, Measure, On, Part, Plane, Shape, Surface, Within
from ritzdsl.problem.atoms import Inside
from ritzdsl.problem.context import Context
from ritzdsl.problem.levels import roots, surface
from ritzdsl.problem.traits import SOLVED, Has, bits
from ritzdsl.problem.values import REST, NamedPart
from ritzdsl.problem.walk import nodes

FEW_DIMENSIONS = 3


def instant(context: Context, condition: sp.Basic) -> Literal["first", "last"] | None:
    """Which end of time a condition names; None if it is in space."""
    traits = context.traits(condition)
    if traits.flags & (SOLVED | Has.NORMAL):
        cause = f"a part is fixed by the coordinates, but this one depends on {context.dependence(condition)}"
        raise refusal(
            cause, remedy="name the part before the colon, and its condition after: `on x = 0: u = 1`"
        )
    later = [axis for axis in traits.open_axes if axis >= context.dimension]
    if not later:
        return None
    coordinate = context.coordinates[later[0]]
    name, first, last = coordinate.name, coordinate.low, coordinate.high
    if coordinate.role == "parameter" or len(later) > 1:
        raise refusal(
            "a part cannot depend on a parameter", remedy="put the parameter in the condition, with `if`"
        )
    if traits.axes != bits(later) or not isinstance(condition, sp.Eq):
        remedy = (
            f"write `on {name} = {first:g}:` or a part in space, and put the rest in an `if` after the colon"
        )
        raise refusal(
            f"a part is in space at all times, or the whole domain at one value of `{name}`", remedy=remedy
        )
    times = roots(context, condition.lhs - condition.rhs, later[0])
    if len(times) == 1 and min(abs(times[0] - first), abs(times[0] - last)) <= 1e-12 * max(
        abs(first), abs(last)
    ):
        return "first" if abs(times[0] - first) < abs(times[0] - last) else "last"
    remedy = f"{coordinate.range_in_words}; values at other times go in a `data` file"
    raise refusal(
        "a condition in time holds at the first or the last time, and this is neither", remedy=remedy
    )


class Parts:
    """The domain has its breaks, so its boundary rule has points in every stretch that a part can have."""

    def __init__(self, context: Context, domain: Domain) -> None:
        self.context, self.domain = context, domain

    @cached_property
    def probe(self) -> Measure:
        """Points on the boundary, with their normals."""
        domain = self.domain
        if domain.dimension <= FEW_DIMENSIONS:
            return domain.boundary_quadrature(3)
        if not domain.is_box:
            return domain.sample_boundary(100)
        normals = np.delete(np.eye(domain.dimension), list(domain.periodic), axis=0)
        normals = np.concatenate([normals, -normals])
        inner = domain.sample(len(normals)).points
        points = np.where(normals > 0, domain.high, np.where(normals < 0, domain.low, inner))
        return Measure(points, np.ones(len(points)), normals)

    @cached_property
    def dense_probe(self) -> Measure:
        if self.domain.dimension == 1:
            return self.probe
        return Measure.join([self.probe, self.domain.sample_boundary(500)])

    def check_overlap(self, shape: Shape) -> None:
        if self.domain.dimension <= FEW_DIMENSIONS:
            with suppress(RitzError):
                Domain(self.domain.shape & shape)
                return
            raise refusal("this shape lies wholly outside the domain", remedy="check its place and its units")

    @cached_property
    def _axis(self) -> Part | None:
        """The axis of a body of revolution is inside it, so it is in no part that does not name it."""
        radial = self.domain.radial
        if radial is None or self.domain.low[radial] > self.domain.tolerance:
            return None
        return On(Plane.at(radial, 0.0, self.domain.dimension))

    def selected(self, part: Part) -> np.ndarray:
        return part.selects(self.domain, self.probe.points, np.asarray(self.probe.normals))

    def part(self, condition: sp.Basic, others: sp.Basic) -> Part:
        """The part that a condition names, where `rest` is all but the `others`."""
        if self._is_empty(condition, others):
            raise self._selects_nothing(condition, "this")
        for alternative in condition.args if isinstance(condition, sp.Or) else ():
            if self._is_empty(alternative, others):
                raise self._selects_nothing(alternative, "one side of this `or`")
        return self._stated(condition, others)

    def _stated(self, condition: sp.Basic, others: sp.Basic) -> Part:
        part = self._converted(condition, others)
        if self._axis is None or not self.selected(part & self._axis).any():
            return part
        alternatives = condition.args if isinstance(condition, sp.Or) else (condition,)
        names_axis = any(
            self._lies_in(self._converted(a, others), self._axis) for a in alternatives if not a.has(REST)
        )
        return part if names_axis else ~self._axis if part == Boundary() else part & ~self._axis

    def _lies_in(self, part: Part, axis: Part) -> bool:
        return bool(self.selected(part).any() and not self.selected(part & ~axis).any())

    def _is_empty(self, condition: sp.Basic, others: sp.Basic) -> bool:
        if self.selected(self._stated(condition, others)).any():
            return False
        # In many dimensions the probe has a point on every face, but can miss a small part of one.
        partial = (sp.Lt, sp.Le, sp.Gt, sp.Ge, Inside)
        return self.domain.dimension <= FEW_DIMENSIONS or not any(
            isinstance(n, partial) for n in nodes(condition, others)
        )

    def _converted(self, condition: sp.Basic, others: sp.Basic) -> Part:
        if condition == REST:
            return ~self._converted(others, sp.false) if others != sp.false else Boundary()
        if condition in (sp.true, sp.false):
            return Boundary() if condition else ~Boundary()
        if isinstance(condition, NamedPart):
            return condition.args[0].value
        if isinstance(condition, Inside):
            return Within(condition.shape)
        if isinstance(condition, sp.Not):
            return ~self._converted(condition.args[0], others)
        if isinstance(condition, sp.And | sp.Or):
            members = (self._converted(member, others) for member in condition.args)
            return reduce(and_ if isinstance(condition, sp.And) else or_, members)
        if not condition.is_Relational:
            raise refusal(
                "this condition is too involved to name a part", remedy="write it with `and`, `or` and `not`"
            )
        return self._compared(condition)

    def _compared(self, relation: sp.Basic) -> Part:
        level = relation.lhs - relation.rhs
        if isinstance(relation, sp.Eq | sp.Ne):
            faces = reduce(or_, map(On, self._zero_sets(level)))
            return faces if isinstance(relation, sp.Eq) else ~faces
        # A strict inequality leaves out a face that lies in its edge; the other kind takes it in.
        closed = Within(
            HalfSpace(surface(self.context, level if isinstance(relation, sp.Le | sp.Gt) else -level))
        )
        return closed if isinstance(relation, sp.Le | sp.Ge) else ~closed

    def _zero_sets(self, level: sp.Expr) -> list[Surface]:
        axes = self.context.traits(level).open_axes
        if len(axes) == 1 and (positions := roots(self.context, level, axes[0])):
            return [Plane.at(axes[0], position, self.domain.dimension) for position in positions]
        factors = (f for f in sp.Mul.make_args(level) if self.context.traits(f).axes)
        return [surface(self.context, factor) for factor in factors]

    def _selects_nothing(self, condition: sp.Basic, subject: str) -> RitzError:
        context, domain = self.context, self.domain
        if not len(self.probe):
            return refusal(
                "the domain has no boundary: it is periodic along every coordinate",
                remedy="remove this condition",
            )
        if condition == REST:
            return refusal(
                "`rest` selects nothing: other conditions on these fields cover the whole boundary",
                remedy="remove this line",
            )
        axes = context.traits(condition).open_axes
        if (
            isinstance(condition, sp.Eq)
            and len(axes) == 1
            and condition.lhs.is_Symbol
            and context.traits(condition.rhs).is_constant
        ):
            subject = f"`{condition.lhs} = {context.value_of(condition.rhs):.12g}`"
        remedy = "; ".join(context.coordinates[axis].range_in_words for axis in axes[:3])
        if set(axes) & set(domain.periodic):
            remedy = "periodic faces are not boundary: remove this condition, or the `periodic`"
        elif (
            isinstance(condition, sp.And) and sum(isinstance(member, sp.Eq) for member in condition.args) > 1
        ):
            remedy = (
                "`and` needs both at once: join faces with `or`, and fix a single point with `constraint`"
            )
        elif any(isinstance(node, NamedPart) for node in nodes(condition)):
            remedy = "a shape names the boundary along its edge; `inside(SHAPE)` names that within it"
        return refusal(
            f"{subject} selects no part of the boundary",
            remedy=remedy or "name one by a condition such as `x = 0`",
        )
