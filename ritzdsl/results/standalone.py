"""A solution as one Python file that needs only JAX and NumPy."""

import base64
import inspect
import textwrap
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry import Box, Cylinder, HalfSpace, Plane, Quadric, Shape
from ritzdsl.geometry.domain import LABEL_MODULUS
from ritzdsl.geometry.polytopes import Polytope
from ritzdsl.geometry.shapes import Combination, Difference, Intersection, Round, Union
from ritzdsl.results import columns, function
from ritzdsl.results.files import npz_bytes
from ritzdsl.results.solution import Solution
from ritzdsl.results.summary import headline

HEADER = '''\
"""A solution exported by ritzdsl: {status} {facts}.

`solution` takes the coordinates by name or in order, and returns every field by name. It broadcasts, and
works under `jax.jit`, `jax.vmap` and `jax.grad`. It does not check that a point lies in the domain.
"""

import base64
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

COORDINATES = {coordinates!r}
OUTPUTS = {outputs!r}
'''

FOOTER = '''\
PACKED_WEIGHTS = """
{packed}
"""

with np.load(io.BytesIO(base64.b64decode(PACKED_WEIGHTS))) as arrays:
    WEIGHTS = dict(arrays)

solution = by_name(lambda point: network(WEIGHTS, point{material}), list(COORDINATES), OUTPUTS)
'''

COPIED: tuple[Any, ...] = (
    columns.Column,
    columns.grouped,
    columns.gather,
    columns.scatter,
    function.in_float64,
    function.by_name,
)


def standalone_source(solution: Solution) -> str:
    model = solution.outcome.model
    header = HEADER.format(
        status=solution.status,
        facts=headline(solution.outcome, solution.program.tolerance, solution.seconds),
        coordinates=solution.coordinates,
        outputs=solution.outputs,
    )
    packed = base64.encodebytes(npz_bytes(model.arrays())).decode()
    parts = [header, textwrap.dedent(model.standalone()), *map(inspect.getsource, COPIED)]
    domain, material = solution.program.layout.domain, ""
    if model.kind == "patches" and domain and domain.regions:  # a cell has a patch for each material in it
        marks = (pow(2, number, LABEL_MODULUS) for number in range(len(domain.regions)))
        terms = "".join(f"        {m} * {holds(r)},\n" for m, r in zip(marks, domain.regions, strict=True))
        parts += [inspect.getsource(in_polygon), f"def material(x):\n    return sum([\n{terms}    ])"]
        material = f", material(point[:{domain.dimension}])"
    parts.append(FOOTER.format(packed=packed.strip(), material=material))
    return "\n\n\n".join(part.strip() for part in parts) + "\n"


def holds(shape: Shape) -> str:
    """An expression for whether the point `x` is in the shape."""

    def array(values: Any) -> str:
        return f"np.array({np.asarray(values, dtype=float).tolist()})"

    match shape:
        case Box():
            return f"jnp.all((x >= {array(shape.low)}) & (x <= {array(shape.high)}))"
        case Round():
            return f"(jnp.sum(((x - {array(shape.centre)}) / {array(shape.semi_axes)}) ** 2) <= 1)"
        case Cylinder():
            axis = np.subtract(shape.end, shape.start)
            middle, half = array(np.add(shape.start, axis / 2)), array(axis / 2)
            between = f"(jnp.abs((x - {middle}) @ {half}) <= {float(axis @ axis) / 4})"
            across = f"jnp.linalg.norm(jnp.cross(x - {middle}, {array(axis / np.linalg.norm(axis))}))"
            return f"({between} & ({across} <= {shape.radius}))"
        case HalfSpace(surface=Plane() as plane):
            return f"(x @ {array(plane.normal)} <= {plane.offset})"
        case HalfSpace(surface=Quadric() as quadric):
            matrix, linear, origin = map(array, quadric.arrays)
            return f"(((x - {origin}) @ {matrix} + {linear}) @ (x - {origin}) + {quadric.constant} <= 0)"
        case Polytope() if shape.facets.corners.shape[-1] == 2:
            return f"in_polygon(x, {array(shape.facets.corners)})"
        case Combination():
            sign = {Union: " | ", Intersection: " & ", Difference: " & ~"}[type(shape)]
            return f"({sign.join(map(holds, shape.members))})"
    raise refusal(
        "a material of this problem is bounded by a formula or a 3-d mesh, which a .py file cannot hold",
        remedy="use `ritzdsl.load(DIR).function`, or export to .vtu, .npz or .csv",
    )


def in_polygon(x: jax.Array, edges: np.ndarray) -> jax.Array:
    start, end = edges[:, 0], edges[:, 1]
    (run, rise), (right, up) = (end - start).T, (x - start).T
    crossed = ((start[:, 1] > x[1]) != (end[:, 1] > x[1])) & ((run * up - rise * right) * rise > 0)
    return jnp.sum(crossed) % 2 == 1
