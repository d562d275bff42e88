"""Time within one slab: a one-dimensional family, collocated at Radau's points.

The last point is the slab's end, which damps stiff components and keeps algebraic equations satisfied.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from ritzdsl.runtime.units import family


@dataclass(frozen=True, eq=False)
class Stages:
    """On [0, 1]. The matrices act on the value at 0 followed by those at the nodes."""

    nodes: np.ndarray
    weights: np.ndarray
    derivative: np.ndarray  # (nodes, 1 + nodes)
    start_derivative: np.ndarray  # (1 + nodes,)
    to_outputs: np.ndarray  # (1 + nodes, 1 + nodes): the family's outer weights
    to_start: np.ndarray  # (nodes,): the value at 0 of a field that has no initial value
    # The derivative's eigenvalues, one of each conjugate pair, split a slab's Jacobian into steady ones.
    rates: np.ndarray
    to_modes: np.ndarray
    from_modes: np.ndarray


@cache
def stages(count: int, seed: int | None) -> Stages:
    points = np.append(legendre.legroots([0] * (count - 1) + [-1, 1]).real[:-1], 1.0)
    weights = np.linalg.solve(legendre.legvander(points, count - 1).T, np.eye(count)[0])
    values, slopes = family(count + 1, seed).table(np.append(-1.0, points), 1)
    to_outputs = np.linalg.inv(values)
    derivative = 2 * slopes[1:] @ to_outputs
    rates, vectors = np.linalg.eig(derivative[:, 1:])
    upper = rates.imag > 0
    to_start = -to_outputs[-1, 1:] / to_outputs[-1, 0]
    modes = rates[upper], np.linalg.inv(vectors)[upper], 2 * vectors[:, upper]
    return Stages(
        (points + 1) / 2, weights, derivative, 2 * slopes[0] @ to_outputs, to_outputs, to_start, *modes
    )
