"""A layer's values and derivatives by the point, carried forward together.

Arrays are (sub-networks, width, points): the points come last, so every operation runs along memory.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import jax

from ritzdsl.runtime.dense.activations import Derivatives

Axes = tuple[int, ...]


def _splits(axes: Axes) -> Counter[tuple[Axes, Axes]]:
    """Leibniz's rule: the ways of sharing these derivatives between two factors."""
    return Counter(
        (tuple(itertools.compress(axes, mask)), tuple(itertools.compress(axes, (not m for m in mask))))
        for mask in itertools.product((False, True), repeat=len(axes))
    )


def needed(wanted: Iterable[Axes]) -> list[Axes]:
    """The derivatives that the chain rule passes through on its way to `wanted`, the value included."""
    return sorted({(), *(part for axes in wanted for part, _ in _splits(axes))})


@dataclass(frozen=True)
class Streams:
    """`partials[()]` is the value; None stands for a derivative that is zero.

    In many dimensions the derivatives in space travel as one array, (sub-networks, width, space, points),
    with their Laplacian: then the cost is linear in the dimension, and the program does not grow with it.
    """

    partials: dict[Axes, jax.Array | None]
    gradient: jax.Array | None = None
    laplacian: jax.Array | None = None

    @property
    def value(self) -> jax.Array:
        value = self.partials[()]
        assert value is not None
        return value

    def affine(self, linear: Callable[[jax.Array], jax.Array], bias: jax.Array) -> "Streams":
        def apply(stream: jax.Array | None) -> jax.Array | None:
            return None if stream is None else linear(stream)

        partials = {axes: apply(stream) for axes, stream in self.partials.items() if axes}
        partials[()] = linear(self.value) + bias
        return Streams(partials, apply(self.gradient), apply(self.laplacian))

    def activate(self, activation: Callable[[jax.Array], Derivatives]) -> "Streams":
        derivative = activation(self.value)

        @cache
        def chain(order: int, axes: Axes) -> jax.Array:
            """The derivative along `axes` of the activation's derivative of this order."""
            if not axes:
                return derivative(order)
            terms = [
                count * chain(order + 1, left) * inner
                for (left, right), count in _splits(axes[1:]).items()
                if (inner := self.partials[(axes[0], *right)]) is not None
            ]
            return sum(terms[1:], terms[0])

        gradient = laplacian = None
        if self.gradient is not None:
            gradient = chain(1, ())[:, :, None] * self.gradient
            if self.laplacian is not None:
                laplacian = chain(2, ()) * (self.gradient**2).sum(axis=2) + chain(1, ()) * self.laplacian
        return Streams({axes: chain(0, axes) for axes in self.partials}, gradient, laplacian)
