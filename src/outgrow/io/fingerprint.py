"""A hash of data that depends on its values, not on how they are chunked. It tells if a refit may reuse work."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.io.output import joined_bytes
from outgrow.io.source import BATCH_ROWS
from outgrow.io.tables import as_text, is_list, is_text


def fingerprint(*values: Any) -> str:
    """Hash tables, columns, arrays, JSON values, and dicts of these."""
    digest = hashlib.sha256()
    for value in values:
        for buffer in _buffers(value):
            digest.update(buffer)
    return digest.hexdigest()


def _buffers(value: Any) -> Iterator[Any]:
    if isinstance(value, pa.Table):
        value = dict(zip(value.column_names, value.columns, strict=True))
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _buffers(name)
            yield from _buffers(item)
    elif isinstance(value, np.ndarray):
        yield from _buffers([value.dtype.str, value.shape])
        for start in range(0, len(value), BATCH_ROWS):
            yield np.ascontiguousarray(value[start : start + BATCH_ROWS]).view(np.uint8)
    elif isinstance(value, pa.Array):
        yield from _buffers(pa.chunked_array([value]))
    elif isinstance(value, pa.ChunkedArray):
        for start in range(0, len(value), BATCH_ROWS):
            yield from _column_buffers(value.slice(start, BATCH_ROWS))
    else:
        yield json.dumps(value).encode()


def _column_buffers(column: pa.ChunkedArray) -> Iterator[Any]:
    yield from _buffers(column.is_valid().to_numpy())
    column = column.drop_null()
    if is_list(column.type):
        yield from _buffers(pc.list_value_length(column).to_numpy().astype(np.int64))
        yield from _column_buffers(pc.list_flatten(column))
    elif pa.types.is_struct(column.type):
        for field in column.flatten():
            yield from _column_buffers(field)
    elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_timestamp(column.type):
        yield from _buffers(column.to_numpy())
    else:
        raw = is_text(column) or column.type in (pa.binary(), pa.large_binary())
        cells = (column if raw else as_text(column)).cast(pa.large_binary()).combine_chunks()
        yield from _buffers(pc.binary_length(cells).to_numpy())
        yield joined_bytes(cells)
