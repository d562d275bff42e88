"""Sub-networks whose inner weights are trained. Each mixes the one-dimensional units of every axis.

Derivatives are carried forward in closed form, so a gradient or a Laplacian costs time linear in the
number of axes. `columns` is an operator applied to the derivative by every weight, those of `c` first.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from jax.tree_util import register_dataclass

from ritzdsl.runtime.highdim.cloud import Axes, Cloud, Operator, is_pure, order_of
from ritzdsl.runtime.units import Family, gauss

WIDENING = 4  # members added to a function that has run out of them
TAIL = 2.5  # times as far out as the outermost fiftieth of the points
PADDING = 1.05  # how far a profile's interval reaches past the points


@register_dataclass
@dataclass(frozen=True, eq=False)
class Separable:
    """A product of one trained function of each axis. `c` weighs the units of the first axis."""

    c: np.ndarray  # (members,)
    inner: np.ndarray  # (axes - 1, members)
    family: Family = field(metadata={"static": True})
    output: int = field(metadata={"static": True})

    @property
    def weights(self) -> np.ndarray:
        return np.vstack([self.c, self.inner])

    def along(self, cloud: Cloud, wanted: Sequence[Axes]) -> np.ndarray:
        factors = self.factors(cloud, order_of(wanted))
        others = _all_but_one(factors[0])
        return np.array(
            [
                others[axes[0]] * factors[len(axes), axes[0]]
                if is_pure(axes)
                else _differentiated(factors, axes).prod(axis=0)
                for axes in wanted
            ]
        )

    def columns(self, cloud: Cloud, operator: Operator, inner: bool) -> np.ndarray:
        order = order_of(operator)
        factors = self.factors(cloud, order)
        pure = np.zeros_like(factors)
        for axes in filter(is_pure, operator):
            pure[len(axes), axes[0]] = operator[axes]
        # slopes[k, i] is how the result changes with the k-th derivative of factor i.
        slopes = pure * _all_but_one(factors[0])
        slopes[0] = _all_but_one_varied(factors[0], (pure * factors).sum(axis=0))
        every = np.arange(factors.shape[1])
        for axes in (axes for axes in operator if not is_pure(axes)):
            orders = np.bincount(np.array(axes, dtype=int), minlength=len(every))
            slopes[orders, every] += operator[axes] * _all_but_one(_differentiated(factors, axes))
        used = len(every) if inner else 1
        units = cloud.table(self.family, order)[:, :used, : len(self.c)]
        return np.einsum("kip,kimp->imp", slopes[:, :used], units).reshape(-1, len(cloud))

    def moved(self, step: np.ndarray) -> Self:
        return replace(self, **_moved(self, step))

    def balanced(self, clouds: Sequence[Cloud]) -> Self:
        """The same function, with its size in `c`."""
        norms = np.linalg.norm(self.inner, axis=1, keepdims=True)
        return replace(self, c=self.c * norms.prod(), inner=self.inner / norms)

    def widened(self, negligible: float, most: int) -> Self:
        """With more members, if the last ones are not a `negligible` share."""
        extra = _extra_members(self.weights, negligible, most)
        return replace(self, c=np.pad(self.c, (0, extra)), inner=np.pad(self.inner, ((0, 0), (0, extra))))

    def factors(self, cloud: Cloud, order: int) -> np.ndarray:
        """(order + 1, axes, points)."""
        return (self.weights[:, None] @ cloud.table(self.family, order)[:, :, : len(self.c)])[:, :, 0]


@register_dataclass
@dataclass(frozen=True, eq=False)
class Composite:
    """A trained profile of a sum of trained functions of each axis: a ridge, a radial bump, or in between."""

    c: np.ndarray  # (members,) of the profile, on [-1, 1]
    inner: np.ndarray  # (axes, members)
    family: Family = field(metadata={"static": True})
    output: int = field(metadata={"static": True})

    def along(self, cloud: Cloud, wanted: Sequence[Axes]) -> np.ndarray:
        terms, units = self._layers(cloud, order_of(wanted), 0)
        profile = self.c @ units
        return np.array([_chain_rule(profile, terms, axes) for axes in wanted])

    def columns(self, cloud: Cloud, operator: Operator, inner: bool) -> np.ndarray:
        order = order_of(operator)
        terms, units = self._layers(cloud, order, 1)
        profile = self.c @ units
        by_profile, slopes = np.zeros((order + 1, len(cloud))), np.zeros_like(terms)
        for axes, coefficient in operator.items():
            for parts in _partitions(axes):
                factors = [terms[len(part), part[0]] for part in parts]
                by_profile[len(parts)] += math.prod(factors, start=coefficient)
                for k, part in enumerate(parts if inner else ()):
                    rest = math.prod(factors[:k] + factors[k + 1 :], start=coefficient)
                    slopes[len(part), part[0]] += rest * profile[len(parts)]
        outer = np.einsum("kp,kmp->mp", by_profile, units[:-1])
        if not inner:
            return outer
        slopes[0] = (by_profile * profile[1:]).sum(axis=0)
        table = cloud.table(self.family, order)[:, :, : self.inner.shape[1]]
        by_inner = np.einsum("kip,kimp->imp", slopes, table)
        by_inner[:, 0] = 0.0  # the biases only centre the sum, which `balanced` does
        return np.vstack([outer, by_inner.reshape(-1, len(cloud))])

    def moved(self, step: np.ndarray) -> Self:
        return replace(self, **_moved(self, step))

    def balanced(self, clouds: Sequence[Cloud]) -> Self:
        """Nearly the same function, with the sum filling the profile's interval at these points."""
        sums = self._sums(clouds)
        middle, half = (sums.max() + sums.min()) / 2, PADDING * np.ptp(sums) / 2
        inner = self.inner.copy()
        inner[0, 0] -= middle
        nodes, weights = gauss(2 * len(self.c))
        old, new = (self.family.table(q, 0)[0, :, : len(self.c)] for q in (middle + half * nodes, nodes))
        return replace(self, c=(weights * (old @ self.c)) @ new, inner=inner / half)

    def widened(self, negligible: float, most: int) -> Self:
        """With more members, where the last ones are not a `negligible` share."""
        c = np.pad(self.c, (0, _extra_members(self.c[None], negligible, most)))
        tails = np.hstack([np.full((len(self.inner), 1), 1.0), self.inner[:, 1:]])
        tails[:, 1] = 0.0  # a ridge needs no more than slopes
        extra = _extra_members(tails, negligible, most) // 2
        return replace(self, c=c, inner=np.pad(self.inner, ((0, 0), (0, extra))))

    def tails(self, clouds: Sequence[Cloud]) -> np.ndarray:
        """Two points where the sum is further out than random points reach. The profile must hold there."""
        points = np.vstack([cloud.points for cloud in clouds])[np.argsort(self._sums(clouds))]
        ends = np.array([points[: len(points) // 50].mean(axis=0), points[-len(points) // 50 :].mean(axis=0)])
        return np.clip(TAIL * ends + (1 - TAIL) * points.mean(axis=0), *clouds[0].bounds.T)

    def _sums(self, clouds: Sequence[Cloud]) -> np.ndarray:
        return np.concatenate([self._terms(cloud, 0)[0].sum(axis=0) for cloud in clouds])

    def _terms(self, cloud: Cloud, order: int) -> np.ndarray:
        table = cloud.table(self.family, order)[:, :, : self.inner.shape[1]]
        return (self.inner[:, None] @ table)[:, :, 0]

    def _layers(self, cloud: Cloud, order: int, extra: int) -> tuple[np.ndarray, np.ndarray]:
        """The terms of the sum, (order + 1, axes, points), and the profile's units at that sum."""
        terms = self._terms(cloud, order)
        units = self.family.table(terms[0].sum(axis=0), order + extra)
        return terms, units[:, :, : len(self.c)].swapaxes(1, 2)


Trained = Separable | Composite


def _moved(unit: Trained, step: np.ndarray) -> dict[str, Any]:
    """The weights after a step in `c`, and in the inner ones too if it is long enough."""
    outer, inner = np.split(step, [len(unit.c)])
    return {"c": unit.c + outer, "inner": unit.inner + (inner.reshape(unit.inner.shape) if len(inner) else 0)}


def _extra_members(weights: np.ndarray, negligible: float, most: int) -> int:
    tails = np.linalg.norm(weights[:, -2:], axis=1)
    needed = (tails > negligible * np.linalg.norm(weights, axis=1)).any()
    return max(0, min(WIDENING, most - weights.shape[1])) if needed else 0


def _differentiated(factors: np.ndarray, axes: Axes) -> np.ndarray:
    chosen = factors[0].copy()
    for axis, order in Counter(axes).items():
        chosen[axis] = factors[order, axis]
    return chosen


def _all_but_one(factors: np.ndarray) -> np.ndarray:
    """For each row, the product of the others. Nothing is divided, as factors may vanish."""
    others = np.ones_like(factors)
    others[1:] = np.cumprod(factors[:-1], axis=0)
    others[:-1] *= np.cumprod(factors[:0:-1], axis=0)[::-1]
    return others


def _all_but_one_varied(factors: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The derivative of `_all_but_one` along `changes`."""
    products, varied = np.ones((2, *factors.shape)), np.zeros((2, *factors.shape))
    factors, changes = np.stack([factors, factors[::-1]]), np.stack([changes, changes[::-1]])
    for i in range(factors.shape[1] - 1):
        varied[:, i + 1] = varied[:, i] * factors[:, i] + products[:, i] * changes[:, i]
        products[:, i + 1] = products[:, i] * factors[:, i]
    return varied[0] * products[1, ::-1] + products[0] * varied[1, ::-1]


def _partitions(axes: Axes) -> Iterator[list[Axes]]:
    """Every way to group the derivatives so that each group is along one axis."""
    if not axes:
        yield []
        return
    first = axes[:1]
    for parts in _partitions(axes[1:]):
        yield [first, *parts]
        for k, part in enumerate(parts):
            if part[:1] == first:
                yield [*parts[:k], first + part, *parts[k + 1 :]]


def _chain_rule(profile: np.ndarray, terms: np.ndarray, axes: Axes) -> np.ndarray:
    return np.sum(
        [
            math.prod((terms[len(part), part[0]] for part in parts), start=profile[len(parts)])
            for parts in _partitions(axes)
        ],
        axis=0,
    )
