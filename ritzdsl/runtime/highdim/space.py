"""What the solvers and the verifier share: units fitted to a system's axes, and its fields' sizes."""

import numpy as np

from ritzdsl.runtime.highdim.assembly import along
from ritzdsl.runtime.highdim.products import Products, orthonormal_mix
from ritzdsl.runtime.highdim.sampling import PROFILE_NODES, Batch, interior, round_axes
from ritzdsl.runtime.highdim.terms import Terms
from ritzdsl.runtime.highdim.trained import Separable, Trained
from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.reports import field_size
from ritzdsl.runtime.system import System
from ritzdsl.runtime.units import Family, gauss


def family_size(system: System) -> int:
    """Many axes leave no room for rough functions of each, and would spend their time on the tables."""
    return 32 if len(system.coordinates) <= 24 else 16


def axes_of(system: System, component: int) -> np.ndarray:
    """Marks the axes that a component depends on."""
    field = next(field for field in system.fields if component in field.components)
    every = np.arange(len(system.coordinates))
    return np.isin(every, every if field.axes is None else field.axes)


def profiles(system: System, envelope: Trained | None = None) -> np.ndarray:
    """(axes, PROFILE_NODES): how the volume, or a separable envelope's square, is spread on each axis."""
    nodes = gauss(PROFILE_NODES)[0]
    if isinstance(envelope, Separable):
        return (envelope.weights @ envelope.family.table(nodes, 0)[0, :, : len(envelope.c)].T) ** 2
    spread = np.ones((len(system.coordinates), len(nodes)))
    if round_axes(system) is not None:
        spread[: system.dimension] = (1 - nodes**2) ** ((system.dimension - 1) / 2)
    return spread


def products(
    system: System, family: Family, members: np.ndarray, output: int, envelope: Trained | None = None
) -> Products:
    """These terms with zero weights, of units that are nearly orthonormal over the domain."""
    mix = orthonormal_mix(family, profiles(system, envelope))
    return Products(np.zeros(len(members)), mix, envelope, Terms(members), family, output)


def bubble(axes: int, space: int, family: Family, members: int) -> Separable:
    """Half a wave along each space axis."""
    nodes, weights = gauss(PROFILE_NODES)
    factors = np.tile(np.eye(members)[0], (axes, 1))
    factors[:space] = (weights * np.sqrt(2) * np.cos(np.pi / 2 * nodes)) @ family.table(nodes, 0)[
        0, :, :members
    ]
    return Separable(factors[0], factors[1:], family, 0)


def sizes(system: System, function: Evaluable, sample: list[Batch]) -> np.ndarray:
    """For each component, the size of its field. One that vanishes takes that of the largest."""
    inside = interior(sample)
    weights = np.concatenate([batch.weights for batch in inside])
    weights /= weights.sum()
    found = np.zeros(system.component_count)
    for field in system.fields:
        values = np.array(
            [
                np.concatenate([along(function, batch, [()], k)[0] for batch in inside])
                for k in field.components
            ]
        )
        square = float((values**2 @ weights).sum())
        variance = float(((values - (values @ weights)[:, None]) ** 2 @ weights).sum())
        is_constant = variance <= 1e-22 * square
        found[list(field.components)] = np.sqrt(square) if is_constant else field_size(square, variance)
    largest = found.max() if 0 < found.max() < np.inf else 1.0
    return np.where(found > 1e-13 * largest, found, largest)
