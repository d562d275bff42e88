"""Fixtures that the tests of the command, the API and the manual share."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests run in parallel, a process to a core
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# T = x^2 - y^2 + sin(x) exp(y), whatever k is
DISK = """\
domain (x, y) in disk((0, 0), 1)
field T
let k = 2
let w = x^2 - y^2 + sin(x) * exp(y)
equation -div(k * grad(T)) = 0
on boundary: T = w
report middle = T(0.5, 0)
report conducted = k * T_x(0, 0)
"""


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def ritzc(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    from ritzdsl.cli.main import run

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def call(*arguments):
        try:
            status = run([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Done(status, *capsys.readouterr())

    return call


@pytest.fixture
def disk_spec(tmp_path):
    (tmp_path / "disk.ritz").write_text(DISK)
    return tmp_path / "disk.ritz"


@pytest.fixture(scope="session")
def disk_solution():
    import ritzdsl

    return ritzdsl.solve(text=DISK)


@pytest.fixture(scope="session")
def saved_disk(disk_solution, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "disk.out"
    disk_solution.save(folder)
    return folder


@pytest.fixture
def disk_result(saved_disk, tmp_path):
    """A saved result that the test may damage."""
    return Path(shutil.copytree(saved_disk, tmp_path / "disk.out"))
