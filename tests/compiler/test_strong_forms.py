"""Residuals, fluxes, loads, and which component each row determines."""

from contextlib import nullcontext

import numpy as np
import pytest
import sympy as sp
from generated import LINE, SQUARE, Known, evaluated, system_of

from ritzdsl.compiler import analyse
from ritzdsl.errors import RitzError
from ritzdsl.forms.notation import plain

HELD = "on boundary: u = 0\n"
JUMP = "let k = if x < 0.5 then 1 else 8\n"


def shown(text):
    analysis = analyse(text)
    return analysis.forms.rows, lambda entries: [plain(analysis.problem, entry) for entry in entries]


@pytest.mark.parametrize(
    ("equation", "flux"),
    [
        ("-lap(u) + u_x = 1", ["u_x", "u_y"]),
        ("div((1 + x) * grad(u)) = 1", ["-u_x*(x + 1)", "-u_y*(x + 1)"]),
        ("-u_xx - u_xy - u_yy = 1", ["u_x + u_y/2", "u_x/2 + u_y"]),
        ("-div(grad(u) - (u, 0)) = 1", ["-u + u_x", "u_y"]),
        ("-u_xx - (1 + u^2) * u_yy = 1", ["u_x", "u_y*(u^2 + 1)"]),
    ],
)
def test_flux_keeps_the_stated_structure(equation, flux):
    (row,), show = shown(f"{SQUARE}field u\nequation {equation}\n{HELD}")
    assert [sp.expand(sp.sympify(text)) for text in show(row.flux)] == [
        sp.expand(sp.sympify(f)) for f in flux
    ]


def test_pressure_goes_into_the_flux_and_continuity_determines_it():
    rows, show = shown(
        f"{SQUARE}field p\nfield u[2]\nequation div(u) = 0\n"
        f"equation dot(grad(u), u) + grad(p) = lap(u)\n{HELD}constraint p(0, 0) = 0"
    )
    assert [row.test for row in rows] == [0, 1, 2]
    assert show(rows[0].flux) == ["0", "0"]
    assert show(rows[1].flux) == ["diff(u[1], x) - p", "diff(u[1], y)"]


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        ("time t in [0, 1]\nfield a, b\nequation b_t = a\nequation a_t = -b\non t = 0: a = 1, b = 0", [1, 0]),
        (
            f"{LINE}time t in [0, 1]\nfield u, p\nequation u_xx = p_x\nequation u_xt = p_xx\n"
            "on boundary: u = 0, p = 1\non t = 0: u = 0",
            [0, 1],
        ),
        (f"{LINE}field a, b\nequation b_xx = a\nequation a_xx = 1\non boundary: a = 0, b = 0", [1, 0]),
        (
            f"{SQUARE}field p\nfield q[2]\nequation q + grad(p) = 0\nequation div(q) = 1\non boundary: p = 0",
            [1, 2, 0],
        ),
    ],
)
def test_each_row_determines_its_own_component(text, tests):
    assert [row.test for row in analyse(text).forms.rows] == tests


def test_no_row_determines_a_fitted_field(tmp_path):
    (tmp_path / "d.csv").write_text("x,u\n0.25,1\n0.5,2\n")
    system = system_of(f'{LINE}field q, u\nequation -diff(q * u_x, x) = 1\n{HELD}data "d.csv"', tmp_path)
    assert system.equations[0].tests == (1,)
    (data,) = system.data
    assert (data.points.tolist(), data.components.tolist(), data.values.tolist()) == (
        [[0.25], [0.5]],
        [1, 1],
        [1, 2],
    )


def test_a_jump_outside_the_derivatives_is_divided_out_with_a_warning():
    analysis = analyse(f"{SQUARE}field u\n{JUMP}equation -k * lap(u) = 1\n{HELD}")
    assert [plain(analysis.problem, entry) for entry in analysis.forms.rows[0].flux] == ["u_x", "u_y"]
    assert ["div(k * grad(u))" in warning.remedy for warning in analysis.warnings] == [True]


def test_a_jump_inside_a_divergence_stays_in_the_flux():
    text = (
        f"{LINE}time t in [0, 1]\nfield u\n{JUMP}equation u_t = diff(k * u_x, x) / (k + 1)\n"
        f"{HELD}on t = 0: u = x"
    )
    system = system_of(text)
    points = np.array([[0.25, 0.5], [0.75, 0.5]])
    flux = evaluated(system, system.equations[0].flux, Known(system, lambda x, t: [x]), points)
    assert flux.tolist() == [[1, 8]]
    assert not analyse(text).warnings


def test_a_time_derivative_of_a_divergence_keeps_its_flux():
    system = system_of(
        f"{LINE}time t in [0, 1]\nfield u\n{JUMP}equation u_tt = diff(diff(k * u_x, x), t)\n{HELD}"
        "on t = 0: u = x, u_t = 0"
    )
    points = np.array([[0.25, 0.5], [0.75, 0.5]])
    assert evaluated(
        system, system.equations[0].flux, Known(system, lambda x, t: [x * t]), points
    ).tolist() == [[1, 8]]


def test_moment_of_a_beam_with_a_varying_stiffness():
    (row,), show = shown(
        f"{LINE}field u\nequation diff((1 + x) * u_xx, x, 2) = 1\non boundary: u = 0, u_x = 0"
    )
    assert show(row.moment[0]) == ["u_xx*(x + 1)"]
    assert sp.expand(sp.sympify(show(row.flux)[0]) + sp.sympify("u_xx + (x + 1)*u_xxx")) == 0


def test_deltas_become_loads():
    system = system_of(
        f"{SQUARE}field u\n"
        f"equation -lap(u) = 1 + 3 * delta(x - 0.25) * delta(y - 0.5) + y * delta(2 * x - 1)\n{HELD}"
    )
    point = np.array([[0.5, 0.8]])
    found = {load.at: evaluated(system, load.strength, None, point).item() for load in system.loads}
    assert found == {((0, 0.25), (1, 0.5)): -3, ((0, 0.5),): -0.4}


@pytest.mark.parametrize(
    ("equation", "is_refused"),
    [
        ("u_t = diff((if u < 1500 then 1 else 2) * u_x, x)", True),
        ("u_t = diff((if u < 1500 then 1 else u - 1499) * u_x, x)", False),
        ("u_t = diff(max(u, 1) * u_x, x)", False),
        ("u_t = diff((if x < t then 1 else 2) * u_x, x)", True),
        ("u_t = diff((if t < 0.5 then 1 else 2) * u_x, x)", False),
        ("diff((if t < 0.5 then 1 else 2) * u, t) = u_xx", True),
        ("diff(k * u, t) = u_xx", False),
        ("u_t = diff(k * u, x, 2)", True),
        ("u_t + diff(k * u, x) = 0", True),
        ("u_t + diff(k * u, x) = u_xx", False),
    ],
)
def test_a_jump_under_a_derivative_is_never_dropped_silently(equation, is_refused):
    text = f"{LINE}time t in [0, 1]\nfield u\n{JUMP}equation {equation}\n{HELD}on t = 0: u = x"
    with pytest.raises(RitzError, match="quantity that jumps") if is_refused else nullcontext():
        assert analyse(text).forms.rows[0].test == 0


def test_unshared_jumps_in_the_highest_derivatives_are_refused():
    with pytest.raises(RitzError, match="write the operator as a divergence"):
        analyse(f"{SQUARE}field u\nequation u_xx + (if x + y < 1 then 1 else 2) * u_yy = 1\n{HELD}")


@pytest.mark.parametrize(
    ("domain", "operator", "spec_formula", "formula"),
    [
        (SQUARE, "-div((1 + v^2) * grad(v)) + exp(v)", "sin(x) * y^2", lambda x, y: sp.sin(x) * y**2),
        (SQUARE, "lap(lap(v)) + abs(v)^3 / (2 + x)", "exp(x * y) - 2", lambda x, y: sp.exp(x * y) - 2),
        (
            "domain r in [1, 2], z in [0, 1]\naxisymmetric r\n",
            "-div(r * grad(v)) + tanh(v)",
            "log(r) * cos(z)",
            lambda r, z: sp.log(r) * sp.cos(z),
        ),
        (
            "domain x in [0, 1]^6\n",
            "-div((1 + dot(x, x)) * grad(v)) + dot(grad(v), grad(v))",
            "prod(cos(i * x[i] / 7) for i in 1..6)",
            lambda *x: sp.prod(sp.cos((i + 1) * entry / 7) for i, entry in enumerate(x)),
        ),
    ],
)
def test_the_exact_solution_leaves_round_off(domain, operator, spec_formula, formula):
    second = ", dn(u) = dn(w)" if "lap(lap" in operator else ""
    system = system_of(
        f"{domain}field u\nlet w = {spec_formula}\nlet L(v) = {operator}\n"
        f"equation L(u) = L(w)\non boundary: u = w{second}"
    )
    inside, edge = system.domain.sample(20), system.domain.sample_boundary(20)
    known, wrong = Known(system, lambda *x: [formula(*x)]), Known(system, lambda *x: [2 * formula(*x)])
    assert np.abs(evaluated(system, system.equations[0].residual, known, inside.points)).max() < 1e-12
    assert np.abs(evaluated(system, system.equations[0].residual, wrong, inside.points)).max() > 1e-2
    for condition in system.conditions:
        assert np.abs(evaluated(system, condition.residual, known, edge.points, edge.normals)).max() < 1e-13


@pytest.mark.parametrize(
    "text",
    [
        "time t in [0, 2]\nfield u\nequation u_t = delta(t - 1)\non t = 0: u = 0",
        "domain r in [0, 1]\naxisymmetric r\nfield u\nequation -lap(u) = delta(r)\non r = 1: u = 0",
    ],
)
def test_a_delta_in_time_or_on_the_axis_is_refused(text):
    with pytest.raises(RitzError, match=r"exp\("):
        system_of(text)


@pytest.mark.parametrize(
    ("k", "expected"), [("1 + max(u, 0)", -3), ("1 + u^2", None), ("1 + abs(x - 0.3)", None)]
)
def test_a_flux_with_a_kink_in_the_field_comes_with_its_source(k, expected):
    (equation,) = system_of(f"{SQUARE}field u\nequation -div(({k}) * grad(u)) = 3\n{HELD}").equations
    assert (equation.source and equation.source()) == expected
