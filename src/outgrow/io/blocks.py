"""A table of any size, as blocks of rows that can be read again and again, here or on a cluster.

Block i always holds the rows from i * BLOCK_ROWS on, wherever files and row groups end. So whatever is computed block
by block does not depend on how the table is stored. A table that is held in memory is its own single block.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.readers import (
    check_cells,
    data_columns,
    is_parquet,
    open_source,
    read_batches,
    read_whole,
    reading,
    refuse_totals,
)
from outgrow.io.source import Hints, Source
from outgrow.io.tables import Table
from outgrow.spectral.chunks import Parts

BLOCK_ROWS = 32_768
"""More spread the fixed cost of each column over more rows, and take more memory."""
TASK_BLOCKS = 4
"""The fewest blocks in a task on a cluster. More return fewer matrices, and give fewer workers something to do."""
MOST_TASKS = 4_096
"""Beyond this, tasks grow longer instead. More balance a large cluster better, and burden the scheduler."""
HELD_BYTES = 100_000_000
"""Delimited text, with its embeddings, is held up to this size. Streaming parses it anew in each pass."""


@dataclass(frozen=True)
class Blocks:
    """`head` is the whole table if that is held, and otherwise has only its columns, which lie at `columns`."""

    head: Table
    columns: tuple[int, ...] = ()
    remote: bool = False
    checked: bool = True

    @property
    def held(self) -> bool:
        return self.head.rows is None

    @property
    def total(self) -> int:
        return self.head.total

    def select(self, names: Iterable[str]) -> Blocks:
        """Only these columns, which Parquet reads without touching the others."""
        if self.held:
            return self
        places = [self.head.names.index(name) for name in dict.fromkeys(names)]
        cells = self.head.cells.rename_columns(self.head.names).select(places)
        columns = tuple(self.columns[place] for place in places)
        return replace(self, head=replace(self.head, cells=cells), columns=columns, checked=False)

    def spans(self) -> Parts:
        """The ranges of rows that one reader takes: all of them here, and on a cluster a few row groups each.

        Each starts with the first block that begins in some row group, so it decodes less than a block in vain.
        """
        bounds, least = [0], max(TASK_BLOCKS * BLOCK_ROWS, self.total // MOST_TASKS)
        for start in self.head.source.starts if self.remote else ():
            start = -(-start // BLOCK_ROWS) * BLOCK_ROWS
            if bounds[-1] + least <= start < self.total:
                bounds.append(start)
        bounds.append(self.total)
        return Parts([partial(range, *span) for span in pairwise(bounds)], bounds, remote=self.remote)

    def parts(self, through: Callable[[Iterator[Table]], Iterable[Table]] = iter) -> Parts:
        """The blocks, for map and reduce. `through` may thin them out."""
        return replace(self.spans(), pieces=lambda span: through(self.read(span)), threaded=not self.held)

    def read(self, span: range) -> Iterator[Table]:
        """The blocks of one span."""
        if self.held:
            yield self.head
            return
        start, source, names = span.start, self.head.source, self.head.cells.column_names
        with reading(source.path):
            for cells in _evened(self._batches(span)):
                rows, start = np.arange(start, start + len(cells)), start + len(cells)
                cells = cells if cells.column_names == names else cells.rename_columns(names)
                block = replace(self.head, cells=cells, rows=rows)
                if start > span.stop:
                    break
                if self.checked:
                    check_cells(block)
                    if start == self.total:
                        refuse_totals(block)
                yield block
        pa.default_memory_pool().release_unused()  # or NumPy, which works next, could not use what the reader freed
        if start != span.stop:
            raise OutgrowError(f"{source.path} changed while it was being read. Run again once it is whole.")

    def _batches(self, span: range) -> Iterator[pa.Table]:
        source = self.head.source
        if source.seek:
            return source.seek(span, self.columns)
        return (cells.select(self.columns) for cells in source.batches())


def open_blocks(
    path: Path, hints: Hints, *, most_held: int, beside: Path | None = None, remote: bool = False
) -> Blocks:
    """Stream Parquet of more than `most_held` rows, and delimited text that is large with the file `beside` it."""
    if remote and path.exists() and not is_parquet(path):
        raise OutgrowError(f"A cluster reads Parquet, and {path} is not. Convert it, or leave out --scheduler.")
    source = open_source(path.absolute() if remote else path, hints)
    if source.schema is not None:
        cells, total = source.schema.empty_table(), source.starts[-1]
        columns = list(range(cells.num_columns))
    elif source.separator and sum(f.stat().st_size for f in (path, beside) if f and f.is_file()) > HELD_BYTES:
        cells, total, columns = _counted(source, hints)
    else:
        return Blocks(read_whole(source, hints))
    if total <= (0 if remote else most_held):
        return Blocks(read_whole(source, hints))
    head = Table(cells.select(columns), source, hints, np.zeros(0, np.int64), total)
    check_cells(head)
    return Blocks(head, tuple(columns), remote)


def _counted(source: Source, hints: Hints) -> tuple[pa.Table, int, list[int]]:
    """A first pass over text: its empty table, how many rows it has, and which columns are data."""
    total, columns = 0, set()
    for batch in read_batches(source, hints):
        total += len(batch)
        columns.update(data_columns(batch.cells))
    return batch.cells.schema.empty_table(), total, sorted(columns)


def _evened(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    rows = 0
    for cells in filter(len, batches):
        waiting.append(cells)
        rows += len(cells)
        while rows >= BLOCK_ROWS:
            cells, rows = pa.concat_tables(waiting), rows - BLOCK_ROWS
            yield cells.slice(0, BLOCK_ROWS)
            waiting = [cells.slice(BLOCK_ROWS)] if rows else []
    if rows:
        yield pa.concat_tables(waiting)
