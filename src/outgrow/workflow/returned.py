"""The labels of sheets that have come back, in this run and in earlier ones."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from outgrow.errors import OutgrowError
from outgrow.io.tables import Table
from outgrow.schema.answers.spelling import key
from outgrow.workflow.entries import BLANK, DISPUTED, KEPT, USED, Entry
from outgrow.workflow.ledger import Ledger
from outgrow.workflow.roles import Roles
from outgrow.workflow.sheets import misplaced_labels, read_sheet, verify


def sheet_labels(history: Sequence[Ledger]) -> list[Entry]:
    """Every label that a sheet has given and not withdrawn. Of two for one row, the one in use comes last."""
    statuses = KEPT, DISPUTED, USED
    return [entry for status in statuses for ledger in history for entry in ledger.having(status) if entry.stamp]


def place_of(sheet: Path, folder: Path) -> str:
    """A sheet's path from the run folder, which holds when the two are moved or copied together."""
    sheet, folder = sheet.resolve(), folder.resolve()
    return os.path.relpath(sheet, folder) if sheet.anchor == folder.anchor else str(sheet)


def gather_sheets(
    sheets: Sequence[Path], table: Table, roles: Roles, history: Sequence[Ledger], folder: Path, notes: list[str]
) -> tuple[list[Entry], list[Entry]]:
    """The earlier sheets' labels that belong to this data, and the rows of the `sheets`.

    A cell that is emptied in the very sheet that filled it withdraws the label. Someone else's copy withdraws nothing.
    """
    remembered, returned, withdrawn = sheet_labels(history), [], set()
    checked = verify(remembered, table, gold=roles.truths)
    earlier = [entry._replace(status=USED) for entry, ok in zip(remembered, checked, strict=True) if ok]
    for path in sheets:
        if not path.exists() and table.lookup(str(path)):
            raise OutgrowError(f"{path} is a column of the data, and --gold-file takes a sheet. Give --gold {path}.")
        place = place_of(path, folder)
        rows = [entry._replace(place=place) for entry in read_sheet(path, table, gold=roles.truths)]
        labelled, empty = ({entry.stamp for entry in rows if entry.status == status} for status in (USED, BLANK))
        if empty:
            notes.append(f"{path} has labels in {len(labelled):,} of its {len(rows):,} rows.")
            notes += misplaced_labels(path, table, gold=roles.truths)
        same = {where for where in {entry.place for entry in earlier} if _is_same(path, rows, where, earlier, folder)}
        earlier = [entry._replace(place=place) if entry.place in same else entry for entry in earlier]
        emptied = {entry.stamp for entry in earlier if entry.place == place and entry.stamp in empty}
        earlier = [entry for entry in earlier if entry.place != place or entry.stamp not in emptied]
        standing = {entry.stamp for entry in earlier}
        withdrawn |= emptied - standing
        # A sheet with no label yet has not come back.
        returned += [
            e for e in rows if e.status == USED or e.stamp in emptied or (labelled and e.stamp not in standing)
        ]
    given = {entry.stamp for entry in returned if entry.status == USED}
    withdrawn -= given
    counts = {
        "Kept {} from earlier sheets.": len({entry.stamp for entry in earlier} - given),
        "Withdrew {}: their cells in the sheet are now empty.": len(withdrawn),
        "Set aside {} from earlier sheets: they were made for other data, or their rows have moved or changed. The "
        "folder keeps them: they come back when you fit that data into it, with new rows at its end.": checked.count(
            None
        ),
    }
    notes += [note.format(f"{n:,} label{'s' * (n != 1)}") for note, n in counts.items() if n]
    return earlier, returned


def _is_same(path: Path, rows: Sequence[Entry], place: str, earlier: Sequence[Entry], folder: Path) -> bool:
    """Whether the sheet at `path`, which has these `rows`, is the one that was at `place`.

    If that one has gone, this is it moved or renamed provided that it repeats most of its labels, or has its name and
    some of its labels and no others. With a label that differs, it may be another person's, and so is not.
    """
    if (folder / place).exists():
        return os.path.samefile(folder / place, path)
    before = {entry.stamp: entry.label for entry in earlier if entry.place == place}
    labels = {entry.stamp: entry.label for entry in rows if entry.label is not None}
    shared = before.keys() & labels.keys()
    if any(key(before[stamp] or "") != key(labels[stamp]) for stamp in shared):
        return False
    return 2 * len(shared) > len(before) or (
        path.name == PureWindowsPath(place).name and 0 < len(shared) == len(labels)
    )
