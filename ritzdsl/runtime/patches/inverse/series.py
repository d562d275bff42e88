"""A function that data must determine, as a sum of orthonormal polynomials with unknown weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.polynomial import legendre


@dataclass(frozen=True, eq=False)
class Series:
    axes: tuple[int, ...]  # the system's axes that it varies along
    bounds: np.ndarray  # (the system's axes, 2)
    degree: int
    first: int  # its first weight among the unknowns

    @cached_property
    def powers(self) -> np.ndarray:
        """(terms, axes), in rising degree, so that a series of lower degree is the start of this one."""
        count = len(self.axes)
        powers = np.indices((self.degree + 1,) * count).reshape(count, (self.degree + 1) ** count).T
        powers = powers[powers.sum(axis=1) <= self.degree]
        return powers[np.argsort(powers.sum(axis=1), kind="stable")]

    @property
    def degrees(self) -> np.ndarray:
        return self.powers.sum(axis=1)

    @property
    def places(self) -> slice:
        return slice(self.first, self.first + len(self.powers))

    def terms(self, point: Sequence[Any] | np.ndarray, derivative: tuple[int, ...] = (), xp: Any = np) -> Any:
        """(..., terms), for a point given axis by axis, in NumPy or in JAX."""
        product = xp.ones((*xp.shape(point[0]), len(self.powers))) * (set(derivative) <= set(self.axes))
        for axis, powers in zip(self.axes, self.powers.T, strict=True):
            low, high = self.bounds[axis]
            x = 2 * (point[axis] - low) / (high - low) - 1
            values = [xp.ones_like(x), x]
            for k in range(1, self.degree):
                values.append(((2 * k + 1) * x * values[k] - k * values[k - 1]) / (k + 1))
            normalised = np.diag(np.sqrt(2 * np.arange(self.degree + 1) + 1))
            mix = legendre.legder(normalised, derivative.count(axis), 2 / (high - low))
            product = product * (xp.stack(values[: len(mix)], axis=-1) @ mix[:, powers])
        return product
