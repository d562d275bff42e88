"""A network's layout: its patches, the faces between them, and where each weight lies in one vector.

The vector holds each patch's outer weights, component by component; then the traces, which are the values
that neighbouring patches must agree on on their common face; then the scalars.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.runtime.patches.basis import MOST_STORED, Derivatives, product_basis
from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.faces import Face, Traces
from ritzdsl.runtime.patches.patch import Patch
from ritzdsl.runtime.patches.region import Region
from ritzdsl.runtime.patches.tables import Table
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.workers import each

MEMORY_LIMIT = 4 * 10**9  # bytes of what is kept at the points
HEAVY_TABLE = 200_000  # points times products


@dataclass(frozen=True)
class Block:
    """One patch's points in a site. On a surface, the first `shared` of them lie on faces."""

    patch: int
    points: slice
    table: Table
    stretch: np.ndarray
    shared: int = 0


@dataclass(frozen=True, eq=False)
class Site:
    """Weighted points, grouped by patch, at which terms are evaluated."""

    points: np.ndarray
    weights: np.ndarray
    normals: np.ndarray
    blocks: list[Block]
    trace: np.ndarray  # the face point that each one is, or -1
    side: np.ndarray  # +1 for a face's first patch and for the boundary, -1 for the second
    stiffness: np.ndarray  # the trace constant, about (units^2 / width)

    @cached_property
    def shared(self) -> np.ndarray:
        return self.trace >= 0

    @cached_property
    def opposite(self) -> np.ndarray:
        """The same point seen from the other side of its face; on the boundary, itself."""
        opposite = np.arange(len(self.trace))
        pairs = np.argsort(self.trace, kind="stable")[np.count_nonzero(~self.shared) :].reshape(-1, 2)
        opposite[pairs] = pairs[:, ::-1]
        return opposite

    @cached_property
    def owners(self) -> np.ndarray:
        counts = [block.points.stop - block.points.start for block in self.blocks]
        return np.repeat([block.patch for block in self.blocks], counts).astype(int)


@dataclass(eq=False)
class Spaces:
    """Makes spaces of one kind, and keeps the patches and faces that the next one may share with the last."""

    region: Region
    seed: int | None
    derivatives: Derivatives
    components: int
    reduced: tuple[int, ...]  # the components that take the smoother functions only
    traces: int  # at each face point
    scalars: int
    spare_points: int
    tick: Callable[[], None]  # raises when the time is up
    _patches: dict[Cell, list[Patch]] = field(default_factory=dict)
    _faces: dict[tuple[Cell, Cell, int, bool], list[Face]] = field(default_factory=dict)

    def order(self, sizes: Sequence[int], frugal: bool = False) -> tuple[int, ...]:
        """Frugal rules serve faces, where each point is an unknown, and cut solids, which have many."""
        return tuple(size + self.spare_points - 2 * frugal for size in sizes)

    def patches(self, cell: Cell) -> list[Patch]:
        if cell not in self._patches:
            self.tick()
            low, high = np.array(cell.low), np.array(cell.high)
            order = self.order(cell.sizes, frugal=self.region.has_cut_solids)
            pieces = self.region.pieces(low, high, order)
            self._patches[cell] = [Patch(cell, piece, order, self.seed, self.derivatives) for piece in pieces]
        return self._patches[cell]

    def __call__(self, cells: Sequence[Cell]) -> "Space":
        chosen, memory = {}, 0
        for cell in sorted(cells, key=lambda cell: cell.path):
            chosen[cell] = self.patches(cell)
            if (memory := memory + sum(map(self._memory, chosen[cell]))) > MEMORY_LIMIT:
                raise MemoryError
        self._patches = chosen
        filled = [cell for cell, patches in self._patches.items() if patches]
        self._faces = {key: self._faces.get(key) or self._walls(*key) for key in self._neighbours(filled)}
        faces = [face for found in self._faces.values() for face in found]
        for patches in self._patches.values():
            for first in patches:
                others = [p for p in patches if p.piece.label > first.piece.label]
                shared = first.piece.interfaces
                faces += [Face(first, p, shared[p.piece.label]) for p in others if p.piece.label in shared]
        return Space(self, list(self._patches), [p for cell in filled for p in self._patches[cell]], faces)

    def _memory(self, patch: Patch) -> int:
        """About the bytes that its tables, and the equations' slopes and tests at its points, will take."""
        points, jets = len(patch.piece.volume) + len(patch.piece.boundary), len(self.derivatives)
        tables = 3 * sum(patch.cell.sizes) * points
        if not patch.piece.whole:
            functions = len(product_basis(patch.cell.sizes, self.seed, True))
            tables += functions**2 + min(points * jets * functions, MOST_STORED)
            # Making the functions orthonormal takes a few full tables of values, for one patch at a time.
            if 8 * 4 * points * functions > MEMORY_LIMIT:
                raise MemoryError
        return 8 * (tables + 8 * points * jets * self.components**2)

    def _neighbours(self, cells: list[Cell]) -> Iterator[tuple[Cell, Cell, int, bool]]:
        low, high = np.array([cell.low for cell in cells]), np.array([cell.high for cell in cells])
        for axis in range(self.region.coupled):
            others = [a for a in range(low.shape[1]) if a != axis]
            for wraps in (False, True)[: 1 + (axis in self.region.periodic)]:
                start, end = self.region.bounds[axis]
                ends, starts = high[:, axis, None], low[:, axis]
                below, above = np.nonzero((ends == end) & (starts == start) if wraps else ends == starts)
                overlap = np.minimum(high[below], high[above]) > np.maximum(low[below], low[above])
                meet = overlap[:, others].all(axis=1)
                yield from (
                    (cells[i], cells[j], axis, wraps) for i, j in zip(below[meet], above[meet], strict=True)
                )

    def _walls(self, below: Cell, above: Cell, axis: int, wraps: bool) -> list[Face]:
        low, high = np.maximum(below.low, above.low), np.minimum(below.high, above.high)
        order = self.order(tuple(map(max, below.sizes, above.sizes)), frugal=True)
        position, across = below.high[axis], above.low[axis]
        shift = (across - position) * np.eye(len(low))[axis] if wraps else 0.0
        sides = [{patch.piece.label: patch for patch in self._patches[cell]} for cell in (below, above)]
        return [
            Face(sides[0][first], sides[1][second], measure, shift)
            for (first, second), measure in self.region.wall(axis, position, across, low, high, order).items()
            if first in sides[0] and second in sides[1] and len(measure)
        ]


@dataclass(eq=False)
class Space:
    kind: Spaces
    cells: list[Cell]  # the empty ones too
    patches: list[Patch]
    faces: list[Face]

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.cumsum([0, *(self.kind.components * len(patch.basis) for patch in self.patches)])

    @property
    def weights(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def size(self) -> int:
        return self.weights + self.kind.traces * sum(self.on_faces.counts) + self.kind.scalars

    @cached_property
    def on_faces(self) -> Traces:
        return Traces(self.faces)

    @cached_property
    def sides(self) -> list[list[tuple[int, int]]]:
        """For each patch, its faces' numbers, each with +1 if it is the first patch there and else -1."""
        sides: dict[Patch, list[tuple[int, int]]] = {patch: [] for patch in self.patches}
        for number, face in enumerate(self.faces):
            sides[face.first].append((number, 1))
            sides[face.second].append((number, -1))
        return list(sides.values())

    @cached_property
    def around(self) -> list[Traces]:
        """Each patch's own faces."""
        return [Traces([self.faces[number] for number, _ in sides]) for sides in self.sides]

    @cached_property
    def volumes(self) -> np.ndarray:
        return np.array([patch.volume for patch in self.patches])

    def coefficients(self, z: np.ndarray, index: int) -> np.ndarray:
        """A view (..., components, functions) of one patch's outer weights."""
        block = z[..., self.offsets[index] : self.offsets[index + 1]]
        return block.reshape(*z.shape[:-1], self.kind.components, -1)

    def function(self, z: np.ndarray) -> Tiled:
        """The vectors (batch, size) as one function: their components, vector after vector."""
        tiles = []
        for index, patch in enumerate(self.patches):
            c = patch.basis.tensor(self.coefficients(z, index).reshape(-1, len(patch.basis)))
            cell, frame = (np.array([box.low, box.high], float).T for box in (patch.cell, patch.piece))
            tiles.append(Tile(cell, frame, patch.piece.label, np.ascontiguousarray(np.moveaxis(c, 0, -1))))
        return Tiled.seeded(tiles, self.kind.seed, self.kind.region.domain)

    def traces(self, z: np.ndarray) -> np.ndarray:
        """A view (..., the faces' unknowns, traces)."""
        block = z[..., self.weights : self.size - self.kind.scalars]
        return block.reshape(*z.shape[:-1], block.shape[-1] // max(self.kind.traces, 1), self.kind.traces)

    def scalars(self, z: np.ndarray) -> np.ndarray:
        return z[..., self.size - self.kind.scalars :]

    def counts(self, index: int) -> list[int]:
        """How many of a patch's functions each component uses."""
        basis = self.patches[index].basis
        return [basis.smooth if j in self.kind.reduced else len(basis) for j in range(self.kind.components)]

    @cached_property
    def shares(self) -> np.ndarray:
        """(weights, components): what each outer weight's square counts in its component's mean square."""
        components = np.eye(self.kind.components)
        blocks = [np.repeat(components, len(patch.basis), axis=0) * patch.volume for patch in self.patches]
        return np.vstack(blocks) / self.volumes.sum()

    @cached_property
    def levels(self) -> np.ndarray:
        """(patches, components): where each patch's mean values lie in the vector."""
        lengths = np.diff(self.offsets) // self.kind.components
        return self.offsets[:-1, None] + lengths[:, None] * np.arange(self.kind.components)

    @cached_property
    def is_heavy(self) -> bool:
        """Whether a patch's tables are large enough to be worth a thread."""
        entries = [len(patch.piece.volume) * math.prod(patch.cell.sizes) for patch in self.patches]
        return sum(entries) > HEAVY_TABLE * len(entries)

    @cached_property
    def interior(self) -> Site:
        def table(patch: Patch) -> Table:
            self.kind.tick()
            return patch.interior

        tables = each(table, self.patches, self.is_heavy)
        return self.site([(k, patch.piece.volume) for k, patch in enumerate(self.patches)], tables)

    @cached_property
    def surface(self) -> Site:
        """Each face twice, once from either side, and the boundary."""
        starts = np.cumsum([0, *(len(face.measure) for face in self.faces)])
        measures, trace, side = [], [], []
        for patch, sides in zip(self.patches, self.sides, strict=True):
            parts = [self.faces[number].seen_from(sign) for number, sign in sides] + [patch.piece.boundary]
            measures.append(Measure.join(parts))
            trace += [np.arange(*starts[number : number + 2]) for number, _ in sides]
            trace.append(np.full(len(parts[-1]), -1))
            side.append(np.repeat([*(sign for _, sign in sides), 1], [len(part) for part in parts]))
        tables, constants = zip(
            *each(lambda k: self.patches[k].surface(measures[k]), range(len(measures)), self.is_heavy),
            strict=True,
        )
        return self.site(list(enumerate(measures)), tables, *map(np.concatenate, (trace, side, constants)))

    def site(
        self,
        groups: Sequence[tuple[int, Measure]],
        tables: Sequence[Table] | None = None,
        trace: np.ndarray | None = None,
        side: np.ndarray | None = None,
        stiffness: np.ndarray | None = None,
    ) -> Site:
        whole = Measure.join([measure for _, measure in groups])
        trace = np.full(len(whole), -1) if trace is None else trace
        tables = tables or [self.patches[index].table(measure.points) for index, measure in groups]
        blocks, start = [], 0
        for (index, measure), table in zip(groups, tables, strict=True):
            points = slice(start, start := start + len(measure))
            shared = int(np.count_nonzero(trace[points] >= 0))
            blocks += [Block(index, points, table, self.patches[index].stretch, shared)] * bool(len(measure))
        normals = np.zeros_like(whole.points) if whole.normals is None else whole.normals
        ones = np.ones(len(whole))
        side, stiffness = (ones if given is None else given for given in (side, stiffness))
        inside = self.kind.region.nudged(
            whole.points, normals, trace >= 0, 3 if self.kind.seed is None else 1
        )
        return Site(inside, whole.weights, normals, blocks, trace, side, stiffness)

    def jets(self, site: Site, z: np.ndarray) -> np.ndarray:
        """(..., points, components, derivatives) of the vectors z (..., size)."""
        lead, shape = z.shape[:-1], (self.kind.components, len(self.kind.derivatives))
        jets = np.empty((*lead, shape[0], len(site.weights), shape[1]))

        def fill(block: Block) -> None:
            coefficients = self.coefficients(z, block.patch)
            values = block.table.jets(coefficients.reshape(-1, coefficients.shape[-1]))
            jets[..., block.points, :] = values.reshape(*lead, shape[0], -1, shape[1]) * block.stretch

        each(fill, site.blocks, self.is_heavy)
        return jets.swapaxes(-2, -3)

    def owner(self, points: np.ndarray) -> np.ndarray:
        """The patch that holds each point, or the nearest."""
        region = self.kind.region
        low = np.array([patch.piece.low for patch in self.patches])[:, None]
        high = np.array([patch.piece.high for patch in self.patches])[:, None]
        distance = (np.maximum(low - points, points - high).clip(0) / region.extent).sum(axis=-1)
        if region.domain and region.domain.regions:
            labels = np.array([patch.piece.label for patch in self.patches])[:, None]
            distance = distance + 1e-12 * (labels != region.domain.labels(points[:, : region.space]))
        return distance.argmin(axis=0)
