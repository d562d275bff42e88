"""What a generated module calls besides JAX: its tables, its data, and integrals with no closed form."""

import math
from collections.abc import Callable
from itertools import product
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from ritzdsl.geometry.measure import gauss
from ritzdsl.runtime.system import Measurements


class Table:
    """Linear between the knots of a full grid, and level beyond them.

    The file has a row for each point of the grid, in C order: the arguments, then the value.
    """

    def __init__(self, path: Path) -> None:
        rows = np.load(path)
        self.knots = [np.unique(column) for column in rows.T[:-1]]
        self.values = rows[:, -1].reshape([len(knots) for knots in self.knots])

    def __call__(self, *point: ArrayLike, slopes: tuple[int, ...] | None = None) -> jax.Array:
        """With `slopes`, the derivative along each argument that has a 1 there."""
        neighbours = []
        for knots, x, is_slope in zip(self.knots, point, slopes or (0,) * len(point), strict=True):
            left = jnp.searchsorted(knots[1:-1], x, side="right", method="scan_unrolled")
            start, width = jnp.asarray(knots)[left], jnp.asarray(np.diff(knots))[left]
            within = (knots[0] <= x) & (x <= knots[-1])
            fraction = jnp.where(within, (x - start) / width, x > knots[0])
            weights = (-(within / width), within / width) if is_slope else (1 - fraction, fraction)
            neighbours.append(((left, weights[0]), (left + 1, weights[1])))
        corners = (zip(*corner, strict=True) for corner in product(*neighbours))
        return jnp.asarray(
            sum(jnp.asarray(self.values)[index] * math.prod(shares) for index, shares in corners)
        )


def read_measurements(path: Path) -> Measurements:
    """The file has a row for each measured value: the point, the component, then the value."""
    rows = np.load(path)
    return Measurements(rows[:, :-2], rows[:, -2].astype(int), rows[:, -1])


def primitive(integrand: Callable[[jax.Array], jax.Array], end: ArrayLike) -> jax.Array:
    """The integral from zero to `end`."""
    nodes, weights = gauss(48)
    return jnp.dot(jnp.multiply(end, weights), jax.vmap(integrand)(jnp.multiply(end, nodes)))
