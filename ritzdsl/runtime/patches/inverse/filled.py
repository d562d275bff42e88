"""A system whose gaps are filled by series: their weights join the unknowns, and nothing else is open."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np

from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.patches.inverse.gaps import Gap
from ritzdsl.runtime.patches.inverse.series import Series
from ritzdsl.runtime.patches.tiles import Tile, Tiled
from ritzdsl.runtime.system import (
    Argument,
    Condition,
    Coordinate,
    Functional,
    Jet,
    Pointwise,
    Scalar,
    System,
    Unknown,
)
from ritzdsl.runtime.units import gauss, sines

MOST_UNITS = 34


class Filled:
    def __init__(self, stated: System, gaps: Sequence[Gap], degrees: Sequence[int]) -> None:
        self.stated, self.gaps, self.count = stated, gaps, len(stated.unknowns)
        self.series: list[Series] = []
        for gap, degree in zip(gaps, degrees, strict=True):
            self.series.append(Series(gap.axes, stated.bounds, degree, self.count))
            self.count = self.series[-1].places.stop
        self.fields = {
            gap.jet.component: series
            for gap, series in zip(gaps, self.series, strict=True)
            if gap.where == "everywhere"
        }
        self.kept = [j for j in range(stated.component_count) if j not in self.fields]
        self._names: dict[Argument, str] = {}
        self.system = self._rewritten() if gaps else stated

    def _rewritten(self) -> System:
        stated, new, place = self.stated, self._substituted, self.kept.index
        conditions = [replace(c, residual=new(c.residual)) for c in stated.conditions]
        functionals = [replace(f, integrand=new(f.integrand)) for f in stated.functionals]
        constraints = [new(constraint) for constraint in stated.constraints]
        for gap, series in zip(self.gaps, self.series, strict=True):
            if gap.where == "everywhere":
                continue
            jet = replace(gap.jet, component=place(gap.jet.component))
            if gap.where == "level":
                assert stated.domain
                volume, integral = stated.domain.volume, Scalar(self.count + len(functionals))
                functionals.append(Functional("integral", self._function([jet], [], lambda u, _: u)))
                constraints.append(self._function([integral], [series], _less(series, 1 / volume)))
            else:
                conditions.append(Condition(self._function([jet], [series], _less(series)), gap.where))
        system = replace(
            stated,
            fields=tuple(
                replace(field, components=components)
                for field in stated.fields
                if (components := tuple(place(j) for j in field.components if j in self.kept))
            ),
            equations=tuple(
                replace(
                    e,
                    residual=new(e.residual),
                    tests=tuple(map(place, e.tests)),
                    flux=e.flux and new(e.flux),
                    moment=e.moment and new(e.moment),
                    source=e.source and new(e.source),
                )
                for e in stated.equations
            ),
            conditions=tuple(conditions),
            loads=tuple(
                replace(x, strength=new(x.strength), component=place(x.component)) for x in stated.loads
            ),
            energy=tuple(replace(term, density=new(term.density)) for term in stated.energy),
            constraints=tuple(constraints),
            unknowns=(*stated.unknowns, *[Unknown("", 0.0, False)] * (self.count - len(stated.unknowns))),
            functionals=tuple(functionals),
            guesses={place(j): new(guess) for j, guess in stated.guesses.items() if j in self.kept},
            exact={},
            reports={},
        )
        return replace(system, arguments={name: meaning for meaning, name in self._names.items()})

    def _substituted(self, function: Pointwise) -> Pointwise:
        meanings = self.stated.meanings(function)
        fitted = {k: m for k, m in enumerate(meanings) if isinstance(m, Jet) and m.component in self.fields}

        def body(*arguments: Any) -> Any:
            *values, evaluate = arguments
            for k, jet in fitted.items():
                values.insert(k, evaluate(self.fields[jet.component], jet.axes))
            return function(*values)

        others = [self._renumbered(m) for k, m in enumerate(meanings) if k not in fitted]
        return self._function(others, [self.fields[jet.component] for jet in fitted.values()], body)

    def _renumbered(self, meaning: Argument) -> Argument:
        if isinstance(meaning, Jet):
            return replace(meaning, component=self.kept.index(meaning.component))
        if isinstance(meaning, Scalar) and meaning.index >= len(self.stated.unknowns):
            return Scalar(meaning.index + self.count - len(self.stated.unknowns))
        return meaning

    def _function(self, meanings: list[Argument], used: list[Series], body: Callable[..., Any]) -> Pointwise:
        """`body` is given the meanings' values, and then a function that evaluates the series."""
        axes = [Coordinate(axis) for axis in range(len(self.stated.coordinates))]
        weights = {series: [Scalar(k) for k in range(self.count)[series.places]] for series in used}
        varying = any(series.axes for series in used)
        taken = list(
            dict.fromkeys([*meanings, *axes * varying, *(w for some in weights.values() for w in some)])
        )

        def function(*arguments: Any) -> Any:
            given = dict(zip(taken, arguments, strict=True))

            def evaluate(series: Series, derivative: tuple[int, ...] = ()) -> Any:
                terms = series.terms([given.get(axis, 0.0) for axis in axes], derivative, jnp)
                return terms @ jnp.stack([given[weight] for weight in weights[series]])

            return body(*(given[meaning] for meaning in meanings), evaluate)

        names = [self._names.setdefault(meaning, f"argument_{len(self._names)}") for meaning in taken]
        parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
        function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return function

    def sample(
        self, outputs: np.ndarray, points: np.ndarray, unknowns: np.ndarray, derivative: tuple[int, ...] = ()
    ) -> np.ndarray:
        """(batch, points, stated components), from outputs (points, batch * kept) and a batch of unknowns."""
        values = np.empty((len(unknowns), len(points), self.stated.component_count))
        values[..., self.kept] = outputs.reshape(len(points), len(unknowns), -1).swapaxes(0, 1)
        for j, series in self.fields.items():
            values[..., j] = unknowns[:, series.places] @ series.terms(points.T, derivative).T
        return values

    def carried(self, earlier: "Filled", unknowns: np.ndarray) -> np.ndarray:
        """The unknowns that mean here what these mean in a system of lower degrees."""
        parts = [unknowns[: len(self.stated.unknowns)]]
        for old, new in zip(earlier.series, self.series, strict=True):
            parts.append(np.pad(unknowns[old.places], (0, len(new.powers) - len(old.powers))))
        return np.concatenate(parts)

    def completed(self, function: Tiled, unknowns: np.ndarray, seed: int, accuracy: float) -> Tiled:
        """With the fitted fields among the outputs. A tile that cannot hold them is given more units."""
        if not self.fields:
            return function
        tiles = [
            self._tile(function, index, unknowns, seed, accuracy) for index in range(len(function.tiles))
        ]
        return Tiled.seeded(tiles, seed, function.domain)

    def _tile(self, function: Tiled, index: int, unknowns: np.ndarray, seed: int, accuracy: float) -> Tile:
        tile = function.tiles[index]
        sizes = np.array(tile.c.shape[:-1])
        while True:
            orders = tuple((sizes + 6).tolist())
            points = box_rule(tile.frame[:, 0], tile.frame[:, 1], orders).points
            values = self.sample(function.on_tile(index, points, [()])[:, 0], points, unknowns[None])[0]
            c = back = values = values.reshape(*orders, -1)
            for axis, (size, order) in enumerate(zip(sizes.tolist(), orders, strict=True)):
                table = sines(size, seed).table(gauss(order)[0], 0)[0]
                fit = np.linalg.pinv(table)
                c = np.moveaxis(np.tensordot(fit, c, (1, axis)), 0, axis)
                back = np.moveaxis(np.tensordot(table @ fit, back, (1, axis)), 0, axis)
            missed, size = (
                np.abs(part).reshape(len(points), -1).max(axis=0) for part in (back - values, values)
            )
            if not (missed > accuracy * size).any() or sizes.min() >= MOST_UNITS:
                return replace(tile, c=np.ascontiguousarray(c))
            sizes = np.minimum(sizes + 4, MOST_UNITS)


def _less(series: Series, factor: float = 1.0) -> Callable[..., Any]:
    return lambda value, evaluate: factor * value - evaluate(series)
