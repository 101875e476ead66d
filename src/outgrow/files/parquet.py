"""Parquet: one file, or a folder of parts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from outgrow.errors import OutgrowError
from outgrow.files.source import BATCH_ROWS, Source

_UNVIEWED = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}  # few kernels take views
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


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


def open_parquet(path: Path) -> Source:
    """Open the parts under one schema. Folders named like `year=2024` give a column."""
    parts = {part: _partitions(part.relative_to(path)) for part in parquet_parts(path)}
    schemas = []
    for part, partitions in parts.items():
        with _reading(part):
            own = pq.read_schema(part)
        schemas += [own, pa.schema([(name, pa.string()) for name in partitions if name not in own.names])]
    with _reading(path):
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    schema = pa.schema([field.with_type(_UNVIEWED.get(field.type, field.type)) for field in schema], schema.metadata)

    def batches() -> Iterator[pa.Table]:
        for part, partitions in parts.items():
            with _reading(part), pq.ParquetFile(part) as file:
                for batch in file.iter_batches(BATCH_ROWS):
                    columns = [
                        batch[field.name].cast(field.type)
                        if field.name in batch.schema.names
                        else pa.repeat(partitions.get(field.name), len(batch)).cast(field.type)
                        for field in schema
                    ]
                    yield pa.table(columns, schema=schema)

    return Source(path, batches, lambda row: f"row {row} (counting from 0)")


def _partitions(part: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in part.parent.parts if "=" in folder)
    return {unquote(name): None if value == _NULL_PARTITION else unquote(value) for name, value in pairs}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise OutgrowError(f"Cannot read {path} as Parquet: {str(error).strip(' .')}. Export it again.") from error
