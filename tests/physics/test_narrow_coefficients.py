"""Coefficients with a peak in a narrow range of the field."""

import numpy as np
import pytest
from truth import is_honest, solves

import ritzdsl
from ritzdsl.runtime.thresholds import Thresholds

WARMING = "time t in [0, 200]\nfield T\nequation ({}) * T_t = 1\non t = 0: T = 0\nreport last = T(200)"
LATENT = "1 + 60 * exp(-((T - 37) / 0.1)^2) / (0.1 * sqrt(pi))"


class Ramp:
    """T = t, on these cells."""

    def __init__(self, *edges):
        self.edges = np.array(edges, float)

    def cells(self):
        return np.column_stack([self.edges[:-1], self.edges[1:]])[:, None]

    def derivatives(self, points, wanted):
        return points[:, None]


def thresholds(capacity):
    module = {"__name__": "solver"}
    exec(ritzdsl.compile(text=WARMING.format(capacity)).code, module)
    return Thresholds(module["SYSTEM"])


@pytest.mark.parametrize(
    "capacity", [LATENT, "if 36.9 < T < 37.1 then 300 else 1", "1 + 1 / (1 + 1e4 * (T - 37)^2)"]
)
def test_a_peak_is_found_in_a_large_cell_only(capacity):
    search = thresholds(capacity)
    (feature,) = search.overlooked(Ramp(0, 100, 200))
    assert 36.5 < feature.low[0] < 37 < feature.high[0] < 37.5
    assert not search.overlooked(Ramp(0, 36.97, 37.03, 200))


@pytest.mark.parametrize(
    "capacity", ["1 + T^2", "2 + tanh(1e3 * (T - 37))", "2 + sin(T / 10)", "1 + max(T, 37)"]
)
def test_what_any_points_would_see_is_no_peak(capacity):
    assert not thresholds(capacity).overlooked(Ramp(0, 100, 200))


def test_wax_melting():
    solves(WARMING.format(LATENT), reports={"last": 140})


@pytest.mark.slow
def test_conductivity_with_a_peak():
    is_honest(
        """
        domain x in [0, 1]
        field T
        equation div((1 + 60 * exp(-((T - 37) / 0.1)^2) / (0.1 * sqrt(pi))) * grad(T)) = 0
        on x = 0: T = 0
        on x = 1: T = 100
        exact T = max(min(160 * x, 37), 160 * x - 60)
        tolerance 1e-2
    """,
        seconds=2,
    )


def test_heat_capacity_that_jumps_twice():
    is_honest(
        """
        domain x in [0, 1]
        time t in [0, 200]
        field T
        equation (if abs(T - 37) < 0.1 then 301 else 1) * T_t = T_xx + 1
        on boundary: dn(T) = 0
        on t = 0: T = 0
        exact T = max(min(t, 36.9 + (t - 36.9) / 301), t - 60)
        tolerance 1e-4
    """,
        seconds=2,
    )
