"""Integrals and extremes of a function that is smooth on each of some cells. Each comes with its error."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.system import Functional, System

Integrand = Callable[[Measure], np.ndarray]

ORDERS = {
    0: (1, 1),
    1: (16, 24),
    2: (12, 17),
    3: (9, 12),
}  # of a rule and of its check, by the number of axes
ACCURACY = 1e-11
EXTRA_POINTS, EXTRA_CELLS = 300_000, 300  # what bisection may add
SAMPLES, REPEATS = 2**13, 8  # beyond three dimensions


class Region:
    """Where a functional ranges: over space and the `free` axes, with the others as in the point `base`."""

    def __init__(self, system: System, functional: Functional, base: np.ndarray, free: Sequence[int]) -> None:
        self._system, self._base, self._free = system, base, list(free)
        self._on, self._within, self._count = functional.on, functional.within, system.dimension
        self._domain = system.domain
        if self._domain and self._within:
            self._domain = self._domain.with_regions(self._within)
        self.axes = [*range(self._count), *free]
        self.bounds = system.bounds[self.axes]
        self.is_sampled, self.is_boundary = self._count > 3, self._on is not None

    def cells(self, tilings: Sequence[np.ndarray]) -> np.ndarray:
        """The common refinement of these tilings and of the breaks in the data, over this region's axes."""
        breaks = [
            *(self._domain.breaks if self._domain else ()),
            *((self._count, t) for t in self._system.time_breaks),
        ]
        tilings = [tiling[:, self.axes] for tiling in tilings]
        for place, axis in enumerate(self.axes):
            edges = np.unique([*self.bounds[place], *(value for along, value in breaks if along == axis)])
            tilings.append(np.repeat(self.bounds[None], len(edges) - 1, axis=0))
            tilings[-1][:, place] = np.column_stack([edges[:-1], edges[1:]])
        cells = self.bounds[None]
        for tiling in tilings:
            lows = np.maximum(cells[:, None, :, 0], tiling[:, :, 0])
            highs = np.minimum(cells[:, None, :, 1], tiling[:, :, 1])
            cells = np.unique(np.stack([lows, highs], axis=-1)[(lows < highs).all(axis=-1)], axis=0)
        return cells

    def rule(self, cell: np.ndarray, order: int, closed: bool = False) -> Measure:
        """With `closed`, points on the boundary come too, and the weights mean nothing."""
        count, space = self._count, Measure(np.zeros((1, 0)), np.ones(1))
        if self._domain:
            pieces = self._domain.pieces(cell[:count, 0], cell[:count, 1], (order,) * count)
            if self._within:
                pieces = [p for p in pieces if self._within.contains(p.volume.points).mean() > 0.5]
            parts = [piece.boundary if self._on else piece.volume for piece in pieces]
            parts += [
                Measure(p.boundary.points, p.boundary.weights) for p in pieces if closed and not self._on
            ]
            space = self._selected(Measure.join([*parts, Measure.empty(count, self.is_boundary)]))
        later = box_rule(cell[count:, 0], cell[count:, 1], (order,) * len(self._free))
        i, j = np.indices((len(space), len(later))).reshape(2, -1)
        return self._lifted(space[i].scaled(later.weights[j]), later.points[j])

    def sample(self, seed: int) -> Measure:
        assert self._domain is not None
        space = (self._domain.sample_boundary if self._on else self._domain.sample)(SAMPLES, seed, "sobol")
        space = self._selected(space[self._within.contains(space.points)] if self._within else space)
        low, high = self.bounds[self._count :].T
        later = np.random.default_rng(seed).uniform(low, high, (len(space), len(low)))
        return self._lifted(space.scaled(np.prod(high - low)), later)

    def near(self, best: Measure, reach: np.ndarray, seed: int) -> Measure:
        """Points of the region within `reach` of one, along each axis."""
        centre = best.points[0, self.axes]
        box = np.clip(np.column_stack([centre - reach, centre + reach]), *self.bounds.T[:, :, None])
        if not self.is_sampled:
            return self.rule(box, 5, closed=True)
        assert self._domain is not None
        steps = reach * np.random.default_rng(seed).uniform(-1, 1, (512, len(centre)))
        if best.normals is not None:  # which keeps to a flat face
            steps[:, : self._count] -= np.outer(steps[:, : self._count] @ best.normals[0], best.normals[0])
        points = np.clip(centre + steps, *self.bounds.T)
        moved = best[np.zeros(len(points), dtype=int)]
        moved.points[:, self.axes] = points
        space = points[:, : self._count]
        kept = self._domain.contains(space) & (self._within.contains(space) if self._within else True)
        return self._selected(moved[kept])

    def _selected(self, where: Measure) -> Measure:
        if self._on is None or not len(where):
            return where
        assert self._domain is not None and where.normals is not None
        return where[self._on.selects(self._domain, where.points[:, : self._count], where.normals)]

    def _lifted(self, space: Measure, later: np.ndarray) -> Measure:
        points = np.repeat(self._base[None], len(space), axis=0)
        points[:, self.axes] = np.hstack([space.points, later])
        return Measure(points, space.weights, space.normals)


def integral(integrand: Integrand, region: Region, cells: np.ndarray, is_mean: bool) -> tuple[float, float]:
    """Two Gauss rules on each cell, and bisection of the cells where they differ most."""
    if region.is_sampled:
        totals, _, sizes = _sums(integrand, [region.sample(seed) for seed in range(REPEATS)])
        estimates = totals / sizes if is_mean else totals
        return float(estimates.mean()), float(3 * estimates.std(ddof=1) / np.sqrt(REPEATS))
    orders = ORDERS.get(len(region.axes), (5, 7))

    def measured(cells: np.ndarray) -> np.ndarray:
        rough, fine = (_sums(integrand, [region.rule(cell, order) for cell in cells]) for order in orders)
        return np.vstack([np.abs(fine[0] - rough[0]), fine])

    sums, halves = measured(cells), 2 ** len(region.axes)
    spare = min(EXTRA_CELLS, EXTRA_POINTS // orders[1] ** len(region.axes)) // halves
    while spare > 0 and sums[0].sum() > ACCURACY * sums[2].sum():
        worst = np.argsort(-sums[0])[: min(spare, np.sum(sums[0] >= sums[0].max() / 4))]
        children = np.concatenate([_bisected(cell) for cell in cells[worst]])
        cells = np.concatenate([np.delete(cells, worst, axis=0), children])
        sums, spare = np.hstack([np.delete(sums, worst, axis=1), measured(children)]), spare - len(worst)
    error, total, magnitude, size = sums.sum(axis=1)
    with np.errstate(all="ignore"):
        value, error = np.array([total, 2 * error + 1e-15 * magnitude]) / (size if is_mean else 1.0)
    return float(value), float(error)


def _bisected(cell: np.ndarray) -> np.ndarray:
    return np.array(list(product(*(((a, (a + b) / 2), ((a + b) / 2, b)) for a, b in cell))))


def _values(integrand: Integrand, rules: Sequence[Measure]) -> list[np.ndarray]:
    whole = Measure.join(rules)
    return np.split(integrand(whole) if len(whole) else np.zeros(0), np.cumsum([len(r) for r in rules])[:-1])


def _sums(integrand: Integrand, rules: Sequence[Measure]) -> np.ndarray:
    """By each rule: the integral, that of the absolute value, and the measure."""
    pairs = zip(rules, _values(integrand, rules), strict=True)
    return np.array([(r.weights @ v, r.weights @ np.abs(v), r.weights.sum()) for r, v in pairs]).T


def extreme(integrand: Integrand, region: Region, cells: np.ndarray, sign: int) -> tuple[float, float]:
    """The best points of a rule on each cell, and a search that closes in on the most promising."""
    if region.is_sampled:
        rules, cells = [region.sample(seed) for seed in range(3)], np.repeat(region.bounds[None], 3, axis=0)
    else:
        order = max(
            ORDERS.get(len(region.axes), (5, 7))[0],
            int((4096 / len(cells)) ** (1 / max(2, len(region.axes)))),
        )
        rules = [region.rule(cell, order, closed=True) for cell in cells]
    heights = _values(lambda where: sign * integrand(where), rules)
    filled = sorted((k for k in range(len(rules)) if len(rules[k])), key=lambda k: -heights[k].max())
    if not filled:
        return np.nan, np.nan
    top, spread = heights[filled[0]].max(), np.ptp(np.concatenate(heights))
    found = [
        _climb(
            lambda where: sign * integrand(where), region, rules[k], heights[k], np.ptp(cells[k], axis=1) / 4
        )
        for k in filled[:6]
        if not heights[k].max() < top - 0.05 * spread
    ]
    value, error = max(found)
    return sign * value, error + (value - min(found)[0] if region.is_sampled else 0.0)


def _climb(
    height: Integrand, region: Region, where: Measure, heights: np.ndarray, reach: np.ndarray
) -> tuple[float, float]:
    """Boxes around the best point so far, which shrink unless it has just moved to their edge."""
    best, value, error = where[np.array([heights.argmax()])], heights.max(), np.ptp(heights)
    floor = 1e-10 * np.ptp(region.bounds, axis=1)
    for step in range(200):
        where = region.near(best, reach, step)
        if not len(where) or (reach < floor).all():
            break
        heights, moved = height(where), 0.0
        if heights.max() > value:
            moved = np.max(np.abs(where.points[heights.argmax()] - best.points[0])[region.axes] / reach)
            best, value = where[np.array([heights.argmax()])], heights.max()
        error = value - np.median(heights)
        if not error > 1e-13 * abs(value):
            break
        if moved < 0.8:
            reach = reach * (0.6 if region.is_sampled else 0.35)
    return float(value), float(error)
