"""The weights and the probabilities of Hölder-regularised training (Shin, Darbon and Karniadakis, 2020)."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SampledSet:
    """A set of dimension `s` with a probability on it.

    For each l <= `cell`, it splits into cells that fit in a cube of side l and have probability at least
    `lower * l^s`. A ball of radius r <= `radius` has probability at most `upper * r^s`.
    """

    s: int
    lower: float
    upper: float
    cell: float
    radius: float = math.inf
    proved: bool = True  # False where the constants are those of another shape

    def least_count(self, axes: int) -> float:
        """The number of points from which the formulas apply."""
        scale = max(1 / self.cell**2, axes / self.radius**2)
        return math.exp(np.clip(self.s * math.log(scale) - 2 * math.log(self.lower), 0, 700))


def unit_ball_volume(dimension: int) -> float:
    return math.exp(dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2 + 1))


def box(axes: int, volume: float, shortest: float) -> SampledSet:
    return SampledSet(axes, 2.0**-axes / volume, unit_ball_volume(axes) / volume, 2 * shortest)


def box_faces(axes: int, area: float, shortest: float) -> SampledSet:
    s = axes - 1
    return SampledSet(s, 2.0**-s / area, axes * unit_ball_volume(s) / area, 2 * shortest, shortest)


def convex_body(axes: int, volume: float, diameter: float) -> SampledSet:
    return SampledSet(axes, (4 * diameter) ** -axes, unit_ball_volume(axes) / volume, 4 * diameter)


def sphere(axes: int, radius: float) -> SampledSet:
    if axes == 2:
        return SampledSet(1, 1 / (4 * math.pi * radius), 1 / (2 * radius), 4 * math.pi * radius)
    s, cell = axes - 1, 4 * math.sqrt(2) * radius
    return SampledSet(s, unit_ball_volume(s) / (axes * unit_ball_volume(axes)) * cell**-s, radius**-s, cell)


def covering_constant(sets: list[SampledSet], counts: list[int]) -> float:
    """C_m. The first set is the interior; with one axis it is the only one, as the ends are exact."""
    axes = sets[0].s
    return 3 * max(
        one.upper / one.lower * axes ** (one.s / 2) * math.sqrt(count)
        for one, count in zip(sets, counts, strict=True)
    )


def penalty_factors(sets: list[SampledSet], counts: list[int], alpha: float) -> list[float]:
    """The weight of each set's squared seminorm, over that of its mean squared residual."""
    cells = [(one.lower * math.sqrt(count)) ** (-1 / one.s) for one, count in zip(sets, counts, strict=True)]
    return [
        3 * (math.sqrt(sets[0].s) * cell) ** (2 * alpha) / covering_constant(sets, counts) for cell in cells
    ]


def chance_mean_bound_fails(count: int) -> float:
    """q(m)."""
    return math.sqrt(count) * (1 - 1 / math.sqrt(count)) ** count


def chance_largest_bound_fails(count: int) -> float:
    """Q(m)."""
    return math.sqrt(count) * math.exp(-math.sqrt(count) / 8)


def chance_all_hold(failures: list[float]) -> float:
    """For independent samples."""
    return float(np.prod(np.clip(1 - np.array(failures), 0, None)))
