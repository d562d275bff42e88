"""Smooth activations, with their derivatives of any order in closed form."""

from collections.abc import Callable
from functools import cache, partial

import jax
import jax.numpy as jnp
from numpy.polynomial import Polynomial

# Maps an order to that derivative of the activation, at inputs that are already fixed.
Derivatives = Callable[[int], jax.Array]


def _horner(polynomial: Polynomial, x: jax.Array) -> jax.Array:
    *lower, highest = polynomial.coef.tolist()
    result = jnp.full_like(x, highest)
    for coefficient in reversed(lower):
        result = result * x + coefficient if coefficient else result * x
    return result


def _autonomous(value: jax.Array, slope: Polynomial, order: int) -> jax.Array:
    """A derivative of the function whose slope is the polynomial `slope` of its own value."""
    polynomial = Polynomial([0, 1])
    for _ in range(order):
        polynomial = polynomial.deriv() * slope
    return _horner(polynomial, value) if order else value


def _tanh(z: jax.Array) -> Derivatives:
    return partial(_autonomous, jnp.tanh(z), Polynomial([1, 0, -1]))


def _sigmoid(z: jax.Array) -> Derivatives:
    return partial(_autonomous, jax.nn.sigmoid(z), Polynomial([0, 1, -1]))


def _softplus(z: jax.Array) -> Derivatives:
    slope = _sigmoid(z)
    return lambda order: slope(order - 1) if order else jax.nn.softplus(z)


def _sin(z: jax.Array) -> Derivatives:
    wave = cache(lambda odd: jnp.cos(z) if odd else jnp.sin(z))
    return lambda order: -wave(order % 2) if order % 4 > 1 else wave(order % 2)


ACTIVATIONS: dict[str, Callable[[jax.Array], Derivatives]] = {
    "tanh": _tanh,
    "sin": _sin,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
}
