"""Where a network is short of units, judged by the weights of its roughest sub-networks.

This steers refinement. It is no error estimate: only the verifier makes those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.cells import Cell
from ritzdsl.runtime.patches.space import Space

TEAR = 3e-3  # patches this far apart do not solve one problem, whatever their own tails say


@dataclass(frozen=True, eq=False)
class Roughness:
    """Arrays are (patches, axes). Amplitudes are root mean squares on the patch, relative to the fields."""

    space: Space
    tail: np.ndarray  # the amplitude in the two roughest outputs
    before: np.ndarray  # in the two before those
    lean: np.ndarray  # from -1 to 1: toward which end the tail gathers
    variation: np.ndarray  # (patches,): the amplitude in all but the level
    spread: np.ndarray  # the error that a singular point in the patch sends through the whole domain
    slip: np.ndarray  # the error of a boundary layer that the patch does not see
    rounding: float  # of the largest level
    tear: float  # the root mean square jump between patches, were their faces one cut across the domain

    @staticmethod
    def of(space: Space, z: np.ndarray, sizes: np.ndarray, gaps: np.ndarray | None = None) -> "Roughness":
        """For vectors (batch, size), and their gaps (batch, surface points, components)."""
        region, reduced = space.kind.region, list(space.kind.reduced)
        shape = len(space.patches), len(region.axes)
        tail, before, lean, primal = (np.zeros(shape) for _ in range(4))
        variation = np.zeros(shape[0])
        for index, patch in enumerate(space.patches):
            basis, c = patch.basis, space.coefficients(z, index) / sizes[:, None]
            depth = np.tile(basis.depth, (len(sizes), 1))
            depth[reduced] -= 1
            depth[:, 0] = np.inf
            energy = np.mean(c**2, axis=0)
            outer = energy * (depth < 2)
            tail[index] = outer.sum(axis=0) @ basis.shares
            primal[index] = tail[index] - outer[reduced].sum(axis=0) @ basis.shares
            before[index] = (energy * (depth >= 2) * (depth < 4)).sum(axis=0) @ basis.shares
            variation[index] = energy[:, 1:].sum()
            for axis, rougher in enumerate(basis.rougher if patch.piece.whole else ()):
                pairs = np.flatnonzero((rougher >= 0) & (basis.depth < 4.6) & (basis.shares[:, axis] >= 0.5))
                first, second = c[..., pairs], c[..., rougher[pairs]]
                lean[index, axis] = np.sum(first * second) / (
                    np.linalg.norm(first) * np.linalg.norm(second) + 1e-300
                )

        share = (space.volumes / space.volumes.sum())[:, None]
        widths = np.array([patch.widths for patch in space.patches]) / region.extent
        units = np.array([patch.cell.sizes for patch in space.patches])
        # The square of the energy error; capped, since a point load or a jump has no finite energy.
        spread = 0.3 * primal.clip(0) * share * (units / widths) ** 2
        spread = np.minimum(spread, 0.03 * widths[:, : region.space].max(axis=1, initial=0, keepdims=True))
        rounding = 3e-16 * float(np.abs(z[:, space.levels] / sizes).max())
        slip, tear = np.zeros(shape), 0.0
        if gaps is not None and gaps.size:
            site = space.surface
            squares = np.nan_to_num(np.mean(gaps**2, axis=0) @ sizes**-2.0, posinf=0)
            across = np.abs(site.normals) @ region.extent
            # With no diffusion there is no layer that could excuse a condition unmet.
            counts = site.shared | (len(space.kind.derivatives[-1]) < 2)
            tear = float(np.sqrt((squares * counts * across) @ site.weights / space.volumes.sum()))
            squares = squares * ~site.shared
            squares = (squares * site.weights / site.stiffness / space.volumes.sum())[:, None]
            side = np.zeros(shape)
            np.add.at(slip, site.owners, squares * site.normals**2)
            np.add.at(side, site.owners, squares * site.normals)
            lean = np.where(
                (slip > 0.06 * tail * share) & (np.abs(side) > 0.85 * slip), side / (slip + 1e-300), lean
            )
        return Roughness(
            space,
            np.sqrt(tail),
            np.sqrt(before),
            lean,
            np.sqrt(variation),
            spread,
            np.sqrt(slip),
            rounding,
            tear,
        )

    @cached_property
    def local(self) -> np.ndarray:
        """The tails' share of the relative L2 norm."""
        return self.tail * np.sqrt(self.space.volumes / self.space.volumes.sum())[:, None]

    @cached_property
    def errors(self) -> np.ndarray:
        """What lies beyond the tail: about as much again, or far less where it decays fast."""
        beyond = self.local * np.clip(3 * self.decay, 0.05, 1.2)
        return np.sqrt(beyond**2 + (self.spread * np.clip(3 * self.decay, 0.05, 1)) ** 2 + self.slip**2)

    @cached_property
    def decay(self) -> np.ndarray:
        """What two more units would leave of the tail."""
        return np.where(self.slip > 3 * self.local, 1.0, self.tail / (self.before + 1e-300))

    @cached_property
    def peak(self) -> float:
        """The largest tail, however small its patch."""
        return float(self.tail.max(initial=0))

    @property
    def total(self) -> float:
        return float(np.nan_to_num(np.linalg.norm(self.errors), nan=np.inf))

    @cached_property
    def worst(self) -> dict[Cell, int]:
        """For each cell that is not empty, its patch with the largest error."""
        order = np.argsort(np.linalg.norm(self.errors, axis=1))
        return {self.space.patches[index].cell: int(index) for index in order}

    @property
    def centre(self) -> np.ndarray:
        """The middle of the worst patch."""
        piece = self.space.patches[int(np.linalg.norm(self.errors, axis=1).argmax())].piece
        return (piece.low + piece.high) / 2
