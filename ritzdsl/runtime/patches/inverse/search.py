"""The search for the lowest valley of the misfit, on coarse solutions, from a guess that may be far off."""

from collections.abc import Iterator

import numpy as np

from ritzdsl.runtime.patches.inverse.descent import Descent
from ritzdsl.runtime.patches.inverse.trials import Trial

ACCURACY = 1e-3
DECADES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 20, 23, 26, 29, 32, 36, 40)
NEARBY = 48  # trials within a decade or so of each centre
RESTARTS = 4


class Search:
    def __init__(self, descent: Descent, aim: float, roaming: np.ndarray) -> None:
        """Only the `roaming` unknowns are tried far from their guesses."""
        self.descent, self.trials, self.aim, self.roaming = descent, descent.trials, aim, roaming
        self.guess, self.readings = descent.guess, descent.trials.readings

    def best(self, thorough: bool) -> Trial | None:
        """Starts are tried until the misfit is nothing but noise, or none is left."""
        for start in self._starts(thorough and bool(self.roaming.any())):
            if start:
                self.descent.descend(start, ACCURACY)
            best = self.trials.best
            if best and (best.misfit < 3 * self.aim or self.readings.is_noise(best.residual)):
                break
        return self.trials.best

    def _solve(self, unknowns: np.ndarray) -> Trial | None:
        return self.trials.solve(unknowns, self.aim, ration=self.descent.ration())

    def _starts(self, thorough: bool) -> Iterator[Trial | None]:
        first, in_time = self._solve(self.guess), thorough and self.readings.system.time
        yield first
        if first and in_time:
            yield self._through_time(first)
        scanned = self._scanned(self.guess, first)
        if self.trials.best is None:  # perhaps no trial was wild, and all are costly
            scanned = self.trials.solve(self.guess, self.aim)
        if scanned and scanned is not first:
            yield scanned
            if in_time:
                yield self._through_time(scanned)
        if thorough and (best := self.trials.best):
            if (further := self._scanned(best.unknowns, best)) is not best:
                yield further
            yield from self._scattered([self.trials.best.unknowns, self.guess])

    def _scanned(self, unknowns: np.ndarray, best: Trial | None) -> Trial | None:
        """The best trial as each unknown in turn runs through the powers of ten, and changes its sign."""
        for k in np.flatnonzero(self.roaming):
            centre, unit = (best.unknowns if best else unknowns), np.eye(len(unknowns), dtype=bool)[k]
            value, found = centre[k] or 1.0, [best] if best else []
            for direction in (1, -1):
                found += self._walk(
                    [np.where(unit, value * 10.0 ** (direction * d), centre) for d in DECADES], best
                )
            lowest = min(found, key=lambda trial: trial.misfit, default=None)
            size = lowest.unknowns[k] or 1.0 if lowest else value
            others = [self._solve(np.where(unit, factor * size, centre)) for factor in (-1, 0.3, 3)]
            for trial in filter(None, [lowest, *others]):
                best = trial if best is None or trial.misfit < best.misfit - self.aim else best
        return best

    def _walk(self, path: list[np.ndarray], start: Trial | None) -> list[Trial]:
        """Until trials fail, or get far worse or costlier, or the unknown has no more effect."""
        found, last, failures, felt = [], start, 0, False
        for unknowns in path:
            trial = self._solve(unknowns)
            if trial is None:
                if (failures := failures + 1) > (0 if last else 7):
                    break
                continue
            found.append(trial)
            if last:
                change = np.linalg.norm(trial.residual - last.residual) / min(1, trial.misfit)
                costlier = trial.work > max(2 * last.work, 50) and trial.misfit > 0.9 * last.misfit
                if trial.misfit > max(3 * last.misfit, 10) or costlier or (felt and change < 0.01):
                    break
                felt = felt or change > 0.03
            last = trial
        return found

    def _through_time(self, trial: Trial) -> Trial:
        """Fit the earliest data, then more and more: a wrong rate has had less time to spoil them."""
        times = self.readings.points[: self.readings.count, self.readings.system.dimension]
        for share in (0.06, 0.15, 0.4):
            early = times <= np.quantile(times, share)
            if early.sum() > 2 * len(self.guess):
                trial = self.descent.descend(trial, 1e-2, emphasis=early.astype(float))[0]
        return trial

    def _scattered(self, centres: list[np.ndarray]) -> Iterator[Trial]:
        """The best of a cloud of trials that lie apart from each other."""
        count, random = len(self.guess), np.random.default_rng(0)
        trials: list[Trial | None] = []
        for centre in centres:
            strata = (random.permuted(np.tile(np.arange(NEARBY), (count, 1)), axis=1).T + 0.5) / NEARBY
            factors = 10 ** ((2.4 * strata - 1.2) * self.roaming)
            trials += [
                self._solve(np.where(centre == 0, self.roaming, centre) * factor) for factor in factors
            ]
        taken = [centres[0]]
        for trial in sorted(filter(None, trials), key=lambda trial: trial.misfit):
            if not any(np.allclose(trial.unknowns, other, rtol=0.08, atol=0) for other in taken):
                taken.append(trial.unknowns)
                yield trial
            if len(taken) > RESTARTS + count:
                return
