"""The method section for four or more axes, when the file leaves the network to the compiler."""

from collections.abc import Iterator

import sympy as sp

from ritzdsl.codegen.section import Section
from ritzdsl.codegen.stated_limits import has_jumps
from ritzdsl.errors import Diagnostic, RitzError
from ritzdsl.forms import Forms
from ritzdsl.forms.jets import highest_space_order, jets_in
from ritzdsl.plan.model import Plan
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import symbols

MOST_AXES = 200

_MODEL = '''\
def initial_model(seed: int = 0) -> SparseNetwork:
    """An Equinox module: u = sum c_k phi_k, where each phi_k combines sine networks of single axes."""
    return {search}(SYSTEM, Run(seed=seed)).start()
'''

_RESIDUAL = '''\
def objective(model: SparseNetwork, sample: list[Batch], scales: np.ndarray | None = None{extra}) -> jax.Array:
    """The mean squared residuals of the equations and conditions, each row times its scale.

    Try it on `Sampler.plain(SYSTEM)(512, np.random.default_rng())`. Training takes its derivatives in closed form.
    """
    total = 0.0
    for batch in sample:
        rows, numbers = residuals(SYSTEM, model, batch{passed})
        total += (batch.weights @ rows**2 * (1.0 if scales is None else scales[numbers] ** 2)).sum()
    return total
'''

_ENERGY = '''\
def objective(model: SparseNetwork, sample: list[Batch]) -> jax.Array:
    """The energy for each unit of volume, with Nitsche's terms for the conditions that it does not imply.

    Try it on `Sampler.plain(SYSTEM, "sobol")(4096, np.random.default_rng())`. Training takes its slope in
    Green's form, where the error of integration vanishes with the residual.
    """
    total = 0.0
    for batch in sample:
        for term in SYSTEM.energy:
            if term.on == batch.where:
                total += batch.measures @ at_points(SYSTEM, term.density, model, batch)[:, 0]
        for condition in SYSTEM.conditions:
            if condition.where == batch.where and not condition.natural:
                total += batch.measures @ nitsche(SYSTEM, condition.residual, model, batch)
    return total
'''

_GROW = '''\
def train(run: Run) -> Outcome:
    """Grow the network until an independent check meets the tolerance, progress stalls or time runs out."""
    training = Growth(SYSTEM, run)
    with training.on_time():
        fit = training.first_fit()  # Newton's steps for c, on products of low degree
        while True:
{offer}
            if training.is_done():
                break
            fit = training.grown(fit)  # more products or a new sub-network; Gauss-Newton on inner weights
    return training.outcome()
'''

_OFFER_RESIDUAL = '            training.offer(fit.model, fit.misfit, "least squares")'
_OFFER_ENERGY = """\
            model = minimise_energy(training, fit)  # the residual only chooses the sub-networks
            training.offer(model, fit.misfit, "minimising the energy")"""

_MODES = '''\
def train(run: Run) -> Outcome:
    """Grow the network until an independent check meets the tolerance, progress stalls or time runs out."""
    training = ModeGrowth(SYSTEM, run)
    with training.on_time():
        envelope = training.envelope()  # one sub-network, its inner weights trained on the ground state
        basis = training.first_basis(envelope)  # the lowest modes among products times the envelope
        while True:
            training.offer(training.network(basis), basis.misfit, "solving for modes")
            if training.is_done():
                break
            basis = training.grown(basis)
    return training.outcome()
'''


def section(problem: Problem, forms: Forms, plan: Plan) -> Section:
    if obstacles := list(_obstacles(problem, forms, plan)):
        raise RitzError(*obstacles)
    homes = {"network": "SparseNetwork", "sampling": "Batch", "objective": "residuals"}
    if problem.eigenvalue:
        homes["modes"] = "ModeGrowth"
        objective = _RESIDUAL.format(extra=", eigenvalue: float = 0.0", passed=", eigenvalue")
        parts = [_MODEL.format(search="ModeGrowth"), objective, _MODES]
    elif plan.objective == "ritz":
        homes |= {"growth": "Growth", "energy": "minimise_energy", "objective": "at_points, nitsche"}
        parts = [_MODEL.format(search="Growth"), _ENERGY, _GROW.format(offer=_OFFER_ENERGY)]
    else:
        homes["growth"] = "Growth"
        objective = _RESIDUAL.format(extra="", passed="")
        parts = [_MODEL.format(search="Growth"), objective, _GROW.format(offer=_OFFER_RESIDUAL)]
    body = "\n\n".join(parts)
    imports = ["import jax", "from ritzdsl.runtime.outcome import Outcome, Run"]
    imports += ["import numpy as np"] * ("np.ndarray" in body)
    return Section(
        [*imports, *(f"from ritzdsl.runtime.highdim.{k} import {v}" for k, v in homes.items())], body
    )


def _obstacles(problem: Problem, forms: Forms, plan: Plan) -> Iterator[Diagnostic]:
    """What one smooth network over the whole domain cannot do."""
    first, has_parameters = problem.coordinates[0].span, problem.coordinates[-1].role == "parameter"
    fewer = "make a `parameter` a `let`, and solve once for each value with --set" if has_parameters else ""
    limit = "with four or more space and parameter axes"
    if len(problem.coordinates) > MOST_AXES:
        yield Diagnostic(f"the default solver takes at most {MOST_AXES} axes", first, "state a `network`")
    if problem.domain and problem.domain.periodic:
        yield Diagnostic(
            f"{limit}, the default solver has no periodic units", first, fewer or "state a `network`"
        )
    for cause in (*problem.unknowns, *problem.data, *forms.constraints)[:1]:
        yield Diagnostic(f"{limit}, there can be no unknowns, data or constraints", cause.span, fewer)
    lines = [row.residual for row in forms.rows] + [row for c in forms.conditions for row in c.rows]
    for functional in (f for f in forms.functionals if f.symbol in symbols(*lines)):
        yield Diagnostic(
            f"{limit}, equations and conditions cannot hold a {functional.kind}", functional.span, fewer
        )
    for row in forms.rows:
        if row.loads or has_jumps(problem, *row.flux):
            cause = "a `delta`" if row.loads else "a flux whose coefficient jumps"
            message = f"{limit}, the network is smooth, so it cannot follow the kink that {cause} makes"
            yield Diagnostic(message, row.span, fewer or "smooth it over a stated width")
    is_scalar = len(forms.rows) == 1 and problem.coordinates[-1].role != "time"
    if problem.eigenvalue and not (
        is_scalar and not has_parameters and _is_plain_eigenproblem(problem, forms)
    ):
        message = (
            f"{limit}, an eigenvalue must multiply the one real field in its equation, with no parameters"
        )
        yield Diagnostic(message, problem.eigenvalue.span, fewer)
    is_second_order = is_scalar and highest_space_order(problem, *lines) == 2
    if plan.objective == "ritz" and not problem.eigenvalue and not is_second_order:
        message = f"{limit}, an energy must be in one real field and its first derivatives"
        yield Diagnostic(message, forms.rows[0].span, "state `objective residual`")


def _is_plain_eigenproblem(problem: Problem, forms: Forms) -> bool:
    assert problem.eigenvalue is not None
    eigenvalue: sp.Symbol = problem.eigenvalue.symbol
    mass = partial_derivative(forms.rows[0].residual, eigenvalue)
    in_conditions = eigenvalue in symbols(*(row for condition in forms.conditions for row in condition.rows))
    return jets_in(mass) == [Jet(0)] and eigenvalue not in symbols(mass) and not in_conditions
