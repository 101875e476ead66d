"""How often each answer occurs in a column that is too long to hold."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from outgrow.io.tables import Table, as_text, plain_cells
from outgrow.schema.answers.column import Cells, read_cells
from outgrow.schema.answers.spelling import key

MOST_VALUES = 50_000
"""Only the commonest values are kept: ten times the classes allowed. More find rarer ones among free text, slowly."""


@dataclass(frozen=True)
class Tally:
    """The `entries` give each `value`, its `count`, and the first `row` that holds it. Tallies add."""

    entries: pa.Table

    @classmethod
    def of(cls, table: Table, name: str) -> Tally:
        counts = np.ones(len(table), np.int64)
        return cls._grouped(pa.table({"value": comparable(table.column(name)), "count": counts, "row": table.numbers}))

    def __add__(self, other: Tally) -> Tally:
        # Buffers that came over the network are not aligned as grouping wants them. Combining copies them.
        return self._grouped(pa.concat_tables([self.entries, other.entries]).combine_chunks())

    @property
    def values(self) -> pa.ChunkedArray:
        return self.entries["value"]

    @property
    def counts(self) -> np.ndarray:
        return self.entries["count"].to_numpy()

    @property
    def keys(self) -> list[str]:
        """Each value with its spelling set aside."""
        return ["" if value is None else key(str(value)) for value in plain_cells(self.values)]

    def where(self, chosen: np.ndarray) -> Tally:
        return Tally(self.entries.filter(chosen))

    def cells(self, where: str) -> Cells:
        """The tally as a codec reads it."""
        ordered = Tally(self.entries.sort_by("row"))
        cells = read_cells(ordered.values, where)
        return replace(cells, weights=ordered.counts, rows=ordered.entries["row"].to_numpy())

    @classmethod
    def _grouped(cls, entries: pa.Table) -> Tally:
        sums = entries.group_by("value", use_threads=False).aggregate([("count", "sum"), ("row", "min")])
        entries = pa.table({"value": sums["value"], "count": sums["count_sum"], "row": sums["row_min"]})
        if len(entries) > MOST_VALUES:
            entries = entries.take(np.lexsort((entries["row"].to_numpy(), -entries["count"].to_numpy()))[:MOST_VALUES])
        return cls(entries)


def comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that Arrow can group by, and that is the same in every block."""
    dtype = column.type
    if pa.types.is_dictionary(dtype):
        return column.cast(dtype.value_type)
    if pa.types.is_float16(dtype):
        return column.cast(pa.float32())
    plain = not (pa.types.is_nested(dtype) or pa.types.is_null(dtype) or isinstance(dtype, pa.BaseExtensionType))
    return column if plain else as_text(column)
