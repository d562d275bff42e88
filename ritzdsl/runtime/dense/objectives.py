"""The terms of the two plain objectives: the energy, and the squared residuals."""

import dataclasses
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry import Measure
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.nitsche import nitsche_density
from ritzdsl.runtime.dense.sample import Sample
from ritzdsl.runtime.dense.scalars import Nodes, Scalars
from ritzdsl.runtime.dense.scales import Scales, slot_units
from ritzdsl.runtime.dense.seminorm import Seminorm
from ritzdsl.runtime.dense.terms import Bound, Term, quick_jit, sums
from ritzdsl.runtime.system import Functional, Jet, Load, Pointwise, Slot

_LOAD_ORDER = 48  # of the Gauss rule along a line load


class Terms(eqx.Module):
    """`extra` holds the constraints and the measurements."""

    interior: tuple[Term, ...]
    boundary: tuple[Term, ...]
    extra: tuple[Term, ...]
    scalars: Scalars
    seminorms: tuple[Seminorm, ...] = ()

    @property
    def sums(self) -> tuple[Term, ...]:
        return (*self.interior, *self.boundary, *self.extra)

    def totals(self, model: DenseNetwork, scalars: jax.Array) -> list[jax.Array]:
        """Of the interior's terms, the boundary's, and the extra ones."""
        edges = len(self.interior), len(self.interior) + len(self.boundary)
        return [part.sum() for part in jnp.split(sums(self.sums, model, scalars), edges)]


def total(model: DenseNetwork, terms: Terms) -> jax.Array:
    """The objective, less any seminorms."""
    return sums(terms.sums, model, terms.scalars(model)).sum()


class _Builder:
    def __init__(self, sample: Sample, scales: Scales, readers: Sequence[Pointwise]) -> None:
        self.system, self.sample, self.scales = sample.system, sample, scales
        self.nodes = Nodes(self.system, [*readers, *self.system.constraints])

    def bind(
        self, functions: Sequence[Pointwise], factor: np.ndarray | float = 1.0
    ) -> tuple[Bound, tuple[Slot, ...]]:
        slots = self.system.slots(functions) or (Jet(0),)
        bound = [self.system.bind(function, slots) for function in functions]
        return lambda *arguments: factor * jnp.concatenate([one(*arguments) for one in bound]), slots

    def term(
        self, measure: Measure, weight: float, function: Bound, slots: tuple[Slot, ...], squared: bool
    ) -> Term:
        if not len(measure):
            raise refusal(
                "no point of the sample falls on the part of the boundary where a condition holds",
                remedy="state more points, as in `sample uniform(boundary = 4096)`, or use `sample gauss`",
            )
        return Term(self.nodes.place(measure.scaled(weight)), function, slots, squared)

    def scalars(self, trained: bool) -> Scalars:
        system, first = self.system, len(self.system.unknowns)
        terms = {place: self._functional(system.functionals[place - first]) for place in self.nodes.read}
        guesses = tuple(float(one.guess) for one in system.unknowns)
        units = tuple(trained * (abs(guess) or 1.0) for guess in guesses)
        return Scalars(terms, guesses, units, (len(self.nodes.points), system.scalar_count))

    def _functional(self, functional: Functional) -> Term:
        if functional.kind == "value":
            space = Measure(np.array([functional.at[: self.system.dimension]], dtype=float), np.ones(1))
        else:
            space = self.sample.in_space(functional.on)
            space = space.scaled(functional.within.contains(space.points)) if functional.within else space
        return Term(self.nodes.repeat(space), *self.bind([functional.integrand]), squared=False)

    def constraints(self, scalars: Scalars, weight: float) -> list[Term]:
        """Their mean squares, each relative to what a change of the fields by their size would do."""
        if not self.system.constraints:
            return []
        units = np.append(scalars.units, np.zeros(len(self.system.functionals)))
        for place, term in scalars.functionals.items():
            units[place] = (
                term.at.weights.sum() / scalars.shape[0] * slot_units(self.scales.frame, term.slots).max()
            )
        function, slots = self.bind(self.system.constraints)
        gains = np.abs(quick_jit(jax.jacfwd(lambda s: function(None, None, None, s)))(units)) @ units
        at = self.nodes.repeat(Measure(self.system.bounds[None, : self.system.dimension, 0], np.ones(1)))
        at = dataclasses.replace(at, weights=at.weights * weight / len(at))
        return [
            Term(at, *self.bind(self.system.constraints, 1 / np.where(gains > 0, gains, 1.0)), squared=True)
        ]

    def measurements(self) -> list[Term]:
        """The mean squared misfit. A measured value travels in the place of the point's normal."""
        terms, count = [], sum(len(data.values) for data in self.system.data)
        for data in self.system.data:
            for component in np.unique(data.components).tolist():
                own, size = data.components == component, self.scales.frame.size[component]
                measure = Measure(data.points[own], np.ones(own.sum()), data.values[own, None])
                terms.append(self.term(measure, size**-2 / count, _misfit, (Jet(component),), squared=True))
        return terms

    def load(self, load: Load) -> Term:
        """The work of a load: its strength times the field, where it acts."""
        system, fixed = self.system, dict(load.at)
        low, high = np.delete(system.bounds, list(fixed), axis=0).T
        measure = box_rule(low, high, (_LOAD_ORDER if len(low) < 3 else 8,) * len(low))
        for axis in sorted(fixed):
            measure = measure.lifted(axis, fixed[axis])
        assert system.domain
        measure = measure[system.domain.contains(measure.points[:, : system.dimension])]
        if system.domain.radial is not None:
            measure = measure.scaled(2 * np.pi * measure.points[:, system.domain.radial])
        slots = tuple(dict.fromkeys((Jet(load.component), *system.slots([load.strength]))))
        strength = system.bind(load.strength, slots)

        def work(point: jax.Array, jets: jax.Array, normal: jax.Array, scalars: jax.Array) -> jax.Array:
            return strength(point, jets, normal, scalars) * jets[0]

        return self.term(measure, 1 / self.scales.energy_unit, work, slots, squared=False)


def _misfit(point: jax.Array, jets: jax.Array, measured: jax.Array, scalars: jax.Array) -> jax.Array:
    return jets - measured


def residual_terms(sample: Sample, scales: Scales, lambda_r: float = 1.0, lambda_b: float = 1.0) -> Terms:
    """`lambda_r` times the mean squared residual inside, and `lambda_b` times that on the boundary."""
    system, count = sample.system, len(sample.system.equations)
    equations = [equation.residual for equation in system.equations]
    build = _Builder(sample, scales, [*equations, *(condition.residual for condition in system.conditions)])
    inside = build.bind(equations, np.concatenate(scales.row_weights[:count]))
    interior = build.term(sample.interior, lambda_r / sample.interior.weights.sum(), *inside, squared=True)
    boundary = []
    for condition, factors in zip(system.conditions, scales.row_weights[count:], strict=True):
        face = condition.where if isinstance(condition.where, str) else "sides"
        weight = lambda_b * sample.shares[face] / sample.faces[face].weights.sum()
        boundary.append(
            build.term(sample.on(condition.where), weight, *build.bind([condition.residual], factors), True)
        )
    scalars = build.scalars(trained=True)
    return Terms(
        (interior,), tuple(boundary), (*build.constraints(scalars, 1.0), *build.measurements()), scalars
    )


def energy_terms(sample: Sample, scales: Scales, gamma: float) -> Terms:
    """The energy, with Nitsche's terms of penalty `gamma` for the conditions that it does not imply."""
    system, weight = sample.system, 1 / scales.energy_unit
    essential = [condition for condition in system.conditions if not condition.natural]
    build = _Builder(
        sample, scales, [*(term.density for term in system.energy), *(c.residual for c in essential)]
    )
    volume = build.bind([term.density for term in system.energy if term.on is None])
    interior = [build.term(sample.interior, weight, *volume, squared=False), *map(build.load, system.loads)]
    boundary = [
        *(
            build.term(sample.on(t.on), weight, *build.bind([t.density]), False)
            for t in system.energy
            if t.on
        ),
        *(
            build.term(sample.on(c.where), weight, *nitsche_density(system, c, scales, gamma), False)
            for c in essential
        ),
    ]
    scalars = build.scalars(trained=False)  # a constraint only fixes a level here, so its multiplier is zero
    return Terms(tuple(interior), tuple(boundary), tuple(build.constraints(scalars, 1.0)), scalars)
