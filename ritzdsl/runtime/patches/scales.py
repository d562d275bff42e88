"""How large each field is: what errors are relative to."""

from dataclasses import dataclass

import numpy as np

from ritzdsl.runtime.patches.operator import Operator, Rows
from ritzdsl.runtime.patches.space import Space

NEGLIGIBLE = 1e-10  # below this share of the size that other fields suggest, a field is zero or constant
ROUNDING = 1e-12  # a departure from the mean that is this small a share of it is no departure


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

    @property
    def rounding(self) -> np.ndarray:
        """The least change that each component can show."""
        return 1e-15 * np.abs(self.mean)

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
    symbol: np.ndarray  # (tests, time orders, components, derivatives): the mean slopes
    stiffness: np.ndarray  # (tests,): the signed gain of a component's own even derivatives

    @staticmethod
    def of(operator: Operator, equations: Rows, rate: float) -> "Scales":
        weights = equations.site.weights / equations.site.weights.sum()
        slopes = equations.slopes.jets[:, np.argsort(operator.tests)]
        rates = abs(rate) ** np.arange(slopes.shape[2])
        gains = rates @ (np.tensordot(weights, np.abs(slopes), 1) @ operator.reach)
        symbol = np.tensordot(weights, slopes, 1)
        signs = np.array([(-1) ** (len(a) // 2) * (len(a) % 2 == 0 < len(a)) for a in operator.derivatives])
        return Scales(
            operator.same_field, gains, symbol, (symbol[:, 0] @ (signs * operator.reach)).diagonal()
        )

    def balanced(self) -> np.ndarray:
        """Sizes, up to a common factor, at which the fields in each equation weigh about the same."""
        gains = self.gains @ self.same_field
        rows, columns = np.nonzero(gains)
        unit = np.eye(len(gains))
        logs = np.linalg.lstsq(np.hstack([unit[columns], -unit[rows]]), -np.log(gains[rows, columns]))[0]
        return np.exp(logs[: len(gains)])

    def sizes(self, moments: Moments) -> np.ndarray:
        """By component, its whole field's size. An offset does not loosen the tolerance."""
        norm = np.sqrt(self.same_field @ (moments.variance + moments.mean**2))
        spread = 10 * np.sqrt(self.same_field @ moments.variance)
        # A field answers to its own equation; a pressure, which is not in its own, to those that hold it.
        own = self.same_field & (self.gains.diagonal() > 0)
        answers = (self.gains > 0) & np.where(own.any(axis=0), own, True)
        others = self.gains @ (norm[:, None] * ~self.same_field)
        gain = self.gains @ self.same_field
        suggested = np.where(answers, others / np.where(answers, gain, 1), np.inf).min(axis=0)
        suggested = (self.same_field * np.where(np.isfinite(suggested), suggested, 0)).max(axis=1)
        varies = spread > np.maximum(ROUNDING * norm, NEGLIGIBLE * suggested)
        size = np.where(varies, np.minimum(norm, spread), norm)
        return np.where(norm > NEGLIGIBLE * suggested, size, suggested).clip(1e-150)


def weighting(space: Space, sizes: np.ndarray) -> np.ndarray:
    """Weights for a vector's entries, under which its length is the fields' relative L2 norm."""
    return np.pad(np.sqrt(space.shares @ sizes**-2.0), (0, space.size - space.weights))
