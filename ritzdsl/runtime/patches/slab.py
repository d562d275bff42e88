"""One slab of time: every stage's network at once, by Newton's method with one Jacobian for all stages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.discrete import Discrete, Linearised, Unsuited
from ritzdsl.runtime.patches.fronts import Factors
from ritzdsl.runtime.patches.method import Method, values_on
from ritzdsl.runtime.patches.newton import Correction, accelerate
from ritzdsl.runtime.patches.operator import State
from ritzdsl.runtime.patches.roughness import Roughness
from ritzdsl.runtime.patches.scales import Moments, Scales, weighting
from ritzdsl.runtime.patches.space import Space
from ritzdsl.runtime.patches.stages import Stages, stages
from ritzdsl.runtime.patches.starts import guessed
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.patches.timeline import time_conditions

JUMP = 2e-3  # a tail this large on a patch of a first-order system is a jump in the solution


@dataclass(frozen=True, eq=False)
class Slab:
    discrete: Discrete
    stages: Stages
    start: float
    length: float  # negative when marching back from a terminal value
    z: np.ndarray  # (time orders, 1 + nodes, size)
    error: float  # what the iteration left
    scales: Scales
    missed: np.ndarray  # (size,): what may have happened before the first node

    @property
    def space(self) -> Space:
        return self.discrete.space

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.space, self.z[0, 1:], self.stages.weights)

    def _amplitudes(self, sizes: np.ndarray) -> np.ndarray:
        """Of the four roughest outputs in time. A rate's count too: a fast wave shows only there."""
        orders, total = self.discrete.operator.time_orders.clip(1), np.zeros(4)
        for order in range(orders.max()):
            weights = weighting(self.space, np.where(order < orders, sizes, np.inf))
            amplitudes = np.linalg.norm(self.stages.to_outputs[-4:] @ self.z[order] * weights, axis=1)
            total += amplitudes * abs(self.length / len(self.stages.nodes)) ** order
        return total

    def time_tail(self, sizes: np.ndarray) -> float:
        *_, previous, last = self._amplitudes(sizes)
        return float(np.hypot(last, 0.15 * previous))

    def time_error(self, sizes: np.ndarray) -> float:
        """What lies beyond the tail in time, if it goes on falling as it does."""
        before, tail = np.linalg.norm(self._amplitudes(sizes).reshape(2, 2), axis=1)
        ratio = float(np.clip(np.sqrt(tail / (before + 1e-300)), 0.15, 0.75))
        return max(self.time_tail(sizes) * ratio / (1 - ratio), 0.2 * self.early_event(sizes))

    def early_event(self, sizes: np.ndarray) -> float:
        return float(np.linalg.norm(self.missed * weighting(self.space, sizes)))

    def tails(self, roughness: Roughness, sizes: np.ndarray) -> float:
        return float(
            np.linalg.norm([*roughness.local.ravel(), *roughness.slip.ravel(), self.time_tail(sizes)])
        )

    @cached_property
    def diffuses(self) -> bool:
        """Whether every field that varies in space smooths itself, so that rough errors do not last."""
        operator = self.discrete.operator
        spatial = (operator.time_orders > 0) & (operator.orders[..., 1].max(axis=0) > 0)
        damped = self.scales.stiffness * self.scales.symbol[:, 1, :, 0].diagonal() * self.length > 0
        return bool(operator.time_orders.max() == 1 and spatial.any() and damped[spatial].all())

    def has_jump(self, roughness: Roughness, narrower_than: float) -> bool:
        """Whether a first-order system has a large tail on a patch under this share of the domain."""
        widths = np.array([patch.widths for patch in self.space.patches]) / self.discrete.region.extent
        first_order = self.discrete.operator.orders[..., 1].max() == 1
        return bool(first_order and ((roughness.tail > JUMP) & (widths < narrower_than)).any())

    def roughness(self, sizes: np.ndarray) -> Roughness:
        some = [len(self.stages.nodes) // 2, len(self.stages.nodes)]
        times = _times(self.discrete, self.stages, self.start, self.length)[np.subtract(some, 1)]
        gaps = self.discrete.gaps(State(self.space, self.z[:, some], times))
        return Roughness.of(self.space, self.z[0, 1:], sizes, gaps)

    @property
    def outputs(self) -> np.ndarray:
        """(1 + nodes, size): the weights of the family in time, in rising time."""
        signs = np.sign(self.length) ** np.arange(len(self.z[0]))[:, None]
        return signs * self.stages.to_outputs @ self.z[0]

    def function(self) -> Tiled:
        """A function of space, with those weights as its outputs."""
        return self.space.function(self.outputs)


@dataclass
class Jacobian:
    discrete: Discrete
    length: float
    linearised: Linearised
    factors: Factors
    uses: int = 0  # on the latest slab


class Stepper:
    """Solves slab after slab, and keeps the factors for as long as they serve."""

    def __init__(self, method: Method, count: int, unknowns: np.ndarray) -> None:
        self.method, self.operator, self.unknowns = method, method.operator, unknowns
        self.stages = stages(count, method.spaces.seed)
        self.orders = int(self.operator.time_orders.max(initial=1))
        self.last: Slab | None = None  # the latest that was accepted
        self._discrete: tuple[list[Cell], Discrete] | None = None
        self._kept: Jacobian | None = None

    def discrete(self, cells: list[Cell]) -> Discrete:
        if self._discrete is None or self._discrete[0] != cells:
            self._discrete = cells, self.method(cells)
        return self._discrete[1]

    @property
    def keeps_factors(self) -> bool:
        """Whether a slab of the last one's length and patches would need no new factorisation."""
        return self._kept is not None

    def opening(self, space: Space, time: float) -> np.ndarray:
        """(time orders, size): the values and rates that the next slab starts from."""
        if self.last is None:
            scalars = np.pad(self.unknowns, (0, space.kind.scalars - len(self.unknowns)))
            z = self.method.fitted(space, self._initial_values(space, time))
            space.scalars(z)[0] = scalars
            return z
        end = self.last.z[:, -1]
        if self.last.space is space:
            return end
        values = values_on(space, self.last.space.function(end))
        return self.method.fitted(space, values, self.last.space.scalars(end))

    def _initial_values(self, space: Space, time: float) -> np.ndarray:
        """(interior points, time orders * components), by Newton's method on the conditions."""
        operator, system = self.operator, self.operator.system
        points = operator.points(space.interior.points, np.array([time]))[0]
        scalars = np.pad(self.unknowns, (0, len(system.functionals)))
        values = np.zeros((len(points), self.orders + 1, operator.components))
        values[:, 0] = guessed(self.method, points, scalars)
        kernel = operator.kernel([condition.residual for condition in time_conditions(system)])
        order, component, column = operator.places(kernel)
        stated = set(zip(order.tolist(), component.tolist(), strict=True))
        needed = {(s, j) for j, count in enumerate(operator.orders[..., 0].max(axis=0)) for s in range(count)}
        if column.any() or order.max() > self.orders or not needed <= stated:
            raise Unsuited
        for _ in range(30):
            rows, slopes = kernel(points, values[:, order, component], 0.0, scalars)
            slopes = np.nan_to_num(slopes[..., : len(order)])
            inverse = np.linalg.pinv(slopes[:1] if (slopes == slopes[0]).all() else slopes)
            values[:, order, component] -= (inverse @ rows[..., None])[..., 0]
            size = np.abs(slopes) @ np.abs(values[:, order, component, None])
            if (np.abs(rows).max(axis=0) <= 1e-13 * size.max(axis=(0, 2))).all():
                return values.reshape(len(points), -1)
        raise Unsuited

    def solve(
        self,
        cells: list[Cell],
        start: float,
        length: float,
        floor: np.ndarray,
        accuracy: float,
        guess: np.ndarray | None = None,
    ) -> Slab:
        """`guess` is (interior points, (1 + nodes) * components); `floor` is the fields' least sizes."""
        discrete = self.discrete(cells)
        space, stages = discrete.space, self.stages
        opening, times = self.opening(space, start), _times(discrete, stages, start, length)
        dynamic = np.pad(space.shares @ (self.operator.time_orders > 0) > 0, (0, space.size - space.weights))

        def rates(z: np.ndarray) -> np.ndarray:
            orders = [np.vstack([opening[0], z])]
            for order in range(1, self.orders + 1):
                orders.append(
                    np.vstack([opening[order], stages.derivative @ (orders[-1] - orders[-1][0]) / length])
                )
            return np.stack(orders)

        if guess is None:
            z = opening[0] + np.outer(stages.nodes * length, opening[1] * dynamic)
        else:
            z = self.method.fitted(space, guess, space.scalars(opening[0]))
            z = z[1:] + (opening[0] - z[0]) * dynamic
        z, error, scales = self._iterate(discrete, times, length, rates, z, floor, accuracy)
        full = rates(z)
        full[0, 0] = np.where(dynamic, opening[0], stages.to_start @ z)
        # An event before the first node shows only as a rate at the start that is not the last slab's.
        kink = stages.start_derivative @ (full[-2] - full[-2, 0]) / length - opening[-1]
        highest = np.pad(
            space.shares @ (self.operator.time_orders == self.orders) > 0, (0, space.size - space.weights)
        )
        at_break = np.isclose(start, self.operator.system.time_breaks, rtol=0, atol=1e-6 * abs(length)).any()
        smooth_start = highest & (self.last is not None and not at_break)
        missed = kink * smooth_start * abs(length * stages.nodes[0]) ** self.orders
        rooted = error <= max(30 * accuracy, 1e-10)
        return Slab(discrete, stages, start, length, full, error if rooted else np.inf, scales, missed)

    def _iterate(
        self,
        discrete: Discrete,
        times: np.ndarray,
        length: float,
        rates: Correction,
        z: np.ndarray,
        floor: np.ndarray,
        accuracy: float,
    ) -> tuple[np.ndarray, float, Scales]:
        """Gives the stages, the relative size of their next correction, and the equations' scales."""
        space, stages, kept, error = discrete.space, self.stages, self._kept, np.inf
        reused = kept is not None and kept.discrete is discrete and abs(kept.length / length - 1) < 1e-6

        def correct(z: np.ndarray) -> np.ndarray:
            assert kept
            kept.uses += 1
            residual = discrete.residual(kept.linearised.terms, State(space, rates(z)[:, 1:], times))
            return -(
                stages.from_modes @ kept.factors.solve((stages.to_modes @ residual)[..., None])[..., 0]
            ).real

        def sizes(z: np.ndarray) -> np.ndarray:
            assert kept
            moments = Moments.of(space, z)
            return np.maximum(floor, kept.linearised.scales.sizes(moments).clip(moments.rounding / accuracy))

        for _ in range(3):
            if not (kept and reused):
                mean = np.tensordot(stages.weights, rates(z)[:, 1:], (0, 1))[:, None]
                linearised = discrete.linearise(
                    State(space, mean, times[None] @ stages.weights), len(times) / length
                )
                kept = Jacobian(
                    discrete, length, linearised, discrete.factor(linearised.terms, stages.rates / length)
                )
            kept.uses, before = 0, error
            step = correct(z)
            # A field that starts from nothing may take a step or two to show its size.
            for _ in range(2 * (self.last is None and sizes(z + step).min() < 1e-100)):
                step = correct(z := z + step)
            used = np.maximum(sizes(z), sizes(z + step))
            z, error = accelerate(correct, z, step, weighting(space, used) / np.sqrt(len(times)), accuracy)
            # A wild first step inflates the sizes, so the error is judged by those of the iterate itself.
            error *= float(np.max(used / sizes(z), initial=1))
            if error <= accuracy or not (reused or error < min(0.02, 0.1 * before)):
                break
            reused = False
        assert kept
        self._kept = kept if error <= max(accuracy, 1e-11) and kept.uses <= 3 + reused else None
        return z, error, kept.linearised.scales


def _times(discrete: Discrete, stages: Stages, start: float, length: float) -> np.ndarray:
    """The nodes, the last one just inside the slab so that data that jump there take the right side."""
    return start + length * stages.nodes - np.sign(length) * 4e-16 * (abs(start) + abs(length))
