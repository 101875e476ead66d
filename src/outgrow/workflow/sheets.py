"""Label sheets: rows for a person to label, and the labels that come back.

Each row carries a stamp such as ``v2-3fa9c1d207be55a0-4000-<draw>``: the format's version, two checks, how many rows
the data had, and the row's `Draw` in hexadecimal, which version 1 lacks. Each check is a hash of that length, the row's
number, whether it was picked and its cells *in the data*; one takes the columns that the sheet shows, the other all but
gold. Either suffices, so a sheet survives any order, any spreadsheet's idea of its cells, columns deleted from it, and
columns or last rows added to the data. The stamp alone says how a row was drawn.
"""

from __future__ import annotations

import hashlib
import json
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from outgrow.errors import OutgrowError
from outgrow.io.output import write_table
from outgrow.io.readers import WORKBOOKS, read_table
from outgrow.io.source import Hints, name_key
from outgrow.io.tables import Table, as_text, is_opaque
from outgrow.io.workbook import unread_worksheets
from outgrow.workflow.entries import BLANK, USED, Draw, Entry

VERSION = 2
STAMP, ROW, DRAWN, GOLD = "outgrow_sheet", "outgrow_row", "outgrow_drawn", "gold"

_DRAW = struct.Struct(">QIff")
_CHECK = 8  # hexadecimal digits in each of a stamp's checks
# Longer data is the same data if this share of a sheet's rows is in place. Fewer may be chance, in plain columns.
_IN_PLACE = 0.9
_LONGEST = 30_000  # characters shown of a cell: a spreadsheet holds little more
_TELLING = 64  # columns that are enough to tell a row from the others
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def stamped(entries: Sequence[Entry], data: Table, *, shown: Sequence[str], gold: Sequence[str]) -> list[Entry]:
    """The entries, tied to their rows of `data`. A person will see the `shown` columns; `gold` names the gold ones."""
    shown = tuple(name for name in shown if _is_content(name))
    stamps = _stamps(data, data.total, [e.row for e in entries], [e.picked for e in entries], shown, gold)
    return [
        entry._replace(among=data.total, stamp="".join(stamp), shown=shown)
        for entry, stamp in zip(entries, stamps, strict=True)
    ]


def shown_cells(entries: Sequence[Entry], data: Table) -> dict[str, list[str]]:
    """The columns that a person sees of entries that were stamped together, as text."""
    rows = [entry.row for entry in entries]
    return {name: _cells(data, name, rows) for name in (entries[0].shown if entries else ())}


def write_sheet(path: Path, data: Table, entries: Sequence[Entry], classes: Sequence[str] = ()) -> None:
    """Write the rows of `data` that these stamped entries stand for. A workbook offers the `classes` in a list."""
    check_sheet_name(path)
    columns = {
        STAMP: [f"v{VERSION}-{e.stamp}-{e.among}-{_DRAW.pack(*e.draw or ()).hex()}" for e in entries],
        ROW: [str(entry.row) for entry in entries],
        DRAWN: ["picked" if entry.draw and entry.draw.rate != 1 else "random" for entry in entries],
        **{name: list(map(_shortened, cells)) for name, cells in shown_cells(entries, data).items()},
        GOLD: [""] * len(entries),
    }
    if path.suffix.lower() != ".xlsx":
        columns = {_defused(name): list(map(_defused, cells)) for name, cells in columns.items()}
    accents = not all(cell.isascii() for name, cells in columns.items() for cell in (name, *cells))
    write_table(path, [pa.table(columns)], purpose="sheet", mark=accents, choices=classes)


def check_sheet_name(path: Path) -> None:
    """Refuse a name whose extension is not that of a label sheet."""
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise OutgrowError(f"A label sheet is CSV or xlsx. Give {path} one of those extensions.")


def sheet_rows(path: Path) -> list[int]:
    """The rows of the data that `read_sheet` will look at. That names whatever is wrong with the sheet."""
    sheet = read_table(path, Hints((STAMP, ROW, GOLD)))
    positions = map(_position, _cells(sheet, ROW, range(len(sheet))) if sheet.lookup(ROW) else ())
    return [position for position in positions if position is not None]


def read_sheet(path: Path, data: Table, *, gold: Sequence[str]) -> list[Entry]:
    """Every row of a returned sheet, labelled or not, once it is known to belong to `data`."""
    sheet = read_table(path, Hints((STAMP, ROW, GOLD)))
    for name in (ROW, GOLD, STAMP):
        sheet.find(name, "a label sheet from `outgrow suggest` has it")
    names = {
        column: name for name in sheet.names if (column := data.lookup(name) or data.lookup(name.removeprefix("'")))
    }
    names = {column: name for column, name in names.items() if _is_content(column)}
    entries = []
    columns = (_cells(sheet, name, range(len(sheet))) for name in (ROW, GOLD, STAMP))
    for line, (row, label, stamp) in enumerate(zip(*columns, strict=True)):
        if (position := _position(row)) is None:
            raise sheet.mistake(ROW, line, "is not a row's number. Restore it, or delete the row.")
        if (version := re.match(r"v(\d{1,9})-", stamp.strip().lower())) and int(version[1]) > VERSION:
            raise OutgrowError(f"{path} was written by a newer outgrow. Upgrade outgrow to read it.")
        if not (parts := _parts(stamp.strip().lower())):
            raise sheet.mistake(STAMP, line, "is not a stamp that outgrow wrote. Restore it, or delete the row.")
        checks, among, draw = parts
        entry = Entry(position, label.strip() or None, str(path), True, among or data.total, draw=draw)
        entries.append(entry._replace(status=USED if entry.label else BLANK, stamp=checks, shown=tuple(names)))

    checked = verify(entries, data, gold=gold)
    if None in checked:
        raise OutgrowError(
            f"{sheet.place(checked.index(None))}: this row was not drawn from {data.source.path}. The sheet was made "
            f"for other data, or the data's rows or the sheet's {ROW} have changed since. To use its labels, fit "
            "the data it was made for, in its order then; new rows may follow at the end."
        )
    for column, name in names.items():
        _check_sorted_whole(sheet, name, _cells(data, column, [entry.row for entry in entries]))
    return [entry for entry in checked if entry is not None]


def misplaced_labels(path: Path, data: Table, *, gold: Sequence[str]) -> list[str]:
    """A note on any added columns and worksheets that may hold the labels of rows whose gold cell is empty."""
    sheet = read_table(path, Hints((STAMP, ROW, GOLD)))
    rows = range(len(sheet))
    empty = [row for row, label in enumerate(_cells(sheet, GOLD, rows)) if not label.strip()]
    expected = {sheet.lookup(spelling) for name in _content(data, gold) for spelling in (name, _defused(name))}
    expected |= set(map(sheet.lookup, (STAMP, ROW, DRAWN, GOLD)))
    first = _cells(sheet, sheet.names[0], rows)
    if name_key(sheet.names[0]).startswith("unnamed") and len(set(filter(str.isdecimal, first))) == len(sheet):
        expected.add(sheet.names[0])  # the index that a data frame writes
    added = [name for name in sheet.names if name not in expected]
    places = [f"column {name!r}" for name in added if any(map(str.strip, _cells(sheet, name, empty)))]
    if empty and path.suffix.lower() in WORKBOOKS:
        places += [f"worksheet {name!r}" for name in unread_worksheets(path, sheet.hints)]
    note = (
        f"The {GOLD} column of {path} is empty in {len(empty):,} of its {len(sheet):,} rows, and something is typed in "
        f"{' and '.join(places)}. Only the {GOLD} column is read: move any labels there."
    )
    return [note] if places else []


def verify(entries: Sequence[Entry], data: Table, *, gold: Sequence[str]) -> list[Entry | None]:
    """Each entry with how its row was drawn; None for one that was not drawn from `data`."""
    results: list[Entry | None] = [None] * len(entries)
    sheets = defaultdict(list)
    for i, entry in enumerate(entries):
        if entry.row < entry.among <= data.total:
            sheets[entry.source, entry.shown, entry.among].append(i)
    for (_, shown, among), mine in sheets.items():
        rows, matched = [entries[i].row for i in mine], {}
        for picked in (False, True):
            stamps = _stamps(data, among, rows, [picked] * len(rows), list(filter(data.lookup, shown)), gold)
            for i, (of_shown, of_all) in zip(mine, stamps, strict=True):
                if entries[i].stamp.startswith(of_shown) or entries[i].stamp.endswith(of_all):
                    matched[i] = entries[i]._replace(picked=picked)
        if among == data.total or len(matched) >= _IN_PLACE * len(mine):
            for i, entry in matched.items():
                results[i] = entry
    return results


def row_contents(data: Table, rows: Sequence[int], *, gold: Sequence[str]) -> list[str]:
    """A hash of each row's cells, whether or not they are features. Gold and outgrow's own columns are left out."""
    names = [name for name in sorted(_content(data, gold), key=name_key) if not is_opaque(data.column(name).type)]
    columns = [_cells(data, name, rows) for name in names[:_TELLING]]
    cells = (tuple(column[i] for column in columns) for i in range(len(rows)))
    return [hashlib.sha256(repr(row).encode()).hexdigest()[:12] for row in cells]


def _content(data: Table, gold: Sequence[str]) -> list[str]:
    return [name for name in data.names if _is_content(name) and name not in gold]


def _parts(stamp: str) -> tuple[str, int | None, Draw | None] | None:
    """A stamp's checks, its count of rows and its draw; None if it is damaged."""
    if first := re.fullmatch(r"v1-(\w+)(?:-(\d{1,15}))?", stamp):
        return first[1], int(first[2] or 0), None
    if second := re.fullmatch(rf"v2-(\w+)-(\d{{1,15}})-([0-9a-f]{{{2 * _DRAW.size}}})", stamp):
        draw = Draw(*_DRAW.unpack(bytes.fromhex(second[3])))
        return (second[1], int(second[2]), draw) if 1e-3 < draw.rate < 1e12 and 1 <= draw.focus < 1e12 else None
    return None


def _position(cell: str) -> int | None:
    """A row's number, however a spreadsheet has dressed it."""
    number = re.fullmatch(r"(\d+)(?:[.,]0{1,2})?|\d{1,3}([,. \xa0]\d{3})+", cell.strip())
    return int(number[1] or re.sub(r"\D", "", cell)) if number else None


def _stamps(
    data: Table, among: int, rows: Sequence[int], picked: Sequence[bool], shown: Sequence[str], gold: Sequence[str]
) -> list[tuple[str, str]]:
    whole = _content(data, gold)
    cells = {name: _cells(data, name, rows) for name in {*shown, *whole}}

    def checks(names: Iterable[str]) -> list[str]:
        ordered = sorted(names, key=name_key)
        facts = (
            [among, int(row), bool(flag), *(cells[name][i].strip() for name in ordered)]
            for i, (row, flag) in enumerate(zip(rows, picked, strict=True))
        )
        return [hashlib.sha256(json.dumps(fact).encode()).hexdigest()[:_CHECK] for fact in facts]

    return list(zip(checks(shown or whole), checks(whole), strict=True))


def _check_sorted_whole(sheet: Table, name: str, expected: list[str]) -> None:
    """Sorting some columns and not the others puts each label beside another row's number."""
    typed = [cell.removeprefix("'") for cell in _cells(sheet, name, range(len(sheet)))]
    wanted = [cell.removeprefix("'") for cell in expected]
    others = set(wanted) - {""}
    moved = [line for line, (cell, its) in enumerate(zip(typed, wanted, strict=True)) if cell != its and cell in others]
    if 2 * len(moved) > len(typed):  # fewer may be a spreadsheet's rounding, or a person's corrections
        raise sheet.mistake(name, moved[0], f"belongs to another {ROW}. Undo the sort, and sort all columns together.")


def _cells(table: Table, name: str, rows: Iterable[int]) -> list[str]:
    return as_text(table.column(name).take(table.locate(rows))).fill_null("").to_pylist()


def _is_content(name: str) -> bool:
    return name_key(name) != GOLD and not name_key(name).startswith("outgrow_")


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _LONGEST else cell[:_LONGEST] + " [...]"


def _defused(cell: str) -> str:
    """A leading apostrophe makes a spreadsheet take a would-be formula as text."""
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
