"""Text to a checked `Problem`: the passes, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.problem import functionals
from ritzdsl.problem.atoms import Jet
from ritzdsl.problem.context import Context
from ritzdsl.problem.definitions import Definitions, read_overrides
from ritzdsl.problem.evaluator import Evaluator
from ritzdsl.problem.finite import DataCheck
from ritzdsl.problem.frame import FRAME_WORDS, Frame
from ritzdsl.problem.interfaces import Interfaces
from ritzdsl.problem.limits import deep_recursion
from ritzdsl.problem.model import Condition, Functional, Problem
from ritzdsl.problem.names import Names
from ritzdsl.problem.parts import Parts, instant
from ritzdsl.problem.statements import Statements
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import REST, by_column
from ritzdsl.problem.walk import find, symbols
from ritzdsl.syntax import normalised, parse, parse_expression
from ritzdsl.syntax.source import START
from ritzdsl.syntax.tree import Statement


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
        problem = _assembled(context, frame, stated)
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


def _assembled(context: Context, frame: Frame, stated: Statements) -> Problem:
    posed = [row for e in (*stated.equations, *stated.constraints) for row in e.rows]
    posed += [row for on in stated.ons for equality in on.equalities for row in equality.rows]
    posed += [stated.energy.expression] if stated.energy else []
    needed = functionals.used(context, [*posed, *(report.expression for report in stated.reports)])
    posing = functionals.used(context, posed)

    interfaces = Interfaces(context)
    in_space = [f.on for f in needed if f.on is not None] + [on.condition for on in stated.ons]
    interfaces.scan([*posed, *in_space, *(f.integrand for f in needed if f.kind != "value" or f in posing)])
    for within in (f.within for f in posing if f.within is not None):
        interfaces.add_shape(within)
    domain = interfaces.domain()
    parts = Parts(context, domain) if domain else None
    if not context.errors:  # else a condition may be missing, which would change `rest`
        _check_all_used(context, frame, [*posed, *(f.integrand for f in posing)])

    problem = Problem(
        file=context.file,
        text=context.text,
        coordinates=tuple(context.coordinates),
        domain=domain,
        fields=tuple(context.fields),
        constants=context.constants,
        normal=context.normal,
        equations=tuple(stated.equations),
        energy=stated.energy,
        conditions=tuple(_conditions(context, parts, stated)),
        constraints=tuple(stated.constraints),
        functionals=tuple(_placed(context, parts, stated, functional) for functional in needed),
        unknowns=tuple(frame.unknowns),
        eigenvalue=frame.eigenvalue,
        modes=frame.modes,
        data=tuple(stated.data),
        guesses=stated.given["guess"],
        exact=stated.given["exact"],
        reports=tuple(stated.reports),
        time_breaks=interfaces.times(),
        tolerance=stated.tolerance,
        method=stated.method,
        inputs=context.inputs,
    )
    _check_data(context, DataCheck(context, parts), problem, stated)
    return problem


def _covered(context: Context, stated: Statements, fields: frozenset[str]) -> sp.Basic:
    """Where an `on` that names its part constrains any of these fields."""
    named = (on for on in stated.ons if on.fields & fields and not on.condition.has(REST))
    return sp.Or(*(on.condition for on in named if not instant(context, on.condition)))


def _conditions(context: Context, parts: Parts | None, stated: Statements) -> list[Condition]:
    conditions = []
    for on in stated.ons:
        with context.attempt(on.span):
            where = instant(context, on.condition) or (
                parts and parts.part(on.condition, _covered(context, stated, on.fields))
            )
            assert where is not None
            conditions += [Condition(where, equality.rows, equality.span) for equality in on.equalities]
    return conditions


def _placed(context: Context, parts: Parts | None, stated: Statements, functional: Functional) -> Functional:
    if parts is None:
        return functional
    with context.attempt(functional.span):
        if functional.within is not None:
            parts.check_overlap(functional.within)
        if functional.on is not None:
            if instant(context, functional.on):
                raise refusal(
                    "`on` takes a part of the boundary here, not a time",
                    remedy="fix the time in the field, as in `integral(u(t = 1))`",
                )
            fields = {context.field_of(jet.component).name for jet in find(Jet, functional.integrand)}
            covered = _covered(context, stated, frozenset(fields or (f.name for f in context.fields)))
            return replace(functional, on=parts.part(functional.on, covered))
    return replace(functional, on=None)


def _check_all_used(context: Context, frame: Frame, posed: list[sp.Expr]) -> None:
    present = symbols(*posed)
    components = {symbol.component for symbol in present if isinstance(symbol, Jet)}
    for field in context.fields:
        if not components.intersection(field.components):
            context.complain(
                f"the field `{field.name}` is in no equation, so nothing determines it",
                field.span,
                "use it, or remove it",
            )
    for unknown in (*frame.unknowns, *filter(None, [frame.eigenvalue])):
        if unknown.symbol not in present:
            context.complain(
                f"`{unknown.name}` is in no equation or condition, so nothing determines it",
                unknown.span,
                "use it, or make it a `let`",
            )


def _check_data(context: Context, data: DataCheck, problem: Problem, stated: Statements) -> None:
    uses = [(equation.rows, equation.span, None) for equation in problem.equations]
    uses += [(condition.rows, condition.span, condition.where) for condition in problem.conditions]
    uses += [
        ((f.integrand,), f.span, f.at if f.kind == "value" else f.on or f.within)
        for f in problem.functionals
        if not context.errors
    ]
    uses += [
        ((stated.given[word][component],), span, None)
        for (word, component), span in stated.given_spans.items()
    ]
    for rows, span, where in uses:
        with context.attempt(span):
            data.check(rows, span, where)


def read_expression(problem: Problem, text: str, name: str | None = None) -> dict[str, sp.Expr]:
    """An expression in the problem's names, to be evaluated at points, by column. The text is its default name."""
    evaluator: Evaluator = problem.scope
    context, text = evaluator.context, normalised(text, "--expr")
    node = parse_expression(text, "--expr")
    before = context.lines, context.errors
    context.lines, context.errors = text.split("\n"), []
    try:
        with deep_recursion(), context.attempt(node.span):
            evaluator.names.resolve(node)
            value = evaluator.tensor(node)
            if context.traits(value).flags & (Has.FUNCTIONAL | Has.PINNED | Has.NORMAL | Has.DELTA):
                raise refusal(
                    "this is not made of the fields and their derivatives at one point",
                    remedy="integrals, values at other points and the normal belong in a `report`",
                )
            if not context.errors:
                return {
                    column: context.expanded(part)
                    for column, part in by_column(name or text.strip(), value).items()
                }
        # What goes wrong inside a `let` function has a place in the spec, not in this text.
        errors = (
            d if d.span and d.span.end_line <= len(context.lines) else replace(d, span=node.span)
            for d in context.errors
        )
        raise RitzError(*errors, file="--expr", text=text)
    finally:
        context.lines, context.errors = before
