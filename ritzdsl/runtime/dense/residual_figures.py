"""What is reported after training on residuals, with or without the Hölder penalties."""

import jax
import jax.numpy as jnp

from ritzdsl.runtime.dense import holder
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.objectives import Terms, residual_terms
from ritzdsl.runtime.dense.penalties import Theory
from ritzdsl.runtime.dense.terms import quick_jit
from ritzdsl.runtime.dense.training import Figures, Training


@quick_jit
def _residuals(model: DenseNetwork, terms: Terms) -> dict[str, jax.Array]:
    scalars, found = terms.scalars(model), {}
    for name, group in (("interior", terms.interior), ("boundary", terms.boundary)):
        if squares := [(term.at.weights, jnp.sum(term.rows(model, scalars) ** 2, axis=1)) for term in group]:
            found[f"mean_square_{name}_residual"] = jnp.stack([w @ values for w, values in squares]).sum()
            found[f"largest_{name}_residual"] = jnp.sqrt(
                jnp.stack([values.max() for _, values in squares]).max()
            )
    return found


def residual_figures(training: Training) -> Figures:
    """On points that training never saw."""
    fresh = residual_terms(training.setting.sample.fresh(), training.setting.scales)
    found = {name: float(value) for name, value in _residuals(training.model, fresh).items()}
    return {
        "mean_square_residual": sum(x for name, x in found.items() if name.startswith("mean")),
        "largest_residual": max(x for name, x in found.items() if name.startswith("largest")),
        **found,
    }


def holder_figures(training: Training) -> Figures:
    theory, figures = Theory.of(training.setting.sample, training.model.frame), residual_figures(training)
    seminorms = quick_jit(lambda m, t: [one(m, t.scalars(m)) for one in t.seminorms])(
        training.model, training.terms
    )
    for name, one, value in zip(("interior", "boundary"), training.terms.seminorms, seminorms, strict=False):
        figures |= {f"{name}_penalty_weight": one.weight, f"{name}_seminorm_at_least": float(value)}
    for name, fails in (
        ("mean", holder.chance_mean_bound_fails),
        ("largest", holder.chance_largest_bound_fails),
    ):
        figures[f"probability_of_{name}_bound"] = holder.chance_all_hold(list(map(fails, theory.counts)))
    met = "the sample meets its conditions; it concerns global minimisers, in a class that can fit the sample"
    return figures | {
        "guarantee_conditions_hold": theory.obstacle is None,
        "guarantee": f"does not apply: {theory.obstacle}" if theory.obstacle else met,
    }
