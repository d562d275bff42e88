"""A few of the random problems. tests/benchmarks/verdicts.py runs hundreds."""

import numpy as np
import pytest
import sympy as sp
from judging import covering_points, judge, true_error
from random_problems import random_problem


@pytest.mark.parametrize("seed", range(1, 17))
def test_the_verdict_is_true(seed):
    problem = random_problem(seed)
    verdict = judge(problem, 60 if problem.solvable else 1)
    assert verdict.error <= problem.tolerance or not verdict.converged
    assert verdict.converged or not problem.solvable


def test_a_seed_gives_one_problem():
    assert random_problem(5).text == random_problem(5).text != random_problem(6).text


def test_the_measure_sees_a_peak_that_a_solution_misses():
    problem = random_problem(12)
    assert problem.summary == "cubic, 2-d box mixed, peak 3.7e-05"
    points, weights = covering_points(problem)
    symbols, (across, up) = [scale.symbol for scale in problem.scales], problem.scales
    peak, truth = (sp.lambdify(symbols, f)(*points.T) for f in (problem.feature.function, problem.truth["u"]))
    width = float(problem.feature.foci[across.symbol][1])
    norm = np.sqrt(np.pi / 2 / float(up.side)) * width
    assert np.sqrt(weights @ peak**2) == pytest.approx(norm, rel=0.2)
    size = min(np.sqrt(weights @ truth**2), 10 * np.sqrt(weights @ (truth - weights @ truth) ** 2))
    assert true_error(problem, lambda **_: {"u": truth - size * peak}) == pytest.approx(norm, rel=0.2)
