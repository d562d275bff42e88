"""Solving the equations for trial values of the unknowns, and the slopes of the solution by them."""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.outcome import Run
from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.discrete import Unsuited
from ritzdsl.runtime.patches.inverse.filled import Filled
from ritzdsl.runtime.patches.inverse.readings import Readings
from ritzdsl.runtime.patches.marching import March
from ritzdsl.runtime.patches.method import Method, OutOfTime
from ritzdsl.runtime.patches.operator import Operator, State
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.steady import Steady
from ritzdsl.runtime.patches.stops import Stop
from ritzdsl.runtime.patches.tiles import Tiled


class Spent(Exception):
    """A trial has used up its ration of work."""


class Rationed(Method):
    """Counts its work, so that a wild trial is dropped at the same point on any machine."""

    work, ration = 0, math.inf

    def tick(self) -> None:
        self.work += 1
        if self.work > self.ration:
            raise Spent
        super().tick()


@dataclass(frozen=True)
class Resolving(Refiner):
    """Leaves enough units to feel every term of a series, however smooth the solution itself is."""

    degree: int = 0

    @cached_property
    def fewest(self) -> int:
        return max(super().fewest, min(self.degree, 12) * self.region.marching)

    def start(self) -> list[Cell]:
        return [
            cell.resized(np.maximum(cell.sizes, 4 + self.degree * np.sqrt(cell.widths / self.region.extent)))
            for cell in super().start()
        ]


class Quiet(Run):
    """A run's clock and settings, with the progress of its many trials kept out of the history."""

    def __init__(self, run: Run, restarts: bool) -> None:
        super().__init__(run.tolerance, run.time_limit, run.seed, run.start if restarts else None)
        self._run, self.interrupted = run, run.interrupted

    @property
    def seconds(self) -> float:
        return self._run.seconds

    def record(self, *step: object, **figures: object) -> None:
        pass


@dataclass(frozen=True, eq=False)
class Trial:
    unknowns: np.ndarray
    aim: float
    solver: Steady | March
    function: Tiled
    samples: np.ndarray  # (points, components)
    residual: np.ndarray
    work: int
    trouble: Stop | None  # why it is rougher than the aim

    @property
    def weights(self) -> int:
        return sum(tile.c.size for tile in self.function.tiles)

    @property
    def misfit(self) -> float:
        return float(np.linalg.norm(self.residual))


@dataclass(frozen=True, eq=False)
class Slopes:
    unknowns: np.ndarray  # where they were taken
    data: np.ndarray  # (readings, unknowns)
    probes: np.ndarray  # (unknowns, probes, components)
    noise: float  # a misfit that is lost in their error, for a typical change of the unknowns


class Trials:
    def __init__(
        self, filled: Filled, readings: Readings, run: Run, objective: str, features: np.ndarray
    ) -> None:
        self.filled, self.readings, self.run = filled, readings, run
        operator = Operator(filled.system, filled.system.time is not None and objective != "residual")
        self.method = Rationed(operator, objective, run.seed, Quiet(run, restarts=not filled.fields))
        degree = max(
            (series.degree for series in filled.series if set(series.axes) & set(operator.region.axes)),
            default=0,
        )
        self.refiner = Resolving(operator.region, 1.0, int(operator.orders[..., 1].max()), features, degree)
        self.best: Trial | None = None
        self.failure: Stop | None = None  # of the first trial that failed

    def solve(
        self, unknowns: np.ndarray, aim: float, near: Trial | None = None, ration: float = math.inf
    ) -> Trial | None:
        """None where the equations have no solution that the ration of work finds."""
        if self.best and self.run.remaining <= 0:
            raise OutOfTime
        if not np.isfinite(unknowns).all():
            return None
        if near and near.aim == aim and isinstance(near.solver, Steady):
            solver: March | Steady = copy(near.solver)
        else:
            kind = March if self.method.operator.region.marching else Steady
            solver = kind(self.method, replace(self.refiner, aim=aim))
        solver.unknowns, trouble = unknowns.copy(), None
        self.method.work, self.method.ration = 0, ration
        try:
            solver.fit(aim)
        except Stop as stop:
            self.failure, trouble = self.failure or stop, stop
            if stop.reason in ("no root", "blow-up"):
                return None
        except (Spent, np.linalg.LinAlgError):
            return None
        except (Unsuited, MemoryError):
            if self.best is None or math.isinf(ration):
                raise
            return None
        finally:
            self.method.ration, self.method.patient = math.inf, False
        assert solver.function
        samples = self.sample(solver.function, unknowns[None])[0]
        residual = self.readings.residual(samples)
        if not np.isfinite(residual @ residual):
            return None
        trial = Trial(unknowns, aim, solver, solver.function, samples, residual, self.method.work, trouble)
        if self.best is None or trial.misfit < self.best.misfit:
            self.best = trial
        return trial

    def sample(self, function: Evaluable, unknowns: np.ndarray) -> np.ndarray:
        """(batch, points, components), for a batch of unknowns and as many sets of outputs."""
        points = self.readings.points
        return self.filled.sample(function.derivatives(points, [()])[:, 0], points, unknowns)

    def slopes(self, trial: Trial, typical: np.ndarray, central: bool) -> Slopes | None:
        if isinstance(trial.solver, Steady):
            samples, noise = self.sample(_tangents(trial.solver), np.eye(len(typical))), 1e-10
        else:
            accuracy = max(1e-4 * trial.aim, 1e-14)
            step = accuracy ** (1 / (2 + central))
            samples, noise = self._differences(trial, step * typical, central), accuracy / step
        if not np.isfinite(samples).all():
            return None
        return Slopes(
            trial.unknowns, self.readings.measured(samples).T, samples[:, self.readings.count :], noise
        )

    def _differences(self, trial: Trial, steps: np.ndarray, central: bool) -> np.ndarray:
        """On the trial's own slabs and patches, so that the change in the solution is smooth."""

        def replayed(shift: np.ndarray) -> np.ndarray:
            unknowns = trial.unknowns + shift
            function = trial.solver.replay(unknowns)
            return self.sample(function, unknowns[None])[0] if function else np.nan * trial.samples

        ahead = np.array([replayed(shift) for shift in np.diag(steps)])
        behind = np.array([replayed(-shift) for shift in (np.diag(steps) if central else [0 * steps])])
        return (ahead - behind) / ((1 + central) * steps[:, None, None])


def _tangents(solver: Steady) -> Tiled:
    """The derivatives by every unknown: each is the response to a unit in the row that holds it fixed."""
    assert solver.latest
    discrete, count = solver.latest.discrete, len(solver.unknowns)
    linearised = discrete.linearise(State(discrete.space, solver.latest.z[None]))
    units = np.zeros((count, discrete.space.size))
    discrete.space.scalars(units)[:, :count] = np.eye(count)
    return discrete.space.function(discrete.factor(linearised.terms).solve(units.T[None])[0].T)
