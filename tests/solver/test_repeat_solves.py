"""A solve that changes only constants reuses the machine code of an earlier one, and none of its numbers."""

import pytest

import ritzdsl
from ritzdsl.runtime.kernel import _machine_code

ROD = """
domain x in [0, 1]
field u
let k = 2
let q = 3
let source = table("source.csv")
equation -k * u_xx = q + source(x)
on boundary: u = 0
report middle = u(0.5)
"""


def middle(folder, level, text=ROD, **constants):
    (folder / "source.csv").write_text(f"x,f\n0,{level}\n1,{level}\n")
    return ritzdsl.solve(text=text, folder=folder, set=constants).values["middle"]


def test_changed_constants_and_tables_compile_nothing(tmp_path):
    assert middle(tmp_path, 1) == pytest.approx(4 / 16)
    compiled = _machine_code.cache_info().misses
    assert middle(tmp_path, 1, k=5, q=-7.5) == pytest.approx(-6.5 / 40)
    assert middle(tmp_path, 9) == pytest.approx(12 / 16)
    assert _machine_code.cache_info().misses == compiled


def test_a_changed_formula_is_compiled_again(tmp_path):
    answers = [middle(tmp_path, 0, ROD.replace("= q +", f"= q * x^{power} +")) for power in (2, 3)]
    assert answers == pytest.approx([1.5 * (0.5 - 0.5**4) / 12, 1.5 * (0.5 - 0.5**5) / 20])
