"""Coefficients with a narrow peak in a field's value, such as a latent heat.

Where the peak lies in space and time is not known before solving, so the audit cannot find it. A solution
that passes through it between two points looks smooth, and meets its equations at every point tried.
"""

from collections.abc import Iterator
from itertools import product

import jax
import numpy as np

from ritzdsl.runtime.audit import Feature
from ritzdsl.runtime.interpreter import Program, Step
from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.system import Jet, System

LEVELS = 2**17  # across the field's range: a narrower peak can be missed
SEEN = 12  # the values that any cell is taken to have tried
MOST_FEATURES = 8
_POLYNOMIAL = {"add", "sub", "mul", "neg", "square", "convert_element_type"}


class Thresholds:
    def __init__(self, system: System) -> None:
        self._system = system
        programs = [Program(system, equation.residual) for equation in system.equations]
        self._coefficients = [
            (meaning.component, program, place, steps)
            for program in programs
            for place, meaning in enumerate(program.meanings)
            if isinstance(meaning, Jet) and not meaning.axes and not meaning.at
            if any(map(_can_peak, steps := _following(program, place)))
        ]

    def overlooked(self, function: Evaluable) -> list[Feature]:
        """Boxes where the function crosses a peak, inside cells too large to have seen it."""
        if not self._coefficients:
            return []
        cells = np.array(function.cells())
        points, values = self._sampled(function, cells)
        found: list[Feature] = []
        for component, program, place, steps in self._coefficients:
            field = values[..., component]
            known = np.isfinite(field).any(axis=1)
            if not known.any():
                continue
            low, high = np.nanmin(field[known], axis=1), np.nanmax(field[known], axis=1)
            levels = np.linspace(low.min(), high.max(), LEVELS)
            spans = np.searchsorted(levels, [low, high]).T
            for curve in _curves(program, place, steps, levels):
                for index, peak, share in _hidden_peaks(curve, spans):
                    cell = np.flatnonzero(known)[index]
                    ends = points[cell, [np.nanargmin(field[cell]), np.nanargmax(field[cell])]]
                    centre = _crossing(function, component, ends, levels[peak])
                    reach = share * np.ptp(cells[cell], axis=1)
                    found.append(Feature(*np.clip([centre - reach, centre + reach], *cells[cell].T)))
                    if len(found) == MOST_FEATURES:
                        return found
        return found

    def _sampled(self, function: Evaluable, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points in each cell, and the outputs there: not a number outside the domain."""
        count, domain = cells.shape[1], self._system.domain
        shares = np.vstack(
            [[*product((1e-9, 1 - 1e-9), repeat=count)], np.random.default_rng(0).random((24, count))]
        )
        points = cells[:, None, :, 0] + shares * np.ptp(cells, axis=2)[:, None]
        flat = points.reshape(-1, count)
        values = np.array(function.derivatives(flat, [()])[:, 0])
        if domain and not domain.is_box:
            values[~domain.contains(flat[:, : domain.dimension])] = np.nan
        return points, values.reshape(*points.shape[:2], -1)


def _following(program: Program, place: int) -> list[Step]:
    """The steps that need no argument but this one."""
    known, steps = {place, *program.constants}, []
    for step in program.steps:
        if known.issuperset(step.inputs):
            known.update(step.outputs)
            steps.append(step)
    return steps


def _can_peak(step: Step) -> bool:
    return step.name not in _POLYNOMIAL and not (step.name == "integer_pow" and step.params["y"] > 0)


def _curves(program: Program, place: int, steps: list[Step], levels: np.ndarray) -> Iterator[np.ndarray]:
    """Each function of the field alone that the rest of the residual uses."""
    values = program.constants | {place: levels}
    with np.errstate(all="ignore"), jax.enable_x64(True):
        for step in steps:
            values.update(zip(step.outputs, step.run(*(values[k] for k in step.inputs)), strict=True))
    later = [step.inputs for step in program.steps if not values.keys() >= {*step.outputs}]
    for used in sorted({*program.results}.union(*later) & values.keys() - {place}):
        if values[used].shape == levels.shape:
            yield np.nan_to_num(values[used].astype(float), posinf=0, neginf=0)


def _hidden_peaks(curve: np.ndarray, spans: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Each span in which a few samples miss much of the curve's rise and fall.

    With it come the index of the peak, and the share of the span that the peak takes.
    """
    rise = np.concatenate([[0], np.cumsum(np.abs(np.diff(curve)))])
    tried = np.linspace(spans[:, 0], spans[:, 1], SEEN, axis=1).round().astype(int)
    whole, seen = rise[spans[:, 1]] - rise[spans[:, 0]], np.abs(np.diff(curve[tried])).sum(axis=1)
    for index in np.flatnonzero(whole - 2 * seen > 1e-6 * np.abs(curve).max()):
        inside = np.arange(spans[index, 0], spans[index, 1] + 1)
        missed = np.abs(curve[inside] - np.interp(inside, tried[index], curve[tried[index]]))
        yield int(index), inside[missed.argmax()], np.mean(missed > missed.max() / 2)


def _crossing(function: Evaluable, component: int, ends: np.ndarray, level: float) -> np.ndarray:
    """A point between the two ends, of which the first is below the level, where the component has it."""
    for _ in range(4):
        points = np.linspace(ends[0], ends[1], 33)
        above = function.derivatives(points, [()])[1:-1, 0, component] > level
        first = np.append(above, True).argmax()
        ends = points[first : first + 2]
    return ends.mean(axis=0)
