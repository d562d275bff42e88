"""The method section for four or more axes, when the file leaves the network to the compiler."""

from collections.abc import Iterator

import sympy as sp

from ritzdsl.codegen.layout import wrap
from ritzdsl.codegen.section import Section
from ritzdsl.codegen.stated_limits import has_jumps
from ritzdsl.errors import Diagnostic, RitzError, Span
from ritzdsl.forms import Forms
from ritzdsl.forms.jets import highest_space_order, jets_in
from ritzdsl.plan.model import Plan
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import partial_derivative
from ritzdsl.problem.model import Functional, Problem
from ritzdsl.problem.walk import symbols

MOST_AXES = 150

_MODEL = '''\
def initial_model(seed: int = 0) -> SparseNetwork:
    """An Equinox module: u = sum c_k phi_k, where each phi_k combines sine networks of single axes."""
    return {search}(SYSTEM, Run(seed=seed)).start()
'''

_SIGNATURE = (
    "def objective(model: SparseNetwork, sample: list[Batch], {}scales: np.ndarray | None = None)"
    " -> jax.Array:"
)
_RESIDUAL = '''\
{signature}
    """The mean squared residuals of the equations and conditions, each row times its scale.

    Try it on `Sampler.plain(SYSTEM)(512, np.random.default_rng())`.
    Training takes its derivatives in closed form, and adds rows for any constraints and periodic faces.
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
        {rounds}:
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
        {rounds}:
            training.offer(training.network(basis), basis.misfit, "solving for modes")
            if training.is_done():
                break
            basis = training.grown(basis)
    return training.outcome()
'''


def section(problem: Problem, forms: Forms, plan: Plan) -> Section:
    if obstacles := list(_obstacles(problem, forms, plan)):
        raise RitzError(*obstacles)
    steps = plan.argument("train", "steps")
    rounds = "while True" if steps is None else f"for _ in range({steps})"
    homes = {"network": "SparseNetwork", "sampling": "Batch", "objective": "residuals"}
    if problem.eigenvalue:
        homes["modes"] = "ModeGrowth"
        objective = _RESIDUAL.format(
            signature=wrap(_SIGNATURE.format("eigenvalue: float, ")), passed=", eigenvalue"
        )
        parts = [_MODEL.format(search="ModeGrowth"), objective, _MODES.format(rounds=rounds)]
    elif plan.objective == "ritz":
        homes |= {"growth": "Growth", "energy": "minimise_energy", "objective": "at_points, nitsche"}
        parts = [_MODEL.format(search="Growth"), _ENERGY, _GROW.format(rounds=rounds, offer=_OFFER_ENERGY)]
    else:
        homes["growth"] = "Growth"
        objective = _RESIDUAL.format(signature=_SIGNATURE.format(""), passed="")
        parts = [
            _MODEL.format(search="Growth"),
            objective,
            _GROW.format(rounds=rounds, offer=_OFFER_RESIDUAL),
        ]
    body = "\n\n".join(parts)
    imports = ["import jax", "from ritzdsl.runtime.outcome import Outcome, Run"]
    imports += ["import numpy as np"] * ("np.ndarray" in body)
    return Section(
        [*imports, *(f"from ritzdsl.runtime.highdim.{k} import {v}" for k, v in homes.items())], body
    )


def _obstacles(problem: Problem, forms: Forms, plan: Plan) -> Iterator[Diagnostic]:
    """What one smooth network over the whole domain cannot do."""
    roles = {coordinate.role for coordinate in problem.coordinates}

    def obstacle(message: str, span: Span, remedy: str) -> Diagnostic:
        fewer = ", or make a `parameter` a `let` and solve for each value with --set" * ("parameter" in roles)
        return Diagnostic(f"with four or more space and parameter axes, {message}", span, remedy + fewer)

    if len(problem.coordinates) > MOST_AXES:
        message = f"the default solver takes at most {MOST_AXES} axes"
        yield Diagnostic(message, problem.coordinates[0].span, "state a `network`")
    for unknown in problem.unknowns:
        yield obstacle("the default solver cannot fit unknowns", unknown.span, "state a `network`")
    for data in () if problem.unknowns else problem.data:
        yield obstacle("the default solver cannot fit data", data.span, "state a `network`")
    lines = [row.residual for row in forms.rows] + [row for c in forms.conditions for row in c.rows]
    in_lines, in_constraints = symbols(*lines), symbols(*(row for c in forms.constraints for row in c.rows))
    for functional in forms.functionals:
        if functional.symbol in in_lines:
            message = "an equation or condition can read the fields only at its own point"
            yield obstacle(message, functional.span, "state a `network`")
        elif functional.symbol in in_constraints and not _is_plain(functional, forms):
            message = "a constraint can hold only values at points and integrals over the whole domain"
            yield obstacle(message, functional.span, "constrain one of those")
    for row in forms.rows:
        if row.loads or has_jumps(problem, *row.flux):
            cause = "a `delta`" if row.loads else "a jump in a flux's coefficient"
            message = f"the network is smooth, so it cannot follow the kink that {cause} makes"
            yield obstacle(message, row.span, "smooth it over a stated width")
    is_tied = forms.constraints or (problem.domain and problem.domain.periodic)
    is_simple = len(forms.rows) == 1 and "time" not in roles and not is_tied
    if problem.eigenvalue:
        if not (is_simple and _is_plain_eigenproblem(problem, forms)):
            message = "an eigenproblem needs one real field, and no periodic faces"
            yield obstacle(message, problem.eigenvalue.span, "write it as `L(u) = lambda * weight * u`")
    elif plan.objective == "ritz" and not (is_simple and highest_space_order(problem, *lines) == 2):
        message = (
            "an energy needs one real field, its first derivatives, and no constraints or periodic faces"
        )
        yield obstacle(message, forms.rows[0].span, "state `objective residual`")


def _is_plain(functional: Functional, forms: Forms) -> bool:
    is_nested = bool(symbols(functional.integrand) & {other.symbol for other in forms.functionals})
    is_partial = functional.on or functional.within or any(jet.at for jet in jets_in(functional.integrand))
    return functional.kind in ("value", "integral") and not is_nested and not is_partial


def _is_plain_eigenproblem(problem: Problem, forms: Forms) -> bool:
    assert problem.eigenvalue is not None
    eigenvalue: sp.Symbol = problem.eigenvalue.symbol
    mass = partial_derivative(forms.rows[0].residual, eigenvalue)
    in_conditions = eigenvalue in symbols(*(row for condition in forms.conditions for row in condition.rows))
    return jets_in(mass) == [Jet(0)] and eigenvalue not in symbols(mass) and not in_conditions
