"""A hash of data's values, whatever chunks they lie in: equal fingerprints mean that earlier work still holds."""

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


def fingerprint(*things: Any) -> str:
    """Hash tables, columns, arrays, JSON values, and dicts of these."""
    digest = hashlib.sha256()
    for thing in things:
        for piece in _pieces(thing):
            digest.update(piece)
    return digest.hexdigest()


def _pieces(thing: Any) -> Iterator[Any]:
    if isinstance(thing, pa.Table):
        thing = dict(zip(thing.column_names, thing.columns, strict=True))
    if isinstance(thing, Mapping):
        for name, value in thing.items():
            yield from _pieces(name)
            yield from _pieces(value)
    elif isinstance(thing, np.ndarray):
        yield from _pieces([thing.dtype.str, thing.shape])
        for start in range(0, len(thing), BATCH_ROWS):
            yield np.ascontiguousarray(thing[start : start + BATCH_ROWS]).view(np.uint8)
    elif isinstance(thing, pa.Array):
        yield from _pieces(pa.chunked_array([thing]))
    elif isinstance(thing, pa.ChunkedArray):
        for start in range(0, len(thing), BATCH_ROWS):
            yield from _column_pieces(thing.slice(start, BATCH_ROWS))
    else:
        yield json.dumps(thing).encode()


def _column_pieces(column: pa.ChunkedArray) -> Iterator[Any]:
    yield from _pieces(column.is_valid().to_numpy())
    column = column.drop_null()
    if is_list(column.type):
        yield from _pieces(pc.list_value_length(column).to_numpy().astype(np.int64))
        yield from _column_pieces(pc.list_flatten(column))
    elif pa.types.is_struct(column.type):
        for field in column.flatten():
            yield from _column_pieces(field)
    elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_timestamp(column.type):
        yield from _pieces(column.to_numpy())
    else:
        raw = is_text(column) or column.type in (pa.binary(), pa.large_binary())
        cells = (column if raw else as_text(column)).cast(pa.large_binary()).combine_chunks()
        yield from _pieces(pc.binary_length(cells).to_numpy())
        yield joined_bytes(cells)
