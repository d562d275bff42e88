"""Text files as editors and spreadsheets save them, and words for messages."""

import difflib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from ritzdsl.errors import Diagnostic, RitzError


def read_bytes(path: Path, limit: int = -1) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(limit)
    except OSError as error:
        cause = Diagnostic(f"the file cannot be read: {str(error.strerror).lower()}", remedy="check its path")
        raise RitzError(cause, file=str(path)) from None


def decoded(content: bytes) -> str:
    """What is not UTF-8 becomes U+FFFD: harmless in a comment or a title, and refused where it counts."""
    return content.decode("utf-8-sig", errors="replace")


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that the word was probably meant to be. Of equally near ones, the first."""
    by_key: dict[str, str] = {}
    for candidate in candidates:
        by_key.setdefault(_key(candidate), candidate)
    key = _key(word)
    close = difflib.get_close_matches(key, by_key, n=1, cutoff=0.72)
    swapped = (
        other for other in by_key if len(key) > 2 and other[:1] == key[:1] and sorted(other) == sorted(key)
    )
    found = close[0] if close else next(swapped, None)
    return None if found is None else by_key[found]


def _key(word: str) -> str:
    return unicodedata.normalize("NFKC", word[:64]).casefold()


def listed(words: Iterable[str], last: str = "and", limit: int = 8) -> str:
    """`a`, `b` and `c`"""
    quoted = [f"`{word}`" for word in words]
    if len(quoted) > limit:
        quoted[limit - 1 :] = [f"{len(quoted) - limit + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
