import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

from ritzdsl.layout import Layout
from ritzdsl.program import Program
from ritzdsl.results.solution import Solution
from ritzdsl.runtime.outcome import Findings, Step, Value
from ritzdsl.source import Source


class Formula(eqx.Module):
    """A model with known values, so that a test of what is done with a solution needs no solve."""

    outputs: object

    def __call__(self, point):
        return jnp.stack(self.outputs(jnp, *point))

    def derivatives(self, points, wanted):
        def along(axes, points):
            if not axes:
                return np.stack(self.outputs(np, *points.T), axis=-1)
            step = 1e-4 * np.eye(points.shape[1])[axes[0]]
            return (along(axes[1:], points + step) - along(axes[1:], points - step)) / 2e-4

        return np.stack([along(axes, points) for axes in wanted], axis=1)


@pytest.fixture
def known(tmp_path):
    """A solution of this spec whose outputs are `outputs(np, *point)`."""

    def make(text, outputs, status="converged", **values):
        source = Source(text, "known.ritz", tmp_path)
        program = Program(source, "", {}, {}, Layout.of(source.problem), 1e-6)
        found = {name: Value(value, 1e-8) for name, value in values.items()}
        history = (Step(0.1, "fit", 10, 1e-2), Step(0.2, "fit", 900, 1e-7))
        return Solution(
            program, Findings(status, 1e-7, values=found, history=history), Formula(outputs), 0, 1, "k"
        )

    return make


@pytest.fixture
def flow(known):
    """A vector and a scalar round a hole."""
    text = """domain (x, y) in box([0, 2], [0, 1]) - disk((1, 0.5), 0.3)  field u[2]  field p
        equation lap(u) = 0  equation lap(p) = 0  on boundary: u = 0, p = 0"""
    return known(text, lambda xp, x, y: [1 + x * y, x - y, xp.sin(x) * y])


@pytest.fixture
def wave(known):
    """A complex field in space and time."""
    text = """domain x in [0, 1]  time t in [0, 2]  field psi: complex
        equation 1j * psi_t = psi_xx  on boundary: psi = 0  on t = 0: psi = 0"""
    return known(text, lambda xp, x, t: [x * xp.cos(t), x * xp.sin(t)])


@pytest.fixture
def modes(known):
    text = (
        "domain x in [0, 1]  field u  eigenvalue lambda[2]  equation -u_xx = lambda * u  on boundary: u = 0"
    )
    eigenvalues = {"lambda[1]": np.pi**2, "lambda[2]": 4 * np.pi**2}
    return known(text, lambda xp, x: [xp.sin(np.pi * x), xp.sin(2 * np.pi * x)], **eigenvalues)


@pytest.fixture
def cube(known):
    text = "domain x in [0, 1]^5  field u  equation lap(u) = 0  on boundary: u = 0"
    return known(text, lambda xp, *x: [sum((i + 1) * value for i, value in enumerate(x))])
