"""Random shapes and functions, in coordinates of unit size. Nothing here uses ritzdsl."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import sympy as sp

SPACE, TIME = sp.symbols("X Y Z", real=True), sp.Symbol("S", real=True)


def number(rng, low, high):
    """Three digits, so that the spec's text and the truth hold the same number."""
    return sp.Rational(f"{rng.uniform(low, high):.3g}")


def magnitude(rng, low, high):
    return sp.Rational(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


@dataclass(frozen=True)
class Shape:
    """Within the unit cube. `text` writes it given a function that places a point, and the unit of length."""

    name: str
    sides: tuple
    text: Callable
    contains: Callable = lambda points: np.ones(len(points), bool)
    wall: bool = True  # whether it has a flat face at X = 0


def random_shape(rng, dimension, plain):
    sides = (1, *(number(rng, 0.5, 1) for _ in range(dimension - 1)))
    kinds = {
        1: ["box"],
        2: ["box", "box", "strip", "ball", "ellipse", "polygon", "holed", "notched"],
        3: ["box", "box", "ball"],
    }
    name = "box" if plain else pick(rng, *kinds[dimension])
    if name == "strip":
        sides = (1, magnitude(rng, 0.01, 0.2))
    middle, origin, half = [sp.Rational(1, 2)] * dimension, [0] * dimension, sp.Rational(1, 2)

    def box(place, _):
        return f"box({', '.join(f'[{a}, {b}]' for a, b in zip(place(origin), place(sides), strict=True))})"

    def point(place, at):
        return f"({', '.join(place(at))})"

    def polygon(corners):
        return lambda place, _: f"polygon({', '.join(point(place, corner) for corner in corners)})"

    def within(centre, radii):
        return lambda points: (
            np.sum(((points - np.array(centre, float)) / np.array(radii, float)) ** 2, 1) < 1
        )

    if name == "ball":
        return Shape(
            name,
            (1,) * dimension,
            lambda place, unit: f"ball({point(place, middle)}, {unit} / 2)",
            within(middle, half),
            wall=False,
        )
    if name == "ellipse":
        radii = (half, number(rng, 0.2, 0.45))
        return Shape(
            name,
            (1, 1),
            lambda place, unit: f"ellipse({point(place, middle)}, ({unit} / 2, {unit} * {radii[1]}))",
            within(middle, radii),
            wall=False,
        )
    if name == "polygon":
        low, high = number(rng, 0.05, 0.3), number(rng, 0.6, 0.95)
        return Shape(
            name,
            (1, 1),
            polygon([(0, 0), (1, low), (1, high), (0, 1)]),
            lambda p: (float(low) * p[:, 0] < p[:, 1]) & (p[:, 1] < 1 - float(1 - high) * p[:, 0]),
        )
    if name == "notched":
        corners = [(0, 0), (1, 0), (1, half), (half, half), (half, 1), (0, 1)]
        return Shape(name, (1, 1), polygon(corners), lambda points: points.min(axis=1) < 0.5)
    if name == "holed":
        centre, radius = (number(rng, 0.3, 0.7), sides[1] * number(rng, 0.45, 0.55)), number(rng, 0.05, 0.2)
        return Shape(
            name,
            sides,
            lambda place, unit: f"{box(place, unit)} - disk({point(place, centre)}, {unit} * {radius})",
            lambda points: ~within(centre, radius)(points),
        )
    return Shape(name, sides, box)


def smooth(rng, axes):
    """A wave and something that is not one."""

    def plane(most):
        return sum(number(rng, 0.2 * most, most) * pick(rng, -1, 1) * axis for axis in axes)

    distance = sum((axis - number(rng, 0, 1)) ** 2 for axis in axes)
    other = pick(rng, sp.exp(plane(1.5)) / 2, 1 / (1 + number(rng, 0.5, 2) * distance), sp.sqrt(1 + distance))
    return sp.sin(plane(6 / len(axes) ** 0.5) + number(rng, 0, 6)) + other


@dataclass(frozen=True)
class Feature:
    name: str
    function: sp.Expr
    foci: dict = field(default_factory=dict)  # by axis: where it is, and how wide


def random_feature(rng, name, shape, axes, extreme):
    """Something to resolve. An `extreme` one may be beyond the solver in the time it is given."""
    space = [axis for axis in axes if axis != TIME] or axes
    sides = shape.sides if shape else (1,)
    ordinary, narrow = ((1e-3, 0.1), (1e-8, 1e-4)) if len(axes) == 1 else ((0.02, 0.1), (1e-5, 3e-3))
    width = magnitude(rng, *(narrow if extreme else ordinary))
    centre = {axis: side * number(rng, 0.3, 0.45) for axis, side in zip(space, sides, strict=True)}
    first = space[0]
    if name == "peak":
        bump = sp.exp(-sum((axis - at) ** 2 for axis, at in centre.items()) / width**2)
        return Feature(f"peak {float(width):g}", bump, {axis: (at, width) for axis, at in centre.items()})
    if name == "front":
        slant = sum(number(rng, -0.3, 0.3) * axis for axis in axes if axis != first) * pick(rng, 0, 1)
        front = sp.tanh((first - centre[first] + slant) / width)
        return Feature(f"front {float(width):g}", front, {first: (centre[first], width)})
    if name in ("layer", "outflow"):
        return Feature(f"{name} {float(width):g}", sp.exp(-first / width), {first: (0, width)})
    if name == "ripple":
        most = 100 if len(axes) == 1 else 25
        waves = magnitude(rng, *((4 * most, 40 * most) if extreme else (10, most)))
        height = magnitude(rng, 1e-4, 1)
        phase = first + sum(number(rng, -0.5, 0.5) * axis for axis in axes if axis != first)
        return Feature(f"ripple {waves}", height * sp.sin(waves * phase))
    if name == "corner":  # harmonic, and singular at the notch
        x, y = (axis - sp.Rational(1, 2) for axis in space)
        power = sp.Rational(1, pick(rng, 3, 10, 30)) if extreme else sp.Rational(2, 3)
        singular = (x**2 + y**2) ** (power / 2) * sp.cos(power * sp.atan2(x - y, -x - y))
        return Feature(f"corner {power}", singular, dict.fromkeys(space, (0.5, 1e-6)))
    return Feature("smooth", sp.S.Zero)
