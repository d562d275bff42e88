"""Which declaration each name refers to, and the order in which definitions can be worked out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from ritzdsl.errors import refusal
from ritzdsl.problem.builtins import BUILTINS, FUNCTIONS
from ritzdsl.problem.context import Context
from ritzdsl.problem.spelling import undeclared
from ritzdsl.syntax import tree
from ritzdsl.syntax.tree import Name, Node, Statement
from ritzdsl.syntax.words import METHOD_WORDS, STATEMENT_FORMS
from ritzdsl.text import listed

COORDINATE_WORDS = ("domain", "time", "parameter")
_DECLARING = (*COORDINATE_WORDS, "field", "unknown", "eigenvalue", "let", "report")


@dataclass(frozen=True, eq=False)
class Declaration:
    """`name[size](parameters) = body`, with the parts that its statement allows."""

    word: str
    name: Name
    size: Node | None = None
    parameters: tuple[Name, ...] | None = None
    body: Node | None = None


@dataclass(frozen=True)
class Derivative:
    """A name such as `u_xx`."""

    base: str
    letters: str


Meaning = Declaration | Derivative | str  # "local", or the name of a built-in


def _declaration(word: str, head: Node, body: Node | None) -> Declaration:
    wrong = refusal(
        f"this cannot be declared by `{word}`", head.span, f"it is written like `{STATEMENT_FORMS[word]}`"
    )
    size = parameters = None
    if isinstance(head, tree.Call) and word in ("field", "let"):
        parameters = tuple(argument for argument in head.arguments if isinstance(argument, Name))
        if len({name.text for name in parameters}) < max(len(head.arguments), 1):
            raise refusal(
                "the brackets must list names, all different",
                head.span,
                "write `let f(a, b) = ...` or `field q(x)`",
            )
        head = head.target
    if isinstance(head, tree.Index) and word in ("domain", "field", "eigenvalue") and len(head.indices) == 1:
        size, head = head.indices[0], head.target
    if not isinstance(head, Name):
        raise wrong
    return Declaration(word, head, size, parameters, body)


def heads(item: Node) -> tuple[tuple[Node, ...], Node | None]:
    """What an item of a declaring statement declares, and what it gives them."""
    match item:
        case tree.Extent(names=names, region=region):
            return names, region
        case tree.Equality(left=left, right=right):
            return (left,), right
    return (item,), None


class Names:
    def __init__(self, context: Context, statements: Sequence[Statement]) -> None:
        self.context = context
        self.declared: dict[str, Declaration] = {}
        self.reports: dict[str, Declaration] = {}
        self.of_item: dict[Node, list[Declaration]] = {}
        self.meanings: dict[Name, Meaning] = {}  # a name that is missing has had its error
        self.needs: dict[Declaration, list[Declaration]] = {}
        for statement in (s for s in statements if s.word in _DECLARING):
            for item in statement.items:
                with context.attempt(item.span):
                    self._declare(statement.word, item)
        if any(item not in self.of_item for s in statements if s.word in _DECLARING for item in s.items):
            context.stop_at_errors()  # with a declaration unread, its uses would all be called undeclared
        self._letters = {
            d.name.text for d in self.declared.values() if d.word in COORDINATE_WORDS and d.size is None
        }
        self._refuse_derivative_names()
        for declaration in (d for group in self.of_item.values() for d in group):
            local = [name.text for name in declaration.parameters or () if declaration.word == "let"]
            found = (
                self.resolve(part, local, declaration)
                for part in (declaration.size, declaration.body)
                if part
            )
            self.needs[declaration] = [need for needs in found for need in needs]
        for statement in (s for s in statements if s.word not in (*_DECLARING, *METHOD_WORDS)):
            self.resolve(statement)

    def _declare(self, word: str, item: Node) -> None:
        names, body = heads(item)
        self.of_item[item] = [_declaration(word, head, body) for head in names]
        table = self.reports if word == "report" else self.declared
        for declaration in self.of_item[item]:
            name = declaration.name
            first = table.setdefault(name.text, declaration)
            if first is not declaration:
                cause = f"`{name.text}` is declared twice: first on line {first.name.span.line}"
                self.context.complain(cause, name.span, "remove one, or give it another name")

    def _as_derivative(self, text: str, local: Iterable[str] = ()) -> Derivative | None:
        base, _, letters = text.rpartition("_")
        is_field = base in local or (base in self.declared and self.declared[base].word == "field")
        return Derivative(base, letters) if is_field and letters and set(letters) <= self._letters else None

    def _refuse_derivative_names(self) -> None:
        for text, declaration in self.declared.items():
            if (reading := self._as_derivative(text)) and self.declared[reading.base].size is None:
                cause = f"`{text}` also reads as a derivative of the field `{reading.base}`"
                self.context.complain(
                    cause,
                    declaration.name.span,
                    f"give it another name, such as `{reading.base}{reading.letters}`",
                )

    def resolve(
        self, root: Node, local: Iterable[str] = (), owner: Declaration | None = None
    ) -> list[Declaration]:
        """Finds the meaning of every name in an expression. Returns the declarations that it refers to."""
        needs = []
        stack = [(root, frozenset(local), False)]
        while stack:
            node, bound, called = stack.pop()
            if isinstance(node, Name):
                if (meaning := self._meaning(node.text, bound, owner)) is None:
                    self._complain_once(node, bound, called)
                    continue
                self.meanings[node] = meaning
                needs += [meaning] if isinstance(meaning, Declaration) else []
            elif isinstance(node, tree.Number) and node.imaginary:
                self._check_imaginary(node, bound)
            stack += reversed(list(self._below(node, bound)))
        return needs

    def is_local(self, root: Node) -> bool:
        """Whether an expression may use a parameter of a function, or the counter of a sum."""
        meanings = (self.meanings.get(node) for node in tree.descendants(root) if isinstance(node, Name))
        return any(meaning == "local" or isinstance(meaning, Derivative) for meaning in meanings)

    def _below(self, node: Node, bound: frozenset[str]) -> Iterator[tuple[Node, frozenset[str], bool]]:
        if isinstance(node, tree.Series):
            yield node.target, bound, True
            for loop in node.loops:
                yield from ((loop.first, bound, False), (loop.last, bound, False))
                bound |= {loop.name.text}
            yield node.body, bound, False
            return
        target = node.target if isinstance(node, tree.Call | tree.Restricted) else None
        callee = self.declared.get(target.text) if isinstance(target, Name) else None
        keywords = {name.text for name in callee.parameters or ()} if callee and callee.word == "let" else ()
        for child in node.children():
            pair = tree.keyword_argument(child) if keywords else None
            yield pair[1] if pair and pair[0].text in keywords else child, bound, child is target

    def _meaning(self, text: str, bound: frozenset[str], owner: Declaration | None) -> Meaning | None:
        if text in bound:
            return "local"
        if meaning := self.declared.get(text) or self._as_derivative(text, bound):
            return meaning
        report = self.reports.get(text) if owner and owner.word == "report" and text not in BUILTINS else None
        if report and report is not owner:
            return report
        return text.lower() if text.lower() in BUILTINS and text != "Π" else None

    def _complain_once(self, name: Name, bound: frozenset[str], called: bool) -> None:
        if not any(error.message.startswith(f"`{name.text}` is not") for error in self.context.errors):
            words = {text: d.word for text, d in self.declared.items()} | dict.fromkeys(sorted(bound), "let")
            message, remedy = undeclared(name.text, words, FUNCTIONS if called else BUILTINS, called)
            self.context.complain(message, name.span, remedy)

    def _check_imaginary(self, number: tree.Number, bound: frozenset[str]) -> None:
        typed = self.context.quote(number).strip("() ")
        digits, letter = typed[:-1], typed[-1]
        if (letter in bound or letter in self.declared) and digits != "1":
            cause = f"`{typed}` is an imaginary number, but `{letter}` is also a name here"
            self.context.complain(
                cause,
                number.span,
                f"write `{digits} * {letter}` for the product, or `{digits} * 1{letter}` for the number",
            )

    def in_order(self, wanted: Iterable[Declaration]) -> list[Declaration]:
        """The `let`s and reports that these need, each after those that it uses. Circles are errors."""
        graph: dict[Declaration, list[Declaration]] = {}
        stack = list(wanted)[::-1]
        while stack:
            if (declaration := stack.pop()) not in graph:
                graph[declaration] = [d for d in self.needs[declaration] if d.word in ("let", "report")]
                stack += graph[declaration]
        while True:
            try:
                return [
                    d
                    for d in TopologicalSorter(graph).static_order()
                    if d in graph and d.word in ("let", "report")
                ]
            except CycleError as error:
                circle = sorted(set(error.args[1]), key=lambda d: (d.name.span.line, d.name.span.column))
                how = "are defined through each other" if circle[1:] else "is defined through itself"
                remedy = (
                    "a `let` only names a value; declare what must be solved for as an `unknown` or a `field`"
                )
                self.context.complain(
                    f"{listed(d.name.text for d in circle)} {how}", circle[0].name.span, remedy
                )
                for declaration in circle:
                    del graph[declaration]
