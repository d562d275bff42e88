"""A solved problem, as a Python user meets it."""

import html
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ritzdsl.errors import refusal
from ritzdsl.program import Program
from ritzdsl.results.archive import pack
from ritzdsl.results.columns import gather, scatter
from ritzdsl.results.folder import store
from ritzdsl.results.summary import headline, sections
from ritzdsl.runtime.model import Model
from ritzdsl.runtime.outcome import Findings, Outcome, Status
from ritzdsl.runtime.patches.tiles import Tiled

if TYPE_CHECKING:
    import jax
    from matplotlib.figure import Figure

POINTS_FOR_A_THREAD = 40_000


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Call it with every coordinate by name: `solution(x=..., y=...)["u"]`."""

    program: Program
    findings: Findings
    network: Model | Tiled  # saved patches are opened as tiles, whose values need no JAX
    seed: int
    seconds: float
    name: str
    chosen_mode: int | None = None

    @cached_property
    def outcome(self) -> Outcome:
        from ritzdsl.runtime.patches.network import PatchNetwork

        model = PatchNetwork.of(self.network) if isinstance(self.network, Tiled) else self.network
        found = {field.name: getattr(self.findings, field.name) for field in fields(Findings)}
        return Outcome(**found, model=model)

    @property
    def status(self) -> Status:
        return self.findings.status

    @property
    def estimated_error(self) -> float | None:
        return self.findings.estimated_error

    @property
    def values(self) -> dict[str, float]:
        """Every report, unknown and eigenvalue. `outcome.values` has their errors too."""
        return {name: float(value.value) for name, value in self.findings.values.items()}

    @property
    def coordinates(self) -> dict[str, tuple[float, float]]:
        """The range of each coordinate, then of the time, then of each parameter."""
        return {axis.name: (axis.low, axis.high) for axis in self.program.layout.axes}

    def mode(self, number: int) -> "Solution":
        """The same solution, with this mode of an eigenproblem (counted from 1) as its fields."""
        modes = self.program.layout.modes
        if not modes:
            raise refusal("this problem has no `eigenvalue`, so it has no modes", remedy="choose no mode")
        if number not in range(1, modes + 1):
            remedy = f"ask for more in the spec: `eigenvalue {self.program.layout.eigenvalue}[{number}]`"
            raise refusal(f"there is no mode {number}: the modes found are 1 to {modes}", remedy=remedy)
        return replace(self, chosen_mode=number)

    @property
    def outputs(self) -> dict[str, int]:
        """Each column's place among the network's outputs, which run mode after mode."""
        columns = self.program.layout.columns
        first = ((self.chosen_mode or 1) - 1) * len(columns)
        return {name: first + component for name, component in columns.items()}

    def __call__(self, /, **coordinates: ArrayLike) -> dict[str, np.ndarray]:
        """Every field, in float64. Arguments broadcast; a vector's index is last; outside is NaN."""
        return self._broadcast(coordinates, ())

    def evaluate(self, expression: str, /, **coordinates: ArrayLike) -> np.ndarray:
        """An expression of the language, such as `-k * grad(T)`, at the same kind of points."""
        (value,) = self._broadcast(coordinates, [f"value = {expression}"]).values()
        return value

    def _broadcast(self, coordinates: Mapping[str, Any], expressions: Sequence[str]) -> dict[str, np.ndarray]:
        layout = self.program.layout
        shaped = layout.points(scatter(coordinates, layout.names))
        points = shaped.reshape(-1, shaped.shape[-1])
        inside = layout.contains(points)
        if not inside.all():
            warnings.warn(f"{np.sum(~inside)} of {inside.size} points lie outside the domain", stacklevel=3)
        columns = self.tabulate(points, expressions, inside=inside, fields=not expressions)
        return gather({name: column.reshape(shaped.shape[:-1]) for name, column in columns.items()})

    def tabulate(
        self,
        points: np.ndarray,
        expressions: Sequence[str] = (),
        *,
        inside: np.ndarray | None = None,
        fields: bool = True,
    ) -> dict[str, np.ndarray]:
        """Flat columns at (n, axes) `points`: the fields, then the expressions. NaN where not `inside`."""
        chosen = points if inside is None or inside.all() else points[inside]
        columns = {}
        if fields:
            values = self.derivatives(chosen, [()])[:, 0]
            columns = {name: values[:, place] for name, place in self.outputs.items()}
        if expressions:
            from ritzdsl.results.expressions import expression_columns

            columns |= expression_columns(self, expressions, chosen)
        if chosen is not points:
            for name, column in columns.items():
                columns[name] = np.full(len(points), np.nan)
                columns[name][inside] = column
        return columns

    def derivatives(self, points: np.ndarray, wanted: Sequence[tuple[int, ...]]) -> np.ndarray:
        """(points, wanted, outputs), with no check that the points lie in the domain."""
        if not len(points):
            return np.empty((0, len(wanted), max(self.outputs.values()) + 1))
        share = partial(self.network.derivatives, wanted=wanted)
        threads = max(1, min(len(points) // POINTS_FOR_A_THREAD, os.cpu_count() or 1))
        if threads == 1:
            return share(points)
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(share, np.array_split(points, threads))))

    @cached_property
    def function(self) -> Callable[..., dict[str, "jax.Array"]]:
        """The fields as a JAX function, for `jit`, `vmap` and `grad`.

        It takes the coordinates by name or in order, and broadcasts. It computes in float64 whatever JAX's
        setting is, answers in the arguments' precision, and does not check that a point is in the domain.
        """
        from ritzdsl.results.function import by_name

        return by_name(self.outcome.model, self.program.layout.names, self.outputs)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a result folder. Only an earlier result is replaced."""
        store(Path(folder), pack(self))

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        at: Mapping[str, float] | None = None,
        expressions: Sequence[str] = (),
        history: bool = False,
    ) -> "Figure":
        """Draw the fields, or the `expressions`, or the convergence `history`; and save that to `path`."""
        from ritzdsl.results.pictures.fields import draw_solution
        from ritzdsl.results.pictures.figure import save_figure
        from ritzdsl.results.pictures.history import draw_history

        figure = draw_history(self) if history else draw_solution(self, at or {}, expressions)
        if path is not None:
            save_figure(figure, Path(path))
        return figure

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        grid: int | Sequence[int] | None = None,
        at: Mapping[str, float] | None = None,
        expressions: Sequence[str] = (),
    ) -> list[Path]:
        """Write a .vtu, .csv, .npz or .py file, as `ritzc export` does. Returns the files written."""
        from ritzdsl.results.export import export

        return export(
            self, Path(path), [grid] if isinstance(grid, int) else grid or (), at or {}, expressions
        )

    def __repr__(self) -> str:
        facts = headline(self.findings, self.program.tolerance, self.seconds)
        return f"<Solution {self.name!r}: {self.status} {facts}>"

    def _repr_html_(self) -> str:
        from ritzdsl.results.pictures.figure import inline_png

        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag} style='text-align:left'>{html.escape(c)}</{tag}>" for c in cells)

        facts = headline(self.findings, self.program.tolerance, self.seconds)
        rows = [
            line
            for title, found in sections(self.findings).items()
            for line in (row([title], "th"), *(row(cells, "td") for cells in found))
        ]
        return (
            f"<p>{html.escape(self.name)}: <b>{self.status}</b> {facts}</p><table>{''.join(rows)}</table>"
            f"<img alt='the solution' style='max-width:100%' src='{inline_png(self.plot())}'>"
        )
