"""Works out what an expression stands for."""

import math
from collections.abc import Iterator, Mapping, Sequence

import sympy as sp

from ritzdsl.errors import RitzError, refusal
from ritzdsl.geometry import Shape
from ritzdsl.problem import algebra, arithmetic, operators, shapes
from ritzdsl.problem.builtins import FUNCTIONS, REDUCTIONS, SERIES, builtin
from ritzdsl.problem.context import AlreadyReported, Context, located, placed
from ritzdsl.problem.functionals import over_space
from ritzdsl.problem.limits import MAX_DEPTH, MAX_NODES, MAX_ORDER, MAX_TERMS, too_deep, too_large
from ritzdsl.problem.names import Declaration, Derivative, Names
from ritzdsl.problem.points import value_at
from ritzdsl.problem.traits import Has
from ritzdsl.problem.values import (
    Complex,
    Function,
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
from ritzdsl.text import counted

Locals = Mapping[str, Value]


class Evaluator:
    def __init__(self, context: Context, names: Names) -> None:
        self.context, self.names = context, names
        self.values: dict[Declaration, Value] = {}
        self._costs: dict[Node, float] = {}
        self._repeats = 1  # how many times the sums now open will run the current node

    def value(self, node: Node, local: Locals = {}) -> Value:
        try:
            result = self._value(node, local)
            if isinstance(result, Tensor) and not isinstance(node, Name):
                self._check(result)
        except RitzError as error:
            raise placed(error, node.span) from None
        return result

    def tensor(self, node: Node, local: Locals = {}) -> Tensor:
        with located(node.span):
            return as_tensor(self.value(node, local))

    def number(self, node: Node) -> float:
        with located(node.span):
            return self.context.number(self.value(node))

    def whole(self, node: Node, local: Locals = {}) -> int:
        with located(node.span):
            return self.context.whole(self.value(node, local))

    def condition(self, node: Node, local: Locals = {}) -> sp.Basic:
        with located(node.span):
            return shapes.as_condition(self.context, self.value(node, local))

    def function(self, declaration: Declaration) -> Function:
        """A `let` with parameters."""
        body, parameters = declaration.body, tuple(name.text for name in declaration.parameters or ())
        assert body is not None
        if self._cost(body) > MAX_NODES:
            raise too_large()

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
        cause = f"the domain, the ranges and the sizes are fixed, so they cannot depend on `{declaration.name.text}`"
        raise refusal(
            cause,
            remedy="use a `let` number, or a shape such as `polygon`; for a varying size, rescale the coordinate in the equation",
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
                    remedy = f"write `{base}[2]` for a component, or `diff({base}, {', '.join(letters)})` for the derivative"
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
            while isinstance(written, tree.Chain) and written.operators[0] in "*/":
                zero = next((f for f in written.operands if is_zero(self.tensor(f, local))), None)
                if zero is None:
                    break
                written = zero
            values = {
                n.text: self.value(n, local)
                for n in tree.descendants(written)
                if self._is_let_or_local(n, local)
            }
            numbers = {
                k: v
                for k, v in values.items()
                if isinstance(v, Tensor) and not v.ndim and self.context.traits(v).is_constant
            }
            shown = [
                f"{k} = {self.context.number(v):g}"
                for k, v in numbers.items()
                if not isinstance(v.item(), Complex)
            ]
            remedy = f"here {', '.join(shown)}; change that, or the formula" if shown else "check the formula"
            raise refusal(f"division by zero: `{self.context.quote(written)}` is 0", written.span, remedy)
        return scalar(arithmetic.power(self.context, operand.item(), sp.S.NegativeOne))

    def _is_let_or_local(self, node: Node, local: Locals) -> bool:
        return isinstance(node, Name) and (node.text in local or self.names.meanings.get(node) in self.values)

    def _power(self, node: tree.Power, local: Locals) -> Value:
        base, exponent = self.value(node.base, local), self.value(node.exponent, local)
        if isinstance(base, Shape):
            return shapes.cube(self.context, base, exponent)
        if isinstance(base, Function):
            raise refusal(
                "a function has no power", remedy=f"put the power after its brackets: `{base.usage}^2`"
            )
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
            if indices != [1]:
                raise refusal(
                    "expressions see only the first eigenvalue and its mode",
                    remedy=f"write `{meaning.name.text}`; every eigenvalue asked for is printed anyway",
                )
            return target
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
        listed = [argument for argument, pair in pairs if not (pair and pair[0].text in named)]
        later = function.parameters[len(listed) :]
        if named and (set(later) != named.keys() or len(listed) + len(named) != len(arguments)):
            raise refusal(
                "each parameter needs exactly one value", remedy=f"it is written like `{function.usage}`"
            )
        return [*listed, *(named[name] for name in later if named)]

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
        listed, named = [], []
        for argument in node.arguments:
            if isinstance(argument, tree.Chain) and argument.operators == ("=",):
                key, value = argument.operands
                outer = self.names.declared.get(key.text) if isinstance(key, Name) else None
                named.append(
                    (self.declared(outer) if outer else self.value(key, local), self.value(value, local))
                )
            else:
                listed.append(self.value(argument, local))
        self.context.span = node.span
        return value_at(self.context, node, target, listed, named)

    def _special(self, target: Node, allowed: Sequence[str], word: str) -> str:
        """Which of the built-ins that take `on`, `in` or `for` this is."""
        value = self.value(target) if not self._is_local(target) else None
        name = next((name for name in allowed if value is FUNCTIONS[name]), None)
        if name is None:
            remedy = f"only {', '.join(f'`{name}`' for name in allowed)} can, and a declared name hides a built-in one"
            raise refusal(f"`{self.context.quote(target)}` cannot take `{word}`", remedy=remedy)
        return name

    def _is_local(self, node: Node) -> bool:
        meanings = (self.names.meanings.get(n) for n in tree.descendants(node) if isinstance(n, Name))
        return any(meaning == "local" or isinstance(meaning, Derivative) for meaning in meanings)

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
        kind, terms, size = self._special(node.target, SERIES, "for"), [], 0
        outer = self._repeats
        try:
            if self._cost(node) * outer > MAX_NODES:
                raise too_large()
            for scope in self._scopes(node, node.loops, local):
                terms.append(self.tensor(node.body, scope))
                size += self.context.traits(terms[-1]).size
                if size > MAX_NODES:
                    raise too_large()
        finally:
            self._repeats = outer
        if kind == "sum":
            return algebra.added(self.context, [scalar(sp.S.Zero), *terms])
        return algebra.multiplied([scalar(sp.S.One), *terms])

    def _range(self, loop: tree.Loop, local: Locals) -> range:
        first, last = self.whole(loop.first, local), self.whole(loop.last, local)
        if last - first >= MAX_TERMS:
            raise refusal(
                f"this sum has too many terms: {last - first + 1:,.15g}",
                loop.span,
                f"use at most {MAX_TERMS:,}",
            )
        if last < first - 1 and not local:
            raise refusal(
                f"this range runs backwards, from {first:.15g} to {last:.15g}",
                loop.span,
                "put the smaller end first",
            )
        return range(first, last + 1)

    def _scopes(self, node: tree.Series, loops: Sequence[tree.Loop], local: Locals) -> Iterator[Locals]:
        if not loops:
            yield local
            return
        numbers, outer = self._range(loops[0], local), self._repeats
        if outer * len(numbers) * self._cost(node.body) > MAX_NODES:
            raise too_large()
        for number in numbers:
            self._repeats = outer * len(numbers)
            yield from self._scopes(
                node, loops[1:], {**local, loops[0].name.text: scalar(sp.Integer(number))}
            )
        self._repeats = outer

    def _cost(self, node: Node) -> float:
        """About how many nodes are visited to work this out, with functions and fixed sums written out."""
        if node not in self._costs:
            cost = 1 + sum(map(self._cost, node.children()))
            meaning = self.names.meanings.get(node) if isinstance(node, Name) else None
            if (
                isinstance(meaning, Declaration)
                and meaning.parameters
                and meaning.body
                and meaning in self.values
            ):
                cost += self._cost(meaning.body)
            if isinstance(node, tree.Series):
                fixed = (loop for loop in node.loops if not self._is_local(loop))
                cost += self._cost(node.body) * math.prod(len(self._range(loop, {})) for loop in fixed)
            self._costs[node] = cost
        return self._costs[node]
