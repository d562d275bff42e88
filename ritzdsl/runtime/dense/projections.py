"""The two Euclidean projections that keep a network in its class."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from ritzdsl.runtime.dense.network import DenseNetwork


def distance(inner: Any, start: Any) -> jax.Array:
    return jnp.sqrt(sum(jax.tree.leaves(jax.tree.map(lambda a, b: jnp.sum((a - b) ** 2), inner, start))))


def project_inner(model: DenseNetwork, start: DenseNetwork, eta: float) -> DenseNetwork:
    """The inner weights of all the sub-networks together, onto the l2 ball of radius eta around the start."""
    length = distance(model.inner, start.inner)
    share = jnp.where(length > eta, eta / length, 1.0)
    inner = jax.tree.map(lambda now, first: first + share * (now - first), model.inner, start.inner)
    return eqx.tree_at(lambda m: m.inner, model, inner)


def project_outer(model: DenseNetwork, zeta: float) -> DenseNetwork:
    """c onto the l1 ball of radius zeta: all magnitudes shrink by the one amount that makes them fit."""
    magnitudes = jnp.sort(jnp.abs(model.c).ravel(), descending=True)
    shrink = jnp.max((jnp.cumsum(magnitudes) - zeta) / jnp.arange(1, model.c.size + 1), initial=0.0)
    return eqx.tree_at(lambda m: m.c, model, jnp.sign(model.c) * jnp.maximum(jnp.abs(model.c) - shrink, 0.0))
