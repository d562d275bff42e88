"""Ways of typing a spec that all mean the same."""

import math
import unicodedata

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from specs import POISSON, blamed, errors_of, values

from ritzdsl.errors import RitzError
from ritzdsl.problem import read_problem
from ritzdsl.syntax import parse, read_source
from ritzdsl.syntax.words import STATEMENT_FORMS

PLAIN = """domain x in [0, 2], y in [0, 1]
field u
let k = 0.15
equation -k * lap(u) = x^2 * sin(pi * y)
on y = 0 and x <= 1: dn(u) = 0
on rest: u = x
"""
PROBLEM = read_problem(POISSON)


def meaning(text):
    problem = read_problem(text)
    conditions = [(condition.where, condition.rows) for condition in problem.conditions]
    return problem.equations[0].rows, conditions, problem.constants, problem.domain


@pytest.mark.parametrize(
    "changes",
    [
        {"\n": "\r\n", "domain": "\ufeffdomain"},
        {"\n": "\r"},
        {"\n": " "},
        {" ": "\n\n\t"},
        {" ": "\u00a0", ",": ",\u2009"},
        {"\n": '  # "let" k = [9 \\\n'},
        {"-": "−", "*": "·", "pi": "π", "<=": "≤", "^2": "²"},
        {"-": "–", "*": "×", "0.15": "1.5 ⋅ 10⁻¹"},
        {"0.15": "15E−2", "^": "**", "y = 0": "y == 0."},
        {"0.15": ".15", "domain": "DOMAIN", "and": "And", "sin": "Sin", "pi": "PI", "rest": "REST"},
        {"domain x in [0, 2], y in [0, 1]": "domain (x, y) in [0, 2] × [0, 1]"},
        {"domain x in [0, 2], y in [0, 1]": "domain x in [0, 2] domain y in [0, 1]"},
    ],
)
def test_a_way_of_typing_keeps_the_meaning(changes):
    text = PLAIN
    for old, new in changes.items():
        text = text.replace(old, new)
    assert meaning(text) == meaning(PLAIN)


def test_statements_may_come_in_any_order():
    first, *others = PLAIN.splitlines()
    assert meaning("\n".join([*others[2:], *others[:2], first])) == meaning(PLAIN)


def test_names_are_in_any_script_and_compared_in_nfc():
    spelt_apart = unicodedata.normalize("NFD", "côté")
    problem = read_problem(POISSON + f"let côté = 2\nlet ताप = {spelt_apart} + 1\nlet 温度 = 2 * ताप")
    assert values(problem, "温度", 0, 0) == [6]


def test_a_declared_name_hides_a_built_in_and_case_tells_names_apart():
    problem = read_problem(POISSON + "let E = 1, I = 2, lambda = 3, e = 4, sin = 5, T = 6, t = 7, π = 3")
    assert values(problem, "(E, I, lambda, e, sin, T, t, π, Sin(0))", 0, 0) == [1, 2, 3, 4, 5, 6, 7, 3, 0]


def test_numbers_are_exact():
    assert read_problem(POISSON + "let a = 0.1 + 1/2").constants.popitem()[1] == sp.Rational(3, 5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-1", 0.5),
        ("-3²", -9),
        ("1 - 2 - 3", -4),
        ("8 / 2 / 2 * 3", 6),
        ("2 * -x", -0.5),
        ("if 0 < x < 0.2 then 1 else 2 + 1", 3),
        ("if not x > 1 and x > 2 or x = 0.25 then 1 else 2", 1),
        ("sum(i for i in 1..4)", 10),
        ("prod(i + j for i in 1..2 for j in 1..i)", 24),
        ("(1 + 1e-10)^(10^10)", math.exp(1 - 5e-11)),
    ],
)
def test_grouping(text, expected):
    assert values(PROBLEM, text, 0.25, 0.5) == pytest.approx([expected], rel=1e-14)


def _combined(inner):
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{}({})".format, st.sampled_from(["", "-", "sin", "abs", "tanh"]), inner),
        st.builds("({})**2 / (3 + y)".format, inner),
    )


@given(st.recursive(st.sampled_from(["x", "y", "2", "0.3", "pi"]), _combined, max_leaves=8))
def test_an_expression_has_the_value_that_python_gives_it(text):
    expected = eval(text, {**vars(math), "x": 0.25, "y": 0.5})
    assert values(PROBLEM, text, 0.25, 0.5) == pytest.approx([expected], abs=1e-9)


def test_a_string_keeps_its_pasted_signs_and_has_no_escapes():
    (statement,) = parse("data “run–1 #2\\new.csv”")
    assert statement.items[0].text == "run–1 #2\\new.csv"


def test_the_form_that_messages_show_for_each_statement_parses():
    assert [parse(form)[0].word for form in STATEMENT_FORMS.values()] == list(STATEMENT_FORMS)


def test_positions_are_those_of_the_text_as_typed():
    assert (
        blamed(errors_of("\ufeff" + POISSON.replace("\n", "\r\n") + "let a = if x ≤ 1 then −π·oops else 0"))
        == "oops"
    )


def test_another_encoding_is_harmless_in_a_comment_and_refused_elsewhere(tmp_path):
    path = tmp_path / "a.ritz"
    path.write_bytes((PLAIN + "# in °C").encode("cp1252"))
    assert meaning(read_source(path)) == meaning(PLAIN)
    for content in ((PLAIN + "let é = 1").encode("cp1252"), PLAIN.encode("utf-16")):
        path.write_bytes(content)
        with pytest.raises(RitzError, match="UTF-8"):
            read_problem(read_source(path))
