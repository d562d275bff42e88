"""Growing a network for the lowest modes: a trained envelope for the ground state, times sparse products."""

from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.highdim import starts
from ritzdsl.runtime.highdim.assembly import whitener
from ritzdsl.runtime.highdim.mean_field import mean_field
from ritzdsl.runtime.highdim.network import SparseNetwork, as_limits
from ritzdsl.runtime.highdim.norms import mean_products
from ritzdsl.runtime.highdim.pencil import Modes, Pencil, sampler_under
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.selection import Comparison, chosen, extended, offers, removal_costs
from ritzdsl.runtime.highdim.space import bubble, family_size, products
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.highdim.trained import Composite, Separable, Trained
from ritzdsl.runtime.highdim.training import MOST_WEIGHTS, Training
from ritzdsl.runtime.highdim.verify_modes import examine_modes
from ritzdsl.runtime.units import sines
from ritzdsl.runtime.verdict import Evidence

RADIAL_MEMBERS = 20
FIRST_TERMS = 130
CLUSTER = 0.05  # eigenvalues closer than this share of the spectrum's spread are refined together
SPARE_MODES = 8
PRUNING = 0.3  # the share of the squared misfits that dropping idle terms may add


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
        envelope: Trained = replace(starts.radial(axes, axes, self.family, 0), c=np.eye(RADIAL_MEMBERS)[0])
        if self.system.domain is not None and self.system.domain.is_box:
            envelope = bubble(axes, axes, self.family, family_size(self.system))
        blocks = tuple(replace(envelope, output=k) for k in range(self.system.modes))
        return SparseNetwork(blocks, as_limits(self.system.bounds))

    def examine(self, model: SparseNetwork) -> Evidence:
        return examine_modes(self.assembly, model, self.run, self.rng)

    def envelope(self) -> Trained:
        """One sub-network for the ground state: a product in a box, and else a profile of the radius."""
        model, earlier = self.start(), self.run.start
        block = model.blocks[0]
        if isinstance(earlier, SparseNetwork) and earlier.limits == model.limits:
            block = getattr(earlier.blocks[0], "envelope", None) or block
            self.family = earlier.family
        if isinstance(block, Separable):
            block = mean_field(self.assembly, block, self.rng)
            if np.abs(block.weights[:, -2:]).max() > 1e-3 * self.tolerance:  # narrow, compared with the box
                size, axes = 3 * family_size(self.system) // 2, self.system.dimension
                self.family = sines(size, self.run.seed)
                block = mean_field(self.assembly, bubble(axes, axes, self.family, size), self.rng)
        else:
            assert isinstance(block, Composite)
            pencil = Pencil.on(self.assembly, sample := self.sample(1000))
            block = block.balanced([batch.cloud for batch in sample])
            block = replace(block, c=pencil.lowest(block, 1).vectors[:, 0])
            block = replace(block, c=block.c / np.copysign(np.linalg.norm(block.c), block.c[0]))
        self.run.record("shaping the envelope", block.c.size + block.inner.size)
        self.draw_from(sampler_under(self.system, block))
        return block

    def first_basis(self, envelope: Trained) -> Basis:
        """All products of low degree, so that no low mode is out of sight."""
        axes = np.ones(len(self.system.coordinates), dtype=bool)
        lone = singles(axes, int(np.clip(100 // len(axes), 2, 14)))
        members = union(complete(axes, FIRST_TERMS + 10 * self.system.modes, 10), lone)
        self._first = len(members)
        return self._solved(products(self.system, self.family, members, 0, envelope))

    def grown(self, basis: Basis) -> Basis:
        """With the most promising new products, less those that idle."""
        block, vectors = basis.block, basis.modes.vectors
        removable = np.arange(len(block.c)) >= self._first
        kept = removal_costs(basis.modes.whiten, vectors, removable) > PRUNING * (basis.misfits**2).sum()
        block, axes = block.over(block.terms.members[kept]), np.ones(self.system.dimension, dtype=bool)
        sizes = np.abs(vectors[kept]).max(axis=1)
        offer = offers(block, sizes + basis.misfit, axes, 0, self.rng)
        gains = Comparison.of(self.assembly, basis.pencil.rows, basis.residuals, [block], [offer]).gains()
        taken = offer.terms.members[chosen(gains, len(sizes), len(axes))]
        return self._solved(extended(block, sizes, basis.misfit, taken, MOST_WEIGHTS - len(sizes)))

    def network(self, basis: Basis) -> SparseNetwork:
        """Each mode with unit norm, orthogonal to its repeats, and with its largest weight positive."""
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
        pencil, wanted = Pencil.on(self.assembly, self.sample(3 * len(block.c) // 2)), self.system.modes
        count = wanted + SPARE_MODES
        while True:  # the last wanted eigenvalue may be one of many that are equal
            found = pencil.lowest(block, count)
            gaps = np.diff(found.values) > CLUSTER * (found.values[:-1] - found.values[0] + pencil.unit)
            end = wanted + int(np.argmax(np.append(gaps[wanted - 1 :], True)))
            if end + SPARE_MODES <= count or count >= len(block.c) // 2:
                break
            count = 2 * count
        found = replace(found, values=found.values[:end], vectors=found.vectors[:, :end])
        return Basis(block, pencil, *pencil.normalised(block, found))
