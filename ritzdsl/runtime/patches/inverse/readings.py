"""A system's measurements, weighted so that the length of a residual is a relative misfit."""

from functools import cached_property

import numpy as np

from ritzdsl.runtime.system import System

PROBES = 500


class Readings:
    """`points` holds those of the data, and then probes all over the domain, where fields are compared."""

    def __init__(self, system: System) -> None:
        self.system = system
        points, self.components, self.values = (
            np.concatenate([getattr(data, name) for data in system.data])
            for name in ("points", "components", "values")
        )
        self.count = len(self.values)
        self.points = np.vstack([points, _probes(system)])
        self.groups = [g for f in system.fields if (g := np.isin(self.components, f.components)).any()]
        self.weights = np.empty(self.count)
        for group in self.groups:
            values = self.values[group]
            size = np.sqrt(np.mean(values**2))
            spread = values.std() if values.std() > 1e-9 * size else size or 1.0
            self.weights[group] = 1 / (min(size or 1.0, 10 * spread) * np.sqrt(self.count))

    def measured(self, samples: np.ndarray) -> np.ndarray:
        """(..., readings), weighted, from samples (..., points, components)."""
        return samples[..., np.arange(self.count), self.components] * self.weights

    def residual(self, samples: np.ndarray) -> np.ndarray:
        return self.values * self.weights - self.measured(samples)

    def variances(self, residual: np.ndarray, fitted: int) -> np.ndarray:
        """Of each reading's noise, which is taken to be the same throughout a field."""
        variances = np.empty(self.count)
        for group in self.groups:
            variances[group] = np.mean(residual[group] ** 2) * self.count / (self.count - fitted)
        return variances

    def is_smooth(self, residual: np.ndarray) -> bool:
        """Whether neighbours are more alike than chance would make them."""
        return bool(self._likeness(residual) > max(0.1, 1.5 / np.sqrt(self.count)))

    def is_noise(self, residual: np.ndarray) -> bool:
        """Whether a residual is small, and unlike its neighbours, so that no smooth change would help."""
        return self.count >= 20 and self._unexplained(residual) < 0.05 and not self.is_smooth(residual)

    def is_poor(self, residual: np.ndarray) -> bool:
        """Whether a fit misses so much that a better one may well lie elsewhere."""
        smooth = self._likeness(residual) > max(0.4, 2 / np.sqrt(self.count))
        return bool(np.linalg.norm(residual) > 0.4 or (smooth and self._unexplained(residual) > 0.05))

    def _likeness(self, residual: np.ndarray) -> float:
        ordered = residual[self._along_a_curve]
        return float(ordered[1:] @ ordered[:-1] / (ordered @ ordered + 1e-300))

    def _unexplained(self, residual: np.ndarray) -> float:
        """The share of the data's variance."""
        variance = sum(np.var((self.values * self.weights)[group]) * group.sum() for group in self.groups)
        return float(residual @ residual / (variance + 1e-12))

    @cached_property
    def _along_a_curve(self) -> np.ndarray:
        """An order in which neighbours are near: that of the coordinates' interleaved bits."""
        low, high = self.system.bounds.T
        digits = ((self.points[: self.count] - low) / (high - low) * (2**20 - 1)).clip(0).astype(int)
        return np.lexsort([*(row for bit in range(20) for row in (digits.T >> bit) & 1), self.components])


def _probes(system: System) -> np.ndarray:
    low, high = system.bounds.T
    points = np.random.default_rng(0).uniform(low, high, (PROBES, len(system.coordinates)))
    if system.domain:
        points[:, : system.dimension] = system.domain.sample(PROBES).points
    return points
