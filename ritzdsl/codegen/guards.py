"""A NaN in a branch that is not taken still reaches the gradient, so no branch may produce one."""

from collections.abc import Callable, Sequence
from functools import cache

import sympy as sp

_PARTIAL = (sp.log, sp.asin, sp.acos, sp.atan2, sp.exp, sp.sinh, sp.cosh)  # undefined or infinite somewhere


class Guard(sp.Function):
    """`Guard(Tuple(condition), operand)`: the operand where the condition holds, else a safe number."""

    is_real = True


def rebuilt(node: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    if tuple(args) == node.args:
        return node
    return (
        node.func(*args, evaluate=False)
        if isinstance(node, sp.Function | sp.Max | sp.Min)
        else node.func(*args)
    )


def guarded(expression: sp.Expr, is_constant: Callable[[sp.Basic], bool]) -> sp.Expr:
    @cache
    def guard(node: sp.Basic, taken: sp.Basic) -> sp.Basic:
        if not node.args or is_constant(node):
            return node
        args = [guard(arg, taken) for arg in node.args]
        is_partial = isinstance(node, _PARTIAL) or (
            node.is_Pow and not (node.exp.is_Integer and node.exp > 0)
        )
        if is_partial and not is_constant(args[0]):
            args[0] = Guard(sp.Tuple(taken), args[0])
        return rebuilt(node, args)

    @cache
    def visit(node: sp.Basic) -> sp.Basic:
        args = [visit(arg) for arg in node.args]
        if isinstance(node, sp.Piecewise):
            passed: sp.Basic = sp.true
            for place, (value, condition) in enumerate(args):
                taken, passed = sp.And(passed, condition), sp.And(passed, sp.Not(condition))
                args[place] = (value if is_constant(taken) else guard(value, taken), condition)
        return rebuilt(node, args)

    return visit(expression)
