"""Running the front end in a second process, while this one loads what the rest of the command needs."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Generic, NoReturn, TypeVar

Result = TypeVar("Result")


class Beside(Generic[Result]):
    """A task that starts now, and runs beside whatever this process does until it asks for the result."""

    def __init__(self, task: Callable[[], Result]) -> None:
        self._task, self._child = task, 0
        # A fork costs nothing, where a fresh interpreter costs half the gain; but only Linux forks safely.
        if sys.platform == "linux" and "jax" not in sys.modules:
            self._pipe, writing = os.pipe()
            self._child = os.fork()
            if not self._child:
                os.close(self._pipe)
                reply(task, writing)
            os.close(writing)

    def result(self, *modules: str) -> Result:
        """While it waits, the `modules` load in turn. A refusal is raised without waiting for them."""
        if not self._child:
            return self._task()
        done = threading.Event()
        loading = threading.Thread(target=load, args=(modules, done), daemon=True)
        loading.start()
        with open(self._pipe, "rb") as stream:
            content = stream.read()
        done.set()
        if status := os.waitstatus_to_exitcode(os.waitpid(self._child, 0)[1]):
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
