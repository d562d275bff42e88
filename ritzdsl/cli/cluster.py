"""The options that make one solve out of several processes."""

import argparse
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ritzdsl.cli import options
from ritzdsl.errors import refusal

EXAMPLE = "--coordinator 127.0.0.1:5000 --processes 2 --process 0"


def address(text: str) -> str:
    found = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", text, re.ASCII)
    if not found or not 0 < int(found[1]) < 2**16:
        raise argparse.ArgumentTypeError(f"write HOST:PORT, not {text!r}")
    return text


def configure(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("several processes, which divide the points between them")
    group.add_argument("--coordinator", type=address, metavar="HOST:PORT", help="where process 0 listens")
    group.add_argument("--processes", type=options.count, metavar="N", help="how many take part")
    group.add_argument("--process", type=int, metavar="I", help="which one this is, from 0")


def check(arguments: argparse.Namespace) -> None:
    given = [value is not None for value in (arguments.coordinator, arguments.processes, arguments.process)]
    if any(given) and not all(given):
        raise refusal("--coordinator, --processes and --process go together", remedy=f"as in {EXAMPLE}")
    if all(given) and arguments.process not in range(arguments.processes):
        raise refusal(
            f"there is no process {arguments.process}", remedy=f"count from 0 to {arguments.processes - 1}"
        )


@contextmanager
def joined(arguments: argparse.Namespace) -> Iterator[None]:
    if arguments.coordinator is None:
        yield
        return
    from ritzdsl.runtime import devices

    # The library that connects processors greets on standard output, which belongs to the answer.
    answer = os.dup(1)
    os.dup2(2, 1)
    try:
        with devices.joined(arguments.coordinator, arguments.processes, arguments.process):
            yield
    finally:
        os.dup2(answer, 1)
        os.close(answer)
