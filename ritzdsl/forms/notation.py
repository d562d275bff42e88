"""Expressions in the spec's own notation, and in LaTeX."""

import re

import sympy as sp

from ritzdsl.forms.jets import columns
from ritzdsl.problem.atoms import Held, Inside, Jet, Table
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import find


def plain(problem: Problem, expression: sp.Expr) -> str:
    return sp.sstr(_renamed(problem, expression, latex=False), full_prec=False).replace("**", "^")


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
    names = {symbol: symbol.name.replace("'", "_") for symbol in find(sp.Symbol, expression)}
    names |= {symbol: f"normal[{axis + 1}]" for axis, symbol in enumerate(problem.normal)}
    names |= {coordinate.symbol: coordinate.name for coordinate in problem.coordinates}
    names |= {jet: jet_name(problem, jet) for jet in find(Jet, expression)}
    if latex:  # a leading space marks a name that is LaTeX already
        names = {symbol: f" {_latex_name(name)}" for symbol, name in names.items()}
        for jet in find(Jet, expression):
            partials = "".join(rf"\partial_{{{_latex_name(problem.coordinates[a].name)}}} " for a in jet.axes)
            names[jet] = f" {{{partials}{_latex_name(columns(problem)[jet.component])}}}"
    swaps: dict[sp.Basic, sp.Basic] = {symbol: sp.Symbol(name, real=True) for symbol, name in names.items()}
    for inside in find(Inside, expression):
        swaps[inside] = sp.Symbol(f"inside({inside.args[0].label})")
    for table in reversed(find(Table, expression)):
        held: Held = table.args[0]
        name = held.label + "'" * sum(table.orders)
        swaps[table] = sp.Function(name)(*(argument.xreplace(swaps) for argument in table.point))
    return expression.xreplace(swaps)


def _latex_name(name: str) -> str:
    if part := re.fullmatch(r"(re|im)\((.*)\)", name):
        return rf"\operatorname{{{part[1].title()}}} {_latex_name(part[2])}"
    return sp.latex(sp.Symbol(re.sub(r"\[(\d+)\]", r"_\1", name).replace("normal_", "n_")))
