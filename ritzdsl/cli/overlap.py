"""Doing the half of a command that needs no JAX in a second process, while this one imports JAX."""

import argparse
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn, TypeVar

from ritzdsl.cli import COLLECT_EVERY
from ritzdsl.errors import RitzError

Result = TypeVar("Result")

# Ctrl-C reaches both processes, and this one does the talking.
CHILD = f"import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); import {__name__} as m; m.serve()"


def while_jax_loads(
    task: Callable[[argparse.Namespace], Result], arguments: argparse.Namespace, *modules: str
) -> Result:
    """`task(arguments)`, while JAX and the `modules` load. A refusal is raised without waiting for them."""
    if "jax" in sys.modules:
        return task(arguments)
    command = [sys.executable, "-P", "-c", CHILD, pickle.dumps((task, arguments)).hex()]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    loading = threading.Thread(target=load, args=("ritzdsl.results.solution", *modules), daemon=True)
    loading.start()
    # Open files are inherited, so that the task can read a pipe such as /dev/stdin.
    reply = subprocess.run(command, stdout=subprocess.PIPE, env=environment, close_fds=False, check=True)
    result = pickle.loads(reply.stdout)
    if isinstance(result, Exception):
        raise result
    loading.join()
    return result


def load(*modules: str) -> None:
    with suppress(Exception):  # whatever fails here fails again, and is reported, where it is needed
        for module in modules:
            import_module(module)


def serve() -> NoReturn:
    gc.set_threshold(*COLLECT_EVERY)
    task, arguments = pickle.loads(bytes.fromhex(sys.argv[1]))
    try:
        result = task(arguments)
    except (RitzError, MemoryError, OSError) as error:
        result = error
    with suppress(BrokenPipeError):
        pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.flush()
    os._exit(0)
