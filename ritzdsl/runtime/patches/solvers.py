"""Which driver a system needs."""

from typing import Protocol

import numpy as np

from ritzdsl.runtime.audit import Audit
from ritzdsl.runtime.outcome import Run
from ritzdsl.runtime.patches.eigen.modes import Modes
from ritzdsl.runtime.patches.inverse.functions import FunctionFit
from ritzdsl.runtime.patches.inverse.gaps import gaps
from ritzdsl.runtime.patches.inverse.numbers import NumberFit
from ritzdsl.runtime.patches.marching import March
from ritzdsl.runtime.patches.method import Method
from ritzdsl.runtime.patches.operator import Operator
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.steady import Steady
from ritzdsl.runtime.patches.sweep.driver import Sweep
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.system import System
from ritzdsl.runtime.verdict import Evidence

MOST_AXES = 3  # of space and parameters, that patches can cover


class Solver(Protocol):
    unknowns: np.ndarray

    @property
    def function(self) -> Tiled | None:
        """The latest solution."""

    @property
    def reached(self) -> float:
        """Its roughness."""

    def fit(self, aim: float) -> None: ...

    def verify(self, accuracy: float) -> Evidence: ...


def make_solver(system: System, run: Run, objective: str, aim: float, audit: Audit) -> Solver:
    """Raises `Unsuited`, here or on the first fit, where only least squares can pose the system."""
    boxes = np.array([(f.low, f.high) for f in audit.features]).reshape(-1, 2, len(system.coordinates))
    if system.data:
        missing = gaps(system)
        fit = FunctionFit if any(gap.axes for gap in missing) else NumberFit
        return fit(system, missing, run, objective, boxes.swapaxes(1, 2))
    if system.parameters and system.dimension + len(system.parameters) > MOST_AXES:
        return Sweep(system, run, objective, aim, boxes.swapaxes(1, 2))
    marching = system.time is not None and objective != "residual"
    operator = Operator(system, marching)
    method = Method(operator, objective, run.seed, run)
    refiner = Refiner(
        operator.region, aim, int(operator.orders[..., 1].max()), boxes.swapaxes(1, 2), tick=method.tick
    )
    if system.modes:
        return Modes(method, refiner)
    return March(method, refiner) if marching else Steady(method, refiner)
