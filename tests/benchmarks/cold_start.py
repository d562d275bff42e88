"""A cold 2-d solve to 1e-8, and a check, against a process that only imports the libraries."""

import sys
import tempfile
from pathlib import Path

from timing import DISK, RITZC, best_costs, verdict

COMMANDS = {
    "bare": [
        sys.executable,
        "-c",
        "import jax, equinox, sympy; jax.jit(lambda x: x + 1)(1.0).block_until_ready()",
    ],
    "check": [RITZC, "check", "disk.ritz"],
    "solve": [RITZC, "solve", "disk.ritz", "--no-plot"],
    "solve and draw": [RITZC, "solve", "disk.ritz"],
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "disk.ritz").write_text(DISK)
        costs = best_costs(COMMANDS, folder, repeats=3)
    for name, (seconds, gigabytes) in costs.items():
        print(f"{name:16}{seconds:6.2f} s{gigabytes:6.2f} GB")
    ratio = {name: cost.seconds / costs["bare"].seconds for name, cost in costs.items()}
    verdict(
        [
            ("check / bare", ratio["check"], 1),
            ("solve / bare", ratio["solve"], 3),
            ("solve and draw / bare", ratio["solve and draw"], 3),
            ("GB for solve and draw", costs["solve and draw"].gigabytes, 1.5),
        ]
    )
