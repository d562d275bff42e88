from math import gamma, pi

import numpy as np
import pytest
from random_shapes import divergence_misfit, random_domain, random_tiling

from ritzdsl.geometry import Ball, Box, Cylinder, Domain, Ellipse, HalfSpace, Implicit, Polygon, Quadric
from ritzdsl.geometry.measure import box_rule, gauss

SQUARE, CUBE = Box((-1, -1), (1, 1)), Box((-1, -1, -1), (1, 1, 1))


def tiled_misfit(domain, seed, count, order):
    results = [divergence_misfit(domain, *box, order) for box in random_tiling(domain, seed, count)]
    volume = sum(sum(volumes.values()) for _, volumes in results)
    return max(abs(volume / domain.volume - 1), *(misfit for misfit, _ in results))


@pytest.mark.parametrize("seed", range(60))
def test_divergence_theorem_on_random_plane_shapes_and_tilings(seed):
    assert tiled_misfit(random_domain(seed, 2), seed, 1 + seed // 2 % 6, (5, 6)) < 1e-11


@pytest.mark.parametrize("seed", [0, 1, 3, 5, 7, 93])
def test_divergence_theorem_on_random_solids_and_tilings(seed):
    assert tiled_misfit(random_domain(seed, 3), seed, 1 + seed // 2 % 2, (3, 3, 3)) < 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_volume_agrees_with_counting_points(seed):
    domain = random_domain(seed, 2)
    points = np.random.default_rng(seed).uniform(domain.low, domain.high, (40_000, 2))
    assert domain.contains(points).mean() == pytest.approx(
        domain.volume / np.prod(domain.high - domain.low), abs=0.01
    )


@pytest.mark.parametrize("count", [1, 2, 7, 40, 150])
def test_gauss_rule_is_numpys(count):
    nodes, weights = np.polynomial.legendre.leggauss(count)
    assert np.allclose(gauss(count), [(nodes + 1) / 2, weights / 2], rtol=0, atol=5e-15)


@pytest.mark.parametrize(
    ("shape", "volume", "area"),
    [
        (Box((0,), (3,)) - Ball((1,), 0.5), 2, 4),
        (SQUARE - Box((0, 0), (1, 1)), 3, 8),
        (Box((0, 0), (1, 1)) + Box((1, 0), (2, 1)), 2, 6),
        (Polygon([(0, 0), (1, 0), (1, 1)]) + Polygon([(0, 0), (1, 1), (0, 1)]), 1, 4),
        (SQUARE - Ball((0, 0), 1), 4 - pi, 8 + 2 * pi),
        (Ball((0, 0), 1) - Ball((0.5, 0), 0.5), 0.75 * pi, 3 * pi),
        (Ball((0, 0), 1) + Ellipse((0, 0), (1, 1)), pi, 2 * pi),
        (Ball((0, 0), 1) & Ball((1, 0), 1), 2 * pi / 3 - 3**0.5 / 2, 4 * pi / 3),
        (Ball((0, 0), 1) - Ball((0, 0), 0.9999), pi * (1 - 0.9999**2), 2 * pi * 1.9999),
        (SQUARE - Ball((0.3, 0.1), 1e-4), 4 - 1e-8 * pi, 8 + 2e-4 * pi),
        (Polygon([(0, 0), (1, 1e-13), (1, 1), (1e-13, 1)]), 1, 4),
        (Ellipse((1, 2), (2, 1)), 2 * pi, 9.688448220547675),
        (CUBE - Box((0, 0, 0), (1, 1, 1)), 7, 24),
        (CUBE - Ball((0.1, 0.2, 0), 0.5), 8 - pi / 6, 24 + pi),
        (Cylinder((0, 0, 0), (1, 2, 2), 0.5), 0.75 * pi, 3.5 * pi),
        (Cylinder((0, 0, 0), (0, 0, 2), 1) + Ball((0, 0, 2), 1), 8 * pi / 3, 7 * pi),
        (Cylinder((-2, 0, 0), (2, 0, 0), 1) & Cylinder((0, -2, 0), (0, 2, 0), 1), 16 / 3, 16),
    ],
    ids=repr,
)
def test_measures_of_known_shapes(shape, volume, area):
    domain = Domain(shape)
    assert (domain.volume, domain.area) == pytest.approx((volume, area), rel=2e-11)


@pytest.mark.parametrize("order", [3, 12, 31])
def test_roughest_polynomials_are_integrated(order):
    domain, degree = Domain(SQUARE - Ball((-1, -1), 1.5)), 2 * order - 1
    (piece,), (finer,) = (domain.pieces(domain.low, domain.high, (n, n)) for n in (order, 2 * order))
    for degrees in ((degree, 0), (0, degree), (order, order - 1)):
        for rule, reference in ((piece.volume, finer.volume), (piece.boundary, finer.boundary)):
            value, exact = (
                m.weights @ np.cos(degrees * np.arccos(m.points)).prod(axis=1) for m in (rule, reference)
            )
            assert value == pytest.approx(exact, abs=1e-11)
    assert len(piece.volume) < 3.2 * order * (order + 6)


@pytest.mark.parametrize("dimension", [2, 3, 5])
def test_balls_of_any_dimension(dimension):
    domain = Domain(Ball((0.5,) * dimension, 2))
    volume = pi ** (dimension / 2) / gamma(dimension / 2 + 1) * 2**dimension
    inside, skin = domain.quadrature(3), domain.boundary_quadrature(3)
    fourth = 3 * volume * 16 / ((dimension + 2) * (dimension + 4))
    assert inside.weights @ (inside.points - 0.5) ** 4 == pytest.approx([fourth] * dimension)
    assert skin.weights @ (skin.points * skin.normals) == pytest.approx([volume] * dimension)


def test_area_of_an_ellipsoid_in_four_dimensions():
    domain = Domain(Ellipse((0,) * 4, (1, 1.2, 0.9, 1.1)))
    assert domain.area == pytest.approx(domain.boundary_quadrature(16).weights.sum(), rel=1e-10)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e5)])
def test_scale_and_offset_do_not_matter(scale, offset):
    domain = Domain(Box((offset,) * 2, (offset + scale,) * 2) - Ball((offset + scale / 2, offset), scale / 4))
    assert (domain.volume / scale**2, domain.area / scale) == pytest.approx(
        (1 - pi / 32, 3.5 + pi / 4), rel=1e-9
    )


@pytest.mark.parametrize("size", [1e-3, 1e-6, 1e-9])
@pytest.mark.parametrize("point", [(2, 0), (1.2, 0.8)])
def test_tiny_boxes_on_a_curve_are_right_to_rounding(point, size):
    domain, low = Domain(Box((0, 0), (4, 3)) - Ellipse((0, 0), (2, 1))), np.array(point) - (size / 3, 0)
    misfit, volumes = divergence_misfit(domain, low, low + size, (8, 8))
    assert misfit < 1e-14 / size and 0 < volumes[0] < size**2


@pytest.mark.parametrize(
    ("surface", "inside"),
    [
        (Quadric(((1, 0), (0, 0)), (0, -1), -0.5), 7 / 3),
        (Quadric(((0, 1), (0, 0)), (0, 0), 0), 2),
        (Quadric(((0, 1), (0, 0)), (0, 0), -0.2), 2.4 + 0.4 * np.log(5)),
        (Implicit(lambda p: p[..., 1] - 0.3 * np.sin(9 * p[..., 0])), 2),
        (Implicit(lambda p: (p**4).sum(axis=-1) - 0.25), 2 * gamma(1.25) ** 2 / gamma(1.5)),
    ],
)
def test_regions_bounded_by_any_curve(surface, inside):
    domain = Domain(SQUARE, regions=[HalfSpace(surface)])
    misfit, volumes = divergence_misfit(domain, domain.low, domain.high, (5, 5))
    assert misfit < 1e-11 and volumes == pytest.approx({0: 4 - inside, 1: inside}, abs=1e-11)


def test_implicit_region_in_space():
    sheet = Implicit(lambda p: p[..., 2] - 0.3 * np.cos(p[..., 0]) * np.cos(p[..., 1]))
    domain = Domain(CUBE, regions=[HalfSpace(sheet)])
    misfit, volumes = divergence_misfit(domain, domain.low, domain.high, (3, 3, 3))
    assert misfit < 1e-10 and volumes[1] == pytest.approx(4 + 1.2 * np.sin(1) ** 2, abs=1e-10)


def test_a_whole_piece_has_the_tensor_rule_and_its_share_of_the_boundary():
    low, high = np.array([-1.0, 0.6]), np.array([-0.5, 1.0])
    (piece,) = Domain(SQUARE - Ball((0, 0), 0.5)).pieces(low, high, (3, 4))
    assert piece.whole and np.array_equal(piece.volume.points, box_rule(low, high, (3, 4)).points)
    assert piece.boundary.weights @ piece.boundary.normals == pytest.approx([-0.4, 0.5])
    assert Domain(SQUARE - Ball((0, 0), 0.5)).pieces((0, 0), (0.2, 0.2), (3, 3)) == []


def test_an_interface_is_shared_by_both_pieces():
    outer, inner = Domain(SQUARE, regions=[Ball((0, 0), 0.5)]).pieces((0, 0), (1, 1), (6, 6))
    ours, theirs = outer.interfaces[1], inner.interfaces[0]
    assert np.array_equal(ours.points, theirs.points) and np.array_equal(ours.normals, -theirs.normals)
    assert np.allclose(theirs.points, theirs.normals / 2, rtol=0, atol=1e-15)
    assert inner.high == pytest.approx([0.5, 0.5], abs=1e-3)


def test_walls_name_both_sides_and_pair_periodic_faces():
    domain = Domain(SQUARE, regions=[Box((0, 0), (1, 1))], periodic=[0])

    def lengths(*arguments):
        return {pair: m.weights.sum() for pair, m in domain.wall(0, *arguments).items()}

    assert lengths(0, (0, -0.5), (0, 1), (4, 4)) == pytest.approx({(0, 0): 0.5, (0, 1): 1})
    assert lengths(1, (0, -0.5), (0, 1), (4, 4), -1) == pytest.approx({(0, 0): 0.5, (1, 0): 1})
    assert lengths(1, (0, -0.5), (0, 1), (4, 4)) == {}
    assert domain.area == domain.boundary_quadrature(2).weights.sum() == 4
    assert Domain(Box((0,), (1,))).wall(0, 0.5, (0,), (1,), (4,))[0, 0].weights.tolist() == [1]


def test_rules_respect_breaks():
    domain = Domain(Ball((0, 0), 1), breaks=[(1, 0.5)])
    inside, skin = domain.quadrature(4), domain.boundary_quadrature(4)
    assert inside.weights @ (inside.points[:, 1] > 0.5) == pytest.approx(pi / 3 - 3**0.5 / 4, abs=1e-13)
    assert skin.weights @ (skin.points[:, 1] > 0.5) == pytest.approx(2 * pi / 3, abs=1e-13)


def test_radial_weights_are_those_of_the_body_of_revolution():
    torus = Domain(Ball((2, 0), 0.5), radial=0)
    assert (torus.volume, torus.area) == pytest.approx((pi**2, 4 * pi**2), rel=1e-13)
    assert torus.sample(4000).weights.sum() == pytest.approx(pi**2, rel=0.01)
    assert torus.wall(1, 0, (0, 0), (3, 0), (2, 2))[0, 0].weights.sum() == pytest.approx(4 * pi)
