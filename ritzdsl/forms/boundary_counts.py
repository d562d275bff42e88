"""How many conditions the equations take on each stretch of the boundary, against how many are stated."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import sympy as sp

from ritzdsl.errors import Diagnostic
from ritzdsl.forms.jets import columns, dimension, highest_space_order, jets_in, space_order, time_order
from ritzdsl.forms.model import Forms, Row
from ritzdsl.forms.probe import Probe
from ritzdsl.forms.stretches import Stretch, place_name, stretches
from ritzdsl.geometry import Measure, Part
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import derivation, partial_derivative

USE_REST = "write `on rest:` for the part that the other conditions leave"
MOST_POINTS = 2000
COPIES = 8  # of each point, so that it meets several random jets


class BoundaryCounts:
    def __init__(self, forms: Forms, probe: Probe) -> None:
        self._forms, self._probe, self._problem = forms, probe, probe.problem
        self.conditions = [condition for condition in forms.conditions if isinstance(condition.where, Part)]
        self.stretches = stretches(probe, [c.where for c in self.conditions if isinstance(c.where, Part)])
        self._orders = [highest_space_order(self._problem, row.residual) for row in forms.rows]

    def missing(self) -> Iterator[Diagnostic]:
        problem = self._problem
        suspects = [
            s for s in self.stretches if self._supply(s) < sum(max(1, k // 2) for k in self._orders if k)
        ]
        short = [(s, where) for s in suspects if len(where := self._short(s))]
        if not short or (dimension(problem) == 1 and self._total_supply() >= self._total_need()):
            return
        for stretch, where in short:
            stated = [self.conditions[member] for member in stretch.members]
            held = {jet.component for condition in stated for jet in jets_in(*condition.rows)}
            rows = [
                row
                for row, order in zip(self._forms.rows, self._orders, strict=True)
                if order == max(self._orders)
            ]
            row = next((row for row in rows if row.test not in held), rows[0])
            name, place = columns(problem)[row.test], place_name(problem, where)
            place = place if self.conditions else "any of the boundary"
            if not stated:
                remedy = (
                    f"add `on rest: {name} = ...`, or `on rest: dn({name}) = 0` where nothing flows through"
                )
                yield Diagnostic(
                    f"there is no condition on {place}, and the equation needs one", row.span, remedy
                )
            else:
                counts = f"{self._supply(stretch)}, where the equations take {self._need(where).max()}"
                remedy = f"add one on {name} or its derivatives; `rest` leaves out parts that have any"
                yield Diagnostic(
                    f"there are too few conditions on {place}: {counts}", stated[-1].span, remedy
                )

    def surplus(self) -> Iterator[Diagnostic]:
        """A value and a flux on the same stretch, for one equation of second order."""
        if self._orders != [2] or self._forms.unknowns:
            return
        for stretch in self.stretches:
            stated = [self.conditions[member] for member in stretch.members]
            kinds = {
                highest_space_order(self._problem, row) for condition in stated for row in condition.rows
            }
            if kinds != {0, 1} or not self._need(stretch.where).all():
                continue
            if dimension(self._problem) > 1 or all(other.members for other in self.stretches):
                place = place_name(self._problem, stretch.where)
                other = f"the other is on line {stated[0].span.line}"
                message = f"there are two conditions on {place} ({other}), and the equation takes one"
                yield Diagnostic(message, stated[-1].span, USE_REST)

    def may_have_spare(self) -> bool:
        """Whether a stated condition may be left over to determine an unknown."""
        return any((self._need(s.where) < self._supply(s)).any() for s in self.stretches)

    def _supply(self, stretch: Stretch) -> int:
        return sum(len(self.conditions[member].rows) for member in stretch.members)

    def _total_supply(self) -> int:
        on_ends = sum(self._supply(stretch) * len(stretch.where) for stretch in self.stretches)
        on_ends *= self._orders != [1]  # a value at the outflow is no substitute for one at the inflow
        return on_ends + sum(len(constraint.rows) for constraint in self._forms.constraints)

    def _total_need(self) -> int:
        return sum(int(self._need(stretch.where).sum()) for stretch in self.stretches)

    def _short(self, stretch: Stretch) -> Measure:
        where = stretch.where[:: 1 + len(stretch.where) // MOST_POINTS]
        return where[self._need(where) > self._supply(stretch)]

    def _need(self, where: Measure) -> np.ndarray:
        """At each point, the fewest conditions that the equations surely take."""
        many = where[np.repeat(np.arange(len(where)), COPIES)]
        if self._orders == [1]:
            return self._is_inflow(many).reshape(-1, COPIES).all(axis=1).astype(int)
        rows = [(row, order) for row, order in zip(self._forms.rows, self._orders, strict=True) if order > 1]
        if not rows or not all(self._is_elliptic(row, order) for row, order in rows):
            return np.zeros(len(where), dtype=int)
        with np.errstate(all="ignore"):
            matrix = np.array(
                [[self._relative(row, order, other.test, many) for other, _ in rows] for row, order in rows]
            )
        regular = np.all([np.isfinite(self._probe.values(row.residual, many)) for row, _ in rows], axis=0)
        ranks = np.linalg.matrix_rank(np.nan_to_num(matrix, posinf=0, neginf=0).transpose(2, 0, 1), tol=1e-11)
        needs = np.where(ranks == len(rows), sum(order // 2 for _, order in rows), ranks) * regular
        return needs.reshape(-1, COPIES).max(axis=1)

    def _symbol(self, row: Row, order: int, component: int) -> sp.Expr:
        """What multiplies a component's highest derivative along the normal."""
        problem = self._problem

        def along_normal(symbol: sp.Symbol) -> sp.Expr:
            if (
                isinstance(symbol, Jet)
                and symbol.component == component
                and space_order(symbol, problem) == order
            ):
                return sp.Mul(*(problem.normal[axis] for axis in symbol.axes[:order]))
            return sp.S.Zero

        return derivation(along_normal)(row.residual)

    def _relative(self, row: Row, order: int, component: int, where: Measure) -> np.ndarray:
        typical = np.abs(self._probe.values(self._symbol(row, order, row.test), self._directions))
        return self._probe.values(self._symbol(row, order, component), where) / np.median(
            np.nan_to_num(typical)
        )

    @cached_property
    def _directions(self) -> Measure:
        """Points inside, each with some unit vector."""
        inside = self._probe.inside
        vectors = np.random.default_rng(0).normal(size=inside.points.shape)
        return Measure(
            inside.points, inside.weights, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        )

    def _is_elliptic(self, row: Row, order: int) -> bool:
        symbol = self._symbol(row, order, row.test)
        positive = {jet: np.abs(self._probe.values(jet)) for jet in jets_in(symbol) if not jet.axes}
        values = self._probe.values(symbol, self._directions, positive)
        return not ((values > 0).any() and (values < 0).any()) or dimension(self._problem) == 1

    def _is_inflow(self, where: Measure) -> np.ndarray:
        """For one equation of first order in space and time, with a velocity that is known."""
        row, problem = self._forms.rows[0], self._problem
        rates = [jet for jet in jets_in(row.residual) if time_order(jet, problem)]
        ends = {condition.where for condition in self._forms.conditions if isinstance(condition.where, str)}
        if [len(jet.axes) for jet in rates] != [1] or len(ends) != 1:
            return np.zeros(len(where), dtype=bool)
        speed = self._symbol(row, 1, row.test) / partial_derivative(row.residual, rates[0])
        if jets_in(speed) or self._forms.unknowns:
            return np.zeros(len(where), dtype=bool)
        typical = np.nanmax(np.abs(self._probe.values(speed, self._directions)))
        return self._probe.values(speed, where) * (1 if ends == {"first"} else -1) < -1e-9 * typical
