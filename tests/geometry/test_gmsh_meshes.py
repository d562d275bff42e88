import meshio
import numpy as np
import pytest
from mesh_files import block_mesh, ring_mesh, write_mesh
from random_shapes import divergence_misfit

from ritzdsl.errors import RitzError
from ritzdsl.geometry import Ball, Domain, Group, Mesh


def measure_of(name, domain):
    skin = domain.boundary_quadrature(2)
    return skin.weights @ Group(name).selects(domain, skin.points, skin.normals)


def test_triangles_with_named_edges_and_subdomains(tmp_path):
    path = ring_mesh(tmp_path / "ring.msh", 60, 3)
    domain = Domain(Mesh(path), regions=[Mesh(path, "upper")])
    misfit, volumes = divergence_misfit(domain, domain.low, domain.high, (4, 4))
    assert misfit < 1e-13 and volumes == pytest.approx(dict.fromkeys((0, 1), 45 * np.sin(np.pi / 30)))
    assert measure_of("bore", domain) == pytest.approx(120 * np.sin(np.pi / 60))
    assert len(domain.corners) == 120
    with pytest.raises(RitzError, match='its groups are: "upper", "lower"'):
        Mesh(path, "middle")


@pytest.mark.parametrize("binary", [False, True])
def test_format_four_and_straight_sides_of_many_edges(tmp_path, binary):
    x = np.linspace(0, 1, 21)
    points = np.column_stack([np.r_[x, x], np.r_[1e-14 * np.sin(9 * x), 1 + x], np.zeros(42)])
    cells = [("quad", [(k, k + 1, k + 22, k + 21) for k in range(20)])]
    meshio.gmsh.write(tmp_path / "wedge.msh", meshio.Mesh(points, cells), "4.1", binary=binary)
    domain = Domain(Mesh(tmp_path / "wedge.msh"))
    assert domain.volume == pytest.approx(1.5) and len(domain.corners) == 4
    assert len(domain.quadrature(5)) == 30


def test_tetrahedra(tmp_path):
    matrix = np.array([[1, 0.2, 0.1], [0.1, 1, -0.3], [0.3, 0.2, 1]])
    mesh = Mesh(block_mesh(tmp_path / "block.msh", 4, matrix))
    assert Domain(mesh).volume == pytest.approx(7 / 8 * np.linalg.det(matrix), rel=1e-13)
    assert measure_of("floor", Domain(mesh)) == pytest.approx(np.linalg.norm(np.cross(*matrix.T[:2])))
    drilled = Domain(mesh - Ball((0.1, 0.1, 0.1), 0.4))
    assert divergence_misfit(drilled, drilled.low, drilled.high, (2, 2, 2))[0] < 1e-11
    assert drilled.contains(drilled.sample_boundary(100).points).all()


@pytest.mark.parametrize(
    ("points", "cells", "cause"),
    [
        ([(0, 0), (1, 0)], (1, [(0, 1)]), "no surface or volume cells"),
        ([(0, 0, 0), (1, 0, 0), (0, 1, 1)], (2, [(0, 1, 2)]), "surface in space"),
        ([(0, 0), (2, 0), (0, 2), (1, 0), (1, 1), (0, 1)], (2, [range(6)]), "higher order"),
        ([(0, 0), (1, 0), (2, 0)], (2, [(0, 1, 2)]), "no area"),
        ([(0, 0), (1, 0), (0, 1)], (2, [(0, 1, 7)]), "not a readable"),
    ],
)
def test_unusable_meshes_are_refused(tmp_path, points, cells, cause):
    with pytest.raises(RitzError, match=cause):
        Mesh(write_mesh(tmp_path / "bad.msh", points, {"all": cells}))


def test_damaged_and_missing_files_are_refused_quietly(tmp_path, capsys):
    text = ring_mesh(tmp_path / "ring.msh", 8, 1).read_text()
    for length in range(0, len(text) - 30, 41):
        (tmp_path / "cut.msh").write_text(text[:length])
        with pytest.raises(RitzError, match="cut.msh"):
            Mesh(tmp_path / "cut.msh")
    with pytest.raises(RitzError, match="cannot read"):
        Mesh(tmp_path / "absent.msh")
    assert capsys.readouterr() == ("", "")
