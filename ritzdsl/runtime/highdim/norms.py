"""The mean products of modes over the domain, which must be as accurate as the modes themselves."""

from itertools import combinations

import numpy as np

from ritzdsl.geometry import Domain
from ritzdsl.runtime.highdim.cloud import Cloud, batches
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.sampling import PROFILE_NODES, round_axes
from ritzdsl.runtime.highdim.space import profiles
from ritzdsl.runtime.highdim.trained import Separable
from ritzdsl.runtime.system import System
from ritzdsl.runtime.units import gauss

REPEATS = 4
POINTS = 16384  # in each repeat


def mean_products(
    system: System, block: Products, vectors: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """(modes, modes) for the block with these weights, and the relative error of the diagonal."""
    if isinstance(block.envelope, Separable):  # its products are orthogonal, and all of one size
        return vectors.T @ vectors * (profiles(system, block.envelope) @ gauss(PROFILE_NODES)[1]).prod(), 0.0
    assert system.domain is not None
    found = np.zeros((REPEATS, vectors.shape[1], vectors.shape[1]))
    for squares in found:
        points, weights = _rule(system.domain, round_axes(system), rng)
        for rows in batches(len(points)):
            cloud = Cloud(points[rows], system.bounds)
            values = vectors.T @ block.columns(cloud, {(): np.ones(len(cloud))})
            squares += (values * weights[rows]) @ values.T
    diagonals = np.diagonal(found, axis1=1, axis2=2)
    return found.mean(axis=0), float((diagonals.std(axis=0) / diagonals.mean(axis=0)).max())


def _rule(
    domain: Domain, semi_axes: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sobol points; or in an ellipsoid, Gauss radii along a randomly turned spherical rule of degree 5."""
    if semi_axes is None:
        return domain.sample(POINTS, int(rng.integers(2**31)), "sobol").points, np.full(POINTS, 1 / POINTS)
    d, unit = domain.dimension, np.eye(domain.dimension)
    between = [(a + sign * b) / np.sqrt(2) for a, b in combinations(unit, 2) for sign in (1, -1)]
    directions = np.vstack([unit, between])
    shares = np.where(np.arange(len(directions)) < d, (4 - d) / 2, 1.0) / (d * (d + 2))
    nodes, weights = gauss(24 + d // 2)
    radii = np.concatenate([nodes + 1, -nodes - 1]) / 2
    turns = np.linalg.qr(rng.normal(size=(1 + POINTS // (len(radii) * len(shares)), d, d)))[0]
    points = radii[:, None, None, None] * (directions @ turns) * semi_axes + (domain.low + domain.high) / 2
    products = np.outer(np.tile(weights, 2) * d * np.abs(radii) ** (d - 1), np.tile(shares, len(turns)))
    return points.reshape(-1, d), products.ravel() / len(turns)
