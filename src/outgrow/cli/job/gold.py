"""Gold from the data's own columns, the sheets of this run, and the sheets of earlier runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.cli.job.roles import Roles, read_answers
from outgrow.errors import OutgrowError
from outgrow.features.reading.spelling import BLANKS, key
from outgrow.io.columns import Reading
from outgrow.io.sheets import Entry, check_misplaced_labels, read_sheet, verify
from outgrow.io.source import Source
from outgrow.io.tables import Table, is_text, plain_cells


@dataclass(frozen=True)
class SheetLabels:
    """The labels that sheets have given: `fresh` in this run, `earlier` before it, `dormant` for other data."""

    fresh: dict[int, Entry]
    earlier: dict[int, Entry]
    dormant: tuple[Entry, ...]
    notes: tuple[str, ...]

    @property
    def in_force(self) -> dict[int, Entry]:
        return self.earlier | self.fresh

    @property
    def remembered(self) -> tuple[Entry, ...]:
        return (*self.dormant, *self.in_force.values())


def gather_sheets(table: Table, roles: Roles, sheets: Sequence[Path], remembered: Sequence[Entry]) -> SheetLabels:
    """Add up the sheets. A later label replaces an earlier run's, and a cell emptied in its own sheet withdraws it."""
    fresh: dict[int, Entry] = {}
    emptied, notes = set(), []
    for path in sheets:
        if not path.exists() and table.lookup(str(path)):
            raise OutgrowError(f"{path} is a column of the data, and --gold-file takes a sheet. Give --gold {path}.")
        entries = read_sheet(path, table, gold=roles.truths)
        notes += check_misplaced_labels(path, table, gold=roles.truths)
        emptied |= {(entry.sheet, entry.stamp) for entry in entries if not entry.gold}
        labelled = [entry for entry in entries if entry.gold]
        if len(labelled) < len(entries):
            notes.append(f"{path} has labels in {len(labelled):,} of its {len(entries):,} rows.")
        for entry in labelled:
            other = fresh.setdefault(entry.row, entry)
            if not _agree(other.gold, entry.gold):
                raise _conflict(entry, other.gold, other.sheet)
            fresh[entry.row] = entry if other.picked else other

    checked = verify(remembered, table, gold=roles.truths)
    dormant = tuple(entry for entry, found in zip(remembered, checked, strict=True) if found is None)
    kept = {entry.row: entry for entry in checked if entry and (entry.sheet, entry.stamp) not in emptied}
    earlier = {row: entry for row, entry in kept.items() if row not in fresh}
    counts = {
        "Kept {} from earlier sheets.": len(earlier),
        "Corrected {} from earlier sheets.": sum(not _agree(kept[r].gold, fresh[r].gold) for r in kept.keys() & fresh),
        "Withdrew {}: their cells in the sheet are now empty.": len(remembered) - len(dormant) - len(kept),
        "Set aside {} from earlier sheets: they were made for other data, or their rows have moved or changed. The "
        "folder keeps them: they come back when you fit that data into it, with any new rows at its end.": len(dormant),
    }
    notes += [note.format(f"{n:,} label{'s' * (n != 1)}") for note, n in counts.items() if n]
    outgrown = _outgrown([*earlier.values(), *fresh.values()], table.total)
    for entry in outgrown:
        (fresh if entry.row in fresh else earlier)[entry.row] = replace(entry, picked=True)
    if outgrown:
        among = max(entry.among for entry in outgrown)
        notes.append(
            f"{len(outgrown):,} random labels were drawn before the last {table.total - among:,} rows were added, and "
            "say nothing of those. They are kept, as picked gold. For a verdict on all rows, label a "
            f"new sheet; for one on the first {among:,}, fit those alone and label the rest with outgrow predict."
        )
    return SheetLabels(fresh, earlier, dormant, tuple(notes))


def _outgrown(entries: Sequence[Entry], total: int) -> list[Entry]:
    """The random labels that are no sample of the data any more, because rows were added after they were drawn.

    Each of g labels stands for total / g rows. Added rows up to that many are what any random sample may miss, and
    what the interval allows for as unseen.
    """
    before = [entry for entry in entries if not entry.picked and entry.among < total]
    return [entry for entry in before if (total - entry.among) * len(before) > total]


def read_gold(
    table: Table, roles: Roles, labels: SheetLabels, task: str, answers: Reading
) -> tuple[Any, Any, list[str]]:
    """The estimators' `gold` and `picked_gold`, and notes. The data's columns overrule sheets of earlier runs."""
    columns = [name and read_answers(table, name, task) for name in (roles.gold, roles.picked_gold)]
    if not labels.in_force:
        return columns[0], columns[1], []
    gold, picked = (_objects(column, len(table)) for column in columns)
    own_type = _own_values(table, roles) if task == "classification" else {}
    entries = list(labels.in_force.values())
    amounts = _amounts(table, entries, answers) if task == "regression" else {}
    overruled = 0
    for row, entry in zip(table.locate(labels.in_force).tolist(), entries, strict=True):
        label = amounts.get(entry.row, own_type.get(key(entry.gold), entry.gold))
        given = [cell for cell in (gold[row], picked[row]) if cell is not None and key(cell) not in BLANKS]
        if not given:
            (picked if entry.picked else gold)[row] = label
        elif not _agree(given[0], amounts.get(entry.row, entry.gold)):
            if entry.row in labels.fresh:
                raise _conflict(entry, given[0], table.place(row))
            overruled += 1
    note = f"The data's gold differs from an earlier sheet in {overruled:,} of its rows, and was used there."
    return _packed(gold), _packed(picked), [note] if overruled else []


def _amounts(table: Table, entries: Sequence[Entry], answers: Reading) -> dict[int, Any]:
    """Each row's label, read as a column of the data would be. Where a sheet leaves doubt, the `answers` settle it."""
    amounts: dict[int, Any] = {}
    for sheet in dict.fromkeys(entry.sheet for entry in entries):
        own = [entry for entry in entries if entry.sheet == sheet]
        cells, places = pa.table({"gold": [entry.gold for entry in own]}), [f"row {entry.row}" for entry in own]
        source = Source(Path(sheet), [cells].__iter__, places.__getitem__)
        column = read_answers(Table(cells, source, table.hints), "gold", "regression", answers)
        amounts.update(zip((entry.row for entry in own), _objects(column, len(own)), strict=True))
    return amounts


def _objects(column: Any, rows: int) -> np.ndarray:
    cells = np.full(rows, None, object)
    if isinstance(column, np.ndarray):
        cells[~np.isnan(column)] = column[~np.isnan(column)]
    elif column is not None:
        cells[:] = plain_cells(column)
    return cells


def _packed(cells: np.ndarray) -> Any:
    """Cells of one type as an Arrow array, which is read many times faster."""
    return pa.array(cells) if len(set(map(type, cells)) - {type(None)}) == 1 else cells


def _own_values(table: Table, roles: Roles) -> dict[str, Any]:
    """A sheet holds text. Where the teacher's classes are numbers or booleans, its labels become those."""
    typed = (column for column in map(table.column, roles.teachers) if not is_text(column))
    columns = (column for column in typed if pa.types.is_primitive(column.type))
    values = (value for column in columns for value in plain_cells(column.unique()))
    return {key(value): value for value in values if isinstance(value, int | float)}


def _agree(one: Any, other: Any) -> bool:
    if key(one) == key(other):
        return True
    try:
        return float(str(one).replace(",", ".")) == float(str(other).replace(",", ".")) and "." in f"{one}{other}"
    except ValueError:
        return False


def _conflict(entry: Entry, other: Any, where: str) -> OutgrowError:
    return OutgrowError(
        f"Row {entry.row} has two true labels: {entry.gold!r} in {entry.sheet} and {other!r} in {where}. "
        "Correct one of them, or leave it blank."
    )
