"""Weighted points, and the Gauss rules that the others are built from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import numpy as np


@dataclass(frozen=True, eq=False)
class Measure:
    points: np.ndarray  # (P, d)
    weights: np.ndarray  # (P,)
    normals: np.ndarray | None = None  # (P, d), of unit length

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: np.ndarray | slice) -> "Measure":
        normals = None if self.normals is None else self.normals[which]
        return Measure(self.points[which], self.weights[which], normals)

    @staticmethod
    def empty(dimension: int, oriented: bool = False) -> "Measure":
        points = np.empty((0, dimension))
        return Measure(points, np.empty(0), points if oriented else None)

    @staticmethod
    def join(measures: Sequence["Measure"]) -> "Measure":
        if len(measures) == 1:
            return measures[0]
        normals = [m.normals for m in measures if m.normals is not None]
        return Measure(
            np.concatenate([m.points for m in measures]),
            np.concatenate([m.weights for m in measures]),
            np.concatenate(normals) if normals else None,
        )

    def scaled(self, factor: float | np.ndarray) -> "Measure":
        return Measure(self.points, self.weights * factor, self.normals)

    def facing(self, normal: np.ndarray) -> "Measure":
        return Measure(self.points, self.weights, np.zeros_like(self.points) + normal)

    def flipped(self) -> "Measure":
        return Measure(self.points, self.weights, None if self.normals is None else -self.normals)

    def lifted(self, axis: int, position: float) -> "Measure":
        """The same points in one more dimension, in the plane `x[axis] = position`."""
        normals = None if self.normals is None else with_axis(self.normals, axis, 0.0)
        return Measure(with_axis(self.points, axis, position), self.weights, normals)


def with_axis(points: np.ndarray, axis: int, value: float | np.ndarray) -> np.ndarray:
    """Points with one more coordinate. Several times quicker than `np.insert` on small arrays."""
    result = np.empty((*points.shape[:-1], points.shape[-1] + 1))
    result[..., :axis], result[..., axis + 1 :] = points[..., :axis], points[..., axis:]
    result[..., axis] = value
    return result


def without_axis(points: np.ndarray, axis: int) -> np.ndarray:
    return np.concatenate([points[..., :axis], points[..., axis + 1 :]], axis=-1)


@cache
def gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The Gauss-Legendre nodes and weights on [0, 1]."""
    k = np.arange(count, 0, -1)
    nodes = np.cos(np.pi * (4 * k - 1) / (4 * count + 2)) * (1 - (count - 1) / (8 * count**3))
    # Newton's method on P_n's cosine series, which needs no loop over the degree.
    j = np.arange(count + 1)
    factors = np.cumprod(np.append(1.0, (j[1:] - 0.5) / j[1:]))
    amplitudes, rates = factors * factors[::-1], count - 2 * j
    angles = np.arccos(nodes)
    for _ in range(4):
        phases = np.outer(angles, rates)
        slopes = -np.sin(phases) @ (amplitudes * rates)
        angles = angles - np.cos(phases) @ amplitudes / slopes
    nodes, weights = np.cos(angles), 1 / slopes**2
    return 0.5 + (nodes - nodes[::-1]) / 4, (weights + weights[::-1]) / (2 * weights.sum())


@lru_cache(maxsize=64)
def _unit_rule(order: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    weights = reduce(np.multiply.outer, [gauss(n)[1] for n in order], np.ones(())).ravel()
    points = np.empty((len(weights), len(order)))
    for axis, grid in enumerate(np.meshgrid(*(gauss(n)[0] for n in order), indexing="ij")):
        points[:, axis] = grid.ravel()
    return points, weights


def box_rule(low: np.ndarray, high: np.ndarray, order: tuple[int, ...]) -> Measure:
    """The tensor Gauss-Legendre rule, in C order."""
    points, weights = _unit_rule(order)
    return Measure(low + points * (high - low), weights * (high - low).prod())
