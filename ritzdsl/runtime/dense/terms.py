"""An objective as weighted sums over fixed points, which `jax.grad` differentiates a few points at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.devices import spread
from ritzdsl.runtime.kernel import QUICK_COMPILE
from ritzdsl.runtime.system import Slot

# (point, jets, normal, scalars) -> rows, as `System.bind` makes them.
Bound = Callable[..., jax.Array]

# A stream of this many numbers stays in the CPU's cache, which makes a gradient twice as fast.
_CPU_STREAM, _ACCELERATOR_STREAM = 1 << 13, 1 << 24


# For what runs only a few times, or spends its time in sines: optimising it takes longer than it saves.
quick_jit = partial(jax.jit, compiler_options=QUICK_COMPILE)


class Points(eqx.Module):
    points: Any  # (n, axes)
    normals: Any  # (n, space)
    weights: Any  # (n,)
    blend: Any  # (n, nodes): interpolates the scalars, which are known at some times and parameters

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Any) -> "Points":
        return jax.tree.map(lambda array: array[which], self)

    def chunks(self, most: int, multiple: int = 1) -> "Points":
        """Equal chunks along a new first axis, a `multiple` of them, filled up with points of no weight."""
        count = -(-len(self) // (most * multiple)) * multiple
        places = np.arange(count * -(-len(self) // count)).reshape(count, -1)
        chunks = self[np.minimum(places, len(self) - 1)]
        return Points(chunks.points, chunks.normals, chunks.weights * (places < len(self)), chunks.blend)


Summand = Callable[[Any, Points], Any]


class Term(eqx.Module):
    """The weighted sum over some points of a function's rows, or of their squares."""

    at: Points
    function: Bound = eqx.field(static=True)
    slots: tuple[Slot, ...] = eqx.field(static=True)
    squared: bool = eqx.field(static=True)

    def rows(self, model: DenseNetwork, scalars: jax.Array) -> jax.Array:
        """(points, rows): the function at every point."""
        rows = jax.lax.map(partial(self.rows_at, model, scalars), self.at.chunks(chunk_size(model)))
        return rows.reshape(-1, rows.shape[-1])[: len(self.at)]

    def rows_at(self, model: DenseNetwork, scalars: jax.Array, at: Points) -> jax.Array:
        jets = model.jets(at.points, self.slots)
        return jax.vmap(self.function)(at.points, jets, at.normals, at.blend @ scalars)

    def _sum(self, variables: tuple[DenseNetwork, jax.Array], at: Points) -> jax.Array:
        rows = self.rows_at(*variables, at)
        return jnp.sum(at.weights[:, None] * (rows**2 if self.squared else rows))


def chunk_size(model: DenseNetwork) -> int:
    stream = _CPU_STREAM if jax.default_backend() == "cpu" else _ACCELERATOR_STREAM
    return max(32, stream // model.unit_count)


def sums(terms: Sequence[Term], model: DenseNetwork, scalars: jax.Array) -> jax.Array:
    """Each term's value. They are gathered from the devices together, in one message."""
    chunks = tuple(term.at.chunks(chunk_size(model), jax.device_count()) for term in terms)
    return _chunked_sums(tuple(partial(Term._sum, term) for term in terms), (model, scalars), chunks)


def _accumulate(functions: Sequence[Summand], variables: Any, chunks: Sequence[Points], zero: Any) -> Any:
    """Each function's sum over its chunks, stacked."""

    def summed(function: Summand, variables: Any, zero: Any, own: Points) -> Any:
        if len(own) == 1:
            return function(variables, own[0])
        return jax.lax.scan(
            lambda sums, at: (jax.tree.map(jnp.add, sums, function(variables, at)), None), zero, own
        )[0]

    def on_one_device(shared: Any, own: Sequence[Points]) -> Any:
        variables, zero = shared
        found = [summed(function, variables, zero, at) for function, at in zip(functions, own, strict=True)]
        return jax.tree.map(lambda *parts: jnp.stack(parts), *found)

    return spread(on_one_device, summed=True)((variables, zero), chunks)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _chunked_sums(functions: Sequence[Summand], variables: Any, chunks: Sequence[Points]) -> jax.Array:
    """Sums whose gradients are gathered in the same pass, so no chunk's activations are ever stored."""
    return _accumulate(functions, variables, chunks, jnp.zeros(()))


def _sums_and_gradients(functions: Sequence[Summand], variables: Any, chunks: Sequence[Points]) -> Any:
    zero = jnp.zeros(()), jax.tree.map(jnp.zeros_like, variables)
    return _accumulate([jax.value_and_grad(function) for function in functions], variables, chunks, zero)


def _pulled_back(_: Sequence[Summand], gradients: Any, weights: jax.Array) -> Any:
    return jax.tree.map(lambda parts: jnp.tensordot(weights, parts, 1), gradients), None


_chunked_sums.defvjp(_sums_and_gradients, _pulled_back)
