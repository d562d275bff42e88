"""Flows and other steady systems, and the same answers by each objective."""

import pytest
from truth import solves


def test_periodic_channel_with_suction():
    solves("""
        domain x in [0, 2], y in [0, 1]
        periodic x
        field u[2]
        field p
        equation dot(grad(u), u) + grad(p) = 0.05 * lap(u) + (1, 0)
        equation div(u) = 0
        on boundary: u = (0, 1)
        constraint integral(p) = 0
        exact u = (y - (exp(20 * y) - 1) / (exp(20) - 1), 1)
    """)


def test_periodic_channel_with_a_waving_wall():
    solves("""
        domain x in [0, 2 * pi], y in [0, 1]
        periodic x
        field u[2]
        field p
        let stream = y * sinh(y) * sin(x)
        equation grad(p) = lap(u)
        equation div(u) = 0
        on y = 0: u = 0
        on y = 1: u = (exp(1) * sin(x), -sinh(1) * cos(x))
        constraint p(0, 0) = -2
        exact u = (diff(stream, y), -diff(stream, x))
        exact p = -2 * sinh(y) * cos(x) - 2
    """)


@pytest.mark.slow
def test_oil_between_turning_cylinders():
    solves("""
        let shaft = disk((0, 0), 0.01)
        domain (x, y) in disk((0, 0), 0.02) - shaft
        field u[2]
        field p
        let s = x^2 + y^2
        equation 900 * dot(grad(u), u) + grad(p) = 0.1 * lap(u)
        equation div(u) = 0
        on shaft: u = 30 * (-y, x)
        on rest: u = 0
        constraint p(0.02, 0) = 0
        exact u = 10 * (4e-4 / s - 1) * (-y, x)
        exact p = 9e4 * (s / 2 - 4e-4 * log(s / 4e-4) - 8e-8 / s)
        tolerance 1e-5
    """)


@pytest.mark.slow
def test_drag_on_a_sphere_as_a_body_of_revolution():
    solves("""
        let bead = disk((0, 0), 1)
        domain (r, z) in box([0, 3], [-3, 3]) - bead
        axisymmetric r
        field u[2]
        field p
        let s = sqrt(r^2 + z^2)
        let stream = r^2 / 2 * (1 - 3 / (2 * s) + 1 / (2 * s^3))
        let w = (-diff(stream, z) / r, diff(stream, r) / r)
        equation grad(p) = lap(u)
        equation div(u) = 0
        on bead: u = 0
        on r = 3 or z = 3 or z = -3: u = w
        constraint p(2, 0) = 0
        exact u = w
        exact p = -1.5 * z / s^3
        tolerance 1e-4
    """)


@pytest.mark.parametrize(("reynolds", "height", "speed"), [(400, 0.2813, -0.32871), (1000, 0.1719, -0.38857)])
@pytest.mark.slow
def test_lid_driven_cavity(reynolds, height, speed):
    solves(
        f"""
        domain x in [0, 1], y in [0, 1]
        field psi
        let w = lap(psi)
        equation psi_y * diff(w, x) - psi_x * diff(w, y) = lap(w) / {reynolds}
        on y = 1: psi = 0, dn(psi) = 1
        on rest: psi = 0, dn(psi) = 0
        report back = psi_y(0.5, {height})
        tolerance 1e-3
    """,
        reports={"back": speed},
        within=1e-2,
    )


@pytest.mark.parametrize("reynolds", [400, 1000])
def test_wake_of_a_grid(reynolds):
    solves(f"""
        domain x in [0, 2], y in [0, 1]
        periodic y
        field u[2]
        field p
        let m = {reynolds} / 2 - sqrt({reynolds}^2 / 4 + 4 * pi^2)
        let w = (1 - exp(m * x) * cos(2 * pi * y) / 2, m / (4 * pi) * exp(m * x) * sin(2 * pi * y))
        equation dot(grad(u), u) + grad(p) = lap(u) / {reynolds}
        equation div(u) = 0
        on boundary: u = w
        constraint p(0, 0) = 0
        exact u = w
        exact p = (1 - exp(2 * m * x)) / 8
        tolerance 1e-5
    """)


def test_convection_in_a_box_heated_from_the_side():
    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field u[2]
        field p, T
        equation dot(grad(u), u) + grad(p) = 0.71 * lap(u) + (0, 0.71e4 * T)
        equation div(u) = 0
        equation dot(u, grad(T)) = lap(T)
        on boundary: u = 0
        on x = 0: T = 1
        on x = 1: T = 0
        on y = 0 or y = 1: dn(T) = 0
        constraint integral(p) = 0
        report nusselt = integral(dn(T) on x = 0)
        tolerance 1e-3
    """,
        reports={"nusselt": 2.24482},
        within=1e-2,
    )


def test_seepage_in_mixed_form():
    solves("""
        domain x in [0, 100], y in [0, 40]
        field q[2]
        field p
        let w = 1e5 * cos(pi * x / 100) * cosh(pi * y / 100)
        equation q = -1e-9 * grad(p)
        equation div(q) = 0
        on y = 40: p = w
        on not y = 40: dot(q, normal) = 0
        exact p = w
        exact q = -1e-9 * grad(w)
    """)


def test_wire_heated_by_its_current():
    solves(
        """
        domain x in [0, 0.01]
        field V, T
        equation div(2e10 / T * grad(V)) = 0
        equation -div(2e10 * 2.44e-8 * grad(T)) = 2e10 / T * V_x^2
        on x = 0: V = 0, T = 300
        on x = 0.01: V = 0.2, T = 300
        report hottest = maximum(T)
    """,
        reports={"hottest": (300**2 + 0.01 / 2.44e-8) ** 0.5},
    )


def test_heat_exchanger_in_counterflow():
    solves("""
        domain x in [0, 2]
        field hot, cold
        equation hot_x = -2 * (hot - cold)
        equation cold_x = -(hot - cold)
        let gap = 60 / (2 - exp(-2))
        on x = 0: hot = 350
        on x = 2: cold = 290
        exact hot = 350 - 2 * gap * (1 - exp(-x))
        exact cold = 350 - gap * (2 - exp(-x))
    """)


@pytest.mark.parametrize("objective", ["ritz", "residual"])
def test_objective_on_a_cut_shape(objective):
    solves(f"""
        let pipe = disk((0.1, 0), 0.4)
        domain (x, y) in polygon((-1, -1), (1.2, -0.8), (1, 1), (-0.9, 0.8)) - pipe
        field T
        let w = log((x - 0.1)^2 + y^2)
        equation lap(T) = 0
        on pipe: dn(T) = -5
        on rest: T = w
        exact T = w
        objective {objective}
        tolerance 1e-5
    """)


@pytest.mark.parametrize("objective", ["ritz", "residual"])
def test_objective_on_a_bent_beam(objective):
    solves(f"""
        domain x in [0, 4], y in [-0.5, 0.5]
        field u[2]
        let sigma = 200e9 / (1 - 0.3^2) * (0.7 * sym(grad(u)) + 0.3 * div(u) * eye(2))
        let w = 1e-4 * (x * y, -(x^2 + 0.3 * y^2) / 2)
        equation div(sigma) = 0
        on x = 0: u = w
        on x = 4: dot(sigma, normal) = (2e7 * y, 0)
        on rest: dot(sigma, normal) = 0
        exact u = w
        objective {objective}
    """)


def test_residual_objective_on_a_flow():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field u[2]
        field p
        let w = (sin(2 * x) * cos(2 * y), -cos(2 * x) * sin(2 * y))
        equation dot(grad(u), u) + grad(p) = 0.1 * lap(u) + 0.8 * w
        equation div(u) = 0
        on boundary: u = w
        constraint p(0, 0) = 0.5
        exact u = w
        exact p = (cos(4 * x) + cos(4 * y)) / 4
        objective residual
    """)


def test_residual_objective_in_time():
    solves("""
        domain x in [-5, 5]
        time t in [0, 2]
        field u
        let w = (1 + exp(x / sqrt(6) - 5 * t / 6))^-2
        equation u_t = u_xx + u * (1 - u)
        on boundary: u = w
        on t = 0: u = w
        exact u = w
        objective residual
    """)


@pytest.mark.slow
def test_lid_driven_cavity_by_velocity_and_pressure():
    solution = solves(
        """
        domain x in [0, 1], y in [0, 1]
        field u[2]
        field p
        equation dot(grad(u), u) + grad(p) = lap(u) / 1000
        equation div(u) = 0
        on y = 1: u = (1 - (2 * x - 1)^200, 0)
        on rest: u = 0
        constraint integral(p) = 0
        report back = u[1](0.5, 0.1719)
        tolerance 1e-2
    """,
        reports={"back": -0.388562},  # from a solve of this spec whose field errors were under 3e-5
    )
    # The published value is for a lid with sharp ends, which moves the fifth digit.
    assert solution.values["back"] == pytest.approx(-0.38857, rel=2e-4)


@pytest.mark.slow
def test_drag_on_a_post_in_a_channel():
    solves(
        """
        let post = disk((0.2, 0.2), 0.05)
        domain (x, y) in box([0, 2.2], [0, 0.41]) - post
        field u[2]
        field p
        equation dot(grad(u), u) + grad(p) = 1e-3 * lap(u)
        equation div(u) = 0
        on x = 0: u = (1.2 * y * (0.41 - y) / 0.41^2, 0)
        on x = 2.2: 1e-3 * dn(u) = p * normal
        on rest: u = 0
        report drag = 500 * integral(p * normal[1] - 1e-3 * dn(u[1]) on post)
        tolerance 1e-3
    """,
        reports={"drag": 5.57953523384},
        within=1e-2,
    )


def test_film_of_two_liquids_on_a_slope():
    solves("""
        domain x in [0, 1], y in [0, 2]
        periodic x
        field u[2]
        field p
        let sigma = 2 * (if y < 1 then 1e3 else 1) * sym(grad(u)) - p * eye(2)
        equation div(sigma) + (1, -3) = 0
        equation div(u) = 0
        on y = 0: u = 0
        on y = 2: dot(sigma, normal) = 0
        exact u = (if y < 1 then (2 * y - y^2 / 2) / 1e3 else 1.5e-3 + 2 * y - y^2 / 2 - 1.5, 0)
        exact p = 3 * (2 - y)
    """)


def test_water_at_rest_under_gravity():
    solution = solves("""
        domain (x, y) in disk((0, 0), 1)
        field u[2]
        field p
        equation grad(p) = 1e-3 * lap(u) - (0, 9810)
        equation div(u) = 0
        on boundary: u = 0
        constraint p(0, 1) = 101325
        exact p = 101325 + 9810 * (1 - y)
    """)
    assert abs(solution(x=0.3, y=0.2)["u"]).max() < 1e-6 * 9810 / 1e-3


def test_plate_as_two_second_order_equations():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        field w, M
        equation lap(w) = M
        equation lap(M) = 64
        on boundary: w = 0, dn(w) = 0
        exact w = (1 - x^2 - y^2)^2
        exact M = 16 * (x^2 + y^2) - 8
    """)


def test_thick_beam_with_shear():
    solves("""
        domain x in [0, 1]
        field w, turn
        equation diff(1e6 * (w_x - turn), x) = -1
        equation diff(turn, x, 2) + 1e6 * (w_x - turn) = 0
        on x = 0: w = 0, turn = 0
        on x = 1: w_x = turn, dn(turn) = 0
        exact turn = (1 - (1 - x)^3) / 6
        exact w = x^2 * (6 - 4 * x + x^2) / 24 + (x - x^2 / 2) / 1e6
    """)
