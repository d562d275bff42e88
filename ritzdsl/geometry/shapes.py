"""Immutable solids and their combinations. Each prints as the Python that rebuilds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry.facets import Facets
from ritzdsl.geometry.surfaces import Array, Plane, Quadric, Surface, Vector, call, freeze, vector

Bounds = tuple[Vector, Vector]


class Shape(ABC):
    @abstractmethod
    def contains(self, points: Array, slack: float = 0.0) -> Array:
        """Whether each of the points (..., d) is in the shape grown by `slack`.

        With no slack this also traces under JAX.
        """

    @property
    @abstractmethod
    def bounds(self) -> Bounds | None:
        """The low and high corner of a box that holds the shape; None if it is unbounded."""

    @property
    def surfaces(self) -> Sequence[Surface | Facets]:
        """What the boundary is part of."""
        return [surface for leaf in self.leaves() for surface in leaf.surfaces]

    def leaves(self) -> Iterator["Shape"]:
        """The simple shapes that this one is made of."""
        yield self

    def near(self, low: Sequence[float], high: Sequence[float]) -> "Shape | None":
        """A simpler shape that is the same within a box; None if that is empty."""
        if self.bounds is not None:
            for a, b, c, d in zip(*self.bounds, low, high, strict=True):
                if a > d or b < c:
                    return None
        return self

    def __add__(self, other: "Shape") -> "Shape":
        return Union(_members(self, Union) + _members(other, Union))

    def __and__(self, other: "Shape") -> "Shape":
        return Intersection(_members(self, Intersection) + _members(other, Intersection))

    def __sub__(self, other: "Shape") -> "Shape":
        return Difference((*_members(self, Difference), other))


def _members(shape: Shape, kind: type["Combination"]) -> tuple[Shape, ...]:
    return shape.members if isinstance(shape, kind) else (shape,)


@dataclass(frozen=True, repr=False)
class Box(Shape):
    low: Vector
    high: Vector

    def __post_init__(self) -> None:
        freeze(self, low=vector(self.low), high=vector(self.high))
        if not all(a < b for a, b in zip(self.low, self.high, strict=True)):
            raise refusal("this box is empty", remedy="write each interval as [low, high], with low < high")

    def __repr__(self) -> str:
        return call(self, self.low, self.high)

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        return ((points >= np.array(self.low) - slack) & (points <= np.array(self.high) + slack)).all(axis=-1)

    @property
    def bounds(self) -> Bounds:
        return self.low, self.high

    @cached_property
    def surfaces(self) -> Sequence[Surface]:
        return [Plane.at(k, end[k], len(end)) for k in range(len(self.low)) for end in self.bounds]


class Round(Shape):
    """A ball, stretched along the axes."""

    centre: Vector
    semi_axes: Vector

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        semi_axes = np.array(self.semi_axes) + slack
        inside = (((points - np.array(self.centre)) / semi_axes) ** 2).sum(axis=-1) <= 1
        return inside & bool(semi_axes.min() > 0)  # shrunk past its centre, nothing is left

    @cached_property
    def bounds(self) -> Bounds:
        return vector(np.subtract(self.centre, self.semi_axes)), vector(np.add(self.centre, self.semi_axes))

    @cached_property
    def surfaces(self) -> Sequence[Surface]:
        largest = max(self.semi_axes)
        matrix = tuple(np.diag((largest / np.array(self.semi_axes)) ** 2))
        return [Quadric(matrix, (0.0,) * len(matrix), -largest * largest, self.centre)]


@dataclass(frozen=True, repr=False)
class Ball(Round):
    centre: Vector
    radius: float

    def __post_init__(self) -> None:
        freeze(self, centre=vector(self.centre), radius=float(self.radius))
        freeze(self, semi_axes=(self.radius,) * len(self.centre))
        if not self.radius > 0:
            raise refusal("this ball is empty", remedy="give it a positive radius")

    def __repr__(self) -> str:
        return call(self, self.centre, self.radius)


@dataclass(frozen=True, repr=False)
class Ellipse(Round):
    """An ellipse or, in more dimensions, an ellipsoid."""

    centre: Vector
    semi_axes: Vector

    def __post_init__(self) -> None:
        freeze(self, centre=vector(self.centre), semi_axes=vector(self.semi_axes))
        if len(self.semi_axes) != len(self.centre) or not min(self.semi_axes) > 0:
            raise refusal("this ellipse is empty", remedy="give one positive semi-axis for each coordinate")

    def __repr__(self) -> str:
        return call(self, self.centre, self.semi_axes)


@dataclass(frozen=True, repr=False)
class Cylinder(Shape):
    start: Vector
    end: Vector
    radius: float

    def __post_init__(self) -> None:
        freeze(self, start=vector(self.start), end=vector(self.end), radius=float(self.radius))
        if self.start == self.end or not self.radius > 0:
            raise refusal("this cylinder is empty", remedy="give it two different ends and a positive radius")

    def __repr__(self) -> str:
        return call(self, self.start, self.end, self.radius)

    @cached_property
    def _direction(self) -> np.ndarray:
        span = np.subtract(self.end, self.start)
        return span / np.linalg.norm(span)

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        shifted = points - np.array(self.start)
        along = shifted @ self._direction
        across = ((shifted - along[..., None] * self._direction) ** 2).sum(axis=-1)
        between = (along >= -slack) & ((points - np.array(self.end)) @ self._direction <= slack)
        return between & (across <= (self.radius + slack) ** 2) & (self.radius + slack > 0)

    @cached_property
    def bounds(self) -> Bounds:
        squares = self._direction**2
        reach = self.radius * np.sqrt(squares.sum() - squares)
        return vector(np.minimum(self.start, self.end) - reach), vector(
            np.maximum(self.start, self.end) + reach
        )

    @cached_property
    def surfaces(self) -> Sequence[Surface]:
        axis = self._direction
        matrix = tuple(np.eye(len(axis)) - np.outer(axis, axis))
        side = Quadric(matrix, (0.0,) * len(axis), -(self.radius**2), self.start)
        return [side, Plane(tuple(axis), axis @ self.start), Plane(tuple(axis), axis @ self.end)]


@dataclass(frozen=True, repr=False)
class HalfSpace(Shape):
    """Where a surface's level is at most zero."""

    surface: Surface

    def __repr__(self) -> str:
        return call(self, self.surface)

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        if not slack:
            return self.surface.level(points) <= 0
        steepness = np.linalg.norm(self.surface.gradient(points, 1e9 * abs(slack)), axis=-1)
        return self.surface.level(points) <= slack * np.nan_to_num(steepness)

    @property
    def bounds(self) -> None:
        return None

    @property
    def surfaces(self) -> Sequence[Surface]:
        return [self.surface]


@dataclass(frozen=True, repr=False)
class Combination(Shape):
    members: tuple[Shape, ...]
    symbol = ""

    def __repr__(self) -> str:
        texts = (f"({m!r})" if isinstance(m, Combination) else repr(m) for m in self.members)
        return f" {self.symbol} ".join(texts)

    def leaves(self) -> Iterator[Shape]:
        for member in self.members:
            yield from member.leaves()

    def _of(self, members: Sequence[Shape | None]) -> Shape | None:
        present = tuple(m for m in members if m is not None)
        return type(self)(present) if len(present) > 1 else next(iter(present), None)


class Union(Combination):
    symbol = "+"

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        return reduce(or_, (m.contains(points, slack) for m in self.members))

    @cached_property
    def bounds(self) -> Bounds | None:
        boxes = np.array([m.bounds for m in self.members if m.bounds])
        if len(boxes) < len(self.members):
            return None
        return vector(boxes[:, 0].min(axis=0)), vector(boxes[:, 1].max(axis=0))

    def near(self, low: Sequence[float], high: Sequence[float]) -> Shape | None:
        return self._of([m.near(low, high) for m in self.members])


class Intersection(Combination):
    symbol = "&"

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        return reduce(and_, (m.contains(points, slack) for m in self.members))

    @cached_property
    def bounds(self) -> Bounds | None:
        boxes = np.array([m.bounds for m in self.members if m.bounds])
        return (vector(boxes[:, 0].max(axis=0)), vector(boxes[:, 1].min(axis=0))) if len(boxes) else None

    def near(self, low: Sequence[float], high: Sequence[float]) -> Shape | None:
        members = [m.near(low, high) for m in self.members]
        return self._of(members) if all(members) else None


class Difference(Combination):
    """The first member without the others."""

    symbol = "-"

    def contains(self, points: Array, slack: float = 0.0) -> Array:
        first, *others = self.members
        return first.contains(points, slack) & ~reduce(or_, (m.contains(points, -slack) for m in others))

    @property
    def bounds(self) -> Bounds | None:
        return self.members[0].bounds

    def near(self, low: Sequence[float], high: Sequence[float]) -> Shape | None:
        members = [m.near(low, high) for m in self.members]
        return self._of(members) if members[0] else None
