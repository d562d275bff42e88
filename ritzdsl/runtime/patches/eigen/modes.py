"""The lowest eigenvalues and their modes.

A few more pairs are carried than were asked for. Each is resolved just well enough to be sure that it lies
higher, so that none is skipped, and the rest of a repeated eigenvalue is resolved in full.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Value
from ritzdsl.runtime.patches.cells import Cell, split_at
from ritzdsl.runtime.patches.comparison import remainder
from ritzdsl.runtime.patches.eigen.pencil import Outlook, Pencil, Spectrum
from ritzdsl.runtime.patches.eigen.shapes import ModeShapes
from ritzdsl.runtime.patches.method import Method, OutOfTime, values_on
from ritzdsl.runtime.patches.operator import State
from ritzdsl.runtime.patches.refinement import Refiner
from ritzdsl.runtime.patches.roughness import Roughness
from ritzdsl.runtime.patches.steady import Solved, Steady
from ritzdsl.runtime.patches.stops import Stop
from ritzdsl.runtime.verdict import Evidence

SPARE_MODES = 4
ZERO = 1e-9  # of the spectrum's spread: an eigenvalue under this, and lost in its error, is zero


@dataclass(frozen=True)
class Found(Solved):
    spectrum: Spectrum
    levels: np.ndarray  # of the modes in `z`


class Modes(Steady):
    def __init__(self, method: Method, refiner: Refiner) -> None:
        super().__init__(method, refiner)
        self.count, self.tolerance = self.system.modes, self.run.tolerance or DEFAULT_TOLERANCE
        # The real and imaginary parts of a complex field hold each mode twice: as it is, and times i.
        self.copies = 2 if all(field.columns[0].startswith("re(") for field in self.system.fields) else 1
        self.carried = self.copies * (self.count + SPARE_MODES)
        self.outlook: Outlook | None = None
        self.final: Stop | None = None
        while sum(math.prod(cell.sizes) for cell in self.cells) < 3 ** len(self.region.axes) * self.count:
            self.cells = [part for cell in self.cells for part in _halves(cell)]

    def fit(self, aim: float) -> None:
        if self.final:
            raise self.final
        super().fit(aim)

    def solve(self, method: Method, cells: list[Cell], accuracy: float, earlier: Solved | None) -> Found:
        discrete, accuracy = method(cells), max(accuracy, 1e-14)
        space, pencil = discrete.space, Pencil(discrete)
        outlook = self.outlook = self.outlook or pencil.outlook
        block = np.random.default_rng([self.run.seed, method is self.method]).normal(
            size=(self.carried, space.size)
        )
        block[:, space.weights :] = 0
        if not outlook.bounded:
            shift = -1e-5 * outlook.stiffest
        elif not isinstance(earlier, Found):
            shift = outlook.least - outlook.stiffest
        elif method is self.method:
            shift = earlier.spectrum.shift
            block[: self.count] = method.fitted(space, values_on(space, earlier.function))
        else:
            shift = min(earlier.spectrum.shift, pencil.outlook.least)

        def error(spectrum: Spectrum) -> float:
            return float((spectrum.residuals * self._importance(spectrum, accuracy)).max())

        spectrum = pencil.lowest(outlook, shift, block, lambda found: error(found) / accuracy)
        if spectrum is None or len(spectrum.levels) < self.copies * self.count:
            self.latest = self.latest or Solved.of(
                discrete, np.zeros((self.count, space.size)), np.inf, np.ones(space.kind.components)
            )
            raise Stop("too few" if spectrum else "no root")

        shapes = ModeShapes(space, self.copies == 2)
        levels, z = shapes.tidied(
            spectrum.levels, spectrum.vectors, (1e-10 + 100 * accuracy) * spectrum.spread
        )
        levels, z = levels[: self.count], z[: self.count]
        space.scalars(z)[:, 0] = outlook.sense * levels.real
        sizes = pencil.sizes(spectrum.scales, z, negligible=min(self.tolerance, 1e-4))

        # Roughness is a mean over the vectors, and the worst mode is to count.
        share = self._importance(spectrum, 100 * accuracy) * math.sqrt(len(spectrum.levels) / self.copies)
        all_modes = shapes.unit(spectrum.vectors) * share[:, None]
        space.scalars(all_modes)[:, 0] = outlook.sense * spectrum.levels.real
        gaps = discrete.gaps(State(space, all_modes[None]))
        roughness, sound = Roughness.of(space, all_modes, sizes, gaps), bool(np.isfinite(gaps).all())
        return Found(
            discrete, z, error(spectrum), sizes, space.function(z), roughness, sound, spectrum, levels
        )

    def _importance(self, spectrum: Spectrum, accuracy: float) -> np.ndarray:
        """1 for the pairs that are asked for. A spare one needs an error well under its distance."""
        levels = spectrum.levels.real
        gaps = (levels - levels[: self.copies * self.count][-1]) / spectrum.spread
        return accuracy / np.maximum(0.01 * gaps, accuracy)

    def verify(self, accuracy: float) -> Evidence:
        ours = self.latest
        assert isinstance(ours, Found) and self.outlook
        names = [f"{self.system.unknowns[0].name}[{k + 1}]" for k in range(self.count)]
        found = dict(zip(names, (self.outlook.sense * ours.levels.real).tolist(), strict=True))
        try:
            theirs = self.reference(accuracy)
        except OutOfTime:
            values = {name: Value(x) for name, x in found.items()}
            return Evidence(unknowns=self.outlook.sense * ours.levels.real, values=values)
        assert isinstance(theirs, Found)
        return self._compared(ours, theirs, found)

    def _compared(self, ours: Found, theirs: Found, found: dict[str, float]) -> Evidence:
        assert self.outlook
        space, spread, sense = theirs.discrete.space, theirs.spectrum.spread, self.outlook.sense
        tolerance = self.tolerance
        shapes, values = ModeShapes(space, self.copies == 2), values_on(space, ours.function)
        values = values.reshape(len(values), self.count, -1).swapaxes(0, 1)
        moved = np.abs(ours.levels - theirs.levels)

        # Eigenvalues that the two solutions cannot tell apart share their modes.
        z = np.empty_like(theirs.z)
        for k, level in enumerate(theirs.levels):
            blur = 30 * moved[np.abs(theirs.levels - level) < tolerance * spread].max()
            reach = min(blur, tolerance * spread) + 1e-10 * spread + 1e-13 * abs(level)
            distances = np.abs(theirs.spectrum.levels.real - level.real)
            z[k] = shapes.nearest(values[k], theirs.spectrum.vectors[distances <= reach + distances.min()])
        space.scalars(z)[:, 0] = sense * theirs.levels.real
        theirs = replace(theirs, z=z, function=space.function(z))
        evidence = self.evidence(ours, theirs, values - shapes.values(z))

        name, factor = self.system.unknowns[0].name, remainder(ours.roughness.total, theirs.roughness.total)
        unreal = np.abs(ours.levels.imag)
        errors = factor * moved + unreal + 1e-13 * (spread + np.abs(ours.levels))
        zero = np.abs(theirs.levels) < np.minimum(10 * errors, ZERO * spread)
        if (unreal > 100 * moved + tolerance * np.abs(ours.levels) + ZERO * spread).any():
            self.final = Stop("complex", field=name)
        return replace(
            evidence,
            values={
                key: Value(x, float(error)) for (key, x), error in zip(found.items(), errors, strict=True)
            },
            sizes=dict.fromkeys(compress(found, zero), spread),
            unknowns=sense * ours.levels.real,
            reference_unknowns=sense * theirs.levels.real,
            doubt=self.final.diagnosis(name) if self.final else evidence.doubt,
        )


def _halves(cell: Cell) -> list[Cell]:
    axis = int(cell.widths.argmax())
    return split_at(cell, [(axis, (cell.low[axis] + cell.high[axis]) / 2)])
