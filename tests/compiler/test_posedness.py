"""Problems with no solution or with many are refused; unusual ones that are well posed are not."""

import pytest
from generated import LINE, SQUARE

from ritzdsl.compiler import analyse
from ritzdsl.errors import RitzError

POISSON = f"{SQUARE}field u\nequation -lap(u) = 1\n"
IN_TIME = f"{LINE}time t in [0, 1]\nfield u\n"
STOKES = f"{SQUARE}field u[2]\nfield p\nequation grad(p) = lap(u)\nequation div(u) = 0\n"
ELASTIC = f"{SQUARE}field u[2]\nlet s = sym(grad(u)) + div(u) * eye(2)\nequation div(s) = 0\n"
MODES = f"{LINE}field u\neigenvalue k\n"

REFUSED = {
    f"{POISSON}on x = 0 or x = 1 or y = 0: u = 0": "no condition on y = 1.*on rest:",
    f"{POISSON}on not (y = 1 and x < 0.01): u = 0": "no condition on y = 1",
    POISSON: "no condition on any of the boundary",
    "domain (x, y) in box([0, 1], [0, 1]) - disk((0.5, 0.5), 0.1)\nfield u\nequation lap(u) = 0\n"
    "on x = 0 or x = 1 or y = 0 or y = 1: u = x": "no condition on the boundary near",
    "domain x in [0, 1]^8\nfield u\nequation lap(u) = 1\non x[1] = 0: u = 0": r"no condition on x\[1\] = 1",
    f"{LINE}field u\nequation u_xx = 1\non x = 0: u = 0": "no condition on x = 1",
    f"{SQUARE}field u\nequation lap(lap(u)) = 1\non boundary: u = 0": "too few conditions",
    f"{ELASTIC}on x = 0: u[1] = 0\non rest: u = 0": r"too few conditions on x = 0.*u\[2\]",
    f"{IN_TIME}equation u_t + u_x = 0\non t = 0: u = x": "no condition on any",
    f"{IN_TIME}equation u_t + u_x = 0\non t = 0: u = x\non x = 1: u = 1": "no condition on x = 0",
    f"{POISSON}on boundary: u = 0\non y = 1: 2 * u = 1e-12": "u is both 0 .* along y = 1",
    f"{POISSON}on rest: u = 0\non y = 1: dn(u) = 0\non y = 1: -dn(u) = 1": "contradicts",
    f"{POISSON}on boundary: u = 0\non y = 1: dn(u) = 1": "two conditions on y = 1",
    f"{IN_TIME}equation u_t = u_xx\non boundary: u = 0": "no initial value of u",
    f"{IN_TIME}equation u_tt = u_xx\non boundary: u = 0\non t = 0: u = x": "no initial velocity u_t",
    f"{IN_TIME}equation u_t = u_xx\non boundary: u = 0\non t = 0: u = x, u_t = 0": "2 conditions in time",
    f"{IN_TIME}equation u_t = u_xx\non boundary: u = 0\non t = 0: u = x, u = 1": "both .* at the first time",
    "time t in [0, 1]\nfield a, b\nequation a_t = b\nequation b_t = a\non t = 0: a = 1": "initial value of b",
    f"{SQUARE}field u\nequation -lap(u) = x - 0.5\non boundary: dn(u) = 0": "level of u.*constraint",
    f"{STOKES}on boundary: u = 0": "level of p",
    f"{STOKES}on x = 0: u = (y * (1 - y), 0)\non rest: u = 0\nconstraint p(0, 0) = 0": "add up to 0.1667",
    f"{POISSON}on boundary: dn(u) = 0\nconstraint integral(u) = 0": "do not balance",
    f"{SQUARE}periodic x, y\nfield u\nequation -lap(u) = 1 + sin(2 * pi * x)\n"
    "constraint u(0, 0) = 0": "do not balance",
    f"{SQUARE}field u, v\nequation -lap(u) = v\non boundary: u = 0": "more field components than equations",
    f"{POISSON}equation u_x = 0\non boundary: u = 0": "more equations than field components",
    f"{POISSON}minimize integral(u^2)\non boundary: u = 0": "either equations or an energy",
    f"{LINE}field u\nunknown A = 1\nequation u_xx = A\non boundary: u = 0": "nothing determines A",
    f"{MODES}equation -u_xx = k * u + 1\non boundary: u = 0": "linear in the fields",
    f"{MODES}equation -u_xx = k * u\non boundary: u = 1": "linear in the fields",
    f"{MODES}equation -u_xx = k^2 * u\non boundary: u = 0": "must enter linearly",
}

ACCEPTED = {
    "a corner": f"{POISSON}on y = 1: u = 1\non rest: u = 0",
    "agreement": f"{POISSON}on boundary: u = sin(pi * y)\non y = 1: u = 0",
    "outflow": f"{IN_TIME}equation u_t + u_x = 0\non t = 0: u = x\non x = 0: u = 0",
    "an axis": "domain r in [0, 1], z in [0, 1]\naxisymmetric r\nfield u\nequation lap(u) = 1\n"
    "on r = 1 or z = 0 or z = 1: u = 0",
    "a singular end": f"{LINE}field u\nequation u_xx + u_x / x = 1\non x = 1: u = 0",
    "a degenerate end": f"{LINE}field u\nequation -diff(x * u_x, x) = 1\non x = 1: u = 0",
    "two degenerate ends": f"{LINE}field u\nequation -diff(sin(pi * x) * u_x, x) + u = x",
    "a terminal value": f"{IN_TIME}equation u_t + x^2 * u_xx = 0\non x = 1: u = 1\non t = 1: u = x",
    "both at one end": f"{LINE}field u\nequation u_xx = u\non x = 0: u = 1, u_x = 0",
    "constraints": f"{LINE}field u\nequation u_xx = u\nconstraint u(0.5) = 1\nconstraint integral(u) = 0",
    "marching in y": f"{SQUARE}field u\nequation u_y = u_xx\non x = 0 or x = 1 or y = 0: u = x",
    "a wave in y": f"{SQUARE}field u\nequation u_yy = u_xx\non x = 0 or x = 1: u = 0\n"
    "on y = 0: u = 0, u_y = x",
    "both ends of time": "time t in [0, 1]\nfield u\nequation u_tt = u\non t = 0: u = 0\non t = 1: u = 1",
    "a singular start": "time t in [0, 1]\nfield u\nequation t * u_t + u = t",
    "an outlet": f"{STOKES}on x = 1: p = 0, u[2] = 0\non rest: u = (y * (1 - y), 0)",
    "a through flow": f"{STOKES}on boundary: u = (sin(pi * y), 0)\nconstraint p(0, 0) = 0",
    "balance": f"{POISSON}on boundary: dn(u) = -1 / 4\nconstraint integral(u) = 0",
    "a narrow source in balance": f"{SQUARE}field u\n"
    "equation -lap(u) = 1e8 / pi * exp(-1e8 * ((x - 0.3)^2 + (y - 0.6)^2))\n"
    "on boundary: dn(u) = -1 / 4\nconstraint integral(u) = 0",
    "no flux but round-off": f"{SQUARE}field u\nlet w = cos(pi * x)\nequation lap(u) = lap(w)\n"
    "on boundary: dn(u) = dn(w)\nconstraint u(0, 0) = 1",
    "a spare condition": f"{LINE}field u\nunknown A = 1\nequation u_xx = A\non boundary: u = 0\n"
    "on x = 0: u_x = 1",
    "free modes": f"{MODES}equation -u_xx = k * u\non boundary: dn(u) = 0",
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.items(), ids=REFUSED.values())
def test_refused(text, cause):
    with pytest.raises(RitzError, match=cause) as caught:
        analyse(text)
    assert all(diagnostic.span and diagnostic.remedy for diagnostic in caught.value.diagnostics)


@pytest.mark.parametrize("text", ACCEPTED.values(), ids=ACCEPTED)
def test_accepted(text):
    assert analyse(text).forms.warnings == ()


def test_data_stand_in_for_conditions_and_are_questioned_where_nothing_is_open(tmp_path):
    (tmp_path / "d.csv").write_text("x,u\n0.25,1\n0.5,2\n")
    text = f'{LINE}field u\nequation u_xx = 1\ndata "d.csv"\n'
    assert not analyse(text, folder=tmp_path).warnings
    assert "nothing is left" in analyse(f"{text}on boundary: u = 0", folder=tmp_path).warnings[0].message
