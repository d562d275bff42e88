"""The method section for a file that states its network, sample, training or the Hölder objective."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp

from ritzdsl.codegen import stated_loops
from ritzdsl.codegen.layout import string, wrap
from ritzdsl.codegen.section import Section
from ritzdsl.codegen.stated_limits import check_applies, check_fits, has_jumps
from ritzdsl.forms import Forms
from ritzdsl.forms.jets import highest_space_order, jets_in
from ritzdsl.plan.model import Plan
from ritzdsl.plan.stated import Method, choose_method
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import symbols

# Where each name that a section may use comes from.
_HOMES = {
    "dense.energy_figures": "energy_figures",
    "dense.network": "DenseNetwork",
    "dense.newton": "Newton",
    "dense.objectives": "Terms energy_terms residual_terms",
    "dense.penalties": "holder_terms",
    "dense.projections": "project_inner project_outer",
    "dense.residual_figures": "holder_figures residual_figures",
    "dense.sample": "Sample",
    "dense.scales": "measure_scales",
    "dense.training": "Setting StableRate Training",
    "outcome": "Outcome Run",
}

_DISCRETISE = '''\
def discretise(seed: int = 0) -> Setting:
    """The points, drawn once, and the network at its start, where c = 0."""
    sample = Sample(SYSTEM, seed, {sample})
    scales = measure_scales(SYSTEM, sample)  # a problem of ordinary size is not rescaled
    model = DenseNetwork.{network}(scales.frame, seed, {sizes})
    return Setting(sample, scales, model, {terms})
'''

_OBJECTIVE = '''\
def objective(model: DenseNetwork, terms: Terms) -> jax.Array:
    """{meaning}"""
    scalars = terms.scalars(model)
'''

_MEANINGS = {
    "ritz": "The energy on the sample, with Nitsche's terms for the conditions that it does not imply.",
    "residual": "The mean squared residuals of the equations and of the conditions.",
    "holder": "The mean squared residuals, and the squared Hölder seminorms of L[u] and B[u].",
}


def section(problem: Problem, forms: Forms, plan: Plan) -> Section:
    method = choose_method(problem, plan.objective)
    check_applies(problem, forms, method)
    check_fits(problem, forms, method)
    objective = method.objective
    if objective.name == "ritz":
        settings = {"gamma": objective["gamma"], "in_paper_class": _in_paper_class(problem, forms)}
        figures = f"energy_figures(training, {_keywords(settings)})"
    else:
        figures = f"{objective.name}_figures(training)"
    loop = stated_loops.loop(method, plan.argument("train", "steps") is not None, figures)
    body = "\n\n".join([_discretise(method), _objective(problem, forms, method), loop])
    return Section(_imports(body), "\n".join(map(wrap, body.split("\n"))))


def _keywords(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={string(x) if isinstance(x, str) else x}" for name, x in arguments.items())


def _discretise(method: Method) -> str:
    builder = "energy" if method.objective.name == "ritz" else method.objective.name
    arguments = ", ".join(filter(None, ["sample, scales", _keywords(method.objective.arguments)]))
    return _DISCRETISE.format(
        sample=f"{string(method.sample.name)}, {_keywords(method.sample.arguments)}",
        network="uniform" if method.network.name == "pnn" else "waves",
        sizes=_keywords(method.network.arguments),
        terms=f"{builder}_terms({arguments})",
    )


def _objective(problem: Problem, forms: Forms, method: Method) -> str:
    parts, lines = ["inside", "boundary"], ["inside, boundary, _ = terms.totals(model, scalars)"]
    if forms.constraints or problem.data:
        parts.append("extra")
        lines = ["inside, boundary, extra = terms.totals(model, scalars)  # extra: constraints and data"]
    if method.objective.name == "holder":
        parts.append("penalty")
        lines.append("penalty = sum(one.weight * one(model, scalars) ** 2 for one in terms.seminorms)")
    lines.append(f"return {' + '.join(parts)}")
    return _OBJECTIVE.format(meaning=_MEANINGS[method.objective.name]) + "".join(f"    {x}\n" for x in lines)


def _in_paper_class(problem: Problem, forms: Forms) -> bool:
    """One linear equation of order two in space alone, with a continuous flux and natural conditions."""
    row, *others = forms.rows
    if others or row.loads or forms.constraints or _reads_functionals(forms):
        return False
    lines: list[sp.Expr] = [
        row.residual,
        *(line for condition in forms.conditions for line in condition.rows),
    ]
    return (
        all(coordinate.role == "space" for coordinate in problem.coordinates)
        and all(condition.natural for condition in forms.conditions)
        and highest_space_order(problem, row.residual) == 2
        and not has_jumps(problem, *row.flux)
        and not jets_in(*(partial_derivative(line, jet) for line in lines for jet in jets_in(line)))
    )


def _reads_functionals(forms: Forms) -> bool:
    read = symbols(*(line for condition in forms.conditions for line in condition.rows))
    return any(functional.symbol in read for functional in forms.functionals)


def _imports(body: str) -> list[str]:
    code = re.sub(r'""".*?"""|#[^\n]*', "", body, flags=re.DOTALL)
    used = set(re.findall(r"\w+", code))
    imports = [f"import {module}" for module in ("jax", "optax") if module in used]
    for home, names in _HOMES.items():
        imports += [f"from ritzdsl.runtime.{home} import {name}" for name in names.split() if name in used]
    return imports
