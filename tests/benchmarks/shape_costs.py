"""The cost of many holes and of a large mesh, as whole processes. A solve that falls short ends the run."""

import sys
import tempfile
from pathlib import Path

from timing import best_solves, verdict

sys.path.append(str(Path(__file__).parents[1] / "geometry"))

from mesh_files import ring_mesh  # noqa: E402


def perforated(columns, rows):
    holes = "".join(
        f"\n    - disk(({i + 0.5}, {j + 0.5}), 0.25)" for i in range(columns) for j in range(rows)
    )
    return f"""\
let plate = box([0, {columns}], [0, {rows}])
domain (x, y) in plate{holes}
field T
equation -lap(T) = 1
on plate: T = 0
on rest: dn(T) + 2 * T = 0
tolerance 1e-5
"""


MESHED = """\
domain (x, y) in mesh("ring.msh")
field T
let w = log(x^2 + y^2) + sin(x) * exp(y / 2)
equation -lap(T) = 3 / 4 * sin(x) * exp(y / 2)
on "bore": T = w
on "rim": dn(T) = dn(w)
tolerance 1e-5
"""

if __name__ == "__main__":
    specs = {"4 holes": perforated(2, 2), "40 holes": perforated(8, 5), "100,000 triangles": MESHED}
    with tempfile.TemporaryDirectory() as folder:
        ring_mesh(Path(folder, "ring.msh"), around=500, across=100)
        costs = best_solves(specs, Path(folder), repeats=1)
    few, many, meshed = costs.values()
    verdict(
        [
            ("time, 40 holes / 4 holes", many.seconds / few.seconds, 15),
            ("memory, 40 holes / 4 holes", many.gigabytes / few.gigabytes, 15),
            ("large mesh / the default time limit", meshed.seconds / 120, 1),
        ]
    )
