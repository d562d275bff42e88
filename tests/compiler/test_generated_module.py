"""The generated source: repeatable, clean, safe, and faithful to the expressions."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from generated import LINE, SQUARE, Known, evaluated, system_of

from ritzdsl.codegen.layout import WIDTH, wrap
from ritzdsl.compiler import analyse, generate
from ritzdsl.problem.numeric import evaluate

BUSY = """
let hole = disk((0.5, 0.5), 0.1)
domain (x, y) in box([0, 1], [0, 1]) - hole
field u[2]
field I
let l = 3
let k = if inside(disk((0.2, 0.2), 0.1)) or sin(3 * x) > 2 * y + 0.5 then 5 + sqrt(x) else 1
let e = sym(grad(u))
let s = k * (tr(e) * eye(2) + 2 * e) - I * eye(2)
equation -div(s) = (0, -l * exp(-x * y))
equation -div(k * grad(I)) + integral(I) = max(I, 0, x)
on hole: dot(s, normal) = 0, I = 1
on rest: u = 0, dn(I) = 0
report top = maximum(norm(u)) / mean(I on hole)
"""


def held(expression, domain=LINE):
    return f"{domain}field u\nequation -lap(u) = 0\non boundary: u = {expression}\n"


def test_two_compiles_are_identical_whatever_the_hash_seed():
    script = "import sys; from ritzdsl.compiler import *;"
    script += "print(generate(analyse(sys.argv[1])), 'jax' in sys.modules)"
    runs = [
        subprocess.run(
            [sys.executable, "-c", script, BUSY],
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
        ).stdout
        for seed in ("1", "2")
    ]
    assert runs[0] == runs[1] == f"{generate(analyse(BUSY))} False\n"


def test_modules_pass_ruff(tmp_path):
    cube = held("sum(x[i]^2 for i in 1..20)", "domain x in [0, 1]^20\n")
    for count, text in enumerate([BUSY, cube, held("x") + "train pgd", held("x") + "objective holder"]):
        (tmp_path / f"case{count}.py").write_text(generate(analyse(text)), encoding="utf-8")
    root = Path(__file__).parents[2]
    for settings in (["--isolated", "--select", "E4,E7,E9,F"], ["--config", "pyproject.toml"]):
        command = [sys.executable, "-m", "ruff", "check", "--no-cache", *settings, tmp_path]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_names_and_comments_never_become_code():
    text = (
        "domain SYSTEM in [0, 1]\nfield conclude\nlet jnp = 2\nlet lambda = 3\nlet ﬁ = 5\nlet fi = 7\n"
        "let residual = 1\n"
        "equation -diff(conclude, SYSTEM, 2) = jnp * lambda * sin(SYSTEM) + ﬁ - fi * residual"
        '  # """\\ \x0c import os\n'
        "on boundary: conclude = 0\nreport __import__ = conclude(0.5)"
    )
    source = generate(analyse(text, '"""; import os #.ritz'))
    assert "import os" not in source
    system = system_of(text)
    value = evaluated(system, system.equations[0].residual, Known(system, lambda x: [0]), np.array([[0.5]]))
    assert value.item() == pytest.approx(-(6 * np.sin(0.5) - 2), rel=1e-15)
    assert list(system.reports) == ["__import__"]


def random_expression(random, depth):
    if depth == 0:
        return str(random.choice(["x", "y", "a", "b", "2", "0.1", "(1 / 3)", "1e-7", "pi", "123456789012"]))
    form = random.choice(
        [
            "({} + {})",
            "({} - {})",
            "({} * {})",
            "({} / (1 + ({})^2))",
            "(-({})^2)",
            "((2 + sin({}))^(cos({})))",
        ]
        + [
            "(1 + ({})^2)^(-1 / 3)",
            "atan({})",
            "sech(tanh({}))",
            "erfc(atan({}))",
            "abs({})",
            "min({}, {}, 1)",
        ]
        + ["(if {} < y + 0.3 and not a > 5 then {} else {})", "sqrt(1 + ({})^2)", "atan2({}, 2)"]
    )
    return str(form).format(*(random_expression(random, depth - 1) for _ in range(3)))


@pytest.mark.parametrize("seed", range(20))
def test_printing_keeps_the_value(seed):
    random = np.random.default_rng(seed)
    text = f"{held('0', SQUARE)}let a = 0.7\nlet b = x - 2 * a * y\nexact u = {random_expression(random, 4)}"
    problem, system, points = analyse(text).problem, system_of(text), random.random((30, 2))
    given = {
        coordinate.symbol: column for coordinate, column in zip(problem.coordinates, points.T, strict=True)
    }
    expected = np.broadcast_to(evaluate(problem.exact[0], {**problem.constants, **given}), 30)
    assert evaluated(system, system.exact[0], None, points)[0] == pytest.approx(expected, rel=1e-9, abs=1e-14)


def test_a_branch_that_is_not_taken_leaves_the_gradient_finite():
    system = system_of(
        f"{LINE}field u\nequation -u_xx = if u > 0 then sqrt(u) + log(u) else u\non boundary: u = 1"
    )
    with jax.enable_x64(True):
        slopes = [float(jax.grad(system.equations[0].residual)(u, 0.0)) for u in (-1.0, 0.0, 4.0)]
    assert slopes == [-1, -1, -0.5]


def test_the_module_does_not_grow_with_the_dimension():
    def size(d):
        text = (
            f"domain x in [0, 1]^{d}\nfield u\nlet s = sum(x[i] * x[i + 1] for i in 1..{d - 1})\n"
            f"equation -lap(u) + dot(grad(u), grad(u)) = sin(s) + prod(cos(i * x[i]) for i in 1..{d})\n"
            "on boundary: dn(u) + u = dot(x, normal)"
        )
        return len(generate(analyse(text)))

    assert size(60) <= size(10) + 20


def test_a_long_series_is_one_array_expression():
    text = held("0") + "exact u = sum(sin((2 * k - 1) * pi * x) / (2 * k - 1)^3 for k in 1..100)"
    system, odd = system_of(text), np.arange(1, 200, 2)
    assert generate(analyse(text)).count("jnp.sin") <= 2
    value = evaluated(system, system.exact[0], None, np.array([[0.3]])).item()
    assert value == pytest.approx(np.sum(np.sin(odd * np.pi * 0.3) / odd**3), rel=1e-14)


def test_tables_are_read_from_beside_the_module(tmp_path):
    (tmp_path / "k.csv").write_text("T,k\n0,1\n1,3\n3,4\n")
    system = system_of(
        f'{LINE}field u\nlet k = table("k.csv")\nequation -diff(k(u) * u_x, x) = 0\non boundary: u = x',
        tmp_path,
    )
    known, points = Known(system, lambda x: [8 * x - 2]), np.array([[0.0], [0.3125], [0.5], [1.0]])
    assert evaluated(system, system.equations[0].flux, known, points).tolist() == [[8, 16, 28, 32]]
    assert evaluated(system, system.equations[0].residual, known, points).tolist() == [[0, -128, -32, 0]]


def test_a_constant_may_read_a_table(tmp_path):
    (tmp_path / "k.csv").write_text("T,k\n0,1\n1,3\n")
    system = system_of(held("c") + 'let k = table("k.csv")\nlet c = k(0.25)', tmp_path)
    assert system.conditions[0].residual(0.0) == -1.5


@pytest.mark.parametrize(
    "line",
    [
        "    return " + " + ".join(f"f(a{k}, b) * (c - {k})" for k in range(30)),
        "x = g(" + ", ".join(f'h("a, (b", [{k}, {k}], (q,))' for k in range(30)) + ")",
        "y = (" + "long_name * " * 20 + "z,)",
    ],
)
def test_wrapping_keeps_the_meaning(line):
    wrapped = wrap(line)
    assert max(map(len, wrapped.splitlines())) <= WIDTH
    prefix = "def f():\n" if line.startswith(" ") else ""
    assert ast.dump(ast.parse(prefix + wrapped)) == ast.dump(ast.parse(prefix + line))
