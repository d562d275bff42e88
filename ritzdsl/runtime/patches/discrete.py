"""A problem made finite: what Galerkin's method and least squares share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Part
from ritzdsl.runtime.patches import assembly
from ritzdsl.runtime.patches.assembly import Term
from ritzdsl.runtime.patches.couplings import Couplings, Ledger, Tested
from ritzdsl.runtime.patches.fronts import Elimination, Factors
from ritzdsl.runtime.patches.operator import Rows, State
from ritzdsl.runtime.patches.scales import Scales
from ritzdsl.runtime.patches.space import Space
from ritzdsl.runtime.system import Condition, Load

MEMORY_LIMIT = 3e9  # bytes of factors


class Unsuited(Exception):
    """This formulation cannot pose the problem."""


@dataclass(frozen=True)
class Linearised:
    terms: list[Term]
    rows: list[np.ndarray]
    scales: Scales


class Discrete(ABC):
    def __init__(self, ledger: Ledger, space: Space) -> None:
        self.operator, self.ledger, self.space = ledger.operator, ledger, space
        self.system, self.region = self.operator.system, self.operator.region
        self.couplings = Couplings(ledger, space)
        self.equations = [equation.residual for equation in self.system.equations]

    @abstractmethod
    def local_terms(self, state: State, rate: float | None) -> list[Tested]:
        """The interior's term, then the surface's. With a rate (0 if steady), they are linearised."""

    @abstractmethod
    def gaps(self, state: State) -> np.ndarray:
        """(batch, surface points, components): each value less its trace, or its condition's."""

    def _terms(self, state: State, rate: float | None) -> list[Tested]:
        return self.local_terms(state, rate) + self.couplings.terms(state, rate is not None)

    def linearise(self, state: State, rate: float = 0.0) -> Linearised:
        """At a state of one vector. `rate` is the size of a time derivative, relative to a value."""
        tested = self._terms(state, rate)
        terms = [Term(r.site, r.slopes, test.scaled(r.site.weights[:, None])) for r, test in tested if test]
        scales = Scales.of(self.operator, self.strong(state, tested[0][0]), rate)
        return Linearised(terms, [rows.values for rows, _ in tested], scales)

    def strong(self, state: State, interior: Rows) -> Rows:
        """The equations' own rows, given those of the interior's term."""
        return interior

    def rows(self, state: State) -> list[np.ndarray]:
        return [rows.values for rows, _ in self._terms(state, None)]

    def residual(self, terms: list[Term], state: State) -> np.ndarray:
        """(batch, size), with the tests as they were when linearised."""
        return assembly.residual(self.space, terms, self.rows(state))

    @cached_property
    def elimination(self) -> Elimination:
        return Elimination(self.space)

    def factor(self, terms: list[Term], rates: np.ndarray | None = None) -> Factors:
        rates = np.ones(1) if rates is None else rates
        if self.elimination.memory * rates.nbytes > MEMORY_LIMIT:
            raise MemoryError
        return Factors(self.elimination, terms, rates)

    def surface_rows(self, state: State, linearise: bool) -> tuple[Rows, Rows]:
        """The fluxes' and moments' entries, and the conditions where they hold."""
        functions = [*self._fluxes, *(condition.residual for condition in self.operator.conditions)]
        rows = self.operator.rows(functions, self.space.surface, state, linearise)
        first = rows.values.shape[-1] - self.active.shape[1]
        return rows[:first], rows[first:].masked(self.active)

    @cached_property
    def _fluxes(self) -> list:
        return [f for equation in self.system.equations for f in (equation.flux, equation.moment) if f]

    @cached_property
    def flux_rows(self) -> dict[tuple[int, tuple[int, ...]], np.ndarray]:
        """For a test component and its derivative, the rows of the flux that it meets, by direction."""
        found: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}
        start, d = 0, self.region.space
        for equation in self.system.equations:
            for function, derivatives in ((equation.flux, [()]), (equation.moment, [(a,) for a in range(d)])):
                for key in ((e, axes) for e in equation.tests for axes in derivatives) if function else ():
                    found[key] = np.arange(start, start := start + d)
        return found

    def normal_fluxes(self, fluxes: Rows, keys: list[tuple[int, tuple[int, ...]]]) -> Rows:
        """`flux . n` for each key."""
        site = fluxes.site
        matrix = np.zeros((len(site.weights), len(keys), fluxes.values.shape[-1]))
        for row, key in enumerate(keys):
            if key in self.flux_rows:
                matrix[:, row, self.flux_rows[key]] = site.normals[:, : self.region.space]
        return fluxes.combined(matrix)

    @cached_property
    def loads(self) -> list[Load]:
        """Those on planes between patches."""
        return [load for load in self.system.loads if self.couplings.on_faces(load)]

    def face_loads(self, state: State, linearise: bool) -> Rows:
        """Half of each, so that with it the two sides' fluxes sum to zero."""
        site = self.space.surface
        halves = np.zeros((len(site.weights), len(self.loads)))
        for column, ((axis, position),) in enumerate(load.at for load in self.loads):
            near = np.abs(site.points[:, axis] - position) < 4 * self.region.grain[axis]
            halves[site.shared & near & (site.normals[:, axis] != 0), column] = 0.5
        strengths = self.operator.rows([load.strength for load in self.loads], site, state, linearise)
        return strengths.masked(halves > 0).combined(halves[..., None] * np.eye(len(self.loads)))

    def less_traces(self, rows: Rows, state: State) -> Rows:
        """Each row less its trace on faces, and as it is on the boundary."""
        site = rows.site
        values = rows.values.copy()
        traces = self.space.on_faces.at_points(self.space.traces(state.z[0]))
        values[:, site.shared] -= traces[:, site.trace[site.shared]]
        if rows.slope:
            rows.slope.traces[site.shared] = -np.eye(self.space.kind.traces)
        return Rows(site, values, rows.slope)

    def holds(self, condition: Condition) -> np.ndarray:
        site, d = self.space.surface, self.region.space
        if isinstance(condition.where, str):
            return ~site.shared & (site.normals[:, d] == (-1 if condition.where == "first" else 1))
        return self.on_part(condition.where)

    def on_part(self, part: Part) -> np.ndarray:
        site, d = self.space.surface, self.region.space
        mask = ~site.shared & site.normals[:, :d].any(axis=1)
        assert self.region.domain
        mask[mask] = part.selects(self.region.domain, site.points[mask, :d], site.normals[mask, :d])
        return mask

    @cached_property
    def active(self) -> np.ndarray:
        """(surface points, the conditions' rows)."""
        conditions = self.operator.conditions
        masks = np.array([self.holds(c) for c in conditions], bool).reshape(
            len(conditions), len(self.space.surface.weights)
        )
        if not conditions:
            return masks.T
        kernel = self.operator.kernel([*self._fluxes, *(condition.residual for condition in conditions)])
        return np.repeat(
            masks, [rows.stop - rows.start for rows in kernel.rows[len(self._fluxes) :]], axis=0
        ).T

    def normal_powers(self, normals: np.ndarray) -> np.ndarray:
        """(points, derivatives): each derivative of (n . x)^k / k!, for k its own order."""
        return np.stack([normals[:, list(axes)].prod(axis=1) for axes in self.operator.derivatives], axis=1)
