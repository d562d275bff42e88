"""Whole solves with four or more axes, from the text, and what their verifier makes of wrong answers."""

import math
from dataclasses import replace

import jax
import numpy as np
import pytest

from ritzdsl.compiler import analyse, generate
from ritzdsl.errors import RitzError
from ritzdsl.runtime.highdim.cloud import Cloud
from ritzdsl.runtime.highdim.energy import minimise_energy
from ritzdsl.runtime.highdim.fitting import measured, newton
from ritzdsl.runtime.highdim.growth import Growth
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.products import Modulated
from ritzdsl.runtime.highdim.sampling import Batch, Sampler
from ritzdsl.runtime.highdim.terms import complete
from ritzdsl.runtime.highdim.trained import Composite, Separable
from ritzdsl.runtime.highdim.verify import judge
from ritzdsl.runtime.outcome import Run

CUBE = "domain x in [0, 1]^4\n"


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def module(text):
    names = {"__name__": "generated"}
    exec(generate(analyse(text)), names)
    return names


def made_from(w, operator="-lap(@)", conditions="on boundary: u = w", head=CUBE):
    """A problem whose solution is `w`."""
    equation = f"equation {operator.replace('@', 'u')} = {operator.replace('@', 'w')}"
    return f"{head}field u\nlet w = {w}\n{equation}\n{conditions}\nexact u = w\n"


def solved(text, tolerance, **settings):
    return module(text)["train"](Run(tolerance, **settings))


COUPLED = made_from("exp(x[1] * x[2] / 2) + x[3] * sin(x[4])")
SOLVABLE = {
    "Robin data on a tiny ball away from the origin": made_from(
        "300 + x[1] * x[2] / 1e-12 + sin(x[3] / 1e-6)",
        "-div((100 + 1e7 * x[4]) * grad(@))",
        "on boundary: dn(u) + 1e6 * u = dn(w) + 1e6 * w",
        "domain x[4] in ball((1e-6, 2e-6, 0, -1e-6), 1e-6)\n",
    ),
    "a terminal value": made_from(
        "exp(1 - t) * dot(x, x)",
        "diff(@, t) + sum(x[i]^2 * hess(@)[i, i] for i in 1..4) / 10 - @ / 20",
        "on boundary: u = w\non t = 1: u = w",
        "domain x in [50, 150]^4\ntime t in [0, 1]\n",
    ),
    "four parameters on an interval": made_from(
        "a * x^2 + b * c * sin(x) + d",
        "-diff(@, x, 2) + a * @",
        "on x = 0: u = w\non x = 1: dn(u) = dn(w)",
        "domain x in [0, 1]\nparameter a in [1, 2]\nparameter b in [0, 5]\n"
        "parameter c in [1, 2]\nparameter d in [0, 1]\n",
    ),
    "a level fixed by an integral": made_from(
        "cos(pi * x[1]) + x[2] * x[3]",
        conditions="on boundary: dn(u) = dn(w)\nconstraint integral(u) = 1 / 4",
    ),
    "periodic faces": made_from(
        "sin(2 * pi * x) + y * z",
        head="domain x in [0, 1], y in [0, 1], z in [0, 1], s in [0, 1]\nperiodic x\n",
    ),
    "an energy with values on the boundary": COUPLED + "objective ritz\n",
}


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_tolerance_is_met_and_the_estimate_covers_the_error(name):
    outcome = solved(SOLVABLE[name], 1e-5)
    assert outcome.status == "converged"
    assert outcome.true_errors["u"] <= max(2 * outcome.estimated_error, 1e-12)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (
            made_from(
                "log(2 + dot(x, x))",
                "-lap(@) + dot(grad(@), grad(@)) + @",
                head="domain x[10] in ball(zeros(10), 1)\n",
            ),
            Composite,
        ),
        (made_from("prod(sin(pi * x[i]) for i in 1..6)", head="domain x in [0, 1]^6\n"), Separable),
    ],
)
def test_inner_weights_are_trained_where_products_would_be_too_many(text, kind):
    outcome = solved(text, 1e-5)
    assert outcome.status == "converged" and outcome.true_errors["u"] < 1e-5
    units = [block.envelope if isinstance(block, Modulated) else block for block in outcome.model.blocks]
    assert any(isinstance(unit, kind) for unit in units)


def test_repeated_eigenvalues_have_orthonormal_modes():
    text = "domain x in [0, 2]^4\nfield u\neigenvalue k[3]\nequation -lap(u) = k * u\non boundary: u = 0\n"
    outcome = solved(text, 1e-5)
    assert outcome.status == "converged"
    found = [outcome.values[f"k[{n}]"].value for n in (1, 2, 3)]
    np.testing.assert_allclose(found, np.array([4, 7, 7]) * math.pi**2 / 4, rtol=1e-5)
    rule = analyse(text).problem.domain.quadrature(11)
    modes = outcome.model.derivatives(rule.points, [()])[:, 0]
    np.testing.assert_allclose(modes.T @ (rule.weights[:, None] * modes), np.eye(3), atol=1e-5)
    assert modes[:, 0].min() > 0


def test_the_ground_state_of_a_ball():
    head = "domain x[5] in ball(zeros(5), 1)\nfield u\neigenvalue k\n"
    outcome = solved(head + "equation -lap(u) = k * u\non boundary: u = 0\n", 1e-6)
    root = math.sqrt(outcome.values["k[1]"].value)
    assert outcome.status == "converged" and 4 < root < 5
    assert math.tan(root) == pytest.approx(root, rel=1e-5)  # the zeros of the Bessel function of order 3/2


def test_a_mode_in_a_second_well_is_not_silently_skipped():
    potential = "8 * min(sum((x[i] - 1.3)^2 for i in 1..4), 0.3 + sum((x[i] + 1.3)^2 for i in 1..4))"
    head = "domain x in [-3, 3]^4\nfield u\neigenvalue k[2]\non boundary: u = 0\n"
    outcome = solved(f"{head}equation -lap(u) + {potential} * u = k * u\n", 1e-2)
    assert outcome.status == "not_converged" and "second well" in outcome.diagnosis.why


@pytest.mark.parametrize("condition", ["u = w", "dn(u) + 2 * u = dn(w) + 2 * w"])
def test_the_energy_is_what_objective_ritz_minimises(condition):
    text = made_from("exp(x[1] * x[2]) + sin(3 * x[3]) * x[4]", "-lap(@) + @", f"on boundary: {condition}")
    names = module(text + "objective ritz\n")
    system, domain = names["SYSTEM"], names["SYSTEM"].domain
    training = Growth(system, Run())
    coarse = training.start()
    coarse = coarse.with_blocks([coarse.blocks[0].over(complete(np.ones(4, dtype=bool), 15, 3))])
    fit = newton(training.assembly, measured(training.assembly, coarse, training.sample(15)))
    rules = {None: domain.quadrature(6), system.conditions[0].where: domain.boundary_quadrature(6)}
    exact_rule = [
        Batch(
            where, Cloud(r.points, system.bounds), r.normals if where else 0 * r.points, r.weights, r.weights
        )
        for where, r in rules.items()
    ]
    energy = jax.jit(jax.value_and_grad(lambda model: names["objective"](model, exact_rule)))
    (least, flat), (other, steep) = energy(minimise_energy(training, fit)), energy(fit.model)
    assert least < other
    assert np.linalg.norm(flat.c) < 0.02 * np.linalg.norm(steep.c)


@pytest.fixture(scope="module")
def coupled():
    with jax.enable_x64(True):
        names = module(COUPLED)
        return names, names["train"](Run(1e-6))


def test_the_generated_objective_vanishes_at_the_solution_and_has_a_gradient(coupled):
    names, outcome = coupled
    sample = Sampler.plain(names["SYSTEM"])(64, np.random.default_rng(0))
    objective = jax.jit(lambda model: names["objective"](model, sample))
    start = names["initial_model"]()
    value, gradient = jax.value_and_grad(objective)(start)
    step = 1e-6 * np.random.default_rng(1).normal(size=len(start.c))
    difference = objective(start.moved(step)) - objective(start.moved(-step))
    np.testing.assert_allclose(difference, 2 * gradient.c @ step, rtol=1e-6)
    assert objective(outcome.model) < 1e-10 * value


def test_a_seed_repeats_and_a_saved_result_is_a_start(coupled):
    names, outcome = coupled
    np.testing.assert_array_equal(names["train"](Run(1e-6)).model.c, outcome.model.c)
    again = names["train"](Run(1e-6, seed=1, start=SparseNetwork.from_arrays(outcome.model.arrays(), None)))
    assert again.status == "converged" and len(again.history) == 2 < len(outcome.history)


@pytest.mark.parametrize("term", [(0, 0, 0, 0), (1, 0, 1, 0), (3, 2, 2, 1), (0, 0, 20, 0)])
def test_a_planted_error_is_found(coupled, term):
    names, outcome = coupled
    planted = outcome.model.blocks[0].over(np.array([term]), np.array([1e-4]))
    judged = judge(names["SYSTEM"], Run(1e-5), outcome.model.with_blocks([*outcome.model.blocks, planted]))
    assert judged.status == "not_converged"
    assert judged.estimated_error > 0.7 * judged.true_errors["u"] > 1e-5


HIDDEN = {
    "a source between the points": "-lap(u) = 1e12 * exp(-1e6 * sum((x[i] - 0.37)^2 for i in 1..4))",
    "a thin oblique sheet": "-lap(u) = 1e6 * exp(-1e12 * (x[1] + x[2] - x[3] - 0.4)^2)",
    "a small block of source": "-lap(u) = (if norm(x - (0.3, 0.3, 0.6, 0.6)) < 0.01 then 1e8 else 0)",
    "a resonance": "lap(u) + 4 * pi^2 * (1 - 1e-9) * (u - x[1]) = 1e-8",
    "a trap": "-0.005 * lap(u) + sum((x[i] - 0.5) * grad(u)[i] for i in 1..4) = x[1] - 0.5 + 1e-9",
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_tiny_sampled_residual_is_not_believed(coupled, name):
    """The first coordinate is far from solving each of these, though it nearly fits at random points."""
    system = module(f"{CUBE}field u\nequation {HIDDEN[name]}\non boundary: u = x[1]\n")["SYSTEM"]
    model = coupled[1].model
    line = model.blocks[0].over(np.array([[0, 0, 0, 0], [1, 0, 0, 0]]), np.array([0.5, 12**-0.5]))
    assert judge(system, Run(1e-3, time_limit=5), model.with_blocks([line])).status == "not_converged"
    harmless = module(f"{CUBE}field u\nequation -lap(u) = 0\non boundary: u = x[1]\n")["SYSTEM"]
    assert judge(harmless, Run(1e-8), model.with_blocks([line])).status == "converged"


def test_an_interruption_keeps_the_best_so_far():
    run = Run(1e-10)
    run.on_step = lambda step: run.interrupted.set()
    outcome = module(COUPLED)["train"](run)
    assert outcome.status == "not_converged" and "interrupted" in outcome.diagnosis.why
    assert outcome.true_errors["u"] < outcome.estimated_error < 1e-2


def test_numbers_that_are_not_finite_end_in_a_diagnosis():
    names = module(COUPLED)
    system = names["SYSTEM"]
    equation = replace(system.equations[0], residual=lambda u, lap_u: lap_u + jax.numpy.log(-1 - u**2))
    names["SYSTEM"] = replace(system, equations=(equation,))
    outcome = names["train"](Run())
    assert outcome.status == "not_converged" and "finite" in outcome.diagnosis.why


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("equation -div((if x[1] < 0.5 then 1 else 9) * grad(u)) = 1", "jump"),
        ("equation -lap(u) = delta(x[1] - 0.5)", "delta"),
        ("equation -lap(u) = 1 + integral(u)", "own point"),
        ("unknown a = 1\nconstraint integral(u) = 1\nequation -lap(u) = a", "unknowns"),
    ],
)
def test_what_one_smooth_network_cannot_do_is_refused(text, cause):
    with pytest.raises(RitzError, match=cause):
        analyse(f"{CUBE}field u\n{text}\non boundary: u = 0\n")
