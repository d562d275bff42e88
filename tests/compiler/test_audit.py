"""Narrow features of the data are found wherever they are, and smooth data raise no alarm."""

import numpy as np
import pytest
from generated import LINE, SQUARE, evaluated, system_of

from ritzdsl.geometry.measure import Measure, box_rule
from ritzdsl.runtime.audit import audit


def with_source(source, domain=SQUARE, value="0"):
    return system_of(f"{domain}field u\nequation -lap(u) = {source}\non boundary: u = {value}")


def seen(system):
    """The source's integral by a 12-point rule on each box that the audit gives."""
    found = audit(system)
    assert found.complete
    rule = Measure.join([box_rule(f.low, f.high, (12,) * system.dimension) for f in found.features])
    return -rule.weights @ evaluated(system, system.equations[0].residual, Nothing(), rule.points)[0]


class Nothing:
    def derivatives(self, points, wanted):
        return np.zeros((len(points), len(wanted), 1))


def covers(system, point, size):
    return any(
        np.all((f.low <= point) & (point <= f.high))
        and np.ptp([f.low, f.high], axis=0)[np.isfinite(size)].max() < np.min(size)
        for f in audit(system).features
    )


@pytest.mark.parametrize("width", [1e-3, 1e-5])
@pytest.mark.parametrize("centre", [(0.5, 0.5), (0.123, 0.871), (0.01, 0.25)])
def test_a_gaussian(width, centre):
    system = with_source(f"exp(-((x - {centre[0]})^2 + (y - {centre[1]})^2) / {width}^2)")
    assert seen(system) == pytest.approx(np.pi * width**2, rel=1e-4)
    assert len(audit(system).features) < 100


def test_a_thin_ring():
    system = with_source("exp(-((sqrt((x - 0.5)^2 + (y - 0.5)^2) - 0.3) / 2e-3)^2)")
    assert seen(system) == pytest.approx(2 * np.pi * 0.3 * 2e-3 * np.sqrt(np.pi), rel=1e-4)


@pytest.mark.parametrize(
    "bump",
    [
        "sech((x - 0.37) / 1e-4)^2",
        "1 / (1 + ((x - 0.37) / 1e-4)^2)^2",
        "tanh((x - 0.3699) / 1e-5) - tanh((x - 0.3701) / 1e-5)",
        "exp(1e8 * log(cos(x - 0.37)))",
        "if x > 0.2 then exp(-((x - 0.37) / 1e-4)^2) else 0",
    ],
)
def test_other_bumps_span_the_axes_along_which_they_do_not_vary(bump):
    features = audit(with_source(bump)).features
    assert any(f.low[0] < 0.3703 and f.high[0] > 0.3697 and f.high[0] - f.low[0] < 2e-3 for f in features)
    assert all((f.low[1], f.high[1]) == (0, 1) for f in features)


@pytest.mark.parametrize(
    ("source", "point", "size"),
    [
        ("exp(-((t - 7) / 1e-4)^2 - x^2)", (0.5, 7), (np.inf, 2e-3)),
        ("max(0, 1 - 1e8 * ((x - 0.3)^2 + (t - 7)^2))", (0.3, 7), (1e-2, 1e-2)),
    ],
)
def test_a_pulse_in_time(source, point, size):
    text = (
        f"{LINE}time t in [0, 10]\nfield u\nequation u_t = u_xx + {source}\non boundary: u = 0\n"
        "on t = 0: u = 0"
    )
    assert covers(system_of(text), point, size)


def test_a_bump_in_boundary_data():
    system = with_source("0", value="exp(-((x - 0.3)^2 + y^2) / 1e-8)")
    assert covers(system, (0.3, 0), (2e-3, 2e-3))
    assert all(feature.high[1] == 0 for feature in audit(system).features)
    assert covers(
        with_source("0", "domain (x, y) in disk((0, 0), 1)\n", "exp(-((x - 0.6)^2 + (y - 0.8)^2) / 1e-8)"),
        (0.6, 0.8),
        (2e-3, 2e-3),
    )


@pytest.mark.parametrize(
    "system",
    [
        ("exp(x * y) * sin(40 * x) / (2 + x - y) + tanh(3 * x) + exp(u)",),
        ("if inside(disk((0.3, 0.3), 0.01)) or x > 0.999 then 1 else 0",),
        ("1 / sqrt(x^2 + y^2) + log(x)",),
        ("exp(-1e8 * (x^2 + y^2))", "domain (x, y) in disk((0, 0), 1) - disk((0, 0), 0.2)\n"),
    ],
)
def test_nothing_is_found_in_smooth_data_at_known_jumps_or_outside(system):
    found = audit(with_source(*system))
    assert (found.features, found.complete) == ([], True)


def test_it_says_when_it_gives_up():
    assert not audit(with_source("exp(-((x - y) / 1e-7)^2)")).complete
