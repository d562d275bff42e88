"""Text to a checked `Problem`: the passes, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.problem.assembly import Assembly
from ritzdsl.problem.context import Context
from ritzdsl.problem.definitions import Definitions, read_overrides
from ritzdsl.problem.evaluator import Evaluator
from ritzdsl.problem.frame import FRAME_WORDS, Frame
from ritzdsl.problem.limits import deep_recursion
from ritzdsl.problem.model import Problem
from ritzdsl.problem.names import Names
from ritzdsl.problem.statements import Statements
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import by_column
from ritzdsl.syntax import normalised, parse, parse_expression
from ritzdsl.syntax.source import START
from ritzdsl.syntax.tree import Statement, descendants


def read_problem(
    text: str,
    file: str = "",
    folder: str | Path = ".",
    overrides: Mapping[str, str] = {},
    inputs: Mapping[str, Path] | None = None,
) -> Problem:
    """Files that the text names are looked for in `folder`, or with `inputs` only among those."""
    text = normalised(text, file)
    statements = parse(text, file)
    context = Context(text, file, Path(folder), inputs)
    with deep_recursion():
        names = Names(context, statements)
        _check_outline(context, statements)
        evaluator = Evaluator(context, names)
        definitions = Definitions(evaluator, read_overrides(names, overrides))
        frame, stated = Frame(evaluator, statements), Statements(evaluator)
        definitions.work_out(d for d in names.needs if d.word in FRAME_WORDS)
        with context.attempt(START):
            frame.build()
        if not context.framed:
            context.stop_at_errors()
        definitions.work_out(names.needs)
        for statement in statements:
            stated.read(statement)
        problem = Assembly(context, frame, stated).problem()
        context.stop_at_errors()
    return replace(problem, named=definitions.named, warnings=tuple(context.warnings), scope=evaluator)


def _check_outline(context: Context, statements: Sequence[Statement]) -> None:
    words = {statement.word for statement in statements}
    first = statements[0].span if statements else START
    if not statements:
        remedy = (
            "write, for example: `domain x in [0, 1]`, `field u`, `equation -u_xx = 1`, `on boundary: u = 0`"
        )
        context.complain("the file states no problem", first, remedy)
    elif not words & {"domain", "time"}:
        context.complain(
            "the file has no `domain` and no `time`", first, "add one, such as `domain x in [0, 1]`"
        )
    elif "field" not in words:
        context.complain("the file has no `field` to solve for", first, "add one, such as `field u`")
    elif not words & {"equation", "minimize"}:
        span = next(statement.span for statement in statements if statement.word == "field")
        context.complain(
            "nothing determines the fields: the file has no `equation` and no `minimize`", span, "add one"
        )
    if not ("field" in words and words & {"domain", "time"}):
        context.stop_at_errors()


def read_expression(problem: Problem, text: str, name: str | None = None) -> dict[str, sp.Expr]:
    """An expression in the problem's names, to evaluate at points, by column. With no name, the text is."""
    text = normalised(text, "--expr")
    node, evaluator = parse_expression(text, "--expr"), problem.scope.for_text(text)
    context = evaluator.context
    with deep_recursion(), context.attempt(node.span):
        evaluator.names.resolve(node)
        value = evaluator.tensor(node)
        if context.traits(value).flags & (Has.FUNCTIONAL | Has.PINNED | Has.NORMAL | Has.DELTA):
            remedy = (
                "integrals, values at other points, later eigenvalues and the normal belong in a `report`"
            )
            raise refusal("this is not made of the fields and their derivatives at one point", remedy=remedy)
        if not context.errors:
            columns = by_column(name or text.strip(), value)
            return {column: context.expanded(part) for column, part in columns.items()}
    # What goes wrong inside a `let` function has a place in the spec, not in this text.
    own = {part.span for part in descendants(node)}
    errors = (error if error.span in own else replace(error, span=node.span) for error in context.errors)
    raise RitzError(*errors, file="--expr", text=text)
