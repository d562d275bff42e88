import numpy as np
import pytest

from ritzdsl.geometry import Ball, Box, Domain
from ritzdsl.runtime.patches import basis
from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.faces import Face, Traces
from ritzdsl.runtime.patches.grids import Grid
from ritzdsl.runtime.patches.patch import Patch
from ritzdsl.runtime.patches.tables import Factored


def jets_of(dimension):
    axes = range(dimension)
    return ((), *((a,) for a in axes), *((a, b) for a in axes for b in axes if a <= b))


def hollow(dimension):
    return Domain(Box((-2,) * dimension, (2,) * dimension) - Ball((0,) * dimension, 0.5))


def patch_in(low, high, sizes, seed=0):
    order = tuple(size + 1 for size in sizes)
    (piece,) = hollow(len(low)).pieces(low, high, order)
    return Patch(Cell(low, high, sizes), piece, order, seed, jets_of(len(low)))


@pytest.mark.parametrize("start", [0.0, 1.0], ids=["cut", "whole"])
@pytest.mark.parametrize("sizes", [(6,), (5, 7), (4, 6, 5)])
def test_a_factored_table_acts_as_a_stored_one(monkeypatch, sizes, start):
    monkeypatch.setattr(basis, "MOST_STORED", 0)
    patch = patch_in((start,) * len(sizes), (start + 1,) * len(sizes), sizes)
    factored, rng = patch.table(patch.piece.volume.points), np.random.default_rng(0)
    assert isinstance(factored, Factored)
    stored = factored.stored()
    points, derivatives, functions = stored.entries.shape
    arguments = {
        "jets": [rng.normal(size=(2, functions))],
        "pulled": [rng.normal(size=(2, points, derivatives))],
        "combined": [rng.normal(size=(points, 2, derivatives)), functions - 1],
    }
    for name, given in arguments.items():
        expected = getattr(stored, name)(*given)
        assert np.abs(getattr(factored, name)(*given) - expected).max() < 1e-10 * np.abs(expected).max()


def test_a_cut_solid_has_orthonormal_functions():
    patch = patch_in((0.0,) * 3, (1.0,) * 3, (6,) * 3)
    values = patch.interior.values
    gram = values.T * patch.piece.volume.weights @ values / patch.volume
    assert np.abs(gram - np.eye(56)).max() < 1e-12


@pytest.mark.parametrize("sizes", [(6,), (5, 7), (4, 6, 5)])
def test_summing_axis_by_axis_gives_the_same_block(sizes):
    patch = patch_in((1.0,) * len(sizes), (2.0,) * len(sizes), sizes)
    entries = patch.interior.entries
    weights = np.random.default_rng(0).normal(size=(*entries.shape[:2], entries.shape[1]))
    expected = np.einsum("pai,pab,pbj->ij", entries, weights, entries, optimize=True)
    found = Grid(patch.basis, patch.order, patch.derivatives).paired(weights)
    assert np.abs(found - expected).max() < 1e-12 * np.abs(expected).max()


def test_a_cut_face_has_few_traces_and_they_hold_its_patches_polynomials():
    below, above = (patch_in((x, 0.0, 0.0), (x + 1, 1.0, 1.0), (6,) * 3, None) for x in (-1.0, 0.0))
    (measure,) = hollow(3).wall(0, 0.0, (0, 0, 0), (0, 1, 1), (6,) * 3).values()
    traces, values = Traces([Face(below, above, measure)]), above.table(measure.points).values
    assert traces.counts == [21] and len(measure) > 100
    assert np.abs(traces.at_points(traces.fitted(values)) - values).max() < 1e-9
