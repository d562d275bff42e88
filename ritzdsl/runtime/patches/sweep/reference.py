"""The verifier's solution as a function of all the axes, which gives the reports their errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.patches.sweep.sparse import Interpolant
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.verdict import Evidence

STEP = 2e-3  # of a parameter's range, for a derivative along it


@dataclass(frozen=True)
class Check:
    values: np.ndarray
    sizes: np.ndarray
    evidence: Evidence


def sliced(function: Tiled, values: np.ndarray) -> Tiled:
    """At fixed values of its last axes."""
    count, tiles = len(values), []
    boxes = np.array([tile.cell[-count:] for tile in function.tiles])
    box = boxes[np.maximum(boxes[..., 0] - values, values - boxes[..., 1]).max(axis=1).argmin()]
    local = Interpolant(box).local(values)
    for tile in (tile for tile in function.tiles if (tile.cell[-count:] == box).all()):
        c = tile.c
        for x in local[::-1]:
            c = function.families[c.shape[-2]].table(x[None], 0)[0, 0] @ c
        tiles.append(Tile(tile.cell[:-count], tile.frame[:-count], tile.label, c))
    return replace(function, tiles=tiles)


class Corrected:
    """The network plus its difference from the verifier, which solves at whatever values a report fixes.

    Where it cannot, as when the time is up, the difference is that at the nearest values that were checked.
    """

    def __init__(
        self, function: Tiled, whole: Interpolant, checks: Sequence[Check], check: Callable[..., Check | None]
    ) -> None:
        self.function, self.whole, self.checks, self.check = function, whole, checks, check
        self._pairs: dict[bytes, tuple[Check, Tiled]] = {}

    def cells(self) -> np.ndarray:
        return self.function.cells()

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        result, count = self.function.derivatives(points, wanted), len(self.whole.box)
        places, which = np.unique(points[:, -count:], axis=0, return_inverse=True)
        for index, values in enumerate(places):
            chosen = which.ravel() == index
            for column, axes in enumerate(wanted):
                result[chosen, column] += self._difference(points[chosen, :-count], values, axes)
        return result

    def _difference(self, points: np.ndarray, values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
        if axes and (parameter := axes[-1] - points.shape[1]) >= 0:
            low, high = self.whole.box[parameter]
            step = np.copysign(STEP * (high - low), (low + high) / 2 - values[parameter])
            moved = values + step * np.eye(len(values))[parameter]
            here, there = (self._difference(points, at, axes[:-1]) for at in (values, moved))
            return (there - here) / step
        check, ours = self._pair(values)
        assert check.evidence.reference
        return (check.evidence.reference.derivatives(points, [axes]) - ours.derivatives(points, [axes]))[:, 0]

    def _pair(self, values: np.ndarray) -> tuple[Check, Tiled]:
        if (key := values.tobytes()) not in self._pairs:
            local = self.whole.local
            check = self.check(values) or min(
                self.checks, key=lambda one: np.abs(local(one.values) - local(values)).max()
            )
            self._pairs[key] = check, sliced(self.function, check.values)
        return self._pairs[key]
