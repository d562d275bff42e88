"""Between flat columns (`u[1]`, `re(psi)`) and arrays by name (`u`, `psi`).

A standalone export carries a copy of this code.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Column(NamedTuple):
    name: str
    indices: tuple[int, ...]  # counted from 1
    part: str  # re, im, or nothing for a real value

    @classmethod
    def parse(cls, text: str) -> "Column":
        part, inner = (
            (found[1], found[2]) if (found := re.fullmatch(r"(re|im)\((.*)\)", text)) else ("", text)
        )
        if found := re.fullmatch(r"(.*?)((?:\[[\d, ]+\])+)", inner):
            return cls(found[1], tuple(map(int, re.findall(r"\d+", found[2]))), part)
        return cls(inner, (), part)


def grouped(names: Sequence[str]) -> dict[str, dict[str, Column]]:
    groups: dict[str, dict[str, Column]] = {}
    for text in names:
        column = Column.parse(text)
        groups.setdefault(column.name, {})[text] = column
    return groups


def gather(columns: Mapping[str, Any], xp: Any = np) -> dict[str, Any]:
    """Each name's columns as one array, with a vector's or matrix's indices last."""
    arrays = {}
    for name, group in grouped(list(columns)).items():
        entries: dict[tuple[int, ...], Any] = {}
        for text, column in group.items():
            value = columns[text] * 1j if column.part == "im" else columns[text]
            entries[column.indices] = entries[column.indices] + value if column.indices in entries else value
        stacked = xp.stack([entries[index] for index in sorted(entries)], axis=-1)
        arrays[name] = stacked.reshape((*stacked.shape[:-1], *max(entries)))
    return arrays


def scatter(arrays: Mapping[str, Any], names: Sequence[str], xp: Any = np) -> dict[str, Any]:
    """Coordinates by column: a vector coordinate, given whole, is split along its last axis."""
    groups, columns = grouped(names), {}
    for name, value in arrays.items():
        if name in names or name not in groups:
            columns[name] = value
            continue
        vector = xp.asarray(value)
        if vector.shape[-1:] != (len(groups[name]),):
            raise ValueError(f"the last axis of `{name}` must have length {len(groups[name])}")
        columns |= {text: vector[..., place] for place, text in enumerate(groups[name])}
    return columns
