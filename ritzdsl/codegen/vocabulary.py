"""The Python name of every symbol, and what each argument means to the runtime."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import sympy as sp

from ritzdsl.codegen.names import Names, column_name
from ritzdsl.forms import Forms
from ritzdsl.forms.jets import columns, dimension
from ritzdsl.forms.probe import HIGH_DIMENSION
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.model import Problem

COORDINATE, NORMAL, JET, SCALAR = range(4)  # the order of a function's arguments


class Argument(NamedTuple):
    place: tuple
    name: str
    meaning: str


class Vocabulary:
    """From four space dimensions up, the position, the normal and each gradient are one vector."""

    def __init__(self, problem: Problem, forms: Forms, names: Names) -> None:
        self.problem, self.names, self.dimension = problem, names, dimension(problem)
        self.entries: dict[sp.Symbol, tuple[sp.Symbol, int]] = {}
        self._arguments: dict[sp.Symbol, Argument] = {}
        self._laplacians: dict[int, sp.Symbol] = {}
        self._ranks: dict[sp.Symbol, int] = dict.fromkeys(problem.constants, 0)
        self._used: set[Argument] = set()
        self._stems = [names.fresh(column_name(column)) for column in columns(problem)]
        self._declare_coordinates()
        self._constants = {symbol: names.fresh(symbol.name) for symbol in problem.constants}
        scalars = [(unknown.symbol, unknown.name) for unknown in (*forms.unknowns, *forms.multipliers)]
        scalars += [(f.symbol, f"{f.kind}_{count}") for count, f in enumerate(forms.functionals, 1)]
        for index, (symbol, wish) in enumerate(scalars):
            self._declare(symbol, (SCALAR, index), wish, f"Scalar({index})")
        if self.dimension >= HIGH_DIMENSION:
            self._declare_vectors()
        else:
            for axis, symbol in enumerate(problem.normal):
                self._declare(symbol, (NORMAL, axis), f"n_{self._axis_name(axis)}", f"Normal({axis})")

    @property
    def meanings(self) -> dict[str, str]:
        """Of the arguments that some function takes."""
        return {argument.name: argument.meaning for argument in sorted(self._used)}

    def name(self, symbol: sp.Symbol) -> str:
        if symbol in self._constants:
            return self._constants[symbol]
        if symbol in self.entries:
            vector, index = self.entries[symbol]
            return f"{self.name(vector)}[{index}]"
        return self._argument(symbol).name

    def rank(self, symbol: sp.Symbol) -> int:
        """Higher derivatives lead a sum and end a product."""
        return 4 + len(symbol.axes) if isinstance(symbol, Jet) else self._ranks.get(symbol, 2)

    def arguments(self, symbols: Iterable[sp.Symbol]) -> list[str]:
        whole = {self.entries[symbol][0] if symbol in self.entries else symbol for symbol in symbols}
        known = [symbol for symbol in whole if symbol in self._arguments or isinstance(symbol, Jet)]
        found = sorted(self._argument(symbol) for symbol in sorted(known, key=lambda symbol: symbol.name))
        self._used.update(found)
        return [argument.name for argument in found]

    def with_laplacians(self, expression: sp.Expr) -> sp.Expr:
        @cache
        def gather(node: sp.Basic) -> sp.Basic:
            args = tuple(map(gather, node.args))
            if node.is_Add and len(args) >= self.dimension:
                args = self._gathered(args)
            return node if args == node.args else node.func(*args)

        return gather(expression) if self._laplacians else expression

    def _gathered(self, terms: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
        groups: dict[tuple[int, sp.Expr], list[sp.Expr]] = defaultdict(list)
        for term in terms:
            for jet in sp.Mul.make_args(term):
                if (
                    isinstance(jet, Jet)
                    and not jet.at
                    and len(jet.axes) == 2
                    and jet.axes[0] == jet.axes[1] < self.dimension
                ):
                    groups[jet.component, term / jet].append(term)
        kept = dict.fromkeys(terms)
        for (component, factor), group in groups.items():
            if len(group) == self.dimension and all(term in kept for term in group):
                kept = {term: None for term in kept if term not in set(group)}
                kept[factor * self._laplacians[component]] = None
        return tuple(kept)

    def _axis_name(self, axis: int) -> str:
        return column_name(self.problem.coordinates[axis].name)

    def _declare(self, symbol: sp.Symbol, place: tuple, wish: str, meaning: str) -> None:
        self._arguments[symbol] = Argument(place, self.names.fresh(wish), meaning)
        self._ranks[symbol] = 3 if place[0] == NORMAL else 1

    def _declare_vector(
        self, entries: Iterable[sp.Symbol], place: tuple, wish: str, meaning: str
    ) -> sp.Symbol:
        vector = sp.Symbol(f"{meaning}'", real=True)
        self._declare(vector, place, wish, meaning)
        self.entries |= {entry: (vector, index) for index, entry in enumerate(entries)}
        return vector

    def _declare_coordinates(self) -> None:
        space = self.problem.coordinates[: self.dimension]
        stems = {coordinate.name.partition("[")[0] for coordinate in space}
        if self.dimension >= HIGH_DIMENSION and len(stems) == 1:
            self._declare_vector((c.symbol for c in space), (COORDINATE, 0), stems.pop(), "Coordinate()")
        for axis, coordinate in enumerate(self.problem.coordinates):
            if coordinate.symbol not in self.entries:
                self._declare(
                    coordinate.symbol, (COORDINATE, axis), self._axis_name(axis), f"Coordinate({axis})"
                )

    def _declare_vectors(self) -> None:
        self._declare_vector(self.problem.normal, (NORMAL, 0), "normal", "Normal()")
        for component, stem in enumerate(self._stems):
            slopes = (Jet(component, (axis,)) for axis in range(self.dimension))
            gradient = self._declare_vector(
                slopes, (JET, component, 1), f"grad_{stem}", f"Gradient({component})"
            )
            laplacian = self._declare_vector(
                (), (JET, component, 2), f"lap_{stem}", f"Laplacian({component})"
            )
            self._ranks |= {gradient: 5, laplacian: 6}
            self._laplacians[component] = laplacian

    def _argument(self, symbol: sp.Symbol) -> Argument:
        if symbol not in self._arguments:
            self._arguments[symbol] = self._jet(symbol)
        return self._arguments[symbol]

    def _jet(self, jet: Jet) -> Argument:
        along = [self._axis_name(axis) for axis in jet.axes]
        suffixes = ["".join(along)] if all(len(name) == 1 for name in along) else along
        fixed = [f"at_{self._axis_name(axis)}_{value:g}".replace("-", "minus_") for axis, value in jet.at]
        wish = "_".join(filter(None, [self._stems[jet.component], *suffixes, *fixed]))
        details = [
            str(jet.component),
            *([str(jet.axes)] if jet.axes else []),
            *([f"at={jet.at}"] if jet.at else []),
        ]
        name = self.names.fresh(wish) if jet.axes or jet.at else wish
        return Argument(
            (JET, jet.component, len(jet.axes), jet.axes, jet.at), name, f"Jet({', '.join(details)})"
        )
