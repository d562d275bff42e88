"""The default solver's model: a parallel network whose sub-networks each live on one patch."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np

from ritzdsl.geometry import Domain
from ritzdsl.runtime.patches.forward import patch_network
from ritzdsl.runtime.patches.tiles import Tiled
from ritzdsl.runtime.units import Sines

NAMES = (
    "c",
    "starts",
    "boxes",
    "frames",
    "materials",
    "families",
    "sizes",
    "frequencies",
    "phases",
    "mix",
    "window",
)


class PatchNetwork(eqx.Module):
    """`u = sum c_k phi_k`, where each `phi_k` is a product of shallow sine networks, one for each axis."""

    kind: ClassVar[str] = "patches"

    c: Any  # (sub-networks, outputs), patch after patch
    starts: np.ndarray  # (patches,): each one's first row of `c`
    boxes: np.ndarray  # (patches, axes, 2): the cells
    frames: np.ndarray  # (patches, axes, 2): the part of its cell that each patch maps to [-1, 1]
    materials: np.ndarray  # (patches,)
    families: np.ndarray  # (patches, axes): which of the shallow networks below
    sizes: np.ndarray  # (families,)
    frequencies: np.ndarray  # (families, units), padded with zeros
    phases: np.ndarray
    mix: np.ndarray  # (families, units, units): the output layers
    window: np.ndarray  # its shape is the most units along each axis, which `jit` must know
    domain: Domain | None = eqx.field(static=True)

    @staticmethod
    def of(function: Tiled) -> "PatchNetwork":
        tiles, sizes = function.tiles, sorted(function.families)
        frequencies, phases = np.zeros((2, len(sizes), sizes[-1]))
        mix = np.zeros((len(sizes), sizes[-1], sizes[-1]))
        for index, n in enumerate(sizes):
            units = function.families[n]
            assert isinstance(units, Sines)
            frequencies[index, :n], phases[index, :n], mix[index, :n, :n] = (
                units.frequencies,
                units.phases,
                units.mix,
            )
        shapes = np.array([tile.c.shape[:-1] for tile in tiles])
        return PatchNetwork(
            c=np.concatenate([tile.c.reshape(-1, tile.c.shape[-1]) for tile in tiles]),
            starts=np.cumsum([0, *shapes.prod(axis=1)[:-1]]),
            boxes=np.array([tile.cell for tile in tiles]),
            frames=np.array([tile.frame for tile in tiles]),
            materials=np.array([tile.label for tile in tiles]),
            families=np.searchsorted(sizes, shapes),
            sizes=np.array(sizes),
            frequencies=frequencies,
            phases=phases,
            mix=mix,
            window=np.zeros(shapes.max(axis=0), np.int8),
            domain=function.domain,
        )

    def __call__(self, point: jax.Array) -> jax.Array:
        domain = self.domain
        material = domain.labels(point[: domain.dimension]) if domain and domain.regions else 0
        return patch_network({name: getattr(self, name) for name in NAMES}, point, material)

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        return Tiled.from_arrays(self.arrays(), self.domain).derivatives(points, wanted)

    def cells(self) -> np.ndarray:
        return np.unique(self.boxes, axis=0)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(getattr(self, name)) for name in NAMES}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], domain: Domain | None) -> Self:
        return cls(**{name: arrays[name] for name in NAMES}, domain=domain)

    def standalone(self) -> str:
        return inspect.getsource(patch_network) + "\n\nnetwork = patch_network\n"
