"""What the rest of a file shows of how it is written, where cells such as 1,234 or 01/02/2024 leave that open."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa

from outgrow.io.tables import Table, is_text
from outgrow.schema import cells

Shown = Callable[[pa.Array], set[str]]
"""The conventions that some of a column's trimmed cells can only be read with."""


def in_whole_column(table: Table, name: str, shown: Shown) -> set[str]:
    """What the column's first telling batch shows, if the table holds only some of the rows."""

    def search() -> set[str]:
        columns = (batch.column(name) for batch in _batches(table) if batch.lookup(name))
        return next(filter(None, (shown(cells.trimmed(cells.plain(column))) for column in columns)), set())

    return set() if table.rows is None else _cached(table, f"{shown.__name__} of {name}", search)


def in_other_columns(table: Table, shown: Shown) -> set[str]:
    """What the text columns of the file's first batch show between them."""

    def search() -> set[str]:
        columns = map(cells.plain, filter(is_text, next(_batches(table)).cells.columns))
        return set().union(*(shown(cells.trimmed(cells.spaced_out(column)).drop_null()) for column in columns))

    return _cached(table, shown.__name__, search)


def _batches(table: Table) -> Iterator[Table]:
    return map(partial(Table, source=table.source, hints=table.hints), filter(len, table.source.batches()))


def _cached(table: Table, key: str, search: Callable[[], set[str]]) -> set[str]:
    if key not in table.source.conventions:
        table.source.conventions[key] = search()
    return table.source.conventions[key]
