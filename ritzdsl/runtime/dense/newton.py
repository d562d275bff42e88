"""Damped Newton steps: for c alone, or by Gauss-Newton for every weight. No step raises the objective."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from ritzdsl.runtime.dense.cuts import Cuts
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms, total
from ritzdsl.runtime.dense.quadratic import (
    Linearisation,
    Quadratic,
    by_normal_equations,
    by_whitening,
    moving,
)
from ritzdsl.runtime.dense.terms import quick_jit
from ritzdsl.runtime.matrices import cholesky
from ritzdsl.runtime.system import Slot

_MOST_CUTTING_ROUNDS = 40
_CUT_SLACK = 3e-4  # the share of the objective that the cuts may miss
_MOST_CORRECTIONS = 4
_MOST_DAMPING = 1e4  # like every damping, relative to the largest curvature
_PATIENCE = 4  # damped steps in a row that gain next to nothing


class _Trial(NamedTuple):
    model: DenseNetwork
    value: float
    promised: float  # the decrease of the damped quadratic


class _Displaced(eqx.Module):
    """The values of `there`, with the derivatives by the weights of `here`."""

    here: DenseNetwork
    there: DenseNetwork

    def _either(self, of: Callable[[DenseNetwork], jax.Array]) -> jax.Array:
        here = of(self.here)
        return here + jax.lax.stop_gradient(of(self.there) - here)

    def jets(self, points: jax.Array, slots: Sequence[Slot]) -> jax.Array:
        return self._either(lambda model: model.jets(points, slots))

    unknowns = property(lambda self: self._either(lambda model: model.unknowns))
    unit_count = property(lambda self: self.here.unit_count)


@jax.jit
def _displaced_gradient(model: DenseNetwork, step: jax.Array, terms: Terms) -> jax.Array:
    flat, rebuild = moving(model, inner=True)
    displaced: Any = partial(_Displaced, there=rebuild(flat + step))
    return jax.grad(lambda vector: total(displaced(rebuild(vector)), terms))(flat)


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
        jit: Any = jax.jit if inner else quick_jit
        self._moved, self._objective, self._cuts = quick_jit(moved), jit(objective), Cuts(terms, jit)
        is_energy = not all(term.squared for term in terms.sums)
        # A gradient that is a sum of large cancelling parts shows nothing along the faintest directions.
        self._floor = 1e-8 if is_energy else 1e-9 if terms.seminorms else 1e-13
        self._negligible = (
            (1e-13 if inner else 1e-9) if is_energy else 1e-3 if terms.seminorms else 1e-4
        )  # of the objective
        self._least, self._growth = (1e-15, 4.0) if inner else (self._floor**2 / 10, 100.0)
        self.damping = 1e-2 if inner else self._least
        self.value, self.done, self._first, self._idle = math.nan, False, 0.0, 0

    def step(self, model: DenseNetwork) -> DenseNetwork:
        before = self.value = float(self._objective(model, self.terms))
        self._first = self._first or abs(before)
        linear = Linearisation(model, self.terms, self.inner, self.running)
        if self.inner:
            quadratic = by_normal_equations(linear, self.terms)
        else:
            quadratic = by_whitening(linear, self.terms, self._floor)
        if not all(np.isfinite(array).all() for array in (before, quadratic.gradient, quadratic.curvature)):
            self.value, self.done = math.nan, True
            return model
        if not self.running():
            self.done = True
            return model
        self._cuts.restart(linear, quadratic)
        # Close to round-off, steps only creep along the faintest directions.
        is_near_zero = not self.inner and abs(before) < 1e-13 * self._first
        noise = 1e-23 * self._first
        negligible = (0.8 if is_near_zero else self._negligible) * abs(before) + noise
        # Directions near the floor are damped however little the damping, and never settle.
        clear = quadratic.gradient[quadratic.metric * self._floor**2 < 1e-3]
        to_gain = math.inf if self.inner or self.terms.seminorms else clear @ clear / 2
        while not self.done:
            trial = self._trial(model, quadratic)
            settled = self.damping <= self._least and min(trial.promised, to_gain) <= negligible
            self.done = settled or self.damping >= _MOST_DAMPING or not self.running()
            if trial.value < before:
                gain, self.value = before - trial.value, trial.value
                is_trusted = gain > trial.promised / 2
                if is_trusted:
                    self.damping = max(self._least, self.damping / self._growth)
                self._idle = self._idle + 1 if gain <= negligible and not is_trusted else 0
                self.done |= self._idle >= _PATIENCE
                return trial.model
            self.done |= trial.promised <= 1e-15 * abs(before) + noise
            # Damping that only just outweighs a negative curvature leaves a saddle quickly.
            self.damping *= 2.0 if trial.promised == math.inf and not self.inner else self._growth
        return model

    def _trial(self, model: DenseNetwork, quadratic: Quadratic) -> _Trial:
        """The projected minimiser of the damped quadratic, if it has one."""
        damped = quadratic.curvature.copy()
        damped[np.diag_indices_from(damped)] += self.damping * quadratic.metric
        if (factor := cholesky(damped)) is None:
            return _Trial(model, math.inf, math.inf)
        for _ in range(_MOST_CUTTING_ROUNDS):
            step, promised = self._cuts.minimise(factor, quadratic.gradient)
            trial = self._moved(model, step if quadratic.basis is None else quadratic.basis @ step)
            allowance = _CUT_SLACK * max(self.value - promised, 0.0) + 1e-15 * self._first
            if not (self.running() and self._cuts.extend(trial, allowance)):
                break
        best = _Trial(trial, float(self._objective(trial, self.terms)), promised)
        # The jets bend away from their tangent along a step. Aiming again with the same factor follows the
        # valley, which allows far longer steps: at first order this is geodesic acceleration.
        for _ in range(_MOST_CORRECTIONS if self.inner and math.isfinite(best.value) else 0):
            gradient = np.asarray(_displaced_gradient(model, step, self.terms))
            step, _ = self._cuts.minimise(factor, gradient - quadratic.curvature @ step)
            trial = self._moved(model, step)
            if not (value := float(self._objective(trial, self.terms))) < best.value:
                break
            best = _Trial(trial, value, promised)
        return best
