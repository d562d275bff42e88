import pickle
from math import pi

import jax
import numpy as np
import pytest

from ritzdsl import geometry
from ritzdsl.errors import RitzError
from ritzdsl.geometry import (
    Along,
    Ball,
    Boundary,
    Box,
    Cylinder,
    Domain,
    Ellipse,
    Group,
    HalfSpace,
    Implicit,
    On,
    Plane,
    Polygon,
    Quadric,
    Within,
)  # fmt: skip

SQUARE, HOLE = Box((-1, -1), (1, 1)), Ball((0, 0), 0.5)
ELL = SQUARE - Box((0, 0), (1, 1))
TRIANGLE = Polygon([(0, 0), (1, 0), (0, 1)])


@pytest.mark.parametrize(
    "value",
    [
        SQUARE - (HOLE + TRIANGLE) - (Ellipse((0.1, 1e-9), (1, 2)) & HalfSpace(Plane((1, 1), 0.3))),
        (SQUARE - HOLE) + (TRIANGLE - (HOLE - SQUARE)),
        Cylinder((0, 0, 0), (1, 2, 3), 0.1),
        Domain(Box((0,) * 100, (1,) * 100), periodic=[3]),
        Domain(SQUARE - HOLE, [(0, 0.25)], [TRIANGLE], radial=0),
        ~(On(Plane.at(2, 1.5, 50)) | Group("it's")) & Within(HOLE) | Along(HOLE) & ~Boundary(),
        On(Quadric(((1, 2), (0, 1)), (0, 3), -1)),
    ],
)
def test_values_print_as_the_python_that_rebuilds_them(value):
    assert eval(repr(value), vars(geometry)) == value == pickle.loads(pickle.dumps(value))
    assert len(repr(value)) < 200


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Box((0, 1), (1, 1)), "empty"),
        (lambda: Ball((0, 0), -1), "empty"),
        (lambda: Ellipse((0, 0), (1, 0)), "empty"),
        (lambda: Cylinder((0, 0, 0), (0, 0, 0), 1), "empty"),
        (lambda: Polygon([(0, 0), (1, 1), (2, 2)]), "no area"),
        (lambda: Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]), r"cross at \(0.5, 0.5\)"),
        (lambda: Domain(HOLE - SQUARE), "empty"),
        (lambda: Domain(HOLE - HOLE), "empty"),
        (lambda: Domain(HOLE & Ball((1, 0), 0.5)), "empty"),
        (lambda: Domain(Ball((0, 0, 0), 1) & Ball((1.5, 1.5, 0), 1)), "empty"),
        (lambda: Domain(HalfSpace(Plane((1, 0), 0))), "unbounded"),
        (lambda: Domain(Ball((0,) * 4, 1) - Ball((0,) * 4, 0.5)), "three dimensions"),
    ],
)
def test_bad_shapes_are_refused(build, cause):
    with pytest.raises(RitzError, match=cause):
        build()


def test_bounds_are_tight():
    lens, cap = (
        Domain(Ball((0, 0), 1) & Ball((1, 0), 1)),
        Domain(Ball((0, 0, 0), 1) - Box((-2,) * 3, (2, 2, 0.6))),
    )
    assert np.allclose([lens.low, lens.high], [(0, -(0.75**0.5)), (1, 0.75**0.5)], rtol=0, atol=1e-14)
    assert np.allclose([cap.low, cap.high], [(-0.8, -0.8, 0.6), (0.8, 0.8, 1)], rtol=0, atol=1e-14)


def test_a_domain_is_closed_and_has_no_film_where_a_cut_shares_its_edge():
    points = [(0, 0), (1, 0), (0, 0.5), (1 + 1e-12, -1), (1, 0.5), (1, 1), (0.5, 0.5), (1 + 1e-7, -0.5)]
    assert Domain(ELL).contains(np.array(points)).tolist() == [True] * 4 + [False] * 4
    assert Domain(ELL).contains(np.array(points[-1]), tolerance=1e-6)
    assert Domain(TRIANGLE).contains(np.array([(0.5, 0.5), (1, 0), (0, 1), (0.5, 0.501)])).sum() == 3


def test_labels_trace_under_jax():
    regions = [
        HOLE - TRIANGLE,
        HalfSpace(Plane((1, 2), 0.1)),
        HalfSpace(Implicit(lambda p: p[..., 0] ** 3 - 0.2)),
    ]
    domain, points = Domain(SQUARE, regions=regions), np.random.default_rng(0).uniform(-1, 1, (200, 2))
    with jax.enable_x64(True):
        traced = jax.jit(jax.vmap(domain.labels))(points)
    assert np.array_equal(traced, domain.labels(points)) and len(set(traced.tolist())) > 4


def test_many_regions_have_distinct_labels():
    domain = Domain(Box((0,), (200,)), regions=[Ball((k + 0.5,), 0.2) for k in range(200)])
    assert len(set(domain.labels(np.arange(200)[:, None] + 0.5).tolist()) - {0}) == 200


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e5)])
def test_parts_select_the_right_lengths(scale, offset):
    def at(*point):
        return offset + scale * np.array(point)

    plate, hole = Box(at(0, 0), at(2, 1)), Ball(at(1, 0), scale / 2)
    domain = Domain(plate - hole, breaks=[(1, offset + scale / 4)])
    left, low = On(Plane((1, 0), offset)), Within(HalfSpace(Plane((0, 1), offset + scale / 4)))
    skin = domain.boundary_quadrature(3)
    for part, length in [
        (Boundary(), 5 + pi / 2),
        (left, 1),
        (left & low, 0.25),
        (left | Along(hole), 1 + pi / 2),
        (Along(plate), 5),
        (~Along(plate), pi / 2),
        (On(hole.surfaces[0]), pi / 2),
        (On(Plane((1, 0), offset + scale)), 0),
        (Within(HalfSpace(Plane((0, 1), offset))), 1),
    ]:
        assert skin.weights @ part.selects(domain, skin.points, skin.normals) / scale == pytest.approx(length)


def test_corners_are_where_the_boundary_or_a_material_turns():
    def corners(domain):
        return {tuple(c.point.round(9)): round(c.angle / pi, 9) for c in domain.corners}

    square = dict.fromkeys([(-1, -1), (-1, 1), (1, -1), (1, 1)], 0.5)
    assert corners(Domain(Polygon([(-1, -1), (0, -1), (1, -1), (1, 1), (-1, 1)]) - HOLE)) == square
    assert corners(Domain(ELL))[0, 0] == 1.5
    assert corners(Domain(Box((0, -1), (2, 1)) + Ball((0, 0), 1))) == {(2, -1): 0.5, (2, 1): 0.5}
    assert corners(Domain(SQUARE, regions=[Box((0, 0), (2, 2))])) == square | {
        (0, 0): 2,
        (0, 1): 1,
        (1, 0): 1,
    }


def test_steps_give_planes_and_reentrant_edges():
    step = Domain(Box((0, 0, 0), (2, 2, 1)) - Box((1, 0.5, -1), (3, 3, 3)))
    assert step.planes() == [(0, 1), (1, 0.5)]
    assert [(c.point.tolist(), c.end.tolist()) for c in step.corners] == [([1, 0.5, 0], [1, 0.5, 1])]
    assert Domain(Box((0, 0), (1, 1)) + Box((1, 0), (2, 1))).planes() == []


def test_the_outline_keeps_the_domain_on_its_left():
    domain = Domain(SQUARE - HOLE - Ball((1, 0), 0.25), regions=[Box((-2, 0.75), (2, 2))])
    lines = [line for line in domain.outline(400) if line.is_boundary]
    area = sum(np.trapezoid(line.points[:, 0], line.points[:, 1]) for line in lines)
    assert area == pytest.approx(domain.volume, rel=1e-4) and len(lines) == len(domain.outline()) - 1
    assert not any(domain.contains((line.points + 1e-4 * line.normals)[1:-1]).any() for line in lines)


@pytest.mark.parametrize("hole", [Ball((0, 0, 0), 0.2), Cylinder((0, 0, -9), (0, 0, 9), 0.2)])
def test_a_shape_grown_by_more_than_its_hole_has_no_hole(hole):
    shape, centre = Box((-1, -1, -1), (1, 1, 1)) - hole, np.zeros((1, 3))
    assert not shape.contains(centre, 0.1)
    assert shape.contains(centre, 0.3) and shape.contains(centre, 2.0)
