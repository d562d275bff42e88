"""What a solver or a picture needs to know of a shape: its extent, its corners and its outline."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from ritzdsl.geometry.cuts import cut_box, interval_ends
from ritzdsl.geometry.edges import Edges, edges_of, segment_normals
from ritzdsl.geometry.facets import points_in_boxes
from ritzdsl.geometry.measure import with_axis
from ritzdsl.geometry.roots import distinct
from ritzdsl.geometry.scene import OUTSIDE, Scene
from ritzdsl.geometry.turning import turning_points


@dataclass(frozen=True, eq=False)
class Corner:
    """Where the boundary or a material turns: a point, or in space an edge from `point` to `end`."""

    point: np.ndarray
    angle: float  # inside the domain: 2 pi where only materials meet
    end: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Polyline:
    points: np.ndarray  # (P, 2), with the higher of the two labels on the left
    normals: np.ndarray  # (P, 2), out of that label
    is_boundary: bool  # or else an interface between materials


def extent(scene: Scene, axis: int) -> tuple[float, float] | None:
    """The least and greatest coordinate of what is not outside; None if that is nothing."""
    if scene.dimension == 1:
        found = interval_ends(scene)
    elif scene.dimension == 2:
        tiles = list(edges_of(scene, axis))
        arcs = [x for edges in tiles for arc in edges.arcs for x in (arc.low, arc.high)]
        found = np.concatenate([arcs, *(edges.segments[:, :, axis].ravel() for edges in tiles)])
    else:
        found = np.array(turning_points(scene, axis)[0])
    slabs = list(pairwise(distinct(found, scene.low[axis], scene.high[axis], scene.rounding[axis]).tolist()))

    def is_filled(slab: tuple[float, float]) -> bool:
        section = scene.section(axis, slab[0] + 0.4617 * (slab[1] - slab[0]))
        return bool(cut_box(section, (1,) * section.dimension, skins=False).volumes)

    first = next(filter(is_filled, slabs), None)
    return first and (first[0], next(filter(is_filled, reversed(slabs)))[1])


def _polylines(edges: Edges, steps: np.ndarray) -> list[Polyline]:
    """Each edge, with points at these fractions of the way along it."""
    traces = [
        (start + np.outer(steps, stop - start), np.tile(normal, (len(steps), 1)))
        for (start, stop), normal in zip(edges.segments, segment_normals(edges.segments), strict=True)
    ]
    # As for a segment, the normal must be to the left of the way that the points run.
    traces += [arc.at(steps[::-1] if edges.axis else steps) for arc in edges.arcs]
    sides = [*edges.segment_sides.tolist(), *edges.arc_sides]
    return [
        Polyline(*((points[::-1], normals[::-1]) if behind > ahead else (points, -normals)), OUTSIDE in pair)
        for (points, normals), pair in zip(traces, sides, strict=True)
        for behind, ahead in [pair]
    ]


def outline(scene: Scene, count: int) -> list[Polyline]:
    return [line for edges in edges_of(scene) for line in _polylines(edges, np.linspace(0, 1, count))]


def plane_corners(scene: Scene) -> list[Corner]:
    lines = outline(scene, 2)
    if not lines:
        return []
    points, normals = (
        np.concatenate([getattr(line, name) for line in lines]) for name in ("points", "normals")
    )
    leaving = np.arange(len(points)) % 2 == 0
    bounding = np.repeat([line.is_boundary for line in lines], 2)
    directions = np.arctan2(normals[:, 0], -normals[:, 1]) + np.where(leaving, 0, np.pi)
    reach = 1000 * scene.rounding + 1e-11 * (scene.high - scene.low)
    vertex = np.arange(len(points))
    for i, j in points_in_boxes(points, points - reach, points + reach):
        np.minimum.at(vertex, i, j)
    order = np.argsort(vertex, kind="stable")
    corners = []
    for ends in np.split(order, np.flatnonzero(np.diff(vertex[order])) + 1):
        if len(ends) == 1 or (
            len(ends) == 2 and abs(np.diff(directions[ends])[0] % (2 * np.pi) - np.pi) < 1e-7
        ):
            continue
        # The domain is on the left: it sweeps from each edge that leaves round to one that arrives.
        rim = ends[bounding[ends]]
        angle = (np.where(leaving[rim], -directions[rim], directions[rim]).sum() + 1e-7) % (2 * np.pi) - 1e-7
        corners.append(Corner(points[ends[0]], max(float(angle), 0.0) if len(rim) else 2 * np.pi))
    return corners


def reentrant_edges(scene: Scene) -> list[Corner]:
    """The edges along an axis that have the domain in three of the four quarters round them."""
    flats = [distinct(scene.flats(k), scene.low[k], scene.high[k], scene.rounding[k])[1:-1] for k in range(3)]
    corners = []
    for axis, j, k in ((0, 1, 2), (1, 0, 2), (2, 0, 1)):
        quarters = 4 * scene.rounding * with_axis(np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]), axis, 0.0)
        for place in product(flats[j], flats[k]):
            ends = interval_ends(scene.section(k, place[1]).section(j, place[0]))
            points = with_axis(np.tile(place, (len(ends), 1)), axis, ends)
            around = ((points[1:] + points[:-1])[:, None] / 2 + quarters).reshape(-1, 3)
            reentrant = (scene.classify(around) != OUTSIDE).reshape(-1, 4).sum(axis=1) == 3
            changes = np.flatnonzero(np.diff(np.r_[False, reentrant, False]))
            corners += [Corner(points[a], 1.5 * np.pi, points[b]) for a, b in changes.reshape(-1, 2)]
    return corners
