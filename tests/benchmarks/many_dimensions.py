"""Many dimensions: the cost of compiling and of a cold solve, and the verdict on random problems.

python tests/benchmarks/many_dimensions.py [PROBLEMS] [SECONDS_EACH]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import RITZC, best_costs, verdict

import ritzdsl

POISSON = """\
domain x in [0, 1]^{d}
field u
let g = sum(sin(pi * x[i] / 2) for i in 1..{d})
equation -lap(u) = pi^2 / 4 * g
on boundary: u = g
"""
COMMANDS = {
    "bare": [
        sys.executable,
        "-c",
        "import jax, equinox, sympy; jax.jit(lambda x: x + 1)(1.0).block_until_ready()",
    ],
    "solve 5": [RITZC, "solve", "5.ritz", "--no-plot", "--tolerance", "1e-8"],
    "solve 100": [RITZC, "solve", "100.ritz", "--no-plot", "--tolerance", "1e-4"],
    "compile 10": [RITZC, "compile", "10.ritz"],
    "compile 100": [RITZC, "compile", "100.ritz"],
}


def random_problem(seed):
    """The text of a problem with a known solution, and its tolerance."""
    rng = np.random.default_rng(seed)
    d, has_time = rng.choice([4, 5, 6, 8, 10, 20]), rng.random() < 0.25

    def number(low, high):
        return f"{rng.uniform(low, high):.2f}"

    def x():
        return f"x[{rng.integers(1, d + 1)}]"

    pieces = [
        f"sin({number(0.5, 3)} * sum(x[i] for i in 1..{d}) / {d}^0.5)",
        f"exp(-{number(0.3, 4)} * sum((x[i] - 0.3)^2 for i in 1..{d}) / {d})",
        f"prod(cos({number(0.3, 2)} * x[i]) for i in 1..{d})",
        f"log({number(1, 3)} + dot(x, x))",
        f"sum(sin(x[i]) * x[i + 1] for i in 1..{d - 1})",
        f"exp({x()} * {x()}) * cos({x()})",
        f"1 / ({number(1.2, 3)} + {x()} * {x()})",
    ]
    w = " + ".join(rng.choice(pieces, rng.integers(1, 3), replace=False))
    operator = rng.choice(
        [
            "-lap(@) + @",
            f"-div((2 + {x()}) * grad(@)) + {number(0.1, 30)} * @",
            "-lap(@) + dot(grad(@), grad(@)) / 4 + @",
            f"-lap(@) + {number(1, 10)} * diff(@, {x()}) + @ + @^3",
            f"-lap(@) - {number(1, 30)} * @",
        ]
    )
    condition = rng.choice(["u = w", "u = w", "dn(u) = dn(w)", "dn(u) + 3 * u = dn(w) + 3 * w"])
    lines = [f"domain x in [0, 1]^{d}" if rng.random() < 0.6 else f"domain x[{d}] in ball(zeros({d}), 1)"]
    if has_time:
        w, operator = f"({w}) * exp(-t)", f"diff(@, t) + {operator}"
        lines += ["time t in [0, 0.5]", "on t = 0: u = w"]
    equation = f"equation {operator.replace('@', 'u')} = {operator.replace('@', 'w')}"
    lines += ["field u", f"let w = {w}", equation, f"on boundary: {condition}", "exact u = w"]
    return "\n".join(lines) + "\n", 10.0 ** -rng.integers(2, 7)


def calibrate(seeds, seconds):
    """Prints each solve, and returns how many said `converged` wrongly."""
    ratios, converged, false = [], 0, 0
    for seed in seeds:
        text, tolerance = random_problem(seed)
        found = ritzdsl.solve(text=text, tolerance=tolerance, time_limit=seconds)
        true, estimate = found.outcome.true_errors["u"], found.estimated_error or np.inf
        print(f"{seed:3} {found.status:14} asked {tolerance:.0e}  estimated {estimate:.1e}  true {true:.1e}")
        if found.status == "converged":
            converged, false = converged + 1, false + (true > tolerance)
            ratios.append(estimate / true)
    print(f"{converged} of {len(seeds)} converged. Of those, estimated over true error:")
    print("least {:.2g}, median {:.2g}, most {:.2g}".format(*np.quantile(ratios, [0, 0.5, 1])))
    return false


if __name__ == "__main__":
    count, seconds = (int(argument) for argument in (*sys.argv[1:], *("40", "30")[len(sys.argv) - 1 :]))
    with tempfile.TemporaryDirectory() as folder:
        for d in (5, 10, 100):
            Path(folder, f"{d}.ritz").write_text(POISSON.format(d=d))
        costs = best_costs(COMMANDS, folder, repeats=3)
    for name, cost in costs.items():
        print(f"{name:16}{cost.seconds:6.2f} s{cost.gigabytes:6.2f} GB")
    verdict(
        [
            ("compile 100 / compile 10", costs["compile 100"].seconds / costs["compile 10"].seconds, 3),
            ("solve 5 / bare", costs["solve 5"].seconds / costs["bare"].seconds, 3),
            ("solve 100, in GB", costs["solve 100"].gigabytes, 6),
            ("false `converged`", calibrate(range(count), seconds), 0),
        ]
    )
