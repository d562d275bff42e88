"""Sums, products, powers and elementary functions of real and complex entries."""

import math
import sys
from collections.abc import Callable, Iterable
from functools import reduce

import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.problem.context import Context
from ritzdsl.problem.numeric import evaluate
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import Complex, Entry, entry, parts

EXACT_BITS = 256  # a fraction with more than this above and below is rounded, since sums of them swell
MAX_EXPONENT = 10_000


def overflow(what: str = "this", too: str = "large") -> RitzError:
    remedy = "numbers lie between 1e-308 and 1e308 in size; check the formula, or change the units"
    return refusal(f"{what} is too {too} a number for float64", remedy=remedy)


def _tamed(number: sp.Rational) -> sp.Rational:
    spare = min(abs(number.p).bit_length(), number.q.bit_length()) - EXACT_BITS
    return sp.Rational(number.p >> spare + 128, number.q >> spare + 128) if spare > 0 else number


def _real_total(terms: Iterable[sp.Expr]) -> sp.Expr:
    coefficients: dict[sp.Expr, sp.Rational] = {}
    for term in terms:
        coefficient, rest = term.as_coeff_Mul()
        coefficients[rest] = _tamed(coefficients[rest] + coefficient) if rest in coefficients else coefficient
    return sp.Add(*(coefficient * rest for rest, coefficient in coefficients.items()))


def total(terms: Iterable[Entry]) -> Entry:
    pairs = [parts(term) for term in terms]
    return entry(_real_total(re for re, _ in pairs), _real_total(im for _, im in pairs if im != 0))


def product(factors: Iterable[Entry]) -> Entry:
    coefficient, reals, pairs = sp.S.One, [], []
    for factor in factors:
        if isinstance(factor, Complex):
            pairs.append(factor)
            continue
        number, rest = factor.as_coeff_Mul()
        coefficient = _tamed(coefficient * number)
        if max(abs(coefficient.p), coefficient.q).bit_length() > 100_000:
            raise overflow()
        reals.append(rest)
    scale = sp.Mul(coefficient, *reals)
    if not pairs:
        return scale
    z = reduce(lambda a, b: Complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re), pairs)
    return entry(scale * z.re, scale * z.im)


def negative(z: Entry) -> Entry:
    return Complex(-z.re, -z.im) if isinstance(z, Complex) else -z


def conjugate(z: Entry) -> Entry:
    return Complex(z.re, -z.im) if isinstance(z, Complex) else z


def squared_modulus(z: Entry) -> sp.Expr:
    re, im = parts(z)
    return re**2 + im**2


def reciprocal(z: Entry) -> Entry:
    if z == 0:
        raise refusal("division by zero", remedy="check the values that the divisor is made from")
    return product([conjugate(z), 1 / squared_modulus(z)]) if isinstance(z, Complex) else 1 / z


def settled(context: Context, z: Entry) -> Entry:
    """The entry, with a constant sum that cancels to rounding made the zero that it is."""

    def settle(part: sp.Expr) -> sp.Expr:
        if not (part.is_Add and context.traits(part).is_constant):
            return part
        terms = [context.value_of(term) for term in part.args]
        return sp.S.Zero if abs(sum(terms)) < 2 * sys.float_info.epsilon * max(map(abs, terms)) else part

    return entry(*map(settle, parts(z)))


def power(context: Context, base: Entry, exponent: Entry) -> Entry:
    _refuse_delta(context, base, exponent)
    if isinstance(exponent, Complex):
        return apply(context, "exp", product([exponent, _log(context, Complex(*parts(base)))]))
    fixed = context.value_of(exponent) if context.traits(exponent).is_constant else None
    if fixed is not None and fixed.is_integer():
        exponent = sp.Integer(int(fixed))  # whether `u^p` is linear, or real for negative u, hangs on this
    if isinstance(base, Complex):
        return _complex_power(context, base, exponent)
    if fixed is not None and context.traits(base).is_constant:
        return _constant_power(context, base, exponent)
    if fixed is not None and abs(fixed) > MAX_EXPONENT:
        raise refusal(f"the exponent {fixed:g} is too large", remedy="write `a^b` as `exp(b * log(a))`")
    if fixed is None and context.traits(base).is_constant and context.value_of(base) <= 0:
        cause = f"a varying power of {context.value_of(base):g} is not a real number"
        raise refusal(cause, remedy="for an alternating sign, write `cos(pi * s)`")
    return _noted(context, base**exponent)


def _constant_power(context: Context, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """Tried in floating point first, because SymPy would work out any exact power, however long."""
    a, b = context.value_of(base), context.value_of(exponent)
    if a == 0:
        return reciprocal(sp.S.Zero) if b < 0 else sp.Integer(int(b == 0))
    if a < 0 and not b.is_integer():
        remedy = "write `1j` for the imaginary unit; the odd root of a negative `a` is `-abs(a)^(1/3)`"
        raise refusal(f"{a:g} to the power {b:g} is not a real number", remedy=remedy)
    decades = b * math.log10(abs(a))
    if abs(decades) > sys.float_info.max_10_exp + 0.25:
        raise overflow(f"{a:g}^{b:.15g}", "large" if decades > 0 else "small")
    if not exponent.is_Rational or (abs(exponent.p) <= 1024 and exponent.q <= 1024):
        result = base**exponent
        return _tamed(result) if result.is_Rational else result
    rounded = sp.Pow(base, exponent, evaluate=False).evalf(20) if base.is_number else math.pow(a, b)
    return sp.Rational(str(rounded))


def _complex_power(context: Context, base: Complex, exponent: sp.Expr) -> Entry:
    if exponent.is_Integer and abs(exponent) <= 8:
        return product([base if exponent > 0 else reciprocal(base)] * abs(int(exponent)))
    size, angle = power(context, squared_modulus(base), exponent / 2), exponent * argument(context, base)
    return product([size, entry(sp.cos(angle), sp.sin(angle))])


def argument(context: Context, z: Entry) -> sp.Expr:
    x, y = parts(z)
    if context.traits(y).is_constant and context.traits(x).is_constant and x == y == 0:
        raise refusal("the angle of the point (0, 0) is not defined", remedy="check the two values")
    if y == 0:
        return choice(compare(context, "<", x, y), sp.pi, sp.S.Zero)
    return sp.atan2(y, x, evaluate=x.is_Number and y.is_Number)


def modulus(z: Entry) -> sp.Expr:
    # SymPy's own rules for `Abs` allow for complex values, and bring in `re` and `im`.
    return sp.sqrt(squared_modulus(z)) if isinstance(z, Complex) else sp.Abs(z, evaluate=z.is_Atom)


def _log(context: Context, z: Complex) -> Entry:
    return entry(parts(apply(context, "log", squared_modulus(z)))[0] / 2, argument(context, z))


def _quotient(context: Context, above: str, below: str, z: Complex) -> Entry:
    return product([apply(context, above, z), reciprocal(apply(context, below, z))])


REAL_FUNCTIONS = {
    name: getattr(sp, name)
    for name in (
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "sech",
        "exp",
        "log",
        "sqrt",
        "sign",
        "erf",
        "erfc",
    )
}
_COMPLEX_FUNCTIONS: dict[str, Callable[[Context, Complex], Entry]] = {
    "exp": lambda c, z: product([apply(c, "exp", z.re), entry(sp.cos(z.im), sp.sin(z.im))]),
    "log": _log,
    "sqrt": lambda c, z: _complex_power(c, z, sp.S.Half),
    "sin": lambda c, z: entry(sp.sin(z.re) * sp.cosh(z.im), sp.cos(z.re) * sp.sinh(z.im)),
    "cos": lambda c, z: entry(sp.cos(z.re) * sp.cosh(z.im), -sp.sin(z.re) * sp.sinh(z.im)),
    "sinh": lambda c, z: entry(sp.sinh(z.re) * sp.cos(z.im), sp.cosh(z.re) * sp.sin(z.im)),
    "cosh": lambda c, z: entry(sp.cosh(z.re) * sp.cos(z.im), sp.sinh(z.re) * sp.sin(z.im)),
    "tan": lambda c, z: _quotient(c, "sin", "cos", z),
    "tanh": lambda c, z: _quotient(c, "sinh", "cosh", z),
    "sech": lambda c, z: reciprocal(apply(c, "cosh", z)),
    "sign": lambda c, z: product([z, reciprocal(modulus(z))]),
}


def apply(context: Context, name: str, z: Entry) -> Entry:
    """One of `REAL_FUNCTIONS`."""
    _refuse_delta(context, z)
    if isinstance(z, Complex):
        if name not in _COMPLEX_FUNCTIONS:
            raise refusal(f"`{name}` takes only real numbers", remedy="give it the `re`, `im` or `abs`")
        return _COMPLEX_FUNCTIONS[name](context, z)
    function = REAL_FUNCTIONS[name]
    if context.traits(z).is_constant:
        number = float(evaluate(function(z, evaluate=False), context.numbers))
        shown = f"{name}({context.value_of(z):g})"
        if math.isnan(number) or (name == "log" and math.isinf(number)):
            remedy = "check the value inside it" + ("; the imaginary unit is `1j`" if name == "sqrt" else "")
            raise refusal(f"{shown} is not a real number", remedy=remedy)
        if math.isinf(number):
            raise overflow(shown)
        if number == 0:
            return sp.S.Zero
    return _noted(context, function(z))


def _noted(context: Context, result: sp.Expr) -> sp.Expr:
    context.origins.setdefault(result, context.span)
    return result


def _refuse_delta(context: Context, *entries: Entry) -> None:
    if any(context.traits(part).flags & Has.DELTA for z in entries for part in parts(z)):
        raise refusal("a `delta` has no power and no function", remedy="only multiply it by its strength")


_RELATIONS = {"=": sp.Eq, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}


def compare(context: Context, operator: str, left: sp.Expr, right: sp.Expr) -> sp.Basic:
    difference = settled(context, left - right)
    if context.traits(difference).is_constant:
        return _RELATIONS[operator](context.value_of(difference), 0.0)
    return _RELATIONS[operator](context.expanded(left), context.expanded(right), evaluate=False)


def choice(condition: sp.Basic, then: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    if condition in (sp.true, sp.false) or then == otherwise:
        return otherwise if condition == sp.false else then
    later = otherwise.args if isinstance(otherwise, sp.Piecewise) else ((otherwise, True),)
    return sp.Piecewise((then, condition), *later, evaluate=False)


def extreme(context: Context, kind: type, members: list[sp.Expr]) -> sp.Expr:
    """`Min` or `Max`. Of the fixed numbers among the members, only the one that can win is kept."""
    fixed = [member for member in members if context.traits(member).is_constant]
    kept = [member for member in dict.fromkeys(members) if not context.traits(member).is_constant]
    kept += [(min if kind is sp.Min else max)(fixed, key=context.value_of)] if fixed else []
    return kind(*kept, evaluate=False) if len(kept) > 1 else kept[0]
