import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ritzdsl.runtime.dense.network import DenseNetwork, Frame
from ritzdsl.runtime.system import Jet, Laplacian


def random_model(frame, activation="tanh", depth=3):
    model = DenseNetwork.uniform(frame, 0, subnets=3, width=4, depth=depth, activation=activation, init=1.0)
    return eqx.tree_at(lambda m: m.c, model, np.random.default_rng(1).normal(size=model.c.shape))


def exported(model):
    names = {"jax": jax, "jnp": jnp}
    exec(model.standalone(), names)
    return lambda point: names["network"](model.arrays(), point)


AWKWARD = Frame(
    bounds=((0.0, 2.0), (1.0, 4.0)),
    dimension=2,
    origin=(0.0, 1.0),
    unit=(2.0, 3.0),
    offset=(5.0, 0.0),
    size=(2.0, 0.5),
    reads=((True, True), (False, True)),
    periodic=(1,),
)


@pytest.mark.parametrize(
    ("activation", "axes"),
    [("tanh", (0, 1, 1)), ("sin", (1, 1, 1)), ("sigmoid", (0, 1)), ("softplus", (0, 0))],
)
def test_forward_derivatives_equal_autodiff(activation, axes):
    model, points = random_model(AWKWARD, activation), np.random.default_rng(2).uniform(1, 2, (5, 2))
    function = exported(model)
    for axis in axes:
        function = lambda p, f=function, a=axis: jax.jvp(f, (p,), (np.eye(2)[a],))[1]  # noqa: E731
    expected = jax.jit(jax.vmap(function))(points)
    np.testing.assert_allclose(model.derivatives(points, [axes])[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("periodic", [(), (1, 3)])
def test_the_stacked_gradient_and_laplacian_equal_autodiff(periodic):
    frame = dataclasses.replace(Frame.plain([(0.0, 1.0)] * 6, dimension=5), periodic=periodic)
    model, points = random_model(frame), np.random.default_rng(2).uniform(size=(3, 6))
    slots = (Laplacian(0), *(Jet(0, (axis,)) for axis in range(6)))
    jets = jax.jit(lambda m: m.jets(points, slots))(model)
    function = exported(model)
    slopes, curvatures = jax.jit(jax.vmap(lambda p: (jax.jacfwd(function)(p), jax.hessian(function)(p))))(
        points
    )
    np.testing.assert_allclose(jets[:, 0], np.einsum("nii->n", curvatures[:, 0, :5, :5]), atol=1e-11)
    np.testing.assert_allclose(jets[:, 1:], slopes[:, 0], atol=1e-12)


def test_the_network_is_linear_in_c():
    model, points = random_model(AWKWARD), np.random.default_rng(2).uniform(1, 2, (5, 2))
    slots = (Jet(0, (0,)), Jet(1), Laplacian(0), Jet(1, (1,)))
    jets, features = jax.jit(lambda m: (m.jets(points, slots), m.features(points, slots)))(model)
    np.testing.assert_allclose(jets, np.einsum("skn,sk->ns", features, model.c[[0, 1, 0, 1]]), atol=1e-12)


def test_a_sub_network_has_the_stated_number_of_weights_and_starts_at_zero():
    model = DenseNetwork.uniform(Frame.plain([(0, 1)] * 2, 2), 0, 16, 8, 4, "tanh", 0.7)
    inner = np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(model.inner)])
    assert inner.size == 16 * 177
    assert 0.69 < np.abs(inner).max() <= 0.7
    assert not np.any(model.c)


def test_saved_arrays_give_the_same_periodic_function():
    model = random_model(AWKWARD)
    loaded = DenseNetwork.from_arrays(model.arrays(), None)
    assert loaded.frame == model.frame
    np.testing.assert_allclose(
        jax.jit(lambda p: loaded(p))(np.array([0.3, 1.0])), exported(model)(np.array([0.3, 4.0]))
    )
