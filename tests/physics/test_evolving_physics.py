"""Problems in time."""

import numpy as np
import pytest
from scipy.special import erfc, j0, jn_zeros, ndtr
from truth import solves, spectral, trajectory


def test_two_species_invading_a_plane():
    solves("""
        domain x in [0, 6], y in [0, 4]
        time t in [0, 2]
        field u, v
        let front = 1 / (1 + exp((0.8 * x + 0.6 * y - 2 - t / sqrt(2)) / sqrt(2)))
        equation u_t = lap(u) - u * v^2
        equation v_t = lap(v) + u * v^2
        on boundary: u = 1 - front, v = front
        on t = 0: u = 1 - front, v = front
        exact u = 1 - front
        exact v = front
        tolerance 1e-5
    """)


def test_spiral_kinetics_on_a_torus():
    solves("""
        domain x in [0, 2 * pi], y in [0, 2 * pi]
        time t in [0, 3]
        periodic x, y
        field u, v
        let s = u^2 + v^2
        equation u_t = 0.05 * lap(u) + (1 - s) * u + s * v
        equation v_t = 0.05 * lap(v) + (1 - s) * v - s * u
        on t = 0: u = sqrt(0.9) * cos(x + y), v = sqrt(0.9) * sin(x + y)
        exact u = sqrt(0.9) * cos(x + y - 0.9 * t)
        exact v = sqrt(0.9) * sin(x + y - 0.9 * t)
        tolerance 1e-4
    """)


def test_call_option_from_its_payoff():
    def price(S, t):
        spread = 0.25 * np.sqrt(1 - t)
        d = (np.log(S / 50) + 0.04 * (1 - t)) / spread + spread / 2
        return {"V": S * ndtr(d) - 50 * np.exp(-0.04 * (1 - t)) * ndtr(d - spread)}

    solves(
        """
        domain S in [0, 300]
        time t in [0, 1]
        field V
        equation V_t + 0.25^2 * S^2 * V_SS / 2 + 0.04 * S * V_S = 0.04 * V
        on S = 300: V = 300 - 50 * exp(-0.04 * (1 - t))
        on t = 1: V = max(S - 50, 0)
    """,
        price,
    )


def test_regulator_from_its_final_cost():
    solves("""
        domain x in [-2, 2]
        time t in [0, 2]
        field V
        let w = tanh(2 - t) * x^2 / 2 + 0.1 * log(cosh(2 - t))
        equation V_t + 0.1 * V_xx - V_x^2 / 2 + x^2 / 2 = 0
        on boundary: V = w
        on t = 2: V = 0
        exact V = w
    """)


@pytest.mark.slow
def test_decaying_vortices():
    solves("""
        domain x in [0, 2 * pi], y in [0, 2 * pi]
        time t in [0, 1]
        periodic x, y
        field u[2]
        field p
        let swirl = (sin(x) * cos(y), -cos(x) * sin(y))
        equation diff(u, t) + dot(grad(u), u) + grad(p) = 0.1 * lap(u)
        equation div(u) = 0
        on t = 0: u = swirl
        constraint integral(p) = 0
        exact u = swirl * exp(-0.2 * t)
        exact p = (cos(2 * x) + cos(2 * y)) * exp(-0.4 * t) / 4
        tolerance 1e-4
    """)


def test_heater_switched_off():
    solves("""
        domain x in [0, 1]
        time t in [0, 2]
        field T
        equation T_t = T_xx / pi^2 + (if t < 0.7 then sin(pi * x) else 0)
        on boundary: T = 0
        on t = 0: T = 0
        exact T = sin(pi * x) * (if t < 0.7 then 1 - exp(-t) else exp(0.7 - t) - exp(-t))
    """)


@pytest.mark.slow
def test_surface_heated_suddenly_in_mid_run():
    solves(
        """
        domain x in [0, 0.1]
        time t in [0, 20]
        field T
        equation T_t = 1e-5 * T_xx
        on x = 0: T = if t > 8 then 500 else 300
        on x = 0.1: dn(T) = 0
        on t = 0: T = 300
        tolerance 1e-4
    """,
        lambda x, t: {"T": 300 + 200 * erfc(x / np.sqrt(4e-5 * np.maximum(t - 8, 1e-30)))},
    )


def test_brief_pulse_in_a_long_quiet_run():
    solves("""
        time t in [0, 100]
        field c
        equation c_t = -c / 50 + exp(-((t - 37.3) / 1e-3)^2) / (1e-3 * sqrt(pi))
        on t = 0: c = 1
        exact c = exp(-t / 50) + exp((37.3 - t) / 50) * (1 + erf((t - 37.3) / 1e-3 - 1e-5)) / 2
    """)


def test_soliton_of_third_order():
    solves("""
        domain x in [-20, 20]
        time t in [0, 3]
        periodic x
        field u
        equation u_t + 6 * u * u_x + u_xxx = 0
        on t = 0: u = sech(x / 2 + 1)^2 / 2
        exact u = sech((x - t) / 2 + 1)^2 / 2
        tolerance 1e-5
    """)


def test_flame_front_of_fourth_order():
    flame = spectral(
        lambda u, d: -u * d(u, 1) - d(u, 2) - d(u, 4),
        lambda x: np.cos(2 * np.pi * x / 22) * (1 + np.sin(2 * np.pi * x / 22)),
        22,
        10,
    )
    solves(
        """
        domain x in [0, 22]
        time t in [0, 10]
        periodic x
        field u
        equation u_t + u * u_x + u_xx + u_xxxx = 0
        on t = 0: u = cos(2 * pi * x / 22) * (1 + sin(2 * pi * x / 22))
        tolerance 1e-5
    """,
        flame,
    )


def test_kink_of_a_nonlinear_wave():
    solves("""
        domain x in [-15, 15]
        time t in [0, 6]
        field u
        let w = 4 * atan(exp((x - 0.6 * t + 2) / 0.8))
        equation u_tt = u_xx - sin(u)
        on boundary: u = w
        on t = 0: u = w, u_t = diff(w, t)
        exact u = w
    """)


def test_sound_in_a_pipe_as_a_first_order_system():
    solves("""
        domain x in [0, 1]
        time t in [0, 0.01]
        field p, v
        equation p_t + 1.2 * 340^2 * v_x = 0
        equation 1.2 * v_t + p_x = 0
        on boundary: v = 0
        on t = 0: p = 20 * cos(2 * pi * x), v = 0
        exact p = 20 * cos(2 * pi * x) * cos(680 * pi * t)
        exact v = 20 / 408 * sin(2 * pi * x) * sin(680 * pi * t)
    """)


def test_tracer_carried_out_of_a_pipe():
    solves("""
        domain x in [0, 10]
        time t in [0, 8]
        field c
        equation c_t + 2 * c_x = -0.1 * c
        on x = 0: c = exp(-(3 + 2 * t)^2 - 0.1 * t)
        on t = 0: c = exp(-(x - 3)^2)
        exact c = exp(-(x - 3 - 2 * t)^2 - 0.1 * t)
    """)


@pytest.mark.slow
def test_plucked_string():
    def travelling(x, t):
        def shape(s):
            return np.interp((s + 1) % 2 - 1, [-1, -0.25, 0.25, 1], [0, -1, 1, 0])

        return {"u": (shape(x - t) + shape(x + t)) / 2}

    solves(
        """
        domain x in [0, 1]
        time t in [0, 1]
        field u
        equation u_tt = u_xx
        on boundary: u = 0
        on t = 0: u = min(4 * x, (1 - x) / 0.75), u_t = 0
        tolerance 1e-3
    """,
        travelling,
    )


def test_wave_packet_in_a_trap():
    solves("""
        domain x in [-9, 9]
        time t in [0, 3]
        field psi: complex
        equation 1j * psi_t = -psi_xx / 2 + x^2 * psi / 2
        on boundary: psi = 0
        on t = 0: psi = exp(-(x - 2)^2 / 2)
        exact psi = exp(-(x - 2 * cos(t))^2 / 2 - 1j * (t / 2 + 2 * x * sin(t) - sin(2 * t)))
    """)


@pytest.mark.slow
def test_quenched_rod_as_a_body_of_revolution():
    def series(r, t):
        k = jn_zeros(0, 400)[:, None]
        slope = (j0(k - 1e-5) - j0(k + 1e-5)) / 2e-5
        return {"T": 20 + 800 * np.sum(2 * j0(k * r / 0.02) / (k * slope) * np.exp(-(k**2) * t / 40), axis=0)}

    solves(
        """
        domain r in [0, 0.02]
        axisymmetric r
        time t in [0, 20]
        field T
        equation T_t = 1e-5 * lap(T)
        on r = 0.02: T = 20
        on t = 0: T = 820
        tolerance 1e-4
    """,
        series,
    )


def test_heat_spreading_over_a_plate_with_a_hole():
    solves("""
        let hole = disk((0.5, 0.4), 0.2)
        domain (x, y) in box([0, 1], [0, 1]) - hole
        time t in [0, 0.5]
        field T
        let w = exp(-(x^2 + y^2) / (4 * (t + 0.1))) / (t + 0.1)
        equation T_t = lap(T)
        on hole: dn(T) = dn(w)
        on rest: T = w
        on t = 0: T = w
        exact T = w
        tolerance 1e-4
    """)


@pytest.mark.slow
def test_cooling_brick():
    solves("""
        domain x in [0, 1], y in [0, 1], z in [0, 2]
        time t in [0, 0.1]
        field T
        equation T_t = lap(T)
        on boundary: T = 0
        on t = 0: T = sin(pi * x) * sin(pi * y) * sin(pi * z / 2)
        exact T = sin(pi * x) * sin(pi * y) * sin(pi * z / 2) * exp(-2.25 * pi^2 * t)
        tolerance 1e-4
    """)


def test_two_materials_touching_in_time():
    solves("""
        domain x in [-1, 2]
        time t in [0, 1]
        field T
        let k = if x < 0 then 1 else 4
        let mode = if x < 0 then 2 * sin(pi * x) else sin(pi * x / 2)
        equation T_t = div(k * grad(T))
        on boundary: T = 0
        on t = 0: T = mode
        exact T = mode * exp(-pi^2 * t)
    """)


def test_eccentric_orbit():
    def gravity(t, s):
        return [*s[2:], *(-s[:2] / np.hypot(*s[:2]) ** 3)]

    solves(
        """
        time t in [0, 20]
        field X, Y
        equation X_tt = -X / (X^2 + Y^2)^1.5
        equation Y_tt = -Y / (X^2 + Y^2)^1.5
        on t = 0: X = 0.1, Y = 0, X_t = 0, Y_t = sqrt(19)
    """,
        trajectory(gravity, [0.1, 0, 0, np.sqrt(19)], (0, 20), "XY"),
    )


def test_stiff_kinetics_with_a_trace_species():
    def kinetics(t, s):
        a, b, c = s
        return [-0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b**2, 3e7 * b**2]

    solves(
        """
        time t in [0, 1e4]
        field a, b, c
        equation a_t = -0.04 * a + 1e4 * b * c
        equation b_t = 0.04 * a - 1e4 * b * c - 3e7 * b^2
        equation c_t = 3e7 * b^2
        on t = 0: a = 1, b = 0, c = 0
    """,
        trajectory(kinetics, [1, 0, 0], (0, 1e4), "abc", "LSODA", 1e-18),
    )


def test_relaxation_oscillator():
    path = trajectory(
        lambda t, s: [s[1], 100 * (1 - s[0] ** 2) * s[1] - s[0]], [2, 0], (0, 200), "y", "LSODA"
    )
    solves(
        """
        time t in [0, 200]
        field y
        equation y_tt = 100 * (1 - y^2) * y_t - y
        on t = 0: y = 2, y_t = 0
        tolerance 1e-5
    """,
        path,
    )


def test_circuit_with_an_algebraic_equation():
    solves("""
        time t in [0, 5e-3]
        field V, I
        equation 1e-6 * V_t = I
        equation 5 = V + 1000 * I
        on t = 0: V = 0
        exact V = 5 * (1 - exp(-1000 * t))
        exact I = 5e-3 * exp(-1000 * t)
    """)


def test_population_limited_by_its_total():
    solves("""
        domain x in [0, 1]
        time t in [0, 4]
        field n
        equation n_t = n_xx / pi^2 + n * (1 - integral(n))
        on boundary: dn(n) = 0
        on t = 0: n = 0.1 * (1 + cos(pi * x))
        exact n = (1 + exp(-t) * cos(pi * x)) / (1 + 9 * exp(-t))
    """)


def test_wall_coupled_to_a_stirred_tank():
    solves("""
        domain x in [0, 1]
        time t in [0, 1]
        field T
        field bath(t)
        equation T_t = T_xx
        equation bath_t = -T_x(x = 1) * tan(1)
        on x = 0: T = 0
        on x = 1: T = bath
        on t = 0: T = sin(x), bath = sin(1)
        exact T = sin(x) * exp(-t)
        exact bath = sin(1) * exp(-t)
    """)


@pytest.mark.slow
def test_properties_with_a_kink_that_moves():
    solves("""
        domain x in [0, 1]
        time t in [0, 1]
        field T
        let k = 1 + max(T, 0)
        let potential = 3 * exp(-t) * sin(x) - 0.6
        let w = if potential < 0 then potential else sqrt(1 + 2 * potential) - 1
        equation k * T_t = div(k * grad(T))
        on boundary: T = w
        on t = 0: T = w
        exact T = w
        tolerance 1e-5
    """)


def test_leak_at_one_point_of_a_river():
    solves(
        """
        domain x in [-10, 10]
        time t in [0, 1]
        field c
        equation c_t = c_xx + delta(x)
        on boundary: dn(c) = 0
        on t = 0: c = 0
        exact c = sqrt(t / pi) * exp(-x^2 / (4 * t)) - abs(x) / 2 * erfc(abs(x) / sqrt(4 * t))
        report total = integral(c(t = 1))
        report highest = maximum(c(t = 1))
        tolerance 1e-5
    """,
        reports={"total": 1, "highest": np.pi**-0.5},
        within=1e-3,
    )


@pytest.mark.slow
def test_torch_moving_along_a_bar():
    solves(
        """
        domain x in [0, 1]
        time t in [0, 1]
        field T
        equation T_t = 1e-3 * T_xx + exp(-((x - 0.2 - 0.6 * t) / 2e-3)^2) / (2e-3 * sqrt(pi))
        on boundary: dn(T) = 0
        on t = 0: T = 0
        report heat = integral(T(t = 1))
        tolerance 1e-3
    """,
        reports={"heat": 1},
        within=1e-3,
    )


def test_alloy_separating():
    mixture = spectral(
        lambda u, d: d(u**3 - u - 0.05 * d(u, 2), 2), lambda x: 0.2 * np.cos(x) + 0.1, 2 * np.pi, 2
    )
    solves(
        """
        domain x in [0, 2 * pi]
        time t in [0, 2]
        field u, mu
        equation u_t = lap(mu)
        equation mu = u^3 - u - 0.05 * lap(u)
        on boundary: dn(u) = 0, dn(mu) = 0
        on t = 0: u = 0.2 * cos(x) + 0.1
        tolerance 1e-4
    """,
        mixture,
    )


def test_pipe_flow_driven_by_a_table(tmp_path):
    (tmp_path / "push.csv").write_text("t,push\n0,0\n1,2\n1.3,0\n5,0\n")
    path = trajectory(lambda t, s: np.interp(t, [0, 1, 1.3], [0, 2, 0]) - s * abs(s), [0], (0, 5), "q")
    solves(
        """
        time t in [0, 5]
        field q
        let push = table("push.csv")
        equation q_t = push(t) - q * abs(q)
        on t = 0: q = 0
    """,
        path,
        folder=tmp_path,
    )


@pytest.mark.slow
def test_square_wave_into_a_filter():
    solves("""
        time t in [0, 20]
        field q
        equation q_t = if sin(3 * t) > 0 then 1 else -1
        on t = 0: q = 0
        exact q = acos(cos(3 * t)) / 3
    """)


def test_drum_in_time():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        time t in [0, 2]
        field w
        let wave = sin(3 * x + 4 * y - 5 * t)
        equation w_tt = lap(w)
        on boundary: dn(w) + w_t = dn(wave) + diff(wave, t)
        on t = 0: w = wave, w_t = diff(wave, t)
        exact w = wave
        tolerance 1e-5
    """)


@pytest.mark.slow
def test_soil_settling_under_a_load():
    def series(z, t):
        k = (np.arange(2000)[:, None] + 0.5) * np.pi
        return {"p": 1e5 * np.sum(2 / k * np.sin(k * z) * np.exp(-(k**2) * 1e-6 * t), axis=0)}

    solves(
        """
        domain z in [0, 1]
        time t in [0, 1e6]
        field w, p
        equation diff(1e7 * w_z - p, z) = 0
        equation w_zt = 1e-13 * p_zz
        on z = 0: p = 0, 1e7 * w_z - p = -1e5
        on z = 1: w = 0, dn(p) = 0
        on t = 0: w = 0
        tolerance 1e-4
    """,
        series,
    )


def test_shallow_water_as_a_simple_wave():
    solves("""
        domain x in [0, 1]
        time t in [1, 2]
        field h, u
        let c = (2 - x / t) / 3
        equation h_t + diff(h * u, x) = 0
        equation u_t + u * u_x + h_x = 0
        on x = 0: h = c^2
        on t = 1: h = c^2, u = 2 - 2 * c
        exact h = c^2
        exact u = 2 - 2 * c
    """)


def test_bar_at_rest_until_it_is_shaken():
    solves("""
        domain x in [0, 1]
        time t in [0, 0.9]
        field u
        equation u_tt = u_xx
        on x = 0: u = sin(8 * t)^4
        on x = 1: dn(u) = 0
        on t = 0: u = 0, u_t = 0
        exact u = sin(8 * max(t - x, 0))^4
        tolerance 1e-5
    """)
