"""What the compiler took a spec to mean, in a few lines."""

from collections.abc import Sequence

import numpy as np

from ritzdsl.compiler import Analysis
from ritzdsl.errors import Span
from ritzdsl.geometry import Part
from ritzdsl.problem.model import Problem
from ritzdsl.problem.numeric import evaluate
from ritzdsl.results.columns import grouped
from ritzdsl.syntax.source import excerpt
from ritzdsl.text import counted

Rows = list[Sequence[str]]
EXTENTS = {1: "length", 2: "area"}


def understood(analysis: Analysis) -> dict[str, Rows]:
    problem, tolerance = analysis.problem, analysis.plan.tolerance
    constants = problem.constants.items()
    goal = "none: it trains as stated" if tolerance is None else f"{tolerance:g}"
    sections: dict[str, Rows] = {
        "domain": domain(problem),
        "to find": sought(problem),
        "constants": [(str(name), f"{evaluate(value, problem.constants):.10g}") for name, value in constants],
        "holds": statements(problem),
        "reports": [(", ".join(report.name for report in problem.reports),)] if problem.reports else [],
        "method": [("objective", analysis.plan.objective), ("tolerance", goal)],
    }
    return {title: rows for title, rows in sections.items() if rows}


def domain(problem: Problem) -> Rows:
    rows: Rows = []
    space, places = problem.domain, {c.name: axis for axis, c in enumerate(problem.coordinates)}
    for group in grouped(list(places)).values():
        names = list(group)
        for name in names if len(names) <= 3 else names[:1]:
            found, axis = problem.coordinates[places[name]], places[name]
            periodic, radial = space and axis in space.periodic, space and axis == space.radial
            role = "periodic" if periodic else "radius" if radial else found.role
            label = name if len(names) <= 3 else f"{name} to {names[-1]}"
            rows.append((label, f"{found.low:.6g} to {found.high:.6g}", role))
    if space:
        extent = "volume" if space.radial is not None else EXTENTS.get(space.dimension, "volume")
        rows.append((extent, f"{space.volume:.6g}"))
    return rows


def sought(problem: Problem) -> Rows:
    rows: Rows = []
    for field in problem.fields:
        count = len(field.columns) // (1 + field.is_complex)
        kind = ("complex " if field.is_complex else "") + (f"vector of {count}" if count > 1 else "scalar")
        names = grouped([problem.coordinates[axis].name for axis in field.axes])
        rows.append((field.name, f"{kind}, a function of {', '.join(names)}"))
    rows += [(unknown.name, f"a number, first guessed as {unknown.guess:g}") for unknown in problem.unknowns]
    if problem.eigenvalue:
        rows.append((problem.eigenvalue.name, f"the lowest {counted(problem.modes, 'eigenvalue')}"))
    return rows


def statements(problem: Problem) -> Rows:
    found: list[tuple[Span, str]] = [
        (e.span, counted(len(e.rows), "real equation")) for e in problem.equations
    ]
    found += [(constraint.span, "a constraint") for constraint in problem.constraints]
    found += [(problem.energy.span, "the energy")] if problem.energy else []
    found += [(data.span, counted(len(data.values), "measurement")) for data in problem.data]
    shares = boundary_shares(problem)
    found += [(c.span, shares.get(c.where) or f"at the {c.where} time") for c in problem.conditions]
    lines = problem.text.split("\n")
    found.sort(key=lambda entry: (entry[0].line, entry[0].column))
    return [(f"line {span.line}", excerpt(lines, span), meaning) for span, meaning in found]


def boundary_shares(problem: Problem) -> dict[Part | str, str]:
    """How much of the boundary each part is, which shows a slip in a part at a glance."""
    parts, space = [c.where for c in problem.conditions if isinstance(c.where, Part)], problem.domain
    if not (parts and space):
        return {}
    edge = space.boundary_quadrature(2) if space.dimension <= 3 else space.sample_boundary(4096)
    assert edge.normals is not None
    shares: dict[Part | str, str] = {}
    for part in dict.fromkeys(parts):
        chosen = part.selects(space, edge.points, edge.normals)
        share = 100 * edge.weights[chosen].sum() / edge.weights.sum()
        if space.dimension == 1:
            ends = " and ".join(f"{x:.6g}" for x in np.sort(edge.points[chosen, 0]))
            shares[part] = f"at {problem.coordinates[0].name} = {ends}"
        elif chosen.all() or not share:
            shares[part] = "on all of the boundary" if share else "on the axis"
        else:
            shares[part] = f"on {'about ' * (space.dimension > 3)}{share:.3g}% of the boundary"
    return shares
