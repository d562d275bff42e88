"""Families of functions on [-1, 1]: shallow sine networks, and the verifier's polynomials.

Both kinds are close to orthonormal in the mean, start with the constant 1, and rise in roughness.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from numpy.polynomial import legendre

# A narrow band of frequencies fits smooth functions best, but its units then nearly cancel. The band is
# as narrow as leaves this much of the last unit once the others are taken out of it.
INDEPENDENCE = 1e-12


class Family(Protocol):
    def table(self, points: np.ndarray, order: int) -> np.ndarray:
        """(order + 1, points, size): the functions, and their derivatives up to `order`."""


@dataclass(frozen=True, eq=False)
class Sines:
    """`sin(frequencies * x + phases) @ mix`: random inner weights, and an output layer that untangles them."""

    frequencies: np.ndarray
    phases: np.ndarray  # 0 or pi/2
    mix: np.ndarray

    def table(self, points: np.ndarray, order: int) -> np.ndarray:
        angles = np.multiply.outer(points, self.frequencies)
        even = self.phases > 0
        if order == 0:
            angles[:, even], angles[:, ~even] = np.cos(angles[:, even]), np.sin(angles[:, ~even])
            return (angles @ self.mix)[None]
        sine, cosine = np.sin(angles), np.cos(angles)
        cycle = np.where(even, cosine, sine), np.where(even, -sine, cosine)
        gains = [(-1) ** (k // 2) * self.frequencies**k for k in range(order + 1)]
        return np.stack([cycle[k % 2] @ (gain[:, None] * self.mix) for k, gain in enumerate(gains)])


@dataclass(frozen=True)
class Polynomials:
    size: int

    def table(self, points: np.ndarray, order: int) -> np.ndarray:
        values = legendre.legvander(points, self.size - 1)
        return np.stack([values @ _legendre_derivative(self.size, k) for k in range(order + 1)])


@cache
def sines(size: int, seed: int) -> Sines:
    """A constant and `size - 1` sine units, alternately odd and even."""
    rank = np.arange(size)
    band = 4 * (INDEPENDENCE * math.factorial(max(size, 4))) ** (1 / max(size, 4))
    jitter = np.random.default_rng([seed, size]).uniform(-0.2, 0.2, size)
    frequencies = band * np.sin(np.pi / 2 * (rank + jitter) / size)
    frequencies[:2] = (0.0, 1e-5)[:size]  # so that a level is exact, and a slope nearly so
    phases = np.where(rank % 2, 0.0, np.pi / 2)
    # The moments are known in closed form, which keeps the digits that cancel in the units' values.
    same_parity = np.add.outer(rank, rank) % 2 == 0
    moments = (-1.0) ** (rank[:, None] // 2) * _spherical_bessel(size, frequencies) * same_parity
    moments *= np.sqrt(2 * rank + 1)[:, None]
    columns = 1 / np.abs(moments).max(axis=0)
    rows = 1 / np.abs(moments * columns).max(axis=1)
    mix = columns[:, None] * np.linalg.inv(rows[:, None] * moments * columns) * rows
    return Sines(frequencies, phases, mix)


def family(size: int, seed: int | None) -> Family:
    """Sine units drawn from `seed`, or with no seed the Legendre polynomials."""
    return Polynomials(size) if seed is None else sines(size, seed)


@cache
def gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points on [-1, 1], with weights that sum to 1."""
    points, weights = legendre.leggauss(count)
    return points, weights / 2


def _spherical_bessel(count: int, arguments: np.ndarray) -> np.ndarray:
    """j_0 to j_(count-1), from the continued fraction of their ratios. SciPy's is slow to import."""
    ratios = np.zeros((2 * count + 30, len(arguments)))
    for k in range(len(ratios) - 2, 0, -1):
        ratios[k] = arguments / (2 * k + 1 - arguments * ratios[k + 1])
    ratios[0] = np.sinc(arguments / np.pi)
    return np.cumprod(ratios[:count], axis=0)


@cache
def _legendre_derivative(size: int, order: int) -> np.ndarray:
    coefficients = legendre.legder(np.diag(np.sqrt(2 * np.arange(size) + 1.0)), order)
    return np.pad(coefficients, ((0, size - len(coefficients)), (0, 0)))
