"""A whole patch's block of the Jacobian, summed over its tensor Gauss rule one axis at a time."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ritzdsl.runtime.patches.basis import Basis, Derivatives
from ritzdsl.runtime.patches.tables import Orders, merged
from ritzdsl.runtime.units import family, gauss


@dataclass(frozen=True, eq=False)
class Grid:
    basis: Basis
    order: tuple[int, ...]
    derivatives: Derivatives

    def paired(self, weights: np.ndarray) -> np.ndarray:
        """(functions, functions): the sum of one's jets, weights (points, jets, jets) and another's."""
        sums = {
            self._orders(self.derivatives[test], self.derivatives[trial]): weights[:, test, trial]
            for test, trial in np.argwhere(weights.any(axis=0))
        }
        if not sums:
            return np.zeros(self._places.shape)
        # Each axis's points are taken from the front, and its pairs of outputs put at the back.
        for pairs in self._pairs[:-1]:
            sums = merged([(o[2:], s.reshape(pairs.shape[2], -1).T @ pairs[o[:2]]) for o, s in sums.items()])
        left = np.concatenate([part.reshape(self.order[-1], -1) for part in sums.values()])
        return (left.T @ np.concatenate([self._pairs[-1][orders] for orders in sums])).take(self._places)

    def _orders(self, test: tuple[int, ...], trial: tuple[int, ...]) -> Orders:
        return tuple(axes.count(axis) for axis in range(len(self.order)) for axes in (test, trial))

    @cached_property
    def _pairs(self) -> list[np.ndarray]:
        """For each axis, (order, order, points, pairs of outputs)."""
        basis, highest, found = self.basis, max(map(len, self.derivatives)), []
        for units, count in zip(basis.units, self.order, strict=True):
            table = family(units, basis.seed).table(gauss(count)[0], highest)
            found.append(np.einsum("api,bpj->abpij", table, table).reshape(*2 * [highest + 1], count, -1))
        return found

    @cached_property
    def _places(self) -> np.ndarray:
        units = np.array(self.basis.units)
        strides = np.cumprod([1, *units[:0:-1] ** 2])[::-1]
        return np.add.outer(self.basis.products @ (strides * units), self.basis.products @ strides)


shared_grid = lru_cache(maxsize=8)(Grid)
