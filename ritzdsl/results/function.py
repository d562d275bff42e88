"""A network as a JAX function of named coordinates. A standalone export carries a copy of this code."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from ritzdsl.results.columns import gather, grouped, scatter


def in_float64(function: Callable[[jax.Array], jax.Array]) -> Callable[[jax.Array], jax.Array]:
    """`function` of a vector, computed in float64 and returned in the vector's own precision."""

    # Large output weights cancel, which float32 cannot follow. `vmap` and `grad` may do their work after
    # the `with` block has ended, so each gets a rule that enters it again.
    def widened(inner: Callable[[jax.Array], jax.Array]) -> Callable[[jax.Array], jax.Array]:
        @jax.custom_batching.custom_vmap
        def wide(point: jax.Array) -> jax.Array:
            with jax.enable_x64(True):
                return inner(point.astype(jnp.float64)).astype(point.dtype)

        wide.def_vmap(lambda size, batched, points: (widened(jax.vmap(inner))(points), True))
        return wide

    precise = jax.custom_jvp(lambda point: widened(function)(point))
    precise.defjvp(lambda at, along: (precise(*at), in_float64(jax.jacfwd(function))(*at) @ along[0]))
    return precise


def by_name(
    network: Callable[[jax.Array], jax.Array], names: Sequence[str], outputs: Mapping[str, int]
) -> Callable[..., dict[str, jax.Array]]:
    """A function of the coordinates, by name or in order, that broadcasts and returns every field."""
    at_points = jax.jit(jnp.vectorize(in_float64(network), signature="(a)->(o)"))
    order = list(grouped(names))

    def fields(*values: Any, **named: Any) -> dict[str, jax.Array]:
        given = dict(zip(order, values, strict=False), **named)
        columns = scatter(given, names, jnp)
        if len(given) != len(values) + len(named) or set(columns) != set(names):
            raise TypeError(f"give each of {', '.join(order)} once")
        coordinates = jnp.broadcast_arrays(*(jnp.asarray(columns[name]) * 1.0 for name in names))
        found = at_points(jnp.stack(coordinates, axis=-1))
        return gather({name: found[..., place] for name, place in outputs.items()}, jnp)

    return fields
