"""Growing a network for the lowest modes: a trained envelope for the ground state, times sparse products."""

from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.highdim import starts
from ritzdsl.runtime.highdim.assembly import whitener
from ritzdsl.runtime.highdim.fitting import balanced
from ritzdsl.runtime.highdim.network import SparseNetwork, as_limits
from ritzdsl.runtime.highdim.norms import mean_products
from ritzdsl.runtime.highdim.pencil import Modes, Pencil, sampler_under
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.selection import chosen, gains, offers, removal_costs
from ritzdsl.runtime.highdim.space import bubble, family_size, products
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.highdim.trained import Trained
from ritzdsl.runtime.highdim.training import MOST_WEIGHTS, Training
from ritzdsl.runtime.highdim.verify_modes import examine_modes
from ritzdsl.runtime.verdict import Evidence

ENVELOPE_STEPS = 25
FIRST_TERMS = 300
CLUSTER = 0.05  # eigenvalues closer than this share of the spectrum's spread are refined together
SPARE_MODES = 8


@dataclass(frozen=True, eq=False)
class Basis:
    """The lowest modes among some products, with their residuals on one sample."""

    block: Products
    pencil: Pencil
    modes: Modes
    residuals: list[np.ndarray]

    @property
    def misfits(self) -> np.ndarray:
        return np.sqrt(sum((residual**2).sum(axis=0) for residual in self.residuals))

    @property
    def misfit(self) -> float:
        return float(self.misfits.max())


class ModeGrowth(Training):
    _first = 0  # the terms that are never dropped

    def start(self) -> SparseNetwork:
        """Half a wave along each axis of a box, or else a level, for every mode."""
        axes = len(self.system.coordinates)
        envelope: Trained = replace(
            starts.radial(axes, axes, self.family, 0), c=np.eye(starts.PROFILE_MEMBERS)[0]
        )
        if self.system.domain is not None and self.system.domain.is_box:
            envelope = bubble(axes, axes, self.family, int(np.clip(160 // axes, 8, 12)))
        blocks = tuple(replace(envelope, output=k) for k in range(self.system.modes))
        return SparseNetwork(blocks, as_limits(self.system.bounds))

    def examine(self, model: SparseNetwork) -> Evidence:
        return examine_modes(self.assembly, model, self.run, self.rng)

    def envelope(self) -> Trained:
        """The ground state's best single sub-network: each step takes the lowest mode of its tangent space."""
        model, earlier = self.start(), self.run.start
        block = model.blocks[0]
        if isinstance(earlier, SparseNetwork) and earlier.limits == model.limits:
            block = getattr(earlier.blocks[0], "envelope", None) or block
            self.family = block.family
        for _ in range(ENVELOPE_STEPS):
            self.draw_from(sampler_under(self.system, block))
            sample = self.sample(2 * (block.c.size + block.inner.size))
            model = balanced(model.with_blocks([block]), sample)
            block, pencil = model.blocks[0], Pencil.on(self.assembly, sample)
            found = pencil.lowest(block, 1, inner=True)
            mode, own = found.vectors[:, 0], np.pad(block.c, (0, block.inner.size))
            size = np.sqrt(own @ found.squares @ own)
            overlap = mode @ found.squares @ own / size
            # Weights that only move a factor's size to another are left out by taking the least step.
            change = found.squares @ (size * mode / np.copysign(max(abs(overlap), 0.5), overlap) - own)
            whiten = whitener(found.squares, 1e-13)
            block = balanced(model.moved((whiten @ change) @ whiten, inner=True), sample).blocks[0]
            residuals = pencil.residuals(model.blocks[0], found.values, found.vectors, inner=True)
            misfit = np.sqrt(sum((residual**2).sum() for residual in residuals))
            self.run.record("shaping the envelope", model.weight_count, objective=misfit**2)
            wider = block.widened(1e-3 * self.tolerance, family_size(self.system))
            stride = np.linalg.norm(whiten @ change) / size
            if wider.inner.size + wider.c.size == len(own) and stride < max(misfit, 0.01 * self.enough):
                break
            block = wider
        self.draw_from(sampler_under(self.system, block))
        return block

    def first_basis(self, envelope: Trained) -> Basis:
        """All products of low degree, so that no low mode is out of sight."""
        axes = np.ones(len(self.system.coordinates), dtype=bool)
        lone = singles(axes, int(np.clip(100 // len(axes), 2, 10)))
        members = union(complete(axes, FIRST_TERMS + 10 * self.system.modes, 10), lone)
        self._first = len(members)
        return self._solved(products(self.system, self.family, members, 0, envelope))

    def grown(self, basis: Basis) -> Basis:
        """With the most promising new products, less those that idle."""
        block, vectors = basis.block, basis.modes.vectors
        removable = np.arange(len(block.c)) >= self._first
        kept = removal_costs(basis.modes.whiten, vectors, removable) > 0.05 * basis.misfit**2
        axes = np.ones(len(self.system.coordinates), dtype=bool)
        offer = offers(block, np.abs(vectors).max(axis=1) + basis.misfit, axes, 0, self.rng)
        gain = gains(self.assembly, basis.pencil.rows, basis.residuals, [block], [offer])
        taken = chosen(gain, int(kept.sum()), MOST_WEIGHTS - int(kept.sum()))
        return self._solved(
            block.over(np.concatenate([block.terms.members[kept], offer.terms.members[taken]]))
        )

    def network(self, basis: Basis) -> SparseNetwork:
        """One output for each mode, of unit norm and orthogonal to its repeats, with its largest weight positive."""
        count, domain = self.system.modes, self.system.domain
        assert domain is not None
        values, vectors = basis.modes.values[:count], basis.modes.vectors[:, :count]
        squares = mean_products(self.system, basis.block, vectors, self.rng)[0]
        repeats = np.abs(values - values[:, None]) <= basis.misfit * (values - basis.pencil.shift)
        vectors = vectors @ whitener(squares * repeats).T / np.sqrt(domain.volume)
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
        blocks = tuple(replace(basis.block, c=c, output=k) for k, c in enumerate(vectors.T))
        return SparseNetwork(blocks, as_limits(self.system.bounds))

    def _solved(self, block: Products) -> Basis:
        pencil, wanted = Pencil.on(self.assembly, self.sample(2 * len(block.c))), self.system.modes
        count = wanted + SPARE_MODES
        while True:  # the last wanted eigenvalue may be one of many that are equal
            found = pencil.lowest(block, count)
            gaps = np.diff(found.values) > CLUSTER * (found.values[:-1] - found.values[0] + pencil.unit)
            end = wanted + int(np.argmax(np.append(gaps[wanted - 1 :], True)))
            if end + SPARE_MODES <= count or count >= len(block.c) // 2:
                break
            count = 2 * count
        found = replace(found, values=found.values[:end], vectors=found.vectors[:, :end])
        return Basis(block, pencil, found, pencil.residuals(block, found.values, found.vectors))
