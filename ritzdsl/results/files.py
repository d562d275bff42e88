"""Writing a file so that it is either whole or not there."""

import io
import os
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ritzdsl.errors import Diagnostic, RitzError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's failure to write `path` into a message."""
    try:
        yield
    except OSError as error:
        problem = Diagnostic(
            f"cannot write here: {error.strerror or error}",
            remedy="check the path, its permissions and the space on its disk",
        )
        raise RitzError(problem, file=str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write, which takes the place of `path` once the block has succeeded."""
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device is written, never replaced
            yield path
            return
        target = path.resolve()
        scratch = target.with_name(f".{os.getpid()}.{target.name}")
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def require_suffix(path: Path, suffixes: Collection[str]) -> str:
    """The suffix, which says what to write. Asking for it also keeps a slip from overwriting a spec."""
    if (suffix := path.suffix.lower()) not in suffixes:
        remedy = f"end the name with {' or '.join(suffixes)}"
        raise RitzError(Diagnostic("this kind of file cannot be written here", None, remedy), file=str(path))
    return suffix


def npz_bytes(arrays: Mapping[str, ArrayLike]) -> bytes:
    """As `np.savez`, which cannot take an array named `file`; and never with pickle."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(array), allow_pickle=False)
    return content.getvalue()
