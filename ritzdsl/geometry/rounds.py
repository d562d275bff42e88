"""Polar quadrature on balls and ellipsoids of any dimension."""

from math import exp, lgamma, log, pi

import numpy as np

from ritzdsl.geometry.measure import Measure, gauss
from ritzdsl.geometry.shapes import Round


def log_ball_volume(dimension: int) -> float:
    """The logarithm of the unit ball's volume, which itself underflows in many dimensions."""
    return dimension / 2 * log(pi) - lgamma(dimension / 2 + 1)


def _latitudes(count: int, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss nodes for the last coordinate on the unit sphere in this many dimensions. Weights add up to 1."""
    k, shape = np.arange(1, count), (dimension - 2) / 2
    bands = np.sqrt(k * (k + 2 * shape - 1) / (4 * (k + shape) * (k + shape - 1)))
    nodes, vectors = np.linalg.eigh(np.diag(bands, -1))
    return nodes, vectors[0] ** 2


def _sphere(dimension: int, order: int) -> Measure:
    """A rule on the unit sphere that is exact for polynomials of degree `2 order - 1`."""
    angles = pi * (np.arange(2 * order) + 0.5) / order
    points, weights = np.stack([np.cos(angles), np.sin(angles)], axis=1), np.full(2 * order, 0.5 / order)
    for size in range(3, dimension + 1):
        heights, shares = _latitudes(order, size)
        rings = np.kron(np.sqrt(1 - heights**2)[:, None], points)
        points, weights = np.column_stack([rings, np.repeat(heights, len(points))]), np.kron(shares, weights)
    return Measure(points, weights * dimension * exp(log_ball_volume(dimension)))


def round_volume(shape: Round, order: int) -> Measure:
    dimension = len(shape.centre)
    sphere, (radii, shares) = _sphere(dimension, order), gauss(order + dimension // 2)
    points = shape.centre + np.kron(radii[:, None], sphere.points) * shape.semi_axes
    return Measure(
        points, np.kron(shares * radii ** (dimension - 1), sphere.weights) * np.prod(shape.semi_axes)
    )


def round_skin(shape: Round, order: int) -> Measure:
    axes = np.array(shape.semi_axes)
    # The area element of an ellipsoid is no polynomial: its terms fall by this much every two degrees.
    decay = (axes.max() - axes.min()) / (axes.max() + axes.min())
    sphere = _sphere(len(axes), order + (int(-28 / log(decay)) if decay and len(axes) <= 3 else 0))
    normals = sphere.points / axes
    lengths = np.linalg.norm(normals, axis=1)
    weights = sphere.weights * lengths * axes.prod()
    return Measure(shape.centre + sphere.points * axes, weights, normals / lengths[:, None])


def ellipsoid_area_ratio(shape: Round) -> float:
    """Area over volume: the mean length of `direction / semi_axes`, as an integral over a scale."""
    axes, dimension = np.array(shape.semi_axes), len(shape.semi_axes)
    scales = np.exp(np.arange(-80, 80, 0.25))
    lost = -np.expm1(-np.log1p(2 * np.outer(scales, (axes.min() / axes) ** 2)).sum(axis=1) / 2)
    mean = 0.25 * (lost / np.sqrt(scales)).sum() / (2 * np.sqrt(pi) * axes.min())
    return float(dimension * mean * exp(lgamma(dimension / 2) - lgamma((dimension + 1) / 2)) / np.sqrt(2))
