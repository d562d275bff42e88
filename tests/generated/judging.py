"""Solving a random problem, and measuring its true error with NumPy alone."""

import time
from dataclasses import dataclass

import numpy as np
import sympy as sp
from scipy.stats import qmc

import ritzdsl
from ritzdsl.results.solution import Solution
from ritzdsl.results.training import train_program
from ritzdsl.runtime.outcome import Run


class ProcessorRun(Run):
    """Timed by the processor's clock, so that a busy machine changes no verdict."""

    @property
    def seconds(self):
        return time.process_time() - self.started


@dataclass(frozen=True)
class Verdict:
    converged: bool
    estimate: float
    error: float
    seconds: float
    why: str


def judge(problem, seconds):
    program = ritzdsl.compile(text=problem.text)
    run = ProcessorRun(program.tolerance, seconds, started=time.process_time())
    outcome = train_program(program, run)
    solution = Solution(program, outcome, outcome.model, 0, run.seconds, "random")
    return Verdict(
        outcome.status == "converged",
        np.inf if outcome.estimated_error is None else outcome.estimated_error,
        true_error(problem, solution),
        solution.seconds,
        outcome.diagnosis.why if outcome.diagnosis else "",
    )


def true_error(problem, function):
    """The largest relative L2 error of any field, by the language's rule for a field's size."""
    points, weights = covering_points(problem)
    found = function(
        **{s.name: float(s.start) + float(s.unit) * x for s, x in zip(problem.scales, points.T, strict=True)}
    )

    def norm(values):
        return np.sqrt(weights @ np.sum(values**2, axis=1))

    errors = []
    for name, truth in problem.truth.items():
        values = sp.lambdify([scale.symbol for scale in problem.scales], truth)(*points.T)
        expected = np.reshape(values, (-1, len(points))).T
        size = min(norm(expected), 10 * norm(expected - weights @ expected))
        errors.append(norm(found[name].reshape(expected.shape) - expected) / size)
    return float(np.max(np.nan_to_num(errors, nan=np.inf)))


def covering_points(problem, count=2**14):
    """Quasi-random points and weights of sum 1, crowded toward every face and the solution's feature."""
    points, weights = qmc.Sobol(len(problem.scales), seed=0).random(count), np.ones(count)
    for axis, scale in enumerate(problem.scales):
        side = float(scale.side)
        centre, width = map(float, problem.feature.foci.get(scale.symbol, (0, 1e-3)))
        near, ends = np.geomspace(width / 2, 0.1, 12), side * np.geomspace(1e-4, 1e-2, 4)
        marks = [np.linspace(0, side, 65), ends, side - ends, centre - near, centre + near]
        edges = np.unique(np.concatenate(marks).clip(0, side))
        cell, within = np.divmod(points[:, axis] * (len(edges) - 1), 1)
        widths = np.diff(edges)[cell.astype(int)]
        points[:, axis], weights = edges[cell.astype(int)] + within * widths, weights * widths
    if problem.shape:
        inside = problem.shape.contains(points[:, : len(problem.shape.sides)])
        points, weights = points[inside], weights[inside]
    return points, weights / weights.sum()
