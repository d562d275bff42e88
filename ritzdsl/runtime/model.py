"""What every trained network offers, whatever its sub-networks are."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np

from ritzdsl.geometry import Domain

if TYPE_CHECKING:
    import jax


class Evaluable(Protocol):
    """A function of all the axes with real outputs: the components, mode after mode."""

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        """(points, wanted, outputs): the derivative along each tuple of axes; () is the value."""

    def cells(self) -> np.ndarray:
        """(cells, axes, 2): boxes that tile the bounding box, with the function smooth on each."""


class Model(Evaluable, Protocol):
    """A parallel network `u = sum c_k phi_k`, as an Equinox module."""

    kind: ClassVar[str]

    @property
    def c(self) -> "jax.Array": ...

    def __call__(self, point: "jax.Array") -> "jax.Array":
        """(outputs,) at one point. Works under `jit`, `vmap` and `grad`."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All the weights, as plain numeric arrays."""

    def standalone(self) -> str:
        """The source of `network(weights, point)`, which needs only JAX and `arrays()`."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], domain: Domain | None) -> Self: ...
