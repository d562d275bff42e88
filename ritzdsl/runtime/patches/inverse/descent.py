"""Gauss-Newton steps on the misfit. They multiply an unknown where that does better than adding to it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.inverse.trials import Slopes, Trial, Trials

MAX_STEPS = 50
LONGEST = 4.6  # of a step in the unknowns' logarithms
LEAST_RATION = 500  # of work: a few hundred patches or slabs


@dataclass(frozen=True, eq=False)
class Tangent:
    """The linearised fit. Steps are in units of `typical`."""

    slopes: Slopes
    typical: np.ndarray
    emphasis: np.ndarray  # of each reading

    @cached_property
    def _svd(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Less the directions that the data do not feel."""
        scaled = self.slopes.data * self.typical * self.emphasis[:, None]
        left, gains, right = np.linalg.svd(scaled, full_matrices=False)
        felt = gains > 3 * self.slopes.noise * max(1.0, gains[0])
        return left[:, felt], gains[felt], right[felt]

    @property
    def unfelt(self) -> np.ndarray:
        """How much of each unknown lies in those directions."""
        return 1 - (self._svd[2] ** 2).sum(axis=0)

    @cached_property
    def inverse(self) -> np.ndarray:
        """(unknowns, readings): the change in the unknowns, in their own units, for a residual."""
        left, gains, right = self._svd
        return self.typical[:, None] * (right.T / gains) @ left.T

    def step(self, residual: np.ndarray, radius: float = math.inf) -> tuple[np.ndarray, float]:
        """The best step no longer than the radius, and the misfit that it should leave."""
        (left, gains, right), damping = self._svd, 0.0
        pulls = left.T @ (residual * self.emphasis)
        while np.linalg.norm(lengths := pulls * gains / (gains**2 + damping)) > radius:
            damping = max(1.5 * damping, 0.1 * gains[-1] ** 2)
        return lengths @ right, float(np.linalg.norm(residual * self.emphasis - left @ (gains * lengths)))


class Descent:
    def __init__(self, trials: Trials, guess: np.ndarray) -> None:
        self.trials, self.guess = trials, guess
        self.least = np.where(guess == 0, 1.0, 0.0)  # the scale of an unknown that is at or near zero

    def ration(self) -> float:
        return max(LEAST_RATION, 8 * self.trials.best.work) if self.trials.best else 6 * LEAST_RATION

    def typical(self, unknowns: np.ndarray) -> np.ndarray:
        return np.maximum(np.abs(unknowns), self.least).clip(1e-300)

    def tangent(self, trial: Trial, central: bool, emphasis: np.ndarray | None = None) -> Tangent | None:
        slopes = self.trials.slopes(trial, self.typical(trial.unknowns), central)
        if slopes is None:
            return None
        reach = 1 / (np.linalg.norm(slopes.data, axis=0) + 1e-300)  # a change that would spoil the fit
        self.least = np.minimum(0.1 * reach, np.where(self.guess == 0, 1e3 * self.least, np.abs(self.guess)))
        return Tangent(
            slopes,
            self.typical(trial.unknowns),
            np.ones(len(trial.residual)) if emphasis is None else emphasis,
        )

    def descend(
        self, trial: Trial, accuracy: float, final: bool = False, emphasis: np.ndarray | None = None
    ) -> tuple[Trial, Tangent | None]:
        """Until the next relative step is under `accuracy`, or is lost in the error of the solutions."""
        radius, blind, slow, tangent = LONGEST / 2, math.inf, 0, None
        for _ in range(MAX_STEPS):
            if tangent is None or not _still_serves(tangent, trial, accuracy):
                tangent = self.tangent(trial, final, emphasis)
            if tangent is None:
                break
            misfit = float(np.linalg.norm(trial.residual * tangent.emphasis))
            self.trials.run.record("fitting the data", trial.weights, None, misfit)
            step, promised = tangent.step(trial.residual)
            length = float((np.abs(step) * tangent.typical / relative_to(trial, tangent)).max())
            if length <= accuracy:
                break
            if misfit - promised < trial.aim and np.abs(step).max() < 0.1:
                # The misfit can no longer judge a step, so the steps must show their worth by shrinking.
                if not final or length > 0.8 * blind:
                    break
                following = self.trials.solve(trial.unknowns + step * tangent.typical, trial.aim, trial)
                blind = length
            else:
                following, radius = self._advance(trial, tangent, radius)
            if following is None:
                break
            trial = following
            slow = slow + 1 if np.linalg.norm(trial.residual * tangent.emphasis) > 0.99 * misfit else 0
            if slow >= (12 if final else 3):
                return trial, self.tangent(trial, final) if final else None
        else:
            tangent = self.tangent(trial, final)
        return trial, tangent

    def _advance(self, trial: Trial, tangent: Tangent, radius: float) -> tuple[Trial | None, float]:
        """A trial with a lower misfit, and the radius for the next step."""
        misfit, here = np.linalg.norm(trial.residual * tangent.emphasis), trial.unknowns
        ration = max(self.ration(), 4 * trial.work)
        for attempt in range(8):
            step, promised = tangent.step(trial.residual, radius)
            added = here + tangent.typical * (step if attempt else tangent.step(trial.residual)[0])
            own = np.abs(here) >= tangent.typical
            multiplied = np.where(own, here * np.exp(step * np.sign(here)), here + step * tangent.typical)
            best, lowest, length = None, misfit, float(np.linalg.norm(step))
            for unknowns in (multiplied, added)[: 1 + (length > 0.1)]:
                near = trial if np.abs((unknowns - here) / tangent.typical).max() < 0.7 else None
                found = self.trials.solve(unknowns, trial.aim, near, ration)
                if found and (left := np.linalg.norm(found.residual * tangent.emphasis)) < lowest:
                    best, lowest = found, left
                if lowest < 0.1 * misfit:
                    break
            if best:
                kept = (misfit - lowest) / (misfit - promised + 1e-300)
                return best, min(LONGEST, max(radius, 2 * length)) if kept > 0.3 else 0.6 * length
            radius = 0.3 * length
            if misfit - promised < trial.aim:
                break
        return None, radius


def relative_to(trial: Trial, tangent: Tangent) -> np.ndarray:
    """What each unknown's error is relative to: itself, unless it is as good as zero."""
    sizes = np.abs(trial.unknowns)
    return np.where(sizes > 1e-6 * tangent.typical, sizes, tangent.typical)


def _still_serves(tangent: Tangent, trial: Trial, accuracy: float) -> bool:
    """Slopes from a little way off shift the best fit by that distance times the pull of the residual."""
    moved = np.abs((trial.unknowns - tangent.slopes.unknowns) / tangent.typical).max()
    pull = (np.linalg.norm(tangent.inverse, axis=1) / relative_to(trial, tangent)).max() * trial.misfit
    return bool(moved < 0.01 and moved * pull < 0.3 * accuracy)
