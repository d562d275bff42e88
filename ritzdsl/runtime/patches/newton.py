"""Newton's method for the outer weights: damped, accelerated, and with pseudo-time where that fails."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ritzdsl.runtime.patches import assembly
from ritzdsl.runtime.patches.assembly import Term
from ritzdsl.runtime.patches.discrete import Discrete, Linearised
from ritzdsl.runtime.patches.fronts import Factors
from ritzdsl.runtime.patches.operator import State
from ritzdsl.runtime.patches.scales import Moments, Scales, weighting

ROOTED = 1e-3  # a last step under this is rounding, or a kink in the data; the estimate includes it
MAX_STEPS = 40
MAX_PSEUDO_STEPS = 60
Correction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Root:
    z: np.ndarray
    error: float  # the relative size of the next correction
    linearised: Linearised
    factors: Factors


def accelerate(
    correct: Correction,
    z: np.ndarray,
    step: np.ndarray,
    weights: np.ndarray,
    accuracy: float,
    patience: int = 25,
) -> tuple[np.ndarray, float]:
    """Iterate `z += correct(z)`, with Anderson's mixing, while quick. Gives z and its next step."""
    targets: list[np.ndarray] = []
    steps: list[np.ndarray] = []
    sizes = [float(np.linalg.norm(step * weights))]
    best = z, sizes[0]
    while best[1] > accuracy and len(sizes) <= patience:
        targets, steps = [*targets[-7:], z + step], [*steps[-7:], (step * weights).ravel()]
        z = targets[-1]
        if len(steps) > 1:
            mix = np.linalg.lstsq(np.diff(steps, axis=0).T, steps[-1], rcond=1e-10)[0]
            z = z - np.tensordot(mix, np.diff(targets, axis=0), 1)
        step = correct(z)
        sizes.append(float(np.linalg.norm(step * weights)))
        if not np.isfinite(sizes[-1]):
            break
        if sizes[-1] < best[1]:
            best = z, sizes[-1]
        if sizes[-1] > 4 * sizes[-2] or (len(sizes) > 3 and sizes[-1] > 0.2 * sizes[-4]):
            break
    return (z + step, sizes[-1]) if sizes[-1] <= accuracy else best


class Newton:
    def __init__(self, discrete: Discrete, accuracy: float) -> None:
        self.discrete, self.space, self.accuracy = discrete, discrete.space, accuracy

    def state(self, z: np.ndarray) -> State:
        return State(self.space, z[None, None])

    def solve(self, z: np.ndarray) -> Root:
        """The last iterate, converged or not."""
        damping, errors = 1.0, [np.inf] * 2
        for _ in range(MAX_STEPS):
            linearised = self.discrete.linearise(self.state(z))
            factors = self.discrete.factor(linearised.terms)
            correct = partial(self._correction, factors, linearised.terms)
            step = self._step(factors, linearised.terms, linearised.rows)
            damping, z, step, weights = self._damped(
                correct, z, step, linearised.scales, min(1.0, 10 * damping)
            )
            error = float(np.linalg.norm(step * weights))
            if damping == 1:
                z, error = accelerate(correct, z, step, weights, self.accuracy)
            # A wild trial step inflates the sizes, so the error is judged by those of the iterate itself.
            own = self._weights(linearised.scales, z)
            error *= float(np.max(own / (weights + 1e-300), initial=1))
            stagnant = (0.3 * errors[-1] < error < 1e-9) or (0.7 * errors[-2] < error < ROOTED)
            if not damping or error <= self.accuracy or stagnant:
                break
            errors.append(error)
        return Root(z, float(np.nan_to_num(error, nan=np.inf)), linearised, factors)

    def amplification(self, root: Root) -> float:
        """How much more the weakest mode responds to a source than a field as large as the domain would."""
        space, gains = self.space, root.linearised.scales.gains.diagonal()
        mass = np.pad(space.shares @ gains * space.volumes.sum(), (0, space.size - space.weights))
        weights = self._weights(root.linearised.scales, root.z)
        vector, growth = np.random.default_rng(0).normal(size=space.size) / (weights + (weights == 0)), 0.0
        for _ in range(4):
            vector = root.factors.solve((mass * vector)[None, :, None])[0, :, 0]
            growth = float(np.linalg.norm(vector * weights))
            vector /= growth + 1e-300
        return growth

    def _correction(self, factors: Factors, terms: list[Term], z: np.ndarray) -> np.ndarray:
        return self._step(factors, terms, self.discrete.rows(self.state(z)))

    def _step(self, factors: Factors, terms: list[Term], rows: list[np.ndarray]) -> np.ndarray:
        return -factors.solve(assembly.residual(self.space, terms, rows)[..., None])[0, :, 0]

    def _weights(self, scales: Scales, *vectors: np.ndarray) -> np.ndarray:
        sizes = [scales.sizes(Moments.of(self.space, z[None])) for z in vectors]
        return weighting(self.space, np.max(sizes, axis=0))

    def _damped(
        self, correct: Correction, z: np.ndarray, step: np.ndarray, scales: Scales, damping: float
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """Shorten the step until the next one, by the same Jacobian, is shorter; by 0 if none is."""
        for _ in range(24 if np.isfinite(step).all() else 0):
            trial = z + damping * step
            following = correct(trial)
            weights = self._weights(
                scales, z, trial, trial + damping * np.nan_to_num(following, posinf=0, neginf=0)
            )
            length, left = np.linalg.norm(step * weights), np.linalg.norm(following * weights)
            if left <= max((1 - damping / 4) * length, self.accuracy) or max(left, length) < 1e-7:
                return damping, trial, following, weights
            bend = np.linalg.norm((following - (1 - damping) * step) * weights)
            suggested = 0.5 * length * damping**2 / bend if np.isfinite(bend) else 0.0
            damping = float(np.clip(suggested, damping / 10, damping / 2))
            if damping * length < ROOTED and damping < (0.1 if length < ROOTED else 1e-3):
                break
        return 0.0, z, step, self._weights(scales, z)

    def _mass(self, z: np.ndarray, coefficients: np.ndarray) -> Term:
        """Each component's own value, times a coefficient, in its own equation."""
        operator, site = self.discrete.operator, self.space.interior
        own = np.arange(operator.components)
        values = operator.jet_rows(self.state(z), site, [(j, 0) for j in own.tolist()], True)
        test = operator.zero(self.state(z), site, len(own), test=True)
        test.jets[:, own, own, 0] = coefficients * site.weights[:, None]
        return Term(site, values.slopes, test)

    def _values(self, z: np.ndarray) -> np.ndarray:
        return self.space.jets(self.space.interior, z[None])[..., 0]

    def relax(self, z: np.ndarray, shift: float = 1e3) -> np.ndarray:
        """Follow `u_t + residual = 0` by implicit steps that lengthen, until Newton's own steps are near."""
        least = first = shift
        for _ in range(MAX_PSEUDO_STEPS):
            linearised = self.discrete.linearise(self.state(z))
            terms = [*linearised.terms, self._mass(z, shift * linearised.scales.stiffness)]
            factors = self.discrete.factor(terms)
            step = self._step(factors, linearised.terms, linearised.rows)
            following = self._step(
                factors, terms, [*self.discrete.rows(self.state(z + step)), self._values(step)]
            )
            weights = self._weights(linearised.scales, z, z + np.nan_to_num(step))
            bend = np.linalg.norm(following * weights) / np.linalg.norm(step * weights)
            if bend < 0.7:
                z = z + step + following
            shift *= float(np.clip(bend / 0.3, 0.1, 4)) if np.isfinite(bend) else 10
            least = min(least, shift)
            runs_away = shift > max(1e3 * least, 1e9 * (least == first))
            if shift < 1e-2 or runs_away:
                break
        return z

    def downhill(self, root: Root) -> np.ndarray | None:
        """A step that lowers the energy from a stationary point, or None at a minimum.

        With a mass B that outweighs the energy's concave part, (H + B)^-1 B stretches just the directions
        in which the Hessian H is negative.
        """
        linearised = self.discrete.linearise(self.state(root.z))
        interior = linearised.terms[0]
        curvature = np.einsum("pme,pmj->pej", interior.test.jets[..., 0], interior.slope.jets[:, :, 0, :, 0])
        concavity = -np.linalg.eigvalsh(curvature / interior.site.weights[:, None, None]).min()
        if not concavity > 0:
            return None
        mass = self._mass(root.z, np.full(curvature.shape[-1], 1.05 * concavity))
        factors = self.discrete.factor([*linearised.terms, mass])
        weights = weighting(self.space, np.ones(curvature.shape[-1]))
        vector, growth = np.random.default_rng(0).normal(size=self.space.size), 0.0
        for _ in range(60):
            vector = -self._step(factors, [mass], [self._values(vector / np.linalg.norm(vector * weights))])
            growth = float(np.linalg.norm(vector * weights))
        return 0.1 * (np.linalg.norm(root.z * weights) or 1.0) * vector if growth > 1 + 1e-6 else None
