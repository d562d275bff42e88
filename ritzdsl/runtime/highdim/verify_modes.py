"""The check on eigenvalues and modes in many dimensions, on fresh points.

Let `z` solve the shifted problem with a mode's residuals as data. Expanding in the true modes shows that some
eigenvalue lies within `|z| (lambda - shift)`, and that the mode's error is at most `|z|` times the shifted
neighbouring eigenvalue over the gap to it. A second solve, among polynomials, gives the neighbours and `z`.
The part of `z` that this solve cannot hold lies among the high modes, and is bounded by the residuals.
"""

from dataclasses import replace

import numpy as np

from ritzdsl.runtime.devices import all_agree
from ritzdsl.runtime.highdim.assembly import Assembly, Row
from ritzdsl.runtime.highdim.features import hidden_misfit
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.norms import mean_products
from ritzdsl.runtime.highdim.pencil import Modes, Pencil, sampler_under
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.sampling import Sampler
from ritzdsl.runtime.highdim.space import products
from ritzdsl.runtime.highdim.stability import Probes, respond
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.highdim.verify import (
    BUDGETS,
    FEWEST_POINTS,
    POINTS_PER_PROBE,
    near,
    upper_misfit,
    worst_place,
)
from ritzdsl.runtime.highdim.wells import distant_well
from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Diagnosis, Run, Value
from ritzdsl.runtime.units import Polynomials
from ritzdsl.runtime.verdict import Evidence

SPARE_MODES = 12
CHANCE = 6.0  # standard errors of a sampled overlap, with an allowance for uneven weights
OWN_TERMS = 2000  # of the solver's terms, those that the second solve also takes
SKIPPED = 0.02  # the share of the spectrum's spread by which the second solve may come out lower


def examine_modes(assembly: Assembly, model: SparseNetwork, run: Run, rng: np.random.Generator) -> Evidence:
    system, block = assembly.system, model.blocks[0]
    assert isinstance(block, Products) and block.envelope is not None and system.domain is not None
    assembly = assembly.independent()
    vectors = np.array([b.c for b in model.blocks]).T
    axes = np.ones(system.dimension, dtype=bool)
    taken = OWN_TERMS if all_agree(run.remaining > 3) else OWN_TERMS // 8
    members = union(
        complete(axes, 350 + 10 * system.modes, 16),
        singles(axes, int(np.clip(160 // system.dimension, 3, 15))),
        block.terms.members[np.argsort(-np.abs(vectors).max(axis=1))[:taken]],
    )
    count = max(2 * FEWEST_POINTS, 4 * len(members))
    pencil = Pencil.on(assembly, sampler_under(system, block.envelope)(count, rng))
    values, inside, outside, residuals, rows = _residuals(pencil, block, vectors)
    second = products(system, Polynomials(int(members.max()) + 1), members, 0, block.envelope)
    found = _spectrum(pencil, second, system.modes)
    spectrum, seen = found.values, _solution_norms(pencil, second, found.whiten, residuals)

    heights, outside = values - pencil.shift, outside * _boundary_amplification(pencil, rng)
    bound = inside / (min(values[0], spectrum[0]) - pencil.shift) + outside
    z = seen + CHANCE * bound / np.sqrt(count)  # the part that the low modes can hold
    rest = (inside + outside * (spectrum[-1] - pencil.shift)) / np.maximum(spectrum[-1] - values, 0.0)
    assembly.eigenvalue = values[0]
    z += hidden_misfit(assembly, model, rng)[0] * np.sqrt(system.domain.volume)
    errors = heights * (z + bound * np.minimum(rest, 1.0))
    distances = np.abs(spectrum[:, None] - spectrum[: system.modes])
    # Eigenvalues that the tolerance cannot tell apart count as repeats: any mix of their modes will do.
    is_same = distances <= np.maximum(2 * errors, (run.tolerance or DEFAULT_TOLERANCE) * np.abs(values) / 4)
    mixing = rest + z * np.max(
        (spectrum[:, None] - pencil.shift) / distances, axis=0, where=~is_same, initial=1.0
    )
    squares, uncertainty = mean_products(system, block, vectors, rng)
    unnormalised = np.abs(np.diagonal(squares) * system.domain.volume - 1) / 2 + uncertainty / 4

    name, field = system.unknowns[0].name, system.fields[0].name
    evidence = Evidence(
        errors={field: float((mixing + unnormalised).max())},
        unknowns=values,
        values={
            # A zero eigenvalue has no relative error. Its mode's error, relative to the gap, covers it.
            f"{name}[{k + 1}]": Value(value, error if abs(value) > error else None)
            for k, (value, error) in enumerate(zip(values.tolist(), errors.tolist(), strict=True))
        },
        where=worst_place(system, rows),
    )
    if (well := distant_well(assembly, block.envelope, values[-1], rng)) is not None:
        why = "the potential has a second well, whose modes the network cannot reach and may have skipped"
        return replace(
            evidence, doubt=Diagnosis(name, near(system, well), why, "solve around each well alone")
        )
    lower = values - spectrum[: system.modes] > errors + SKIPPED * (values - values[0] + pencil.unit)
    if lower.any():
        why = (
            f"a second solve finds an eigenvalue near {spectrum[lower.argmax()]:.6g} that the network skipped"
        )
        return replace(
            evidence, doubt=Diagnosis(name, "throughout the domain", why, "ask for more eigenvalues")
        )
    return evidence


def _residuals(
    pencil: Pencil, block: Products, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray], list[Row]]:
    """Each mode's Rayleigh quotient and misfits inside and on the boundary; then their residuals."""
    found = []
    for row, mass in zip(pencil.rows, pencil.masses, strict=True):
        roots = np.maximum(np.sqrt(row.batch.weights), 1e-300)
        plain = replace(row, operators={0: {(): roots}} if mass.operators else {})
        density = mass.operators[0][()] / roots if mass.operators else 0 * roots
        found.append((density[:, None], *(part.columns([block]).T @ vectors for part in (row, plain))))
    weight = np.sum([(density * values**2).sum(axis=0) for density, _, values in found], axis=0)
    heights = sum((stiff * values).sum(axis=0) for _, stiff, values in found) / weight
    norms = np.sqrt(sum((values**2).sum(axis=0) for *_, values in found))
    residuals = [(stiff - heights * density * values) / norms for density, stiff, values in found]
    inside, outside = np.zeros((2, len(heights)))
    for k, norm in enumerate(norms):
        rows = [replace(row, residual=own[:, k]) for row, own in zip(pencil.rows, residuals, strict=True)]
        pairs = zip(rows, (density[:, 0] * weight[k] for density, *_ in found), strict=True)
        inside[k] = upper_misfit([row.times(norm / np.sqrt(np.abs(d))) for row, d in pairs if d.any()])
        outside[k] = upper_misfit([row for row in rows if row.batch.where is not None])
    return pencil.shift + heights, inside, outside, residuals, rows


def _solution_norms(
    pencil: Pencil, block: Products, whiten: np.ndarray, residuals: list[np.ndarray]
) -> np.ndarray:
    """For each mode, the size of the shifted problem's solution in this block, with the residuals as data."""
    overlaps = sum(row.columns([block]) @ own for row, own in zip(pencil.rows, residuals, strict=True))
    solutions = whiten.T @ (whiten @ overlaps)
    inside = (row.batch for row in pencil.rows if row.batch.where is None)
    values = (solutions.T @ block.columns(batch.cloud, {(): np.sqrt(batch.weights)}) for batch in inside)
    return np.sqrt(sum((part**2).sum(axis=1) for part in values))


def _spectrum(pencil: Pencil, block: Products, wanted: int) -> Modes:
    """The lowest modes, as far as one that is clearly above the last that is wanted."""
    count = wanted + SPARE_MODES + pencil.assembly.system.dimension
    while True:
        found = pencil.lowest(block, count)
        if found.values[-1] - found.values[wanted - 1] > 0.5 * pencil.unit or 2 * count > len(block.c):
            return found
        count *= 2


def _boundary_amplification(pencil: Pencil, rng: np.random.Generator) -> float:
    assembly, system = pencil.assembly, pencil.assembly.system
    probes = Probes.of(system, BUDGETS[0])
    sample = Sampler.plain(system)(POINTS_PER_PROBE * len(probes.degrees), rng)
    rows = [
        row for b in sample for row in assembly.linearised(b, 0.0, assembly.numbers[b.where], pencil.shift)
    ]
    return float(respond(assembly, [assembly.weighted(row) for row in rows], probes, np.ones(1)).worst[0])
