"""The `ritzc` command. Only this package prints."""

import time

STARTED = time.perf_counter()  # the time limit covers the imports too
COLLECT_EVERY = 200_000, 20, 100  # for `gc`: importing JAX and SymPy makes many objects and little garbage
