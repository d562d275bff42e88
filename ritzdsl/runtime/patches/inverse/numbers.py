"""Unknown numbers from data. The equations hold in every trial, and only the data are fitted.

The verifier's solution has a residual at the data too. The Gauss-Newton step for that residual is the
distance to the true best fit: it holds the network's error and the descent's alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.outcome import Diagnosis, Run, Value
from ritzdsl.runtime.patches.inverse.descent import Descent, Tangent, relative_to
from ritzdsl.runtime.patches.inverse.filled import Filled
from ritzdsl.runtime.patches.inverse.gaps import Gap
from ritzdsl.runtime.patches.inverse.readings import Readings
from ritzdsl.runtime.patches.inverse.search import Search
from ritzdsl.runtime.patches.inverse.trials import Slopes, Trial, Trials
from ritzdsl.runtime.patches.method import OutOfTime
from ritzdsl.runtime.patches.stops import Stop
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.system import System
from ritzdsl.runtime.verdict import Evidence

COARSE = 3e-4  # the aim while searching
HIDDEN = 0.3  # the verifier's own error at the data, as a share of its difference from the network


@dataclass(frozen=True)
class Uncertainty:
    """Of the unknowns: the step to the best fit, and independent errors (count, unknowns) around that."""

    step: np.ndarray
    scatter: np.ndarray
    standard_errors: np.ndarray | None
    sizes: np.ndarray
    slopes: Slopes
    doubt: Stop | None = None


class NumberFit:
    def __init__(
        self, system: System, gaps: Sequence[Gap], run: Run, objective: str, features: np.ndarray
    ) -> None:
        self.system, self.gaps, self.run, self.objective, self.features = (
            system,
            gaps,
            run,
            objective,
            features,
        )
        self.readings = Readings(system)
        self.trials = self._trials([0] * len(gaps))
        guess = [unknown.guess for unknown in system.unknowns] + [self._first_level(gap) for gap in gaps]
        self.descent = Descent(self.trials, np.array(guess, float))
        self.unknowns = self.descent.guess[: len(system.unknowns)]
        self.function: Tiled | None = None
        self.trial: Trial | None = None
        self.tangent: Tangent | None = None
        self.final: Stop | None = None
        self._compared: Trial | None = None

    def _trials(self, degrees: Sequence[int]) -> Trials:
        return Trials(
            Filled(self.system, self.gaps, degrees), self.readings, self.run, self.objective, self.features
        )

    def _first_level(self, gap: Gap) -> float:
        """What the readings of it suggest, the earliest for an initial value; otherwise 1, or a rate of 0."""
        own = np.flatnonzero(self.readings.components == gap.jet.component)
        if gap.jet.axes or not len(own):
            return float(not gap.jet.axes)
        if gap.where == "first":
            times = self.readings.points[own, self.system.dimension]
            own = own[times == times.min()]
        return float(self.readings.values[own].mean())

    @property
    def reached(self) -> float:
        """The roughness says nothing of the error until the unknowns have been checked."""
        return self.trial.solver.reached if self.trial and self.trial is self._compared else np.inf

    def fit(self, aim: float) -> None:
        if self.final:
            raise self.final
        try:
            self._check_constraints()
            self._fit(aim)
        finally:
            self._publish(self.trial or self.trials.best, aim)
        if self.trial and self.trial.trouble:
            raise self.trial.trouble

    def _check_constraints(self) -> None:
        """Each must act on a field that is solved for, since the trials set everything else."""
        system, operator = self.trials.filled.system, self.trials.method.operator
        for constraint in system.constraints:
            read = [index - len(system.unknowns) for index in operator.scalars_of([constraint])]
            if not operator.jets_of(system.functionals[k].integrand for k in read if k >= 0):
                raise Stop("tied")

    def _fit(self, aim: float) -> None:
        start = self._at(aim, (self.trial or self._searched(max(aim, COARSE), thorough=True)).unknowns)
        self.trial, self.tangent = start, None
        if len(start.unknowns):
            self.trial, self.tangent = self.descent.descend(start, 0.2 * aim, final=True)

    def _searched(self, aim: float, thorough: bool) -> Trial:
        guess = self.descent.guess
        roaming = np.array(
            [True] * len(self.system.unknowns) + [gap.where == "everywhere" for gap in self.gaps]
        )
        found = (
            Search(self.descent, aim, roaming).best(thorough) if len(guess) else self.trials.solve(guess, aim)
        )
        if found is None:
            raise self.trials.failure or Stop("no root")
        return found

    def _at(self, aim: float, unknowns: np.ndarray) -> Trial:
        trial = self.trials.solve(unknowns, aim)
        if trial is None:
            raise self.trials.failure or Stop("no root")
        return trial

    def _publish(self, trial: Trial | None, aim: float) -> None:
        if trial:
            self.function = self.trials.filled.completed(
                trial.function, trial.unknowns, self.run.seed, 1e-2 * aim
            )
            self.unknowns = trial.unknowns[: len(self.system.unknowns)]
        elif self.function is None:
            box = self.system.bounds
            nothing = Tile(box, box, 0, np.full((1,) * len(box) + (self.system.component_count,), np.nan))
            self.function = Tiled.seeded([nothing], self.run.seed, self.system.domain)

    def verify(self, accuracy: float) -> Evidence:
        unknowns = zip(self.system.unknowns, self.unknowns.tolist(), strict=True)
        unchecked = Evidence(
            unknowns=self.unknowns, values={u.name: Value(x) for u, x in unknowns if u.shown}
        )
        try:
            return self._checked(self.trial, unchecked) if self.trial else unchecked
        except OutOfTime:
            return unchecked

    def _checked(self, trial: Trial, unchecked: Evidence) -> Evidence:
        readings, forward = self.readings, trial.solver.verify(1e-2 * trial.aim)
        if forward.reference is None:
            return unchecked
        theirs = self.trials.sample(forward.reference, trial.unknowns[None])[0]
        numerical = float(np.linalg.norm(readings.measured(theirs - trial.samples))) + 1e-15
        if not len(trial.unknowns):
            matched = trial.misfit < 10 * (numerical + forward.error) or readings.is_noise(trial.residual)
            self.final = None if matched else Stop("nothing to fit")
            return replace(forward, doubt=self._doubt() or forward.doubt)
        found = self._uncertainty(trial, readings.residual(theirs), numerical)
        if found is None:
            return replace(unchecked, doubt=Stop("no fit").diagnosis(self._name(0)))

        self._compared = trial
        poor = readings.is_poor(trial.residual) and not found.doubt
        self.final = Stop("poor fit", field=self._name(0)) if poor else found.doubt
        shifts = np.vstack([1.5 * found.step, found.scatter])
        errors, values, sizes = np.linalg.norm(shifts, axis=0), dict(unchecked.values), {}
        for k, unknown in enumerate(self.system.unknowns):
            if unknown.shown and not found.doubt:
                standard = None if found.standard_errors is None else float(found.standard_errors[k])
                values[unknown.name] = Value(float(trial.unknowns[k]), float(errors[k]), standard)
                sizes[unknown.name] = float(found.sizes[k])
        off = trial.unknowns + found.step + found.scatter.sum(axis=0)
        return replace(
            forward,
            errors=self._field_errors(forward, theirs, np.tensordot(shifts, found.slopes.probes, 1)),
            unknowns=self.unknowns,
            values=values,
            sizes=sizes,
            reference=self._moved(trial, forward.reference, off),
            reference_unknowns=off[: len(self.unknowns)],
            doubt=self._doubt() or forward.doubt,
        )

    def _doubt(self) -> Diagnosis | None:
        return self.final.diagnosis(self.system.fields[0].name) if self.final else None

    def _name(self, index: int) -> str:
        """Of an unknown, or of the field whose gap it fills."""
        if index < len(self.system.unknowns):
            return self.system.unknowns[index].name
        gap = self.gaps[sum(series.first <= index for series in self.trials.filled.series) - 1]
        return next(field.name for field in self.system.fields if gap.jet.component in field.components)

    def _uncertainty(self, trial: Trial, residual: np.ndarray, numerical: float) -> Uncertainty | None:
        if (tangent := self.tangent) is None:
            return None
        inverse, count = tangent.inverse, len(trial.unknowns)
        scatter = HIDDEN * numerical * np.linalg.qr(inverse.T).R
        found = Uncertainty(inverse @ residual, scatter, None, relative_to(trial, tangent), tangent.slopes)
        if tangent.unfelt.max() > 1e-3:
            names = dict.fromkeys(self._name(int(k)) for k in np.flatnonzero(tangent.unfelt > 1e-3))
            return replace(found, doubt=Stop("undetermined", field=", ".join(names)))
        if self.readings.count == count:
            return found
        left = residual - tangent.slopes.data @ found.step
        return replace(found, standard_errors=np.sqrt(inverse**2 @ self.readings.variances(left, count)))

    def _field_errors(self, forward: Evidence, theirs: np.ndarray, changes: np.ndarray) -> dict[str, float]:
        """The network's own, and what the unknowns' errors (count, probes, components) add."""
        assert self.function
        probes, errors = self.readings.points[self.readings.count :], {}
        ours, theirs = self.function.derivatives(probes, [()])[:, 0], theirs[self.readings.count :]
        for field in self.system.fields:
            own, error = list(field.components), forward.errors.get(field.name)
            values, change = theirs[:, own], float(np.linalg.norm(changes[..., own]))
            norm, variation = (float(np.linalg.norm(v)) for v in (values, values - values.mean(axis=0)))
            # A fitted field whose variation is lost in its error counts as constant.
            constant = variation <= max(1e-10 * norm, 2 * change * (error is None))
            size = (norm if constant else min(norm, 10 * variation)) + 1e-300
            if self.trials.filled.fields:
                error = max(error or 0.0, float(np.linalg.norm(ours[:, own] - values)) / size)
            errors[field.name] = (error or 0.0) + change / size
        return errors

    def _moved(self, trial: Trial, theirs: Evaluable, unknowns: np.ndarray) -> "Moved | None":
        """For the reports' errors: the verifier's solution, moved as far as the unknowns may be off."""
        moved = trial.solver.replay(unknowns) if self.system.reports else None
        return Moved(self.trials.filled, unknowns, theirs, moved, trial.function) if moved else None


@dataclass(frozen=True)
class Moved:
    """`base + after - before`, with the fitted fields for these unknowns."""

    filled: Filled
    unknowns: np.ndarray
    base: Evaluable
    after: Evaluable
    before: Evaluable

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        base, after, before = (f.derivatives(points, wanted) for f in (self.base, self.after, self.before))
        outputs = (base + after - before).swapaxes(0, 1)
        found = [
            self.filled.sample(o, points, self.unknowns[None], axes)[0]
            for o, axes in zip(outputs, wanted, strict=True)
        ]
        return np.stack(found, axis=1)

    def cells(self) -> np.ndarray:
        return self.base.cells()
