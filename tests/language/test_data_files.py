"""Data and table files, as people save them."""

import numpy as np
import pytest
from specs import POISSON, blamed, errors_of, values, with_source

from ritzdsl.errors import RitzError
from ritzdsl.problem import read_problem
from ritzdsl.tabular import read_sheet

FIT = POISSON + 'data "d.csv"'
TABLE = POISSON + 'let k = table("d.csv")'


@pytest.fixture
def folder(tmp_path):
    def holding(content):
        (tmp_path / "d.csv").write_text(content, encoding="utf-8", newline="")
        return tmp_path

    return holding


@pytest.mark.parametrize(
    "content",
    [
        "x,y,u\n0.5,0.25,-1.5\n1,0,2000",
        "\ufeffx,y,u\r\n0.5,0.25,-1.5\r\n1,0,2e3\r\n\r\n",
        "x;y;u\r0,5;0,25;−1,5\r1;0;2,0E3\r",
        "u against x and y, run 3\t\t\n\nx\ty\tu\n0,5\t0,25\t-1,5\n\t\t\n1\t0\t2000\n",
        'sensor, u , y,x,note,\n#1, -1.5, 0.25, 0.5,"a, b" ,\n#2, 2000, 0, 1,5" pipe,\n',
        '"x","y","u"\n"0,5","0,25","-1,5"\n"1","0","2000"',
        "# x y u\n  0.5   0.25  -1.5\n# 0.7 0.7 3\n  1     0     2000\n",
        "x (m),y[m],u (K)\n0.5,0.25,-1.5\n1,0,2000",
        "X,Y,U\nm,m,W/m2\n0.5,0.25,-1.5\n1,0,2000",
        "x,y,u\n0.5,0.25,-1.5\n0.7,0.7,\n9,,n/a\n0.1,0.1\n1,0,2000",
    ],
)
def test_every_ordinary_form_gives_the_same_measurements(folder, content):
    (data,) = read_problem(FIT, folder=folder(content)).data
    assert data.points.tolist() == [[0.5, 0.25], [1, 0]]
    assert data.values.tolist() == [-1.5, 2000]


@pytest.mark.parametrize(
    ("content", "place", "words"),
    [
        ("x,y,u\n0,0,1\n0,0,12 K", "12 K", "row 3, column `u`"),
        ("x,y,u\n0,0,inf", "inf", "not a finite number"),
        ("x,y,u\n0,0,1\n#DIV/0!,0,1", "#DIV/0!", "row 3, column `x`"),
        ("x,y,u\n\n0.5,,1", "", "row 3, column `y`"),
        ("x,y,u\n0,0,1\n0,1.5,1\n0,2,1", "1.5", "row 3 is outside the domain, as is 1 later row"),
        ("x,y,u\n0,5,0,25,1", "25", "5 cells"),
        ("x y u\n0.5 1", "0.5 1", "2 cells"),
        ('x,y,u\n0.5,0,"1,000"', '"1,000"', "thousands"),
        ("x;y;u\n0,5;0;1.000", "1.000", "thousands"),
        ('x,y,u,note\n0,0,1,"oops\n0,1,2,\n', '0,0,1,"oops', "quotation marks"),
        ("x,u\n0,1", "x,u", "no column `y`"),
        ("x,y,u,u\n0,0,1,2", "u", "two columns"),
        ("x,y,T\n0,0,1", "x,y,T", "named after a field"),
        ("x,y,u\n", "x,y,u", "no measured value"),
        ("0,0,1", "0", "no header"),
    ],
)
def test_a_bad_data_file_is_blamed_at_its_cell(folder, content, place, words):
    error = errors_of(FIT, folder(content))
    assert error.file.endswith("d.csv") and words in str(error)
    assert blamed(error).rstrip(",") == place


def test_a_row_in_a_hole_is_refused(folder):
    text = 'domain (x, y) in disk((0, 0), 2) - disk((0, 0), 1)\nfield u\nequation u = 0\ndata "d.csv"'
    assert "row 3 is outside" in str(errors_of(text, folder("x,y,u\n0.6,0.8,1\n0.5,0.5,1")))


def test_each_measured_cell_is_one_entry(folder):
    text = 'time t in [0, 1]\nfield v[2]\nfield z: complex\nequation v = 0, z = 0\ndata "d.csv"'
    (data,) = read_problem(text, folder=folder("t,im(z),v[2]\n0,5,\n1,6,7")).data
    assert list(zip(data.points[:, 0], data.components, data.values, strict=True)) == [
        (0, 3, 5),
        (1, 1, 7),
        (1, 3, 6),
    ]


def test_a_column_that_nearly_names_a_field_is_not_used_silently(folder):
    problem = read_problem(FIT + "\nfield q\nequation q = u", folder=folder("x,y,u,Q\n0,0,1,2"))
    assert problem.data[0].values.tolist() == [1]
    assert "`Q`" in problem.warnings[0].message


def test_plain_and_untidy_files_number_their_rows_alike(folder):
    for content, lines in (("x\n1\n2\n", [2, 3]), ("title\nx\n1\n\n2,5\n", [3, 5])):
        sheet = read_sheet(folder(content) / "d.csv", ["x"])
        assert list(sheet.lines) == lines and len(sheet.rows) == 2
    with pytest.raises(RitzError, match="no value"):
        read_sheet(folder("x,y\n1,\n2,3") / "d.csv", ["x", "y"]).column("y", required=True)


def test_saved_inputs_are_the_only_files_read(folder):
    path = folder("x,y,u\n0,0,1") / "d.csv"
    assert read_problem(FIT, folder="elsewhere", inputs={"d.csv": path}).inputs == {"d.csv": path}
    assert "not saved" in str(errors_of(FIT, path.parent, inputs={}))


@pytest.mark.parametrize(
    "content",
    [
        "T,k\n0,1\n0.5,2\n1,4",
        "0 1\n0,5 2\n1 4",
        "Steel\n\nT;k\n1;4\n0;1\n0,7;\n0,5;2\n",
        "n,T,k\na,0,1\nb,0.5,2\nc,1,4",
    ],
)
def test_a_table_is_linear_between_its_rows_and_level_beyond(folder, content):
    problem = read_problem(TABLE, folder=folder(content))
    found = values(problem, "(k(x), k(y), k(-1), k(3), diff(k(x), x), diff(k(2 * y), y))", 0.25, 0.75)
    assert found == pytest.approx([1.5, 3, 1, 4, 2, 0])


def test_a_table_of_two_arguments_is_bilinear(folder):
    rows = "".join(f"{a},{b},{1 + a + 10 * a * b}\n" for b in (0, 0.2, 1) for a in (1, 0))
    problem = read_problem(TABLE, folder=folder("a,b,k\n" + rows))
    assert values(problem, "(k(x, y), diff(k(x, y), x, y))", 0.3, 0.6) == pytest.approx([3.1, 10])


def test_the_knots_of_a_table_in_a_coordinate_are_breaks_and_its_ends_are_checked(folder):
    problem = read_problem(
        with_source("k(2 * x)") + 'let k = table("d.csv")', folder=folder("0,1\n0.5,2\n1,4")
    )
    assert np.allclose(problem.domain.breaks, [(0, 0.25), (0, 0.5)])
    assert "covers 0 to 1" in problem.warnings[0].message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("0,1\n0,2\n1,3", "different values"),
        ("0,0,1\n0,1,1\n1,0,1", "every combination"),
        ("T,k\n0,1", "two or more"),
    ],
)
def test_a_bad_table(folder, content, words):
    assert words in str(errors_of(TABLE, folder(content)))


def test_an_end_that_was_rounded_outward_is_moved_back_with_a_warning(folder):
    text = 'domain x in [0, pi]\nfield u\nequation u = 0\ndata "d.csv"'
    problem = read_problem(text, folder=folder("x,u\n1,1\n3.1416,2"))
    assert problem.data[0].points[1, 0] == np.pi
    assert "row 3" in problem.warnings[0].message
