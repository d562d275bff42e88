"""Galerkin's method on patches that meet weakly, by Nitsche's terms about a common trace.

Inside a patch each equation is tested by its component's own functions. On the surface, a value's departure
from the trace or from its condition is tested by the terms that integration by parts would leave, plus a
penalty that the trace constant sets. Every row vanishes at the true solution, whatever the quadrature.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from ritzdsl.runtime.patches.assembly import Linear
from ritzdsl.runtime.patches.couplings import Ledger, Tested
from ritzdsl.runtime.patches.discrete import Discrete, Unsuited
from ritzdsl.runtime.patches.operator import Operator, Rows, State
from ritzdsl.runtime.patches.space import Space
from ritzdsl.runtime.system import Pointwise

PENALTY = 4.0  # times the least that is stable in one dimension
Key = tuple[int, tuple[int, ...]]  # a component, and a derivative of it


@dataclass(frozen=True)
class Structure:
    """Which jets neighbours share. Each is also the test of a flux that must balance."""

    halves: np.ndarray  # by component: it shares its derivatives of lower order than this
    shared: list[Key]
    reduced: tuple[int, ...]  # pressures: they appear only in others' fluxes

    @staticmethod
    def of(operator: Operator) -> "Structure":
        by_test, by_field = operator.orders[..., 1].max(axis=1), operator.orders[..., 1].max(axis=0)
        dynamic, order = operator.time_orders > 0, np.maximum(by_test, by_field).clip(0)
        halves = np.where((order > 1) | dynamic, (order + 1) // 2, 0)
        pressures = (order == 1) & ~dynamic
        with_flux = {e for equation in operator.system.equations if equation.flux for e in equation.tests}
        region = operator.region
        if (
            region.coupled > region.space
            or order.max() > 4
            or (operator.conditions and not halves.any())
            or (pressures & (operator.orders[..., 1].diagonal() > 0)).any()
            or (pressures.any() and not halves.any())
            or ((order == 3) & ~dynamic).any()
            or not with_flux >= set(np.flatnonzero(by_test > 1).tolist())
        ):
            raise Unsuited
        jets = [(), *((axis,) for axis in range(region.space))]
        shared = [(j, axes) for j in range(operator.components) for axes in jets if len(axes) < halves[j]]
        return Structure(halves, shared, tuple(np.flatnonzero(pressures).tolist()))


class Galerkin(Discrete):
    def __init__(self, ledger: Ledger, space: Space, structure: Structure) -> None:
        super().__init__(ledger, space)
        self.structure, self.shared = structure, structure.shared
        self.component = [j for j, _ in self.shared]
        self.column = [self.operator.column[axes] for _, axes in self.shared]
        self.values = [k for k, (_, axes) in enumerate(self.shared) if not axes]
        self.traced = [self.component[k] for k in self.values]
        self._repair = np.zeros(0)
        self._blind = np.zeros(0)

    def local_terms(self, state: State, rate: float | None) -> list[Tested]:
        terms = [self._interior(state, rate is not None)]
        terms += [self._surface(state, rate)] if self.shared else []
        return [*terms, self._loads(state, rate is not None)] if self.loads else terms

    def _loads(self, state: State, linearise: bool) -> Tested:
        rows = self.face_loads(state, linearise)
        if not linearise:
            return rows, None
        test = self.operator.zero(state, rows.site, len(self.loads), test=True)
        test.traces[
            :, np.arange(len(self.loads)), [self.shared.index((x.component, ())) for x in self.loads]
        ] = 1
        return rows, test

    @cached_property
    def _by_parts(self) -> tuple[list[Pointwise], list[Key]]:
        """The interior's functions, and the test of each of their rows."""
        functions: list[Pointwise] = []
        tests: list[Key] = []
        for equation in self.system.equations:
            functions.append(equation.source or equation.residual)
            tests += [(e, ()) for e in equation.tests]
            if equation.source and equation.flux:
                functions.append(equation.flux)
                tests += [(e, (axis,)) for e in equation.tests for axis in range(self.region.space)]
        return functions, tests

    def _interior(self, state: State, linearise: bool) -> Tested:
        functions, tests = self._by_parts
        rows = self.operator.rows(functions, self.space.interior, state, linearise)
        if not linearise:
            return rows, None
        test = self.operator.zero(state, rows.site, len(tests), test=True)
        for row, (e, axes) in enumerate(tests):
            test.jets[:, row, e, self.operator.column[axes]] = 1
        return rows, test

    def strong(self, state: State, interior: Rows) -> Rows:
        if self._by_parts[0] == self.equations:
            return interior
        return self.operator.rows(self.equations, interior.site, state, True)

    def _surface(self, state: State, rate: float | None) -> Tested:
        """The rows are the jumps, the normal fluxes and the conditions."""
        site, count = self.space.surface, len(self.shared)
        entries, conditions = self.surface_rows(state, rate is not None)
        jets = self.operator.jet_rows(
            state, site, list(zip(self.component, self.column, strict=True)), rate is not None
        )
        fluxes = self.normal_fluxes(entries, self.shared)
        rows = Rows.stack([self.less_traces(jets, state), fluxes, conditions])
        if rate is None:
            return rows, None

        test = self.operator.zero(state, site, rows.values.shape[-1], test=True)
        jumps, flux_slopes = test[:count], _folded(fluxes, rate)
        self._test_jumps(jumps, _folded(entries, rate), flux_slopes, state, rate)
        test.traces[site.shared, count : 2 * count] = np.eye(count)
        # A condition is met by changing a normal derivative: a shared one jumps, any other moves the flux.
        repair = self._repairs(conditions, rate)
        flux_slopes[..., self.component, self.column] = 0
        test.jets[:, 2 * count :] = np.einsum(
            "pck,pkjd->pcjd", repair[..., self.component, self.column], jumps.jets
        )
        test.jets[:, 2 * count :, self.component, self.column] += np.einsum(
            "pcjd,pkjd->pck", repair, flux_slopes
        )
        jumps.jets[~site.shared] = 0
        self._test_fluxes(test[count : 2 * count], conditions)
        return rows, test

    def _test_fluxes(self, test: Linear, conditions: Rows) -> None:
        """Only an equation that is integrated by parts leaves its flux on the surface."""
        for e in {e for e, axes in self._by_parts[1] if axes}:
            test.jets[:, self.shared.index((e, ())), e, 0] = -1

    def _test_jumps(
        self, test: Linear, entries: np.ndarray, fluxes: np.ndarray, state: State, rate: float
    ) -> None:
        normals, column = self.space.surface.normals, self.operator.column
        for (e, derivative), rows in self.flux_rows.items():
            for direction, row in enumerate(rows if (e, derivative) in self.shared else ()):
                tested = tuple(sorted((*derivative, direction)))
                for j, index in zip(*np.nonzero(entries[:, row].any(axis=0)), strict=True):
                    axes = self.operator.derivatives[index]
                    orderings = set(permutations(axes)) if len(axes) <= self.structure.halves[j] else set()
                    for order in orderings:
                        for k, axis in enumerate(order):
                            jump, by = (
                                self.shared.index((j, order[k + 1 :])),
                                tuple(sorted(tested + order[:k])),
                            )
                            if by in column:
                                coefficient = (-1) ** k * normals[:, axis] * entries[:, row, j, index]
                                test.jets[:, jump, e, column[by]] -= coefficient / len(orderings)
        penalty = self._penalty(fluxes, test, state, rate)
        test.jets[..., self.component, self.column] += penalty.swapaxes(1, 2)
        carried = fluxes[..., self.component, self.column] * [not axes for _, axes in self.shared]
        test.traces[...] = -(penalty + carried).swapaxes(1, 2)

    def _penalty(self, fluxes: np.ndarray, test: Linear, state: State, rate: float) -> np.ndarray:
        """(points, fluxes, jumps). It is a multiple of the normal symbol, so it has each equation's sign."""
        site, values, traced = self.space.surface, self.values, self.traced
        powers, stiffness = self.normal_powers(site.normals), site.stiffness[:, None, None]
        orders = np.array([len(axes) for axes in self.operator.derivatives])
        first, second = (
            (fluxes[:, :, traced] * (powers * (orders == k))[:, None, None]).sum(-1) for k in (1, 2)
        )
        diffusion, dispersion, bending = first[:, values], second[:, values], np.zeros_like(first[:, values])
        for k, (e, axes) in enumerate(self.shared):
            if axes:
                bending[:, traced.index(e)] += second[:, k] * site.normals[:, axes]
        # Where the diffusion vanishes, its size across the face, or else anywhere, still fixes the trace.
        across = diffusion[site.opposite]
        diffusion = np.where(np.abs(diffusion) < 1e-8 * np.abs(across), across, diffusion)
        largest = np.take_along_axis(diffusion, np.abs(diffusion).argmax(axis=0)[None], axis=0)
        diffusion = diffusion + 1e-13 * largest
        upwind, sense = self._transport(test, diffusion, powers * (orders == 1), state, rate)
        dispersion = np.abs(dispersion) * sense * (bending == 0)
        on_values = (
            PENALTY * (stiffness * diffusion + stiffness**3 * bending / 2)
            + upwind
            + stiffness**2 * dispersion / 4
        )
        on_slopes = PENALTY * stiffness * bending + dispersion
        penalty = np.zeros((len(site.weights), len(self.shared), len(self.shared)))
        for row, (e, tested) in enumerate(self.shared):
            for jump, (j, axes) in enumerate(self.shared):
                if axes == tested:
                    penalty[:, row, jump] = (on_slopes if axes else on_values)[
                        :, traced.index(e), traced.index(j)
                    ]
        return penalty

    def _transport(
        self, test: Linear, diffusion: np.ndarray, normal: np.ndarray, state: State, rate: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Test the jumps for first derivatives. Gives the upwind penalty, and the sign of each equation."""
        site, traced = self.space.surface, self.traced
        equations = self.operator.rows(self.equations, site, state, True)[
            np.argsort(self.operator.tests).tolist()
        ]
        transport = (_folded(equations, rate)[:, :, traced] * normal[:, None, None]).sum(-1)
        self._test_transport(test, transport)
        measure = diffusion
        if traced and self.operator.time_orders[traced].min() > 0:
            rates = np.sign(rate) * rate ** np.arange(len(state.z) - 1)
            measure = np.tensordot(equations.slopes.jets[:, traced, 1:][..., traced, 0], rates, (2, 0))
            measure = np.where(np.linalg.det(measure)[:, None, None] != 0, measure, diffusion)
        speed = np.zeros(len(measure))
        usable = (np.linalg.det(measure) != 0) & np.isfinite(measure).all(axis=(1, 2))
        if traced and transport[:, traced].any():
            speed[usable] = _spectral_radius(np.linalg.solve(measure[usable], transport[usable][:, traced]))
        if measure is not diffusion:
            speed = np.maximum(speed, speed[site.opposite]) + 1e-9 * (
                speed[site.shared].max(initial=0) + abs(rate) / site.stiffness
            )
        return speed[:, None, None] * measure, np.sign(measure) * np.eye(len(traced))

    def _test_transport(self, test: Linear, transport: np.ndarray) -> None:
        test.jets[..., 0][:, self.values] -= transport.swapaxes(1, 2)

    def _repairs(self, conditions: Rows, rate: float) -> np.ndarray:
        """(points, rows, components, derivatives): the change in the jets that removes a unit of each row."""
        edge = np.flatnonzero(self.active.any(axis=1))
        slopes, powers = _folded(conditions, rate)[edge], self.normal_powers(self.space.surface.normals[edge])
        directions = np.zeros_like(slopes)
        for order in range(len(self.operator.derivatives[-1]) + 1):
            here = np.array([len(axes) == order for axes in self.operator.derivatives])
            symbol = (slopes * (powers * here)[:, None, None]).sum(-1)
            size = np.abs(symbol).max(axis=-1, initial=0)
            leads = size > 1e-8 * np.abs(slopes * here).max(axis=(-1, -2), initial=0)
            direction = (symbol / np.where(leads, size, 1)[..., None])[..., None] * (powers * here)[
                :, None, None
            ]
            directions[leads] = direction[leads]
        response = np.einsum("pcjd,pkjd->pck", slopes, directions)
        diagonal = np.einsum("pcc->pc", response)
        # The shift lets a condition be stated twice, and does not depend on any unit.
        shift = np.where(diagonal == 0, 1, 1e-10 * diagonal)[..., None] * np.eye(diagonal.shape[1])
        inverse = np.linalg.inv(response + shift)
        independent = np.einsum("pck,pkc->p", inverse, response)
        if ((diagonal == 0) & slopes.any(axis=(2, 3))).any() or (
            independent > self.structure.halves.sum() + 0.5
        ).any():
            raise Unsuited
        # Two conditions on one of two fields leave the other's boundary terms with nothing to hold.
        moves = directions.any(axis=-1)
        alone = moves & (moves.sum(axis=-1, keepdims=True) == 1)
        if (
            np.einsum("pck,pkc,pcj->pj", inverse, response, alone) > self.structure.halves.clip(1) + 0.5
        ).any():
            raise Unsuited
        self._check_ends(independent)
        self._repair = np.zeros((len(self.active), *slopes.shape[1:]))
        self._repair[edge] = np.einsum("pkc,pkjd->pcjd", inverse, directions)
        self._blind = np.zeros((len(self.active), *inverse.shape[1:]))
        self._blind[edge] = np.eye(diagonal.shape[1]) - response @ inverse
        self._condition_slopes = _folded(conditions, rate)
        return self._repair

    def _check_ends(self, independent: np.ndarray) -> None:
        """Constraints in place of conditions, or unknowns set by extra ones, need least squares."""
        ledger, ends = self.ledger, np.count_nonzero(~self.space.surface.shared)
        missing = self.region.space == 1 and independent.sum() < ends * self.structure.halves.sum() - 0.5
        if (ledger.multipliers and missing) or len(ledger.free) > ledger.constraint_count:
            raise Unsuited

    def gaps(self, state: State) -> np.ndarray:
        site, count = self.space.surface, len(self.shared)
        gaps = np.zeros((state.z.shape[1], len(site.weights), self.operator.components))
        if not self.shared:
            return gaps
        values = self._surface(state, None)[0].values
        conditions = values[..., 2 * count :]
        gaps[..., self.traced] = values[..., self.values] * site.shared[:, None]
        gaps += np.einsum("bpc,pcj->bpj", conditions, self._repair[..., 0])
        # What no change of the jets can mend: conditions that contradict each other, or have no slope.
        left = np.abs(np.einsum("pck,bpk->bpc", self._blind, conditions))
        scale = np.einsum("pcjd,bpjd->bpc", np.abs(self._condition_slopes), np.abs(state.jets(site)[0]))
        gaps[(left > 1e-6 * np.abs(conditions) + 1e-9 * scale.max(axis=(0, 1), initial=0)).any(axis=-1)] = (
            np.inf
        )
        return gaps


def _folded(rows: Rows, rate: float) -> np.ndarray:
    """(points, rows, components, derivatives): the slopes, a time derivative counting as `rate`."""
    jets = rows.slopes.jets
    return sum((rate**order * jets[:, :, order] for order in range(1, jets.shape[2])), jets[:, :, 0].copy())


def _spectral_radius(matrices: np.ndarray) -> np.ndarray:
    if matrices.shape[-1] == 1:
        return np.abs(matrices[:, 0, 0])
    return np.abs(np.linalg.eigvals(np.nan_to_num(matrices))).max(axis=-1)
