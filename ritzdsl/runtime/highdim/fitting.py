"""Steps that lower the misfit: Newton's for `c`, and damped Gauss-Newton for the inner weights."""

from dataclasses import dataclass, replace

import numpy as np

from ritzdsl.runtime.highdim.assembly import Assembly, Row, misfit, whitener
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.sampling import Batch

ROUND_OFF = 1e-14  # a misfit that no step can lower
MOST_STEPS = 50
PROGRESS = 0.8


@dataclass(frozen=True, eq=False)
class Fit:
    """A network with its rows on one sample."""

    model: SparseNetwork
    sample: list[Batch]
    rows: list[Row]
    whiten: np.ndarray | None = None  # of the normal equations of the last step for `c`

    @property
    def misfit(self) -> float:
        return misfit(self.rows)


def measured(assembly: Assembly, model: SparseNetwork, sample: list[Batch]) -> Fit:
    return Fit(model, sample, assembly.rows(model, sample))


def newton(assembly: Assembly, fit: Fit, steps: int = 30) -> Fit:
    """Solve for `c`, shortening steps that do not help. A linear problem takes one step."""
    for _ in range(steps):
        if not np.isfinite(fit.misfit):
            break
        gram, gradient = assembly.normal_equations(fit.rows, fit.model.blocks)
        whiten = whitener(gram)
        gain = whiten @ gradient
        promised = np.sqrt(max(0.0, fit.misfit**2 - gain @ gain))
        for length in 0.5 ** np.arange(1 if promised > 0.9 * fit.misfit else 8):
            trial = measured(assembly, fit.model.moved(-length * gain @ whiten), fit.sample)
            if trial.misfit < fit.misfit:
                break
        else:
            return replace(fit, whiten=whiten)
        fit = replace(trial, whiten=whiten)
        if fit.misfit <= max(1.02 * promised, ROUND_OFF):
            break
    return fit


def gauss_newton(assembly: Assembly, fit: Fit, enough: float, patience: int) -> Fit:
    """Train every weight by variable projection: `c` is solved for again after each inner step.

    It ends when `patience` steps have not lowered the misfit to `PROGRESS` times what it was.
    """
    if all(isinstance(block, Products) for block in fit.model.blocks):
        return fit
    is_inner = np.concatenate([np.arange(b.c.size + b.inner.size) >= b.c.size for b in fit.model.blocks])
    damping, history = 1e-3, [fit.misfit]
    while len(history) <= MOST_STEPS and max(enough, ROUND_OFF) < fit.misfit < np.inf:
        gram, gradient = assembly.normal_equations(fit.rows, fit.model.blocks, inner=True)
        for _ in range(6):
            whiten = whitener(gram, damping * is_inner)
            moved = balanced(fit.model.moved(-(whiten @ gradient) @ whiten, inner=True), fit.sample)
            trial = newton(assembly, measured(assembly, moved, fit.sample), steps=1)
            if trial.misfit < fit.misfit:
                break
            damping *= 20
        else:
            break
        fit, damping = trial, max(damping / 20, 1e-12)
        history.append(fit.misfit)
        if len(history) > patience and history[-1] > PROGRESS * history[-1 - patience]:
            break
        if history[-1] > 0.99 * history[-2] and damping < 1e-5:
            break
    return fit


def balanced(model: SparseNetwork, sample: list[Batch]) -> SparseNetwork:
    clouds = [batch.cloud for batch in sample]
    return model.with_blocks([b if isinstance(b, Products) else b.balanced(clouds) for b in model.blocks])
