"""The quadratic model of an objective around a network, from each term's pointwise derivatives.

Every term gives rows `A` with a sign and a target each: the gradient is `A^T targets`, and the curvature
`A^T diag(signs) A` is the Hessian in c, and the Gauss-Newton matrix in the other weights.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dtpqrt

from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms
from ritzdsl.runtime.dense.scales import slot_units
from ritzdsl.runtime.dense.terms import Points, Term, quick_jit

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

    def rows(self, term: Term, chosen: np.ndarray | None = None, most: int = 2048) -> Iterator[Rows]:
        """At the `chosen` points or at all of them, a batch at a time."""
        at = jax.tree.map(np.asarray, term.at)
        batch = max(16, min(most, _ENTRIES_AT_ONCE // self.size // (1 + len(term.slots))))
        if chosen is None:
            chosen = np.arange(len(at))
            batch = -(-len(at) // -(-len(at) // batch))
        for first in range(0, len(chosen), batch):
            places = chosen[first : first + batch]
            part = Term(at[np.resize(places, batch)], term.function, term.slots, term.squared)
            found = _COMPILED_ROWS[self.inner](part, self.model, self.scalars, self._scalar_slopes)
            yield Rows(*(np.asarray(array)[: len(places)] for array in found))


@partial(quick_jit, static_argnums=2)
def _scalars_and_slopes(scalars: Callable[..., jax.Array], model: DenseNetwork, inner: bool) -> tuple:
    flat, rebuild = moving(model, inner)
    return scalars(model), jax.jacrev(lambda vector: scalars(rebuild(vector)))(flat)


def _rows(term: Term, model: DenseNetwork, scalars: jax.Array, slopes: jax.Array, inner: bool) -> tuple:
    at, count = term.at, len(term.slots)
    state = jnp.hstack([model.jets(at.points, term.slots), at.blend @ scalars])
    units = np.append(slot_units(model.frame, term.slots), np.ones(scalars.shape[1]))
    local, signs, targets = jax.vmap(partial(_pointwise, term, units))(at, state)
    by_scalars = jnp.einsum("nrq,nm,mqp->nrp", local[:, :, count:], at.blend, slopes)
    return _by_weights(model, term, local[:, :, :count], inner) + by_scalars, signs, targets


_COMPILED_ROWS = {True: jax.jit(partial(_rows, inner=True)), False: quick_jit(partial(_rows, inner=False))}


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


def _all_rows(linear: Linearisation, terms: Terms) -> Iterator[Rows]:
    """Only some of them, if the time runs out."""
    return takewhile(lambda _: linear.running(), (rows for term in terms.sums for rows in linear.rows(term)))


def by_normal_equations(linear: Linearisation, terms: Terms) -> Quadratic:
    """Only the curvature's lower triangle is filled."""
    gradient, curvature = np.zeros(linear.size), np.zeros((linear.size, linear.size), order="F")
    for matrix, signs, targets in _all_rows(linear, terms):
        gradient += targets.ravel() @ matrix.reshape(-1, linear.size)
        for sign in {1.0, -1.0}.intersection(signs.ravel()):
            curvature = dsyrk(sign, matrix[signs == sign].T, 1.0, curvature, lower=True, overwrite_c=True)
    return Quadratic(gradient, curvature, np.full(linear.size, np.abs(np.diag(curvature)).max()), None)


def by_whitening(linear: Linearisation, terms: Terms, floor: float) -> Quadratic:
    """In a basis where the convex part is the identity, down to `floor` times its largest singular value.

    Sub-networks nearly depend on each other, so normal equations in c would lose half the digits. The rows
    of each sign are reduced to a triangle instead, with their targets as one more column.
    """
    gradient, size = np.zeros(linear.size), linear.size
    triangles = {sign: np.zeros((size + 1, size + 1), order="F") for sign in (1.0, -1.0)}
    for matrix, signs, targets in _all_rows(linear, terms):
        gradient += targets[signs == 0] @ matrix[signs == 0]
        for sign in {1.0, -1.0}.intersection(signs.ravel()):
            rows = np.column_stack([matrix[signs == sign], targets[signs == sign]])
            triangles[sign] = dtpqrt(0, min(32, size), triangles[sign], rows, overwrite_a=True)[0]
    convex, targets = triangles[1][:size, :size], triangles[1][:size, size]
    if not np.isfinite(convex).all():
        return Quadratic(gradient, convex, np.ones(size), None)
    left, singular, right = np.linalg.svd(convex)
    largest = singular[0] or 1.0
    lengths = np.hypot(singular, floor * largest)
    basis = right.T / lengths
    concave = triangles[-1][:size, :size] @ basis
    gradient = gradient @ basis + targets @ left * singular / lengths
    return Quadratic(gradient, np.eye(size) - concave.T @ concave, (largest / lengths) ** 2, basis)
