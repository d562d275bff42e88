"""A direct solver for the Jacobian: dense elimination up the tree of cells.

Patches meet only in their traces, so each branch of the tree eliminates what it alone touches, and hands
its parent a dense matrix on the rest.
"""

import itertools
import math
import threading
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ritzdsl.runtime.factors import DeviceLU, HostLU, lu
from ritzdsl.runtime.matrices import product
from ritzdsl.runtime.patches.assembly import Term, jacobian_block, unknowns
from ritzdsl.runtime.patches.space import Space
from ritzdsl.runtime.workers import each

SMALLEST_FRONT = 48  # below this, calls cost more than arithmetic
HEAVY = 3e6  # multiplications in a task that is worth a thread
PANEL = 768  # columns of a large front that are eliminated as one task


@dataclass(frozen=True, eq=False)
class Front:
    entries: np.ndarray  # places in the vector; the first `pivots` are eliminated here
    pivots: int
    patches: list[tuple[int, np.ndarray]]  # each with its block's places in the front
    children: list[tuple[int, np.ndarray]]  # earlier fronts, each with its remainder's places


class Branch(NamedTuple):
    entries: np.ndarray  # those that are left
    uses: np.ndarray  # how many of its patches use each
    top: int  # its last front


class Step(NamedTuple):
    """What a solve needs of one front."""

    inner: np.ndarray
    outer: np.ndarray
    rows: np.ndarray  # the scales of the pivots' rows
    factors: list[HostLU | DeviceLU]  # by rate
    across: np.ndarray
    down: np.ndarray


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

    def _branch(self, members: list[int], depth: int, root: bool = False) -> Branch:
        """Add the fronts of these patches."""
        if len(members) == 1 or sum(len(self._entries[k]) for k in members) < 3 * SMALLEST_FRONT:
            own, below = members, []
        else:
            groups = [members]
            while len(groups) == 1:
                groups = [list(group) for _, group in itertools.groupby(members, partial(self._turn, depth))]
                depth += 1
            own, below = [], [self._branch(group, depth) for group in groups]
        parts = [(self._entries[k], np.ones(len(self._entries[k]))) for k in own] + [b[:2] for b in below]
        entries, places = np.unique(np.concatenate([part[0] for part in parts]), return_inverse=True)
        uses = np.bincount(places, np.concatenate([part[1] for part in parts]))
        done = (uses == self._users[entries]) | root
        order = np.argsort(~done, kind="stable")
        moved = np.split(np.argsort(order)[places], np.cumsum([len(part[0]) for part in parts[:-1]]))
        pivots = int(done.sum())
        children = list(zip((branch.top for branch in below), moved[len(own) :], strict=True))
        self.fronts.append(Front(entries[order], pivots, list(zip(own, moved, strict=False)), children))
        return Branch(entries[order][pivots:], uses[order][pivots:], len(self.fronts) - 1)

    def _turn(self, depth: int, index: int) -> int:
        path = self.space.patches[index].cell.path
        return path[depth] if depth < len(path) else index


class Factors:
    """For each rate mu, the factors of sum(mu^s * J_s), with J_s the Jacobian by the s-th time derivative."""

    def __init__(self, elimination: Elimination, terms: list[Term], rates: np.ndarray) -> None:
        space, fronts = elimination.space, elimination.fronts
        powers = rates[:, None] ** np.arange(terms[0].slope.jets.shape[2])
        self._steps: dict[int, Step] = {}
        remainders: dict[int, np.ndarray] = {}
        scratch = threading.local()  # fresh memory for each front would cost as much as adding into it

        def eliminate(number: int) -> None:
            space.kind.tick()
            front = fronts[number]
            shape = len(rates), len(front.entries), len(front.entries)
            if len(getattr(scratch, "memory", ())) < math.prod(shape):
                scratch.memory = np.empty(math.prod(shape), powers.dtype)
            matrix = scratch.memory[: math.prod(shape)].reshape(shape)
            matrix[...] = 0
            for index, places in front.patches:
                block = jacobian_block(space, terms, index, len(places))
                _add(matrix, places, _at_rates(block, powers))
            for child, places in front.children:
                _add(matrix, places, remainders.pop(child))
            remainders[number] = self._eliminate(number, front, matrix)

        parents = {child: number for number, front in enumerate(fronts) for child, _ in front.children}
        arrivals = [itertools.count(1) for _ in fronts]

        def climb(number: int | None) -> None:
            """From a leaf upward, for as long as it is the last of a front's children to be done."""
            while number is not None:
                eliminate(number)
                number = parents.get(number)
                if number is not None and next(arrivals[number]) < len(fronts[number].children):
                    return

        work = np.mean([front.pivots * len(front.entries) ** 2 for front in fronts]) * rates.nbytes / 8
        each(climb, (number for number, front in enumerate(fronts) if not front.children), work > HEAVY)

    def _eliminate(self, number: int, front: Front, matrix: np.ndarray) -> np.ndarray:
        n, left = front.pivots, len(front.entries) - front.pivots
        if not n:
            return matrix.copy()
        # Pivoting compares rows, which must not depend on the units of fields or equations.
        sizes = np.abs(matrix[0, :n, :n])
        rows = 1 / np.sqrt(sizes.diagonal() + 1e-300 + (sizes.diagonal() == 0) * sizes.max(axis=1))
        for _ in range(2):
            columns = 1 / (rows @ sizes + 1e-300)
            rows = 1 / (sizes @ columns + 1e-300)
        factors = each(lambda block: lu(block[:n, :n] * rows[:, None]), matrix, is_heavy=n > PANEL / 2)
        # In LAPACK's order, so that it is solved in place.
        across = np.empty((len(matrix), left, n), matrix.dtype).swapaxes(1, 2)
        down, remainder = matrix[:, n:, :n].copy(), np.empty((len(matrix), left, left), matrix.dtype)

        def reduce(panel: slice) -> None:
            np.multiply(matrix[:, :n, n:][..., panel], rows[:, None], out=across[..., panel])
            for rate, factor in enumerate(factors):
                across[rate, :, panel] = factor.solve(across[rate, :, panel])
            update = product(down, across[..., panel])
            np.subtract(matrix[:, n:, n:][..., panel], update, out=remainder[..., panel])

        panels = [slice(first, first + PANEL) for first in range(0, left, PANEL)]
        each(reduce, panels, is_heavy=n > PANEL / 2)
        self._steps[number] = Step(front.entries[:n], front.entries[n:], rows[:, None], factors, across, down)
        return remainder

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """The solutions for right sides (rates, size, count). Entries that no patch uses come out 0."""
        left, solution = vectors.copy(), np.zeros_like(vectors)
        steps = [self._steps[number] for number in sorted(self._steps)]
        for inner, outer, rows, factors, _, down in steps:
            part = left[:, inner] * rows
            for rate, factor in enumerate(factors):
                part[rate] = factor.solve(part[rate])
            solution[:, inner] = part
            left[:, outer] -= down @ part
        for inner, outer, _, _, across, _ in reversed(steps):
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
