"""Quadrature in the plane: cells between two graphs, each with a Gauss rule across and another upward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ritzdsl.geometry.arcs import Contour, Graph, Line
from ritzdsl.geometry.edges import Edges, edges_of, segment_normals
from ritzdsl.geometry.facets import spread
from ritzdsl.geometry.measure import Measure, gauss, with_axis
from ritzdsl.geometry.roots import distinct
from ritzdsl.geometry.scene import OUTSIDE, Cut, Scene
from ritzdsl.geometry.spacing import Stretch, chebyshev_degree, chebyshev_steps, gauss_count, waves

Frame = tuple[np.ndarray, np.ndarray]  # the box on which a label's polynomials are of unit size
Rule = tuple[np.ndarray, np.ndarray, np.ndarray]  # anchors, offsets, weights
# The degrees of the polynomials that test a rule, as multiples of its order, and the errors allowed them.
TEST_DEGREES = np.array([(0, 1), (1, 0), (0, 2), (2, 0), (1, 1)])
ACCURACY = np.array([1e-13, 1e-13, 1e-11, 1e-11, 1e-11])
HALVINGS = 8


@dataclass(frozen=True, eq=False)
class Cell:
    label: int
    lower: Graph
    upper: Graph
    low: np.ndarray
    high: np.ndarray


def sweep(scene: Scene, order: tuple[int, ...], skins: bool) -> Cut:
    """Quadrature for a plane scene, for polynomials on each label's bounding box."""
    cut, tiles = Cut(), [(edges, cells_of(edges)) for edges in edges_of(scene)]
    for cell in (cell for _, cells in tiles for cell in cells):
        cut.add_box(cell.label, cell.low, cell.high)
    cut.whole = len(cut.boxes) == 1 and not any(len(edges.segments) or edges.arcs for edges, _ in tiles)

    for edges, cells in tiles:
        for cell in cells:
            cut.add_volume(cell.label, _fill(edges, cell, cut.boxes[cell.label], order))
        if skins:
            _cover(edges, order, cut)
    return cut


def cells_of(edges: Edges) -> list[Cell]:
    """The widest cells that have one edge, or side of the box, below and one above."""
    scene, axis, up = edges.scene, edges.axis, 1 - edges.axis
    tolerance = scene.rounding[axis]
    sides = np.array([[scene.low, scene.high]] * 2)
    sides[0, :, up], sides[1, :, up] = scene.low[up], scene.high[up]
    segments = np.concatenate([sides, edges.segments])
    x, y = segments[:, :, axis], segments[:, :, up]
    spans = np.concatenate([np.sort(x), np.reshape([(a.low, a.high) for a in edges.arcs], (-1, 2))])
    events = distinct(spans.ravel(), scene.low[axis], scene.high[axis], 2 * tolerance)
    middles = events[:-1] + 0.4617 * np.diff(events)
    edge, slab = spread(*np.searchsorted(middles, spans.T))

    slopes = (y[:, 1] - y[:, 0]) / np.where(x[:, 1] == x[:, 0], 1, x[:, 1] - x[:, 0])
    line = np.minimum(edge, len(segments) - 1)
    heights = y[line, 0] + slopes[line] * (middles[slab] - x[line, 0])
    for k, arc in enumerate(edges.arcs, len(segments)):
        heights[edge == k] = arc.graph.heights(middles[slab[edge == k]], np.zeros((edge == k).sum()))[0]
    rank = np.lexsort((heights, slab))
    edge, slab, heights = edge[rank], slab[rank], heights[rank]
    gap = np.flatnonzero((slab[1:] == slab[:-1]) & (np.diff(heights) > scene.rounding[up]))

    gap = gap[np.lexsort((slab[gap], edge[gap + 1], edge[gap]))]
    joint = np.zeros(len(gap) + 1, dtype=bool)
    a, b = gap[:-1], gap[1:]
    joint[1:-1] = (edge[a] == edge[b]) & (edge[a + 1] == edge[b + 1]) & (slab[b] == slab[a] + 1)
    # An upright edge takes no part in the sorting, but it ends the cell that it crosses.
    probes = with_axis(middles[slab[gap], None], up, heights[gap] + 0.5281 * np.diff(heights)[gap])
    labels = scene.classify(probes)
    joint[1:-1] &= labels[1:] == labels[:-1]
    lines = zip(x[:, 0].tolist(), y[:, 0].tolist(), slopes.tolist(), strict=True)
    graphs = [*(Line(axis, *line) for line in lines), *(arc.graph for arc in edges.arcs)]
    runs = zip(labels[~joint[:-1]].tolist(), gap[~joint[:-1]], gap[~joint[1:]], strict=True)
    return [
        _cell(edges, label, graphs[edge[i]], graphs[edge[i + 1]], events[slab[i]], events[slab[j] + 1])
        for label, i, j in runs
        if label != OUTSIDE
    ]


def _cell(edges: Edges, label: int, lower: Graph, upper: Graph, start: float, stop: float) -> Cell:
    def top(graph: Graph, sign: int) -> float:
        if isinstance(graph, Line):
            return max(sign * (graph.height + graph.slope * (x - graph.position)) for x in (start, stop))
        stretch = Stretch.over(start, stop, graph.branches, 2 * edges.scene.rounding[axis])
        heights = sign * graph.heights(*stretch(np.linspace(0, 1, 33))[:2])[0]
        bulges = (2 * heights[1:-1] - heights[2:] - heights[:-2]) / 4
        return np.nanmax(heights) + np.nanmax(bulges, initial=0)

    axis, up = edges.axis, 1 - edges.axis
    low, high = np.array([start, start]), np.array([stop, stop])
    low[up], high[up] = max(-top(lower, -1), edges.scene.low[up]), min(top(upper, 1), edges.scene.high[up])
    return Cell(label, lower, upper, low, high)


def _fill(edges: Edges, cell: Cell, frame: Frame, order: tuple[int, ...]) -> Measure:
    axis, up, graphs = edges.axis, 1 - edges.axis, (cell.lower, cell.upper)
    start, stop = cell.low[axis], cell.high[axis]
    if isinstance(cell.lower, Line) and isinstance(cell.upper, Line):
        ends = (line.points(np.array([start, stop]), np.zeros(2))[0] for line in graphs)
        nodes, weights = gauss(max(_segment_count(a, b, frame, order) for a, b in ends))
        anchors, offsets, weights = (
            np.full_like(nodes, start),
            nodes * (stop - start),
            weights * (stop - start),
        )
    else:
        rules = _curved_rules(edges, graphs, start, stop, [frame], order, skin=False)
        anchors, offsets, weights = map(np.concatenate, zip(*rules, strict=True))
    floor, ceiling = (graph.heights(anchors, offsets)[0] for graph in graphs)
    frequency = waves(order[up], cell.low[up], cell.high[up], frame[0][up], frame[1][up])
    nodes, upward = gauss(gauss_count(frequency, order[up]))
    points = np.empty((len(floor), len(nodes), 2))
    points[:, :, axis] = (anchors + offsets)[:, None]
    points[:, :, up] = floor[:, None] + np.outer(ceiling - floor, nodes)
    thick = ceiling > floor
    return Measure(points[thick].reshape(-1, 2), np.outer(weights * (ceiling - floor), upward)[thick].ravel())


def _cover(edges: Edges, order: tuple[int, ...], cut: Cut) -> None:
    frames, normals = cut.boxes, segment_normals(edges.segments)
    for (start, stop), normal, sides in zip(
        edges.segments, normals, edges.segment_sides.tolist(), strict=True
    ):
        counts = [_segment_count(start, stop, frames[side], order) for side in sides if side in frames]
        nodes, weights = gauss(max(counts, default=1))
        measure = Measure(start + np.outer(nodes, stop - start), weights * np.hypot(*(stop - start)))
        cut.add_skin(sides[0], sides[1], measure.facing(normal))
    for arc, (behind, ahead) in zip(edges.arcs, edges.arc_sides, strict=True):
        boxes = [frames[side] for side in (behind, ahead) if side in frames]
        rules = _curved_rules(edges, [arc.graph], arc.low, arc.high, boxes, order, skin=True) if boxes else ()
        for anchors, offsets, weights in rules:
            points, normals = arc.graph.points(anchors, offsets)
            lengths = np.hypot(*normals.T)
            cut.add_skin(behind, ahead, Measure(points, weights * lengths, normals / lengths[:, None]))


def _segment_count(start: np.ndarray, stop: np.ndarray, frame: Frame, order: tuple[int, ...]) -> int:
    """The Gauss points for a straight edge."""
    moving = [k for k in (0, 1) if start[k] != stop[k]]
    frequency = max(waves(order[k], start[k], stop[k], frame[0][k], frame[1][k]) for k in moving)
    return gauss_count(frequency, max(order[k] for k in moving) + len(moving) - 1)


def _curved_rules(
    edges: Edges,
    graphs: Sequence[Graph],
    start: float,
    stop: float,
    frames: Sequence[Frame],
    order: tuple[int, ...],
    skin: bool,
    halvings: int = HALVINGS,
) -> Iterator[Rule]:
    """Gauss rules with just enough points for the highest polynomials, as measured along the graphs."""
    rounding = edges.scene.rounding
    branches = [branch for graph in graphs for branch in graph.branches]
    stretch = Stretch.over(start, stop, branches, 2 * rounding[edges.axis])
    count = 32 * (2 + max(order) // 6)
    anchors, offsets, rates = stretch(chebyshev_steps(count))
    # Odd degrees, since the even powers of a square root hide it.
    degrees = np.where(TEST_DEGREES, (TEST_DEGREES * order - 1) | 1, 0)[:, None]
    rows, tolerances = [], []
    for graph in graphs:
        points, normals = graph.points(anchors, offsets)
        density = rates * np.hypot(*normals.T) if skin else rates
        for low, high in frames:
            angles = np.arccos(np.clip((2 * points - low - high) / (high - low), -1, 1))
            noise = np.dot(order, rounding / (high - low)) / 4 + 2e-12 * isinstance(graph, Contour)

            rows.append(np.cos(degrees * angles).prod(axis=2) * (density / density.mean()))
            tolerances.append(ACCURACY + noise)
    degree = chebyshev_degree(np.concatenate(rows), np.concatenate(tolerances))
    if degree > count - 6 and halvings:
        for part in stretch.halves():
            yield from _curved_rules(edges, graphs, *part, frames, order, skin, halvings - 1)
        return
    nodes, weights = gauss(degree // 2 + 1)
    anchors, offsets, rates = stretch(nodes)
    yield anchors, offsets, weights * rates
