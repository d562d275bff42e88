"""Reads the statements that state the problem, each into real rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import sympy as sp

from ritzdsl.errors import Span, refusal
from ritzdsl.problem import algebra, arithmetic
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.context import located
from ritzdsl.problem.evaluator import Evaluator
from ritzdsl.problem.measurements import read_measurements
from ritzdsl.problem.method import read_choice, read_tolerance
from ritzdsl.problem.model import Choice, Energy, Equation, Measurements, Report
from ritzdsl.problem.parts import instant
from ritzdsl.problem.traits import SOLVED, Has, bits
from ritzdsl.problem.values import Complex, Tensor, as_real, as_tensor, by_column, each, parts, real_parts
from ritzdsl.problem.walk import find
from ritzdsl.syntax import tree
from ritzdsl.syntax.tree import Equality, Name, Node, Statement
from ritzdsl.syntax.words import METHOD_WORDS
from ritzdsl.text import listed

_MISPLACED = {
    Has.NORMAL: (
        "the normal exists only on the boundary, so `normal` and `dn` cannot stand in {}",
        "use them after `on PART:`, or in `integral(... on PART)`",
    ),
    Has.DELTA: (
        "a `delta` is a source in an equation; it cannot stand in {}",
        "put it in the `equation`, or write a narrow Gaussian",
    ),
    Has.EXTREME: (
        "`mean`, `maximum`, `minimum` and later eigenvalues are for reports; they cannot stand in {}",
        "write a mean as `integral(u) / integral(1)`, and the eigenvalue with no index",
    ),
    Has.PINNED: (
        "a field at another time, or along a line, cannot stand in {}",
        "give all the coordinates of space and no others; "
        "for a value at the first or last time use `on`, and to join two faces use `periodic`",
    ),
}


@dataclass(frozen=True)
class On:
    """An `on` statement whose part is still a condition, since `rest` waits for all the others."""

    condition: sp.Basic
    span: Span
    equalities: tuple[Equation, ...]
    fields: frozenset[str]  # those that it constrains


@dataclass
class Statements:
    evaluator: Evaluator
    equations: list[Equation] = field(default_factory=list)
    energy: Energy | None = None
    ons: list[On] = field(default_factory=list)
    constraints: list[Equation] = field(default_factory=list)
    data: list[Measurements] = field(default_factory=list)
    given: dict[str, dict[int, sp.Expr]] = field(default_factory=lambda: {"guess": {}, "exact": {}})
    given_spans: dict[tuple[str, int], Span] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    tolerance: float | None = None
    method: dict[str, Choice] = field(default_factory=dict)
    _first: dict[str, Statement] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.context = self.evaluator.context

    def read(self, statement: Statement) -> None:
        word = statement.word
        by_item: dict[str, Callable] = {
            "equation": self._equation,
            "constraint": self._constraint,
            "guess": lambda item: self._formula("guess", item),
            "exact": lambda item: self._formula("exact", item),
            "report": self._report,
            "data": lambda item: self.data.append(read_measurements(self.context, item)),
        }
        for item in statement.items if word in by_item else ():
            with self.context.attempt(item.span):
                by_item[word](item)
        with self.context.attempt(statement.span):
            if word in ("minimize", "tolerance", *METHOD_WORDS):
                self._once(statement)
            if word == "on":
                self._on(statement)
            elif word == "minimize":
                self._minimize(statement)
            elif word == "tolerance":
                self.tolerance = read_tolerance(self.evaluator, statement)
            elif word in METHOD_WORDS:
                self.method[word] = read_choice(self.evaluator, statement)

    def _once(self, statement: Statement) -> None:
        first = self._first.setdefault(statement.word, statement)
        if first is not statement:
            remedy = "add the two energies in one statement" if statement.word == "minimize" else "remove one"
            raise refusal(
                f"`{statement.word}` is stated twice: first on line {first.span.line}", remedy=remedy
            )

    def _forbid(self, node: Node, value: Tensor, forbidden: int, place: str) -> None:
        flags = self.context.traits(value).flags & forbidden
        for flag, (cause, remedy) in _MISPLACED.items():
            if flags & flag:
                raise refusal(cause.format(place), self._culprit(node, flag), remedy)

    def _culprit(self, root: Node, flag: Has) -> Span:
        """The name that brings in what is misplaced, if one does."""
        words = {
            Has.NORMAL: ("normal", "dn"),
            Has.DELTA: ("delta",),
            Has.EXTREME: ("mean", "maximum", "minimum"),
        }
        for name in (node for node in tree.descendants(root) if isinstance(node, Name)):
            meaning = self.evaluator.names.meanings.get(name)
            value = self.evaluator.values.get(meaning)  # type: ignore[arg-type]
            if meaning in words.get(flag, ()) or (
                isinstance(value, Tensor) and self.context.traits(value).flags & flag
            ):
                return name.span
        return root.span

    def _sides(self, item: Equality) -> list[Tensor]:
        if isinstance(item.right, tree.Chain) and "=" in item.right.operators:
            raise refusal(
                "this has two `=` signs", item.right.span, "write one equality for each, parted by a comma"
            )
        sides = [self.evaluator.tensor(side) for side in (item.left, item.right)]
        return algebra.alike(self.context, sides, "the left side is {} and the right side {}")

    def _rows(
        self, item: Equality, forbidden: int, place: str, needed: int = Has.FIELD
    ) -> tuple[sp.Expr, ...]:
        left, right = self._sides(item)
        difference = algebra.added(self.context, [left, each(arithmetic.negative, right)])
        self._forbid(item, difference, forbidden, place)
        rows = [row for row in real_parts(difference) if row != 0]
        idle = [row for row in rows if not self.context.traits(row).flags & needed]
        if idle and len(idle) < len(rows):
            if any(isinstance(z, Complex) and z.im in idle for z in difference.flat):
                raise refusal(
                    "this has complex data, but its fields are real",
                    remedy="declare them with `: complex`, as in `field u: complex`",
                )
            raise refusal("one component of this holds no field", remedy="state the components one at a time")
        if idle or not rows:
            raise refusal(*self._no_field(item, difference, place))
        return tuple(rows)

    def _no_field(self, item: Equality, difference: Tensor, place: str) -> tuple[str, Span, str]:
        if place != "a constraint" and self.context.traits(difference).flags & SOLVED:
            remedy = (
                "write the field with no point, as in `on x = 0: u = 1`; one number is fixed by `constraint`"
            )
            return f"this is about single numbers, but {place} holds at every point", item.span, remedy
        fields = listed(f.name for f in self.context.fields)
        return (
            "this holds no field, or its fields cancel, so it determines nothing",
            item.span,
            f"write it in terms of {fields}",
        )

    def _equation(self, item: Equality) -> None:
        rows = self._rows(item, Has.NORMAL | Has.EXTREME | Has.PINNED, "an equation")
        self.equations.append(Equation(rows, item.span))

    def _constraint(self, item: Equality) -> None:
        rows = self._rows(item, Has.NORMAL | Has.DELTA | Has.EXTREME | Has.PINNED, "a constraint", SOLVED)
        for row in rows:
            traits = self.context.traits(row)
            if traits.axes & bits(range(self.context.dimension)) or traits.flags & Has.FIELD:
                remedy = "use a value, `u(0, 0)`, or an `integral`; what holds everywhere is an `equation`"
                raise refusal(
                    "a constraint fixes one number, but this varies from point to point", remedy=remedy
                )
        self.constraints.append(Equation(rows, item.span))

    def _on(self, statement: Statement) -> None:
        assert statement.qualifier is not None
        condition, span = self.evaluator.condition(statement.qualifier), statement.qualifier.span
        with located(span):
            in_time = instant(self.context, condition)
            if not in_time:
                self.context.space()
        equalities, fields = [], set()
        for item in statement.items:
            assert isinstance(item, Equality)
            with self.context.attempt(item.span):
                forbidden = Has.DELTA | Has.EXTREME | Has.PINNED | (Has.NORMAL if in_time else 0)
                rows = self._rows(item, forbidden, "a condition in time" if in_time else "a condition")
                equalities.append(Equation(tuple(map(self.context.expanded, rows)), item.span))
                fields |= self._constrained(item)
        self.ons.append(On(condition, span, tuple(equalities), frozenset(fields)))

    def _constrained(self, item: Equality) -> set[str]:
        """The fields that a condition is about. A traction may hold a temperature, but is not about it."""
        found = set()
        for left, right in zip(*(side.flat for side in self._sides(item)), strict=True):
            jets = self._jets(left) or self._jets(right)
            highest = max((len(jet.axes) for jet in jets), default=0)
            found |= {self.context.field_of(jet.component).name for jet in jets if len(jet.axes) == highest}
        return found

    def _jets(self, z: sp.Expr | Complex) -> list[Jet]:
        return find(Jet, *map(self.context.expanded, parts(z)))

    def _minimize(self, statement: Statement) -> None:
        (item,) = statement.items
        value = self.evaluator.tensor(item)
        self._forbid(item, value, Has.NORMAL | Has.DELTA | Has.EXTREME | Has.PINNED, "an energy")
        with located(item.span):
            energy = as_real(value)
        traits = self.context.traits(energy)
        if (
            traits.flags & Has.FIELD
            or traits.axes & bits(range(self.context.dimension))
            or not traits.flags & Has.FUNCTIONAL
        ):
            raise refusal(
                "an energy is one number, built from `integral`",
                item.span,
                "put every term inside `integral(...)` or `integral(... on PART)`",
            )
        self.energy = Energy(energy, statement.span)

    def _formula(self, word: str, item: Equality) -> None:
        target, value = self._sides(item)
        traits = self.context.traits(value)
        self._forbid(item.right, value, Has.NORMAL | Has.DELTA, f"`{word}`")
        if traits.flags & SOLVED:
            cause = self.context.dependence(
                next(p for p in real_parts(value) if self.context.traits(p).flags & SOLVED)
            )
            raise refusal(
                f"`{word}` takes a formula in the coordinates, but this depends on {cause}",
                item.right.span,
                "write numbers in its place",
            )
        for jet, formula in self._matched(word, item, target, value):
            if jet.component in self.given[word]:
                raise refusal(f"`{word}` is given twice for this field", item.left.span, "remove one")
            if extra := self.context.traits(formula).axes & ~self.context.traits(jet).axes:
                name = self.context.coordinates[extra.bit_length() - 1].name
                raise refusal(
                    f"this depends on `{name}`, but the field does not", item.right.span, f"remove `{name}`"
                )
            self.given[word][jet.component] = self.context.expanded(formula)
            self.given_spans[word, jet.component] = item.span

    def _matched(
        self, word: str, item: Equality, target: Tensor, value: Tensor
    ) -> Iterator[tuple[Jet, sp.Expr]]:
        for left, right in zip(target.flat, value.flat, strict=True):
            if isinstance(right, Complex) and not isinstance(left, Complex):
                raise refusal(
                    "this is complex, but the field is real",
                    item.right.span,
                    "take its `re`, or declare the field with `: complex`",
                )
            for jet, formula in list(zip(parts(left), parts(right), strict=True))[
                : 1 + isinstance(left, Complex)
            ]:
                if not isinstance(jet, Jet) or jet.axes or jet.at:
                    remedy = "name a field or a component; an unknown's guess is written `unknown k = 1`"
                    raise refusal(
                        f"`{word}` is for a field, and `{self.context.quote(item.left)}` is not one",
                        item.left.span,
                        remedy,
                    )
                yield jet, formula

    def _report(self, item: Equality) -> None:
        (declaration,) = self.evaluator.names.of_item[item]
        name = declaration.name.text
        with located(item.right.span):
            value = as_tensor(self.evaluator.declared(declaration))
        self._forbid(item.right, value, Has.NORMAL | Has.DELTA, "a report")
        other = self.evaluator.names.declared.get(name)
        if other and other.word in ("unknown", "eigenvalue"):
            raise refusal(
                f"`{name}` is already reported, as the `{other.word}` on line {other.name.span.line}",
                item.left.span,
                "give the report another name",
            )
        if axes := self.context.traits(value).open_axes:
            raise refusal(*self._left_open(item.right, axes))
        self.reports += [
            Report(column, expression, item.span) for column, expression in by_column(name, value).items()
        ]

    def _left_open(self, node: Node, axes: list[int]) -> tuple[str, Span, str]:
        coordinates = [self.context.coordinates[axis] for axis in axes]
        text = self.context.quote(node)
        text = text if isinstance(node, Name | tree.Call | tree.Restricted | tree.Index) else f"({text})"
        point = ", ".join(f"{c.name} = {c.high:g}" for c in coordinates[-3:])
        remedy = f"fix {'them' if axes[1:] else 'it'}, as in `{text}({point})`"
        remedy += ", or take an `integral`, `mean` or `maximum`" if coordinates[0].role == "space" else ""
        return (
            f"a report is one number, but this depends on {listed(c.name for c in coordinates)}",
            node.span,
            remedy,
        )
