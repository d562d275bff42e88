"""The cost of many data rows, and how often the standard errors cover the truth."""

import tempfile
import time
from pathlib import Path

import numpy as np
from timing import verdict

import ritzdsl

SPEC = """\
domain x in [0, 1]
time t in [0, 1]
field u
unknown D = 1
equation u_t = D * u_xx
on boundary: u = 0
on t = 0: u = sin(pi * x)
data "readings.csv"
"""
TRUTH, REPEATS = 0.1, 20


def fit(rows, seed):
    """The fitted value, and the processor seconds from reading the spec to the verdict."""
    random = np.random.default_rng(seed)
    x, t = random.uniform(size=(2, rows))
    u = np.exp(-TRUTH * np.pi**2 * t) * np.sin(np.pi * x) + random.normal(0, 0.01, rows)
    with tempfile.TemporaryDirectory() as folder:
        table = np.column_stack([x, t, u])
        np.savetxt(Path(folder, "readings.csv"), table, delimiter=",", header="x,t,u", comments="")
        started = time.process_time()
        solution = ritzdsl.solve(text=SPEC, folder=folder)
    assert solution.status == "converged", solution.outcome.diagnosis
    return solution.outcome.values["D"], time.process_time() - started


if __name__ == "__main__":
    values = [fit(50, seed)[0] for seed in range(REPEATS)]
    misses = sum(abs(found.value - TRUTH) > 2 * found.standard_error for found in values)
    few, many = (fit(rows, 0)[1] for rows in (10_000, 100_000))
    print(f"10,000 rows: {few:.1f} s; 100,000 rows: {many:.1f} s")
    verdict(
        [
            ("100,000 rows, relative to 10,000", many / few, 12),
            (f"misses by two standard errors, of {REPEATS}", misses, 3),
        ]
    )
