"""Damped Newton steps: for c alone, or by Gauss-Newton for every weight. No step raises the objective."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import scipy.linalg

from ritzdsl.runtime.dense.cuts import Cuts
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms
from ritzdsl.runtime.dense.quadratic import (
    Linearisation,
    Quadratic,
    by_normal_equations,
    by_whitening,
    moving,
)

_MOST_CUTTING_ROUNDS = 40
_MOST_DAMPING = 1e4  # like every damping, relative to the largest curvature


class Newton:
    """`step` gives the next model, until `done`: then no step lowers the objective any further."""

    def __init__(
        self,
        objective: Callable[[DenseNetwork, Terms], jax.Array],
        terms: Terms,
        inner: bool,
        project: Callable[[DenseNetwork], DenseNetwork] = lambda model: model,
        running: Callable[[], bool] = lambda: True,
    ) -> None:
        def moved(model: DenseNetwork, step: jax.Array) -> DenseNetwork:
            flat, rebuild = moving(model, inner)
            return project(rebuild(flat + step))

        self.terms, self.inner, self.running = terms, inner, running
        self._moved, self._objective = jax.jit(moved), jax.jit(objective)
        self._cuts = Cuts(terms)
        is_energy = not all(term.squared for term in terms.sums)
        # A gradient that is a sum of large cancelling parts shows nothing along the faintest directions.
        self._floor = 1e-9 if is_energy or terms.seminorms else 1e-13
        self._negligible = 1e-15 if is_energy else 1e-3 if terms.seminorms else 1e-4
        self._least = 1e-15 if inner else self._floor**2 / 10
        self.damping = 1e-2 if inner else self._least
        self.value, self.done, self._noise = np.nan, False, 0.0

    def step(self, model: DenseNetwork) -> DenseNetwork:
        self.value = float(self._objective(model, self.terms))
        self._noise = self._noise or 1e-24 * abs(self.value)
        linear = Linearisation(model, self.terms, self.inner)
        if self.inner:
            quadratic = by_normal_equations(linear, self.terms)
        else:
            quadratic = by_whitening(linear, self.terms, self._floor)
        self._cuts.restart(linear, quadratic)
        growth = 4.0 if self.inner else 100.0
        self.done = not all(np.isfinite(array).all() for array in (self.value, *quadratic[:2]))
        while not self.done:
            trial, promised = self._trial(model, quadratic)
            value = np.inf if trial is None else float(self._objective(trial, self.terms))
            settled = (
                self.damping <= self._least and promised <= self._negligible * abs(self.value) + self._noise
            )
            self.done = settled or self.damping >= _MOST_DAMPING or not self.running()
            if trial is not None and value < self.value:
                if self.value - value > promised / 2:
                    self.damping = max(self._least, self.damping / growth)
                self.value = value
                return trial
            self.done |= promised <= 1e-15 * abs(self.value) + self._noise
            self.damping *= growth
        return model

    def _trial(self, model: DenseNetwork, quadratic: Quadratic) -> tuple[Any, float]:
        """The projected minimiser of the damped quadratic, if it has one, and the decrease promised."""
        damped = np.array(quadratic.curvature, order="F")
        damped[np.diag_indices_from(damped)] += self.damping * quadratic.metric
        factor, failed = scipy.linalg.lapack.dpotrf(damped, lower=True, overwrite_a=True)
        if failed:
            return None, np.inf
        for _ in range(_MOST_CUTTING_ROUNDS):
            step, promised = self._cuts.minimise(factor)
            trial = self._moved(model, step if quadratic.basis is None else quadratic.basis @ step)
            if not (self.running() and self._cuts.extend(trial)):
                break
        return trial, promised
