"""Newton's step under a penalty that is a maximum: cutting planes over the pairs that are steepest."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.linalg

from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms
from ritzdsl.runtime.dense.quadratic import Linearisation, Quadratic

_REGIONS = 128  # of each operator's points; each offers its steepest pair, so new cuts are spread out


class Cut(NamedTuple):
    """`sign` times one row's quotient over one pair, which the seminorm is at least."""

    part: int
    pair: int
    row: int
    sign: int


def _quotients(model: DenseNetwork, terms: Terms) -> list[jax.Array]:
    return [part(model, terms.scalars(model)) for seminorm in terms.seminorms for part in seminorm.parts]


class Cuts:
    """The cuts in use, each with its value and slope at the model that the step starts from."""

    def __init__(self, terms: Terms, jit: Callable[..., Any]) -> None:
        self.terms, self._quotients = terms, jit(_quotients)
        self.parts = [jax.tree.map(np.asarray, part) for one in terms.seminorms for part in one.parts]
        self.owners = np.array([k for k, one in enumerate(terms.seminorms) for _ in one.parts], dtype=int)
        self.weights = np.array([one.weight for one in terms.seminorms])
        self.regions = [_regions(part.operator.at.points, part.pairs) for part in self.parts]
        self.lines: dict[Cut, tuple[float, np.ndarray]] = {}
        self.penalty = 0.0

    def restart(self, linear: Linearisation, quadratic: Quadratic) -> None:
        """Linearise at a new model, and keep the pairs that the last step found."""
        self.linear, self.basis = linear, quadratic.basis
        kept, self.lines = list(self.lines), {}
        if self.parts:
            self._add(kept)
            self.penalty = float(self.weights @ self._largest(self._at(linear.model)) ** 2)

    def extend(self, trial: DenseNetwork, allowance: float) -> bool:
        """Add pairs whose penalty at `trial` exceeds the cuts' by over `allowance`; say if there were any."""
        if not self.parts:
            return False
        quotients = self._at(trial)
        covered = np.zeros(len(self.weights))
        for part, pair, row, sign in self.lines:
            covered[self.owners[part]] = max(covered[self.owners[part]], sign * quotients[part][pair, row])
        new, tolerated = [], np.sqrt(covered**2 + allowance / self.weights)
        for part, (values, regions) in enumerate(zip(quotients, self.regions, strict=True)):
            steepness = np.abs(values).max(axis=1)
            for members in regions:
                pair = members[steepness[members].argmax()]
                if steepness[pair] > tolerated[self.owners[part]]:
                    row = np.abs(values[pair]).argmax()
                    new.append(Cut(part, int(pair), int(row), int(np.sign(values[pair, row]))))
        self._add(new)
        return bool(new)

    def minimise(self, factor: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, float]:
        """The best step for the curvature `factor @ factor.T`, and the decrease that it promises.

        In suitable variables this is the point nearest the origin in a polyhedron, whose dual is a
        non-negative least-squares problem (Lawson and Hanson, chapter 23).
        """
        centre = scipy.linalg.solve_triangular(factor, gradient, lower=True)
        nearest = np.zeros(len(centre) + len(self.weights))
        if self.lines:
            from scipy.optimize import nnls

            owners = self.owners[[cut.part for cut in self.lines]]
            values, slopes = map(np.array, zip(*self.lines.values(), strict=True))
            roots = np.sqrt(2 * self.weights[owners])
            slopes = scipy.linalg.solve_triangular(factor, slopes.T, lower=True) * roots
            levels = values * roots - centre @ slopes
            unit = np.abs(levels).max() or 1.0
            matrix = np.vstack([-slopes, np.eye(len(self.weights))[:, owners], levels / unit])
            matrix /= np.linalg.norm(matrix, axis=0)
            last = np.arange(len(matrix)) == len(nearest)
            multipliers = nnls(matrix, last, maxiter=50 * len(levels))[0]
            misfit = matrix @ multipliers - last
            nearest = -unit * misfit[:-1] / misfit[-1]
            self.lines = {
                cut: line for (cut, line), m in zip(self.lines.items(), multipliers, strict=True) if m
            }
        step = scipy.linalg.solve_triangular(factor, nearest[: len(centre)] - centre, lower=True, trans="T")
        return step, self.penalty + (centre @ centre - nearest @ nearest) / 2

    def _at(self, model: DenseNetwork) -> list[np.ndarray]:
        return [np.asarray(values) for values in self._quotients(model, self.terms)]

    def _largest(self, quotients: list[np.ndarray]) -> np.ndarray:
        largest = np.zeros(len(self.weights))
        np.maximum.at(largest, self.owners, [np.abs(values).max() for values in quotients])
        return largest

    def _add(self, cuts: list[Cut]) -> None:
        for number, part in enumerate(self.parts):
            if own := [cut for cut in cuts if cut.part == number]:
                _, pairs, rows, signs = np.array(own).T
                slopes, _, values = self.linear.rows_at(
                    part.operator, part.pairs[pairs].ravel(), 2 * _REGIONS
                )
                first, factors = 2 * np.arange(len(own)), signs * part.factors[pairs]
                values = (values[first, rows] - values[first + 1, rows]) * factors
                slopes = (slopes[first, rows] - slopes[first + 1, rows]) * factors[:, None]
                slopes = slopes if self.basis is None else slopes @ self.basis
                self.lines.update(zip(own, zip(values, slopes, strict=True), strict=True))


def _regions(points: np.ndarray, pairs: np.ndarray) -> list[np.ndarray]:
    """The pairs, grouped by where their first point lies."""
    from scipy.spatial import KDTree

    points = points / np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    centres = points[np.random.default_rng(0).permutation(len(points))[:_REGIONS]]
    labels = KDTree(centres).query(points)[1][pairs[:, 0]]
    order = np.argsort(labels)
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
