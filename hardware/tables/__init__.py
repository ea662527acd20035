"""Tables on disk: one reader and one writer for every command."""

from shapepilot.hardware.tables.reader import Table, read_table
from shapepilot.hardware.tables.writer import write_table, writing_table

__all__ = ["Table", "read_table", "write_table", "writing_table"]
