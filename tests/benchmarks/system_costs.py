"""Navier-Stokes against a scalar problem, and the cost of a long time span, as whole processes."""

import tempfile
from pathlib import Path

from timing import DISK, best_solves, verdict

WAKE = """\
domain x in [-0.5, 1], y in [-0.5, 1.5]
field u[2]
field p
let m = 20 - sqrt(400 + 4 * pi^2)
equation dot(grad(u), u) + grad(p) = lap(u) / 40
equation div(u) = 0
on boundary: u = (1 - exp(m * x) * cos(2 * pi * y), m / (2 * pi) * exp(m * x) * sin(2 * pi * y))
constraint p(0, 0) = 0
tolerance 1e-8
"""

# It never settles, so the last period is as much work as the first.
STIRRED = """\
domain x in [0, 1]
time t in [0, {}]
field u
equation u_t + u * u_x = 0.1 * u_xx
on x = 0: u = sin(2 * pi * t)^3
on x = 1: u = 0
on t = 0: u = 0
"""

if __name__ == "__main__":
    specs = {
        "disk": DISK,
        "Kovasznay": WAKE,
        "5 periods": STIRRED.format(5),
        "50 periods": STIRRED.format(50),
    }
    with tempfile.TemporaryDirectory() as folder:
        costs = best_solves(specs, Path(folder), repeats=2)
    verdict(
        [
            ("Kovasznay flow / disk, both to 1e-8", costs["Kovasznay"].seconds / costs["disk"].seconds, 3),
            ("ten times the time span", costs["50 periods"].seconds / costs["5 periods"].seconds, 12),
            ("GB for the largest", max(cost.gigabytes for cost in costs.values()), 4),
        ]
    )
