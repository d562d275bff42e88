"""What operators, functions and values at points stand for."""

import cmath

import numpy as np
import pytest
import sympy as sp
from specs import HEAT, POISSON, SQUARE, VECTOR, residuals, values, with_source

from ritzdsl.errors import RitzError
from ritzdsl.problem import read_expression, read_problem
from ritzdsl.problem.atoms import Diff, Jet
from ritzdsl.problem.calculus import partial_derivative

PLANE = read_problem(POISSON + "let v = (x^2 * y, y^3), A = ((1, 2), (3, x))")
SPACE = read_problem("domain (x, y, z) in [0, 1]^3\nfield u\nequation u = 0")
REVOLVED = "domain r in [0, 1], z in [0, 1]\naxisymmetric r\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("grad(v)", [12, 4, 0, 27]),
        ("div(v)", [39]),
        ("lap(v)", [6, 18]),
        ("curl(v)", [-4]),
        ("curl(x * y^2)", [12, -9]),
        ("hess(x^2 * y)", [6, 4, 4, 0]),
        ("div(outer(v, (1, 0)))", [12, 0]),
        ("dot(grad(v), (1, 10))", [52, 270]),
        ("diff(v[1], x, 2, y)", [2]),
        ("dot(A, inv(A))", [1, 0, 0, 1]),
        ("(det(A), tr(A), A[2, 1], A[1][2], inner(A, eye(2)))", [-4, 3, 3, 2, 3]),
        ("sym(A) - transpose(A) + 0", [0, -0.5, 0.5, 0]),
        ("(cross((1, 2), (x, y)), norm((x + 1, 4)), sum((x, y)))", [-1, 5, 5]),
        ("grad(max(x, y, 1) + 10 * min(x^2, 5) + abs(1 - y))", [40, 2]),
        ("if x > y then v else 0", [0, 0]),
        ("v(x = 1)[1] + (x * y)(y = x)", [7]),
        ("(atan2(0, -x), atan2(y, 0), log10(50 * x))", [np.pi, np.pi / 2, 2]),
    ],
)
def test_operators_in_the_plane(text, expected):
    assert values(PLANE, text, 2, 3) == pytest.approx(expected)


def test_curl_and_cross_are_right_handed():
    assert values(SPACE, "curl(cross((1, 2, 3), (x, y, z)))", 0.1, 0.2, 0.3) == [2, 4, 6]
    assert values(SPACE, "cross((1, 0, 0), (0, 1, 0))", 0, 0, 0) == [0, 0, 1]


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"])
def test_complex_functions_and_their_derivatives(name):
    function, z = getattr(cmath, name), -0.3 + 0.7j
    assert complex(*values(PLANE, f"{name}(x + 1j * y)", z.real, z.imag)) == pytest.approx(function(z))
    slope = (function(z + 1e-6) - function(z - 1e-6)) / 2e-6
    assert complex(*values(PLANE, f"diff({name}(x + 1j * y), x)", z.real, z.imag)) == pytest.approx(slope)


@pytest.mark.parametrize(
    "text", ["{z}**3 / {z}**-2", "{z}**0.3", "{z}**11", "2**{z}", "{z}**{z}", "1j * abs({z})"]
)
def test_complex_powers(text):
    found = values(PLANE, text.format(z="(x + 1j * y)"), -0.3, 0.7)
    assert complex(*found) == pytest.approx(eval(text.format(z="(-0.3 + 0.7j)")))


def test_a_complex_field_is_split_into_real_rows():
    problem = read_problem(
        "domain x in [0, 1]\ntime t in [0, 1]\nfield h: complex\n"
        "equation 1j * h_t + h_xx + abs(h)^2 * h = 0\nexact h = 2 * exp(1j * (x + 3 * t))"
    )
    assert problem.fields[0].columns == ("re(h)", "im(h)")
    assert residuals(problem, problem.equations[0].rows, 0.3, 0.4) == pytest.approx([0, 0], abs=1e-13)


def test_axisymmetric_operators_are_those_of_the_body_of_revolution():
    in_space = "let r = sqrt(x^2 + y^2)\nlet v = (x * r * z^2, y * r * z^2, r^4 * z)\n"
    elastic = "let s = 3 * tr(grad(v)) * eye({}) + 2 * sym(grad(v))\nfield u\nequation u = 0"
    whole = read_problem("domain (x, y, z) in [0, 1]^3\n" + in_space + elastic.format(3))
    section = read_problem(REVOLVED + "let v = (r^2 * z^2, r^4 * z)\n" + elastic.format(2))
    for text in ("div(s)", "lap(v)", "dot(s, v)", "dot(grad(v), v)"):
        assert values(section, text, 0.3, 0.7) == pytest.approx(values(whole, text, 0.3, 0, 0.7)[::2])
    for text in ("div(v)", "lap(v[{last}])", "inner(s, grad(v))"):
        expected = values(whole, text.format(last=3), 0.3, 0, 0.7)
        assert values(section, text.format(last=2), 0.3, 0.7) == pytest.approx(expected)
    for text, in_whole in (("curl(v)", "curl(v)[2]"), ("curl(curl(v))[2]", "curl(curl(v))[3]")):
        assert values(section, text, 0.3, 0.7) == pytest.approx(values(whole, in_whole, 0.3, 0, 0.7))


def test_a_divergence_keeps_its_flux():
    problem = read_problem(SQUARE + "equation div((1 + x) * grad(u)) = lap(x^3)")
    x = problem.coordinates[0].symbol
    flux = [Diff((1 + x) * Jet(0, [axis]), axis) for axis in (0, 1)]
    assert problem.equations[0].rows == (sum(flux) - 6 * x,)


def test_a_source_that_is_the_divergence_of_a_jump_keeps_it():
    problem = read_problem(with_source("div((if x < 0.5 then 1 else 0, 0))"))
    assert problem.equations[0].rows[0].has(Diff)


def test_in_one_dimension_a_gradient_passes_for_a_scalar():
    problem = read_problem(
        "domain x in [0, 1]\nfield u\nequation div(u * grad(u)) + grad(u) = 1\nexact u = x^2"
    )
    assert residuals(problem, problem.equations[0].rows, 2) == [24 + 4 - 1]


def test_a_partial_derivative_stays_real():
    u, x = Jet(0), PLANE.coordinates[0].symbol
    assert not partial_derivative(sp.Abs(u / x) + sp.sign(u), u).has(sp.re, sp.im, sp.DiracDelta)


def test_numbers_stay_named_unless_they_change_the_structure():
    problem = read_problem(SQUARE + "let k = 2, p = 1, off = k - 2\nequation k * u^p + off * u_xx = 1")
    k = next(iter(problem.constants))
    assert problem.equations[0].rows == (k * Jet(0) - 1,)


def test_a_field_of_some_coordinates_is_constant_along_the_others():
    problem = read_problem(SQUARE + "field q(x)\nequation u = q_x + q_y\nreport a = q(0.25)")
    assert problem.equations[0].rows == (Jet(0) - Jet(1, [0]),)
    assert problem.functionals[0].at[0] == 0.25


def test_functions_take_arguments_by_place_or_name_and_hide_outer_names():
    problem = read_problem(POISSON + "let f(x, w) = x * w_y")
    assert values(problem, "f(3, y^2) + f(w = y, x = 10)", 1, 2) == [22]


def test_a_value_is_a_functional_at_a_point_of_space_whose_jets_fix_the_time():
    problem = read_problem(
        HEAT + "let q = -u_x\nreport a = u_x(0.5, 1), b = q(x = 0.5, t = 1), c = u(t = 2)(x = 1)"
    )
    slope, last = Jet(0, [0], [(1, 1.0)]), Jet(0, [], [(1, 2.0)])
    found = {(f.kind, f.integrand, f.at) for f in problem.functionals}
    assert found == {("value", slope, (0.5,)), ("value", -slope, (0.5,)), ("value", last, (1.0,))}


def test_an_integral_can_be_fixed_and_differentiated_in_time():
    problem = read_problem(HEAT + "let E = integral(t * u)\nreport rate = diff(E, t)(t = 2)")
    (functional,) = problem.functionals
    assert functional.integrand == Jet(0, [], [(1, 2.0)]) + 2 * Jet(0, [1], [(1, 2.0)])


def test_functionals_are_shared_ordered_and_dropped_when_unused():
    problem = read_problem(
        POISSON + "let idle = maximum(u)\nreport a = integral((u - mean(u))^2), b = mean(u) + a"
    )
    assert [f.kind for f in problem.functionals] == ["mean", "integral"]
    assert problem.reports[1].expression == sum(f.symbol for f in problem.functionals)


def test_reports_and_expressions_are_split_into_columns():
    problem = read_problem(VECTOR + "equation lap(u) = 0\nreport a = u(0, 0), b = 1j * u[1](0, 0)")
    assert [report.name for report in problem.reports] == ["a[1]", "a[2]", "re(b)", "im(b)"]
    assert read_expression(problem, "grad(u)", "g")["g[1,2]"] == Jet(0, [1])


@pytest.mark.parametrize("text", ["", "u +", "v * v", "w", "integral(u)", "normal", "u(0, 0)"])
def test_a_bad_expression_is_blamed_on_its_own_text(text):
    with pytest.raises(RitzError) as caught:
        read_expression(PLANE, text)
    assert (caught.value.file, caught.value.text) == ("--expr", text)


def test_a_delta_is_scaled_to_its_coordinate():
    problem = read_problem(with_source("delta(1 - 2 * x)"))
    load = problem.equations[0].rows[0] + Jet(0, [0, 0]) + Jet(0, [1, 1])
    assert load == -sp.DiracDelta(problem.coordinates[0].symbol - sp.S.Half) / 2


def test_the_method_holds_only_what_is_stated():
    problem = read_problem(POISSON + "let n = 4\nnetwork PNN(Subnets = n^2, activation = sin)\ntrain pgd")
    assert problem.method["network"].arguments == {"subnets": 16, "activation": "sin"}
    assert (problem.method["train"].name, problem.method["train"].arguments) == ("pgd", {})


def test_set_changes_a_number_and_all_that_is_made_from_it():
    text = "let L = 1, half = L / 2\ndomain x in [0, half]\nfield u\nequation u = half"
    assert read_problem(text, overrides={"L": "2 * pi"}).coordinates[0].high == np.pi


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("K", "1", "did you mean `k`"),
        ("w", "1", "depends on `x`"),
        ("u", "1", "`field`"),
        ("k", "x", "not declared"),
    ],
)
def test_set_is_only_for_numbers(name, text, words):
    with pytest.raises(RitzError, match=words):
        read_problem(POISSON + "let k = 1, w = x", overrides={name: text})
