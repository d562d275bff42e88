"""A pointwise function traced once and then run in NumPy, for work too small to be worth compiling.

Every value has one more axis than in the trace: the last, which runs over the points.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import jax
import numpy as np
from jax.extend.core import Jaxpr, Literal, Primitive

from ritzdsl.runtime.system import Coordinate, Gradient, Normal, Pointwise, System

ELEMENTWISE: Mapping[str, Callable[..., Any]] = {
    **{
        name: getattr(np, name)
        for name in "add abs sign sqrt square exp expm1 log log1p sin cos tan sinh cosh tanh".split()  # noqa: SIM905
    },
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "pow": np.power,
    "max": np.maximum,
    "min": np.minimum,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": np.vectorize(math.erfc, otypes=[float]),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "not": np.invert,
}


@dataclass(frozen=True)
class Step:
    """One primitive. `inputs` and `outputs` are places in the program's list of values."""

    primitive: Primitive
    params: Mapping[str, Any] = field(hash=False)
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.primitive.name

    def apply(self, *values: np.ndarray) -> np.ndarray | None:
        """The one result, or None if NumPy has no rule here for this primitive."""
        params, first = self.params, values[0] if values else np.zeros(1)
        match self.name:
            case name if name in ELEMENTWISE:
                return ELEMENTWISE[name](*values)
            case "div" if first.dtype.kind == "f":
                return first / values[1]
            case "integer_pow":
                return first ** params["y"]
            case "select_n":
                return np.choose(first.astype(int), values[1:])
            case "convert_element_type":
                return first.astype(params["new_dtype"])
            case "copy" | "copy_p" | "stop_gradient" | "device_put" if len(values) == 1:
                return first
            case "squeeze":
                return first.squeeze(tuple(params["dimensions"]))
            case "slice":
                strides = params["strides"] or [1] * (first.ndim - 1)
                return first[tuple(map(slice, params["start_indices"], params["limit_indices"], strides))]
            case "broadcast_in_dim":
                added = tuple(sorted({*range(len(params["shape"]))} - {*params["broadcast_dimensions"]}))
                return np.broadcast_to(np.expand_dims(first, added), (*params["shape"], first.shape[-1]))
            case "concatenate":
                return np.concatenate(_over_all_points(values), axis=params["dimension"])
            case "stack":
                return np.stack(_over_all_points(values), axis=params["axis"])
            case "reduce_sum" | "reduce_prod" | "reduce_max" | "reduce_min":
                return getattr(np, self.name.removeprefix("reduce_"))(first, axis=tuple(params["axes"]))
            case "reduce_and" | "reduce_or":
                return (np.all if self.name == "reduce_and" else np.any)(first, axis=tuple(params["axes"]))
        return None

    def run(self, *values: np.ndarray) -> Sequence[np.ndarray]:
        if (result := self.apply(*values)) is not None:
            return [result]
        padded = _over_all_points([np.zeros(1), *values])
        results = jax.vmap(lambda _, *each: self.primitive.bind(*each, **self.params), -1, -1)(*padded)
        return [np.asarray(result) for result in jax.tree.leaves(results)]


def _over_all_points(values: Sequence[np.ndarray]) -> list[np.ndarray]:
    count = max(value.shape[-1] for value in values)
    return [np.broadcast_to(value, (*value.shape[:-1], count)) for value in values]


class Program:
    """The values start with the arguments, in the order of `meanings`; `constants` holds some others."""

    def __init__(self, system: System, function: Pointwise) -> None:
        self.meanings = system.meanings(function)
        self.constants: dict[int, np.ndarray] = {}
        self.steps: list[Step] = []
        self._count = len(self.meanings)
        is_vector = [isinstance(m, Gradient) or m in (Coordinate(), Normal()) for m in self.meanings]
        shapes = [jax.ShapeDtypeStruct((system.dimension,) * vector, np.float64) for vector in is_vector]
        with jax.enable_x64(True):
            traced = jax.make_jaxpr(function)(*shapes)
        self.size = sum(result.size for result in traced.out_avals)  # the numbers that it returns
        self.results = self._inline(traced.jaxpr, traced.consts, range(self._count))

    def __call__(self, *arguments: np.ndarray) -> list[np.ndarray]:
        values = self.constants | dict(enumerate(arguments))
        with np.errstate(all="ignore"), jax.enable_x64(True):
            for step in self.steps:
                values.update(zip(step.outputs, step.run(*(values[k] for k in step.inputs)), strict=True))
        return [values[place] for place in self.results]

    def _new_place(self, constant: Any = None) -> int:
        if constant is not None:
            self.constants[self._count] = np.asarray(constant)[..., None]
        self._count += 1
        return self._count - 1

    def _inline(self, jaxpr: Jaxpr, constants: Sequence[Any], inputs: Sequence[int]) -> list[int]:
        places = dict(
            zip([*jaxpr.constvars, *jaxpr.invars], [*map(self._new_place, constants), *inputs], strict=True)
        )

        def place(variable: Any) -> int:
            if isinstance(variable, Literal):
                return self._new_place(np.asarray(variable.val, dtype=cast(Any, variable.aval).dtype))
            return places[variable]

        for equation in jaxpr.eqns:
            operands = [place(variable) for variable in equation.invars]
            if equation.primitive.name in ("jit", "pjit", "custom_jvp_call"):
                inner = equation.params.get("jaxpr") or equation.params["call_jaxpr"]
                outputs = self._inline(inner.jaxpr, inner.consts, operands)
            else:
                outputs = [self._new_place() for _ in equation.outvars]
                self.steps.append(Step(equation.primitive, equation.params, tuple(operands), tuple(outputs)))
            places.update(zip(equation.outvars, outputs, strict=True))
        return [place(variable) for variable in jaxpr.outvars]
