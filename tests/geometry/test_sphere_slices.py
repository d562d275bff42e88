import numpy as np
import pytest
from random_shapes import divergence_misfit

from ritzdsl.geometry import Ball, Box, Domain, cuts

BEAD = Domain(Box((-3,) * 3, (3,) * 3), regions=[Ball((0.5, 0, 0), 1)])


def random_box(seed):
    """Every other one has sides through the centre, or that touch the sphere."""
    rng = np.random.default_rng(seed)
    low, sides = rng.uniform(-1.2, 0.5, 3), rng.uniform(0.3, 2.2, 3)
    return (np.round(2 * low) / 2, np.round(2 * low + 2 * sides) / 2) if seed % 2 else (low, low + sides)


@pytest.mark.parametrize("seed", range(24))
def test_divergence_theorem_in_boxes_that_a_sphere_crosses(seed):
    low, high = random_box(seed)
    high = np.maximum(high, low + 0.3)
    misfit, volumes = divergence_misfit(BEAD, low, high, (3, 3, 3))
    assert misfit < 1e-11 and sum(volumes.values()) == pytest.approx(np.prod(high - low), rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_pieces_are_those_of_the_general_slices(monkeypatch, seed):
    quick = BEAD.pieces(*random_box(seed), (4, 4, 4))
    monkeypatch.setattr(cuts, "lone_sphere", lambda scene: None)
    for ours, theirs in zip(quick, BEAD.pieces(*random_box(seed), (4, 4, 4)), strict=True):
        assert (ours.label, ours.whole) == (theirs.label, theirs.whole)
        assert ours.volume.weights @ ours.volume.points == pytest.approx(
            theirs.volume.weights @ theirs.volume.points, abs=1e-10
        )


@pytest.mark.parametrize("size", [1e-3, 1e-6])
@pytest.mark.parametrize("point", [(1.5, 0, 0), (0.5, 0.6, 0.8)])
def test_tiny_boxes_on_a_sphere_are_right_to_rounding(monkeypatch, point, size):
    low = np.array(point) - size / 3
    quick = BEAD.pieces(low, low + size, (4, 4, 4))
    monkeypatch.setattr(cuts, "lone_sphere", lambda scene: None)
    assert len(quick) == 2
    for ours, theirs in zip(quick, BEAD.pieces(low, low + size, (4, 4, 4)), strict=True):
        assert ours.volume.weights.sum() / theirs.volume.weights.sum() == pytest.approx(1, rel=1e-13 / size)
