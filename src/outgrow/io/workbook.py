"""Spreadsheet workbooks. A cell's stored value becomes text; its display format is not applied."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from outgrow.errors import OutgrowError
from outgrow.io.source import BATCH_ROWS, HEAD_ROWS, Hints, Source, filled, find_header, skipped_note, text_batch

CHOICES = "choices"  # the hidden worksheet that lists a label sheet's classes


def open_workbook(path: Path, hints: Hints) -> Source:
    """Open the first worksheet that has the most of the expected columns, or else the first that holds a table."""
    sheets, heads, name = _load(path, hints)
    header = find_header(heads[name], hints, path)
    cells = (list(map(_text, row)) for row in sheets[name].to_python(skip_empty_area=False)[header + 1 :])
    rows = [
        (number, row) for number, row in enumerate(cells, header + 2) if hints.keep_empty or any(map(str.strip, row))
    ]

    def batches() -> Iterator[pa.Table]:
        for start in range(0, len(rows), BATCH_ROWS):
            yield text_batch(heads[name][header], [cell for _, row in rows[start : start + BATCH_ROWS] for cell in row])

    notes = skipped_note(heads[name], header)
    if len(sheets) > 1:
        notes += (f"Read the worksheet {name!r}, one of {len(sheets)} in {path.name}.",)
    return Source(path, batches, lambda row: f"row {rows[row][0]} of worksheet {name!r}", notes=notes)


def unread_worksheets(path: Path, hints: Hints) -> list[str]:
    """The names of the worksheets that hold something, and that `open_workbook` does not read."""
    _, heads, chosen = _load(path, hints)
    return [name for name, head in heads.items() if name not in (chosen, CHOICES) and any(map(filled, head))]


def _load(path: Path, hints: Hints) -> tuple[dict[str, CalamineSheet], dict[str, list[list[str]]], str]:
    """Each worksheet by name, the first rows of each, and the name of the one to read."""
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
    except CalamineError as error:
        raise OutgrowError(f"{path} is damaged or is not a workbook ({error}). Save it again, or as CSV.") from error
    heads = {
        name: [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS)]
        for name, sheet in sheets.items()
    }

    def score(name: str) -> tuple[int, bool]:
        return max(map(hints.matches, heads[name]), default=0), sum(len(filled(row)) > 1 for row in heads[name]) > 1

    return sheets, heads, max(heads, key=score)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
