"""`eval`, `plot` and `export`."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


def table(text):
    header, *rows = csv.reader(text.splitlines())
    return dict(
        zip(header, np.array([[cell or "nan" for cell in row] for row in rows], float).T, strict=True)
    )


def exact(x, y):
    return x**2 - y**2 + np.sin(x) * np.exp(y)


@pytest.mark.parametrize(
    "points",
    [
        "x,y\n0.5,0.25\n-0.1,0\n",
        "\ufeffProbes\r\n\r\nname;y;x\r\nA;0,25;0,5\r\n\r\n=B1;0;-0,1\r\n",
        "x\tT\ty\n0.5\t9\t0.25\n-0.1\t\t0\n",
    ],
)
def test_eval_prints_the_points_then_the_fields(ritzc, disk_result, points):
    Path("p.csv").write_bytes(points.encode())
    done = ritzc("eval", disk_result, "--points", "p.csv")
    found = table(done.out)
    assert (done.status, done.err, list(found)) == (0, "", ["x", "y", "T"])
    assert found["T"] == pytest.approx([exact(0.5, 0.25), exact(-0.1, 0)], abs=1e-5)


def test_outside_is_an_empty_cell_and_a_warning(disk_result):
    command = [sys.executable, "-m", "ritzdsl", "eval", disk_result, "--points", "/dev/stdin"]
    done = subprocess.run(command, input="x,y\n0,0\n1,1\n", capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[2] == "1.0,1.0,"
    assert "1 of 2 points (the first is on line 3)" in done.stderr


def test_a_grid_along_a_line_with_expressions(ritzc, disk_result):
    options = ["--grid", "11", "--at", "y=1/k - 1/2", "--expr", "q = -k * grad(T)", "--expr=-T"]
    found = table(ritzc("eval", disk_result, *options).out)
    x = found["x"]
    assert list(found) == ["x", "y", "T", "q[1]", "q[2]", "(-T)"]
    assert x.tolist() == [n / 5 for n in range(-5, 6)]
    assert found["q[1]"] == pytest.approx(-2 * (2 * x + np.cos(x)), abs=1e-3)


def test_at_alone_is_one_point_and_it_completes_a_file(ritzc, disk_result):
    Path("p.csv").write_text("x\n0.5\n")
    single = ritzc("eval", disk_result, "--at", "x=0.5,y=0.25").out
    assert single == ritzc("eval", disk_result, "--points", "p.csv", "--at", "y=0.25").out
    assert table(single)["T"] == pytest.approx([exact(0.5, 0.25)], abs=1e-5)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ("x,y\n0,0\n0,abc\n", [], "p.csv:3:3: error: row 3, column `y`"),
        ("x,y\n0,\n", [], "has no value"),
        ("x\n0\n", [], "no column for `y`"),
        ("x,y\n0,0\n", ["--at", "y=0"], "and so does this file"),
        ("x\n0\n", ["--at", "y=2"], "`y` runs from -1 to 1"),
        ("x\n0\n", ["--at", "y=T"], "not one real number"),
        ("x,y\n0,0\n", ["--at", "t=0"], "no coordinate `t`"),
        ("x,y\n0,0\n", ["--expr", "T +"], "--expr:1:"),
        ("x,y\n0,0\n", ["--expr", "T = 2 * T"], "already a column `T`"),
        ("x,y\n0,0\n", ["--mode", "2"], "no modes"),
    ],
)
def test_eval_refuses_and_prints_nothing(ritzc, disk_result, points, options, message):
    Path("p.csv").write_text(points)
    done = ritzc("eval", disk_result, "--points", "p.csv", *options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_a_closed_pipe_is_no_error(disk_result):
    command = [sys.executable, "-m", "ritzdsl", "eval", disk_result, "--grid", "100000", "--at", "y=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"x,y,T\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_plot_and_export_write_where_they_say(ritzc, disk_result):
    assert ritzc("plot", disk_result, "--history").out == "wrote disk_history.png\n"
    assert ritzc("plot", disk_result, "--at", "y=0", "--expr", "T_x", "-o", "cut.pdf").status == 0
    assert Path("cut.pdf").read_bytes().startswith(b"%PDF")
    assert ritzc("export", disk_result, "--to", "a.csv", "--grid", "5", "--at", "y=0").out == "wrote a.csv\n"
    assert Path("a.csv").read_text() == ritzc("eval", disk_result, "--grid", "5", "--at", "y=0").out
