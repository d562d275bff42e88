"""Which products a network keeps: those that would lower the misfit most come in, and idle ones go."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ritzdsl.runtime.devices import pooled
from ritzdsl.runtime.highdim.assembly import Assembly, Row, whitener
from ritzdsl.runtime.highdim.network import Block
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.terms import complete, continuations, gaps, neighbours, novel, singles, union
from ritzdsl.runtime.matrices import ProductSum, product

DEPENDENT = 1e-11  # the share of a squared column below which it adds nothing new
MOST_OFFERED = 6000
OFFERED_WORK = 4_000_000  # the terms in use times those on offer


def offers(
    block: Products, sizes: np.ndarray, axes: np.ndarray, others: int, rng: np.random.Generator
) -> Products:
    """New terms worth trying: neighbours of the weightiest, and all of the lowest degrees."""
    members, most = block.terms.members, block.mix.shape[1]
    count = min(MOST_OFFERED, 250 + 3 * (len(members) + others) // 2 + int(axes.sum()) ** 2)
    count = min(count, OFFERED_WORK // (len(members) + others))
    lone = members[np.count_nonzero(members, axis=1) <= 1].max(initial=0)
    higher = singles(axes, min(most - 1, lone + max(1, min(4, 100 // int(axes.sum())))))
    offered = union(higher, complete(axes, count, most), neighbours(members, sizes, axes, most, count, rng))
    return block.over(novel(members, offered))


@dataclass(frozen=True, eq=False)
class Comparison:
    """Offered sub-networks, each less what the blocks in use can do."""

    explained: np.ndarray  # (in use, offered): their parts along the whitened blocks in use
    squares: np.ndarray  # (offered,), or all their products
    overlaps: np.ndarray  # (offered, any): with what the blocks in use leave of the residuals

    @classmethod
    def of(
        cls,
        assembly: Assembly,
        rows: list[Row],
        residuals: list[np.ndarray],
        blocks: Sequence[Block],
        offered: Sequence[Block],
        jointly: bool = False,
    ) -> "Comparison":
        """`residuals` holds one (points, any) array for each row."""
        known, count = sum(len(block.c) for block in blocks), sum(len(block.c) for block in offered)
        gram, cross = ProductSum(known, known), ProductSum(known, count)
        squares = np.zeros((count, count) if jointly else count)
        overlaps = np.zeros((known + count, residuals[0].shape[1]))
        cost = 50 * len(offered) + known + count + known * (known + 2 * count) / 700
        for row, residual in assembly.own(list(zip(rows, residuals, strict=True)), cost):
            old, new = row.columns(blocks), row.columns(offered)
            gram.add(old, old)
            cross.add(old, new)
            squares += new @ new.T if jointly else np.einsum("kp,kp->k", new, new)
            overlaps += np.vstack([old @ residual, new @ residual])
        among, between, squares, overlaps = pooled(gram.total, cross.total, squares, overlaps)
        whiten = whitener(among)
        explained = product(whiten, between)
        return cls(explained, squares, overlaps[known:] - explained.T @ (whiten @ overlaps[:known]))

    def gains(self) -> np.ndarray:
        """By how much each offer alone would lower the squared misfit, with `c` solved for again."""
        new = np.maximum(self.squares - (self.explained**2).sum(axis=0), DEPENDENT * self.squares)
        return (self.overlaps**2).sum(axis=1) / (new + np.finfo(float).tiny)

    def gain(self, among: np.ndarray) -> float:
        """The same for several offers together, if they were compared jointly."""
        squares, explained = self.squares[np.ix_(among, among)], self.explained[:, among]
        new = squares - explained.T @ explained + DEPENDENT * np.diag(np.diagonal(squares))
        return float(((whitener(new) @ self.overlaps[among]) ** 2).sum())


def chosen(gains: np.ndarray, known: int, dimension: int) -> np.ndarray:
    """Marks the offers to take."""
    marked = np.zeros(len(gains), dtype=bool)
    marked[np.argsort(-gains, kind="stable")[: 50 + 2 * dimension + known // 2]] = True
    return marked & (gains > 1e-4 * gains.max(initial=0.0))


def extended(block: Products, sizes: np.ndarray, missing: float, taken: np.ndarray, room: int) -> Products:
    """With the `taken` terms and those that its weights' `sizes` call for, which may help only together."""
    members = block.terms.members
    next_ones = continuations(members, sizes, block.mix.shape[1], 0.003 * missing)[: 30 + len(members) // 2]
    beneath = gaps(members, sizes, 1e-4 * missing)[: 30 + len(members) // 3]
    added = novel(members, np.vstack([taken, next_ones, beneath]))[: max(0, room)]
    return block.over(np.vstack([members, added]), np.pad(block.c, (0, len(added))))


def removal_costs(whiten: np.ndarray, c: np.ndarray, removable: np.ndarray) -> np.ndarray:
    """The squared misfit added by dropping each weight and all that matter less. `c` is (weights, any)."""
    places = np.flatnonzero(removable)
    alone = (c[places] ** 2).sum(axis=1) / np.maximum(
        (whiten[:, places] ** 2).sum(axis=0), np.finfo(float).tiny
    )
    order = places[np.argsort(alone, kind="stable")]
    costs = np.full(len(c), np.inf)
    costs[order] = np.cumsum(((whitener(whiten[:, order].T @ whiten[:, order]) @ c[order]) ** 2).sum(axis=1))
    return costs


def without(whiten: np.ndarray, c: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The best weights when all but the `kept` are zero, from the best of all."""
    dropped = whiten[:, ~kept]
    again = whitener(dropped.T @ dropped)
    return c - whiten.T @ (dropped @ (again.T @ (again @ c[~kept])))
