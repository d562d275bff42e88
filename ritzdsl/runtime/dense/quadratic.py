"""The quadratic model of an objective around a network, from each term's pointwise derivatives.

Every term gives rows `A` with a sign and a target each: the gradient is `A^T targets`, and the curvature
`A^T diag(signs) A` is the Hessian in c, and the Gauss-Newton matrix in the other weights.
"""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms
from ritzdsl.runtime.dense.scales import slot_units
from ritzdsl.runtime.dense.terms import Points, Term, quick_jit
from ritzdsl.runtime.devices import from_each_process, own_share, pooled, spread
from ritzdsl.runtime.factors import absorbed
from ritzdsl.runtime.matrices import ProductSum, svd

_ENTRIES_AT_ONCE = 1 << 22


class Rows(NamedTuple):
    matrix: np.ndarray  # (points, rows, weights)
    signs: np.ndarray  # (points, rows)
    targets: np.ndarray


def moving(model: DenseNetwork, inner: bool) -> tuple[jax.Array, Callable[[jax.Array], DenseNetwork]]:
    """The weights that a step moves as one vector, and the way back to a model."""
    flat, unravel = ravel_pytree((model.inner if inner else (), model.c, model.unknowns))

    def rebuild(vector: jax.Array) -> DenseNetwork:
        layers, c, unknowns = unravel(vector)
        return DenseNetwork(layers or model.inner, c, unknowns, model.frame, model.activation)

    return flat, rebuild


class Linearisation:
    """Rows of the terms by the moving weights, at one model."""

    def __init__(self, model: DenseNetwork, terms: Terms, inner: bool, running: Callable[[], bool]) -> None:
        self.model, self.inner, self.running = model, inner, running
        self.size = model.weight_count if inner else model.c.size + model.unknowns.size
        self.scalars, self._scalar_slopes = _scalars_and_slopes(terms.scalars, model, inner)

    def own_rows(self, terms: Terms) -> Iterator[Rows]:
        """This process's share of all the rows, a batch at a time; only some, if the time runs out."""
        devices = jax.device_count()
        for term in terms.sums:
            chunks = jax.tree.map(np.asarray, term.at).chunks(self._batch(term, 2048), devices)
            for first in range(0, len(chunks), devices):
                if not self.running():
                    return
                at = jax.tree.map(np.concatenate, chunks[first : first + devices])
                yield Rows(*map(own_share, self._rows(term, at, divided=True)))

    def rows_at(self, term: Term, chosen: np.ndarray, most: int) -> Rows:
        at, batch = jax.tree.map(np.asarray, term.at), self._batch(term, most)
        batches = np.resize(chosen, (-(-len(chosen) // batch), batch))
        found = [self._rows(term, at[places], divided=False) for places in batches]
        return Rows(*(np.concatenate(arrays)[: len(chosen)] for arrays in zip(*found, strict=True)))

    def _batch(self, term: Term, most: int) -> int:
        return max(16, min(most, _ENTRIES_AT_ONCE // self.size // (1 + len(term.slots))))

    def _rows(self, term: Term, at: Points, divided: bool) -> tuple:
        compiled = _optimised_rows if self.inner else _quick_rows
        shared = self.model, self.scalars, self._scalar_slopes
        return compiled(shared, dataclasses.replace(term, at=at), self.inner, divided)


@partial(quick_jit, static_argnums=2)
def _scalars_and_slopes(scalars: Callable[..., jax.Array], model: DenseNetwork, inner: bool) -> tuple:
    flat, rebuild = moving(model, inner)
    return scalars(model), jax.jacrev(lambda vector: scalars(rebuild(vector)))(flat)


def _rows(shared: tuple, term: Term, inner: bool, divided: bool) -> tuple:
    if divided:
        return spread(partial(_rows, inner=inner, divided=False), summed=False)(shared, term)
    model, scalars, slopes = shared
    at, count = term.at, len(term.slots)
    state = jnp.hstack([model.jets(at.points, term.slots), at.blend @ scalars])
    units = np.append(slot_units(model.frame, term.slots), np.ones(scalars.shape[1]))
    local, signs, targets = jax.vmap(partial(_pointwise, term, units))(at, state)
    by_scalars = jnp.einsum("nrq,nm,mqp->nrp", local[:, :, count:], at.blend, slopes)
    return _by_weights(model, term, local[:, :, :count], inner) + by_scalars, signs, targets


_optimised_rows, _quick_rows = jax.jit(_rows, static_argnums=(2, 3)), quick_jit(_rows, static_argnums=(2, 3))


def _pointwise(term: Term, units: np.ndarray, at: Points, state: jax.Array) -> tuple:
    """One point's rows by its jets and scalars."""
    count = len(term.slots)

    def function(state: jax.Array) -> jax.Array:
        return term.function(at.points, state[:count], at.normals, state[count:])

    if term.squared:
        root = jnp.sqrt(2 * at.weights)
        targets = root * function(state)
        return root * jax.jacfwd(function)(state), jnp.ones_like(targets), targets
    slope = jax.grad(lambda state: at.weights * function(state).sum())
    values, vectors = jnp.linalg.eigh(jnp.nan_to_num(jax.jacfwd(slope)(state)) * np.outer(units, units))
    rows = jnp.vstack([jnp.sqrt(jnp.abs(values))[:, None] * vectors.T / units, slope(state)])
    signs = jnp.sign(values) * (jnp.abs(values) > 1e-15 * jnp.abs(values).max())
    return rows, jnp.append(signs, 0.0), jnp.zeros(len(rows)).at[-1].set(1.0)


def _by_weights(model: DenseNetwork, term: Term, local: jax.Array, inner: bool) -> jax.Array:
    if not inner:
        owner = np.eye(len(model.c))[[slot.component for slot in term.slots]]
        rows = jnp.einsum("nrs,sc,skn->nrck", local, owner, model.features(term.at.points, term.slots))
        return jnp.pad(rows.reshape(*rows.shape[:2], -1), ((0, 0), (0, 0), (0, model.unknowns.size)))

    def at_one(point: jax.Array, cotangents: jax.Array) -> jax.Array:
        _, pull = jax.vjp(lambda m: m.jets(point[None], term.slots)[0], model)
        return jax.vmap(lambda cotangent: moving(pull(cotangent)[0], inner)[0])(cotangents)

    return jax.vmap(at_one)(term.at.points, local)


class Quadratic(NamedTuple):
    """`gradient . z + z . curvature z / 2` for a step `basis @ z`, whose squared length is `metric . z^2`."""

    gradient: np.ndarray
    curvature: np.ndarray
    metric: np.ndarray  # relative to the largest curvature
    basis: np.ndarray | None  # None: the weights themselves


def by_normal_equations(linear: Linearisation, terms: Terms) -> Quadratic:
    gradient, curvature = np.zeros(linear.size), ProductSum(linear.size, linear.size)
    for matrix, signs, targets in linear.own_rows(terms):
        gradient += targets.ravel() @ matrix.reshape(-1, linear.size)
        columns = matrix[signs != 0].T
        curvature.add(columns * signs[signs != 0] if (signs < 0).any() else columns, columns)
    gradient, total = pooled(gradient, curvature.total)
    return Quadratic(gradient, total, np.full(linear.size, np.abs(np.diag(total)).max()), None)


def by_whitening(linear: Linearisation, terms: Terms, floor: float) -> Quadratic:
    """In a basis where the convex part is the identity, down to `floor` times its largest singular value.

    Sub-networks nearly depend on each other, so normal equations in c would lose half the digits. The rows
    of each sign are reduced to a triangle instead, with their targets as one more column.
    """
    gradient, size = np.zeros(linear.size), linear.size
    triangles = {sign: np.zeros((size + 1, size + 1), order="F") for sign in (1.0, -1.0)}
    for matrix, signs, targets in linear.own_rows(terms):
        gradient += targets[signs == 0] @ matrix[signs == 0]
        for sign in {1.0, -1.0}.intersection(signs.ravel()):
            rows = np.column_stack([matrix[signs == sign], targets[signs == sign]])
            triangles[sign] = absorbed(triangles[sign], rows)
    (gradient,) = pooled(gradient)
    triangles = {sign: reduce(absorbed, from_each_process(own)) for sign, own in triangles.items()}
    convex, targets = triangles[1][:size, :size], triangles[1][:size, size]
    if not np.isfinite(convex).all():
        return Quadratic(gradient, convex, np.ones(size), None)
    left, singular, right = svd(convex)
    largest = singular[0] or 1.0
    lengths = np.hypot(singular, floor * largest)
    basis = right.T / lengths
    concave = triangles[-1][:size, :size] @ basis
    gradient = gradient @ basis + targets @ left * singular / lengths
    return Quadratic(gradient, np.eye(size) - concave.T @ concave, (largest / lengths) ** 2, basis)
