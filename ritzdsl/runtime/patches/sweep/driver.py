"""Solve on frozen patches at nodes in the parameters, and verify at values that are no nodes."""

from dataclasses import replace
from itertools import product

import numpy as np

from ritzdsl.runtime.outcome import Run
from ritzdsl.runtime.patches.comparison import by_field
from ritzdsl.runtime.patches.method import Method, OutOfTime
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.stops import Stop
from ritzdsl.runtime.patches.sweep.frozen import Frozen, FrozenMarch, FrozenSteady
from ritzdsl.runtime.patches.sweep.pinned import Pinned
from ritzdsl.runtime.patches.sweep.reference import Check, Corrected, sliced
from ritzdsl.runtime.patches.sweep.sparse import FIRST_NODE, LAST_NODE, Interpolant
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.reports import everywhere
from ritzdsl.runtime.system import System
from ritzdsl.runtime.verdict import Evidence

MOST_WEIGHTS = 6e7
NARROWEST = 2e-3  # of a parameter's range: a box that must be split further holds a pole or a jump
MOST_BOXES = 48  # that are made for the data's narrow features, and tried within them
CHECKS = 4  # random values for the verifier, besides the corners
TRIALS = 12  # further random values, at which only the interpolation is tested


class Sweep:
    def __init__(self, system: System, run: Run, objective: str, aim: float, features: np.ndarray) -> None:
        self.system, self.run, self.count = system, run, len(system.parameters)
        self.operator = operator = Pinned(system, system.time is not None and objective != "residual")
        method = Method(operator, objective, run.seed, replace(run, start=None))
        order = int(operator.orders[..., 1].max())
        refiner = Refiner(operator.region, aim, order, features[:, : -self.count])
        self.frozen: Frozen = (FrozenMarch if operator.region.marching else FrozenSteady)(
            operator, method, refiner
        )
        self.whole, self.features = Interpolant(np.array(system.parameters)), features[:, -self.count :]
        self.corners = np.array(list(product((-1.0, 1.0), repeat=self.count)))
        self.random = np.random.default_rng(run.seed)
        self.unknowns = np.array([unknown.guess for unknown in system.unknowns], float)
        self.function: Tiled | None = None
        self.reached, self.accuracy, self.threshold = np.inf, 0.0, np.inf
        # A feature that moves through space shows in every solution. Any other may fall between nodes.
        is_wide = np.ptp(features[:, : -self.count], axis=2) % np.ptp(operator.system.bounds, axis=1) == 0
        self.parts = _around(self.whole, self.features[is_wide.all(axis=1)])
        self.short = {"patches": True, "nodes": True}  # which of the two the last check found wanting
        self.pole: Stop | None = None

    def fit(self, aim: float) -> None:
        self.accuracy = 1e-2 * aim
        if self.short["nodes"]:
            self.threshold = min(aim / 2, self.threshold / 3)
        if self.short["patches"]:
            probes = np.vstack([np.full(self.count, FIRST_NODE), LAST_NODE * self.corners])
            self.norm = self.frozen.adapt(self.whole.values(probes), aim / 2)
            self.parts = [Interpolant(part.box) for part in self.parts]
        stop = self._interpolate()
        if stop and self.function and self.short["patches"]:
            raise stop  # the earlier function is complete, and this one is not
        self.function = self._joined()
        self.reached = max(aim / 2, *(part.tail for part in self.parts))
        if stop := self.pole or stop:
            raise stop

    def _solve(self, part: Interpolant, degrees: tuple[int, ...]) -> None:
        self.operator.values = part.node(degrees)
        expected = part(self.operator.values)
        z = self.frozen.solve(expected, self.accuracy)
        missed = z if expected is None else z - expected
        part.add(degrees, missed, float(np.linalg.norm(missed * self.norm)))

    def _interpolate(self) -> Stop | None:
        """Add nodes, along the axes first, for as long as they matter and there is time left to verify."""
        began, solves = self.run.seconds, 0
        for part in self.parts:
            if not part.amplitudes:
                self._solve(part, (0,) * self.count)
        while wanted := [(part, degrees) for part in self.parts for degrees in part.wanted(self.threshold)]:
            for part, degrees in [one for one in wanted if np.count_nonzero(one[1]) < 2] or wanted:
                each = (self.run.seconds - began) / (solves := solves + 1)
                to_verify = 1.5 + each * (4 * (len(self.corners) + CHECKS) + TRIALS)
                if self.run.remaining < min(to_verify, 0.45 * self.run.time_limit):
                    return Stop("too slow")
                if len(self.norm) * self._nodes > MOST_WEIGHTS:
                    return Stop("memory")
                self._solve(part, degrees)
            self.run.record("solving across the parameters", len(self.norm) * self._nodes)
            self._split()
            if self.pole:
                break
        return None

    @property
    def _nodes(self) -> int:
        return sum(len(part.weights) for part in self.parts)

    def _split(self) -> None:
        for part in list(self.parts):
            if (axis := part.overflowing(self.threshold)) is None:
                continue
            scale = min(np.ptp(self.whole.box[axis]), np.abs(part.box[axis]).min() or np.inf)
            if np.ptp(part.box[axis]) < NARROWEST * scale:
                self.pole = Stop("stalled", self.operator.place(part.box.mean(axis=1)))
                return
            for half in (halves := part.halves(axis)):
                self._solve(half, (0,) * self.count)
            self.parts = [other for other in self.parts if other is not part] + halves

    def _joined(self) -> Tiled:
        """One function of all the axes: every tile of the patches, times every box of parameters."""
        tiles, total = [], 0
        for part in self.parts:
            matrices = [part.in_sines(a, self.run.seed, 0.1 * self.threshold) for a in range(self.count)]
            products = np.ones((len(part.weights), 1))
            for matrix, degrees in zip(matrices, part.degrees.T, strict=True):
                products = (products[:, :, None] * matrix.T[degrees, None]).reshape(len(products), -1)
            terms = [self.frozen.tiled(z).tiles for z in part.weights]
            if (total := total + products.shape[1] * sum(tile.c.size for tile in terms[0])) > MOST_WEIGHTS:
                raise MemoryError
            for same in zip(*terms, strict=True):
                first = same[0]
                c = np.tensordot(np.array([tile.c for tile in same]), products, (0, 0)).swapaxes(-1, -2)
                c = np.ascontiguousarray(c).reshape(*first.c.shape[:-1], *map(len, matrices), -1)
                cell, frame = (np.vstack([box, part.box]) for box in (first.cell, first.frame))
                tiles.append(Tile(cell, frame, first.label, c))
        return Tiled.seeded(tiles, self.run.seed, self.system.domain)

    def _expected(self, values: np.ndarray) -> np.ndarray | None:
        return min(self.parts, key=lambda part: np.abs(part.local(values)).max())(values)

    def _check(self, values: np.ndarray) -> tuple[np.ndarray, Check]:
        self.operator.values = values
        z, sizes, evidence = self.frozen.check(self._expected(values), self.accuracy)
        return z, Check(values, sizes, evidence)

    def _trial(self, values: np.ndarray) -> np.ndarray:
        self.operator.values = values
        return self.frozen.solve(self._expected(values), self.accuracy)

    def _fresh(self) -> tuple[np.ndarray, np.ndarray]:
        """Values for the verifier, the random ones first; and values for the interpolation alone."""
        uniform, count = self.random.uniform, self.count
        corners = self.corners * uniform(0.97, LAST_NODE, self.corners.shape)
        checks = self.whole.values(np.vstack([uniform(-1, 1, (CHECKS, count)), corners]))
        features = self.random.permutation(self.features)[:MOST_BOXES]
        boxes = [*[self.whole.box] * TRIALS, *(part.box for part in self.parts), *features]
        return checks, uniform(*np.moveaxis(np.array(boxes), -1, 0))

    def verify(self, accuracy: float) -> Evidence:
        """At fresh values: the distance to a direct solution, plus that one's to the verifier's."""
        function, (checked, tried) = self.function, self._fresh()
        assert function
        solutions, checks = zip(*map(self._check, checked), strict=True)
        if lost := [check for check in checks if not check.evidence.errors]:
            raise Stop("no root", self.operator.place(lost[0].values))
        rule, squares = everywhere(self.operator.system, self.frozen.tiled(solutions[0])), []
        for values, z in zip([*checked, *tried], [*solutions, *map(self._trial, tried)], strict=True):
            direct = self.frozen.tiled(z)
            pairs = zip(sliced(function, values).tiles, direct.tiles, strict=True)
            gap = replace(direct, tiles=[replace(ours, c=ours.c - theirs.c) for ours, theirs in pairs])
            squares.append(np.average(gap.derivatives(rule.points, [()])[:, 0] ** 2, 0, rule.weights))
        # The corners count as much as any other value, though they are a small part of the box.
        sizes = np.median([check.sizes for check in checks[:CHECKS]], axis=0)
        unfinished = [part.tail for part in self.parts if part.wanted(self.threshold)]
        between = by_field(self.system, np.mean(squares, axis=0), sizes, 1.0, max(unfinished, default=0.0))
        within = np.array(
            [
                [
                    one.evidence.errors[f.name] * (one.sizes / sizes)[f.components[0]]
                    for f in self.system.fields
                ]
                for one in checks
            ]
        )
        patches = dict(zip(between, np.sqrt(np.mean(within**2, axis=0)).tolist(), strict=True))
        errors = {name: between[name] + patches[name] for name in between}
        worst = max(errors, key=errors.__getitem__)
        self.short = {
            "patches": patches[worst] > 0.4 * errors[worst],
            "nodes": between[worst] > 0.2 * errors[worst],
        }
        places = np.vstack([checked, tried])
        where = self.operator.place(places[np.argmax(np.array(squares) @ sizes**-2.0)])
        if self.short["patches"]:
            where = self._place(checks[int(within.max(axis=1).argmax())])
        doubts = [replace(one.evidence.doubt, where=self._place(one)) for one in checks if one.evidence.doubt]
        doubts += [self.pole.diagnosis(worst)] if self.pole else []
        reference = Corrected(function, self.whole, checks, self._for_report)
        return Evidence(
            errors, self.unknowns, reference=reference, doubt=next(iter(doubts), None), where=where
        )

    def _place(self, check: Check) -> str:
        return f"{check.evidence.where}, and {self.operator.place(check.values)}"

    def _for_report(self, values: np.ndarray) -> Check | None:
        try:
            with np.errstate(all="ignore"):
                check = self._check(values)[1]
        except (OutOfTime, Stop, MemoryError):
            return None
        return check if check.evidence.reference else None


def _around(whole: Interpolant, features: np.ndarray) -> list[Interpolant]:
    """Boxes small enough that their first nodes see the features in them."""
    done: list[Interpolant] = []
    waiting = [whole]
    while waiting and len(done) + len(waiting) < MOST_BOXES:
        part = waiting.pop(0)
        meets = ((features[..., 0] < part.box[:, 1]) & (features[..., 1] > part.box[:, 0])).all(axis=1)
        excess = np.ptp(part.box, axis=1) / np.ptp(features[meets], axis=2).min(axis=0, initial=np.inf)
        if excess.max() > 2.01:
            waiting += part.halves(int(excess.argmax()))
        else:
            done.append(part)
    return done + waiting
