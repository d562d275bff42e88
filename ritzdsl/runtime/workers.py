"""Threads for NumPy's large operations, which let go of the interpreter.

Work is divided the same way whatever the number of cores, so a result does not depend on it.
"""

import contextvars
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8  # each holds a block of memory, and all share the interpreter


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def each(function: Callable[[Item], Result], items: Iterable[Item], is_heavy: bool) -> list[Result]:
    """The function of every item: side by side if each is heavy enough to gain by it."""
    items = list(items)
    if not is_heavy or len(items) < 2:
        return list(map(function, items))
    context = contextvars.copy_context()  # which holds NumPy's `errstate`

    def run(item: Item) -> Result:
        with jax.enable_x64(True):
            return context.copy().run(function, item)

    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(run, items))  # an exception cancels those that have not started
