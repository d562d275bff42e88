"""The result folder on disk: which folders may be written, and how one result replaces another.

New files are written to a hidden draft inside the folder. One rename commits the draft, and its files then
move into place. Until that rename the earlier result is untouched; after it, readers look in the committed
draft first. So a kill at any moment leaves one whole result, and files that the user added stay.
"""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ritzdsl.errors import Diagnostic, RitzError
from ritzdsl.results.files import writing

FORMAT = "ritzdsl result"
RECORD, SOURCE, MODULE = "result.json", "problem.ritz", "solver.py"
WEIGHTS, HISTORY, PICTURE = "weights.npz", "history.json", "picture.png"
DRAFT, COMMITTED = ".ritz-draft-", ".ritz-committed"


def locate(folder: Path, name: str) -> Path:
    committed = folder / COMMITTED / name
    return committed if committed.exists() else folder / name


def own_files(folder: Path) -> set[str] | None:
    """The names that belong to the result in this folder, or None if it holds no result."""
    core = {RECORD, SOURCE, MODULE, WEIGHTS, HISTORY}
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        record = json.loads(locate(folder, RECORD).read_bytes())
        if record["format"] == FORMAT:
            return core | {PICTURE, *filter(is_plain_name, record["checksums"])}
    damaged = all(locate(folder, name).is_file() for name in core)
    return core | {PICTURE} if damaged else None


def is_plain_name(name: str) -> bool:
    return name == Path(name).name and name not in ("", "..")


def check_destination(folder: Path) -> None:
    """Refuse a folder that a result may not, or cannot, be written to."""

    def refuse(cause: str) -> RitzError:
        return RitzError(Diagnostic(cause, remedy="choose another folder with --out"), file=str(folder))

    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise refuse(f"`{nearest}` is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise refuse(f"there is no permission to write in `{nearest}`")
        occupied = nearest == folder and any(not path.name.startswith(DRAFT) for path in folder.iterdir())
        if occupied and own_files(folder) is None:
            raise refuse("this folder is not empty and is not a result, so it will not be replaced")


def store(folder: Path, files: Mapping[str, bytes]) -> None:
    check_destination(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        settle(folder)
        earlier = own_files(folder) or set()
        if taken := [name for name in files if name not in earlier and (folder / name).exists()]:
            cause = f"`{taken[0]}` in this folder is not part of the earlier result"
            raise RitzError(Diagnostic(cause, remedy="move it, or choose another folder"), file=str(folder))
        draft = folder / f"{DRAFT}{os.urandom(6).hex()}"
        try:
            draft.mkdir()
            for name, content in files.items():
                with (draft / name).open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
            draft.rename(folder / COMMITTED)
        finally:
            for left in folder.glob(f"{DRAFT}*"):  # this one if it failed, and those of killed runs
                shutil.rmtree(left, ignore_errors=True)
        for name in earlier - files.keys():
            (folder / name).unlink(missing_ok=True)
        settle(folder)


def settle(folder: Path) -> None:
    """Move a committed draft's files into place, the record last."""
    committed = folder / COMMITTED
    if committed.is_dir() and not committed.is_symlink():
        for path in sorted(committed.iterdir(), key=lambda path: path.name == RECORD):
            path.replace(folder / path.name)
        committed.rmdir()
