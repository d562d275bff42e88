"""Families of functions on [-1, 1]: shallow sine networks, and the verifier's polynomials.

Both kinds are orthonormal in the mean, start with the constant 1, and rise in roughness.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Protocol

import numpy as np
from numpy.polynomial import chebyshev, legendre

from ritzdsl.geometry import measure

# A narrow band of frequencies fits smooth functions best, but its units then nearly cancel. The band is
# as narrow as leaves this much of the last unit once the others are taken out of it.
INDEPENDENCE = 1e-12
MANY_POINTS = 2000
SERIES_TAIL = 22  # terms past the size, by when a unit's expansion has fallen to rounding


class Family(Protocol):
    def table(self, points: np.ndarray, order: int) -> np.ndarray:
        """(order + 1, points, size): the functions, and their derivatives up to `order`."""


@dataclass(frozen=True, eq=False)
class Series:
    """Functions given by their coefficients in the orthonormal Legendre polynomials."""

    coefficients: np.ndarray  # (terms, size)

    def table(self, points: np.ndarray, order: int) -> np.ndarray:
        return legendre.legvander(points, len(self.coefficients) - 1) @ _series_derivatives(self, order)


@dataclass(frozen=True, eq=False)
class Sines:
    """`sin(frequencies * x + phases) @ mix`: random inner weights, and an output layer that untangles them.

    The roughest outputs lose digits to cancellation. That is harmless in a solution, where their weights are
    tiny, but not in a test function, so assembly tabulates `series`: the same outputs, expanded exactly.
    """

    frequencies: np.ndarray
    phases: np.ndarray  # 0 or pi/2
    mix: np.ndarray
    series: Series | None = None

    @cached_property
    def _interpolant(self) -> np.ndarray:
        """The outputs' Chebyshev coefficients: the same values to rounding, at a tenth of the sines' cost."""
        terms = len(self.mix) + SERIES_TAIL
        points = chebyshev.chebpts1(terms)
        coefficients = _chebyshev(points, terms) @ self.table(points, 0)[0] * (2 / terms)
        coefficients[0] /= 2
        return coefficients

    @property
    def rounding(self) -> np.ndarray:
        """The error that cancellation leaves in each output."""
        return 1e-16 * np.where(self.phases > 0, 1, np.minimum(self.frequencies, 1)) @ np.abs(self.mix)

    def table(self, points: np.ndarray, order: int) -> np.ndarray:
        if order == 0 and len(points) > MANY_POINTS:
            return (_chebyshev(points, len(self._interpolant)).T @ self._interpolant)[None]
        if order == 0:
            return (np.sin(np.multiply.outer(points, self.frequencies) + self.phases) @ self.mix)[None]
        angles, even = np.multiply.outer(points, self.frequencies), self.phases > 0
        sine, cosine = np.sin(angles), np.cos(angles)
        cycle = np.where(even, cosine, sine), np.where(even, -sine, cosine)
        gains = [(-1) ** (k // 2) * self.frequencies**k for k in range(order + 1)]
        return np.stack([cycle[k % 2] @ (gain[:, None] * self.mix) for k, gain in enumerate(gains)])


@cache
def Polynomials(size: int) -> Series:
    return Series(np.eye(size))


@cache
def sines(size: int, seed: int) -> Sines:
    """A constant and `size - 1` sine units, alternately odd and even."""
    rank, degree = np.arange(size), np.arange(size + SERIES_TAIL)[:, None]
    band = 4 * (INDEPENDENCE * math.factorial(max(size, 4))) ** (1 / max(size, 4))
    jitter = np.random.default_rng([seed, size]).uniform(-0.2, 0.2, size)
    frequencies = band * np.sin(np.pi / 2 * (rank + jitter) / size)
    frequencies[:2] = (0.0, 1e-5)[:size]  # so that a level is exact, and a slope nearly so
    # The units' moments are known in closed form, which keeps the digits that cancel in their values.
    signs = (-1.0) ** (degree // 2) * ((degree + rank) % 2 == 0)
    moments = signs * np.sqrt(2 * degree + 1) * _spherical_bessel(len(degree), frequencies)
    columns = 1 / np.abs(moments[:size]).max(axis=0)
    rows = 1 / np.abs(moments[:size] * columns).max(axis=1)
    mix = columns[:, None] * np.linalg.inv(rows[:, None] * moments[:size] * columns) * rows
    expansion = np.vstack([np.eye(size), moments[size:] @ mix])
    untangle = np.triu(np.linalg.inv(np.linalg.cholesky(expansion.T @ expansion).T))
    return Sines(
        frequencies, np.where(rank % 2, 0.0, np.pi / 2), mix @ untangle, Series(expansion @ untangle)
    )


def family(size: int, seed: int | None) -> Series:
    """Sine units drawn from `seed`, or with no seed the Legendre polynomials, for assembly."""
    series = None if seed is None else sines(size, seed).series
    return series or Polynomials(size)


@cache
def gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points on [-1, 1], with weights that sum to 1."""
    points, weights = measure.gauss(count)
    return 2 * points - 1, weights


def _chebyshev(points: np.ndarray, terms: int) -> np.ndarray:
    """(terms, points). NumPy's own takes three times as long, for its temporary arrays."""
    table, doubled = np.empty((terms, len(points))), 2 * points
    table[0], table[1] = 1, points
    for before, last, row in zip(table, table[1:], table[2:], strict=False):
        np.subtract(np.multiply(doubled, last, out=row), before, out=row)
    return table


def _spherical_bessel(count: int, arguments: np.ndarray) -> np.ndarray:
    """j_0 to j_(count-1), from the continued fraction of their ratios. SciPy's is slow to import."""
    ratios = np.zeros((count + 20, len(arguments)))
    for k in range(len(ratios) - 2, 0, -1):
        ratios[k] = arguments / (2 * k + 1 - arguments * ratios[k + 1])
    ratios[0] = np.sinc(arguments / np.pi)
    return np.cumprod(ratios[:count], axis=0)


@lru_cache(maxsize=512)
def _series_derivatives(series: Series, order: int) -> np.ndarray:
    degree = np.arange(len(series.coefficients))
    gap = degree - degree[:, None]
    differentiate = (2 * degree[:, None] + 1.0) * ((gap > 0) & (gap % 2 == 1))
    stages = [np.sqrt(2 * degree[:, None] + 1) * series.coefficients]
    for _ in range(order):
        stages.append(differentiate @ stages[-1])
    return np.stack(stages)
