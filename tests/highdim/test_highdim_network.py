"""The closed-form derivatives of every kind of sub-network, against JAX's."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ritzdsl.runtime.highdim.cloud import Cloud
from ritzdsl.runtime.highdim.network import SparseNetwork, as_limits
from ritzdsl.runtime.highdim.products import Products, orthonormal_mix
from ritzdsl.runtime.highdim.terms import Terms, complete, neighbours
from ritzdsl.runtime.highdim.trained import Composite, Separable
from ritzdsl.runtime.units import gauss, sines

BOUNDS = np.array([[0.0, 1.0], [-2.0, 1.0], [3.0, 3.5], [0.0, 2.0]])
WANTED = [(), (0,), (3,), (1, 1), (0, 2), (2, 2, 2), (0, 1, 1)]
FAMILY = sines(16, 0)
RNG = np.random.default_rng(0)
POINTS = RNG.uniform(*BOUNDS.T, size=(5, 4))
MEMBERS = complete(np.ones(4, dtype=bool), 70, 8)
MIX = orthonormal_mix(FAMILY, RNG.uniform(0.5, 1, (4, 40)))
SEPARABLE = Separable(RNG.normal(size=5), RNG.normal(size=(3, 5)), FAMILY, 0)
COMPOSITE = Composite(RNG.normal(size=6), 0.05 * RNG.normal(size=(4, 3)), FAMILY, 0)
PRODUCTS = Products(RNG.normal(size=len(MEMBERS)), MIX, None, Terms(MEMBERS), FAMILY, 0)
BLOCKS = {
    "separable": SEPARABLE,
    "composite": COMPOSITE,
    "products": PRODUCTS,
    "enveloped": replace(PRODUCTS, envelope=SEPARABLE),
}


def network_of(*blocks):
    return SparseNetwork(blocks, as_limits(BOUNDS))


@pytest.mark.parametrize("kind", BLOCKS)
def test_derivatives_equal_autodiff(kind):
    model = network_of(BLOCKS[kind])

    def derivative(point, axes):
        if not axes:
            return model(point)
        return jax.jvp(lambda x: derivative(x, axes[1:]), (point,), (jnp.eye(4)[axes[0]],))[1]

    with jax.enable_x64(True):
        expected = jax.jit(lambda point: jnp.stack([derivative(point, axes) for axes in WANTED]))(POINTS[0])
    np.testing.assert_allclose(model.derivatives(POINTS, WANTED)[0], expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("kind", BLOCKS)
def test_columns_are_the_operators_slope_by_every_weight(kind):
    block, cloud, rng = BLOCKS[kind], Cloud(POINTS, BOUNDS), np.random.default_rng(1)
    operator = {axes: rng.normal(size=len(POINTS)) for axes in WANTED}
    step = rng.normal(size=block.c.size + block.inner.size)
    if kind == "composite":
        step[block.c.size :: block.inner.shape[1]] = 0.0  # its biases are not trained

    def applied(length):
        jets = network_of(block).moved(length * step, inner=True).along(cloud, WANTED, 0)
        return (jets * list(operator.values())).sum(axis=0)

    difference = (applied(1e-6) - applied(-1e-6)) / 2e-6
    np.testing.assert_allclose(step @ block.columns(cloud, operator, True), difference, rtol=1e-4)


def test_saved_and_standalone_networks_give_the_same_values():
    model = network_of(*BLOCKS.values(), replace(PRODUCTS, envelope=COMPOSITE, output=1))
    expected = model.derivatives(POINTS, [()])[:, 0]
    loaded = SparseNetwork.from_arrays(model.arrays(), None)
    np.testing.assert_array_equal(loaded.derivatives(POINTS, [()])[:, 0], expected)
    names = {"jax": jax, "jnp": jnp}
    exec(model.standalone(), names)
    with jax.enable_x64(True):
        found = jax.jit(jax.vmap(lambda point: names["network"](model.arrays(), point)))(POINTS)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_units_are_orthonormal_under_their_weight():
    nodes, weights = gauss(80)
    weights = weights * (1 - nodes**2) ** 4.5
    units = (FAMILY.table(nodes, 0)[0] @ orthonormal_mix(FAMILY, (1 - nodes[None] ** 2) ** 4.5)[0])[:, :10]
    np.testing.assert_allclose(units.T @ (weights[:, None] * units) / weights.sum(), np.eye(10), atol=1e-8)


def test_neighbours_step_over_gaps_and_stay_on_their_axes():
    axes = np.array([True, False, True])
    found = neighbours(np.array([[2, 0, 0]]), np.ones(1), axes, 5, 5, np.random.default_rng(0))
    assert sorted(map(tuple, found.tolist())) == [(1, 0, 0), (2, 0, 1), (2, 0, 2), (3, 0, 0), (4, 0, 0)]
