"""Whether what the sources put in equals what the stated fluxes take out."""

from collections.abc import Iterator

import numpy as np
import sympy as sp

from ritzdsl.errors import Diagnostic
from ritzdsl.forms.energy import boundary_supply, source
from ritzdsl.forms.jets import columns, dimension, dot, highest_space_order, jets_in
from ritzdsl.forms.model import Forms, Row
from ritzdsl.forms.probe import HIGH_DIMENSION, Probe, spread
from ritzdsl.forms.stretches import stretches
from ritzdsl.geometry import Measure, Part
from ritzdsl.problem.atoms import Jet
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
                f"the source and the boundary flux of {columns(problem)[row.test]} do not balance, so there is "
                f"no solution: they add up to {abs(net):.4g}, not 0",
                row.span,
                "make the flux through the boundary equal the source's integral, or give the value on some part",
            )


def _terms(row: Row, forms: Forms, probe: Probe) -> list[Term] | None:
    """The densities that must add up to zero, if the row has only flux conditions and known sources."""
    problem = probe.problem
    lines = [line for condition in forms.conditions for line in condition.rows]
    if row.loads or highest_space_order(problem, row.residual) != 2 or Jet(row.test) in jets_in(*lines):
        return None
    terms: list[Term] = [(source(row, probe), None)]
    force = dot(row.flux, problem.normal)
    for stretch in stretches(probe, [c.where for c in forms.conditions if isinstance(c.where, Part)]):
        stated = (line for member in stretch.members for line in forms.conditions[member].rows)
        supplies = (
            boundary_supply(line, force, row.test, spread(stretch.where), set(), probe) for line in stated
        )
        if jets_in(terms[-1][0]) or (supply := next((s for s in supplies if s is not None), None)) is None:
            return None
        terms.append((supply, stretch.part))
    known = {*problem.constants, *problem.normal, *(coordinate.symbol for coordinate in problem.coordinates)}
    return terms if symbols(*(density for density, _ in terms)) <= known else None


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
            # Data that vanish on a part leave round-off there, which is small only against their size elsewhere.
            size = np.nanmean(np.abs(probe.values(density)))
            total += (
                where.weights @ values,
                where.weights @ np.abs(values) + 1e-6 * size * where.weights.sum(),
            )
    return totals
