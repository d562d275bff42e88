"""Sub-networks that are products of a few one-dimensional networks, under an optional trained envelope."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from jax.tree_util import register_dataclass

from ritzdsl.runtime.highdim.cloud import Axes, Cloud, Operator, is_pure, lower_derivatives, order_of, splits
from ritzdsl.runtime.highdim.terms import Terms, novel
from ritzdsl.runtime.highdim.trained import Trained
from ritzdsl.runtime.units import Family, gauss

MOST_ADDED = 40  # terms, each time a modulating factor widens


@register_dataclass
@dataclass(frozen=True, eq=False)
class Products:
    """`envelope(x) * sum_k c[k] * prod_i units_i(x[i])[terms.members[k, i]]`."""

    c: np.ndarray  # (terms,)
    mix: np.ndarray  # (axes, members, members), upper triangular: from the family to an axis's own units
    envelope: Trained | None
    terms: Terms = field(metadata={"static": True})
    family: Family = field(metadata={"static": True})
    output: int = field(metadata={"static": True})

    @property
    def inner(self) -> np.ndarray:
        return np.zeros(0)

    def over(self, members: np.ndarray, c: np.ndarray | None = None) -> Self:
        """The same units with other terms."""
        return replace(self, terms=Terms(members), c=np.zeros(len(members)) if c is None else c)

    def moved(self, step: np.ndarray) -> Self:
        return replace(self, c=self.c + step)

    def along(self, cloud: Cloud, wanted: Sequence[Axes]) -> np.ndarray:
        if self.envelope is None:
            return self._bare_along(cloud, wanted)
        parts = lower_derivatives(wanted)
        outer = dict(zip(parts, self.envelope.along(cloud, parts), strict=True))
        bare = dict(zip(parts, self._bare_along(cloud, parts), strict=True))
        return np.array([sum(outer[a] * bare[b] for a, b in splits(axes)) for axes in wanted])

    def columns(self, cloud: Cloud, operator: Operator, inner: bool = False) -> np.ndarray:
        """(terms, points): the operator applied to every sub-network."""
        if self.envelope is not None:
            operator = _under(self.envelope, cloud, operator)
        units = self._units(cloud, order_of(operator))
        values, changes = _flat(units[0]), np.zeros_like(units[0])
        for axes in filter(is_pure, operator):
            changes[axes[0]] += operator[axes] * units[len(axes), axes[0]]
        changes = _flat(changes)
        levels, places = self.terms.tree
        product, result = np.ones((1, len(cloud))), operator.get((), np.zeros(len(cloud)))[None]
        for level in levels:
            product, factor = product[level.parents], values[level.factors]
            result = result[level.parents] * factor
            result += product * changes[level.factors]
            product *= factor
        result = result[places]
        for axes in (axes for axes in operator if axes and not is_pure(axes)):
            affected, derivative = self._mixed(units, axes)
            result[affected] += operator[axes] * derivative
        return result

    def _units(self, cloud: Cloud, order: int) -> np.ndarray:
        width = self.terms.width
        return self.mix[:, :width, :width].swapaxes(1, 2) @ cloud.table(self.family, order)[:, :, :width]

    def _mixed(self, units: np.ndarray, axes: Axes) -> tuple[np.ndarray, np.ndarray]:
        """The terms that vary along all these axes, and their derivative."""
        affected = np.flatnonzero(self.terms.members[:, axes].all(axis=1))
        table = units[0].copy()
        for axis, order in Counter(axes).items():
            table[axis, 1:] = units[order, axis, 1:]
        return affected, _flat(table)[self.terms.factors[affected].T].prod(axis=0)

    def _bare_along(self, cloud: Cloud, wanted: Sequence[Axes]) -> np.ndarray:
        units = self._units(cloud, order_of(wanted))
        values = _flat(units[0])
        levels, places = self.terms.tree
        products = [np.ones((1, len(cloud)))]
        for level in levels[:-1]:
            products.append(products[-1][level.parents] * values[level.factors])
        # Back down the tree, for the sum's slope by every factor: all pure derivatives follow from those.
        used, place = np.unique(levels[-1].factors, return_inverse=True)
        last, by_factor = np.zeros((len(products[-1]), len(used))), np.zeros_like(values)
        last[levels[-1].parents[places], place[places]] = self.c
        slope, by_factor[used] = last @ values[used], last.T @ products[-1]
        for level, product in zip(levels[-2::-1], products[-2::-1], strict=True):
            if order_of(wanted):
                _add_rows(by_factor, level.factors, slope * product[level.parents])
            slope = _add_rows(np.zeros_like(product), level.parents, slope * values[level.factors])
        pure = np.einsum("imp,kimp->kip", by_factor.reshape(units.shape[1:]), units)

        def derivative(axes: Axes) -> np.ndarray:
            if not axes or is_pure(axes):
                return pure[len(axes), axes[0]] if axes else slope[0]
            affected, mixed = self._mixed(units, axes)
            return self.c[affected] @ mixed

        return np.array([derivative(axes) for axes in wanted])


@register_dataclass
@dataclass(frozen=True, eq=False)
class Modulated:
    """A trained sub-network times a few products, as for a ridge that decays in time.

    Here `c` is the envelope's, and the products' weights are inner ones. The constant's stays 1.
    """

    envelope: Trained
    factor: Products

    @property
    def c(self) -> np.ndarray:
        return self.envelope.c

    @property
    def inner(self) -> np.ndarray:
        return np.append(self.envelope.inner, self.factor.c[1:])

    @property
    def output(self) -> int:
        return self.factor.output

    @property
    def whole(self) -> Products:
        return replace(self.factor, envelope=self.envelope)

    def along(self, cloud: Cloud, wanted: Sequence[Axes]) -> np.ndarray:
        return self.whole.along(cloud, wanted)

    def columns(self, cloud: Cloud, operator: Operator, inner: bool) -> np.ndarray:
        own = self.envelope.columns(cloud, _under(self.factor, cloud, operator), inner)
        return np.vstack([own, self.whole.columns(cloud, operator)[1:]]) if inner else own

    def moved(self, step: np.ndarray) -> "Modulated":
        own, rest = np.split(step, [self.c.size + self.envelope.inner.size])
        return Modulated(
            self.envelope.moved(own), self.factor.moved(np.append(0.0, rest)) if len(rest) else self.factor
        )

    def balanced(self, clouds: Sequence[Cloud]) -> "Modulated":
        return Modulated(self.envelope.balanced(clouds), self.factor)

    def widened(self, negligible: float, most: int) -> "Modulated":
        """With a wider envelope, and the terms just above those of the factor that are not negligible."""
        members, c = self.factor.terms.members, self.factor.c
        order = np.argsort(-np.abs(c))[: np.count_nonzero(np.abs(c) > negligible)]
        above = (members[order, None] + np.eye(members.shape[1], dtype=int)).reshape(-1, members.shape[1])
        stays = np.count_nonzero(above, axis=1) == np.repeat(
            np.count_nonzero(members[order], axis=1), members.shape[1]
        )
        more = novel(members, above[stays & (above.max(axis=1) < most)])[:MOST_ADDED]
        factor = self.factor.over(np.vstack([members, more]), np.pad(c, (0, len(more))))
        return Modulated(self.envelope.widened(negligible, most), factor)


def orthonormal_mix(family: Family, profiles: np.ndarray) -> np.ndarray:
    """For each axis, combinations of the family that are orthonormal under a weight given at Gauss points."""
    nodes, weights = gauss(profiles.shape[1])
    masses = weights * (profiles / profiles.max(axis=1, keepdims=True) + 1e-14)
    masses /= masses.sum(axis=1, keepdims=True)
    triangles = np.linalg.qr(np.sqrt(masses)[:, :, None] * family.table(nodes, 0), mode="r")
    signs = np.sign(np.diagonal(triangles, axis1=1, axis2=2))
    return np.triu(np.linalg.inv(signs[:, :, None] * triangles))


def _under(envelope: Trained | Products, cloud: Cloud, operator: Operator) -> Operator:
    """The operator that does to `v` what this one does to `envelope * v`."""
    parts = lower_derivatives(operator)
    outer = dict(zip(parts, envelope.along(cloud, parts), strict=True))
    result: Operator = defaultdict(lambda: np.zeros(len(cloud)))
    for axes, coefficient in operator.items():
        for on_envelope, rest in splits(axes):
            result[rest] += coefficient * outer[on_envelope]
    return dict(result)


def _flat(table: np.ndarray) -> np.ndarray:
    return table.reshape(-1, table.shape[-1])


def _add_rows(total: np.ndarray, places: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`np.add.at` on whole rows, which a plain loop does several times faster."""
    for place, row in zip(places.tolist(), rows, strict=True):
        total[place] += row
    return total
