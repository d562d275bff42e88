"""How fast small disturbances grow. One that is still too faint to show in the tails must not be lost."""

from dataclasses import dataclass

import numpy as np

from ritzdsl.runtime.patches.operator import Operator

WAVES = np.append(0, np.geomspace(2, 2000, 25))  # wavenumbers, times the domain's length


@dataclass(frozen=True)
class Instability:
    rate: float  # the fastest growth; 0 if there is none
    wavenumbers: np.ndarray  # along each axis, the finest pattern that outgrows a uniform disturbance, or 0

    @staticmethod
    def of(operator: Operator, symbol: np.ndarray, span: float) -> "Instability":
        """From the mean slopes (tests, time orders, components, derivatives), over a signed span of time."""
        region, dynamic = operator.region, operator.time_orders > 0
        rate, wavenumbers = 0.0, np.zeros(len(region.axes))
        for axis in range(max(region.space, 1)) if symbol.shape[1] == 2 and dynamic.all() else ():
            waves = WAVES / region.extent[axis] if region.space else WAVES[:1]
            along = [(1j * waves) ** len(axes) * (set(axes) <= {axis}) for axes in operator.derivatives]
            stiffness, mass = np.einsum("esjd,dk->skej", symbol, along)
            if not (np.isfinite(stiffness).all() and np.linalg.det(mass).all()):
                continue
            values = np.linalg.eigvals(-np.sign(span) * np.linalg.solve(mass, stiffness))
            growth = (values.real - 1e-9 * np.abs(values)).max(axis=1)
            # A periodic or insulated domain has the uniform mode; any other is slower, so this errs safely.
            rate = max(rate, float(growth.max()))
            patterned = (growth - max(growth[0], 0)) * abs(span) > 3
            if patterned.any():
                wavenumbers[axis] = waves[patterned & (growth > 0.5 * growth.max())].max(initial=0)
        return Instability(rate, wavenumbers)
