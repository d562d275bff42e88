"""Steady scalar problems in the units that people use."""

import numpy as np
import pytest
from scipy.special import i0, j0
from truth import solves


def test_graphite_sheet_with_a_tilted_grain():
    solves("""
        domain x in [0, 0.03], y in [0, 0.02]
        field T
        let along = (cos(0.5), sin(0.5))
        let K = 5 * eye(2) + 1495 * outer(along, along)
        let d = (x + 0.02, y - 0.03)
        let w = 300 - 20 * log(dot(d, dot(inv(K), d)))
        equation div(dot(K, grad(T))) = 0
        on x = 0 or y = 0: T = w
        on rest: dot(normal, dot(K, grad(T))) = dot(normal, dot(K, grad(w)))
        exact T = w
    """)


def test_foil_two_thousand_times_longer_than_thick():
    solves("""
        domain x in [0, 0.2], y in [0, 1e-4]
        field T
        let m = 30
        equation lap(T) = 0
        on x = 0: T = 293 + 80 * cos(m * y)
        on y = 0: dn(T) = 0
        on y = 1e-4: -dn(T) = m * tan(m * 1e-4) * (T - 293)
        on x = 0.2: -dn(T) = m * (T - 293)
        exact T = 293 + 80 * cos(m * y) * exp(-m * x)
    """)


def test_fin_radiating_into_space():
    solves("""
        domain x in [0, 0.5]
        field T
        let b = 0.9 * 5.67e-8 * 2000 / 20
        equation T_xx = b * T^4
        on x = 0: T = 1200
        on x = 0.5: -T_x = sqrt(2 * b / 5) * abs(T)^2.5
        exact T = (1200^-1.5 + 1.5 * sqrt(2 * b / 5) * x)^(-2 / 3)
        tolerance 1e-8
    """)


def test_ball_cooled_by_radiation_alone():
    solves("""
        let c = (2, -1, 0.5)
        domain (x, y, z) in ball(c, 0.03)
        field T
        let q = 4e6
        equation -3 * lap(T) = q
        on boundary: -3 * dn(T) = 5.67e-8 * (T^4 - 3^4)
        exact T = (q * 0.01 / 5.67e-8 + 81)^(1 / 4) + q * (0.03^2 - norm((x, y, z) - c)^2) / 18
    """)


def test_electric_double_layer_in_metres():
    solves("""
        domain x in [0, 5e-8]
        field psi
        let V = 0.0257
        let kappa = 1e9
        let g = tanh(0.2 / (4 * V)) * exp(-kappa * x)
        equation psi_xx = kappa^2 * V * sinh(psi / V)
        on x = 0: psi = 0.2
        on x = 5e-8: psi = 0
        exact psi = 2 * V * log((1 + g) / (1 - g))
        tolerance 1e-8
    """)


@pytest.mark.slow
def test_catalyst_bead_far_from_the_origin():
    solves(
        """
        let centre = (0.1, 0.2, -0.3)
        domain (x, y, z) in ball(centre, 2e-3)
        field c
        let s = norm((x, y, z) - centre) / 2e-3
        equation 1e-9 * lap(c) = 4e-3 * c
        on boundary: c = 40
        exact c = 40 * sinh(4 * s) / (s * sinh(4))
        report effectiveness = mean(c) / 40
        tolerance 1e-5
    """,
        reports={"effectiveness": 3 * (4 / np.tanh(4) - 1) / 16},
    )


def test_flow_along_a_microchannel():
    def series(y, z):
        k = np.arange(1, 2000, 2)[:, None] * np.pi / 5e-5
        walls = (np.exp(-k * y) + np.exp(-k * (2e-4 - y))) / (1 + np.exp(-k * 2e-4))
        return {"w": 1e8 * (z * (5e-5 - z) / 2 - np.sum(4 / (5e-5 * k**3) * walls * np.sin(k * z), axis=0))}

    solves(
        """
        domain y in [0, 2e-4], z in [0, 5e-5]
        field w
        equation -1e-3 * lap(w) = 1e5
        on boundary: w = 0
        tolerance 1e-7
    """,
        series,
    )


def test_orthotropic_beam_of_wood():
    solves("""
        domain x in [0, 1], y in [0, 0.1], z in [0, 0.05]
        field T
        let K = ((0.35, 0, 0), (0, 0.15, 0), (0, 0, 0.12))
        let m = sqrt((0.15 * 8^2 + 0.12 * 12^2) / 0.35)
        equation div(dot(K, grad(T))) = 0
        on x = 0: T = 20 + 60 * cos(8 * y) * cos(12 * z)
        on x = 1: -dn(T) = m * (T - 20)
        on y = 0.1: -dn(T) = 8 * tan(0.8) * (T - 20)
        on z = 0.05: -dn(T) = 12 * tan(0.6) * (T - 20)
        on rest: dn(T) = 0
        exact T = 20 + 60 * cos(8 * y) * cos(12 * z) * exp(-m * x)
    """)


def test_water_table_of_an_island_in_map_coordinates():
    solves("""
        domain (x, y) in disk((512000, 4203000), 1500)
        field h
        equation -div(1e-4 * h * grad(h)) = 1e-8
        on boundary: h = 5
        exact h = sqrt(25 + 5e-5 * (1500^2 - (x - 512000)^2 - (y - 4203000)^2))
    """)


def test_polytropic_star():
    solves("""
        domain (x, y, z) in ball((0, 0, 0), 7e8)
        field theta
        equation 7e8^2 * lap(theta) + theta^5 = 0
        on boundary: theta = sqrt(3 / 4)
        exact theta = 1 / sqrt(1 + (x^2 + y^2 + z^2) / (3 * 7e8^2))
        tolerance 1e-5
    """)


def test_magnetic_field_entering_a_superconducting_wire():
    solves(
        """
        domain (x, y) in disk((3e-6, 0), 1e-6)
        field B
        equation 5e-8^2 * lap(B) = B
        on boundary: B = 0.01
    """,
        lambda x, y: {"B": 0.01 * i0(np.hypot(x - 3e-6, y) / 5e-8) / i0(20)},
    )


def test_membrane_driven_just_below_resonance():
    solves(
        """
        domain (x, y) in disk((0, 0), 1)
        field w
        equation lap(w) + 2.4048^2 * w = 0
        on boundary: w = 1
    """,
        lambda x, y: {"w": j0(2.4048 * np.hypot(x, y)) / j0(2.4048)},
    )


def test_conductivity_from_a_table(tmp_path):
    (tmp_path / "k.csv").write_text("T,k\n250,10\n400,14\n600,30\n1000,22\n")
    grid = np.linspace(300, 900, 600_001)
    k = np.interp(grid, [250, 400, 600, 1000], [10, 14, 30, 22])
    potential = np.concatenate([[0], np.cumsum(k[1:] + k[:-1])])
    solves(
        """
        domain x in [0, 0.2]
        field T
        let k = table("k.csv")
        equation div(k(T) * grad(T)) = 0
        on x = 0: T = 300
        on x = 0.2: T = 900
    """,
        lambda x: {"T": np.interp(5 * x * potential[-1], potential, grid)},
        folder=tmp_path,
    )


def test_boundary_values_from_a_table(tmp_path):
    (tmp_path / "edge.csv").write_text("x,T\n0,0\n0.3,1\n1,0\n")

    def series(x, y):
        k = np.arange(1, 4000)[:, None] * np.pi
        decay = (np.exp(-k * y) - np.exp(-k * (2 - y))) / (1 - np.exp(-2 * k))
        return {"T": np.sum(2 * np.sin(0.3 * k) / (0.21 * k**2) * np.sin(k * x) * decay, axis=0)}

    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field T
        let edge = table("edge.csv")
        equation lap(T) = 0
        on y = 0: T = edge(x)
        on rest: T = 0
        tolerance 1e-5
    """,
        series,
        folder=tmp_path,
    )


def test_hanging_chain_of_a_given_length():
    solves("""
        domain x in [-1, 1]
        field y
        minimize integral(y * sqrt(1 + y_x^2))
        constraint integral(sqrt(1 + y_x^2)) = 2 * sinh(1)
        on boundary: y = 0
        guess y = (x^2 - 1) / 2
        exact y = cosh(x) - cosh(1)
    """)


def test_drop_of_a_given_volume():
    solves("""
        domain (x, y) in disk((0, 0), 0.6)
        field h
        minimize integral(sqrt(1 + dot(grad(h), grad(h))))
        constraint integral(h) = pi * 0.2^2 * (3 - 0.2) / 3
        on boundary: h = 0
        exact h = sqrt(1 - x^2 - y^2) - 0.8
    """)


def test_shear_thinning_flow_in_a_pipe():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        field w
        equation -div((1e-12 + dot(grad(w), grad(w)))^(-1 / 4) * grad(w)) = 2
        on boundary: w = 0
        exact w = (1 - (x^2 + y^2)^1.5) / 3
        tolerance 1e-4
    """)


def test_laminar_boundary_layer_of_third_order():
    solves(
        """
        domain s in [0, 15]
        field f
        equation f_sss + f * f_ss / 2 = 0
        on s = 0: f = 0, f_s = 0
        on s = 15: f_s = 1
        report shear = f_ss(0)
        tolerance 1e-8
    """,
        reports={"shear": 0.332057336215196},
    )


def test_clamped_round_plate_by_its_energy():
    solves("""
        domain (x, y) in disk((0, 0), 0.25)
        field w
        let D = 70e9 * 0.003^3 / (12 * (1 - 0.3^2))
        minimize integral(D / 2 * (0.3 * lap(w)^2 + 0.7 * inner(hess(w), hess(w))) - 1e4 * w)
        on boundary: w = 0, dn(w) = 0
        exact w = 1e4 * (0.25^2 - x^2 - y^2)^2 / (64 * D)
    """)


def test_simply_supported_round_plate_takes_its_natural_condition():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        field w
        minimize integral((0.3 * lap(w)^2 + 0.7 * inner(hess(w), hess(w))) / 2 - w)
        on boundary: w = 0
        exact w = (1 - x^2 - y^2) * (5.3 / 1.3 - x^2 - y^2) / 64
    """)


def test_rail_on_an_elastic_bed_under_a_wheel():
    solves("""
        domain x in [-20, 20]
        field w
        let b = (4e7 / (4 * 6.4e6))^(1 / 4)
        minimize integral(6.4e6 * w_xx^2 / 2 + 4e7 * w^2 / 2) - 1e5 * w(0)
        exact w = 1e5 * b / 8e7 * exp(-b * abs(x)) * (cos(b * x) + sin(b * abs(x)))
    """)


def test_skin_effect_in_a_copper_sheet():
    solves("""
        domain x in [-2e-3, 2e-3]
        field J: complex
        let k = sqrt(2 * pi * 1e6 * 4e-7 * pi * 5.8e7 / 2) * (1 + 1j)
        equation J_xx = k^2 * J
        on boundary: J = 1e6
        exact J = 1e6 * cosh(k * x) / cosh(k * 2e-3)
    """)


def test_string_stiffened_by_its_own_stretch():
    solves("""
        domain x in [0, 1]
        field w
        equation -(1 + 2 * integral(w_x^2)) * w_xx = pi^2 * (1 + pi^2) * sin(pi * x)
        on boundary: w = 0
        exact w = sin(pi * x)
    """)


@pytest.mark.parametrize("level", [0, 293.15])
def test_field_at_rest(level):
    solution = solves(f"""
        domain (x, y) in box([0, 2], [0, 1]) - disk((1, 0.5), 0.2)
        field T
        equation lap(T) = 0
        on x = 0: T = {level}
        on rest: dn(T) = 0
        exact T = {level}
    """)
    assert solution(x=1.7, y=0.3)["T"] == pytest.approx(level, abs=1e-6)


def test_conductivity_with_a_kink_in_the_plane():
    solves("""
        domain (x, y) in box([0, 1], [0, 1])
        field T
        let potential = 2 * sin(x) * exp(y) - 1
        let w = if potential < 0 then potential else sqrt(1 + 2 * potential) - 1
        equation div((1 + max(T, 0)) * grad(T)) = 0
        on boundary: T = w
        exact T = w
        tolerance 1e-5
    """)


def test_conductivity_with_a_kink_in_a_rod():
    solves("""
        domain r in [0, 1]
        axisymmetric r
        field T
        let potential = 1 - 2 * r^2
        equation -div((1 + max(T, 0)) * grad(T)) = 8
        on r = 1: T = -1
        exact T = if potential < 0 then potential else sqrt(1 + 2 * potential) - 1
    """)


def test_steady_drift_with_no_diffusion():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field c
        equation -y * c_x + x * c_y = 0
        on y = 0: c = sin(5 * x^2)
        on x = 1: c = sin(5 * (1 + y^2))
        exact c = sin(5 * (x^2 + y^2))
    """)


def test_operator_that_degenerates_at_both_ends():
    solves("""
        domain x in [-1, 1]
        field T
        equation -div((1 - x^2) * grad(T)) + T = (x^2 + 2 * x) * exp(x)
        exact T = exp(x)
    """)


def test_surface_of_given_curvature():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field u
        equation det(hess(u)) = (1 + x^2 + y^2) * exp(x^2 + y^2)
        on boundary: u = exp((x^2 + y^2) / 2)
        guess u = 1 + x^2 + y^2
        exact u = exp((x^2 + y^2) / 2)
    """)


def test_string_pressed_on_a_soft_floor():
    solves("""
        domain x in [0, 2]
        field w
        equation -w_xx + 1e4 * min(w, 0) = -1
        on x = 0: w = 0.51
        on x = 2: dn(w) = 0
        exact w = if x < 1 then (1 - x)^2 / 2 + (1 - x) / 100 else (exp(100 * (1 - x)) - 1) / 1e4
    """)


def test_source_from_a_table_of_two_coordinates(tmp_path):
    rows = "".join(f"{x},{y},{x * (1 + y)}\n" for x in (0, 0.4, 1) for y in (0, 0.7, 1))
    (tmp_path / "q.csv").write_text("x,y,q\n" + rows)
    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field T
        let q = table("q.csv")
        equation lap(T) = q(x, y)
        on boundary: T = x^3 * (1 + y) / 6
        exact T = x^3 * (1 + y) / 6
    """,
        folder=tmp_path,
    )


def test_cantilever_bent_far_by_an_end_load():
    solves(
        """
        domain s in [0, 1]
        field angle
        equation diff(angle, s, 2) + 10 * cos(angle) = 0
        on s = 0: angle = 0
        on s = 1: dn(angle) = 0
        report drop = integral(sin(angle))
    """,
        reports={"drop": 0.8106090249},
    )


def test_junction_of_a_diode():
    solves(
        """
        domain x in [-1e-6, 1e-6]
        field V
        equation 1.04e-10 * V_xx = 1.6e-19 * (2e16 * sinh(V / 0.0259) - 1e22 * sign(x))
        on boundary: dn(V) = 0
        report built_in = V(1e-6) - V(-1e-6)
    """,
        reports={"built_in": 2 * 0.0259 * np.arcsinh(5e5)},
    )
