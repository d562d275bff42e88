"""Pointwise functions of a system and their derivatives, over any number of points with one compile.

Real constants are arguments of the machine code, so a later solve that only changes them compiles nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.interpreter import Program, Step
from ritzdsl.runtime.system import Pointwise, Slot, System

# These kernels run for milliseconds, so optimising them costs more than it saves.
QUICK_COMPILE: dict[str, Any] = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):  # later versions have only the emitters that are slower to compile
    QUICK_COMPILE["xla_cpu_use_fusion_emitters"] = False

KEPT_KERNELS = 64


class Reals(NamedTuple):
    """A function's real constants. The single numbers travel as one array, which is quicker to pass."""

    numbers: Any
    arrays: tuple[Any, ...]


@dataclass(frozen=True)
class Formula:
    """A traced function without its real constants: all that its machine code depends on."""

    arguments: tuple[int | tuple[int, ...], ...]  # where each lies in a point's packed row
    steps: tuple[Step, ...]
    results: tuple[int, ...]
    numbers: tuple[int, ...]  # the places of the real constants among the values
    arrays: tuple[int, ...]
    others: tuple[tuple[int, np.dtype, tuple[int, ...], bytes], ...]  # indices and truth values

    @staticmethod
    def of(program: Program, arguments: Sequence[np.ndarray]) -> tuple["Formula", Reals]:
        constants = {place: value[..., 0] for place, value in program.constants.items()}
        real = {place: value for place, value in constants.items() if value.dtype == float}
        numbers = {place: value for place, value in real.items() if not value.ndim}
        arrays = {place: value for place, value in real.items() if value.ndim}
        formula = Formula(
            tuple(tuple(place.tolist()) if place.ndim else int(place) for place in arguments),
            tuple(program.steps),
            tuple(program.results),
            tuple(numbers),
            tuple(arrays),
            tuple((k, c.dtype, c.shape, c.tobytes()) for k, c in constants.items() if k not in real),
        )
        return formula, Reals(np.array(list(numbers.values()), float), tuple(arrays.values()))

    def __call__(self, row: Sequence[jax.Array], reals: Reals) -> jax.Array:
        values: dict[int, Any] = {
            k: row[place] if isinstance(place, int) else jnp.stack([row[entry] for entry in place])
            for k, place in enumerate(self.arguments)
        }
        values |= zip(self.numbers, _entries(reals.numbers), strict=True)
        values |= zip(self.arrays, reals.arrays, strict=True)
        values |= {k: np.frombuffer(data, kind).reshape(shape) for k, kind, shape, data in self.others}
        for step in self.steps:
            found = step.primitive.bind(*(values[k] for k in step.inputs), **step.params)
            values |= zip(step.outputs, found if step.primitive.multiple_results else [found], strict=True)
        return jnp.concatenate([jnp.asarray(values[k], float).ravel() for k in self.results])


def _entries(vector: jax.Array) -> Sequence[jax.Array]:
    return jnp.unstack(vector) if len(vector) else ()


@lru_cache(maxsize=KEPT_KERNELS)
def _machine_code(
    formulas: tuple[Formula, ...], edges: tuple[int, ...], gradients: bool, shapes: tuple
) -> jax.stages.Compiled:
    def linearised(packed: jax.Array, reals: tuple[Reals, ...]) -> jax.Array:
        point, jets, normal, scalars = (packed[a:b] for a, b in pairwise(edges))

        def plain(jets: jax.Array, scalars: jax.Array) -> jax.Array:
            row = [entry for part in (point, jets, normal, scalars) for entry in _entries(part)]
            return jnp.concatenate([formula(row, own) for formula, own in zip(formulas, reals, strict=True)])

        def rows(state: jax.Array) -> tuple[jax.Array, jax.Array]:
            found = (jax.jacfwd(plain) if gradients else plain)(state[: len(jets)], state[len(jets) :])
            return found.ravel(), found.ravel()

        slopes, values = jax.jacfwd(rows, has_aux=True)(jnp.concatenate([jets, scalars]))
        return jnp.concatenate([values[:, None], slopes], axis=1)

    return jax.jit(jax.vmap(linearised, (0, None))).lower(*shapes).compile(QUICK_COMPILE)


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
        self.slots, self.chunk, self._gradients = slots, chunk, gradients
        widths = [len(system.coordinates), len(slots), system.dimension, system.scalar_count]
        self._edges = tuple(np.cumsum([0, *widths]).tolist())
        places = [np.arange(a, b) for a, b in pairwise(self._edges)]
        programs = [Program(system, function) for function in functions]
        arguments = [system.picker(function, slots)(*places) for function in functions]
        self._parts = list(map(Formula.of, programs, arguments))
        sizes = [program.size * (len(slots) if gradients else 1) for program in programs]
        self.rows = [slice(a, b) for a, b in pairwise(np.cumsum([0, *sizes]).tolist())]  # of each function

    @cached_property
    def _reals(self) -> tuple[Reals, ...]:
        return jax.device_put(tuple(reals for _, reals in self._parts))

    @cached_property
    def _compiled(self) -> jax.stages.Compiled:
        arguments = np.empty((self.chunk, self._edges[-1])), self._reals
        shapes = jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, np.float64), arguments)
        formulas = tuple(formula for formula, _ in self._parts)
        return _machine_code(formulas, self._edges, self._gradients, shapes)

    def __call__(
        self,
        points: np.ndarray,
        jets: np.ndarray | float,
        normals: np.ndarray | float = 0.0,
        scalars: np.ndarray | float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values (..., rows) and slopes (..., rows, slots + scalars). The arguments broadcast."""
        shape, width = points.shape[:-1], self._edges[-1]
        count = int(np.prod(shape))
        packed = np.empty((max(1, -(-count // self.chunk)) * self.chunk, width))
        packed[count:] = 1.0
        shaped = packed[:count].reshape(*shape, width)
        for (a, b), part in zip(pairwise(self._edges), (points, jets, normals, scalars), strict=True):
            shaped[..., a:b] = part
        chunks = [self._compiled(part, self._reals) for part in packed.reshape(-1, self.chunk, width)]
        both = np.concatenate([np.asarray(chunk) for chunk in chunks])
        both = both[:count].reshape(*shape, *both.shape[1:])
        return both[..., 0], both[..., 1:]
