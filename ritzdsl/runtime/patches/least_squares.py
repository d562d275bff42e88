"""Least squares on patches: every row is tested by its own slope. It poses any system, if less sharply."""

from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.assembly import Linear
from ritzdsl.runtime.patches.couplings import Tested
from ritzdsl.runtime.patches.discrete import Discrete
from ritzdsl.runtime.patches.operator import Operator, Rows, State
from ritzdsl.runtime.patches.scales import Scales


def continuous(operator: Operator) -> list[tuple[int, int]]:
    """The (component, order) of each normal derivative that may have to be continuous."""
    return [(j, k) for j, order in enumerate(operator.orders[..., 1].max(axis=0)) for k in range(order)]


class LeastSquares(Discrete):
    def local_terms(self, state: State, rate: float | None) -> list[Tested]:
        linearise = rate is not None
        found = [self.operator.rows(self.equations, self.space.interior, state, linearise)]
        if len(self.space.surface.weights):
            found.append(self._surface(state, linearise))
        if not linearise:
            return [(rows, None) for rows in found]
        self._sizes = Scales.of(self.operator, found[0], 0.0).balanced()
        self._norms = [self._norm(rows) for rows in found]
        return [(rows, self._test(rows, norm)) for rows, norm in zip(found, self._norms, strict=True)]

    def _surface(self, state: State, linearise: bool) -> Rows:
        """The jumps of the normal derivatives, a flux standing for the first; then the conditions."""
        operator, site = self.operator, self.space.surface
        entries, conditions = self.surface_rows(state, linearise)
        keys, derivatives = continuous(operator), operator.derivatives
        pairs = [(j, d) for j in range(operator.components) for d in range(len(derivatives))]
        jets = operator.jet_rows(state, site, pairs, linearise)
        fluxes = self.normal_fluxes(entries, [(j, ()) for j in range(operator.components)])
        if self.loads:
            sums = np.eye(operator.components)[
                :, [*range(operator.components), *(x.component for x in self.loads)]
            ]
            fluxes = Rows.stack([fluxes, self.face_loads(state, linearise)]).combined(sums)
        powers = self.normal_powers(site.normals * site.side[:, None])
        matrix = np.zeros((len(site.weights), len(keys), operator.components, len(derivatives) + 1))
        for row, (j, order) in enumerate(keys):
            matrix[:, row, j, :-1] = powers * [len(axes) == order for axes in derivatives]
            top = order == operator.orders[:, j, 1].max() - 1 > 0
            if top and (j, ()) in self.flux_rows and operator.orders[j, j, 1] == order + 1:
                in_space = site.normals[:, : self.region.space].any(axis=1)
                matrix[in_space, row, j] = 0
                matrix[in_space, row, j, -1] = site.side[in_space]
            matrix[:, row] *= (order < self._orders_across[:, j])[:, None, None]
        matrix = np.concatenate(
            [matrix[..., :-1].reshape(*matrix.shape[:2], len(pairs)), matrix[..., -1]], axis=2
        )
        jumps = Rows.stack([jets, fluxes]).combined(matrix * site.shared[:, None, None])
        return Rows.stack([self.less_traces(jumps, state), conditions])

    @cached_property
    def _orders_across(self) -> np.ndarray:
        """(surface points, components): the equations' order along the normal."""
        operator = self.operator
        orders = np.zeros((len(self.region.axes), operator.components), int)
        for jet in operator.jets_of(self.equations):
            along = np.bincount(np.array(operator.split(jet)[1], int), minlength=len(orders))
            orders[:, jet.component] = np.maximum(orders[:, jet.component], along)
        return ((self.space.surface.normals != 0)[..., None] * orders).max(axis=1)

    @cached_property
    def _wavenumbers(self) -> np.ndarray:
        """(patches, axes): how fast a patch's functions typically vary."""
        return np.array([np.array(patch.cell.sizes) / patch.widths for patch in self.space.patches])

    def _norm(self, rows: Rows) -> np.ndarray:
        """(points, rows): each row's size for a relative change of 1 in the fields, at the patch's scale."""
        wavenumbers = self._wavenumbers[rows.site.owners]
        gains = np.stack(
            [wavenumbers[:, list(axes)].prod(axis=1) for axes in self.operator.derivatives], axis=1
        )
        norm = np.einsum("pmjd,pd,j->pm", np.abs(rows.slopes.jets[:, :, 0]), gains, self._sizes)
        return np.where(
            norm > 0,
            norm + 1e-8 * np.median(norm, axis=0),
            np.where(rows.slopes.traces.any(axis=2), 1, np.inf),
        )

    def _test(self, rows: Rows, norm: np.ndarray) -> Linear:
        """Weighted so that the sum of squares is like the error's energy norm."""
        site, coupled = rows.site, self.region.coupled
        relative = self._wavenumbers[site.owners, :coupled] * self.region.extent[:coupled]
        weight = relative.max(axis=1, initial=1) ** 2 * site.stiffness
        slopes = rows.slopes
        test = Linear(slopes.jets[:, :, 0], slopes.traces, slopes.scalars).scaled(weight[:, None] / norm**2)
        test.scalars[..., self.ledger.fixed] = 0
        return test

    def gaps(self, state: State) -> np.ndarray:
        if not len(self.space.surface.weights):
            return np.zeros((1, 0, self.operator.components))
        relative = self._surface(state, False).values / self._norms[1]
        return np.linalg.norm(relative, axis=-1)[..., None] * self._sizes

    def imbalance(self, state: State) -> float:
        """The equations' residual, relative to their terms. A best fit exists even where no solution does."""
        rows = self.operator.rows(self.equations, self.space.interior, state, True)
        jets, weights = np.abs(state.jets(rows.site)[0, 0]), rows.site.weights
        typical = np.outer(np.average(jets[..., 0], axis=0, weights=weights), self.operator.reach)
        terms = np.einsum("pmjd,pjd->pm", np.abs(rows.slopes.jets[:, :, 0]), jets + typical)
        return float((weights @ np.abs(rows.values[0]) / (weights @ terms + 1e-300)).max())
