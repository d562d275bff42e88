"""Solving a spec and holding the result against an answer found some other way."""

import warnings

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import qmc

import ritzdsl


class FellShort(AssertionError):
    """The solver said that it had not converged."""


may_fall_short = pytest.mark.xfail(raises=FellShort, reason="a known limit; a wrong `converged` still fails")


def solves(text, reference=None, reports=None, within=1e-4, folder="."):
    """The spec converges, and truly so. `reports` are right `within` this, and to their own estimates."""
    solution = ritzdsl.solve(text=text, folder=folder)
    if solution.status != "converged":
        raise FellShort(solution.outcome.diagnosis)
    errors = true_errors(solution, reference)
    assert errors or reports, "nothing to compare with"
    assert all(error <= solution.program.tolerance for error in errors.values()), errors
    for name, expected in (reports or {}).items():
        found = solution.outcome.values[name]
        miss = abs(found.value - expected)
        assert miss <= within * abs(expected), (name, found, expected)
        assert miss <= max(3 * found.error, 1e-9 * abs(expected)), ("underestimated", name, found, expected)
    return solution


def is_honest(text, seconds=3):
    """The spec may be beyond the solver, which must then say so. With no `exact`, it must."""
    solution = ritzdsl.solve(text=text, time_limit=seconds)
    if solution.status == "converged":
        errors = solution.outcome.true_errors
        assert errors and max(errors.values()) <= solution.program.tolerance, errors
    else:
        assert solution.status == "not_converged"
        assert solution.outcome.diagnosis.why and solution.outcome.diagnosis.remedy
    return solution


def true_errors(solution, reference):
    """Against the spec's `exact`, and against a function from coordinates to fields by name."""
    errors = dict(solution.outcome.true_errors)
    if reference is None:
        return errors
    names, (low, high) = list(solution.coordinates), np.transpose(list(solution.coordinates.values()))
    points = low + (high - low) * qmc.Sobol(len(names), seed=0).random(2048)
    with warnings.catch_warnings(action="ignore"):  # some points fall outside the domain
        found = solution(**dict(zip(names, points.T, strict=True)))
    inside = ~np.isnan(next(iter(found.values()))).reshape(len(points), -1).any(axis=1)
    for name, expected in reference(*points[inside].T).items():
        size = min(np.linalg.norm(expected), 10 * np.linalg.norm(expected - expected.mean(axis=0)))
        errors[name] = np.linalg.norm(found[name][inside] - expected) / size
    return errors


def trajectory(rates, start, span, names, method="DOP853", atol=1e-14):
    """A reference for ordinary differential equations, whose first states have these names."""

    def reference(t):
        path = solve_ivp(rates, span, start, method=method, rtol=1e-12, atol=atol, dense_output=True)
        return dict(zip(names, path.sol(t), strict=False))

    return reference


def spectral(rates, start, period, end):
    """Fourier in one periodic coordinate. `rates(u, d)` has `d(u, order)` to differentiate with."""

    def reference(x, t):
        grid = np.arange(128) * period / 128
        waves = 2j * np.pi * np.fft.fftfreq(128, period / 128)

        def derivative(u, order):
            return np.fft.ifft(waves**order * np.fft.fft(u)).real

        path = solve_ivp(
            lambda _, u: rates(u, derivative), (0, end), start(grid), "LSODA", rtol=1e-11, atol=1e-12,
            dense_output=True,
        )  # fmt: skip
        return {"u": np.sum(np.fft.fft(path.sol(t).T) * np.exp(np.outer(x, waves)), axis=1).real / 128}

    return reference
