import numpy as np
import pytest
from numpy import cos, exp, pi, sin
from scipy.optimize import curve_fit

import ritzdsl

X, T = np.random.default_rng(0).uniform(size=(2, 60))
NOISE = np.random.default_rng(1).normal(size=60)
ROD = "domain x in [0, 1]; field u"
REACTION = f"{ROD}; field q; equation -u_xx + q * u = (cos(2 * x) - 1) * exp(x); on boundary: u = exp(x)"


@pytest.fixture
def fit(tmp_path):
    def solve(spec, **columns):
        rows = np.column_stack(list(columns.values()))
        np.savetxt(tmp_path / "d.csv", rows, delimiter=",", header=",".join(columns), comments="")
        return ritzdsl.solve(text=f'{spec}; data "d.csv"'.replace(";", "\n"), folder=tmp_path)

    return solve


def test_two_unknowns_in_time_match_least_squares_on_the_closed_form(fit):
    def closed(_, diffusion, rate):
        return sum(exp(-(diffusion * (k * pi) ** 2 + rate) * T) * sin(k * pi * X) for k in (1, 3))

    readings = closed(None, 0.05, 0.7) + 0.01 * NOISE
    best, covariance = curve_fit(closed, X, readings, (0.05, 0.7), xtol=1e-14, ftol=1e-14)
    solution = fit(
        f"{ROD}; time t in [0, 1]; unknown D = 1e-3; unknown r = 30; equation u_t = D * u_xx - r * u;"
        "on boundary: u = 0; on t = 0: u = sin(pi * x) + sin(3 * pi * x); tolerance 1e-5",
        x=X, t=T, u=readings,
    )  # fmt: skip
    assert solution.status == "converged"
    found = [solution.outcome.values[name] for name in "Dr"]
    np.testing.assert_allclose([v.value for v in found], best, rtol=1e-5)
    np.testing.assert_allclose([v.standard_error for v in found], np.sqrt(covariance.diagonal()), rtol=1e-3)


@pytest.mark.parametrize("guess", ["1e-12", "1e15", "0", "-3"])
def test_an_unknown_in_a_condition_is_found_from_a_wild_guess(fit, guess):
    solution = fit(
        f"{ROD}; unknown h = {guess}; equation u_xx = 0; on x = 0: u = 400;"
        "on x = 1: -50 * u_x = h * (u - 300); report loss = h * (u(1) - 300)",
        x=X, u=400 - 93.75 * X,
    )  # fmt: skip
    assert solution.status == "converged"
    assert solution.values == pytest.approx({"h": 750, "loss": 50 * 93.75}, rel=1e-6)


def test_an_unknown_may_change_its_sign_or_be_zero(fit):
    spec = f"{ROD}; unknown a = 1; unknown b = 1; equation -u_xx = a + b * x; on boundary: u = 0"
    solution = fit(spec, x=X, u=X * (X - 1))
    assert solution.status == "converged"
    assert solution.values == pytest.approx({"a": -2, "b": 0}, abs=1e-7)


def test_a_local_minimum_is_left_for_the_best_fit(fit):
    spec = f"{ROD}; unknown k = 4; equation u_xx + k^2 * u = 0; on x = 0: u = 0; on x = 1: u = sin(k)"
    solution = fit(spec, x=X, u=sin(20 * X))
    assert solution.status == "converged"
    assert solution.values["k"] == pytest.approx(20, rel=1e-6)


def test_unknowns_that_trade_off_are_named(fit):
    spec = f"{ROD}; unknown k = 1; unknown q = 1; unknown b = 1; equation -k * u_xx = q; on boundary: u = b"
    solution = fit(spec, x=X, u=2 + X * (1 - X))
    diagnosis = solution.outcome.diagnosis
    assert (solution.status, diagnosis.field) == ("not_converged", "k, q")
    assert "cannot determine" in diagnosis.why


def test_a_model_that_misses_the_data_is_not_converged(fit):
    solution = fit(f"{ROD}; unknown q = 1; equation -u_xx = q; on boundary: u = 0", x=X, u=X + sin(9 * X))
    assert solution.status == "not_converged"
    assert "misses much of the data" in solution.outcome.diagnosis.why


def test_a_coefficient_field_is_recovered_and_can_be_reported(fit):
    solution = fit(f"{REACTION}; report slope = q_x(0.5); tolerance 1e-4", x=X, u=exp(X))
    assert solution.status == "converged"
    np.testing.assert_allclose(solution(x=T)["q"], cos(2 * T), atol=1e-4)
    slope = solution.outcome.values["slope"]
    assert abs(slope.value + 2 * sin(1)) <= slope.error < 1e-3


def test_noise_that_hides_a_field_shows_in_its_error(fit):
    solution = fit(f"{REACTION}; exact q = cos(2 * x); tolerance 1e-3", x=X, u=exp(X) + 1e-3 * NOISE)
    outcome = solution.outcome
    assert (solution.status, outcome.diagnosis.field) == ("not_converged", "q")
    assert outcome.true_errors["q"] < 4 * outcome.field_errors["q"] < 4


def test_a_ripple_too_fine_for_the_series_shows_in_the_error(fit):
    x, spec = np.linspace(0, 1, 101), REACTION.replace("cos(2 * x)", "ripple")
    solution = fit(
        f"{spec}; let ripple = 1 + x + sin(60 * x) / 50; exact q = ripple; tolerance 1e-2", x=x, u=exp(x)
    )
    assert solution.outcome.true_errors["q"] < solution.outcome.field_errors["q"]


def test_a_constraint_on_the_unknowns_is_explained(fit):
    spec = f"{ROD}; unknown a = 1; unknown b = 1; constraint a + b = 5; equation -u_xx = a + b * x"
    solution = fit(f"{spec}; on boundary: u = 0", x=X, u=X * (1 - X))
    assert "`let`" in solution.outcome.diagnosis.remedy


@pytest.mark.parametrize("level", [0, 1])
def test_a_conductivity_needs_one_reading_of_itself(fit, tmp_path, level):
    """With `u` fixed at both ends, adding a multiple of `1 / u_x` to `k` changes nothing."""
    (tmp_path / "k.csv").write_text("x,k\n0,1\n")
    solution = fit(
        f"{ROD}; field k; guess k = 2 + x; equation -diff(k * u_x, x) = -(2 + x) * exp(x);"
        "on boundary: u = exp(x); exact k = 1 + x; tolerance 1e-3" + '; data "k.csv"' * level,
        x=X, u=exp(X),
    )  # fmt: skip
    assert (solution.status == "converged") == bool(level)
    assert not level or solution.outcome.true_errors["k"] < 1e-3


@pytest.mark.parametrize(
    ("spec", "axis", "function"),
    [
        (f"{ROD}; equation u_xx = u", "x", exp),
        (f"{ROD}; equation -u_xx = pi^2 * cos(pi * x); on boundary: u_x = 0", "x", lambda x: 3 + cos(pi * x)),
        ("time t in [0, 1]; field u; equation u_tt + 4 * u = 0", "t", lambda t: cos(2 * t + 1)),
    ],
    ids=["boundary values", "level", "initial values"],
)
def test_data_stand_in_for_missing_conditions(fit, spec, axis, function):
    solution = fit(spec, **{axis: X[:4], "u": function(X[:4])})
    assert solution.status == "converged"
    np.testing.assert_allclose(solution(**{axis: T})["u"], function(T), atol=1e-6)
