"""Problems that punish a solver for trusting its residual."""

import contextlib

import numpy as np
import pytest
from scipy.special import j0, j1, jn_zeros
from truth import is_honest, may_fall_short, solves, trajectory

import ritzdsl


def test_outflow_layer_of_a_millionth():
    solves("""
        domain x in [0, 1]
        field c
        equation -1e-6 * c_xx + c_x = cos(x)
        on x = 0: c = 1e-6
        on x = 1: c = 0
        exact c = sin(x) + 1e-6 * cos(x) - (sin(1) + 1e-6 * cos(1)) * exp((x - 1) / 1e-6)
    """)


def test_reaction_layers_of_a_millionth():
    solves(
        """
        domain x in [0, 1]
        field c
        equation -1e-12 * c_xx + c = x
        on boundary: c = 2
        exact c = x + 2 * exp(-x / 1e-6) + exp((x - 1) / 1e-6)
        report inside = c(1e-6)
    """,
        reports={"inside": 1e-6 + 2 / np.e},
        within=1e-2,
    )


@pytest.mark.slow
def test_layers_along_two_walls():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field c
        let w = (1 - exp((x - 1) / 1e-4)) * (1 - exp(2 * (y - 1) / 1e-4))
        equation c_x + 2 * c_y = 1e-4 * lap(c)
        on boundary: c = w
        exact c = w
        tolerance 1e-4
    """)


def test_layer_at_a_turning_point():
    solves("""
        domain x in [-1, 2]
        field u
        equation 1e-8 * u_xx + x * u_x = 0
        on x = -1: u = -1
        on x = 2: u = 1
        exact u = erf(x / sqrt(2e-8))
    """)


def test_shock_whose_place_hangs_on_the_boundary_values():
    is_honest("""
        domain x in [-1, 1]
        field u
        let w = -tanh((x - 0.3) / 0.04)
        equation u * u_x = 0.02 * u_xx
        on boundary: u = w
        exact u = w
    """)


@pytest.mark.slow
def test_laser_spot_on_a_wide_plate():
    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field T
        let s = (x - 0.613)^2 + (y - 0.277)^2
        equation -lap(T) = exp(-s / 1e-8) / (pi * 1e-8)
        on boundary: T = -log(s) / (4 * pi)
        report away = T(0.5, 0.5)
        tolerance 1e-5
    """,
        reports={"away": -np.log(0.113**2 + 0.223**2) / (4 * np.pi)},
    )


def test_narrow_spot_in_the_boundary_flux():
    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field T
        equation lap(T) = 0
        on y = 0: dn(T) = 1 + exp(-((x - 0.377) / 2e-4)^2) / (2e-4 * sqrt(pi))
        on y = 1: T = 0
        on rest: dn(T) = 0
        report average = mean(T)
        tolerance 1e-4
    """,
        reports={"average": 1},
    )


def test_narrow_barrier_in_a_coefficient():
    solves("""
        domain x in [0, 1]
        field c
        equation div(grad(c) / (1 + 1e4 * sech((x - 0.618) / 5e-5)^2)) = 0
        on x = 0: c = 0
        on x = 1: c = 2
        exact c = x + (1 + tanh((x - 0.618) / 5e-5)) / 2
    """)


def test_reaction_in_a_narrow_range_of_the_field():
    solves(
        """
        time t in [0, 2]
        field T
        equation T_t = 1 / (1 + 5e3 * (1 - tanh((T - 0.7) / 5e-5)^2))
        on t = 0: T = 0
        report last = T(2)
    """,
        reports={"last": 1.5},
    )


def test_narrow_drop_in_the_initial_data():
    solves("""
        domain x in [-10, 10]
        time t in [0, 1]
        field c
        let w = 1 + exp(-(x - 0.37)^2 / (1e-6 + 4 * t)) / sqrt(1e-6 + 4 * t)
        equation c_t = c_xx
        on boundary: c = 1
        on t = 0: c = w
        exact c = w
        tolerance 1e-4
    """)


def test_rod_within_a_millionth_of_resonance():
    solves("""
        domain x in [0, 1]
        field u
        let k = 3 * pi * (1 + 1e-6)
        equation u_xx + k^2 * u = 0
        on x = 0: u = 0
        on x = 1: u = 1
        exact u = sin(k * x) / sin(k)
    """)


@pytest.mark.slow
def test_thirty_wavelengths_across_a_room():
    solves("""
        domain x in [0, 1], y in [0, 0.2]
        field p: complex
        let w = exp(1j * (160 * x + 120 * y))
        equation lap(p) + 200^2 * p = 0
        on boundary: dn(p) - 200j * p = dn(w) - 200j * w
        exact p = w
        tolerance 1e-4
    """)


def test_population_from_a_tiny_seed():
    solves("""
        time t in [0, 50]
        field n
        equation n_t = n * (1 - n)
        on t = 0: n = 1e-15
        exact n = 1 / (1 + 1e15 * exp(-t))
    """)


def test_pattern_from_a_tiny_seed():
    is_honest("""
        domain x in [0, pi]
        time t in [0, 10]
        field u
        equation u_t = u_xx + 4 * u
        on boundary: u = 0
        on t = 0: u = sin(2 * x) + 1e-12 * sin(x)
        exact u = sin(2 * x) + 1e-12 * exp(3 * t) * sin(x)
    """)


def test_growth_that_nothing_seeds():
    is_honest("""
        time t in [0, 40]
        field y
        equation y_tt = y
        on t = 0: y = 1, y_t = -1
        exact y = exp(-t)
    """)


WEATHER = """
    time t in [0, {}]
    field X, Y, Z
    equation X_t = 10 * (Y - X)
    equation Y_t = X * (28 - Z) - Y
    equation Z_t = X * Y - 8 * Z / 3
    on t = 0: X = -8, Y = 7, Z = 27
    tolerance 1e-5
"""


@pytest.mark.slow
def test_chaos_while_it_is_predictable():
    def rates(t, s):
        return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 * s[2] / 3]

    solves(WEATHER.format(10), trajectory(rates, [-8, 7, 27], (0, 10), "XYZ"))


@pytest.mark.slow
def test_chaos_beyond_the_reach_of_float64():
    is_honest(WEATHER.format(80))


@pytest.mark.parametrize(
    "text",
    [
        "time t in [0, 2] field y equation y_t = y^2 on t = 0: y = 1",
        """domain x in [0, 1] time t in [0, 1] field T
           equation T_t = T_xx + 10 * exp(T) on boundary: T = 0 on t = 0: T = 0""",
        "domain x in [0, 1] field T equation -T_xx = 3.52 * exp(T) on boundary: T = 0",
        "domain x in [0, 1] field u equation u_xx + pi^2 * u = x on boundary: u = 0",
        "domain x in [0, 1] field u equation u_xx + pi^2 * u = sin(2 * pi * x) on boundary: u = 0",
        """domain (x, y) in disk((0, 0), 1) field h
           equation -div(grad(h) / sqrt(1 + dot(grad(h), grad(h)))) = 2.5 on boundary: h = 0""",
    ],
    ids=["blow-up", "runaway", "past the fold", "resonance", "many solutions", "burst bubble"],
)
def test_no_single_solution(text):
    is_honest(text, seconds=1)


def test_just_short_of_the_fold():
    solves("""
        domain x in [-1, 1]
        field T
        equation -T_xx = 2 * 1.19^2 / cosh(1.19)^2 * exp(T)
        on boundary: T = 0
        exact T = 2 * log(cosh(1.19) / cosh(1.19 * x))
    """)


def test_traffic_jam_with_a_true_shock():
    is_honest("""
        domain x in [-1, 1]
        time t in [0, 1]
        field n
        equation n_t + diff(n^2 / 2, x) = 0
        on x = -1: n = 1
        on t = 0: n = if x < 0 then 1 else 0
        exact n = if x < t / 2 then 1 else 0
        tolerance 1e-3
    """)


def test_jump_that_must_open_into_a_fan():
    is_honest("""
        domain x in [-2, 2]
        time t in [0, 1]
        field n
        equation n_t + diff(n^2 / 2, x) = 0
        on boundary: n = x / 2
        on t = 0: n = if x < 0 then -1 else 1
        exact n = max(-1, min(1, x / t))
        tolerance 1e-3
    """)


@pytest.mark.slow
def test_gas_spreading_with_a_sharp_front():
    is_honest("""
        domain x in [-6, 6]
        time t in [1, 2]
        field u
        let w = max(0, 1 - x^2 / (12 * t^(2 / 3))) / t^(1 / 3)
        equation u_t = div(2 * u * grad(u))
        on boundary: u = 0
        on t = 1: u = w
        exact u = w
        tolerance 1e-3
    """)


SPOTS = {
    "step": "if abs(x - 0.37) < 1e-4 then 5e3 else 0",
    "hat": "max(0, 1e4 - 1e8 * abs(x - 0.37))",
    "rational": "2e-15 / (pi * (1e-10 + (x - 0.37)^2)^2)",
    "two fronts": "5e3 * (tanh((x - 0.3699) / 1e-5) - tanh((x - 0.3701) / 1e-5)) / 2",
    "periodic": "exp(1e8 * (cos(x - 0.37) - 1)) * sqrt(1e8 / (2 * pi))",
    "tabulated": "spike(x)",
}


@pytest.mark.parametrize("spot", SPOTS)
def test_narrow_source_however_it_is_written(spot, tmp_path):
    (tmp_path / "spike.csv").write_text("x,q\n0,0\n0.3699,0\n0.37,1e4\n0.3701,0\n1,0\n")
    table = 'let spike = table("spike.csv")' if spot == "tabulated" else ""
    solves(
        f"""
        domain x in [0, 1]
        field T
        {table}
        equation -T_xx = 1 + ({SPOTS[spot]})
        on boundary: T = 0
        exact T = x * (1 - x) / 2 + min(0.63 * x, 0.37 * (1 - x))
        tolerance 1e-4
    """,
        folder=tmp_path,
    )


@pytest.mark.parametrize(
    "source",
    [
        "if (x - 0.2)^2 + (y - 0.1)^2 < 1e-6 then 1e6 / pi else 0",
        "if (x - 0.2)^4 + (y - 0.1)^4 < 1e-12 then 1e6 / 3.70814935 else 0",
        "max(0, 1 - 1e6 * ((x - 0.2)^2 + (y - 0.1)^2)) * 2e6 / pi",
        "exp(-((sqrt(x^2 + y^2) - sqrt(0.05)) / 1e-3)^2) / (2e-3 * pi^1.5 * sqrt(0.05))",
    ],
    ids=["disk", "rounded square", "cap", "ring"],
)
@pytest.mark.slow
def test_small_heater_is_not_overlooked(source):
    solution = ritzdsl.solve(
        time_limit=8,
        text=f"""
        domain (x, y) in disk((0, 0), 1)
        field T
        equation -lap(T) = 1 + ({source})
        on boundary: T = 0
        report heat = integral(T)
        tolerance 1e-3
    """,
    )
    assert solution.status == "not_converged" or solution.values["heat"] == pytest.approx(
        np.pi / 8 + 0.95 / 4, 2e-3
    )


@pytest.mark.slow
def test_finely_laminated_conductor():
    is_honest(
        """
        domain x in [0, 1]
        field T
        equation -div(grad(T) / (1.1 + cos(20000 * pi * x))) = 1
        on boundary: T = 0
        exact T = 0.55 * x * (1 - x) + (0.5 - x) * sin(20000 * pi * x) / (20000 * pi)
        tolerance 1e-3
    """,
    )


@pytest.mark.slow
def test_slow_passage_through_an_instability():
    is_honest("""
        time t in [0, 20]
        field y
        equation y_t = (t - 10) * y
        on t = 0: y = 1
        exact y = exp(t^2 / 2 - 10 * t)
    """)


@pytest.mark.slow
def test_pattern_that_dies_away_and_returns():
    is_honest("""
        domain x in [0, pi]
        time t in [0, 20]
        field u
        equation u_t = u_xx + (t - 9) * (u - 1)
        on boundary: u = 1
        on t = 0: u = 1 + sin(x)
        exact u = 1 + exp(t^2 / 2 - 10 * t) * sin(x)
        tolerance 1e-4
    """)


def test_fine_pattern_from_a_faint_seed():
    is_honest("""
        domain x in [0, 1]
        time t in [0, 1]
        periodic x
        field u
        let k = 60 * pi
        equation u_t = -u + 24 * (-2 * u_xx / k^2 - u_xxxx / k^4)
        on t = 0: u = 1 + 1e-10 * cos(k * x)
        exact u = exp(-t) + 1e-10 * exp(23 * t) * cos(k * x)
        tolerance 1e-4
    """)


@pytest.mark.slow
@may_fall_short
def test_front_pulled_by_its_faint_tail():
    solves("""
        domain x in [0, 60]
        time t in [0, 30]
        field n
        equation n_t = n * (1 - n)
        on t = 0: n = 1 / (1 + exp(x))
        exact n = 1 / (1 + exp(x - t))
        tolerance 1e-4
    """)


def test_faint_second_field():
    solves("""
        domain x in [0, 1]
        field u, v
        equation -u_xx + v = 1 + 1e-13 * sin(40 * x)
        equation -v_xx = 1600e-13 * sin(40 * x)
        on x = 0: u = 0, v = 0
        on x = 1: u = 0, v = 1e-13 * sin(40)
        exact u = x * (1 - x) / 2
        exact v = 1e-13 * sin(40 * x)
    """)


def test_faint_ripple_on_a_high_level():
    is_honest("""
        domain x in [0, 1]
        field p
        equation -p_xx = 1e-6 * 900 * sin(30 * x)
        on x = 0: p = 101325
        on x = 1: dn(p) = 3e-5 * cos(30)
        exact p = 101325 + 1e-6 * sin(30 * x)
    """)


@pytest.mark.slow
def test_block_held_by_dry_friction():
    is_honest("""
        time t in [0, 3 * pi]
        field y
        equation y_tt + y = -0.1 * sign(y_t)
        on t = 0: y = 1, y_t = 0
        exact y = if t < pi then 0.1 + 0.9 * cos(t)
            else if t < 2 * pi then 0.7 * cos(t) - 0.1 else 0.1 + 0.5 * cos(t)
    """)


def test_tank_that_runs_dry():
    is_honest("""
        time t in [0, 3]
        field h
        equation h_t = -sqrt(max(h, 0))
        on t = 0: h = 1
        exact h = max(0, 1 - t / 2)^2
    """)


def test_brief_contact_with_a_stiff_wall():
    is_honest("""
        time t in [0, 2]
        field y
        equation y_tt = 1e8 * max(0, -y)
        on t = 0: y = 0.77, y_t = -1
        exact y = max(0.77 - t, t - 0.77 - pi / 1e4)
        tolerance 1e-4
    """)


def test_jump_carried_by_the_wind():
    is_honest(
        """
        domain x in [0, 2]
        time t in [0, 1]
        field c
        equation c_t + c_x = 0
        on x = 0: c = 1
        on t = 0: c = if x < 0.5 then 1 else 0
        exact c = if x < 0.5 + t then 1 else 0
        tolerance 1e-2
    """,
    )


def test_sound_between_two_gases():
    solves("""
        domain x in [-1, 2]
        time t in [0, 3]
        field p, v
        let rho = if x < 0 then 1 else 3
        let c = if x < 0 then 1 else 2
        let mode = if x < 0 then 1 else 6
        equation p_t + rho * c^2 * v_x = 0
        equation rho * v_t + p_x = 0
        on boundary: p = 0
        on t = 0: p = mode * sin(pi * x / c), v = 0
        exact p = mode * sin(pi * x / c) * cos(pi * t)
        exact v = -cos(pi * x / c) * sin(pi * t)
        tolerance 1e-5
    """)


def test_source_that_is_infinite_at_an_end():
    is_honest("""
        domain x in [0, 1]
        field u
        equation -u_xx = 0.09 * x^-1.9
        on boundary: u = 0
        exact u = x^0.1 - x
        tolerance 1e-4
    """)


@pytest.mark.parametrize(
    ("space", "material"),
    [
        ("x in [-1, 1], y in [-1, 1]", "if x * y > 0 then 1e4 else 1"),
        ("x in [-1, 1], y in [-1, 1]", "if x * (y - 0.5 * x) > 0 then 1e4 else 1"),
        ("x in [-1, 1], y in [-1, 1]", "if abs(y) < 0.7 * abs(x) then 1 else 1e-6"),
        pytest.param(
            "x in [-1, 1], y in [-1, 1], z in [0, 1]", "if x * y > 0 then 1e6 else 1", marks=pytest.mark.slow
        ),
    ],
)
def test_conductors_that_touch_at_a_point(space, material):
    solution = ritzdsl.solve(
        text=f"""
        domain {space}
        field V
        equation div(({material}) * grad(V)) = 0
        on x = -1: V = 0
        on x = 1: V = 1
        on rest: dn(V) = 0
        tolerance 3e-2
    """
    )
    assert solution.status == "not_converged"
    assert "touch at a point" in solution.outcome.diagnosis.why
    assert "x = 0, y = 0" in solution.outcome.diagnosis.where


def test_chequerboard_with_data_by_angle():
    solves("""
        domain x in [-1, 1], y in [-1, 1]
        field u
        let g = 0.3
        let turn = atan2(y, x)
        let a = abs(if turn < -3 * pi / 4 then turn + 7 * pi / 4 else turn - pi / 4)
        let w = (x^2 + y^2)^(g / 2) * (
            if a < pi / 4 then cos(g * a) / cos(g * pi / 4)
            else if a < 3 * pi / 4 then sin(g * (pi / 2 - a)) / sin(g * pi / 4)
            else -cos(g * (pi - a)) / cos(g * pi / 4))
        equation div((if x * y > 0 then 1 / tan(pi * g / 4)^2 else 1) * grad(u)) = 0
        on boundary: u = w
        exact u = w
        tolerance 1e-2
    """)


@pytest.mark.slow
def test_disk_plunged_into_a_bath():
    zeros = jn_zeros(0, 400)

    def series(x, y, t):
        modes = j0(np.outer(np.hypot(x, y), zeros)) * np.exp(-np.outer(t, zeros**2))
        return {"T": 1 - modes @ (2 / zeros / j1(zeros))}

    solves(
        """
        domain (x, y) in disk((0, 0), 1)
        time t in [0, 0.5]
        field T
        equation T_t = lap(T)
        on boundary: T = 1
        on t = 0: T = 0
        tolerance 1e-2
    """,
        series,
    )


@pytest.mark.slow
def test_leak_through_a_pinhole():
    solves(
        """
        domain (x, y) in disk((0, 0), 1)
        field c
        equation -lap(c) = 1
        on x > cos(1e-3): c = 0
        on rest: dn(c) = 0
        report centre = c(0, 0)
        tolerance 1e-4
    """,
        reports={"centre": 0.25 - np.log(np.sin(5e-4))},
        within=1e-3,
    )


@pytest.mark.parametrize(
    "text",
    [
        """domain x in [0, 1], y in [0, 1] field u[2] field p
           equation grad(p) = lap(u) equation div(u) = 0 constraint integral(p) = 0
           on boundary: u = (y * (1 - y) * (1 + x / 100), 0) tolerance 1e-4""",
        """domain x in [0, 1] field u equation -div((1 + u^2) * grad(u)) = 1e-2 + cos(pi * x)
           on boundary: dn(u) = 0 constraint u(0) = 0 tolerance 1e-4""",
        "domain x in [0, 1] field u equation u_x = 1 + u^2 on boundary: u = 0",
        "domain x in [0, 2] field u equation u_x = 1 + u^2 on x = 0: u = 0",
        """domain x in [0, 1] time t in [0, 0.3] field u equation u_t + u_x = 0
           on boundary: u = 0 on t = 0: u = sin(pi * x)^4 tolerance 1e-3""",
        """domain x in [0, 1] time t in [0, 0.01] field u equation u_t = -u_xx
           on boundary: u = 0 on t = 0: u = x * (1 - x) tolerance 1e-3""",
        """domain x in [0, 1], y in [0, 1] field u equation -lap(u) = 1
           on boundary: dn(u) = 1e-9 * u^2 tolerance 1e-3""",
        """domain x in [0, 1], y in [0, 1] field u[2] let sigma = div(u) * eye(2) + sym(grad(u))
           equation div(sigma) = (0, 1)
           on y = 0: u[2] = 0, sigma[1, 2] = 0 on rest: dot(sigma, normal) = 0""",
        "domain x in [0, 1] field u minimize integral(u_x^2 - 12 * u^2 - u) on boundary: u = 0",
        "time t in [0, 2] field y equation y_t = -1 / y on t = 0: y = 1",
    ],
    ids=[
        "more out than in", "sealed and heated", "one condition too many", "through a pole",
        "value at the outflow", "heat backward",
        "heated from both sides", "free to slide", "no least energy", "collapse",
    ],
)  # fmt: skip
def test_ill_posed_is_refused_or_fails(text):
    with contextlib.suppress(ritzdsl.RitzError):
        is_honest(text, seconds=1)
