"""Running a generated module."""

import tempfile
import threading
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import jax

from ritzdsl.errors import refusal
from ritzdsl.layout import Layout
from ritzdsl.program import Program
from ritzdsl.results.folder import MODULE
from ritzdsl.results.solution import Solution
from ritzdsl.runtime.devices import same_programs
from ritzdsl.runtime.model import Model
from ritzdsl.runtime.outcome import DEFAULT_TIME_LIMIT, Outcome, Run, Step
from ritzdsl.text import listed

Train = Callable[[Run], Outcome]


def new_run(
    tolerance: float | None,
    time_limit: float | None,
    seed: int,
    started: float,
    on_step: Callable[[Step], None] | None,
    interrupted: threading.Event | None,
) -> Run:
    time_limit, interrupted = time_limit or DEFAULT_TIME_LIMIT, interrupted or threading.Event()
    return Run(tolerance, time_limit, int(seed), on_step=on_step, interrupted=interrupted, started=started)


def starting_model(earlier: Solution, program: Program) -> Model:
    def signature(layout: Layout) -> str:
        modes = f", {layout.modes} modes" if layout.modes else ""
        return f"{listed(list(layout.columns))} of {listed(layout.names)}{modes}"

    had, wanted = earlier.program.layout, program.layout
    if (had.names, had.columns, had.modes) != (wanted.names, wanted.columns, wanted.modes):
        raise refusal(
            f"the result to start from has {signature(had)}, but this problem has {signature(wanted)}",
            remedy="start from a result with the same fields and coordinates, or from none",
        )
    return earlier.outcome.model


def train_in_float64(train: Train, run: Run) -> Outcome:
    try:
        with jax.enable_x64(True), same_programs():
            return train(run)
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" in str(error):
            raise MemoryError(str(error)) from error
        raise


def train_program(program: Program, run: Run) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="ritzdsl-") as scratch:
        path = Path(scratch, MODULE)
        program.write(path)
        spec = spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
        return train_in_float64(module.train, run)
