"""The one writer of tables: plain UTF-8 with commas, one header row and nine significant digits."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from shapepilot.hardware.files import replacing

Rows = np.ndarray | Iterable[Sequence[Any]]

_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with one
_ROWS_AT_ONCE = 4096


def write_table(path: Path | str, names: Sequence[str] | None, rows: Rows) -> None:
    """Write a table in one step; with `names` None it has no header. Text that looks like a formula gets a `'`."""
    with writing_table(path) as add:
        if names is not None:
            add([names])
        add(rows)


@contextmanager
def writing_table(path: Path | str) -> Iterator[Callable[[Rows], None]]:
    """Yields `add(rows)`, for a table that is too long to hold. The file appears only if the block ends well."""
    with replacing(Path(path)) as file:
        text = codecs.getwriter("utf-8")(file)
        writer = csv.writer(text, lineterminator="\n")

        def add(rows: Rows) -> None:
            if isinstance(rows, np.ndarray) and rows.dtype.kind == "f":
                line = b",".join([b"%.9g"] * rows.shape[1]) + b"\n"
                for start in range(0, len(rows), _ROWS_AT_ONCE):
                    part = rows[start : start + _ROWS_AT_ONCE] + 0.0  # which turns -0 into 0
                    file.write(line * len(part) % tuple(part.ravel().tolist()))
            else:
                writer.writerows(map(_written, row) for row in rows)

        yield add


def unguarded(text: str) -> str:
    """A cell's text as it was before it was written."""
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    return text.lstrip("' ").startswith(_FORMULA_MARKS)


def _written(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _is_formula(value) else value
    if isinstance(value, int | np.integer | np.bool_):
        return str(int(value))
    return "" if value is None else f"{value + 0.0:.9g}"
