"""A spec's text, with all that the front end needs to read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ritzdsl.compiler import Analysis
    from ritzdsl.problem.model import Problem


@dataclass(frozen=True)
class Source:
    text: str
    file: str  # the name that messages give
    folder: Path  # what the spec's file names are relative to
    overrides: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, Path] | None = None  # for a saved result: the only files that it may read

    @classmethod
    def read(cls, path: Path, overrides: Mapping[str, str]) -> "Source":
        from ritzdsl.syntax import read_source

        return cls(read_source(path), str(path), path.parent.absolute(), overrides)

    @cached_property
    def problem(self) -> "Problem":
        from ritzdsl.problem import read_problem

        return read_problem(self.text, self.file, self.folder, self.overrides, self.inputs)

    def __getstate__(self) -> dict[str, object]:
        """Without the problem, which would make the process that receives this import SymPy."""
        return {name: value for name, value in vars(self).items() if name != "problem"}

    def analyse(self, tolerance: float | None = None) -> "Analysis":
        from ritzdsl.compiler import analyse

        return analyse(self.text, self.file, self.folder, self.overrides, tolerance, self.inputs)
