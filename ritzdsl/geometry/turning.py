"""The positions along an axis at which the slices of a scene in space change their character."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ritzdsl.geometry.edges import edges_of
from ritzdsl.geometry.facets import Facets
from ritzdsl.geometry.measure import with_axis, without_axis
from ritzdsl.geometry.scene import OUTSIDE, PairCodes, Scene
from ritzdsl.geometry.surfaces import Plane, Quadric, Surface, grid

Equation = Callable[[np.ndarray], np.ndarray]
VAGUE = 1e-5  # as a fraction of the box, how far apart two findings of one multiple root may be


def turning_points(scene: Scene, axis: int) -> tuple[list[float], list[float]]:
    """The positions, and the branch points: where something grows as a square root, in the box or not."""
    curved = [s for s in scene.surfaces if not isinstance(s, Plane)]
    planes = [s for s in scene.surfaces if isinstance(s, Plane)]
    sides = [Plane.at(k, end[k], 3) for k in range(3) if k != axis for end in (scene.low, scene.high)]
    positions = scene.flats(axis)
    branches: list[float] = []
    if scene.facets:
        positions += _vertices(scene.facets, scene)[:, axis].tolist()
        planes += [plane for s in curved for plane in _planes_meeting(scene.facets, s)]
    for plane in dict.fromkeys(sides + planes):
        if plane.axis != axis:
            trace, along = _trace(scene, plane, sides, axis)
            for edges in edges_of(trace, along) if trace.surfaces or trace.facets else ():
                positions += edges.segments[:, :, along].ravel().tolist()
                for arc in edges.arcs:
                    ends = arc.at(np.array([0.0, 1.0]))[0][:, along].tolist()
                    positions += [arc.low, arc.high] if edges.axis == along else ends
                    branches += arc.graph.branches or (ends if edges.axis != along else ())
    tangents = [x for surface in curved for x in _poles(surface, scene, axis)]
    known = [scene.low[axis], scene.high[axis], *positions, *tangents]

    def settled(found: float) -> float:
        """Where surfaces touch, Newton's method finds only half the digits of a position known already."""
        nearest = min(known, key=lambda x: abs(x - found))
        return nearest if abs(nearest - found) < VAGUE * (scene.high - scene.low)[axis] else found

    tangents += [settled(x) for pair in combinations(curved, 2) for x in _pair_poles(*pair, scene, axis)]
    for three in combinations(curved, 3):
        positions += map(settled, _common_zeros([s.level for s in three], scene, axis))
    return positions + tangents, branches + tangents


def _vertices(facets: Facets, scene: Scene) -> np.ndarray:
    """The corners in the box at which facets of three different directions meet."""
    points, normals = facets.corners.reshape(-1, 3), np.repeat(facets.normals, 3, axis=0)
    points, vertex = np.unique(points, axis=0, return_inverse=True)
    moments = np.zeros((len(points), 3, 3))
    np.add.at(moments, vertex, normals[:, :, None] * normals[:, None])
    inside = ((points >= scene.low - scene.rounding) & (points <= scene.high + scene.rounding)).all(axis=1)
    return points[inside & (np.linalg.eigvalsh(moments)[:, 0] > 1e-14)]


def _planes_meeting(facets: Facets, surface: Surface) -> Iterator[Plane]:
    normals = facets.normals * np.sign(facets.normals @ (1, np.e, np.pi))[:, None]
    offsets = (normals * facets.corners[:, 0]).sum(axis=1)
    rows = np.column_stack([normals, offsets / np.abs(facets.corners).max()]).round(11) + 0.0
    meeting = np.flatnonzero([surface.meets(*box) for box in zip(facets.low, facets.high, strict=True)])
    for k in meeting[np.unique(rows[meeting], axis=0, return_index=True)[1]]:
        yield Plane(tuple(normals[k]), offsets[k])


def _trace(scene: Scene, plane: Plane, sides: Sequence[Plane], axis: int) -> tuple[Scene, int]:
    """Where a plane bounds something, as a scene in two coordinates; and which of them `axis` is."""
    normal = np.array(plane.normal)
    drop = int(np.argmax(np.abs(normal) * (scene.high - scene.low) * (np.arange(3) != axis)))
    tilt, position = -without_axis(normal, drop) / normal[drop], plane.offset / normal[drop]
    step = 2 * normal * (np.abs(normal) @ scene.rounding) / (normal @ normal)

    def classify(points: np.ndarray) -> np.ndarray:
        points = with_axis(points, drop, position + points @ tilt)
        both = np.concatenate([points - step, points + step])
        inside = (both[:, drop] >= scene.low[drop]) & (both[:, drop] <= scene.high[drop])
        labels = np.where(inside, scene.classify(both), OUTSIDE).reshape(2, -1)
        return codes(np.where(labels[0] == labels[1], OUTSIDE, labels))

    codes, shear = PairCodes(), np.eye(3)
    shear[drop] = with_axis(tilt, drop, 1.0)
    surfaces = [
        s.mapped(shear) for s in (*scene.surfaces, *(p for p in sides if p.axis == drop)) if s != plane
    ]
    facets = scene.facets and Facets(scene.facets.corners @ (2 * np.eye(3) - shear).T)
    rounding = np.abs(shear) @ scene.rounding
    sheared = replace(scene, surfaces=surfaces, facets=facets, rounding=rounding)
    return sheared.section(drop, position, classify=classify), axis - (drop < axis)


def _poles(surface: Surface, scene: Scene, axis: int) -> list[float]:
    """Where a surface touches a slice at a point."""
    others = [k for k in range(3) if k != axis]
    if not isinstance(surface, Quadric):
        slopes = [lambda p, k=k: surface.gradient(p, scene.size)[..., k] for k in others]
        return _common_zeros([surface.level, *slopes], scene, axis)
    matrix, linear, origin = surface.arrays
    block = matrix[np.ix_(others, others)]
    if abs(np.linalg.det(block)) <= 1e-13 * np.abs(block).max() ** 2:
        return []
    # The slices' centres lie on a line, which meets the surface at its poles.
    start = origin + with_axis(np.linalg.solve(block, -linear[others] / 2), axis, 0.0)
    step = with_axis(np.linalg.solve(block, -matrix[others, axis]), axis, 1.0)
    terms = [step @ matrix @ step, surface.gradient(start, 0) @ step, surface.level(start)]
    terms[0] *= abs(terms[0]) > 1e-14 * np.abs(matrix).max() * (step @ step)
    points = start + np.outer([t.real for t in np.roots(terms) if not t.imag], step)
    near = np.abs(2 * points - scene.low - scene.high) <= 1.5 * (scene.high - scene.low)
    return points[near[:, others].all(axis=1), axis].tolist()


def _pair_poles(first: Surface, second: Surface, scene: Scene, axis: int) -> list[float]:
    """Where the curve that two surfaces share turns back along the axis."""
    j, k = (k for k in range(3) if k != axis)

    def turn(points: np.ndarray) -> np.ndarray:
        a, b = first.gradient(points, scene.size), second.gradient(points, scene.size)
        return a[..., j] * b[..., k] - a[..., k] * b[..., j]

    return _common_zeros([first.level, second.level, turn], scene, axis)


def _common_zeros(equations: Sequence[Equation], scene: Scene, axis: int) -> list[float]:
    """The positions of the isolated solutions in the box, by Newton's method from a grid of starts."""
    sides, stencil = scene.high - scene.low, 1e-5 * np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])
    places = grid(np.array([0.07, 0.04, 0.09]), np.array([0.95, 0.92, 0.96]), 4).reshape(-1, 3)
    scales = None
    with np.errstate(all="ignore"):
        for _ in range(40):
            points = scene.low + (places[:, None] + stencil) * sides
            values = np.nan_to_num(np.stack([equation(points) for equation in equations], axis=1))
            slopes = (values[:, :, 1:4] - values[:, :, 4:]) / 2e-5
            scales = np.abs(slopes).max(axis=(0, 2)) + 1e-300 if scales is None else scales
            slopes, misfits = slopes / scales[:, None], values[:, :, :1] / scales[:, None]
            normal = slopes.mT @ slopes
            damping = 1e-15 * np.trace(normal, axis1=1, axis2=2)[:, None, None] + 1e-200
            steps = np.linalg.solve(normal + damping * np.eye(3), slopes.mT @ misfits)[:, :, 0]
            lengths = np.abs(steps).max(axis=1)
            places = places - steps / np.maximum(1, 2 * lengths)[:, None]
            alive = (np.abs(places - 0.5) < 1).all(axis=1)
            places, misfit = places[alive], np.abs(misfits[alive]).max(axis=(1, 2))
            if (lengths[alive] < 1e-13).all():
                break
    solved = (misfit < 1e-11 + (scene.rounding / sides).max()) & (np.abs(places - 0.5) < 0.6).all(axis=1)
    found: list[float] = []
    for place in places[solved, axis][np.argsort(misfit[solved])].tolist():
        found += [place] if all(abs(place - other) > VAGUE for other in found) else []
    # So many solutions lie on a curve, along which nothing changes.
    return [scene.low[axis] + place * sides[axis] for place in found] if len(found) <= 8 else []
