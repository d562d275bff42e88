import csv
from pathlib import Path

import numpy as np
import pytest

from ritzdsl.source import Source
from ritzdsl.study.series import Study, Trial, theory_rates
from ritzdsl.study.variation import varied

SPEC = """domain x in [0, 1], y in [0, 1]
field u
let width = 2
equation -lap(u) = width
on boundary: u = 0
sample uniform(interior = 100,   # two lines
               boundary = 50)
objective holder(alpha = 0.5)
"""
SOURCE = Source(SPEC, "spec.ritz", Path())


def test_only_the_named_setting_changes():
    method = varied(SOURCE, "samples", 400.0).problem.method
    assert method["sample"].arguments == {"interior": 400, "boundary": 200}
    assert method["objective"].arguments == {"alpha": 0.5}
    assert varied(SOURCE, "network.width", 5.0).problem.method["network"].arguments == {"width": 5}
    assert list(varied(SOURCE, "width", 0.25).problem.constants.values()) == [pytest.approx(0.25)]


def test_the_rate_is_fitted_beside_the_theorys():
    trials = [
        Trial(n, seed, "finished", {"gap": (1 + seed) * n**-0.75}) for n in (10, 40, 90) for seed in (0, 1)
    ]
    (series,) = Study("samples", trials, ["gap"], {}).series
    assert series.rate == pytest.approx((-0.75, 0), abs=1e-12)
    np.testing.assert_allclose(series.greatest, 2 * series.least)
    assert theory_rates(SOURCE, "samples") == {"mean_square_residual": -0.25, "largest_residual": -0.125}
    assert theory_rates(SOURCE, "steps") == {}


def test_a_study_writes_its_table_and_picture(ritzc):
    spec = "time t in [0, 1]\nfield u\nlet k = 1\nequation u_t = 2 * k^2 * t\non t = 0: u = 0\n"
    Path("ramp.ritz").write_text(spec + "report last = u(1)\nsample gauss(order = 20)")
    done = ritzc("study", "ramp.ritz", "--vary", "k=1,3", "--seeds", "1", "--measure", "last")
    assert done.status == 0
    assert "fitted rate 2.00" in done.out
    rows = list(csv.DictReader(Path("ramp.study/study.csv").read_text().splitlines()))
    assert [float(row["last"]) for row in rows] == pytest.approx([1, 9])
    assert Path("ramp.study/study.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("variation", "message"),
    [
        ("sample=1,2", "did you mean `samples`"),
        ("samples=100", "two or more"),
        ("subnets=2,2.5", "whole number"),
    ],
)
def test_a_bad_variation_is_refused_before_any_solve(ritzc, variation, message):
    Path("spec.ritz").write_text(SPEC)
    done = ritzc("study", "spec.ritz", "--vary", variation)
    assert done.status == 2
    assert message in done.err
    assert not Path("spec.study").exists()
