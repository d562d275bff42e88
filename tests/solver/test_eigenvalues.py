import numpy as np
import pytest
from scipy.special import jn_zeros

import ritzdsl
from ritzdsl.runtime.patches.eigen.krylov import arnoldi

LINE = "domain x in [0, pi]; field u"
DISK = "domain (x, y) in disk((0, 0), 1); field u"
DRUM = np.sort([zero**2 for n in range(3) for zero in jn_zeros(n, 2) for _ in range(1 + (n > 0))])

SPECTRA = {
    "repeated": (f"{DISK}; equation -lap(u) = E * u; on boundary: u = 0", DRUM[:6]),
    "on the boundary": (f"{DISK}; equation lap(u) = 0; on boundary: dn(u) = E * u", [0, 1, 1, 2]),
    "many": (f"{LINE}; equation -u_xx = E * u; on boundary: u = 0", np.arange(1, 26) ** 2),
    "falling": (f"{LINE}; equation u_xx = E * u; on boundary: u = 0", [-1, -4, -9]),
    "not symmetric": (f"{LINE}; equation -u_xx + 6 * u_x = E * u; on boundary: u = 0", [10, 13]),
    "far below": (f"{LINE}; equation -u_xx = E * u; on x = 0: u = 0; on rest: u_x = 200 * u", [-4e4]),
    "buckling": (f"{LINE}; equation u_xxxx + E * u_xx = 0; on boundary: u = 0, u_xx = 0", [1, 4]),
    "lowest at a short wave": (
        f"{LINE}; equation u_xxxx + 800 * u_xx = E * u; on boundary: u = 0, u_xx = 0",
        [n**4 - 800 * n**2 for n in (20, 19, 21)],
    ),
    "no least potential": (
        "domain r in [0, 90]; field u; equation -u_rr / 2 - u / r = E * u; on boundary: u = 0",
        [-1 / 2, -1 / 8, -1 / 18],
    ),
    "weighted, in SI units": (
        "domain x in [1e-9, 1e-9 * exp(1)]; field u; equation -3e-38 * u_xx = E * u * 1e-18 / x^2;"
        "on boundary: u = 0",
        3e-20 * (0.25 + (np.pi * np.arange(1, 4)) ** 2),
    ),
    "complex": (
        "domain x in [0, 2 * pi]; periodic x; field u: complex;"
        "equation -u_xx - 0.6j * u_x + 0.09 * u = E * u",
        [0.3**2, 0.7**2, 1.3**2],
    ),
    "with a pressure": (
        "domain (x, y) in disk((0, 0), 1); field u[2], p; equation -lap(u) + grad(p) = E * u;"
        "equation div(u) = 0; on boundary: u = 0; tolerance 1e-4",
        [jn_zeros(1, 1)[0] ** 2],
    ),
}


def solve(spec, count):
    return ritzdsl.solve(text=f"{spec}; eigenvalue E[{count}]".replace(";", "\n"))


@pytest.mark.parametrize("name", SPECTRA)
def test_the_lowest_eigenvalues_are_found_in_order(name):
    spec, expected = SPECTRA[name]
    solution = solve(spec, len(expected))
    assert solution.status == "converged"
    found = [solution.values[f"E[{k + 1}]"] for k in range(len(expected))]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-10 * np.abs(expected).max())


def test_modes_have_unit_norm_and_a_fixed_sign():
    solution = solve(f"{LINE}; equation -u_xx = E * u; on boundary: u = 0; report top = u(pi / 2)", 3)
    x = np.linspace(0, np.pi, 30)
    for k in (1, 2, 3):
        np.testing.assert_allclose(solution.mode(k)(x=x)["u"], np.sqrt(2 / np.pi) * np.sin(k * x), atol=1e-6)
    assert solution.values["top"] == pytest.approx(np.sqrt(2 / np.pi))


def test_the_modes_of_a_repeated_eigenvalue_are_orthonormal():
    solution = solve("domain x in [0, 1]; periodic x; field u; equation -u_xx = E * u", 5)
    modes = np.array([solution.mode(k)(x=np.arange(64) / 64)["u"] for k in range(1, 6)])
    np.testing.assert_allclose(modes @ modes.T / 64, np.eye(5), atol=1e-6)


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        (f"{LINE}; periodic x; equation -u_xx + u_x = E * u", "not real"),
        (f"{LINE}; equation u_xx = 0; on boundary: dn(u) = E * u", "fewer eigenvalues"),
    ],
)
def test_a_spectrum_that_is_not_as_asked_is_not_converged(spec, why):
    solution = solve(spec, 3)
    assert solution.status == "not_converged"
    assert why in solution.outcome.diagnosis.why


def test_arnoldi_puts_an_eigenvalue_under_the_shift_first():
    offsets = np.array([-7.0, 1, 2, 2, *np.arange(5, 200)])
    block = np.random.default_rng(0).normal(size=(4, len(offsets)))
    pairs = arnoldi(lambda z: z / offsets, block, np.ones(len(offsets)), True, lambda _: False)
    np.testing.assert_allclose(pairs.offsets, offsets[:4], rtol=1e-8)


STRING = "domain x in [0, pi]  field u  eigenvalue k[3]  on boundary: u = 0  equation -u_xx = "


def test_a_report_can_use_any_eigenvalue():
    solution = ritzdsl.solve(text=STRING + "k * u  report gap = k[3] - k[1]  report octave = sqrt(k[2] / k)")
    assert [solution.values[name] for name in ("gap", "octave")] == pytest.approx([8, 2], rel=1e-6)
    assert 0 < solution.outcome.values["gap"].error < 1e-5


@pytest.mark.parametrize(
    ("ending", "message"), [("k * u  report r = k[4]", r"eigenvalue k\[4\]"), ("k[2] * u", "are for reports")]
)
def test_a_later_eigenvalue_is_refused_where_it_has_no_value(ending, message):
    with pytest.raises(ritzdsl.RitzError, match=message):
        ritzdsl.compile(text=STRING + ending)
