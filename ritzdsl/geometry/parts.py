"""Parts of a boundary, combined with `&`, `|` and `~`. Each prints as the Python that rebuilds it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ritzdsl.geometry.domain import Domain
from ritzdsl.geometry.facets import are_parallel
from ritzdsl.geometry.shapes import Shape
from ritzdsl.geometry.surfaces import Surface, call


class Part(ABC):
    @abstractmethod
    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Which of these boundary points (P, d), with their outward normals, are in the part."""

    def __and__(self, other: "Part") -> "Part":
        return And(tuple(m for p in (self, other) for m in (p.members if isinstance(p, And) else (p,))))

    def __or__(self, other: "Part") -> "Part":
        return Or(tuple(m for p in (self, other) for m in (p.members if isinstance(p, Or) else (p,))))

    def __invert__(self) -> "Part":
        return self.part if isinstance(self, Not) else Not(self)

    def __repr__(self) -> str:
        return call(self, *vars(self).values())


def _operand(part: Part) -> str:
    return f"({part!r})" if isinstance(part, And | Or) else repr(part)


@dataclass(frozen=True, repr=False)
class Boundary(Part):
    """All of it."""

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return np.ones(len(points), dtype=bool)


@dataclass(frozen=True, repr=False)
class On(Part):
    """Where the boundary lies in a surface, and does not merely cross it."""

    surface: Surface

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        gradient = self.surface.gradient(points, domain.size)
        steepness = np.linalg.norm(gradient, axis=1)
        with np.errstate(all="ignore"):
            close = np.abs(self.surface.level(points)) <= 100 * domain.tolerance * steepness
            return close & are_parallel(normals, gradient / steepness[:, None])


@dataclass(frozen=True, repr=False)
class Within(Part):
    """Where the boundary is in a shape, or on that shape's edge."""

    shape: Shape

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return self.shape.contains(points, domain.tolerance)


@dataclass(frozen=True, repr=False)
class Along(Part):
    """Where the boundary runs along a shape's."""

    shape: Shape

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        step = domain.tolerance * normals
        return self.shape.contains(points - step) != self.shape.contains(points + step)


@dataclass(frozen=True, repr=False)
class Group(Part):
    """A named group of a mesh that the domain is made from."""

    name: str

    def __repr__(self) -> str:
        return f"Group({self.name!r})"

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return domain.groups[self.name].touches(points, domain.tolerance, normals)


@dataclass(frozen=True, repr=False)
class And(Part):
    members: tuple[Part, ...]

    def __repr__(self) -> str:
        return " & ".join(map(_operand, self.members))

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return np.all([m.selects(domain, points, normals) for m in self.members], axis=0)


@dataclass(frozen=True, repr=False)
class Or(Part):
    members: tuple[Part, ...]

    def __repr__(self) -> str:
        return " | ".join(map(_operand, self.members))

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return np.any([m.selects(domain, points, normals) for m in self.members], axis=0)


@dataclass(frozen=True, repr=False)
class Not(Part):
    part: Part

    def __repr__(self) -> str:
        return f"~{_operand(self.part)}"

    def selects(self, domain: Domain, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        return ~self.part.selects(domain, points, normals)
