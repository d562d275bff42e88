"""Random points inside the domain and wherever a condition holds, in batches."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ritzdsl.geometry import Ball, Box, Domain, Ellipse, Part
from ritzdsl.runtime.highdim.cloud import Cloud, batches
from ritzdsl.runtime.system import Pointwise, System
from ritzdsl.runtime.units import gauss

Where = Part | Literal["first", "last", "tie"] | None  # None is the interior
Kind = Literal["uniform", "sobol"]

PROFILE_NODES = 160  # the Gauss points at which a function of one axis is given
CONDITION_SHARE = 0.7  # points for all the conditions, to each one inside
INWARD_SHARE = 0.3  # of the points in a ball, those that are uniform in the radius
FEWEST = 256  # points for one condition
MOST_DRAWN = 4_000_000  # coordinates drawn in search of a small part of the boundary


@dataclass(eq=False)
class Batch:
    where: Where
    cloud: Cloud
    normals: np.ndarray
    weights: np.ndarray  # of a mean over one `where`
    measures: np.ndarray  # the weights of a true integral, divided by the volume


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws from `densities`, (axes, PROFILE_NODES), on the axes that are intervals, and weights to match."""

    system: System
    densities: np.ndarray
    kind: Kind = "uniform"

    @classmethod
    def plain(cls, system: System, kind: Kind = "uniform") -> "Sampler":
        return cls(system, edge_densities(len(system.coordinates)), kind)

    def __call__(
        self, count: int, rng: np.random.Generator, anchors: np.ndarray | None = None
    ) -> list[Batch]:
        """`count` points inside, and some on every part that has a condition.

        Uniform points in many dimensions all lie near the boundary. A few are pulled towards the `anchors`,
        so that training does not ignore those.
        """
        parts = [term.on for term in self.system.energy if term.on is not None]
        places = list(dict.fromkeys([*(condition.where for condition in self.system.conditions), *parts]))
        each = max(FEWEST, int(CONDITION_SHARE * count) // max(1, len(places)))
        sample = []
        for where, size in [(None, count), *((place, each) for place in places)]:
            points, normals, weights, measures = self._draw(where, size, rng)
            if anchors is not None and where is None:
                self._anchor(points[: size // 12], anchors, rng)
            weights /= max(1, len(weights))
            sample += [
                Batch(
                    where,
                    Cloud(points[rows], self.system.bounds),
                    normals[rows],
                    weights[rows],
                    measures[rows],
                )
                for rows in batches(len(points))
            ]
        return sample

    def _draw(self, where: Where, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        domain, space = self.system.domain, self.system.dimension
        if not isinstance(where, Part):
            points, normals, ratios, areas = self._anywhere(count, rng, on_boundary=False)
            if where is not None:
                points[:, space], ratios[:, space] = self.system.bounds[space, int(where == "last")], 1.0
            weights = ratios.prod(axis=1)
            return points, normals, weights, weights * areas / count
        assert domain is not None
        drawn = count
        while True:
            points, normals, ratios, areas = self._anywhere(drawn, rng, on_boundary=True)
            kept = np.flatnonzero(where.selects(domain, points[:, :space], normals) & ratios.all(axis=1))
            limit = MOST_DRAWN // points.shape[1]
            if len(kept) >= 0.8 * count or drawn >= limit:
                weights = ratios[kept].prod(axis=1)
                return points[kept], normals[kept], weights, weights * areas[kept] / drawn
            drawn = min(limit, drawn * count // (len(kept) + 1))

    def _anywhere(self, count: int, rng: np.random.Generator, on_boundary: bool) -> tuple[np.ndarray, ...]:
        """Points, normals, each coordinate's weight, and the measure of where they lie over the volume."""
        domain, space, bounds = self.system.domain, self.system.dimension, self.system.bounds
        points, ratios = self.in_box(count, rng)
        normals, areas = np.zeros((count, space)), np.ones(count)
        if domain is not None and not domain.is_box:
            draw = domain.sample_boundary if on_boundary else domain.sample
            found = draw(count, int(rng.integers(2**31)), self.kind)
            order = rng.permutation(count)  # two quasi-random sequences must not run in step
            points, ratios = points[order], ratios[order]
            points[:, :space], ratios[:, :space] = found.points, 1.0
            ratios[:, 0], areas = (
                found.weights / found.weights.mean(),
                areas * found.weights.sum() / domain.volume,
            )
            if found.normals is not None:
                normals = found.normals
            elif (semi_axes := round_axes(self.system)) is not None and domain.radial is None:
                points[:, :space], ratios[:, 0] = _spread_inward(found.points, domain, semi_axes)
        elif domain is not None:
            if on_boundary:
                rows, walled = np.arange(count), np.delete(np.arange(space), list(domain.periodic))
                faces, sides = np.divmod(rows * 2 * len(walled) // count, 2)
                axes = walled[faces]
                points[rows, axes], ratios[rows, axes] = bounds[axes, sides], 1.0
                normals[rows, axes] = 2.0 * sides - 1
                areas = 2 * len(walled) / np.ptp(bounds, axis=1)[axes]
            ratios[:, 0] *= revolved(self.system, points)
        return points, normals, ratios, areas

    def in_box(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points of the bounding box, and each coordinate's weight."""
        bounds = self.system.bounds
        cube = Domain(Box((0.0,) * len(bounds), (1.0,) * len(bounds)))
        shares = cube.sample(count, int(rng.integers(2**31)), self.kind).points
        widths = gauss(PROFILE_NODES)[1]
        edges = np.append(0.0, np.cumsum(widths))
        points, ratios = np.empty_like(shares), np.empty_like(shares)
        for axis, (density, (low, high)) in enumerate(zip(self.densities, bounds, strict=True)):
            density = density / (widths @ density)
            masses = np.append(0.0, np.cumsum(widths * density))
            points[:, axis] = low + (high - low) * np.interp(shares[:, axis], masses, edges)
            ratios[:, axis] = 1 / density[np.searchsorted(masses[1:-1], shares[:, axis])]
        return points, ratios

    def _anchor(self, points: np.ndarray, anchors: np.ndarray, rng: np.random.Generator) -> None:
        if self.system.domain is not None:
            targets = anchors[rng.integers(len(anchors), size=len(points))]
            pulled = targets + rng.random((len(points), 1)) * (points - targets)
            inside = self.system.domain.contains(pulled[:, : self.system.dimension])
            points[inside] = pulled[inside]


def residual_functions(system: System) -> list[tuple[Where, Pointwise]]:
    """The equations, then the conditions, each with where it holds."""
    inside: list[tuple[Where, Pointwise]] = [(None, equation.residual) for equation in system.equations]
    return inside + [(condition.where, condition.residual) for condition in system.conditions]


def edge_densities(axes: int) -> np.ndarray:
    """Denser towards the ends, as rough units need, by as much as keeps the weights' product moderate."""
    share = min(0.5, 2 / axes)
    arcsine = 2 / np.pi / np.sqrt(1 - gauss(PROFILE_NODES)[0] ** 2)
    return np.tile(1 - share + share * arcsine, (axes, 1))


def revolved(system: System, points: np.ndarray) -> np.ndarray:
    """Each point's relative weight in a body of revolution."""
    radial = system.domain.radial if system.domain else None
    return np.ones(len(points)) if radial is None else points[:, radial] / system.bounds[radial].mean()


def round_axes(system: System) -> np.ndarray | None:
    """The semi-axes, if the domain is a ball or an ellipsoid."""
    domain = system.domain
    return (domain.high - domain.low) / 2 if domain and isinstance(domain.shape, Ball | Ellipse) else None


def _spread_inward(
    points: np.ndarray, domain: Domain, semi_axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Uniform points of an ellipsoid, moved so that every radius gets some, and their weights."""
    centre = (domain.low + domain.high) / 2
    radii = np.linalg.norm((points - centre) / semi_axes, axis=1)
    shells = np.linspace(0.0, 1.0, 129)
    volumes = shells**domain.dimension
    masses = (1 - INWARD_SHARE) * volumes + INWARD_SHARE * shells
    moved = np.interp(radii**domain.dimension, masses, volumes) ** (1 / domain.dimension)
    ratios = (np.diff(volumes) / np.diff(masses))[np.searchsorted(masses[1:-1], radii**domain.dimension)]
    return centre + (points - centre) * (moved / radii)[:, None], ratios


def interior(sample: list[Batch]) -> list[Batch]:
    return [batch for batch in sample if batch.where is None]
