"""One set of patches, and of slabs, that serves a whole box of parameters. A solution on it is one vector."""

import math
from dataclasses import replace
from typing import Protocol

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.discrete import Discrete
from ritzdsl.runtime.patches.marching import March
from ritzdsl.runtime.patches.method import Method
from ritzdsl.runtime.patches.newton import ROOTED, Newton
from ritzdsl.runtime.patches.pacing import Attempt, Pacer
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import Roughness
from ritzdsl.runtime.patches.scales import Moments, weighting
from ritzdsl.runtime.patches.slab import Slab, Stepper
from ritzdsl.runtime.patches.steady import Steady
from ritzdsl.runtime.patches.stops import Stop
from ritzdsl.runtime.patches.sweep.pinned import Pinned
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.patches.timeline import Stretch
from ritzdsl.runtime.verdict import Evidence


class Frozen(Protocol):
    def adapt(self, probes: np.ndarray, aim: float) -> np.ndarray:
        """Suit all these values. Gives weights under which a vector's length is a relative L2 norm."""

    def solve(self, start: np.ndarray | None, accuracy: float) -> np.ndarray:
        """At the pinned values."""

    def check(self, start: np.ndarray | None, accuracy: float) -> tuple[np.ndarray, np.ndarray, Evidence]:
        """At the pinned values: the solution, its fields' sizes, and what the verifier makes of it."""

    def tiled(self, z: np.ndarray) -> Tiled:
        """Linear in `z`."""


class FrozenSteady:
    def __init__(self, operator: Pinned, method: Method, refiner: Refiner) -> None:
        self.operator, self.method, self.steady = operator, method, Steady(method, refiner)

    def adapt(self, probes: np.ndarray, aim: float) -> np.ndarray:
        steady, sizes = self.steady, []
        for values in probes:
            self.operator.values = values
            try:
                steady.fit(aim)
            except Stop as stop:
                # The verifier will say how much a network that stopped growing is worth.
                if stop.reason not in ("stalled", "too slow"):
                    raise Stop(stop.reason, self.operator.where) from None
                aim = max(aim, 2 * steady.reached)
            assert steady.latest
            steady.cells = list(steady.latest.discrete.space.cells)
            sizes.append(steady.latest.sizes)
        assert steady.latest
        self.base = steady.latest
        return weighting(self.base.discrete.space, np.median(sizes, axis=0))

    def solve(self, start: np.ndarray | None, accuracy: float) -> np.ndarray:
        newton = Newton(self.base.discrete, max(accuracy, 1e-14))
        root = newton.solve(self.base.z[0] if start is None else start)
        if root.error < min(ROOTED, max(100 * accuracy, 1e-9)):
            return root.z
        solved = self.steady.solve(self.method, self.steady.cells, accuracy, self.base)
        if not solved.rooted:
            raise Stop("no root", self.operator.where)
        return solved.z[0]

    def check(self, start: np.ndarray | None, accuracy: float) -> tuple[np.ndarray, np.ndarray, Evidence]:
        near = replace(self.base, function=self.tiled(self.solve(start, accuracy)))
        self.steady.latest = solved = self.steady.solve(self.method, self.steady.cells, accuracy, near)
        return solved.z[0], solved.sizes, self.steady.verify(accuracy)

    def tiled(self, z: np.ndarray) -> Tiled:
        return self.base.discrete.space.function(z[None])


class FrozenMarch:
    def __init__(self, operator: Pinned, method: Method, refiner: Refiner) -> None:
        self.operator, self.method, self.refiner = operator, method, refiner
        self.march = March(method, refiner)
        self._discretes: dict[tuple[Cell, ...], Discrete] = {}

    def adapt(self, probes: np.ndarray, aim: float) -> np.ndarray:
        # Every slab is solved again at every node, so few and long ones pay.
        self.march.count = int(np.clip(2 * round(-math.log10(aim) / 2 + 1.2), 6, 12))
        pacer = _Abreast(self, probes, aim)
        try:
            pacer.march()
        except Stop as stop:
            if stop.reason != "too slow":
                raise
        self.stretches, self._discretes = pacer.stretches, {}
        self.operator.values = probes[0]
        self.spaces = [slab.space for slab, _ in self._slabs(1e-2 * aim)]
        sizes = np.median([attempt.sizes for attempt in pacer.attempts], axis=0)
        shares = [abs(stretch.length) / self.march.timeline.span for stretch in self.stretches]
        return np.concatenate(
            [
                np.tile(math.sqrt(share) * weighting(space, sizes), self.march.count + 1)
                for share, space in zip(shares, self.spaces, strict=True)
            ]
        )

    def _slabs(self, accuracy: float) -> list[tuple[Slab, np.ndarray]]:
        """Each with the fields' sizes up to its end."""
        stepper, first = _Remembering(self.march, self._discretes), self.march.timeline.first
        found, sizes, moments = [], np.zeros(self.operator.components), None
        for stretch in self.stretches:
            self.method.tick()
            slab = stepper.solve(stretch.cells, stretch.start, stretch.length, sizes, accuracy)
            if not math.isfinite(slab.error):
                raise Stop("no root", self.operator.where)
            moments = _blended(moments, slab, first)
            stepper.last, sizes = slab, slab.scales.sizes(moments)
            found.append((slab, sizes))
        return found

    def solve(self, start: np.ndarray | None, accuracy: float) -> np.ndarray:
        return _vector(self._slabs(accuracy))

    def check(self, start: np.ndarray | None, accuracy: float) -> tuple[np.ndarray, np.ndarray, Evidence]:
        slabs = self._slabs(accuracy)
        self.march.stretches = [
            replace(stretch, function=slab.function(), tails=sizes * slab.tails(slab.roughness(sizes), sizes))
            for stretch, (slab, sizes) in zip(self.stretches, slabs, strict=True)
        ]
        return _vector(slabs), slabs[-1][1], self.march.verify(accuracy)

    def tiled(self, z: np.ndarray) -> Tiled:
        ends = np.cumsum([space.size for space in self.spaces])
        parts = np.split(z, ends[:-1] * (self.march.count + 1))
        stretches: list[Stretch] = [
            replace(stretch, function=space.function(part.reshape(-1, space.size)))
            for stretch, space, part in zip(self.stretches, self.spaces, parts, strict=True)
        ]
        return self.march.timeline.joined(stretches, self.method.run.seed)


def _blended(moments: Moments | None, slab: Slab, first: float) -> Moments:
    share = abs(slab.length / (slab.start + slab.length - first))
    return moments.blend(slab.moments, share) if moments else slab.moments


def _vector(slabs: list[tuple[Slab, np.ndarray]]) -> np.ndarray:
    return np.concatenate([slab.outputs.ravel() for slab, _ in slabs])


class _Remembering(Stepper):
    """Shares its spaces with every other march over the same slabs."""

    def __init__(self, march: March, discretes: dict[tuple[Cell, ...], Discrete]) -> None:
        super().__init__(march.method, march.count, march.unknowns)
        self._discretes = discretes

    def discrete(self, cells: list[Cell]) -> Discrete:
        if (key := tuple(cells)) not in self._discretes:
            self._discretes[key] = self.method(cells)
        return self._discretes[key]


class _Abreast(Pacer):
    """Marches at several values at once. Each slab and patch follows the value that is hardest there."""

    def __init__(self, frozen: FrozenMarch, probes: np.ndarray, aim: float) -> None:
        march, self.operator, self.probes = frozen.march, frozen.operator, probes
        self.steppers = [Stepper(march.method, march.count, march.unknowns) for _ in probes]
        self.operator.values = probes[0]
        super().__init__(self.steppers[0], march.timeline, replace(frozen.refiner, aim=aim), True)
        self.floors = [self.floor] * len(probes)
        self.accepted: list[Attempt | None] = [None] * len(probes)
        self.attempts: list[Attempt] = []

    def _attempt(self) -> Attempt | None:
        self.attempts = []
        for k, values in enumerate(self.probes):
            self.operator.values, self.stepper = values, self.steppers[k]
            self.latest, self.floor = self.accepted[k], self.floors[k]
            if (attempt := super()._attempt()) is None:
                return None
            self.floors[k] = self.floor
            self.attempts.append(attempt)
            if attempt.in_time > 1.5 or attempt.in_space > 2 and not self.trouble:
                return attempt  # it will be rejected, whatever the others say
        roughness = _envelope([attempt.roughness for attempt in self.attempts])
        in_time, in_space = np.max([(one.in_time, one.in_space) for one in self.attempts], axis=0)
        return replace(self.attempts[-1], roughness=roughness, in_time=in_time, in_space=in_space)

    def _accept(self, attempt: Attempt, refiner: Refiner, change: float, singular: bool) -> None:
        super()._accept(attempt, refiner, change, singular)
        self.accepted = list(self.attempts)
        for stepper, own in zip(self.steppers, self.attempts, strict=True):
            stepper.last = own.slab


def _envelope(some: list[Roughness]) -> Roughness:
    """On each patch and axis, the roughest."""
    worst = np.argmax([one.errors for one in some], axis=0)[None]
    chosen = {
        name: np.take_along_axis(np.array([getattr(one, name) for one in some]), worst, 0)[0]
        for name in ("tail", "before", "lean", "spread", "slip")
    }
    return replace(some[-1], **chosen, variation=np.max([one.variation for one in some], axis=0))
