"""Modes as users get them: of unit L2 norm, with a fixed sign, and orthogonal where an eigenvalue repeats."""

from functools import cached_property

import numpy as np

from ritzdsl.runtime.patches.space import Space


class ModeShapes:
    def __init__(self, space: Space, is_complex: bool) -> None:
        self.space, self.is_complex, self.site = space, is_complex, space.interior

    @cached_property
    def _roots(self) -> np.ndarray:
        """(points, components): the square roots of the norm's weights. A pressure has none."""
        kind, weights = self.space.kind, self.site.weights
        return np.outer(np.sqrt(weights), [j not in kind.reduced for j in range(kind.components)])

    @cached_property
    def _probe(self) -> np.ndarray:
        """A positive function with no symmetry, which no low mode is orthogonal to."""
        region, components = self.space.kind.region, np.arange(self.space.kind.components)
        local = (self.site.points - region.bounds[:, 0]) / region.extent
        slopes = np.array([2.3, 1.7, 1.3])[: len(region.axes)]
        shares = 0.7**components * (components % 2 == 0 if self.is_complex else 1)
        return (self._roots * np.outer(1 / (1 + local @ slopes) ** 2, shares)).ravel()

    def values(self, z: np.ndarray) -> np.ndarray:
        """(modes, points, components)."""
        return self.space.jets(self.site, z)[..., 0]

    def _samples(self, z: np.ndarray) -> np.ndarray:
        """Rows whose products are the modes' inner products."""
        return (self.values(z) * self._roots).reshape(len(z), -1)

    def unit(self, z: np.ndarray) -> np.ndarray:
        return z / np.linalg.norm(self._samples(z), axis=1, keepdims=True)

    def nearest(self, values: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The unit vector in the span of z that is nearest to the values (points, components)."""
        mix = np.linalg.lstsq(self._samples(z).T, (values * self._roots).ravel())[0]
        return self.unit(mix[None] @ z)[0]

    def tidied(self, levels: np.ndarray, z: np.ndarray, blur: float) -> tuple[np.ndarray, np.ndarray]:
        """One level and mode for each eigenvalue. Levels within `blur` of each other are one, repeated."""
        breaks = np.flatnonzero(np.diff(levels.real) > blur + 1e-13 * np.abs(levels[1:])) + 1
        groups = [self._independent(group) for group in np.split(self.unit(z), breaks)]
        stride = 1 + self.is_complex
        levels = np.concatenate([group[::stride] for group in np.split(levels, breaks)])
        z = np.vstack(groups)
        turns = [z, self._times_i(z)][:stride]
        parts = [(self._samples(turn) @ self._probe)[:, None] * turn for turn in turns]
        return levels, self.unit(np.sum(parts, axis=0))

    def _independent(self, z: np.ndarray) -> np.ndarray:
        """Orthonormal modes in the span of these, each as near to its own as may be."""
        if not self.is_complex:
            turn, lengths, _ = np.linalg.svd(self._samples(z), full_matrices=False)
            return turn / lengths @ turn.T @ z
        kept = []
        for _ in range((len(z) + 1) // 2):
            lengths = np.linalg.norm(self._samples(z), axis=1)
            first = np.argmax(lengths > 0.3 * lengths.max())
            kept.append(z[first] / lengths[first])
            plane = np.stack([kept[-1], self._times_i(kept[-1])])
            z = z - self._samples(z) @ self._samples(plane).T @ plane
        return np.array(kept)

    def _times_i(self, z: np.ndarray) -> np.ndarray:
        """Of the outer weights alone. Each real part is followed by its imaginary part."""
        turned = np.zeros_like(z)
        for index in range(len(self.space.patches) * self.is_complex):
            before, after = self.space.coefficients(z, index), self.space.coefficients(turned, index)
            after[..., ::2, :], after[..., 1::2, :] = -before[..., 1::2, :], before[..., ::2, :]
        return turned
