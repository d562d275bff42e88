"""The energy whose first variation is the strong form, where there is one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from ritzdsl.errors import RitzError, Span, refusal
from ritzdsl.forms.jets import columns, dimension, divergence, dot, highest_space_order, jets_in
from ritzdsl.forms.model import Condition, EnergyTerm, Forms, Row
from ritzdsl.forms.notation import plain
from ritzdsl.forms.potential import NoPotential, potential
from ritzdsl.forms.probe import Probe
from ritzdsl.geometry import Measure, Part
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import derivation, partial_derivative
from ritzdsl.problem.walk import symbols

REMEDY = "leave out `objective ritz`, or state `objective residual`"


def with_energy(forms: Forms, probe: Probe) -> Forms:
    """The forms with their energy, and rows signed to match it. Raises the reason if there is none."""
    _check_kind(forms, probe)
    leading = [_leading_coefficient(row, probe) for row in forms.rows]
    rows = [row.times(_sign(row, size, probe)) for row, size in zip(forms.rows, leading, strict=True)]
    try:
        density = _density(rows, probe)
    except RitzError as failure:
        # `k * lap(u) = f` has no energy as it stands, but `lap(u) = f / k` has.
        if any(size.is_Number or jets_in(size) for size in leading):
            raise
        rows = [row.times(1 / size) for row, size in zip(forms.rows, leading, strict=True)]
        try:
            density = _density(rows, probe)
        except RitzError:
            raise failure from None
    terms, conditions = [EnergyTerm(density, rows[0].span)], []
    for condition in forms.conditions:
        assert isinstance(condition.where, Part)
        natural = any(_is_natural(line, rows, probe) for line in condition.rows)
        conditions.append(replace(condition, natural=natural))
        if natural and (on_part := _boundary_density(condition, forms, rows, probe)) != 0:
            terms.append(EnergyTerm(on_part, condition.span, condition.where))
    return replace(forms, rows=tuple(rows), conditions=tuple(conditions), energy=tuple(terms))


def _check_kind(forms: Forms, probe: Probe) -> None:
    problem = probe.problem
    for coordinate in problem.coordinates:
        if coordinate.role == "time":
            raise refusal("a problem in time has no energy to minimise", coordinate.span, REMEDY)
    if problem.data:
        raise refusal("a fit to data has no energy to minimise", problem.data[0].span, REMEDY)
    functionals = {functional.symbol for functional in forms.functionals}
    for row in forms.rows:
        if symbols(row.residual) & functionals:
            raise refusal(
                "an equation that holds an integral or a point value has no energy here", row.span, REMEDY
            )
        if highest_space_order(problem, row.residual) not in (2, 4):
            name = columns(problem)[row.test]
            message = f"the equation for {name} is not of second or fourth order, so it minimises no energy"
            raise refusal(message, row.span, REMEDY)


def _leading_coefficient(row: Row, probe: Probe) -> sp.Expr:
    """The mean over the axes of what multiplies the highest derivative along each."""
    axes = range(dimension(probe.problem))
    if row.moment:
        slopes = [partial_derivative(row.moment[i][i], Jet(row.test, (i, i))) for i in axes]
    else:
        slopes = [partial_derivative(row.flux[i], Jet(row.test, (i,))) for i in axes]
    return sp.Add(*slopes) / len(slopes)


def _sign(row: Row, leading: sp.Expr, probe: Probe) -> sp.Expr:
    values = probe.values(leading)
    positive, negative = np.sum(values > 0), np.sum(values < 0)
    if positive == negative or (positive and negative and not jets_in(leading)):
        raise refusal(
            "this operator is not elliptic, so no energy is least at its solution", row.span, REMEDY
        )
    return sp.S.One if positive > negative else sp.S.NegativeOne


def _density(rows: Sequence[Row], probe: Probe) -> sp.Expr:
    problem = probe.problem
    slopes: dict[Jet, sp.Expr] = {}
    for row in rows:
        for i, flux in enumerate(row.flux):
            for j, moment in enumerate(row.moment[i] if row.moment else ()):
                slopes[Jet(row.test, (i, j))] = slopes.get(Jet(row.test, (i, j)), 0) + moment
            bending = divergence(row.moment[i], problem) if row.moment else 0
            slopes[Jet(row.test, (i,))] = _pruned(flux + bending, probe) if row.moment else flux
        slopes[Jet(row.test)] = source(row, probe)
    try:
        return potential(slopes, probe)
    except NoPotential as failure:
        row = next(row for row in rows if row.test == failure.jet.component)
        raise _unsymmetric(row, failure, probe) from None


def source(row: Row, probe: Probe) -> sp.Expr:
    """What the residual holds besides `-div(flux)`."""
    return _pruned(row.residual + divergence(row.flux, probe.problem), probe)


def _pruned(expression: sp.Expr, probe: Probe) -> sp.Expr:
    """Without the derivatives of each order that cancel out of it."""
    jets = jets_in(expression)
    for order in sorted({len(jet.axes) for jet in jets}, reverse=True):
        some = [jet for jet in jets if len(jet.axes) == order]
        if not probe.depends_on(expression, some):
            expression = probe.without(expression, some)
    return expression


def _unsymmetric(row: Row, failure: NoPotential, probe: Probe) -> RitzError:
    problem = probe.problem
    own = failure.jet.component == failure.cause.component
    cause = max(failure.jet, failure.cause, key=lambda jet: len(jet.axes)) if own else failure.cause
    terms = sp.Add.make_args(row.residual)
    culprits = [term for term in terms if cause in symbols(term)] or terms
    kind = "convection term" if own and len(cause.axes) == 1 and len(jets_in(*culprits)) == 1 else "term"
    message = (
        f"the {kind} `{plain(problem, sp.Add(*culprits[:3]))}` has no energy: the operator is not symmetric"
    )
    return refusal(message, row.span, REMEDY)


def _is_natural(line: sp.Expr, rows: Sequence[Row], probe: Probe) -> bool:
    """Whether a condition holds a derivative that the energy's trial functions cannot be made to meet."""
    orders = {row.test: 2 if row.moment else 1 for row in rows}
    return any(len(jet.axes) >= orders[jet.component] for jet in jets_in(line))


def _boundary_density(condition: Condition, forms: Forms, rows: Sequence[Row], probe: Probe) -> sp.Expr:
    """What turns the energy's own natural conditions into these."""
    assert isinstance(condition.where, Part)
    where, normal = probe.on(condition.where), probe.problem.normal
    flat = _level_components(condition.where, forms, probe)
    slopes: dict[Jet, sp.Expr] = {}
    for line in condition.rows:
        for row, conjugate, force in _forces(rows, normal):
            if (supply := boundary_supply(line, force, row.test, where, flat, probe)) is not None:
                for jet, share in conjugate.items():
                    slopes[jet] = slopes.get(jet, 0) + supply * share
                break
        else:
            raise _unnatural(condition.span)
    try:
        return potential(slopes, probe.among(where))
    except NoPotential:
        raise _unnatural(condition.span) from None


def _forces(rows: Sequence[Row], normal: Sequence[sp.Expr]) -> list[tuple[Row, dict[Jet, sp.Expr], sp.Expr]]:
    """What the first variation leaves on the boundary: each force, with the jets whose variation it meets."""
    forces = []
    for row in rows:
        forces.append((row, {Jet(row.test): sp.S.One}, dot(row.flux, normal)))
        if row.moment:
            slope = {Jet(row.test, (axis,)): entry for axis, entry in enumerate(normal)}
            forces.append((row, slope, dot([dot(line, normal) for line in row.moment], normal)))
    return forces


def _level_components(part: Part, forms: Forms, probe: Probe) -> set[int]:
    """The components that are held at a constant all along a part of a box, and so do not bend along it."""
    problem = probe.problem
    assert problem.domain is not None
    where, coordinates = probe.on(part), {coordinate.symbol for coordinate in problem.coordinates}
    return {
        jets[0].component
        for other in forms.conditions
        if problem.domain.is_box and isinstance(other.where, Part) and probe.selects(other.where, where).all()
        for line in other.rows
        if len(jets := jets_in(line)) == 1 and not jets[0].axes and not symbols(line) & coordinates
    }


def boundary_supply(
    line: sp.Expr, force: sp.Expr, component: int, where: Measure, flat: set[int], probe: Probe
) -> sp.Expr | None:
    """`b`, free of the highest derivatives, such that `force + b = 0` wherever `line = 0`."""
    normal = probe.problem.normal
    order = highest_space_order(probe.problem, force)
    tops = [jet for jet in jets_in(line, force) if len(jet.axes) >= min(order, 2)]
    # How the jets change when the component's highest normal derivative does.
    outward = {
        jet: sp.Mul(*(normal[axis] for axis in jet.axes))
        for jet in tops
        if jet.component == component and len(jet.axes) == order
    }

    rate = derivation(lambda symbol: outward.get(symbol, sp.S.Zero))
    if probe.is_zero(line_rate := rate(line), where):
        return None
    given = {jet: probe.values(jet, where) for jet in tops}
    for jet in tops:
        if jet.component in flat and len(set(jet.axes)) == 1 and len(jet.axes) == 2:
            given[jet] = given[jet] * probe.values(normal[jet.axes[0]] ** 2, where)
    with np.errstate(all="ignore"):
        for _ in range(30):
            step = probe.values(line, where, given) / probe.values(line_rate, where, given)
            given |= {jet: given[jet] - step * probe.values(share, where) for jet, share in outward.items()}
            if not np.any(np.abs(step) > 1e-13 * max(np.abs(given[jet]).max() for jet in outward)):
                break
    data, idle = probe.without(line, tops), probe.without(force, tops)
    ratio = sp.factor_terms(probe.without(rate(force), tops)) / sp.factor_terms(
        probe.without(line_rate, tops)
    )
    for factor in (sp.S.One, sp.S.NegativeOne, ratio):
        if factor.has(sp.nan, sp.zoo):
            continue
        # The line itself is added so that round-off is measured against its terms.
        mismatch = sp.Add(force, factor * data - idle, -factor * line, evaluate=False)
        if probe.is_zero(mismatch, where, given):
            return factor * data - idle
    return None


def _unnatural(span: Span) -> RitzError:
    return refusal(
        "no energy gives this condition: it does not prescribe the equation's own flux",
        span,
        f"state it in the flux, as in `dot(dot(A, grad(u)), normal) = g`; or {REMEDY}",
    )
