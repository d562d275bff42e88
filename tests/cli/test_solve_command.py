import errno
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import ritzdsl
from ritzdsl.results import training
from ritzdsl.runtime.outcome import Diagnosis, Value

RITZC = [sys.executable, "-m", "ritzdsl"]
ROD = """\
domain x in [0, 1]
field u
let a = 1
equation -u_xx = a * sin(x)
on boundary: u = 0
report middle = u(0.5)
"""
MIDDLE = 0.05869004620025475
ENDLESS = ROD + "network pnn(subnets = 2, width = 2, depth = 2)\nsample gauss(order = 8)\n"
ENDLESS += "train adam(steps = 100000000)\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.fixture
def rod(tmp_path):
    (tmp_path / "rod.ritz").write_text(ROD)
    return tmp_path / "rod.ritz"


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_a_solve_prints_saves_and_draws(ritzc, rod):
    done = ritzc("solve", rod)
    assert done.status == 0
    assert done.out.startswith("converged in ")
    assert "middle  0.05869" in done.out
    assert "weights" in done.err
    assert "\x1b" not in done.out + done.err
    assert Path("rod.out/problem.ritz").read_text() == ROD
    assert Path("rod.out/solver.py").read_text() == ritzc("compile", rod).out
    assert Path("rod.out/picture.png").read_bytes().startswith(b"\x89PNG")


def test_json_is_the_saved_record_and_the_module_alone_gives_the_same(rod, tmp_path):
    options = ["--json", "--seed", "3"]
    solve = [*RITZC, "solve", rod, "--no-plot", "--out", "a/b", "--set", "a=2", "--tolerance", "1e-9"]
    printed = subprocess.check_output([*solve, *options], cwd=tmp_path)
    assert printed == (tmp_path / "a/b/result.json").read_bytes()
    assert not (tmp_path / "a/b/picture.png").exists()
    answer = strict(printed)
    assert (answer["status"], answer["tolerance"], answer["seed"]) == ("converged", 1e-9, 3)
    assert answer["values"]["middle"] == pytest.approx(2 * MIDDLE, rel=1e-8)
    alone = strict(subprocess.check_output([sys.executable, tmp_path / "a/b/solver.py", *options]))
    assert all(alone[key] == answer[key] for key in alone.keys() - {"seconds"})


def test_a_miss_is_saved_explained_and_strict_json(ritzc, rod, monkeypatch):
    train = training.train_program
    failure = {
        "status": "not_converged",
        "estimated_error": float("inf"),
        "values": {"middle": Value(float("nan"), float("inf"))},
        "diagnosis": Diagnosis("u", "near x = 1", "it stalled", "[bold]refine"),
    }
    monkeypatch.setattr(training, "train_program", lambda *given: replace(train(*given), **failure))
    done = ritzc("solve", rod, "--no-plot")
    assert done.status == 1
    assert all(words in done.out for words in ("not_converged", "near x = 1", "it stalled", "[bold]refine"))
    assert strict(ritzc("solve", rod, "--no-plot", "--json").out)["values"] == {"middle": None}
    assert "did not reach its tolerance" in ritzc("eval", "rod.out", "--at", "x=0.5").err


def test_a_result_can_be_its_own_start(ritzc, rod):
    ritzc("solve", rod, "--no-plot", "--tolerance", "1e-3")
    done = ritzc("solve", "rod.out/problem.ritz", "--from", "rod.out", "--out", "rod.out", "--no-plot")
    assert done.status == 0
    assert ritzdsl.load("rod.out").program.tolerance == 1e-6
    assert ritzc("solve", rod, "--from", "nowhere").err.startswith("nowhere: error: no such folder")


def test_a_bad_destination_is_refused_before_any_work(ritzc, rod, monkeypatch):
    monkeypatch.setattr(training, "train_program", None)
    done = ritzc("solve", rod, "--out", ".")
    assert (done.status, done.out) == (2, "")
    assert "is not a result" in done.err
    assert os.listdir() == ["rod.ritz"]


def test_a_full_disk_still_prints_the_answer(ritzc, rod, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    done = ritzc("solve", rod)
    assert done.status == 2
    assert "middle  0.05869" in done.out
    assert "saved" not in done.out
    assert "rod.out: error: cannot write here: No space left" in done.err


def test_running_out_of_memory_is_a_message(ritzc, rod, monkeypatch):
    def train(*_):
        raise MemoryError

    monkeypatch.setattr(training, "train_program", train)
    done = ritzc("solve", rod)
    assert (done.status, done.err.splitlines()[0]) == (1, "error: memory ran out before there was a result")


def test_the_answer_comes_before_the_picture_and_survives_it(ritzc, rod, monkeypatch):
    def plot(*_):
        print("drawing")
        raise ValueError("no ink")

    monkeypatch.setattr(ritzdsl.Solution, "plot", plot)
    done = ritzc("solve", rod)
    assert (done.status, done.out.splitlines()[-2:]) == (0, ["saved in rod.out", "drawing"])
    assert "warning: no picture was drawn: no ink" in done.err


@posix
def test_ctrl_c_saves_the_best_so_far(tmp_path):
    (tmp_path / "long.ritz").write_text(ENDLESS)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*RITZC, "solve", "long.ritz", "--json"], cwd=tmp_path, **pipes) as process:
        assert "weights" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, strict(out)["status"]) == (1, "not_converged")
    assert "stopping with the best result so far" in err
    assert ritzdsl.load(tmp_path / "long.out")(x=0.5)["u"] == pytest.approx(strict(out)["values"]["middle"])


def test_a_terminal_gets_a_live_line(ritzc, rod, monkeypatch):
    from ritzdsl.cli import progress
    from ritzdsl.cli.display import Terminal

    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "err", Terminal(stderr=True))
    done = ritzc("solve", rod, "--no-plot", "--json")
    assert "\x1b[2K" in done.err
    assert strict(done.out)["status"] == "converged"


def test_a_refusal_crosses_from_the_compiling_process(tmp_path):
    (tmp_path / "bad.ritz").write_text(ROD.replace("sin", "sine"))
    done = subprocess.run([*RITZC, "solve", "bad.ritz"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("bad.ritz:4:22: error: ")
    assert os.listdir(tmp_path) == ["bad.ritz"]
