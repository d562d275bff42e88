"""The entry point: picks a command, and turns what can go wrong into an exit status."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

from ritzdsl import __version__
from ritzdsl.errors import RitzError, refusal

# Each is a module here with `configure(parser)` and `run(arguments)`; only the one named is loaded.
COMMANDS = {
    "solve": "compile, train, report and save",
    "check": "say, or draw, what a spec means, or what is wrong with it",
    "forms": "print the residual and energy forms, and the plan",
    "compile": "print or write the JAX module that solve runs",
    "eval": "print a saved result's values at points, as CSV",
    "plot": "draw a saved result",
    "export": "write a saved result as .vtu, .csv, .npz or a standalone .py",
    "study": "measure how the error falls as one setting grows",
}
DONE, NOT_REACHED, BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 0, 1, 2, 130, 141


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ritzc",
        description="Solve PDEs with neural networks, from a .ritz file.",
        epilog="Exit status: 0 done; 1 the tolerance was not reached; 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"ritzc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name in argv[:1]:
            module = import_module(f"ritzdsl.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv or ["--help"])


def run(argv: Sequence[str]) -> int:
    arguments = parse(argv)
    return guarded(lambda: arguments.run(arguments))


def guarded(command: Callable[[], int]) -> int:
    from ritzdsl.cli.display import err, show_diagnostics

    try:
        status = command()
        sys.stdout.flush()
    except RitzError as error:
        show_diagnostics(error)
        return BAD_INPUT
    except MemoryError:
        remedy = "ask for less (a looser tolerance, a smaller network, fewer points), or free some memory"
        show_diagnostics(refusal("memory ran out before there was a result", remedy=remedy))
        return NOT_REACHED
    except KeyboardInterrupt:
        err.print("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except OSError as error:
        show_diagnostics(refusal(str(error)))
        return BAD_INPUT
    return status


def main() -> NoReturn:
    gc.set_threshold(200_000, 20, 100)  # importing JAX and SymPy makes many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be in any script
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.stderr.flush()
    os._exit(status)  # every file is closed by now, and tearing JAX down takes a third of a second
