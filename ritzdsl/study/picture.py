"""A study as a log-log plot."""

import io

import numpy as np
from matplotlib.figure import Figure

from ritzdsl.study.series import Study


def picture_bytes(study: Study) -> bytes:
    figure = Figure(figsize=(5.6, 4.3), layout="constrained")
    axes = figure.subplots()
    for series in study.series:
        label = series.figure.replace("_", " ") + (f": rate {series.rate[0]:.2f}" if series.rate else "")
        colour = axes.plot(series.values, series.mean, "o-", label=label)[0].get_color()
        axes.fill_between(series.values, series.least, series.greatest, color=colour, alpha=0.15, linewidth=0)
        if series.theory is not None:
            line = series.mean[0] * (series.values / series.values[0]) ** series.theory
            axes.plot(
                series.values,
                line,
                "--",
                color=colour,
                label=f"its bound in theory: rate {series.theory:.2f}",
            )
    if all(np.all(series.values > 0) for series in study.series):
        axes.set_xscale("log")
    if any(np.any(series.mean > 0) for series in study.series):
        axes.set_yscale("log")
    seeds = len({trial.seed for trial in study.trials})
    axes.set(xlabel=study.name, ylabel=f"mean and range over {seeds} seeds" if seeds > 1 else "")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()
