"""Growing a network for a boundary or initial value problem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ritzdsl.runtime.highdim import starts
from ritzdsl.runtime.highdim.assembly import whitener
from ritzdsl.runtime.highdim.cloud import Cloud, batches
from ritzdsl.runtime.highdim.fitting import Fit, balanced, gauss_newton, measured, newton
from ritzdsl.runtime.highdim.network import Block, SparseNetwork, as_limits
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.sampling import Batch, interior
from ritzdsl.runtime.highdim.selection import chosen, gains, offers, removal_costs
from ritzdsl.runtime.highdim.space import axes_of, family_size, products, sizes
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.highdim.trained import Trained
from ritzdsl.runtime.highdim.training import MOST_WEIGHTS, Training
from ritzdsl.runtime.highdim.verify import examine
from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.verdict import Evidence

FIRST_TERMS = 130
BACKGROUND = 120  # the products that are kept while a new trained sub-network finds its place
PRUNING = 0.1  # the share of the squared misfit that dropping idle terms may add
MOST_INNER = 1200  # inner weights in all

# Each trial's kind of start, and whether the weightiest products stay beside it.
TRIALS = (
    ("gradients", True),
    ("values", False),
    ("radial", True),
    ("residual", True),
    ("gradients", False),
    ("values", True),
    ("random", True),
)


class Growth(Training):
    """Adds products while that pays, and tries trained sub-networks when it does not."""

    _trials = 0
    _trial_work = 0.0
    _growth_work = 0.0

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
            model, self.family = earlier, earlier.family
        else:
            model = self._guessed(model)
        for _ in range(min(2, self.system.component_count)):  # fields learn their relative sizes
            model = newton(self.assembly, self._rescaled(model)).model
        return self.trained(self._rescaled(model))

    def trained(self, fit: Fit) -> Fit:
        return gauss_newton(self.assembly, newton(self.assembly, fit), 0.1 * self.enough)

    def grown(self, fit: Fit) -> Fit:
        """A larger network, trained."""
        before, self.work = fit.misfit, 0
        fit = self._enlarged(self._rescaled(fit.model))
        self._growth_work += self._effort(fit)
        is_slow = fit.misfit > max(before / 30, 2 * self.enough)
        allowance = 40_000 if fit.misfit > before / 4 else 10_000
        while is_slow and self._trial_work < self._growth_work + allowance and self._can_train(fit.model):
            self.work, self._trials = 0, self._trials + 1
            trial = self._with_trained(fit, *TRIALS[(self._trials - 1) % len(TRIALS)])
            if trial.misfit < 0.5 * fit.misfit:
                return trial
            self._trial_work += self._effort(trial)
        return fit

    def _effort(self, fit: Fit) -> float:
        count = fit.model.weight_count
        return self.work * (100 + count + count**2 / 1000) / 10

    def _can_train(self, model: SparseNetwork) -> bool:
        full = all(axes_of(self.system, k).all() for k in range(self.system.component_count))
        return full and sum(block.inner.size for block in model.blocks) < MOST_INNER

    def _rescaled(self, model: SparseNetwork) -> Fit:
        sample = self.sample(model.weight_count)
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
                if list(row.operators) == [block.output] and () in row.operators[block.output]
            ]:
                c[0] = np.nan_to_num(np.concatenate(levels), posinf=0.0, neginf=0.0).mean()
            blocks.append(replace(block, c=c))
        return model.with_blocks(blocks)

    def _enlarged(self, fit: Fit) -> Fit:
        """With the most promising new products and wider trained functions, less whatever then idles."""
        model, count = fit.model, len(fit.model.c)
        fit = newton(self.assembly, measured(self.assembly, model, self.sample(3 * model.weight_count // 2)))
        if not np.isfinite(fit.misfit):
            return fit
        blocks = list(fit.model.blocks)
        size = sizes(self.system, model, fit.sample)
        offered = [
            offers(
                b,
                np.abs(b.c) + fit.misfit * size[b.output],
                axes_of(self.system, b.output),
                count - len(b.c),
                self.rng,
            )
            for b in blocks
            if isinstance(b, Products)
        ]
        gain = gains(self.assembly, fit.rows, [row.residual[:, None] for row in fit.rows], blocks, offered)
        taken = _shared(chosen(gain, count, MOST_WEIGHTS - model.weight_count), offered)
        for k, (offer, marks) in enumerate(zip(offered, taken, strict=True)):
            members = np.concatenate([blocks[k].terms.members, offer.terms.members[marks]])
            blocks[k] = offer.over(members, np.pad(blocks[k].c, (0, marks.sum())))
        if self._can_train(model):
            most = family_size(self.system)
            blocks[len(offered) :] = [b.widened(0.03 * fit.misfit, most) for b in blocks[len(offered) :]]
        model = model.with_blocks(blocks)
        fit = self.trained(measured(self.assembly, model, self.sample(model.weight_count)))
        pruned = self._keeping(fit, self._removal_costs(fit) > PRUNING * fit.misfit**2)
        return pruned if pruned.misfit < 1.5 * fit.misfit else fit

    def _removal_costs(self, fit: Fit) -> np.ndarray:
        blocks = fit.model.blocks
        removable = [
            b.terms.members.sum(axis=1) > 1 if isinstance(b, Products) else np.zeros(len(b.c), dtype=bool)
            for b in blocks
        ]
        whiten = whitener(self.assembly.normal_equations(fit.rows, blocks)[0])
        return removal_costs(
            whiten, np.concatenate([b.c for b in blocks])[:, None], np.concatenate(removable)
        )

    def _keeping(self, fit: Fit, kept: np.ndarray, room: int = 0) -> Fit:
        blocks = [
            b.over(b.terms.members[marks], b.c[marks]) if isinstance(b, Products) else b
            for b, marks in zip(fit.model.blocks, _shared(kept, fit.model.blocks), strict=True)
        ]
        model = fit.model.with_blocks(blocks)
        sample = self.sample(model.weight_count + room) if room else fit.sample
        return newton(self.assembly, measured(self.assembly, model, sample))

    def _with_trained(self, fit: Fit, start: str, with_background: bool) -> Fit:
        """A small part of the network, with one more trained sub-network for each component."""
        costs = self._removal_costs(fit)
        finite = np.sort(costs[np.isfinite(costs)])
        count = min(BACKGROUND, len(finite) // 2) * with_background
        room = 100 + 5 * len(self.system.coordinates)
        base = self._keeping(fit, costs > finite[: len(finite) - count].max(initial=-1.0), room)
        units = [
            self._unit(start, fit.model, base, k, with_background) for k in range(fit.model.output_count)
        ]
        model = balanced(base.model.with_blocks([*base.model.blocks, *units]), base.sample)
        trial = self.trained(measured(self.assembly, model, base.sample))
        before = base.misfit
        while self.enough < trial.misfit < before / 3:
            before, trial = trial.misfit, self._enlarged(trial)
        self.run.record(
            f"trying a sub-network from the {start}", trial.model.weight_count, objective=trial.misfit**2
        )
        return trial

    def _unit(self, start: str, model: SparseNetwork, base: Fit, output: int, beyond_base: bool) -> Trained:
        cloud, axes = interior(base.sample)[-1].cloud, len(self.system.coordinates)

        def learned(points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
            found = model.derivatives(points, wanted) - beyond_base * base.model.derivatives(points, wanted)
            return found[:, :, output].T

        def missed(points: np.ndarray) -> np.ndarray:
            clouds = [Cloud(points[rows], cloud.bounds) for rows in batches(len(points))]
            parts = [
                Batch(None, c, np.zeros((len(c), self.system.dimension)), np.ones(len(c)), np.ones(len(c)))
                for c in clouds
            ]
            return np.concatenate([self.assembly.plain_rows(base.model, b)[output].residual for b in parts])

        match start:
            case "values" | "residual":
                target = missed if start == "residual" else lambda points: learned(points, [()])[0]
                product = starts.through_peak(target, cloud, self.family, output)
                return replace(product, c=0 * product.c)
            case "gradients":
                return starts.aligned(
                    learned(cloud.points, [(a,) for a in range(axes)]), cloud, self.family, output
                )
            case "radial":
                return starts.radial(self.system.dimension, axes, self.family, output)
        return starts.profile_of(self.rng.normal(size=(axes, 2)) * [1.0, 0.1], self.family, output)


def _shared(marks: np.ndarray, blocks: Sequence[Block]) -> list[np.ndarray]:
    """One entry for each weight of `c`, shared out among the blocks."""
    return np.split(marks, np.cumsum([len(block.c) for block in blocks])[:-1])


def _is_like(earlier: SparseNetwork, fresh: SparseNetwork) -> bool:
    plain = all(not isinstance(block, Products) or block.envelope is None for block in earlier.blocks)
    return plain and earlier.limits == fresh.limits and earlier.output_count == fresh.output_count
