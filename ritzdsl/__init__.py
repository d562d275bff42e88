"""A language and compiler for solving PDEs with neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ritzdsl.api import compile, load, solve
    from ritzdsl.errors import RitzError
    from ritzdsl.program import Program
    from ritzdsl.results.solution import Solution

__version__ = "0.1.0"
__all__ = ["Program", "RitzError", "Solution", "compile", "load", "solve"]

# Names load on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "compile": "api",
    "load": "api",
    "solve": "api",
    "RitzError": "errors",
    "Program": "program",
    "Solution": "results.solution",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
