"""First weights for a new trained sub-network, taken from what the network has learned or still misses."""

from collections.abc import Callable

import numpy as np

from ritzdsl.runtime.highdim.assembly import Assembly
from ritzdsl.runtime.highdim.cloud import Cloud, batches
from ritzdsl.runtime.highdim.fitting import Fit
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.sampling import Batch, interior
from ritzdsl.runtime.highdim.trained import Composite, Separable, Trained
from ritzdsl.runtime.units import Family, gauss

PROFILE_MEMBERS = 12

Target = Callable[[np.ndarray], np.ndarray]  # a number at each point


def candidates(assembly: Assembly, model: SparseNetwork, base: Fit, output: int) -> dict[str, Trained]:
    """Sub-networks with `c` still zero, shaped like `model` or like the residual that `base` leaves."""
    system, family = assembly.system, model.family
    cloud, axes = interior(base.sample)[-1].cloud, len(system.coordinates)

    def learned(points: np.ndarray) -> np.ndarray:
        return model.derivatives(points, [()])[:, 0, output]

    def missed(points: np.ndarray) -> np.ndarray:
        found = []
        for rows in batches(len(points)):
            part, ones = Cloud(points[rows], cloud.bounds), np.ones(len(points[rows]))
            batch = Batch(None, part, np.zeros((len(part), system.dimension)), ones, ones)
            found.append(assembly.plain_rows(base.model, batch)[output].residual)
        return np.concatenate(found)

    few = cloud.points[: max(64, 1024 // axes)]
    found: dict[str, Trained] = {"the radius": radial(system.dimension, axes, family, output)}
    for name, target in (("the solution", learned), ("the residual", missed)):
        found[f"the peak of {name}"] = _through_peak(target, cloud, family, output)
        for shape, sums in _aligned(target, Cloud(few, cloud.bounds), family).items():
            found[f"{shape} of {name}"] = _profile_of(sums, family, output)
    return found


def radial(space: int, axes: int, family: Family, output: int) -> Composite:
    """A profile of the distance from the centre."""
    return _profile_of(np.outer(np.arange(axes) < space, [0.0, 1.0]), family, output)


def _through_peak(target: Target, cloud: Cloud, family: Family, output: int) -> Separable:
    """The product that follows `target` on the axis-parallel lines through its largest value."""
    axes = len(cloud.bounds)
    members = int(np.clip(100 // axes, 4, 16))
    peak = cloud.points[np.argmax(np.abs(_finite(target(cloud.points))))]
    nodes, weights = gauss(2 * members)
    lines = np.tile(peak, (axes, len(nodes), 1))
    for axis, (low, high) in enumerate(cloud.bounds):
        lines[axis, :, axis] = low + (high - low) * (nodes + 1) / 2
    values = _finite(target(lines.reshape(-1, axes))).reshape(axes, -1)
    factors = (weights * values) @ family.table(nodes, 0)[0, :, :members]
    factors[~factors.any(axis=1), 0] = 1.0
    factors /= np.linalg.norm(factors, axis=1, keepdims=True)
    return Separable(np.zeros(members), factors[1:], family, output)


def _aligned(target: Target, cloud: Cloud, family: Family) -> dict[str, np.ndarray]:
    """The weights of the sums whose slopes best follow the target's: a quadratic one, and two linear ones."""
    axes, widths = len(cloud.bounds), np.ptp(cloud.bounds, axis=1)
    shifted = cloud.points + np.vstack([np.zeros(axes), 1e-4 * np.diag(widths)])[:, None]
    values = _finite(target(shifted.reshape(-1, axes))).reshape(axes + 1, -1)
    slopes = cloud.table(family, 1)[1, :, 1:3] * widths[:, None, None]
    norms = np.sqrt((slopes**2).mean(axis=2))
    features = ((values[1:] - values[0])[:, None] * slopes / norms[..., None]).reshape(2 * axes, -1)
    curved, straight = (np.linalg.eigh(part @ part.T)[1] for part in (features, features[::2]))
    return {
        "the contours": curved[:, -1].reshape(-1, 2) / norms,
        "a ridge": np.outer(straight[:, -1], [1.0, 0.0]),
        "a second ridge": np.outer(straight[:, -2], [1.0, 0.0]),
    }


def _profile_of(sums: np.ndarray, family: Family, output: int) -> Composite:
    """A profile of the sum with these (axes, 2) weights on the first two varying units."""
    return Composite(np.zeros(PROFILE_MEMBERS), np.pad(sums, ((0, 0), (1, 0))), family, output)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, posinf=0.0, neginf=0.0)
