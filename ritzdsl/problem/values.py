"""What an expression can stand for while a file is read.

A number, vector or matrix is a NumPy array of entries: real SymPy expressions, or pairs of them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean, BooleanFunction

from ritzdsl.errors import RitzError, refusal
from ritzdsl.geometry import Box, Shape
from ritzdsl.problem.atoms import Held


@dataclass(frozen=True)
class Complex:
    re: sp.Expr
    im: sp.Expr


@dataclass(frozen=True, eq=False)
class Function:
    """A built-in, a table, or a `let` with parameters."""

    apply: Callable[..., Any]
    usage: str
    least: int
    most: float
    parameters: tuple[str, ...] = ()


class NamedPart(BooleanFunction):
    """`NamedPart(Held(label, part))`, as an operand of `and`, `or` and `not`. `rest` holds None."""

    def __new__(cls, held: Held, evaluate: bool = True) -> "NamedPart":
        return sp.Basic.__new__(cls, held)

    @property
    def binary_symbols(self) -> set[sp.Symbol]:
        return set()


REST = NamedPart(Held("rest", None))

Entry: TypeAlias = sp.Expr | Complex
Tensor: TypeAlias = np.ndarray
Value: TypeAlias = Tensor | Boolean | Shape | Function | str
Locals = Mapping[str, Value]  # a function's parameters, and the counters of sums
NO_LOCALS: Locals = {}


def entry(re: sp.Expr, im: sp.Expr) -> Entry:
    return re if im == 0 else Complex(re, im)


def parts(z: Entry) -> tuple[sp.Expr, sp.Expr]:
    return (z.re, z.im) if isinstance(z, Complex) else (z, sp.S.Zero)


def tensor(entries: Iterable[Entry], shape: tuple[int, ...] = (-1,)) -> Tensor:
    return np.fromiter(entries, dtype=object).reshape(shape)


def scalar(z: Entry) -> Tensor:
    return tensor([z], ())


def each(function: Callable[..., Entry], *operands: Tensor) -> Tensor:
    return tensor(map(function, *(operand.flat for operand in operands)), operands[0].shape)


def each_part(linear: Callable[[sp.Expr], sp.Expr], operand: Tensor) -> Tensor:
    """A real linear operation, on real and imaginary parts alike."""
    return each(lambda z: entry(linear(z.re), linear(z.im)) if isinstance(z, Complex) else linear(z), operand)


def real_parts(operand: Tensor) -> Iterator[sp.Expr]:
    for z in operand.flat:
        yield from (z.re, z.im) if isinstance(z, Complex) else (z,)


def columns(name: str, shape: tuple[int, ...], complex_entries: Iterable[bool]) -> list[str]:
    """The names of the real parts: `u`, `u[1]`, `re(psi)`."""
    plain = (
        f"{name}[{','.join(str(i + 1) for i in index)}]" if shape else name for index in np.ndindex(shape)
    )
    pairs = zip(plain, complex_entries, strict=True)
    return [
        column for text, split in pairs for column in ((f"re({text})", f"im({text})") if split else (text,))
    ]


def by_column(name: str, operand: Tensor) -> dict[str, sp.Expr]:
    names = columns(name, operand.shape, (isinstance(z, Complex) for z in operand.flat))
    return dict(zip(names, real_parts(operand), strict=True))


def is_zero(operand: Tensor) -> bool:
    """Whether this is the bare 0, which fits any shape."""
    return operand.ndim == 0 and operand.item() == 0


def describe(value: Value) -> str:
    if isinstance(value, Tensor):
        if value.ndim > 1:
            return f"a {' by '.join(map(str, value.shape))} {'matrix' if value.ndim == 2 else 'tensor'}"
        return f"a vector of {len(value)}" if value.ndim else "a scalar"
    if isinstance(value, Shape):
        return "an interval" if is_interval(value) else "a shape"
    if isinstance(value, Function):
        return "a function"
    return "a string" if isinstance(value, str) else "a condition"


def is_interval(value: Value) -> bool:
    return isinstance(value, Box) and len(value.low) == 1


def mismatch(wanted: str, value: Value, remedy: str = "") -> RitzError:
    if isinstance(value, Function):
        remedy = f"call it, as in `{value.usage}`"
    return refusal(f"{wanted} is needed here, not {describe(value)}", remedy=remedy)


def as_tensor(value: Value, wanted: str = "a number, vector or matrix") -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Boolean):
        raise mismatch(wanted, value, "turn a condition into a number with `(if ... then 1 else 0)`")
    if isinstance(value, Shape):
        brackets = "write a vector in round brackets: `(a, b)`"
        raise mismatch(
            wanted, value, brackets if is_interval(value) else "test a shape with `if inside(...)`"
        )
    raise mismatch(wanted, value, "quotation marks are only for the names of files and of a mesh's groups")


def as_entry(value: Value) -> Entry:
    """A vector of one, such as a gradient in one dimension, passes for a scalar."""
    operand = as_tensor(value, "a scalar")
    if operand.size != 1:
        raise mismatch("a scalar", value, "take one component, as in `v[1]`, or the length, `norm(v)`")
    return operand.item()


def as_real(value: Value) -> sp.Expr:
    z = as_entry(value)
    if isinstance(z, Complex):
        raise refusal(
            "a real number is needed here, not a complex one", remedy="take its `re`, `im` or `abs`"
        )
    return z


def as_vector(value: Value) -> Tensor:
    operand = as_tensor(value, "a vector")
    if operand.ndim > 1:
        raise mismatch("a vector", value, "take one row, as in `A[1]`")
    return operand.reshape(-1)


def as_square(value: Value) -> Tensor:
    operand = as_tensor(value, "a square matrix")
    if operand.size != 1 and operand.shape != operand.shape[:1] * 2:
        raise mismatch("a square matrix", value)
    return operand.reshape(1, 1) if operand.size == 1 else operand


def as_shape(value: Value) -> Shape:
    if not isinstance(value, Shape):
        raise mismatch("a shape", value, "write an interval as `[0, 1]`, or use `box`, `ball` or `polygon`")
    return value


def as_text(value: Value) -> str:
    if not isinstance(value, str):
        raise mismatch("a name in quotation marks", value)
    return value
