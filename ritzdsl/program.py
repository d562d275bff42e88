"""A compiled spec. It holds no SymPy and no JAX."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ritzdsl.errors import Diagnostic, refusal
from ritzdsl.layout import Layout
from ritzdsl.results.files import write_file
from ritzdsl.source import Source


@dataclass(frozen=True, eq=False)
class Program:
    """The generated module as `code`, and the `files` that it reads from its own folder."""

    source: Source = field(repr=False)
    code: str = field(repr=False)
    files: Mapping[str, bytes] = field(repr=False)
    inputs: Mapping[str, bytes] = field(repr=False)  # the files that the spec names, by those names
    layout: Layout = field(repr=False)
    tolerance: float | None  # None: the run ends as `finished`
    warnings: tuple[Diagnostic, ...] = ()

    @classmethod
    def build(cls, source: Source, tolerance: float | None = None) -> "Program":
        from ritzdsl.compiler import generate

        analysis = source.analyse(tolerance)
        problem = analysis.problem
        return cls(
            source,
            generate(analysis),
            analysis.files,
            {name: path.read_bytes() for name, path in problem.inputs.items()},
            Layout.of(problem),
            analysis.plan.tolerance,
            analysis.warnings,
        )

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the module, with its files beside it."""
        path = Path(path)
        for name, content in self.files.items():
            if (other := path.with_name(name)).exists() and other.read_bytes() != content:
                raise refusal(
                    f"the module reads `{name}` from its own folder, where a different file has that name",
                    remedy="write the module to another folder",
                )
        write_file(path, self.code.encode())
        for name, content in self.files.items():
            write_file(path.with_name(name), content)
