"""The Ritz method on patches: the energy's own first variation, with Nitsche's terms."""

from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.assembly import Linear
from ritzdsl.runtime.patches.couplings import Tested
from ritzdsl.runtime.patches.galerkin import Galerkin
from ritzdsl.runtime.patches.operator import Rows, State
from ritzdsl.runtime.system import Condition


class Ritz(Galerkin):
    def local_terms(self, state: State, rate: float | None) -> list[Tested]:
        terms = super().local_terms(state, rate)
        if densities := [term.density for term in self.system.energy if term.on]:
            terms.append(self._variation(densities, self._on_parts, state, rate is not None))
        return terms

    def _interior(self, state: State, linearise: bool) -> Tested:
        return self._variation(
            [term.density for term in self.system.energy if not term.on], None, state, linearise
        )

    def strong(self, state: State, interior: Rows) -> Rows:
        return self.operator.rows(self.equations, interior.site, state, True)

    def _variation(self, densities: list, masks: np.ndarray | None, state: State, linearise: bool) -> Tested:
        """The densities' derivative by each jet, tested by that jet."""
        site = self.space.interior if masks is None else self.space.surface
        rows = self.operator.rows(densities, site, state, linearise, gradients=True)
        _, component, column = self.operator.places(self.operator.kernel(densities, gradients=True))
        if masks is not None:
            rows = rows.masked(np.repeat(masks, len(component), axis=1))
        if not linearise:
            return rows, None
        count = len(densities) * len(component)
        test = self.operator.zero(state, site, count, test=True)
        test.jets[:, np.arange(count), np.resize(component, count), np.resize(column, count)] = 1
        return rows, test

    @cached_property
    def _on_parts(self) -> np.ndarray:
        return np.stack([self.on_part(term.on) for term in self.system.energy if term.on], axis=1)

    def holds(self, condition: Condition) -> np.ndarray:
        return super().holds(condition) & (not condition.natural)

    def _test_fluxes(self, test: Linear, conditions: Rows) -> None:
        """Minus the flux, tested by the part of each shared jet that a trace or a condition holds."""
        site, shared = self.space.surface, (..., self.component, self.column)
        held = np.einsum("pck,pcl->pkl", self._repair[shared], self._condition_slopes[shared])
        for value in self.values:
            slopes = [k for k, (j, axes) in enumerate(self.shared) if axes and j == self.component[value]]
            normals = site.normals[:, : len(slopes)]
            along = np.eye(len(slopes)) - normals[:, :, None] * normals[:, None, :]
            held[np.ix_(range(len(held)), slopes, slopes)] += held[:, value, value, None, None] * along
        held[site.shared] = np.eye(len(self.shared))
        test.jets[shared] -= held

    def _transport(
        self, test: Linear, diffusion: np.ndarray, normal: np.ndarray, state: State, rate: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.structure.reduced:
            super()._transport(test, diffusion, normal, state, rate)
        return np.zeros(1), np.zeros(1)

    def _test_transport(self, test: Linear, transport: np.ndarray) -> None:
        transport[:, self.traced] = 0
        super()._test_transport(test, transport)
