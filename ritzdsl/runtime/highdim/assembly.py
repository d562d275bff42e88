"""The one assembler: the system linearised about a function, and least squares over any set of blocks."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ritzdsl.runtime.devices import Item, in_turns, pooled
from ritzdsl.runtime.highdim.cloud import BATCH, Axes, Operator
from ritzdsl.runtime.highdim.network import Block, SparseNetwork
from ritzdsl.runtime.highdim.sampling import Batch, Where, residual_functions
from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.matrices import ProductSum, cholesky, inverse_triangle
from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.system import Laplacian, Slot, System

RIDGE = 1e-14  # on the unit diagonal of normal equations: about what round-off puts there anyway


@dataclass(frozen=True, eq=False)
class Row:
    """One row of an equation or condition on one batch, with its derivative by each component.

    In a tie, each entry of the residual has a run of points, over which the operators' results are summed.
    """

    number: Any  # its place among the kernel's rows, or a tie's own name for it
    batch: Batch
    residual: np.ndarray
    operators: dict[int, Operator]

    @property
    def run(self) -> int:
        return len(self.batch.cloud) // len(self.residual)

    def times(self, factor: float | np.ndarray) -> "Row":
        each = np.repeat(factor, self.run) if np.ndim(factor) else factor
        operators = {k: {axes: each * a for axes, a in op.items()} for k, op in self.operators.items()}
        return replace(self, residual=factor * self.residual, operators=operators)

    def columns(self, blocks: Sequence[Block], inner: bool = False) -> np.ndarray:
        """(weights, points): the row's derivative by the weights of these blocks."""
        cloud = self.batch.cloud
        parts = [
            block.columns(cloud, self.operators[block.output], inner)
            if self.operators.get(block.output)
            else np.zeros((block.c.size + inner * block.inner.size, len(cloud)))
            for block in blocks
        ]
        columns = parts[0] if len(parts) == 1 else np.vstack(parts)
        return columns if self.run == 1 else columns.reshape(len(columns), -1, self.run).sum(axis=2)


@dataclass(eq=False)
class Tie(Batch, ABC):
    """Runs of points, with one weight for each run, that make their own rows."""

    @abstractmethod
    def rows(self, assembly: "Assembly", function: Evaluable) -> list[Row]: ...


class Assembly:
    """Linearises a system. `scales` turn each row's residual into a share of the fields' sizes."""

    def __init__(self, system: System) -> None:
        self.system = system
        places, functions = zip(*residual_functions(system), strict=True)
        self.slots = system.slots(functions)
        self.kernel = Kernel(system, functions, self.slots, BATCH)
        self.numbers: dict[Where, list[int]] = defaultdict(list)
        self.reads: dict[Where, set[Slot]] = defaultdict(set)
        for where, function, rows in zip(places, functions, self.kernel.rows, strict=True):
            self.numbers[where] += range(rows.start, rows.stop)
            self.reads[where] |= set(system.slots([function]))
        self.scales: dict[Any, float] = {}
        self.eigenvalue = 0.0
        # Told the rough cost of each batch, in rows of a table. It may raise, to end a solve on time.
        self.on_batch: Callable[[float], None] = lambda cost: None

    def independent(self) -> "Assembly":
        """The same compiled kernel, with no scales yet and no clock."""
        other = copy(self)
        other.scales, other.on_batch = {}, lambda cost: None
        return other

    def derivatives(self, slot: Slot) -> list[Axes]:
        """The derivatives that a slot is the sum of."""
        return [(a, a) for a in range(self.system.dimension)] if isinstance(slot, Laplacian) else [slot.axes]

    def jets(self, function: Evaluable, batch: Batch, slots: set[Slot]) -> np.ndarray:
        """(points, slots), with zero for those not asked for."""
        jets = np.zeros((len(self.slots), len(batch.cloud)))
        for component in {slot.component for slot in slots}:
            own = [(k, s) for k, s in enumerate(self.slots) if s in slots and s.component == component]
            wanted = [axes for _, slot in own for axes in self.derivatives(slot)]
            starts = np.cumsum([0, *(len(self.derivatives(slot)) for _, slot in own[:-1])])
            jets[[k for k, _ in own]] = np.add.reduceat(along(function, batch, wanted, component), starts)
        return jets.T

    def linearised(
        self, batch: Batch, jets: np.ndarray | float, numbers: Sequence[int], eigenvalue: float | None = None
    ) -> list[Row]:
        """These rows at these jets, unscaled."""
        self.on_batch(100 + 15 * batch.cloud.points.shape[1])
        scalars = self.eigenvalue if eigenvalue is None else eigenvalue
        values, slopes = self.kernel(batch.cloud.points, jets, batch.normals, scalars)
        rows = []
        for number in numbers:
            operators: dict[int, Operator] = {}
            coefficients = np.ascontiguousarray(slopes[:, number, : len(self.slots)].T)
            for k in np.flatnonzero(coefficients.any(axis=1)):
                operator = operators.setdefault(self.slots[k].component, {})
                for axes in self.derivatives(self.slots[k]):
                    operator[axes] = operator[axes] + coefficients[k] if axes in operator else coefficients[k]
            rows.append(Row(number, batch, values[:, number], operators))
        return rows

    def plain_rows(self, function: Evaluable, batch: Batch) -> list[Row]:
        if isinstance(batch, Tie):
            return batch.rows(self, function)
        jets = self.jets(function, batch, self.reads[batch.where])
        return self.linearised(batch, jets, self.numbers[batch.where])

    def rows(self, function: Evaluable, sample: list[Batch]) -> list[Row]:
        """Every row, scaled and weighted so that their squares sum to the squared misfit."""
        return [self.weighted(row) for batch in sample for row in self.plain_rows(function, batch)]

    def weighted(self, row: Row) -> Row:
        return row.times(self.scales.get(row.number, 1.0) * np.sqrt(row.batch.weights))

    def rescale(self, rows: list[Row], sizes: np.ndarray) -> None:
        """Scale each of these plain rows by what it makes of half a wave, of each component's size."""
        waves = np.pi / np.ptp(self.system.bounds, axis=1)
        sums: dict[Any, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for row in rows:
            symbol = sum(
                sizes[component] * np.prod(waves[list(axes)]) * np.abs(coefficient)
                for component, operator in row.operators.items()
                for axes, coefficient in operator.items()
            )
            weights = row.batch.weights
            sums[row.number] += np.sum(np.repeat(weights, row.run) * symbol), weights.sum()
        self.scales |= {
            number: weight / total for number, (total, weight) in sums.items() if 0 < total < np.inf
        }

    def normal_equations(
        self, rows: list[Row], blocks: Sequence[Block], inner: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """`J J^T` and `J r`."""
        count = sum(block.c.size + inner * block.inner.size for block in blocks)
        gram, gradient = ProductSum(count, count), np.zeros(count)
        for row in self.own(rows, 50 * len(blocks) + count + count**2 / 700):
            columns = row.columns(blocks, inner)
            gram.add(columns, columns)
            gradient += columns @ row.residual
        total, gradient = pooled(gram.total, gradient)
        return total, gradient

    def own(self, batches: Sequence[Item], cost: float) -> Iterator[Item]:
        """This process's share of some batches, each of this cost. What it sums must then be `pooled`."""
        return in_turns(batches, lambda count: self.on_batch(count * cost))


def along(function: Evaluable, batch: Batch, wanted: Sequence[Axes], output: int) -> np.ndarray:
    """(wanted, points). This package's own networks reuse the batch's tables."""
    if isinstance(function, SparseNetwork):
        return function.along(batch.cloud, wanted, output)
    return function.derivatives(batch.cloud.points, wanted)[:, :, output].T


def misfit(rows: list[Row]) -> float:
    total = float(np.sqrt(sum(row.residual @ row.residual for row in rows)))
    return total if np.isfinite(total) else np.inf


def whitener(gram: np.ndarray, damping: float | np.ndarray = 0.0) -> np.ndarray:
    """A lower triangular `W` with `W^T W` the inverse of `gram`, after damping relative to its diagonal."""
    if not np.isfinite(gram).all():
        raise FloatingPointError("the linearised equations are not finite")
    diagonal = np.diagonal(gram)
    scales = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    scaled, ridge = scales[:, None] * gram * scales, RIDGE
    while True:
        np.fill_diagonal(scaled, 1 + ridge + damping)
        if (lower := cholesky(scaled)) is not None:
            return inverse_triangle(lower) * scales
        ridge *= 100
