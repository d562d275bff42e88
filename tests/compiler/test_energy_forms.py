"""The first variation of the energy is the residual, whichever of the two the file states."""

import numpy as np
import pytest
import sympy as sp
from generated import LINE, SQUARE, Known, evaluated, system_of

from ritzdsl.compiler import analyse
from ritzdsl.errors import RitzError
from ritzdsl.forms import describe

ELASTIC = "field u[2]\nlet e = sym(grad(u))\nlet s = 2 * tr(e) * eye(2) + 3 * e\n"


def energy(system, known, scalars):
    total = 0.0
    for term in system.energy:
        rule = system.domain.boundary_quadrature(16) if term.on else system.domain.quadrature(16)
        rule = rule[term.on.selects(system.domain, rule.points, rule.normals)] if term.on else rule
        total += rule.weights @ evaluated(system, term.density, known, rule.points, rule.normals, scalars)[0]
    return total


def variations(system, bump, scalars=()):
    """The energy's derivative along `bump`; the residual's integral against it; and the conditions'."""

    def field(step):
        return Known(
            system,
            lambda *x: [
                1 + sp.sin(c + 1 + sum((k + 1) * a for k, a in enumerate(x))) / 3 + step * (c + 1) * bump(*x)
                for c in range(system.component_count)
            ],
        )

    step, rule, edge = 1e-5, system.domain.quadrature(16), system.domain.boundary_quadrature(16)
    slope = (energy(system, field(step), scalars) - energy(system, field(-step), scalars)) / (2 * step)
    test = Known(system, lambda *x: [(c + 1) * bump(*x) for c in range(system.component_count)])
    inside = 0.0
    for equation in system.equations:
        residual = evaluated(system, equation.residual, field(0), rule.points, scalars=scalars)
        inside += rule.weights @ (residual.T * test.derivatives(rule.points, [()])[:, 0, equation.tests]).sum(
            axis=1
        )
    outside = 0.0
    for condition in (condition for condition in system.conditions if condition.natural):
        part = edge[condition.where.selects(system.domain, edge.points, edge.normals)]
        rows = evaluated(system, condition.residual, field(0), part.points, part.normals, scalars)
        outside += part.weights @ (rows.T * test.derivatives(part.points, [()])[:, 0]).sum(axis=1)
    return slope, inside, outside


def random_problem(seed):
    pick = np.random.default_rng(seed).choice
    flux = pick(
        [
            "(1 + x * y) * grad(u)",
            "dot(((2, x), (x, 3)), grad(u))",
            "grad(u) / sqrt(1 + dot(grad(u), grad(u)))",
            "(0.1 + dot(grad(u), grad(u)))^0.75 * grad(u)",
            "exp(y) * grad(u) + (x, y^2)",
        ]
    )
    source = pick(["u^3 - x", "sinh(u) * y", "u * log(u)", "exp(-1 / u^2)", "u / (1 + u^2)", "abs(u) * u"])
    robin = pick(["2 * u - y", "u^4 - 1", "0", "exp(x * u)"])
    return (
        f"{SQUARE}field u\nlet q = {flux}\n"
        f"equation {pick(['-div(q) + ({0}) = 0', 'div(q) = {0}']).format(source)}\n"
        f"on x = 0: u = y\non rest: dot(q, normal) + {robin} = 0\nobjective ritz"
    )


@pytest.mark.parametrize(
    "text",
    [
        *map(random_problem, range(10)),
        f"{SQUARE}{ELASTIC}equation div(s) = (0, 1)\non x = 0: u = 0\n"
        "on rest: dot(s, normal) = (y, 0)\nobjective ritz",
        f"{LINE}field u\nequation -diff((1 + u^2) * u_x, x) + u * u_x^2 = 1\non x = 0: u = 0\n"
        "on x = 1: (1 + u^2) * u_x = 2\nobjective ritz",
        "domain r in [0, 1], z in [0, 1]\naxisymmetric r\nfield u\nequation -lap(u) + u = z\n"
        "on boundary: dn(u) = r\nobjective ritz",
        f"{SQUARE}field u\n"
        "minimize integral(sqrt(1 + dot(grad(u), grad(u))) + x * u) + integral(u^2 on y = 1)"
        " - integral(y * u on x = 1 or y = 1)\non x = 0: u = 0",
        f"{SQUARE}{ELASTIC}minimize integral(inner(s, e) / 2) - integral(u[2] on x = 1)\non x = 0: u = 0",
        f"{LINE}field u\nminimize integral(u_x^2 + u^4) - 3 * u(1)\non x = 0: u = 0",
    ],
)
def test_first_variation_is_the_residual_and_the_natural_conditions(text):
    slope, inside, outside = variations(system_of(text), lambda *x: x[0] * sp.cos(x[-1]))
    assert slope == pytest.approx(inside + outside, rel=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        f"{SQUARE}field u\nequation lap((1 + x) * lap(u)) - lap(u) = 1\non boundary: u = 0, dn(u) = 0\n"
        "objective ritz",
        f"{SQUARE}field u\nequation -lap(lap(u)) = u\non boundary: u = 0, lap(u) = 1\nobjective ritz",
        f"{SQUARE}field u\nequation lap(lap(u)) = 1\non x = 0 or x = 1: u = 0, u_xx = 0\n"
        "on rest: u = 0, u_yy = 0\nobjective ritz",
        f"{SQUARE}field u\nminimize integral(inner(hess(u), hess(u)) - u)\non boundary: u = 0",
        f"{SQUARE}field u\nequation -(1 + x) * lap(u) = 1\non boundary: u = 0\nobjective ritz",
        f"{SQUARE}field u, v\nequation lap(u) = v\nequation -lap(v) + u = 1\n"
        "on boundary: u = 0, v = 0\nobjective ritz",
    ],
)
def test_first_variation_inside(text):
    slope, inside, _ = variations(system_of(text), lambda x, y: (x * (1 - x) * y * (1 - y)) ** 2 * 100)
    assert slope == pytest.approx(inside, rel=1e-6)


def lines(text, heading):
    analysis = analyse(text)
    return [line.split("    ")[0] for line in dict(describe(analysis.problem, analysis.forms))[heading]]


def test_a_condition_written_without_the_conductivity_gets_it_in_the_energy():
    text = f"{SQUARE}field T\nlet k = 5\nequation div(k * grad(T)) = 0\non x = 0: T = 0\non rest: dn(T) = 2"
    assert lines(text, "Energy")[1] == "integral(-2*T*k on its part)"


def test_end_loads_of_a_beam_are_boundary_terms():
    text = f"{LINE}field w\nequation w_xxxx = 0\non x = 0: w = 0, w_x = 0\non x = 1: w_xx = 2, w_xxx = 3"
    assert lines(text, "Energy") == [
        "integral(w_xx^2/2)",
        "integral(-2*normal[1]*w_x on its part)",
        "integral(3*w on its part)",
    ]


def test_a_point_value_in_an_energy_is_a_load():
    system = system_of(f"{LINE}field w\nminimize integral(w_x^2 / 2) - 3 * w(0.25)\non boundary: w = 0")
    assert [(load.at, load.strength()) for load in system.loads] == [(((0, 0.25),), -3)]
    assert system.domain.breaks == ((0, 0.25),)


def test_the_forms_are_shown_in_the_language_of_the_spec():
    text = f"{LINE}field u\nlet k = 1 + x\nequation -k * u_xx = if x < 0.35 then abs(u) else 0\n"
    text += "on boundary: u = 293.15"
    assert lines(text, "Conditions") == ["u - 293.15 = 0"]
    assert "(if x < 0.35 then abs(u) else 0)" in lines(text, "Residual")[0]
    assert lines(text, "Flux") == ["u: (u_x)"]


def test_a_roller_leaves_the_tangential_traction_natural():
    system = system_of(
        f"domain (x, y) in disk((0, 0), 1) & box([-2, 0.5], [-2, 2])\n"
        f"{ELASTIC}minimize integral(inner(s, e) / 2 - u[2])\n"
        "on x = 0.5: u = 0\non rest: dot(u, normal) = 0"
    )
    (natural,) = (condition for condition in system.conditions if condition.natural)
    point, normal = np.array([[0.0, 1.0]]), np.array([[0.0, 1.0]])
    assert evaluated(
        system, natural.residual, Known(system, lambda x, y: [x, y]), point, normal
    ).tolist() == [[0]]
    assert (
        abs(evaluated(system, natural.residual, Known(system, lambda x, y: [y, 0]), point, normal).item())
        == 1.5
    )


def test_a_constraint_on_an_energy_brings_a_hidden_multiplier():
    system = system_of(
        f"{LINE}field u\nminimize integral(u_x^2)\non x = 0: u = 0\nconstraint integral(u^2) = 1"
    )
    assert [unknown.shown for unknown in system.unknowns] == [False]
    slope, inside, outside = variations(system, lambda x: x, scalars=[0.7, 0.0])
    assert slope == pytest.approx(inside + outside, rel=1e-7)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{SQUARE}field u\nequation -lap(u) + y * u_x = 1\non boundary: u = 0", r"convection term `u_x\*y`"),
        (f"{SQUARE}field u\nequation -div((1 + u^2) * grad(u)) = 1\non boundary: u = 0", "not symmetric"),
        (f"{SQUARE}field u\nequation u_xx - u_yy = 1\non boundary: u = 0", "not elliptic"),
        (f"{SQUARE}field u\nequation -lap(u) + u = 1\non boundary: dn(u) + u_x / 2 = 0", "own flux"),
        (
            f"{LINE}time t in [0, 1]\nfield u\nequation u_t = u_xx\non boundary: u = 0\non t = 0: u = x",
            "in time",
        ),
        (f"{LINE}field u\nminimize integral(u_x^2) + integral(u)^2\non x = 0: u = 1", "sum of integrals"),
    ],
)
def test_no_energy_is_refused_with_the_reason(text, reason):
    analyse(text)
    with pytest.raises(RitzError, match=reason):
        analyse(f"{text}\nobjective ritz")


def test_the_energy_is_emitted_only_for_a_method_that_uses_it():
    text = f"{LINE}field u\nequation -u_xx = 1\non boundary: u = 0\n"
    plans = {method: analyse(text + method) for method in ("", "objective ritz", "train pgd", "train adam")}
    assert [(a.plan.objective, bool(a.forms.energy), a.plan.tolerance) for a in plans.values()] == [
        ("galerkin", False, 1e-6),
        ("ritz", True, 1e-6),
        ("ritz", True, None),
        ("residual", False, None),
    ]
