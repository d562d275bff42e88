"""What is known so far while a file is read, and the errors found so far."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import sympy as sp

from ritzdsl.errors import Diagnostic, RitzError, Span, refusal
from ritzdsl.geometry import Domain
from ritzdsl.problem.atoms import Held, Jet
from ritzdsl.problem.calculus import expand_derivatives
from ritzdsl.problem.limits import too_deep
from ritzdsl.problem.model import Coordinate, Field, Functional
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.traits import Has, Traits, bits, compound_traits, merged
from ritzdsl.problem.values import Tensor, Value, as_real, real_parts
from ritzdsl.syntax.source import START, excerpt
from ritzdsl.syntax.tree import Node
from ritzdsl.text import nearest

MAX_ERRORS = 20


class AlreadyReported(Exception):
    """Something that is needed here is wrong, and has its own error."""


def placed(error: RitzError, span: Span, remedy: str = "") -> RitzError:
    """The error, with this place and remedy where it has none."""
    if error.text:
        return error
    prefix = f"{Path(error.file).name}: " if error.file else ""
    return RitzError(
        *(
            replace(d, message=prefix + d.message, span=d.span or span, remedy=d.remedy or remedy)
            for d in error.diagnostics
        )
    )


@contextmanager
def located(span: Span, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except RitzError as error:
        raise placed(error, span, remedy) from None
    except RecursionError:
        raise placed(too_deep(), span) from None


class Context:
    def __init__(self, text: str, file: str, folder: Path, inputs: Mapping[str, Path] | None) -> None:
        self.text, self.file, self.lines = text, file, text.split("\n")
        self.folder, self.redirected = folder, inputs
        self.inputs: dict[str, Path] = {}
        self.errors: list[Diagnostic] = []
        self.errors_in_inputs: list[RitzError] = []
        self.warnings: dict[Diagnostic, None] = {}
        self.span = START  # of the call being made

        self.framed = False  # whether the coordinates and fields are known yet
        self.coordinates: list[Coordinate] = []
        self.fields: list[Field] = []
        self.domain: Domain | None = None  # without its breaks and regions
        self.modes = 0  # the eigenvalues asked for
        self.normal: tuple[sp.Symbol, ...] = ()
        self.constants: dict[sp.Symbol, sp.Expr] = {}
        self.numbers: dict[sp.Symbol, float] = {}  # the constants' values
        self.functionals: dict[sp.Symbol, Functional] = {}  # `on` is still a SymPy condition
        self.functional_symbols: dict[tuple, sp.Symbol] = {}
        self.origins: dict[sp.Expr, Span] = {}  # where each root, logarithm and the like was written
        self.known: dict[sp.Basic, Traits] = {}
        self._held: dict[Any, Held] = {}

    @property
    def dimension(self) -> int:
        return len(self.normal)

    @property
    def radial(self) -> int | None:
        return self.domain.radial if self.domain else None

    def space(self) -> range:
        """The space axes, for something that needs them."""
        if not self.framed:
            raise refusal(
                "this needs the domain, so it cannot help to define it", remedy="use plain numbers here"
            )
        if not self.dimension:
            raise refusal(
                "this acts in space, but the file has no `domain`", remedy="add one: `domain x in [0, 1]`"
            )
        return range(self.dimension)

    def field_of(self, component: int) -> Field:
        return next(field for field in self.fields if component in field.components)

    def traits(self, subject: sp.Basic | Tensor) -> Traits:
        if isinstance(subject, Tensor):
            return merged(map(self.traits, real_parts(subject)))
        if subject not in self.known:
            if isinstance(subject, Jet):
                axes = bits(self.field_of(subject.component).axes) & ~bits(axis for axis, _ in subject.at)
                flags = Has.FIELD | (Has.PINNED if subject.at else 0)
                self.known[subject] = Traits(flags, axes, order=len(subject.axes))
            else:
                self.known[subject] = compound_traits(subject, merged(map(self.traits, subject.args)))
        return self.known[subject]

    def expanded(self, expression: sp.Expr) -> sp.Expr:
        has_diff = self.traits(expression).flags & Has.DIFF
        return expand_derivatives(expression, self) if has_diff else expression

    def value_of(self, constant: sp.Expr) -> float:
        if constant.is_Rational and not self.traits(constant).flags:
            return constant.p / constant.q
        return float(evaluate(constant, self.numbers))

    def number(self, value: Value) -> float:
        expression = as_real(value)
        if not self.traits(expression).is_constant:
            cause = self.dependence(expression)
            raise refusal(
                f"a fixed number is needed here, but this depends on {cause}",
                remedy="use numbers, and `let` names for numbers",
            )
        return self.value_of(expression)

    def whole(self, value: Value) -> int:
        number = self.number(value)
        if not math.isclose(number, round(number), rel_tol=1e-14):
            raise refusal(f"a whole number is needed here, not {number:.15g}", remedy="round it")
        return round(number)

    def dependence(self, expression: sp.Expr) -> str:
        """Words for the first reason that an expression is not a fixed number."""
        traits = self.traits(expression)
        reasons = {Has.FIELD: "a field", Has.UNKNOWN: "an unknown", Has.NORMAL: "the normal"}
        reasons |= {Has.FUNCTIONAL: "an integral or a field's value"}
        found = (words for flag, words in reasons.items() if traits.flags & flag)
        return next(found, None) or f"`{self.coordinates[traits.open_axes[0]].name}`"

    def hold(self, value: Any, label: str) -> Held:
        if value not in self._held:
            self._held[value] = Held(f"{label}'{len(self._held)}", value)
        return self._held[value]

    def input_path(self, name: str, kind: str) -> Path:
        """Where a file that the spec names is. It is noted, to be saved with the result."""
        if self.redirected is not None:
            if name not in self.redirected:
                raise refusal(
                    f"the {kind} file `{name}` was not saved with this result", remedy="solve again"
                )
            path = Path(self.redirected[name])
        else:
            path = self.folder / name.replace("\\", "/")
        try:
            found = path.is_file()
            near = (
                None
                if found or not path.parent.is_dir()
                else nearest(path.name, sorted(p.name for p in path.parent.iterdir()))
            )
        except OSError:
            found, near = False, None
        if not found:
            remedy = (
                f"did you mean `{near}`?"
                if near and near != path.name
                else f"the path is relative to the spec's folder, {self.folder}"
            )
            raise refusal(f"the {kind} file `{name}` does not exist", remedy=remedy)
        self.inputs[name] = path
        return path

    def quote(self, node: Node | Span) -> str:
        return excerpt(self.lines, node if isinstance(node, Span) else node.span)

    def warn(self, message: str, span: Span, remedy: str) -> None:
        self.warnings[Diagnostic(message, span, remedy, "warning")] = None

    def complain(self, message: str, span: Span, remedy: str) -> None:
        self._note(refusal(message, span, remedy))

    @contextmanager
    def attempt(self, span: Span) -> Iterator[None]:
        """Notes an error in the block and carries on after it, so that one run shows them all."""
        try:
            with located(span):
                yield
        except AlreadyReported:
            pass
        except RitzError as error:
            self._note(error)

    def _note(self, error: RitzError) -> None:
        if error.text == self.text and error.file == self.file:
            raise error
        if error.text:
            self.errors_in_inputs.append(error)
        else:
            self.errors += [d for d in error.diagnostics if d not in self.errors]
        if len(self.errors) >= MAX_ERRORS:
            self.stop_at_errors()

    def stop_at_errors(self) -> None:
        if self.errors:
            in_order = sorted(self.errors, key=lambda d: ((d.span or START).line, (d.span or START).column))
            raise RitzError(*in_order, file=self.file, text=self.text)
        if self.errors_in_inputs:
            raise self.errors_in_inputs[0]
