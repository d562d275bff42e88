"""The coordinates, the domain's shape, the fields and the unknowns: what expressions are written in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.geometry import Box, Domain, Shape
from ritzdsl.problem import algebra, shapes
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.context import AlreadyReported, located
from ritzdsl.problem.evaluator import Evaluator
from ritzdsl.problem.limits import MAX_MODES
from ritzdsl.problem.model import Coordinate, Field, Unknown
from ritzdsl.problem.names import Declaration
from ritzdsl.problem.traits import Has, Traits
from ritzdsl.problem.values import Complex, Value, as_shape, columns, is_interval, mismatch, scalar, tensor
from ritzdsl.syntax import tree
from ritzdsl.syntax.tree import Name, Node, Statement
from ritzdsl.text import counted, listed

FRAME_WORDS = ("domain", "time", "parameter", "field", "unknown", "eigenvalue")


@dataclass
class Frame:
    """Fills in the context. Its names get their values only at the end, since none may depend on another."""

    evaluator: Evaluator
    statements: Sequence[Statement]
    unknowns: list[Unknown] = field(default_factory=list)
    eigenvalue: Unknown | None = None
    modes: int = 0
    _values: dict[Declaration, Value] = field(default_factory=dict)
    _axes: dict[str, range] = field(default_factory=dict)
    _shapes: list[Shape] = field(default_factory=list)

    def build(self) -> None:
        context = self.evaluator.context
        self._each(("domain",), self._add_space)
        context.normal = tuple(
            sp.Symbol(f"normal'{axis}", real=True) for axis in range(len(context.coordinates))
        )
        context.known |= dict.fromkeys(context.normal, Traits(Has.NORMAL))
        self._each(("time", "parameter"), self._add_range)
        self._each(("field",), self._add_field)
        self._each(("unknown", "eigenvalue"), self._add_unknown)
        if self._shapes:
            with located(self._items("domain")[0][1].span):
                context.domain = self._domain()
        else:
            self._named_axes("periodic", "axisymmetric")
        self.evaluator.values |= self._values
        context.framed = True

    def _items(self, *words: str) -> list[tuple[Statement, Node]]:
        return [(s, item) for word in words for s in self.statements if s.word == word for item in s.items]

    def _each(self, words: tuple[str, ...], add: Any) -> None:
        items, done = self._items(*words), 0
        for statement, item in items:
            with self.evaluator.context.attempt(item.span):
                add(statement, item, self.evaluator.names.of_item[item])
                done += 1
        if done < len(items):
            raise AlreadyReported

    def _region(self, item: tree.Extent, name: str) -> Shape:
        with located(item.region.span):
            if isinstance(item.region, tree.Interval):
                ends = [self.evaluator.value(end) for end in item.region.items]
                return shapes.interval(self.evaluator.context, ends, f"the interval of `{name}`")
            return as_shape(self.evaluator.value(item.region))

    def _size(self, declaration: Declaration) -> int | None:
        if declaration.size is None:
            return None
        with located(declaration.size.span):
            return algebra.length(self.evaluator.context, self.evaluator.value(declaration.size))

    def _add_space(self, statement: Statement, item: tree.Extent, declared: list[Declaration]) -> None:
        shape = self._region(item, declared[0].name.text)
        size, stated = shapes.dimension_of(shape), self._size(declared[0])
        is_vector = len(declared) == 1 and (
            stated is not None or size > 1 or isinstance(item.region, tree.Power)
        )
        count = (stated or size) if is_vector else len(declared)
        if count != size:
            cause = (
                f"{counted(count, 'coordinate')} are named, but the shape has {counted(size, 'dimension')}"
            )
            raise refusal(
                cause,
                remedy="write `x in [0, 1], y in [0, 1]`, `x in [0, 1]^3` or `(x, y) in disk((0, 0), 1)`",
            )
        self._shapes.append(shape)
        if len(self._shapes) > 1 and not all(isinstance(factor, Box) for factor in self._shapes):
            raise refusal(
                "only intervals and boxes can be listed side by side",
                remedy="state one shape in all the coordinates, such as a `cylinder`",
            )
        assert shape.bounds is not None
        ends = list(zip(*shape.bounds, strict=True))
        for place, declaration in enumerate(declared):
            self._add_coordinate(declaration, "space", ends if is_vector else [ends[place]], is_vector)

    def _add_range(self, statement: Statement, item: tree.Extent, declared: list[Declaration]) -> None:
        shape = self._region(item, declared[0].name.text)
        if len(declared) > 1 or not (isinstance(shape, Box) and is_interval(shape)):
            raise mismatch("one name and its interval", shape, f"write `{statement.word} s in [0, 1]`")
        if statement.word == "time" and any(c.role == "time" for c in self.evaluator.context.coordinates):
            raise refusal("there can be only one time", remedy="remove this one, or make it a `parameter`")
        self._add_coordinate(declared[0], statement.word, [(shape.low[0], shape.high[0])], False)

    def _add_coordinate(
        self, declaration: Declaration, role: Any, ends: list[tuple[float, float]], is_vector: bool
    ) -> None:
        context, name = self.evaluator.context, declaration.name
        shape = (len(ends),) if is_vector else ()
        first = len(context.coordinates)
        for column, (low, high) in zip(columns(name.text, shape, [False] * len(ends)), ends, strict=True):
            symbol = sp.Symbol(column, real=True)
            context.known[symbol] = Traits(axes=1 << len(context.coordinates))
            context.coordinates.append(Coordinate(column, symbol, role, float(low), float(high), name.span))
        self._axes[name.text] = range(first, len(context.coordinates))
        self._values[declaration] = tensor((c.symbol for c in context.coordinates[first:]), shape)

    def _axes_of(self, names: Sequence[Node]) -> list[int]:
        for name in names:
            assert isinstance(name, Name)
            if name.text not in self._axes:
                raise refusal(
                    f"`{name.text}` is not a coordinate",
                    name.span,
                    f"the coordinates are {listed(self._axes)}",
                )
        return sorted({axis for name in names if isinstance(name, Name) for axis in self._axes[name.text]})

    def _add_field(self, statement: Statement, item: Node, declared: list[Declaration]) -> None:
        context, declaration, kind = self.evaluator.context, declared[0], statement.qualifier
        if isinstance(kind, Name) and kind.text.lower() not in ("real", "complex"):
            raise refusal(
                f"a field is `real` or `complex`, not `{kind.text}`",
                kind.span,
                "write `field psi: complex`, or `field u[2]` for a vector",
            )
        is_complex = isinstance(kind, Name) and kind.text.lower() == "complex"
        size = self._size(declaration)
        shape = () if size is None else (size,)
        names = columns(declaration.name.text, shape, [is_complex] * (size or 1))
        first = sum(len(other.components) for other in context.fields)
        components = tuple(range(first, first + len(names)))
        axes = list(range(len(context.coordinates)))
        if declaration.parameters is not None:
            # A field still answers to the parameters: they label whole problems.
            axes = sorted(
                {
                    *self._axes_of(declaration.parameters),
                    *(a for a in axes if context.coordinates[a].role == "parameter"),
                }
            )
        context.fields.append(
            Field(declaration.name.text, tuple(names), components, tuple(axes), is_complex, item.span)
        )
        jets = [Jet(component) for component in components]
        self._values[declaration] = tensor(map(Complex, jets[::2], jets[1::2]) if is_complex else jets, shape)

    def _add_unknown(self, statement: Statement, item: Node, declared: list[Declaration]) -> None:
        context, declaration = self.evaluator.context, declared[0]
        symbol = sp.Symbol(declaration.name.text, real=True)
        context.known[symbol] = Traits(Has.UNKNOWN)
        self._values[declaration] = scalar(symbol)
        if statement.word == "unknown":
            guess = 1.0 if declaration.body is None else self.evaluator.number(declaration.body)
            self.unknowns.append(Unknown(symbol.name, symbol, guess, item.span))
            return
        if self.eigenvalue:
            raise refusal(
                "there can be only one `eigenvalue`",
                remedy="for the lowest four, write `eigenvalue lambda[4]`",
            )
        self.modes = 1 if declaration.size is None else self.evaluator.whole(declaration.size)
        if not 1 <= self.modes <= MAX_MODES:
            raise refusal(f"cannot find {self.modes:,.15g} eigenvalues", remedy=f"ask for 1 to {MAX_MODES:,}")
        context.modes = self.modes
        self.eigenvalue = Unknown(symbol.name, symbol, 0.0, item.span)

    def _named_axes(self, *words: str) -> list[int]:
        context, names = self.evaluator.context, [item for _, item in self._items(*words)]
        if any(name not in self.evaluator.names.meanings for name in names):
            raise AlreadyReported
        for statement, name in self._items(*words):
            if max(self._axes_of([name])) >= context.dimension:
                raise refusal(
                    f"`{statement.word}` takes a coordinate of the `domain`",
                    name.span,
                    "declare it there, not as a time or a parameter",
                )
        return self._axes_of(names)

    def _domain(self) -> Domain:
        context = self.evaluator.context
        shape = self._shapes[0] if len(self._shapes) == 1 else shapes.box(context, *self._shapes)
        periodic, radial = self._named_axes("periodic"), self._named_axes("axisymmetric")
        if periodic:
            self._check_periodic(shape, periodic)
        if radial:
            with located(self._items("axisymmetric")[-1][0].span):
                self._check_radius(radial, periodic)
        return Domain(shape, periodic=tuple(periodic), radial=radial[0] if radial else None)

    def _check_periodic(self, shape: Shape, axes: list[int]) -> None:
        """The outline must be a box; holes may be cut from it."""
        if not isinstance(next(shape.leaves()), Box):
            raise refusal(
                "only a box can be periodic",
                self._items("periodic")[0][0].span,
                "write the domain as a box, with any holes cut from it",
            )

    def _check_radius(self, radial: list[int], periodic: list[int]) -> None:
        context = self.evaluator.context
        radius = context.coordinates[radial[0]]
        if len(radial) > 1 or context.dimension > 2:
            raise refusal(
                "a body of revolution has one radius, and at most one other coordinate",
                remedy="write `domain r in [0, 1], z in [0, 2]` and `axisymmetric r`",
            )
        if radial[0] in periodic:
            raise refusal(
                f"the radius `{radius.name}` cannot be periodic", remedy="remove it from `periodic`"
            )
        if radius.low < -1e-12 * radius.high:
            raise refusal(
                f"the radius `{radius.name}` goes down to {radius.low:g}",
                remedy=f"keep only the half with `{radius.name} >= 0`, as in `disk(...) & box(...)`",
            )
