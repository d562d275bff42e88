"""Running a study, and summing up what it measured."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ritzdsl import api
from ritzdsl.errors import refusal
from ritzdsl.program import Program
from ritzdsl.source import Source
from ritzdsl.study.variation import method_setting, varied

if TYPE_CHECKING:
    from ritzdsl.results.solution import Solution

# With no figure named, a study shows those of these that its runs report.
_USUAL = ("true_error", "estimated_error", "energy_gap", "mean_square_residual", "largest_residual")


class Trial(NamedTuple):
    value: float
    seed: int
    status: str
    figures: Mapping[str, float]


class Series(NamedTuple):
    """One figure's magnitude at each value: its mean, least and greatest over the seeds."""

    figure: str
    values: np.ndarray
    mean: np.ndarray
    least: np.ndarray
    greatest: np.ndarray
    theory: float | None  # the rate of the theory's upper bound

    @property
    def rate(self) -> tuple[float, float] | None:
        """The slope in a log-log plot, and its standard error."""
        usable = (self.values > 0) & (self.mean > 0)
        if usable.sum() < 2:
            return None
        x, y = (np.log(array[usable]) - np.log(array[usable]).mean() for array in (self.values, self.mean))
        slope = x @ y / (x @ x)
        return slope, math.sqrt(np.sum((y - slope * x) ** 2) / (len(x) - 2) / (x @ x)) if len(
            x
        ) > 2 else math.nan


@dataclass(frozen=True)
class Study:
    name: str
    trials: Sequence[Trial]
    figures: Sequence[str]  # those to show
    theory: Mapping[str, float]

    @property
    def series(self) -> list[Series]:
        return [self._series(figure) for figure in self.figures]

    def _series(self, figure: str) -> Series:
        values = np.unique([trial.value for trial in self.trials])
        found = [
            [abs(t.figures[figure]) for t in self.trials if t.value == value and figure in t.figures]
            or [math.nan]
            for value in values
        ]
        mean, least, greatest = np.array([(np.mean(one), min(one), max(one)) for one in found]).T
        return Series(figure, values, mean, least, greatest, self.theory.get(figure))

    def columns(self) -> dict[str, np.ndarray]:
        """One row for each run, with every figure that any run reported."""
        names = dict.fromkeys(name for trial in self.trials for name in trial.figures)
        return {
            self.name: np.array([trial.value for trial in self.trials]),
            "run_seed": np.array([trial.seed for trial in self.trials]),
            "run_succeeded": np.array([trial.status != "not_converged" for trial in self.trials]),
            **{
                n: np.array([t.figures.get(n, math.nan) for t in self.trials])
                for n in names
                if n != self.name
            },
        }


def figures_of(solution: "Solution") -> dict[str, float]:
    outcome = solution.outcome
    found = {
        "true_error": max(outcome.true_errors.values(), default=None),
        "estimated_error": outcome.estimated_error,
        "seconds": solution.seconds,
        **outcome.details,
        **solution.values,
    }
    return {name: float(figure) for name, figure in found.items() if isinstance(figure, int | float)}


def theory_rates(source: Source, name: str) -> dict[str, float]:
    """The papers give rates in the number of independent points only."""
    problem = source.problem
    if (
        method_setting(problem, name) not in ("samples", "interior")
        or problem.method["sample"].name != "uniform"
    ):
        return {}
    rates = {"energy_gap": -0.5, "statistical_stand_in": -0.5}
    if (objective := problem.method.get("objective")) and objective.name == "holder":
        rate = -float(objective.arguments.get("alpha", 1)) / len(problem.coordinates)
        rates = {"mean_square_residual": rate, "largest_residual": rate / 2}
    return rates


def run_study(
    source: Source,
    name: str,
    values: Sequence[float],
    seeds: Sequence[int],
    figures: Sequence[str] = (),
    time_limit: float | None = None,
    on_trial: Callable[[Study], None] = lambda study: None,
) -> Study:
    """Solve at every value and seed. Every value is compiled first, so a bad one costs no solve."""
    sources = {value: varied(source, name, float(value)) for value in sorted(set(values))}
    programs = {value: Program.build(one) for value, one in sources.items()}
    study = Study(name, [], figures, theory_rates(sources[values[0]], name))
    for seed in seeds:
        for value, program in programs.items():
            solution = api.solve(program, time_limit=time_limit, seed=seed)
            trial = Trial(value, seed, solution.status, figures_of(solution))
            shown = study.figures or [usual for usual in _USUAL if usual in trial.figures] or ["seconds"]
            if not study.trials and (missing := [figure for figure in shown if figure not in trial.figures]):
                raise refusal(
                    f"this solve reports no `{missing[0]}`", remedy=f"it has {', '.join(trial.figures)}"
                )
            study = Study(name, [*study.trials, trial], shown, study.theory)
            on_trial(study)
    return study
