"""A system with its parameters held at values that can be changed without a new compile."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.patches.operator import Operator
from ritzdsl.runtime.system import Pointwise, System


class Pinned(Operator):
    """Its `system` has the axes of space and time only. Its kernels add `values` to every point."""

    def __init__(self, stated: System, marching: bool) -> None:
        kept = stated.coordinates[: -len(stated.parameters)]
        super().__init__(replace(stated, coordinates=kept, parameters=()), marching)
        self.stated, self.values = stated, np.mean(stated.parameters, axis=1)

    def _new_kernel(self, functions: Sequence[Pointwise], chunk: int, gradients: bool) -> Kernel:
        return _Padded(self, chunk, functions, gradients)

    @property
    def where(self) -> str:
        return self.place(self.values)

    def place(self, values: np.ndarray) -> str:
        named = zip(self.stated.coordinates[-len(values) :], values, strict=True)
        return "near " + ", ".join(f"{name} = {value:.4g}" for name, value in named)


class _Padded(Kernel):
    def __init__(self, operator: Pinned, chunk: int, functions: Sequence[Pointwise], gradients: bool) -> None:
        super().__init__(operator.stated, functions, operator.stated.slots(functions), chunk, gradients)
        self._operator = operator

    def __call__(self, points: np.ndarray, *others: Any, **named: Any) -> tuple[np.ndarray, np.ndarray]:
        values = self._operator.values
        later = np.broadcast_to(values, (*points.shape[:-1], len(values)))
        return super().__call__(np.concatenate([points, later], axis=-1), *others, **named)
