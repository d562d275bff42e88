"""One expression as Python. What is constant uses `math`, so that it is float64 whatever JAX is set to."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from itertools import pairwise

import numpy as np
import sympy as sp

from ritzdsl.codegen.guards import Guard
from ritzdsl.codegen.rolling import Multiplied, Numbers, Summed, Take
from ritzdsl.forms.potential import Primitive
from ritzdsl.problem.atoms import Inside, Table

_LONGEST_CHAIN = 200  # Python's own compiler recurses on `a + b + ...`


class Binding(IntEnum):
    COMPARISON, LOGIC, SUM, PRODUCT, POWER, ATOM = range(6)


Printed = tuple[str, Binding]

# By SymPy's name: the function on arrays, and on constants.
_FUNCTIONS = {
    **{name: (f"jnp.{name}", f"math.{name}") for name in "sin cos tan sinh cosh tanh exp log".split()},  # noqa: SIM905
    **{name: (f"jnp.arc{name[1:]}", f"math.{name}") for name in ("asin", "acos", "atan", "atan2")},
    **{name: (f"jax.lax.{name}", f"math.{name}") for name in ("erf", "erfc")},
    "sqrt": ("jnp.sqrt", "math.sqrt"),
    "Abs": ("jnp.abs", "abs"),
    "sign": ("jnp.sign", "np.sign"),
    "re": ("jnp.real", "np.real"),
    "im": ("jnp.imag", "np.imag"),
    "arg": ("jnp.angle", "np.angle"),
    "Not": ("jnp.logical_not", "np.logical_not"),
    "ITE": ("jnp.where", "np.where"),
    "Max": ("jnp.maximum", "max"),
    "Min": ("jnp.minimum", "min"),
}
_RECIPROCALS = {sp.sech: sp.cosh, sp.cot: sp.tan}


def number(value: float) -> str:
    """The shortest text that reads back as this float."""
    scientific = np.format_float_scientific(value, trim="-", exp_digits=1).replace("e+", "e")
    return min(repr(float(value)), scientific, key=lambda text: len(text) + 2 * ("e" in text))


class Printer:
    """`name` gives the text of a symbol, shape or table; `rank` says which symbols come first in a sum."""

    def __init__(
        self,
        name: Callable[[sp.Basic], str],
        constants: Mapping[sp.Symbol, sp.Expr],
        rank: Callable[[sp.Symbol], int],
        dimension: int,
    ) -> None:
        self._name, self._constants, self._rank_of_symbol, self._dimension = name, constants, rank, dimension
        self.is_constant = cache(self._is_constant)
        self._rank = cache(self._highest_rank)

    def __call__(self, node: sp.Basic) -> str:
        return self._print(node)[0]

    def _is_constant(self, node: sp.Basic) -> bool:
        if node.is_Symbol:
            return node in self._constants
        return not isinstance(node, Numbers | Primitive | Inside | Table) and all(
            map(self.is_constant, node.args)
        )

    def _highest_rank(self, node: sp.Basic) -> int:
        return self._rank_of_symbol(node) if node.is_Symbol else max(map(self._rank, node.args), default=0)

    def _operand(self, node: sp.Basic, binding: Binding) -> str:
        if node.is_Integer and abs(node) < 100_000 and (node >= 0 or binding <= Binding.SUM):
            return str(node)
        text, own = self._print(node)
        return text if own >= binding else f"({text})"

    def _call(self, function: str, node: sp.Basic, operands: Sequence[sp.Basic]) -> str:
        return f"{_FUNCTIONS[function][self.is_constant(node)]}({', '.join(map(self, operands))})"

    def _print(self, node: sp.Basic) -> Printed:
        if node.is_Symbol:
            return self._name(node), Binding.ATOM
        if node is sp.pi or node is sp.E:
            return f"math.{str(node).lower()}", Binding.ATOM
        if node in (sp.true, sp.false):
            return str(node), Binding.ATOM
        if node.is_Atom and not (node.is_Rational and _is_fraction(node) and len(number(float(node))) > 8):
            return number(float(node)), Binding.SUM if node.is_negative else Binding.ATOM
        if node.is_Add:
            return self._sum(node.args)
        if node.is_Rational or node.is_Mul or _divisor(node) is not None:
            return self._product(sp.Mul.make_args(node))
        if node.is_Pow and node.exp is not sp.S.Half:
            sides = [self._operand(part, Binding.ATOM) for part in node.args]
            return ("**" if re.fullmatch(r"[\w.]+", "".join(sides)) else " ** ").join(sides), Binding.POWER
        if node.is_Relational:
            sides = [self._operand(side, Binding.SUM) for side in node.args]
            return f" {node.rel_op} ".join(sides), Binding.COMPARISON
        if isinstance(node, sp.And | sp.Or):
            operands = (self._operand(operand, Binding.SUM) for operand in node.args)
            return (" & " if isinstance(node, sp.And) else " | ").join(operands), Binding.LOGIC
        return self._application(node), Binding.ATOM

    def _application(self, node: sp.Basic) -> str:
        match node:
            case sp.Pow():
                return self._call("sqrt", node, [node.base])
            case sp.Piecewise():
                return self._choice(node.args)
            case Guard():
                return f"jnp.where({self(node.args[0][0])}, {self(node.args[1])}, 0.5)"
            case sp.Max() | sp.Min():
                function = _FUNCTIONS[type(node).__name__][self.is_constant(node)]
                *first, last = map(self, node.args)
                return "".join(f"{function}({operand}, " for operand in first) + last + ")" * len(first)
            case Inside():
                return f"{self._name(node.args[0])}.contains(jnp.array([{', '.join(map(self, node.point))}]))"
            case Table():
                slopes = [f"slopes={node.orders}"] if any(node.orders) else []
                return f"{self._name(node.args[0])}({', '.join([*map(self, node.point), *slopes])})"
            case Primitive():
                integrand, variable, end = map(self, node.args)
                return f"primitive(lambda {variable}: {integrand}, {end})"
            case Take():
                return self._name(node.args[0]) + _subscript([int(i) for i in node.args[1]], self._dimension)
            case Numbers():
                return self._numbers(node.args[0])
            case Summed() | Multiplied():
                return f"jnp.{'sum' if isinstance(node, Summed) else 'prod'}({self(node.args[0])})"
        return self._call(type(node).__name__, node, node.args)

    def _numbers(self, values: Sequence[sp.Expr]) -> str:
        step = values[1] - values[0]
        if step and all(a.is_Integer and b - a == step for a, b in pairwise(values)) and step.is_Integer:
            return (
                f"np.arange({self(values[0])}, {self(values[-1] + step)}{'' if step == 1 else f', {step}'})"
            )
        return f"np.array([{', '.join(map(self, values))}])"

    def _choice(self, branches: Sequence[tuple[sp.Expr, sp.Basic]]) -> str:
        value, condition = branches[0]
        if len(branches) == 1:
            return self(value)
        if self.is_constant(condition):
            return f"({self(value)} if {self(condition)} else {self._choice(branches[1:])})"
        return f"jnp.where({self(condition)}, {self(value)}, {self._choice(branches[1:])})"

    def _sum(self, terms: Sequence[sp.Expr]) -> Printed:
        shared = set.intersection(*({*sp.Mul.make_args(term.as_coeff_Mul()[1])} for term in terms))
        if common := [factor for factor in sp.Mul.make_args(terms[0]) if factor in shared - {sp.S.One}]:
            rest = sp.Add(*(sp.Mul(*(f for f in sp.Mul.make_args(t) if f not in common)) for t in terms))
            return self._product([*common, rest])
        texts = [(-self._rank(term), self._operand(term, Binding.SUM)) for term in self._collected(terms)]
        ordered = [text for _, text in sorted(texts, key=lambda t: (t[0], t[1][0] == "-", t[1].lstrip("-")))]
        if len(ordered) == 2 and ordered[0][0] == "-" != ordered[1][0]:
            ordered.reverse()
        if len(ordered) > _LONGEST_CHAIN:
            return f"sum([{', '.join(ordered)}])", Binding.ATOM
        signed = (f"- {text[1:]}" if text[0] == "-" else f"+ {text}" for text in ordered[1:])
        return " ".join([ordered[0], *signed]), Binding.SUM

    def _collected(self, terms: Sequence[sp.Expr]) -> list[sp.Expr]:
        """`k * u_xx + k * u_yy` as `k * (u_xx + u_yy)`."""
        groups: dict[tuple[sp.Expr, int], list[sp.Expr]] = {}
        for term in terms:
            last = max(sp.Mul.make_args(term), key=self._rank)
            rest = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if factor != last))
            groups.setdefault((rest, self._rank(last)), []).append(last)
        return [
            rest * last
            for (rest, _), lasts in groups.items()
            for last in (lasts if rest.is_Number else [sp.Add(*lasts)])
        ]

    def _product(self, factors: Sequence[sp.Expr]) -> Printed:
        scale = sp.Mul(*(factor for factor in factors if factor.is_Number))
        above, below = [], []
        for factor in sorted((f for f in factors if not f.is_Number), key=self._rank):
            if factor.is_Add and all(term.as_coeff_Mul()[0] < 0 for term in factor.args):
                factor, scale = -factor, -scale
            if (divided_by := _divisor(factor)) is not None:
                below.append(divided_by)
            else:
                above.append(factor)
        size = abs(scale)
        top, bottom = size.as_numer_denom() if size.is_Rational and _is_fraction(size) else (size, sp.S.One)
        above = [top, *above] if top != 1 or not above else above
        below = [bottom, *below] if bottom != 1 else below
        text = " * ".join(self._operand(factor, Binding.PRODUCT) for factor in above)
        divisor = " * ".join(self._operand(factor, Binding.POWER) for factor in below)
        if below:
            text += f" / {divisor}" if len(below) == 1 else f" / ({divisor})"
        return (f"-{text}", Binding.SUM) if scale < 0 else (text, Binding.PRODUCT)


def _divisor(factor: sp.Basic) -> sp.Expr | None:
    """What a factor is the reciprocal of, if it is written as one."""
    if factor.func in _RECIPROCALS:
        return _RECIPROCALS[factor.func](*factor.args, evaluate=False)
    return (
        sp.Pow(factor.base, -factor.exp) if factor.is_Pow and factor.exp.could_extract_minus_sign() else None
    )


def _is_fraction(value: sp.Rational) -> bool:
    """Whether a number reads better as a fraction than as a decimal."""
    is_small = value.q > 1 and max(abs(value.p), value.q) < 100_000
    return is_small and (len(number(float(value))) > 12 or (abs(value.p) == 1 and value.q < 10))


def _subscript(indices: list[int], dimension: int) -> str:
    steps = {b - a for a, b in pairwise(indices)}
    if indices == list(range(dimension)):
        return ""
    if len(indices) == 1:
        return f"[{indices[0]}]"
    if len(steps) > 1 or min(steps) < 1:
        return f"[np.array({indices})]"
    step = min(steps)
    stop = "" if indices[-1] + step >= dimension else indices[-1] + 1
    return f"[{indices[0] or ''}:{stop}{f':{step}' if step > 1 else ''}]"
