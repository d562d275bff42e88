import dataclasses
import math

import equinox as eqx
import jax
import numpy as np
import pytest

import ritzdsl
from ritzdsl.runtime.dense import holder
from ritzdsl.runtime.dense.network import Frame
from ritzdsl.runtime.dense.newton import Newton
from ritzdsl.runtime.dense.penalties import Theory
from ritzdsl.runtime.dense.sample import Sample
from ritzdsl.runtime.dense.seminorm import Quotients, pairs_at_every_scale

SQUARE = "domain x in [0, 1], y in [0, 1]"
POISSON = "\nfield u\nequation -lap(u) = 1\non boundary: u = 0\nobjective holder\n"
HEAT = """
domain x in [0, 1]
time t in [0, 1]
field u
equation u_t = u_xx
on boundary: u = 0
on t = 0: u = x
"""


def theory_of(system, interior, boundary, kind="uniform"):
    return Theory.of(
        Sample(system, 0, kind, interior, boundary), Frame.plain(system.bounds, system.dimension)
    )


@pytest.mark.parametrize(
    ("counts", "constant", "lipschitz", "half"),
    [
        ([1024, 128], 2412.74316, [3.10849498e-4, 1.24339799e-3], [6.21698996e-4, 1.24339799e-3]),
        ([4096, 4096], 4825.48632, [7.77123746e-5, 1.94280936e-5], [2.19803788e-4, 1.09901894e-4]),
        ([64, 16384], 4344.46406, [6.90533966e-4, 5.39479661e-6], [6.90533966e-4, 6.10351562e-5]),
    ],
)
def test_the_weights_on_the_unit_square(generated, counts, constant, lipschitz, half):
    theory = theory_of(generated(SQUARE + POISSON).SYSTEM, *counts)
    assert theory.counts == counts
    np.testing.assert_allclose(
        [(one.lower, one.upper) for one in theory.sets], [(1 / 4, math.pi), (1 / 8, 1)]
    )
    assert holder.covering_constant(theory.sets, counts) == pytest.approx(constant, rel=1e-8)
    assert holder.penalty_factors(theory.sets, counts, 1) == pytest.approx(lipschitz, rel=1e-8)
    assert holder.penalty_factors(theory.sets, counts, 0.5) == pytest.approx(half, rel=1e-8)


def test_the_unit_interval_has_one_penalty(generated):
    module = generated(
        f"domain x in [0, 1]{POISSON}".replace("holder", "holder(lambda_r = 3)")
        + "sample uniform(interior = 400)"
    )
    (seminorm,) = module.discretise().terms.seminorms
    assert seminorm.weight == pytest.approx(3 * 400**-1.5)


def test_the_probabilities():
    assert holder.chance_mean_bound_fails(256) == pytest.approx(1.06848085e-6, rel=1e-8)
    assert holder.chance_largest_bound_fails(4096) == pytest.approx(0.0214696082, rel=1e-8)
    assert holder.chance_largest_bound_fails(681) < 1 < holder.chance_largest_bound_fails(680)
    assert holder.chance_all_hold([1.5, 1.5]) == 0
    assert holder.chance_all_hold([0.5, 0.1]) == pytest.approx(0.45)


@pytest.mark.parametrize(
    ("domain", "boundary", "kind", "obstacle"),
    [
        ("domain x in [0, 1]^3", 5184, "uniform", None),
        ("domain x in [0, 1]^3", 5183, "uniform", "it needs 5184 boundary points"),
        ("domain x in [0, 1]^5", 5184, "uniform", "it needs 1.6e+07 boundary points"),
        ("domain (x, y) in disk((0, 0), 2)", 100, "uniform", None),
        (
            "domain (x, y) in ellipse((0, 0), (1, 2))",
            100,
            "uniform",
            "the constants of this shape are estimates",
        ),
        (SQUARE, 100, "sobol", "the points are not independent"),
    ],
)
def test_when_the_guarantee_applies(generated, domain, boundary, kind, obstacle):
    assert theory_of(generated(domain + POISSON).SYSTEM, 256, boundary, kind).obstacle == obstacle


def test_with_time_the_boundary_is_the_sides_and_the_first_face_and_samples_nest(generated):
    system = generated(HEAT + "objective holder").SYSTEM
    theory = theory_of(system, 100, 90)
    assert (theory.sets[1].lower, theory.counts) == (pytest.approx(1 / 6), [100, 90])
    small, large = Sample(system, 3, "uniform", 100, 90), Sample(system, 3, "uniform", 400, 3000)
    assert len(large.faces["first"]) == pytest.approx(1000, abs=100)
    for few, many in [
        (small.interior, large.interior),
        *zip(small.faces.values(), large.faces.values(), strict=True),
    ]:
        np.testing.assert_array_equal(few.points, many.points[: len(few)])


@pytest.mark.parametrize(
    ("function", "axes", "alpha", "seminorm", "least"),
    [
        (lambda x: np.sqrt(x[:, 0]), 1, 0.5, 1, 0.97),
        (lambda x: np.sin(40 * x[:, 0]), 1, 1, 40, 0.999),
        (lambda x: 3 * x[:, 0], 1, 0.25, 3, 0.85),
        (lambda x: np.sin(3 * x[:, 0] + 4 * x[:, 1]), 2, 1, 5, 0.999),
    ],
)
def test_the_seminorm_of_known_functions_is_approached_from_below(function, axes, alpha, seminorm, least):
    points = np.random.default_rng(0).random((4096, axes))
    quotients = Quotients.of(None, points, np.zeros(len(points)), alpha)
    found = np.abs(np.diff(function(points)[quotients.pairs])[:, 0] * quotients.factors).max()
    assert least * seminorm <= found <= seminorm


def test_the_pairs_grow_about_linearly():
    few, many = (len(pairs_at_every_scale(np.random.default_rng(0).random((n, 2)))) for n in (1024, 16384))
    assert many < 1.3 * 16 * few


def test_the_penalty_sees_the_operator_without_its_data_and_stops_at_edges(generated):
    module = generated(f"""{SQUARE}
        field u
        equation -lap(u) + u = 9 * sin(9 * x)
        on boundary: dn(u) = 5 * x
        objective holder
        network pnn(subnets = 2, width = 2, depth = 2)
        sample uniform(interior = 200, boundary = 200)""")
    setting = module.discretise()
    terms = setting.terms
    assert jax.jit(lambda m: [one(m, terms.scalars(m)) for one in terms.seminorms])(setting.model) == [0, 0]
    (part,) = terms.seminorms[1].parts
    normals = part.operator.at.normals[part.pairs]
    np.testing.assert_array_equal(normals[:, 0], normals[:, 1])


def test_newton_reaches_the_minimum_of_the_penalised_objective(generated):
    """It is convex in c, so no other c may do better."""
    module = generated(
        f"domain x in [0, 1]{POISSON}sample uniform(interior = 24)".replace("= 1\n", "= 20 * sin(5 * x)\n")
    )
    setting = module.discretise()
    terms, objective = setting.terms, jax.jit(module.objective)
    model = Newton(module.objective, terms, inner=False).step(setting.model)
    plain = Newton(module.objective, dataclasses.replace(terms, seminorms=()), inner=False).step(
        setting.model
    )
    best, c = objective(model, terms), np.asarray(model.c)
    assert best < 0.9 * objective(plain, terms)
    random = np.random.default_rng(0)
    for other in [np.asarray(plain.c), 0 * c, 2 * c, *(c + random.normal(size=c.shape) for _ in range(20))]:
        for share in (0.01, 0.1):
            nearby = eqx.tree_at(lambda m: m.c, model, c + share * (other - c))
            assert objective(nearby, terms) > best * (1 - 1e-3)


def test_a_holder_solve_reports_its_figures():
    outcome = ritzdsl.solve(
        text="""
        time t in [0, 3]
        field u
        equation u_t + u = cos(t)
        on t = 0: u = 1/2
        exact u = (sin(t) + cos(t)) / 2
        objective holder(alpha = 1)
        sample uniform(interior = 2000)
        """
    ).outcome
    assert outcome.status == "finished"
    assert 1e-7 < outcome.true_errors["u"] < 1e-2, "the exact solution pays the penalty too"
    assert 0.9 < outcome.details["interior_seminorm_at_least"] < 1, "that of the exact solution is 1"
    assert outcome.details["largest_residual"] ** 2 > outcome.details["mean_square_residual"] > 0
    assert outcome.details["guarantee_conditions_hold"] is True
    assert outcome.details["probability_of_largest_bound"] == 1 - holder.chance_largest_bound_fails(2000)
