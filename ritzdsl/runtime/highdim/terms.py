"""Sparse sets of products. A term names one member of the family on each axis; member 0 is the constant."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, product

import numpy as np

LAYERS = 2  # of neighbours, where one does not hold enough


@dataclass(frozen=True, eq=False)
class Level:
    """Products that each extend a product of the level before, its parent, by one factor."""

    parents: np.ndarray  # sorted, and naming every product of the level before
    factors: np.ndarray


@dataclass(frozen=True, eq=False)
class Terms:
    members: np.ndarray  # (terms, axes)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def width(self) -> int:
        """How many members of the family are in use."""
        return int(self.members.max(initial=0)) + 1

    @cached_property
    def factors(self) -> np.ndarray:
        """(terms, depth): each term's varying factors as `axis * width + member`, after a padding of 0."""
        numbered = (self.members + self.width * np.arange(self.members.shape[1])) * (self.members > 0)
        depth = np.count_nonzero(self.members, axis=1).max(initial=1)
        return np.sort(numbered, axis=1)[:, -depth:]

    @cached_property
    def tree(self) -> tuple[list[Level], np.ndarray]:
        """Levels that build each distinct partial product once, and each term's place in the last."""
        levels, places = [], np.zeros(len(self), dtype=int)
        base = self.width * self.members.shape[1]
        for factors in self.factors.T:
            keys, places = np.unique(places * base + factors, return_inverse=True)
            levels.append(Level(keys // base, keys % base))
        return levels, places


def complete(axes: np.ndarray, budget: int, most: int) -> np.ndarray:
    """All terms on the marked `axes` up to the highest total degree that fits, and at least degree one."""
    used = np.flatnonzero(axes)
    degree = 1
    while degree + 1 < most and math.comb(len(used) + degree + 1, degree + 1) <= budget:
        degree += 1
    choices = np.array(list(combinations_with_replacement([-1, *used.tolist()], degree)))
    members = (choices[:, :, None] == np.arange(len(axes))).sum(axis=1)
    return members[np.argsort(members.sum(axis=1), kind="stable")]


def singles(axes: np.ndarray, degree: int) -> np.ndarray:
    """The terms that vary along one of the marked `axes`."""
    directions = np.eye(len(axes), dtype=int)[axes]
    return np.concatenate([k * directions for k in range(1, degree + 1)])


def novel(known: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The offered terms that are not known, each once, in order."""
    both = np.ascontiguousarray(np.concatenate([known, offered]), dtype=np.int8)
    _, first = np.unique(both.view(f"V{both.shape[1]}")[:, 0], return_index=True)
    return offered[np.sort(first[first >= len(known)]) - len(known)]


def union(*sets: np.ndarray) -> np.ndarray:
    return novel(sets[0][:0], np.concatenate(sets))


def neighbours(
    members: np.ndarray, sizes: np.ndarray, axes: np.ndarray, most: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` new terms near those whose weights have the largest `sizes`.

    Steps of two get past the gaps that a symmetry leaves, and steps down refill the gaps that pruning left.
    """
    steps = np.kron(np.array([[1], [2], [-1]]), np.eye(len(axes), dtype=np.int8)[axes]).astype(np.int8)
    found, parents = members[:0], members
    for _ in range(LAYERS):
        best = np.argsort(-sizes, kind="stable")[: max(1, 40 * count // len(steps))]
        offered = (parents[best, None].astype(np.int8) + steps).reshape(-1, len(axes))
        # Chance gives every neighbour its turn when there are too many to try at once.
        promise = np.repeat(sizes[best], len(steps)) * 10 ** rng.uniform(-2, 0, len(offered))
        offered = offered[np.argsort(-promise, kind="stable")]
        parents = novel(
            np.vstack([members, found]), offered[(offered.min(axis=1) >= 0) & (offered.max(axis=1) < most)]
        )
        found, sizes = np.vstack([found, parents]), np.geomspace(1, 1e-4, len(parents))
        if len(found) >= count or not len(parents):
            break
    return found[:count]


def continuations(members: np.ndarray, sizes: np.ndarray, most: int, least: float) -> np.ndarray:
    """The terms that continue runs of falling weights along an axis, and should weigh at least `least`."""
    known = dict(zip(map(tuple, members.tolist()), sizes.tolist(), strict=True))
    expected: dict[tuple[int, ...], float] = {}
    for (place, axis), stride in product(np.argwhere(members).tolist(), (1, 2)):
        term = members[place].tolist()
        term[axis] -= stride
        if known.get(tuple(term), 0.0) > sizes[place]:
            ratio = sizes[place] / known[tuple(term)]
            term[axis] += stride
            for steps in range(1, 4):
                term[axis] += stride
                if term[axis] >= most or tuple(term) in known or sizes[place] * ratio**steps < least:
                    break
                expected[tuple(term)] = max(expected.get(tuple(term), 0.0), sizes[place] * ratio**steps)
    ranked = sorted(expected, key=expected.__getitem__, reverse=True)
    return np.array(ranked, dtype=int).reshape(-1, members.shape[1])


def gaps(members: np.ndarray, sizes: np.ndarray, least: float) -> np.ndarray:
    """Missing terms below those that weigh at least `least`, first those with most of them just above."""
    places, axes = np.nonzero(members * (sizes >= least)[:, None])
    below = np.vstack(
        [members[places] - stride * np.eye(members.shape[1], dtype=int)[axes] for stride in (1, 2)]
    )
    below, support = np.unique(below[below.min(axis=1) >= 0], axis=0, return_counts=True)
    return novel(members, below[np.argsort(-support, kind="stable")])
