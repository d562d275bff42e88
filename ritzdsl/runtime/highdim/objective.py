"""A system's functions at a model, in JAX, for objectives that `jax.grad` can differentiate."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.highdim.energy import nitsche_penalty
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.sampling import Batch, residual_functions
from ritzdsl.runtime.system import Jet, Laplacian, Pointwise, Slot, System


def at_points(
    system: System,
    function: Pointwise,
    model: SparseNetwork,
    batch: Batch,
    eigenvalue: float | jax.Array = 0.0,
) -> jax.Array:
    """(points, rows)."""
    slots = system.slots([function])
    bound, scalars = system.bind(function, slots), jnp.full(system.scalar_count, eigenvalue)
    jets = _jets(model, slots, system.dimension)
    return jax.vmap(lambda x, normal: bound(x, jets(x), normal, scalars))(batch.cloud.points, batch.normals)


def residuals(
    system: System, model: SparseNetwork, batch: Batch, eigenvalue: float | jax.Array = 0.0
) -> tuple[jax.Array, np.ndarray]:
    """(points, rows) of all that holds where the batch lies, and each row's number in the whole system."""
    found, numbers, first = [], list[int](), 0
    for where, function in residual_functions(system):
        rows = at_points(system, function, model, batch, eigenvalue)
        if where == batch.where:
            found.append(rows)
            numbers += range(first, first + rows.shape[1])
        first += rows.shape[1]
    return jnp.hstack(found), np.array(numbers)


def nitsche(system: System, condition: Pointwise, model: SparseNetwork, batch: Batch) -> jax.Array:
    """(points,): the energy density that imposes a condition on the value."""
    slots = (Jet(0), *(Jet(0, (axis,)) for axis in range(system.dimension)))
    densities = [system.bind(term.density, slots) for term in system.energy if term.on is None]
    row, jets = system.bind(condition, slots), _jets(model, slots, system.dimension)

    def density(x: Any, normal: Any, penalty: Any) -> jax.Array:
        across, state = jnp.append(0.0, normal), jets(x)
        fluxes = jax.grad(lambda state: sum(density(x, state, normal)[0] for density in densities))
        flux, conductivity = jax.jvp(lambda state: fluxes(state) @ across, (state,), (across,))
        miss, slope = jax.value_and_grad(lambda state: row(x, state, normal)[0])(state)
        return (penalty * conductivity * miss / slope[0] / 2 - flux) * miss / slope[0]

    return jax.vmap(density)(batch.cloud.points, batch.normals, nitsche_penalty(model, batch.normals))


def _jets(model: SparseNetwork, slots: tuple[Slot, ...], space: int) -> Callable[[jax.Array], jax.Array]:
    def derivative(point: jax.Array, axes: Any) -> jax.Array:
        if not len(axes):
            return model(point)
        direction = jax.nn.one_hot(axes[0], len(point), dtype=point.dtype)
        return jax.jvp(lambda x: derivative(x, axes[1:]), (point,), (direction,))[1]

    def jets(point: jax.Array) -> jax.Array:
        found: dict[Slot, jax.Array] = {}
        plain = [slot for slot in slots if isinstance(slot, Jet)]
        for order in {len(slot.axes) for slot in plain}:  # all of one order share one trace
            alike = [slot for slot in plain if len(slot.axes) == order]
            values = jax.vmap(derivative, (None, 0))(
                point, np.array([slot.axes for slot in alike], dtype=int)
            )
            found |= {slot: values[k, slot.component] for k, slot in enumerate(alike)}
        for slot in slots:
            if isinstance(slot, Laplacian):
                pairs = np.repeat(np.arange(space)[:, None], 2, axis=1)
                found[slot] = jax.vmap(derivative, (None, 0))(point, pairs)[:, slot.component].sum()
        return jnp.array([found[slot] for slot in slots])

    return jets
