"""Reading a file of any supported format into a table, and refusing what is wrong in any format."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.io.atomic import PathLike
from outgrow.io.delimited import open_delimited
from outgrow.io.parquet import open_parquet
from outgrow.io.records import open_records
from outgrow.io.source import Hints, Source, has_text, name_key
from outgrow.io.tables import Table, is_text, plain_cells
from outgrow.io.workbook import open_workbook
from outgrow.limits import CELL_LENGTH, COLUMNS

PARQUET = (".parquet", ".parq", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
RECORDS = (".json", ".jsonl", ".ndjson")
_NOT_TEXT = {b"PAR1": "Parquet", b"PK\x03\x04": "a workbook or zip archive", b"\x1f\x8b": "gzip", b"\x93NUMPY": "NumPy"}


def is_parquet(path: Path) -> bool:
    """Whether `path` is read as Parquet."""
    return path.is_dir() or path.suffix.lower() in PARQUET


def read_table(path: PathLike, hints: Hints | None = None) -> Table:
    """Read every row. A file whose extension is unknown is read as delimited text."""
    hints = hints or Hints()
    return read_whole(open_source(Path(path), hints), hints)


def read_whole(source: Source, hints: Hints) -> Table:
    """Every row of an opened file."""
    batches = [batch.cells for batch in read_batches(source, hints)]
    # Only JSON's batches differ in their columns. Unifying the others would trip over two columns with no name.
    alike = all(batch.schema == batches[0].schema for batch in batches)
    cells = pa.concat_tables(batches, promote_options="none" if alike else "default")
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
