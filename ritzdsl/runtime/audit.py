"""Narrow features of the data, which a quadrature rule on a large box would step over.

A feature is narrow because the argument of one elementary function changes fast there. So boxes are bisected
until, by interval arithmetic, each such argument changes little wherever its function is not negligible.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ritzdsl.geometry import Part
from ritzdsl.runtime.interpreter import Program, Step
from ritzdsl.runtime.intervals import Range, magnitudes, ranges
from ritzdsl.runtime.system import Coordinate, Pointwise, Scalar, System

MOST_BOXES = 60_000  # examined, for each function
NARROW = 1 / 12  # of the whole range: any rule sees what is wider
FINEST = 1e-10
NEGLIGIBLE = 30.0  # e-folds below a peak


@dataclass(frozen=True, eq=False)
class Feature:
    """A box over all the axes. It has no thickness along an axis where the data lie in one face."""

    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Audit:
    features: list[Feature]
    complete: bool  # False if the search gave up, and some of these boxes are too large


def audit(system: System, unknowns: Sequence[float] | None = None) -> Audit:
    """Boxes that cover the narrow features, each small enough that a 12-point Gauss rule sees what is in it.

    Data that depend on the unknowns are examined at these values, or at their first guesses.
    """
    values = [unknown.guess for unknown in system.unknowns] if unknowns is None else unknowns
    found, complete = [np.zeros((0, *system.bounds.shape))], True
    for function, roots, on_boundary in _places(system):
        search = _Search(system, Program(system, function), values, on_boundary)
        if search.watched:
            boxes, finished = search.narrow_boxes(roots)
            found.append(boxes)
            complete &= finished
    return Audit([Feature(*box.T) for box in np.unique(np.concatenate(found), axis=0)], complete)


def _places(system: System) -> Iterator[tuple[Pointwise, np.ndarray, bool]]:
    """Each function of the coordinates, with boxes that hold it, and whether it is on a curved boundary."""

    def face(at: Sequence[tuple[int, float]]) -> np.ndarray:
        box = system.bounds
        for axis, value in at:
            box[axis] = value
        return box

    def varies(function: Pointwise) -> bool:
        return any(isinstance(meaning, Coordinate) for meaning in system.meanings(function))

    inside = [
        *(e.residual for e in system.equations),
        *(f.integrand for f in system.functionals if not f.at and not f.on),
    ]
    yield from ((function, face(())[None], False) for function in inside if varies(function))
    yield from ((load.strength, face(load.at)[None], False) for load in system.loads if varies(load.strength))
    for condition in (c for c in system.conditions if varies(c.residual)):
        if not isinstance(condition.where, Part):
            assert system.time is not None
            yield (
                condition.residual,
                face([(system.dimension, system.time[condition.where == "last"])])[None],
                False,
            )
        elif system.domain and system.domain.is_box:
            rule = system.domain.boundary_quadrature(2)
            assert rule.normals is not None
            normals = np.unique(
                rule.normals[condition.where.selects(system.domain, rule.points, rule.normals)].round(),
                axis=0,
            )
            axes = np.abs(normals).argmax(axis=1)
            ends = system.bounds[axes, (normals.sum(axis=1) > 0).astype(int)]
            yield condition.residual, np.array([face([at]) for at in zip(axes, ends, strict=True)]), False
        else:
            yield condition.residual, face(())[None], True


@dataclass
class _Watch:
    """One elementary function of the coordinates, whose argument is at `place`."""

    step: Step
    place: int
    kind: str
    axes: np.ndarray  # whether the argument varies along each
    top: float | np.ndarray = -np.inf  # the greatest logarithm seen, for a peak

    def argument(self, known: dict[int, Range]) -> Range:
        low, high = known[self.place]
        if self.kind == "switch" and len(self.step.inputs) == 2:
            other = known[self.step.inputs[1]]
            return low - other[1], high - other[0]
        return low, high

    def logarithm(self, known: dict[int, Range]) -> Range:
        """Of a function that can have a peak."""
        low, high = known[self.place]
        if self.kind == "exponential":
            return low, high
        power = self.step.params.get("y", -1) if self.step.name != "pow" else known[self.step.inputs[1]][0]
        ends = [power * np.log(end) for end in magnitudes(low, high)]
        return np.minimum(*ends), np.maximum(*ends)

    def unresolved(self, whole: dict[int, Range], sampled: dict[int, Range], count: int) -> np.ndarray:
        """Whether the function can hide something in each box. `sampled` has the same points in each."""
        if self.kind == "step":
            low, high = self.argument(whole)
            distance = magnitudes(low, high)[0]
            return (distance < NEGLIGIBLE / 2) & (high - low > 8 + 2 * distance) & np.isfinite(high - low)
        if self.kind == "switch":
            (low, high), samples = self.argument(whole), self.argument(sampled)[0]
            samples = samples.reshape(*samples.shape[:-1], -1, count)
            margin = 1e-14 * (high - low)
            return (low < -margin) & (high > margin) & (np.ptp(np.sign(samples), axis=-2) < 2)
        (low, high), samples = self.logarithm(whole), self.logarithm(sampled)[0]
        self.top = np.maximum(
            self.top, np.where(np.isfinite(samples), samples, -np.inf).max(axis=-1, keepdims=True)
        )
        top = np.maximum(self.top, -40.0) if self.kind == "exponential" else self.top
        depth, allowed = np.maximum(top - high, 0), 5 if self.kind == "reciprocal" else 14
        # A pole is not hidden, and an exponential that nearly overflows is there to be divided by.
        is_peak = np.isfinite(high) & ((top < 50) | (self.kind != "exponential"))
        return is_peak & (depth < NEGLIGIBLE) & (high - low > allowed + 2 * depth)


class _Search:
    def __init__(
        self, system: System, program: Program, unknowns: Sequence[float], on_boundary: bool
    ) -> None:
        self._system, self._program, self._on_boundary = system, program, on_boundary
        meanings = list(enumerate(program.meanings))
        self._axes = {k: m.axis for k, m in meanings if isinstance(m, Coordinate) and m.axis is not None}
        self._numbers = {
            k: (np.array([unknowns[m.index]]),) * 2
            for k, m in meanings
            if isinstance(m, Scalar) and m.index < len(unknowns)
        }
        self._extent = np.ptp(system.bounds, axis=1)
        corners = list(product((0.0, 1.0), repeat=len(self._extent)))
        self._fractions = np.vstack([corners, np.random.default_rng(0).random((24, len(self._extent)))])
        self.watched = list(self._watches())

    def _ranges(self, low: np.ndarray, high: np.ndarray) -> dict[int, Range]:
        low, high = (end.reshape(-1, end.shape[-1]) for end in (low, high))
        given = {place: (low[:, axis], high[:, axis]) for place, axis in self._axes.items()}
        return ranges(self._program, given | self._numbers)  # type: ignore[arg-type]

    def _watches(self) -> Iterator[_Watch]:
        known, axes = (
            self._ranges(*self._system.bounds.T),
            {place: {axis} for place, axis in self._axes.items()},
        )
        for step in self._program.steps:
            used = set[int]().union(*(axes.get(place, ()) for place in step.inputs))
            axes |= dict.fromkeys(step.outputs, used)
            place = step.inputs[-1 if step.name == "div" else 0] if step.inputs else None
            if place is None or not all(k in known for k in (step.inputs[-1], place)):
                continue
            kind = self._kind(step, known, used)
            if kind and (varied := used if kind == "switch" else axes.get(place)):
                yield _Watch(step, place, kind, np.isin(np.arange(len(self._extent)), list(varied)))

    def _kind(self, step: Step, known: dict[int, Range], axes: set[int]) -> str | None:
        match step.name:
            case "exp" | "expm1":
                return "exponential"
            case "div":
                return "reciprocal"
            case "pow" | "integer_pow":
                power = np.max(step.params["y"] if step.params else known[step.inputs[1]][1])
                return "reciprocal" if power < 0 else "power" if power > 12 else None
            case "tanh" | "erf" | "erfc":
                return "step"
            case "max" | "min" | "sign":
                return "switch"
            case "lt" | "le" | "gt" | "ge":
                system, domain = self._system, self._system.domain
                in_space = (
                    bool(domain and (domain.breaks or domain.regions))
                    and max(axes, default=0) < system.dimension
                )
                return None if in_space or (system.time_breaks and axes == {system.dimension}) else "switch"
        return None

    def narrow_boxes(self, boxes: np.ndarray) -> tuple[np.ndarray, bool]:
        """Where the bisection ended with something to see, and whether it ended everywhere."""
        found, rough, work = [boxes[:0]], boxes, 0
        causes = np.full(len(boxes), -1)
        with np.errstate(all="ignore"):
            while len(boxes) and work < MOST_BOXES:
                work += len(boxes)
                low, high = boxes[..., 0], boxes[..., 1]
                points = low + self._fractions[:, None] * (high - low)
                whole, sampled = self._ranges(low, high), self._ranges(points, points)
                flags = np.array([_any(w.unresolved(whole, sampled, len(boxes))) for w in self.watched])
                active = np.array([_any(_is_active(watch, whole)) for watch in self.watched])
                sizes = np.where(high > low, (high - low) / self._extent, 1.0)
                is_open = flags.any(axis=0) & (sizes.min(axis=1) > FINEST)
                is_seen = (causes >= 0) & active[causes, np.arange(len(boxes))] & (sizes.min(axis=1) < NARROW)
                found.append(boxes[~flags.any(axis=0) & is_seen])
                boxes, causes = self._bisected(boxes[is_open], flags.argmax(axis=0)[is_open])
                if work < MOST_BOXES // 50:
                    rough = np.concatenate([*found, boxes])
        return (rough, False) if len(boxes) else (np.concatenate(found), True)

    def _bisected(self, boxes: np.ndarray, causes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each box in the domain, halved along the axes that widen its cause's argument most."""
        if not len(boxes):
            return boxes, causes
        count = boxes.shape[1]
        variants = np.repeat(boxes[None], count + 1, axis=0)
        for axis in range(count):
            variants[axis, :, axis] = boxes[:, axis].mean(axis=1, keepdims=True)
        known, widths = self._ranges(variants[..., 0], variants[..., 1]), np.zeros(variants.shape[:2])
        for cause in np.unique(causes):
            low, high = self.watched[cause].argument(known)
            widths[:, causes == cause] = (
                (high - low).reshape(-1, *widths.shape).max(axis=0)[:, causes == cause]
            )
        gains = np.nan_to_num(widths[-1] - widths[:-1], posinf=np.finfo(float).max).T
        halved = (gains >= gains.max(axis=1, keepdims=True) / 3) & (boxes[..., 1] > boxes[..., 0])
        halved &= np.array([watch.axes for watch in self.watched])[causes]
        for axis in range(count):
            cut = halved[:, axis]
            upper = boxes[cut]
            upper[:, axis, 0] = boxes[cut, axis, 1] = boxes[cut, axis].mean(axis=1)
            boxes, causes, halved = (
                np.concatenate(pair)
                for pair in ((boxes, upper), (causes, causes[cut]), (halved, halved[cut]))
            )
        kept = self._meets_domain(boxes)
        return boxes[kept], causes[kept]

    def _meets_domain(self, boxes: np.ndarray) -> np.ndarray:
        domain, meets = self._system.domain, np.ones(len(boxes), dtype=bool)
        if domain is None or domain.is_box:
            return meets
        space = boxes[:, : domain.dimension]
        centres, radii = space.mean(axis=2), np.linalg.norm(np.ptp(space, axis=2), axis=1) / 2
        reaches = 2 ** (np.ceil(2 * np.log2(radii + domain.tolerance)) / 2)
        for reach in np.unique(reaches):
            near = centres[reaches == reach]
            is_deep = domain.shape.contains(near, -reach) if self._on_boundary else False
            meets[reaches == reach] = domain.shape.contains(near, reach) & ~np.asarray(is_deep)
        return meets


def _is_active(watch: _Watch, known: dict[int, Range]) -> np.ndarray:
    """Whether the function is doing anything in each box."""
    low, high = watch.argument(known)
    if watch.kind in ("step", "switch"):
        return magnitudes(low, high)[0] <= (NEGLIGIBLE / 2 if watch.kind == "step" else 0)
    low, high = watch.logarithm(known)
    return (high > watch.top - NEGLIGIBLE) & (high - low > 0.5)


def _any(flags: np.ndarray) -> np.ndarray:
    return np.asarray(flags.reshape(-1, flags.shape[-1]).any(axis=0))
