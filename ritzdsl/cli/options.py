"""Options that several commands share."""

import argparse
import math
import re
import unicodedata
from pathlib import Path

from ritzdsl.errors import refusal
from ritzdsl.source import Source


def positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return number


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return number


def counts(text: str) -> list[int]:
    return [count(part) for part in re.split("[,x]", text)]


def tolerance(text: str) -> float:
    if not 0 < (number := float(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and 1")
    return number


def assignment(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not (name and value):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return unicodedata.normalize("NFC", name), value


def assignments(text: str) -> list[tuple[str, str]]:
    return [assignment(part) for part in re.split(r",(?=[^,=]*=)", text)]


def by_name(pairs: list[tuple[str, str]], option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise refusal(f"{option} gives `{name}` two values", remedy="keep one")
    return found


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .ritz file")
    parser.add_argument(
        "--set",
        type=assignments,
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="change a `let` that is a number; may be repeated",
    )


def source_of(arguments: argparse.Namespace) -> Source:
    return Source.read(arguments.file, by_name(arguments.set, "--set"))


def add_tolerance(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tolerance", type=tolerance, metavar="X", help="the relative error wanted")


def add_training(parser: argparse.ArgumentParser) -> None:
    add_tolerance(parser)
    parser.add_argument("--time-limit", type=positive, metavar="S", help="in seconds (default: 120)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the random weights (default: 0)")
    parser.add_argument("--json", action="store_true", help="print one JSON object instead of the summary")


def add_result(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result that `ritzc solve` saved")
    parser.add_argument(
        "--at",
        type=assignments,
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="fix a coordinate, the time or a parameter; may be repeated",
    )
    parser.add_argument(
        "--expr",
        action="append",
        default=[],
        metavar="EXPR",
        help="an expression of the fields, as EXPR or NAME=EXPR; may be repeated",
    )
    parser.add_argument("--mode", type=count, metavar="K", help="which mode of an eigenproblem, from 1")
