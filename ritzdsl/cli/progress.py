"""What is shown, and what Ctrl-C does, while a network trains."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.text import Text

from ritzdsl.cli.display import err, printable

if TYPE_CHECKING:
    from ritzdsl.runtime.outcome import Step

SECONDS_BETWEEN_LINES = 1.0


def describe(step: "Step") -> str:
    facts = [f"{step.seconds:6.1f} s", printable(step.activity), f"{step.weights:,} weights"]
    if step.objective is not None:
        facts.append(f"objective {step.objective:.6g}")
    if step.error is not None:
        facts.append(f"error {step.error:.1e}")
    return "  ".join(facts)


@contextmanager
def progress() -> Iterator[Callable[["Step"], None]]:
    """A live line on a terminal; in a pipe, a plain line at most once a second."""
    if err.is_terminal:
        with err.status("starting") as status:
            yield lambda step: status.update(Text(describe(step), no_wrap=True, overflow="ellipsis"))
        return
    shown = -math.inf

    def show(step: "Step") -> None:
        nonlocal shown
        if step.seconds >= shown + SECONDS_BETWEEN_LINES:
            shown = step.seconds
            err.print(describe(step))

    yield show


@contextmanager
def interruptible() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, so that training ends with its best; the second raises as usual."""
    interrupted = threading.Event()

    def stop(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, earlier)
        # Unbuffered, because the signal may have arrived in the middle of another write.
        os.write(2, b"\nstopping with the best result so far; press Ctrl-C again to give it up\n")

    earlier = signal.signal(signal.SIGINT, stop)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, earlier)
