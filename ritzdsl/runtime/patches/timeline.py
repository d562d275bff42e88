"""The time interval in the order that it is marched, and the slabs that fill it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.discrete import Unsuited
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.system import Condition, System


@dataclass(frozen=True)
class Stretch:
    """What is kept of a slab."""

    start: float
    length: float  # negative when marching back from a terminal value
    cells: list[Cell]
    function: Tiled  # of space; its outputs are the weights of the family in time
    tails: np.ndarray  # by component: the amplitude of its roughest outputs
    singular: bool = False  # it starts with a clash in the data, or a switch, that is not resolved


@dataclass(frozen=True)
class Timeline:
    system: System

    @cached_property
    def ends(self) -> tuple[float, float]:
        stated = {condition.where for condition in time_conditions(self.system)}
        if len(stated) != 1 or not self.system.time:
            raise Unsuited
        return self.system.time if stated == {"first"} else self.system.time[::-1]

    @property
    def first(self) -> float:
        return self.ends[0]

    @property
    def span(self) -> float:
        return abs(self.ends[1] - self.ends[0])

    @property
    def sign(self) -> float:
        return 1.0 if self.ends[1] > self.ends[0] else -1.0

    @property
    def stops(self) -> list[float]:
        """Where a slab must end."""
        inner = [t for t in self.system.time_breaks if 0 < (t - self.first) * self.sign < self.span]
        return [*sorted(inner, key=lambda t: t * self.sign), self.ends[1]]

    def reached(self, stretches: list[Stretch]) -> float:
        return stretches[-1].start + stretches[-1].length if stretches else self.first

    def is_filled(self, stretches: list[Stretch]) -> bool:
        return abs(self.reached(stretches) - self.ends[1]) < 1e-12 * self.span

    def joined(self, stretches: list[Stretch], seed: int | None) -> Tiled:
        """One function of space and time. Past the last slab that was solved it is not a number."""
        tiles, axis, components = [], self.system.dimension, self.system.component_count
        for stretch in stretches:
            during = sorted((stretch.start, stretch.start + stretch.length))
            for tile in stretch.function.tiles:
                c = np.moveaxis(tile.c.reshape(*tile.c.shape[:-1], -1, components), -2, axis)
                cell, frame = (np.insert(box, axis, during, axis=0) for box in (tile.cell, tile.frame))
                tiles.append(Tile(cell, frame, tile.label, np.ascontiguousarray(c)))
        if not self.is_filled(stretches):
            box = self.system.bounds.copy()
            box[axis] = sorted((self.reached(stretches), self.ends[1]))
            tiles.append(Tile(box, box, 0, np.full((*[1] * len(box), components), np.nan)))
        return Tiled.seeded(tiles, seed, self.system.domain)


def time_conditions(system: System) -> list[Condition]:
    return [condition for condition in system.conditions if isinstance(condition.where, str)]
