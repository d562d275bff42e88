"""A patch's functions and their derivatives at a set of points."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

CHUNK = 40_000  # entries made at once, so that the products stay in cache
PANEL = 128  # columns of a triangle at once. BLAS's own product would hold the interpreter's lock
Orders = tuple[int, ...]  # how many times a derivative is taken along each axis


@dataclass(frozen=True, eq=False)
class Stored:
    """Every entry is kept, which is quickest while there are few."""

    entries: np.ndarray  # (points, derivatives, functions)

    @property
    def values(self) -> np.ndarray:
        """(points, functions)."""
        return self.entries[:, 0]

    def jets(self, coefficients: np.ndarray, count: int | None = None) -> np.ndarray:
        """(batch, points, derivatives) from (batch, functions). `count` keeps the leading derivatives."""
        entries = self.entries[:, :count]
        flat = coefficients @ entries.reshape(-1, entries.shape[-1]).T
        return flat.reshape(len(coefficients), *entries.shape[:2])

    def pulled(self, jets: np.ndarray) -> np.ndarray:
        """The transpose of `jets`."""
        entries = self.entries[:, : jets.shape[-1]]
        return jets.reshape(len(jets), -1) @ entries.reshape(-1, entries.shape[-1])

    def combined(self, slopes: np.ndarray, count: int) -> np.ndarray:
        """(points, rows, the first `count` functions), for rows (points, rows, derivatives) of their jets."""
        return slopes @ self.entries[..., :count]

    def unmixed(self, slopes: np.ndarray, count: int) -> np.ndarray:
        """Like `combined` once `mixed` has been applied, which is cheaper after a sum over the points."""
        return self.combined(slopes, count)

    def mixed(self, sums: np.ndarray, count: int) -> np.ndarray:
        return sums


@dataclass(frozen=True, eq=False)
class Factored:
    """The same, from each axis's own table. It takes far less memory, and so less time, if there are many."""

    points: int
    factors: list[np.ndarray]  # for each axis, (orders, outputs, points)
    orders: list[Orders]  # of each derivative
    products: np.ndarray  # (products, axes): which output of each axis
    mix: np.ndarray | None  # (products, functions)

    @property
    def functions(self) -> int:
        return len(self.products) if self.mix is None else self.mix.shape[1]

    @property
    def values(self) -> np.ndarray:
        return self.combined(np.ones((self.points, 1, 1)), self.functions)[:, 0]

    def stored(self) -> Stored:
        entries = np.ones((len(self.orders), self.points, len(self.products)))
        for axis, factor in enumerate(self.factors):
            gathered = factor.swapaxes(1, 2).take(self.products[:, axis], axis=-1)
            for entry, orders in zip(entries, self.orders, strict=True):
                entry *= gathered[orders[axis]]
        return Stored(
            np.ascontiguousarray((entries if self.mix is None else entries @ self.mix).swapaxes(0, 1))
        )

    def jets(self, coefficients: np.ndarray, count: int | None = None) -> np.ndarray:
        wanted, batch = self.orders[:count], len(coefficients)
        full = np.zeros((batch, math.prod(self._shape)))
        full[:, self._places] = coefficients if self.mix is None else coefficients @ self.mix.T
        full = full.reshape(-1, self._shape[-1])
        jets = np.empty((batch, len(wanted), self.points))
        for chunk in self._chunks(len(full)):
            sums = {last: full @ self.factors[-1][last[0], :, chunk] for last in {o[-1:] for o in wanted}}
            for axis in reversed(range(len(self.factors) - 1)):
                factor = self.factors[axis][..., chunk]
                sums = {
                    o: np.einsum("rkp,kp->rp", sums[o[1:]].reshape(-1, *factor.shape[1:]), factor[o[0]])
                    for o in {o[axis:] for o in wanted}
                }
            for column, orders in enumerate(wanted):
                jets[:, column, chunk] = sums[orders]
        return jets.swapaxes(1, 2)

    def pulled(self, jets: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(jets.any(axis=(0, 1)))
        full = np.zeros((len(jets) * math.prod(self._shape[:-1]), self._shape[-1]))
        for chunk in self._chunks(len(full)):
            sums = {self.orders[k]: np.ascontiguousarray(jets[:, chunk, k]) for k in used}
            for factor in self.factors[:-1]:
                sums = merged([(o[1:], s[..., None, :] * factor[o[0], :, chunk]) for o, s in sums.items()])
            for (order,), part in sums.items():
                full += part.reshape(len(full), -1) @ self.factors[-1][order, :, chunk].T
        flat = full.reshape(len(jets), -1)[:, self._places]
        return flat if self.mix is None else flat @ self.mix

    def combined(self, slopes: np.ndarray, count: int) -> np.ndarray:
        rows = self.unmixed(slopes, count)
        return self.mixed(rows.reshape(-1, rows.shape[-1]), count).reshape(*slopes.shape[:2], count)

    def mixed(self, sums: np.ndarray, count: int) -> np.ndarray:
        return sums if self.mix is None else times_mix(sums, self.mix)[:, :count]

    def unmixed(self, slopes: np.ndarray, count: int) -> np.ndarray:
        count = count if self.mix is None else len(self.products)
        rows = np.zeros((*slopes.shape[:2], count))
        for chunk in self._chunks(len(self.products)):
            for row, used in enumerate(np.count_nonzero(slopes[chunk], axis=0)):
                sums = {self.orders[k]: slopes[None, chunk, row, k] for k in np.flatnonzero(used)}
                for factor, (before, own) in zip(self.factors, self._stages, strict=True):
                    sums = merged([(o[1:], s[before] * factor[o[0], own, chunk]) for o, s in sums.items()])
                for products in sums.values():
                    rows[chunk, row] = products[:count].T
        return rows

    def _chunks(self, width: int) -> list[slice]:
        step = max(64, CHUNK // width)
        return [slice(start, start + step) for start in range(0, self.points, step)]

    @cached_property
    def _shape(self) -> list[int]:
        return [factor.shape[1] for factor in self.factors]

    @cached_property
    def _places(self) -> np.ndarray:
        return np.ravel_multi_index(tuple(self.products.T), self._shape)

    @cached_property
    def _stages(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each axis, the distinct products up to it: each is one of the stage before, times an output."""
        stages, codes = [], self._places
        for size in reversed(self._shape):
            own = codes % size
            codes, before = np.unique(codes // size, return_inverse=True)
            stages.append((before, own))
        return stages[::-1]


Table = Stored | Factored


def times_mix(rows: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """`rows @ mix`. A square mix is upper triangular, and so half the work."""
    if mix.shape[0] != mix.shape[1]:
        return rows @ mix
    mixed = np.empty(rows.shape)
    for first in range(0, len(mix), PANEL):
        last = first + PANEL
        np.matmul(rows[:, :last], mix[:last, first:last], out=mixed[:, first:last])
    return mixed


def merged(terms: list[tuple[Orders, np.ndarray]]) -> dict[Orders, np.ndarray]:
    """The sum of those that have the same derivatives still to take."""
    sums: dict[Orders, np.ndarray] = {}
    for orders, term in terms:
        if orders in sums:
            sums[orders] += term
        else:
            sums[orders] = term
    return sums
