"""Minimising an energy over `c`, with integrals far more accurate than those of a plain sample.

By Green's identity the energy's slope along `v` is the residual's integral against `v`, plus boundary
integrals of the conditions' residuals. In that form the integrands vanish at the solution, so the error of
integration falls with the network's own, instead of staying at one over the root of the points. Values on
the boundary are imposed by Nitsche's terms.
"""

from dataclasses import replace

import numpy as np

from ritzdsl.runtime.devices import pooled
from ritzdsl.runtime.highdim.assembly import Row
from ritzdsl.runtime.highdim.cloud import Operator, order_of
from ritzdsl.runtime.highdim.fitting import Fit
from ritzdsl.runtime.highdim.network import SparseNetwork
from ritzdsl.runtime.highdim.products import Products
from ritzdsl.runtime.highdim.training import Training
from ritzdsl.runtime.matrices import ProductSum

FEWEST_POINTS = 16384
POINTS_PER_WEIGHT = 16
STEPS = 8


def minimise_energy(training: Training, fit: Fit) -> SparseNetwork:
    """Newton's steps for `c` on the energy, over scrambled Sobol points."""
    assembly, model = training.assembly, fit.model
    count = max(FEWEST_POINTS, 2 ** int(np.ceil(np.log2(POINTS_PER_WEIGHT * len(model.c)))))
    sample = replace(training.sampler, kind="sobol")(count, training.rng)
    inverse, first, unclocked = None, 0.0, assembly.independent()
    for _ in range(STEPS):
        size = sum(len(block.c) for block in model.blocks)
        square = size if inverse is None else 0
        slope, summed = np.zeros(size), ProductSum(square, square)
        for batch in assembly.own(sample, size):
            jets = assembly.jets(model, batch, set(assembly.slots))
            equation, *conditions = unclocked.linearised(batch, jets, [0, *assembly.numbers[batch.where]])
            for row in conditions:
                test = replace(row, operators={0: _test(model, equation, row)}).times(batch.measures)
                tests = test.columns(model.blocks)
                slope += tests @ row.residual
                if inverse is None:
                    summed.add(tests, row.columns(model.blocks))
            batch.cloud.forget()
        slope, curvature = pooled(slope, summed.total)
        if inverse is None:
            if not np.isfinite(curvature).all():
                raise FloatingPointError("the energy is not finite")
            scales = 1 / np.sqrt(np.abs(np.diagonal(curvature)) + np.finfo(float).tiny)
            inverse = scales[:, None] * np.linalg.pinv(scales[:, None] * curvature * scales, 1e-12) * scales
        step = -inverse @ slope
        model, first = model.moved(step), first or float(np.linalg.norm(step))
        if np.linalg.norm(step) <= max(0.05 * first, 0.01 * training.tolerance * np.linalg.norm(model.c)):
            break
    return model


def _test(model: SparseNetwork, equation: Row, row: Row) -> Operator:
    """What multiplies this row's residual in the energy's slope, as an operator on the direction."""
    normals, operator = row.batch.normals.T, row.operators.get(0, {})
    if row.batch.where is None:
        return {(): np.ones(len(row.residual))}
    conormal = np.zeros_like(normals)
    for (i, j), coefficient in ((axes, a) for axes, a in equation.operators[0].items() if len(axes) == 2):
        conormal[i] -= coefficient * normals[j] / 2
        conormal[j] -= coefficient * normals[i] / 2
    conductivity = (conormal * normals).sum(axis=0)
    if order_of(operator):
        return {(): conductivity / sum(a * normals[axes[0]] for axes, a in operator.items() if axes)}
    penalty = conductivity * nitsche_penalty(model, row.batch.normals)
    return {(): penalty / operator[()]} | {(i,): -flux / operator[()] for i, flux in enumerate(conormal)}


def nitsche_penalty(model: SparseNetwork, normals: np.ndarray) -> np.ndarray:
    """Large enough that the energy stays convex for the model's roughest units."""
    space = normals.shape[1]
    degree = max(block.terms.width if isinstance(block, Products) else len(block.c) for block in model.blocks)
    return (
        4 * degree * (degree + space) * np.linalg.norm(normals / np.ptp(model.bounds[:space], axis=1), axis=1)
    )
