"""How far a small residual can be from a small error: the linearised problem, probed with polynomials."""

from dataclasses import dataclass

import numpy as np

from ritzdsl.runtime.highdim.assembly import Assembly, Row, whitener
from ritzdsl.runtime.highdim.cloud import Operator, is_pure, order_of
from ritzdsl.runtime.highdim.network import SparseNetwork, as_limits
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.space import axes_of, bubble, products
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.system import System
from ritzdsl.runtime.units import Polynomials

HIGHEST_DEGREE = 15


@dataclass(frozen=True, eq=False)
class Probes:
    """All polynomials up to a total `degree`, and rougher ones of single axes."""

    network: SparseNetwork
    degrees: np.ndarray  # of each weight
    degree: int

    @classmethod
    def of(cls, system: System, budget: int, with_bubble: bool = False) -> "Probes":
        """`with_bubble` adds multiples of half a wave, which the modes of a box are close to."""
        family, blocks = Polynomials(HIGHEST_DEGREE + 1), list[Products]()
        envelope = bubble(len(system.coordinates), system.dimension, family, HIGHEST_DEGREE + 1)
        degree = HIGHEST_DEGREE
        for component in range(system.component_count):
            axes = axes_of(system, component)
            full = complete(axes, budget // system.component_count, HIGHEST_DEGREE)
            members = union(full, singles(axes, int(np.clip(budget // 4 // axes.sum(), 3, HIGHEST_DEGREE))))
            degree = min(degree, int(full.max()))
            blocks.append(products(system, family, members, component))
            if with_bubble:
                blocks.append(products(system, family, members, component, envelope))
        degrees = np.concatenate([block.terms.members.sum(axis=1) for block in blocks])
        return cls(SparseNetwork(tuple(blocks), as_limits(system.bounds)), degrees, degree)


@dataclass(frozen=True, eq=False)
class Response:
    """The linearised error equation, solved among the probes. Errors are relative, one for each field."""

    correction: SparseNetwork
    errors: np.ndarray  # the correction's size
    explained: float  # the squared misfit that it removes
    worst: np.ndarray  # the largest error for a unit misfit
    smooth: np.ndarray  # the same among the smoother probes only
    rough: np.ndarray  # the same for a misfit that the smoother probes cannot lower


def respond(assembly: Assembly, rows: list[Row], probes: Probes, sizes: np.ndarray) -> Response:
    blocks, order = probes.network.blocks, np.argsort(probes.degrees, kind="stable")
    gram, gradient = assembly.normal_equations(rows, blocks)
    # In order of degree, each row of the whitener is a probe less all that smoother probes can do.
    whiten = whitener(gram[np.ix_(order, order)])[:, np.argsort(order)]
    gain, degrees = whiten @ gradient, probes.degrees[order]
    inside = list(dict.fromkeys(row.batch for row in rows if row.batch.where is None))
    found, smoothest = [], probes.degrees <= int(probes.degree >= 4)
    for field in assembly.system.fields:
        mass = np.zeros_like(gram)
        for component in field.components:
            values = [Row(0, b, 0 * b.weights, {component: {(): np.sqrt(b.weights)}}) for b in inside]
            mass += assembly.normal_equations(values, blocks)[0] / sizes[component] ** 2
        response = whiten @ mass @ whiten.T
        # The error's smoothest part is in the correction. Here it would only count the sample's noise again.
        shadow = whitener(mass[np.ix_(smoothest, smoothest)]) @ mass[smoothest] @ whiten.T
        unnoticed = np.diagonal(mass)[np.diagonal(gram) == 0].any()
        found.append(
            [
                np.sqrt(max(0.0, gain @ response @ gain)),
                np.inf if unnoticed else _norm(response, degrees >= 0),
                _norm(response, degrees <= max(1, probes.degree - 2)),
                _norm(response - shadow.T @ shadow, degrees > probes.degree - 2),
            ]
        )
    errors, worst, smooth, rough = np.array(found).T
    return Response(probes.network.moved(-gain @ whiten), errors, gain @ gain, worst, smooth, rough)


@dataclass(frozen=True)
class Reaction:
    """What the terms of low order do, where they feed the solution instead of damping it."""

    factor: float = 1.0  # on any amplification, while diffusion clearly outweighs them
    growth: float = 0.0  # the least amplification to assume: growth in time, or trapping by a drift
    waves: float = 0.0  # where they may resonate, the half-waves that fit along an axis


def reaction(system: System, rows: list[Row], sizes: np.ndarray) -> Reaction:
    """From the comparison principle, which sees modes that no sparse set of probes holds."""
    space, tests = system.dimension, [k for equation in system.equations for k in equation.tests]
    waves = np.pi / np.ptp(system.bounds, axis=1)
    walls = [
        op for row in rows if not isinstance(row.batch.where, str | None) for op in row.operators.values()
    ]
    is_held = (
        bool(walls) and max(map(order_of, walls)) == 0 and not (system.domain and system.domain.periodic)
    )
    factor, rate, half_waves, trapped = 1.0, 0.0, 0.0, 0.0
    for row in (row for row in rows if row.batch.where is None):
        test = tests[row.number]
        own = row.operators.get(test, {})
        even = [axes for axes in own if is_pure(axes) and axes[0] < space and len(axes) % 2 == 0]
        if not even:
            continue
        each = np.array([(-1) ** (len(a) // 2) * own[a] * waves[a[0]] ** len(a) for a in even])
        stiffness = np.abs(each.sum(axis=0)) * is_held
        feed = -np.sign(each.sum(axis=0)) * own.get((), 0.0)
        feed += sum(
            np.abs(op.get((), 0.0)) * sizes[k] / sizes[test] for k, op in row.operators.items() if k != test
        )
        if not system.time and all((axis,) in own and (axis, axis) in own for axis in range(space)):
            trapped = max(trapped, _trapping(system, row, own))
        if system.time and (space,) in own:
            rate = max(rate, np.nanmax((feed - stiffness) / np.abs(own[space,])))
        elif not system.time and (feed <= stiffness / 2).all():
            factor = max(factor, 1 / (1 - np.max(feed / stiffness, where=feed > 0, initial=0.0)))
        elif not system.time:
            softest = np.abs(each).min(axis=0)
            half_waves = max(
                half_waves, 0.5, np.sqrt(max(0.0, np.nanmax((feed - stiffness) / softest + is_held)))
            )
    growth = float(np.exp(rate * np.ptp(system.time))) if system.time and rate > 0 else trapped
    return Reaction(factor, growth, half_waves)


def _trapping(system: System, row: Row, own: Operator) -> float:
    """A drift towards the centre holds a disturbance in for a time exponential in the lowest barrier."""
    space = range(system.dimension)
    offsets, widths = (row.batch.cloud.points - system.bounds.mean(axis=1)).T, np.ptp(system.bounds, axis=1)
    barrier = min(
        np.mean(-own[i,] / own[i, i] * offsets[i]) / np.mean(offsets[i] ** 2) * widths[i] ** 2 / 8
        for i in space
    )
    symbol = sum(np.abs(a).mean() * np.prod(np.pi / widths[list(axes)]) for axes, a in own.items())
    damping = np.min(-np.sign(own[0, 0]) * own.get((), 0.0))
    return float(min(np.expm1(barrier), symbol / damping if damping > 0 else np.inf)) if barrier > 2 else 0.0


def _norm(response: np.ndarray, among: np.ndarray) -> float:
    return float(np.sqrt(max(0.0, np.linalg.eigvalsh(response[np.ix_(among, among)])[-1])))
