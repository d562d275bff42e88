"""The Python API, which the `ritzc` command is built on."""

import math
import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ritzdsl.errors import RitzError, refusal
from ritzdsl.program import Program
from ritzdsl.results import folder as result_folder
from ritzdsl.source import Source

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution
    from ritzdsl.runtime.outcome import Step

PathLike = str | os.PathLike[str]
SEEDS = range(2**32)


def compile(
    path: PathLike | None = None,
    *,
    text: str | None = None,
    folder: PathLike = ".",
    set: Mapping[str, float | str] | None = None,
    tolerance: float | None = None,
) -> Program:
    """Compile the spec at `path`, or a `text` whose file names are relative to `folder`.

    `set` changes `let`s that are numbers. Bad input raises `RitzError`. JAX is not imported.
    """
    check_options(tolerance=tolerance)
    overrides = {name: str(value) for name, value in (set or {}).items()}
    if text is not None and path is None:
        source = Source(text, "<text>", Path(folder).absolute(), overrides)
    elif path is not None and text is None:
        if "\n" in str(path):
            raise TypeError("this looks like a spec, not a path: pass it as `text=`")
        source = Source.read(Path(path), overrides)
    else:
        raise TypeError("give either a path or `text=`")
    program = Program.build(source, tolerance)
    for warning in program.warnings:
        warnings.warn(str(RitzError(warning, file=source.file)), stacklevel=2)
    return program


def solve(
    path: PathLike | Program | None = None,
    *,
    text: str | None = None,
    folder: PathLike = ".",
    set: Mapping[str, float | str] | None = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    start: "PathLike | Solution | None" = None,
    out: PathLike | None = None,
    on_step: "Callable[[Step], None] | None" = None,
    interrupted: threading.Event | None = None,
    started: float | None = None,
) -> "Solution":
    """Compile a spec, unless it is a `Program` already, and train its network.

    Missing the tolerance raises nothing: look at the solution's `status`. Training begins from `start` if
    given, and the result is saved only if `out` is. Setting `interrupted` ends training with the best so
    far. The time limit counts from `started`, a reading of `time.perf_counter`, or else from this call.
    """
    started = time.perf_counter() if started is None else started
    check_options(time_limit=time_limit, seed=seed)
    if out is not None:
        result_folder.check_destination(Path(out))
    if not isinstance(path, Program):
        program = compile(path, text=text, folder=folder, set=set, tolerance=tolerance)
    elif text is None and set is None and tolerance is None:
        program = path
    else:
        raise TypeError("a compiled program is fixed: give `text`, `set` and `tolerance` to `compile`")

    from ritzdsl.results import training
    from ritzdsl.results.solution import Solution

    run = training.new_run(program.tolerance, time_limit, seed, started, on_step, interrupted)
    if start is not None:
        run.start = training.starting_model(start if isinstance(start, Solution) else load(start), program)
    outcome = training.train_program(program, run)
    solution = Solution(program, outcome, outcome.model, seed, run.seconds, Path(program.source.file).stem)
    if out is not None:
        solution.save(out)
    return solution


def load(folder: PathLike) -> "Solution":
    """Open a saved result. Nothing in the folder is executed."""
    from ritzdsl.results.archive import Saved, read_program, read_solution

    saved = Saved.open(Path(folder))
    return read_solution(read_program(saved), saved)


def check_options(tolerance: float | None = None, time_limit: float | None = None, seed: int = 0) -> None:
    if tolerance is not None and not 0 < tolerance < 1:
        raise refusal(f"the tolerance {tolerance:g} is not between 0 and 1", remedy="try 1e-6")
    if time_limit is not None and not 0 < time_limit < math.inf:
        raise refusal(f"the time limit {time_limit:g} is not a positive number", remedy="give it in seconds")
    if not (SEEDS.start <= seed < SEEDS.stop and seed == int(seed)):
        raise refusal(f"the seed {seed} is not a whole number from 0 to {SEEDS[-1]}", remedy="try 1")
