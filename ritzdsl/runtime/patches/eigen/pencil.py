"""An eigenproblem made finite, `A z = lambda M z`, and the search for the low end of its spectrum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches import assembly
from ritzdsl.runtime.patches.assembly import Term
from ritzdsl.runtime.patches.discrete import Discrete
from ritzdsl.runtime.patches.eigen.krylov import Pairs, arnoldi
from ritzdsl.runtime.patches.operator import State
from ritzdsl.runtime.patches.scales import Moments, Scales, weighting
from ritzdsl.runtime.patches.space import Site
from ritzdsl.runtime.system import Jet, Pointwise

HUGE = 2.0**150  # at this eigenvalue a row's slope is its mass times it, to the last digit
RESTARTS = 14
WAVES = np.append(0, 2.0 ** np.arange(-5, 11))  # relative to the wavenumber that the patches hold


@dataclass(frozen=True)
class Outlook:
    """What the coefficients say of the spectrum. Levels are eigenvalues times `sense`, so that they rise."""

    sense: float  # -1 where the eigenvalues fall without end
    bounded: bool  # False where the weight changes sign, so that they run off both ways
    least: float  # the lowest level that any wave would have, were the coefficients frozen at any point
    stiffest: float  # the level of the fastest variation that the patches or the conditions hold


@dataclass(frozen=True)
class Spectrum:
    levels: np.ndarray  # complex, rising
    vectors: np.ndarray
    residuals: np.ndarray
    scales: Scales

    @property
    def spread(self) -> float:
        """The size of the spectrum that an offset does not change."""
        return float(np.ptp(self.levels.real) or np.abs(self.levels).max())

    @property
    def shift(self) -> float:
        """Near enough to converge quickly, and far enough from being singular."""
        return float(self.levels[0].real - 0.2 * self.spread)


class Pencil:
    def __init__(self, discrete: Discrete) -> None:
        self.discrete, self.space, self.operator = discrete, discrete.space, discrete.operator

    def _rest(self, eigenvalue: float) -> State:
        z = np.zeros((1, 1, self.space.size))
        self.space.scalars(z)[..., 0] = eigenvalue
        return State(self.space, z)

    def _slopes(self, functions: Sequence[Pointwise], site: Site) -> tuple[np.ndarray, np.ndarray]:
        """(points, rows, components, derivatives): the stiffness, and the mass."""
        plain, huge = (
            self.operator.rows(functions, site, self._rest(value), True).slopes.jets[:, :, 0]
            for value in (0.0, HUGE)
        )
        return plain, (plain - huge) / HUGE

    @cached_property
    def outlook(self) -> Outlook:
        operator, space = self.operator, self.space
        orders = np.array([len(axes) for axes in operator.derivatives])
        conditions = self._slopes([condition.residual for condition in operator.conditions], space.surface)
        outer = ~space.surface.shared
        normal = self.discrete.normal_powers(space.surface.normals[outer])[:, None, None]
        held, carried = (part[outer] * normal for part in conditions)
        # A condition that feeds the field binds a layer at the boundary, as steep as it says.
        value, slope = held[..., 0], held[..., orders == 1].sum(axis=-1)
        feeding = -value[value * slope < 0] / slope[value * slope < 0]
        largest = space.patches[int(space.volumes.argmax())]
        wavenumber = 2 * max(np.max(largest.cell.sizes / largest.widths), feeding.max(initial=0))

        stiffness, mass = self._slopes(self.discrete.equations, space.interior)
        wavenumbers = wavenumber * WAVES[:, None]
        if not mass.any():
            return _outlook(*(part @ (wavenumbers**orders).T for part in (held, carried)))
        pure = np.array([len(set(axes)) < 2 and len(axes) % 2 == 0 for axes in operator.derivatives])
        waves = (pure * (-1.0) ** (orders // 2) * wavenumbers**orders).T
        return _outlook(stiffness @ waves, mass @ waves)

    @cached_property
    def _huge(self) -> list[Term]:
        return self.discrete.linearise(self._rest(HUGE)).terms

    @cached_property
    def _floating(self) -> list[int]:
        """The pressures whose level no condition fixes. They are given a mean of zero."""
        read = self.operator.jets_of(condition.residual for condition in self.operator.conditions)
        return [j for j in self.space.kind.reduced if Jet(j) not in read]

    def _pins(self, scales: Scales) -> list[Term]:
        """A sink at one point makes the matrix regular, and draws nothing: each mode's flow balances."""
        if not self._floating:
            return []
        space, state, floating = self.space, self._rest(0.0), self._floating
        site = space.site([(0, space.patches[0].piece.volume[:1])])
        rows = self.operator.jet_rows(state, site, [(j, 0) for j in floating], True)
        test = self.operator.zero(state, site, len(floating), test=True)
        compliance = (scales.gains[floating] * scales.gains[:, floating].T).max(
            axis=1
        ) / scales.gains.diagonal().max()
        test.jets[0, np.arange(len(floating)), floating, 0] = space.volumes[0] * compliance
        return [Term(site, rows.slopes, test)]

    def _inverse(self, eigenvalue: float, sense: float) -> tuple[Callable[[np.ndarray], np.ndarray], Scales]:
        """`(A - eigenvalue M)^-1 M`, times `sense`, on vectors (batch, size)."""
        huge, space = self._huge, self.space
        linearised = self.discrete.linearise(self._rest(eigenvalue))
        factors, masses = self.discrete.factor([*linearised.terms, *self._pins(linearised.scales)]), []
        for term, other in zip(linearised.terms, huge, strict=True):
            jets, scalars = term.slope.jets - other.slope.jets, term.slope.scalars - other.slope.scalars
            if len(rows := np.flatnonzero(jets.any(axis=(0, 2, 3, 4)) | scalars.any(axis=(0, 2)))):
                mass = replace(term.slope, jets=jets * (sense / HUGE), scalars=scalars * (sense / HUGE))
                masses.append(Term(term.site, mass[rows.tolist()], term.test[rows.tolist()]))

        def invert(z: np.ndarray) -> np.ndarray:
            space.kind.tick()
            rows = [
                np.einsum("prjd,bpjd->bpr", term.slope.jets[:, :, 0], space.jets(term.site, z))
                + np.moveaxis(term.slope.scalars @ space.scalars(z).T, -1, 0)
                for term in masses
            ]
            loads = assembly.residual(space, masses, rows) if masses else np.zeros_like(z)
            z = factors.solve(loads.T[None])[0].T
            levels = space.levels[:, self._floating]
            z[:, levels] -= (space.volumes / space.volumes.sum() @ z[:, levels])[:, None]
            return z

        return invert, linearised.scales

    def sizes(self, scales: Scales, z: np.ndarray, negligible: float) -> np.ndarray:
        """By component. A field that is a negligible part of the modes takes the size of a full part."""
        sizes, balanced = scales.sizes(Moments.of(self.space, z)), scales.balanced()
        full, pressures = balanced * (sizes / balanced).max(), list(self.space.kind.reduced)
        most = np.full(len(sizes), np.delete(sizes, pressures).max())
        most[pressures] = np.inf
        full = np.minimum(full, most)
        return np.where(sizes < negligible * full, full, sizes)

    def lowest(
        self, outlook: Outlook, shift: float, block: np.ndarray, shortfall: Callable[[Spectrum], float]
    ) -> Spectrum | None:
        """A pair for each vector of the block, from a shift under them, until the shortfall is at most 1."""
        found, factored, before = None, None, np.inf
        for _ in range(RESTARTS):
            if factored != shift:
                (invert, scales), factored = self._inverse(outlook.sense * shift, outlook.sense), shift
            start = invert(block)
            if not (np.isfinite(start).all() and start.any()):
                break
            start /= np.abs(start[:, : self.space.weights]).max(axis=1, keepdims=True)
            weights = weighting(self.space, self.sizes(scales, start, negligible=1e-4))

            def spectrum(pairs: Pairs, shift: float = shift, scales: Scales = scales) -> Spectrum:
                return Spectrum(shift + pairs.offsets, pairs.vectors, pairs.residuals, scales)

            def enough(pairs: Pairs, count: int = len(block)) -> bool:
                return len(pairs.offsets) == count and shortfall(spectrum(pairs)) <= 1

            pairs = arnoldi(invert, start, weights, outlook.bounded, enough)
            if not len(pairs.offsets):
                break
            found = spectrum(pairs)
            block = np.vstack([pairs.vectors, block[len(pairs.vectors) :]])
            distance, left = pairs.offsets[0].real, shortfall(found)
            well_placed = not outlook.bounded or 1e-3 < distance / found.spread < 30
            if well_placed and (left <= 1 or left > 0.5 * before):
                break
            before = left if well_placed else np.inf
            if outlook.bounded and distance > found.spread:
                # A Ritz value lies above the eigenvalue, so the shift stays clear of it by its residual.
                shift = min(found.shift, shift + 0.98 * distance / (1 + 2 * pairs.residuals[0]))
            elif outlook.bounded and distance < 0.02 * found.spread:
                shift = found.shift
        return found


def _outlook(stiff: np.ndarray, heavy: np.ndarray) -> Outlook:
    """From (points, rows, components, waves): the stiffness and the mass of each of the WAVES."""
    massive = np.abs(heavy) > 1e-6 * np.abs(heavy).max(axis=0, initial=0)
    levels = np.where(massive, stiff / np.where(massive, heavy, 1), np.nan)
    constant = np.nan_to_num(levels[..., 0])
    usual, shortest = (levels[..., k] - constant for k in (int(np.argmax(WAVES == 1)), -1))
    signs = np.sign(shortest[np.abs(shortest) > 0])
    if not len(signs):  # the eigenvalue multiplies a field in another's equation
        gains = np.abs(stiff[..., WAVES == 1]).max(axis=2, keepdims=True, initial=0)
        ratios = (gains / np.abs(heavy[..., :1]))[massive[..., :1]]
        return Outlook(1.0, True, 0.0, float(np.median(ratios)) if ratios.any() else 1.0)
    sense = -1.0 if (signs < 0).all() else 1.0
    stiffest = float(np.median(np.abs(usual[np.abs(usual) > 0])))
    return Outlook(sense, bool((signs == sense).all()), float(np.nanmin(sense * levels)), stiffest)
