import numpy as np
import pytest

import ritzdsl

FIN = """
domain x in [0, 1]; field T; parameter m in [1, 2]; parameter h in [0, 0.5]; parameter A in [-1, 1]
equation T_xx = m^2 * T; on x = 0: T = A; on x = 1: dn(T) + h * T = 0
report tip = T(1, 2, 0, 1); report sensitivity = T_m(1, 2, 0, 1)
"""

MATERIALS = """
domain (x, y) in [-1, 1]^2; field u; parameter a in [1, 4]; parameter b in [0, 1]
let w = cos(y) * (b * cosh(x) + sinh(x) / (if x < 0 then 1 else a))
equation div((if x < 0 then 1 else a) * grad(u)) = 0; on boundary: u = w
"""

DECAY = """
domain x in [0, pi]; time t in [0, 1]; field u
parameter d in [0.5, 1]; parameter A in [1, 2]; parameter B in [-1, 1]
equation u_t = d * u_xx; on boundary: u = B; on t = 0: u = B + A * sin(x); tolerance 1e-4
"""

LINE = "domain x in [0, 1]; field u; parameter a in [1, 1.1]; parameter b in [0, 0.1]; tolerance 1e-2"


def solve(spec):
    return ritzdsl.solve(text=spec.replace(";", "\n"))


def sample(*ranges):
    return np.random.default_rng(0).uniform(*np.transpose(ranges), (500, len(ranges))).T


def assert_within(solution, found, expected, tolerance):
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    assert solution.status == "converged"
    assert error < min(tolerance, 4 * solution.estimated_error)


def test_three_parameters_on_an_interval():
    solution = solve(FIN)
    x, m, h, A = sample((0, 1), (1, 2), (0, 0.5), (-1, 1))
    shape = lambda s: np.cosh(m * s) + h / m * np.sinh(m * s)  # noqa: E731
    assert_within(solution, solution(x=x, m=m, h=h, A=A)["T"], A * shape(1 - x) / shape(1), 1e-6)
    for name, expected in (("tip", 1 / np.cosh(2)), ("sensitivity", -np.tanh(2) / np.cosh(2))):
        assert abs(solution.values[name] - expected) <= solution.outcome.values[name].error < 1e-4


def test_two_parameters_with_two_materials():
    solution = solve(MATERIALS)
    x, y, a, b = sample((-1, 1), (-1, 1), (1, 4), (0, 1))
    expected = np.cos(y) * (b * np.cosh(x) + np.sinh(x) / np.where(x < 0, 1, a))
    assert_within(solution, solution(x=x, y=y, a=a, b=b)["u"], expected, 1e-6)


def test_three_parameters_in_time():
    solution = solve(DECAY)
    x, t, d, A, B = sample((0, np.pi), (0, 1), (0.5, 1), (1, 2), (-1, 1))
    assert_within(solution, solution(x=x, t=t, d=d, A=A, B=B)["u"], B + A * np.exp(-d * t) * np.sin(x), 1e-4)


@pytest.mark.parametrize(
    ("spec", "where"),
    [
        ("parameter k in [2, 4]; equation -u_xx - k^2 * u = a; on boundary: u = b", "k = 3.14"),
        ("parameter k in [1, 3.6]; equation -a * u_xx = k * exp(u); on boundary: u = b", "k = 3.6"),
    ],
    ids=["a resonance", "no solution"],
)
def test_trouble_within_the_range_is_named(spec, where):
    solution = solve(f"{LINE}; {spec}")
    assert solution.status == "not_converged"
    assert where in solution.outcome.diagnosis.where
