"""JSON and JSON Lines. Numbers are parsed into bytes, so that they keep their spelling and stay distinct from text."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.encoding import find_encoding, open_text
from outgrow.io.source import Hints, Source

BATCH_ROWS = 2_048  # records are read column by column, which is fastest while they all fit the processor's cache

_DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode)


def open_records(path: Path, hints: Hints) -> Source:
    """Open a file of objects, one a line or all in one document. The content decides which, not the extension."""
    encoding, notes = find_encoding(path, hints.encoding)

    def batches() -> Iterator[pa.Table]:
        records = _records(path, encoding)
        while batch := list(islice(records, BATCH_ROWS)):
            yield _table(batch, path)

    return Source(path, batches, lambda row: next(islice(_records(path, encoding), row, None))[0], notes=notes)


def _records(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    """Each record, with its place in the file."""
    with open_text(path, encoding) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        first = list(islice(lines, 2))
        if len(first) == 2 and first[0][1].lstrip().startswith("{") and first[0][1].rstrip().endswith("}"):
            for number, line in chain(first, lines):
                yield f"line {number}", _parse(line, path, number)
        elif first:
            file.seek(0)
            for number, record in enumerate(_unwrap(_parse(file.read(), path)), 1):
                yield f"record {number}", record


def _parse(text: str, path: Path, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise OutgrowError(
            f"{path}, line {line or error.lineno}: this is not valid JSON ({error.msg}, at "
            f"{text[error.pos : error.pos + 30]!r}). Correct it, or export the file again."
        ) from error


def _unwrap(document: Any) -> list[Any]:
    """The records of a document: a list, a list under one key, or any of the layouts that data frames write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list)]
    nested = [value for value in lists if value and isinstance(value[0], dict)]
    if len(nested) == 1:
        return nested[0]
    if len(lists) == len(values) and {"columns", "data"} <= document.keys():
        names = [_cell(name) for name in document["columns"]]
        return [dict(zip(names, row, strict=True)) if len(row) == len(names) else row for row in document["data"]]
    if len(lists) == len(values) and len({len(value) for value in lists}) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in document):
            return values
        keys = dict.fromkeys(chain.from_iterable(values))
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    return [document]


def _table(batch: list[tuple[str, Any]], path: Path) -> pa.Table:
    for place, record in batch:
        if not isinstance(record, dict):
            raise OutgrowError(f'{path}, {place}: each row must be an object, like {{"text": "...", "teacher": 1}}.')
    columns, records = {}, [record for _, record in batch]
    for name in dict.fromkeys(chain.from_iterable(records)):
        cells = list(map(dict.get, records, repeat(name)))
        if not set(map(type, cells)) <= {str, bytes, type(None)}:
            cells = [_cell(cell) for cell in cells]
        try:
            columns[name] = pa.array(cells, pa.string())
        except UnicodeError as error:
            place = batch[cells.index(getattr(error, "object", None))][0]
            raise OutgrowError(
                f"{path}, {place}: {name!r} holds half of a character, as when an emoji is cut in two. Delete that "
                "\\u escape."
            ) from error
    return pa.table(columns)


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        numbers = set(map(type, value)) == {bytes}
        return f"[{b', '.join(value).decode() if numbers else ', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
