"""The syntax tree. Nodes compare by identity."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ritzdsl.errors import Span


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    span: Span

    def children(self) -> Iterator["Node"]:
        for value in vars(self).values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Node):
                    yield item


@dataclass(frozen=True, eq=False, repr=False)
class Number(Node):
    value: Fraction
    imaginary: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Name(Node):
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class String(Node):
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Vector(Node):
    """`(a, b)`"""

    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Interval(Node):
    """`[a, b]`"""

    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Node):
    """Operands joined by operators of one precedence. It is flat, so that a long sum is not a deep tree."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Power(Node):
    base: Node
    exponent: Node


@dataclass(frozen=True, eq=False, repr=False)
class If(Node):
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True, eq=False, repr=False)
class Index(Node):
    target: Node
    indices: tuple[Node, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Call(Node):
    target: Node
    arguments: tuple[Node, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Restricted(Node):
    """`integral(body on region)` or `integral(body in region)`."""

    target: Node
    body: Node
    word: str
    region: Node


@dataclass(frozen=True, eq=False, repr=False)
class Loop(Node):
    name: Name
    first: Node
    last: Node


@dataclass(frozen=True, eq=False, repr=False)
class Series(Node):
    """`sum(body for i in 1..n)`"""

    target: Node
    body: Node
    loops: tuple[Loop, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Equality(Node):
    left: Node
    right: Node


@dataclass(frozen=True, eq=False, repr=False)
class Extent(Node):
    """`names in region`"""

    names: tuple[Node, ...]
    region: Node


@dataclass(frozen=True, eq=False, repr=False)
class Statement(Node):
    """`qualifier` is the part of an `on`, or the `complex` of a `field`."""

    word: str
    items: tuple[Node, ...]
    qualifier: Node | None = None


def descendants(root: Node) -> Iterator[Node]:
    """The node and all below it."""
    stack = [root]
    while stack:
        yield (current := stack.pop())
        stack.extend(reversed(list(current.children())))


def joined(first: Span, last: Span) -> Span:
    return Span(first.line, first.column, last.end_line, last.end_column)


def keyword_argument(argument: Node) -> tuple[Name, Node] | None:
    """The two sides of an argument written `name = value`."""
    match argument:
        case Chain(operands=(Name() as name, value), operators=("=",)):
            return name, value
    return None
