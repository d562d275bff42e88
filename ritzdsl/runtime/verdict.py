"""The one place that may say `converged`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ritzdsl.runtime.model import Evaluable, Model
from ritzdsl.runtime.outcome import Diagnosis, Outcome, Run, Status, Value
from ritzdsl.runtime.reports import evaluate_reports, true_errors
from ritzdsl.runtime.system import System

ROUNDING = 1e-12  # the share of a report that both solutions may have wrong alike
MARGIN = 4.0  # an estimate is trusted to this factor


@dataclass(frozen=True)
class Evidence:
    """What an independent check found out about a model."""

    errors: Mapping[str, float] = field(default_factory=dict)  # relative, by field; empty if unchecked
    unknowns: np.ndarray = field(default_factory=lambda: np.zeros(0))  # the model's own values
    values: Mapping[str, Value] = field(default_factory=dict)  # eigenvalues and unknowns, with errors
    sizes: Mapping[str, float] = field(
        default_factory=dict
    )  # for a value of 0, what its error is relative to
    reference: Evaluable | None = None  # the check's own solution, which gives the reports their errors
    reference_unknowns: np.ndarray = field(default_factory=lambda: np.zeros(0))
    doubt: Diagnosis | None = None  # a reason not to trust the errors, however small they are
    where: str = "throughout the domain"  # where the error is largest

    @property
    def relative_errors(self) -> dict[str, float]:
        found = dict(self.errors)
        for name, number in self.values.items():
            if number.error is not None:
                found[name] = number.error / max(abs(number.value), self.sizes.get(name, 1e-300))
        return {name: math.inf if math.isnan(error) else error for name, error in found.items()}

    @property
    def error(self) -> float:
        return max(self.relative_errors.values()) if self.errors else math.inf

    def shows(self, tolerance: float) -> bool:
        return self.doubt is None and MARGIN * self.error <= tolerance


def conclude(
    system: System,
    run: Run,
    model: Model,
    evidence: Evidence,
    diagnosis: Diagnosis | None = None,
    details: Mapping[str, float | int | bool | str] | None = None,
) -> Outcome:
    """The outcome. `diagnosis` is the solver's own account of why it stopped short, if it has one."""
    status: Status
    if run.tolerance is None:
        status, diagnosis = "finished", None
    elif evidence.shows(run.tolerance):
        status, diagnosis = "converged", None
    else:
        status, diagnosis = "not_converged", evidence.doubt or diagnosis or _shortfall(system, run, evidence)
    return Outcome(
        status=status,
        model=model,
        estimated_error=evidence.error if math.isfinite(evidence.error) else None,
        field_errors={name: error for name, error in evidence.errors.items() if math.isfinite(error)},
        true_errors=true_errors(system, model),
        values={**evidence.values, **_reports(system, model, evidence)},
        diagnosis=diagnosis,
        details=details or {},
        history=tuple(run.history),
    )


def _reports(system: System, model: Model, evidence: Evidence) -> dict[str, Value]:
    ours = evaluate_reports(system, model, evidence.unknowns)
    if evidence.reference is None:
        return {name: Value(report.value) for name, report in ours.items()}
    theirs = evaluate_reports(system, evidence.reference, evidence.reference_unknowns)
    return {
        name: Value(
            report.value,
            MARGIN * abs(report.value - theirs[name].value)
            + (report.error or 0.0)
            + ROUNDING * abs(report.value),
        )
        for name, report in ours.items()
    }


def _shortfall(system: System, run: Run, evidence: Evidence) -> Diagnosis:
    errors = evidence.relative_errors
    worst = max(errors, key=errors.__getitem__) if errors else system.fields[0].name
    if run.interrupted.is_set():
        why, remedy = "the solve was interrupted", "continue it with --from"
    elif run.remaining < 0.3 * run.time_limit:
        why, remedy = "the time ran out", "raise --time-limit, or ask for a looser tolerance"
    else:
        why, remedy = "the error stopped falling", "ask for a looser tolerance"
    return Diagnosis(worst, evidence.where, why, remedy)
