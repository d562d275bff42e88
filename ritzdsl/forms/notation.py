"""Expressions in the spec's own notation, and in LaTeX."""

import re
from pathlib import PurePath

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ritzdsl.forms.jets import columns, jets_in
from ritzdsl.problem.atoms import Inside, Jet, Table
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import find


class _SpecPrinter(StrPrinter):
    def _print_Piecewise(self, choice: sp.Piecewise) -> str:
        *branches, last = choice.args
        tests = "".join(f"if {self._print(test)} then {self._print(value)} else " for value, test in branches)
        return f"({tests}{self._print(last.expr)})"

    def _print_Float(self, value: sp.Float) -> str:
        return f"{float(value):.15g}"

    def _print_And(self, node: sp.And) -> str:
        return " and ".join(self.parenthesize(operand, PRECEDENCE["Or"]) for operand in node.args)

    def _print_Or(self, node: sp.Or) -> str:
        return " or ".join(map(self._print, node.args))

    def _print_Not(self, node: sp.Not) -> str:
        return f"not {self.parenthesize(node.args[0], PRECEDENCE['And'])}"

    def _print_Function(self, node: sp.Function) -> str:
        name = type(node).__name__
        return f"{name.lower() if name == 'Abs' else name}({self.stringify(node.args, ', ')})"

    def _print_LatticeOp(self, node: sp.Expr) -> str:
        return f"{type(node).__name__.lower()}({self.stringify(node.args, ', ')})"


def plain(problem: Problem, expression: sp.Expr) -> str:
    return _SpecPrinter().doprint(_renamed(problem, expression, latex=False)).replace("**", "^")


def latex(problem: Problem, expression: sp.Expr) -> str:
    renamed = _renamed(problem, expression, latex=True)
    return sp.latex(
        renamed, symbol_names={s: s.name[1:] for s in find(sp.Symbol, renamed) if s.name[0] == " "}
    )


def jet_name(problem: Problem, jet: Jet) -> str:
    column, along = columns(problem)[jet.component], [problem.coordinates[axis].name for axis in jet.axes]
    if not along:
        return column
    if column.isidentifier() and all(len(name) == 1 for name in along):
        return f"{column}_{''.join(along)}"
    return f"diff({column}, {', '.join(along)})"


def _renamed(problem: Problem, expression: sp.Expr, latex: bool) -> sp.Expr:
    lets = {value: sp.Symbol(name, real=True) for name, value in problem.named.items() if not jets_in(value)}
    expression = expression.xreplace({value: name for value, name in lets.items() if value.args})
    names = {symbol: symbol.name.replace("'", "_").rstrip("_") for symbol in find(sp.Symbol, expression)}
    names |= {symbol: f"normal[{axis + 1}]" for axis, symbol in enumerate(problem.normal)}
    names |= {coordinate.symbol: coordinate.name for coordinate in problem.coordinates}
    names |= {jet: jet_name(problem, jet) for jet in find(Jet, expression)}
    if latex:  # a leading space marks a name that is LaTeX already
        names = {symbol: f" {_latex_name(name)}" for symbol, name in names.items()}
        for jet in find(Jet, expression):
            partials = "".join(rf"\partial_{{{_latex_name(problem.coordinates[a].name)}}} " for a in jet.axes)
            names[jet] = f" {{{partials}{_latex_name(columns(problem)[jet.component])}}}"
    swaps: dict[sp.Basic, sp.Basic] = {symbol: sp.Symbol(name, real=True) for symbol, name in names.items()}
    swaps |= {r: sp.Float(r) for r in find(sp.Rational, expression) if r.q > 12 and 10**15 % r.q == 0}
    for inside in find(Inside, expression):
        swaps[inside] = sp.Symbol(f"inside({inside.args[0].label})")
    for table in reversed(find(Table, expression)):
        name = PurePath(table.grid.name).stem + "'" * sum(table.orders)
        swaps[table] = sp.Function(name)(*(argument.xreplace(swaps) for argument in table.point))
    return expression.xreplace(swaps)


def _latex_name(name: str) -> str:
    if part := re.fullmatch(r"(re|im)\((.*)\)", name):
        return rf"\operatorname{{{part[1].title()}}} {_latex_name(part[2])}"
    return sp.latex(sp.Symbol(re.sub(r"\[(\d+)\]", r"_\1", name).replace("normal_", "n_")))
