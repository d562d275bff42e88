"""Reading a Gmsh file, and finding the outline of its cells."""

import contextlib
import io
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ritzdsl.errors import RitzError, refusal
from ritzdsl.geometry.facets import Facets
from ritzdsl.geometry.segments import joined

# Each kind of cell: its dimension, and its faces by corner.
CELLS: dict[str, tuple[int, list[tuple[int, ...]]]] = {
    "line": (1, []),
    "triangle": (2, [(0, 1), (1, 2), (2, 0)]),
    "quad": (2, [(0, 1), (1, 2), (2, 3), (3, 0)]),
    "tetra": (3, list(combinations(range(4), 3))),
    "pyramid": (3, [(0, 1, 2, 3), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)]),
    "wedge": (3, [(0, 1, 2), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)]),
    "hexahedron": (3, [(0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)]),
}
Blocks = list[tuple[str, np.ndarray]]


@dataclass(frozen=True, eq=False)
class MeshFile:
    points: np.ndarray
    cells: Blocks
    subdomains: dict[str, Blocks]
    groups: dict[str, Facets]

    def outline(self, subdomain: str | None) -> Facets:
        """The faces that belong to only one cell."""
        blocks = self.cells if subdomain is None else self.subdomains[subdomain]
        faces = np.concatenate([_simplices(c[:, face]) for kind, c in blocks for face in CELLS[kind][1]])
        faces.sort(axis=1)
        faces = faces[np.lexsort(faces.T)]
        same = np.r_[False, (faces[1:] == faces[:-1]).all(axis=1), False]
        corners = self.points[faces[~same[1:] & ~same[:-1]]]
        return Facets(joined(corners) if corners.shape[1] == 2 else corners)


def _simplices(faces: np.ndarray) -> np.ndarray:
    """Quadrilaterals as triangles, cut at the lowest vertex so that the cells on both sides agree."""
    if faces.shape[1] < 4:
        return faces
    faces = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(4)) % 4, 1)
    return np.concatenate([faces[:, [0, 1, 2]], faces[:, [0, 2, 3]]])


def read_mesh(path: Path) -> MeshFile:
    try:
        status = path.stat()
    except OSError as error:
        raise refusal(
            f"cannot read the mesh {path.name}: {error.strerror}", remedy="check its path"
        ) from None
    return _read(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _read(path: Path, *_version: int) -> MeshFile:
    from meshio import gmsh

    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return _interpret(gmsh.read(path), path.name)
    except RitzError:
        raise
    except Exception:  # meshio raises errors of every kind on a damaged file
        remedy = "save it from Gmsh in format 4.1 or 2.2, with its cells in physical groups"
        raise refusal(f"{path.name} is not a readable Gmsh mesh", remedy=remedy) from None


def _interpret(mesh: Any, name: str) -> MeshFile:
    curved = {block.type for block in mesh.cells} - {"vertex", *CELLS}
    if curved:
        message = f"{name} has cells of higher order ({min(curved)})"
        raise refusal(message, remedy="mesh it with order 1, or describe a curved boundary with shapes")
    dimensions = [CELLS.get(block.type, (0,))[0] for block in mesh.cells]
    dimension = max(dimensions, default=0)
    if dimension < 2:
        raise refusal(f"{name} has no surface or volume cells", remedy="put them in a physical group in Gmsh")
    if not np.isfinite(mesh.points).all() or min(block.data.min(initial=0) for block in mesh.cells) < 0:
        raise ValueError
    extents = np.ptp(mesh.points, axis=0)
    if extents[dimension:].max(initial=0) > 1e-9 * extents.max():
        raise refusal(f"{name} is a surface in space", remedy="mesh the volume, or draw it in the x-y plane")
    # Parts that were meshed apart have their own copies of the vertices that they share.
    points = np.stack([_snapped(x, 1e-11 * np.ptp(x)) for x in mesh.points.T[:dimension]], axis=1)
    order = np.lexsort(points.T)
    fresh = np.r_[True, np.diff(points[order], axis=0).any(axis=1)]
    points, number = points[order[fresh]], np.empty(len(order), dtype=int)
    number[order] = np.cumsum(fresh) - 1

    def blocks(wanted: int, group: str | None = None) -> Blocks:
        found = []
        for k, block in enumerate(mesh.cells):
            if dimensions[k] == wanted:
                cells = block.data if group is None else block.data[_members(mesh, group, k)]
                found += [(block.type, number[cells])] if len(cells) else []
        return found

    def named(wanted: int) -> dict[str, Blocks]:
        groups = {g: blocks(wanted, g) for g, (_, size) in mesh.field_data.items() if size == wanted}
        return {group: found for group, found in groups.items() if found}

    groups = {
        group: Facets(points[np.concatenate([_simplices(cells) for _, cells in found])])
        for group, found in named(dimension - 1).items()
    }
    # Format 2.2 repeats a cell for each group that it is in.
    cells = blocks(dimension)
    kinds = {kind: np.concatenate([c for k, c in cells if k == kind]) for kind, _ in cells}
    return MeshFile(points, [(kind, _distinct(c)) for kind, c in kinds.items()], named(dimension), groups)


def _snapped(values: np.ndarray, tolerance: float) -> np.ndarray:
    """Coordinates that differ only by a mesher's rounding, as the commonest of them."""
    levels, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    fresh = np.r_[True, np.diff(levels) > tolerance]
    cluster = np.cumsum(fresh) - 1
    return levels[np.lexsort((-counts, cluster))[fresh]][cluster[place]]


def _distinct(rows: np.ndarray) -> np.ndarray:
    rows = rows[np.lexsort(rows.T)]
    return rows[np.r_[True, np.diff(rows, axis=0).any(axis=1)]]


def _members(mesh: Any, group: str, block: int) -> np.ndarray:
    """Which cells of a block are in a named group. Format 4.1 lists them; format 2.2 tags them."""
    if group in mesh.cell_sets:
        return mesh.cell_sets[group][block]
    return mesh.cell_data["gmsh:physical"][block] == mesh.field_data[group][0]
