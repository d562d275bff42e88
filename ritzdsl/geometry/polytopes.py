"""Shapes bounded by flat facets: polygons and meshes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry.facets import Facets
from ritzdsl.geometry.gmsh import MeshFile, read_mesh
from ritzdsl.geometry.segments import along, joined, segment_crossings
from ritzdsl.geometry.shapes import Bounds, Shape
from ritzdsl.geometry.surfaces import Array, Vector, call, freeze, vector


class Polytope(Shape):
    @property
    @abstractmethod
    def facets(self) -> Facets: ...

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        inside = self.facets.encloses(points)
        return np.where(self.facets.touches(points, abs(slack)), slack > 0, inside) if slack else inside

    @cached_property
    def bounds(self) -> Bounds:
        return vector(self.facets.low.min(axis=0)), vector(self.facets.high.max(axis=0))

    @property
    def surfaces(self) -> Sequence[Facets]:
        return [self.facets]


@dataclass(frozen=True, repr=False)
class Polygon(Polytope):
    vertices: tuple[Vector, ...]

    def __post_init__(self) -> None:
        freeze(self, vertices=tuple(map(vector, self.vertices)))
        if len(set(self.vertices)) < 3 or len(self.facets) < 3:
            raise refusal("this polygon has no area", remedy="give at least three vertices, not on one line")
        sides, steps = segment_crossings(self.facets.corners, margin=-1e-9)
        if len(sides):
            place = ", ".join(f"{x:g}" for x in along(self.facets.corners[sides], steps)[0])
            raise refusal(
                f"this polygon's sides cross at ({place})", remedy="list the vertices in order round it"
            )

    def __repr__(self) -> str:
        return call(self, self.vertices)

    @cached_property
    def facets(self) -> Facets:
        sides = np.stack([self.vertices, np.roll(self.vertices, -1, axis=0)], axis=1)
        return Facets(joined(sides[(sides[:, 0] != sides[:, 1]).any(axis=1)]))


@dataclass(frozen=True, repr=False)
class Mesh(Polytope):
    """What a Gmsh file's cells cover, or with `group` those of one named group. Only the outline is used."""

    path: Path
    group: str | None = None

    def __post_init__(self) -> None:
        freeze(self, path=Path(self.path))
        subdomains = self._file.subdomains
        if self.group is not None and self.group not in subdomains:
            names = ", ".join(f'"{name}"' for name in subdomains) or "none"
            raise refusal(f'the mesh has no group of cells "{self.group}"', remedy=f"its groups are: {names}")
        if len(self.facets) <= self.dimension:
            raise refusal(f"the cells of {self.path.name} have no area or volume", remedy="mesh it again")

    def __repr__(self) -> str:
        return f"Mesh({str(self.path)!r}{'' if self.group is None else f', {self.group!r}'})"

    @cached_property
    def _file(self) -> MeshFile:
        return read_mesh(self.path)

    @property
    def dimension(self) -> int:
        return self._file.points.shape[1]

    @property
    def groups(self) -> Mapping[str, Facets]:
        """The named groups of boundary facets."""
        return self._file.groups

    @cached_property
    def facets(self) -> Facets:
        return self._file.outline(self.group)
