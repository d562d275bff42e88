"""Several devices, in one process or in many. Each takes a share of the points and holds all the weights."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, PartitionSpec

_AXIS = "points"
Item = TypeVar("Item")


@contextmanager
def joined(coordinator: str, processes: int, process: int) -> Iterator[None]:
    """Be one of several processes. Process 0 listens at the address `coordinator`, and at no other."""
    jax.distributed.initialize(
        coordinator,
        processes,
        process,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator,
    )
    yield
    jax.distributed.shutdown()  # waits for the others, so after a failure it is left out


@contextmanager
def same_programs() -> Iterator[None]:
    """Leave folders out of compiled programs. In JAX 0.12, processes hang if these differ."""
    setting = "jax_hlo_source_file_canonicalization_regex"
    earlier = getattr(jax.config, setting)
    jax.config.update(setting, r".*[/\\]" if jax.process_count() > 1 else earlier)
    try:
        yield
    finally:
        jax.config.update(setting, earlier)


def spread(function: Callable[[Any, Any], Any], summed: bool) -> Callable[[Any, Any], Any]:
    """`function(shared, split)` on every device, with `split` divided between them along its first axis.

    The results are summed, or else joined along their first axis.
    """
    if jax.device_count() == 1:
        return function
    whole, divided = PartitionSpec(), PartitionSpec(_AXIS)
    return jax.shard_map(
        (lambda *arguments: _summed(function(*arguments))) if summed else function,
        mesh=Mesh(np.array(jax.devices()), (_AXIS,)),
        in_specs=(whole, divided),
        out_specs=whole if summed else divided,
        check_vma=False,  # a gradient by `shared` is then each device's own, until it is summed here
    )


def _summed(tree: Any) -> Any:
    """Over the devices, as one message."""
    flat, rebuild = ravel_pytree(tree)
    return rebuild(jax.lax.psum(flat, _AXIS))


def own_share(joined_result: jax.Array) -> np.ndarray:
    """What this process's devices computed."""
    shares = [np.asarray(shard.data) for shard in joined_result.addressable_shards]
    return shares[0] if len(shares) == 1 else np.concatenate(shares)


def from_each_process(array: Any) -> np.ndarray:
    """Every process's array, along a new first axis. All of them must call this at the same step."""
    if jax.process_count() == 1:
        return np.asarray(array)[None]
    from jax.experimental.multihost_utils import process_allgather

    return process_allgather(np.asarray(array))


def pooled(*arrays: np.ndarray) -> list[np.ndarray]:
    """Each array summed over the processes, to the same bits in all of them."""
    if jax.process_count() == 1:
        return list(arrays)
    flat = np.concatenate([array.ravel() for array in arrays])
    longer = np.pad(flat, (0, 2 ** len(flat).bit_length() - len(flat)))  # each length is compiled for
    parts = np.split(from_each_process(longer).sum(axis=0), np.cumsum([array.size for array in arrays]))
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=False)]


def in_turns(items: Sequence[Item], before: Callable[[int], None]) -> Iterator[Item]:
    """This process's share of the items. All of them call `before` with the length of each round."""
    count, own = jax.process_count(), jax.process_index()
    for first in range(0, len(items), count):
        before(len(items[first : first + count]))
        yield from items[first + own : first + own + 1]


def all_agree(condition: bool) -> bool:
    """Clocks differ, and a process that stopped alone would leave the others waiting."""
    return bool(from_each_process(condition).all())
