"""Taking units from where a front has passed, and joining the patches there."""

import math

import numpy as np

from ritzdsl.runtime.patches.cells import Cell, most_central, parent
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import Roughness


def thinned(refiner: Refiner, cells: list[Cell], roughness: Roughness, aim: float) -> list[Cell]:
    """The same cells unless thinning saves enough to pay for a new factorisation."""
    each = 0.1 * aim / math.sqrt(len(roughness.errors))
    kept: list[tuple[Cell, np.ndarray | None]] = []
    solved = set(roughness.space.cells)  # the others have just been grown
    for cell in cells:
        needed = _needed(cell, roughness, each) if cell in solved else None
        if needed is not None:
            cell = cell.resized(np.minimum(cell.sizes, _sizes(refiner, needed)))
        while kept and needed is not None and (joined := _joined(refiner, *kept[-1], cell, needed)):
            cell, needed = joined
            kept.pop()
        kept.append((cell, needed))
    saving = sum(math.prod(cell.sizes) for cell, _ in kept) / sum(math.prod(cell.sizes) for cell in cells)
    return [cell for cell, _ in kept] if saving < 0.85 else cells


def _needed(cell: Cell, roughness: Roughness, each: float) -> np.ndarray:
    """The units that would do along each axis, were the weights to fall at a steady rate."""
    index = roughness.worst.get(cell)
    if index is None:  # it lies outside the shape
        return np.zeros(len(cell.sizes))
    tail, errors, variation = (
        roughness.tail[index],
        roughness.errors[index],
        roughness.variation[index] + 1e-16,
    )
    if not roughness.space.patches[index].piece.whole:  # a cut patch has as many units along every axis
        tail, errors = np.linalg.norm(tail), np.linalg.norm(errors)
    tail = tail + 1e-17
    allowed = tail * each / (errors + 1e-17)
    share = np.log(variation / np.minimum(allowed, variation)) / np.log(np.maximum(variation / tail, 1.01))
    return np.array(cell.sizes) * np.sqrt(share.clip(0.05, 4))


def _sizes(refiner: Refiner, needed: np.ndarray) -> np.ndarray:
    return np.maximum(np.ceil(needed), refiner.fewest + 2)


def _joined(
    refiner: Refiner, first: Cell, first_needs: np.ndarray | None, second: Cell, second_needs: np.ndarray
) -> tuple[Cell, np.ndarray] | None:
    if first_needs is None or first.path != (*second.path[:-1], 0):
        return None
    joined = parent(first, second)
    pair = (first, first_needs), (second, second_needs)
    needed = np.max([needs * (joined.widths / cell.widths) ** 0.6 for cell, needs in pair], axis=0)
    if refiner.is_cut(joined):
        needed = np.full(len(needed), needed.max())
    joined = joined.resized(_sizes(refiner, needed))
    allowed = not most_central(joined, refiner.planes) and not refiner.first_split(joined)
    return (joined, needed) if allowed and max(joined.sizes) <= refiner.most(joined, True) - 4 else None
