"""Pointwise functions of a system and their derivatives, over any number of points with one compile."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.system import Pointwise, Slot, System

# These kernels run for milliseconds, so optimising them costs more than it saves.
QUICK_COMPILE: dict[str, Any] = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):  # later versions have only the emitters that are slower to compile
    QUICK_COMPILE["xla_cpu_use_fusion_emitters"] = False


class Kernel:
    """The rows of `functions`, stacked, with their derivatives by the jets and then by the scalars."""

    def __init__(
        self,
        system: System,
        functions: Sequence[Pointwise],
        slots: tuple[Slot, ...],
        chunk: int = 512,
        gradients: bool = False,
    ) -> None:
        """With `gradients`, the rows are each function's derivatives by the jets instead of its value."""
        self.slots, self.chunk = slots, chunk
        self._edges = np.cumsum(
            [0, len(system.coordinates), len(slots), system.dimension, system.scalar_count]
        )
        self._bound = [system.bind(function, slots) for function in functions]
        self._gradients = gradients
        self._sizes: list[int] = []

    def _linearised(self, packed: jax.Array) -> jax.Array:
        point, jets, normal, scalars = (packed[a:b] for a, b in pairwise(self._edges))

        def rows(state: jax.Array) -> tuple[jax.Array, jax.Array]:
            arguments = point, state[: len(jets)], normal, state[len(jets) :]
            functions = [jax.jacfwd(f, argnums=1) if self._gradients else f for f in self._bound]
            parts = [function(*arguments).ravel() for function in functions]
            self._sizes = [len(part) for part in parts]
            stacked = jnp.concatenate(parts)
            return stacked, stacked

        slopes, values = jax.jacfwd(rows, has_aux=True)(jnp.concatenate([jets, scalars]))
        return jnp.concatenate([values[:, None], slopes], axis=1)

    @cached_property
    def _lowered(self) -> jax.stages.Lowered:
        shape = jax.ShapeDtypeStruct((self.chunk, int(self._edges[-1])), np.float64)
        return jax.jit(jax.vmap(self._linearised)).lower(shape)

    @cached_property
    def _compiled(self) -> jax.stages.Compiled:
        return self._lowered.compile(QUICK_COMPILE)

    @cached_property
    def rows(self) -> list[slice]:
        """Where each function's rows lie."""
        self._lowered  # noqa: B018 (tracing finds the sizes)
        return [slice(a, b) for a, b in pairwise(np.cumsum([0, *self._sizes]).tolist())]

    def __call__(
        self,
        points: np.ndarray,
        jets: np.ndarray | float,
        normals: np.ndarray | float = 0.0,
        scalars: np.ndarray | float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values (..., rows) and slopes (..., rows, slots + scalars). The arguments broadcast."""
        shape = points.shape[:-1]
        count = int(np.prod(shape))
        packed = np.empty((max(1, -(-count // self.chunk)) * self.chunk, self._edges[-1]))
        packed[count:] = 1.0
        shaped = packed[:count].reshape(*shape, self._edges[-1])
        for (a, b), part in zip(pairwise(self._edges), (points, jets, normals, scalars), strict=True):
            shaped[..., a:b] = part
        chunks = [self._compiled(part) for part in packed.reshape(-1, self.chunk, self._edges[-1])]
        both = np.concatenate([np.asarray(chunk) for chunk in chunks])
        both = both[:count].reshape(*shape, *both.shape[1:])
        return both[..., 0], both[..., 1:]
