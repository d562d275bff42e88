"""The sizes of a problem's lengths, fields and equations. A problem of ordinary size is left as it is."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.runtime.dense.network import Frame
from ritzdsl.runtime.dense.sample import Sample
from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.system import Jet, Laplacian, Slot, System

# What counts as ordinary.
LENGTHS, FIELDS, COEFFICIENTS = (0.1, 10.0), (0.02, 30.0), (0.01, 1000.0)

_PROBES = 256


@dataclass(frozen=True, eq=False)
class Scales:
    frame: Frame
    row_weights: tuple[np.ndarray, ...]  # of each equation, then of each condition
    energy_unit: float
    stiffness: Mapping[int, np.ndarray]  # by order: each component's largest coefficient in its own equation
    changes_problem: bool  # whether anything at all is rescaled


def _axes(slot: Slot) -> list[int]:
    return [0, 0] if isinstance(slot, Laplacian) else list(slot.axes)


def slot_units(frame: Frame, slots: Sequence[Slot]) -> np.ndarray:
    return np.array(
        [frame.size[slot.component] / np.prod(np.array(frame.unit)[_axes(slot)]) for slot in slots]
    )


def _ordinary(values: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    return (band[0] <= values) & (values <= band[1])


class _Row(NamedTuple):
    """Typical magnitudes of one row near the starting state."""

    test: int | None  # None for a condition
    misfit: float
    mean: float
    slopes: np.ndarray  # by slot, with the sign of their mean
    wavenumbers: np.ndarray  # of the misfit, by axis


class _Probe:
    """A system's rows at a few points of the sample."""

    def __init__(self, system: System, sample: Sample) -> None:
        functions = [one.residual for one in system.equations] + [one.residual for one in system.conditions]
        values = [Jet(component) for component in range(system.component_count)]
        self.system, self.slots = system, tuple(dict.fromkeys((*values, *system.slots(functions))))
        self.kernel = Kernel(system, functions, self.slots, chunk=_PROBES)
        self.places = [sample.interior] * len(system.equations) + [
            sample.on(c.where) for c in system.conditions
        ]
        self.extents = np.diff(system.bounds)[:, 0]
        self.orders = np.array([len(_axes(slot)) for slot in self.slots])
        self.owners = np.array([slot.component for slot in self.slots])
        self.scalars = np.array([one.guess for one in system.unknowns] + [0.0] * len(system.functionals))

    def gains(self, row: _Row, wavenumbers: np.ndarray) -> np.ndarray:
        """How much the row changes for each component's unit wave."""
        factors = [np.prod(wavenumbers[_axes(slot)]) for slot in self.slots]
        return np.bincount(self.owners, np.abs(row.slopes) * factors)

    def rows(self, levels: np.ndarray) -> list[_Row]:
        state = np.append(levels, np.zeros(len(self.slots) - len(levels)))
        tests = [one.tests for one in self.system.equations] + [None] * len(self.system.conditions)
        return [row for k, own in enumerate(tests) for row in self._block(k, own, state)]

    def _block(self, number: int, tests: tuple[int, ...] | None, state: np.ndarray) -> list[_Row]:
        place, rows = self.places[number], self.kernel.rows[number]
        count = rows.stop - rows.start
        if not len(place):
            return [_Row(None, 0.0, 0.0, np.zeros(len(self.slots)), np.pi / self.extents)] * count
        at: Measure = place[np.random.default_rng(0).permutation(len(place))[:_PROBES]]

        def evaluate(points: np.ndarray, jets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, slopes = self.kernel(
                points, jets, 0.0 if at.normals is None else at.normals, self.scalars
            )
            finite = np.nan_to_num(values[:, rows], posinf=0, neginf=0)
            return finite, np.nan_to_num(slopes[:, rows, : len(self.slots)], posinf=0, neginf=0)

        def typical(array: np.ndarray) -> np.ndarray:
            return np.sqrt(np.mean(array**2, axis=0))

        values, slopes = evaluate(at.points, state)
        # A nonlinear row may lose its leading terms at the starting state; a stirred one shows them.
        stirred = evaluate(at.points, state + [0.7 / np.prod(self.extents[_axes(s)]) for s in self.slots])[1]
        leading = [((typical(one) > 0) * (1 + self.orders)).max(axis=1) for one in (slopes, stirred)]
        slopes = np.where((leading[1] > leading[0])[:, None], stirred, slopes)
        wavenumbers = np.tile(np.pi / self.extents, (count, 1))
        for axis, step in enumerate(1e-4 * self.extents if tests and len(self.extents) <= 4 else ()):
            change = evaluate(at.points + step * np.eye(len(self.extents))[axis], state)[0] - values
            found = np.abs(change).mean(axis=0) / step / np.maximum(np.abs(values).mean(axis=0), 1e-300)
            wavenumbers[:, axis] = np.clip(found, wavenumbers[:, axis], 30 * wavenumbers[:, axis])
        signed = np.copysign(typical(slopes), slopes.mean(axis=0))
        found = zip(
            tests or [None] * count, typical(values), values.mean(axis=0), signed, wavenumbers, strict=True
        )
        return [_Row(*row) for row in found]


def _levels(system: System, probe: _Probe, rows: list[_Row], sample: Sample) -> np.ndarray:
    """Each component's rough mean: that of its guess, or else of the values that conditions give it."""
    levels = np.zeros(system.component_count)
    for component in range(len(levels)):
        given = [
            -row.mean / row.slopes[component]
            for row in rows
            if row.test is None and np.flatnonzero(row.slopes).tolist() == [component]
        ]
        if component in system.guesses:
            guess = Kernel(system, [system.guesses[component]], probe.slots)
            given = guess(sample.interior.points[:_PROBES], 0.0)[0].ravel().tolist()
        levels[component] = np.mean(given) if len(given) else 0.0
    return np.where(np.abs(levels) > FIELDS[1], levels, 0.0)


def _sizes(probe: _Probe, rows: list[_Row], count: int) -> np.ndarray:
    """The size that the data drive each component to; with no data, the size that balances its rows."""
    sizes = np.zeros(count)
    gains = [probe.gains(row, row.wavenumbers) for row in rows]
    for row, gain in zip(rows, gains, strict=True):
        component = int(gain.argmax()) if row.test is None else row.test
        if gain[component] > 0:
            sizes[component] = max(sizes[component], row.misfit / gain[component])
    for component in np.flatnonzero(sizes == 0).tolist():
        balances = [g @ sizes / g[component] for g in gains if g[component] > 0 and g @ sizes > 0]
        sizes[component] = min(balances, default=1.0)
    return sizes


def _input_frame(system: System) -> Frame:
    """Maps to [0, 1] each axis that is long, short or far from the origin. Only a box is stretched."""
    (low, high), space, domain = system.bounds.T, system.dimension, system.domain
    extents = high - low
    keep = _ordinary(extents, LENGTHS) & (np.maximum(-low, high) <= LENGTHS[1])
    keep[:space] = keep[:space].all()
    if domain and not domain.is_box:
        extents[:space] = extents[:space].max()
    reads = {k: field.axes for field in system.fields for k in field.components}
    return dataclasses.replace(
        Frame.plain(system.bounds, space, system.component_count),
        origin=tuple(np.where(keep, 0.0, low).tolist()),
        unit=tuple(np.where(keep, 1.0, extents).tolist()),
        reads=tuple(
            tuple(reads[k] is None or a in (reads[k] or ()) for a in range(len(low))) for k in sorted(reads)
        ),
        periodic=tuple(domain.periodic) if domain else (),
        unknown_count=len(system.unknowns),
    )


def measure_scales(system: System, sample: Sample) -> Scales:
    probe, count = _Probe(system, sample), system.component_count
    rows = probe.rows(np.zeros(count))
    levels = _levels(system, probe, rows, sample)
    rows = probe.rows(levels) if levels.any() else rows
    sizes = _sizes(probe, rows, count)
    sizes = np.ones(count) if _ordinary(sizes, FIELDS).all() else sizes
    frame = dataclasses.replace(
        _input_frame(system), offset=tuple(levels.tolist()), size=tuple(sizes.tolist())
    )

    magnitudes = np.array([probe.gains(row, np.pi / probe.extents) @ sizes for row in rows])
    magnitudes = np.where(magnitudes > 0, magnitudes, sizes[0])
    # Where one factor serves all rows, it changes the objective's value and not its minimiser.
    common = (
        set(frame.unit) == {1.0}
        and np.ptp(sizes) == 0
        and _ordinary(magnitudes / sizes[0], COEFFICIENTS).all()
    )
    weights = np.full(len(rows), 1 / sizes[0]) if common else 1 / magnitudes
    tested = [
        (row, row.test, size) for row, size in zip(rows, magnitudes, strict=True) if row.test is not None
    ]
    energy = sample.interior.weights.sum() * max(size * sizes[test] for _, test, size in tested) / np.pi**2
    stiffness = {order: np.zeros(count) for order in (2, 4)}
    for row, test, _ in tested:
        for order, largest in stiffness.items():
            largest[test] = np.abs(row.slopes)[(probe.orders == order) & (probe.owners == test)].max(
                initial=0
            )
    return Scales(
        frame,
        tuple(weights[block] for block in probe.kernel.rows),
        float(sizes[0] ** 2 if common else energy),
        stiffness,
        changes_problem=not common or sizes[0] != 1 or bool(levels.any()) or any(frame.origin),
    )
