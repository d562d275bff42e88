import subprocess
import sys
from math import factorial
from unittest import mock
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

import ritzdsl
from ritzdsl.geometry import Ball, Box, Cylinder, HalfSpace, Plane, Polygon, Quadric
from ritzdsl.results import standalone
from ritzdsl.results.csv import csv_bytes


def volumes(mesh):
    (cells,) = mesh.cells
    corners = mesh.points[cells.data][:, :, : cells.dim]
    return np.linalg.det(corners[:, 1:] - corners[:, :1]) / factorial(cells.dim)


def test_a_vtu_file_reads_back_with_the_right_values(flow, tmp_path):
    flow.export(tmp_path / "a.vtu", expressions=["g = grad(u)", "if x < 1 then 1 else 2"])
    mesh = meshio.read(tmp_path / "a.vtu")
    x, y, z = mesh.points.T
    assert np.array_equal(mesh.point_data["u"], np.stack([1 + x * y, x - y, z], axis=1))
    assert np.array_equal(mesh.point_data["p"], np.sin(x) * y)
    assert mesh.point_data["g"][:, [0, 1, 3, 4]] == pytest.approx(np.stack([y, x, z + 1, z - 1], axis=1))
    assert np.array_equal(mesh.point_data["if x < 1 then 1 else 2"], 1 + (x >= 1))
    assert np.hypot(x - 1, y - 0.5).min() == pytest.approx(0.3, abs=1e-6)


@pytest.mark.parametrize(
    ("domain", "volume", "within"),
    [
        ("x in [0, 2]", 2, 1e-12),
        ("(x, y) in polygon((0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2))", 3, 1e-12),
        ("(x, y) in polygon((0, 0), (2, 0), (2, 2), (1, 2), (1, 1), (0, 1))", 3, 1e-12),
        ("(x, y) in ellipse((5, 0), (2e-3, 1e-3))", 2e-6 * np.pi, 5e-3),
        (
            "(x, y, z) in box([0, 1], [0, 1], [0, 1]) - ball((0.5, 0.5, 0.5), 0.4)",
            1 - 0.064 * 4 / 3 * np.pi,
            5e-3,
        ),
    ],
)
def test_the_cells_fill_the_shape_and_fit_together(known, tmp_path, domain, volume, within):
    solution = known(f"domain {domain} field u equation lap(u) = 0 on boundary: u = 0", lambda xp, x, *_: [x])
    mesh = meshio.read(solution.export(tmp_path / "a.vtu", grid=25)[0])
    assert volumes(mesh).min() > 0
    assert volumes(mesh).sum() == pytest.approx(volume, rel=within)

    cells = np.sort(mesh.cells[0].data, axis=1)
    faces = np.concatenate([np.delete(cells, corner, axis=1) for corner in range(cells.shape[1])])
    faces, uses = np.unique(faces, axis=0, return_counts=True)
    shape = solution.program.layout.domain
    loose = mesh.points[faces[uses == 1].ravel(), : shape.dimension]
    assert uses.max() == 2
    assert not shape.shape.contains(loose, -1e-3 * shape.size).any()


def test_time_gives_a_series(wave, tmp_path):
    index, *files = wave.export(tmp_path / "w.vtu", grid=(9, 3))
    listed = {
        entry.get("file"): float(entry.get("timestep")) for entry in ElementTree.parse(index).iter("DataSet")
    }
    assert listed == {"w_000.vtu": 0, "w_001.vtu": 1, "w_002.vtu": 2}
    for path in files:
        mesh = meshio.read(path)
        assert mesh.point_data["im(psi)"] == pytest.approx(mesh.points[:, 0] * np.sin(listed[path.name]))
    assert wave.export(tmp_path / "one.vtu", at={"t": 1}) == [tmp_path / "one.vtu"]


def test_many_dimensions_are_exported_as_a_slice(cube, tmp_path):
    with pytest.raises(ritzdsl.RitzError, match="1 to 3 free space coordinates"):
        cube.export(tmp_path / "a.vtu")
    mesh = meshio.read(cube.export(tmp_path / "a.vtu", grid=3, at={"x[1]": 0, "x[2]": 0, "x[4]": 1})[0])
    assert mesh.point_data["u"] == pytest.approx(mesh.points @ [3, 5, 0] + 4)


def test_csv_has_the_points_inside_and_npz_the_whole_grid(flow, tmp_path):
    flow.export(tmp_path / "a.csv", grid=3)
    flow.export(tmp_path / "a.npz", grid=3, expressions=["file = 2 * p"])
    assert (tmp_path / "a.csv").read_text().splitlines()[:2] == ["x,y,u[1],u[2],p", "0.0,0.0,1.0,0.0,0.0"]
    assert np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1).shape == (8, 5)
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["x"].tolist() == [0, 1, 2]
        assert arrays["u"][2, 1].tolist() == [2, 1.5]
        assert np.isnan(arrays["u"][1, 1]).all()
        assert arrays["file"][2, 2] == 2 * np.sin(2)


def test_csv_is_exact_and_holds_no_formula():
    values = np.random.default_rng(0).normal(size=70_000) * 10.0 ** np.linspace(-300, 300, 70_000)
    assert np.array_equal(np.array(csv_bytes({"u": values}).split()[1:], dtype=float), values)
    columns = {"-k * u": [1], "=1": [np.nan], "max(u,\n 0)": [np.inf]}
    assert csv_bytes(columns) == b'(-k * u),(=1),"max(u, 0)"\n1.0,,\n'


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(flow, tmp_path):
    for name, options, message in [
        ("a.ritz", {}, "end the name with .vtu"),
        ("a.py", {"grid": 5}, "whole solution"),
        ("a.npz", {"grid": 10**6}, "too large"),
        ("a.csv", {"grid": (3, 3, 3)}, "one for each"),
        ("a.csv", {"at": {"x": 3}}, "runs from 0 to 2"),
        ("nowhere/a.csv", {}, "cannot write"),
    ]:
        with pytest.raises(ritzdsl.RitzError, match=message):
            flow.export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_python_file_knows_every_shape_of_material():
    disk, box = Ball((0.4, 0.5), 0.3), Box((0.3, 0.1), (0.9, 0.6))
    parabola = HalfSpace(Quadric(((4, 0), (0, 0)), (-4, -1), 1.2))
    arrow = Polygon(((0.1, 0.1), (0.9, 0.2), (0.4, 0.4), (0.3, 0.9)))
    rod = Cylinder((0.2, 0.3, 0.1), (0.7, 0.6, 0.9), 0.3)
    for shape in disk + box, box - disk - arrow, parabola & HalfSpace(Plane((1, 2), 1.9)), arrow, rod:
        points = np.random.default_rng(0).random((300, 3 if shape is rod else 2))
        code = compile(standalone.holds(shape), "holds", "eval")
        with mock.patch.object(standalone, "jnp", np):
            assert [eval(code, vars(standalone), {"x": x}) for x in points] == list(shape.contains(points))


LAYERS = """domain (x, y) in box([0, 1], [0, 1])  field λ  tolerance 1e-3
equation -div((if inside(disk((0.5, 0.5), 0.3)) then 10 else 1) * grad(λ)) = 0  on boundary: λ = x"""
STATED = """domain x in [0, 1], y in [0, 1]  field λ  equation -lap(λ) + λ = x  on boundary: dn(λ) = 0
network pnn(subnets = 20, width = 2, depth = 2)  train newton(steps = 1)"""


@pytest.mark.parametrize("text", [LAYERS, STATED], ids=["patches", "dense"])
def test_a_python_file_stands_alone(text, tmp_path):
    solution = ritzdsl.solve(text=text)
    solution.export(tmp_path / "alone.py")
    script = """if True:
        import sys
        sys.modules["ritzdsl"] = None
        import alone, jax, numpy
        at = jax.jit(jax.vmap(jax.value_and_grad(lambda x: alone.solution(x=x, y=0.7)["λ"])))
        print(*numpy.ravel(at(numpy.linspace(0.05, 0.95, 19))))"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    x = np.linspace(0.05, 0.95, 19)
    wanted = [*solution(x=x, y=0.7)["λ"], *solution.evaluate("λ_x", x=x, y=0.7)]
    assert np.array(printed.split(), dtype=float) == pytest.approx(wanted, abs=1e-4)
