"""Each refusal points at its cause, and says what to write."""

import pytest
from specs import HEAT, POISSON, SQUARE, VECTOR, blamed, errors_of, with_part, with_source

from ritzdsl.problem import read_problem

TAIL = "\nfield u\nequation u = 1"
DISK = "domain (x, y) in disk((0, 0), 1)\nfield u\nequation lap(u) = 0\n"


def doubling(first, step):
    return POISSON + f"let a0{first}\n" + "".join(f"let a{n + 1}{step.format(f'a{n}')}\n" for n in range(60))


IN_A_SOURCE = [
    ("2x", "2x", "`2 * x`"),
    ("0,25", "0,25", "`0.25`"),
    ("sin(x", "(", "never closed"),
    ("x)", ")", "closes no bracket"),
    ("(x]", "]", "does not match"),
    ("1 +", "+", "a value"),
    ("1;", ";", "remove it"),
    ("u''", "''", "`u_x`"),
    ("x₁", "₁", "write `1`"),
    ("1 + if x < 1 then 1 else 2", "if", "needs brackets"),
    ("if x < 1 then 2", "2", "`else`"),
    ("2 * time", "time", "reserved"),
    ("sqr(x)", "sqr", "`sqrt`"),
    ("ln(x)", "ln", "`log`"),
    ("X", "X", "did you mean `x`"),
    ("e^x", "e", "`exp(x)`"),
    ("xy", "xy", "`x * y`"),
    ("uxx", "uxx", "`u_xx`"),
    ("u_t", "u_t", "`time t in"),
    ("sin", "sin", "`sin(x)`"),
    ("sin^2(x)", "sin^2(x)", "`sin(x)^2`"),
    ("sin(x, y)", "sin(x, y)", "takes 1 argument"),
    ("2(1 + x)", "2(1 + x)", "`2 * (1 + x)`"),
    ("u(1 - u)", "u(1 - u)", "`u * (1 - u)`"),
    ("u(1 - x, y)", "u(1 - x, y)", "fixed point"),
    ("Delta(u)", "Delta(u)", "`lap(u)`"),
    ("delta(x - 2)", "delta(x - 2)", "outside the domain"),
    ("delta(x - y)", "delta(x - y)", "one coordinate"),
    ("(x, y)[0]", "(x, y)[0]", "counted from 1"),
    ("(x, y)[3]", "(x, y)[3]", "no component 3"),
    ("(1, 2)", "-lap(u) = (1, 2)", "a scalar and the right side a vector"),
    ("[1, 2]", "[1, 2]", "round brackets"),
    ("x = 1", "x = 1", "two `=`"),
    ("1j", "-lap(u) = 1j", "`: complex`"),
    ("dot(normal, grad(u))", "normal", "only on the boundary"),
    ("mean(u)", "mean", "for reports"),
    ("u(x = 0)", "-lap(u) = u(x = 0)", "`periodic`"),
    ("diff(u^2, u)", "diff(u^2, u)", "along a coordinate"),
    ("if boundary then 1 else 0", "boundary", "its own `on`"),
    ("1 / (2 * (1 - 1))", "(1 - 1)", "division by zero"),
    ("sqrt(-1)", "sqrt(-1)", "`1j`"),
    ("(-8)^(1/3)", "(-8)^(1/3)", "not a real number"),
    ("1 + log(x - 0.5)", "log(x - 0.5)", "`x - 1/2` is negative"),
    ("u * sqrt(1.99 - x^2 - y^2)", "sqrt(1.99 - x^2 - y^2)", "not real"),
    ("exp(1000 * x)", "exp(1000 * x)", "infinite"),
    ("1e400", "1e400", "too large"),
    ("1e-400", "1e-400", "too small"),
    ("9^9^9", "9^9^9", "too large"),
    ("1e200 * x * 1e200", "1e200 * x * 1e200", "float64"),
    ("u_xxxxxxxxx", "u_xxxxxxxxx", "at most 8"),
    ("lap(lap(lap(lap(lap(u)))))", "lap(lap(lap(lap(lap(u)))))", "at most 8"),
    ("sum(x for i in 1..10^9)", "for i in 1..10^9", "too many terms"),
    ("sum(x for i in 1..999 for j in 1..9999)", "sum(x for i in 1..999 for j in 1..9999)", "too large"),
]
IN_A_REPORT = [
    ("u", "u", "`u(x = 1, y = 1)`"),
    ("u(2, 0)", "u(2, 0)", "x = 2 is outside"),
    ("u(0.5)", "u(0.5)", "depends on `x` and `y`"),
    ("max(u)", "max(u)", "`maximum(...)`"),
    ("integral(dn(u))", "integral(dn(u))", "on boundary"),
    ("integral(u on x = 3)", "integral(u on x = 3)", "selects no part"),
    ("mean(u in disk((5, 5), 1))", "mean(u in disk((5, 5), 1))", "outside the domain"),
]
IN_A_PART = [
    ("x = 2", "`x` runs from 0 to 1"),
    ("x = 0.5", "selects no part"),
    ("x = 0 or y = 2", "`y = 2`"),
    ("x = 0 and y = 0", "`constraint`"),
    ("u = 0", "depends on a field"),
    ('"inlet"', "no boundary group"),
    ("x", "a condition is needed"),
]
IN_A_STATEMENT = [
    (POISSON, "equaton u = 1", "equaton", "`equation`"),
    (POISSON, "k = 3", "k", "`let k = ...`"),
    (POISSON, "let data = 3", "data", "reserved"),
    (POISSON, "on x = 0 u = 1", "u", "`:` is missing"),
    (POISSON, "let x = 3", "x", "declared twice"),
    (POISSON, "let u_x = 3", "u_x", "reads as a derivative"),
    (POISSON, "let a = b, b = c, c = a", "a", "`a`, `b` and `c` are defined through each other"),
    (POISSON, "let a = sum(2j for j in 1..3)", "2j", "`2 * j`"),
    (POISSON, "let a = 0.1, b = 0.3, c = 1 / (3 * a - b)", "(3 * a - b)", "a = 0.1, b = 0.3"),
    (POISSON, "let w = x, a = w(0.5)", "w(0.5)", "`w(x = ...)`"),
    (POISSON, "field p", "p", "in no equation"),
    (POISSON, "unknown k = 1", "k = 1", "in no equation"),
    (POISSON, "on rest: u = 1", "rest", "selects nothing"),
    (POISSON, "on x = 0: u(0, 0) = 1", "u(0, 0) = 1", "`constraint`"),
    (POISSON, "on x = 0: u = 1 / x", "x", "division by zero"),
    (POISSON, "constraint u = 0", "u = 0", "one number"),
    (POISSON, "minimize u^2", "u^2", "`integral"),
    (POISSON, "guess x = 1", "x", "for a field"),
    (POISSON, "exact u = u", "u", "depends on a field"),
    (POISSON, "tolerance 0", "0", "relative error"),
    (POISSON, "train pgd train adam", "train adam", "stated twice"),
    (POISSON, "train sgd", "sgd", "`pgd`"),
    (POISSON, "network pnn(layers = 4)", "layers", "`depth`"),
    (POISSON, "network pnn(width = 2.5)", "2.5", "a whole number"),
    (POISSON, "network pnn(activation = relu)", "relu", "`tanh`"),
    (POISSON, "objective holder(alpha = 2)", "2", "above 0 and at most 1"),
    (POISSON, 'data "absent.csv"', '"absent.csv"', "does not exist"),
    (POISSON, "periodic x, y", "boundary", "no boundary"),
    (VECTOR, "equation lap(u) = u_y", "u_y", "`u[2]`"),
    (VECTOR, "equation lap(u) = u * u", "u * u", "`dot(a, b)`"),
    (HEAT, "on t = 1: u = 0", "t = 1", "first or the last"),
    (HEAT, "on x = 0 and t > 1: u = 0", "x = 0 and t > 1", "`if`"),
    (HEAT, "report a = integral(u)", "integral(u)", "`integral(u)(t = 2)`"),
    (DISK, "report a = u(0.9, 0.9)", "u(0.9, 0.9)", "outside the domain"),
    (
        DISK,
        "on boundary: u = if x^2 + y^2 < 1 then 1 else 0",
        "u = if x^2 + y^2 < 1 then 1 else 0",
        "rounding",
    ),
    (DISK, "periodic x", "periodic x", "only a box"),
    (DISK, "axisymmetric x", "axisymmetric x", "goes down to -1"),
    ("", "", "", "states no problem"),
    ("", "domain x in [1, -1]" + TAIL, "[1, -1]", "ends before it starts"),
    ("", "domain x in [0, 1], y in [0, x]" + TAIL, "x", "cannot depend on `x`"),
    ("", "domain x in [0, 1]^1001" + TAIL, "[0, 1]^1001", "at most 1,000"),
    ("", "domain (x, y) in [0, 1]^3" + TAIL, "(x, y) in [0, 1]^3", "3 dimensions"),
    ("", "domain x in [0, 1] - [-1, 2]" + TAIL, "x in [0, 1] - [-1, 2]", "empty"),
    ("", "time t in [0, 1]\nfield u\nequation lap(u) = 1", "lap(u)", "no `domain`"),
]
CASES = [
    *((with_source(source), place, words) for source, place, words in IN_A_SOURCE),
    *((POISSON + f"report a = {report}", place, words) for report, place, words in IN_A_REPORT),
    *((with_part(part), part, words) for part, words in IN_A_PART),
    *((head + line, place, words) for head, line, place, words in IN_A_STATEMENT),
]


@pytest.mark.parametrize(("text", "place", "words"), CASES, ids=[place for _, place, _ in CASES])
def test_refusal(text, place, words):
    error = errors_of(text)
    assert len(error.diagnostics) == 1
    assert blamed(error) == place
    assert words in str(error)


OVERSIZED = {
    "1 MB": POISSON + "#" * 1_000_000,
    "more than 200": with_source("(" * 201 + "1" + ")" * 201),
    "nested too deeply": with_source("-" * 5000 + "1"),
    "1,000,000 nodes": doubling(" = x", " = sin({0}) + cos({0})"),
    "grows too large": doubling("(s) = s", "(s) = {0}(s + 1) + {0}(2 * s)"),
    "condition is too large": doubling(" = x < y", " = ({0} or x > 0) and ({0} or y > 0)"),
    "10,000 shapes": doubling(" = [0, 1]", " = {0} + {0}"),
}


@pytest.mark.parametrize("words", OVERSIZED)
def test_oversized_input(words):
    (diagnostic,) = errors_of(OVERSIZED[words]).diagnostics
    assert words in diagnostic.message


def test_the_deepest_brackets_that_are_allowed_are_read():
    assert read_problem(with_source("sin(" * 200 + "x" + ")" * 200)).equations


def test_every_syntax_error_shows_in_one_run():
    error = errors_of(SQUARE + "equation -lap(u)\nlet a = (1\nlet fine = 1\nlet b = 2 $\nlet c = 2x")
    assert [d.span.line for d in error.diagnostics] == [3, 4, 6, 7]


def test_independent_errors_show_in_one_run_and_their_consequences_do_not():
    lines = ["let a = 1 / 0", "let b = a + nope + nope", "report c = b", "on x = 5: u = 1", "tolerance 2"]
    assert [d.span.line for d in errors_of(POISSON + "\n".join(lines)).diagnostics] == [5, 6, 8, 9]


@pytest.mark.parametrize(
    "text",
    [
        with_source("log(x) + 1 / sqrt(y)"),
        with_source("if x > 0.5 then u * sqrt(x - 0.5) else 0"),
        with_source("log(u) + 1 / (1 + exp(1e4 * (x - 0.5)))"),
        with_source("sum(if i = 2 then 0 else 1 / (i - 2) for i in 1..3)"),
        with_source("if 1 > 2 then sqrt(-1 - x) else 0"),
        POISSON + "let j = 1j, k = 2, k_x = 3\nreport mean = mean(u), u_x = u_x(0, 0)",
        VECTOR + "let u_x = u[1]\nequation lap(u) = (u_x, 0)",
        DISK + "on boundary: u = sqrt(1 - x^2 - y^2) + (if x > 0 then 1 else 0)\nreport a = u(0.6, 0.8)",
    ],
)
def test_what_only_looks_wrong_is_read_without_a_warning(text):
    assert read_problem(text).warnings == ()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (VECTOR + "equation lap(u) = dot(u, grad(u))", "`dot(grad(u), u)`"),
        ("domain r in [1, 2]\nfield u\nequation lap(u) = 0", "`axisymmetric r`"),
    ],
)
def test_a_likely_slip_gets_a_warning(text, words):
    (warning,) = read_problem(text).warnings
    assert warning.severity == "warning" and words in warning.remedy
