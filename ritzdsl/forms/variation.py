"""The Euler-Lagrange equations and natural conditions of a stated energy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import sympy as sp

from ritzdsl.errors import Span, refusal
from ritzdsl.forms.jets import columns, dimension, divergence, dot, highest_space_order, jets_in, space_order
from ritzdsl.forms.jumps import check_operand
from ritzdsl.forms.loads import take_loads
from ritzdsl.forms.model import Condition, EnergyTerm, Forms, Row
from ritzdsl.forms.probe import Probe, spread
from ritzdsl.forms.stretches import Stretch, stretches
from ritzdsl.geometry import Measure, On, Part, Plane
from ritzdsl.problem.atoms import Held, Inside, Jet
from ritzdsl.problem.calculus import partial_derivative, total_derivative
from ritzdsl.problem.model import Energy, Equation, Functional, Problem, Unknown
from ritzdsl.problem.walk import symbols


def vary(forms: Forms, energy: Energy, probe: Probe) -> Forms:
    """The forms with the energy's rows, and its natural conditions wherever none is stated."""
    problem = probe.problem
    forms, lagrangian = _constrained(forms, energy, problem)
    weights = [(f, partial_derivative(lagrangian, f.symbol)) for f in forms.functionals]
    weights = [(functional, weight) for functional, weight in weights if weight != 0]
    terms = _merged([_term(problem, functional, weight, energy.span) for functional, weight in weights])
    density = sp.Add(*(term.density for term in terms if term.on is None))
    on_parts = [term for term in terms if term.on is not None]
    _check_density(problem, density, energy.span)
    varied = sorted({jet.component for jet in jets_in(density)})
    if problem.data:  # a coefficient to be fitted enters with no derivative
        varied = sorted({jet.component for jet in jets_in(density) if jet.axes})
    elif missing := [name for component, name in enumerate(columns(problem)) if component not in varied]:
        raise refusal(
            f"the energy does not determine {missing[0]}", energy.span, "integrate it over the domain"
        )
    rows = tuple(_euler_lagrange(problem, density, component, energy.span) for component in varied)
    stated = [condition for condition in forms.conditions if isinstance(condition.where, Part)]
    parts = [condition.where for condition in stated] + [term.on for term in on_parts]
    natural = []
    for stretch in stretches(probe, [part for part in parts if isinstance(part, Part)]):
        held = [line for k in stretch.members if k < len(stated) for line in stated[k].rows]
        supply = sp.Add(*(on_parts[k - len(stated)].density for k in stretch.members if k >= len(stated)))
        if lines := tuple(_natural_rows(probe, rows, held, supply, stretch)):
            natural.append(Condition(stretch.part, lines, energy.span, natural=True, implied=True))
    is_sum = not symbols(*(weight for _, weight in weights)) & {f.symbol for f in forms.functionals}
    smooth = tuple(replace(term, density=_without_loads(problem, term)) for term in terms)
    return replace(
        forms, rows=rows, conditions=(*forms.conditions, *natural), energy=smooth if is_sum else ()
    )


def _constrained(forms: Forms, energy: Energy, problem: Problem) -> tuple[Forms, sp.Expr]:
    """The energy with a multiplier for each constraint, and the equation that each `unknown` in it gives."""
    lagrangian = energy.expression
    if problem.data or len(problem.unknowns) == len(problem.constraints):
        return forms, lagrangian
    multipliers: list[Unknown] = []
    values = {functional.symbol for functional in problem.functionals if functional.kind == "value"}
    for constraint in problem.constraints:
        for row in constraint.rows:
            # Beyond one dimension a point has no capacity: its value fixes a level, and takes no force.
            if dimension(problem) == 1 or not symbols(row) & values:
                name = f"multiplier'{len(multipliers) + 1}"
                multipliers.append(Unknown(name, sp.Symbol(name, real=True), 0.0, constraint.span))
                lagrangian += multipliers[-1].symbol * row
    functionals, constraints = list(forms.functionals), list(forms.constraints)
    for unknown in problem.unknowns:
        slope = partial_derivative(lagrangian, unknown.symbol)
        for functional in forms.functionals:
            weight = partial_derivative(lagrangian, functional.symbol)
            if (inner := partial_derivative(functional.integrand, unknown.symbol)) != 0 and weight != 0:
                symbol = sp.Symbol(f"slope'{len(functionals)}", real=True)
                functionals.append(replace(functional, symbol=symbol, integrand=inner))
                slope += weight * symbol
        if slope != 0:
            constraints.append(Equation((slope,), energy.span))
    changed = replace(
        forms, multipliers=tuple(multipliers), functionals=tuple(functionals), constraints=tuple(constraints)
    )
    return changed, lagrangian


def _term(problem: Problem, functional: Functional, weight: sp.Expr, span: Span) -> EnergyTerm:
    space = problem.coordinates[: dimension(problem)]
    density = weight * functional.integrand
    if symbols(functional.integrand) & {other.symbol for other in problem.functionals}:
        raise refusal("an energy cannot have one integral inside another", span, "take the inner one outside")
    if functional.kind == "value":
        if len(space) == 1 and functional.at[0] in (space[0].low, space[0].high):
            return EnergyTerm(density, span, On(Plane.at(0, functional.at[0], 1)))
        deltas = (
            sp.DiracDelta(c.symbol - sp.Rational(at)) for c, at in zip(space, functional.at, strict=True)
        )
        return EnergyTerm(density * sp.Mul(*deltas), span)
    if functional.within is not None:
        inside = Inside(Held("region", functional.within), *(coordinate.symbol for coordinate in space))
        density = sp.Piecewise((density, inside), (0, True))
    return EnergyTerm(density, span, functional.on)


def _merged(terms: Sequence[EnergyTerm]) -> list[EnergyTerm]:
    parts = dict.fromkeys(term.on for term in terms)
    return [EnergyTerm(sp.Add(*(t.density for t in terms if t.on == on)), terms[0].span, on) for on in parts]


def _without_loads(problem: Problem, term: EnergyTerm) -> sp.Expr:
    return take_loads(problem, term.density, term.span)[0]


def _check_density(problem: Problem, density: sp.Expr, span: Span) -> None:
    if any(space_order(jet, problem) < len(jet.axes) for jet in jets_in(density)):
        raise refusal("an energy holds derivatives in space only", span, "state the problem as an `equation`")
    if highest_space_order(problem, density) > 2:
        raise refusal(
            "an energy holds derivatives up to the second", span, "state the problem as an `equation`"
        )
    if any(jet.axes for load in take_loads(problem, density, span)[1] for jet in jets_in(load.strength)):
        raise refusal("an energy cannot hold a derivative at a point", span, "spread it over a short stretch")


def _euler_lagrange(problem: Problem, density: sp.Expr, component: int, span: Span) -> Row:
    axes = range(dimension(problem))
    smooth = take_loads(problem, density, span)[0]
    flux = [partial_derivative(smooth, Jet(component, (axis,))) for axis in axes]
    for axis, entry in enumerate(flux):
        check_operand(problem, entry, axis, True, span)
    moment: tuple[tuple[sp.Expr, ...], ...] = ()
    if any(jet.component == component and len(jet.axes) == 2 for jet in jets_in(smooth)):
        moment = tuple(
            tuple(partial_derivative(smooth, Jet(component, (i, j))) / (1 + (i != j)) for j in axes)
            for i in axes
        )
        flux = [entry - divergence(line, problem) for entry, line in zip(flux, moment, strict=True)]
    source, loads = take_loads(problem, partial_derivative(density, Jet(component)), span)
    return Row(source - divergence(flux, problem), component, tuple(flux), moment, loads, span)


def _natural_rows(
    probe: Probe, rows: Sequence[Row], held: Sequence[sp.Expr], supply: sp.Expr, stretch: Stretch
) -> Iterator[sp.Expr]:
    """The force on each value and slope that no stated condition holds."""
    problem, where = probe.problem, spread(stretch.where)
    normal = problem.normal
    if highest_space_order(problem, supply) > any(row.moment for row in rows):
        message = "a boundary integral with a derivative of this order leaves the energy with no least value"
        raise refusal(message, rows[0].span, "integrate only the fields' values over the boundary")
    forces = {}
    for row in rows:
        own = [highest_space_order(problem, *jets) for line in held if (jets := _own(line, row))]
        force = dot(row.flux, normal) + partial_derivative(supply, Jet(row.test))
        if not row.moment:
            forces[row.test] = force if any(entry != 0 for entry in row.flux) else None
            continue
        if len(own) < 2 and not {0, 3} & set(own):
            yield force - _twisting(probe, row, where)
        if len(own) < 2 and not {1, 2} & set(own):
            bending = dot([dot(line, normal) for line in row.moment], normal)
            slopes = [partial_derivative(supply, Jet(row.test, (axis,))) for axis in range(len(normal))]
            yield bending + dot(slopes, normal)
    yield from _free_forces(
        probe, {c: force for c, force in forces.items() if force is not None}, held, where
    )


def _own(line: sp.Expr, row: Row) -> list[Jet]:
    return [jet for jet in jets_in(line) if jet.component == row.test]


def _free_forces(
    probe: Probe, forces: dict[int, sp.Expr], held: Sequence[sp.Expr], where: Measure
) -> Iterator[sp.Expr]:
    """The forces along the directions that the stated conditions leave free."""
    reached = [
        (
            line,
            {jet.component for jet in jets_in(line) if probe.depends_on(line, [jet], where)} & forces.keys(),
        )
        for line in held
    ]
    touched = sorted(set().union(*(components for _, components in reached)))
    yield from (force for component, force in forces.items() if component not in touched)
    mixed = [(line, components) for line, components in reached if len(components) > 1]
    if sum(bool(components) for _, components in reached) >= len(touched) or len(mixed) != 1:
        return
    line, components = mixed[0]
    across = [partial_derivative(line, Jet(component)) for component in sorted(components)]
    force = [forces[component] for component in sorted(components)]
    if len(force) == 2:
        yield across[0] * force[1] - across[1] * force[0]
    else:
        yield from (
            f - a * dot(across, force) / dot(across, across) for f, a in zip(force, across, strict=True)
        )


def _twisting(probe: Probe, row: Row, where: Measure) -> sp.Expr:
    """The part of a free edge's shear force that its twisting moment carries."""
    problem, normal = probe.problem, probe.problem.normal
    assert where.normals is not None
    axes = range(len(normal))
    twist = [dot(line, normal) for line in row.moment]
    along = [[int(i == j) - normal[i] * normal[j] for j in axes] for i in axes]
    if all(probe.is_zero(dot(line, twist), where) for line in along):
        return sp.S.Zero
    if len(np.unique(where.normals.round(9), axis=0)) > max(
        2 * len(normal), len(np.unique(where.points, axis=0)) / 4
    ):
        message = "a curved free edge of an energy with second derivatives is not supported"
        raise refusal(message, row.span, "state two conditions on that edge with `on`")
    return sp.Add(*(along[i][j] * total_derivative(twist[i], j, problem) for i, j in product(axes, axes)))
