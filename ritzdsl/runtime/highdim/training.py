"""What every search for a network keeps: the assembler, the samples, the clock and the best result so far."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ritzdsl.runtime.devices import all_agree
from ritzdsl.runtime.highdim.assembly import Assembly
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.sampling import Batch, Sampler
from ritzdsl.runtime.highdim.space import family_size
from ritzdsl.runtime.highdim.ties import ties
from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Diagnosis, Outcome, Run
from ritzdsl.runtime.system import System
from ritzdsl.runtime.units import Family, sines
from ritzdsl.runtime.verdict import MARGIN, Evidence, conclude

MOST_WEIGHTS = 5000
POINTS_PER_WEIGHT = 3
FEWEST_POINTS = 1024
PATIENCE = 5  # rounds of growth in which the misfit must fall by `PROGRESS`
PROGRESS = 0.7


class OutOfTime(Exception):
    """Raised between batches, when only enough time is left for the last check."""


class Training(ABC):
    """Grows one network. A subclass says how, and offers each result with its misfit."""

    def __init__(self, system: System, run: Run) -> None:
        self.system, self.run = system, run
        self.rng = np.random.default_rng(run.seed)
        self.family: Family = sines(family_size(system), run.seed)
        self.assembly = Assembly(system)
        self.sampler = Sampler.plain(system)
        self.tolerance = run.tolerance or DEFAULT_TOLERANCE
        self.work = 0.0  # effort so far, counted rather than timed so that a seed repeats
        self.details: dict[str, float | int | bool | str] = {}
        self._anchors: np.ndarray | None = None
        self._samples: dict[int, list[Batch]] = {}
        self._misfits: list[float] = []
        self._best: SparseNetwork | None = None
        self._evidence: Evidence | None = None  # about the best
        self._error_per_misfit = 30.0 if system.modes else 0.5  # a first guess
        self._failure: Diagnosis | None = None

    @property
    def enough(self) -> float:
        """A misfit that should meet the tolerance."""
        return self.tolerance / MARGIN / self._error_per_misfit

    @abstractmethod
    def start(self) -> SparseNetwork:
        """The first network."""

    @abstractmethod
    def examine(self, model: SparseNetwork) -> Evidence:
        """The verifier's findings."""

    def sample(self, weights: int) -> list[Batch]:
        """Enough points for this many weights. The two latest samples keep their tables."""
        level = max(0, math.ceil(math.log(POINTS_PER_WEIGHT * weights / FEWEST_POINTS, 1.5)))
        count = 512 * round(FEWEST_POINTS * 1.5**level / 512)
        sample = self._samples.pop(level, None) or [
            *self.sampler(count, self.rng, self._anchors),
            *ties(self.sampler, count, self.rng),
        ]
        self._samples = {**dict(list(self._samples.items())[-1:]), level: sample}
        return sample

    def draw_from(self, sampler: Sampler, anchors: np.ndarray | None = None) -> None:
        self.sampler, self._anchors, self._samples = sampler, anchors, {}

    def offer(self, model: SparseNetwork, misfit: float, activity: str) -> None:
        """Record a result, and keep it unless an earlier one is clearly better."""
        if self._best is None or misfit <= 1.2 * min(self._misfits):
            self._best, self._evidence = model, None
        self._misfits.append(misfit)
        self.run.record(activity, model.weight_count, objective=misfit**2)

    def is_done(self) -> bool:
        """Whether the tolerance is met, or out of reach. A promising misfit goes to the verifier."""
        latest = self._misfits[-1]
        if latest <= self.enough and self._evidence is None:
            evidence = self._checked()
            if evidence.shows(self.tolerance) or (evidence.doubt and evidence.error < self.tolerance):
                return True
            self._error_per_misfit = 1.3 * min(evidence.error, 1e30) / max(latest, 1e-16)
        earlier = self._misfits[:-PATIENCE]
        return not np.isfinite(latest) or (bool(earlier) and min(self._misfits) > PROGRESS * min(earlier))

    @contextmanager
    def on_time(self) -> Iterator[None]:
        """Ends the block early when the time or the memory runs out, or the numbers stop being finite."""
        self.assembly.on_batch = self._tick
        try:
            with np.errstate(all="ignore"):
                yield
        except OutOfTime:
            pass
        except MemoryError:
            self._fail("the memory ran out", "ask for a looser tolerance")
        except FloatingPointError as error:
            self._fail(str(error), "give a `guess` that keeps every function within its range")
        finally:
            self.assembly.on_batch, self._samples = lambda cost: None, {}

    def outcome(self) -> Outcome:
        if self._best is None:
            self._best, self._evidence = self.start(), Evidence()
        evidence = self._evidence or self._checked()
        if self._failure is None and self._best.weight_count > 0.8 * MOST_WEIGHTS * max(1, self.system.modes):
            self._fail(
                f"the network reached {self._best.weight_count} weights: the solution is too rough, "
                "or couples too many coordinates, for this tolerance",
                "ask for a looser tolerance",
            )
        diagnosis = self._failure and replace(self._failure, where=evidence.where)
        return conclude(self.system, self.run, self._best, evidence, diagnosis, self.details)

    def _checked(self) -> Evidence:
        assert self._best is not None
        with np.errstate(all="ignore"):
            self._evidence = self.examine(self._best)
        error = self._evidence.error
        self.run.record("verifying", self._best.weight_count, error if np.isfinite(error) else None)
        return self._evidence

    def _fail(self, why: str, remedy: str) -> None:
        self._failure = Diagnosis(self.system.fields[0].name, "", why, remedy)

    def _tick(self, cost: float) -> None:
        self.work += cost
        last_check = 1.5 + (self._best.weight_count if self._best else 0) / 600  # seconds, roughly
        if not all_agree(self.run.remaining >= min(last_check, 0.25 * self.run.time_limit)):
            raise OutOfTime
