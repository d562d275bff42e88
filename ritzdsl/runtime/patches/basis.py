"""A patch's sub-networks: products of one-dimensional families, ordered by roughness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg.lapack import dtrtri

from ritzdsl.geometry import Measure
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.patches.tables import Factored, Table, times_mix
from ritzdsl.runtime.units import family, sines

Derivatives = tuple[tuple[int, ...], ...]  # each a sorted tuple of axes; the first is (), the value

MOST_STORED = 400_000  # entries in a table, past which it is quicker to keep only its factors
SPARE_UNITS = 4  # a cut patch leaves out each family's roughest outputs, whose rounding it would amplify
SKETCH = 5  # rows for each function
ROUNDING_SHARE = 0.1  # the most of a cut patch's function that may be rounding error


@dataclass(frozen=True, eq=False)
class Basis:
    """Orthonormal functions on [-1, 1]^d or, after `restricted`, on a part of it."""

    sizes: tuple[int, ...]
    units: tuple[int, ...]  # the families' own sizes
    seed: int | None
    products: np.ndarray  # (N0, d): which output of each family
    depth: np.ndarray  # (N,): how many outputs each function lies below the roughest
    shares: np.ndarray  # (N, d): how its roughness divides among the axes
    smooth: int  # the leading functions whose gradients stay in the span: the space for a pressure
    mix: np.ndarray | None = None  # (N0, N), where the functions are combinations of the products

    def __len__(self) -> int:
        return len(self.depth)

    def table(self, points: np.ndarray, derivatives: Derivatives) -> Table:
        axes = range(len(self.sizes))
        orders = [tuple(derivative.count(axis) for axis in axes) for derivative in derivatives]
        factors = []
        for axis, size in enumerate(self.sizes):
            factor = family(self.units[axis], self.seed).table(points[:, axis], max(o[axis] for o in orders))
            factors.append(np.ascontiguousarray(factor[..., :size].swapaxes(1, 2)))
        table = Factored(len(points), factors, orders, self.products, self.mix)
        return table if len(points) * len(orders) * len(self) > MOST_STORED else table.stored()

    def level_along(self, axes: np.ndarray) -> "Basis":
        """The products that do not vary along the axes of this mask."""
        kept = self.products[:, axes].sum(axis=1) == 0
        parts = self.products[kept], self.depth[kept], self.shares[kept]
        return Basis(self.sizes, self.units, self.seed, *parts, int(kept[: self.smooth].sum()))

    def tensor(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients (..., functions) as a full array (..., *units) over the families' outputs."""
        flat = coefficients if self.mix is None else coefficients @ self.mix.T
        full = np.zeros((*flat.shape[:-1], int(np.prod(self.units))))
        full[..., self._places] = flat
        return full.reshape(*flat.shape[:-1], *self.units)

    def restricted(self, part: Measure) -> "Basis":
        """Orthonormal on `part`, in the same order, less the functions that vanish there to rounding."""
        weighted = self.table(part.points, ((),)).values * np.sqrt(part.weights / part.weights.sum())[:, None]
        rounding = np.full(len(self), 1e-13)  # the tables themselves must keep some digits
        for axis, units in enumerate(self.units if self.seed is not None else ()):
            rounding += sines(units, self.seed).rounding[self.products[:, axis]]
        stacked = np.vstack([np.diag(rounding / ROUNDING_SHARE), _sketch(weighted)])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        mix = dtrtri(triangle)[0] * np.sign(np.diag(triangle))
        kept = np.linalg.norm(rounding[:, None] / ROUNDING_SHARE * mix, axis=0) < 0.5
        mix = mix[:, kept]
        values = times_mix(weighted, mix)
        mix = mix @ dtrtri(np.linalg.cholesky(values.T @ values).T)[0]
        # Past the first function that is left out, the rest are all as good as the roughest.
        depth = self.depth[kept] - min(self.depth[~kept].max(initial=0), self.depth[0] - 4)
        smooth = max(1, min(int(kept[: self.smooth].sum()), int((depth > 1).sum())))
        return replace(self, depth=depth, shares=self.shares[kept], smooth=smooth, mix=mix)

    @cached_property
    def _places(self) -> np.ndarray:
        return self.products @ np.cumprod([1, *self.units[:0:-1]])[::-1][: len(self.units)]

    @cached_property
    def rougher(self) -> np.ndarray:
        """(d, N0): the product that is one output rougher along each axis, or -1."""
        return _rougher(self.products, self.sizes)


@lru_cache(maxsize=512)
def product_basis(sizes: tuple[int, ...], seed: int | None, cut: bool = False) -> Basis:
    """The products inside a ball of roughness. A cut patch has no preferred axes: its ball is a simplex."""
    power = 1 if cut else 4 if len(sizes) < 3 else 2
    reach = np.array(sizes) - 0.5
    products = np.indices(sizes).reshape(len(sizes), int(np.prod(sizes))).T
    parts = (products / reach) ** power
    products, parts = (array[parts.sum(axis=1) <= 1] for array in (products, parts))
    smooth = (_rougher(products, sizes) >= 0).all(axis=0)
    order = np.lexsort((parts.sum(axis=1), ~smooth))
    products, parts = products[order], parts[order]
    total = parts.sum(axis=1, keepdims=True)
    shares = np.where(total > 0, parts, 1.0) / np.where(total > 0, total, len(sizes))
    depth = (1 - total[:, 0] ** (1 / power)) * (shares @ reach)
    units = tuple(size + SPARE_UNITS * (cut and seed is not None) for size in sizes)
    return Basis(sizes, units, seed, products, depth, shares, int(smooth.sum()))


@lru_cache(maxsize=24)
def gauss_table(basis: Basis, order: tuple[int, ...], derivatives: Derivatives) -> Table:
    """The table on the tensor Gauss rule, which all whole patches of one size share."""
    ones = np.ones(len(order))
    return basis.table(box_rule(-ones, ones, order).points, derivatives)


def _sketch(rows: np.ndarray) -> np.ndarray:
    """Sums of the rows with random signs, enough to keep each combination's norm within a factor of two."""
    count = SKETCH * rows.shape[1]
    if len(rows) < 2 * count:
        return rows
    generator, sums = np.random.default_rng(0), np.zeros((count, rows.shape[1]))
    for part in np.array_split(generator.permutation(len(rows)), -(-len(rows) // count)):
        sums[: len(part)] += rows[part] * generator.choice((-1.0, 1.0), (len(part), 1))
    return sums


def _rougher(products: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    strides = np.cumprod([1, *(size + 1 for size in sizes)])
    places = products @ strides[:-1]
    lookup = np.full(strides[-1], -1)
    lookup[places] = np.arange(len(products))
    return lookup[places + strides[:-1, None]]
