"""Every example solves, and agrees with a closed form, a conservation law or another method."""

from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, optimize, special

import ritzdsl

EXAMPLES = Path(__file__).parents[2] / "examples"


def heat_crossing_the_plate(solution):
    x = np.linspace(0, 0.3, 401)
    return integrate.simpson(solution.evaluate("-k * T_y", x=x, y=0.16), x=x)


def wall_temperature():
    def imbalance(outside):
        conducted = integrate.quad(lambda T: 0.8 + T / 2000, outside, 1400)[0] / 0.2
        return conducted - 0.9 * 5.670374e-8 * (outside**4 - 300**4)

    return optimize.brentq(imbalance, 300, 1400)


def pellet_centre():
    roots = special.jn_zeros(0, 20)
    ends = np.sum(2 / (roots**3 * special.j1(roots) * np.cosh(roots * 0.006 / 0.005)))
    return 600 + 1e8 * 0.005**2 * (1 / 4 - ends)


def rayleigh_array():
    share, contrast = np.pi * 0.4**2 / 4, 7 / 9
    return 1 + 2 * share / (1 / contrast - share - 0.305827 * contrast * share**4)


def scattered_wave():
    total = 0
    for n in range(-25, 26):
        kinds = [(special.jv, special.jvp), (special.yv, special.yvp)]
        rows = [[slope(n, 2.4), 6 * slope(n, 12) - (6j - 1 / 4) * value(n, 12)] for value, slope in kinds]
        weights = np.linalg.solve(np.transpose(rows), [-(1j**n) * special.jvp(n, 2.4), 0])
        total += weights @ [value(n, 6) for value, _ in kinds]
    return abs(total)


def cole_hopf_slope(nu=0.02, t=0.5):
    s = np.linspace(-2, 2, 8001)
    weight = np.exp(-np.cos(np.pi * s) / (2 * np.pi * nu) - s**2 / (4 * nu * t))
    return (1 - (s**2 @ weight) / weight.sum() / (2 * nu * t)) / t


def fitted_rates():
    days, counts = np.loadtxt(EXAMPLES / "epidemic_counts.csv", delimiter=",", skiprows=1).T

    def infected(days, beta, gamma):
        def rates(_, y):
            return [-beta * y[0] * y[1] / 1000, beta * y[0] * y[1] / 1000 - gamma * y[1]]

        return integrate.solve_ivp(rates, (0, 30), [995, 5], "DOP853", days, rtol=1e-11, atol=1e-11).y[1]

    return dict(
        zip(["beta", "gamma"], optimize.curve_fit(infected, days, counts, [0.6, 0.2])[0], strict=True)
    )


def put_price():
    d1 = (0.05 + 0.25**2 / 2) / 0.25
    return 100 * np.exp(-0.05) * special.ndtr(0.25 - d1) - 100 * special.ndtr(-d1)


def harmonic_film_area():
    return integrate.quad(lambda r: 2 * np.pi * r * np.sqrt(1 + 0.36 * r**4), 0, 1)[0]


def drum_modes():
    squares = [special.jn_zeros(n, k)[-1] ** 2 for n, k in [(0, 1), (1, 1), (1, 1), (2, 1), (2, 1), (0, 2)]]
    return {f"lambda[{number}]": square for number, square in enumerate(squares, 1)}


# For each example: its values, given the solution, and the relative error allowed.
VALUES = {
    "clamped_plate": (lambda _: {"centre": 1 / (24 / 1.5**4 + 16 / 1.5**2 + 24)}, 1e-5),
    "cooling_fin": (lambda _: {"tip": 1 / np.cosh(2)}, 1e-5),
    "creeping_flow": (lambda _: {"flow": 2 / 3}, 1e-3),
    "dielectric_rod": (lambda _: {"capacitance": rayleigh_array()}, 1e-4),
    "drifting_dye": (lambda _: {"left": np.pi**2}, 1e-4),
    "driven_cavity": (lambda _: {"spin": -8 / 15}, 1e-3),
    "drum": (lambda _: drum_modes(), 1e-6),
    "epidemic": (lambda _: fitted_rates(), 1e-5),
    "fuel_pellet": (lambda _: {"hottest": pellet_centre()}, 1e-5),
    "heated_ball": (lambda _: {"centre": 3}, 1e-4),
    "heated_plate": (lambda solution: {"heat": heat_crossing_the_plate(solution)}, 1e-4),
    "option_price": (lambda _: {"price": put_price()}, 1e-3),
    "pendulum": (lambda _: {"energy": -9.81 * np.cos(3)}, 1e-5),
    "plate_with_hole": (lambda _: {"carried": 0.04}, 1e-3),
    "quantum_well": (lambda _: {f"E[{n}]": n - 0.5 for n in range(1, 5)}, 1e-6),
    "radiating_wall": (lambda _: {"outside": wall_temperature()}, 1e-6),
    "soap_film": (lambda _: {"area": harmonic_film_area()}, 1e-4),  # its slopes are small
    "sound_scattering": (lambda _: {"behind": scattered_wave()}, 1e-3),
    "string": (lambda _: {"middle": -1}, 1e-4),
    "torsion": (lambda _: {"rigidity": 4 * 0.2140758}, 1e-4),  # the L-shape's well-known energy
    "viscous_shock": (lambda _: {"slope": cole_hopf_slope()}, 1e-3),
    "wave_packet": (lambda _: {"position": -1.5}, 1e-3),
}
STATED_METHODS = {"deep_ritz": 1e-2, "holder": 2e-2}  # the true error allowed


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.ritz")))
def test_an_example_is_solved_and_right(name):
    solution = ritzdsl.solve(EXAMPLES / f"{name}.ritz")
    true_errors = solution.outcome.true_errors
    assert solution.status == ("finished" if name in STATED_METHODS else "converged")
    assert true_errors or name in VALUES, "nothing checks this example"
    assert max(true_errors.values(), default=0) < STATED_METHODS.get(name, solution.program.tolerance)
    if name in VALUES:
        reference, within = VALUES[name]
        wanted = reference(solution)
        assert {key: solution.values[key] for key in wanted} == pytest.approx(wanted, rel=within)
