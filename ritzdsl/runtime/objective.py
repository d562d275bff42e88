"""A system's functions at any model, in JAX, for objectives that `jax.grad` can differentiate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.geometry import Measure, Part
from ritzdsl.runtime.system import Jet, Laplacian, Pointwise, Slot, System

Network = Callable[[jax.Array], jax.Array]


@dataclass(frozen=True)
class Points:
    """Random points over all the axes, at which a system's functions are evaluated."""

    system: System
    count: int = 1024
    seed: int = 0
    scalars: np.ndarray | None = None  # the unknowns, then the functionals; zero unless given

    def integral(self, density: Pointwise, model: Network, on: Part | None = None) -> jax.Array:
        weights, rows = self._rows(density, model, on)
        return weights @ rows[:, 0]

    def mean_square(self, residual: Pointwise, model: Network, on: Part | str | None = None) -> jax.Array:
        weights, rows = self._rows(residual, model, on)
        return weights @ jnp.sum(rows**2, axis=1) / (weights.sum() or 1.0)

    def _rows(
        self, function: Pointwise, model: Network, on: Part | str | None
    ) -> tuple[np.ndarray, jax.Array]:
        system, space = self.system, self._in_space(None if isinstance(on, str) else on)
        low, high = system.bounds[system.dimension :].T
        later = np.random.default_rng(self.seed).uniform(low, high, (len(space), len(low)))
        if isinstance(on, str):
            later[:, 0] = low[0] if on == "first" else high[0]
        slots = system.slots([function])
        bound, jets = system.bind(function, slots), jets_of(model, slots, system.dimension)
        scalars = np.zeros(system.scalar_count) if self.scalars is None else self.scalars
        normals = np.zeros_like(space.points) if space.normals is None else space.normals
        rows = jax.vmap(lambda x, normal: bound(x, jets(x), normal, scalars))
        return space.weights, rows(np.hstack([space.points, later]), normals)

    def _in_space(self, on: Part | None) -> Measure:
        domain = self.system.domain
        if domain is None:
            return Measure(np.zeros((self.count, 0)), np.full(self.count, 1 / self.count))
        if on is None:
            return domain.sample(self.count, self.seed)
        boundary = domain.sample_boundary(self.count, self.seed)
        assert boundary.normals is not None
        return boundary[on.selects(domain, boundary.points, boundary.normals)]


def jets_of(model: Network, slots: tuple[Slot, ...], space: int) -> Callable[[jax.Array], jax.Array]:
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
