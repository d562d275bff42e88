"""Results that version 1 of the format wrote still load. A change that breaks this needs a new version."""

from pathlib import Path

import numpy as np
import pytest

import ritzdsl
from ritzdsl.results.archive import NETWORKS

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_saved_result_keeps_its_meaning(kind):
    solution = ritzdsl.load(FIXTURES / kind)
    assert solution.outcome.model.kind == kind
    probe = dict.fromkeys(solution.coordinates, 0.5) | {next(iter(solution.coordinates)): 0.75}
    assert solution(**probe)["u"] == pytest.approx(solution.values["probe"], rel=1e-9)

    points = np.random.default_rng(0).random((len(probe), 50))
    errors = solution.evaluate("u - w", **dict(zip(probe, points, strict=True)))
    assert np.abs(errors).max() < 1e-3
