"""A system's functions as kernels on patches, and the structure that their arguments reveal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.patches.assembly import Linear
from ritzdsl.runtime.patches.basis import Derivatives
from ritzdsl.runtime.patches.region import Region
from ritzdsl.runtime.patches.space import Site, Space
from ritzdsl.runtime.system import Condition, Jet, Pointwise, Scalar, System


@dataclass(eq=False)
class State:
    """Vectors (time orders, batch, size) on a space, each of the batch at its own time."""

    space: Space
    z: np.ndarray
    times: np.ndarray | None = None
    _jets: dict[Site, np.ndarray] = field(default_factory=dict)

    def jets(self, site: Site) -> np.ndarray:
        """(time orders, batch, points, components, derivatives)."""
        if site not in self._jets:
            self._jets[site] = self.space.jets(site, self.z)
        return self._jets[site]


@dataclass(frozen=True)
class Rows:
    site: Site
    values: np.ndarray  # (batch, points, rows)
    slope: Linear | None  # at the first of the batch

    @property
    def slopes(self) -> Linear:
        assert self.slope is not None
        return self.slope

    def __getitem__(self, rows: slice | list[int]) -> "Rows":
        return Rows(self.site, self.values[..., rows], self.slope and self.slope[rows])

    def combined(self, matrix: np.ndarray) -> "Rows":
        """New rows `matrix @ rows`, for a matrix (points, new, old)."""

        def apply(array: np.ndarray) -> np.ndarray:
            flat = matrix @ array.reshape(*array.shape[:2], int(np.prod(array.shape[2:])))
            return flat.reshape(*flat.shape[:2], *array.shape[2:])

        slope = self.slope and Linear(*map(apply, (self.slope.jets, self.slope.traces, self.slope.scalars)))
        return Rows(self.site, (matrix @ self.values.transpose(1, 2, 0)).transpose(2, 0, 1), slope)

    def masked(self, mask: np.ndarray) -> "Rows":
        """Zero outside the mask (points, rows), where a row need not even be finite."""
        return Rows(self.site, np.where(mask, self.values, 0.0), self.slope and self.slope.scaled(mask))

    @staticmethod
    def stack(parts: list["Rows"]) -> "Rows":
        slope = parts[0].slope and Linear.stack([part.slopes for part in parts])
        return Rows(parts[0].site, np.concatenate([part.values for part in parts], axis=-1), slope)


class Operator:
    def __init__(self, system: System, marching: bool) -> None:
        self.system, self.region = system, Region(system, marching)
        self.components = system.component_count
        self.tests = [component for equation in system.equations for component in equation.tests]
        self._kernels: dict[tuple, Kernel] = {}

    @cached_property
    def same_field(self) -> np.ndarray:
        """(components, components)."""
        owner = np.concatenate([[k] * len(field.components) for k, field in enumerate(self.system.fields)])
        return owner[:, None] == owner

    @cached_property
    def conditions(self) -> list[Condition]:
        """Those that hold on the patches' boundary."""
        return [c for c in self.system.conditions if not (self.region.marching and isinstance(c.where, str))]

    @cached_property
    def live(self) -> list[int]:
        """The system's scalars that the solution depends on, in the order of the vector's."""
        system = self.system
        found = set(range(len(system.unknowns))) | self.scalars_of(self._posed())
        for index in reversed(range(len(system.unknowns), system.scalar_count)):
            if index in found:
                found |= self.scalars_of([system.functionals[index - len(system.unknowns)].integrand])
        return sorted(found)

    def scalars_of(self, functions: Iterable[Pointwise]) -> set[int]:
        return {m.index for f in functions for m in self.system.meanings(f) if isinstance(m, Scalar)}

    def _posed(self) -> list[Pointwise]:
        system = self.system
        functions = [one.residual for one in system.equations] + [one.residual for one in system.conditions]
        return [*functions, *system.constraints, *(load.strength for load in system.loads)]

    def split(self, jet: Jet) -> tuple[int, tuple[int, ...]]:
        """A jet's order in marched time, and its derivative along the patches' axes."""
        axes = self.region.axes
        along = tuple(axes.index(axis) for axis in jet.axes if axis in axes)
        return len(jet.axes) - len(along), along

    def jets_of(self, functions: Iterable[Pointwise]) -> list[Jet]:
        return [slot for slot in self.system.slots(functions) if isinstance(slot, Jet)]

    @cached_property
    def orders(self) -> np.ndarray:
        """(tests, components, 2): the highest order in marched time and along the patches; -1 if absent."""
        orders = np.full((self.components, self.components, 2), -1)
        for equation in self.system.equations:
            for jet in self.jets_of([equation.residual]):
                in_time, along = self.split(jet)
                place = list(equation.tests), jet.component
                orders[place] = np.maximum(orders[place], (in_time, len(along)))
        return orders

    @cached_property
    def time_orders(self) -> np.ndarray:
        """By component, counting a boundary condition's time derivatives too."""
        orders = self.orders[..., 0].max(axis=0).clip(0)
        for jet in self.jets_of(condition.residual for condition in self.conditions):
            orders[jet.component] = max(orders[jet.component], self.split(jet)[0])
        return orders

    @cached_property
    def derivatives(self) -> Derivatives:
        """All that any term may read or be tested by."""
        system = self.system
        integrands = [
            system.functionals[i - len(system.unknowns)].integrand for i in self.live[len(system.unknowns) :]
        ]
        fluxes = [f for equation in system.equations for f in (equation.flux, equation.moment) if f]
        read = self.jets_of([*self._posed(), *integrands, *fluxes, *(term.density for term in system.energy)])
        found = {(), *(self.split(jet)[1] for jet in read)}
        for order in range(self.orders[..., 1].max()):
            found |= set(combinations_with_replacement(range(self.region.coupled), order))
        return tuple(sorted(found, key=lambda axes: (len(axes), axes)))

    @cached_property
    def reach(self) -> np.ndarray:
        """The size of each derivative of a function of size 1 that varies over the whole domain."""
        return np.array([np.prod(1 / self.region.extent[list(axes)]) for axes in self.derivatives])

    @cached_property
    def column(self) -> dict[tuple[int, ...], int]:
        return {axes: index for index, axes in enumerate(self.derivatives)}

    def kernel(self, functions: Sequence[Pointwise], gradients: bool = False) -> Kernel:
        key = (*functions, gradients)
        if key not in self._kernels:
            chunk = (16, 512, 1024, 2048)[len(self.region.axes)]
            self._kernels[key] = self._new_kernel(functions, chunk, gradients)
        return self._kernels[key]

    def _new_kernel(self, functions: Sequence[Pointwise], chunk: int, gradients: bool) -> Kernel:
        return Kernel(self.system, functions, self.system.slots(functions), chunk, gradients)

    def places(self, kernel: Kernel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The time order, component and derivative of each of a kernel's slots."""
        found = [(*self.split(jet), jet.component) for jet in kernel.slots if isinstance(jet, Jet)]
        order, component, column = (
            np.array([(s, j, self.column[axes]) for s, axes, j in found], int).reshape(-1, 3).T
        )
        return order, component, column

    def points(self, points: np.ndarray, times: np.ndarray | None, batch: int = 1) -> np.ndarray:
        """(batch, points, the system's axes)."""
        full = np.empty((batch, len(points), len(self.system.coordinates)))
        full[..., self.region.axes] = points
        if self.region.marching:
            assert times is not None
            full[..., self.region.space] = times[:, None]
        return full

    def system_scalars(self, state: State) -> np.ndarray:
        scalars = np.zeros((state.z.shape[1], self.system.scalar_count))
        scalars[:, self.live] = state.space.scalars(state.z[0])[:, : len(self.live)]
        return scalars

    def rows(
        self,
        functions: Sequence[Pointwise],
        site: Site,
        state: State,
        linearise: bool,
        gradients: bool = False,
    ) -> Rows:
        batch = state.z.shape[1]
        if not functions or not len(site.weights):
            count = self.kernel(functions, gradients).rows[-1].stop if functions else 0
            return Rows(
                site,
                np.zeros((batch, len(site.weights), count)),
                self.zero(state, site, count) if linearise else None,
            )
        kernel = self.kernel(functions, gradients)
        order, component, column = self.places(kernel)
        jets = np.moveaxis(state.jets(site)[order, :, :, component, column], 0, -1)
        points, normals = self.points(site.points, state.times, batch), site.normals[:, : self.region.space]
        values, slopes = kernel(points, jets, normals, self.system_scalars(state)[:, None])
        if not linearise:
            return Rows(site, values, None)
        # An infinite slope, as of a root at zero, would spoil a step that the other points can still take.
        slopes = np.where(np.isfinite(slopes[0]), slopes[0], 0.0)
        slope = self.zero(state, site, values.shape[-1])
        slope.jets[:, :, order, component, column] = slopes[..., : len(order)]
        slope.scalars[..., : len(self.live)] = slopes[..., len(order) :][..., self.live]
        return Rows(site, values, slope)

    def zero(self, state: State, site: Site, rows: int, test: bool = False) -> Linear:
        lead, kind = (len(site.weights), rows), state.space.kind
        orders = () if test else (len(state.z),)
        jets = np.zeros((*lead, *orders, self.components, len(self.derivatives)))
        return Linear(jets, np.zeros((*lead, kind.traces)), np.zeros((*lead, kind.scalars)))

    def jet_rows(self, state: State, site: Site, jets: Sequence[tuple[int, int]], linearise: bool) -> Rows:
        """The (component, derivative) pairs themselves, as rows."""
        component, column = np.array(jets, int).reshape(-1, 2).T
        slope = self.zero(state, site, len(jets)) if linearise else None
        if slope:
            slope.jets[:, np.arange(len(jets)), 0, component, column] = 1
        return Rows(site, state.jets(site)[0][..., component, column], slope)

    def scalar_rows(self, state: State, site: Site, indices: Sequence[int], linearise: bool) -> Rows:
        """Some of the vector's scalars, as rows at every point."""
        slope = self.zero(state, site, len(indices)) if linearise else None
        if slope:
            slope.scalars[:, np.arange(len(indices)), list(indices)] = 1
        values = state.space.scalars(state.z[0])[:, None, list(indices)]
        return Rows(site, np.repeat(values, len(site.weights), axis=1), slope)
