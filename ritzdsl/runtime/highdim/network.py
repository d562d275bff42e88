"""The parallel network for many dimensions: `u = sum c_k phi_k`, all built on one layer of sine units."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.geometry import Domain
from ritzdsl.runtime.highdim.cloud import Axes, Cloud, batches
from ritzdsl.runtime.highdim.products import Modulated, Products
from ritzdsl.runtime.highdim.terms import Terms
from ritzdsl.runtime.highdim.trained import Composite, Separable, Trained
from ritzdsl.runtime.units import Family, Sines

Block = Products | Trained | Modulated


def network(weights: dict, point: jax.Array) -> jax.Array:
    """The outputs at one point."""

    def units(scaled: jax.Array, count: int) -> jax.Array:
        angles = scaled[..., None] * weights["frequencies"] + weights["phases"]
        return jnp.sin(angles) @ weights["mix"][:, :count]

    def block(name: str) -> jax.Array:
        c = weights[f"{name}.c"]
        if f"{name}.members" in weights:
            own = jnp.einsum("im,imk->ik", table, weights[f"{name}.mix"])
            total = c @ jnp.prod(own[jnp.arange(len(own)), weights[f"{name}.members"]], axis=1)
            return total * block(f"{name}.envelope") if f"{name}.envelope.c" in weights else total
        inner = weights[f"{name}.inner"]
        if len(inner) == len(table):
            return c @ units(jnp.sum(inner * table[:, : inner.shape[1]]), len(c))
        return jnp.prod(jnp.sum(jnp.vstack([c, inner]) * table[:, : len(c)], axis=1))

    low, high = jnp.asarray(weights["bounds"]).T
    table = units((2 * jnp.asarray(point) - low - high) / (high - low), len(weights["mix"]))
    return jnp.stack([block(str(k)) for k in range(len(weights["outputs"]))]) @ weights["outputs"]


class SparseNetwork(eqx.Module):
    """Blocks of sub-networks, each of which adds to one output."""

    kind: ClassVar[str] = "highdim"

    blocks: tuple[Block, ...]
    limits: tuple[tuple[float, float], ...] = eqx.field(static=True)

    @property
    def bounds(self) -> np.ndarray:
        return np.array(self.limits)

    @property
    def family(self) -> Family:
        first = self.blocks[0]
        return first.factor.family if isinstance(first, Modulated) else first.family

    @property
    def output_count(self) -> int:
        return max(block.output for block in self.blocks) + 1

    @property
    def c(self) -> jax.Array:
        return jnp.concatenate([block.c for block in self.blocks])

    @property
    def weight_count(self) -> int:
        return sum(block.c.size + block.inner.size for block in self.blocks)

    def __call__(self, point: jax.Array) -> jax.Array:
        return network(self._weights(), point)

    def along(self, cloud: Cloud, wanted: Sequence[Axes], output: int) -> np.ndarray:
        """(wanted, points): derivatives of one output."""
        own = (block.along(cloud, wanted) for block in self.blocks if block.output == output)
        return sum(own, np.zeros((len(wanted), len(cloud))))

    def derivatives(self, points: np.ndarray, wanted: Sequence[Axes]) -> np.ndarray:
        ordered, bounds = [tuple(sorted(axes)) for axes in wanted], self.bounds
        result = np.empty((len(points), len(wanted), self.output_count))
        for batch in batches(len(points)):
            cloud = Cloud(np.asarray(points[batch], dtype=float), bounds)
            for output in range(self.output_count):
                result[batch, :, output] = self.along(cloud, ordered, output).T
        return result

    def cells(self) -> np.ndarray:
        return self.bounds[None]

    def with_blocks(self, blocks: Sequence[Block]) -> Self:
        return replace(self, blocks=tuple(blocks))

    def moved(self, step: np.ndarray, inner: bool = False) -> Self:
        """After a step in every block's `c`, each followed by its inner weights if those move too."""
        blocks = []
        for block in self.blocks:
            count = block.c.size + inner * block.inner.size
            blocks.append(block.moved(step[:count]))
            step = step[count:]
        return self.with_blocks(blocks)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(array) for name, array in self._weights().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], domain: Domain | None) -> Self:
        family = Sines(arrays["frequencies"], arrays["phases"], arrays["mix"])

        def trained(name: str, output: int) -> Trained:
            inner = arrays[f"{name}.inner"]
            kind = Composite if len(inner) == len(arrays["bounds"]) else Separable
            return kind(arrays[f"{name}.c"], inner, family, output)

        def block(name: str, output: int) -> Block:
            if f"{name}.members" not in arrays:
                return trained(name, output)
            envelope = trained(f"{name}.envelope", output) if f"{name}.envelope.c" in arrays else None
            terms = Terms(arrays[f"{name}.members"].astype(int))
            return Products(arrays[f"{name}.c"], arrays[f"{name}.mix"], envelope, terms, family, output)

        blocks = tuple(block(str(k), int(row.argmax())) for k, row in enumerate(arrays["outputs"]))
        return cls(blocks, as_limits(arrays["bounds"]))

    def standalone(self) -> str:
        return inspect.getsource(network)

    def _weights(self) -> dict[str, Any]:
        outputs = np.eye(self.output_count)[[block.output for block in self.blocks]]
        weights = {"bounds": self.bounds, "outputs": outputs}
        weights |= {name: getattr(self.family, name) for name in ("frequencies", "phases", "mix")}
        for number, block in enumerate(self.blocks):
            weights |= _named(str(number), block)
        return weights


def as_limits(bounds: np.ndarray) -> tuple[tuple[float, float], ...]:
    return tuple((low, high) for low, high in bounds.tolist())


def _named(name: str, block: Block) -> dict[str, Any]:
    if isinstance(block, Modulated):
        return _named(name, block.whole)
    if not isinstance(block, Products):
        return {f"{name}.c": block.c, f"{name}.inner": block.inner}
    envelope = {} if block.envelope is None else _named(f"{name}.envelope", block.envelope)
    return {
        f"{name}.c": block.c,
        f"{name}.mix": block.mix,
        f"{name}.members": block.terms.members,
        **envelope,
    }
