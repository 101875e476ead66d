"""The table that every file and data frame becomes, with its cells exactly as typed."""

from __future__ import annotations

import base64
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.source import Hints, Source, name_key


@dataclass(frozen=True)
class Table:
    """Some or all of the rows of a file or a data frame, with their cells as the user gave them.

    A part of the rows comes with their sorted numbers in the whole, `rows`, and with how many they were taken `among`.
    `named` is False where the columns' names are ours, and `lone` marks one column that was given without a table.
    """

    cells: pa.Table
    source: Source
    hints: Hints
    rows: np.ndarray | None = None
    among: int = 0
    named: bool = True
    lone: bool = False

    @classmethod
    def of(cls, cells: pa.Table, title: str, hints: Hints | None = None) -> Table:
        """A table that was never a file. It is read as its comma-separated copy would be."""
        source = Source(Path(title), [cells].__iter__, "row {}".format, separator=",", is_file=False)
        return cls(cells, source, hints or Hints())

    def __len__(self) -> int:
        return self.cells.num_rows

    def __getitem__(self, rows: slice) -> Table:
        return replace(self, cells=self.cells[rows], rows=self.numbers[rows], among=self.total)

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape

    @property
    def total(self) -> int:
        """How many rows the file has."""
        return len(self) if self.rows is None else self.among

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's number in the file."""
        return np.arange(len(self)) if self.rows is None else self.rows

    def locate(self, rows: Iterable[int]) -> np.ndarray:
        """Where these rows of the file are in this table, which must hold them."""
        rows = np.fromiter(rows, np.int64)
        return rows if self.rows is None else np.searchsorted(self.rows, rows)

    def take(self, positions: np.ndarray) -> Table:
        """The rows at these sorted positions."""
        return replace(self, cells=self.cells.take(positions), rows=self.numbers[positions], among=self.total)

    def select(self, names: Iterable[str]) -> Table:
        """Only these columns, which must be spelt as in `names`."""
        names = list(names)
        return replace(self, cells=self.cells.select([self._positions[name] for name in names]).rename_columns(names))

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, less stray spaces. One that has none is called by its position."""
        return [name.strip() or f"unnamed {number}" for number, name in enumerate(self.cells.column_names, 1)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        """Each column's position by its name, and by its name's key where no other column shares that."""
        keys = [name_key(name) for name in self.names]
        counts = Counter(keys)
        loose = {key: position for position, key in enumerate(keys) if counts[key] == 1}
        return loose | {name: position for position, name in enumerate(self.names)}

    def lookup(self, name: str) -> str | None:
        """This table's spelling of a column's name, or None if it has no such column."""
        position = self._positions.get(name, self._positions.get(name_key(name)))
        return None if position is None else self.names[position]

    def find(self, name: str, purpose: str = "") -> str:
        """As `lookup`, but a missing column is the user's mistake. `purpose` says why it is wanted."""
        if (spelt := self.lookup(name)) is not None:
            return spelt
        close = get_close_matches(name, self.names, n=1)
        shown = ", ".join(name[:40] for name in self.names[:20]) + ", ..." * (len(self.names) > 20)
        raise OutgrowError(
            f"{self.source.path} has no column {name!r}{f' ({purpose})' if purpose else ''}. "
            + (f"Did you mean {close[0]!r}? " if close else "")
            + f"Its columns are: {shown}."
        )

    def column(self, name: str) -> pa.ChunkedArray:
        """One column's cells."""
        return self.cells.column(self._positions[self.find(name)])

    def place(self, row: int) -> str:
        """Where a person finds a row: the file, and the line in it."""
        return f"{self.source.path}, {self.source.place(row if self.rows is None else int(self.rows[row]))}"

    def mistake(self, name: str, row: int, problem: str) -> OutgrowError:
        """An error that names a cell's line, column and value. `problem` finishes the sentence and gives the fix."""
        cell = plain_cells(self.column(name).slice(row, 1))[0]
        value = f"{len(cell):,} bytes" if isinstance(cell, bytes) else str(cell)
        value = value if len(value) <= 120 else f"{value[:60]}...{value[-50:]}"
        return OutgrowError(f"{self.place(row)}: {value!r} in column {name!r} {problem}")


def is_text(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a column's cells are text."""
    return column.type in (pa.string(), pa.large_string())


def is_list(dtype: pa.DataType) -> bool:
    """Whether a column of this type holds a list in each cell."""
    return pa.types.is_list(dtype) or pa.types.is_large_list(dtype) or pa.types.is_fixed_size_list(dtype)


def is_opaque(dtype: pa.DataType) -> bool:
    """Whether cells of this type have no plain spelling: lists, records, bytes, and other libraries' own types."""
    binary = dtype in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(dtype)
    return binary or pa.types.is_nested(dtype) or isinstance(dtype, pa.BaseExtensionType)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any column as text, null where it is null. Lists and records become JSON, and bytes base64."""
    if is_opaque(column.type):
        return pa.chunked_array([[None if cell is None else _spell(cell) for cell in plain_cells(column)]], pa.string())
    return column if is_text(column) else column.cast(pa.string())


def plain_cells(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Cells as Python's values. Its times stop at microseconds, so those in nanoseconds become text."""
    dtype = _without_nanoseconds(column.type)
    return (column if dtype == column.type else column.cast(dtype)).to_pylist()


def _without_nanoseconds(dtype: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(dtype):
        return pa.struct([field.with_type(_without_nanoseconds(field.type)) for field in dtype])
    if pa.types.is_map(dtype):
        return pa.map_(_without_nanoseconds(dtype.key_type), _without_nanoseconds(dtype.item_type))
    if is_list(dtype) and (inner := _without_nanoseconds(dtype.value_type)) != dtype.value_type:
        return pa.large_list(inner)
    return pa.string() if getattr(dtype, "unit", "") == "ns" else dtype


def _spell(cell: object) -> str:
    return json.dumps(cell, ensure_ascii=False, default=_plain).removeprefix('"').removesuffix('"')


def _plain(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
