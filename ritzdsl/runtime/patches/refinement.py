"""Growing the network: more units where the solution is smooth, smaller patches where it is not."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.cells import Cell, most_central, split_at, subdivide
from ritzdsl.runtime.patches.region import Region
from ritzdsl.runtime.patches.roughness import Roughness

GRADING = 0.25  # a patch beside a singular point is this share of its parent
INTRICATE = (4, 4, 4, 14)  # by axes: Gauss rules in a cut piece, past which a split is the cheaper step
SLOW_DECAY = 0.4  # a tail that keeps more than this over two units is not that of a smooth function


@dataclass(frozen=True)
class Refiner:
    region: Region
    aim: float  # the roughness to reach
    order: int  # of the equations
    features: np.ndarray  # (count, the system's axes, 2): boxes where the data need patches that small
    wavenumbers: np.ndarray | float = 0.0  # of a pattern that may grow from a seed too faint to see
    tick: Callable[[], None] = lambda: None  # raises when the time is up

    @cached_property
    def fewest(self) -> int:
        return max(4, self.order + 3)

    @cached_property
    def usual(self) -> int:
        """The units along an axis that suit the aim on a patch of a graded mesh."""
        digits = -math.log10(self.aim) * (1, 1, 0.9, 0.7)[len(self.region.axes)]
        return int(np.clip(round(digits) + 2, self.fewest + 2, 14))

    @cached_property
    def _limits(self) -> dict[bool, tuple[int, int]]:
        """The most units along an axis, for whole and cut patches: among two or fewer, and more."""
        axes = len(self.region.axes)
        if self.region.marching and axes > 1:
            return dict.fromkeys((True, False), ((22, 16), (14, 11))[axes - 2])
        return {
            True: ((0, 0), (28, 22), (30, 20), (18, 13))[axes],
            False: ((0, 0), (28, 22), (30, 20), (16, 12))[axes],
        }

    def most(self, cell: Cell, whole: bool) -> int:
        """Few large patches are cheaper than many small ones, but not when there are many of them."""
        return self._limits[whole][len(cell.path) > 1]

    @cached_property
    def planes(self) -> list[tuple[int, float]]:
        """Those that no patch may cross."""
        region, domain = self.region, self.region.domain
        planes = [*domain.breaks, *domain.planes()] if domain else []
        planes += [plane for load in region.system.loads for plane in load.at]
        planes += [(region.space, t) for t in region.system.time_breaks if not region.marching]
        return planes + [(axis, region.bounds[axis].mean()) for axis in region.periodic]

    def start(self) -> list[Cell]:
        """Cells that follow the data's jumps and narrow features, and the shape's corners."""
        region, planes = self.region, self.planes
        low, high = region.bounds.T.tolist()
        root = Cell(tuple(low), tuple(high), (self.usual + 2,) * len(region.axes))
        cells = [leaf for cell in split_at(root, planes) for leaf in subdivide(cell, self.first_split)]
        return cells if len(cells) < 5 else [cell.resized([self.usual] * len(cell.sizes)) for cell in cells]

    @cached_property
    def _meeting_points(self) -> list[np.ndarray]:
        """No smooth function fits around a hole or a re-entrant corner, so cells meet at each."""
        points = [np.array(corner.point) for corner in self.region.corners if corner.angle > 1.2 * math.pi]
        return points + list(self.region.rounds.mean(axis=2))

    def first_split(self, cell: Cell) -> tuple[int, float] | None:
        """Where the shape or the data call for a split, whatever the solution is."""
        inside = (point for point in self._meeting_points if cell.touches(point))
        through = [plane for point in inside for plane in enumerate(point) if cell.spans(*plane)]
        return most_central(cell, through) or self._around_rounds(cell) or self.too_coarse(cell)

    def _around_rounds(self, cell: Cell) -> tuple[int, float] | None:
        """Where to split a cell that is much larger than the hole at its corner."""
        planes = []
        for bounds in self.region.rounds:
            centre, radii = bounds.mean(axis=1), np.diff(bounds)[:, 0] / 2
            for axis in range(len(centre)) if cell.touches(centre) else ():
                if cell.widths[axis] > 2.4 * radii[axis]:
                    planes += [
                        (axis, centre[axis] + side * max(1.6 * radii[axis], cell.widths[axis] / 4))
                        for side in (-1, 1)
                    ]
        return most_central(cell, planes)

    def during(self, start: float, end: float) -> "Refiner":
        """With only the features of this stretch of time."""
        low, high = self.features[:, self.region.space].T
        return replace(self, features=self.features[(low <= max(start, end)) & (high >= min(start, end))])

    def seeing_features(self, cells: list[Cell]) -> list[Cell]:
        if not len(self.features) and not np.any(self.wavenumbers):
            return cells
        return [leaf for cell in cells for leaf in subdivide(cell, self.too_coarse)]

    def too_coarse_for_waves(self, cell: Cell) -> tuple[int, float] | None:
        crowded = np.flatnonzero(cell.widths * self.wavenumbers > 0.8 * np.array(cell.sizes))
        return (int(crowded[0]), (cell.low[crowded[0]] + cell.high[crowded[0]]) / 2) if len(crowded) else None

    def too_coarse(self, cell: Cell) -> tuple[int, float] | None:
        """Where to split a cell whose points could miss a feature of the data."""
        if len(self.features) > 1000:
            self.tick()
        low, high = self.features[:, self.region.axes].transpose(2, 0, 1)
        flat = low == high
        meets = np.where(
            flat, (low <= cell.high) & (high >= cell.low), (low < cell.high) & (high > cell.low)
        ).all(axis=1)
        excess = (cell.widths / np.where(flat, np.inf, high - low)[meets]).max(axis=0, initial=0)
        if excess.max(initial=0) <= 2.01:
            return self.too_coarse_for_waves(cell)
        axis = int(excess.argmax())
        return axis, (cell.low[axis] + cell.high[axis]) / 2

    def grown(self, roughness: Roughness, aim: float) -> list[Cell]:
        """Cells on which the roughness should be `aim`, or a large step nearer."""
        errors = roughness.errors
        each = aim / math.sqrt(np.count_nonzero(errors > 0.03 * aim) + 1)
        # While one place is far off, its error shows everywhere.
        threshold = max(each, errors.max() * float(np.clip(np.sqrt(errors.max()), 1e-3, 0.2)))
        cells = []
        for cell in roughness.space.cells:
            index = roughness.worst.get(cell)
            if index is None or errors[index].max() < threshold:
                cells.append(cell)
            elif roughness.space.patches[index].piece.whole:
                cells += self._grow_whole(cell, roughness, index, errors[index] / each)
            else:
                cells += self._grow_cut(cell, roughness, index, float(np.linalg.norm(errors[index])) / each)
        return cells

    def _units_needed(
        self, size: int, excess: float, decay: float, unresolved: bool, most: int
    ) -> int | None:
        """More units for a tail that is `excess` times too large, or None if the patch should be split."""
        if decay < SLOW_DECAY + 0.1:
            units = 2 / -math.log(decay + 1e-30)  # for each factor e
            needed = size + max(2, math.ceil(units * math.log(2 * excess)))
            if len(self.region.axes) == 3:  # where a unit to spare doubles the cost
                needed = size + max(1, round(units * math.log(excess)))
            if needed <= most or (size + 4 <= most and needed < 2 * most):
                return min(needed, most, round(size * (2 if len(self.region.axes) < 3 else 1.5)))
        if (unresolved or size < self.usual) and size + 2 <= most:
            return min(most, round(1.6 * size))
        return None

    def _grow_whole(self, cell: Cell, roughness: Roughness, index: int, excess: np.ndarray) -> list[Cell]:
        sizes, leans = list(cell.sizes), {}
        for axis in np.flatnonzero(excess > max(0.5, 1e-2 * excess.max())).tolist():
            decay, lean = roughness.decay[index, axis], roughness.lean[index, axis]
            unresolved = roughness.tail[index, axis] > 0.03 * roughness.variation[index]
            unresolved |= len(sizes) == 1  # on a line, more units are always the cheaper guess
            if decay > SLOW_DECAY and abs(lean) > 0.85 and sizes[axis] >= self.usual:
                leans[axis] = int(np.sign(lean))
            elif needed := self._units_needed(
                sizes[axis], excess[axis], decay, unresolved, self.most(cell, True)
            ):
                sizes[axis] = needed
                continue
            else:
                leans[axis] = 0
            share = 0.4 if leans[axis] else 1 if unresolved else 0.7
            sizes[axis] = int(np.clip(round(share * sizes[axis]), self.usual, self._limits[True][1]))
        singular = leans and all(leans.values()) and roughness.decay[index, list(leans)].min() > SLOW_DECAY
        levels = int(np.clip(math.log(excess.max()) / math.log(30), 1, 3)) if singular else 1
        return self.graded(cell.resized(sizes), leans, levels)

    def _grow_cut(self, cell: Cell, roughness: Roughness, index: int, excess: float) -> list[Cell]:
        tail, patch = np.linalg.norm(roughness.tail[index]), roughness.space.patches[index]
        decay = float(tail / (np.linalg.norm(roughness.before[index]) + 1e-300))
        hidden_layer = np.linalg.norm(roughness.slip[index]) > 3 * np.linalg.norm(roughness.local[index])
        corner = self._corner(cell)
        # More units would be dropped again from a sliver, and cost much on an intricate piece.
        crowded = (
            len(patch.basis) < 0.95 * len(patch.basis.products)
            or patch.intricacy > INTRICATE[len(cell.sizes)]
        )
        size, unresolved = max(cell.sizes), bool(tail > 0.03 * roughness.variation[index])
        needed = self._units_needed(size, excess, decay, unresolved and not corner, self.most(cell, False))
        if needed and not (crowded or hidden_layer):
            return [cell.resized([needed] * len(cell.sizes))]
        cell = cell.resized([max(self.usual + 1, round(0.7 * size))] * len(cell.sizes))
        if corner and decay > SLOW_DECAY:
            return self.graded(cell, corner, int(np.clip(math.log(excess) / math.log(30), 1, 3)))
        children = self._halved(cell, roughness, index)
        if len(cell.sizes) == 3 and decay < SLOW_DECAY and not hidden_layer:
            # Halving a smooth solid gains a factor of about 100, and each unit about 3.
            size = int(np.clip(size - round(math.log(100 / excess, 3)), self.usual, size))
            return [
                child.resized([size if self.is_cut(child) else max(size - 3, self.usual - 1)] * 3)
                for child in children
            ]
        return children

    def is_cut(self, cell: Cell) -> bool:
        if not (domain := self.region.domain) or (domain.is_box and not domain.regions):
            return False
        return not all(
            piece.whole for piece in self.region.pieces(np.array(cell.low), np.array(cell.high), (1, 1, 1))
        )

    def _corner(self, cell: Cell) -> dict[int, int]:
        """Which way the shape's one corner in this cell lies, if it is on the cell's own corner."""
        points = [corner.point for corner in self.region.corners if cell.touches(corner.point)]
        if len(points) != 1 or any(cell.spans(axis, x) for axis, x in enumerate(points[0])):
            return {}
        return {
            axis: 1 if 2 * x > cell.low[axis] + cell.high[axis] else -1 for axis, x in enumerate(points[0])
        }

    def _halved(self, cell: Cell, roughness: Roughness, index: int) -> list[Cell]:
        """Split a cut piece across its longer sides, through a corner of the shape if one is near."""
        piece, d = roughness.space.patches[index].piece, self.region.space
        widths, middle = piece.high - piece.low, (piece.low + piece.high) / 2
        corners = [corner for corner in self.region.corners if cell.touches(corner.point)]
        planes = []
        for axis in range(len(widths)):
            if (
                axis < d
                and widths[axis] < 0.45 * widths[:d].max()
                or widths[axis] < 1e3 * self.region.grain[axis]
            ):
                continue
            near = [
                c for c in corners if axis < d and abs(c.point[axis] - middle[axis]) < 0.45 * widths[axis]
            ]
            sharpest = max(near, key=lambda corner: corner.angle) if 0 < len(corners) < 5 and near else None
            planes.append((axis, sharpest.point[axis] if sharpest else middle[axis]))
        return split_at(cell, planes)

    def graded(self, cell: Cell, leans: Mapping[int, int], levels: int) -> list[Cell]:
        """Split each of these axes near the end that it leans to, or in the middle, `levels` times."""
        cells: list[Cell] = []
        for _ in range(levels):
            shares = {axis: 0.5 + lean * (0.5 - GRADING) for axis, lean in leans.items()}
            wide = [axis for axis in leans if cell.widths[axis] > 1e3 * self.region.grain[axis]]
            children = split_at(
                cell, [(axis, cell.low[axis] + shares[axis] * cell.widths[axis]) for axis in wide]
            )
            cell = max(
                children, key=lambda child: sum(lean * child.low[axis] for axis, lean in leans.items())
            )
            cells += [child for child in children if child is not cell]
        return [*cells, cell]

    def stricter(self, roughness: Roughness, graded: bool = True) -> list[Cell]:
        """Cells for the verifier: more units everywhere, and a finer patch at each singular point."""
        cells, solid = [], len(self.region.axes) == 3
        matters = (roughness.errors > 0.05 * roughness.total) | (roughness.tail > 0.3 * roughness.peak)
        for cell in roughness.space.cells:
            index = roughness.worst.get(cell)
            cut = index is not None and not roughness.space.patches[index].piece.whole
            leans = self._singular(cell, roughness, matters & graded)
            # In a solid, a split along an axis is gain enough there, and more units would cost dearly.
            extra = (
                0 if solid and axis in leans else 2 + (cut and not solid) for axis in range(len(cell.sizes))
            )
            cells += self.graded(cell.resized(np.add(cell.sizes, list(extra))), leans, 1)
        return cells

    def deeper(self, roughness: Roughness) -> list[Cell]:
        """One more level at the strongest singular points."""
        strongest = roughness.tail > 0.3 * roughness.peak
        marks = ((cell, self._singular(cell, roughness, strongest)) for cell in roughness.space.cells)
        return [child for cell, leans in marks for child in self.graded(cell, leans, 1)]

    def _singular(self, cell: Cell, roughness: Roughness, matters: np.ndarray) -> dict[int, int]:
        """Which way the cell's singular point lies, if it has one that matters."""
        index = roughness.worst.get(cell)
        if index is None:
            return {}
        slow = (roughness.decay[index] > 0.7 * SLOW_DECAY) & matters[index] & (roughness.tail[index] > 1e-11)
        if not roughness.space.patches[index].piece.whole:
            return self._corner(cell) if slow.any() else {}
        return {a: int(np.sign(x)) for a, x in enumerate(roughness.lean[index]) if slow[a] and abs(x) > 0.85}
