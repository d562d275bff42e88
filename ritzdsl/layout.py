"""Where a solution lives and what its outputs are called: what is left of a problem without its equations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ritzdsl.errors import refusal
from ritzdsl.geometry import Domain
from ritzdsl.text import listed

if TYPE_CHECKING:
    from ritzdsl.problem.model import Problem

# A point this close to an axis's end, as a share of its length, is on it: files round their numbers.
SLACK = 1e-6


class Axis(NamedTuple):
    name: str
    role: str  # space, time or parameter
    low: float
    high: float


class Measured(NamedTuple):
    points: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Layout:
    axes: tuple[Axis, ...]
    domain: Domain | None
    columns: Mapping[str, int]  # each output column's component
    eigenvalue: str | None
    modes: int
    measured: Mapping[str, Measured]  # by column

    @classmethod
    def of(cls, problem: "Problem") -> "Layout":
        columns = {name: i for f in problem.fields for name, i in zip(f.columns, f.components, strict=True)}
        measured = {
            name: Measured(
                np.concatenate([data.points[data.components == i] for data in problem.data]),
                np.concatenate([data.values[data.components == i] for data in problem.data]),
            )
            for name, i in columns.items()
            if any(i in data.components for data in problem.data)
        }
        axes = tuple(Axis(c.name, c.role, float(c.low), float(c.high)) for c in problem.coordinates)
        eigenvalue = problem.eigenvalue.name if problem.eigenvalue else None
        return cls(axes, problem.domain, columns, eigenvalue, problem.modes, measured)

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @property
    def dimension(self) -> int:
        return self.domain.dimension if self.domain else 0

    @property
    def bounds(self) -> np.ndarray:
        return np.array([(axis.low, axis.high) for axis in self.axes])

    def require_known(self, names: Mapping[str, object]) -> None:
        if unknown := [name for name in names if name not in self.names]:
            known = listed(self.names)
            raise refusal(f"there is no coordinate `{unknown[0]}`", remedy=f"the coordinates are {known}")

    def points(self, columns: Mapping[str, ArrayLike]) -> np.ndarray:
        """(..., axes): one array for each coordinate, broadcast together."""
        self.require_known(columns)
        if missing := [name for name in self.names if name not in columns]:
            raise refusal(f"no value is given for {listed(missing)}", remedy="give every coordinate")
        return np.stack(np.broadcast_arrays(*(np.asarray(columns[n], float) for n in self.names)), axis=-1)

    def contains(self, points: np.ndarray, slack: float = SLACK) -> np.ndarray:
        low, high = self.bounds.T
        margin = slack * (high - low)
        inside = ((points >= low - margin) & (points <= high + margin)).all(axis=1)
        if self.domain and not self.domain.is_box:
            inside &= self.domain.contains(points[:, : self.dimension], margin[: self.dimension].min())
        return inside
