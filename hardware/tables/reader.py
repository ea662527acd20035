"""The one reader of tables, which takes them as people save them.

Commas, semicolons, tabs or spaces; decimal commas; a title above the header; empty rows.
"""

import csv
import math
import re
import weakref
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.tables.writer import unguarded

MAX_ROWS = 5_000_000
MAX_BYTES = 2_000_000_000
_SAMPLE_ROWS = 100  # the delimiter and the header are found among these
_DELIMITERS = "\t;,|"  # commas come after the marks that leave them free to be decimal commas
_HELD_BYTES = 30_000_000  # the text of a longer table waits in a temporary file
_BYTES_AT_ONCE = 2_000_000
_ROWS_AT_ONCE = 10_000
_UNIT = re.compile(r"\s*[(\[]\s*(.*?)\s*[)\]]$|[_ /](mm|cm|m|rad|deg|s|ms|us|ns)$", re.IGNORECASE)
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Table:
    """Rows of text under named columns. Look-ups ignore case, spaces, underscores and a unit after the name.

    A file with no header has the names "1", "2", … and `has_header` false. `lines` is each row's line in the file.
    """

    def __init__(
        self, path: Path, names: list[str], has_header: bool, delimiter: str, rows: Iterable[tuple[int, str]]
    ) -> None:
        self.path, self.names, self.has_header, self._delimiter = path, names, has_header, delimiter
        self.lines = array("L")
        self._text = SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115 (it lives as long as the table)
        weakref.finalize(self, self._text.close)
        rows = iter(rows)
        while block := list(islice(rows, _ROWS_AT_ONCE)):
            self.lines.extend(line for line, _ in block)
            self._text.write(("\n".join(row for _, row in block) + "\n").encode())

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    def where(self, row: int) -> str:
        """The start of a message about the row with this index."""
        return f"Line {self.lines[row]} of {self.path.name}"

    def unit(self, name: str) -> str:
        """The unit in the column's header, as in "x (mm)" or "x_mm", in lower case; empty if there is none."""
        found = _UNIT.search(self.names[self.column(name)])
        return (found[1] or found[2] or "").lower() if found else ""

    def text(self, name: str) -> list[str]:
        column = self.column(name)
        return [unguarded(_cells(row, self._delimiter)[column]) for row in self._rows()]

    def numbers(self, names: Sequence[str] | None = None) -> np.ndarray:
        """These columns, or all of them, as finite floats: (rows, columns)."""
        columns = list(range(len(self.names))) if names is None else [self.column(name) for name in names]
        if not len(self) or not columns:
            return np.empty((len(self), len(columns)))
        for rows in self._plain_readings():
            try:
                values = np.loadtxt(
                    rows, delimiter=self._delimiter, usecols=columns, quotechar='"', comments=None, ndmin=2
                )
            except ValueError:
                continue
            if len(values) == len(self) and np.isfinite(values).all():
                return values
        return self._numbers_cell_by_cell(columns)

    def _rows(self) -> Iterator[str]:
        self._text.seek(0)
        while text := self._text.read(_BYTES_AT_ONCE) + self._text.readline():
            yield from text.decode()[:-1].split("\n")

    def _plain_readings(self) -> Iterator[Iterable[str]]:
        yield self._rows()
        if self._delimiter == ";":
            # Points are spoilt, so that a file that mixes the two marks fails here and is looked at closely.
            yield (row.replace(".", "!").replace(",", ".") for row in self._rows())

    def _numbers_cell_by_cell(self, columns: list[int]) -> np.ndarray:
        values = np.empty((len(self), len(columns)))
        doubtful: tuple[int, str] | None = None
        marks: dict[str, tuple[int, str]] = {}
        for index, row in enumerate(self._rows()):
            cells = _cells(row, self._delimiter)
            for place, column in enumerate(columns):
                cell = cells[column]
                values[index, place] = value = _number(cell)
                if not math.isfinite(value):
                    found = f'"{cell[:40]}"' if cell else "nothing"
                    raise RigError(
                        f'{self.where(index)} has {found} in column "{self.names[column]}": put a plain number there.'
                    )
                if self._delimiter != ";" and _GROUPED_THOUSANDS.fullmatch(cell):
                    doubtful = doubtful or (index, cell)
                elif "," in cell or "." in cell:
                    marks.setdefault("," if "," in cell else ".", (index, cell))
        if len(marks) == 2 or (doubtful and "," not in marks):
            index, cell = doubtful or max(marks.values())
            raise RigError(
                f'{self.where(index)} has "{cell}", whose mark could be a decimal or a thousands separator: '
                "save the table with one decimal mark and no thousands separators."
            )
        return values

    def _matches(self, name: str) -> list[int]:
        for key in (str, str.casefold, _key):
            if found := [column for column, own in enumerate(self.names) if key(own) == key(name)]:
                return found
        return []

    def column(self, name: str) -> int:
        """The column's place among `names`."""
        found = self._matches(name)
        if len(found) > 1:
            raise RigError(f'{self.path.name} has {len(found)} columns named "{name}": keep one.')
        if not found and not self.has_header:
            raise RigError(f'{self.path.name} has no header row: add one that names the column "{name}".')
        if not found:
            raise RigError(f'{self.path.name} has no column "{name}" (it has {", ".join(self.names)[:200]}): add it.')
        return found[0]


def read_table(path: Path | str) -> Table:
    path = Path(path)
    _check_size(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            return _table_of(_filled_rows(file, path), path)
    except UnicodeDecodeError:
        raise RigError(f'{path.name} is not UTF-8 text: save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise RigError(f"{path.name} is not a table ({error}): save it as CSV.") from None


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise RigError(f"{path.name} is over {MAX_BYTES / 1e9:g} GB, the limit for a table: split it.")
    if size > MAX_ROWS:
        with path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(_BYTES_AT_ONCE), b""))
        if lines > MAX_ROWS + _SAMPLE_ROWS:
            raise RigError(f"{path.name} has over {MAX_ROWS:,} rows, the limit for a table: split it.")


def _table_of(rows: Iterator[tuple[int, str]], path: Path) -> Table:
    top = list(islice(rows, _SAMPLE_ROWS))
    if not top:
        raise RigError(f"{path.name} is empty: give it a header row and a row of values.")
    delimiter = _find_delimiter([row for _, row in top])
    if delimiter == " ":
        top = [(line, " ".join(row.split())) for line, row in top]
        rows = ((line, " ".join(row.split())) for line, row in rows)
    sample = [_cells(row, delimiter) for _, row in top]
    start, header = _find_header(sample)
    names = header or [str(column + 1) for column in range(_extent(sample[start]))]
    repeated = top[start - 1][1] if header else None  # files joined end to end repeat their header
    kept = (
        (line, row)
        for line, row in chain(top[start:], rows)
        if row != repeated and _is_data(row, delimiter, len(names), line, path)
    )
    return Table(path, names, bool(header), delimiter, kept)


def _filled_rows(file: IO[str], path: Path) -> Iterator[tuple[int, str]]:
    """The rows that hold anything, each with the line that it starts on. A cell that spans lines gets spaces."""
    numbered = enumerate(file, 1)
    for line, row in numbered:
        if '"' in row and row.count('"') % 2 and re.search(r'(^|[,;\t|])\s*"([^"]|"")*$', row):
            for _, more in islice(numbered, _SAMPLE_ROWS):
                row = f"{row[:-1]} {more}"
                if more.count('"') % 2:
                    break
            else:
                raise RigError(f"Line {line} of {path.name} opens a quotation mark and never closes it: close it.")
        if row.strip(' \t\n,;|"\xa0\x1a') and not row.startswith("sep="):
            yield line, row.rstrip("\n")


def _cells(row: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True)) if '"' in row else row.split(delimiter)
    return [cell.strip() for cell in cells]


def _extent(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _find_delimiter(sample: list[str]) -> str:
    """The mark that sets the most numbers apart, and then parts the most rows."""

    def merit(delimiter: str) -> tuple[int, int]:
        split = [_cells(row, delimiter) for row in sample]
        numbers = sum(math.isfinite(_number(cell)) for cells in split for cell in cells)
        return numbers, sum(len(cells) > 1 for cells in split)

    best = max(_DELIMITERS, key=merit)
    spaced = sample[-1].split()
    return " " if not merit(best)[0] and all(math.isfinite(_number(cell)) for cell in spaced) else best


def _find_header(sample: list[list[str]]) -> tuple[int, list[str] | None]:
    """The index of the first row of values, and the names above it. Narrower rows above those are a title."""
    numeric = [any(math.isfinite(_number(cell)) for cell in cells) for cells in sample]
    extents = Counter(_extent(cells) for cells, found in zip(sample, numeric, strict=True) if found or not any(numeric))
    usual = max(extents, key=lambda extent: (extents[extent], extent))
    first = next(i for i, cells in enumerate(sample) if _extent(cells) >= usual and numeric[i] == any(numeric))
    # A header may be narrower than its rows by mistake, but a title is seldom half as wide.
    above = [i for i in range(first) if not numeric[i] and _extent(sample[i]) >= min(usual, max(2, usual / 2))]
    if above:
        first = max(above, key=lambda i: (len(set(sample[i]) - {""}) >= usual - 1, i))
    elif all(not cell or math.isfinite(_number(cell)) for cell in sample[first]):
        return first, None
    names = [unguarded(name) for name in sample[first][: _extent(sample[first])]]
    names[0] = names[0].removeprefix("#").strip()  # numpy writes its header as a comment
    return first + 1, names[1:] if sample[first][0] == "#" and len(names) > usual else names


def _is_data(row: str, delimiter: str, width: int, line: int, path: Path) -> bool:
    if '"' not in row and row.count(delimiter) == width - 1:
        return True
    cells = _cells(row, delimiter)
    if len(cells) >= width >= _extent(cells):
        return True
    if row.startswith("#"):
        return False
    cause = "is short" if len(cells) < width else "is too long"
    raise RigError(
        f"Line {line} of {path.name} {cause}, with values for {_extent(cells)} of {width} columns: give one a column."
    )


def _number(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def _key(name: str) -> str:
    return re.sub(r"[\s_]", "", _UNIT.sub("", name)).casefold()
