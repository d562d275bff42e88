"""The dense algebra that an accelerator would do, run by JAX on the CPU, agrees with LAPACK."""

import jax
import numpy as np
import pytest

import ritzdsl
from ritzdsl.runtime import factors, matrices

PLANE = "domain x in [0, 1], y in [0, 1]  field u  on boundary: u = x * y  "
SPECS = {
    "steady": PLANE
    + "equation lap(u) = (if x < 0.3 then 1 else 0) + u^2  report r = u(0.5, 0.5)  tolerance 1e-4",
    "in time": """domain x in [0, 1]  time t in [0, 1]  field u  equation u_t = u_xx + 2 * x
        on boundary: u = 2 * t * x + sin(pi * x)  on t = 0: u = sin(pi * x)  report r = u(0.5, 0.1)""",
    "stated": PLANE
    + "equation lap(u) = 0  sample gauss(order = 12)  train newton(steps = 2)  report r = u(0.5, 0.2)",
    "many axes": """domain x in [0, 1]^4  field u  equation lap(u) = 0  on boundary: u = exp(x[1]) * sin(x[2])
        report r = u(0.5, 0.5, 0.5, 0.5)  tolerance 1e-3""",
}


def pretend(monkeypatch):
    """Gives a list that grows with each matrix that is sent to the device."""
    sent, rounded = [], matrices.rounded
    monkeypatch.setattr(matrices, "has_accelerator", lambda: True)
    monkeypatch.setattr(matrices, "LARGE", 4)
    monkeypatch.setattr(matrices, "rounded", lambda size: sent.append(size) or rounded(size))
    return sent


@pytest.fixture
def random(monkeypatch):
    pretend(monkeypatch)
    with jax.enable_x64(True):
        yield np.random.default_rng(0)


def test_products(random):
    left, right = random.normal(size=(2, 30, 7)), random.normal(size=(2, 7, 300))
    np.testing.assert_allclose(matrices.product(left, right), left @ right, atol=1e-13)
    summed = matrices.ProductSum(30, 300)
    for one, other in zip(left, right, strict=True):
        summed.add(one, other.T)
    np.testing.assert_allclose(summed.total, (left @ right).sum(axis=0), atol=1e-13)


def test_cholesky_and_its_failure(random):
    rows = random.normal(size=(70, 200))
    inverse = matrices.inverse_triangle(matrices.cholesky(rows @ rows.T))
    np.testing.assert_allclose(inverse @ rows @ rows.T @ inverse.T, np.eye(70), atol=1e-12)
    assert matrices.cholesky(rows @ rows.T - 200 * np.eye(70)) is None


@pytest.mark.parametrize("unit", [1.0, 1j])
def test_lu(random, unit):
    matrix, right = random.normal(size=(2, 40, 40)) + unit * random.normal(size=(2, 40, 40))
    factored = factors.lu(matrix.copy())
    assert isinstance(factored, factors.DeviceLU)
    np.testing.assert_allclose(matrix @ factored.solve(right[:, :3].copy()), right[:, :3], atol=1e-10)


def test_rows_are_absorbed_into_a_triangle(random):
    triangle, rows = np.triu(random.normal(size=(20, 20))), random.normal(size=(33, 20))
    found = factors.absorbed(triangle.copy(), rows)
    np.testing.assert_array_equal(found, np.triu(found))
    np.testing.assert_allclose(found.T @ found, triangle.T @ triangle + rows.T @ rows, atol=1e-12)


@pytest.mark.parametrize("name", SPECS)
def test_each_solver_gives_the_same_answer(monkeypatch, name):
    expected = ritzdsl.solve(text=SPECS[name])
    sent = pretend(monkeypatch)
    found = ritzdsl.solve(text=SPECS[name])
    assert sent
    assert found.status == expected.status != "not_converged"
    assert found.values["r"] == pytest.approx(expected.values["r"], rel=1e-7)
