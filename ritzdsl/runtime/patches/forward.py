"""The patch network at one point. This file is copied into exported solutions, so it needs only JAX."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def patch_network(weights: Mapping[str, Any], point: jax.Array, material: Any = 0) -> jax.Array:
    """The sum of `c` times the products of shallow sine networks, on the patch that holds the point."""
    frames, families = jnp.asarray(weights["frames"]), jnp.asarray(weights["families"])
    extent = frames[..., 1].max(axis=0) - frames[..., 0].min(axis=0)
    outside = jnp.maximum(frames[..., 0] - point, point - frames[..., 1]).clip(0) / extent
    cost = outside.sum(axis=1) + 1e-11 * (jnp.asarray(weights["materials"]) != material)
    # `argmin` of float64 cannot be lowered inside a caller's float32 program.
    patch = jnp.min(jnp.where(cost == cost.min(), jnp.arange(len(cost)), len(cost)))
    local = 2 * (point - frames[patch, :, 0]) / (frames[patch, :, 1] - frames[patch, :, 0]) - 1

    # Patches differ in size, so each reads a window of `c` as large as the largest, less what lies beyond it.
    products, places, used = jnp.ones(()), jnp.zeros((), int), jnp.ones((), bool)
    for axis, family in enumerate(families[patch]):
        frequencies, phases, mix, size = (
            jnp.asarray(weights[name])[family] for name in ("frequencies", "phases", "mix", "sizes")
        )
        rank = np.arange(weights["window"].shape[axis])
        products = products[..., None] * (jnp.sin(frequencies * local[axis] + phases) @ mix)[rank]
        places, used = places[..., None] * size + rank, used[..., None] & (rank < size)
    rows = jnp.asarray(weights["starts"])[patch] + jnp.where(used, places, 0)
    return jnp.tensordot(products, jnp.asarray(weights["c"])[rows], products.ndim)
