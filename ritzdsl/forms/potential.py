"""A function whose derivatives by the jets are given. A few rules, since SymPy's `integrate` can hang."""

from collections.abc import Callable, Mapping

import sympy as sp

from ritzdsl.forms.jets import jets_in
from ritzdsl.forms.probe import Probe
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.calculus import derivation, partial_derivative
from ritzdsl.problem.walk import symbols

VARIABLE = sp.Symbol("s'", real=True)

_ANTIDERIVATIVES: Mapping[type, Callable[[sp.Expr], sp.Expr]] = {
    sp.exp: sp.exp,
    sp.sin: lambda g: -sp.cos(g),
    sp.cos: sp.sin,
    sp.sinh: sp.cosh,
    sp.cosh: sp.sinh,
    sp.tanh: lambda g: sp.log(sp.cosh(g)),
    sp.log: lambda g: g * sp.log(g) - g,
    sp.Abs: lambda g: g * sp.Abs(g) / 2,
    sp.sign: sp.Abs,
}


class Primitive(sp.Function):
    """`Primitive(integrand, variable, end)`: the integral from zero, which the runtime takes numerically."""

    is_real = True

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        integrand, variable, end = self.args
        return integrand.xreplace({variable: end})


class NoPotential(Exception):
    """The derivative by `jet` belongs to no function, because of the way that it depends on `cause`."""

    def __init__(self, jet: Jet, cause: Jet) -> None:
        self.jet, self.cause = jet, cause


def potential(slopes: Mapping[Jet, sp.Expr], probe: Probe) -> sp.Expr:
    _check_symmetry(slopes, probe)
    parts: list[tuple[sp.Expr, set[sp.Symbol]]] = []
    done: list[Jet] = []
    for jet in sorted(slopes, key=lambda jet: -len(jet.axes)):
        rest = slopes[jet] - sp.Add(*(partial_derivative(part, jet) for part, used in parts if jet in used))
        if not probe.is_zero(rest):
            part = _antiderivative(probe.without(rest, done), jet)
            parts.append((part, symbols(part)))
        done.append(jet)
    return sp.Add(*(part for part, _ in parts))


def _check_symmetry(slopes: Mapping[Jet, sp.Expr], probe: Probe) -> None:
    """One test along two random directions; pair by pair only to name what fails."""

    def pairing(first: str, second: str) -> sp.Expr:
        derive = derivation(
            lambda s: sp.Symbol(s.name + first, real=True) if isinstance(s, Jet) else sp.S.Zero
        )
        return sp.Add(*(sp.Symbol(jet.name + second, real=True) * derive(s) for jet, s in slopes.items()))

    if probe.is_zero(pairing("a", "b") - pairing("b", "a")):
        return
    for jet, slope in slopes.items():
        for other in jets_in(slope):
            mirrored = partial_derivative(slopes.get(other, sp.S.Zero), jet)
            if not probe.is_zero(partial_derivative(slope, other) - mirrored):
                raise NoPotential(jet, other)


def _antiderivative(expression: sp.Expr, z: Jet) -> sp.Expr:
    if z not in symbols(expression):
        return expression * z
    if expression.is_Add:
        return sp.Add(*(_antiderivative(term, z) for term in expression.args))
    factors = [factor for factor in sp.Mul.make_args(expression) if z in symbols(factor)]
    constant = sp.Mul(*(factor for factor in sp.Mul.make_args(expression) if factor not in factors))
    for place, factor in enumerate(factors):
        others = sp.Mul(*factors[:place], *factors[place + 1 :])
        if (found := _by_substitution(factor, others, z)) is not None:
            return constant * found
    for place, factor in enumerate(factors):
        others = sp.Mul(*factors[:place], *factors[place + 1 :])
        if isinstance(factor, sp.Piecewise) and not jets_in(*(branch.cond for branch in factor.args)):
            return constant * sp.Piecewise(*((_antiderivative(v * others, z), c) for v, c in factor.args))
        if factor.is_Pow and factor.exp.is_Integer and 1 < factor.exp < 10:
            factor = sp.expand_multinomial(factor, deep=False)
        if factor.is_Add:
            return constant * sp.Add(*(_antiderivative(term * others, z) for term in factor.args))
    if len(jets := jets_in(expression)) > 1:
        raise NoPotential(z, next(jet for jet in jets if jet != z))
    return constant * Primitive(sp.Mul(*factors).xreplace({z: VARIABLE}), VARIABLE, z)


def _by_substitution(factor: sp.Expr, others: sp.Expr, z: Jet) -> sp.Expr | None:
    """The integral of `f(g) * others`, where `others` is a multiple of the derivative of `g`."""
    inner, power = factor.args if factor.is_Pow else (factor, sp.S.One)
    if z in symbols(power):
        return None
    if inner == sp.Abs(z) and others == z:
        return inner ** (power + 2) / (power + 2)
    if power == 1 and factor.func in _ANTIDERIVATIVES:
        inner, outer = factor.args[0], _ANTIDERIVATIVES[factor.func](factor.args[0])
    elif factor.is_Pow or factor == z:
        outer = sp.log(sp.Abs(inner)) if power == -1 else inner ** (power + 1) / (power + 1)
    else:
        return None
    slope = partial_derivative(inner, z)
    ratio = sp.factor_terms(others) / sp.factor_terms(slope)
    return None if slope == 0 or z in symbols(ratio) else ratio * outer
