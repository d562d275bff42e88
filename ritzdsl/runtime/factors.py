"""The factorisations that NumPy lacks: by SciPy's LAPACK, or on an accelerator where they are large."""

import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from scipy.linalg import lapack

from ritzdsl.runtime.matrices import bordered, is_offloaded, padded, rounded


class HostLU:
    def __init__(self, matrix: np.ndarray) -> None:
        factor, self._solve = (
            (lapack.zgetrf, lapack.zgetrs) if np.iscomplexobj(matrix) else (lapack.dgetrf, lapack.dgetrs)
        )
        self._factors = factor(matrix.T, overwrite_a=True)[:2]  # the transpose is in LAPACK's order

    def solve(self, right: np.ndarray) -> np.ndarray:
        factors, pivots = self._factors
        # SciPy shifts the pivots in place for the length of a call, which another thread would see.
        return self._solve(factors, pivots.copy(), right, trans=1, overwrite_b=True)[0]


class DeviceLU:
    def __init__(self, matrix: np.ndarray) -> None:
        self._factors = jax.scipy.linalg.lu_factor(bordered(matrix.T))

    def solve(self, right: np.ndarray) -> np.ndarray:
        found = jax.scipy.linalg.lu_solve(self._factors, padded(right), trans=1)
        return np.asarray(found)[: len(right), : right.shape[1]]


def lu(matrix: np.ndarray) -> HostLU | DeviceLU:
    """It may overwrite the matrix, and its `solve` the right sides."""
    size = len(matrix)
    return DeviceLU(matrix) if is_offloaded(size, size, size) else HostLU(matrix)


def absorbed(triangle: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The triangle of the QR factorisation of both, stacked. It may overwrite the first."""
    if not is_offloaded(*triangle.shape, len(rows)):
        return lapack.dtpqrt(0, min(32, len(triangle)), triangle, rows, overwrite_a=True)[0]
    stacked = np.vstack([triangle, np.pad(rows, [(0, rounded(len(rows)) - len(rows)), (0, 0)])])
    return np.array(jnp.linalg.qr(stacked, mode="r"), order="F")
