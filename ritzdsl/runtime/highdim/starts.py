"""First weights for a new trained sub-network, taken from what the network has learned or still misses."""

from collections.abc import Callable

import numpy as np

from ritzdsl.runtime.highdim.cloud import Cloud
from ritzdsl.runtime.highdim.trained import Composite, Separable
from ritzdsl.runtime.units import Family, gauss

PROFILE_MEMBERS = 12

Target = Callable[[np.ndarray], np.ndarray]  # a number at each point


def through_peak(target: Target, cloud: Cloud, family: Family, output: int) -> Separable:
    """The product that agrees with `target` on the axis-parallel lines through its largest value."""
    axes = len(cloud.bounds)
    members = int(np.clip(100 // axes, 4, 12))
    peak = cloud.points[np.argmax(np.abs(np.nan_to_num(target(cloud.points))))]
    nodes, weights = gauss(2 * members)
    lines = np.tile(peak, (axes, len(nodes), 1))
    for axis, (low, high) in enumerate(cloud.bounds):
        lines[axis, :, axis] = low + (high - low) * (nodes + 1) / 2
    values = np.nan_to_num(target(lines.reshape(-1, axes)), posinf=0.0, neginf=0.0).reshape(axes, -1)
    factors = (weights * values) @ family.table(nodes, 0)[0, :, :members]
    factors[~factors.any(axis=1), 0] = 1.0
    factors /= np.linalg.norm(factors, axis=1, keepdims=True)
    return Separable(factors[0], factors[1:], family, output)


def aligned(gradients: np.ndarray, cloud: Cloud, family: Family, output: int) -> Composite:
    """A profile of the quadratic sum whose slopes best follow `gradients`, (axes, points)."""
    halves = np.ptp(cloud.bounds, axis=1)[:, None] / 2
    slopes = cloud.table(family, 1)[1, :, 1:3] * halves[:, None]
    norms = np.sqrt((slopes**2).mean(axis=2))
    features = ((gradients * halves)[:, None] * slopes / norms[..., None]).reshape(-1, len(cloud))
    direction = np.linalg.eigh(features @ features.T)[1][:, -1]
    return profile_of(direction.reshape(-1, 2) / norms, family, output)


def radial(space: int, axes: int, family: Family, output: int) -> Composite:
    """A profile of the distance from the centre."""
    return profile_of(np.outer(np.arange(axes) < space, [0.0, 1.0]), family, output)


def profile_of(sums: np.ndarray, family: Family, output: int) -> Composite:
    """A profile, still zero, of the sum with these (axes, 2) weights on the first two varying units."""
    return Composite(np.zeros(PROFILE_MEMBERS), np.pad(sums, ((0, 0), (1, 0))), family, output)
