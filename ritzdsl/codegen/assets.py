"""A module's shapes, parts, tables and data, and the files beside it that they are read from."""

import io
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

import numpy as np
import sympy as sp

from ritzdsl import geometry
from ritzdsl.codegen.layout import sequence, string, wrap
from ritzdsl.codegen.names import Names
from ritzdsl.geometry.shapes import Combination
from ritzdsl.problem.atoms import Grid, Held
from ritzdsl.problem.model import Measurements

_WRAPPERS = geometry.On | geometry.Within | geometry.Along | geometry.HalfSpace


class Assets:
    """`level` writes the function, by this name, whose zeros are a surface."""

    def __init__(self, stem: str, names: Names, level: Callable[[str, sp.Expr], str]) -> None:
        self._stem, self._names, self._level = re.sub(r"[^\w-]", "_", stem, flags=re.ASCII)[:40], names, level
        self._known: dict[object, str] = {}
        self._meshes: dict[Path, str] = {}
        self.files: dict[str, bytes] = {}
        self.definitions: list[str] = []

    def held(self, held: Held) -> str:
        """The name of a shape or table that an expression refers to."""
        value = held.value
        if value not in self._known:
            if isinstance(value, Grid):
                grids = np.meshgrid(*value.knots, indexing="ij")
                rows = np.column_stack([array.ravel() for array in (*grids, value.values)])
                self._define(value, f"{Path(value.name).stem}_table", f"Table({self._array('table', rows)})")
            else:
                self._define(
                    value, held.label if held.label.isidentifier() else "region", self.geometry(value)
                )
        return self._known[value]

    def measurements(self, data: Measurements) -> str:
        rows = np.column_stack([data.points, data.components, data.values])
        return f"read_measurements({self._array('data', rows)})"

    def domain(self, domain: geometry.Domain) -> str:
        settings = [self.geometry(domain.shape)]
        for field in fields(domain)[1:]:
            value = getattr(domain, field.name)
            if value != field.default:
                settings.append(f"{field.name}={self.geometry(value)}")
        return f"Domain({', '.join(settings)})"

    def geometry(self, value: object) -> str:
        """Python that rebuilds a shape, surface or part."""
        if value in self._known:
            return self._known[value]
        match value:
            case tuple():
                return sequence([self.geometry(member) for member in value])
            case geometry.Mesh(path, group):
                if path not in self._meshes:
                    self._meshes[path] = self._file("mesh", "msh", path.read_bytes())
                arguments = [self._meshes[path], *([] if group is None else [string(group)])]
                return self._define(value, group or "mesh", f"Mesh({', '.join(arguments)})")
            case geometry.Implicit(function):
                name = self._names.fresh("level")
                self.definitions.append(self._level(name, function.expression))  # type: ignore[attr-defined]
                return self._define(value, "surface", f"Implicit({name})")
            case geometry.Group(name):
                return f"Group({string(name)})"
            case geometry.Not(part):
                return f"~{self._operand(part)}"
            case geometry.And(members) | geometry.Or(members):
                return (" & " if isinstance(value, geometry.And) else " | ").join(map(self._operand, members))
            case Combination():
                return f" {value.symbol} ".join(map(self._operand, value.members))
        if isinstance(value, _WRAPPERS):
            return f"{type(value).__name__}({self.geometry(getattr(value, fields(value)[0].name))})"
        return repr(value)

    def _operand(self, value: object) -> str:
        is_compound = isinstance(value, Combination | geometry.And | geometry.Or) and value not in self._known
        return f"({self.geometry(value)})" if is_compound else self.geometry(value)

    def _define(self, value: object, wish: str, source: str) -> str:
        self._known[value] = self._names.fresh(wish)
        self.definitions.append(wrap(f"{self._known[value]} = {source}"))
        return self._known[value]

    def _array(self, kind: str, rows: np.ndarray) -> str:
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(rows, dtype=float))
        return self._file(kind, "npy", buffer.getvalue())

    def _file(self, kind: str, extension: str, content: bytes) -> str:
        name = f"{self._stem}.{kind}{len(self.files) + 1}.{extension}"
        self.files[name] = content
        return f"FOLDER / {string(name)}"
