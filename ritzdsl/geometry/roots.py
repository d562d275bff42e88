"""Roots of functions of one variable, many at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

EPSILON = float(np.finfo(float).eps)


def quadratic_roots(a: Any, b: Any, c: Any) -> tuple[np.ndarray, np.ndarray]:
    """Both roots of `a t^2 + b t + c`, without cancellation. A missing root is NaN or infinite."""
    with np.errstate(all="ignore"):
        q = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        return q / a, c / q


def bracketed_roots(
    function: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """A root in each interval, by false position with Anderson and Bjorck's scaling.

    Where the function keeps its sign, the result is the end at which it is smaller.
    """
    if not len(low):
        return low
    a, b, fa, fb = low, high, function(low), function(high)
    nearer = np.where(np.abs(fa) < np.abs(fb), a, b)
    settled = np.sign(fa) * np.sign(fb) >= 0
    a, b = np.where(settled, nearer, a), np.where(settled, nearer, b)
    tolerance = 4 * EPSILON * np.maximum(np.abs(low), np.abs(high))
    with np.errstate(all="ignore"):
        for step in range(100):
            c = b - fb * (b - a) / (fb - fa)
            c = np.where(np.isfinite(c) & (step < 12 or step % 2 == 0), c, (a + b) / 2)
            settled = settled | (fb == 0) | (np.abs(c - b) <= tolerance)
            if settled.all():
                break
            c = np.where(settled, b, c)
            fc = function(c)
            crossed, shrink = np.sign(fc) != np.sign(fb), 1 - fc / fb
            a, fa = np.where(crossed, b, a), np.where(crossed, fb, fa * np.where(shrink > 0, shrink, 0.5))
            b, fb = c, fc
    return b


def smooth_roots(function: Callable[[np.ndarray], np.ndarray], noise: float) -> np.ndarray:
    """Where a smooth function on [0, 1] crosses zero, or touches it to within `noise`."""
    steps = np.linspace(0, 1, 65)
    values = function(steps)
    if not (np.abs(values) > noise).any():
        return steps[:0]
    # Two roots can hide between samples, where the function turns back close to zero.
    rises = np.diff(values)
    bends = np.abs(np.diff(rises))
    turning = np.r_[True, rises[1:] * rises[:-1] <= 0, True]
    dips = np.flatnonzero(turning & (np.abs(values) <= np.r_[bends[0], bends, bends[-1]]))
    if len(dips):
        turns = bracketed_roots(
            lambda t: function(np.minimum(t + 1e-5, 1)) - function(np.maximum(t - 1e-5, 0)),
            steps[np.maximum(dips - 1, 0)],
            steps[np.minimum(dips + 1, 64)],
        )
        steps = np.unique(np.r_[steps, turns])
        values = function(steps)
    signs = np.where(np.abs(values) <= noise, 0, np.sign(values))
    k = np.flatnonzero(signs[1:] * signs[:-1] < 0)
    touching = (signs == 0) & np.r_[True, signs[:-1] != 0]
    return np.concatenate([steps[touching], bracketed_roots(function, steps[k], steps[k + 1])])


def distinct(values: Any, low: float, high: float, tolerance: float) -> np.ndarray:
    """The two ends and the values between them, in order, with those closer than `tolerance` as one."""
    values = np.sort(values)
    values = values[(values > low + tolerance) & (values < high - tolerance)]
    values = np.concatenate([[low], values, [high]])
    keep = np.ones(len(values), dtype=bool)
    keep[1:-1] = values[1:-1] - values[:-2] > tolerance
    return values[keep]
