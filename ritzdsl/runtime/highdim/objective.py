"""A system's functions at a model, in JAX, for objectives that `jax.grad` can differentiate."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.highdim.energy import nitsche_penalty
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.sampling import Batch, residual_functions
from ritzdsl.runtime.objective import jets_of
from ritzdsl.runtime.system import Jet, Pointwise, System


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
    jets = jets_of(model, slots, system.dimension)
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
    row, jets = system.bind(condition, slots), jets_of(model, slots, system.dimension)

    def density(x: Any, normal: Any, penalty: Any) -> jax.Array:
        across, state = jnp.append(0.0, normal), jets(x)
        fluxes = jax.grad(lambda state: sum(density(x, state, normal)[0] for density in densities))
        flux, conductivity = jax.jvp(lambda state: fluxes(state) @ across, (state,), (across,))
        miss, slope = jax.value_and_grad(lambda state: row(x, state, normal)[0])(state)
        return (penalty * conductivity * miss / slope[0] / 2 - flux) * miss / slope[0]

    return jax.vmap(density)(batch.cloud.points, batch.normals, nitsche_penalty(model, batch.normals))
