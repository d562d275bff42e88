"""The eigenpairs of `A z = lambda M z` just above a shift, by block Arnoldi on `(A - shift M)^-1 M`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

LARGEST_BASIS = 160  # vectors; a few blocks are always allowed
NEGLIGIBLE = 1e-13  # a direction this much shorter than the vector that it came from is rounding


@dataclass(frozen=True)
class Pairs:
    """In rising order. A complex pair's vectors are its real and imaginary parts."""

    offsets: np.ndarray  # complex: each eigenvalue less the shift
    vectors: np.ndarray  # (pairs, size)
    residuals: np.ndarray  # relative to the pair's own Ritz value


def arnoldi(
    invert: Callable[[np.ndarray], np.ndarray],
    block: np.ndarray,
    weights: np.ndarray,
    below: bool,
    enough: Callable[[Pairs], bool],
) -> Pairs:
    """At most as many pairs as the block has vectors. With `below`, any seen under the shift come first.

    Lengths are those of `vector * weights`, and the entries with no weight must follow from the others.
    """
    count, most = len(block), min(max(LARGEST_BASIS, 5 * len(block)), 16 * len(block))
    basis = images = np.zeros((0, block.shape[1]))
    block = _orthonormal(block, basis, weights)
    while True:
        image = invert(block)
        basis, images = np.vstack([basis, block]), np.vstack([images, image])
        block = _orthonormal(image, basis, weights)
        pairs = _ritz_pairs(basis, images, len(image), weights, count, below)
        if not len(block) or len(basis) >= most or enough(pairs):
            return pairs


def _orthonormal(block: np.ndarray, basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What the block adds to the basis."""
    block = block / (np.linalg.norm(block * weights, axis=1, keepdims=True) + 1e-300)
    for least in (NEGLIGIBLE, 0.1):
        block = block - (block * weights**2) @ basis.T @ basis
        if not len(block):
            break
        _, lengths, turn = np.linalg.svd(np.linalg.qr((block * weights).T, mode="r"), full_matrices=False)
        block = (turn / lengths[:, None])[lengths > least] @ block
    return block


def _ritz_pairs(
    basis: np.ndarray, images: np.ndarray, newest: int, weights: np.ndarray, count: int, below: bool
) -> Pairs:
    """The vectors are images, which brings the entries with no weight into line."""
    projected = (images * weights**2) @ basis.T
    values, mixes = np.linalg.eig(projected.T)
    beyond = (images[-newest:] - projected[-newest:] @ basis) * weights
    tails = np.linalg.qr(beyond.T, mode="r") @ mixes[-newest:]
    residuals = np.linalg.norm(tails, axis=0) / (np.abs(values) + 1e-300)
    sizes = np.abs(values) / np.abs(values).max()
    above = np.flatnonzero((values.real > 0) & (sizes > 1e-11))
    under = np.flatnonzero(below & (values.real < 0) & (sizes > 1e-6) & (residuals < 0.1))
    nearest = np.append(under, above[np.argsort(-sizes[above], kind="stable")])[:count]
    chosen = nearest[np.argsort((1 / values[nearest]).real, kind="stable")]
    real = np.where(values[chosen].imag < 0, mixes[:, chosen].imag, mixes[:, chosen].real)
    vectors = real.T @ images
    vectors /= np.linalg.norm(vectors * weights, axis=1, keepdims=True)
    return Pairs(1 / values[chosen].astype(complex), vectors, residuals[chosen])
