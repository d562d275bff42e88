import equinox as eqx
import jax
import numpy as np
import pytest

import ritzdsl
from ritzdsl.runtime.outcome import Diagnosis, Value
from ritzdsl.runtime.patches.stages import stages
from ritzdsl.runtime.units import family, gauss, sines
from ritzdsl.runtime.verdict import Evidence

TWO_MATERIALS = """
domain x in [-1, 1], y in [-1, 1]
field u
let k = if inside(disk((0.1, 0), 0.5)) then 4 else 1
equation -div(k * grad(u)) = 1
on boundary: u = x * y
tolerance 1e-3
"""


@pytest.mark.parametrize("size", [4, 9, 16, 28])
def test_a_family_is_orthonormal_and_is_its_sine_network(size):
    points, weights = gauss(80)
    network, expanded = sines(size, 3), family(size, 3).table(points, 1)
    assert expanded[0].T * weights @ expanded[0] == pytest.approx(np.eye(size), abs=1e-13)
    assert (np.abs(network.table(points, 1)[0] - expanded[0]) < 30 * network.rounding + 1e-14).all()
    assert not np.array_equal(network.frequencies, sines(size, 4).frequencies)


def test_a_family_fits_a_smooth_function_to_eleven_digits():
    points, weights = gauss(60)
    table = family(20, 0).table(points, 0)[0]
    target = np.exp(points) * np.sin(3 * points)
    assert table @ (table.T @ (weights * target)) == pytest.approx(target, abs=5e-11)


@pytest.mark.parametrize("count", [6, 8, 12])
def test_a_slab_never_amplifies_a_wave_and_damps_what_is_stiff(count):
    derivative = stages(count, 0).derivative

    def growth(rate):
        return abs(np.linalg.solve(derivative[:, 1:] - rate * np.eye(count), -derivative[:, 0])[-1])

    assert max(growth(1j * frequency) for frequency in np.geomspace(0.1, 1e4, 200)) < 1 + 1e-6
    assert growth(-1e8) < 1e-5
    assert growth(-1.0) == pytest.approx(np.exp(-1), rel=1e-8)


@pytest.fixture(scope="module")
def two_materials():
    return ritzdsl.solve(text=TWO_MATERIALS).outcome.model


def test_the_jax_network_equals_the_tabulated_one_with_its_gradient(two_materials):
    points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    tabulated = two_materials.derivatives(points, [(), (0,), (1,)])[..., 0]
    with jax.enable_x64(True):
        values, slopes = jax.jit(jax.vmap(jax.value_and_grad(lambda x: two_materials(x)[0])))(points)
        assert np.column_stack([values, slopes]) == pytest.approx(tabulated, abs=1e-7)


@pytest.mark.parametrize("method", ["", "objective ritz", "objective residual"])
def test_the_generated_objective_is_stationary_or_zero_at_the_solution(method):
    text = f"domain x in [0, 1]\nfield u\nequation -u_xx + u = cos(pi * x)\non boundary: dn(u) = 0\n{method}"
    model, module = ritzdsl.solve(text=text).outcome.model, {"__name__": "solver"}
    exec(ritzdsl.compile(text=text).code, module)
    with jax.enable_x64(True):
        points = module["Points"](module["SYSTEM"], count=4096)

        def along(scale):
            return module["objective"](eqx.tree_at(lambda m: m.c, model, scale * model.c), points)

        slope = jax.jit(jax.grad(along))
        assert abs(slope(1.0)) < 0.05 * abs(slope(2.0))


def test_evidence_needs_a_margin_a_check_and_no_doubt():
    doubt = Diagnosis("u", "here", "why", "remedy")
    assert Evidence({"u": 2e-7}).shows(1e-6)
    assert not Evidence({"u": 3e-7}).shows(1e-6)
    assert not Evidence().shows(1e-6)
    assert not Evidence({"u": float("nan")}).shows(1e-6)
    assert not Evidence({"u": 0.0}, doubt=doubt).shows(1e-6)
    assert not Evidence({"u": 0.0}, values={"k": Value(2.0, 1e-5)}).shows(1e-6)
