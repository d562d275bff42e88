"""Simplices that fill the part of a grid's box that lies in the domain."""

from itertools import combinations, permutations

import numpy as np

from ritzdsl.layout import Layout
from ritzdsl.results.grid import Grid

BISECTIONS = 24
GRAZE = 0.1  # of a cell
NEGLIGIBLE = 1e-3  # of an edge: a boundary this close to a node passes through it


def crossing(layout: Layout, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """The last point in the domain on the way from each inner point to its outer one."""
    for _ in range(BISECTIONS):
        middle = (inner + outer) / 2
        inside = layout.contains(middle, slack=0)[:, None]
        inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
    return inner


def grid_simplices(shape: tuple[int, ...]) -> np.ndarray:
    """Each box cut along its diagonal, with every simplex's nodes in rising order."""
    nodes = np.arange(np.prod(shape)).reshape(shape)
    corners = nodes[(slice(-1),) * len(shape)].reshape(-1, 1)
    steps = np.array(nodes.strides) // nodes.itemsize
    return np.concatenate([corners + np.cumsum([0, *order]) for order in permutations(steps)])


def cut(inner: np.ndarray, outer: np.ndarray) -> list[np.ndarray]:
    """What is left of simplices with these inner and outer nodes: (simplices, vertices, 2) edges.

    A vertex is the crossing on an edge (inner, outer), or an inner node as (inner, inner). They form a
    table, and each staircase through it is a simplex; neighbours agree because nodes are in rising order.
    """
    rows, columns = inner.shape[1], outer.shape[1] + 1
    pieces = []
    for downward in combinations(range(rows + columns - 2), rows - 1):
        row = np.cumsum([0, *(step in downward for step in range(rows + columns - 2))])
        column = np.arange(len(row)) - row
        far = np.where(column == 0, inner[:, row], outer[:, column - 1])
        pieces.append(np.stack([inner[:, row], far], axis=-1))
    return pieces


def clipped_mesh(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, axes), and positively oriented simplices, with new points on the true boundary."""
    contains, points = grid.layout.contains, grid.points
    inside, simplices = contains(points), grid_simplices(grid.shape)
    counts = inside[simplices].sum(axis=1)
    kept = [simplices[counts == simplices.shape[1]]]

    pieces = []
    for count in range(1, simplices.shape[1]):
        chosen = simplices[counts == count]
        chosen = np.take_along_axis(chosen, np.argsort(~inside[chosen], axis=1, kind="stable"), axis=1)
        pieces += cut(chosen[:, :count], chosen[:, count:])
    if len(vertices := np.concatenate(pieces)):
        edges, place = np.unique(vertices.reshape(-1, 2), axis=0, return_inverse=True)
        inner, outer = points[edges[:, 0]], points[edges[:, 1]]
        found = crossing(grid.layout, inner, outer)
        moved = (np.abs(found - inner) > NEGLIGIBLE * np.abs(outer - inner)).any(axis=1)
        nodes = np.where(moved, len(points) + np.arange(len(edges)), edges[:, 0])
        kept.append(nodes[place.reshape(vertices.shape[:2])])
        points = np.concatenate([points, found])

    cells = np.concatenate(kept)
    corners = (points[:, grid.free] / [knots[1] - knots[0] for knots in grid.knots.values()])[cells]
    volumes = np.linalg.det(corners[:, 1:] - corners[:, :1])
    cells[volumes < 0, :2] = cells[volumes < 0, 1::-1]
    # A simplex can bridge a notch with all its nodes on the boundary; one that only grazes a curve stays.
    in_notch = ~contains(points[cells].mean(axis=1), slack=GRAZE / max(grid.shape))
    cells = cells[(np.abs(volumes) > 1e-11) & ~in_notch]
    used, renumbered = np.unique(cells, return_inverse=True)
    return points[used], renumbered.reshape(cells.shape)


def surface(grid: Grid) -> np.ndarray:
    """(triangles, 3, axes): the skin of a solid, anticlockwise when seen from outside."""
    points, cells = clipped_mesh(grid)
    faces = cells[:, [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]]].reshape(-1, 3)
    keys = np.ravel_multi_index(tuple(np.sort(faces, axis=1).T), (len(points),) * 3)
    _, first, uses = np.unique(keys, return_index=True, return_counts=True)
    return points[faces[first[uses == 1]]]
