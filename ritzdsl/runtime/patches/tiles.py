"""A function made of tiles, each a sum of products of one-dimensional families on its own box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Domain
from ritzdsl.runtime.units import Family, Sines, family, sines

CHUNK = 4096  # points at once, so that the tables stay in cache
MOST_PARTIAL_SUMS = 2**22  # fewer points at once on a tile of many axes


@dataclass(frozen=True, eq=False)
class Tile:
    cell: np.ndarray  # (axes, 2)
    frame: np.ndarray  # (axes, 2): the box that the families span
    label: int  # the material
    c: np.ndarray  # (*units, outputs)


@dataclass(frozen=True, eq=False)
class Tiled:
    tiles: Sequence[Tile]
    families: Mapping[int, Family]  # by size
    domain: Domain | None

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], domain: Domain | None) -> "Tiled":
        """From the fields of a `PatchNetwork`."""
        shapes = arrays["sizes"][arrays["families"]]
        rows = (
            arrays["c"][start : start + shape.prod()].reshape(*shape, -1)
            for start, shape in zip(arrays["starts"], shapes, strict=True)
        )
        parts = zip(arrays["boxes"], arrays["frames"], arrays["materials"], rows, strict=True)
        families = {
            int(n): Sines(arrays["frequencies"][k, :n], arrays["phases"][k, :n], arrays["mix"][k, :n, :n])
            for k, n in enumerate(arrays["sizes"])
        }
        return Tiled([Tile(*part) for part in parts], families, domain)

    @staticmethod
    def seeded(tiles: Sequence[Tile], seed: int | None, domain: Domain | None) -> "Tiled":
        sizes = sorted({size for tile in tiles for size in tile.c.shape[:-1]})
        return Tiled(tiles, {n: family(n, None) if seed is None else sines(n, seed) for n in sizes}, domain)

    def cells(self) -> np.ndarray:
        return np.unique(self._cells, axis=0)

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        result = np.empty((len(points), len(wanted), self.tiles[0].c.shape[-1]))
        owners = self.locate(points)
        order = np.argsort(owners, kind="stable")
        edges = np.searchsorted(owners[order], np.arange(len(self.tiles) + 1))
        for index in np.flatnonzero(np.diff(edges)).tolist():
            step = int(np.clip(MOST_PARTIAL_SUMS // self.tiles[index].c[0].size, 1, CHUNK))
            for start in range(edges[index], edges[index + 1], step):
                chosen = order[start : min(start + step, edges[index + 1])]
                result[chosen] = self.on_tile(index, points[chosen], wanted)
        return result

    def on_tile(self, index: int, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        tile = self.tiles[index]
        stretch = 2 / (tile.frame[:, 1] - tile.frame[:, 0])
        local = (points - tile.frame[:, 0]) * stretch - 1
        tables = [
            self.families[size].table(local[:, axis], max(axes.count(axis) for axes in wanted))
            for axis, size in enumerate(tile.c.shape[:-1])
        ]
        result = np.empty((len(points), len(wanted), tile.c.shape[-1]))
        for column, axes in enumerate(wanted):
            factors = [table[axes.count(axis)] for axis, table in enumerate(tables)]
            values = factors[0] @ tile.c.reshape(len(tile.c), -1) if factors else tile.c
            for factor in factors[1:]:
                values = np.einsum("pk,pkr->pr", factor, values.reshape(*factor.shape, -1))
            result[:, column] = values * stretch[list(axes)].prod()
        return result

    def locate(self, points: np.ndarray) -> np.ndarray:
        """The tile that holds each point, or the nearest."""
        owners = np.zeros(len(points), int)
        if len(self.tiles) == 1:
            return owners
        labels = owners.copy()
        if self.domain and self.domain.regions:
            labels = np.asarray(self.domain.labels(points[:, : self.domain.dimension]))
        waiting = [(np.arange(len(self.tiles)), np.arange(len(points)))]
        while waiting:
            tiles, chosen = waiting.pop()
            cut = self._separate(tiles) if len(tiles) * len(chosen) > 4000 else None
            if cut is None:
                owners[chosen] = tiles[self._nearest(tiles, points[chosen], labels[chosen])]
                continue
            axis, position = cut
            below, before = self._cells[tiles, axis, 1] <= position, points[chosen, axis] < position
            waiting += [(tiles[below], chosen[before]), (tiles[~below], chosen[~before])]
        # A point on the domain's edge may have been sent to a side where there is no domain.
        frames = self._frames[owners]
        astray = ((points < frames[..., 0]) | (points > frames[..., 1])).any(axis=1) | (
            self._labels[owners] != labels
        )
        everywhere = np.arange(len(self.tiles))
        for chosen in np.array_split(np.flatnonzero(astray), 1 + astray.sum() * len(self.tiles) // 10**6):
            owners[chosen] = self._nearest(everywhere, points[chosen], labels[chosen])
        return owners

    def _separate(self, tiles: np.ndarray) -> tuple[int, float] | None:
        """The plane between cells that halves them best."""
        best: tuple[int, tuple[int, float] | None] = 0, None
        for axis in range(self._cells.shape[1]):
            low, high = self._cells[tiles[np.argsort(self._cells[tiles, axis, 0])], axis].T
            gaps = 1 + np.flatnonzero(np.maximum.accumulate(high)[:-1] <= low[1:])
            balance = np.minimum(gaps, len(tiles) - gaps)
            if len(gaps) and balance.max() > best[0]:
                best = balance.max(), (axis, low[gaps[balance.argmax()]])
        return best[1]

    def _nearest(self, tiles: np.ndarray, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if len(tiles) == 1:
            return np.zeros(len(points), int)
        frames = self._frames[tiles, None]
        distance = np.maximum(frames[..., 0] - points, points - frames[..., 1]).clip(0) @ (1 / self._extent)
        return (distance + 1e-11 * (self._labels[tiles, None] != labels)).argmin(axis=0)

    @cached_property
    def _cells(self) -> np.ndarray:
        return np.array([tile.cell for tile in self.tiles])

    @cached_property
    def _frames(self) -> np.ndarray:
        return np.array([tile.frame for tile in self.tiles])

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array([tile.label for tile in self.tiles])

    @cached_property
    def _extent(self) -> np.ndarray:
        return np.ptp(self._cells, axis=(0, 2))
