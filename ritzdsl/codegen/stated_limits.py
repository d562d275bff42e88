"""What a stated method cannot do, refused before anything runs."""

import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.forms import Forms
from ritzdsl.forms.jets import jets_in
from ritzdsl.plan.stated import Method
from ritzdsl.problem.model import Problem
from ritzdsl.problem.walk import find, symbols

MOST_BYTES = 8 * 2**30
MOST_DEPTH = 64  # every layer is written out in the compiled step
MOST_HOLDER_AXES = 100
DEFAULT_INSTEAD = "leave out the method statements: the default solver handles this"


def check_applies(problem: Problem, forms: Forms, method: Method) -> None:
    objective = method.objective.name
    if problem.eigenvalue:
        message = f"`objective {objective}` is least at the zero field, so it cannot find eigenvalues"
        raise refusal(message, problem.eigenvalue.span, DEFAULT_INSTEAD)
    if objective == "ritz":
        if problem.unknowns or (problem.energy and forms.multipliers):
            span = problem.unknowns[0].span if problem.unknowns else forms.constraints[0].span
            message = "this makes the solution a saddle point of the energy, which no descent finds"
            raise refusal(message, span, "state `objective residual`")
        return
    if objective == "holder" and len(problem.coordinates) > MOST_HOLDER_AXES:
        message = f"past {MOST_HOLDER_AXES} axes the constants of the Hölder weights do not fit in float64"
        raise refusal(message, problem.method["objective"].span, "state `objective residual`")
    for row in forms.rows:
        if row.loads:
            message = (
                f"`objective {objective}` needs the residual at points, and a `delta` has no value there"
            )
            raise refusal(message, row.span, f"state `objective ritz`, or {DEFAULT_INSTEAD}")
        if has_jumps(problem, *row.flux):
            message = f"`objective {objective}` cannot keep the flux continuous where a coefficient jumps"
            raise refusal(message, row.span, f"state `objective ritz`, or {DEFAULT_INSTEAD}")


def has_jumps(problem: Problem, *expressions: sp.Expr) -> bool:
    """Whether they switch between formulas from one place to another."""
    space = {coordinate.symbol for coordinate in problem.coordinates if coordinate.role == "space"}
    switches = [condition for choice in find(sp.Piecewise, *expressions) for _, condition in choice.args]
    return bool(symbols(*switches, *find(sp.sign, *expressions)) & space)


def check_fits(problem: Problem, forms: Forms, method: Method) -> None:
    network, sample, axes = method.network.arguments, method.sample, len(problem.coordinates)
    components = sum(len(field.components) for field in problem.fields)
    if network.get("depth", 2) > MOST_DEPTH:
        message = f"a network deeper than {MOST_DEPTH} takes too long to compile"
        raise refusal(message, problem.method["network"].span, "state a smaller `depth`")
    if network.get("depth") == 1:
        message = "`depth` counts the affine maps, so a network of depth 1 has no hidden layer"
        raise refusal(message, problem.method["network"].span, "state `depth = 2` for one hidden layer")
    streams = 1 + min(len(jets_in(*(row.residual for row in forms.rows))), 2 * axes)
    units = components * network["subnets"] * network.get("width", 1) * network.get("depth", 2)
    network_numbers = 32 * method.weights + 128 * streams * units
    if method.train.name == "newton":
        network_numbers += (
            8 * (method.weights if method.moves_inner else components * network["subnets"]) ** 2
        )
    if sample.name == "gauss":
        points = sample["order"] ** max(axes, 2)  # finding the nodes of one axis takes the square
    else:
        points = sample["interior"] + sample["boundary"]
    sample_numbers = points * (8 * axes + 8 + 200 * (method.objective.name == "holder"))
    for word, numbers, remedy in (
        ("network", network_numbers, "state fewer `subnets`, or a smaller `width` or `depth`"),
        ("sample", sample_numbers, "state fewer points; in many dimensions, use `sample sobol`"),
    ):
        if 8 * numbers > MOST_BYTES:
            span = problem.method.get(word, next(iter(problem.method.values()))).span
            raise refusal(
                f"this {word} is too large for memory: it needs over {MOST_BYTES >> 30} GiB", span, remedy
            )
