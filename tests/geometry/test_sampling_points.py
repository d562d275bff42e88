import numpy as np
import pytest

from ritzdsl.errors import RitzError
from ritzdsl.geometry import Ball, Box, Cylinder, Domain, Ellipse, Polygon

DOMAINS = [
    Domain(Box((0,), (2,))),
    Domain(Box((0,), (3,)) - Ball((1,), 0.5)),
    Domain(Box((0, 1, 0), (1, 4, 2)), periodic=[1]),
    Domain(Ellipse((1, 0), (3, 1))),
    Domain(Ball((0, 1, 0), 2)),
    Domain(Ball((0.5,) * 5, 1)),
    Domain(Polygon([(0, 0), (3, 0), (3, 1), (0, 2)]) - Ball((1, 0), 0.7) - Box((2, 0), (3, 0.5))),
    Domain(Cylinder((0, 0, 0), (0, 0, 2), 1) - Ball((0, 0, 2), 0.7)),
]


@pytest.mark.parametrize("kind", ["uniform", "sobol"])
@pytest.mark.parametrize("domain", DOMAINS, ids=repr)
def test_samples_are_even_and_nested(domain, kind):
    for draw, rule in (
        (domain.sample, domain.quadrature(3)),
        (domain.sample_boundary, domain.boundary_quadrature(3)),
    ):
        sample = draw(8000, 1, kind)
        assert len(sample) == 8000 and domain.contains(sample.points[:500]).all()
        assert np.array_equal(draw(100, 1, kind).points, sample.points[:100])
        assert domain.dimension == 1 or not np.array_equal(draw(100, 2, kind).points, sample.points[:100])
        values, exact = (
            np.hstack([m.points**2, m.points * (1 if m.normals is None else m.normals)])
            for m in (sample, rule)
        )
        spread = rule.weights.sum() * values.std(axis=0) / 8000**0.5
        assert (np.abs(sample.weights @ values - rule.weights @ exact) <= 4 * spread + 1e-9).all()


def test_a_thousand_dimensions():
    cube, ball = Domain(Box((0,) * 1000, (1,) * 1000)), Domain(Ball((0,) * 1000, 8))
    skin = cube.sample_boundary(50)
    assert cube.contains(cube.sample(50).points).all() and skin.weights.sum() == pytest.approx(2000)
    assert not cube.contains(skin.points + 1e-6 * skin.normals).any()
    assert np.linalg.norm(ball.sample_boundary(50).points, axis=1) == pytest.approx(8)
    assert (np.linalg.norm(ball.sample(50).points, axis=1) < 8).all()


def test_sampling_a_sliver_ends():
    with pytest.raises(RitzError, match="too little"):
        Domain(Ball((0, 0), 1) - Ball((0, 0), 1 - 1e-9)).sample(1000)
