"""Fixed points over all the axes. A larger random sample from the same seed extends a smaller one."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from ritzdsl.geometry import Measure, Part
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.system import System

Kind = Literal["uniform", "sobol", "gauss"]
Face = Literal["sides", "first", "last"]

# Each set has a random stream of its own.
_STREAMS = ("interior", "sides", "first", "last", "shares")


class Sample:
    """Weights sum to each set's measure. The sides and the ends of time share the `boundary` points."""

    def __init__(
        self, system: System, seed: int, kind: Kind, interior: int = 0, boundary: int = 0, order: int = 0
    ) -> None:
        self.system, self.seed, self.kind, self.order = system, seed, kind, order
        self._counts = {"interior": interior, "boundary": boundary}

    def fresh(self) -> "Sample":
        """Points that this sample does not have, and that integrate better."""
        axes = len(self.system.coordinates)
        if axes > 3:
            return Sample(self.system, self.seed + 2**32, "sobol", 1 << 15, 1 << 14)
        is_whole = self.system.domain is None or self.system.domain.is_box  # other rules have many cells
        order = max((400, 64, 24)[axes - 1] if is_whole else (400, 32, 12)[axes - 1], self.order + 3)
        return Sample(self.system, self.seed, "gauss", order=order)

    def coarser(self) -> "Sample":
        """Other points, about a quarter as many."""
        interior, boundary = (count // 4 for count in self._counts.values())
        return Sample(self.system, self.seed + 2**32, self.kind, interior, boundary, self.order * 5 // 9)

    @cached_property
    def interior(self) -> Measure:
        return self._draw("interior", self._counts["interior"])

    @cached_property
    def shares(self) -> dict[Face, float]:
        """Of each face in the boundary of space and time, with each axis relative to its extent."""
        system, areas = self.system, dict[Face, float]()
        if system.domain and len(system.domain.periodic) < system.dimension:
            length = math.exp(np.log(np.diff(system.bounds[: system.dimension])).mean())
            areas["sides"] = system.domain.area * length / system.domain.volume
        for end in ("first", "last"):
            if any(condition.where == end for condition in system.conditions):
                areas[end] = 1.0
        return {face: area / sum(areas.values()) for face, area in areas.items()}

    @cached_property
    def faces(self) -> dict[Face, Measure]:
        total, shares = self._counts["boundary"], np.cumsum([0, *self.shares.values()])
        places = (np.arange(total) + 0.5) / max(total, 1)
        if self.kind == "uniform":
            places = np.random.default_rng(self._stream("shares")).random(total)
        counts = [
            np.count_nonzero((a <= places) & (places < b)) for a, b in zip(shares, shares[1:], strict=False)
        ]
        return {face: self._draw(face, max(2, int(n))) for face, n in zip(self.shares, counts, strict=True)}

    def on(self, where: Part | Literal["first", "last"]) -> Measure:
        return self.faces[where] if isinstance(where, str) else self._select(self.faces["sides"], where)

    def in_space(self, part: Part | None) -> Measure:
        """Space alone, or a part of its boundary."""
        if part is None:
            return self._space("interior", min(self._counts["interior"], 4096))
        return self._select(self._space("sides", min(self._counts["boundary"], 4096)), part)

    def _select(self, sides: Measure, part: Part) -> Measure:
        assert self.system.domain and sides.normals is not None
        return sides[
            part.selects(self.system.domain, sides.points[:, : self.system.dimension], sides.normals)
        ]

    def _stream(self, name: str, number: int = 0) -> int:
        return int(np.random.SeedSequence([self.seed, _STREAMS.index(name), number]).generate_state(1)[0])

    def _space(self, name: str, count: int) -> Measure:
        domain = self.system.domain
        if domain is None:
            return Measure(np.empty((1, 0)), np.ones(1))
        if self.kind == "gauss" or (name == "sides" and domain.dimension == 1):
            found = (domain.boundary_quadrature if name == "sides" else domain.quadrature)(self.order or 1)
        else:
            found = (domain.sample_boundary if name == "sides" else domain.sample)(
                count, self._stream(name), self.kind
            )
        return found[found.weights > 0]

    def _draw(self, name: str, count: int) -> Measure:
        low, high = self.system.bounds[self.system.dimension :].T.copy()
        is_end = name in ("first", "last")
        free = slice(1 if is_end else 0, None)
        if self.kind == "sobol" and name != "sides" and len(low[free]) and self.system.domain:
            found = self._sobol_product(name, count, low[free], high[free])
        else:
            found = self._product(self._space(name, count), name, count, low[free], high[free])
        return (
            found.lifted(self.system.dimension, low[0] if name == "first" else high[0]) if is_end else found
        )

    def _product(self, space: Measure, name: str, count: int, low: np.ndarray, high: np.ndarray) -> Measure:
        if not len(low):
            return space
        if self.kind == "gauss":
            rest = box_rule(low, high, (self.order,) * len(low))
            left, right = np.divmod(np.arange(len(space) * len(rest)), len(rest))
            others, weights = rest.points[right], space.weights[left] * rest.weights[right]
        else:
            left = (
                np.arange(count) * len(space) // count
                if self.kind == "sobol"
                else np.arange(count) % len(space)
            )
            others = low + (high - low) * self._cube(name, count, len(low))
            if self.kind == "sobol" and len(space) > 2:  # two Sobol streams are correlated point by point
                others = np.random.default_rng(self._stream(name, 2)).permutation(others)
            weights = space.weights[left] / np.bincount(left)[left] * np.prod(high - low)
        normals = None if space.normals is None else space.normals[left]
        return Measure(np.hstack([space.points[left], others]), weights, normals)

    def _sobol_product(self, name: str, count: int, low: np.ndarray, high: np.ndarray) -> Measure:
        """One sequence over all the axes where space is a box."""
        domain = self.system.domain
        assert domain
        if not domain.is_box or domain.radial is not None:
            return self._product(self._space(name, count), name, count, low, high)
        low, high = np.append(domain.low, low), np.append(domain.high, high)
        points = low + (high - low) * self._cube(name, count, len(low))
        return Measure(points, np.full(count, np.prod(high - low) / count))

    def _cube(self, name: str, count: int, axes: int) -> np.ndarray:
        random = np.random.default_rng(self._stream(name, 1))
        if self.kind == "uniform":
            return random.random((count, axes))
        from scipy.stats import qmc

        return qmc.Sobol(axes, seed=random).random_base2(math.ceil(math.log2(count)))[:count]
