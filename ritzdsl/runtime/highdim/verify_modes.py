"""The check on eigenvalues and modes in many dimensions, on fresh points.

Let `z` solve the shifted problem with a mode's residuals as data. Expanding in the true modes shows that some
eigenvalue lies within `|z| (lambda - shift)`, and that the mode's error is at most `|z|` times the shifted
neighbouring eigenvalue over the gap to it. The neighbours come from a second solve, among polynomials.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from ritzdsl.runtime.highdim.assembly import Assembly, Row
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.norms import mean_products
from ritzdsl.runtime.highdim.pencil import Pencil, sampler_under
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.sampling import Sampler
from ritzdsl.runtime.highdim.space import products
from ritzdsl.runtime.highdim.stability import Probes, respond
from ritzdsl.runtime.highdim.terms import complete, singles, union
from ritzdsl.runtime.highdim.verify import BUDGETS, FEWEST_POINTS, POINTS_PER_PROBE, upper_misfit, worst_place
from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Diagnosis, Run, Value
from ritzdsl.runtime.units import Polynomials
from ritzdsl.runtime.verdict import Evidence

SPARE_MODES = 8
OWN_TERMS = 300  # of the solver's terms, those that the second solve also takes
SKIPPED = 0.02  # the share of the spectrum's spread by which the second solve may come out lower


def examine_modes(assembly: Assembly, model: SparseNetwork, run: Run, rng: np.random.Generator) -> Evidence:
    system, block = assembly.system, model.blocks[0]
    assert isinstance(block, Products) and block.envelope is not None and system.domain is not None
    assembly = copy(assembly)
    assembly.scales, assembly.on_batch = assembly.scales.copy(), lambda: None
    vectors = np.array([b.c for b in model.blocks]).T
    axes = np.ones(system.dimension, dtype=bool)
    members = union(
        complete(axes, 500 + 10 * system.modes, 16),
        singles(axes, int(np.clip(160 // system.dimension, 3, 15))),
        block.terms.members[np.argsort(-np.abs(vectors).max(axis=1))[:OWN_TERMS]],
    )
    count = max(2 * FEWEST_POINTS, POINTS_PER_PROBE * len(members))
    pencil = Pencil.on(assembly, sampler_under(system, block.envelope)(count, rng))
    values, inside, outside, rows = _residuals(pencil, block, vectors)
    second = products(system, Polynomials(int(members.max()) + 1), members, 0, block.envelope)
    spectrum = _spectrum(pencil, second, system.modes)

    heights = values - pencil.shift
    z = inside / (min(values[0], spectrum[0]) - pencil.shift) + outside * _boundary_amplification(pencil, rng)
    errors, distances = z * heights, np.abs(spectrum[:, None] - values)
    # Eigenvalues that the tolerance cannot tell apart are one repeated value, and any mix of their modes will do.
    is_same = distances <= np.maximum(2 * errors, (run.tolerance or DEFAULT_TOLERANCE) * np.abs(values) / 4)
    is_same[np.arange(system.modes), np.arange(system.modes)] = True
    is_same[-1] = False
    mixing = z * np.max((spectrum[:, None] - pencil.shift) / distances, axis=0, where=~is_same, initial=1.0)
    squares, uncertainty = mean_products(system, block, vectors, rng)
    unnormalised = np.abs(np.diagonal(squares) * system.domain.volume - 1) / 2 + uncertainty / 4

    name, field = system.unknowns[0].name, system.fields[0].name
    evidence = Evidence(
        errors={field: float((mixing + unnormalised).max())},
        unknowns=values[:1],
        values={
            # A zero eigenvalue has no relative error. Its mode's error, relative to the gap, covers it.
            f"{name}[{k + 1}]": Value(value, error if abs(value) > error else None)
            for k, (value, error) in enumerate(zip(values.tolist(), errors.tolist(), strict=True))
        },
        where=worst_place(system, rows),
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
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Row]]:
    """Each mode's Rayleigh quotient, its relative residuals inside and on the boundary, and the last one's rows."""
    found = []
    for row, mass in zip(pencil.rows, pencil.masses, strict=True):
        roots = np.maximum(np.sqrt(row.batch.weights), 1e-300)
        plain = replace(row, operators={0: {(): roots}} if mass.operators else {})
        density = mass.operators[0][()] / roots if mass.operators else 0 * roots
        found.append((row, density, *(vectors.T @ part.columns([block]) for part in (row, plain))))
        row.batch.cloud.forget()
    weight = sum((density * values**2).sum(axis=1) for _, density, _, values in found)
    heights = sum((stiff * values).sum(axis=1) for _, _, stiff, values in found) / weight
    norms = np.sqrt(sum((values**2).sum(axis=1) for *_, values in found))
    inside, outside = np.zeros((2, len(heights)))
    for k, height in enumerate(heights):
        rows = [replace(row, residual=stiff[k] - height * d * values[k]) for row, d, stiff, values in found]
        pairs = list(zip(rows, (density for _, density, *_ in found), strict=True))
        within = [
            row.times(1 / np.sqrt(np.abs(d * weight[k]))) for row, d in pairs if row.batch.where is None
        ]
        on_boundary = [row.times(1 / norms[k]) for row in rows if row.batch.where is not None]
        inside[k], outside[k] = upper_misfit(within), upper_misfit(on_boundary) if on_boundary else 0.0
    return pencil.shift + heights, inside, outside, rows


def _spectrum(pencil: Pencil, block: Products, wanted: int) -> np.ndarray:
    """The lowest eigenvalues, as far as one that is clearly above the last that is wanted."""
    count = wanted + SPARE_MODES
    while True:
        values = pencil.lowest(block, count).values
        if values[-1] - values[wanted - 1] > 0.5 * pencil.unit or 2 * count > len(block.c):
            return values
        count *= 2


def _boundary_amplification(pencil: Pencil, rng: np.random.Generator) -> float:
    assembly, system = pencil.assembly, pencil.assembly.system
    probes = Probes.of(system, BUDGETS[0])
    sample = Sampler.plain(system)(POINTS_PER_PROBE * len(probes.degrees), rng)
    rows = [
        row for b in sample for row in assembly.linearised(b, 0.0, assembly.numbers[b.where], pencil.shift)
    ]
    return float(respond(assembly, [assembly.weighted(row) for row in rows], probes, np.ones(1)).worst[0])
