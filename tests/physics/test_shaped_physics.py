"""Holes, corners, materials and loads."""

import meshio
import numpy as np
import pytest
import skfem
from skfem.models import laplace, unit_load
from truth import may_fall_short, solves


@pytest.mark.slow
def test_cylinder_with_a_cavity():
    solves(
        """
        let cavity = ball((0.1, 0, 0.2), 0.35)
        domain (x, y, z) in cylinder((0, 0, -1), (0, 0, 1), 1) - cavity
        field T
        let r = norm((x - 0.1, y, z - 0.2))
        let w = z + (z - 0.2) * 0.35^3 / (2 * r^3)
        equation lap(T) = 0
        on cavity: dn(T) = 0
        on rest: T = w
        exact T = w
        tolerance 1e-4
    """,
    )


def test_torsion_of_a_skew_bar():
    def elements(x, y):
        corners = np.array([[0, 2, 2.6, 0.9], [0, 0.2, 1.3, 1.0]])
        mesh = skfem.MeshTri(corners, np.array([[0, 1, 3], [1, 2, 3]]).T).refined(5)
        basis = skfem.Basis(mesh, skfem.ElementTriP4())
        system = skfem.condense(laplace.assemble(basis), 2 * unit_load.assemble(basis), D=basis.get_dofs())
        return {"phi": basis.probes(np.array([x, y])) @ skfem.solve(*system)}

    solves(
        """
        domain (x, y) in polygon((0, 0), (2, 0.2), (2.6, 1.3), (0.9, 1))
        field phi
        equation -lap(phi) = 2
        on boundary: phi = 0
        tolerance 1e-4
    """,
        elements,
    )


def test_torsion_of_a_shaft_with_a_keyway():
    solves(
        """
        domain (x, y) in disk((1, 0), 1) - disk((0, 0), 0.2)
        field phi
        equation -lap(phi) = 2
        on boundary: phi = 0
        exact phi = (0.04 - x^2 - y^2) * (1 - 2 * x / (x^2 + y^2)) / 2
        report stress = maximum(norm(grad(phi)))
    """,
        reports={"stress": 1.8},
    )


def test_stress_concentration_at_a_hole():
    solves(
        """
        let hole = disk((0, 0), 0.01)
        domain (x, y) in box([0, 0.1], [0, 0.1]) - hole
        field u[2]
        let strain = sym(grad(u))
        let sigma = 200e9 / (1 - 0.3^2) * (0.7 * strain + 0.3 * tr(strain) * eye(2))
        let s = x^2 + y^2
        let airy = 1e8 / 4 * (s - 1e-4 * log(s) - (s - 1e-4)^2 * (x^2 - y^2) / s^2)
        let far = ((diff(airy, y, 2), -diff(airy, x, y)), (-diff(airy, x, y), diff(airy, x, 2)))
        equation div(sigma) = 0
        on x = 0: u[1] = 0, sigma[1, 2] = 0
        on y = 0: u[2] = 0, sigma[1, 2] = 0
        on hole: dot(sigma, normal) = 0
        on rest: dot(sigma, normal) = dot(far, normal)
        report highest = maximum(sigma[1, 1]) / 1e8
        report lowest = minimum(sigma[2, 2]) / 1e8
        report force = integral(sigma[1, 1] on x = 0)
    """,
        reports={"highest": 3, "lowest": -1, "force": 1e7 * (1 - 0.01 / 2 - 1e-4 / 2)},
        within=1e-3,
    )


@pytest.mark.slow
def test_well_off_the_centre_of_a_round_aquifer():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        field h
        equation -lap(h) = delta(x - 0.4) * delta(y)
        on boundary: h = 0
        exact h = log(((0.4 * x - 1)^2 + (0.4 * y)^2) / ((x - 0.4)^2 + y^2)) / (4 * pi)
        tolerance 1e-5
    """)


@pytest.mark.slow
def test_hollow_sphere_as_a_body_of_revolution():
    solves(
        """
        let inner = disk((0, 0), 1)
        domain (r, z) in (disk((0, 0), 2) - inner) & box([0, 3], [-3, 3])
        axisymmetric r
        field T
        let s = sqrt(r^2 + z^2)
        equation lap(T) = 0
        on inner: T = 1 + z
        on r^2 + z^2 = 4: T = 1 / 2 + z / 8
        exact T = 1 / s + z / s^3
        report heat = integral(dn(T) on inner)
        report average = mean(T)
    """,
        reports={"heat": 4 * np.pi, "average": 9 / 14},
    )


def test_pressure_vessel_as_a_body_of_revolution():
    solves("""
        domain r in [0.1, 0.2], z in [0, 0.3]
        axisymmetric r
        field u[2]
        let sigma = 1.2e11 * div(u) * eye(3) + 1.6e11 * sym(grad(u))
        equation div(sigma) = 0
        on r = 0.1: dot(sigma, normal) = -3e7 * normal
        on r = 0.2: dot(sigma, normal) = 0
        on rest: u[2] = 0, sigma[1, 2] = 0
        exact u = (1e7 * r / 4e11 + 4e5 / (1.6e11 * r), 0)
    """)


def test_thick_pipe_on_slanted_rollers():
    solves("""
        let bore = disk((0, 0), 1)
        let skin = disk((0, 0), 2)
        domain (x, y) in (skin - bore) & polygon((0, 0), (4, 0), (4, 4))
        field u[2]
        let sigma = 3 * div(u) * eye(2) + 2 * sym(grad(u))
        equation div(sigma) = 0
        on bore: dot(sigma, normal) = -3 * normal
        on skin: dot(sigma, normal) = 0
        on rest: dot(u, normal) = 0, dot((-normal[2], normal[1]), dot(sigma, normal)) = 0
        exact u = (1 / 8 + 2 / (x^2 + y^2)) * (x, y)
    """)


def test_nearly_incompressible_ring():
    solves("""
        let bore = disk((0, 0), 1)
        domain (x, y) in disk((0, 0), 2) - bore
        field u[2]
        let sigma = 4999 * div(u) * eye(2) + 2 * sym(grad(u))
        equation div(sigma) = 0
        on bore: dot(sigma, normal) = -3 * normal
        on rest: u = (1 / 10000 + 1 / 2) * (x, y)
        exact u = (1 / 10000 + 2 / (x^2 + y^2)) * (x, y)
        tolerance 1e-5
    """)


def test_column_under_its_own_weight():
    solves("""
        domain x in [-1, 1], y in [-1, 1], z in [0, 6]
        field u[3]
        let sigma = 1e10 * div(u) * eye(3) + 2e10 * sym(grad(u))
        let w = 25e3 / 2.5e10 * (-x * z / 4, -y * z / 4, (z^2 - 36) / 2 + (x^2 + y^2) / 8)
        equation div(sigma) = (0, 0, 25e3)
        on z = 6: u = w
        on rest: dot(sigma, normal) = 0
        exact u = w
        tolerance 1e-4
    """)


@pytest.mark.slow
def test_iron_shield_at_a_contrast_of_a_million():
    solves("""
        domain (x, y) in disk((0, 0), 2)
        field phi
        let m = 1e6
        let s = x^2 + y^2
        let shell = disk((0, 0), 1) - disk((0, 0), 0.8)
        let mu = if inside(shell) then m else 1
        let B = (m + 1) / (2 * m)
        let C = 0.64 * (m - 1) / (2 * m)
        let D = (B + C + m * (B - C)) / 2
        let w = x / D * (if s < 0.64 then 1 else if s < 1 then B + C / s else D + (B + C - D) / s)
        equation div(mu * grad(phi)) = 0
        on boundary: phi = x * (1 + (B + C - D) / (4 * D))
        exact phi = w
    """)


def test_copper_floating_between_insulators():
    solves(
        """
        domain x in [0, 3], y in [0, 1]
        field T
        let k = if 1 < x < 2 then 1e3 else 1e-3
        equation -div(k * grad(T)) = if 1 < x < 2 then 2e-3 else 0
        on x = 0 or x = 3: T = 0
        on rest: dn(T) = 0
        exact T = if x < 1 then x else if x < 2 then 1 + 1e-6 * (x - 1) * (2 - x) else 3 - x
        report core = integral(T in box([1, 2], [0, 1]))
    """,
        reports={"core": 1 + 1e-6 / 6},
    )


@pytest.mark.slow
def test_glass_bead_in_a_field():
    solves("""
        domain x in [-1, 1], y in [-1, 1], z in [-1, 1]
        field V
        let bead = ball((0, 0, 0), 0.5)
        let far = z * (1 - 0.5^4 / (x^2 + y^2 + z^2)^1.5)
        equation div((if inside(bead) then 4 else 1) * grad(V)) = 0
        on boundary: V = far
        exact V = if inside(bead) then z / 2 else far
        tolerance 1e-3
    """)


def test_chequerboard_of_two_materials():
    solves(
        """
        domain x in [-1, 1], y in [-1, 1]
        field V
        let k = if x * y > 0 then 5 else 1
        equation div(k * grad(V)) = 0
        on x = -1: V = 0
        on x = 1: V = 1
        on rest: dn(V) = 0
        report conductance = integral(k * dot(grad(V), grad(V)))
        tolerance 1e-4
    """,
        reports={"conductance": np.sqrt(5)},
        within=1e-3,
    )


def test_heating_wire_as_a_line_load():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field T
        equation -lap(T) = sin(pi * y) * delta(x - 0.3)
        on boundary: T = 0
        exact T = sin(pi * y) * sinh(pi * min(x, 0.3)) * sinh(pi * (1 - max(x, 0.3))) / (pi * sinh(pi))
    """)


def test_point_load_on_a_clamped_plate():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        field w
        let s = x^2 + y^2
        equation lap(lap(w)) = delta(x) * delta(y)
        on boundary: w = 0, dn(w) = 0
        exact w = (1 - s + s * log(s)) / (16 * pi)
        tolerance 1e-4
    """)


@pytest.mark.slow
def test_heater_on_part_of_a_face():
    def series(x, y):
        k = np.arange(1, 4000)[:, None] * np.pi
        decay = (np.exp(-k * y) - np.exp(-k * (2 - y))) / (1 + np.exp(-2 * k))
        flux = 2 * (np.sin(0.45 * k) - np.sin(0.2 * k)) / k
        return {"T": 0.25 * (1 - y) + np.sum(flux / k * decay * np.cos(k * x), axis=0)}

    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field T
        equation lap(T) = 0
        on y = 0 and 0.2 < x < 0.45: dn(T) = 1
        on y = 1: T = 0
        on rest: dn(T) = 0
        report pad = mean(dn(T) on y = 1)
        tolerance 1e-5
    """,
        series,
        {"pad": -0.25},
        within=1e-3,
    )


def test_split_ring_electrodes():
    solves("""
        domain (x, y) in disk((0, 0), 1)
        field V
        equation lap(V) = 0
        on y > 0: V = 1
        on rest: V = -1
        exact V = 2 / pi * atan2(2 * y, 1 - x^2 - y^2)
        tolerance 1e-4
    """)


@pytest.mark.slow
def test_sharp_notch():
    solves("""
        domain (x, y) in disk((0, 0), 1) - polygon((0, 0), (-2, 0.1), (-2, -0.1))
        field w
        let a = pi / (2 * (pi - atan(0.05)))
        equation lap(w) = 0
        on x^2 + y^2 = 1: w = sin(a * atan2(y, x))
        on rest: dn(w) = 0
        exact w = (x^2 + y^2)^(a / 2) * sin(a * atan2(y, x))
        tolerance 1e-5
    """)


@pytest.mark.slow
def test_cable_almost_touching_its_sheath():
    solves(
        """
        let core = disk((0.49, 0), 0.5)
        domain (x, y) in disk((0, 0), 1) - core
        field V
        equation lap(V) = 0
        on core: V = 1
        on rest: V = 0
        report capacitance = integral(dn(V) on core)
    """,
        reports={"capacitance": 2 * np.pi / np.arccosh(1.25 - 0.49**2)},
    )


@pytest.mark.slow
def test_thin_wire_in_a_wide_tube():
    solves("""
        let wire = disk((0, 0), 1e-4)
        domain (x, y) in disk((0, 0), 1) - wire
        field V
        equation lap(V) = 0
        on wire: V = 1
        on rest: V = 0
        exact V = log(x^2 + y^2) / log(1e-8)
    """)


def test_current_in_a_round_conductor():
    solves("""
        domain (x, y) in box([-1, 1], [-1, 2])
        field A
        let s = (x - 0.2)^2 + y^2
        equation -lap(A) = if s < 0.09 then 4 / 0.09 else 0
        on boundary: A = -log(s / 0.09)
        exact A = if s < 0.09 then 1 - s / 0.09 else -log(s / 0.09)
    """)


def test_mesh_with_two_named_materials(tmp_path):
    grid = skfem.MeshTri.init_tensor(np.linspace(0, 2, 5), np.linspace(0, 1, 3))
    inlet = grid.facets[:, grid.facets_satisfying(lambda p: p[0] == 0)].T
    is_left = grid.p[0, grid.t].mean(axis=0) < 1
    cells = {"inlet": inlet, "steel": grid.t.T[is_left], "foam": grid.t.T[~is_left]}
    tags = [np.full(len(block), tag) for tag, block in enumerate(cells.values(), 1)]
    meshio.Mesh(
        np.array([[0.8, -0.6], [0.6, 0.8]]).dot(grid.p).T,
        list(zip(["line", "triangle", "triangle"], cells.values(), strict=True)),
        cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags},
        field_data={"inlet": [1, 1], "steel": [2, 2], "foam": [3, 2]},
    ).write(tmp_path / "slab.msh", "gmsh22", binary=False)
    solves(
        """
        domain (x, y) in mesh("slab.msh")
        field T
        let s = 0.8 * x + 0.6 * y
        let k = if inside(mesh("slab.msh", "steel")) then 50 else 0.05
        equation -div(k * grad(T)) = 1
        on "inlet": T = 0
        on rest: dn(T) = 0
        exact T = if s < 1 then (2 * s - s^2 / 2) / 50 else 0.03 + 20 * (2 * s - s^2 / 2 - 1.5)
    """,
        folder=tmp_path,
    )


def test_small_charge_on_the_axis():
    solves("""
        domain r in [0, 1], z in [-1, 1]
        axisymmetric r
        field V
        let w = erf(1e3 * sqrt(r^2 + z^2)) / (4 * pi * sqrt(r^2 + z^2))
        equation -lap(V) = exp(-(r^2 + z^2) / 1e-6) / (pi * 1e-6)^1.5
        on r = 1 or z = 1 or z = -1: V = w
        exact V = w
        tolerance 1e-3
    """)


def test_strip_of_plate_with_free_edges():
    solves("""
        domain x in [0, 2], y in [0, 1]
        field w
        minimize integral(inner(hess(w), hess(w)) / 2 - w)
        on x = 0: w = 0, dn(w) = 0
        exact w = x^2 * (24 - 8 * x + x^2) / 24
    """)


@pytest.mark.slow
@may_fall_short
def test_plate_twisted_at_a_free_corner():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field w
        minimize integral((0.3 * lap(w)^2 + 0.7 * inner(hess(w), hess(w))) / 2) - w(1, 1)
        on x = 0 or y = 0: w = 0
        exact w = x * y / 1.4
    """)


def test_simply_supported_square_plate():
    def series(x, y):
        k = np.arange(1, 400, 2) * np.pi
        shares = 16 / (np.outer(k, k) * np.add.outer(k**2, k**2) ** 2)
        return {"w": np.sum(np.sin(np.outer(x, k)) @ shares * np.sin(np.outer(y, k)), axis=1)}

    solves(
        """
        domain x in [0, 1], y in [0, 1]
        field w
        equation lap(lap(w)) = 1
        on boundary: w = 0, lap(w) = 0
    """,
        series,
    )


def test_stepped_cantilever():
    solves(
        """
        domain x in [0, 2]
        field w
        let EI = if x < 1 then 4 else 1
        equation diff(EI * w_xx, x, 2) = 0
        on x = 0: w = 0, w_x = 0
        on x = 2: w_xx = 0, w_xxx = -1
        report tip = w(2)
    """,
        reports={"tip": 7 / 12 + 1 / 3},
    )


def test_bimetal_strip_warmed():
    solves("""
        domain x in [0, 3], y in [-1, 1]
        field u[2]
        let swell = if y > 0 then 2e-3 else 1e-3
        let sigma = 1e11 * (sym(grad(u)) - swell * eye(2))
        equation div(sigma) = 0
        on x = 0 or x = 3: u[1] = 0, sigma[1, 2] = 0
        on y = -1: u = 0
        on y = 1: dot(sigma, normal) = 0
        exact u = (0, 1e-3 + swell * y)
    """)


def test_rubber_block_stretched_by_its_energy():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field u[2]
        let F = eye(2) + grad(u)
        minimize integral(inner(F, F) / 2 - log(det(F)) + log(det(F))^2 / (2 * log(1.6) / 0.36))
        on x = 0: u[1] = 0
        on y = 0: u[2] = 0
        on x = 1: u[1] = 1
        exact u = (x, -0.2 * y)
    """)


def test_eddy_field_by_curls():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field E[2]
        let w = (cos(pi * x) * sin(pi * y), -sin(pi * x) * cos(pi * y)) + grad(sin(pi * x) * sin(pi * y))
        equation curl(curl(E)) + E = curl(curl(w)) + w
        on boundary: cross(normal, E) = 0
        exact E = w
        tolerance 1e-4
    """)


@pytest.mark.slow
def test_elliptical_core_in_a_field():
    solves("""
        domain (x, y) in ellipse((0, 0), (sqrt(5), sqrt(2)))
        field V
        let core = ellipse((0, 0), (2, 1))
        let s = (sqrt((x - sqrt(3))^2 + y^2) + sqrt((x + sqrt(3))^2 + y^2)) / 2
        let w = x * (if inside(core) then 1 else 1 + 6 * (sqrt(s^2 - 3) / s - 1 / 2))
        equation div((if inside(core) then 10 else 1) * grad(V)) = 0
        on boundary: V = x * (6 * sqrt(0.4) - 2)
        exact V = w
    """)


@pytest.mark.slow
def test_row_of_rods_across_a_periodic_edge():
    solves("""
        let s = cosh(y) - cos(x - 0.2)
        domain (x, y) in box([0, 2 * pi], [-2, 2]) - disk((0.2, 0), 0.1)
        periodic x
        field V
        equation lap(V) = 0
        on boundary: V = log(s)
        exact V = log(s)
    """)


def test_slanted_contact_between_materials():
    solves("""
        domain x in [0, 1], y in [0, 1]
        field T
        let across = 0.6 * x + 0.8 * y - 0.65
        let along = 0.8 * x - 0.6 * y
        let k = if across < 0 then 1 else 100
        let w = cos(2 * along) * (cosh(2 * across) + 5 * sinh(2 * across) / k)
        equation div(k * grad(T)) = 0
        on boundary: T = w
        exact T = w
    """)
