"""An outcome as plain JSON values, and back."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import orjson

from ritzdsl.runtime.outcome import Diagnosis, Findings, Step, Value


def to_json(value: object) -> bytes:
    """Strict JSON: a number that is not finite becomes null."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(value, default=float, option=options)


def summarise(outcome: Findings, tolerance: float | None, seed: int, seconds: float) -> dict[str, Any]:
    values = outcome.values.items()
    return {
        "status": outcome.status,
        "estimated_error": outcome.estimated_error,
        "seconds": round(seconds, 3),
        "values": {name: v.value for name, v in values},
        "value_errors": {name: v.error for name, v in values if v.error is not None},
        "standard_errors": {name: v.standard_error for name, v in values if v.standard_error is not None},
        "field_errors": dict(outcome.field_errors),
        "true_errors": dict(outcome.true_errors),
        "diagnosis": asdict(outcome.diagnosis) if outcome.diagnosis else None,
        "details": dict(outcome.details),
        "tolerance": tolerance,
        "seed": seed,
    }


def restore(record: Mapping[str, Any], history: list[dict[str, Any]]) -> Findings:
    """The inverse of `summarise`. What a damaged record raises, `archive` turns into a message."""
    if record["status"] not in ("converged", "not_converged", "finished"):
        raise ValueError(f"the status is {record['status']!r}")
    errors, standard = unbounded(record["value_errors"]), unbounded(record["standard_errors"])
    values = {
        name: Value(math.nan if value is None else float(value), errors.get(name), standard.get(name))
        for name, value in record["values"].items()
    }
    return Findings(
        record["status"],
        None if record["estimated_error"] is None else float(record["estimated_error"]),
        unbounded(record["field_errors"]),
        unbounded(record["true_errors"]),
        values,
        Diagnosis(**record["diagnosis"]) if record["diagnosis"] else None,
        dict(record["details"]),
        tuple(Step(**step) for step in history),
    )


def unbounded(errors: Mapping[str, float | None]) -> dict[str, float]:
    return {name: math.inf if error is None else float(error) for name, error in errors.items()}
