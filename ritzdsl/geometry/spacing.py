"""Where to put Gauss points along one axis, and how many are enough."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from math import acos, atan2, ceil, sqrt

import numpy as np

NEAR = 2.0  # a branch point further from an interval than this many of its lengths is ignored


@dataclass(frozen=True)
class Stretch:
    """A map from [0, 1] to [low, high] under which square roots of the distance to `poles` are smooth.

    A position is an anchor plus an offset, so that its distance from a pole keeps all its digits.
    """

    low: float
    high: float
    poles: tuple[float, float] | None = None  # the nearer first

    @staticmethod
    def over(low: float, high: float, branches: Iterable[float], tolerance: float) -> "Stretch":
        branches, far = list(branches), 1e6 * (high - low)
        left = max([b for b in branches if b <= low + tolerance], default=low - far)
        right = min([b for b in branches if b >= high - tolerance], default=high + far)
        if min(low - left, right - high) > NEAR * (high - low):
            return Stretch(low, high)
        low, high = left if low - left <= tolerance else low, right if right - high <= tolerance else high
        return Stretch(low, high, (left, right) if low - left <= right - high else (right, left))

    def __call__(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The anchors, the offsets, and the rate of change of their sum, which rises with the step."""
        if self.poles is None:
            length = self.high - self.low
            return np.full_like(steps, self.low), steps * length, np.full_like(steps, length)
        near, far = self.poles
        first, last = (atan2(sqrt(abs(x - near)), sqrt(abs(far - x))) for x in (self.low, self.high))
        angles = first + steps * (last - first)
        sines, cosines = np.sin(angles), np.cos(angles)
        nearer = sines < cosines
        offsets = (far - near) * np.where(nearer, sines**2, -(cosines**2))
        return np.where(nearer, near, far), offsets, 2 * (far - near) * (last - first) * sines * cosines

    def position(self, steps: np.ndarray) -> np.ndarray:
        anchors, offsets, _ = self(steps)
        return anchors + offsets

    def halves(self) -> tuple[tuple[float, float], tuple[float, float]]:
        middle = float(self.position(np.array([0.5]))[0])
        return (self.low, middle), (middle, self.high)


def waves(order: int, start: float, stop: float, low: float, high: float) -> float:
    """The frequency, on a part of [low, high] scaled to [-1, 1], of polynomials of degree `2 order`."""
    if high <= low:
        return 0.0
    a, b = (acos(min(1.0, max(-1.0, (2 * x - low - high) / (high - low)))) for x in (start, stop))
    return order * abs(a - b)


def gauss_count(frequency: float, exact: int) -> int:
    """The Gauss points that integrate such a frequency to rounding, given that `exact` points are exact."""
    return min(exact, ceil(frequency / 2 + 4.4 * frequency ** (1 / 3) + 2.2))


@cache
def chebyshev_steps(count: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(count) + 0.5) / (2 * count)) ** 2


def chebyshev_degree(rows: np.ndarray, tolerances: np.ndarray) -> int:
    """The highest degree at which some row of values at `chebyshev_steps` has a term above its tolerance."""
    terms = np.abs(np.fft.rfft(np.concatenate([rows, rows[:, ::-1]], axis=1))) / rows.shape[1]
    return int(np.flatnonzero(~(terms <= tolerances[:, None]).all(axis=0)).max(initial=0))
