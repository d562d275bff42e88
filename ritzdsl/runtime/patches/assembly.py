"""Sums of pointwise terms: the residual vector, and each patch's block of its Jacobian.

A term is rows r at the points of a site, each weighted by a test: the vector is sum(weight * test * r), and
the Jacobian sum(weight * test * slope). Galerkin's method, an energy and least squares differ only in the
rows and their tests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.faces import Traces
from ritzdsl.runtime.patches.grids import Grid, shared_grid
from ritzdsl.runtime.patches.space import Block, Site, Space

FEWEST_ON_GRID = 100  # functions, from which summing one axis at a time is the quicker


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
        return [np.flatnonzero(rows) for rows in np.transpose(self.test.jets.any(axis=(0, 3)))]

    @cached_property
    def reads(self) -> np.ndarray:
        """(rows, time orders, components): which slopes are not zero everywhere."""
        return np.asarray(self.slope.jets.any(axis=(0, 4)))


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
    patch = space.patches[index]
    gridded = patch.piece.whole and len(patch.basis) >= FEWEST_ON_GRID
    for term in terms:
        if block := term.blocks.get(index):
            if gridded and term.site is space.interior:
                grid = shared_grid(patch.basis, patch.order, patch.derivatives)
                _add_on_grid(matrix, term, block, grid, counts, edges)
            else:
                _add_at_points(matrix, term, block, space.around[index], counts, edges)
            _add_scalars(matrix, term, block, space.around[index], counts, edges)
    return matrix


def _add_on_grid(
    matrix: np.ndarray, term: Term, block: Block, grid: Grid, counts: list[int], edges: list[int]
) -> None:
    for e, rows in enumerate(term.tested):
        test = (term.test.jets[block.points, rows, e] * block.stretch).swapaxes(1, 2)
        for order, j in np.argwhere(term.reads[rows].any(axis=0)):
            pairs = grid.paired(test @ (term.slope.jets[block.points, :, order, j][:, rows] * block.stretch))
            matrix[order, edges[e] : edges[e + 1], edges[j] : edges[j + 1]] += pairs[: counts[e], : counts[j]]


def _add_at_points(
    matrix: np.ndarray, term: Term, block: Block, faces: Traces, counts: list[int], edges: list[int]
) -> None:
    points, table, shared = block.points, block.table, block.shared
    traces = slice(edges[-1], len(matrix[0]) - term.test.scalars.shape[-1])
    on_faces = slice(points.start, points.start + shared)
    trace_tests, trace_slopes = term.test.traces[on_faces].swapaxes(1, 2), term.slope.traces[on_faces]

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
                matrix[0, own, traces] += _by_traces(
                    faces, trace_slopes[:, rows].swapaxes(1, 2) @ test[:shared]
                ).T

    for order, j in zip(*np.nonzero(term.reads.any(axis=0)), strict=True):
        trial = table.unmixed(term.slope.jets[points, :, order, j] * block.stretch, counts[j])
        own = slice(edges[j], edges[j + 1])
        for e, (test, chosen) in tests.items():
            if term.reads[term.tested[e], order, j].any():
                sums = test.T @ (trial[chosen] if chosen else _flat(trial))
                matrix[order, edges[e] : edges[e + 1], own] += table.mixed(sums, counts[j])
        if shared:
            matrix[order, traces, own] += table.mixed(
                _by_traces(faces, trace_tests @ trial[:shared]), counts[j]
            )

    if shared:
        faces.add_pointwise(matrix[0, traces, traces], trace_tests @ trace_slopes)


def _add_scalars(
    matrix: np.ndarray, term: Term, block: Block, faces: Traces, counts: list[int], edges: list[int]
) -> None:
    points, tests, slopes = block.points, term.test.scalars[block.points], term.slope.scalars[block.points]
    if not (tests.any() or slopes.any()):
        return
    scalars = slice(len(matrix[0]) - tests.shape[-1], None)
    matrix[0, scalars, scalars] += _flat(tests).T @ _flat(slopes)

    def pulled(by_scalars: np.ndarray, by_jets: np.ndarray) -> np.ndarray:
        return block.table.pulled((by_scalars.swapaxes(1, 2) @ by_jets * block.stretch).swapaxes(0, 1))

    for j, count in enumerate(counts):
        own = slice(edges[j], edges[j + 1])
        matrix[0, own, scalars] += pulled(slopes, term.test.jets[points, :, j])[:, :count].T
        for order in range(len(matrix)):
            matrix[order, scalars, own] += pulled(tests, term.slope.jets[points, :, order, j])[:, :count]
    if shared := block.shared:
        traces, on_faces = slice(edges[-1], scalars.start), slice(points.start, points.start + shared)
        matrix[0, traces, scalars] += _by_traces(
            faces, term.test.traces[on_faces].swapaxes(1, 2) @ slopes[:shared]
        )
        matrix[0, scalars, traces] += _by_traces(
            faces, term.slope.traces[on_faces].swapaxes(1, 2) @ tests[:shared]
        ).T


def _by_traces(faces: Traces, rows: np.ndarray) -> np.ndarray:
    """(the traces' unknowns, columns) from (face points, traces, columns)."""
    return faces.pulled(rows.reshape(len(rows), -1)).reshape(-1, rows.shape[-1])


def _flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])
