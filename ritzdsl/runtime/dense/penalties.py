"""The Hölder objective: squared residuals, and the seminorms of the operators without their data."""

import dataclasses
import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.geometry import Ball, Cylinder, Domain, Ellipse, Polygon
from ritzdsl.runtime.dense import holder
from ritzdsl.runtime.dense.network import Frame
from ritzdsl.runtime.dense.objectives import Terms, residual_terms
from ritzdsl.runtime.dense.sample import Sample
from ritzdsl.runtime.dense.scales import Scales
from ritzdsl.runtime.dense.seminorm import Quotients, Seminorm
from ritzdsl.runtime.dense.terms import Term
from ritzdsl.runtime.system import Normal

_SMOOTH_TURN = math.cos(0.35)  # neighbours whose normals differ by more lie across an edge


@dataclass(frozen=True)
class Theory:
    """The interior and, with more than one axis, the boundary, in the network's own coordinates."""

    sets: list[holder.SampledSet]
    counts: list[int]
    independent: bool

    @classmethod
    def of(cls, sample: Sample, frame: Frame) -> "Theory":
        sets = _sampled_sets(sample, frame)
        counts = [len(sample.interior), sum(map(len, sample.faces.values()))]
        return cls(sets, counts[: len(sets)], sample.kind == "uniform")

    @property
    def obstacle(self) -> str | None:
        """Why the guarantee does not apply, as far as can be checked."""
        if not self.independent:
            return "the points are not independent"
        if not all(one.proved for one in self.sets):
            return "the constants of this shape are estimates"
        for name, one, count in zip(("interior", "boundary"), self.sets, self.counts, strict=False):
            if count < (least := one.least_count(self.sets[0].s)) * (1 - 1e-9):
                return f"it needs {least:.4g} {name} points"
        return None


def _is_convex(domain: Domain) -> bool:
    if isinstance(domain.shape, Polygon):
        edges = np.diff(np.array([*domain.shape.vertices, *domain.shape.vertices[:2]]), axis=0)
        turns = edges[:-1, 0] * edges[1:, 1] - edges[:-1, 1] * edges[1:, 0]
        return bool((turns >= 0).all() or (turns <= 0).all())
    return isinstance(domain.shape, Ball | Ellipse | Cylinder)


def _sampled_sets(sample: Sample, frame: Frame) -> list[holder.SampledSet]:
    domain, space = sample.system.domain, frame.dimension
    sides = np.diff(frame.bounds)[:, 0] / frame.unit
    axes, is_box = len(sides), domain is None or domain.is_box
    if domain and not is_box:
        room, wall = domain.volume / frame.unit[0] ** space, domain.area / frame.unit[0] ** (space - 1)
    else:
        room = float(np.prod(sides[:space]))
        wall = sum(2 * room / sides[axis] for axis in range(space) if axis not in frame.periodic)
    volume = room * np.prod(sides[space:])
    area = sum(wall * volume / room if face == "sides" else volume / sides[space] for face in sample.shares)
    sets = [holder.box(axes, volume, sides.min())]
    if axes > 1 and area:
        sets.append(holder.box_faces(axes, area, sides.min()))
    if domain is None or (is_box and domain.radial is None):
        return sets
    sets = [dataclasses.replace(one, proved=False) for one in sets]
    if _is_convex(domain) and domain.radial is None:
        is_ball = isinstance(domain.shape, Ball) and axes == space
        sets[0] = holder.convex_body(axes, volume, sides[0] if is_ball else float(np.linalg.norm(sides)))
        if is_ball and axes > 1:
            sets[1] = holder.sphere(axes, sides[0] / 2)
    return sets


def _operator(term: Term) -> Term:
    """A residual less its value for the zero field. Weights of a half make its Newton rows plain slopes."""

    def operator(point: jax.Array, jets: jax.Array, normal: jax.Array, scalars: jax.Array) -> jax.Array:
        data = term.function(point, jnp.zeros_like(jets), normal, jax.lax.stop_gradient(scalars))
        return term.function(point, jets, normal, scalars) - jnp.where(jnp.isfinite(data), data, 0.0)

    at = dataclasses.replace(term.at, weights=np.full(len(term.at), 0.5))
    return Term(at, operator, term.slots, squared=True)


def _smooth_pieces(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A label for each boundary point, the same along a stretch where the normal does not jump."""
    from scipy.sparse import coo_array, csgraph
    from scipy.spatial import KDTree

    count, most = len(points), min(len(points), 32)
    left, right = (
        np.arange(count).repeat(most),
        KDTree(points).query(points, np.arange(1, most + 1))[1].ravel(),
    )
    smooth = np.sum(normals[left] * normals[right], axis=1) > _SMOOTH_TURN
    links = coo_array((np.ones(smooth.sum()), (left[smooth], right[smooth])), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]


def holder_terms(
    sample: Sample, scales: Scales, alpha: float, lambda_r: float = 1.0, lambda_b: float = 1.0
) -> Terms:
    system, frame = sample.system, scales.frame
    terms, theory = residual_terms(sample, scales, lambda_r, lambda_b), Theory.of(sample, frame)
    factors = holder.penalty_factors(theory.sets, theory.counts, alpha)

    def quotients(term: Term, reads_normal: bool) -> Quotients:
        points = term.at.points / np.array(frame.unit)
        pieces = _smooth_pieces(points, term.at.normals) if reads_normal else np.zeros(len(points))
        return Quotients.of(_operator(term), points, pieces, alpha)

    reading = [any(isinstance(m, Normal) for m in system.meanings(c.residual)) for c in system.conditions]
    groups = [[(terms.interior[0], False)], list(zip(terms.boundary, reading, strict=True))]
    seminorms = []
    for group, factor, weight in zip(groups, factors, (lambda_r, lambda_b), strict=False):
        if parts := tuple(part for member in group if len((part := quotients(*member)).pairs)):
            seminorms.append(Seminorm(parts, float(weight * factor)))
    return jax.device_put(dataclasses.replace(terms, seminorms=tuple(seminorms)))
