"""What a generated module declares: pointwise JAX functions, and what their arguments mean.

The axes of a point are the space coordinates, then time, then the parameters. Every field is split into
real components, numbered across all fields.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.geometry import Domain, Part, Shape

# A function at one point. Its parameters are named in `System.arguments`; it returns a number or rows.
Pointwise = Callable[..., Any]


@dataclass(frozen=True)
class Jet:
    """A component's derivative along the sorted `axes`. In reports, `at` fixes some (axis, value)."""

    component: int
    axes: tuple[int, ...] = ()
    at: tuple[tuple[int, float], ...] = ()


@dataclass(frozen=True)
class Laplacian:
    """A component's Laplacian as one number. Used from four space dimensions up."""

    component: int


@dataclass(frozen=True)
class Gradient:
    """A component's gradient in space as one vector. Used from four space dimensions up."""

    component: int


@dataclass(frozen=True)
class Coordinate:
    """One axis of the point, or with None the whole position in space."""

    axis: int | None = None


@dataclass(frozen=True)
class Normal:
    """One component of the outward normal, or with None the whole vector."""

    axis: int | None = None


@dataclass(frozen=True)
class Scalar:
    """An entry of the scalars: the unknowns, then the functionals."""

    index: int


Slot = Jet | Laplacian
Argument = Jet | Laplacian | Gradient | Coordinate | Normal | Scalar


@dataclass(frozen=True)
class Field:
    name: str
    columns: tuple[str, ...]
    components: tuple[int, ...]
    axes: tuple[int, ...] | None = None  # for a field of some coordinates only


@dataclass(frozen=True)
class Equation:
    """`residual = 0` inside the domain. Row i is the one that determines component `tests[i]`.

    The residual is `-div(flux)` plus terms of lower order, and `flux . n` is continuous across any surface
    that carries no load. At orders three and four, `flux = -div(moment) + ...` and `moment . n` is
    continuous too. Shapes: (rows, space) and (rows, space, space).

    Where the flux has a kink in the fields, the residual jumps at a place that no quadrature follows. Then
    `source` is `residual + div(flux)`, so that the equation can be integrated by parts.
    """

    residual: Pointwise
    tests: tuple[int, ...]
    flux: Pointwise | None = None
    moment: Pointwise | None = None
    source: Pointwise | None = None


@dataclass(frozen=True)
class Load:
    """`strength` times a delta in each (axis, value) of `at`, added to the row that tests `component`."""

    strength: Pointwise
    component: int
    at: tuple[tuple[int, float], ...]


@dataclass(frozen=True)
class Condition:
    """`residual = 0` on a part of the boundary, or at the first or last time.

    A natural condition is one that the energy implies: a method that minimises the energy leaves it out.
    """

    residual: Pointwise
    where: Part | Literal["first", "last"]
    natural: bool = False


@dataclass(frozen=True)
class EnergyTerm:
    """A density to integrate over the domain, or `on` a part of its boundary.

    The volume terms' derivative by a component's gradient is the `flux` of the row that tests it.
    """

    density: Pointwise
    on: Part | None = None


@dataclass(frozen=True)
class Functional:
    """A number made from the fields. A `value` is the integrand at the space point `at`."""

    kind: Literal["integral", "mean", "maximum", "minimum", "value", "eigenvalue"]
    integrand: Pointwise
    on: Part | None = None
    within: Shape | None = None
    at: tuple[float, ...] = ()
    mode: int = 0  # of an `eigenvalue`, counted from 1


@dataclass(frozen=True)
class Unknown:
    name: str
    guess: float
    shown: bool = True  # False for a multiplier that the compiler introduced


@dataclass(frozen=True, eq=False)
class Measurements:
    points: np.ndarray  # (n, axes)
    components: np.ndarray  # (n,)
    values: np.ndarray  # (n,)


@dataclass(frozen=True, eq=False)
class System:
    """A whole problem. The equations and conditions are always there; the energy where there is one."""

    coordinates: tuple[str, ...]
    fields: tuple[Field, ...]
    arguments: Mapping[str, Argument]
    equations: tuple[Equation, ...]
    domain: Domain | None = None
    time: tuple[float, float] | None = None
    time_breaks: tuple[float, ...] = ()
    parameters: tuple[tuple[float, float], ...] = ()
    conditions: tuple[Condition, ...] = ()
    loads: tuple[Load, ...] = ()
    energy: tuple[EnergyTerm, ...] = ()
    constraints: tuple[Pointwise, ...] = ()  # functions of the scalars alone
    unknowns: tuple[Unknown, ...] = ()
    functionals: tuple[Functional, ...] = ()  # each after those that it refers to
    modes: int = 0  # above 0, the first unknown is an eigenvalue
    data: tuple[Measurements, ...] = ()
    guesses: Mapping[int, Pointwise] = field(default_factory=dict)  # by component
    exact: Mapping[int, Pointwise] = field(default_factory=dict)
    reports: Mapping[str, Pointwise] = field(default_factory=dict)  # functions of the scalars alone

    @property
    def dimension(self) -> int:
        """The number of space coordinates."""
        return self.domain.dimension if self.domain else 0

    @property
    def component_count(self) -> int:
        return sum(len(f.components) for f in self.fields)

    @property
    def scalar_count(self) -> int:
        return len(self.unknowns) + len(self.functionals)

    @property
    def bounds(self) -> np.ndarray:
        """The (low, high) of every axis."""
        space = zip(self.domain.low, self.domain.high, strict=True) if self.domain else ()
        return np.array([*space, *([self.time] if self.time else []), *self.parameters], dtype=float)

    def meanings(self, function: Pointwise) -> list[Argument]:
        return [self.arguments[name] for name in inspect.signature(function).parameters]

    def slots(self, functions: Iterable[Pointwise]) -> tuple[Slot, ...]:
        """The field derivatives that these functions read, in order of first use."""
        found: list[Slot] = []
        for meaning in (m for function in functions for m in self.meanings(function)):
            if isinstance(meaning, Gradient):
                found += [Jet(meaning.component, (axis,)) for axis in range(self.dimension)]
            elif isinstance(meaning, Slot):
                found.append(meaning)
        return tuple(dict.fromkeys(found))

    def picker(self, function: Pointwise, slots: tuple[Slot, ...]) -> Callable[..., list[Any]]:
        """`(point, jets, normal, scalars) -> function`'s arguments, with `jets` ordered as `slots`."""
        meanings = self.meanings(function)
        place = {slot: index for index, slot in enumerate(slots)}

        def pick(point: Any, jets: Any, normal: Any = None, scalars: Any = None) -> list[Any]:
            def value(meaning: Argument) -> Any:
                match meaning:
                    case Coordinate(axis):
                        return point[: self.dimension] if axis is None else point[axis]
                    case Normal(axis):
                        return normal if axis is None else normal[axis]
                    case Scalar(index):
                        return scalars[index]
                    case Gradient(component):
                        return jets[np.array([place[Jet(component, (a,))] for a in range(self.dimension)])]
                return jets[place[meaning]]

            return list(map(value, meanings))

        return pick

    def bind(self, function: Pointwise, slots: tuple[Slot, ...]) -> Callable[..., jax.Array]:
        """`function` as `(point, jets, normal, scalars) -> flat rows`."""
        pick = self.picker(function, slots)
        return lambda *state: jnp.asarray(function(*pick(*state)), dtype=float).ravel()
