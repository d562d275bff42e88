"""One way of making a problem finite: a formulation, on sine networks or on the verifier's polynomials."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ritzdsl.runtime.model import Evaluable
from ritzdsl.runtime.outcome import Run
from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.couplings import Ledger
from ritzdsl.runtime.patches.discrete import Discrete, Unsuited
from ritzdsl.runtime.patches.galerkin import Galerkin, Structure
from ritzdsl.runtime.patches.least_squares import LeastSquares, continuous
from ritzdsl.runtime.patches.operator import Operator
from ritzdsl.runtime.patches.ritz import Ritz
from ritzdsl.runtime.patches.space import Space, Spaces
from ritzdsl.runtime.patches.tiles import Tiled

# Gauss points beyond the units. An energy is right only if its integrals are; the strong forms need no more
# than enough points to see every function.
SPARE_POINTS = {"galerkin": 2, "residual": 3, "ritz": 6}


class OutOfTime(Exception):
    pass


class Method:
    def __init__(self, operator: Operator, objective: str, seed: int | None, run: Run) -> None:
        self.operator, self.objective, self.run = operator, objective, run
        self.ledger = Ledger(operator, objective == "residual")
        self.structure = None if objective == "residual" else Structure.of(operator)
        by_parts = self.structure and any(equation.source for equation in operator.system.equations)
        self.spaces = Spaces(
            region=operator.region,
            seed=seed,
            derivatives=operator.derivatives,
            components=operator.components,
            reduced=self.structure.reduced if self.structure else (),
            traces=len(self.structure.shared if self.structure else continuous(operator)),
            scalars=self.ledger.size,
            spare_points=SPARE_POINTS["ritz" if by_parts else objective],
            tick=self.tick,
        )
        self.patient = False  # set while there is no result at all to fall back on

    def tick(self) -> None:
        if self.run.remaining <= 0 and not self.patient:
            raise OutOfTime

    def __call__(self, cells: Sequence[Cell]) -> Discrete:
        space = self.spaces(cells)
        if self.structure is None:
            return LeastSquares(self.ledger, space)
        return (Ritz if self.objective == "ritz" else Galerkin)(self.ledger, space, self.structure)

    @cached_property
    def verifier(self) -> "Method":
        """Polynomials, and Galerkin's method on the strong form wherever it applies."""
        try:
            return Method(self.operator, "galerkin", None, self.run)
        except Unsuited:
            return self.by_least_squares(None)

    def by_least_squares(self, seed: int | None) -> "Method":
        return Method(self.operator, "residual", seed, self.run)

    def fitted(self, space: Space, values: np.ndarray, scalars: np.ndarray | float = 0.0) -> np.ndarray:
        """Vectors (batch, size) for values (interior points, batch * components), with traces to match."""
        z = np.zeros((values.shape[1] // self.operator.components, space.size))
        for block in space.interior.blocks:
            weights = space.coefficients(z, block.patch)
            weights[...] = space.patches[block.patch].project(values[block.points]).reshape(weights.shape)
            weights[:, list(space.kind.reduced), space.patches[block.patch].basis.smooth :] = 0
        if self.structure and self.structure.shared and space.faces:
            site, shared = space.surface, self.structure.shared
            component, column = [j for j, _ in shared], [self.operator.column[axes] for _, axes in shared]
            first = np.flatnonzero(site.shared & (site.side > 0))
            jets = space.jets(site, z)[:, first[np.argsort(site.trace[first])]]
            space.traces(z)[...] = space.on_faces.fitted(jets[..., component, column])
        space.scalars(z)[...] = scalars
        return z


def values_on(space: Space, function: Evaluable) -> np.ndarray:
    """(interior points, outputs) of a function of the patches' axes."""
    site = space.interior
    if not isinstance(function, Tiled):
        return function.derivatives(site.points, [()])[:, 0]
    tiles = {(tile.cell.tobytes(), tile.label): index for index, tile in enumerate(function.tiles)}
    values, elsewhere = (
        np.empty((len(site.points), function.tiles[0].c.shape[-1])),
        np.ones(len(site.points), bool),
    )
    for block in site.blocks:
        patch = space.patches[block.patch]
        index = tiles.get((np.array([patch.cell.low, patch.cell.high]).T.tobytes(), patch.piece.label))
        if index is not None:
            values[block.points], elsewhere[block.points] = (
                function.on_tile(index, site.points[block.points], [()])[:, 0],
                False,
            )
    if elsewhere.any():
        values[elsewhere] = function.derivatives(site.points[elsewhere], [()])[:, 0]
    return values
