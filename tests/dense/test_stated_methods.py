"""Stated methods from the spec to the answer."""

import itertools
import subprocess
import sys
import threading

import numpy as np
import pytest

import ritzdsl

ROD = """
domain x in [0, 1]
field u
let w = sin(2 * x) + 1
equation -u_xx + u^3 = -diff(w, x, 2) + w^3
on x = 0: u = w
on x = 1: dn(u) + u = dn(w) + w
exact u = w
"""
SMALL = "network pnn(subnets = 2, width = 5, depth = 2)\n"


def error(text, **options):
    outcome = ritzdsl.solve(text=text, **options).outcome
    assert outcome.status == "finished"
    return max(outcome.true_errors.values())


def test_every_combination_compiles_to_clean_code(tmp_path):
    words = [
        ("ritz", "residual", "holder"),
        ("uniform", "sobol", "gauss"),
        ("pgd", "newton(zeta = 9)", "adam", "lbfgs"),
    ]
    for number, (objective, sample, train) in enumerate(itertools.product(*words)):
        text = f"{ROD}objective {objective}\nsample {sample}\ntrain {train}"
        ritzdsl.compile(text=text).write(tmp_path / f"solver{number}.py")
    command = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--line-length=110",
        tmp_path,
    ]
    assert subprocess.run(command, check=False).returncode == 0


@pytest.mark.parametrize(
    ("method", "bound"),
    [
        ("objective ritz\nsample gauss(order = 40)", 1e-6),
        (f"{SMALL}sample sobol(interior = 64)\ntrain newton(steps = 40)", 1e-5),
        (f"{SMALL}objective ritz\ntrain adam(steps = 2000)", 2e-2),
        (f"{SMALL}objective holder\nsample uniform(interior = 512)\ntrain lbfgs(steps = 100)", 2e-2),
    ],
)
def test_a_nonlinear_problem_with_mixed_conditions(method, bound):
    assert error(ROD + method) < bound


def test_unstated_steps_end_before_an_energy_overfits_its_sample():
    assert error(f"{ROD}{SMALL}objective ritz\nsample uniform(interior = 200)") < 0.1


def test_an_energy_with_no_minimum_is_not_finished():
    text = f"{LINE}equation -u_xx - 30 * u = 1\nobjective ritz\nsample gauss(order = 30)"
    outcome = ritzdsl.solve(text=text).outcome
    assert outcome.status == "not_converged"
    assert "no minimum" in outcome.diagnosis.remedy


def test_eta_and_zeta_project_newtons_step():
    details = ritzdsl.solve(text=f"{ROD}{SMALL}train newton(steps = 20, eta = 0.1, zeta = 1)").outcome.details
    assert details["distance_from_start"] == pytest.approx(0.1)
    assert details["c_l1_norm"] == pytest.approx(1)


def test_nitsches_terms_clamp_and_support_a_plate():
    text = """
    domain x in [0, 1], y in [0, 1]
    field u
    let w = sin(x + y)
    equation lap(lap(u)) = lap(lap(w))
    on boundary: u = w, dn(u) = dn(w)
    exact u = w
    objective ritz
    sample gauss(order = 20)
    """
    assert error(text) < 1e-5


def test_a_problem_in_si_units_trains_by_a_first_order_method():
    text = f"""
    domain x in [0, 2e-6]
    field T
    equation -150 * T_xx = 3e14
    on boundary: T = 300
    report rise = T(1e-6) - 300
    {SMALL}train adam(steps = 2000)
    """
    solution = ritzdsl.solve(text=text)
    assert solution.outcome.details["rescaled"] is True
    assert solution.values["rise"] == pytest.approx(1, rel=0.02)


def test_a_periodic_system_in_time_with_an_integral():
    text = """
    domain x in [0, 2 * pi]
    time t in [0, 1]
    periodic x
    field u, v
    equation u_t + v_x = -integral(u) / (2 * pi)
    equation v_t + u_x = 0
    on t = 0: u = 1 + sin(x), v = sin(x)
    exact u = exp(-t) + sin(x - t)
    exact v = sin(x - t)
    sample gauss(order = 24)
    """
    assert error(text) < 1e-4


def test_an_unknown_is_found_from_a_constraint():
    text = "domain x in [0, 1]\nfield u\nunknown A = 300\nequation -u_xx = A\non boundary: u = 0\n"
    solution = ritzdsl.solve(text=text + "constraint u(0.5) = 100\nsample gauss(order = 40)")
    assert solution.values["A"] == pytest.approx(800)


def test_a_tolerance_is_judged_independently():
    good, poor = (
        ritzdsl.solve(text=f"{ROD}sample gauss(order = {n})", tolerance=1e-6).outcome for n in (40, 6)
    )
    assert (good.status, poor.status) == ("converged", "not_converged")
    assert poor.estimated_error == pytest.approx(poor.true_errors["u"], rel=0.5)


def test_an_interrupted_run_is_not_finished_and_can_go_on():
    text, interrupted = f"{ROD}{SMALL}train adam(steps = 500)", threading.Event()
    first = ritzdsl.solve(text=text, interrupted=interrupted, on_step=lambda step: interrupted.set())
    assert (first.status, first.outcome.details["steps"]) == ("not_converged", 250)
    second = ritzdsl.solve(text=text, start=first)
    assert second.outcome.history[0].objective < first.outcome.history[0].objective
    assert np.isfinite(second(x=0.5)["u"])


LINE = "domain x in [0, 1]\nfield u\non boundary: u = 0\n"


@pytest.mark.parametrize(
    ("statements", "cause", "line"),
    [
        ("equation -u_xx = 1\nnetwork pnn(subnets = 10^9)", "too large for memory", 5),
        ("equation -u_xx = 1\nsample uniform(interior = 10^10)", "too large for memory", 5),
        ("equation -u_xx = 1\nnetwork pnn(depth = 1)", "no hidden layer", 5),
        ("equation -u_xx = delta(x - 0.5)\nobjective holder", "`delta` has no value", 4),
        ("equation -div((if x < 0.5 then 1 else 9) * grad(u)) = 1\ntrain adam", "coefficient jumps", 4),
        ("equation -u_xx = k * u\neigenvalue k\ntrain adam", "cannot find eigenvalues", 5),
    ],
)
def test_what_a_stated_method_cannot_do_is_refused(statements, cause, line):
    with pytest.raises(ritzdsl.RitzError, match=cause) as refused:
        ritzdsl.compile(text=LINE + statements)
    assert refused.value.diagnostics[0].span.line == line
