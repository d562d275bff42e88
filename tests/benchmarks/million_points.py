"""Evaluating a 2-d solution at a million points, against solving it: by the command, and by the API."""

import tempfile
import time
from pathlib import Path

import numpy as np
from timing import DISK, RITZC, best_costs, verdict

import ritzdsl
from ritzdsl.results.csv import csv_bytes

COMMANDS = {
    "solve": [RITZC, "solve", "disk.ritz", "--no-plot"],
    "eval --points": [RITZC, "eval", "disk.out", "--points", "points.csv"],
    "eval --grid": [RITZC, "eval", "disk.out", "--grid", "1000"],
}


def timed(action):
    started = time.perf_counter()
    return action(), time.perf_counter() - started


if __name__ == "__main__":
    area, turn = np.random.default_rng(0).random((2, 10**6))
    points = {"x": np.sqrt(area) * np.cos(2 * np.pi * turn), "y": np.sqrt(area) * np.sin(2 * np.pi * turn)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "disk.ritz").write_text(DISK)
        Path(folder, "points.csv").write_bytes(csv_bytes(points))
        seconds = {name: cost.seconds for name, cost in best_costs(COMMANDS, folder, repeats=3).items()}
    solution, seconds["API, first solve"] = timed(lambda: ritzdsl.solve(text=DISK))
    _, seconds["API, second solve"] = timed(lambda: ritzdsl.solve(text=DISK))
    _, seconds["API, evaluation"] = timed(lambda: solution(**points))
    for name, taken in seconds.items():
        print(f"{name:20}{taken:6.2f} s")
    pairs = [("eval --points", "solve"), ("eval --grid", "solve"), ("API, evaluation", "API, first solve")]
    verdict([(f"{one} / {other}", seconds[one] / seconds[other], 1) for one, other in pairs])
