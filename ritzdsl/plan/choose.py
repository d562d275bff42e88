"""The choices that follow from the forms and the stated method."""

from typing import Literal, cast

from ritzdsl.forms import Forms
from ritzdsl.forms.jets import columns, jets_in
from ritzdsl.forms.probe import HIGH_DIMENSION
from ritzdsl.plan.model import Decision, Objective, Plan
from ritzdsl.plan.stated import choose_method
from ritzdsl.problem.model import Choice, Problem

DEFAULT_TOLERANCE = 1e-6
Solver = Literal["default", "stated", "highdim"]


def make_plan(problem: Problem, forms: Forms, tolerance: float | None = None) -> Plan:
    """`tolerance` overrides the file's."""
    solver, method = _solver(problem, forms)
    objective = _objective(problem, forms, solver)
    tolerance, stopping = _tolerance(problem, tolerance)
    stated = [Decision(word, _written(choice), "stated") for word, choice in problem.method.items()]
    decisions = [method, objective, *(d for d in stated if d.what != "objective"), stopping]
    if solver == "stated":
        decisions += choose_method(problem, cast(Objective, objective.choice)).decisions
    decisions += _structure(problem, forms)
    return Plan(solver, cast(Objective, objective.choice), tolerance, problem.method, tuple(decisions))


def _written(choice: Choice) -> str:
    arguments = ", ".join(f"{name} = {value}" for name, value in choice.arguments.items())
    return f"{choice.name}({arguments})" if arguments else choice.name


def _fixes_method(problem: Problem) -> bool:
    method = problem.method
    train, objective = method.get("train"), method.get("objective")
    return bool(
        {"network", "sample"} & method.keys()
        or (train and (train.name != "newton" or {"eta", "zeta"} & train.arguments.keys()))
        or (objective and objective.name == "holder")
    )


def _can_be_swept(problem: Problem, forms: Forms) -> bool:
    """Whether each value of a few parameters poses a problem of its own, in few dimensions."""
    roles = [coordinate.role for coordinate in problem.coordinates]
    lines = [row.residual for row in forms.rows] + [row for c in forms.conditions for row in c.rows]
    is_coupled = any(roles[axis] == "parameter" for jet in jets_in(*lines) for axis in jet.axes)
    is_small = max(roles.count("space"), roles.count("parameter")) < HIGH_DIMENSION
    return is_small and not (is_coupled or problem.unknowns or problem.data or problem.eigenvalue)


def _solver(problem: Problem, forms: Forms) -> tuple[Solver, Decision]:
    if _fixes_method(problem):
        return "stated", Decision("model", "one fixed parallel network", "the file states a method")
    axes = sum(coordinate.role != "time" for coordinate in problem.coordinates)
    if axes >= HIGH_DIMENSION and _can_be_swept(problem, forms):
        reason = f"{axes} axes are too many to cover with patches, but those of space alone are not"
        return "default", Decision("model", "sub-networks on patches, times some in the parameters", reason)
    if axes >= HIGH_DIMENSION:
        reason = f"{axes} axes are too many to cover with patches"
        return "highdim", Decision(
            "model", "sub-networks over the whole domain, with trained inner weights", reason
        )
    reason = "no method is stated, and patches can be refined where the error is"
    return "default", Decision("model", "sub-networks on patches, grown until the tolerance is met", reason)


def _objective(problem: Problem, forms: Forms, solver: Solver) -> Decision:
    if stated := problem.method.get("objective"):
        return Decision("objective", stated.name, "stated")
    if forms.energy:
        reason = "the file states an energy" if problem.energy else "`train pgd` minimises the energy"
        return Decision("objective", "ritz", reason)
    if solver != "default":
        return Decision("objective", "residual", "it applies to any equation")
    return Decision(
        "objective", "galerkin", "it is the energy's first variation where there is one, and needs none"
    )


def _tolerance(problem: Problem, given: float | None) -> tuple[float | None, Decision]:
    if given is not None:
        return given, Decision("tolerance", f"{given:g}", "given for this run")
    if problem.tolerance is not None:
        return problem.tolerance, Decision("tolerance", f"{problem.tolerance:g}", "stated")
    if _fixes_method(problem) or "train" in problem.method:
        return None, Decision("tolerance", "none", "the file states a method and asks for no tolerance")
    return DEFAULT_TOLERANCE, Decision("tolerance", f"{DEFAULT_TOLERANCE:g}", "the default")


def _structure(problem: Problem, forms: Forms) -> list[Decision]:
    names, tested = columns(problem), [row.test for row in forms.rows]
    decisions = []
    if len(tested) > 1:
        pairs = ", ".join(f"line {row.span.line}: {names[row.test]}" for row in forms.rows)
        decisions.append(Decision("equations determine", pairs, "by time derivative, then by order in space"))
    if fitted := [name for component, name in enumerate(names) if component not in tested]:
        decisions.append(Decision("fitted to the data", ", ".join(fitted), "no equation determines it"))
    if forms.multipliers:
        decisions.append(
            Decision("multipliers", str(len(forms.multipliers)), "one for each constraint on the energy")
        )
    return decisions
