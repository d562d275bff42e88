"""`check`, `forms` and `compile`, and how errors look."""

import subprocess
import sys
from pathlib import Path

import pytest

from ritzdsl.cli.display import show_diagnostics
from ritzdsl.errors import Diagnostic, RitzError, Span

PLATE = """\
domain x in [0, 3], y in [0, 1]
field T
let k = 1 / 8
equation -k * lap(T) = 1
on x = 0: T = 0
on rest: dn(T) = 0
"""


@pytest.fixture
def plate(tmp_path):
    (tmp_path / "plate.ritz").write_text(PLATE)
    return "plate.ritz"


def shown(capsys, text, span, message="wrong"):
    show_diagnostics(RitzError(Diagnostic(message, span, "mend it"), file="a.ritz", text=text))
    return capsys.readouterr().err.splitlines()


def test_check_says_what_it_understood(ritzc, plate):
    done = ritzc("check", plate, "--set", "k=1/4")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert (done.status, done.err) == (0, "")
    assert {"area 3", "k 0.25", "line 5 T = 0 on 12.5% of the boundary"} <= set(lines)


def test_check_draws_and_imports_no_jax(plate, tmp_path):
    script = "import sys; from ritzdsl.cli.main import run; run(sys.argv[1:]); print('jax' in sys.modules)"
    command = [sys.executable, "-c", script, "check", plate, "--plot", "parts.png"]
    assert subprocess.check_output(command, cwd=tmp_path).split()[-1] == b"False"
    assert (tmp_path / "parts.png").read_bytes().startswith(b"\x89PNG")


def test_forms_prints_the_forms_and_the_plan(ritzc, plate):
    assert all(word in ritzc("forms", plate).out for word in ("T_xx", "integral", "tolerance"))
    assert r"\int" in ritzc("forms", plate, "--latex").out


def test_compile_writes_what_it_prints_and_never_over_the_spec(ritzc, plate):
    assert ritzc("compile", plate, "-o", "plate.py").status == 0
    assert Path("plate.py").read_text() == ritzc("compile", plate).out
    assert ritzc("compile", plate, "-o", plate).status == 2
    assert Path(plate).read_text() == PLATE


def test_compile_writes_a_modules_files_but_over_no_others(ritzc):
    Path("k.csv").write_text("x,k\n0,1\n3,2\n")
    Path("a.ritz").write_text(PLATE.replace("= 1\n", '= f(x)\nlet f = table("k.csv")\n'))
    Path("out").mkdir()
    assert ritzc("compile", "a.ritz", "-o", "out/a.py").status == 0
    (table,) = set(Path("out").iterdir()) - {Path("out/a.py")}
    table.write_text("mine")
    assert ritzc("compile", "a.ritz", "-o", "out/b.py").status == 2
    assert table.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "missing.ritz"], "missing.ritz: error: "),
        (["check", "plate.ritz", "--set", "k"], "write NAME=VALUE"),
        (["check", "plate.ritz", "--set", "k=1,k=2"], "two values"),
        (["check", "plate.ritz", "--set", "kk=1"], "kk"),
        (["solve", "plate.ritz", "--tolerance", "0"], "not between 0 and 1"),
        (["solve", "plate.ritz", "--time-limit", "nan"], "not a positive number"),
        (["solve", "plate.ritz", "--seed", "-1"], "whole number from 0"),
        (["slove", "plate.ritz"], "invalid choice"),
    ],
)
def test_bad_options_are_bad_input(ritzc, plate, arguments, message):
    done = ritzc(*arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_an_error_shows_the_line_a_caret_and_the_remedy(capsys):
    assert shown(capsys, "field u\n\tlet 温度 = oops", Span(2, 11, 2, 15)) == [
        "a.ritz:2:11: error: wrong",
        " 2 |  let 温度 = oops",
        "   |             ^^^^",
        "   = help: mend it",
    ]


def test_a_long_line_is_cut_round_the_error(capsys):
    _, line, carets, _ = shown(capsys, "a" * 5000 + "X" + "b" * 5000, Span(1, 5001, 1, 5002))
    assert len(line) < 140
    assert line.index("X") == carets.index("^")


def test_a_users_text_is_never_markup_or_a_control_code(capsys):
    text = "[red]:smile:[/x] \x1b[2J \u202e"
    heading, line, *_ = shown(capsys, text, Span(1, 1, 1, 2), message=text)
    assert all(part.endswith("[red]:smile:[/x] \ufffd[2J \ufffd") for part in (heading, line))
