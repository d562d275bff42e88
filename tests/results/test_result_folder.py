"""Saving never loses an earlier result, and loading trusts nothing."""

import errno
import io
import json
import os
import pickle
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ritzdsl
from ritzdsl.results import folder as result_folder


class Killed(BaseException):
    pass


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_record(folder, **changes):
    record = json.loads((folder / "result.json").read_text())
    (folder / "result.json").write_text(json.dumps(record | changes))
    return record


def reseeded(solution, seed):
    return replace(
        solution, seed=seed, findings=replace(solution.findings, history=solution.findings.history[:1])
    )


def test_a_loaded_result_equals_the_saved_one(disk_solution, disk_result):
    loaded = ritzdsl.load(disk_result)
    x = np.linspace(-0.7, 0.7, 9)
    assert np.array_equal(loaded(x=x, y=0.3)["T"], disk_solution(x=x, y=0.3)["T"])
    assert loaded.outcome.values == disk_solution.outcome.values
    assert loaded.outcome.history == disk_solution.outcome.history
    assert (loaded.status, loaded.estimated_error) == ("converged", disk_solution.estimated_error)


def test_the_folder_is_all_that_is_needed(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/k.csv").write_text("x,k\n0,2\n1,4\n")
    text = """domain x in [0, 1]  field u  let k = table("in/k.csv")  let a = 1
        equation u_xx = 0  on boundary: u = a * x"""
    ritzdsl.solve(text=text, folder=tmp_path, set={"a": 3}, out=tmp_path / "first")
    (tmp_path / "in/k.csv").unlink()
    ritzdsl.load((tmp_path / "first").rename(tmp_path / "moved")).save(tmp_path / "again")
    assert ritzdsl.load(tmp_path / "again").evaluate("k(x) * u + a", x=0.5) == pytest.approx(7.5)


def test_replacing_keeps_the_users_files_and_drops_the_old_picture(disk_solution, disk_result):
    (disk_result / "notes.txt").write_text("mine")
    (disk_result / "picture.png").write_text("of the earlier result")
    reseeded(disk_solution, 7).save(disk_result)
    assert ritzdsl.load(disk_result).seed == 7
    assert set(contents(disk_result)) == {
        *("notes.txt", "problem.ritz", "solver.py", "weights.npz", "history.json", "result.json")
    }


@pytest.mark.parametrize("name", ["thesis.tex", "result.json", "solver.py"])
def test_a_folder_that_is_not_a_result_is_never_written(disk_solution, tmp_path, name):
    (tmp_path / name).write_text('{"status": "mine"}')
    with pytest.raises(ritzdsl.RitzError, match="is not a result"):
        disk_solution.save(tmp_path)
    with pytest.raises(ritzdsl.RitzError, match="is not a folder"):
        disk_solution.save(tmp_path / name)
    assert contents(tmp_path) == {name: b'{"status": "mine"}'}


def test_a_full_disk_leaves_the_earlier_result(disk_solution, disk_result, monkeypatch):
    before, room = contents(disk_result), iter(range(2))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(ritzdsl.RitzError, match="No space left"):
        reseeded(disk_solution, 7).save(disk_result)
    assert contents(disk_result) == before


def test_a_kill_at_any_step_leaves_one_whole_result(disk_solution, disk_result, monkeypatch):
    def dying(operation, steps):
        def step(*arguments, **options):
            if next(steps, None) is None:
                raise Killed
            return operation(*arguments, **options)

        return step

    seeds = []
    for allowed in range(14):
        steps = iter(range(allowed))
        with monkeypatch.context() as patch:
            patch.setattr(result_folder.shutil, "rmtree", lambda *_, **__: None)  # the dead do not tidy up
            for owner, name in [(os, "fsync"), (Path, "rename"), (Path, "replace"), (Path, "rmdir")]:
                patch.setattr(owner, name, dying(getattr(owner, name), steps))
            try:
                reseeded(disk_solution, 7).save(disk_result)
            except Killed:
                assert allowed < 12
        loaded = ritzdsl.load(disk_result)
        assert (len(loaded.outcome.history) == 1) == (loaded.seed == 7)
        seeds.append(loaded.seed)
        disk_solution.save(disk_result)
        assert not list(disk_result.glob(".*"))
    assert seeds == [0] * 6 + [7] * 8


@pytest.mark.parametrize("name", ["result.json", "weights.npz", "problem.ritz", "history.json"])
@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_a_damaged_result_is_refused(disk_result, name, damage):
    path = disk_result / name
    path.write_bytes(path.read_bytes()[:-30]) if damage == "cut" else path.unlink()
    with pytest.raises(ritzdsl.RitzError, match=name):
        ritzdsl.load(disk_result)


def test_a_damaged_result_can_be_replaced(disk_solution, disk_result):
    (disk_result / "result.json").write_text("{")
    disk_solution.save(disk_result)
    assert ritzdsl.load(disk_result).status == "converged"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "format 99, newer"),
        ({"format_version": "one"}, "damaged"),
        ({"network": "os"}, "damaged"),
        ({"network": "dense"}, "damaged"),
        ({"values": [1]}, "damaged"),
        ({"status": "fine"}, "damaged"),
        ({"inputs": {"k.csv": "../k.csv"}}, "outside the folder"),
    ],
)
def test_a_strange_record_is_refused(disk_result, changes, message):
    edit_record(disk_result, **changes)
    with pytest.raises(ritzdsl.RitzError, match=message):
        ritzdsl.load(disk_result)


def test_replacing_deletes_nothing_outside_the_folder(disk_solution, disk_result, tmp_path):
    (tmp_path / "keep.txt").write_text("mine")
    edit_record(disk_result, checksums={"../keep.txt": 0, str(tmp_path / "keep.txt"): 0})
    disk_solution.save(disk_result)
    assert (tmp_path / "keep.txt").read_text() == "mine"


def test_loading_executes_nothing(disk_result, tmp_path):
    mark = tmp_path / "executed"
    (disk_result / "solver.py").write_text(f"open({str(mark)!r}, 'w')")
    assert ritzdsl.load(disk_result).evaluate("k", x=0, y=0) == 2

    class Marker:
        def __reduce__(self):
            return open, (str(mark), "w")

    objects = io.BytesIO()
    np.savez(objects, c=np.array([Marker()]))
    for weights in objects.getvalue(), pickle.dumps(Marker()):
        (disk_result / "weights.npz").write_bytes(weights)
        checksums = edit_record(disk_result)["checksums"] | {"weights.npz": zlib.crc32(weights)}
        edit_record(disk_result, checksums=checksums)
        with pytest.raises(ritzdsl.RitzError, match="damaged"):
            ritzdsl.load(disk_result)
    assert not mark.exists()
