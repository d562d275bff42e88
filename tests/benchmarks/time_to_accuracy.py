"""Seconds to `converged` at three tolerances: from a cold start, and again in a process that is running."""

import sys
import tempfile
import time
from pathlib import Path

from cold_start import COMMANDS
from system_costs import WAKE
from timing import DISK, RITZC, best_costs

import ritzdsl

TOLERANCES = 1e-4, 1e-6, 1e-8
SPECS = {
    "neumann2d": """
        domain x in [0, 1], y in [0, 1]
        field u
        let w = cos(pi * x) * cos(2 * pi * y) + x^2 * exp(y)
        equation -lap(u) + u = -lap(w) + w
        on boundary: dn(u) = dn(w)
    """,
    "disk": DISK,
    "helmholtz": """
        domain x in [-1, 1], y in [-1, 1]
        field u
        equation lap(u) + u = (1 - 17 * pi^2) * sin(pi * x) * sin(4 * pi * y)
        on boundary: u = 0
    """,
    "poisson5d": """
        domain x in [0, 1]^5
        field u
        let g = sum(sin(pi * x[i] / 2) for i in 1..5)
        equation -lap(u) = pi^2 / 4 * g
        on boundary: u = g
    """,
    "burgers": """
        domain x in [-1, 1]
        time t in [0, 1]
        field u
        equation u_t + u * u_x = 0.01 / pi * u_xx
        on boundary: u = 0
        on t = 0: u = -sin(pi * x)
    """,
    "kovasznay": WAKE,
}


def warm_seconds(text):
    """The best of three solves to 1e-8, after a first that loads the libraries."""
    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        if ritzdsl.solve(text=text, tolerance=TOLERANCES[-1]).status != "converged":
            sys.exit("not converged")
        seconds.append(time.perf_counter() - started)
    return min(seconds[1:])


if __name__ == "__main__":
    commands = {"bare": COMMANDS["bare"]}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in SPECS.items():
            Path(folder, f"{name}.ritz").write_text(text)
            solve = [RITZC, "solve", f"{name}.ritz", "--no-plot", "--tolerance"]
            commands |= {(name, tolerance): [*solve, str(tolerance)] for tolerance in TOLERANCES}
        costs = best_costs(commands, folder, repeats=2)
    print(f"a bare process takes {costs['bare'].seconds:.2f} s")
    print(f"{'':12}", *(f"{tolerance:8.0e}" for tolerance in TOLERANCES), "   warm")
    for name, text in SPECS.items():
        cold = (f"{costs[name, tolerance].seconds:8.2f}" for tolerance in TOLERANCES)
        print(f"{name:12}", *cold, f"{warm_seconds(text):7.2f}")
