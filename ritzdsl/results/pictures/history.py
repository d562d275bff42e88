"""The picture of how a solve went."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ritzdsl.errors import refusal
from ritzdsl.results.pictures.figure import INK, sheet

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution

TITLES = {"error": "estimated error", "objective": "objective", "weights": "weights"}


def draw_history(solution: "Solution") -> Figure:
    series = {}
    for name in TITLES:
        steps = np.array(
            [(step.seconds, getattr(step, name)) for step in solution.findings.history], dtype=float
        )
        if len(steps) and len(known := steps[np.isfinite(steps[:, 1])]):
            series[name] = known
    if not series:
        raise refusal("this result recorded no steps", remedy="draw the solution instead")
    if len(series) > 1 and np.ptp(series["weights"][:, 1]) == 0:
        del series["weights"]
    figure, panels = sheet(len(series), len(series), 4.8, 3.4)
    for panel, (name, steps) in zip(panels, series.items(), strict=True):
        seconds, values = steps.T
        panel.plot(seconds, values, marker="o" if len(steps) < 60 else "", markersize=4)
        panel.set_title(TITLES[name], fontsize=11)
        panel.set(xlabel="seconds")
        panel.grid(alpha=0.25)
        if values.max() > 0 and (name == "error" or values.max() > 30 * values.min() > 0):
            panel.set_yscale("log")
        if name == "error" and (tolerance := solution.program.tolerance):
            panel.axhline(tolerance, color=INK, linestyle="--", linewidth=1, label="tolerance")
            panel.legend(frameon=False, fontsize=9)
    return figure
