"""The default solver's rounds: fit to an aim, verify, and keep the best that has been verified."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

from ritzdsl.runtime.audit import Audit, audit
from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Diagnosis, Run
from ritzdsl.runtime.patches.discrete import Unsuited
from ritzdsl.runtime.patches.method import OutOfTime
from ritzdsl.runtime.patches.network import PatchNetwork
from ritzdsl.runtime.patches.pinches import Pinches
from ritzdsl.runtime.patches.solvers import Solver, make_solver
from ritzdsl.runtime.patches.stops import Stop, place
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.system import System
from ritzdsl.runtime.thresholds import Thresholds
from ritzdsl.runtime.verdict import MARGIN, Evidence

LOWEST_AIM = 3e-13  # the sine families are themselves no better than this
FRUITLESS_ROUNDS = 3
SEARCHES = 4  # for peaks that the solution stepped over


class Trainer:
    def __init__(self, system: System, run: Run, objective: str = "galerkin") -> None:
        self.system, self.run, self.objective = system, run, objective
        self.tolerance = run.tolerance or DEFAULT_TOLERANCE
        self.aim = max(LOWEST_AIM, min(self.tolerance, 1e-2) / (2 * MARGIN))
        self.exhausted = False
        self._stop: Stop | None = None
        self._best: tuple[Tiled, Evidence] | None = None
        self._verified: Tiled | None = None
        self._errors: list[float] = []
        self._per_roughness = 2.0  # the estimate over the roughness, as last verified
        self._solver: Solver | None = None
        self._doubted = False
        self._threads = ThreadpoolController()
        self._audit, self._thresholds, self._pinches = audit(system), Thresholds(system), Pinches(system)

    def _make(self, objective: str) -> Solver:
        return make_solver(self.system, self.run, objective, self.aim, self._audit)

    def fit(self) -> None:
        """Take Newton's steps for `c`, and add sub-networks where the solution is rough, to meet the aim."""
        with self._guard():
            for searches_left in range(SEARCHES, -1, -1):
                function = self._fit()
                # Only a solution can show where a coefficient that peaks in the field's own value does so.
                missed = self._thresholds.overlooked(function)
                if not missed:
                    return
                self._audit = Audit(
                    [*self._audit.features, *missed], self._audit.complete and searches_left > 0
                )
                self._solver = None if searches_left else self._solver

    def _fit(self) -> Tiled:
        try:
            self._solver = self._solver or self._make(self.objective)
            self._solver.fit(self.aim)
        except Unsuited:
            self._solver = self._make("residual")
            self._solver.fit(self.aim)
        assert self._solver.function
        return self._solver.function

    def verify(self) -> Evidence:
        """Compare with an independent solution."""
        if self._solver is None or self._solver.function in (None, self._verified):
            return Evidence()
        evidence = Evidence(unknowns=self._solver.unknowns)
        self._verified = self._solver.function
        if self._only_slow:
            with self._guard():
                evidence = self._solver.verify(1e-2 * self.aim)
        evidence = self._not_by_luck(evidence)
        if evidence.error < np.inf and 0 < self._solver.reached < np.inf:
            self._per_roughness = max(2.0, evidence.error / self._solver.reached)
        if not evidence.errors and self._solver.reached < np.inf and self._only_slow:
            evidence = self._unchecked(evidence, self._solver.reached)
        evidence = self._with_pinches(evidence, self._solver.function)
        if not self._audit.complete:
            self._stop, self.exhausted = Stop("unseen"), True
            evidence = replace(evidence, doubt=self._stop.diagnosis(self.system.fields[0].name))
        function = self._solver.function
        self.run.record(
            "verified",
            sum(tile.c.size for tile in function.tiles),
            evidence.error if evidence.errors else None,
        )
        if self._best is None or evidence.error < self._best[1].error or evidence.shows(self.tolerance):
            self._best = function, evidence
        self._errors.append(evidence.error)
        self._doubted = evidence.doubt is not None
        return evidence

    @property
    def _only_slow(self) -> bool:
        """Whether the latest solution is one, if not accurate enough."""
        return not self._stop or self._stop.reason in ("stalled", "too slow", "memory")

    def _not_by_luck(self, evidence: Evidence) -> Evidence:
        """A small estimate that rose as the network grew was rounding. The next may be low by chance."""
        risen = [after for before, after in pairwise(self._errors) if before < after < 1e-6]
        noise = max((error for error in risen if error < 20 * evidence.error), default=0.0)
        return replace(evidence, errors={name: max(error, noise) for name, error in evidence.errors.items()})

    def _with_pinches(self, evidence: Evidence, function: Tiled) -> Evidence:
        with np.errstate(all="ignore"):
            pinch = self._pinches.worst(function, evidence.unknowns) if evidence.errors else None
        if pinch is None:
            return evidence
        evidence = replace(evidence, errors={name: e + pinch.error for name, e in evidence.errors.items()})
        if pinch.error > 0.05:  # finer patches would hardly lower it
            name = next(field.name for field in self.system.fields if pinch.component in field.components)
            space = tuple(range(self.system.dimension))
            where = place(self.system, space, pinch.point[: len(space)])
            self._stop, self.exhausted = Stop("pinch", where, name), True
            return replace(evidence, doubt=self._stop.diagnosis(name))
        return evidence

    def _unchecked(self, evidence: Evidence, roughness: float) -> Evidence:
        """With no verifier's word, the roughness is all that can be said of the error."""
        stop = Stop("interrupted" if self.run.interrupted.is_set() else "unchecked")
        doubt = (self._stop or stop).diagnosis(self.system.fields[0].name)
        return replace(
            evidence,
            errors={f.name: self._per_roughness * roughness for f in self.system.fields},
            doubt=doubt,
        )

    def tighten(self) -> None:
        """Lower the aim by as much as the last estimate fell short, or give up if that no longer helps."""
        if self.exhausted:
            return
        errors = self._errors
        fruitless = len(errors) > FRUITLESS_ROUNDS and errors[-1] > 0.5 * min(errors[:-FRUITLESS_ROUNDS])
        if fruitless or self.aim <= LOWEST_AIM:
            self._stop, self.exhausted = Stop("stalled", self._best[1].where if self._best else ""), True
        reached = self._solver.reached if self._solver else self.aim
        shortfall = float(
            np.clip(
                0.7 * self.tolerance / (MARGIN * errors[-1] + 1e-300), 1e-3, 0.1 if self._doubted else 0.6
            )
        )
        self.aim = max(LOWEST_AIM, min(self.aim, reached) * shortfall)

    @property
    def best(self) -> tuple[PatchNetwork, Evidence, Diagnosis | None]:
        """The best network, what the verifier made of it, and why training stopped short if it did."""
        guesses = np.array([unknown.guess for unknown in self.system.unknowns])
        function, evidence = self._best or (self._nothing(), Evidence(unknowns=guesses))
        errors = evidence.relative_errors
        worst = max(errors, key=errors.__getitem__) if errors else self.system.fields[0].name
        return PatchNetwork.of(function), evidence, self._stop.diagnosis(worst) if self._stop else None

    def _nothing(self) -> Tiled:
        """Not a number anywhere: training ended before it had any solution."""
        system, box = self.system, self.system.bounds
        c = np.full((*[1] * len(box), system.component_count * max(system.modes, 1)), np.nan)
        return Tiled.seeded([Tile(box, box, 0, c)], self.run.seed, system.domain)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Whatever ends the training, the best result is kept. Overflow in a trial step is no event."""
        try:
            # NumPy and SciPy each bring a pool of threads, and on these small blocks the two fight for cores.
            with np.errstate(all="ignore"), self._threads.limit(limits=1, user_api="blas"):
                yield
        except OutOfTime:
            self.exhausted = True
        except MemoryError:
            self._stop, self.exhausted = Stop("memory"), True
        except Stop as stop:
            self._stop, self.exhausted = stop, True
