"""The forms as lines of text or LaTeX."""

import sympy as sp

from ritzdsl.errors import RitzError
from ritzdsl.forms import notation
from ritzdsl.forms.energy import with_energy
from ritzdsl.forms.model import Condition, Forms, Row
from ritzdsl.forms.probe import Probe
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.limits import deep_recursion
from ritzdsl.problem.model import Problem


@deep_recursion()
def describe(problem: Problem, forms: Forms, latex: bool = False) -> list[tuple[str, list[str]]]:
    """Each heading with its lines. The energy is shown wherever there is one, whether or not it is used."""

    def show(expression: sp.Expr) -> str:
        return (notation.latex if latex else notation.plain)(problem, expression)

    def noted(formula: str, note: str) -> str:
        return rf"{formula} \qquad \text{{{note}}}" if latex else f"{formula}    ({note})"

    def integral(density: sp.Expr, on_part: bool) -> str:
        if latex:
            return (
                rf"\int_\Gamma \left({show(density)}\right) ds"
                if on_part
                else rf"\int_\Omega \left({show(density)}\right) dx"
            )
        return f"integral({show(density)}{' on its part' if on_part else ''})"

    no_energy = "none: it is not a sum of integrals"
    if not problem.energy and not forms.energy:
        try:
            forms = with_energy(forms, Probe(problem))
        except RitzError as error:
            no_energy = f"none: {error.diagnostics[0].message}"
    residuals = [
        noted(f"{show(r.residual + _loads(problem, r))} = 0", f"line {r.span.line}") for r in forms.rows
    ]
    fluxes = [
        noted(f"{show(Jet(row.test))}: ({', '.join(map(show, row.flux))})", f"line {row.span.line}")
        for row in forms.rows
        if any(entry != 0 for entry in row.flux)
    ]
    conditions = [noted(f"{show(row)} = 0", _note(c)) for c in forms.conditions for row in c.rows]
    energy = [noted(integral(t.density, t.on is not None), f"line {t.span.line}") for t in forms.energy]
    energy += [
        noted(integral(_loads(problem, row) * Jet(row.test), False), f"line {row.span.line}")
        for row in forms.rows
        if row.loads and energy
    ]
    sections = {
        "Residual": residuals,
        "Flux": fluxes,
        "Conditions": conditions,
        "Energy": energy or [no_energy],
    }
    return [(heading, lines) for heading, lines in sections.items() if lines]


def _loads(problem: Problem, row: Row) -> sp.Expr:
    def delta(axis: int, value: float) -> sp.Expr:
        return sp.Function("delta")(problem.coordinates[axis].symbol - sp.Float(value))

    return sp.Add(*(load.strength * sp.Mul(*(delta(*place) for place in load.at)) for load in row.loads))


def _note(condition: Condition) -> str:
    if condition.implied:
        return "natural, where no other is stated"
    return f"line {condition.span.line}{', natural' if condition.natural else ''}"
