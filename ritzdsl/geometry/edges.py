"""The segments and arcs, inside a plane scene, across which the label changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ritzdsl.geometry.arcs import Arc, arcs_of, line_crossings, steepness
from ritzdsl.geometry.crossings import curve_crossings
from ritzdsl.geometry.facets import points_in_boxes
from ritzdsl.geometry.roots import distinct
from ritzdsl.geometry.scene import Scene
from ritzdsl.geometry.segments import along, clipped, segment_crossings
from ritzdsl.geometry.surfaces import Implicit, Plane

STEEPEST = 4.0  # the slope, in a box scaled to a square, beyond which an implicit curve's box is divided
DIVISIONS = 14


@dataclass(frozen=True, eq=False)
class Edges:
    """The arcs are graphs over `axis`. Each edge has the labels behind it and ahead of it, by its normal."""

    scene: Scene
    axis: int
    segments: np.ndarray  # (n, 2, 2)
    segment_sides: np.ndarray  # (n, 2)
    arcs: list[Arc]
    arc_sides: list[tuple[int, int]]


def segment_normals(segments: np.ndarray) -> np.ndarray:
    """Unit normals to the left."""
    runs = segments[:, 1] - segments[:, 0]
    return runs[:, ::-1] * (-1, 1) / np.hypot(runs[:, :1], runs[:, 1:])


def edges_of(scene: Scene, axis: int | None = None) -> Iterator[Edges]:
    """The edges, in boxes that tile the scene's: just one, unless an implicit curve needs more."""
    boxes, depth = [scene], 0
    while boxes:
        divided = []
        # Only a few boxes, round kinks and crossings, may go on being divided for long.
        may_divide = depth < DIVISIONS or (depth < 3 * DIVISIONS and len(boxes) < 100)
        for box in boxes:
            implicit = [s for s in box.surfaces if isinstance(s, Implicit)]
            slopes = [max((steepness(s, box, k) for s in implicit), default=0) for k in (0, 1)]
            if min(slopes) > STEEPEST and may_divide:
                lower, upper = box.high.copy(), box.low.copy()
                lower[depth % 2] = upper[depth % 2] = box.probe()[depth % 2]
                divided += [box.within(box.low, lower), box.within(upper, box.high)]
            else:
                yield _edges_in(box, int(slopes[1] < slopes[0]) if implicit else axis)
        boxes, depth = divided, depth + 1


def _edges_in(scene: Scene, axis: int | None) -> Edges:
    segments = _segments(scene)
    curves = [s for s in scene.surfaces if not isinstance(s, Plane)]
    axes = (0, 1) if axis is None else (axis,)
    options = [(k, [arc for curve in curves for arc in arcs_of(curve, scene, k)]) for k in axes]
    axis, arcs = min(options, key=lambda option: _effort(scene, segments, *option))
    return _true_edges(scene, axis, *_split(scene, axis, segments, arcs))


def _segments(scene: Scene) -> np.ndarray:
    """The scene's lines and facets, clipped to its box."""
    centre, half = (scene.low + scene.high) / 2, (scene.high - scene.low) / 2
    found = [scene.facets.corners if scene.facets else np.empty((0, 2, 2))]
    for line in scene.surfaces:
        if isinstance(line, Plane):
            normal = np.array(line.normal)
            up = int(np.argmax(np.abs(normal) * half))
            ends = centre + 1.5 * np.array([-half, half])
            ends[:, up] = (line.offset - normal[1 - up] * ends[:, 1 - up]) / normal[up]
            found.append(ends[None])
    segments = np.concatenate(found)
    if len(segments):
        segments = clipped(segments, scene.low, scene.high)
        segments = segments[(np.abs(segments[:, 1] - segments[:, 0]) > scene.rounding).any(axis=1)]
    return segments


def _effort(scene: Scene, segments: np.ndarray, axis: int, arcs: list[Arc]) -> float:
    """About how many cells a sweep along this axis makes, counting arcs near a branch point as more."""
    low, high = scene.low[axis], scene.high[axis]
    ends = np.concatenate([segments[:, :, axis].ravel(), [x for arc in arcs for x in (arc.low, arc.high)]])
    effort = float(len(distinct(ends, low, high, scene.rounding[axis])))
    for arc in arcs:
        gaps = [max(arc.low - branch, branch - arc.high, 0) for branch in arc.graph.branches]
        effort += sum(0.7 / (1 + gap / (arc.high - arc.low)) for gap in gaps)
    # A curve that is upright to within rounding has no arcs over this axis at all.
    return effort + (0 if arcs else 1e6)


def _split(
    scene: Scene, axis: int, segments: np.ndarray, arcs: list[Arc]
) -> tuple[np.ndarray, np.ndarray, list[Arc]]:
    """The segments (with the index of the one that each came from) and arcs, divided wherever two meet."""
    everyone = np.arange(len(segments))
    owners, steps = [everyone, everyone], [np.zeros(len(segments)), np.ones(len(segments))]
    if len(segments) > 1:
        lines, fractions = segment_crossings(segments, 1e-4)
        owners.append(lines)
        steps.append(fractions)
    positions = {arc.surface: [np.empty(0)] for arc in arcs}
    for curve in positions if len(segments) else ():
        lines, fractions = line_crossings(curve, segments, scene)
        owners.append(lines)
        steps.append(fractions)
        positions[curve].append(along(segments[lines], fractions)[:, axis])
    for first, second, crossings in curve_crossings(arcs, scene) if len(positions) > 1 else ():
        positions[first].append(crossings)
        positions[second].append(crossings)
    parts = [
        replace(arc, low=low, high=high)
        for arc in arcs
        for low, high in pairwise(
            distinct(np.concatenate(positions[arc.surface]), arc.low, arc.high, arc.tolerance).tolist()
        )
    ]
    owner, step = np.concatenate(owners), np.clip(np.concatenate(steps), 0, 1)
    order = np.lexsort((step, owner))
    owner, points = owner[order], along(segments[owner[order]], step[order])
    keep = (owner[1:] == owner[:-1]) & (np.abs(points[1:] - points[:-1]) > 2 * scene.rounding).any(axis=1)
    return np.stack([points[:-1], points[1:]], axis=1)[keep], owner[1:][keep], parts


def _true_edges(scene: Scene, axis: int, segments: np.ndarray, owners: np.ndarray, arcs: list[Arc]) -> Edges:
    """Those with different labels on their two sides, each once, rejoined where nothing changes."""
    count = len(segments)
    frames = [(segments.mean(axis=1), segment_normals(segments)), *(a.at(np.array([0.5])) for a in arcs)]
    middles, normals = (np.concatenate(arrays) for arrays in zip(*frames, strict=True))
    step = 2 * normals * (np.abs(normals) @ scene.rounding)[:, None]
    sides = scene.classify(np.concatenate([middles - step, middles + step])).reshape(2, -1).T
    for factor in (1e3, 1e6) if scene.blurred else ():
        wider = scene.classify(np.concatenate([middles - factor * step, middles + factor * step]))
        sides = np.where(sides[:, :1] == sides[:, 1:], wider.reshape(2, -1).T, sides)
    keep = sides[:, 0] != sides[:, 1]
    if keep.sum() > 1:
        # Shapes that share an edge each bring a copy, whose ends may differ a little along it.
        lengths = [np.abs(segments[:, 1] - segments[:, 0]).max(axis=1), [a.high - a.low for a in arcs]]
        reach = 4 * scene.rounding + 1e-6 * np.concatenate(lengths)[:, None]
        for i, j in points_in_boxes(middles, middles - reach, middles + reach):
            gaps = np.abs(((middles[i] - middles[j]) * normals[j]).sum(axis=1))
            keep[i[(i > j) & (gaps <= 2 * np.abs(normals[j]) @ scene.rounding)]] = False

    kept = np.flatnonzero(keep[:count])
    joint = np.zeros(len(kept) + 1, dtype=bool)
    a, b = kept[:-1], kept[1:]
    joint[1:-1] = (b == a + 1) & (owners[a] == owners[b]) & (sides[a] == sides[b]).all(axis=1)
    first, last = kept[~joint[:-1]], kept[~joint[1:]]
    whole_arcs: list[Arc] = []
    arc_sides: list[tuple[int, int]] = []
    for arc, (behind, ahead), wanted in zip(arcs, sides[count:].tolist(), keep[count:], strict=True):
        if not wanted:
            continue
        before = whole_arcs[-1] if arc_sides[-1:] == [(behind, ahead)] else None
        if before and before.graph is arc.graph and before.high == arc.low:
            whole_arcs[-1] = replace(before, high=arc.high)
        else:
            whole_arcs.append(arc)
            arc_sides.append((behind, ahead))
    ends = np.stack([segments[first, 0], segments[last, 1]], axis=1)
    return Edges(scene, axis, ends, sides[first], whole_arcs, arc_sides)
