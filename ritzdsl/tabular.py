"""The one reader of tables of numbers, as people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np
import orjson

from ritzdsl.errors import Diagnostic, RitzError, Span
from ritzdsl.text import counted, decoded, listed, read_bytes

SEPARATORS = ("\t", ";", " ", ",")
MAX_TITLE_LINES = 200
BLOCK = 2**17  # characters parsed at once, so that they stay in cache
NOT_MEASURED = frozenset({"", "nan", "na", "n/a", "#n/a"})

_NUMBER = re.compile(r"[-+−]?(?:[0-9]+(?:\.[0-9]*|,[0-9]+)?|[.,][0-9]+)(?:e[-+−]?[0-9]+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_UNIT = re.compile(r"\s*[(\[](?![0-9]+\])[^()\[\]]*[)\]]$")
_LABEL = re.compile(r"#[\w/]+[!?]?")  # `#3` or `#DIV/0!`, where `#0.5` and `# note` start a comment


@dataclass(frozen=True, eq=False)
class Sheet:
    """A file's rows under its header. Empty rows, comments and a row of units are not among them."""

    file: str
    text: str
    separator: str
    header: tuple[str, ...]
    header_line: int  # 0 where a file of numbers has none

    def __post_init__(self) -> None:
        self._numbers  # noqa: B018 (the slow part, which a caller may want done while it waits for other work)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def lines(self) -> Sequence[int]:
        """The line of the file on which each row ends."""
        if self._numbers is not None:
            return range(self.header_line + 1, self.header_line + 1 + len(self._numbers))
        return [line for line, _ in self._records]

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells as text, one for each column."""
        return [cells for _, cells in self._records]

    @cached_property
    def numeric_columns(self) -> list[int]:
        """The places of the columns that hold any number, and so are not labels."""
        if self._numbers is not None:
            return list(range(len(self.header)))
        return [
            place for place, cells in enumerate(zip(*self.rows, strict=True)) if any(map(_is_number, cells))
        ]

    def column(self, name: str | int, required: bool = False) -> np.ndarray:
        """A column's numbers, with NaN for an empty cell unless every cell is `required`."""
        if isinstance(name, str) and self.header.count(name) != 1:
            raise self._header_refusal(name)
        place = self.header.index(name) if isinstance(name, str) else name
        if self._numbers is not None:
            return self._numbers[:, place]
        cells = [row[place] for row in self.rows]
        self._check_marks(cells, place)
        return np.array(
            [self._number(cell, row, place, required) for row, cell in enumerate(cells)], dtype=float
        )

    def refusal(self, row: int | None, name: str | int | None, message: str, remedy: str = "") -> RitzError:
        """An error that points at a cell, at a whole row, or with no row at the header."""
        place = self.header.index(name) if isinstance(name, str) else name
        return self._refusal(self.header_line if row is None else self.lines[row], place, message, remedy)

    def _refusal(self, line: int, place: int | None, message: str, remedy: str) -> RitzError:
        line = max(line, 1)
        text, mark = self.text.split("\n", line)[line - 1], self.separator
        cell = "[^ ]+" if mark == " " else f'(?:^|(?<={mark}))(?:"[^"]*"|[^{mark}])*'
        found = None if place is None else next(islice(re.finditer(cell, text), place, None), None)
        start, end = found.span() if found else (0, len(text))
        span = Span(line, start + 1, line, max(end, start + 1) + 1)
        return RitzError(Diagnostic(message, span, remedy), file=self.file, text=self.text)

    def _header_refusal(self, name: str) -> RitzError:
        if name in self.header:
            return self.refusal(None, name, f"two columns are named `{name}`", "rename or remove one")
        remedy = f"its columns are {listed(filter(None, self.header))}; add this one, or rename one"
        return self.refusal(None, None, f"the file has no column `{name}`", remedy)

    @cached_property
    def _body(self) -> slice:
        """Where the rows lie in the text."""
        start, stop = 0, len(self.text)
        for _ in range(self.header_line):
            start = self.text.find("\n", start) + 1 or stop
        while stop > start and self.text[stop - 1].isspace():
            stop -= 1
        return slice(start, stop)

    @cached_property
    def _numbers(self) -> np.ndarray | None:
        """The whole body, where it is plain numbers. A JSON parser reads them faster than NumPy."""
        start, stop, width = self._body.start, self._body.stop, len(self.header)
        separator, blocks = self.separator.encode(), []
        while start < stop:
            end = self.text.find("\n", start + BLOCK, stop) + 1 or stop + 1
            block, start = self.text[start : end - 1].encode(), end
            layout = block.translate(None, b"0123456789+-.eE ".replace(separator, b"")) + b"\n"
            if layout != (separator * (width - 1) + b"\n") * layout.count(b"\n"):
                return None
            try:
                numbers = orjson.loads(b"[%b]" % block.replace(separator, b",").replace(b"\n", b","))
            except orjson.JSONDecodeError:
                return None
            blocks.append(np.fromiter(numbers, float, len(numbers)))
        return np.concatenate(blocks).reshape(-1, width) if blocks else None

    @cached_property
    def _records(self) -> list[tuple[int, list[str]]]:
        records, width = [], len(self.header)
        for line, cells in self._split():
            if not any(cells) or self._is_comment(cells):
                continue
            if line == self.header_line + 1 and not any(re.search(r"(?<![\w^-])-?[0-9]", c) for c in cells):
                continue  # the columns' units
            if any(cells[width:]):
                remedy = "give every column a name"
                if self.separator == ",":
                    remedy += "; with decimal commas, separate the cells by `;`"
                message = f"row {line} has {counted(len(cells), 'cell')}, but the header has {width}"
                raise self._refusal(line, width, message, remedy)
            if len(cells) < width and self.separator == " ":
                message = f"row {line} has {counted(len(cells), 'cell')}, but the header has {width}"
                raise self._refusal(
                    line, None, message, "spaces cannot show which is empty; separate by commas"
                )
            records.append((line, cells[:width] + [""] * (width - len(cells))))
        return records

    def _is_comment(self, cells: list[str]) -> bool:
        return cells[0].startswith("#") and not (_LABEL.fullmatch(cells[0]) and len(cells) > 1)

    def _split(self) -> Iterator[tuple[int, list[str]]]:
        body = self.text[self._body]
        body = body if self.separator == " " else re.sub(f'" +(?={self.separator})', '"', body)
        lines = (line.strip(" ") for line in body.split("\n"))
        # Strict, or a quotation mark that is never closed would swallow the rows after it.
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.header_line
        try:
            for cells in reader:
                line = self.header_line + reader.line_num
                yield line, [cell.strip() for cell in cells]
        except csv.Error:
            cause = f"row {line + 1} cannot be read"
            raise self._refusal(line + 1, None, cause, "check its quotation marks") from None

    def _number(self, cell: str, row: int, place: int, required: bool) -> float:
        if _is_number(cell) and math.isfinite(number := float(cell.replace(",", ".").replace("−", "-"))):
            return number
        if cell.lower() not in NOT_MEASURED:
            remedy = "write a plain number, with no unit and no thousands separator"
            raise self._cell_refusal(row, place, f"`{cell[:40]}` is not a finite number", remedy)
        if required:
            raise self._cell_refusal(row, place, "the cell has no value", "fill it in, or remove the row")
        return math.nan

    def _check_marks(self, cells: list[str], place: int) -> None:
        """Refuses a mark that may separate thousands: reading it as a decimal mark is wrong by 1,000."""
        for mark, other in (",.", ".,"):
            marked = [row for row, cell in enumerate(cells) if mark in cell]
            doubtful = [row for row in marked if _GROUPED.fullmatch(cells[row])]
            if not doubtful:
                continue
            if len(doubtful) < len(marked):
                is_decimal = not any(other in cell for cell in cells)
            else:
                is_decimal = other not in self._decimal_marks and (mark == "." or mark in self._decimal_marks)
            if not is_decimal:
                cause = f"the mark in `{cells[doubtful[0]]}` may be a decimal mark or may separate thousands"
                remedy = "use one decimal mark throughout, and no thousands separator"
                raise self._cell_refusal(doubtful[0], place, cause, remedy)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that some number in the file uses in a way that cannot separate thousands."""
        plain = (c for row in self.rows for c in row if _is_number(c) and not _GROUPED.fullmatch(c))
        return set("".join(plain)) & set(".,")

    def _cell_refusal(self, row: int, place: int, cause: str, remedy: str) -> RitzError:
        column = f"`{self.header[place]}`" if self.header[place] else place + 1
        return self.refusal(row, place, f"row {self.lines[row]}, column {column}: {cause}", remedy)


def read_sheet(path: str | Path, names: Collection[str] | None = None) -> Sheet:
    """Reads a file whose header has some of these names, or with None a file of numbers under any header."""
    text = decoded(read_bytes(Path(path)))
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    head = [line[0] for line in islice(re.finditer("^.*", text, re.MULTILINE), MAX_TITLE_LINES)]
    found = _numbers_header(head) if names is None else _named_header(head, names)
    if found is None:
        if "\0" in text[:1000]:
            cause = "this is not a UTF-8 text file", "save it as CSV, in UTF-8"
        elif names is None:
            cause = (
                "the file has no row of two or more numbers",
                "write one row for each point, its value last",
            )
        else:
            cause = (
                f"no header row names {listed(names, 'or')}",
                "put the columns' names in the row above the numbers",
            )
        raise RitzError(Diagnostic(cause[0], Span(1, 1, 1, 2), cause[1]), file=str(path), text=text)
    return Sheet(str(path), text, *found)


def _cells(line: str, separator: str) -> list[str]:
    clipped = line[: csv.field_size_limit() - 1].strip(" ")
    return [
        cell.strip() for cell in next(csv.reader([clipped], delimiter=separator, skipinitialspace=True), [])
    ]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _is_numbers(cells: list[str], separator: str) -> bool:
    """Labels may stand beside the numbers, but not where spaces part the cells: that is a sentence."""
    count = sum(map(_is_number, cells))
    return count > 1 and (separator != " " or count == len(cells))


def _named_header(head: list[str], names: Collection[str]) -> tuple[str, tuple[str, ...], int] | None:
    """The row, and the way to split it, that give the most known names. A title's words give way to cells."""
    best, best_score = None, (0, False, 0.0)
    for line, text in enumerate(head, 1):
        for separator in SEPARATORS:
            cells = _recognised(_cells(text.lstrip("#% "), separator), names)
            known = len(set(cells).intersection(names))
            score = (known, separator != " " and len(cells) > 1, known / max(len(cells), 1))
            if separator == " " and 2 * known < len(cells):
                continue
            if known and len(cells) == 1:
                separator = ";"  # a lone column has no separator, so its commas are decimal
            if known and score > best_score:
                best, best_score = (separator, cells, line), score
    return best


def _recognised(cells: list[str], names: Collection[str]) -> tuple[str, ...]:
    """The header's names, with `T (K)` read as `T`, and `X` as `x` if the whole header is in capitals."""
    header = [normalize("NFC", cell) for cell in cells]
    header = [
        bare if (bare := _UNIT.sub("", cell)) in names and bare not in header else cell for cell in header
    ]
    if any(cell in names and cell[:1].islower() for cell in header):
        return tuple(header)
    missing = {name.casefold(): name for name in names if name not in header}
    return tuple(
        cell if cell in names else missing.get(_UNIT.sub("", cell).casefold(), cell) for cell in header
    )


def _numbers_header(head: list[str]) -> tuple[str, tuple[str, ...], int] | None:
    """The last row before the first row of numbers."""
    for line, text in enumerate(head):
        for separator in SEPARATORS:
            cells = _cells(text, separator)
            if _is_numbers(cells, separator):
                above = next((n for n in range(line, 0, -1) if any(_cells(head[n - 1], separator))), 0)
                titles = _cells(head[above - 1], separator) if above else []
                fits = len(titles) == len(cells) and not any(map(_NUMBER.fullmatch, titles))
                if len(titles) == len(cells) and not fits:  # a first row with a bad cell is still a row
                    return separator, ("",) * len(cells), above - 1
                return separator, tuple(titles) if fits else ("",) * len(cells), line
    return None
