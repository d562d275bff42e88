"""Wells of the potential that an envelope does not reach. Modes in them would be skipped without a trace."""

import numpy as np

from ritzdsl.runtime.highdim.assembly import Assembly
from ritzdsl.runtime.highdim.cloud import Cloud
from ritzdsl.runtime.highdim.features import climb, peaks
from ritzdsl.runtime.highdim.trained import Trained
from ritzdsl.runtime.system import Jet

POINTS = 2048
DESCENTS = 4
FAINT = 0.03  # an envelope below this share of its peak cannot carry a mode


def distant_well(
    assembly: Assembly, envelope: Trained, highest: float, rng: np.random.Generator
) -> np.ndarray | None:
    """A point where the potential is below the `highest` eigenvalue, behind a barrier and out of reach."""
    system, domain = assembly.system, assembly.system.domain
    assert domain is not None
    jets = np.array([slot == Jet(0) for slot in assembly.slots], dtype=float)

    def potential(points: np.ndarray) -> np.ndarray:
        values, slopes = assembly.kernel(points, jets)
        return np.where(domain.contains(points), -values[..., 0] / slopes[..., 0, len(jets)], np.inf)

    def height(points: np.ndarray) -> np.ndarray:
        return np.abs(envelope.along(Cloud(points, system.bounds), [()])[0])

    points = domain.sample(POINTS, int(rng.integers(2**31))).points
    points = np.vstack([points, *peaks(system).get(None, ())])
    levels = potential(points)
    if np.ptp(levels[:POINTS]) == 0 and not peaks(system):
        return None
    core = points[height(points).argmax()]

    def barriers(ends: np.ndarray) -> np.ndarray:
        return potential(core + np.linspace(0, 1, 17)[:, None, None] * (ends - core)).max(axis=0)

    behind = np.flatnonzero(barriers(points) > np.maximum(levels, max(highest, potential(core[None])[0])))
    for start in points[behind[np.argsort(levels[behind])[:DESCENTS]]]:
        end = climb(lambda trial: -potential(trial), start, system.bounds, reach=0.1)[None]
        if potential(end)[0] < highest < barriers(end)[0] and height(end)[0] < FAINT * height(core[None])[0]:
            return end[0]
    return None
