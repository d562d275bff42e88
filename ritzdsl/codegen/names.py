"""Python names for what a spec names, and for what the compiler makes up."""

import keyword
import re
import symtable
import unicodedata
from collections.abc import Iterable

# What the problem's part of a module uses besides its imports, and what linters take for digits.
_FIXED = "SYSTEM DOMAIN FOLDER abs max min sum range isinstance points xp l O I"
_LONGEST = 40


class Names:
    """Hands out identifiers, each once. A name that is taken gets an underscore or a number."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {*keyword.kwlist, *_FIXED.split(), *reserved}

    def fresh(self, wish: str) -> str:
        base = identifier(wish)
        name, count = base, 1
        while name in self._taken:
            name, count = f"{base}_{count if count > 1 else ''}", count + 1
        self._taken.add(name)
        return name

    def scope(self) -> "Names":
        """Names for one function, which hide none of these."""
        return Names(self._taken)


def identifier(wish: str) -> str:
    """The nearest identifier, in the normal form in which Python compares them."""
    letters = (c if f"a{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", wish))
    name = re.sub("_+", "_", "".join(letters))[:_LONGEST].strip("_")
    return name if name.isidentifier() else f"v{name}"


def column_name(column: str) -> str:
    """`u[1]` is `u1`, and `re(psi)` is `psi_re`."""
    return re.sub(r"\[(\d+)\]", r"\1", re.sub(r"^(re|im)\((.*)\)$", r"\2_\1", column))


def global_names(source: str) -> set[str]:
    """The module-level and built-in names that a source binds or reads."""
    found: set[str] = set()
    tables = [symtable.symtable(source, "section", "exec")]
    while tables:
        table = tables.pop()
        found |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
        tables += table.get_children()
    return found
