"""Whether what the sources put in equals what the stated fluxes take out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from ritzdsl.errors import Diagnostic
from ritzdsl.forms.energy import boundary_supply, source
from ritzdsl.forms.jets import dimension, dot, highest_space_order, is_known, jets_in
from ritzdsl.forms.model import Forms, Row
from ritzdsl.forms.probe import HIGH_DIMENSION, Probe, spread
from ritzdsl.forms.stretches import stretches
from ritzdsl.geometry import Measure, Part
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.walk import nodes, symbols

ORDERS = {1: (200, 333), 2: (24, 37), 3: (12, 17)}

Term = tuple[sp.Expr, Part | None]  # a density over a part, or over the domain


def imbalance(forms: Forms, probe: Probe) -> Iterator[Diagnostic]:
    problem = probe.problem
    if not len(problem.coordinates) == dimension(problem) < HIGH_DIMENSION:
        return
    for row in forms.rows:
        terms = _terms(row, forms, probe)
        totals = _totals(terms, probe) if terms else None
        if totals is None:
            continue
        (rough, _), (net, gross) = totals
        if abs(net) > max(1e-6 * gross, 1000 * abs(net - rough)):
            yield Diagnostic(
                "the source and the flux through the boundary do not balance, so there is no solution: "
                f"they add up to {abs(net):.4g}, not 0",
                row.span,
                "make the total flux equal the source's integral, or give the value on some part",
            )


def _terms(row: Row, forms: Forms, probe: Probe) -> list[Term] | None:
    """The densities that must add up to zero, if the sources and the flux all round are known."""
    problem, order = probe.problem, highest_space_order(probe.problem, row.residual)
    lines = [line for condition in forms.conditions for line in condition.rows]
    if row.loads or order not in (1, 2) or (order == 2 and Jet(row.test) in jets_in(*lines)):
        return None
    if order == 1:  # as in `div(u) = 0`, the flux is made of the fields' own values
        jets, axes = jets_in(row.residual), range(dimension(problem))
        slopes = [[jet for jet in jets if jet.axes == (axis,)] for axis in axes]
        flux = (
            -sp.Add(*(partial_derivative(row.residual, j) * Jet(j.component) for j in own)) for own in slopes
        )
        row = replace(row, flux=tuple(flux))
    terms: list[Term] = [(source(row, probe), None)]
    for stretch in stretches(probe, [c.where for c in forms.conditions if isinstance(c.where, Part)]):
        stated = [line for member in stretch.members for line in forms.conditions[member].rows]
        if jets_in(terms[-1][0]) or (supply := _supply(row, stated, spread(stretch.where), probe)) is None:
            return None
        terms.append((supply, stretch.part))
    return terms if is_known(problem, symbols(*(density for density, _ in terms))) else None


def _supply(row: Row, stated: list[sp.Expr], where: Measure, probe: Probe) -> sp.Expr | None:
    """Minus the outward flux, as these conditions give it."""
    force = dot(row.flux, probe.problem.normal)
    if highest_space_order(probe.problem, force):
        supplies = (boundary_supply(line, force, row.test, where, set(), probe) for line in stated)
        return next((supply for supply in supplies if supply is not None), None)
    for line in stated:
        if (
            len(jets := jets_in(line)) == 1
            and (slope := partial_derivative(line, jets[0])).is_Number
            and slope
        ):
            force = force.xreplace({jets[0]: -probe.without(line, jets) / slope})
    return None if probe.depends_on(force, jets_in(force), where) else -probe.without(force, jets_in(force))


def _totals(terms: list[Term], probe: Probe) -> np.ndarray | None:
    """By two rules, the net and the gross total; None unless both resolve every subexpression."""
    domain = probe.problem.domain
    assert domain is not None
    rules = [
        (domain.quadrature(order), domain.boundary_quadrature(order)) for order in ORDERS[domain.dimension]
    ]
    totals = np.zeros((2, 2))
    for density, part in terms:
        places: list[Measure] = [
            skin[probe.selects(part, skin)] if part else volume for volume, skin in rules
        ]
        for node in nodes(density):
            if isinstance(node, sp.Expr) and node.args and not node.is_Mul:
                rough, fine = (where.weights @ probe.values(node, where) ** 2 for where in places)
                is_hidden = fine == 0 and part is None and not symbols(node) <= probe.problem.constants.keys()
                if is_hidden or not abs(rough - fine) <= 1e-4 * fine + 1e-28 * places[1].weights.sum() * (
                    part is not None
                ):
                    return None
        for total, where in zip(totals, places, strict=True):
            values = probe.values(density, where)
            # Data that vanish on a part leave round-off there, small only against their size elsewhere.
            size = np.nanmean(np.abs(probe.values(density)))
            total += (
                where.weights @ values,
                where.weights @ np.abs(values) + 1e-6 * size * where.weights.sum(),
            )
    return totals
