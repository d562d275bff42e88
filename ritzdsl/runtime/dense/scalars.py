"""The numbers that equations read besides the fields: unknowns, and integrals or values of the fields."""

import functools
from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from numpy.polynomial import chebyshev

from ritzdsl.geometry import Measure
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.terms import Points, Term
from ritzdsl.runtime.system import Pointwise, Scalar, System

_NODES_PER_AXIS = (1, 24, 10, 6, 4)  # by the number of axes outside space


class Scalars(eqx.Module):
    """A functional varies with time and parameters. It is taken at Chebyshev nodes, and interpolated."""

    functionals: dict[int, Term]  # by place among the scalars; the points are those of one node after another
    guesses: tuple[float, ...] = eqx.field(static=True)  # of the unknowns
    units: tuple[float, ...] = eqx.field(static=True)
    shape: tuple[int, int] = eqx.field(static=True)

    def __call__(self, model: DenseNetwork) -> jax.Array:
        """(nodes, scalars)."""
        unknowns = np.array(self.guesses) + np.array(self.units) * model.unknowns
        table = jnp.zeros(self.shape).at[:, : len(unknowns)].set(unknowns)
        for place, term in sorted(self.functionals.items()):
            parts = term.at.weights * term.rows(model, table)[:, 0]
            table = table.at[:, place].set(parts.reshape(len(table), -1).sum(axis=1))
        return table


class Nodes:
    """The times and parameters at which functionals are taken. One node serves where nothing reads any."""

    def __init__(self, system: System, readers: Iterable[Pointwise]) -> None:
        self.system, self.read = system, _functionals_read(system, readers)
        self.bounds = system.bounds[system.dimension :]
        self.count = _NODES_PER_AXIS[len(self.bounds)] if self.read else 1
        grids = [low + (high - low) * (chebyshev.chebpts1(self.count) + 1) / 2 for low, high in self.bounds]
        mesh = np.meshgrid(*grids, indexing="ij")
        self.points = np.array([grid.ravel() for grid in mesh]).reshape(-1, self.count ** len(grids)).T

    def place(self, measure: Measure) -> Points:
        points = measure.points
        normals = points[:, : self.system.dimension] * 0 if measure.normals is None else measure.normals
        to_series = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(self.count), self.count - 1))
        factors = [
            chebyshev.chebvander(2 * (column - low) / (high - low) - 1, self.count - 1) @ to_series
            for column, (low, high) in zip(points.T[self.system.dimension :], self.bounds, strict=True)
        ]
        blend = functools.reduce(_outer_by_row, factors, np.ones((len(points), 1)))
        return Points(points, normals, measure.weights, blend)

    def repeat(self, space: Measure) -> Points:
        """A measure in space, at one node after another."""
        copies = space[np.tile(np.arange(len(space)), len(self.points))]
        points = np.hstack([copies.points, np.repeat(self.points, len(space), axis=0)])
        return self.place(Measure(points, copies.weights, copies.normals))


def _outer_by_row(left: Any, right: Any) -> np.ndarray:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def _functionals_read(system: System, readers: Iterable[Pointwise]) -> list[int]:
    """The places of the functionals that these functions depend on. The others serve reports only."""

    def places(function: Pointwise) -> set[int]:
        return {meaning.index for meaning in system.meanings(function) if isinstance(meaning, Scalar)}

    found, first = set().union(*map(places, readers)), len(system.unknowns)
    for place in reversed(range(first, system.scalar_count)):
        if place in found:
            found |= places(system.functionals[place - first].integrand)
    return sorted(place for place in found if place >= first)
