"""What surrounds a training loop: its start, its clock, a stable rate, and the outcome."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax.flatten_util import ravel_pytree

from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms
from ritzdsl.runtime.dense.projections import distance
from ritzdsl.runtime.dense.sample import Sample
from ritzdsl.runtime.dense.scales import Scales
from ritzdsl.runtime.dense.terms import quick_jit
from ritzdsl.runtime.devices import all_agree
from ritzdsl.runtime.kernel import Kernel
from ritzdsl.runtime.outcome import Diagnosis, Outcome, Run, Value
from ritzdsl.runtime.system import Jet, System
from ritzdsl.runtime.verdict import Evidence, conclude

Figures = dict[str, float | int | bool | str]

_FITTED_POINTS = 4096


@dataclass(frozen=True, eq=False)
class Setting:
    """All that is fixed before training. `model` is the network at its random start."""

    sample: Sample
    scales: Scales
    model: DenseNetwork
    terms: Terms


class Training:
    """Counts the steps, watches the clock, and keeps the last model whose weights are finite."""

    def __init__(
        self, run: Run, setting: Setting, method: str, steps: int, may_stop_early: bool = False
    ) -> None:
        """`may_stop_early`: the number of steps is the compiler's, so the time limit may cut it."""
        self.may_stop_early = may_stop_early
        self.run, self.setting, self.method, self.steps = run, setting, method, steps
        self.start, self.terms = _starting_model(setting, run), jax.device_put(setting.terms)
        self.model, self.taken, self.diverged = self.start, 0, False
        self._holdout: Callable[[DenseNetwork], jax.Array] | None = None
        self._least_held_out, self._overfits, self._cut_short = math.inf, False, False
        typical = setting.sample.interior.weights.sum() * max(self.start.frame.size) ** 2
        self._bottomless = -1e10 * max(1.0, typical / setting.scales.energy_unit)
        self._reserve = run.time_limit * (0.08 if run.tolerance is None else 0.3)  # for figures and the check

    def watch(self, objective: Callable[[DenseNetwork, Terms], jax.Array], fresh: Terms) -> None:
        """Stop before the objective on other points rises. An energy on a sample may have no minimum."""
        self._holdout = partial(jax.jit(objective), terms=jax.device_put(fresh))

    def has_time(self) -> bool:
        return all_agree(self.run.remaining > self._reserve)

    def continues(self) -> bool:
        wants_more = self.taken < self.steps and not (self.diverged or self._overfits)
        self._cut_short = wants_more and not self.has_time()
        return wants_more and not self._cut_short

    def record(self, model: DenseNetwork, values: Any) -> None:
        """Some steps led to `model`, and had these values of the objective."""
        is_new, values = model is not self.model, np.atleast_1d(values)
        model = jax.device_get(model)  # each process keeps a copy of its own
        self.diverged = not all(np.isfinite(array).all() for array in (values, *jax.tree.leaves(model)))
        self.diverged |= bool(values.min() < self._bottomless)
        if self._holdout:
            held_out, least = float(self._holdout(model)), self._least_held_out
            self._overfits, self._least_held_out = held_out > least + 1e-12 * abs(least), min(least, held_out)
        if is_new and not (self.diverged or self._overfits):
            self.model, self.taken = model, self.taken + len(values)
            self.run.record(
                f"{self.method}, step {self.taken}", model.weight_count, objective=float(values[-1])
            )

    def finish(self, figures: Figures, **more: float) -> Outcome:
        system, run, model = self.setting.sample.system, self.run, self.model
        shortfall = self._shortfall()
        moved, scalars = quick_jit(lambda m, t: (distance(m.inner, self.start.inner), t.scalars(m)))(
            model, self.terms
        )
        details: Figures = {
            "steps": self.taken,
            **more,
            "c_l1_norm": float(np.abs(np.asarray(model.c)).sum()),
            "distance_from_start": float(moved),
            "interior_points": len(self.setting.sample.interior),
            "boundary_points": sum(map(len, self.setting.sample.faces.values())),
            "rescaled": bool(self.setting.scales.changes_problem),
            **figures,
        }
        details = {name: x for name, x in details.items() if not isinstance(x, float) or math.isfinite(x)}
        unknowns = np.asarray(scalars)[0, : len(system.unknowns)]
        if run.tolerance is not None and not self.diverged:
            outcome = _judge(system, run, model, unknowns)
        else:
            values = {
                one.name: Value(float(x))
                for one, x in zip(system.unknowns, unknowns, strict=True)
                if one.shown
            }
            outcome = conclude(system, run, model, Evidence(unknowns=unknowns, values=values))
        if shortfall and outcome.status != "converged":
            outcome = dataclasses.replace(outcome, status="not_converged", diagnosis=shortfall)
        return dataclasses.replace(outcome, details={**outcome.details, **details})

    def _shortfall(self) -> Diagnosis | None:
        """Why the stated steps were not all taken, where that is a failure."""
        if self.diverged:
            why = f"the objective ran away after step {self.taken}"
            remedy = (
                "lower any `rate`; state a `guess`; if the energy has no minimum, use `objective residual`"
            )
        elif self._cut_short:
            cause = "the solve was interrupted" if self.run.interrupted.is_set() else "the time ran out"
            if self.may_stop_early and self.taken and not self.run.interrupted.is_set():
                return None
            why, remedy = (
                f"{cause} after {self.taken} of {self.steps} steps",
                "raise --time-limit, or state fewer steps",
            )
        else:
            return None
        return Diagnosis(self.setting.sample.system.fields[0].name, "throughout the domain", why, remedy)


def _judge(system: System, run: Run, model: DenseNetwork, unknowns: np.ndarray) -> Outcome:
    if len(system.coordinates) - bool(system.time) > 3:
        from ritzdsl.runtime.highdim import verify

        return verify.judge(system, run, model, unknowns)
    from ritzdsl.runtime.patches.judge import judge

    return judge(system, run, model, unknowns)


def _starting_model(setting: Setting, run: Run) -> DenseNetwork:
    """The random start, unless there is an earlier result or a guess: c is then fitted to that."""
    model, system, earlier = setting.model, setting.sample.system, run.start
    if isinstance(earlier, DenseNetwork) and _layout(earlier) == _layout(model):
        return jax.device_put(earlier)
    if earlier is None and not system.guesses:
        return model
    interior, slots = setting.sample.interior, tuple(map(Jet, range(system.component_count)))
    points = interior.points[np.random.default_rng(0).permutation(len(interior))[:_FITTED_POINTS]]
    targets: Mapping[int, np.ndarray]
    if earlier is None:
        values = Kernel(system, list(system.guesses.values()), slots)(points, 0.0)[0]
        targets = dict(zip(system.guesses, values.T, strict=True))
    else:
        targets = dict(enumerate(earlier.derivatives(points, [()])[:, 0].T))
    features, c = np.asarray(quick_jit(lambda m: m.features(points, slots))(model)), np.zeros(model.c.shape)
    for k, target in targets.items():
        c[k] = np.linalg.lstsq(features[k].T, target - model.frame.offset[k], rcond=1e-3)[0]
    return eqx.tree_at(lambda m: m.c, model, jax.device_put(c))


def _layout(model: DenseNetwork) -> tuple:
    return model.frame, model.activation, [np.shape(leaf) for leaf in jax.tree.leaves(model)]


class StableRate:
    """A rate below 2 / K, for the largest curvature K that power iteration has found on the way."""

    def __init__(self, objective: Callable[[DenseNetwork, Terms], jax.Array], training: Training) -> None:
        self.terms, self.curvature = training.terms, 0.0
        self._direction = np.random.default_rng(0).normal(size=training.start.weight_count)

        def gradient(model: DenseNetwork, terms: Terms, shift: jax.Array) -> jax.Array:
            flat, unravel = ravel_pytree(model)
            return ravel_pytree(jax.grad(objective)(unravel(flat + shift), terms))[0]

        self._gradient = jax.jit(gradient)

    def __call__(self, model: DenseNetwork) -> float:
        here, length = np.asarray(self._gradient(model, self.terms, 0 * self._direction)), 1e-4
        for _ in range(2 if self.curvature else 12):
            shift = length * self._direction / np.linalg.norm(self._direction)
            self._direction = (np.asarray(self._gradient(model, self.terms, shift)) - here) / length
        self.curvature = max(self.curvature, float(np.linalg.norm(self._direction)))
        return self.rate

    @property
    def rate(self) -> float:
        return 1.5 / self.curvature if self.curvature else math.nan
