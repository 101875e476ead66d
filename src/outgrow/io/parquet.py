"""Parquet: one file, or a folder of parts.

`pyarrow.dataset` is not used, because it decodes a whole row group ahead of the reader and imports pandas.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from outgrow.errors import OutgrowError
from outgrow.io.source import Source

_PLAIN_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}  # few kernels take views
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_DECODED_ROWS = 32_768
_BUFFER_BYTES = 1 << 16  # for each column. With no buffer, the reader loads a whole row group, however large


def parquet_parts(path: Path) -> list[Path]:
    """The files that hold the rows, in order: part 2 comes before part 10. Writers' bookkeeping files are not parts."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file() and not any(name.startswith(("_", ".")) for name in file.relative_to(path).parts)
    ]
    parts = [file for file in files if file.suffix.lower() in (".parquet", ".parq", ".pq", "")]
    if not parts:
        raise OutgrowError(f"{path} is a folder with no Parquet files. Give a table's file, or a folder of Parquet.")
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(30), part.as_posix()))


@dataclass(frozen=True)
class _Part:
    """One file. Its row group i holds the table's rows from bounds[i] to bounds[i + 1]."""

    path: Path
    partitions: dict[str, str | None]
    bounds: tuple[int, ...]

    def read(self, rows: range, schema: pa.Schema) -> Iterator[pa.Table]:
        spans = pairwise(self.bounds)
        groups = [i for i, (start, stop) in enumerate(spans) if max(start, rows.start) < min(stop, rows.stop)]
        if not groups:
            return
        at = self.bounds[groups[0]]
        with _reading(self.path), pq.ParquetFile(self.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            if file.metadata.num_rows != self.bounds[-1] - self.bounds[0]:
                raise OutgrowError(f"{self.path} changed while it was being read. Run again once it is whole.")
            stored = set(file.schema_arrow.names)
            # Decoding is a small part of the work, and each thread that did it would keep a heap of its own.
            names = [name for name in schema.names if name in stored]
            for batch in file.iter_batches(_DECODED_ROWS, groups, names, use_threads=False):
                batch, at = batch[max(rows.start - at, 0) : rows.stop - at], at + len(batch)
                columns = [
                    batch[name] if name in stored else pa.repeat(self.partitions.get(name), len(batch))
                    for name in schema.names
                ]
                yield pa.table(columns, schema=schema)  # which casts each column to the schema's type
                if at >= rows.stop:
                    return


def open_parquet(path: Path) -> Source:
    """Open the parts under one schema. Folders named like `year=2024` give a column."""
    parts, schemas, starts = [], [], [0]
    for part in parquet_parts(path):
        with _reading(part), pq.ParquetFile(part) as file:
            file_schema, footer = file.schema_arrow, file.metadata
        sizes = (footer.row_group(group).num_rows for group in range(footer.num_row_groups))
        bounds, partitions = tuple(accumulate(sizes, initial=starts[-1])), _partitions(part.relative_to(path))
        parts.append(_Part(part, partitions, bounds))
        starts += bounds[1:]
        schemas += [file_schema, pa.schema([(key, pa.string()) for key in partitions if key not in file_schema.names])]
    with _reading(path):
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    schema = pa.schema([field.with_type(_PLAIN_TYPES.get(field.type, field.type)) for field in schema], schema.metadata)
    seek = partial(_seek, parts, schema)
    everything = partial(seek, range(starts[-1]), range(len(schema)))
    return Source(path, everything, "row {} (counting from 0)".format, seek=seek, starts=starts, schema=schema)


def _seek(parts: list[_Part], schema: pa.Schema, rows: range, columns: Sequence[int]) -> Iterator[pa.Table]:
    schema = pa.schema([schema.field(column) for column in columns], schema.metadata)
    for part in parts:
        if part.bounds[0] < rows.stop and rows.start < part.bounds[-1]:
            yield from part.read(rows, schema)


def _partitions(part: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {unquote(name): None if value == _NULL_PARTITION else unquote(value) for name, value in pairs}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise OutgrowError(f"Cannot read {path} as Parquet: {str(error).strip(' .')}. Export it again.") from error
