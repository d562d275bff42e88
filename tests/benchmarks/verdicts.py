"""How far the verdict can be trusted, on random problems with known solutions."""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # waiting threads would count as processor time
sys.path.append(str(Path(__file__).parents[1] / "generated"))

from judging import Verdict, judge  # noqa: E402
from random_problems import random_problem  # noqa: E402
from timing import verdict  # noqa: E402

ROUND_OFF = 1e-12


def trial(seed, seconds, verbose):
    problem = random_problem(seed)
    try:
        found = judge(problem, seconds if problem.solvable else seconds / 4)
    except Exception as error:  # one crash should not lose the other results
        found = Verdict(False, float("inf"), float("inf"), 0, f"CRASHED: {error!r:.200}")
    line = (
        f"{seed:4} {'solvable' if problem.solvable else 'hard':8} {problem.summary:60} {found.seconds:4.1f} s"
        f" tolerance {problem.tolerance:.0e} estimate {found.estimate:.1e} true {found.error:.1e} {found.why}"
    )
    if verbose:
        print(line, flush=True)
    return problem.solvable, problem.tolerance, found, line


def summarise(results):
    measured = [(found, line) for *_, found, line in results if ROUND_OFF < found.error < float("inf")]
    solvable = [(found, line) for meant, _, found, line in results if meant]
    wrong = [line for _, tolerance, found, line in results if found.converged and found.error > tolerance]
    crashed = [line for *_, found, line in results if found.why.startswith("CRASHED")]
    unsolved = [line for found, line in solvable if not found.converged]
    misjudged = [line for found, line in measured if not 1 / 5 <= found.estimate / found.error <= 5]
    hard = [found.converged for meant, _, found, _ in results if not meant]
    print(f"{len(results)} problems, {sum(found.seconds for *_, found, _ in results):.0f} s of solving")
    print(f"false `converged`: {len(wrong)}")
    print(f"solvable and converged: {len(solvable) - len(unsolved)} of {len(solvable)}")
    print(f"hard and converged: {sum(hard)} of {len(hard)}")
    print(f"estimate within 5 times, above round-off: {len(measured) - len(misjudged)} of {len(measured)}")
    print(f"stopped with no estimate, counted as off: {sum(f.estimate == float('inf') for f, _ in measured)}")
    misses = {"false": wrong, "crashed": crashed, "not converged": unsolved, "estimate off": misjudged}
    for title, lines in misses.items():
        if lines:
            print(f"\n{title}:", *lines, sep="\n")
    print()
    verdict(
        [
            ("false `converged`", len(wrong), 0),
            ("crashes", len(crashed), 0),
            ("share of solvable ones not converged", len(unsolved) / max(len(solvable), 1), 0.1),
            ("share of estimates off by over 5 times", len(misjudged) / max(len(measured), 1), 0.1),
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, nargs="+", help="run just these")
    parser.add_argument("--show", type=int, metavar="SEED", help="print this problem's spec, and stop")
    parser.add_argument("--seconds", type=float, default=10, help="processor time each; a quarter if hard")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="print each result as it comes")
    options = parser.parse_args()
    if options.show is not None:
        problem = random_problem(options.show)
        print(problem.text, *(f"exact {name} = given_{name}\n" for name in problem.truth), sep="", end="")
        return
    seeds = options.seeds or range(options.first, options.first + options.count)
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        summarise(list(pool.map(partial(trial, seconds=options.seconds, verbose=options.verbose), seeds)))


if __name__ == "__main__":
    main()
