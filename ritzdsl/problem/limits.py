"""The sizes past which a file is refused at once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ritzdsl.errors import RitzError, refusal

MAX_ORDER = 8
MAX_DIMENSIONS = 1_000
MAX_NODES = 1_000_000
MAX_DEPTH = 800  # of an expression written out: 200 brackets, with a sum, a product and a power in each
MAX_CONDITION_NODES = 5_000  # SymPy's logic revisits every shared part
MAX_NESTED_CONDITION_NODES = 300  # and multiplies out the cases of an `if` within a condition
MAX_SHAPES = 10_000
MAX_MODES = 1_000


def too_large() -> RitzError:
    return refusal(
        f"the expression grows too large when its names and sums are written out: past {MAX_NODES:,} nodes",
        remedy="use each large part fewer times, or read the values from a `table`",
    )


def too_deep() -> RitzError:
    return refusal(
        "the expression is nested too deeply when written out", remedy="write it with fewer levels"
    )


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for recursive walks over the deepest expression that is allowed."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 10 * MAX_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
