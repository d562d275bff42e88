"""Nitsche's boundary terms, which impose essential conditions on an energy and keep its minimiser."""

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.dense.scales import Scales
from ritzdsl.runtime.dense.terms import Bound
from ritzdsl.runtime.system import Condition, Jet, Slot, System


def nitsche_density(
    system: System, condition: Condition, scales: Scales, gamma: float
) -> tuple[Bound, tuple[Slot, ...]]:
    """The density `-load . defect + penalty |defect|^2 / 2`, and the slots that it reads.

    The defect is how far the values are from meeting the condition, and the load is the flux through the
    boundary. At order four the normal slopes have a defect too, whose load is the moment.
    """
    count, space = system.component_count, system.dimension
    carried = [(one, np.array(one.tests)) for one in system.equations if one.flux]
    bends = any(one.moment for one, _ in carried)
    orders = [(), *([(axis,) for axis in range(space)] if bends else [])]
    own = tuple(Jet(component, axes) for axes in orders for component in range(count))
    functions = [condition.residual, *(f for one, _ in carried for f in (one.flux, one.moment) if f)]
    slots = tuple(dict.fromkeys((*own, *system.slots(functions))))
    residual = system.bind(condition.residual, slots)
    steepness = gamma / np.diff(system.bounds[:space]).min()
    second, fourth = scales.stiffness[2], scales.stiffness[4]
    penalty = np.stack([second * steepness + fourth * steepness**3 / 100, fourth * steepness])

    def defect(point: jax.Array, jets: jax.Array, normal: jax.Array, scalars: jax.Array) -> jax.Array:
        """(2, components): of the values, and of their normal slopes."""
        slopes = jax.jacfwd(residual, argnums=1)(point, jets, normal, scalars)[:, : len(own)]
        slopes = slopes.reshape(-1, len(orders), count)
        along_normal = jnp.einsum("rac,a->rc", slopes[:, 1:], normal) if bends else 0 * slopes[:, 0]
        directions = jnp.stack([slopes[:, 0], along_normal], axis=1)
        lengths = jnp.sum(directions**2, axis=(1, 2))
        steps = residual(point, jets, normal, scalars) / jnp.where(lengths > 0, lengths, 1.0)
        return jnp.einsum("r,rkc->kc", steps, directions)

    def density(point: jax.Array, jets: jax.Array, normal: jax.Array, scalars: jax.Array) -> jax.Array:
        arguments = point, jets, normal, scalars
        off = defect(*arguments)
        total = jnp.sum(penalty * off**2) / 2
        for equation, tests in carried:
            assert equation.flux
            flux = system.bind(equation.flux, slots)(*arguments).reshape(-1, space)
            total -= flux @ normal @ off[0, tests]
            if equation.moment:
                load = system.bind(equation.moment, slots)(*arguments).reshape(-1, space, space) @ normal
                total -= load @ normal @ off[1, tests]
                total -= jnp.sum(load * tangential(*arguments)[tests])
        return total[None]

    def tangential(point: jax.Array, jets: jax.Array, normal: jax.Array, scalars: jax.Array) -> jax.Array:
        """(components, space): the gradient along the boundary of the values' defect."""
        by_point, by_jets = jax.jacfwd(lambda p, j: defect(p, j, normal, scalars)[0], argnums=(0, 1))(
            point, jets
        )
        gradient = by_point[:, :space] + by_jets[:, :count] @ jets[count : len(own)].reshape(space, count).T
        return gradient - jnp.outer(gradient @ normal, normal)

    return density, slots
