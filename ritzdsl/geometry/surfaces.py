"""Unbounded surfaces, each the zero set of a `level` function."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ritzdsl.geometry.measure import with_axis
from ritzdsl.geometry.roots import EPSILON, bracketed_roots, quadratic_roots

Array = Any  # a NumPy or JAX array
Vector = tuple[float, ...]
LINE_SAMPLES = 96  # how many values of an implicit function on a line are searched for changes of sign


def vector(values: Iterable[Any]) -> Vector:
    return tuple(float(v) + 0.0 for v in values)


def freeze(instance: object, **values: Any) -> None:
    """Normalise the fields of a frozen dataclass."""
    for name, value in values.items():
        object.__setattr__(instance, name, value)


def literal(value: Any) -> str:
    """Short Python for a number or nested tuples of numbers."""
    if not isinstance(value, tuple):
        return repr(value).removesuffix(".0")
    if len(value) > 3 and len(set(value)) == 1:
        return f"({literal(value[0])},) * {len(value)}"
    return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"


def call(instance: object, *arguments: Any) -> str:
    return f"{type(instance).__name__}({', '.join(map(literal, arguments))})"


class Surface(ABC):
    @abstractmethod
    def level(self, points: Array) -> Array:
        """Zero on the surface, at points of shape (..., d)."""

    @abstractmethod
    def gradient(self, points: np.ndarray, size: float) -> np.ndarray:
        """The level's gradient. `size` is the length over which it may vary."""

    @abstractmethod
    def sliced(self, axis: int, position: float, tolerance: float) -> "Surface":
        """What is left in the plane `x[axis] = position`, whose place is known to `tolerance`."""

    @abstractmethod
    def mapped(self, matrix: np.ndarray) -> "Surface":
        """The same surface in coordinates y, where `x = matrix y`."""

    @abstractmethod
    def meets(self, low: np.ndarray, high: np.ndarray) -> bool:
        """False if the surface stays outside this box."""

    @abstractmethod
    def crossings(self, starts: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each i, and each t in [0, 1], for which `starts[i] + t * step` is on the surface."""


def _in_unit_interval(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lines, which = np.nonzero((steps >= 0) & (steps <= 1))
    return lines, steps[lines, which]


@dataclass(frozen=True, repr=False)
class Plane(Surface):
    """The level is `normal . x - offset`."""

    normal: Vector
    offset: float

    def __post_init__(self) -> None:
        freeze(self, normal=vector(self.normal), offset=float(self.offset) + 0.0)

    def __repr__(self) -> str:
        if len(self.normal) > 3 and self.axis is not None and self.normal[self.axis] == 1:
            return f"Plane.at({self.axis}, {literal(self.offset)}, {len(self.normal)})"
        return call(self, self.normal, self.offset)

    @staticmethod
    def at(axis: int, position: float, dimension: int) -> "Plane":
        """The plane `x[axis] = position`."""
        return Plane(tuple(float(k == axis) for k in range(dimension)), position)

    @cached_property
    def axis(self) -> int | None:
        """The one coordinate that is constant in the plane, if there is one."""
        used = [k for k, n in enumerate(self.normal) if n]
        return used[0] if len(used) == 1 else None

    @cached_property
    def position(self) -> float:
        """The value of that coordinate."""
        return self.offset / sum(self.normal)

    def level(self, points: Array) -> Array:
        return points @ np.array(self.normal) - self.offset

    def gradient(self, points: np.ndarray, size: float) -> np.ndarray:
        return np.zeros_like(points) + self.normal

    def sliced(self, axis: int, position: float, tolerance: float) -> "Plane":
        return Plane(self.normal[:axis] + self.normal[axis + 1 :], self.offset - self.normal[axis] * position)

    def mapped(self, matrix: np.ndarray) -> "Plane":
        return Plane(tuple(self.normal @ matrix), self.offset)

    def meets(self, low: np.ndarray, high: np.ndarray) -> bool:
        if self.axis is not None:
            return bool(low[self.axis] <= self.position <= high[self.axis])
        ends = [(n * a, n * b) for n, a, b in zip(self.normal, low.tolist(), high.tolist(), strict=True)]
        return any(self.normal) and sum(map(min, ends)) <= self.offset <= sum(map(max, ends))

    def crossings(self, starts: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(all="ignore"):
            return _in_unit_interval(-self.level(starts)[:, None] / (step @ self.normal))


@dataclass(frozen=True, repr=False)
class Quadric(Surface):
    """The level is `y . matrix y + linear . y + constant`, where `y = x - origin`."""

    matrix: tuple[Vector, ...]
    linear: Vector
    constant: float
    origin: Vector = ()
    noise: float = field(default=0.0, compare=False)  # how much of the constant may be rounding

    def __post_init__(self) -> None:
        matrix = np.array(self.matrix, dtype=float).reshape(len(self.linear), len(self.linear))
        freeze(
            self,
            matrix=tuple(map(vector, ((matrix + matrix.T) / 2).tolist())),
            linear=vector(self.linear),
            constant=float(self.constant),
            origin=vector(self.origin) or (0.0,) * len(self.linear),
        )

    def __repr__(self) -> str:
        return call(
            self, self.matrix, self.linear, self.constant, *([self.origin] if any(self.origin) else [])
        )

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix, the linear term and the origin."""
        return np.array(self.matrix), np.array(self.linear), np.array(self.origin)

    @cached_property
    def factors(self) -> tuple[Surface, ...]:
        """The planes that it falls into if it is degenerate, and otherwise itself."""
        matrix, linear, origin = self.arrays
        bends, axes = np.linalg.eigh(matrix)
        curved, slopes = np.abs(bends) > 8 * EPSILON * np.abs(bends).max(), linear @ axes
        if not curved.any():
            return (Plane(self.linear, linear @ origin - self.constant),)
        if np.abs(slopes[~curved]).sum() > 8 * EPSILON * np.abs(slopes).sum():
            return (self,)
        bends, axes, slopes = bends[curved], axes[:, curved], slopes[curved]
        centre, drop = origin - axes @ (slopes / (2 * bends)), slopes**2 / (4 * bends)
        least = self.constant - drop.sum()
        least *= abs(least) > self.noise + 8 * EPSILON * np.abs(drop).sum()
        if len(bends) == 1:
            gaps = {sign * np.sqrt(-least / bends[0]) for sign in (-1, 1)} if least * bends[0] <= 0 else ()
            return tuple(Plane(tuple(axes[:, 0]), axes[:, 0] @ centre + gap) for gap in sorted(gaps))
        if len(bends) == 2 and not least and bends.prod() < 0:
            normals = [axes @ (np.sqrt(np.abs(bends)) * (1, sign)) for sign in (-1, 1)]
            return tuple(Plane(tuple(normal), normal @ centre) for normal in normals)
        return (self,)

    @cached_property
    def ellipse(self) -> tuple[np.ndarray, np.ndarray] | None:
        """If it is an ellipse or ellipsoid: the centre, and the semi-axes as rows."""
        matrix, linear, origin = self.arrays
        bends, axes = np.linalg.eigh(matrix)
        if bends.min() * bends.max() <= 1e-6 * np.abs(bends).max() ** 2:
            return None
        shift = -axes @ (linear @ axes / (2 * bends))
        squares = -(self.constant + linear @ shift / 2) / bends
        return (origin + shift, (axes * np.sqrt(squares)).T) if squares.min() > 0 else None

    def level(self, points: Array) -> Array:
        matrix, linear, origin = self.arrays
        shifted = points - origin
        return ((shifted @ matrix + linear) * shifted).sum(axis=-1) + self.constant

    def gradient(self, points: np.ndarray, size: float) -> np.ndarray:
        matrix, linear, origin = self.arrays
        return 2 * (points - origin) @ matrix + linear

    def sliced(self, axis: int, position: float, tolerance: float) -> Surface:
        shift, row = position - self.origin[axis], self.matrix[axis]
        rest = [k for k in range(len(row)) if k != axis]
        matrix = tuple(tuple(self.matrix[j][k] for k in rest) for j in rest)
        linear = tuple(self.linear[k] + 2 * shift * row[k] for k in rest)
        constant = self.constant + shift * (self.linear[axis] + shift * row[axis])
        origin = tuple(self.origin[k] for k in rest)
        if any(map(any, matrix)):
            noise = tolerance * abs(self.linear[axis] + 2 * shift * row[axis])
            return Quadric(matrix, linear, constant, origin, noise)
        return Plane(linear, float(np.dot(linear, origin)) - constant)

    def mapped(self, matrix: np.ndarray) -> "Quadric":
        form, linear, origin = self.arrays
        origin = np.linalg.solve(matrix, origin)
        return Quadric(tuple(matrix.T @ form @ matrix), tuple(linear @ matrix), self.constant, tuple(origin))

    def meets(self, low: np.ndarray, high: np.ndarray) -> bool:
        matrix = self.arrays[0]
        centre, half = (low + high) / 2, (high - low) / 2
        slopes, bends = (self.gradient(centre, 0.0) * half).tolist(), (matrix.diagonal() * half**2).tolist()
        mixed = half @ np.abs(matrix) @ half - sum(map(abs, bends))
        least = most = float(self.level(centre))
        for slope, bend in zip(slopes, bends, strict=True):
            values = [bend - slope, bend + slope]
            if abs(slope) < 2 * abs(bend):
                values.append(-slope * slope / (4 * bend))
            least, most = least + min(values), most + max(values)
        return least - mixed <= 0 <= most + mixed

    def crossings(self, starts: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bend = step @ self.arrays[0] @ step
        # From each line's turning point, where a small quadric far along the line loses no digits.
        turn = np.clip(-self.gradient(starts, 0.0) @ step / (2 * bend), 0, 1) if bend else 0 * starts[:, 0]
        starts = starts + turn[:, None] * step
        roots = quadratic_roots(bend, self.gradient(starts, 0.0) @ step, self.level(starts))
        return _in_unit_interval(np.stack(roots, axis=1) + turn[:, None])


@dataclass(frozen=True, repr=False)
class Implicit(Surface):
    """The level is any smooth `function` of points (..., d). It is printed by its name."""

    function: Callable[[Array], Array]

    def __repr__(self) -> str:
        return f"Implicit({getattr(self.function, '__name__', None) or repr(self.function)})"

    def level(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self.function(points)
        return np.asarray(values) if isinstance(points, np.ndarray) else values

    def gradient(self, points: np.ndarray, size: float) -> np.ndarray:
        step = 2.0 ** np.round(np.log2(size / 1000))
        offsets = step * np.array([[1], [-1], [2], [-2], [3], [-3]])
        weights = np.array([45, -45, -9, 9, 1, -1]) / (60 * step)
        slopes = [
            self.level(points[..., None, :] + offsets * unit) @ weights for unit in np.eye(points.shape[-1])
        ]
        return np.stack(slopes, axis=-1)

    def sliced(self, axis: int, position: float, tolerance: float) -> "Implicit":
        return Implicit(lambda points: self.level(with_axis(points, axis, position)))

    def mapped(self, matrix: np.ndarray) -> "Implicit":
        return Implicit(lambda points: self.level(points @ matrix.T))

    def meets(self, low: np.ndarray, high: np.ndarray) -> bool:
        count = (LINE_SAMPLES, 33, 13)[len(low) - 1]
        values = self.level(grid(low, high, count))
        # The level can dip between samples by about its second difference.
        dip = max(np.nan_to_num(np.abs(np.diff(values, 2, axis=k))).max() for k in range(len(low)))
        return bool((values <= dip).any() and (values >= -dip).any())

    def crossings(self, starts: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = np.linspace(0, 1, LINE_SAMPLES)
        below = self.level(starts[:, None] + steps[:, None] * step) <= 0
        lines, k = np.nonzero(below[:, 1:] != below[:, :-1])
        roots = bracketed_roots(
            lambda t: self.level(starts[lines] + t[:, None] * step), steps[k], steps[k + 1]
        )
        return lines, roots


def grid(low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    """Evenly spaced points, of shape (count, ..., count, d)."""
    return np.stack(np.meshgrid(*np.linspace(low, high, count).T, indexing="ij"), axis=-1)
