"""A verdict on a network that a stated method trained, from a verified solution made without it."""

from dataclasses import replace

import numpy as np

from ritzdsl.runtime.model import Model
from ritzdsl.runtime.outcome import DEFAULT_TOLERANCE, Outcome, Run, Value
from ritzdsl.runtime.patches.driver import Trainer
from ritzdsl.runtime.reports import everywhere, field_size
from ritzdsl.runtime.system import System
from ritzdsl.runtime.verdict import Evidence, conclude


def judge(system: System, run: Run, model: Model, unknowns: np.ndarray) -> Outcome:
    if run.remaining <= 0:
        return conclude(system, run, model, Evidence(unknowns=unknowns))
    # Starting from the network picks its own branch of a nonlinear problem.
    trainer = Trainer(system, replace(run, tolerance=0.3 * (run.tolerance or DEFAULT_TOLERANCE), start=model))
    while not trainer.exhausted:
        trainer.fit()
        if trainer.verify().shows(trainer.tolerance):
            break
        trainer.tighten()
    reference, theirs, _ = trainer.best
    apart = distances(system, model, reference)
    values = {
        unknown.name: Value(float(ours), abs(ours - found.value) + (found.error or 0.0))
        for unknown, ours in zip(system.unknowns, unknowns, strict=True)
        if (found := theirs.values.get(unknown.name))
    }
    errors = {name: apart[name] + error for name, error in theirs.errors.items()}
    evidence = Evidence(
        errors, unknowns, values, reference=reference, reference_unknowns=theirs.unknowns, doubt=theirs.doubt
    )
    return conclude(system, run, model, evidence)


def distances(system: System, model: Model, reference: Model) -> dict[str, float]:
    """Each field's relative L2 distance from the reference."""
    rule = everywhere(system, reference)
    shares = rule.weights / rule.weights.sum()
    ours, theirs = (function.derivatives(rule.points, [()])[:, 0] for function in (model, reference))
    found = {}
    for field in system.fields:
        own = list(field.components)
        parts = ours[:, own] - theirs[:, own], theirs[:, own], theirs[:, own] - shares @ theirs[:, own]
        gap, square, variance = (float(shares @ np.sum(part**2, axis=1)) for part in parts)
        size = field_size(square, variance if variance > 1e-18 * square else square)
        found[field.name] = gap**0.5 / max(size, 1e-300)
    return found
