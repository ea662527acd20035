"""The one reader and writer of tables.

The reader takes a table as people save it: commas, semicolons, tabs or spaces; decimal commas; a title above the
header; empty rows. The writer gives plain UTF-8 with commas, one header row and nine significant digits.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically

MAX_ROWS = 5_000_000
MAX_BYTES = 2_000_000_000
_SAMPLE_ROWS = 100  # the delimiter and the header are found among these
_DELIMITERS = "\t;,|"  # commas come after the marks that leave them free to be decimal commas
_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with one
_UNIT = re.compile(r"\s*[(\[]\s*(.*?)\s*[)\]]$|[_ /](mm|cm|m|rad|deg)$", re.IGNORECASE)
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Table:
    """Rows of text under named columns. Look-ups ignore case, spaces, underscores and a unit after the name.

    A file with no header has the names "1", "2", … and `has_header` false. `lines` is each row's line in the file.
    """

    path: Path
    names: list[str]
    has_header: bool
    lines: list[int]
    _rows: list[str]
    _delimiter: str

    def __len__(self) -> int:
        return len(self._rows)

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
        return [_unguarded(_cells(row, self._delimiter)[column]) for row in self._rows]

    def numbers(self, names: Sequence[str] | None = None) -> np.ndarray:
        """These columns, or all of them, as finite floats: (rows, columns)."""
        columns = list(range(len(self.names))) if names is None else [self.column(name) for name in names]
        if not self._rows or not columns:
            return np.empty((len(self), len(columns)))
        for rows in self._plain_readings():
            try:
                values = np.loadtxt(
                    rows, delimiter=self._delimiter, usecols=columns, quotechar='"', comments=None, ndmin=2
                )
            except ValueError:
                continue
            if np.isfinite(values).all():
                return values
        return self._numbers_cell_by_cell(columns)

    def _plain_readings(self) -> Iterator[Iterable[str]]:
        yield self._rows
        if self._delimiter == ";":
            # Points become commas too, so that a file that mixes the two fails here and is looked at closely.
            swap = str.maketrans(",.", ".,")
            yield (row.translate(swap) for row in self._rows)

    def _numbers_cell_by_cell(self, columns: list[int]) -> np.ndarray:
        values = np.empty((len(self), len(columns)))
        doubtful: tuple[int, str] | None = None
        marks: dict[str, tuple[int, str]] = {}
        for index, row in enumerate(self._rows):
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
    if path.stat().st_size > MAX_BYTES:
        raise RigError(f"{path.name} is over {MAX_BYTES / 1e9:g} GB, the limit for a table: split it.")
    try:
        lines, rows = _read_rows(path)
        if not rows:
            raise RigError(f"{path.name} is empty: give it a header row and a row of values.")
        delimiter = _find_delimiter(rows[:_SAMPLE_ROWS])
        if delimiter == " ":
            rows = [" ".join(row.split()) for row in rows]
        start, header = _find_header([_cells(row, delimiter) for row in rows[:_SAMPLE_ROWS]])
        names = header or [str(column + 1) for column in range(_extent(_cells(rows[start], delimiter)))]
        kept = [
            index
            for index in range(start, len(rows))
            if not (header and rows[index] == rows[start - 1])  # files joined end to end repeat their header
            and _is_data(rows[index], delimiter, len(names), lines[index], path)
        ]
    except UnicodeDecodeError:
        raise RigError(f'{path.name} is not UTF-8 text: save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise RigError(f"{path.name} is not a table ({error}): save it as CSV.") from None
    return Table(path, names, bool(header), [lines[i] for i in kept], [rows[i] for i in kept], delimiter)


def write_table(path: Path | str, names: Sequence[str] | None, rows: np.ndarray | Iterable[Sequence[Any]]) -> None:
    """Write a table in one step; with `names` None it has no header. Text that looks like a formula gets a `'`."""
    content = io.BytesIO()
    text = io.TextIOWrapper(content, encoding="utf-8", newline="", write_through=True)
    writer = csv.writer(text, lineterminator="\n")
    if names is not None:
        writer.writerow(map(_written, names))
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "f":
        template = ",".join(["%.9g"] * rows.shape[1]) + "\n"
        text.writelines(template % tuple((row + 0.0).tolist()) for row in rows)
    else:
        writer.writerows(map(_written, row) for row in rows)
    write_atomically(Path(path), content.getvalue())


def _read_rows(path: Path) -> tuple[list[int], list[str]]:
    """The rows that hold anything, and the line that each starts on. A quoted cell may span lines."""
    lines: list[int] = []
    rows: list[str] = []
    with path.open(encoding="utf-8-sig") as file:
        numbered = enumerate(file, 1)
        for line, row in numbered:
            if row.count('"') % 2 and re.search(r'(^|[,;\t|])\s*"([^"]|"")*$', row):
                for _, more in islice(numbered, _SAMPLE_ROWS):
                    row += more
                    if more.count('"') % 2:
                        break
                else:
                    raise RigError(f"Line {line} of {path.name} opens a quotation mark and never closes it: close it.")
            if row.strip(' \t\n,;|"\xa0\x1a') and not row.startswith("sep="):
                lines.append(line)
                rows.append(row.rstrip("\n"))
            if len(rows) > MAX_ROWS + _SAMPLE_ROWS:
                raise RigError(f"{path.name} has over {MAX_ROWS:,} rows, the limit for a table: split it.")
    return lines, rows


def _cells(row: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([row], delimiter=delimiter, skipinitialspace=True)) if '"' in row else row.split(delimiter)
    return [cell.strip() for cell in cells]


def _extent(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _find_delimiter(sample: list[str]) -> str:
    """The mark that sets the most numbers apart, and then parts the most rows."""

    def merit(delimiter: str) -> tuple[int, int]:
        split = [_cells(row.replace("\n", " "), delimiter) for row in sample]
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
    names = [_unguarded(name) for name in sample[first][: _extent(sample[first])]]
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


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_FORMULA_MARKS) else text


def _written(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip("'").startswith(_FORMULA_MARKS) else value
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    return "" if value is None else f"{value + 0.0:.9g}"
