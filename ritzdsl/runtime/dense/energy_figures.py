"""What is reported after training on an energy."""

from collections.abc import Callable

import numpy as np

from ritzdsl.runtime.dense.bound import EnergyNorm
from ritzdsl.runtime.dense.network import DenseNetwork
from ritzdsl.runtime.dense.newton import Newton
from ritzdsl.runtime.dense.objectives import Terms, energy_terms, residual_terms, total
from ritzdsl.runtime.dense.terms import quick_jit
from ritzdsl.runtime.dense.training import Figures, Training
from ritzdsl.runtime.devices import all_agree

_energy = quick_jit(total)

# The units of the network whose flux goes into the bound, by the number of axes.
_REFERENCE_UNITS = {1: 96, 2: 400}


def energy_figures(training: Training, gamma: float, in_paper_class: bool) -> Figures:
    """`in_paper_class`: one linear equation of order two with smooth coefficients, and natural conditions."""
    scales, model = training.setting.scales, training.model
    fresh_sample = training.setting.sample.fresh()
    fresh = energy_terms(fresh_sample, scales, gamma)

    def energies(network: DenseNetwork) -> list[float]:
        return [scales.energy_unit * float(_energy(network, terms)) for terms in (training.terms, fresh)]

    trained, true = energies(model)
    figures: Figures = {"energy": trained, "fresh_energy": true, "energy_gap": abs(true - trained)}

    def running() -> bool:
        return all_agree(training.run.remaining > 0)

    if not (in_paper_class and running() and (norm := EnergyNorm(fresh_sample)).is_coercive):
        return figures

    axes = len(model.frame.bounds)
    units = _REFERENCE_UNITS.get(axes, 600)
    waves = DenseNetwork.waves(model.frame, training.run.seed + 1, units)
    reference = _best_c(waves, residual_terms(fresh_sample.coarser(), scales), running)
    comparison = _best_c(model, fresh, running)
    if not running():
        return figures
    compared, compared_true = energies(comparison)
    figures |= {
        "approximation_stand_in": norm.distance(comparison, reference) ** 2,
        "optimisation_stand_in": trained - compared,
        "statistical_stand_in": max(abs(true - trained), abs(compared_true - compared)),
    }
    bound = min(norm.residual_bound(model), norm.distance(model, reference) + norm.residual_bound(reference))
    return figures | {
        "energy_norm_error_bound": bound if np.isfinite(bound) else "none: the domain is not star-shaped"
    }


def _best_c(model: DenseNetwork, terms: Terms, running: Callable[[], bool]) -> DenseNetwork:
    """The objective is a convex quadratic in c, so one step finds its minimiser."""
    return Newton(total, terms, inner=False, running=running).step(model)
