"""What every reader is asked and what it gives back, and the rules for finding a table among rows of cells."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError

BATCH_ROWS = 65_536  # trades the cost of a call per batch against the memory of its Python strings
HEAD_ROWS = 200  # the header is looked for in this many rows


@dataclass(frozen=True)
class Hints:
    """What the caller knows about a file that the file may not say itself."""

    expected: tuple[str, ...] = ()  # names of columns it should have: they point to the separator, header and sheet
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "day-first" or "month-first"
    keep_empty: bool = False  # whether a row of empty cells is data, as it is when its features lie in another file

    def matches(self, cells: Sequence[str]) -> int:
        """How many of the expected names are among `cells`."""
        return len({name_key(name) for name in self.expected} & {name_key(cell) for cell in cells})


@dataclass(frozen=True)
class Source:
    """An opened file. Its data rows come in order, in batches whose columns carry the names as typed.

    Parquet columns keep their types. Every other format gives text, exactly as typed.
    """

    path: Path
    batches: Callable[[], Iterator[pa.Table]]
    place: Callable[[int], str]  # where a person finds data row i, such as "line 12"
    separator: str = ""
    notes: tuple[str, ...] = ()
    seek: Callable[[range, Sequence[int]], Iterator[pa.Table]] | None = None  # reads some rows of some columns
    starts: Sequence[int] = ()  # the rows that `seek` reaches without reading others, and last the number of rows
    schema: pa.Schema | None = None
    is_file: bool = True  # if not, `path` is only what messages call the table
    conventions: dict[str, set[str]] = field(default_factory=dict)  # the cache of `schema.conventions`


def name_key(name: str) -> str:
    """A column's name with letter case and stray spaces set aside."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def filled(cells: Sequence[str]) -> list[int]:
    """The positions of the cells that hold more than spaces."""
    return [position for position, cell in enumerate(cells) if cell.strip()]


def find_header(head: Sequence[Sequence[str]], hints: Hints, path: Path) -> int:
    """The header's position among a file's first rows.

    Titles, export details and group names fill few cells, so it is the first row that fills more than half as many as
    the fullest. Where rows hold expected names, only those with the most of them are considered.
    """
    # A row-number column has no name, and is counted as if it had.
    counts = [len({0, *filled(row)}) if filled(row) else 0 for row in head]
    if not any(counts):
        raise OutgrowError(f"{path} is empty. Export the table again.")
    matches = [hints.matches(row) for row in head]
    full = [row for row, count in enumerate(counts) if 2 * count > max(counts)]
    named = [row for row in full if matches[row] == max(matches)] or [matches.index(max(matches))]
    # One name below a full row, or on row after row, is a value that happens to match.
    chance = max(matches) == 1 and named[0] > full[0] and (counts[full[0]] > 2 or len(named) > 1)
    return full[0] if chance else named[0]


def skipped_note(head: Sequence[Sequence[str]], header: int) -> tuple[str, ...]:
    """A sentence on the rows above the header, if any holds something."""
    above = [row[filled(row)[0]].strip() for row in head[:header] if filled(row)]
    if not above:
        return ()
    return (f"Skipped {len(above)} row{'s' * (len(above) > 1)} above the header, starting {above[0][:40]!r}.",)


def text_batch(header: Sequence[str], cells: list[str]) -> pa.Table:
    """A table from its cells, listed row after row."""
    flat = pa.array(cells, pa.large_string())
    columns = [flat.take(np.arange(start, len(cells), len(header))).cast(pa.string()) for start in range(len(header))]
    return pa.table(columns, names=list(header))


def has_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which cells of a text column hold more than spaces."""
    return pc.greater(pc.binary_length(pc.utf8_trim_whitespace(column)), 0)


def without_empty_rows(batch: pa.Table) -> pa.Table:
    """Drop the rows in which no cell holds anything."""
    if pc.all(has_text(batch.column(0))).as_py():
        return batch
    return batch.filter(reduce(pc.or_, map(has_text, batch.columns)))
