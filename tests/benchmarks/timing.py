"""Timing whole processes, for the benchmarks of the command."""

import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

RITZC = str(Path(sysconfig.get_path("scripts"), "ritzc"))

DISK = """\
domain (x, y) in disk((0, 0), 1)
field u
equation -lap(u) = 8 * exp(x) * sin(3 * y) - 2 * (x^2 + y^2) / (2 + x * y)^3
on boundary: u = exp(x) * sin(3 * y) + 1 / (2 + x * y)
tolerance 1e-8
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def cost(command, folder):
    started = time.perf_counter()
    with open(Path(folder, "stdout"), "wb") as stdout:
        process = subprocess.Popen(command, cwd=folder, stdout=stdout, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} ended with status {process.returncode}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))


def best_costs(commands, folder, repeats):
    """The commands take turns, so that a busy spell slows them all."""
    rounds = [{name: cost(command, folder) for name, command in commands.items()} for _ in range(repeats)]
    return {name: min(costs[name] for costs in rounds) for name in commands}


def best_solves(specs, folder, repeats):
    """Solves each of {name: text}, and prints its cost."""
    commands = {}
    for number, (name, text) in enumerate(specs.items()):
        Path(folder, f"{number}.ritz").write_text(text)
        commands[name] = [RITZC, "solve", f"{number}.ritz", "--no-plot"]
    costs = best_costs(commands, folder, repeats)
    for name, (seconds, gigabytes) in costs.items():
        print(f"{name:20}{seconds:6.2f} s{gigabytes:6.2f} GB")
    return costs


def verdict(claims):
    """Prints each (what, measured, most allowed), and exits with 1 if one is missed."""
    for what, measured, most in claims:
        print(f"{what:44}{measured:6.2f}   at most {most:g}: {'met' if measured <= most else 'MISSED'}")
    sys.exit(any(measured > most for _, measured, most in claims))
