"""Reports of known fields, against closed forms."""

import numpy as np
import pytest
import sympy as sp
from generated import LINE, SQUARE, Known, system_of
from numpy import e, pi, sqrt

from ritzdsl.runtime.reports import evaluate_reports, true_errors

STEADY = "field u\nequation lap(u) = 0\non boundary: u = 0\n"
DISK = "domain (x, y) in disk((0, 0), 1)\n"
HEAT = f"{LINE}time t in [0, 1]\nfield u\nequation u_t = u_xx\non boundary: u = 0\non t = 0: u = 0\n"


def check(text, formula, expected, cells=None, within=1e-9):
    system = system_of(text + "".join(f"report r{k} = {report}\n" for k, report in enumerate(expected)))
    found = evaluate_reports(system, Known(system, lambda *x: [formula(*x)], cells), np.zeros(0))
    for (report, value), result in zip(expected.items(), found.values(), strict=True):
        assert abs(result.value - value) <= result.error + 1e-13, report
        assert result.error < within, report


def test_on_a_square():
    expected = {
        "u(0.5, 1) + u_x(0, 0.5)": sqrt(e) + 0.5,
        "integral(u)": (e - 1) / 2,
        "integral(dn(u) on x = 1)": e / 2,
        "mean(u on y = 1 and x < 0.5)": 2 * (sqrt(e) - 1),
        "integral(y in disk((0.5, 0.5), 0.25))": pi / 32,
        "integral(u(x = 1))": e / 2,
        "integral((y - mean(y))^2 * u / u)": 1 / 12,
        "maximum(u)": e,
        "minimum((u - 1)^2 + (x - 0.3)^2 + 2)": 2,
    }
    check(
        SQUARE + STEADY, lambda x, y: sp.exp(x) * y, expected, [[[0, 0.3], [0, 1]], [[0.3, 1], [0, 1]]], 1e-8
    )


def test_on_a_disk():
    expected = {"maximum(u)": sqrt(5), "minimum(u on boundary)": -sqrt(5), "integral(u^2)": 5 * pi / 4}
    check(DISK + STEADY, lambda x, y: x + 2 * y, expected, within=1e-8)


def test_on_a_body_of_revolution():
    check(
        f"domain r in [0, 1], z in [0, 2]\naxisymmetric r\n{STEADY}",
        lambda r, z: r,
        {"integral(u)": 4 * pi / 3},
    )


def test_a_kink_is_resolved_by_bisection():
    check(LINE + STEADY, lambda x: x - sp.Rational(1, 3), {"integral(abs(u))": 5 / 18})


def test_in_time():
    expected = {"u(0.5, 0.5)": 0.25, "integral(u(t = 1) - u(t = 0.25))": 3 / 8, "maximum(u_t(t = 0.5))": 1}
    check(
        HEAT, lambda x, t: x * t, expected, [[[0, 1], [0, 0.5]], [[0, 0.5], [0.5, 1]], [[0.5, 1], [0.5, 1]]]
    )


def test_in_many_dimensions():
    expected = {"integral(u)": 2, "mean(dot(grad(u), grad(u)) + lap(u))": 20, "maximum(u)": 6}
    check(f"domain x in [0, 1]^6\n{STEADY}", lambda *x: sum(a**2 for a in x), expected, within=1e-2)


@pytest.mark.parametrize(("offset", "size"), [(0, sqrt(1 / 3)), (1000, 10 * sqrt(1 / 12))])
def test_an_offset_does_not_loosen_the_true_error(offset, size):
    system = system_of(f"{SQUARE}{STEADY}exact u = x + {offset}")
    assert true_errors(system, Known(system, lambda x, y: [x + offset + 1e-3])) == {
        "u": pytest.approx(1e-3 / size)
    }
