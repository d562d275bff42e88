"""Problems that are solved all at once: solve, see where the network is rough, grow it there, and repeat."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np

from ritzdsl.runtime.outcome import Value
from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.comparison import Difference, by_field, remainder, unseen
from ritzdsl.runtime.patches.discrete import Discrete, Unsuited
from ritzdsl.runtime.patches.least_squares import LeastSquares
from ritzdsl.runtime.patches.method import Method, values_on
from ritzdsl.runtime.patches.newton import ROOTED, Newton, Root
from ritzdsl.runtime.patches.operator import State
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import TEAR, Roughness
from ritzdsl.runtime.patches.scales import Moments
from ritzdsl.runtime.patches.starts import starts
from ritzdsl.runtime.patches.stops import Stop, place
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.verdict import Evidence

FAILURES = 4  # networks on which Newton's method may fail before it is given up


@dataclass(frozen=True)
class Solved:
    discrete: Discrete
    z: np.ndarray  # (modes, size)
    error: float  # what the iteration left
    sizes: np.ndarray
    function: Tiled
    roughness: Roughness
    sound: bool  # no condition was left out for want of a slope
    amplification: float = field(default=1.0, kw_only=True)
    saddle: bool = field(default=False, kw_only=True)  # of an energy that was to be minimised

    @staticmethod
    def of(discrete: Discrete, z: np.ndarray, error: float, sizes: np.ndarray) -> "Solved":
        space = discrete.space
        gaps = discrete.gaps(State(space, z[None]))
        roughness, sound = Roughness.of(space, z, sizes, gaps), bool(np.isfinite(gaps).all())
        return Solved(discrete, z, error, sizes, space.function(z), roughness, sound)

    @property
    def scalars(self) -> np.ndarray:
        return self.discrete.space.scalars(self.z[0])

    @property
    def rooted(self) -> bool:
        return self.error < ROOTED and self.sound


class Steady:
    def __init__(self, method: Method, refiner: Refiner) -> None:
        self.method, self.refiner, self.run = method, refiner, method.run
        self.system, self.region = method.operator.system, method.operator.region
        self.unknowns = np.array([unknown.guess for unknown in self.system.unknowns], float)
        self.cells: list[Cell] = refiner.start()
        self.latest: Solved | None = None
        self.verifier: Method | None = None

    @property
    def function(self) -> Tiled | None:
        return self.latest.function if self.latest else None

    @property
    def reached(self) -> float:
        return (
            self.latest.roughness.total + self.latest.error if self.latest and self.latest.rooted else np.inf
        )

    def fit(self, aim: float) -> None:
        """Grow the network until its roughness is under `aim`."""
        failures, record = 0, (np.inf, 0, 0)
        if self.latest and self.latest.roughness.total > aim:
            self.cells = self.refiner.grown(self.latest.roughness, aim)
        while True:
            self.method.patient = self.latest is None and len(self.cells) <= 16
            began = self.run.seconds
            self.latest = solved = self.solve(self.method, self.cells, 1e-2 * aim, self.latest)
            self.method.patient = False
            self.unknowns = solved.scalars[: len(self.unknowns)].copy()
            total, weights = solved.roughness.total, solved.discrete.space.weights
            self.run.record("growing the network" if solved.rooted else "looking for a solution", weights)
            if solved.rooted and total <= aim:
                return
            where = place(self.system, self.region.axes, solved.roughness.centre)
            if solved.rooted and self.run.remaining < 3.5 * (self.run.seconds - began):
                raise Stop("too slow", where)  # while there is still time to verify this one
            if solved.rooted:
                self.cells = self.refiner.grown(solved.roughness, 0.7 * aim)
            elif (failures := failures + 1) < FAILURES:
                self.cells = (
                    self.refiner.grown(solved.roughness, 0.1 * total)
                    if 0 < total < 1e3
                    else [cell.resized(size + 3 for size in cell.sizes) for cell in self.cells]
                )
            else:
                raise Stop("no root")
            record = (total, weights, 0) if total < 0.7 * record[0] else (*record[:2], record[2] + 1)
            at_rounding = total < 1e-9 and record[2] >= 2
            if at_rounding or (record[2] >= 8 and weights > 4 * record[1]) or record[2] >= 20:
                raise Stop("stalled", where)

    def solve(self, method: Method, cells: list[Cell], accuracy: float, earlier: Solved | None) -> Solved:
        discrete = method(cells)
        space, scalars = discrete.space, np.zeros(method.ledger.size)
        if earlier:
            live = len(method.operator.live)
            scalars[:live] = earlier.scalars[:live]
        scalars[: len(self.unknowns)] = self.unknowns
        newton = Newton(discrete, max(accuracy, 1e-14))
        source = earlier.function if earlier and earlier.rooted else self.run.start
        given = [method.fitted(space, values_on(space, source), scalars)[0]] if source else []
        if method is self.method:
            # Every start is tried on the first network, which is cheap; a larger one gets the likeliest two.
            vectors = islice(chain(given, starts(method, discrete, scalars)), 2 if earlier else None)
            root = self._root(newton, vectors)
        else:
            root = newton.solve(given[0])
        downhill = None
        for tries_left in (3, 2, 1, 0) if method.objective == "ritz" else ():
            downhill = newton.downhill(root) if root.error < ROOTED else None
            if downhill is None or not tries_left:
                break
            root = newton.solve(newton.relax(root.z + downhill))
        sizes = root.linearised.scales.sizes(Moments.of(space, root.z[None]))
        solved = replace(Solved.of(discrete, root.z[None], root.error, sizes), saddle=downhill is not None)
        return replace(solved, amplification=newton.amplification(root)) if method.structure else solved

    def _root(self, newton: Newton, vectors: Iterator[np.ndarray]) -> Root:
        """From each start in turn: directly, and then by way of pseudo-time."""
        best = None
        for count, z in enumerate(vectors):
            for relaxed in (False, True)[: 1 + (count < 3 and self.method.structure is not None)]:
                root = newton.solve(newton.relax(z) if relaxed else z)
                best = root if best is None or root.error < best.error else best
                if root.error < ROOTED or self.run.remaining <= 0:
                    return best
        assert best
        return best

    def replay(self, unknowns: np.ndarray) -> Tiled | None:
        """The solution for other values of the unknowns, on the same patches."""
        assert self.latest
        space, z = self.latest.discrete.space, self.latest.z[0].copy()
        space.scalars(z)[: len(unknowns)] = unknowns
        root = Newton(self.latest.discrete, 1e-13).solve(z)
        return space.function(root.z[None]) if root.error < ROOTED else None

    def reference(self, accuracy: float) -> Solved:
        assert self.latest
        cells = self.refiner.stricter(self.latest.roughness)
        self.verifier = self.verifier or self.method.verifier
        try:
            return self.solve(self.verifier, cells, accuracy, self.latest)
        except MemoryError:
            cells = self.refiner.stricter(self.latest.roughness, graded=False)
            return self.solve(self.verifier, cells, accuracy, self.latest)
        except Unsuited:
            self.verifier = self.method.by_least_squares(None)
            return self.solve(self.verifier, cells, accuracy, self.latest)

    def verify(self, accuracy: float) -> Evidence:
        ours = self.latest
        if not (ours and ours.rooted):
            return Evidence(unknowns=self.unknowns)
        theirs = self.reference(accuracy)
        space, count = theirs.discrete.space, len(self.unknowns)
        difference = values_on(space, ours.function) - space.jets(space.interior, theirs.z)[0, ..., 0]
        evidence = self.evidence(ours, theirs, difference[None])
        # Where a finer patch hardly lowers the tail, many small changes may add up to a large one.
        beyond = self._beyond(theirs, accuracy) if theirs.roughness.peak > 0.45 * ours.roughness.peak else 0.0
        evidence = replace(evidence, errors={name: error + beyond for name, error in evidence.errors.items()})
        if self.method.objective == "ritz" and ours.saddle:
            evidence = replace(evidence, doubt=Stop("saddle").diagnosis(self.system.fields[0].name))
        factor = remainder(ours.roughness.total, theirs.roughness.total)
        values = {
            unknown.name: Value(float(value), float(factor * abs(value - other)))
            for unknown, value, other in zip(self.system.unknowns, ours.scalars, theirs.scalars, strict=False)
            if unknown.shown
        }
        return replace(
            evidence, values=values, unknowns=self.unknowns, reference_unknowns=theirs.scalars[:count]
        )

    def _beyond(self, theirs: Solved, accuracy: float) -> float:
        """What grading for ever toward the strongest singular points would change, from two more levels."""
        assert self.verifier
        changes: list[float] = []
        for _ in range(2):
            if not theirs.rooted:
                return np.inf
            cells = self.refiner.deeper(theirs.roughness)
            if len(cells) == len(theirs.discrete.space.cells):
                return sum(changes)
            finer = self.solve(self.verifier, cells, accuracy, theirs)
            space = finer.discrete.space
            change = values_on(space, theirs.function) - space.jets(space.interior, finer.z)[0, ..., 0]
            squares = Difference.of(space, change[None], finer.sizes, np.ones(1)).squares
            changes.append(float(np.sqrt(squares @ finer.sizes**-2.0)))
            theirs = finer
        return changes[0] / (1 - min(changes[1] / (changes[0] + 1e-300), 0.999))

    def evidence(self, ours: Solved, theirs: Solved, difference: np.ndarray) -> Evidence:
        """For the difference (modes, the verifier's interior points, components); the worst mode counts."""
        found = [
            Difference.of(theirs.discrete.space, mode[None], theirs.sizes, np.ones(1)) for mode in difference
        ]
        factor = remainder(ours.roughness.total, theirs.roughness.total)
        floor = unseen(theirs.roughness) + theirs.error
        errors = by_field(
            self.system, np.max([d.squares for d in found], axis=0), theirs.sizes, factor, floor
        )
        where = place(self.system, self.region.axes, max(found, key=lambda d: d.peak).centre)
        reason = _doubt(ours, theirs)
        if isinstance(theirs.discrete, LeastSquares):
            imbalance = theirs.discrete.imbalance(State(theirs.discrete.space, theirs.z[None, :1]))
            errors = {name: max(error, 0.01 * imbalance) for name, error in errors.items()}
        doubt = Stop(reason, where).diagnosis(max(errors, key=errors.__getitem__)) if reason else None
        return Evidence(errors, reference=theirs.function, doubt=doubt, where=where)


def _doubt(ours: Solved, theirs: Solved) -> str | None:
    """Why the two solutions might agree and both be wrong."""
    if not theirs.rooted:
        return "no root" if theirs.sound else "unmet"
    if theirs.roughness.tear > TEAR:
        return "shock"
    # A mode that the equations hold only as firmly as the discretisation does is not held at all.
    low, high = sorted((ours.amplification, theirs.amplification))
    comparable = not isinstance(ours.discrete, LeastSquares)
    return "singular" if high > 1e13 or (comparable and high > max(1e5, 3 * low)) else None
