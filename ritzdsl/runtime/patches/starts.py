"""Where Newton's method starts when there is no earlier solution, most promising first."""

from collections.abc import Iterator

import numpy as np

from ritzdsl.runtime.patches.discrete import Discrete
from ritzdsl.runtime.patches.method import Method
from ritzdsl.runtime.patches.operator import State


def guessed(method: Method, points: np.ndarray, scalars: np.ndarray) -> np.ndarray:
    """(points, components): the stated guesses at the system's points, and zero where there is none."""
    operator = method.operator
    values, guesses = np.zeros((len(points), operator.components)), operator.system.guesses
    if guesses:
        values[:, list(guesses)] = operator.kernel(list(guesses.values()))(points, 0.0, 0.0, scalars)[0]
    return values


def starts(method: Method, discrete: Discrete, scalars: np.ndarray) -> Iterator[np.ndarray]:
    operator, space, site = method.operator, discrete.space, discrete.space.interior
    system_scalars = np.pad(scalars[: len(operator.system.unknowns)], (0, len(operator.system.functionals)))
    stated = guessed(method, site.points, system_scalars)
    free = np.array([j not in operator.system.guesses for j in range(operator.components)])
    level = _boundary_level(method, discrete, method.fitted(space, stated, scalars)) * free
    # A hill gives a slope to operators that vanish without one, and breaks the symmetry of a flat start.
    centred = (site.points - operator.region.bounds[:, 0]) / operator.region.extent
    hill = np.prod(np.sin(np.pi * (0.03 + 0.9 * centred)), axis=1)[:, None]
    offsets = [level, np.zeros_like(level)] if level.any() else [level]
    offsets += [(level + np.where(level, 0.1 * level, 1.0) * hill) * free, free * 1.0, free * 1e3] * bool(
        free.any()
    )
    for offset in offsets:
        yield method.fitted(space, stated + offset, scalars)[0]


def _boundary_level(method: Method, discrete: Discrete, z: np.ndarray) -> np.ndarray:
    """For each scalar field, the mean of the values that its conditions would give it were it flat."""
    operator, site = method.operator, discrete.space.surface
    conditions = discrete.surface_rows(State(discrete.space, z[None]), True)[1]
    slopes, level = conditions.slopes.jets[:, :, 0], np.zeros(operator.components)
    for field in operator.system.fields:
        j = field.components[0]
        alone = (slopes[..., j, 0] != 0) & (np.count_nonzero(slopes[..., 0], axis=-1) == 1)
        alone &= np.isfinite(conditions.values[0])
        exact = alone & ~slopes[..., 1:].any(axis=(-1, -2))
        chosen = exact if exact.any() else alone
        weights = (site.weights[:, None] * chosen)[chosen]
        if len(field.components) == 1 and weights.sum() > 0:
            level[j] = -np.average(conditions.values[0][chosen] / slopes[..., j, 0][chosen], weights=weights)
    return level
