"""From the difference between a network and the verifier's solution to an estimate of the network's error."""

from dataclasses import dataclass

import numpy as np

from ritzdsl.runtime.patches.roughness import Roughness
from ritzdsl.runtime.patches.space import Space
from ritzdsl.runtime.system import System


@dataclass(frozen=True)
class Difference:
    squares: np.ndarray  # by component: the mean square
    peak: float  # the largest share of one patch, relative to the sizes
    centre: np.ndarray  # where that patch's difference is largest

    @staticmethod
    def of(space: Space, difference: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> "Difference":
        """For a difference (batch, interior points, components), with weights over the batch."""
        site = space.interior
        squares = np.tensordot(weights, difference**2, 1) * (site.weights / site.weights.sum())[:, None]
        relative = np.nan_to_num(squares @ sizes**-2.0, nan=np.inf)
        shares = np.bincount(site.owners, relative)
        return Difference(
            squares.sum(axis=0),
            shares.max(),
            site.points[(relative * (site.owners == shares.argmax())).argmax()],
        )


def remainder(ours: float, theirs: float, rounding: float = 1e-11) -> float:
    """The error over the difference. Where the verifier gains little, the difference hides most of it."""
    return 1 / (1 - min(theirs / (ours + rounding), 0.9))


def unseen(roughness: Roughness) -> float:
    """What the verifier may itself be missing: a layer at the boundary, some of its own tails, rounding."""
    return float(np.linalg.norm(roughness.slip) + 0.1 * np.linalg.norm(roughness.local) + roughness.rounding)


def by_field(
    system: System, squares: np.ndarray, sizes: np.ndarray, factor: float, floor: float
) -> dict[str, float]:
    relative = squares / sizes**2
    return {
        f.name: float(factor * np.sqrt(relative[list(f.components)].sum()) + floor) for f in system.fields
    }
