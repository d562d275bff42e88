"""The check on a solution in many dimensions. It shares no points and no units with the solver.

The linearised error equation is solved among polynomials. What they leave of the residual is not ignored:
it is multiplied by the largest amplification that the roughest of them show.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.devices import all_agree
from ritzdsl.runtime.highdim.assembly import Assembly, Row, misfit
from ritzdsl.runtime.highdim.cloud import Axes
from ritzdsl.runtime.highdim.features import hidden_misfit
from ritzdsl.runtime.highdim.sampling import Sampler, Where, residual_functions
from ritzdsl.runtime.highdim.space import sizes
from ritzdsl.runtime.highdim.stability import Probes, Reaction, Response, reaction, respond
from ritzdsl.runtime.highdim.ties import ties
from ritzdsl.runtime.model import Evaluable, Model
from ritzdsl.runtime.outcome import Diagnosis, Outcome, Run, Value
from ritzdsl.runtime.system import Scalar, System
from ritzdsl.runtime.verdict import Evidence, conclude

BUDGETS = (300, 1300)  # probes: the second is for when the first leaves a doubt
POINTS_PER_PROBE = 6
FEWEST_POINTS = 2048
FEWEST_ON_A_PART = 50
SINGULAR = 1e6  # an amplification that normal equations cannot tell from an infinite one


@dataclass(frozen=True)
class Corrected:
    """A function plus its correction, plus a level that stands for the error that is left."""

    function: Evaluable
    correction: Evaluable
    levels: np.ndarray

    def derivatives(self, points: np.ndarray, wanted: Sequence[Axes]) -> np.ndarray:
        levels = np.outer([not axes for axes in wanted], self.levels)
        return (
            self.function.derivatives(points, wanted) + self.correction.derivatives(points, wanted) + levels
        )

    def cells(self) -> np.ndarray:
        return self.function.cells()


def judge(system: System, run: Run, model: Model, unknowns: np.ndarray | None = None) -> Outcome:
    """The outcome of a model that another method trained."""
    domain = system.domain
    meanings = [m for _, function in residual_functions(system) for m in system.meanings(function)]
    is_local = not any(isinstance(meaning, Scalar) for meaning in meanings)
    is_plain = domain is None or not (domain.breaks or domain.regions)
    if is_plain and is_local and not (system.unknowns or system.loads or system.data or system.constraints):
        with np.errstate(all="ignore"):
            evidence = examine(Assembly(system), model, run, np.random.default_rng([run.seed, 1]))
        return conclude(system, run, model, evidence)
    doubt = Diagnosis(
        system.fields[0].name,
        "throughout the domain",
        "with four or more axes, nothing checks data, unknowns, integrals, loads or materials",
        "remove `tolerance` to train without a verdict",
    )
    found = np.zeros(len(system.unknowns)) if unknowns is None else unknowns
    values = {
        unknown.name: Value(float(x))
        for unknown, x in zip(system.unknowns, found, strict=True)
        if unknown.shown
    }
    return conclude(system, run, model, Evidence(unknowns=found, values=values, doubt=doubt))


def examine(assembly: Assembly, function: Evaluable, run: Run, rng: np.random.Generator) -> Evidence:
    assembly = assembly.independent()
    evidence = _examine(assembly, function, BUDGETS[0], rng)
    if evidence.doubt and evidence.error < (run.tolerance or 0.0) and all_agree(run.remaining > 10):
        evidence = _examine(assembly, function, BUDGETS[1], rng)
    return evidence


def upper_misfit(rows: list[Row], explained: float = 0.0) -> float:
    """The misfit that is not `explained`, two standard errors up: a few points may carry most of it."""
    squares = np.concatenate([np.zeros(1), *(row.residual**2 for row in rows)])
    spread = np.sqrt((squares**2).sum()) / max(squares.sum(), np.finfo(float).tiny)
    return float(np.sqrt(max(0.0, squares.sum() - explained) * (1 + 2 * spread)))


def worst_place(system: System, rows: list[Row]) -> str:
    row = max(rows, key=lambda row: np.nan_to_num(np.abs(row.residual), nan=np.inf).max())
    point = row.batch.cloud.points[row.run * np.argmax(np.nan_to_num(np.abs(row.residual), nan=np.inf))]
    place: dict[Where, str] = {
        None: "inside",
        "tie": "in a constraint or a periodic pair",
        "first": "at the first time",
        "last": "at the last time",
    }
    return f"{place.get(row.batch.where, 'on the boundary')}, {near(system, point)}"


def near(system: System, point: np.ndarray) -> str:
    shown = [f"{name} = {value:.3g}" for name, value in zip(system.coordinates[:6], point, strict=False)]
    return f"near {', '.join(shown)}{', ...' * (len(point) > len(shown))}"


def _examine(assembly: Assembly, function: Evaluable, budget: int, rng: np.random.Generator) -> Evidence:
    system, name = assembly.system, assembly.system.fields[0].name
    probes = Probes.of(system, budget)
    count = max(FEWEST_POINTS, POINTS_PER_PROBE * len(probes.degrees))
    sampler = Sampler.plain(system)
    sample = sampler(count, rng) + ties(sampler, count, rng, is_check=True)
    if any(
        sum(len(b.cloud) for b in sample if b.where == c.where) < FEWEST_ON_A_PART for c in system.conditions
    ):
        why = "a condition holds on so small a part of the boundary that random points miss it"
        return Evidence(doubt=Diagnosis(name, "on the boundary", why, "state it on a larger part"))
    size, plain = sizes(system, function, sample), []
    for batch in sample:
        plain += assembly.plain_rows(function, batch)
        batch.cloud.forget()
    assembly.rescale(plain, size)
    rows = [assembly.weighted(row) for row in plain]
    where = worst_place(system, rows)
    coefficients = (a for row in rows for operator in row.operators.values() for a in operator.values())
    if not (np.isfinite(misfit(rows)) and all(np.isfinite(a).all() for a in coefficients)):
        remedy = "give a `guess` that keeps every function within its range"
        return Evidence(doubt=Diagnosis(name, where, "the residual is not a finite number", remedy))
    feed = reaction(system, plain, size)
    if feed.waves and system.domain is not None and system.domain.is_box:
        probes = Probes.of(system, budget, with_bubble=True)
    response = respond(assembly, rows, probes, size)
    # Fitting the probes hides part of the misfit, and chance hides part of what the smooth ones should see.
    left = upper_misfit(rows, response.explained) / np.sqrt(1 - len(probes.degrees) / count)
    hidden, around = hidden_misfit(assembly, function, rng)
    if hidden > misfit(rows):
        left, where = left + hidden, worst_place(system, around)
    amplification = np.maximum(feed.factor * response.rough, feed.growth) + 3 * response.worst / np.sqrt(
        count
    )
    unseen = amplification * left + 1e-15 * response.worst
    levels = np.zeros(system.component_count)
    for field, error in zip(system.fields, unseen, strict=True):
        levels[list(field.components)] = min(error, 1.0) * size[field.components[0]]
    evidence = Evidence(
        errors={
            f.name: float(error) for f, error in zip(system.fields, response.errors + unseen, strict=True)
        },
        reference=Corrected(function, response.correction, levels),
        where=where,
    )
    return replace(evidence, doubt=_doubt(name, response, feed, probes))


def _doubt(name: str, response: Response, feed: Reaction, probes: Probes) -> Diagnosis | None:
    rise = (response.worst / response.smooth).max()
    if response.worst.max() > SINGULAR:
        why = "the equations and conditions hardly determine the solution, so a small residual proves nothing"
    elif np.pi / 2 * feed.waves + 1 > probes.degree:
        why = (
            "the problem may resonate, with modes too rough for the check to resolve in this many dimensions"
        )
    elif rise > (1.5 if feed.waves else 4):
        why = "the problem amplifies residuals, by a factor that still rises as the check is refined"
    else:
        return None
    return Diagnosis(name, "throughout the domain", why, "look for a missing condition, or a resonance")
