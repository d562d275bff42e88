"""Sums of pointwise terms: the residual vector, and each patch's block of its Jacobian.

A term is rows r at the points of a site, each weighted by a test: the vector is sum(weight * test * r), and
the Jacobian sum(weight * test * slope). Galerkin's method, an energy and least squares differ only in the
rows and their tests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.faces import Traces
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
            local = block.table.pulled(pulls[:, block.points] * block.stretch)
            total[:, space.offsets[block.patch] : space.offsets[block.patch + 1]] += local.reshape(batch, -1)
        if site.shared.any():
            on_faces = np.zeros((batch, site.trace.max() + 1, space.kind.traces))
            for side in (1, -1):
                here = site.shared & (site.side == side)
                on_faces[:, site.trace[here]] += (by_point[here] @ term.test.traces[here]).swapaxes(0, 1)
            space.traces(total)[...] += space.on_faces.pulled(on_faces)
        space.scalars(total)[...] += np.tensordot(values, term.test.scalars, axes=2)
    return total


def unknowns(space: Space) -> list[np.ndarray]:
    """For each patch, the entries of the vector that its block couples."""
    starts = space.weights + space.kind.traces * np.cumsum([0, *space.on_faces.counts])
    scalars, found = np.arange(space.size - space.kind.scalars, space.size), []
    for index, sides in enumerate(space.sides):
        own = [space.levels[index, j] + np.arange(count) for j, count in enumerate(space.counts(index))]
        traces = [np.arange(starts[number], starts[number + 1]) for number, _ in sides]
        found.append(np.concatenate([*own, *traces, scalars]))
    return found


def jacobian_block(space: Space, terms: list[Term], index: int, size: int) -> np.ndarray:
    """(time orders, size, size), ordered as `unknowns`."""
    counts = space.counts(index)
    edges = np.cumsum([0, *counts]).tolist()
    matrix = np.zeros((terms[0].slope.jets.shape[2], size, size))
    for term in terms:
        if block := term.blocks.get(index):
            _add_term(matrix, term, block, space.around[index], counts, edges)
    return matrix


def _add_term(
    matrix: np.ndarray, term: Term, block: Block, faces: Traces, counts: list[int], edges: list[int]
) -> None:
    points, table, shared = block.points, block.table, block.shared
    scalar_count = term.test.scalars.shape[-1]
    scalars = slice(len(matrix[0]) - scalar_count, None)
    traces, on_faces = slice(edges[-1], scalars.start), slice(points.start, points.start + shared)
    trace_tests = term.test.traces[on_faces].swapaxes(1, 2)
    trace_slopes = term.slope.traces[on_faces].swapaxes(1, 2)
    scalar_tests, scalar_slopes = term.test.scalars[points], term.slope.scalars[points]

    def by_traces(rows: np.ndarray) -> np.ndarray:
        """(the traces' unknowns, columns) from (face points, traces, columns)."""
        return faces.pulled(rows.reshape(shared, -1)).reshape(-1, rows.shape[-1])

    tests = {}
    for e, rows in enumerate(term.tested):
        if len(rows):
            slopes, own = term.test.jets[points, rows, e] * block.stretch, slice(edges[e], edges[e + 1])
            test = table.combined(slopes, counts[e])
            # On a surface most rows hold at some points only.
            at, which = np.nonzero(slopes.any(axis=-1))
            everywhere = len(at) == len(test) * term.test.jets.shape[1]
            tests[e] = (_flat(test), None) if everywhere else (test[at, which], (at, rows[which]))
            if shared:
                matrix[0, own, traces] += by_traces(trace_slopes[..., rows] @ test[:shared]).T
            if scalar_count:
                matrix[0, own, scalars] += _flat(test).T @ _flat(scalar_slopes[:, rows])

    for order, j in zip(*np.nonzero(term.reads.any(axis=0)), strict=True):
        trial = table.combined(term.slope.jets[points, :, order, j] * block.stretch, counts[j])
        own = slice(edges[j], edges[j + 1])
        for e, (test, chosen) in tests.items():
            if term.reads[term.tested[e], order, j].any():
                matrix[order, edges[e] : edges[e + 1], own] += test.T @ (
                    trial[chosen] if chosen else _flat(trial)
                )
        if shared:
            matrix[order, traces, own] += by_traces(trace_tests @ trial[:shared])
        if scalar_count:
            matrix[order, scalars, own] += _flat(scalar_tests).T @ _flat(trial)

    if shared:
        faces.add_pointwise(matrix[0, traces, traces], trace_tests @ trace_slopes.swapaxes(1, 2))
    if scalar_count:
        matrix[0, scalars, scalars] += _flat(scalar_tests).T @ _flat(scalar_slopes)
    if shared and scalar_count:
        matrix[0, traces, scalars] += by_traces(trace_tests @ scalar_slopes[:shared])
        matrix[0, scalars, traces] += by_traces(trace_slopes @ scalar_tests[:shared]).T


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])
