"""Problems with no solution or with many. A check stays silent unless it is sure."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from ritzdsl.errors import Diagnostic
from ritzdsl.forms.balance import imbalance
from ritzdsl.forms.boundary_counts import USE_REST, BoundaryCounts
from ritzdsl.forms.jets import columns, dot, is_known, jets_in, reachable, space_order, time_order
from ritzdsl.forms.model import Condition, Forms, Row
from ritzdsl.forms.notation import jet_name, plain
from ritzdsl.forms.probe import Given, Probe, spread
from ritzdsl.forms.stretches import place_name
from ritzdsl.geometry import Measure
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import symbols


def faults(forms: Forms, probe: Probe) -> list[Diagnostic]:
    """Errors, and warnings. Later checks are skipped where an earlier fault would set them off too."""
    problem, counts = probe.problem, BoundaryCounts(forms, probe)
    found = [*_eigenvalue_faults(forms, probe)]
    for stretch in counts.stretches:
        stated = [counts.conditions[member] for member in stretch.members]
        if len(stated) > 1:
            place = f"along {place_name(problem, stretch.where)}"
            found += _contradictions(probe, stated, spread(stretch.where), place)
    for end, time in _ends(problem).items():
        stated = [condition for condition in forms.conditions if condition.where == end]
        found += _contradictions(probe, stated, probe.inside, f"at the {end} time", time)
    missing = [*counts.missing(), *_missing_in_time(forms, probe)]
    if problem.data:  # measurements can stand in for any condition
        is_open = missing or problem.unknowns or len(forms.rows) < len(columns(problem))
        if not is_open and not any(_free_levels(forms, problem)):
            message = "nothing is left for the data to determine, so they do not change the solution"
            remedy = "declare what is to be fitted as an `unknown`, or as a `field` with no equation"
            found.append(Diagnostic(message, problem.data[0].span, remedy, "warning"))
        return found
    found = [*(found or [*counts.surplus(), *_surplus_in_time(forms, problem)]), *missing]
    if found or problem.eigenvalue:
        return found
    return [*imbalance(forms, probe), *_free_levels(forms, problem), *_free_unknowns(forms, problem, counts)]


def _ends(problem: Problem) -> dict[str, dict[sp.Symbol, float]]:
    times = [coordinate for coordinate in problem.coordinates if coordinate.role == "time"]
    return {end: {t.symbol: value} for t in times for end, value in (("first", t.low), ("last", t.high))}


def _eigenvalue_faults(forms: Forms, probe: Probe) -> Iterator[Diagnostic]:
    problem, eigenvalue = probe.problem, probe.problem.eigenvalue
    if eigenvalue is None:
        return
    later = [coordinate for coordinate in problem.coordinates if coordinate.role != "space"]
    others: list[Any] = [*later, *problem.unknowns, *problem.data, *problem.constraints]
    for other in others[:1]:
        message = "an eigenvalue problem takes no time, parameter, unknown, data or constraint"
        yield Diagnostic(message, other.span, "remove it; the modes are scaled to unit norm for you")
    lines = [(row.residual + sum(load.strength for load in row.loads), row.span) for row in forms.rows]
    lines += [(line, condition.span) for condition in forms.conditions for line in condition.rows]
    name, scalars = eigenvalue.name, {functional.symbol for functional in forms.functionals}
    for line, span in lines:
        linear = [symbol for symbol in symbols(line) if isinstance(symbol, Jet) or symbol in scalars]
        if not probe.is_zero(line.xreplace({symbol: -2 * symbol for symbol in linear}) + 2 * line):
            message = "in an eigenvalue problem each term must be linear in the fields"
            yield Diagnostic(message, span, "remove sources, boundary values and nonlinear terms")
        elif eigenvalue.symbol in symbols(partial_derivative(line, eigenvalue.symbol)):
            remedy = f"for a term such as `{name}^2 * u`, make the square itself the eigenvalue"
            yield Diagnostic(f"the eigenvalue {name} must enter linearly", span, remedy)


def _free_unknowns(forms: Forms, problem: Problem, counts: BoundaryCounts) -> Iterator[Diagnostic]:
    if not problem.unknowns or forms.constraints or len(forms.rows) > 1 or counts.may_have_spare():
        return
    if len(_rows_in_time(forms)) <= _order_in_time(forms.rows[0], problem):
        unknown = problem.unknowns[0]
        remedy = 'add `data "file.csv"` or a `constraint`; a number that is known is a `let`'
        yield Diagnostic(
            f"nothing determines {unknown.name}: any value of it gives a solution", unknown.span, remedy
        )


def _free_levels(forms: Forms, problem: Problem) -> Iterator[Diagnostic]:
    jets = [symbol for symbol in reachable(forms.functionals, *forms.expressions) if isinstance(symbol, Jet)]
    fixed = {jet.component for jet in jets if not space_order(jet, problem)}
    for field in problem.fields:
        if free := [name for name, c in zip(field.columns, field.components, strict=True) if c not in fixed]:
            yield Diagnostic(
                f"nothing fixes the level of {free[0]}: adding a constant to it gives another solution",
                field.span,
                f"add `constraint integral({free[0]}) = 0`, or give its value at a point or on a part",
            )


def _contradictions(
    probe: Probe, conditions: Sequence[Condition], where: Measure, place: str, time: Given | None = None
) -> Iterator[Diagnostic]:
    problem = probe.problem
    lines = [(line, condition) for condition in conditions for line in condition.rows]
    for (first, earlier), (second, later) in combinations(lines, 2):
        if not _disagree(probe, first, second, where, time):
            continue
        what = f"this condition contradicts the one on line {earlier.span.line}"
        if len(jets := jets_in(first)) == 1:
            one, other = (
                plain(problem, -probe.without(line, jets) / partial_derivative(line, jets[0]))[:60]
                for line in (first, second)
            )
            what = f"{jet_name(problem, jets[0])} is both {one} (line {earlier.span.line}) and {other}"
        yield Diagnostic(f"{what} {place}", later.span, "remove one of the two" if time else USE_REST)


def _disagree(probe: Probe, first: sp.Expr, second: sp.Expr, where: Measure, time: Given | None) -> bool:
    """Whether two conditions give different values to the same linear combination of jets."""
    jets = jets_in(first)
    if not jets or jets != jets_in(second) or not is_known(probe.problem, symbols(first, second) - {*jets}):
        return False
    ours, theirs = ([partial_derivative(line, jet) for jet in jets] for line in (first, second))
    not_parallel = dot(ours, ours) * dot(theirs, theirs) - dot(ours, theirs) ** 2
    if jets_in(*ours, *theirs) or not probe.is_zero(not_parallel, where, time):
        return False
    values = [probe.without(first, jets), probe.without(second, jets) * dot(ours, ours) / dot(ours, theirs)]
    sizes = [np.abs(probe.values(value, at)) for value in values for at in (where, probe.inside)]
    gaps = np.abs(probe.values(values[0] - values[1], where, time))
    return bool(np.mean(gaps > 1e-7 * np.nanmax([0, *np.concatenate(sizes)])) > 0.5)


def _rows_in_time(forms: Forms) -> list[sp.Expr]:
    return list({row: None for c in forms.conditions if isinstance(c.where, str) for row in c.rows})


def _order_in_time(row: Row, problem: Problem) -> int:
    return max(
        (time_order(jet, problem) for jet in jets_in(row.residual) if jet.component == row.test), default=0
    )


def _missing_in_time(forms: Forms, probe: Probe) -> Iterator[Diagnostic]:
    problem, given = probe.problem, _rows_in_time(forms)
    orders = [(row, _order_in_time(row, problem)) for row in forms.rows]
    supply = len(given) + sum(len(constraint.rows) for constraint in forms.constraints)
    # An algebraic equation can take the place of initial values, and so can a singular start.
    is_tied = problem.domain is None and not all(order for _, order in orders)
    if supply >= sum(order for _, order in orders) or (supply and is_tied):
        return
    axis, time = next((axis, c) for axis, c in enumerate(problem.coordinates) if c.role == "time")
    stated = jets_in(*given)
    for row, order in orders:
        leading = partial_derivative(row.residual, Jet(row.test, (axis,) * order))
        at_start = [probe.values(part, given=_ends(problem)["first"]) for part in (leading, row.residual)]
        if (leading != 0 and not at_start[0].any()) or not np.isfinite(at_start[1]).any():
            continue
        wanted = [Jet(row.test, (axis,) * k) for k in range(order)]
        if lacking := [jet for jet in wanted if jet not in stated]:
            kind = ("value of", "velocity", "value of")[min(len(lacking[0].axes), 2)]
            example = ", ".join(f"{jet_name(problem, jet)} = ..." for jet in lacking)
            message = f"there is no initial {kind} {jet_name(problem, lacking[0])}"
            reason = f", which an equation of order {order} in time needs" if lacking[0].axes else ""
            yield Diagnostic(message + reason, row.span, f"add `on {time.name} = {time.low:g}: {example}`")


def _surplus_in_time(forms: Forms, problem: Problem) -> Iterator[Diagnostic]:
    given = [condition for condition in forms.conditions if isinstance(condition.where, str)]
    kinds = {(condition.where, *jets_in(row)) for condition in given for row in condition.rows}
    if (
        len(forms.rows) == 1
        and not forms.unknowns
        and len(kinds) > (order := _order_in_time(forms.rows[0], problem)) > 0
    ):
        name = columns(problem)[forms.rows[0].test]
        message = f"{name} has {len(kinds)} conditions in time, but its equation takes {order}"
        yield Diagnostic(message, given[-1].span, "remove one; the equation determines the rest")
