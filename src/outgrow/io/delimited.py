"""CSV, TSV and other delimited text.

Python's csv module is the reader, because it refuses a stray quote where faster ones merge the rows around it. A file
with no quotes cannot have that fault, and goes through pyarrow's.
"""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from outgrow.errors import OutgrowError
from outgrow.io.encoding import find_encoding, open_text
from outgrow.io.source import (
    BATCH_ROWS,
    HEAD_ROWS,
    Hints,
    Source,
    filled,
    find_header,
    skipped_note,
    text_batch,
    without_empty_rows,
)
from outgrow.limits import CELL_LENGTH

_SEPARATORS = ",\t;|"
_BLOCK_BYTES = 1 << 24  # larger than the longest cell allowed
_STRAY_QUOTES, _STRAY_SHARE = 2, 0.1  # if more lines than both leave a quote open, the quoting is deliberate
_ONE_COLUMN_BREAKS = 10  # with one column any line looks like a row, so only a cell with more line breaks is doubted


@dataclass(frozen=True)
class _Layout:
    """How one file's text divides into cells."""

    path: Path
    encoding: str
    separator: str
    header: tuple[str, ...] = ()
    header_line: int = 0
    padded: bool = False  # a space follows each separator
    quoted: bool = True  # quotes enclose cells; if not, they are ordinary characters
    keep_empty: bool = False

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each data row, with the line that it starts on."""
        with open_text(self.path, self.encoding) as file:
            reader = csv.reader(
                islice(file, self.header_line, None),
                delimiter=self.separator,
                skipinitialspace=self.padded,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
                strict=True,
            )
            line, width = self.header_line + 1, len(self.header)
            doubted_breaks: float = 0 if width > 1 else _ONE_COLUMN_BREAKS
            try:
                for row in reader:
                    end = self.header_line + reader.line_num
                    if end - line > doubted_breaks:
                        self._refuse_stray_quotes(line, end)
                        doubted_breaks = math.inf  # that check covers the whole file
                    if any(map(str.strip, row)):
                        if len(row) != width:
                            raise self._ragged(line, row)
                        yield line, row
                    elif self.keep_empty and max(len(row), 1) == width:
                        yield line, row or [""]
                    line = end + 1
            except csv.Error as error:
                if "field limit" in str(error):
                    CELL_LENGTH.check(CELL_LENGTH.most + 1, f"a cell of {self.path}, line {line} (or more)")
                raise OutgrowError(
                    f"{self.path}, line {line}: a cell opens with a quote that does not close at its end. "
                    'Put the whole cell in quotes and double those inside it ("").'
                ) from error

    def batches(self) -> Iterator[pa.Table]:
        """The data rows, in batches."""
        if self.encoding == "utf-8-sig" and not (self.padded or self.keep_empty or _has_quote(self.path)):
            yield from self._plain_batches()
            return
        rows = self.rows()
        while cells := [cell for _, row in islice(rows, BATCH_ROWS) for cell in row]:
            yield text_batch(self.header, cells)

    def place(self, row: int) -> str:
        """The line of a data row, found by reading again: only messages need it."""
        return f"line {next(islice(self.rows(), row, None))[0]}"

    def _plain_batches(self) -> Iterator[pa.Table]:
        def malformed(row: Any) -> str:
            return "error" if row.text.replace(self.separator, "").strip() else "skip"

        names = [str(position) for position in range(len(self.header))]
        try:
            with pyarrow.csv.open_csv(
                pa.input_stream(self.path, compression=None),
                pyarrow.csv.ReadOptions(
                    column_names=names, skip_rows=self.header_line, block_size=_BLOCK_BYTES, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, invalid_row_handler=malformed),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ) as reader:
                for batch in reader:
                    yield without_empty_rows(pa.table(batch.columns, names=list(self.header)))
        except pa.ArrowInvalid as error:
            if sum(1 for _ in self.rows()):  # raises with the line at fault; a file with no rows is refused later
                raise OutgrowError(f"Cannot read {self.path}: {error}. Export the table again.") from error

    def _refuse_stray_quotes(self, start: int, end: int) -> None:
        """Refuse a cell that spans lines if every line of the file is also a whole row when quotes are ignored."""
        lines = unclosed = 0
        try:
            for _, row in replace(self, quoted=False).rows():
                lines += 1
                unclosed += any(cell.startswith('"') and cell.count('"') % 2 for cell in row)
        except OutgrowError:
            return
        if unclosed <= max(_STRAY_QUOTES, _STRAY_SHARE * lines):
            raise OutgrowError(
                f"{self.path}, lines {start} to {end}: quotes join these lines into one row, yet each is a whole row "
                "by itself. If they are separate rows, put each cell that holds a quote in quotes and double those "
                'inside it (""). If they are one row, save the table as xlsx, Parquet or JSON Lines.'
            )

    def _ragged(self, line: int, row: list[str]) -> OutgrowError:
        many = len(row) > len(self.header)
        fix = f"Put quotes around any cell that holds {self.separator!r}" if many else "Complete or delete the row"
        return OutgrowError(
            f"{self.path}, line {line}: the header has {len(self.header)} cells and this row has {len(row)}: "
            f"{self.separator.join(row)[:60]!r}. {fix}."
        )


def open_delimited(path: Path, hints: Hints) -> Source:
    """Find the encoding, the separator and the header of a text file."""
    csv.field_size_limit(max(csv.field_size_limit(), CELL_LENGTH.most))
    encoding, notes = find_encoding(path, hints.encoding)
    with open_text(path, encoding) as file:
        lines = list(islice(file, HEAD_ROWS))
    separator = _find_separator(lines, hints)
    ends, head = _split(lines, separator)
    header = find_header(head, hints, path)
    names = head[header]
    padded = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    if padded:
        names = _split(lines, separator, padded=True)[1][header]
    layout = _Layout(path, encoding, separator, tuple(names), ends[header], padded, keep_empty=hints.keep_empty)
    if separator == "\t" and _has_quote(path):
        try:
            sum(1 for _ in layout.rows())
        except OutgrowError:  # most programs write tab-separated text without quoting
            layout = replace(layout, quoted=False)
            notes += (f"Read the quotes in {path.name} as ordinary characters, with one row on each line.",)
    return Source(path, layout.batches, layout.place, separator, notes + skipped_note(head, header))


def _split(lines: list[str], separator: str, *, padded: bool = False) -> tuple[list[int], list[list[str]]]:
    """The rows in some lines, and the line that each ends on. The last may be cut short."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    rows = []
    with suppress(csv.Error):
        for row in reader:
            rows.append((reader.line_num, row))
    return [end for end, _ in rows], [row for _, row in rows]


def _find_separator(lines: list[str], hints: Hints) -> str:
    """Choose the separator that splits a line into the most expected names, or else the one that csv.Sniffer finds."""
    if lines and (stated := re.fullmatch(r"sep=(.)[\r\n]*", lines[0])):
        return stated[1]

    def score(separator: str) -> tuple[int, int]:
        return max(((hints.matches(row), len(filled(row))) for row in _split(lines, separator)[1]), default=(0, 0))

    best = max(_SEPARATORS, key=score)
    if score(best)[0]:
        return best
    unquoted = re.sub(r'"[^"]*"', "", "".join(lines)).splitlines()
    try:
        return csv.Sniffer().sniff("\n".join(line[:2000] for line in unquoted[-20:]), _SEPARATORS).delimiter
    except csv.Error:
        return max(_SEPARATORS, key="".join(unquoted[:1]).count)


def _has_quote(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b'"' in block for block in iter(lambda: file.read(_BLOCK_BYTES), b""))
