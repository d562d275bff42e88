"""The statements that choose the method, and the tolerance."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ritzdsl.errors import refusal
from ritzdsl.problem.evaluator import Evaluator
from ritzdsl.problem.model import Choice
from ritzdsl.syntax import tree
from ritzdsl.syntax.tree import Name, Node, Statement
from ritzdsl.syntax.words import STATEMENT_FORMS
from ritzdsl.text import listed, nearest

ACTIVATIONS = ("tanh", "sin", "sigmoid", "softplus")
SMALLEST_TOLERANCE = 1e-15


@dataclass(frozen=True)
class Range:
    words: str
    holds: Callable[[float], bool]
    whole: bool = False


COUNT = Range("a whole number, 1 or more", lambda n: n >= 1, whole=True)
STEPS = Range("a whole number from 0 to 1e9", lambda n: 0 <= n <= 1e9, whole=True)
POSITIVE = Range("above 0", lambda x: x > 0)
NOT_NEGATIVE = Range("0 or more", lambda x: x >= 0)
_POINTS = {"interior": COUNT, "boundary": COUNT}
_PROJECTED = {"steps": STEPS, "eta": NOT_NEGATIVE, "zeta": POSITIVE}

METHODS: Mapping[str, Mapping[str, Mapping[str, Range | tuple[str, ...]]]] = {
    "objective": {
        "ritz": {},
        "residual": {},
        "holder": {
            "alpha": Range("above 0 and at most 1", lambda x: 0 < x <= 1),
            "lambda_r": POSITIVE,
            "lambda_b": POSITIVE,
        },
    },
    "network": {
        "pnn": {"subnets": COUNT, "width": COUNT, "depth": COUNT, "activation": ACTIVATIONS, "init": POSITIVE}
    },
    "sample": {"uniform": _POINTS, "sobol": _POINTS, "gauss": {"order": COUNT}},
    "train": {
        "newton": _PROJECTED,
        "pgd": {**_PROJECTED, "rate": POSITIVE},
        "adam": {**_PROJECTED, "rate": POSITIVE},
        "lbfgs": _PROJECTED,
    },
}
OTHER_WORDS = {
    **dict.fromkeys(("layers", "hidden"), "depth"),
    **dict.fromkeys(("neurons", "units"), "width"),
    **dict.fromkeys(("lr", "learning_rate"), "rate"),
    **dict.fromkeys(("epochs", "iterations", "iters"), "steps"),
    **dict.fromkeys(("points", "domain"), "interior"),
    **{
        "α": "alpha",
        "η": "eta",
        "ζ": "zeta",
        "energy": "ritz",
        "pinn": "residual",
        "random": "uniform",
        "mlp": "pnn",
    },
}


def _one_of(name: Name, allowed: Mapping | tuple[str, ...], cause: str) -> str:
    word = name.text.lower().replace("ö", "o")
    if word in allowed:
        return word
    meant = OTHER_WORDS[word] if OTHER_WORDS.get(word) in allowed else nearest(word, allowed)
    choices = f"it has {listed(allowed)}" if allowed else "remove the brackets"
    raise refusal(
        f"{cause} `{name.text}`", name.span, f"did you mean `{meant}`? I{choices[1:]}" if meant else choices
    )


def read_choice(evaluator: Evaluator, statement: Statement) -> Choice:
    (item,), word = statement.items, statement.word
    head, written = (item.target, item.arguments) if isinstance(item, tree.Call) else (item, ())
    if not isinstance(head, Name):
        raise refusal(
            f"`{word}` takes a name and its arguments",
            item.span,
            f"it is written like `{STATEMENT_FORMS[word]}`",
        )
    name = _one_of(head, METHODS[word], f"`{word}` has no choice")
    allowed, arguments = METHODS[word][name], {}
    for argument in written:
        with evaluator.context.attempt(argument.span):
            if (pair := tree.keyword_argument(argument)) is None:
                remedy = (
                    f"write `name = value`; `{name}` has {listed(allowed)}"
                    if allowed
                    else "remove the brackets"
                )
                raise refusal("this argument has no name", remedy=remedy)
            key = _one_of(pair[0], allowed, f"`{name}` has no argument")
            if key in arguments:
                raise refusal(f"`{key}` is given twice", remedy="remove one")
            arguments[key] = _argument(evaluator, key, pair[1], allowed[key])
    return Choice(name, arguments, statement.span)


def _argument(
    evaluator: Evaluator, key: str, node: Node, allowed: Range | tuple[str, ...]
) -> float | int | str:
    if isinstance(allowed, tuple):
        text = node.text if isinstance(node, Name | tree.String) else evaluator.context.quote(node)
        return _one_of(Name(node.span, text), allowed, f"`{key}` has no choice")
    evaluator.names.resolve(node)
    number = evaluator.number(node)
    if not allowed.holds(number) or (allowed.whole and not number.is_integer()):
        raise refusal(
            f"`{key}` must be {allowed.words}, not {number:g}",
            node.span,
            "change it, or leave it out for the default",
        )
    return int(number) if allowed.whole else number


def read_tolerance(evaluator: Evaluator, statement: Statement) -> float:
    tolerance = evaluator.number(statement.items[0])
    if not SMALLEST_TOLERANCE <= tolerance < 1:
        cause = (
            f"the tolerance is a relative error, from {SMALLEST_TOLERANCE:g} to below 1, not {tolerance:g}"
        )
        raise refusal(cause, statement.items[0].span, "for eight digits write `tolerance 1e-8`")
    return tolerance
