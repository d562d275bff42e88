"""The same spec with one setting changed."""

import dataclasses
import difflib
import math
import re
from collections.abc import Mapping
from typing import Any

from ritzdsl.errors import refusal
from ritzdsl.problem.model import Problem
from ritzdsl.source import Source

# The statement that each argument belongs to, and the choice that is added where the file has none.
_ARGUMENTS = {
    ("sample", "uniform"): ("samples", "interior", "boundary"),
    ("sample", "gauss"): ("order",),
    ("network", "pnn"): ("subnets", "width", "depth", "init"),
    ("train", "newton"): ("steps", "rate", "eta", "zeta"),
    ("objective", "holder"): ("alpha", "lambda_r", "lambda_b"),
}
SETTINGS = {name: home for home, names in _ARGUMENTS.items() for name in names}


def method_setting(problem: Problem, name: str) -> str | None:
    """The method's argument that `name` means, or None for a `let`. `train.steps` is never a `let`."""
    lets = [symbol.name for symbol in problem.constants]
    word, _, argument = name.rpartition(".")
    if name in lets:
        return None
    if argument in SETTINGS and word in ("", SETTINGS[argument][0]):
        return argument
    near = difflib.get_close_matches(name, [*lets, *SETTINGS], n=1)
    remedy = (
        f"did you mean `{near[0]}`?" if near else f"vary a `let` that is a number, or {', '.join(SETTINGS)}"
    )
    raise refusal(f"`{name}` is neither a numeric `let` nor a setting of the method", remedy=remedy)


def varied(source: Source, name: str, value: float) -> Source:
    problem, number = source.problem, int(value) if value.is_integer() else value
    if (argument := method_setting(problem, name)) is None:
        return dataclasses.replace(source, overrides={**source.overrides, name: str(number)})
    word, default = SETTINGS[argument]
    stated = problem.method.get(word)
    arguments = dict(stated.arguments) if stated else {}
    arguments |= _sample_counts(arguments, number) if argument == "samples" else {argument: number}
    listed = ", ".join(f"{key} = {given}" for key, given in arguments.items())
    statement = f"{word} {stated.name if stated else default}({listed})"
    if stated is None:
        return dataclasses.replace(source, text=f"{source.text}\n{statement}\n")
    starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", source.text))]
    span = stated.span
    first, last = starts[span.line - 1] + span.column - 1, starts[span.end_line - 1] + span.end_column - 1
    return dataclasses.replace(source, text=source.text[:first] + statement + source.text[last:])


def _sample_counts(stated: Mapping[str, Any], interior: float) -> dict[str, float]:
    """The boundary's count keeps its proportion, as it does by itself where the file leaves it out."""
    if "interior" in stated and "boundary" in stated:
        return {
            "interior": interior,
            "boundary": math.ceil(stated["boundary"] * interior / stated["interior"]),
        }
    return {"interior": interior}
