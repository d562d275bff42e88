"""The `ritzc` command. Only this package prints."""

import time

STARTED = time.perf_counter()  # the time limit covers the imports too
