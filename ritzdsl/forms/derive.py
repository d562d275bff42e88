"""The strong form of any problem, and the energy where the method needs one."""

from dataclasses import replace

from ritzdsl.errors import RitzError, refusal
from ritzdsl.forms.energy import with_energy
from ritzdsl.forms.fluxes import strong_rows
from ritzdsl.forms.jets import reachable
from ritzdsl.forms.model import Condition, Forms
from ritzdsl.forms.posedness import faults
from ritzdsl.forms.probe import Probe
from ritzdsl.forms.variation import vary
from ritzdsl.problem.model import Problem


def derive_forms(problem: Problem) -> Forms:
    probe = Probe(problem)
    forms = Forms(
        rows=(),
        conditions=tuple(Condition(c.where, c.rows, c.span) for c in problem.conditions),
        constraints=problem.constraints,
        unknowns=(*([problem.eigenvalue] if problem.eigenvalue else []), *problem.unknowns),
        functionals=problem.functionals,
    )
    if problem.energy and problem.equations:
        message = "a problem has either equations or an energy to minimise"
        raise refusal(message, problem.energy.span, "keep one of the two: the compiler derives the other")
    if problem.energy:
        forms = vary(forms, problem.energy, probe)
    else:
        rows, warnings = strong_rows(problem, probe)
        forms = replace(forms, rows=tuple(rows), warnings=tuple(warnings))
    found = tuple(dict.fromkeys(faults(forms, probe)))
    if errors := [fault for fault in found if fault.severity == "error"]:
        raise RitzError(*errors)
    forms = replace(forms, warnings=(*forms.warnings, *found))
    return _without_unused_functionals(problem, _with_wanted_energy(forms, probe))


def _with_wanted_energy(forms: Forms, probe: Probe) -> Forms:
    """Deriving an energy takes time, so it is done only for a method that minimises one."""
    problem = probe.problem
    objective, train = problem.method.get("objective"), problem.method.get("train")
    if objective and objective.name != "ritz":
        return replace(forms, energy=())
    if problem.energy:
        if objective and not forms.energy:
            message = "`objective ritz` needs an energy that is a sum of integrals"
            raise refusal(message, problem.energy.span, "leave it out, to solve the Euler-Lagrange equations")
        return forms
    if objective:
        return with_energy(forms, probe)
    try:
        return with_energy(forms, probe) if train and train.name == "pgd" else forms
    except RitzError:
        return forms


def _without_unused_functionals(problem: Problem, forms: Forms) -> Forms:
    """The integrals that make up a stated energy are no longer numbers of their own."""
    reported = (
        *(report.expression for report in problem.reports),
        *problem.guesses.values(),
        *problem.exact.values(),
    )
    used = reachable(forms.functionals, *forms.expressions, *reported)
    return replace(forms, functionals=tuple(f for f in forms.functionals if f.symbol in used))
