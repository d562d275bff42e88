"""Points at which two good conductors touch, with poor ones between them, as on a chequerboard.

The solution there goes as r^g, with g about 1 / sqrt(contrast). Much of the flux passes at distances that no
patch reaches, so the network and the verifier both keep the two conductors apart, and agree.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.system import Jet, System

ANGLES = 96
RADIUS = 1e-9  # of the circle around a point, as a share of the domain
RESOLVABLE = 0.15  # from this exponent up, grading the patches shows the verifier what is missing
MOST_CROSSINGS = 400


@dataclass(frozen=True)
class Pinch:
    error: float  # relative to the field's range
    point: np.ndarray
    component: int


class Pinches:
    def __init__(self, system: System) -> None:
        self._system, self._circles = system, _circles(system)

    def worst(self, function: Tiled, unknowns: np.ndarray) -> Pinch | None:
        """The one whose unresolved core may matter most."""
        system, circles = self._system, self._circles
        if not len(circles):
            return None
        assert system.domain
        inside = system.domain.contains(circles[..., : system.dimension], 0.0)
        values, conductivities = self._sampled(function, unknowns)
        conductivities = np.where(inside[..., None], conductivities, np.nan)
        cells, found = function.cells(), []
        centres = cells.mean(axis=2)
        spread = function.derivatives(centres[system.domain.contains(centres[:, : system.dimension])], [()])
        contrasts = np.fmax.reduce(conductivities, axis=1) / np.fmin.reduce(conductivities, axis=1)
        for circle, component in np.argwhere(np.isfinite(contrasts) & (contrasts > 10)):
            if (exponent := lowest_exponent(conductivities[circle, :, component])) < RESOLVABLE:
                point, own = circles[circle].mean(axis=0), slice(component, None, system.component_count)
                point[np.abs(point) < 1e-3 * RADIUS * np.ptp(system.bounds, axis=1)] = 0
                jump = np.ptp(values[circle, inside[circle], own], axis=0)
                size = np.maximum(np.ptp(spread[:, 0, own], axis=0) if len(spread) else 0.0, jump) + 1e-300
                reach = _coarsest(system, cells, point) ** exponent
                found.append(Pinch(float(np.max(jump / size)) * reach, point, int(component)))
        return max(found, key=lambda pinch: pinch.error, default=None)

    def _sampled(self, function: Tiled, unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On the circles: the outputs, and each component's coefficient of diffusion in its own equation."""
        system, points = self._system, self._circles.reshape(-1, self._circles.shape[-1])
        residuals = [equation.residual for equation in system.equations]
        jets = [slot for slot in system.slots(residuals) if isinstance(slot, Jet)]
        table = function.derivatives(points, [(), *(jet.axes for jet in jets)])
        scalars = np.pad(unknowns[: len(system.unknowns)], (0, len(system.functionals)))
        state = table[:, 1 + np.arange(len(jets)), [jet.component for jet in jets]]
        slopes = Kernel(system, residuals, tuple(jets), 1024)(points, state, 0.0, scalars)[1]
        conductivities = np.zeros((len(points), system.component_count))
        for row, test in enumerate(test for equation in system.equations for test in equation.tests):
            bends = [Jet(test, (axis, axis)) for axis in range(system.dimension)]
            conductivities[:, test] = np.abs(slopes[:, row, [jets.index(j) for j in bends if j in jets]]).sum(
                1
            )
        shape = len(self._circles), ANGLES, -1
        return table[:, 0].reshape(shape), conductivities.reshape(shape)


def lowest_exponent(conductivity: np.ndarray) -> float:
    """Of `-(k v')' = g^2 k v` on a circle. Where `k` is not a number there is no domain.

    The boundary may hold the value or leave it free, and the lower exponent of the two counts.
    """
    inside = np.isfinite(conductivity)
    k = np.where(inside, conductivity, np.inf)
    links = 2 / (1 / k + 1 / np.roll(k, -1) + 1e-300) * (len(k) / (2 * np.pi)) ** 2
    steps = (np.roll(np.eye(len(k)), 1, axis=1) - np.eye(len(k)))[:, inside] / np.sqrt(k[inside])

    def exponents(linked: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(np.linalg.eigvalsh(steps.T * np.where(linked, links, 0) @ steps)))

    arcs = max(1, np.count_nonzero(inside & ~np.roll(inside, 1)))  # each has a level, of exponent 0
    free = exponents(inside & np.roll(inside, -1))[arcs:].min(initial=1)
    return float(free if inside.all() else min(free, exponents(inside | np.roll(inside, -1))[0]))


def _circles(system: System) -> np.ndarray:
    """(circles, ANGLES, axes): around each corner of a material, at the last time and mean parameters."""
    domain, bounds = system.domain, system.bounds
    found: list[tuple[np.ndarray, tuple[int, int]]] = []
    if domain and domain.regions and domain.dimension == 2:
        found += [(np.array(corner.point), (0, 1)) for corner in domain.corners]
    for pair in combinations(range(system.dimension), 2) if domain and domain.breaks else ():
        assert domain
        cuts = [
            sorted({*ends, *(x for a, x in domain.breaks if a == axis)}) for axis, ends in enumerate(bounds)
        ]
        places = [
            cuts[axis][1:-1] if axis in pair else np.convolve(cuts[axis], [0.5, 0.5], "valid")
            for axis in range(system.dimension)
        ]
        crossings = list(product(*places))
        found += [(np.array(point), pair) for point in crossings[:: 1 + len(crossings) // MOST_CROSSINGS]]
    circles = np.tile(bounds.mean(axis=1), (len(found), ANGLES, 1))
    if system.time:
        circles[..., system.dimension] = system.time[1]
    turns = 2 * np.pi * (np.arange(ANGLES) + 0.37) / ANGLES
    for circle, (point, pair) in zip(circles, found, strict=True):
        circle[:, : len(point)] = point
        radius = RADIUS * np.ptp(bounds[list(pair)], axis=1).min() + 1e-12 * np.abs(point).max()
        circle[:, pair] += radius * np.column_stack([np.cos(turns), np.sin(turns)])
    return circles


def _coarsest(system: System, cells: np.ndarray, point: np.ndarray) -> float:
    """The width of the largest cell at this point, as a share of the domain's, and at least the circle's."""
    low, high = cells[:, : system.dimension].transpose(2, 0, 1)
    extent, place = np.ptp(system.bounds[: system.dimension], axis=1), point[: system.dimension]
    touching = ((low - RADIUS * extent <= place) & (place <= high + RADIUS * extent)).all(axis=1)
    return float(((high - low) / extent)[touching].max(initial=RADIUS))
