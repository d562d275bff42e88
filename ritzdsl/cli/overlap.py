"""Running the front end in a second process, while this one imports what the rest of the command needs."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import NoReturn, TypeVar

Result = TypeVar("Result")


def while_loading(task: Callable[[], Result], *modules: str) -> Result:
    """`task()`, while the `modules` load in turn. Those that have not begun by its end are left."""
    # A fork costs nothing, where a fresh interpreter costs half the gain; but only Linux forks safely.
    if sys.platform != "linux" or "jax" in sys.modules:
        return task()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.close(reading)
        reply(task, writing)
    os.close(writing)
    done = threading.Event()
    loading = threading.Thread(target=load, args=(modules, done), daemon=True)
    loading.start()
    with open(reading, "rb") as stream:
        content = stream.read()
    done.set()
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        raise ChildProcessError(f"the process that read the problem ended with status {status}")
    result = pickle.loads(content)
    if isinstance(result, Exception):
        raise result
    loading.join()
    return result


def load(modules: tuple[str, ...], done: threading.Event) -> None:
    with suppress(Exception):  # whatever fails here fails again, and is reported, where it is needed
        for module in modules:
            if not done.is_set():
                import_module(module)


def reply(task: Callable[[], object], pipe: int) -> NoReturn:
    for ending in signal.SIGINT, signal.SIGPIPE:  # end quietly: the first process does the talking
        signal.signal(ending, signal.SIG_DFL)
    try:
        try:
            result = task()
        except Exception as error:
            error.add_note(traceback.format_exc())  # a traceback does not survive pickling
            result = error
        with open(pipe, "wb") as stream:
            pickle.dump(result, stream, pickle.HIGHEST_PROTOCOL)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
