"""Works out what an expression stands for."""

import math
from collections.abc import Sequence
from copy import copy

import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.geometry import Shape
from ritzdsl.problem import algebra, arithmetic, operators, shapes
from ritzdsl.problem.builtins import FUNCTIONS, REDUCTIONS, SERIES, builtin
from ritzdsl.problem.context import AlreadyReported, Context, located, placed
from ritzdsl.problem.functionals import later_eigenvalue, over_space
from ritzdsl.problem.limits import (
    MAX_CONDITION_NODES,
    MAX_DEPTH,
    MAX_NESTED_CONDITION_NODES,
    MAX_NODES,
    MAX_ORDER,
    too_deep,
    too_large,
)
from ritzdsl.problem.names import Declaration, Derivative, Names
from ritzdsl.problem.points import value_at
from ritzdsl.problem.series import SeriesWriter
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import (
    NO_LOCALS,
    Function,
    Locals,
    Tensor,
    Value,
    as_entry,
    as_real,
    as_tensor,
    describe,
    each,
    entry,
    is_zero,
    mismatch,
    parts,
    real_parts,
    scalar,
)
from ritzdsl.syntax import tree
from ritzdsl.syntax.tree import Name, Node
from ritzdsl.text import counted, listed


class Evaluator:
    def __init__(self, context: Context, names: Names) -> None:
        self.context, self.names = context, names
        self.values: dict[Declaration, Value] = {}
        self._writer = SeriesWriter(self)

    def for_text(self, text: str) -> "Evaluator":
        """One with the same names, for another text with errors of its own."""
        context, names = copy(self.context), copy(self.names)
        context.lines, context.errors, names.context = text.split("\n"), [], context
        other = Evaluator(context, names)
        other.values = self.values
        return other

    def value(self, node: Node, local: Locals = NO_LOCALS) -> Value:
        try:
            result = self._value(node, local)
            if isinstance(result, Tensor) and not isinstance(node, Name):
                self._check(result)
            elif isinstance(result, sp.Basic):
                self._check_condition(result)
        except RitzError as error:
            raise placed(error, node.span) from None
        return result

    def tensor(self, node: Node, local: Locals = NO_LOCALS) -> Tensor:
        with located(node.span):
            return as_tensor(self.value(node, local))

    def number(self, node: Node) -> float:
        with located(node.span):
            return self.context.number(self.value(node))

    def whole(self, node: Node, local: Locals = NO_LOCALS) -> int:
        with located(node.span):
            return self.context.whole(self.value(node, local))

    def condition(self, node: Node, local: Locals = NO_LOCALS) -> sp.Basic:
        with located(node.span):
            return shapes.as_condition(self.context, self.value(node, local))

    def function(self, declaration: Declaration) -> Function:
        """A `let` with parameters."""
        body, parameters = declaration.body, tuple(name.text for name in declaration.parameters or ())
        assert body is not None
        self._writer.check_cost(body)

        def apply(context: Context, *arguments: Value) -> Value:
            return self.value(body, dict(zip(parameters, arguments, strict=True)))

        return Function(
            apply,
            f"{declaration.name.text}({', '.join(parameters)})",
            len(parameters),
            len(parameters),
            parameters,
        )

    def _check(self, result: Tensor) -> None:
        context = self.context
        traits = context.traits(result)
        if traits.size > MAX_NODES:
            raise too_large()
        if traits.depth > MAX_DEPTH:
            raise too_deep()
        if traits.order > MAX_ORDER:
            raise operators.order_too_high(traits.order)
        if traits.flags & Has.UNREAL:
            raise refusal(
                "this is not a finite real number",
                remedy="check what is divided by, and what is under each root and logarithm",
            )
        constants = (
            part for part in real_parts(result) if not part.is_Atom and context.traits(part).is_constant
        )
        if traits.flags & Has.OVERFLOW or not all(
            math.isfinite(context.value_of(part)) for part in constants
        ):
            raise refusal(
                "this is not a finite number within the range of float64",
                remedy="check the formula, or change the units",
            )

    def _check_condition(self, condition: sp.Basic) -> None:
        traits = self.context.traits(condition)
        if traits.size > (MAX_NESTED_CONDITION_NODES if traits.flags & Has.JUMP else MAX_CONDITION_NODES):
            remedy = "use fewer comparisons, or join many regions as shapes and test them with `inside`"
            raise refusal("this condition is too large when its names are written out", remedy=remedy)

    def _value(self, node: Node, local: Locals) -> Value:
        context = self.context
        match node:
            case tree.Number():
                number = sp.Rational(node.value.numerator, node.value.denominator)
                return scalar(entry(sp.S.Zero, number) if node.imaginary else number)
            case Name():
                return self._name(node, local)
            case tree.String():
                return node.text
            case tree.Vector():
                return algebra.stacked(context, [self.value(item, local) for item in node.items])
            case tree.Interval():
                return shapes.interval(context, [self.value(item, local) for item in node.items])
            case tree.Unary(operator="not"):
                return sp.Not(self.condition(node.operand, local))
            case tree.Unary():
                operand = self.tensor(node.operand, local)
                return each(arithmetic.negative, operand) if node.operator == "-" else operand
            case tree.Chain():
                return self._chain(node, local)
            case tree.Power():
                return self._power(node, local)
            case tree.If():
                return self._choice(node, local)
            case tree.Index():
                return self._index(node, local)
            case tree.Call():
                return self._call(node, local)
            case tree.Restricted():
                return self._restricted(node, local)
        assert isinstance(node, tree.Series)
        return self._series(node, local)

    def declared(self, declaration: Declaration) -> Value:
        if declaration in self.values:
            return self.values[declaration]
        if self.context.framed or declaration.word in ("let", "report"):
            raise AlreadyReported
        cause = f"ranges, sizes and first guesses cannot depend on `{declaration.name.text}`"
        raise refusal(
            cause,
            remedy="use a `let` number or a shape; for a varying size, rescale the coordinate instead",
        )

    def _name(self, node: Name, local: Locals) -> Value:
        match self.names.meanings.get(node):
            case None:
                raise AlreadyReported
            case "local":
                return local[node.text]
            case Declaration() as declaration:
                return self.declared(declaration)
            case Derivative(base, letters):
                operand = as_tensor(
                    local[base] if base in local else self.declared(self.names.declared[base])
                )
                if operand.size > 1:
                    remedy = f"write `{base}[2]` for a component, or `diff({base}, {', '.join(letters)})`"
                    raise refusal(
                        f"`{base}` is a vector, so `{node.text}` could be a component or a derivative",
                        remedy=remedy,
                    )
                return operators.diff(
                    self.context, operand, *(self.declared(self.names.declared[c]) for c in letters)
                )
            case name:
                return builtin(self.context, str(name))

    def _chain(self, node: tree.Chain, local: Locals) -> Value:
        context, kind = self.context, node.operators[0]
        if kind in ("and", "or"):
            return (sp.And if kind == "and" else sp.Or)(
                *(self.condition(operand, local) for operand in node.operands)
            )
        values = [self.value(operand, local) for operand in node.operands]
        if kind not in "+-*/&":
            sides = [as_real(value) for value in values]
            return sp.And(
                *(
                    arithmetic.compare(context, *step)
                    for step in zip(node.operators, sides, sides[1:], strict=False)
                )
            )
        if isinstance(values[0], Shape):
            return shapes.combined(context, values, node.operators)
        if "&" in node.operators:
            raise refusal("`&` intersects shapes", remedy="join conditions with `and`")
        operands = []
        for operator, written, value in zip(("", *node.operators), node.operands, values, strict=True):
            operand = value if isinstance(value, Tensor) else self.tensor(written, local)
            if operator == "/":
                operand = self._divisor(written, operand, local)
            operands.append(each(arithmetic.negative, operand) if operator == "-" else operand)
        return algebra.added(context, operands) if kind in "+-" else algebra.multiplied(operands)

    def _divisor(self, written: Node, operand: Tensor, local: Locals) -> Tensor:
        if operand.size > 1:
            raise refusal(
                f"cannot divide by {describe(operand)}",
                written.span,
                "divide by its `norm`, or multiply by its `inv`",
            )
        if operand.item() == 0:
            raise self._division_by_zero(written, local)
        self.context.span = written.span
        return scalar(arithmetic.power(self.context, operand.item(), sp.S.NegativeOne))

    def _division_by_zero(self, divisor: Node, local: Locals) -> RitzError:
        if isinstance(divisor, tree.Chain) and divisor.operators[0] in "*/":
            for factor in divisor.operands:
                if is_zero(self.tensor(factor, local)):
                    return self._division_by_zero(factor, local)
        numbers = {symbol.name: number for symbol, number in self.context.numbers.items()}
        numbers |= {k: v.item() for k, v in local.items() if isinstance(v, Tensor) and v.size == 1}
        used = dict.fromkeys(node.text for node in tree.descendants(divisor) if isinstance(node, Name))
        shown = ", ".join(f"{name} = {numbers[name]}" for name in used if name in numbers)
        remedy = f"here {shown}; change that, or the formula" if shown else "check the formula"
        return refusal(f"division by zero: `{self.context.quote(divisor)}` is 0", divisor.span, remedy)

    def _power(self, node: tree.Power, local: Locals) -> Value:
        base = self.value(node.base, local)
        if isinstance(base, Function):
            raise refusal(
                "a function has no power", remedy=f"put the power after its brackets: `{base.usage}^2`"
            )
        exponent = self.value(node.exponent, local)
        if isinstance(base, Shape):
            return shapes.cube(self.context, base, exponent)
        if as_tensor(base).size > 1:
            raise refusal(
                f"{describe(base)} has no power",
                remedy="write `dot(a, a)`, `norm(a)^p`, `inv(A)` or `transpose(A)`",
            )
        self.context.span = node.span
        return scalar(arithmetic.power(self.context, as_entry(base), as_entry(exponent)))

    def _choice(self, node: tree.If, local: Locals) -> Value:
        condition = self.condition(node.condition, local)
        if self.context.traits(condition).flags & Has.PART:
            remedy = (
                "write `inside(SHAPE)` for a shape's interior; give each part of the boundary its own `on`"
            )
            raise refusal("an `if` cannot test a part of the boundary", node.condition.span, remedy)
        if condition in (sp.true, sp.false):
            return self.value(node.then if condition else node.otherwise, local)
        branches = [self.tensor(node.then, local), self.tensor(node.otherwise, local)]
        return each(
            lambda a, b: entry(
                *(arithmetic.choice(condition, *pair) for pair in zip(parts(a), parts(b), strict=True))
            ),
            *algebra.alike(self.context, branches, "one branch is {} and the other {}"),
        )

    def _index(self, node: tree.Index, local: Locals) -> Value:
        target, indices = self.value(node.target, local), [self.whole(index, local) for index in node.indices]
        meaning = self.names.meanings.get(node.target) if isinstance(node.target, Name) else None
        if isinstance(meaning, Declaration) and meaning.word == "eigenvalue":
            return target if indices == [1] else later_eigenvalue(self.context, meaning.name.text, indices)
        return algebra.component(self.context, target, indices)

    def _call(self, node: tree.Call, local: Locals) -> Value:
        target = self.value(node.target, local)
        if isinstance(target, Tensor):
            return self._value_at(node, target, local)
        if not isinstance(target, Function):
            raise mismatch("a function", target, "an operator is missing before the bracket")
        arguments = [
            self.value(argument, local) for argument in self._in_parameter_order(target, node.arguments)
        ]
        if not target.least <= len(arguments) <= target.most:
            wanted = counted(target.least, "argument") + (" or more" if target.most > target.least else "")
            wanted = (
                wanted
                if target.most in (target.least, math.inf)
                else f"{target.least} or {target.most} arguments"
            )
            cause = f"`{self.context.quote(node.target)}` takes {wanted}, not {len(arguments)}"
            raise refusal(cause, remedy=f"it is written like `{target.usage}`")
        if target is FUNCTIONS["dot"]:
            self._warn_of_transposed_convection(node, arguments)
        self.context.span = node.span
        with located(node.span, f"it is written like `{target.usage}`"):
            return target.apply(self.context, *arguments)

    def _in_parameter_order(self, function: Function, arguments: Sequence[Node]) -> list[Node]:
        pairs = [(argument, tree.keyword_argument(argument)) for argument in arguments]
        named = {pair[0].text: pair[1] for _, pair in pairs if pair and pair[0].text in function.parameters}
        unnamed = [argument for argument, pair in pairs if not (pair and pair[0].text in named)]
        later = function.parameters[len(unnamed) :]
        if named and (set(later) != named.keys() or len(unnamed) + len(named) != len(arguments)):
            raise refusal(
                "each parameter needs exactly one value", remedy=f"it is written like `{function.usage}`"
            )
        return [*unnamed, *(named[name] for name in later if named)]

    def _warn_of_transposed_convection(self, node: tree.Call, arguments: list[Value]) -> None:
        match node.arguments:
            case (left, tree.Call(target=Name() as name) as right) if self.names.meanings.get(name) == "grad":
                if [as_tensor(argument).ndim for argument in arguments] == [
                    1,
                    2,
                ] and self.context.dimension > 1:
                    remedy = f"convection is `dot({self.context.quote(right)}, {self.context.quote(left)})`"
                    self.context.warn(
                        "this multiplies by the gradient's transpose, so it is not the convection term",
                        node.span,
                        remedy,
                    )

    def _value_at(self, node: tree.Call, target: Tensor, local: Locals) -> Value:
        unnamed, named = [], []
        for argument in node.arguments:
            if isinstance(argument, tree.Chain) and argument.operators == ("=",):
                key, value = argument.operands
                outer = self.names.declared.get(key.text) if isinstance(key, Name) else None
                named.append(
                    (self.declared(outer) if outer else self.value(key, local), self.value(value, local))
                )
            else:
                unnamed.append(self.value(argument, local))
        self.context.span = node.span
        return value_at(self.context, node, target, unnamed, named)

    def _special(self, target: Node, allowed: Sequence[str], word: str) -> str:
        """Which of the built-ins that take `on`, `in` or `for` this is."""
        value = self.value(target) if not self.names.is_local(target) else None
        name = next((name for name in allowed if value is FUNCTIONS[name]), None)
        if name is None:
            remedy = f"only {listed(allowed)} can, and a declared name hides a built-in one"
            raise refusal(f"`{self.context.quote(target)}` cannot take `{word}`", remedy=remedy)
        return name

    def _restricted(self, node: tree.Restricted, local: Locals) -> Value:
        kind, body = self._special(node.target, REDUCTIONS, node.word), self.tensor(node.body, local)
        on = within = None
        if node.word == "on":
            on = self.condition(node.region, local)
        else:
            with located(node.region.span):
                region = self.value(node.region, local)
                if isinstance(region, sp.Basic):
                    raise mismatch(
                        "a shape",
                        region,
                        f"write `{kind}(... on PART)` on the boundary, or `integral(if ... then ... else 0)`",
                    )
                within = shapes.inside(self.context, region).shape
        self.context.span = node.span
        return over_space(self.context, kind, body, on, within)

    def _series(self, node: tree.Series, local: Locals) -> Value:
        kind, terms = self._special(node.target, SERIES, "for"), self._writer.terms(node, local)
        if kind == "prod":
            return algebra.multiplied([scalar(sp.S.One), *map(as_tensor, terms)])
        if terms and isinstance(terms[0], Shape):
            return shapes.combined(self.context, terms, "+" * (len(terms) - 1))
        return algebra.added(self.context, [scalar(sp.S.Zero), *map(as_tensor, terms)])
