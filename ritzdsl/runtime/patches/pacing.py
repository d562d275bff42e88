"""One march through time, choosing each slab's length and patches."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.instability import Instability
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import Roughness
from ritzdsl.runtime.patches.scales import Moments
from ritzdsl.runtime.patches.slab import Slab, Stepper
from ritzdsl.runtime.patches.stops import Stop, place
from ritzdsl.runtime.patches.thinning import thinned
from ritzdsl.runtime.patches.timeline import Stretch, Timeline

SLIVER = 6  # error that diffuses away counts in full once it lasts 1 / SLIVER of the time span
MAX_ATTEMPTS = 80  # at one slab


@dataclass(frozen=True)
class Attempt:
    slab: Slab
    moments: Moments  # of all the time so far
    sizes: np.ndarray
    roughness: Roughness
    allowance: float  # the roughness that this slab may have
    in_time: float  # as shares of the allowance
    in_space: float


class Pacer:
    def __init__(self, stepper: Stepper, timeline: Timeline, refiner: Refiner, must_finish: bool) -> None:
        """If it must finish, it gives up accuracy rather than the end of the time span."""
        self.stepper, self.timeline, self.refiner, self.must_finish = stepper, timeline, refiner, must_finish
        self.run, self.region, self.aim = stepper.method.run, refiner.region, refiner.aim
        self.stretches: list[Stretch] = []
        self.time = self.since = timeline.first  # `since`: the latest jump in the data
        self.length = timeline.span / (8 if self.region.axes else 32)
        self.latest: Attempt | None = None
        self.floor = np.zeros(stepper.operator.components)
        self.trouble: Stop | None = None
        self.began = self.run.seconds
        self.cells: list[Cell] = []

    def march(self) -> None:
        self.cells = self._fit_initial_values()
        for stop in self.timeline.stops:
            while abs(stop - self.time) > 1e-13 * self.timeline.span:
                self._advance(stop)
                self._mind_the_clock()
            self.time = self.since = stop
        if self.trouble:
            raise self.trouble

    def _fit_initial_values(self) -> list[Cell]:
        refiner = self.refiner.during(self.time, self.time)
        cells = refiner.start()
        for _ in range(12):
            space = self.stepper.discrete(cells).space
            z = self.stepper.opening(space, self.time)[:1]
            sizes = np.sqrt(self.stepper.operator.same_field @ (z[0, : space.weights] ** 2 @ space.shares))
            roughness = Roughness.of(space, z, sizes + 1e-150)
            if roughness.total < self.aim:
                break
            cells = refiner.grown(roughness, 0.3 * self.aim)
        return cells

    def _advance(self, stop: float) -> None:
        """Try shorter slabs and finer patches until one will do."""
        rejected: Attempt | None = None
        singular = False
        for _ in range(MAX_ATTEMPTS):
            self.length = self._fitting(self.length, abs(stop - self.time))
            if self.length < 1e-14 * max(abs(self.time), 1e-6 * self.timeline.span):
                break
            refiner = self.refiner.during(self.time, self.time + self.timeline.sign * self.length)
            self.cells = refiner.seeing_features(self.cells)
            attempt = self._attempt()
            if attempt is None:
                self.length /= 3
                continue
            order = len(attempt.slab.stages.nodes) - 1
            change = float(np.clip((0.3 / (attempt.in_time + 1e-30)) ** (1 / order), 0.2, 4))
            too_rough = attempt.in_space > 2 and not self.trouble
            if attempt.in_time <= 1.5 and not too_rough:
                self._accept(attempt, refiner, change, singular)
                return
            if too_rough and attempt.in_time < max(5, 0.3 * attempt.in_space):
                self.cells = refiner.grown(attempt.roughness, 0.3 * attempt.allowance)
            # Data that clash look the same at every scale: only the slab's growing allowance brings them in.
            if rejected and attempt.allowance > rejected.allowance and attempt.in_time > 1.5:
                tails = attempt.in_time * attempt.allowance / (rejected.in_time * rejected.allowance)
                singular = tails > (attempt.slab.length / rejected.slab.length) ** 1.5
                change = min(change, max(0.05, attempt.in_time**-1.3)) if singular else change
            self.length, rejected = self.length * min(change, 1), attempt
        raise self.trouble or Stop("blow-up", place(self.timeline.system, (), np.zeros(0), self.time))

    def _fitting(self, length: float, left: float) -> float:
        """At most `length`: so that no pulse in the data falls between the stages, and no stub is left."""
        ends = (self.refiner.features[:, self.region.space] - self.time) * self.timeline.sign
        low, high = np.sort(ends, axis=1).T
        ahead = (high > 1e-9 * (high - low)) & (high > low)
        length = float(np.maximum(low, 2 * (high - low))[ahead].min(initial=length))
        return left / math.ceil(left / length - 1e-9) if left < 4 * length else length

    def _attempt(self) -> Attempt | None:
        self.stepper.method.tick()
        latest, length, span = self.latest, self.length, self.timeline.span
        floor = latest.sizes if latest else self.floor
        slab = self.stepper.solve(self.cells, self.time, self.timeline.sign * length, floor, 1e-2 * self.aim)
        if not math.isfinite(slab.error):
            return None
        share = length / (abs(self.time - self.timeline.first) + length)
        moments = latest.moments.blend(slab.moments, share) if latest else slab.moments
        sizes = np.maximum(slab.scales.sizes(moments), self.floor).clip(30 * moments.rounding / self.aim)
        roughness, in_time = slab.roughness(sizes), slab.time_error(sizes)
        if latest is None and in_time < 0.4:
            # A first slab that is too long still shows how large fields that start from rest will be.
            self.floor = np.maximum(self.floor, sizes * min(1.0, math.sqrt(8 * length / span)))
        if slab.has_jump(roughness, narrower_than=2e-3) and not self.trouble:
            self._give_way("shock", roughness, max(self.aim, 1e-2))
        lasting = SLIVER * (abs(self.time - self.since) + length) / span if slab.diffuses else 1.0
        allowance = self.aim / math.sqrt(min(1.0, lasting))
        in_time, in_space = in_time / allowance, roughness.total / allowance
        instability = Instability.of(self.stepper.operator, slab.scales.symbol, self.timeline.sign * span)
        stages = len(slab.stages.nodes)
        in_time = max(in_time, min(10.0, instability.rate * length / (0.6 * stages)) ** (stages - 1))
        self.refiner = replace(self.refiner, wavenumbers=instability.wavenumbers)
        if any(self.refiner.too_coarse_for_waves(cell) for cell in self.cells):
            in_space = max(in_space, 2.5)
        return Attempt(slab, moments, sizes, roughness, allowance, in_time, in_space)

    def _accept(self, attempt: Attempt, refiner: Refiner, change: float, singular: bool) -> None:
        slab, roughness = attempt.slab, attempt.roughness
        tails = attempt.sizes * slab.tails(roughness, attempt.sizes)
        kinked = slab.early_event(attempt.sizes) > max(30 * slab.time_tail(attempt.sizes), 1e-11)
        stretch = Stretch(self.time, slab.length, self.cells, slab.function(), tails, singular or kinked)
        self.stretches.append(stretch)
        self.stepper.last, self.latest = slab, attempt
        self.time += slab.length
        if self.region.space and not slab.diffuses and change > 1:
            # A longer slab would damp the fastest waves, find the rest smoother, and lengthen again.
            change = max(1.0, change * 0.02 ** (1 / (len(slab.stages.nodes) - 1)))
        change = 2.0 if singular else change
        self.length *= 1 if self.stepper.keeps_factors and 0.9 < change < 1.25 else change
        if not self.trouble and self.region.axes:
            # The allowance of the next slab, which a diffusing solution may have outgrown.
            allowance = max(self.aim, attempt.allowance / math.sqrt(1 + change))
            if attempt.in_space > 0.7:
                self.cells = refiner.grown(roughness, 0.3 * allowance)
            if not np.any(self.refiner.wavenumbers):
                self.cells = thinned(refiner, self.cells, roughness, allowance)

    def _give_way(self, reason: str, roughness: Roughness, aim: float) -> None:
        """Go on coarsely, so that the result covers the whole time span."""
        where = place(self.timeline.system, self.region.axes, roughness.centre, self.time)
        self.trouble, self.aim, self.began = self.trouble or Stop(reason, where), aim, self.run.seconds

    def _mind_the_clock(self) -> None:
        assert self.latest
        run, done = self.run, abs(self.time - self.timeline.first) / self.timeline.span
        if run.seconds > (run.history[-1].seconds if run.history else 0) + 0.5:
            run.record(f"marching: {done:.0%} of the time span", self.latest.slab.space.weights)
        spent = run.seconds - self.began
        speeding_up = len(self.stretches) < 8 or self.length > 2 * abs(self.stretches[-8].length)
        if not speeding_up and spent > 0.3 * run.remaining and spent * (1 / done - 1) > 3 * run.remaining:
            if not self.must_finish:
                raise Stop("too slow")
            self._give_way("too slow", self.latest.roughness, min(30 * self.aim, 0.1))
