"""The weights of a fitted series under a prior: they fall by a fixed ratio with each degree.

The ratio, the amplitude and the noise are those under which the data are likeliest. Exact data then use every
degree that they can feel, and noisy data only those that stand out of the noise.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

RATIOS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
AMPLITUDES = (3.0, 0.3, 0.03)
LOOSE = 30.0  # the prior's width, in typical sizes, for a number or a level: wide enough to have no say


@dataclass(frozen=True)
class Prior:
    ratio: float
    amplitude: float
    noise: float  # of one reading


class Smoothing:
    def __init__(self, slopes: np.ndarray, typical: np.ndarray, degrees: np.ndarray) -> None:
        """`degrees` is 0 for a plain unknown, and for the level of a series."""
        self.slopes, self.typical, self.degrees = slopes, typical, degrees
        self._range, self._triangle = np.linalg.qr(slopes)

    @property
    def gains(self) -> np.ndarray:
        """Each weight's effect on the data, less what those before it could mimic."""
        diagonal = np.abs(self._triangle.diagonal())
        return np.pad(diagonal, (0, len(self.typical) - len(diagonal)))

    def widths(self, prior: Prior) -> np.ndarray:
        return self.typical * np.where(self.degrees > 0, prior.amplitude * prior.ratio**self.degrees, LOOSE)

    def penalty(self, prior: Prior, unknowns: np.ndarray) -> float:
        """To add to the squared misfit."""
        return float(np.sum((prior.noise * unknowns * (self.degrees > 0) / self.widths(prior)) ** 2))

    def _target(self, unknowns: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The residual, were the weights at the prior's centre."""
        return residual + self.slopes @ (unknowns * (self.degrees > 0))

    def likeliest(self, unknowns: np.ndarray, residual: np.ndarray, least_noise: float) -> Prior:
        target = self._target(unknowns, residual)
        inside = self._range.T @ target
        outside, spare = np.sum((target - self._range @ inside) ** 2), len(target) - len(inside)
        noises = np.geomspace(least_noise, max(least_noise, float(np.linalg.norm(target))), 120)
        found = []
        for ratio, amplitude in product(RATIOS, AMPLITUDES):
            left, gains, _ = np.linalg.svd(
                self._triangle * self.widths(Prior(ratio, amplitude, 0)), full_matrices=False
            )
            variances = gains**2 + noises[:, None] ** 2
            surprise = (np.log(variances) + (left.T @ inside) ** 2 / variances).sum(axis=1)
            surprise += 2 * spare * np.log(noises) + (outside / noises**2 if spare else 0)
            found.append((surprise.min(), Prior(ratio, amplitude, float(noises[surprise.argmin()]))))
        return min(found, key=lambda pair: pair[0])[1]

    def posterior(
        self, prior: Prior, unknowns: np.ndarray, residual: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The step to its centre, and its independent errors (count, unknowns)."""
        widths = self.widths(prior)
        left, gains, right = np.linalg.svd(self._triangle * widths)
        pulls = (
            gains
            * (left.T @ (self._range.T @ self._target(unknowns, residual)))
            / (gains**2 + prior.noise**2)
        )
        kept = prior.noise / np.hypot(np.pad(gains, (0, len(widths) - len(gains))), prior.noise)
        return widths * (pulls @ right[: len(gains)]) - unknowns * (self.degrees > 0), kept[
            :, None
        ] * right * widths
