"""The generated loop against the algorithm as published, written here with no part of the package."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.flatten_util import ravel_pytree
from scipy.optimize import brentq

import ritzdsl
from ritzdsl.runtime.dense.network import DenseNetwork, Frame
from ritzdsl.runtime.dense.projections import project_outer

NEUMANN = """
domain x in [0, 2], y in [0, 1]
field u
equation -lap(u) + 3 * u = 10 * cos(x + y)
on boundary: dn(u) = x * y
objective ritz
network pnn(subnets = 3, width = 4, depth = 3, init = 0.8)
sample uniform(interior = 1500, boundary = 40)
"""


def onto_l1_ball(c, radius):
    if np.abs(c).sum() <= radius:
        return c
    shrink = brentq(lambda s: np.maximum(np.abs(c) - s, 0).sum() - radius, 0, np.abs(c).max(), xtol=1e-16)
    return np.sign(c) * np.maximum(np.abs(c) - shrink, 0)


def reference_steps(inner, inside, around, rate, eta, zeta):
    start, unravel = ravel_pytree(inner)

    def u(theta, c, point):
        def subnet(layers):
            hidden = point
            for weights, biases in layers[:-1]:
                hidden = jnp.tanh(weights @ hidden + biases)
            return (layers[-1][0] @ hidden + layers[-1][1])[0]

        return c @ jax.vmap(subnet)(unravel(theta))

    def energy(theta, c):
        values, slopes = jax.vmap(jax.value_and_grad(u, 2), (None, None, 0))(theta, c, inside)
        density = (slopes**2).sum(1) / 2 + 3 * values**2 / 2 - 10 * jnp.cos(inside.sum(1)) * values
        return 2 * density.mean() - 6 * jnp.mean(
            around.prod(1) * jax.vmap(u, (None, None, 0))(theta, c, around)
        )

    theta, c, gradient = start, np.zeros(3), jax.jit(jax.value_and_grad(energy, (0, 1)))
    while True:
        value, (by_theta, by_c) = jax.device_get(gradient(theta, c))
        moved = theta - rate * by_theta - start
        theta = start + moved * min(1, eta / max(np.linalg.norm(moved), 1e-300))
        c = onto_l1_ball(c - rate * by_c, zeta)
        yield value, theta, c


@pytest.mark.parametrize(("eta", "zeta"), [(0.02, 50), (50, 0.3)])
def test_every_step_matches_the_reference_and_stays_in_both_balls(generated, eta, zeta):
    module = generated(f"{NEUMANN}train pgd(steps = 1, rate = 0.02, eta = {eta}, zeta = {zeta})")
    setting = module.discretise(4)
    model = start = setting.model
    points = setting.sample.interior.points, setting.sample.faces["sides"].points
    reference, first = reference_steps(start.inner, *points, 0.02, eta, zeta), ravel_pytree(start.inner)[0]
    energies, distances, norms = [], [], []
    for _, (value, theta, c) in zip(range(30), reference, strict=False):
        model, (found,) = module.descend(model, start, setting.terms, 0.02)
        np.testing.assert_allclose(found, value, atol=1e-12)
        np.testing.assert_allclose(ravel_pytree(model.inner)[0], theta, atol=1e-12)
        np.testing.assert_allclose(model.c[0], c, atol=1e-12)
        energies.append(float(found))
        distances.append(np.linalg.norm(ravel_pytree(model.inner)[0] - first))
        norms.append(np.abs(model.c).sum())
    assert distances[0] == 0 < norms[0], "the first step moves only c"
    shares = sorted([max(distances) / eta, max(norms) / zeta])
    assert shares[0] < 0.5
    assert shares[1] == pytest.approx(1, abs=1e-12), "one constraint is active, and is never exceeded"
    assert np.all(np.diff(energies) < 0)


@settings(max_examples=25)
@given(st.lists(st.floats(-5, 5), min_size=6, max_size=6), st.floats(0.01, 20))
def test_the_l1_projection_is_the_nearest_point(c, zeta):
    model = DenseNetwork((), np.array([c]), np.zeros(0), Frame.plain([(0, 1)], 1), "tanh")
    np.testing.assert_allclose(project_outer(model, zeta).c[0], onto_l1_ball(np.array(c), zeta), atol=1e-12)


def test_the_default_network_is_the_papers():
    code = ritzdsl.compile(text=NEUMANN.split("network")[0] + "train pgd").code
    assert "width=8, depth=4" in code
    assert code.count("jax.lax.scan(") == 1


def test_the_measured_rate_descends_and_the_bound_holds():
    solution = ritzdsl.solve(
        text="""
        domain x in [0, 1]
        field u
        let w = sin(2 * x)
        equation -diff((2 + x) * u_x, x) + 4 * u = -diff((2 + x) * diff(w, x), x) + 4 * w
        on boundary: 7 * dn(u) = 7 * dn(w)
        report squared = integral((2 + x) * diff(u - w, x)^2 + 4 * (u - w)^2)
        network pnn(subnets = 4, width = 4, depth = 3)
        train pgd(steps = 1000)
        """
    )
    details, error = solution.outcome.details, solution.values["squared"] ** 0.5
    assert solution.status == "finished"
    assert np.all(np.diff([step.objective for step in solution.outcome.history]) < 0)
    assert error <= details["energy_norm_error_bound"] <= 1.001 * error < 0.5
    # The energy's excess is half the squared error, and the stand-ins split it.
    parts = details["approximation_stand_in"] / 2 + details["optimisation_stand_in"]
    assert parts == pytest.approx(error**2 / 2, rel=1e-4)
    assert details["statistical_stand_in"] < 1e-8


def test_a_rate_that_diverges_is_not_finished():
    outcome = ritzdsl.solve(
        text="""
        domain x in [0, 1]
        field u
        equation -u_xx = 1
        on boundary: u = 0
        network pnn(subnets = 2, width = 2, depth = 2, activation = softplus)
        train pgd(steps = 500, rate = 10, eta = 1e300, zeta = 1e300)
        """
    ).outcome
    assert outcome.status == "not_converged"
    assert "rate" in outcome.diagnosis.remedy
    assert np.isfinite(outcome.model.c).all()
