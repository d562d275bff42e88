"""The part of a generated module that belongs to the method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """Source that follows `SYSTEM` and defines `objective` and `train`.

    Each import is one statement, such as "import jax" or "from ritzdsl.runtime.outcome import Outcome, Run";
    they are merged with the module's own and sorted. No name from the spec clashes with a name bound here.
    """

    imports: list[str]
    body: str
