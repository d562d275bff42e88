"""Whole functions from data: first the constants that fit best, then series of growing degree.

No data determine every degree. A function's error is what they leave open of a series whose weights fall no
faster than those of an ordinary smooth function, together with the verifier's step.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Run
from ritzdsl.runtime.patches.inverse.descent import LEAST_RATION
from ritzdsl.runtime.patches.inverse.gaps import Gap
from ritzdsl.runtime.patches.inverse.numbers import NumberFit, Uncertainty
from ritzdsl.runtime.patches.inverse.smoothing import Prior, Smoothing
from ritzdsl.runtime.patches.inverse.trials import Slopes, Trial
from ritzdsl.runtime.patches.stops import Stop
from ritzdsl.runtime.system import System
from ritzdsl.runtime.verdict import Evidence

MOST_DEGREES = (0, 28, 14, 7, 5)  # by the number of axes
CAUTIOUS = Prior(ratio=0.35, amplitude=0.3, noise=0.0)  # the smoothest that an error estimate may assume
SHARPER = 1e-3  # the solutions' aim, relative to the functions': fitting amplifies their error
ROUGH = 1e-3  # the aim while the functions are constants
MAX_STEPS = 40


class FunctionFit(NumberFit):
    def __init__(
        self, system: System, gaps: Sequence[Gap], run: Run, objective: str, features: np.ndarray
    ) -> None:
        super().__init__(system, gaps, run, objective, features)
        self.tolerance = run.tolerance or DEFAULT_TOLERANCE
        self.degree = 0  # while it is 0, nothing is known of how the functions vary
        self.least = np.zeros(0)  # for each series, the size that it has if it is near zero
        self.slopes: Slopes | None = None
        self.errors: list[float] = []  # one for each verification
        self.noisy = False  # the data's noise far outweighs the solutions' error

    @property
    def reached(self) -> float:
        return super().reached / SHARPER

    def _fit(self, aim: float) -> None:
        finest = max(SHARPER * aim, 1e-12)
        if self.trial is None:
            self.trial = self._first()
            self._grow(math.ceil(math.log(min(self.tolerance, 0.1) / 100) / math.log(CAUTIOUS.ratio)))
        self._descend(0.3 * aim, finest)
        while self._is_too_short() and self._grow(self.degree + max(4, self.degree // 2)):
            self._descend(0.3 * aim, finest)

    def _first(self) -> Trial:
        """The best constants; but a stated guess is taken as it is."""
        if any(j in self.system.guesses for j in self.trials.filled.fields):
            self.descent.guess = self._with_guesses(self.descent.guess)
            trial = self._at(ROUGH, self.descent.guess)
        else:
            trial = self._searched(ROUGH, thorough=False)
        self.descent.tangent(trial, central=False)
        self.least = self.descent.least
        return trial

    def _with_guesses(self, unknowns: np.ndarray) -> np.ndarray:
        system, points, unknowns = self.system, self.readings.points[self.readings.count :], unknowns.copy()
        scalars = np.pad(self.unknowns, (0, len(system.functionals)))
        for j, series in self.trials.filled.fields.items():
            if j in system.guesses:
                values = Kernel(system, [system.guesses[j]], ())(points, 0.0, 0.0, scalars)[0][:, 0]
                shrink = 0.5**series.degrees
                unknowns[series.places] = (
                    shrink * np.linalg.lstsq(series.terms(points.T) * shrink, values, 1e-5)[0]
                )
        return unknowns

    def _grow(self, degree: int) -> bool:
        assert self.trial
        earlier, degrees = self.trials.filled, [min(degree, MOST_DEGREES[len(gap.axes)]) for gap in self.gaps]
        if degrees == [series.degree for series in earlier.series]:
            return False
        trials = self._trials(degrees)
        unknowns = trials.filled.carried(earlier, self.trial.unknowns)
        before, self.trials = self.trials, trials
        try:
            self.trial = self._at(self.trial.aim, unknowns if self.degree else self._with_guesses(unknowns))
        except BaseException:
            self.trials = before
            raise
        self.degree, self.slopes = degree, None
        return True

    @property
    def _degrees(self) -> np.ndarray:
        plain = np.zeros(len(self.system.unknowns), int)
        return np.concatenate([plain, *(series.degrees for series in self.trials.filled.series)])

    def _typical(self, unknowns: np.ndarray) -> np.ndarray:
        """An unknown's own size, and for a weight its whole series'."""
        owners = np.cumsum(self._degrees == 0) - 1
        return np.maximum(np.sqrt(np.bincount(owners, unknowns**2)), self.least)[owners]

    def _smoothing(self, trial: Trial) -> Smoothing | None:
        typical = self._typical(trial.unknowns)
        if self.slopes is None or np.linalg.norm((trial.unknowns - self.slopes.unknowns) / typical) > 3e-3:
            self.slopes = self.trials.slopes(trial, typical, central=False)
        return Smoothing(self.slopes.data, typical, self._degrees) if self.slopes else None

    def _descend(self, accuracy: float, finest: float) -> None:
        """The solutions are kept sharper than the misfit, and in the end as sharp as `finest`."""
        assert self.trial
        caution: float | None = 0.1
        for _ in range(MAX_STEPS):
            trial = self.trial
            aim = max(finest, (3e-3 if caution else 1e-4) * min(trial.misfit, 1 if caution else trial.aim))
            if aim < 0.2 * trial.aim or (aim == finest < trial.aim):
                self.trial, self.slopes = self._at(aim, trial.unknowns), None
            elif caution is None:
                return
            self.run.record("fitting the data", self.trial.weights, None, self.trial.misfit)
            caution = self._step(self.trial, accuracy, caution or 0.01)

    def _step(self, trial: Trial, accuracy: float, caution: float) -> float | None:
        """A share `caution` of the residual counts as noise. Gives the next step's share, if any."""
        if (smoothing := self._smoothing(trial)) is None:
            return None
        least_noise = max(caution * trial.misfit / math.sqrt(self.readings.count), 1e-3 * trial.aim)
        prior = smoothing.likeliest(trial.unknowns, trial.residual, least_noise)
        step, scatter = smoothing.posterior(prior, trial.unknowns, trial.residual)
        length, blur = (float(np.linalg.norm(part / smoothing.typical)) for part in (step, scatter))
        if length < max(accuracy, 0.1 * blur) and (
            prior.noise > least_noise or trial.misfit < 0.1 * trial.aim
        ):
            return None
        cost = trial.misfit**2 + smoothing.penalty(prior, trial.unknowns)
        for share in min(1, 1 / length) * 0.3 ** np.arange(5 if trial.misfit > trial.aim else 1):
            found = self.trials.solve(
                trial.unknowns + share * step, trial.aim, trial, max(LEAST_RATION, 20 * trial.work)
            )
            if found and found.misfit**2 + smoothing.penalty(prior, found.unknowns) < cost:
                self.trial = found
                return max(0.3 * caution, 1e-3) if share == 1 else min(3 * caution, 0.5)
        return None

    def _left_out(self, trial: Trial, smoothing: Smoothing, least: np.ndarray | float = 0.0) -> np.ndarray:
        """What lies past each series, placed on its two highest degrees: as much again as those hold, and
        as much as it would take to explain a residual that is too smooth to be noise."""
        found = np.zeros(len(trial.unknowns))
        unexplained = max(trial.misfit - trial.aim, 0) * self.readings.is_smooth(trial.residual)
        for gap, series in zip(self.gaps, self.trials.filled.series, strict=True):
            tail = series.first + np.flatnonzero(series.degrees > max(0, series.degree - 2))
            found[tail] = (np.abs(trial.unknowns) + least)[tail]
            if gap.where == "everywhere" and (gains := smoothing.gains[tail]).any():
                found[tail] += unexplained / np.median(gains[gains > 0]) / math.sqrt(len(tail))
        return found

    def _is_too_short(self) -> bool:
        assert self.trial
        if (smoothing := self._smoothing(self.trial)) is None:
            return False
        return bool(
            np.linalg.norm(self._left_out(self.trial, smoothing) / smoothing.typical) > 0.05 * self.tolerance
        )

    def _uncertainty(self, trial: Trial, residual: np.ndarray, numerical: float) -> Uncertainty | None:
        if not self.degree or (smoothing := self._smoothing(trial)) is None or self.slopes is None:
            return None
        fitted = smoothing.likeliest(trial.unknowns, residual, numerical)
        prior = Prior(
            max(fitted.ratio, CAUTIOUS.ratio), max(fitted.amplitude, CAUTIOUS.amplitude), fitted.noise
        )
        step, scatter = smoothing.posterior(prior, trial.unknowns, residual)
        beyond = self._left_out(trial, smoothing, prior.ratio * smoothing.widths(prior))
        scatter = np.vstack([scatter, np.diag(beyond)[beyond > 0]])
        self.noisy = fitted.noise > 10 * numerical
        return Uncertainty(
            step, scatter, np.linalg.norm(scatter, axis=0), np.abs(trial.unknowns), self.slopes
        )

    def verify(self, accuracy: float) -> Evidence:
        """Where sharper solutions cannot help, it is the data that fall short."""
        evidence = super().verify(accuracy)
        self.errors.append(evidence.error)
        stuck = self.noisy or (len(self.errors) > 1 and self.errors[-1] > 0.5 * self.errors[-2])
        if stuck and evidence.errors and not evidence.doubt and not evidence.shows(self.tolerance):
            errors = evidence.relative_errors
            self.final = Stop("underdetermined", field=max(errors, key=errors.__getitem__))
        return replace(evidence, doubt=self._doubt() or evidence.doubt)
