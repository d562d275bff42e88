"""What is said about an outcome, in a terminal or a notebook."""

import math
from typing import NamedTuple

from ritzdsl.results.digits import with_error
from ritzdsl.runtime.outcome import Findings


class Row(NamedTuple):
    name: str
    value: str
    note: str = ""


def headline(outcome: Findings, tolerance: float | None, seconds: float) -> str:
    """The words that follow the status."""
    facts = []
    if outcome.estimated_error is not None:
        known = math.isfinite(outcome.estimated_error)
        facts.append(f"estimated error {outcome.estimated_error:.1e}" if known else "error unknown")
    if tolerance is not None:
        facts.append(f"tolerance {tolerance:g}")
    return f"in {seconds:.1f} s" + (f": {', '.join(facts)}" if facts else "")


def sections(outcome: Findings) -> dict[str, list[Row]]:
    values = [
        Row(name, *with_error(v.value, v.error, v.standard_error)) for name, v in outcome.values.items()
    ]
    errors = [Row(name, f"{error:.1e}", "estimated") for name, error in outcome.field_errors.items()]
    errors = errors if len(errors) > 1 else []  # the headline has the only one
    errors += [Row(name, f"{error:.1e}", "true, from `exact`") for name, error in outcome.true_errors.items()]
    details = [
        Row(name.replace("_", " "), f"{value:.4g}" if isinstance(value, float) else str(value))
        for name, value in outcome.details.items()
    ]
    cause = []
    if found := outcome.diagnosis:
        parts = {"field": found.field, "where": found.where, "why": found.why, "try": found.remedy}
        cause = [Row(name, text) for name, text in parts.items() if text]
    found_rows = {"values": values, "relative errors": errors, "method": details, "what went wrong": cause}
    return {title: rows for title, rows in found_rows.items() if rows}
