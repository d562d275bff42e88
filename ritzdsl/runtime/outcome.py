"""What a solve is given, and what it gives back."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ritzdsl.runtime.model import Model

DEFAULT_TOLERANCE = 1e-6
DEFAULT_TIME_LIMIT = 120.0

Status = Literal["converged", "not_converged", "finished"]


@dataclass(frozen=True)
class Step:
    """One line of progress, and of the history."""

    seconds: float
    activity: str
    weights: int
    error: float | None = None  # the current estimate, where there is one
    objective: float | None = None


@dataclass
class Run:
    """The settings and the clock of one solve."""

    tolerance: float | None = DEFAULT_TOLERANCE  # None: train as stated, and end as `finished`
    time_limit: float = DEFAULT_TIME_LIMIT
    seed: int = 0
    start: Model | None = None  # an earlier result to start from
    on_step: Callable[[Step], None] | None = None
    interrupted: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.perf_counter)
    history: list[Step] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted.is_set() else self.time_limit - self.seconds

    def record(
        self, activity: str, weights: int, error: float | None = None, objective: float | None = None
    ) -> None:
        self.history.append(Step(self.seconds, activity, weights, error, objective))
        if self.on_step:
            self.on_step(self.history[-1])


@dataclass(frozen=True)
class Diagnosis:
    """Why the tolerance was not reached."""

    field: str
    where: str
    why: str
    remedy: str


@dataclass(frozen=True)
class Value:
    """A report, unknown or eigenvalue. Both errors are absolute."""

    value: float
    error: float | None = None
    standard_error: float | None = None


@dataclass(frozen=True)
class Findings:
    """All of an outcome but its network."""

    status: Status
    estimated_error: float | None  # the largest relative error of any field, eigenvalue or unknown
    field_errors: Mapping[str, float] = field(default_factory=dict)
    true_errors: Mapping[str, float] = field(default_factory=dict)  # for fields with an `exact`
    values: Mapping[str, Value] = field(default_factory=dict)
    diagnosis: Diagnosis | None = None
    details: Mapping[str, float | int | bool | str] = field(default_factory=dict)  # the method's own figures
    history: tuple[Step, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Outcome(Findings):
    model: Model
