"""A direct solver for the Jacobian: dense elimination up the tree of cells.

Patches meet only in their traces, so each branch of the tree eliminates what it alone touches, and hands
its parent a dense matrix on the rest.
"""

from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from ritzdsl.runtime.factors import lu
from ritzdsl.runtime.matrices import product
from ritzdsl.runtime.patches.assembly import Term, jacobian_block, unknowns
from ritzdsl.runtime.patches.space import Space

SMALLEST_FRONT = 48  # below this, calls cost more than arithmetic


@dataclass(frozen=True, eq=False)
class Front:
    entries: np.ndarray  # places in the vector; the first `pivots` are eliminated here
    pivots: int
    patches: list[tuple[int, np.ndarray]]  # each with its block's places in the front
    children: list[np.ndarray]  # the places of the latest fronts' remainders, latest first


class Elimination:
    """The order of elimination for one space."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._entries = unknowns(space)
        self._users = np.bincount(np.concatenate(self._entries), minlength=space.size)
        # A pressure's level is free inside any closed set of traces, so only the root can fix it.
        self._users[space.levels[:, list(space.kind.reduced)]] += 1
        self.fronts: list[Front] = []
        self._branch(list(range(len(space.patches))), 0, root=True)

    @property
    def memory(self) -> int:
        """Numbers that one factorisation keeps, and its largest work space."""
        sizes = [(len(front.entries), front.pivots) for front in self.fronts]
        return sum(pivots * (2 * size - pivots) for size, pivots in sizes) + 3 * max(sizes)[0] ** 2

    def _branch(self, members: list[int], depth: int, root: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Add the fronts of these patches. Gives the entries left, and how many of the patches use each."""
        if len(members) == 1 or sum(len(self._entries[k]) for k in members) < 3 * SMALLEST_FRONT:
            own, below = members, []
        else:
            groups = [members]
            while len(groups) == 1:
                groups = [list(group) for _, group in groupby(members, partial(self._turn, depth))]
                depth += 1
            own, below = [], [self._branch(group, depth) for group in groups]
        parts = [(self._entries[k], np.ones(len(self._entries[k]))) for k in own] + below[::-1]
        entries, places = np.unique(np.concatenate([part[0] for part in parts]), return_inverse=True)
        uses = np.bincount(places, np.concatenate([part[1] for part in parts]))
        done = (uses == self._users[entries]) | root
        order = np.argsort(~done, kind="stable")
        moved = np.split(np.argsort(order)[places], np.cumsum([len(part[0]) for part in parts[:-1]]))
        pivots = int(done.sum())
        self.fronts.append(
            Front(entries[order], pivots, list(zip(own, moved, strict=False)), moved[len(own) :])
        )
        return entries[order][pivots:], uses[order][pivots:]

    def _turn(self, depth: int, index: int) -> int:
        path = self.space.patches[index].cell.path
        return path[depth] if depth < len(path) else index


class Factors:
    """For each rate mu, the factors of sum(mu^s * J_s), with J_s the Jacobian by the s-th time derivative."""

    def __init__(self, elimination: Elimination, terms: list[Term], rates: np.ndarray) -> None:
        space = elimination.space
        powers = rates[:, None] ** np.arange(terms[0].slope.jets.shape[2])
        self._steps: list[tuple] = []
        remainders: list[np.ndarray] = []
        # Fresh memory for each front would cost as much as adding into it.
        work = np.empty(
            len(rates) * max(len(front.entries) for front in elimination.fronts) ** 2, powers.dtype
        )
        for front in elimination.fronts:
            space.kind.tick()
            size = len(front.entries)
            matrix = work[: len(rates) * size**2].reshape(len(rates), size, size)
            matrix[...] = 0
            for index, places in front.patches:
                block = jacobian_block(space, terms, index, len(places))
                _add(matrix, places, _at_rates(block, powers))
            for places in front.children:
                _add(matrix, places, remainders.pop())
            remainders.append(self._eliminate(front, matrix))

    def _eliminate(self, front: Front, matrix: np.ndarray) -> np.ndarray:
        n = front.pivots
        if not n:
            return matrix.copy()
        # Pivoting compares rows, which must not depend on the units of fields or equations.
        sizes = np.abs(matrix[0, :n, :n])
        rows = 1 / np.sqrt(sizes.diagonal() + 1e-300 + (sizes.diagonal() == 0) * sizes.max(axis=1))
        for _ in range(2):
            columns = 1 / (rows @ sizes + 1e-300)
            rows = 1 / (sizes @ columns + 1e-300)
        top = matrix[:, :n, :n] * rows[:, None]
        factors = [lu(block) for block in top]
        # In LAPACK's order, so that it is solved in place.
        across = np.empty((len(matrix), matrix.shape[1] - n, n), matrix.dtype).swapaxes(1, 2)
        np.multiply(matrix[:, :n, n:], rows[:, None], out=across)
        for rate, factor in enumerate(factors if across.size else ()):
            across[rate] = factor.solve(across[rate])
        down = matrix[:, n:, :n].copy()
        self._steps.append((front.entries[:n], front.entries[n:], rows[:, None], factors, across, down))
        update = product(down, across)
        return np.subtract(matrix[:, n:, n:], update, out=update)

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """The solutions for right sides (rates, size, count). Entries that no patch uses come out 0."""
        left, solution = vectors.copy(), np.zeros_like(vectors)
        for inner, outer, rows, factors, _, down in self._steps:
            part = left[:, inner] * rows
            for rate, factor in enumerate(factors):
                part[rate] = factor.solve(part[rate])
            solution[:, inner] = part
            left[:, outer] -= down @ part
        for inner, outer, _, _, across, _ in reversed(self._steps):
            solution[:, inner] -= across @ solution[:, outer]
        return solution


def _at_rates(block: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """(rates, size, size), from a block (time orders, size, size) and the rates' powers."""
    if len(block) == 1:
        return block
    combined = powers[:, 1, None, None] * block[1]
    combined += block[0]
    for order in range(2, len(block)):
        combined += powers[:, order, None, None] * block[order]
    return combined


def _add(matrix: np.ndarray, places: np.ndarray, block: np.ndarray) -> None:
    """`matrix[:, places, places] += block`, by slices where the places come in long runs."""
    starts = [0, *(np.flatnonzero(np.diff(places) != 1) + 1).tolist(), len(places)]
    if 24 * len(starts) > len(places):
        matrix[:, places[:, None], places] += block
        return
    runs = [
        (slice(a, b), slice(places[a], places[a] + b - a)) for a, b in zip(starts, starts[1:], strict=False)
    ]
    for source, target in runs:
        for other_source, other_target in runs:
            matrix[:, target, other_target] += block[:, source, other_source]
