"""`ritzc study`."""

import argparse
import math
from pathlib import Path

from ritzdsl.cli import options
from ritzdsl.cli.display import err, out, printable, show_section, warn
from ritzdsl.errors import RitzError
from ritzdsl.results.csv import csv_bytes
from ritzdsl.results.files import write_file, writing
from ritzdsl.study.series import Series, Study, run_study


def variation(text: str) -> tuple[str, list[float]]:
    name, listed = options.assignment(text)
    try:
        values = [float(part) for part in listed.split(",")]
    except ValueError:
        values = []
    if len(set(values)) < 2 or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"give two or more numbers, as in {name}=256,1024,4096")
    return name, values


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser)
    parser.add_argument(
        "--vary",
        type=variation,
        required=True,
        metavar="NAME=A,B,C",
        help="samples, subnets, steps, another argument of the method, or a `let` that is a number",
    )
    parser.add_argument(
        "--seeds", type=options.count, default=3, metavar="N", help="at each value (default: 3)"
    )
    parser.add_argument(
        "--measure",
        action="append",
        default=[],
        metavar="FIGURE",
        help="true_error, seconds, a report, or a figure of the method such as energy_gap; may be repeated",
    )
    parser.add_argument(
        "--time-limit", type=options.positive, metavar="S", help="for each solve (default: 120)"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for study.csv and study.png (default: NAME.study)"
    )


def run(arguments: argparse.Namespace) -> int:
    source, (name, values) = options.source_of(arguments), arguments.vary
    folder = arguments.out or Path(f"{arguments.file.stem}.study")

    def keep(study: Study) -> None:
        """The table is written after every solve, so an interrupted study loses one at most."""
        trial = study.trials[-1]
        err.print(f"{printable(name)} = {trial.value:g}, seed {trial.seed}: {trial.status}")
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        write_file(folder / "study.csv", csv_bytes(study.columns()))

    try:
        study = run_study(
            source, name, values, range(arguments.seeds), arguments.measure, arguments.time_limit, keep
        )
    except RitzError as error:
        raise RitzError(*error.diagnostics, file=error.file or source.file, text=error.text) from None
    for series in study.series:
        show(name, series)

    from ritzdsl.study.picture import picture_bytes

    write_file(folder / "study.png", picture_bytes(study))
    out.print(f"saved in {printable(str(folder))}")
    if failed := sum(trial.status == "not_converged" for trial in study.trials):
        warn(f"{failed} of {len(study.trials)} solves are not_converged", "they are counted in the figures")
    return 1 if failed else 0


def show(name: str, series: Series) -> None:
    columns = zip(series.values, series.mean, series.least, series.greatest, strict=True)
    rows = [[f"{value:g}", *(f"{figure:.3e}" for figure in figures)] for value, *figures in columns]
    show_section(series.figure, [[name, "mean", "least", "greatest"], *rows])
    if series.rate:
        slope, error = series.rate
        theory = "gives none" if series.theory is None else f"bounds it by {series.theory:.2f}"
        spread = "" if math.isnan(error) else f" ± {error:.2f}"
        out.print(f"  fitted rate {slope:.2f}{spread}; the theory {theory}")
