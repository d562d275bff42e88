"""The boundary, cut wherever one of some parts begins or ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np

from ritzdsl.forms.probe import Probe
from ritzdsl.geometry import Boundary, Measure, Part
from ritzdsl.problem.model import Problem


@dataclass(frozen=True)
class Stretch:
    part: Part
    members: tuple[int, ...]  # which of the parts hold here
    where: Measure


def stretches(probe: Probe, parts: Sequence[Part]) -> list[Stretch]:
    """The axis of a body of revolution is no boundary, so it is in none of these."""
    boundary = probe.boundary[probe.boundary.weights > 0]
    if not len(boundary):
        return []
    masks = np.array([np.ones(len(boundary), dtype=bool), *(probe.selects(part, boundary) for part in parts)])
    patterns, kinds = np.unique(masks, axis=1, return_inverse=True)
    found = []
    for kind, pattern in enumerate(patterns[1:].T):
        here, covered = kinds.ravel() == kind, masks[0]
        factors = []
        for index in np.argsort(~pattern, kind="stable"):
            narrowed = covered & (masks[1 + index] == pattern[index])
            if narrowed.sum() < covered.sum():
                factors.append(parts[index] if pattern[index] else ~parts[index])
                covered = narrowed
        part = reduce(and_, factors) if factors else Boundary()
        found.append(Stretch(part, tuple(np.flatnonzero(pattern).tolist()), boundary[here]))
    return found


def place_name(problem: Problem, where: Measure) -> str:
    """Some points of the boundary in words: the flat faces that they lie in, or else one of them."""
    assert problem.domain is not None and where.normals is not None
    names = [coordinate.name for coordinate in problem.coordinates]
    axes = np.abs(where.normals).argmax(axis=1)
    values = where.points[np.arange(len(where)), axes]
    values = np.where(np.abs(values) < problem.domain.tolerance, 0.0, values)
    faces = [f"{names[axis]} = {value:.6g}" for axis, value in sorted({*zip(axes, values, strict=True)})]
    faces = list(dict.fromkeys(faces))
    if np.allclose(np.abs(where.normals).max(axis=1), 1, rtol=0, atol=1e-12):
        return " or ".join(faces[:4]) + (" and more" if len(faces) > 4 else "")
    point = ", ".join(f"{value:.3g}" for value in where.points[len(where) // 2][:6])
    return f"the boundary near ({point}{', ...' if problem.domain.dimension > 6 else ''})"
