"""Every choice that is made before solving, with its reason."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ritzdsl.problem.model import Choice

Objective = Literal["ritz", "residual", "holder", "galerkin"]


class Decision(NamedTuple):
    what: str
    choice: str
    reason: str


@dataclass(frozen=True)
class Plan:
    solver: Literal["default", "stated", "highdim"]  # which module of `codegen` writes the method
    objective: Objective
    tolerance: float | None  # None: the run ends as `finished`
    stated: Mapping[str, Choice]  # by statement word, with only the arguments that the file states
    decisions: tuple[Decision, ...]

    def argument(self, word: str, name: str) -> float | int | str | None:
        """What the file states, as in `argument("train", "steps")`."""
        return self.stated[word].arguments.get(name) if word in self.stated else None
