import subprocess
import sys
import threading
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ritzdsl

ROD = "domain x in [0, 1]  field u  let a = 1  equation -u_xx = a  on boundary: u = 0  report top = u(0.5)"


def exact(x, y):
    return x**2 - y**2 + np.sin(x) * np.exp(y)


def test_a_solution_broadcasts(disk_solution):
    x, y = np.linspace(-0.6, 0.6, 5)[:, None], np.linspace(-0.6, 0.6, 3)
    assert disk_solution(x=x, y=y)["T"] == pytest.approx(exact(x, y), abs=1e-5)
    assert disk_solution(y=0.1, x=0.2)["T"].shape == ()
    assert disk_solution(x=[], y=0)["T"].shape == (0,)
    assert disk_solution.values == pytest.approx({"middle": exact(0.5, 0), "conducted": 2}, rel=1e-4)


def test_outside_is_nan_with_a_warning_and_a_rounded_boundary_point_is_inside(disk_solution):
    with pytest.warns(UserWarning, match="2 of 3 points"):
        values = disk_solution(x=[0.707107, 0.8, np.nan], y=0.707107)["T"]
    assert values[0] == pytest.approx(exact(0.707107, 0.707107), abs=1e-4)
    assert np.isnan(values[1:]).all()


def test_wrong_coordinates_are_named(disk_solution):
    with pytest.raises(ritzdsl.RitzError, match="no value is given for `y`"):
        disk_solution(x=0)
    with pytest.raises(ritzdsl.RitzError, match="no coordinate `z`"):
        disk_solution(x=0, y=0, z=0)
    for arguments, named in [((0,), {}), ((0, 0, 0), {}), ((0, 0), {"x": 0})]:
        with pytest.raises(TypeError, match="each of x, y once"):
            disk_solution.function(*arguments, **named)


@pytest.mark.parametrize("x64", [False, True])
def test_the_function_works_under_jit_vmap_and_grad(disk_solution, x64):
    def temperature(x, y):
        return disk_solution.function(x=x, y=y)["T"]

    x = np.array([-0.5, 0.1, 0.6])
    with jax.enable_x64(x64):
        value, slope = jax.jit(jax.vmap(jax.value_and_grad(temperature), (0, None)))(jnp.asarray(x), 0.2)
        curvature = jax.jit(jax.grad(jax.grad(temperature)))(0.1, 0.2)
    assert value.dtype == (np.float64 if x64 else np.float32)
    assert np.asarray(value) == pytest.approx(disk_solution(x=x, y=0.2)["T"], abs=1e-12 if x64 else 3e-7)
    assert np.asarray(slope) == pytest.approx(2 * x + np.cos(x) * np.exp(0.2), abs=1e-4)
    assert float(curvature) == pytest.approx(2 - np.sin(0.1) * np.exp(0.2), abs=1e-3)


def test_vectors_and_complex_numbers_come_whole(flow, wave, cube):
    assert flow(x=[0.2, 0.4], y=0.5)["u"] == pytest.approx(np.array([[1.1, -0.3], [1.2, -0.1]]))
    assert flow.evaluate("grad(u)", x=0.2, y=0.5) == pytest.approx(np.array([[0.5, 0.2], [1, -1]]))
    assert np.asarray(flow.function(0.2, 0.5)["u"]) == pytest.approx([1.1, -0.3])
    assert wave(x=0.5, t=1)["psi"] == pytest.approx(0.5 * np.exp(1j))
    assert wave.evaluate("psi_t", x=0.5, t=1) == pytest.approx(0.5j * np.exp(1j))
    assert cube(x=np.eye(5))["u"] == pytest.approx([1, 2, 3, 4, 5])
    assert np.asarray(jax.grad(lambda x: cube.function(x)["u"])(jnp.ones(5))) == pytest.approx(
        [1, 2, 3, 4, 5]
    )
    with pytest.raises(ValueError, match="length 5"):
        cube(x=[0.5, 0.5])


def test_modes_are_chosen_by_number(modes, flow):
    assert modes(x=0.25)["u"] == pytest.approx(np.sqrt(0.5))
    assert modes.mode(2)(x=0.25)["u"] == pytest.approx(1)
    assert modes.mode(2).evaluate("lambda * u", x=0.25) == pytest.approx(4 * np.pi**2)
    with pytest.raises(ritzdsl.RitzError, match="no mode 3"):
        modes.mode(3)
    with pytest.raises(ritzdsl.RitzError, match="no modes"):
        flow.mode(1)


def test_options_reach_the_solve_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = []
    solution = ritzdsl.solve(text=ROD, set={"a": 4}, tolerance=1e-9, seed=3, on_step=steps.append)
    assert solution.values["top"] == pytest.approx(0.5, rel=1e-8)
    assert solution.estimated_error < solution.program.tolerance == 1e-9
    assert tuple(steps) == solution.outcome.history != ()
    assert not list(tmp_path.iterdir())
    assert not jax.config.jax_enable_x64


def test_a_solve_starts_from_an_earlier_one(disk_solution, monkeypatch):
    from ritzdsl.results import training

    earlier, train, starts = ritzdsl.solve(text=ROD), training.train_program, []
    monkeypatch.setattr(training, "train_program", lambda p, run: starts.append(run.start) or train(p, run))
    assert ritzdsl.solve(text=ROD, set={"a": 8}, start=earlier).values["top"] == pytest.approx(1)
    assert starts[0] is earlier.outcome.model
    with pytest.raises(ritzdsl.RitzError, match="has `T` of `x` and `y`, but this problem has `u` of `x`"):
        ritzdsl.solve(text=ROD, start=disk_solution)


def test_an_interrupted_solve_gives_its_best(disk_solution):
    stop = threading.Event()
    program = ritzdsl.compile(text=disk_solution.program.source.text, tolerance=1e-12)
    solution = ritzdsl.solve(program, interrupted=stop, on_step=lambda step: stop.set())
    assert solution.status == "not_converged"
    assert np.isfinite(solution(x=0, y=0)["T"])


@pytest.mark.parametrize(
    "options", [{"tolerance": 0}, {"tolerance": np.nan}, {"time_limit": -1}, {"seed": -1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ritzdsl.RitzError, match=next(iter(options)).replace("_", " ")):
        ritzdsl.solve(text=ROD, **options)


def test_text_in_place_of_a_path_is_explained():
    with pytest.raises(TypeError, match="text="):
        ritzdsl.solve("domain x in [0, 1]\nfield u")


def test_compiling_imports_no_jax():
    script = (
        f"import sys, ritzdsl; print('def train' in ritzdsl.compile(text={ROD!r}).code, 'jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "False"]


def test_a_notebook_shows_the_answer_as_text(disk_solution):
    page = replace(disk_solution, name="<script>")._repr_html_()
    assert all(
        part in page for part in ("&lt;script&gt;", "converged", "middle", "0.729", "image/png;base64")
    )
    assert "converged" in repr(disk_solution)
