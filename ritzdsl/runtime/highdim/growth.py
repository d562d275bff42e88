"""Growing a network for a boundary or initial value problem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ritzdsl.runtime.highdim import starts
from ritzdsl.runtime.highdim.features import peaks
from ritzdsl.runtime.highdim.fitting import Fit, balanced, gauss_newton, measured, newton
from ritzdsl.runtime.highdim.network import Block, SparseNetwork, as_limits
from ritzdsl.runtime.highdim.products import Modulated, Products
from ritzdsl.runtime.highdim.sampling import Batch, interior
from ritzdsl.runtime.highdim.selection import Comparison, chosen, extended, offers, removal_costs, without
from ritzdsl.runtime.highdim.space import axes_of, family_size, products, sizes
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.highdim.trained import Composite, Trained
from ritzdsl.runtime.highdim.training import MOST_WEIGHTS, Training
from ritzdsl.runtime.highdim.verify import examine
from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.outcome import Run
from ritzdsl.runtime.system import System
from ritzdsl.runtime.verdict import Evidence

FIRST_TERMS = 130
BACKGROUND = 150  # the products that stay while a new trained sub-network finds its place
PRUNING = 0.15  # the share of the squared misfit that dropping idle terms may add
MOST_INNER = 1500  # inner weights in all
FIRST_TRIALS = 60_000  # effort that trials may take before growth has earned them any


class Growth(Training):
    """Adds products while that pays, and tries trained sub-networks when it does not.

    A network's blocks are the products of each component, then the trained sub-networks.
    """

    def __init__(self, system: System, run: Run) -> None:
        super().__init__(system, run)
        self._credit = float(FIRST_TRIALS)  # the effort that may go into trials that fail
        self._tried: list[tuple[bool, str]] = []
        self._anchor([], [])

    def start(self) -> SparseNetwork:
        """Products of low degree, with zero weights."""
        blocks = []
        for component in range(self.system.component_count):
            axes = axes_of(self.system, component)
            lone = singles(axes, int(np.clip(60 // axes.sum(), 2, 10)))
            members = union(complete(axes, FIRST_TERMS, 10), lone)
            blocks.append(products(self.system, self.family, members, component))
        return SparseNetwork(tuple(blocks), as_limits(self.system.bounds))

    def examine(self, model: SparseNetwork) -> Evidence:
        return examine(self.assembly, model, self.run, self.rng)

    def first_fit(self) -> Fit:
        """From an earlier result, or from the guesses and the conditions."""
        model, earlier = self.start(), self.run.start
        if isinstance(earlier, SparseNetwork) and _is_like(earlier, model):
            model, self.family = earlier.with_blocks([_trainable(b) for b in earlier.blocks]), earlier.family
        else:
            model = self._guessed(model)
        for _ in range(min(2, self.system.component_count)):  # fields learn their relative sizes
            model = newton(self.assembly, self._rescaled(model, model.weight_count)).model
        return self._rescaled(model, model.weight_count)

    def grown(self, fit: Fit) -> Fit:
        """A larger network, trained."""
        before, self.work = fit.misfit, 0.0
        fit = self._enlarged(fit)
        ratio = fit.misfit / before
        # The more axes there are, the less products alone can do.
        self._credit += self.work * min(ratio, 1.0) * min(2.0, len(self.system.coordinates) ** 2 / 40)
        while (
            self._credit > 0
            and ratio > 0.03
            and ratio * fit.misfit > self.enough
            and self._can_train(fit.model)
        ):
            self.work = 0.0
            trial = self._trial(fit, is_bare=len(self._tried) % 3 == 1)
            if trial.misfit < max(min(0.6, ratio**2) * fit.misfit, self.enough):
                self._tried, self._credit = [], max(self._credit, FIRST_TRIALS / 2)
                return trial
            self._credit -= self.work
        return fit

    def _anchor(self, blocks: Sequence[Block], sample: list[Batch]) -> None:
        """Keep some points near the centre, the reports' points, the data's peaks and the profiles' tails."""
        system, clouds = self.system, [batch.cloud for batch in interior(sample)]
        centre = system.bounds.mean(axis=1)
        anchors = [centre, *(np.append(f.at, centre[len(f.at) :]) for f in system.functionals if f.at)]
        anchors += list(peaks(system).get(None, ()))
        for unit in (block.envelope if isinstance(block, Modulated) else block for block in blocks):
            anchors += list(unit.tails(clouds)) * 2 if isinstance(unit, Composite) else []
        self.draw_from(self.sampler, np.array(anchors))

    def _trained(self, model: SparseNetwork, sample: list[Batch], patience: int) -> Fit:
        fit = newton(self.assembly, measured(self.assembly, model, sample))
        return gauss_newton(self.assembly, fit, 0.1 * self.enough, patience)

    def _can_train(self, model: SparseNetwork) -> bool:
        full = all(axes_of(self.system, k).all() for k in range(self.system.component_count))
        return full and sum(block.inner.size for block in model.blocks) < MOST_INNER

    def _rescaled(self, model: SparseNetwork, weights: int) -> Fit:
        sample = self.sample(weights)
        rows = [row for batch in sample for row in self.assembly.plain_rows(model, batch)]
        self.assembly.rescale(rows, sizes(self.system, model, sample))
        return Fit(model, sample, [self.assembly.weighted(row) for row in rows])

    def _guessed(self, model: SparseNetwork) -> SparseNetwork:
        """Each component's guess, or else the level that suits the conditions on its value."""
        sample, guesses = self.sample(model.weight_count), self.system.guesses
        guessed = Kernel(self.system, list(guesses.values()), ()) if guesses else None
        rows = [row for batch in sample if batch.where for row in self.assembly.plain_rows(model, batch)]
        blocks = []
        for block in model.blocks:
            c = np.zeros(len(block.c))
            if guessed and block.output in guesses:
                clouds = [batch.cloud for batch in interior(sample)]
                units = np.hstack(
                    [block.columns(cloud, {(): np.ones(len(cloud))}, False) for cloud in clouds]
                )
                values = np.concatenate([guessed(cloud.points, 0.0)[0] for cloud in clouds])
                c = np.linalg.lstsq(units.T, values[:, list(guesses).index(block.output)])[0]
            elif levels := [
                -row.residual / row.operators[block.output][()]
                for row in rows
                if list(row.operators) == [block.output]
                and row.run == 1
                and () in row.operators[block.output]
            ]:
                c[0] = np.nan_to_num(np.concatenate(levels), posinf=0.0, neginf=0.0).mean()
            blocks.append(block.moved(c))
        return model.with_blocks(blocks)

    def _enlarged(self, fit: Fit) -> Fit:
        """With the most promising new products and wider trained functions, less whatever then idles."""
        model, system = fit.model, self.system
        fresh = self._rescaled(model, 4 * model.weight_count // 3)
        if not np.isfinite(fresh.misfit):
            return fit
        count, size = sum(len(b.c) for b in model.blocks), sizes(system, model, fresh.sample)
        floors = fit.misfit * size
        plain = [block for block in model.blocks if isinstance(block, Products)]
        offered = [
            offers(b, np.abs(b.c) + floors[b.output], axes_of(system, b.output), count - len(b.c), self.rng)
            for b in plain
        ]
        gains = self._compared(fresh, offered).gains()
        taken = _shared(chosen(gains, count, system.dimension), offered)
        room = (MOST_WEIGHTS - model.weight_count) // len(plain)
        blocks: list[Block] = [
            extended(b, np.abs(b.c), floors[b.output], offer.terms.members[marks], room)
            for b, offer, marks in zip(plain, offered, taken, strict=True)
        ]
        most = family_size(system) if self._can_train(model) else 0
        blocks += [b.widened(0.05 * fit.misfit, most) for b in model.blocks if not isinstance(b, Products)]
        model = model.with_blocks(blocks)
        fit = self._trained(model, self.sample(model.weight_count), patience=1 + (model.weight_count < 500))
        # A smooth term can matter to the error though it hardly shows in the residual.
        is_large = [np.abs(block.c) > 0.03 * fit.misfit * size[block.output] for block in fit.model.blocks]
        kept = (_removal_costs(fit) > PRUNING * fit.misfit**2) | np.concatenate(is_large)
        pruned = measured(self.assembly, _pruned(fit, kept), fit.sample)
        return pruned if pruned.misfit < 1.5 * fit.misfit else fit

    def _compared(self, fit: Fit, offered: Sequence[Block], jointly: bool = False) -> Comparison:
        residuals = [row.residual[:, None] for row in fit.rows]
        return Comparison.of(self.assembly, fit.rows, residuals, fit.model.blocks, offered, jointly)

    def _trial(self, fit: Fit, is_bare: bool) -> Fit:
        """The weightiest products, or only the linear ones, with a new trained sub-network per component."""
        fit = fit if fit.whiten is not None else newton(self.assembly, fit, steps=1)
        costs, axes = _removal_costs(fit), len(self.system.coordinates)
        finite = np.sort(costs[np.isfinite(costs)])
        dropped = finite if is_bare else finite[: -BACKGROUND - axes]
        model = _pruned(fit, costs > dropped.max(initial=-1.0))
        sample = self.sample(model.weight_count)
        base = newton(self.assembly, measured(self.assembly, model, sample))
        name, units = self._most_promising(fit.model, base, is_bare)
        model = base.model.with_blocks([*base.model.blocks, *units])
        self._anchor(model.blocks, sample)
        sample = self.sample(model.weight_count + 2 * axes)
        trial = self._trained(balanced(model, sample), sample, patience=3)
        if self.enough < trial.misfit < 0.7 * base.misfit:
            modulated = self._trained(balanced(self._modulated(trial.model), sample), sample, patience=3)
            trial = modulated if modulated.misfit < 0.4 * trial.misfit else trial
        before = base.misfit
        while self.enough < trial.misfit < before / 4:
            if trial.misfit < 0.1 * fit.misfit:
                break  # it has won, and grows on as the network itself
            before, trial = trial.misfit, self._enlarged(trial)
        self.run.record(
            f"trying a sub-network along {name}", trial.model.weight_count, objective=trial.misfit**2
        )
        return trial

    def _most_promising(self, model: SparseNetwork, base: Fit, is_bare: bool) -> tuple[str, list[Block]]:
        """Of the starts not yet tried, the one that lowers the misfit most before any inner weight moves."""
        each = [starts.candidates(self.assembly, model, base, k) for k in range(model.output_count)]
        names = [name for name in each[0] if (is_bare, name) not in self._tried[1 - len(each[0]) :]]
        clouds = [batch.cloud for batch in base.sample]
        units: list[Block] = [found[name].balanced(clouds) for name in names for found in each]
        comparison = self._compared(base, units, jointly=True)
        owners = np.repeat(np.arange(len(units)) // len(each), [len(unit.c) for unit in units])
        best = int(np.argmax([comparison.gain(owners == k) for k in range(len(names))]))
        self._tried.append((is_bare, names[best]))
        return names[best], units[best * len(each) : (best + 1) * len(each)]

    def _modulated(self, model: SparseNetwork) -> SparseNetwork:
        """With each newest sub-network times a factor, still 1, of the terms that it cannot make itself."""
        every, count = np.arange(len(self.system.coordinates)), model.output_count
        later, blocks = complete(every >= self.system.dimension, 28, 8), list(model.blocks)
        for k, block in enumerate(blocks[-count:], -count):
            assert isinstance(block, Trained)
            if isinstance(block, Composite):
                members = union(later, singles(every >= 0, 2))
                # What the sum has learned of time and parameters was a stand-in for the factor.
                block = replace(block, inner=block.inner * (every < self.system.dimension)[:, None])
            else:
                members = union(later, complete(every >= 0, 70, 3))
                members = members[np.count_nonzero(members, axis=1) != 1]
            factor = products(self.system, self.family, members, block.output)
            blocks[k] = Modulated(block, replace(factor, c=np.eye(len(members))[0]))
        return model.with_blocks(blocks)


def _removal_costs(fit: Fit) -> np.ndarray:
    """Only products above degree one can go."""
    blocks = fit.model.blocks
    c = np.concatenate([block.c for block in blocks])
    if fit.whiten is None:
        return np.full(len(c), np.inf)
    removable = [
        b.terms.members.sum(axis=1) > 1 if isinstance(b, Products) else np.zeros(len(b.c), dtype=bool)
        for b in blocks
    ]
    return removal_costs(fit.whiten, c[:, None], np.concatenate(removable))


def _pruned(fit: Fit, kept: np.ndarray) -> SparseNetwork:
    if fit.whiten is None or kept.all():
        return fit.model
    c = np.concatenate([block.c for block in fit.model.blocks])
    model = fit.model.moved(without(fit.whiten, c, kept) - c)
    return model.with_blocks(
        [
            b.over(b.terms.members[marks], b.c[marks]) if isinstance(b, Products) else b
            for b, marks in zip(model.blocks, _shared(kept, model.blocks), strict=True)
        ]
    )


def _shared(marks: np.ndarray, blocks: Sequence[Block]) -> list[np.ndarray]:
    """One entry for each weight of `c`, shared out among the blocks."""
    return np.split(marks, np.cumsum([len(block.c) for block in blocks])[:-1])


def _is_like(earlier: SparseNetwork, fresh: SparseNetwork) -> bool:
    first = earlier.blocks[0]
    is_plain = isinstance(first, Products) and first.envelope is None
    return is_plain and earlier.limits == fresh.limits and earlier.output_count == fresh.output_count


def _trainable(block: Block) -> Block:
    """A modulated sub-network is saved as products under an envelope."""
    if isinstance(block, Products) and block.envelope is not None:
        return Modulated(block.envelope, replace(block, envelope=None))
    return block
