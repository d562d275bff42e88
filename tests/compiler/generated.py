"""Compiles a spec and imports its module, and evaluates its functions on known fields."""

import importlib.util
import tempfile
from pathlib import Path

import jax
import numpy as np
import sympy as sp

from ritzdsl.compiler import analyse, generate
from ritzdsl.runtime.interpreter import Program
from ritzdsl.runtime.system import Coordinate, Gradient, Jet, Laplacian, Normal, Scalar

SQUARE = "domain x in [0, 1], y in [0, 1]\n"
LINE = "domain x in [0, 1]\n"


def system_of(text, folder=Path()):
    analysis = analyse(text, "case.ritz", folder)
    with tempfile.TemporaryDirectory() as place:
        for name, content in {"case.py": generate(analysis).encode(), **analysis.files}.items():
            Path(place, name).write_bytes(content)
        spec = importlib.util.spec_from_file_location("case", Path(place, "case.py"))
        module = importlib.util.module_from_spec(spec)
        with jax.enable_x64(False):
            spec.loader.exec_module(module)
    return module.SYSTEM


class Known:
    """Fields given by formulas in the axes, in the shape of a trained network."""

    def __init__(self, system, formulas, cells=None):
        self.axes = sp.symbols(f"a:{len(system.coordinates)}", real=True)
        self.formulas = [sp.S(formula) for formula in formulas(*self.axes)]
        self._cells = system.bounds[None] if cells is None else np.array(cells, dtype=float)

    def cells(self):
        return self._cells

    def derivatives(self, points, wanted):
        def values(formula, axes):
            derived = sp.diff(formula, *(self.axes[axis] for axis in axes)) if axes else formula
            return np.broadcast_to(sp.lambdify(self.axes, derived, "numpy")(*points.T), len(points))

        return np.array([[values(f, axes) for f in self.formulas] for axes in wanted], float).transpose(
            2, 0, 1
        )


def evaluated(system, function, known, points, normals=None, scalars=()):
    """(rows, points): a generated function of the known fields."""
    space = range(system.dimension)

    def argument(meaning):
        match meaning:
            case Coordinate(axis):
                return points.T[: system.dimension] if axis is None else points[:, axis]
            case Normal(axis):
                return normals.T if axis is None else normals[:, axis]
            case Scalar(index):
                return np.array([scalars[index]], dtype=float)
            case Jet(component, axes):
                return known.derivatives(points, [axes])[:, 0, component]
            case Gradient(component):
                return known.derivatives(points, [(axis,) for axis in space])[:, :, component].T
            case Laplacian(component):
                return known.derivatives(points, [(axis, axis) for axis in space])[:, :, component].sum(
                    axis=1
                )

    program = Program(system, function)
    return np.array([np.broadcast_to(row, len(points)) for row in program(*map(argument, program.meanings))])
