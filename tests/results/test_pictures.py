import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection

import ritzdsl
from ritzdsl.results.pictures.domain import draw_domain
from ritzdsl.results.pictures.panels import Scale
from ritzdsl.source import Source

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def titles(figure):
    return [panel.get_title() for panel in figure.axes if panel.get_title()]


def key(panel):
    return [text.get_text() for text in panel.get_legend().get_texts()]


def is_white(figure, points):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())
    x, y = figure.axes[0].transData.transform(points).astype(int).T
    return (pixels[len(pixels) - 1 - y, x] == 255).all(axis=1)


def test_contours_reach_the_true_edge_and_stop_there(flow):
    figure = flow.plot(expressions=["p"])
    angles = np.linspace(0, 2 * np.pi, 50)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    assert is_white(figure, [1, 0.5] + 0.29 * circle).all()
    assert not is_white(figure, [1, 0.5] + 0.303 * circle).any()


def test_a_vector_gets_streamlines(flow):
    figure = flow.plot()
    assert titles(figure) == ["|u|", "p"]
    assert [any(isinstance(c, LineCollection) for c in p.collections) for p in figure.axes[:2]] == [
        True,
        False,
    ]


def test_space_and_time_give_a_map_and_snapshots(wave):
    figure = wave.plot()
    assert titles(figure) == ["|psi|", "|psi|", "re(psi)", "re(psi)", "im(psi)", "im(psi)"]
    assert key(figure.axes[3]) == ["t = 0", "t = 0.5", "t = 1", "t = 1.5", "t = 2"]
    x, values = figure.axes[3].lines[2].get_data()
    assert values == pytest.approx(x * np.cos(1))
    assert key(wave.plot(at={"t": 1}).axes[0]) == ["re(psi)", "im(psi)"]


def test_a_plane_in_time_gives_snapshots(known):
    text = """domain x in [0, 1], y in [0, 1]  time t in [0, 3]  field u
        equation u_t = lap(u)  on boundary: u = 0  on t = 0: u = 0"""
    assert titles(known(text, lambda xp, x, y, t: [x * t]).plot()) == [f"u,  t = {t}" for t in range(4)]


def test_many_dimensions_give_three_slices(cube):
    labels = [(panel.get_xlabel(), panel.get_ylabel()) for panel in cube.plot().axes[:3]]
    assert labels == [("x[1]", "x[2]"), ("x[1]", "x[3]"), ("x[2]", "x[3]")]


def test_modes_are_named_by_their_eigenvalues(modes):
    assert key(modes.plot().axes[0]) == ["lambda[1] = 9.86960", "lambda[2] = 39.4784"]
    assert key(modes.mode(2).plot().axes[0]) == ["lambda[2] = 39.4784"]


def test_data_lie_over_the_fit_and_a_failure_is_marked(known, tmp_path):
    (tmp_path / "d.csv").write_text("t,u\n0.25,2\n0.5,3\n")
    text = 'time t in [0, 1]  field u  unknown a = 1  equation u_t = a  on t = 0: u = 1  data "d.csv"'
    figure = known(text, lambda xp, t: [1 + 4 * t], status="not_converged").plot()
    assert key(figure.axes[0]) == ["fit", "data"]
    assert sorted(figure.axes[0].lines[1].get_xydata().tolist()) == [[0.25, 2], [0.5, 3]]
    assert figure.get_suptitle() == "not converged"


def test_the_history_is_drawn_against_the_tolerance(modes, tmp_path):
    figure = modes.plot(tmp_path / "h.svg", history=True)
    assert titles(figure) == ["estimated error", "weights"]
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [[1e-2, 1e-7], [1e-6, 1e-6]]
    assert "<svg" in (tmp_path / "h.svg").read_text()


@pytest.mark.parametrize("expression", ["0", "7", "sqrt(-1 - x)", "1 / x", "1e-200 * x"])
def test_awkward_values_are_still_drawn(flow, expression, tmp_path):
    flow.plot(tmp_path / "a.png", expressions=[expression])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_spike_does_not_take_the_whole_scale():
    scale = Scale.of(np.append(np.linspace(0, 1, 10_000), 1e6))
    assert (scale.levels[0], scale.levels[-1], scale.extend) == (0, 1, "max")


@pytest.mark.parametrize(
    "space", ["x in [0, 1]", "x in [0, 1], y in [0, 2]", "x in [0, 1], y in [0, 2], z in [0, 1]"]
)
def test_a_domain_shows_its_parts_and_materials(space, tmp_path):
    text = f"""domain {space}  field u  equation div((if x < 0.5 then 1 else 9) * grad(u)) = 0
        on x = 0: u = 1
        on rest: dn(u) = 2 - u"""
    figure = draw_domain(Source(text, "a.ritz", tmp_path).problem)
    assert sorted(key(figure.axes[-1])) == [
        "line 2: u = 1",
        "line 3: dn(u) = 2 - u",
        "material 1",
        "material 2",
    ]


def test_periodic_faces_are_no_part_of_the_boundary(tmp_path):
    text = "domain x in [0, 1], y in [0, 1]  periodic x  field u  equation lap(u) = 1  on boundary: u = 0"
    assert key(draw_domain(Source(text, "a.ritz", tmp_path).problem).axes[0]) == ["line 1: u = 0", "periodic"]


def test_with_nothing_free_there_is_nothing_to_draw(modes):
    with pytest.raises(ritzdsl.RitzError, match="nothing to draw"):
        modes.plot(at={"x": 0.5})
