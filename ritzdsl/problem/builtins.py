"""Every built-in name."""

import math
from collections.abc import Callable
from functools import partial

import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.geometry import Boundary
from ritzdsl.problem import algebra, arithmetic, operators, shapes, tables
from ritzdsl.problem.context import Context
from ritzdsl.problem.functionals import over_space
from ritzdsl.problem.values import (
    REST,
    Entry,
    Function,
    NamedPart,
    Value,
    as_entry,
    as_real,
    as_tensor,
    as_vector,
    each,
    entry,
    parts,
    scalar,
)

REDUCTIONS = ("integral", "mean", "maximum", "minimum")
SERIES = ("sum", "prod")


def _elementary(name: str, context: Context, value: Value) -> Value:
    return scalar(arithmetic.apply(context, name, as_entry(value)))


def _entrywise(operation: Callable[[Entry], Entry]) -> Callable[[Context, Value], Value]:
    return lambda context, value: each(operation, as_tensor(value))


def _extreme(kind: type, context: Context, *values: Value) -> Value:
    members = [as_real(scalar(z)) for value in values for z in as_vector(value)]
    if len(members) == 1:
        name = kind.__name__.lower()
        raise refusal(
            f"`{name}` compares two or more values",
            remedy=f"for the extreme over the domain write `{name}imum(...)`",
        )
    return scalar(arithmetic.extreme(context, kind, members))


def _reduction(kind: str, context: Context, value: Value) -> Value:
    return over_space(context, kind, as_tensor(value))


def _of_components(name: str, context: Context, value: Value) -> Value:
    if as_tensor(value).ndim != 1:
        raise refusal(f"`{name}` needs a range, or a vector", remedy=f"write `{name}(... for i in 1..n)`")
    return scalar((arithmetic.total if name == "sum" else arithmetic.product)(as_vector(value)))


def _log10(context: Context, value: Value) -> Value:
    return scalar(arithmetic.product([arithmetic.apply(context, "log", as_entry(value)), 1 / sp.log(10)]))


def _atan2(context: Context, y: Value, x: Value) -> Value:
    return scalar(arithmetic.argument(context, entry(as_real(x), as_real(y))))


def _function(apply: Callable[..., Value], usage: str, least: int = 1, most: float | None = None) -> Function:
    return Function(apply, usage, least, least if most is None else most)


_FUNCTIONS = [
    *(_function(partial(_elementary, name), f"{name}(x)") for name in arithmetic.REAL_FUNCTIONS),
    *(_function(partial(_reduction, name), f"{name}(u)") for name in REDUCTIONS),
    *(_function(partial(_of_components, name), f"{name}(x[i] for i in 1..3)") for name in SERIES),
    _function(_log10, "log10(x)"),
    _function(_atan2, "atan2(y, x)", 2),
    _function(lambda context, z: scalar(arithmetic.argument(context, as_entry(z))), "arg(z)"),
    _function(lambda context, z: scalar(arithmetic.modulus(as_entry(z))), "abs(x)"),
    _function(_entrywise(arithmetic.conjugate), "conj(z)"),
    _function(_entrywise(lambda z: parts(z)[0]), "re(z)"),
    _function(_entrywise(lambda z: parts(z)[1]), "im(z)"),
    _function(partial(_extreme, sp.Min), "min(a, b)", 1, math.inf),
    _function(partial(_extreme, sp.Max), "max(a, b)", 1, math.inf),
    _function(operators.diff, "diff(u, x)", 2, math.inf),
    _function(operators.grad, "grad(u)"),
    _function(operators.div, "div(v)"),
    _function(operators.lap, "lap(u)"),
    _function(operators.curl, "curl(v)"),
    _function(operators.hess, "hess(u)"),
    _function(operators.dn, "dn(u)"),
    _function(operators.delta, "delta(x - 0.5)"),
    _function(algebra.dot, "dot(a, b)", 2),
    _function(algebra.inner, "inner(a, b)", 2),
    _function(algebra.outer, "outer(a, b)", 2),
    _function(algebra.cross, "cross(a, b)", 2),
    _function(algebra.norm, "norm(v)"),
    _function(algebra.sym, "sym(A)"),
    _function(algebra.tr, "tr(A)"),
    _function(algebra.det, "det(A)"),
    _function(algebra.inv, "inv(A)"),
    _function(algebra.transpose, "transpose(A)"),
    _function(algebra.eye, "eye(2)"),
    _function(algebra.zeros, "zeros(5)", 1, 2),
    _function(shapes.box, "box([0, 1], [0, 2])", 1, math.inf),
    _function(shapes.ball, "ball((0, 0, 0), 1)", 2),
    _function(shapes.disk, "disk((0, 0), 1)", 2),
    _function(shapes.ellipse, "ellipse((0, 0), (2, 1))", 2),
    _function(shapes.polygon, "polygon((0, 0), (1, 0), (0, 1))", 3, math.inf),
    _function(shapes.cylinder, "cylinder((0, 0, 0), (0, 0, 2), 1)", 3),
    _function(shapes.mesh, 'mesh("part.msh")', 1, 2),
    _function(shapes.inside, "inside(disk((0, 0), 1))"),
    _function(tables.table, 'table("k.csv")'),
]
FUNCTIONS = {function.usage.partition("(")[0]: function for function in _FUNCTIONS}

VALUES: dict[str, Callable[[Context], Value]] = {
    "pi": lambda context: scalar(sp.pi),
    "π": lambda context: scalar(sp.pi),
    "normal": operators.normal,
    "boundary": lambda context: NamedPart(context.hold(Boundary(), "part")),
    "rest": lambda context: REST,
}
BUILTINS = (*FUNCTIONS, *VALUES)


def builtin(context: Context, name: str) -> Value:
    return FUNCTIONS[name] if name in FUNCTIONS else VALUES[name](context)
