"""Parts of the boundary, and the places where data jump."""

import numpy as np
import pytest
from specs import HEAT, SQUARE, blamed, errors_of, values, with_part, with_source

from ritzdsl.geometry import Ball, Implicit, Plane, Quadric
from ritzdsl.problem import read_problem

RING = "let hole = disk((0, 0), 1)\ndomain (x, y) in disk((0, 0), 2) - hole\nfield u\n"
ROD = "domain r in [0, 1], z in [0, 1]\naxisymmetric r\nfield u\n"


def sizes(problem, weighted=True):
    """The measure of each condition's part."""
    rule = problem.domain.boundary_quadrature(20)
    chosen = (c.where.selects(problem.domain, rule.points, rule.normals) for c in problem.conditions)
    return [rule.weights[mask].sum() if weighted else rule.points[mask] for mask in chosen]


@pytest.mark.parametrize(
    ("head", "part", "size", "whole"),
    [
        (SQUARE, "x = 0", 1, 4),
        (SQUARE, "y = 0 and x < 0.3", 0.3, 4),
        (SQUARE, "x < 1", 3, 4),
        (SQUARE, "x >= 1 or y <= 0.25", 2.25, 4),
        (SQUARE, "boundary and not 2 * y = 2", 3, 4),
        (SQUARE, "abs(x - 0.5) = 0.5", 2, 4),
        (SQUARE, "x * y = 0", 2, 4),
        (SQUARE, "x + y < 0.5", 1, 4),
        (SQUARE, "box([0, 0.4], [-1, 0])", 0.4, 4),
        (SQUARE, "inside(disk((0, 0), 0.5))", 1, 4),
        (SQUARE + "periodic x\n", "y = 0", 1, 2),
        (SQUARE + "let wall = y = 0 or y = 1\n", "wall", 2, 4),
        (RING, "hole", 2 * np.pi, 6 * np.pi),
        (RING, "x^2 + y^2 = 4 and y > x", 2 * np.pi, 6 * np.pi),
        (RING, "sqrt(x^2 + y^2) = 1", 2 * np.pi, 6 * np.pi),
        (RING, "exp(x^2 + y^2) = exp(1)", 2 * np.pi, 6 * np.pi),
        (ROD, "z = 0", np.pi, 4 * np.pi),
    ],
)
def test_a_part_and_the_rest_have_their_sizes(head, part, size, whole):
    assert sizes(read_problem(with_part(part, head))) == pytest.approx([size, whole - size], rel=1e-8)


def test_a_face_of_a_cube_of_many_dimensions():
    problem = read_problem(with_part("x[7] = 1", "domain x in [0, 1]^40\nfield u\n"))
    assert problem.conditions[0].where.surface == Plane.at(6, 1.0, 40)


def test_the_axis_is_only_in_a_part_that_names_it():
    problem = read_problem(ROD + "equation lap(u) = 1\non boundary: u = 0\non r = 0: u_r = 0")
    surface, axis = sizes(problem, weighted=False)
    assert surface[:, 0].min() > 0 and len(axis) and not axis[:, 0].any()


def test_rest_is_about_the_fields_that_it_constrains():
    problem = read_problem(
        SQUARE + "field T\nequation lap(u) = 0, lap(T) = 0\n"
        "on x = 0: dn(u) - T = 0\non y = 0 or y = 1: T = u\non rest: u = 0\non rest: dn(T) = 0"
    )
    assert sizes(problem) == pytest.approx([1, 2, 3, 2])


def test_conditions_in_time():
    problem = read_problem(HEAT + "let T = 2\non t = T: u = 0")
    assert [condition.where for condition in problem.conditions[1:]] == ["first", "last"]


@pytest.mark.parametrize(
    ("source", "breaks"),
    [
        ("if 0.2 < x < 0.4 and 2 * y > 1 or x > 1 then 1 else 0", [(0, 0.2), (0, 0.4), (1, 0.5)]),
        ("abs(sin(3 * pi * x) * cos(pi * y))", [(0, 1 / 3), (0, 2 / 3), (1, 0.5)]),
        ("max(x^2, 0.25) + sign(y - 0.1) + abs(u - x)", [(0, 0.5), (1, 0.1)]),
        ("delta(x - 0.3) * delta(y - 0.6)", [(0, 0.3), (1, 0.6)]),
        ("if inside(box([0.2, 2], [0, 0.3])) then 1 else 0", [(0, 0.2), (1, 0.3)]),
        ("abs(1 + x^2 + y^2)", []),
    ],
)
def test_jumps_across_an_axis_are_breaks(source, breaks):
    domain = read_problem(with_source(source)).domain
    assert np.array(domain.breaks) == pytest.approx(np.array(breaks), abs=1e-14)
    assert not domain.regions


@pytest.mark.parametrize(
    ("condition", "kinds"),
    [
        ("x + y < 1", [Plane]),
        ("norm((x, y) - (0.5, 0.5)) < 0.2", [Quadric]),
        ("y < 0.5 + 0.1 * sin(6 * x)", [Implicit]),
        ("abs(x - 0.5) + abs(y - 0.5) < 0.25", [Plane] * 4),
    ],
)
def test_other_jumps_are_regions(condition, kinds):
    problem = read_problem(with_source(f"if {condition} then 1 else 0"))
    assert [type(region.surface) for region in problem.domain.regions] == kinds


def test_a_shape_that_data_test_is_a_region():
    problem = read_problem(with_source("if inside(disk((0.5, 0.5), 0.2)) then 1 else 0"))
    assert problem.domain.regions == (Ball((0.5, 0.5), 0.2),)


def test_a_sum_of_shapes_is_their_union():
    holes = "sum(disk((i / 4, 0.5), 0.1) for i in 1..3)"
    problem = read_problem(f"domain (x, y) in [0, 1]^2 - {holes}\nfield u\nequation u = 1")
    assert problem.domain.quadrature(16).weights.sum() == pytest.approx(1 - 0.03 * np.pi)


def test_even_a_short_pulse_breaks_time():
    source = "(if (t - 1.2345)^2 < 1e-12 then 1 else 0) + sign(sin(2 * t))"
    problem = read_problem(HEAT.replace("u_xx", f"u_xx + {source}"))
    assert problem.time_breaks == pytest.approx([1.2345 - 1e-6, 1.2345 + 1e-6, np.pi / 2], abs=1e-13)


TWO_TRIANGLES = """$MeshFormat\n2.2 0 8\n$EndMeshFormat
$PhysicalNames\n3\n1 1 "floor"\n2 2 "lower"\n2 3 "upper"\n$EndPhysicalNames
$Nodes\n4\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n$EndNodes
$Elements\n3\n1 1 2 1 1 1 2\n2 2 2 2 2 1 2 3\n3 2 2 3 3 1 3 4\n$EndElements
"""
MESHED = 'domain (x, y) in mesh("a.msh")\nfield u\n'


def test_a_mesh_names_parts_and_materials(tmp_path):
    (tmp_path / "a.msh").write_text(TWO_TRIANGLES)
    problem = read_problem(with_part('"floor" and x < 0.25', MESHED), folder=tmp_path)
    assert sizes(problem) == pytest.approx([0.25, 3.75])
    assert values(problem, 'if inside("lower") then 1 else 2', 0.7, 0.2) == [1]
    assert values(problem, 'if inside("lower") then 1 else 2', 0.2, 0.7) == [2]
    assert 'did you mean "floor"' in str(errors_of(with_part('"flor"', MESHED), tmp_path))


def test_a_damaged_mesh_is_blamed_where_it_is_named(tmp_path):
    (tmp_path / "a.msh").write_text(TWO_TRIANGLES[:150])
    assert blamed(errors_of(with_part("x = 0", MESHED), tmp_path)) == 'mesh("a.msh")'
