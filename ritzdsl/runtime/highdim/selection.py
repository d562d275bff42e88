"""Which products a network keeps: those that would lower the misfit most come in, and idle ones go."""

import numpy as np

from ritzdsl.runtime.highdim.assembly import Assembly, Row, whitener
from ritzdsl.runtime.highdim.network import Block
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.terms import complete, neighbours, novel, singles, union

MOST_OFFERED = 6000
OFFERED_WORK = 4_000_000  # the terms in use times those on offer


def offers(
    block: Products, sizes: np.ndarray, axes: np.ndarray, others: int, rng: np.random.Generator
) -> Products:
    """New terms worth trying: neighbours of the weightiest, and all of the lowest degrees."""
    members, most = block.terms.members, block.mix.shape[1]
    count = min(MOST_OFFERED, 200 + 2 * (len(members) + others) + 2 * int(axes.sum()) ** 2)
    count = min(count, OFFERED_WORK // (len(members) + others))
    lone = members[np.count_nonzero(members, axis=1) <= 1].max(initial=0)
    higher = singles(axes, min(most - 1, lone + max(1, min(4, 100 // int(axes.sum())))))
    offered = union(higher, complete(axes, count, most), neighbours(members, sizes, axes, most, count, rng))
    return block.over(novel(members, offered))


def gains(
    assembly: Assembly,
    rows: list[Row],
    residuals: list[np.ndarray],
    blocks: list[Block],
    offered: list[Products],
) -> np.ndarray:
    """By how much each offered term alone would lower the squared misfit, with `c` solved for again.

    `residuals` holds one (points, any) array for each row, each column already minimised over `blocks`.
    """
    known, count = sum(len(block.c) for block in blocks), sum(len(block.c) for block in offered)
    gram, cross, squares = np.zeros((known, known)), np.zeros((known, count)), np.zeros(count)
    overlaps = np.zeros((count, residuals[0].shape[1]))
    for row, residual in zip(rows, residuals, strict=True):
        assembly.on_batch()
        old, new = row.columns(blocks), row.columns(offered)
        gram += old @ old.T
        cross += old @ new.T
        squares += np.einsum("kp,kp->k", new, new)
        overlaps += new @ residual
    unexplained = squares - ((whitener(gram) @ cross) ** 2).sum(axis=0)
    return (overlaps**2).sum(axis=1) / np.maximum(unexplained, 1e-11 * squares + np.finfo(float).tiny)


def chosen(gain: np.ndarray, known: int, room: int) -> np.ndarray:
    """Marks the offers to take. Some help only together, so small gains are taken too."""
    marked = np.zeros(len(gain), dtype=bool)
    marked[np.argsort(-gain, kind="stable")[: max(0, min(room, 60 + known))]] = True
    return marked & (gain > 1e-4 * gain.max(initial=0.0))


def removal_costs(whiten: np.ndarray, c: np.ndarray, removable: np.ndarray) -> np.ndarray:
    """For each weight, the squared misfit added by dropping it and all that matter less. `c` is (weights, any)."""
    places = np.flatnonzero(removable)
    alone = (c[places] ** 2).sum(axis=1) / np.maximum(
        (whiten[:, places] ** 2).sum(axis=0), np.finfo(float).tiny
    )
    order = places[np.argsort(alone, kind="stable")]
    costs = np.full(len(c), np.inf)
    costs[order] = np.cumsum(((whitener(whiten[:, order].T @ whiten[:, order]) @ c[order]) ** 2).sum(axis=1))
    return costs
