"""A solution as one Python file that needs only JAX and NumPy."""

import base64
import inspect
import textwrap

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
from functools import partial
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

solution = by_name(partial(network, WEIGHTS), list(COORDINATES), OUTPUTS)
'''

COPIED = (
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
    return "\n\n\n".join(part.strip() for part in [*parts, FOOTER.format(packed=packed.strip())]) + "\n"
