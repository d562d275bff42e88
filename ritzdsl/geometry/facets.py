"""Flat pieces of a boundary: segments in the plane, triangles in space."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.geometry.measure import without_axis
from ritzdsl.geometry.surfaces import Array

PAIRS_AT_ONCE = 1 << 18


def spread(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair (i, j) with `starts[i] <= j < stops[i]`."""
    counts = np.maximum(stops - starts, 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(counts) + counts)[owners]


def batches(costs: np.ndarray) -> list[np.ndarray]:
    """The indices of `costs`, in runs of bounded total cost."""
    if costs.sum() <= PAIRS_AT_ONCE:
        return [np.arange(len(costs))]
    return np.split(np.arange(len(costs)), np.flatnonzero(np.diff(np.cumsum(costs) // PAIRS_AT_ONCE)) + 1)


def points_in_boxes(
    points: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The pairs (point, box that holds it), in batches of bounded size."""
    order = np.argsort(points[:, 0])
    ordered = points[order, 0]
    starts, stops = np.searchsorted(ordered, low[:, 0]), np.searchsorted(ordered, high[:, 0], "right")
    for boxes in batches(stops - starts):
        owners, places = spread(starts[boxes], stops[boxes])
        point, box = order[places], boxes[owners]
        for axis in range(1, points.shape[1]):
            held = (low[box, axis] <= points[point, axis]) & (points[point, axis] <= high[box, axis])
            point, box = point[held], box[held]
        yield point, box


def _passes_over(a: np.ndarray, b: np.ndarray, points: Array) -> Array:
    """Whether the segment from a to b passes above each point, in the first two coordinates.

    Neighbouring facets get the same answer for the edge that they share, so no ray slips between them.
    """
    swap = a[..., :1] > b[..., :1]
    left, right = np.where(swap, b, a), np.where(swap, a, b)
    run, x, y = right - left, points[..., 0], points[..., 1]
    below = (y - left[..., 1]) * run[..., 0] < (x - left[..., 0]) * run[..., 1]
    return (left[..., 0] <= x) & (x < right[..., 0]) & below


def _covers(corners: np.ndarray, normals: np.ndarray, points: Array) -> Array:
    """Whether a ray from each point up the last axis hits its facet."""
    a, b, c = corners[..., 0, :], corners[..., 1, :], corners[..., -1, :]
    if corners.shape[-1] == 2:
        return _passes_over(a, b, points)
    shadowed = _passes_over(a, b, points) ^ _passes_over(b, c, points) ^ _passes_over(c, a, points)
    return shadowed & (((points - a) * normals).sum(axis=-1) * normals[..., -1] < 0)


@dataclass(frozen=True, eq=False)
class Facets:
    corners: np.ndarray  # (n, d, d): facet, corner, coordinate

    def __len__(self) -> int:
        return len(self.corners)

    @cached_property
    def low(self) -> np.ndarray:
        return self.corners.min(axis=1)

    @cached_property
    def high(self) -> np.ndarray:
        return self.corners.max(axis=1)

    @cached_property
    def normals(self) -> np.ndarray:
        """Of unit length, to either side."""
        sides = self.corners[:, 1:] - self.corners[:, :1]
        normals = sides[:, 0, ::-1] * (1, -1) if sides.shape[1] == 1 else np.cross(sides[:, 0], sides[:, 1])
        return normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def near(self, low: np.ndarray, high: np.ndarray) -> "Facets":
        """Those that may meet a box."""
        keep = np.flatnonzero(((self.low <= high) & (self.high >= low)).all(axis=1))
        if len(keep) and len(low) > 1:
            normals = self.normals[keep]
            distance = ((self.corners[keep, 0] - (low + high) / 2) * normals).sum(axis=1)
            keep = keep[np.abs(distance) <= np.abs(normals) @ (high - low) / 2]
        return Facets(self.corners[keep])

    def sliced(self, axis: int, position: float, tolerance: float) -> "Facets":
        """The segments or points in which the facets meet the plane `x[axis] = position`."""
        heights = self.corners[:, :, axis] - position
        heights[np.abs(heights) <= tolerance] = 0
        meeting = (heights.min(axis=1) <= 0) & (heights.max(axis=1) >= 0) & heights.any(axis=1)
        order = np.argsort(heights[meeting], axis=1)
        heights = np.take_along_axis(heights[meeting], order, 1)[:, :, None]
        corners = without_axis(np.take_along_axis(self.corners[meeting], order[:, :, None], 1), axis)

        def between(i: int, j: int) -> np.ndarray:
            rise = heights[:, j] - heights[:, i]
            return corners[:, i] - heights[:, i] / np.where(rise == 0, 1, rise) * (
                corners[:, j] - corners[:, i]
            )

        if corners.shape[1] == 2:
            return Facets(between(0, 1)[:, None])
        other = np.where(heights[:, 1] > 0, between(0, 1), between(1, 2))
        ends = np.stack([between(0, 2), np.where(heights[:, 1] == 0, corners[:, 1], other)], axis=1)
        return Facets(ends[np.abs(ends[:, 0] - ends[:, 1]).max(axis=1) > tolerance])

    def encloses(self, points: Array) -> Array:
        """Whether each point is inside the closed surface that the facets make."""
        if not isinstance(points, np.ndarray):
            return _covers(self.corners, self.normals, points[..., None, :]).sum(axis=-1) % 2 == 1
        flat = points.reshape(-1, points.shape[-1])
        hits = np.zeros(len(flat), dtype=int)
        for point, facet in points_in_boxes(flat[:, :-1], self.low[:, :-1], self.high[:, :-1]):
            covered = _covers(self.corners[facet], self.normals[facet], flat[point])
            hits += np.bincount(point[covered], minlength=len(flat))
        return (hits % 2 == 1).reshape(points.shape[:-1])

    def _spans(self, facet: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
        """Whether each point's foot in its facet's plane is within `reach` of the facet."""
        corners = self.corners[facet]
        inward = np.roll(corners, -1, axis=1) - corners
        if points.shape[1] == 3:
            inward = np.cross(self.normals[facet, None], inward)
        depth = ((points[:, None] - corners) * inward).sum(axis=2)
        return (depth >= -reach * np.linalg.norm(inward, axis=2)).all(axis=1)

    def close_to(
        self, points: np.ndarray, reach: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """In batches: each point and facet that are within `reach`, and the distance to the facet's plane."""
        for point, facet in points_in_boxes(points, self.low - reach, self.high + reach):
            distances = np.abs(((points[point] - self.corners[facet, 0]) * self.normals[facet]).sum(axis=1))
            close = np.flatnonzero(distances <= reach)
            close = close[self._spans(facet[close], points[point[close]], reach)]
            yield point[close], facet[close], distances[close]

    def touches(self, points: np.ndarray, reach: float, normals: np.ndarray | None = None) -> np.ndarray:
        """Whether each point is within `reach` of a facet, and of one with its normal if that is given."""
        touching = np.zeros(points.shape[:-1], dtype=bool)
        for point, facet, _ in self.close_to(points.reshape(-1, points.shape[-1]), reach):
            if normals is not None:
                point = point[are_parallel(normals[point], self.normals[facet])]
            touching.flat[point] = True
        return touching

    def crossings(self, starts: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where lines along an axis meet the facets: the line, the point and the facet's normal."""
        shadows = (without_axis(array, axis) for array in (starts, self.low, self.high))
        line, facet = (np.concatenate(side) for side in zip(*points_in_boxes(*shadows), strict=True))
        across = self.normals[facet, axis] != 0
        line, facet = line[across], facet[across]
        points, normals = starts[line], self.normals[facet]
        points[:, axis] += ((self.corners[facet, 0] - points) * normals).sum(axis=1) / normals[:, axis]
        hit = self._spans(facet, points, 0.0)
        return line[hit], points[hit], normals[hit]


def are_parallel(units: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.abs((units * others).sum(axis=-1)) > 1 - 1e-9
