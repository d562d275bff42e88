"""Every example, each way of training, and every other command, from a cold start and through the API."""

import tempfile
import time
from pathlib import Path

from timing import RITZC, best_costs

import ritzdsl

EXAMPLES = Path(__file__).parents[2] / "examples"
MEMBRANE = """
domain x in [0, 1], y in [0, 1]
field u
equation -lap(u) + u = cos(pi * x) * cos(pi * y)
on boundary: dn(u) = 0
network pnn(subnets = 16, width = 8, depth = 3)
sample uniform(interior = 2048)
train {}
"""
STEPS = "pgd(steps = 1000)", "adam(steps = 1000)", "lbfgs(steps = 200)", "newton(steps = 10)"
RESULTS = "cooling_fin", "heated_plate", "driven_cavity", "heated_ball", "escape_time"


def seconds(action, *arguments, **options):
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def time_solves(specs, folder):
    print(f"{'solve':22}{'command':>9}{'API, again':>12}")
    for name, spec in specs.items():
        cold = best_costs({name: [RITZC, "solve", spec, "--no-plot"]}, folder, repeats=1)[name]
        warm = min(seconds(ritzdsl.solve, spec) for _ in range(2))
        print(f"{name:22}{cold.seconds:9.2f}{warm:12.2f}", flush=True)


def time_other_commands(name, folder):
    spec, result = EXAMPLES / f"{name}.ritz", Path(folder, f"{name}.out")
    solution = ritzdsl.load(result)
    middle = {axis: sum(ends) / 2 for axis, ends in solution.coordinates.items()}
    fixed = dict(list(middle.items())[3:])
    at = [word for axis, value in fixed.items() for word in ("--at", f"{axis}={value}")]
    commands = {
        "check": ["check", spec],
        "compile": ["compile", spec],
        "eval": ["eval", result, "--grid", *at],
        "plot": ["plot", result],
        "export": ["export", result, "--to", "a.npz", *at],
    }
    cold = best_costs({key: [RITZC, *words] for key, words in commands.items()}, folder, repeats=2)
    warm = {
        "compile": seconds(ritzdsl.compile, spec),
        "load": seconds(ritzdsl.load, result),
        "plot": min(seconds(solution.plot, Path(folder, "a.png")) for _ in range(2)),
        "export": seconds(solution.export, Path(folder, "a.npz"), at=fixed),
    }
    print(f"{name:16}command:", *(f"{key} {cost.seconds:.2f}" for key, cost in cold.items()), end="   ")
    print("API:", *(f"{key} {taken:.2f}" for key, taken in warm.items()), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        specs = {path.stem: path for path in sorted(EXAMPLES.glob("*.ritz"))}
        for number, steps in enumerate(STEPS):
            specs[steps] = Path(folder, f"{number}.ritz")
            specs[steps].write_text(MEMBRANE.format(steps))
        time_solves(specs, folder)
        for name in RESULTS:
            time_other_commands(name, folder)
