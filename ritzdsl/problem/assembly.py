"""Puts the statements together: the domain with its interfaces, the parts, and the checks that need them."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from ritzdsl.errors import Span, refusal
from ritzdsl.geometry import Part
from ritzdsl.problem import functionals
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.context import Context
from ritzdsl.problem.finite import DataCheck, Place
from ritzdsl.problem.frame import Frame
from ritzdsl.problem.interfaces import Interfaces
from ritzdsl.problem.model import Condition, Functional, Problem
from ritzdsl.problem.parts import Parts, instant
from ritzdsl.problem.statements import Statements
from ritzdsl.problem.values import REST
from ritzdsl.problem.walk import find, symbols


class Assembly:
    def __init__(self, context: Context, frame: Frame, stated: Statements) -> None:
        self.context, self.frame, self.stated = context, frame, stated
        equalities = [
            *stated.equations,
            *stated.constraints,
            *(e for on in stated.ons for e in on.equalities),
        ]
        # What determines the solution, as against what is only reported.
        self.posed = [row for equality in equalities for row in equality.rows]
        self.posed += [stated.energy.expression] if stated.energy else []
        self.posing = functionals.used(context, self.posed)
        self.functionals = functionals.used(context, [*self.posed, *(r.expression for r in stated.reports)])
        self.interfaces = self._interfaces()
        self.domain = self.interfaces.domain()
        self.parts = Parts(context, self.domain) if self.domain else None

    def problem(self) -> Problem:
        context, stated = self.context, self.stated
        if not context.errors:  # or else a statement that uses a name may be missing
            self._check_all_used()
        problem = Problem(
            file=context.file,
            text=context.text,
            coordinates=tuple(context.coordinates),
            domain=self.domain,
            fields=tuple(context.fields),
            constants=context.constants,
            normal=context.normal,
            equations=tuple(stated.equations),
            energy=stated.energy,
            conditions=tuple(self._conditions()),
            constraints=tuple(stated.constraints),
            functionals=tuple(self._placed_functionals()),
            unknowns=tuple(self.frame.unknowns),
            eigenvalue=self.frame.eigenvalue,
            modes=self.frame.modes,
            data=tuple(stated.data),
            guesses=stated.given["guess"],
            exact=stated.given["exact"],
            reports=tuple(stated.reports),
            time_breaks=self.interfaces.times(),
            tolerance=stated.tolerance,
            method=stated.method,
            inputs=context.inputs,
        )
        data = DataCheck(context, self.parts)
        for rows, span, where in self._uses(problem):
            with context.attempt(span):
                data.check(rows, span, where)
        return problem

    def _interfaces(self) -> Interfaces:
        interfaces = Interfaces(self.context)
        interfaces.scan(self.posed)
        interfaces.scan(on.condition for on in self.stated.ons)
        interfaces.scan(f.on for f in self.functionals if f.on is not None)
        interfaces.scan(f.integrand for f in self.functionals if f.kind != "value")
        for within in (f.within for f in self.posing if f.within is not None):
            interfaces.add_shape(within)
        return interfaces

    def _part(self, condition: sp.Basic, fields: frozenset[str]) -> Part:
        """Its `rest` is where no `on` that names its part constrains any of these fields."""
        assert self.parts is not None
        named = (on.condition for on in self.stated.ons if on.fields & fields and not on.condition.has(REST))
        return self.parts.part(
            condition, sp.Or(*(other for other in named if not instant(self.context, other)))
        )

    def _conditions(self) -> list[Condition]:
        conditions = []
        for on in self.stated.ons:
            with self.context.attempt(on.span):
                where = instant(self.context, on.condition) or self._part(on.condition, on.fields)
                conditions += [Condition(where, equality.rows, equality.span) for equality in on.equalities]
        return conditions

    def _placed_functionals(self) -> list[Functional]:
        placed = []
        for functional in self.functionals:
            with self.context.attempt(functional.span):
                placed.append(self._placed(functional))
        return placed

    def _placed(self, functional: Functional) -> Functional:
        context = self.context
        if functional.within is not None and self.parts:
            self.parts.check_overlap(functional.within)
        if functional.on is None:
            return functional
        if instant(context, functional.on):
            remedy = "fix the time in the field, as in `integral(u(t = 1))`"
            raise refusal("`on` takes a part of the boundary here, not a time", remedy=remedy)
        fields = [
            context.field_of(jet.component) for jet in find(Jet, functional.integrand)
        ] or context.fields
        return replace(functional, on=self._part(functional.on, frozenset(field.name for field in fields)))

    def _check_all_used(self) -> None:
        present = symbols(*self.posed, *(functional.integrand for functional in self.posing))
        components = {symbol.component for symbol in present if isinstance(symbol, Jet)}
        for field in self.context.fields:
            if not components.intersection(field.components):
                cause = f"the field `{field.name}` is in no equation, so nothing determines it"
                self.context.complain(cause, field.span, "use it, or remove it")
        for unknown in filter(None, [*self.frame.unknowns, self.frame.eigenvalue]):
            if unknown.symbol not in present:
                cause = f"`{unknown.name}` is in no equation or condition, so nothing determines it"
                self.context.complain(cause, unknown.span, "use it, or make it a `let`")

    def _uses(self, problem: Problem) -> Iterator[tuple[tuple[sp.Expr, ...], Span, Place]]:
        """Every formula, with where it is evaluated."""
        for equation in problem.equations:
            yield equation.rows, equation.span, None
        for condition in problem.conditions:
            yield condition.rows, condition.span, condition.where
        for f in problem.functionals:
            yield (f.integrand,), f.span, f.at if f.kind == "value" else f.on or f.within
        for (word, component), span in self.stated.given_spans.items():
            yield (self.stated.given[word][component],), span, None
