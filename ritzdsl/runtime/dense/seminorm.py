"""The Hölder seminorm of an operator's values, from below: a maximum over pairs of sample points."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.terms import Term

_NEIGHBOURS = 4  # at the finest scale
_THINNING = 4  # from one scale to the next
_ALL_PAIRS = 48  # among this many points
_CLOSEST = 1e-7  # as a share of the set's extent: the difference across a closer pair is round-off


def pairs_at_every_scale(points: np.ndarray) -> np.ndarray:
    """(pairs, 2): each point with its neighbours, and with the nearest point of ever thinner subsets.

    That is about `n log n` pairs, of every length from the spacing of the points to their diameter.
    """
    from scipy.spatial import KDTree

    count = len(points)
    order = np.random.default_rng(0).permutation(count)
    found = [order[np.transpose(np.triu_indices(min(count, _ALL_PAIRS), 1))]]
    size, neighbours = count, min(count, _NEIGHBOURS + 1)
    while size and count > _ALL_PAIRS:
        nearest = KDTree(points[order[:size]]).query(points, k=np.arange(1, neighbours + 1), eps=0.5)[1]
        found.append(np.stack([np.arange(count).repeat(neighbours), order[nearest.ravel()]], axis=1))
        size, neighbours = size // _THINNING, 1
    ends = np.sort(np.concatenate(found), axis=1)
    pairs = np.stack(np.divmod(np.unique(ends[:, 0] * count + ends[:, 1]), count), axis=1)
    return pairs[_lengths(points, pairs) > _CLOSEST * np.linalg.norm(np.ptp(points, axis=0))]


def _lengths(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)


class Quotients(eqx.Module):
    """`(v(x) - v(y)) / |x - y|^alpha` over fixed pairs, for each row `v` of one operator."""

    operator: Term
    pairs: Any  # (pairs, 2)
    factors: Any  # (pairs,)

    @classmethod
    def of(cls, operator: Term, points: np.ndarray, pieces: np.ndarray, alpha: float) -> "Quotients":
        """`points` are where distances are measured. No pair joins two different `pieces`."""
        members = [np.flatnonzero(pieces == piece) for piece in np.unique(pieces)]
        pairs = np.concatenate([own[pairs_at_every_scale(points[own])] for own in members])
        return cls(operator, pairs, _lengths(points, pairs) ** -alpha)

    def __call__(self, model: DenseNetwork, scalars: jax.Array) -> jax.Array:
        """(pairs, rows)."""
        values = self.operator.rows(model, scalars)
        return (values[self.pairs[:, 0]] - values[self.pairs[:, 1]]) * self.factors[:, None]

    def largest(self, model: DenseNetwork, scalars: jax.Array) -> jax.Array:
        """Only the steepest pair has a share in the gradient, so only that pair is differentiated."""
        steepest = jnp.abs(self(*jax.lax.stop_gradient((model, scalars)))).max(axis=1).argmax()
        ends = self.operator.rows_at(model, scalars, self.operator.at[self.pairs[steepest]])
        return jnp.abs(ends[0] - ends[1]).max() * self.factors[steepest]


class Seminorm(eqx.Module):
    """`[v]_alpha`, the largest over several operators. The objective holds `weight` times its square."""

    parts: tuple[Quotients, ...]
    weight: float = eqx.field(static=True)

    def __call__(self, model: DenseNetwork, scalars: jax.Array) -> jax.Array:
        return jnp.stack([part.largest(model, scalars) for part in self.parts]).max()
