"""Peaks of the data that random points would miss, and the residual around them.

A peak is narrow, but the argument of the function that makes it is smooth and can be climbed from anywhere,
in time linear in the dimension. Subdividing the domain, as in few dimensions, would take exponential time.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np

from ritzdsl.geometry import Part
from ritzdsl.runtime.highdim.assembly import Assembly, Row
from ritzdsl.runtime.highdim.cloud import Cloud
from ritzdsl.runtime.highdim.sampling import Batch, Where, residual_functions, revolved, round_axes
from ritzdsl.runtime.interpreter import Program, Step
from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.system import Coordinate, Pointwise, System

MOST_PEAKS = 12
REACHES = 2.5 ** -np.arange(1.0, 17.0)  # of the boxes around a peak, as shares of each axis
POINTS = 32  # in each box
STANDS_OUT = 1e3

Height = Callable[[np.ndarray], np.ndarray]


def _near_zero(argument: np.ndarray) -> np.ndarray:
    return -np.abs(argument)


# What makes the argument of each function extreme enough to hide something.
GOALS: dict[str, Height] = {
    **dict.fromkeys(("exp", "expm1"), np.positive),
    **dict.fromkeys(
        ("div", "tanh", "cosh", "erf", "erfc", "sign", "lt", "le", "gt", "ge", "max", "min"), _near_zero
    ),
}


@lru_cache(maxsize=1)
def peaks(system: System) -> dict[Where, np.ndarray]:
    """(peaks, axes) for the interior and for each place that has a condition."""
    found: dict[Where, list[np.ndarray]] = {}
    for where, function in residual_functions(system):
        point = system.bounds @ [0.53, 0.47]
        for height in _heights(system, function):
            # Each climb starts where the last ended, so separate factors find their joint peak.
            point = climb(height, point, system.bounds, reach=0.6)
            found.setdefault(where, []).append(point)
    return {where: np.unique(points[-MOST_PEAKS:], axis=0) for where, points in found.items()}


def hidden_misfit(
    assembly: Assembly, function: Evaluable, rng: np.random.Generator
) -> tuple[float, list[Row]]:
    """The most that a box around any peak adds to the misfit, and that peak's rows."""
    system, worst, rows = assembly.system, 0.0, []
    for where, points in peaks(system).items():
        for peak in points:
            batch, kept = _around(system, where, peak, rng)
            if not kept.any():
                continue
            near, squares = assembly.rows(function, [batch]), np.zeros(kept.shape)
            squares[kept] = np.nan_to_num(sum(row.residual**2 for row in near), posinf=0.0)
            typical = np.quantile(squares, 0.9, axis=1)
            # What stands out of its surroundings may be a sheet, which is thin in one direction only.
            thin = np.where(typical > STANDS_OUT**2 * typical[:2].max(), 1, len(peak) - (where is not None))
            if (share := np.sqrt(squares.mean(axis=1) * (2 * REACHES) ** thin).max()) > worst:
                worst, rows = float(share), near
    return worst, rows


def _around(
    system: System, where: Where, peak: np.ndarray, rng: np.random.Generator
) -> tuple[Batch, np.ndarray]:
    """Points in nested boxes around a peak, moved to `where`; and which, (boxes, POINTS), lie there."""
    bounds, domain, space = system.bounds, system.domain, system.dimension
    steps = np.repeat(REACHES, POINTS)[:, None] * rng.uniform(-1, 1, (len(REACHES) * POINTS, len(peak)))
    points, normals = peak + steps * np.ptp(bounds, axis=1), np.zeros((len(steps), space))
    kept, centre = np.ones(len(points), dtype=bool), bounds[:space].mean(axis=1)
    if isinstance(where, str):
        points[:, space] = bounds[space, int(where == "last")]
    elif isinstance(where, Part) and domain is not None:
        if domain.is_box:
            axes, sides = np.divmod(np.arange(len(points)) % (2 * space), 2)
            points[np.arange(len(points)), axes] = bounds[axes, sides]
            normals[np.arange(len(points)), axes] = 2.0 * sides - 1
        elif (semi_axes := round_axes(system)) is not None:
            directions = _unit((points[:, :space] - centre) / semi_axes)
            points[:, :space], normals = centre + semi_axes * directions, _unit(directions / semi_axes)
        kept = normals.any(axis=1) & where.selects(domain, points[:, :space], normals)
    kept &= ((bounds[space:, 0] <= points[:, space:]) & (points[:, space:] <= bounds[space:, 1])).all(axis=1)
    if domain is not None:
        kept &= domain.contains(points[:, :space])
    weights = revolved(system, points[kept])
    return Batch(where, Cloud(points[kept], bounds), normals[kept], weights, weights), kept.reshape(
        -1, POINTS
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _heights(system: System, function: Pointwise) -> Iterator[Height]:
    """For each elementary function of the coordinates alone that can make a peak, what rises towards it."""
    if not any(isinstance(meaning, Coordinate) for meaning in system.meanings(function)):
        return
    program = Program(system, function)
    axes = {k: m.axis for k, m in enumerate(program.meanings) if isinstance(m, Coordinate)}
    needs: dict[int, dict[int, Step]] = {place: {} for place in (*axes, *program.constants)}
    varying = set(axes)

    def height(steps: list[Step], places: tuple[int, ...], goal: Height, points: np.ndarray) -> np.ndarray:
        values = {
            k: points.T[: system.dimension] if axis is None else points[:, axis] for k, axis in axes.items()
        }
        values |= program.constants
        for step in steps:
            values.update(zip(step.outputs, step.run(*(values[k] for k in step.inputs)), strict=True))
        argument = np.asarray(values[places[0]], dtype=float) - sum(values[k] for k in places[1:])
        return np.nan_to_num(goal(argument).reshape(-1, len(points)).sum(axis=0), nan=-np.inf)

    for number, step in enumerate(program.steps):
        goal, places = GOALS.get(step.name), step.inputs[1:] if step.name == "div" else step.inputs
        if step.name in ("pow", "integer_pow"):
            power = step.params["y"] if step.params else np.max(program.constants.get(step.inputs[1], 1))
            goal, places = _near_zero if power < 0 else np.abs if power > 12 else None, step.inputs[:1]
        if goal and varying.intersection(places) and needs.keys() >= set(places):
            earlier = sorted({k: s for place in places for k, s in needs[place].items()}.items())
            yield partial(height, [s for _, s in earlier], places, goal)
        if needs.keys() >= set(step.inputs):
            own = {k: s for place in step.inputs for k, s in needs[place].items()} | {number: step}
            needs |= dict.fromkeys(step.outputs, own)
            varying.update(step.outputs if varying.intersection(step.inputs) else ())


def climb(height: Height, point: np.ndarray, bounds: np.ndarray, reach: float) -> np.ndarray:
    """Ever finer searches along every axis. An axis that the height does not depend on stays as it is."""
    offsets, every = (
        np.array([0.0, *(sign * k / 8 for k in range(1, 9) for sign in (1, -1))]),
        np.arange(len(point)),
    )
    with np.errstate(all="ignore"):
        for stride in reach * 3.0 ** -np.arange(14):
            lines = np.tile(point, (len(point), len(offsets), 1))
            lines[every, :, every] += stride * np.outer(np.ptp(bounds, axis=1), offsets)
            lines = np.clip(lines, *bounds.T)
            best = lines[every, height(lines.reshape(-1, len(point))).reshape(len(point), -1).argmax(axis=1)]
            # Moves along different axes may overshoot together, so parts of the joint move are tried too.
            moves = np.vstack([best, point + np.linspace(0, 1, 33)[:, None] * (best[every, every] - point)])
            point = moves[height(moves).argmax()]
    return point
