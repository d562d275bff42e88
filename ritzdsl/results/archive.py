"""A solution as the files of a result folder, and back. Reading executes nothing from the folder."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ritzdsl import __version__
from ritzdsl.errors import Diagnostic, RitzError
from ritzdsl.layout import Layout
from ritzdsl.program import Program
from ritzdsl.results.files import npz_bytes
from ritzdsl.results.folder import FORMAT, HISTORY, MODULE, RECORD, SOURCE, WEIGHTS, is_plain_name, locate
from ritzdsl.results.record import restore, summarise, to_json
from ritzdsl.source import Source

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution

FORMAT_VERSION = 1
NETWORKS = {
    "patches": ("ritzdsl.runtime.patches.tiles", "Tiled"),
    "dense": ("ritzdsl.runtime.dense.network", "DenseNetwork"),
    "highdim": ("ritzdsl.runtime.highdim.network", "SparseNetwork"),
}


class Saved(NamedTuple):
    folder: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "Saved":
        return cls(folder, read_record(folder))

    @property
    def coordinates(self) -> list[str]:
        with reading(self.folder):
            return list(self.record["coordinates"].keys())

    @property
    def network(self) -> tuple[str, str]:
        """The module and the class that read its weights."""
        with reading(self.folder):
            return NETWORKS[self.record["network"]]


def pack(solution: "Solution") -> dict[str, bytes]:
    program, outcome = solution.program, solution.outcome
    names = {content: name for name, content in program.files.items()}
    for number, (given, content) in enumerate(program.inputs.items(), 1):
        names.setdefault(content, f"input-{number}{re.sub(r'[^.A-Za-z0-9]', '', Path(given).suffix)}")
    files = {
        SOURCE: program.source.text.encode(),
        WEIGHTS: npz_bytes(outcome.model.arrays()),
        HISTORY: to_json(outcome.history),
        **program.files,
        **{name: content for content, name in names.items()},
    }
    record = summarise(outcome, program.tolerance, solution.seed, solution.seconds) | {
        "name": solution.name,
        "coordinates": solution.coordinates,
        "set": dict(program.source.overrides),
        "inputs": {given: names[content] for given, content in program.inputs.items()},
        "module_files": list(program.files),
        "network": outcome.model.kind,
        "checksums": {name: zlib.crc32(content) for name, content in files.items()},
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "ritzdsl_version": __version__,
    }
    return files | {MODULE: program.code.encode(), RECORD: to_json(record)}


def read_program(saved: Saved) -> Program:
    """The half of loading that needs the front end."""
    folder, record = saved
    with reading(folder):
        inputs = {given: read_checked(saved, name) for given, name in record["inputs"].items()}
        files = {name: read_checked(saved, name) for name in record["module_files"]}
        source = Source(
            read_checked(saved, SOURCE).decode(),
            str(folder / SOURCE),
            folder.absolute(),
            {name: str(value) for name, value in record["set"].items()},
            {given: locate(folder.absolute(), name) for given, name in record["inputs"].items()},
        )
        code = read_inside(folder, MODULE).decode()
        tolerance = None if record["tolerance"] is None else float(record["tolerance"])
    return Program(source, code, files, inputs, Layout.of(source.problem), tolerance)


def read_solution(program: Program, saved: Saved) -> "Solution":
    from ritzdsl.results.solution import Solution

    record, (module, name) = saved.record, saved.network
    with reading(saved.folder):
        with np.load(io.BytesIO(read_checked(saved, WEIGHTS)), allow_pickle=False) as weights:
            network = getattr(import_module(module), name).from_arrays(dict(weights), program.layout.domain)
        findings = restore(record, json.loads(read_checked(saved, HISTORY)))
        seed, seconds = int(record["seed"]), float(record["seconds"])
        return Solution(program, findings, network, seed, seconds, str(record["name"]))


def read_record(folder: Path) -> dict[str, Any]:
    def refuse(cause: str, remedy: str) -> RitzError:
        return RitzError(Diagnostic(cause, remedy=remedy), file=str(folder))

    remedy = "name the folder that `ritzc solve` wrote, such as NAME.out"
    if not folder.is_dir():
        raise refuse("this is a file, not a result folder" if folder.exists() else "no such folder", remedy)
    if not locate(folder, RECORD).exists():
        raise refuse(f"this folder is not a result: it has no {RECORD}", remedy)
    with reading(folder):
        record = json.loads(read_inside(folder, RECORD))
        if record.get("format") != FORMAT:
            raise refuse(f"this folder is not a result: ritzdsl did not write its {RECORD}", remedy)
        if (version := record["format_version"]) > FORMAT_VERSION:
            cause = (
                f"this result has format {version}, newer than the {FORMAT_VERSION} that this ritzdsl reads"
            )
            raise refuse(cause, "upgrade ritzdsl, or solve the problem again")
    return record


def read_inside(folder: Path, name: str) -> bytes:
    path = locate(folder, name)
    if not is_plain_name(name) or not path.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"`{name}` lies outside the folder")
    if not path.is_file():
        raise ValueError(f"{name} is missing")
    return path.read_bytes()


def read_checked(saved: Saved, name: str) -> bytes:
    content = read_inside(saved.folder, name)
    if zlib.crc32(content) != saved.record["checksums"][name]:
        raise ValueError(f"{name} has changed since it was saved")
    return content


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn whatever a damaged result can raise into a message."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise damaged(folder, f"{RECORD} is not JSON ({error})") from None
    except KeyError as error:
        raise damaged(folder, f"the entry {error} is missing or unknown") from None
    except (OSError, ValueError, TypeError, AttributeError, IndexError, zipfile.BadZipFile) as error:
        raise damaged(folder, str(error)) from None


def damaged(folder: Path, cause: str) -> RitzError:
    remedy = "restore it from a copy, or solve the problem again"
    return RitzError(Diagnostic(f"this result is damaged: {cause}", remedy=remedy), file=str(folder))
