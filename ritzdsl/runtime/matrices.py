"""Dense matrix products and decompositions: in NumPy, or on an accelerator where they are large.

Arguments and results are NumPy arrays either way. JAX compiles for each shape, so sizes are rounded up.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

LARGE = 768  # rows of a square matrix, below which moving it costs more than its arithmetic
BLOCK = 256


def has_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def is_offloaded(*sizes: int) -> bool:
    """For work of about the product of these three sizes."""
    return math.prod(sizes) >= LARGE**3 and has_accelerator()


def rounded(size: int) -> int:
    return size if size == 1 else -(-size // BLOCK) * BLOCK


def padded(matrix: np.ndarray) -> np.ndarray:
    """With zeros after the last two axes."""
    return np.pad(matrix, [(0, 0)] * (matrix.ndim - 2) + [(0, rounded(n) - n) for n in matrix.shape[-2:]])


def bordered(square: np.ndarray) -> np.ndarray:
    """Padded with an identity, which leaves its own factors as they are."""
    larger = padded(square)
    np.fill_diagonal(larger[len(square) :, len(square) :], 1)
    return larger


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if not is_offloaded(*left.shape[-2:], right.shape[-1]):
        return left @ right
    found = np.asarray(jnp.matmul(padded(left), padded(right)))
    return found[..., : left.shape[-2], : right.shape[-1]].copy()


def cholesky(matrix: np.ndarray) -> np.ndarray | None:
    """The lower factor, or None if the matrix is not positive definite."""
    size = len(matrix)
    if is_offloaded(size, size, size):
        lower = np.asarray(jnp.linalg.cholesky(bordered(matrix)))[:size, :size]
        return lower if np.isfinite(lower).all() else None
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None


def inverse_triangle(lower: np.ndarray) -> np.ndarray:
    half = len(lower) // 2
    if half < 32:
        return np.tril(np.linalg.inv(lower))
    inverse = np.zeros_like(lower)
    top = inverse[:half, :half] = inverse_triangle(lower[:half, :half])
    bottom = inverse[half:, half:] = inverse_triangle(lower[half:, half:])
    inverse[half:, :half] = -product(bottom, product(lower[half:, :half], top))
    return inverse


def svd(square: np.ndarray) -> tuple[np.ndarray, ...]:
    size = len(square)
    return tuple(map(np.asarray, (jnp if is_offloaded(size, size, size) else np).linalg.svd(square)))


class ProductSum:
    """The sum of `left @ right.T` over batches of points, which are the columns of both.

    A large one divides each batch's points between this process's devices. Each keeps its own sum.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self._shape, devices = (rows, columns), jax.local_devices()
        self._sharding: NamedSharding | None = None
        self._sums: np.ndarray | jax.Array = np.zeros((1, rows, columns))
        if rows * columns >= LARGE**2 and (has_accelerator() or len(devices) > 1):
            self._sharding = NamedSharding(Mesh(np.array(devices), ("points",)), PartitionSpec("points"))
            self._sums = jnp.zeros((len(devices), *map(rounded, self._shape)), device=self._sharding)

    def add(self, left: np.ndarray, right: np.ndarray) -> None:
        if self._sharding is None:
            self._sums += left @ right.T
        else:
            self._sums = _added(self._sums, self._divided(left), self._divided(right))

    @property
    def total(self) -> np.ndarray:
        return np.asarray(self._sums.sum(axis=0))[: self._shape[0], : self._shape[1]]

    def _divided(self, matrix: np.ndarray) -> jax.Array:
        """(devices, rows, points)."""
        (rows, points), devices = matrix.shape, len(self._sums)
        each = -(-rounded(points) // devices)
        whole = np.pad(matrix, [(0, rounded(rows) - rows), (0, devices * each - points)])
        return jax.device_put(whole.reshape(-1, devices, each).swapaxes(0, 1), self._sharding)


@partial(jax.jit, donate_argnums=0)
def _added(sums: jax.Array, left: jax.Array, right: jax.Array) -> jax.Array:
    return sums + left @ right.swapaxes(1, 2)
