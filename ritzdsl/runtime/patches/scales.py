"""How large each field is: what errors are relative to."""

from dataclasses import dataclass

import numpy as np

from ritzdsl.runtime.patches.operator import Operator, Rows, State
from ritzdsl.runtime.patches.space import Space

NEGLIGIBLE = 1e-9  # below this share of the size that its equations suggest, a field is zero or constant


@dataclass(frozen=True)
class Moments:
    """By component."""

    mean: np.ndarray
    variance: np.ndarray

    @staticmethod
    def of(space: Space, z: np.ndarray, weights: np.ndarray | None = None) -> "Moments":
        """Over the vectors (batch, size), with weights that sum to 1."""
        weights = np.full(len(z), 1 / len(z)) if weights is None else weights
        mean = np.einsum("b,k,bkj->j", weights, space.volumes / space.volumes.sum(), z[:, space.levels])
        centred = z[:, : space.weights].copy()
        centred[:, space.levels] -= mean
        return Moments(mean, weights @ centred**2 @ space.shares)

    def blend(self, other: "Moments", share: float) -> "Moments":
        """Over the union of two sets, of which `other`'s is this share."""
        shift = other.mean - self.mean
        variance = (1 - share) * self.variance + share * (other.variance + (1 - share) * shift**2)
        return Moments(self.mean + share * shift, variance)


@dataclass(frozen=True)
class Scales:
    """What the linearised equations say of the sizes, for variations as long as the domain."""

    same_field: np.ndarray  # (components, components)
    gains: np.ndarray  # (tests, components): a row's size for a component of size 1
    sources: np.ndarray  # (tests,)
    stiffness: np.ndarray  # (tests,): the signed gain of a component's own even derivatives
    inertia: np.ndarray  # (tests,): the signed coefficient of its first derivative in time

    @staticmethod
    def of(operator: Operator, equations: Rows, state: State) -> "Scales":
        system, site = operator.system, equations.site
        span = system.time[1] - system.time[0] if system.time else 1.0
        reach = np.array([np.prod(1 / operator.region.extent[list(axes)]) for axes in operator.derivatives])
        weights, slopes = site.weights / site.weights.sum(), equations.slopes.jets
        jets = state.jets(site)[:, 0].swapaxes(0, 1).reshape(len(weights), -1, 1)
        source = equations.values[0] - (slopes.reshape(*slopes.shape[:2], -1) @ jets)[..., 0]
        typical = np.tensordot(weights, np.abs(slopes), 1) @ reach
        signs = np.array([(-1) ** (len(a) // 2) * (len(a) % 2 == 0 < len(a)) for a in operator.derivatives])
        signed = np.tensordot(weights, slopes[:, :, 0], 1) @ (signs * reach)
        inertia = np.tensordot(weights, slopes[:, :, 1:2, :, 0].sum(axis=2), 1)
        by_test = np.argsort(operator.tests)
        gains = (typical * span ** -np.arange(len(state.z))[:, None]).sum(axis=1)
        sources = np.nan_to_num(weights @ np.abs(source), posinf=0)
        return Scales(
            operator.same_field,
            gains[by_test],
            sources[by_test],
            signed[by_test].diagonal(),
            inertia[by_test].diagonal(),
        )

    def sizes(self, moments: Moments) -> np.ndarray:
        """By component, its whole field's size. An offset does not loosen the tolerance."""
        norm = np.sqrt(self.same_field @ (moments.variance + moments.mean**2))
        spread = 10 * np.sqrt(self.same_field @ moments.variance)
        size = np.where(spread > NEGLIGIBLE * norm, np.minimum(norm, spread), norm)
        # A field answers to its own equation; a pressure, which is not in its own, to those that hold it.
        own = self.same_field & (self.gains.diagonal() > 0)
        answers = (self.gains > 0) & np.where(own.any(axis=0), own, True)
        others = self.sources[:, None] + self.gains @ (norm[:, None] * ~self.same_field)
        gain = self.gains @ self.same_field
        suggested = np.where(answers, others / np.where(answers, gain, 1), np.inf).min(axis=0)
        suggested = (self.same_field * np.where(np.isfinite(suggested), suggested, 0)).max(axis=1)
        return np.where(norm > NEGLIGIBLE * suggested, size, suggested).clip(1e-150)


def weighting(space: Space, sizes: np.ndarray) -> np.ndarray:
    """Weights for a vector's entries, under which its length is the fields' relative L2 norm."""
    return np.pad(np.sqrt(space.shares @ sizes**-2.0), (0, space.size - space.weights))
