"""Writing tables, a batch at a time, in the format that a file's extension names."""

from __future__ import annotations

import io
import json
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.errors import OutgrowError
from outgrow.io.atomic import PathLike, flush, replacing, writing
from outgrow.io.readers import PARQUET, RECORDS, WORKBOOKS
from outgrow.io.source import BATCH_ROWS
from outgrow.io.tables import as_text, plain_cells
from outgrow.io.workbook import CHOICES
from outgrow.io.written import LISTING, describe

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767  # what an xlsx worksheet holds below its header
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?")  # a spreadsheet shows these exactly as typed


def write_table(
    path: PathLike,
    batches: Iterable[pa.Table],
    *,
    purpose: str | None = None,
    mark: bool = False,
    choices: Sequence[str] = (),
) -> None:
    """Write one or more batches with the same columns, atomically. An unknown extension gives CSV.

    CSV is UTF-8 with the header first, and quotes a cell only if it must. `mark` starts it with a byte-order mark,
    without which Excel garbles accents. In a workbook, the last column's cells offer the `choices`, and take any value.
    With a `purpose`, only a file that outgrow wrote for the same purpose is replaced.
    """
    check_format(path)
    suffix = Path(path).suffix.lower()
    with replacing(path, purpose) as draft:
        if suffix in PARQUET:
            _write_parquet(draft, iter(batches))
        elif suffix == ".xlsx":
            _write_workbook(draft, _bounded(batches), choices)
        elif suffix in RECORDS:
            _write_records(draft, _bounded(batches), lines=suffix != ".json")
        else:
            _write_delimited(draft, _bounded(batches), "\t" if suffix == ".tsv" else ",", mark)


def write_part(folder: Path, first_row: int, batches: Iterable[pa.Table]) -> dict[str, Any]:
    """Write one Parquet part, and return its entry for `write_listing`. A retried task replaces its earlier part."""
    path, draft = folder / f"part-{first_row:012}.parquet", folder / f".{secrets.token_hex(6)}"
    with writing(path):
        _write_parquet(draft, iter(batches))
        flush(draft)
        draft.replace(path)
    return {path.name: describe(path)}


def write_listing(folder: Path, parts: Mapping[str, Any]) -> None:
    """Finish a folder of parts: delete the drafts of workers that died, and list the parts' checksums."""
    for file in folder.iterdir():
        if file.name not in parts:
            file.unlink(missing_ok=True)
    (folder / LISTING).write_text(json.dumps(parts, indent=1), encoding="utf-8")


def check_format(path: PathLike) -> None:
    """Refuse the name of a format that is read but not written."""
    if Path(path).suffix.lower() in set(WORKBOOKS) - {".xlsx"}:
        raise OutgrowError(f"Cannot write {path}: the only kind of workbook that outgrow writes is .xlsx.")


def _bounded(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    return (batch.slice(start, BATCH_ROWS) for batch in batches for start in range(0, len(batch) or 1, BATCH_ROWS))


def _write_parquet(path: Path, batches: Iterator[pa.Table]) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    # Trying a dictionary on measurements would take most of the time, and save nothing.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with path.open("wb") as file, pq.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch, row_group_size=BATCH_ROWS)


def _write_delimited(path: Path, batches: Iterator[pa.Table], separator: str, mark: bool) -> None:
    first = next(batches)
    header = pa.table([[name] for name in first.column_names], names=first.column_names)
    comma, newline, nothing = (pa.scalar(text, pa.large_string()) for text in (separator, "\n", ""))
    with path.open("wb") as file:
        file.write("\ufeff".encode() * mark)
        for batch in filter(len, chain([header, first], batches)):
            cells = [_quoted(column, separator) for column in batch.columns]
            lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, comma), nothing, newline)
            file.write(joined_bytes(lines))


def _quoted(column: pa.ChunkedArray, separator: str) -> pa.Array:
    cells = as_text(column).cast(pa.large_string()).combine_chunks().fill_null("")
    raw = joined_bytes(cells).to_pybytes()
    if not any(special in raw for special in (separator.encode(), b'"', b"\n", b"\r")):
        return cells
    quote, nothing = (pa.scalar(text, pa.large_string()) for text in ('"', ""))
    quoted = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, nothing)
    return pc.if_else(pc.match_substring_regex(cells, f'[{separator}"\r\n]'), quoted, cells)


def joined_bytes(cells: pa.Array) -> pa.Buffer:
    """The concatenated bytes of a large string or binary array, without a copy."""
    _, offsets, data = cells.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return data[int(start) : int(stop)] if stop > start else pa.py_buffer(b"")


def _write_records(path: Path, batches: Iterator[pa.Table], *, lines: bool) -> None:
    opening, between, closing = ("", "\n", "\n") if lines else ("[\n", ",\n", "\n]\n")
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, batch in enumerate(batches):
            rows = zip(*map(plain_cells, batch.columns), strict=True)
            values = ([cell if cell == cell else None for cell in row] for row in rows)
            records = (json.dumps(dict(zip(batch.column_names, row, strict=True)), default=str) for row in values)
            file.write((between if number else opening) + between.join(records))
        file.write(closing)


def _write_workbook(path: Path, batches: Iterator[pa.Table], choices: Sequence[str]) -> None:
    """Every cell is written as a number or as text, so none is ever a formula or a link."""
    import xlsxwriter

    table = next(batches)
    for batch in batches:
        table = pa.concat_tables([table, batch])
        if len(table) > _SHEET_ROWS:  # before a stream has filled the memory
            raise OutgrowError(f"An xlsx file holds {_SHEET_ROWS:,} rows; this table has more. Write .csv or .parquet.")
    columns = [as_text(column).fill_null("").to_pylist() for column in table.columns]
    widths = [max(map(len, [name, *cells])) for name, cells in zip(table.column_names, columns, strict=True)]
    if len(table) > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS or max(widths) > _SHEET_CELL:
        raise OutgrowError(
            f"An xlsx file holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} characters a "
            f"cell; this table has {len(table):,}, {len(columns):,} and {max(widths):,}. Write .csv or .parquet."
        )
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # so that the same table gives the same bytes
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True, "bottom": 1})
        plain = workbook.add_format({"valign": "top"})
        text = workbook.add_format({"valign": "top", "text_wrap": True, "num_format": "@"})  # typing 007 keeps 007
        for column, (name, cells, width) in enumerate(zip(table.column_names, columns, widths, strict=True)):
            sheet.set_column(column, column, min(max(width + 2, 12), 80), text)
            sheet.write_string(0, column, name, bold)
            for row, cell in enumerate(cells, 1):
                if _PLAIN_NUMBER.fullmatch(cell):
                    sheet.write_number(row, column, float(cell), plain)
                elif cell:
                    sheet.write_string(row, column, cell, text)
        if choices:  # they get a worksheet, because a list inside the rule allows no comma and only 255 characters
            listing, last = workbook.add_worksheet(CHOICES), len(columns) - 1
            listing.hide()
            for row, choice in enumerate(choices):
                listing.write_string(row, 0, choice, text)
            rule = {"validate": "list", "source": f"={CHOICES}!$A$1:$A${len(choices)}", "show_error": False}
            sheet.data_validation(1, last, len(table), last, rule)
    path.write_bytes(content.getbuffer())
