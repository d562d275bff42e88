"""A solution as files for other programs."""

import html
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.results.clipping import clipped_mesh
from ritzdsl.results.columns import gather, grouped
from ritzdsl.results.csv import csv_bytes
from ritzdsl.results.files import npz_bytes, replacing, require_suffix, write_file
from ritzdsl.results.grid import Grid
from ritzdsl.results.solution import Solution
from ritzdsl.text import listed

SUFFIXES = (".vtu", ".csv", ".npz", ".py")
CELLS = {1: "line", 2: "triangle", 3: "tetra"}
SNAPSHOTS = 21
ROLES = ("space", "time", "parameter")


def export(
    solution: Solution, path: Path, counts: Sequence[int], at: Mapping[str, float], expressions: Sequence[str]
) -> list[Path]:
    suffix, layout = require_suffix(path, SUFFIXES), solution.program.layout
    if suffix == ".vtu":
        return export_vtu(solution, path, counts, at, expressions)
    if suffix == ".py":
        from ritzdsl.results.standalone import standalone_source

        if counts or at or expressions:
            raise refusal("a .py file holds the whole solution", remedy="leave out --grid, --at and --expr")
        write_file(path, standalone_source(solution).encode())
        return [path]
    grid = Grid.over(layout, at, counts)
    points = grid.points
    inside = layout.contains(points)
    if suffix == ".csv":
        columns = dict(zip(layout.names, points[inside].T, strict=True))
        write_file(path, csv_bytes(columns | solution.tabulate(points[inside], expressions)))
    else:
        columns = solution.tabulate(points, expressions, inside=inside)
        arrays = gather({name: column.reshape(grid.shape) for name, column in columns.items()})
        write_file(path, npz_bytes({**at, **grid.knots, **arrays}))
    return [path]


def export_vtu(
    solution: Solution, path: Path, counts: Sequence[int], at: Mapping[str, float], expressions: Sequence[str]
) -> list[Path]:
    """One file; or, where time is free, one for each snapshot and a .pvd file that lists them."""
    import meshio

    layout = solution.program.layout
    free = {role: [a for a in layout.axes if a.role == role and a.name not in at] for role in ROLES}
    if free["parameter"]:
        names = [axis.name for axis in free["parameter"]]
        raise refusal(f"a .vtu file needs one value of {listed(names)}", remedy=f"add --at {names[0]}=VALUE")
    if len(free["space"]) not in CELLS:
        remedy = "fix the others with --at" if free["space"] else "export to .csv or .npz"
        raise refusal(
            f"a .vtu file needs 1 to 3 free space coordinates, not {len(free['space'])}", None, remedy
        )
    time = free["time"][0] if free["time"] else None
    snapshots = SNAPSHOTS
    if time and len(counts) > len(free["space"]):
        *counts, snapshots = counts
    grid = Grid.over(layout, {**at, **({time.name: time.low} if time else {})}, counts)
    points, cells = clipped_mesh(grid)
    if not len(cells):
        raise refusal("no point of the grid lies in the domain", remedy="use a finer --grid, or move --at")
    positions = in_three(points[:, : layout.dimension] if layout.dimension <= 3 else points[:, grid.free])

    def write(target: Path) -> Path:
        data = point_data(solution.tabulate(points, expressions))
        with replacing(target) as scratch:
            meshio.vtu.write(scratch, meshio.Mesh(positions, [(CELLS[len(grid.knots)], cells)], data))
        return target

    if not time:
        return [write(path)]
    series = {}
    for number, moment in enumerate(np.linspace(time.low, time.high, snapshots)):
        points[:, layout.dimension] = moment
        series[write(path.with_stem(f"{path.stem}_{number:03}"))] = float(moment)
    entries = "".join(f'    <DataSet timestep="{t!r}" file="{in_xml(p.name)}"/>\n' for p, t in series.items())
    index = (
        f'<VTKFile type="Collection" version="0.1">\n  <Collection>\n{entries}  </Collection>\n</VTKFile>\n'
    )
    write_file(path.with_suffix(".pvd"), index.encode())
    return [path.with_suffix(".pvd"), *series]


def point_data(columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Real vectors and matrices whole, in the three dimensions that viewers expect; the rest by column."""
    data: dict[str, np.ndarray] = {}
    for name, group in grouped(list(columns)).items():
        own = {text: columns[text] for text in group}
        array = gather(own)[name]
        if np.iscomplexobj(array) or max(array.shape[1:], default=1) > 3 or array.ndim == 1:
            data |= own
        else:
            data[name] = in_three(array).reshape(len(array), -1)
    return {in_xml(name): values for name, values in data.items()}


def in_three(array: np.ndarray) -> np.ndarray:
    return np.pad(array, [(0, 0), *((0, 3 - length) for length in array.shape[1:])])


def in_xml(text: str) -> str:
    """meshio writes names as they are."""
    return html.escape(text).encode("ascii", "xmlcharrefreplace").decode()
