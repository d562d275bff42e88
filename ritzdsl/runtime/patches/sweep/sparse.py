"""Interpolation of vectors over a box of parameters, by as few products of polynomials as the vectors need.

The nodes along each axis are nested, so each product takes one node, and its weight is what the earlier
products missed there. Products are added beside those whose weights are large.
"""

from functools import cache
from itertools import product

import numpy as np

from ritzdsl.runtime.units import gauss, sines

MOST_DEGREE = 24
FIRST_NODE = 0.137  # off the centre, where a symmetric solution may vanish
LAST_NODE = 1 - 1e-4  # just inside the ends, where the data may vanish or the equation lose a term
Degrees = tuple[int, ...]


@cache
def nodes() -> np.ndarray:
    """Leja's: each is as far from those before it as can be."""
    found, grid = [FIRST_NODE], LAST_NODE * np.cos(np.linspace(0, np.pi, 2001))
    while len(found) <= MOST_DEGREE:
        found.append(grid[np.abs(grid[:, None] - found).prod(axis=1).argmax()])
    return np.array(found)


def polynomials(points: np.ndarray) -> np.ndarray:
    """(points, degrees): each is 1 at its own node, and 0 at those before it."""
    both = np.append(nodes(), points)[:, None] - np.append(0, nodes()[:-1])
    both[:, 0] = 1
    table = np.cumprod(both, axis=1)
    return table[len(nodes()) :] / table.diagonal()


@cache
def _norms() -> np.ndarray:
    points, weights = gauss(MOST_DEGREE + 1)
    return np.sqrt(weights @ polynomials(points) ** 2)


class Interpolant:
    def __init__(self, box: np.ndarray) -> None:
        self.box = box  # (parameters, 2)
        self.amplitudes: dict[Degrees, float] = {}  # of each term, in the relative norm
        self.degrees = np.zeros((0, len(box)), int)
        self._rows = np.zeros((0, 0))  # the weights, and room for more

    @property
    def weights(self) -> np.ndarray:
        """(terms, the vectors' size)."""
        return self._rows[: len(self.degrees)]

    def values(self, local: np.ndarray) -> np.ndarray:
        return self.box[:, 0] + (local + 1) / 2 * np.ptp(self.box, axis=1)

    def local(self, values: np.ndarray) -> np.ndarray:
        return 2 * (values - self.box[:, 0]) / np.ptp(self.box, axis=1) - 1

    def node(self, degrees: Degrees) -> np.ndarray:
        return self.values(nodes()[list(degrees)])

    def __call__(self, values: np.ndarray) -> np.ndarray | None:
        if not self.amplitudes:
            return None
        table = polynomials(self.local(values))
        return table[np.arange(len(values)), self.degrees].prod(axis=1) @ self.weights

    def add(self, degrees: Degrees, missed: np.ndarray, size: float) -> None:
        if (count := len(self.degrees)) == len(self._rows):
            self._rows = np.resize(self._rows, (count + count // 2 + 4, len(missed)))
        self._rows[count], self.degrees = missed, np.vstack([self.degrees, degrees])
        self.amplitudes[degrees] = size * float(_norms()[list(degrees)].prod())

    def wanted(self, threshold: float) -> list[Degrees]:
        """The missing neighbours of the large terms, each after all those below it."""
        count = len(self.box)
        large = [degrees for degrees, amplitude in self.amplitudes.items() if amplitude > threshold]
        beside = {_raised(degrees, axis, 1) for degrees in large for axis in range(count)}
        # One small weight may be chance, so each axis by itself looks two terms ahead.
        origin = (0,) * count
        for degrees in (origin, *large):
            beside |= {_raised(degrees, axis, 2) for axis in range(count) if sum(degrees) == degrees[axis]}
        beside = {degrees for degrees in beside - self.amplitudes.keys() if max(degrees) <= MOST_DEGREE}
        below = {lower for degrees in beside for lower in product(*(range(k + 1) for k in degrees))}
        return sorted(below - self.amplitudes.keys(), key=lambda d: (np.count_nonzero(d) > 1, sum(d), d))

    def overflowing(self, threshold: float) -> int | None:
        """An axis along which the most degrees are too few."""
        last = [d for d, size in self.amplitudes.items() if max(d) == MOST_DEGREE and size > threshold]
        return int(np.argmax(last[0])) if last else None

    @property
    def tail(self) -> float:
        """The amplitude of the terms that lack a higher neighbour."""
        axes = range(len(self.box))
        outer = [
            d for d in self.amplitudes if not all(_raised(d, axis, 1) in self.amplitudes for axis in axes)
        ]
        return float(np.linalg.norm([self.amplitudes[degrees] for degrees in outer]))

    def halves(self, axis: int) -> list["Interpolant"]:
        """A range that nears zero is cut in proportion, since that is where coefficients are singular."""
        low, high = self.box[axis]
        cut = np.sign(low) * np.sqrt(low * high) if low * high > 0 else (low + high) / 2
        below, above = self.box.copy(), self.box.copy()
        below[axis, 1] = above[axis, 0] = cut
        return [Interpolant(below), Interpolant(above)]

    def in_sines(self, axis: int, seed: int, accuracy: float) -> np.ndarray:
        """(units, degrees): the polynomials along one axis, in the smallest family that holds them."""
        amplitudes = np.sqrt(np.bincount(self.degrees[:, axis], np.square(list(self.amplitudes.values()))))
        points, weights = gauss(2 * MOST_DEGREE)
        exact = polynomials(points)[:, : len(amplitudes)] * np.sqrt(weights)[:, None]
        for size in range(2, len(amplitudes) + 7):
            table = sines(size, seed).table(points, 0)[0] * np.sqrt(weights)[:, None]
            matrix = np.linalg.lstsq(table, exact)[0]
            lost = np.linalg.norm(table @ matrix - exact, axis=0) / _norms()[: len(amplitudes)]
            if lost @ amplitudes <= accuracy:
                break
        return matrix


def _raised(degrees: Degrees, axis: int, by: int) -> Degrees:
    return (*degrees[:axis], degrees[axis] + by, *degrees[axis + 1 :])
