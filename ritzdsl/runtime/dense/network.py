"""The parallel network `u = sum c_k phi_k`, whose sub-networks share nothing and span the whole domain."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.geometry import Domain
from ritzdsl.runtime.dense.activations import ACTIVATIONS
from ritzdsl.runtime.dense.streams import Axes, Streams, needed
from ritzdsl.runtime.system import Jet, Laplacian, Slot

Layer = tuple[jax.Array, jax.Array]  # weights (sub-networks, outputs, inputs), biases (sub-networks, outputs)

_FILL = 0.4  # radians over half an axis, for each sine unit along it
_STACKED_FROM = 4  # space dimensions from which the gradient travels as one array
_NUMBERS_AT_ONCE = 1 << 18  # in one stream, when evaluating at many points


@dataclass(frozen=True)
class Frame:
    """The fixed maps around a network: it sees `(x - origin) / unit` and gives `offset + size * sum`.

    A periodic axis enters as the sine and the cosine of its angle, so the network is exactly periodic.
    """

    bounds: tuple[tuple[float, float], ...]
    dimension: int  # of space
    origin: tuple[float, ...]
    unit: tuple[float, ...]
    offset: tuple[float, ...]  # of each component
    size: tuple[float, ...]
    reads: tuple[tuple[bool, ...], ...]  # whether each component depends on each axis
    periodic: tuple[int, ...] = ()
    unknown_count: int = 0

    @classmethod
    def plain(cls, bounds: Any, dimension: int, components: int = 1) -> Self:
        """The frame that changes nothing."""
        axes = len(bounds)
        scaling = ((0.0,) * axes, (1.0,) * axes, (0.0,) * components, (1.0,) * components)
        return cls(_nested(bounds), dimension, *scaling, ((True,) * axes,) * components)

    @property
    def input_axes(self) -> np.ndarray:
        """The axis behind each input of the first layer."""
        return np.array([*range(len(self.bounds)), *self.periodic])

    def inputs(self, points: jax.Array, order: int) -> Any:
        """(inputs, points or 1): each input's derivative of this order along its own axis."""
        axes = self.input_axes
        origin, unit = np.array(self.origin)[axes, None], np.array(self.unit)[axes, None]
        straight = (points.T[axes] - origin) / unit if order == 0 else (order == 1) / unit
        if not self.periodic:
            return straight
        frequency = 2 * np.pi / np.diff(self.bounds)[axes]
        quarter_turns = order + (np.arange(len(axes)) >= len(self.bounds))[:, None]
        waves = frequency**order * jnp.sin(frequency * points.T[axes] + quarter_turns * np.pi / 2)
        return jnp.where(np.isin(axes, self.periodic)[:, None], waves, straight)


def _nested(values: Any) -> Any:
    array = np.asarray(values)
    return tuple(map(_nested, array)) if array.ndim else array.item()


class DenseNetwork(eqx.Module):
    """Each component has its own sub-networks; `inner` stacks them all, component after component.

    The arrays are exactly what training moves, so `jax.grad` by a model gives a model.
    """

    inner: tuple[Layer, ...]
    c: jax.Array  # (components, sub-networks)
    unknowns: jax.Array  # the problem's unknown numbers, as relative changes from their guesses
    frame: Frame = eqx.field(static=True)
    activation: str = eqx.field(static=True)
    kind: ClassVar[str] = "dense"

    @classmethod
    def uniform(
        cls, frame: Frame, seed: int, subnets: int, width: int, depth: int, activation: str, init: float
    ) -> Self:
        """`depth` affine maps, every weight and bias uniform in [-init, init], and c = 0."""
        random, count = np.random.default_rng(seed), len(frame.size) * subnets
        widths = [len(frame.input_axes), *[width] * (depth - 1), 1]
        inner = [
            (random.uniform(-init, init, (count, after, before)), random.uniform(-init, init, (count, after)))
            for before, after in zip(widths, widths[1:], strict=False)
        ]
        return cls._starting(frame, inner, activation)

    @classmethod
    def waves(cls, frame: Frame, seed: int, subnets: int) -> Self:
        """Sub-networks of one sine each, over as wide a band of frequencies as so many can fill."""
        random, count = np.random.default_rng(seed), len(frame.size) * subnets
        axes = frame.input_axes
        reach = (np.diff(frame.bounds)[:, 0] / 2 / frame.unit)[axes]
        reach[np.isin(axes, frame.periodic)] = np.pi
        frequency = _FILL * subnets ** (1 / len(frame.bounds)) * min(1.0, np.sqrt(3 / len(frame.bounds)))
        weights = random.uniform(-frequency, frequency, (count, 1, len(axes))) / reach
        phases = random.uniform(-np.pi, np.pi, (count, 1))
        return cls._starting(frame, [(weights, phases), (np.ones((count, 1, 1)), 0 * phases)], "sin")

    @classmethod
    def _starting(cls, frame: Frame, inner: Sequence[Any], activation: str) -> Self:
        c = np.zeros((len(frame.size), len(inner[0][0]) // len(frame.size)))
        layers, outer, unknowns = jax.device_put((tuple(inner), c, np.zeros(frame.unknown_count)))
        return cls(layers, outer, unknowns, frame, activation)

    @property
    def weight_count(self) -> int:
        return sum(leaf.size for leaf in jax.tree.leaves(self))

    @property
    def unit_count(self) -> int:
        """The number of units in one hidden layer of all the sub-networks."""
        return self.inner[0][1].size

    def __call__(self, point: jax.Array) -> jax.Array:
        return self.jets(jnp.asarray(point)[None], [Jet(k) for k in range(len(self.c))])[0]

    def jets(self, points: jax.Array, slots: Sequence[Slot]) -> jax.Array:
        """(points, slots): the derivatives of the network."""
        weights, biases = self.inner[-1]
        components, size = len(self.c), np.array(self.frame.size)[:, None]
        outer = (size[:, :, None] * self.c[:, :, None] * weights.reshape(*self.c.shape, -1)).reshape(
            components, -1
        )
        level = (size * self.c * biases.reshape(self.c.shape)).sum(axis=1) + np.array(self.frame.offset)

        def combine(stream: jax.Array) -> jax.Array:
            return jnp.einsum("cu,cu...->c...", outer, stream.reshape(*outer.shape, *stream.shape[2:]))

        output = self._hidden(points, slots).affine(combine, level[:, None])
        return _select(output, slots, lambda stream, component: stream[component]).T

    def features(self, points: jax.Array, slots: Sequence[Slot]) -> jax.Array:
        """(slots, sub-networks, points): the derivative of each slot by its own component's c."""
        weights, biases = self.inner[-1]
        subnets = self.c.shape[1]

        def last(stream: jax.Array) -> jax.Array:
            return (weights.reshape(*stream.shape[:2], *[1] * (stream.ndim - 2)) * stream).sum(axis=1)

        def own(stream: jax.Array, component: int) -> jax.Array:
            block = stream[component * subnets : (component + 1) * subnets]
            return self.frame.size[component] * jnp.moveaxis(block, 0, -2)

        return _select(self._hidden(points, slots).affine(last, biases), slots, own)

    def _hidden(self, points: jax.Array, slots: Sequence[Slot]) -> Streams:
        """The last hidden layer."""
        activation = ACTIVATIONS[self.activation]
        streams = self._first(points, slots).activate(activation)
        for weights, biases in self.inner[1:-1]:
            linear = jax.tree_util.Partial(jnp.einsum, "koi,ki...->ko...", weights)
            streams = streams.affine(linear, biases[:, :, None]).activate(activation)
        return streams

    def _first(self, points: jax.Array, slots: Sequence[Slot]) -> Streams:
        """The first affine map. Each input follows one axis, so no mixed derivative survives."""
        frame, (weights, biases) = self.frame, self.inner[0]
        axes, space = frame.input_axes, frame.dimension
        if not np.all(frame.reads):
            weights = weights * np.repeat(frame.reads, self.c.shape[1], axis=0)[:, None, axes]

        def mapped(chosen: np.ndarray, order: int) -> jax.Array:
            return jnp.einsum("kwi,in->kwn", weights[:, :, chosen], frame.inputs(points, order)[chosen])

        def partial(along: Axes) -> jax.Array | None:
            if not along:
                return jnp.einsum("kwi,in->kwn", weights, frame.inputs(points, 0)) + biases[:, :, None]
            vanishes = len(set(along)) > 1 or (len(along) > 1 and along[0] not in frame.periodic)
            return None if vanishes else mapped(np.flatnonzero(axes == along[0]), len(along))

        wanted = [slot.axes for slot in slots if isinstance(slot, Jet)]
        slopes = {along for along in wanted if len(along) == 1 and along[0] < space}
        has_laplacian = any(isinstance(slot, Laplacian) for slot in slots)
        if not has_laplacian and len(slopes) < _STACKED_FROM:
            return Streams({along: partial(along) for along in needed(wanted)})
        terms = weights[:, :, :, None] * frame.inputs(points, 1)
        gradient = terms[:, :, :space]
        if frame.periodic:
            gradient = gradient.at[:, :, np.array(frame.periodic)].add(terms[:, :, len(frame.bounds) :])
        laplacian = mapped(np.flatnonzero(axes < space), 2) if has_laplacian else None
        return Streams({along: partial(along) for along in needed(set(wanted) - slopes)}, gradient, laplacian)

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        components = len(self.c)
        slots = tuple(Jet(k, tuple(sorted(axes))) for axes in wanted for k in range(components))
        return self.tabulate(points, slots).reshape(len(points), len(wanted), components)

    def tabulate(self, points: np.ndarray, slots: tuple[Slot, ...]) -> np.ndarray:
        """`jets` at any number of points, a fixed number at a time so that it compiles once."""
        size = max(16, min(4096, _NUMBERS_AT_ONCE // self.unit_count))
        padded = np.zeros((max(1, -(-len(points) // size)) * size, len(self.frame.bounds)))
        padded[: len(points)] = points
        with jax.enable_x64(True):
            batches = [_jets(self, batch, slots) for batch in np.split(padded, len(padded) // size)]
        return np.concatenate(batches)[: len(points)]

    def cells(self) -> np.ndarray:
        return np.array(self.frame.bounds)[None]

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"c": self.c, "unknowns": self.unknowns, **dataclasses.asdict(self.frame)}
        for number, (weights, biases) in enumerate(self.inner):
            arrays |= {f"weights{number}": weights, f"biases{number}": biases}
        arrays["activation"] = list(ACTIVATIONS).index(self.activation)
        return {name: np.asarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], domain: Domain | None) -> Self:
        depth = sum(name.startswith("weights") for name in arrays)
        inner = tuple((arrays[f"weights{number}"], arrays[f"biases{number}"]) for number in range(depth))
        frame = Frame(**{field.name: _nested(arrays[field.name]) for field in dataclasses.fields(Frame)})
        activation = list(ACTIVATIONS)[int(arrays["activation"])]
        return cls(inner, arrays["c"], arrays["unknowns"], frame, activation)

    def standalone(self) -> str:
        module = "jnp" if self.activation in ("tanh", "sin") else "jax.nn"
        return _STANDALONE.format(
            periodic=list(self.frame.periodic),
            axes=self.frame.input_axes.tolist(),
            depth=len(self.inner),
            activation=f"{module}.{self.activation}",
        )


def _select(output: Streams, slots: Sequence[Slot], of: Callable[[Any, int], jax.Array]) -> jax.Array:
    def one(slot: Slot) -> jax.Array:
        if isinstance(slot, Laplacian):
            return of(output.laplacian, slot.component)
        if slot.axes in output.partials:
            return of(output.partials[slot.axes], slot.component)
        return of(output.gradient, slot.component)[slot.axes[0]]

    return jnp.stack([one(slot) for slot in slots])


_jets = jax.jit(DenseNetwork.jets, static_argnums=2)


_STANDALONE = '''\
def network(weights, point):
    """The components at one point."""
    c, periodic = jnp.asarray(weights["c"]), jnp.array({periodic}, dtype=int)
    point, (low, high) = jnp.asarray(point), jnp.asarray(weights["bounds"]).T
    angles = (2 * jnp.pi * point / (high - low))[periodic]
    inputs = ((point - weights["origin"]) / weights["unit"]).at[periodic].set(jnp.sin(angles))
    reads = jnp.repeat(jnp.asarray(weights["reads"])[:, {axes}], c.shape[1], axis=0)
    layer = reads * jnp.concatenate([inputs, jnp.cos(angles)])
    for number in range({depth}):
        layer = {activation}(layer) if number else layer
        layer = jnp.einsum("koi,ki->ko", weights[f"weights{{number}}"], layer) + weights[f"biases{{number}}"]
    return weights["offset"] + weights["size"] * jnp.sum(c * layer.reshape(c.shape), axis=1)
'''
