"""A seed gives a spec, its solution, and in advance whether the solver ought to manage it."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import random_operators as operators
import sympy as sp
from random_operators import text
from random_solutions import (
    SPACE,
    TIME,
    Feature,
    Shape,
    magnitude,
    pick,
    random_feature,
    random_shape,
    smooth,
)

SCALAR = "laplace diffusion convection helmholtz cubic quasilinear"
EVOLVING = "heat transport steepening wave reacting"


@dataclass(frozen=True)
class Family:
    share: float
    dimension: int
    timed: bool
    operators: str
    digits: int  # the most that a solvable problem asks for, if its solution is smooth
    featured_digits: int = 0  # and if it is not; 0: only hard problems have features


FAMILIES = [
    Family(0.20, 1, False, f"{SCALAR} convection plate coupled", 10, 10),
    Family(0.30, 2, False, f"{SCALAR} anisotropic", 10, 7),
    Family(0.12, 2, False, "plate coupled elasticity flow", 7),
    Family(0.06, 3, False, "laplace diffusion anisotropic cubic", 5),
    Family(0.10, 0, True, "relaxation oscillator", 10, 9),
    Family(0.18, 1, True, EVOLVING, 9, 6),
    Family(0.04, 2, True, "heat transport wave", 4),
]
HARD_SHARE = 0.3
LINEAR = {"laplace", "diffusion", "anisotropic", "convection", "coupled", "heat", "transport", "wave"}


@dataclass(frozen=True)
class Scale:
    """A coordinate is `start + unit * s`, where `s` is the one of unit size."""

    name: str
    symbol: sp.Symbol
    start: sp.Rational
    unit: sp.Rational
    side: sp.Rational

    def place(self, s):
        return decimal(self.start + self.unit * s)


@dataclass(frozen=True)
class Problem:
    seed: int
    summary: str
    solvable: bool
    tolerance: float
    text: str
    scales: list
    shape: Shape | None
    feature: Feature
    truth: dict  # field: an expression or a tuple of them, in the coordinates of unit size


def decimal(number):
    number = sp.Rational(number)
    return f"{(Decimal(number.p) / number.q).normalize():g}"


def random_problem(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[rng.choice(len(FAMILIES), p=[family.share for family in FAMILIES])]
    space = list(SPACE[: family.dimension])
    axes = space + [TIME] * family.timed
    shape = random_shape(rng, len(space), plain=family.timed) if space else None
    hardship, name, kind = _draw_kinds(rng, family, shape)
    feature = random_feature(rng, kind, shape, axes, extreme=hardship == "feature")
    most = family.digits if kind == "smooth" else family.featured_digits
    digits = (
        rng.integers(max(most, 6) + 1, 11)
        if hardship == "digits"
        else rng.integers(3, 1 + (10 if hardship else most))
    )

    if name == "plate" and kind != "smooth" and not hardship:
        digits = min(digits, 5)  # four derivatives of a narrow feature leave few digits in the source

    u = smooth(rng, axes) + (pick(rng, 0, 0, 0, 300) if name in LINEAR else 0)
    # A feature that needs no source is left out of it, where its terms would cancel only to round-off.
    is_free = kind in ("corner", "outflow")
    extra = [feature.foci[space[0]][1]] if kind == "outflow" else []
    operator = getattr(operators, name)(rng, u if is_free else u + feature.function, space, *extra)
    fields = {"u": u + feature.function} if is_free else operator.fields
    length, duration, height = (pick(rng, sp.S.One, magnitude(rng, 1e-9, 1e6)) for _ in range(3))
    scales = [
        Scale(letter, axis, length * pick(rng, 0, 0, -1, 20), length, side)
        for letter, axis, side in zip("xyz", space, shape.sides if shape else (), strict=False)
    ] + [Scale("t", TIME, sp.S.Zero, duration, sp.S.One)] * family.timed

    conditions = pick(rng, "value", "robin", "mixed" if shape and shape.wall else "value")
    if not operator.flux or kind == "corner":
        conditions = "value"
    lines = [
        f"let {unit} = {decimal(size)}" for unit, size in zip("LDA", (length, duration, height), strict=True)
    ]
    lines += _declarations(scales, shape, fields) + [f"let {let}" for let in operator.lets]
    lines += [f"equation {left} = A * ({text(source)})" for left, source in operator.equations]
    lines += _conditions(operator, conditions, scales, shape) + [f"tolerance 1e-{digits}", ""]
    place = f"{len(space)}-d {shape.name} {conditions}" if shape else "0-d"
    truth = {
        field: height * sp.Matrix(w) if isinstance(w, tuple) else height * w for field, w in fields.items()
    }
    summary = f"{name}, {place}{' in time' * family.timed}, {feature.name}"
    return Problem(
        seed, summary, not hardship, 10.0**-digits, "\n".join(lines), scales, shape, feature, truth
    )


def _draw_kinds(rng, family, shape):
    """What makes the problem hard, if anything; the operator; and the solution's feature."""
    hardship = pick(rng, "feature", "feature", "digits", "amplified") if rng.random() < HARD_SHARE else None
    if hardship == "amplified" and family.dimension <= 1:
        return hardship, "unstable" if family.timed else "resonant", "smooth"
    if hardship == "amplified" or (hardship == "digits" and family.featured_digits == 10):
        hardship = "feature"
    name = pick(rng, *family.operators.split())
    if not hardship and (not family.featured_digits or rng.random() < 0.4):
        return None, name, "smooth"
    if shape and shape.name == "notched" and family.featured_digits:
        return hardship, "laplace", "corner"
    kind = pick(rng, "peak", "peak", "front", "ripple", "layer" if not shape or shape.wall else "front")
    if name == "convection" and shape.wall:
        return hardship, "outflow", "outflow"
    return hardship, name, kind


def _declarations(scales, shape, fields):
    space = [scale for scale in scales if scale.symbol != TIME]

    def place(point):
        return [scale.place(s) for scale, s in zip(space, point, strict=True)]

    lines = []
    if len(space) == 1:
        lines.append(f"domain x in [{space[0].place(0)}, {space[0].place(1)}]")
    elif space:
        lines.append(f"domain ({', '.join(scale.name for scale in space)}) in {shape.text(place, 'L')}")
    lines += [f"time t in [0, {scale.place(1)}]" for scale in scales[len(space) :]]
    lines += [f"let {s.symbol} = ({s.name} - {s.place(0)}) / {decimal(s.unit)}" for s in scales]
    for name, w in fields.items():
        lines.append(f"field {name}[{len(w)}]" if isinstance(w, tuple) else f"field {name}")
        lines.append(f"let given_{name} = A * ({text(w)})")
    return lines


def _conditions(operator, kind, scales, shape):
    fields = [name for name in operator.fields if name != operator.constraint]
    values = ", ".join(f"{name} = given_{name}" for name in fields)
    lines = []
    if shape and kind == "value":
        lines.append(f"on boundary: {values}" + ", dn(u) = dn(given_u)" * operator.clamped)
    elif shape:
        ours, given = operator.flux.format("u"), operator.flux.format("given_u")
        if kind == "robin":
            lines.append(f"on boundary: {ours} + 3 * u = {given} + 3 * given_u")
        else:
            lines += [f"on x = {scales[0].place(0)}: {values}", f"on rest: {ours} = {given}"]
    if operator.starts:
        lines.append(f"on t = 0: {values}" + ", u_t = diff(given_u, t)" * (operator.starts == 2))
    if operator.constraint:
        lines.append(f"constraint integral({operator.constraint}) = integral(given_{operator.constraint})")
    return lines
