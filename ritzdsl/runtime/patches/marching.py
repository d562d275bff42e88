"""Problems in time: slab after slab, each as long and as finely patched as the solution allows.

The verifier marches by itself from the initial data, so its difference from the network holds whatever the
dynamics has made of every earlier error.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.comparison import Difference, by_field, remainder, unseen
from ritzdsl.runtime.patches.discrete import Unsuited
from ritzdsl.runtime.patches.method import Method, OutOfTime, values_on
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import Roughness
from ritzdsl.runtime.patches.scales import Moments
from ritzdsl.runtime.patches.slab import Slab, Stepper, time_conditions
from ritzdsl.runtime.patches.stops import Stop, place
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.units import sines
from ritzdsl.runtime.verdict import Evidence

TIME_SLACK = 3.0  # a tail in time overstates the error by more than one in space
SLIVER = 6  # error that diffuses away counts in full once it lasts 1 / SLIVER of the time span
JUMP = 2e-3  # a tail this large on a patch of a first-order system is a jump in the solution


@dataclass(frozen=True)
class Stretch:
    """What is kept of a slab."""

    start: float
    length: float
    cells: list[Cell]
    function: Tiled
    roughness: float = 0.0
    discount: float = 1.0


class March:
    def __init__(self, method: Method, refiner: Refiner) -> None:
        self.method, self.refiner, self.run = method, refiner, method.run
        self.system, self.region = method.operator.system, method.operator.region
        ends = {condition.where for condition in time_conditions(self.system.conditions)}
        if len(ends) != 1 or method.ledger.free:
            raise Unsuited
        assert self.system.time
        self.first, self.final = self.system.time[:: 1 if ends == {"first"} else -1]
        self.span, self.sign = abs(self.final - self.first), math.copysign(1, self.final - self.first)
        self.unknowns = np.array([unknown.guess for unknown in self.system.unknowns], float)
        self.first_order = method.operator.orders[..., 1].max() == 1
        self.stretches: list[Stretch] = []
        self.count, self.reached = 0, np.inf
        self.function: Tiled | None = None

    def fit(self, aim: float) -> None:
        digits = -math.log10(aim) + 4 * (not self.region.axes)
        count = int(np.clip(2 * round(digits / 2 + 1), 6, 12))
        stretches: list[Stretch] = []
        self.reached = aim
        try:
            self._march(Stepper(self.method, count, self.unknowns), stretches, aim)
        finally:
            if self.function is None or (stretches and self._done(stretches)):
                self.stretches, self.count = stretches, count
                self.function = self._joined(stretches, count, self.run.seed)

    def _done(self, stretches: list[Stretch]) -> bool:
        return abs(stretches[-1].start + stretches[-1].length - self.final) < 1e-12 * self.span

    def _march(self, stepper: Stepper, stretches: list[Stretch], aim: float) -> None:
        refiner = replace(self.refiner, aim=aim)
        cells = self._fit_initial_values(stepper, refiner)
        time, since, length = self.first, self.first, self.span / (8 if self.region.axes else 32)
        seen: Moments | None = None
        floor, trouble, began, refinements = (
            np.zeros(self.method.operator.components),
            None,
            self.run.seconds,
            0,
        )
        running = floor
        for stop in self._stops():
            while (left := abs(stop - time)) > 1e-13 * self.span:
                self.method.tick()
                length = self._seeing_features(time, length)
                length = left / math.ceil(left / length - 1e-9) if left < 4 * length else length
                if length < 1e-14 * max(abs(time), 1e-6 * self.span) or refinements > 60:
                    raise trouble or Stop("blow-up", place(self.system, (), np.zeros(0), time))
                local = refiner.during(time, time + self.sign * length)
                cells = local.seeing_features(cells)
                slab = stepper.solve(cells, time, self.sign * length, np.maximum(floor, running), 3e-3 * aim)
                if not math.isfinite(slab.error):
                    length /= 3
                    continue
                elapsed = abs(time - self.first) + length
                moments = seen.blend(slab.moments, length / elapsed) if seen else slab.moments
                sizes = np.maximum(slab.scales.sizes(moments), floor)
                # What diffuses away within a sliver of the time span hardly counts in the whole.
                discount = (
                    min(1.0, math.sqrt(SLIVER * (abs(time - since) + length) / self.span))
                    if self._diffuses(slab)
                    else 1.0
                )
                roughness = slab.roughness(sizes)
                in_time, in_space = (
                    slab.time_roughness(sizes) * discount / (TIME_SLACK * aim),
                    roughness.total * discount / aim,
                )
                if seen is None and in_time < 0.03 / aim:
                    # A first slab that is too long still shows how large fields that start from rest will be.
                    floor = np.maximum(floor, 0.3 * sizes * math.sqrt(length / self.span))
                change = float(
                    np.clip(0.8 * (in_time + 1e-30) ** (-1 / (len(slab.stages.nodes) - 1)), 0.2, 3)
                )
                if self._has_jump(roughness) and not trouble:
                    trouble = Stop("shock", place(self.system, self.region.axes, roughness.centre, time))
                    aim = max(aim, 1e-2)
                if in_space > 3 and in_time < max(30, in_space) and not trouble:
                    cells, refinements = local.grown(roughness, 0.3 * aim / discount), refinements + 1
                if in_time > 1.5 or (in_space > 3 and not trouble):
                    length *= min(change, 1)
                    continue
                stretches.append(
                    Stretch(
                        time,
                        slab.length,
                        cells,
                        slab.function(),
                        roughness.total + aim * in_time / discount,
                        discount,
                    )
                )
                stepper.last, seen, running, refinements = slab, moments, sizes, 0
                time += slab.length
                if not trouble:
                    cells = local.grown(roughness, 0.3 * aim / discount) if in_space > 1 else cells
                    cells = local.thinned(cells, roughness, aim / discount)
                length *= change if not 0.9 < change < 1.3 else 1
                if self.run.seconds > (self.run.history[-1].seconds if self.run.history else 0) + 0.5:
                    self.run.record(
                        f"marching: {100 * elapsed / self.span:.0f}% of the time span", slab.space.weights
                    )
                spent = self.run.seconds - began
                speeding_up = len(stretches) < 8 or length > 2 * abs(stretches[-8].length)
                if (
                    not speeding_up
                    and spent > 0.3 * self.run.remaining
                    and spent * (self.span / elapsed - 1) > 3 * self.run.remaining
                ):
                    if self.function:
                        raise OutOfTime
                    trouble = trouble or Stop(
                        "too slow", place(self.system, self.region.axes, roughness.centre, time)
                    )
                    aim, began = min(30 * aim, 0.1), self.run.seconds
            time = since = stop
        if trouble:
            raise trouble

    def _stops(self) -> list[float]:
        inner = [t for t in self.system.time_breaks if 0 < (t - self.first) * self.sign < self.span]
        return [*sorted(inner, key=lambda t: t * self.sign), self.final]

    def _seeing_features(self, time: float, length: float) -> float:
        """At most `length`, and short enough that no pulse in the data falls between the stages."""
        low, high = np.sort((self.refiner.features[:, self.region.space] - time) * self.sign, axis=1).T
        ahead = (high > 1e-9 * (high - low)) & (high > low)
        return float(np.maximum(low, 2 * (high - low))[ahead].min(initial=length))

    def _diffuses(self, slab: Slab) -> bool:
        operator = self.method.operator
        spatial = (operator.time_orders > 0) & (operator.orders[..., 1].max(axis=0) > 0)
        damped = slab.scales.stiffness * slab.scales.inertia * self.sign > 0
        return bool(operator.time_orders.max() == 1 and spatial.any() and damped[spatial].all())

    def _has_jump(self, roughness: Roughness) -> bool:
        widths = np.array([patch.widths for patch in roughness.space.patches]) / self.region.extent
        return bool(self.first_order and ((roughness.tail > JUMP) & (widths < 2e-3)).any())

    def _fit_initial_values(self, stepper: Stepper, refiner: Refiner) -> list[Cell]:
        cells = refiner.during(self.first, self.first).start()
        for _ in range(12):
            space = stepper.discrete(cells).space
            z = stepper.opening(space, self.first)[:1]
            roughness = Roughness.of(space, z, np.sqrt(z[0, : space.weights] ** 2 @ space.shares) + 1e-150)
            if roughness.total < refiner.aim:
                break
            cells = refiner.grown(roughness, 0.3 * refiner.aim)
        return cells

    def _joined(self, stretches: list[Stretch], count: int, seed: int | None) -> Tiled:
        """One function of space and time. Past the last slab that was solved it is not a number."""
        tiles, axis = [], self.region.space
        for stretch in stretches:
            during = sorted((stretch.start, stretch.start + stretch.length))
            for tile in stretch.function.tiles:
                c = np.moveaxis(tile.c.reshape(*tile.c.shape[:-1], count + 1, -1), -2, axis)
                boxes = (
                    np.insert(box.reshape(-1, 2), axis, during, axis=0) for box in (tile.cell, tile.frame)
                )
                tiles.append(Tile(*boxes, tile.label, np.ascontiguousarray(c)))
        if not stretches or not self._done(stretches):
            box = self.system.bounds.copy()
            box[axis] = sorted(
                (stretches[-1].start + stretches[-1].length if stretches else self.first, self.final)
            )
            tiles.append(
                Tile(box, box, 0, np.full((1,) * len(box) + (self.method.operator.components,), np.nan))
            )
        return Tiled.seeded(tiles, seed, self.region.domain)

    def _follow(
        self,
        stepper: Stepper,
        stretch: Stretch,
        cells: list[Cell],
        start: float,
        length: float,
        floor: np.ndarray,
        accuracy: float,
    ) -> tuple[Slab, np.ndarray]:
        """Solve a slab within a stretch, from the stretch's own values. Gives those too, at the slab's stages."""
        space = stepper.discrete(cells).space
        times = start + length * np.append(0, stepper.stages.nodes)
        local = (2 * (times - stretch.start) / stretch.length - 1) * self.sign
        weights = values_on(space, stretch.function).reshape(len(space.interior.weights), self.count + 1, -1)
        ours = sines(self.count + 1, self.run.seed).table(local, 0)[0] @ weights
        slab = stepper.solve(cells, start, length, floor, accuracy, ours.reshape(len(ours), -1))
        return slab, ours.swapaxes(0, 1)[1:]

    def replay(self, unknowns: np.ndarray) -> Tiled | None:
        """The solution for other values of the unknowns, on the same slabs and patches."""
        stepper, stretches = Stepper(self.method, self.count, unknowns), []
        for stretch in self.stretches:
            floor = np.zeros(self.method.operator.components)
            stepper.last = self._follow(
                stepper, stretch, stretch.cells, stretch.start, stretch.length, floor, 1e-4 * self.reached
            )[0]
            if not math.isfinite(stepper.last.error):
                return None
            stretches.append(replace(stretch, function=stepper.last.function()))
        return self._joined(stretches, self.count, self.run.seed)

    def verify(self, accuracy: float) -> Evidence:
        stepper = Stepper(self.method.verifier, self.count + 2, self.unknowns)
        squares = floor = np.zeros(self.method.operator.components)
        stretches, seen, worst, ours, theirs, hidden, lost, jump = (
            [],
            None,
            (-1.0, ""),
            0.0,
            0.0,
            0.0,
            0.0,
            False,
        )
        for stretch in self.stretches:
            cells = [cell.resized(size + 2 for size in cell.sizes) for cell in stretch.cells]
            # Data that clash at the start leave a singularity there, which more stages alone would not show.
            singular = stretch.discount < 1 and stretch.discount**2 * self.span < 1.01 * SLIVER * abs(
                stretch.length
            )
            waiting = [stretch.length * share for share in ((0.75, 0.25) if singular else (1.0,))]
            time = stretch.start
            while waiting:
                self.method.tick()
                length = waiting.pop()
                slab, values = self._follow(stepper, stretch, cells, time, length, floor, 0.1 * accuracy)
                if not math.isfinite(slab.error):
                    if abs(length) < 0.01 * abs(stretch.length):
                        return Evidence(unknowns=self.unknowns)
                    waiting += [length / 2] * 2
                    continue
                share, space = abs(length) / self.span, slab.space
                seen = (
                    seen.blend(slab.moments, abs(length / (time + length - self.first)))
                    if seen
                    else slab.moments
                )
                floor = slab.scales.sizes(seen)
                difference = values - space.jets(space.interior, slab.z[0, 1:])[..., 0]
                found = Difference.of(space, difference, floor, slab.stages.weights)
                squares = squares + share * found.squares
                worst = max(
                    worst,
                    (found.peak * share, place(self.system, self.region.axes, found.centre, time + length)),
                )
                roughness, in_time = slab.roughness(floor), slab.time_roughness(floor)
                ours += share * stretch.roughness**2
                theirs += share * (roughness.total + in_time / TIME_SLACK) ** 2
                hidden += share * (floor * (unseen(roughness) + 0.03 * in_time + slab.error)) ** 2
                # A wave that the stages damp away is missing from every later slab too.
                lost = np.maximum(lost, floor * (0.0 if self._diffuses(slab) else 0.3 * in_time))
                jump |= bool(self.first_order and (roughness.tail > JUMP).any())
                stretches.append(Stretch(time, length, cells, slab.function()))
                stepper.last, time = slab, time + length
        errors = by_field(
            self.system,
            squares,
            floor,
            remainder(math.sqrt(ours), math.sqrt(theirs)),
            float(np.max((np.sqrt(hidden) + lost) / floor)),
        )
        return Evidence(
            errors,
            unknowns=self.unknowns,
            reference=self._joined(stretches, self.count + 2, None),
            reference_unknowns=self.unknowns,
            doubt=Stop("shock", worst[1]).diagnosis(max(errors, key=errors.__getitem__)) if jump else None,
            where=worst[1],
        )
