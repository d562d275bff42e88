"""Sums of pointwise terms: the residual vector, and each patch's block of its Jacobian.

A term is rows r at the points of a site, each weighted by a test: the vector is sum(weight * test * r), and
the Jacobian sum(weight * test * slope). Galerkin's method, an energy and least squares differ only in the
rows and their tests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.space import Block, Site, Space


@dataclass(frozen=True)
class Linear:
    """At each point, rows that are linear in the jets, the traces and the scalars."""

    jets: np.ndarray  # (points, rows, time orders, components, derivatives); a test has no time orders
    traces: np.ndarray  # (points, rows, traces)
    scalars: np.ndarray  # (points, rows, scalars)

    def __getitem__(self, rows: slice | list[int]) -> "Linear":
        return Linear(self.jets[:, rows], self.traces[:, rows], self.scalars[:, rows])

    def scaled(self, factor: np.ndarray) -> "Linear":
        """Each row times a factor (points, rows)."""
        parts = self.jets, self.traces, self.scalars
        return Linear(*(part * factor.reshape(factor.shape + (1,) * (part.ndim - 2)) for part in parts))

    @staticmethod
    def stack(parts: list["Linear"]) -> "Linear":
        columns = zip(*((part.jets, part.traces, part.scalars) for part in parts), strict=True)
        return Linear(*(np.concatenate(column, axis=1) for column in columns))


@dataclass(frozen=True, eq=False)
class Term:
    site: Site
    slope: Linear
    test: Linear  # with the site's weights in it

    @cached_property
    def blocks(self) -> dict[int, Block]:
        return {block.patch: block for block in self.site.blocks}

    @cached_property
    def tested(self) -> list[np.ndarray]:
        """For each component, the rows that its functions test."""
        return [np.flatnonzero(rows) for rows in self.test.jets.any(axis=(0, 3)).T]

    @cached_property
    def reads(self) -> np.ndarray:
        """(rows, time orders, components): which slopes are not zero everywhere."""
        return self.slope.jets.any(axis=(0, 4))


def residual(space: Space, terms: list[Term], rows: list[np.ndarray]) -> np.ndarray:
    """(batch, size), from each term's rows (batch, points, rows)."""
    batch = len(rows[0])
    total = np.zeros((batch, space.size))
    for term, values in zip(terms, rows, strict=True):
        site, by_point = term.site, values.swapaxes(0, 1)
        count, _, components, derivatives = term.test.jets.shape
        pulls = by_point @ term.test.jets.reshape(count, values.shape[-1], components * derivatives)
        pulls = pulls.reshape(count, batch * components, derivatives).swapaxes(0, 1)
        for block in site.blocks:
            local = (pulls[:, block.points] * block.stretch).reshape(batch * components, -1)
            local = local @ block.table.reshape(-1, block.table.shape[-1])
            total[:, space.offsets[block.patch] : space.offsets[block.patch + 1]] += local.reshape(batch, -1)
        for side in (1, -1) if site.shared.any() else ():
            here = site.shared & (site.side == side)
            space.traces(total)[:, site.trace[here]] += (by_point[here] @ term.test.traces[here]).swapaxes(
                0, 1
            )
        space.scalars(total)[...] += np.tensordot(values, term.test.scalars, axes=2)
    return total


def unknowns(space: Space, index: int, shared: np.ndarray) -> np.ndarray:
    """The entries of the vector that a patch's block couples; `shared` numbers its face points."""
    own = [space.levels[index, j] + np.arange(count) for j, count in enumerate(space.counts(index))]
    traces = space.weights + space.kind.traces * shared[:, None] + np.arange(space.kind.traces)
    return np.concatenate([*own, traces.ravel(), np.arange(space.size - space.kind.scalars, space.size)])


def jacobian_block(space: Space, terms: list[Term], index: int, size: int) -> np.ndarray:
    """(time orders, size, size), ordered as `unknowns`."""
    counts = space.counts(index)
    edges = np.cumsum([0, *counts]).tolist()
    matrix = np.zeros((terms[0].slope.jets.shape[2], size, size))
    for term in terms:
        if block := term.blocks.get(index):
            _add_term(matrix, term, block, counts, edges)
    return matrix


def _add_term(matrix: np.ndarray, term: Term, block: Block, counts: list[int], edges: list[int]) -> None:
    points, table, shared = block.points, block.table, block.shared
    width, scalar_count = term.test.traces.shape[-1], term.test.scalars.shape[-1]
    traces, scalars = slice(edges[-1], edges[-1] + shared * width), slice(len(matrix[0]) - scalar_count, None)
    on_faces = slice(points.start, points.start + shared)
    trace_tests, trace_slopes = term.test.traces[on_faces].swapaxes(1, 2), term.slope.traces[on_faces]
    scalar_tests, scalar_slopes = term.test.scalars[points], term.slope.scalars[points]

    tests = {}
    for e, rows in enumerate(term.tested):
        if len(rows):
            tests[e] = test = (term.test.jets[points, rows, e] * block.stretch) @ table[..., : counts[e]]
            own = slice(edges[e], edges[e + 1])
            if shared:
                coupling = trace_slopes[:, rows].swapaxes(1, 2) @ test[:shared]
                matrix[0, own, traces] += coupling.reshape(-1, counts[e]).T
            if scalar_count:
                matrix[0, own, scalars] += _flat(test).T @ _flat(scalar_slopes[:, rows])

    for order, j in zip(*np.nonzero(term.reads.any(axis=0)), strict=True):
        trial = (term.slope.jets[points, :, order, j] * block.stretch) @ table[..., : counts[j]]
        own = slice(edges[j], edges[j + 1])
        for e, test in tests.items():
            rows = term.tested[e]
            if term.reads[rows, order, j].any():
                chosen = trial if len(rows) == trial.shape[1] else trial[:, rows]
                matrix[order, edges[e] : edges[e + 1], own] += _flat(test).T @ _flat(chosen)
        if shared:
            matrix[order, traces, own] += _flat(trace_tests @ trial[:shared])
        if scalar_count:
            matrix[order, scalars, own] += _flat(scalar_tests).T @ _flat(trial)

    if shared:
        places = edges[-1] + np.arange(shared * width).reshape(shared, width)
        matrix[0, places[:, :, None], places[:, None, :]] += trace_tests @ trace_slopes
    if scalar_count:
        matrix[0, scalars, scalars] += _flat(scalar_tests).T @ _flat(scalar_slopes)
    if shared and scalar_count:
        matrix[0, traces, scalars] += _flat(trace_tests @ scalar_slopes[:shared])
        matrix[0, scalars, traces] += _flat(trace_slopes.swapaxes(1, 2) @ scalar_tests[:shared]).T


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])
