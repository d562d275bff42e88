"""Writing columns of numbers as CSV."""

from collections.abc import Iterator, Mapping

import numpy as np
import orjson

ROWS_AT_ONCE = 65_536


def csv_chunks(columns: Mapping[str, np.ndarray]) -> Iterator[bytes]:
    """Numbers read back exactly; one that is not finite is an empty cell."""
    yield (",".join(map(heading, columns)) + "\n").encode()
    arrays = [np.asarray(column, dtype=float) for column in columns.values()]
    for first in range(0, len(arrays[0]), ROWS_AT_ONCE):
        rows = np.stack([array[first : first + ROWS_AT_ONCE] for array in arrays], axis=1)
        # A list in JSON is nearly CSV, and orjson prints floats ten times faster than Python does.
        text = bytearray(orjson.dumps(rows.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b",")
        letters = np.frombuffer(text, np.uint8)
        letters[np.flatnonzero(letters == ord(","))[len(arrays) - 1 :: len(arrays)]] = ord("\n")
        yield bytes(text if np.isfinite(rows).all() else text.replace(b"null", b""))


def csv_bytes(columns: Mapping[str, np.ndarray]) -> bytes:
    return b"".join(csv_chunks(columns))


def heading(name: str) -> str:
    name = " ".join(name.split())
    if name.startswith(("=", "+", "-", "@")):  # a spreadsheet would run it as a formula
        name = f"({name})"
    return '"{}"'.format(name.replace('"', '""')) if set(name) & set(',";') else name
