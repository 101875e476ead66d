"""A table from a file of any supported format, with its cells exactly as typed."""

from __future__ import annotations

import base64
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.io.atomic import PathLike
from outgrow.io.delimited import open_delimited
from outgrow.io.parquet import open_parquet
from outgrow.io.records import open_records
from outgrow.io.source import Hints, Source, has_text, name_key
from outgrow.io.workbook import open_workbook
from outgrow.limits import CELL_LENGTH, COLUMNS

PARQUET = (".parquet", ".parq", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
RECORDS = (".json", ".jsonl", ".ndjson")
_NOT_TEXT = {b"PAR1": "Parquet", b"PK\x03\x04": "a workbook or zip archive", b"\x1f\x8b": "gzip", b"\x93NUMPY": "NumPy"}


@dataclass(frozen=True)
class Table:
    """Some or all of a file's data rows. `outgrow.io.columns` turns their cells into numbers and dates.

    Some of the rows come with their sorted numbers in the file, `rows`, and with how many they were taken `among`.
    """

    cells: pa.Table
    source: Source
    hints: Hints
    rows: np.ndarray | None = None
    among: int = 0

    def __len__(self) -> int:
        return self.cells.num_rows

    @property
    def total(self) -> int:
        """How many rows the file has."""
        return len(self) if self.rows is None else self.among

    @property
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
        if (found := self.lookup(name)) is not None:
            return found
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
        value = str(plain_cells(self.column(name).slice(row, 1))[0])[:60]
        return OutgrowError(f"{self.place(row)}: {value!r} in column {name!r} {problem}")


def is_parquet(path: Path) -> bool:
    """Whether `path` is read as Parquet."""
    return path.is_dir() or path.suffix.lower() in PARQUET


def read_table(path: PathLike, hints: Hints | None = None) -> Table:
    """Read every row. A file whose extension is unknown is read as delimited text."""
    hints = hints or Hints()
    return read_whole(open_source(Path(path), hints), hints)


def read_whole(source: Source, hints: Hints) -> Table:
    """Every row of an opened file."""
    cells = pa.concat_tables([batch.cells for batch in read_batches(source, hints)], promote_options="default")
    table = Table(cells.select(data_columns(cells)), source, hints)
    refuse_totals(table)
    return table


def read_batches(source: Source, hints: Hints) -> Iterator[Table]:
    """Read the rows a batch at a time. Batches of JSON records hold only the columns that their own records have."""
    rows = 0
    with reading(source.path):
        for cells in filter(len, source.batches()):
            batch = Table(cells, source, hints, np.arange(rows, rows + len(cells)))
            check_cells(batch)
            yield batch
            rows += len(cells)
    if not rows:
        raise OutgrowError(f"{source.path} has no data rows. Export the table again.")


def data_columns(cells: pa.Table) -> list[int]:
    """A separator at the end of each line, or a margin left of the table, makes a column with no name and no values."""
    return [i for i, name in enumerate(cells.column_names) if name.strip() or _holds_anything(cells.column(i))]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read into a message about `path`."""
    try:
        yield
    except OSError as error:
        raise OutgrowError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error


def is_text(column: pa.ChunkedArray) -> bool:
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


def open_source(path: Path, hints: Hints) -> Source:
    """Open a file with the reader that its extension names."""
    with reading(path):
        return _open(path, hints)


def _open(path: Path, hints: Hints) -> Source:
    path.stat()
    if is_parquet(path):
        return open_parquet(path)
    if not path.is_file():
        raise OutgrowError(f"{path} is a pipe or a device, which can be read only once. Save the table to a file.")
    if path.suffix.lower() in WORKBOOKS:
        return open_workbook(path, hints)
    with path.open("rb") as file:
        start = file.read(8)
    for magic, kind in _NOT_TEXT.items():
        if start.startswith(magic):
            raise OutgrowError(f"{path} is {kind}, not text. Unpack it, or give it the extension of its format.")
    return open_records(path, hints) if path.suffix.lower() in RECORDS else open_delimited(path, hints)


def check_cells(batch: Table) -> None:
    """Refuse what is wrong with some rows whatever the others hold."""
    COLUMNS.check(len(batch.names), str(batch.source.path))
    name, count = Counter(batch.names).most_common(1)[0]
    if count > 1:
        raise OutgrowError(f"{batch.source.path} has {count} columns named {name!r}. Give each a name of its own.")
    _refuse_repeated_header(batch)
    for name, column in zip(batch.names, batch.cells.columns, strict=True):
        if is_text(column) and column.nbytes > CELL_LENGTH.most:
            lengths = pc.utf8_length(column)
            if (longest := pc.max(lengths).as_py()) > CELL_LENGTH.most:
                CELL_LENGTH.check(longest, f"{batch.place(pc.index(lengths, longest).as_py())}, column {name!r}")


def _holds_anything(column: pa.ChunkedArray) -> bool:
    return not is_text(column) or bool(pc.any(has_text(column)).as_py())


def refuse_totals(table: Table) -> None:
    """A spreadsheet's last row may sum the others. It says "Total" in a column where no other row does."""
    last = {name: plain_cells(table.column(name)[-1:])[0] for name in table.names}
    texts = {name: cell for name, cell in last.items() if isinstance(cell, str) and cell.strip()}
    words = {name: cell for name, cell in texts.items() if any(map(str.isalpha, cell))}
    if table.total < 3 or len(words) != 1 or len(texts) < 2:
        return
    ((name, word),) = words.items()
    says_total = name_key(word).strip(":") in ("total", "totals", "grand total", "sum")
    if says_total and pc.index(table.column(name), word).as_py() == len(table) - 1:
        raise table.mistake(name, len(table) - 1, "marks a row of totals, which is not data. Delete that row.")


def _refuse_repeated_header(batch: Table) -> None:
    """Files joined end to end keep their headers."""
    named = [(name, cells) for name, cells in zip(batch.cells.column_names, batch.cells.columns, strict=True) if name]
    if len(named) > 1 and all(is_text(cells) for _, cells in named) and pc.index(named[0][1], named[0][0]).as_py() >= 0:
        row = pc.index(reduce(pc.and_, (pc.equal(cells, name) for name, cells in named)), True).as_py()
        if row >= 0:
            raise OutgrowError(f"{batch.place(row)} repeats the header, as when files are joined. Delete that row.")
