"""Problems in time: slab after slab, each as long and as finely patched as the solution allows.

The verifier marches by itself from the initial data, so its difference from the network holds whatever the
dynamics has made of every earlier error.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.comparison import Difference, by_field, remainder, unseen
from ritzdsl.runtime.patches.discrete import Unsuited
from ritzdsl.runtime.patches.method import Method, values_on
from ritzdsl.runtime.patches.pacing import Pacer
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import TEAR
from ritzdsl.runtime.patches.scales import Moments
from ritzdsl.runtime.patches.slab import Slab, Stepper
from ritzdsl.runtime.patches.stops import Stop, place
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.patches.timeline import Stretch, Timeline
from ritzdsl.runtime.units import sines
from ritzdsl.runtime.verdict import Evidence


class Lost(Exception):
    """A second march could not follow the first."""


class March:
    def __init__(self, method: Method, refiner: Refiner) -> None:
        self.method, self.refiner, self.run = method, refiner, method.run
        self.system, self.region = method.operator.system, method.operator.region
        if method.ledger.free:
            raise Unsuited
        self.timeline = Timeline(self.system)
        self.unknowns = np.array([unknown.guess for unknown in self.system.unknowns], float)
        self.stretches: list[Stretch] = []
        self.count, self.reached = 0, np.inf  # the stages of each slab, and the aim that they met
        self.function: Tiled | None = None

    def fit(self, aim: float) -> None:
        # More stages pay where they cost little, and where the slabs would otherwise be many.
        digits = -math.log10(aim) + 4 * (not self.region.axes or len(self.stretches) > 10)
        count = int(np.clip(2 * round(digits / 2 + 0.7), 6, 12))
        stepper = Stepper(self.method, count, self.unknowns)
        pacer = Pacer(stepper, self.timeline, replace(self.refiner, aim=aim), self.function is None)
        try:
            pacer.march()
        finally:
            if self.function is None or self.timeline.is_filled(pacer.stretches):
                self.stretches, self.count, self.reached = pacer.stretches, count, pacer.aim
                self.reached = self.reached if self.timeline.is_filled(pacer.stretches) else np.inf
                self.function = self.timeline.joined(pacer.stretches, self.run.seed)

    def _follow(
        self, stepper: Stepper, extra_units: int, accuracy: float
    ) -> Iterator[tuple[Stretch, Slab, np.ndarray]]:
        """March again over the same slabs. Gives too the first march's values at each new slab's stages."""
        floor = np.zeros(self.method.operator.components)
        for stretch in self.stretches:
            cells = [cell.resized(size + extra_units for size in cell.sizes) for cell in stretch.cells]
            # More stages alone would show little of a singularity at the slab's start.
            shares = (0.75, 0.23, 0.02) if stretch.singular and extra_units else (1.0,)
            time, waiting = stretch.start, [stretch.length * share for share in shares]
            while waiting:
                self.method.tick()
                length = waiting.pop()
                values = self._values(stepper, stretch, cells, time, length)
                slab = stepper.solve(cells, time, length, floor, accuracy, values.reshape(len(values), -1))
                if math.isfinite(slab.error):
                    stepper.last, time, floor = slab, time + length, slab.scales.sizes(slab.moments)
                    yield stretch, slab, values.swapaxes(0, 1)[1:]
                elif abs(length) > 0.01 * abs(stretch.length):
                    waiting += [length / 2] * 2
                else:
                    raise Lost

    def _values(
        self, stepper: Stepper, stretch: Stretch, cells: list[Cell], start: float, length: float
    ) -> np.ndarray:
        """(interior points, 1 + nodes, components) of a stretch, on a slab within it."""
        space = stepper.discrete(cells).space
        times = start + length * np.append(0, stepper.stages.nodes)
        local = (2 * (times - stretch.start) / stretch.length - 1) * self.timeline.sign
        weights = values_on(space, stretch.function).reshape(len(space.interior.weights), self.count + 1, -1)
        return sines(self.count + 1, self.run.seed).table(local, 0)[0] @ weights

    def replay(self, unknowns: np.ndarray) -> Tiled | None:
        """The solution for other values of the unknowns, on the same slabs and patches."""
        slabs = self._follow(Stepper(self.method, self.count, unknowns), 0, 1e-4 * self.reached)
        try:
            return self.timeline.joined([_kept(stretch, slab) for stretch, slab, _ in slabs], self.run.seed)
        except Lost:
            return None

    def verify(self, accuracy: float) -> Evidence:
        stepper = Stepper(self.method.verifier, self.count + 2, self.unknowns)
        audit = Tally(self.timeline)
        try:
            for stretch, slab, values in self._follow(stepper, 2, 0.3 * accuracy):
                audit.add(stretch, slab, values)
        except Lost:
            return Evidence(unknowns=self.unknowns)
        return replace(audit.evidence(), unknowns=self.unknowns, reference_unknowns=self.unknowns)


class Tally:
    """The comparison of the two marches, summed over the slabs. Sums are by component, in its own units."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.system = timeline, timeline.system
        zeros = np.zeros(self.system.component_count)
        self.squares = self.ours = self.theirs = self.hidden = self.lost = self.tears = self.sizes = zeros
        self.moments: Moments | None = None
        self.worst, self.where, self.jump = -1.0, "", False
        self.stretches: list[Stretch] = []

    def add(self, stretch: Stretch, slab: Slab, values: np.ndarray) -> None:
        space, end, share = slab.space, slab.start + slab.length, abs(slab.length) / self.timeline.span
        newest = abs(slab.length / (end - self.timeline.first))
        self.moments = self.moments.blend(slab.moments, newest) if self.moments else slab.moments
        self.sizes = slab.scales.sizes(self.moments)
        sizes = self.sizes.clip(1e9 * self.moments.rounding)  # a field that is still level is only noise
        difference = values - space.jets(space.interior, slab.z[0, 1:])[..., 0]
        found = Difference.of(space, difference, sizes, slab.stages.weights)
        self.squares = self.squares + share * found.squares
        if found.peak * share > self.worst:
            self.worst = found.peak * share
            self.where = place(self.system, space.kind.region.axes, found.centre, end)
        roughness, in_time = slab.roughness(sizes), max(slab.time_tail(sizes), slab.time_error(sizes) / 3)
        tails = 0.5 * stretch.tails if stretch.singular else sizes * slab.tails(roughness, sizes)
        self.ours, self.theirs = self.ours + share * stretch.tails**2, self.theirs + share * tails**2
        self.hidden = self.hidden + share * (sizes * (unseen(roughness) + 0.03 * in_time + slab.error)) ** 2
        if not slab.diffuses:
            # A wave that the stages damp away is missing from every later slab too.
            self.lost = np.maximum(self.lost, 0.3 * sizes * in_time)
        self.tears = self.tears + share * (sizes * roughness.tear) ** 2
        self.jump |= slab.has_jump(roughness, narrower_than=2)
        self.stretches.append(_kept(stretch, slab))

    def evidence(self) -> Evidence:
        # What the two marches truncate is nearly orthogonal, so their errors compare as squares.
        ours, theirs = (float((tails / self.sizes**2).sum()) for tails in (self.ours, self.theirs))
        factor = remainder(ours + 1e-22, theirs, rounding=0.0)
        floor = float(np.max((np.sqrt(self.hidden) + self.lost) / self.sizes))
        errors = by_field(self.system, self.squares, self.sizes, factor, floor)
        torn = self.jump or (np.sqrt(self.tears) > TEAR * self.sizes).all()
        doubt = Stop("shock", self.where).diagnosis(max(errors, key=errors.__getitem__)) if torn else None
        return Evidence(
            errors, reference=self.timeline.joined(self.stretches, None), doubt=doubt, where=self.where
        )


def _kept(stretch: Stretch, slab: Slab) -> Stretch:
    return replace(stretch, start=slab.start, length=slab.length, function=slab.function())
