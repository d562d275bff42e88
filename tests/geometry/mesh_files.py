"""Small Gmsh files, written on the spot."""

from itertools import permutations

import numpy as np

ELEMENT_TYPES = {(1, 2): 1, (2, 3): 2, (2, 4): 3, (3, 4): 4, (3, 8): 5, (2, 6): 9}


def write_mesh(path, points, groups):
    """Format 2.2, from {name: (dimension, cells)}."""
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$PhysicalNames", str(len(groups))]
    lines += [f'{size} {tag} "{name}"' for tag, (name, (size, _)) in enumerate(groups.items(), 1)]
    lines += ["$EndPhysicalNames", "$Nodes", str(len(points))]
    points = np.pad(points, ((0, 0), (0, 3 - np.shape(points)[1]))).tolist()
    lines += [f"{k} {x!r} {y!r} {z!r}" for k, (x, y, z) in enumerate(points, 1)]
    elements = [
        f"{ELEMENT_TYPES[size, len(cell)]} 2 {tag} {tag} {' '.join(map(str, cell))}"
        for tag, (size, cells) in enumerate(groups.values(), 1)
        for cell in (np.array(cells) + 1).tolist()
    ]
    lines += ["$EndNodes", "$Elements", str(len(elements))]
    lines += [*(f"{k} {element}" for k, element in enumerate(elements, 1)), "$EndElements", ""]
    path.write_text("\n".join(lines))
    return path


def ring_mesh(path, around, across):
    """Triangles between regular polygons of radius 1 and 2, with the upper half as its own group."""
    radii, angles = np.linspace(1, 2, across + 1), 2 * np.pi * np.arange(around) / around
    points = (radii[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)).reshape(-1, 2)
    here = np.arange(len(points)).reshape(-1, around)
    ahead = np.roll(here, -1, axis=1)
    cells = np.stack([here[:-1], ahead[:-1], ahead[1:], here[:-1], ahead[1:], here[1:]], axis=-1)
    groups = {
        "bore": (1, np.stack([here[0], ahead[0]], axis=1)),
        "rim": (1, np.stack([here[-1], ahead[-1]], axis=1)),
        "upper": (2, cells[:, : around // 2].reshape(-1, 3)),
        "lower": (2, cells[:, around // 2 :].reshape(-1, 3)),
    }
    return write_mesh(path, points, groups)


def block_mesh(path, count, matrix):
    """Tetrahedra in the unit cube less its top eighth, mapped by a matrix, with the face z = 0 named."""
    number = np.arange((count + 1) ** 3).reshape((count + 1,) * 3)
    points = np.indices(number.shape).reshape(3, -1).T
    cubes = points[(points < count).all(axis=1) & (points < count // 2).any(axis=1)]
    paths = [
        np.cumsum([np.zeros(3, int), *np.eye(3, dtype=int)[list(p)]], axis=0) for p in permutations(range(3))
    ]
    cells = np.concatenate([number[tuple((cubes[:, None] + path).T)].T for path in paths])
    low = points[cells, 2] == 0
    floor = cells[low.sum(axis=1) == 3][low[low.sum(axis=1) == 3]].reshape(-1, 3)
    return write_mesh(path, points / count @ np.transpose(matrix), {"floor": (2, floor), "block": (3, cells)})
