"""One true label for each row, from all that were given: in columns, in sheets, on the page and in earlier fits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from outgrow import limits
from outgrow.errors import OutgrowError, list_rows
from outgrow.evidence import Scale
from outgrow.io.source import Hints
from outgrow.io.tables import Table
from outgrow.schema.answers.column import Cells, plain_values, read_cells
from outgrow.workflow.dataset import Dataset
from outgrow.workflow.entries import BLANK, DECIDED, DISPUTED, KEPT, USED, Entry


class _Label(NamedTuple):
    """An entry, its label as a code or a number, and whether it was given to this fit and not an earlier one."""

    entry: Entry
    value: Any
    is_fresh: bool

    @property
    def giver(self) -> str:
        """A sheet, the page, a decision, or "" for the data's own columns. Each has one label for a row."""
        entry = self.entry
        return DECIDED if entry.source == DECIDED else entry.stamp and (entry.place or entry.source)


def as_columns(entries: Iterable[Entry], hints: Hints) -> list[tuple[list[Entry], Cells]]:
    """The labelled entries of each source, and their labels as a column. Each source may write numbers its own way."""
    by_source = defaultdict(list)
    for entry in entries:
        if entry.status == USED:
            by_source[entry.source].append(entry)
    columns = []
    for source, some in by_source.items():
        cells, rows = read_cells([entry.label for entry in some], source), np.array([entry.row for entry in some])
        table = None if cells.numeric else replace(Table.of(pa.table({"gold": cells.array}), source, hints), rows=rows)
        columns.append((some, replace(cells, dtype=None, rows=rows, origin=(table, "gold") if table else None)))
    return columns


def resolve(
    data: Dataset, scale: Scale, earlier: Sequence[Entry], returned: Sequence[Entry], notes: list[str]
) -> tuple[list[Entry], np.ndarray]:
    """The entries of one fit, with one in use for each labelled row; and the truth (n,) at the rows of `data`.

    A giver's new label replaces its `earlier` one. Where two givers differ, both labels are kept and neither is used
    until someone decides. A row keeps the way in which it was first drawn.
    """
    rows: dict[int, dict[str, _Label]] = defaultdict(dict)
    entries, corrected = [entry for entry in returned if entry.status != USED], 0
    for label in _read(data, scale, earlier, returned):
        givers, entry = rows[label.entry.row], label.entry
        old = givers.pop(label.giver, None)
        if not scale.known(np.array([label.value]))[0]:  # a word for a blank, such as n/a
            entries += [entry._replace(status=BLANK, label=None)] * label.is_fresh
            continue
        if old and old.is_fresh and old.value != label.value:
            raise OutgrowError(
                f"Row {entry.row} has two true labels: {entry.label!r} in {entry.source} and {old.entry.label!r} "
                f"in {old.entry.source}. Correct one of them, or leave it blank."
            )
        corrected += bool(old and label.is_fresh and old.value != label.value)
        if first := old or next(iter(givers.values()), None):
            entry = entry.inheriting(first.entry, picked=entry.picked and bool(first.entry.stamp))
        givers[label.giver] = label._replace(entry=entry)

    used, disputed, decided = {}, [], 0
    for row, givers in rows.items():
        others = [label.value for giver, label in givers.items() if giver != DECIDED]
        is_agreed = len(others) > 1 and len(set(others)) == 1  # since any decision, which then no longer stands
        labels = sorted(givers.values(), key=lambda label: (label.giver == DECIDED) != is_agreed)
        decided += DECIDED in givers and not is_agreed
        if DECIDED not in givers and len(set(others)) > 1:
            entries += [label.entry._replace(status=DISPUTED) for label in labels]
            disputed.append(row)
        elif labels:
            entries += [label.entry._replace(status=KEPT) for label in labels[:-1] if label.entry.stamp]
            used[row] = labels[-1]
    limits.GOLD_ROWS.check(len(used))
    notes += [f"Corrected {corrected:,} earlier label{'s' * (corrected > 1)}: those given now differ."] * (
        corrected > 0
    )
    notes += _agreement(rows.values(), disputed, decided)
    truth = np.full(len(data), scale.blank)
    truth[data.locate(np.fromiter(used, int))] = [label.value for label in used.values()]
    return [*entries, *(label.entry for label in used.values())], truth


def _read(data: Dataset, scale: Scale, earlier: Sequence[Entry], returned: Sequence[Entry]) -> Iterator[_Label]:
    """Every label as the codec reads it: the `earlier` ones, the `returned` ones, and then those in columns."""
    codec = data.codec
    for is_fresh, entries in ((False, earlier), (True, returned)):
        for some, cells in as_columns(entries, data.hints):
            yield from (_Label(*pair, is_fresh) for pair in zip(some, codec.gold(cells).tolist(), strict=True))
    unsought = sum(cells.count(scale.known(codec.gold(cells))) for cells in data.unsought)
    for source, column in (("picked_gold", data.picked_gold), ("gold", data.gold)):
        if column is not None:
            values = codec.gold(column)
            at = np.flatnonzero(scale.known(values))
            limits.GOLD_ROWS.check(len(at) + unsought)
            given = zip(
                data.numbers[at].tolist(), plain_values(codec.decode(values[at])), values[at].tolist(), strict=True
            )
            for row, label, value in given:
                yield _Label(Entry(row, label, source, source != "gold", data.total), value, is_fresh=True)


def _agreement(rows: Iterable[dict[str, _Label]], disputed: list[int], decided: int) -> list[str]:
    """Notes on the rows that were labelled twice. A column may be a copy of a sheet, so it does not count."""
    people = ([label.value for giver, label in givers.items() if giver not in ("", DECIDED)] for givers in rows)
    agree, notes = [len(set(values)) == 1 for values in people if len(values) > 1], []
    if agree:
        notes.append(
            f"Rows labelled in two places: {len(agree):,}. Of those, {sum(agree):,} agree ({np.mean(agree):.0%})."
        )
    if decided:
        notes.append(f"A decision on the labelling page overrules differing labels in {decided:,} of the rows.")
    if disputed:
        notes.append(
            f"The labels differ in {list_rows(sorted(disputed))}. All are kept, and none is used until you decide: "
            "run outgrow label on this folder, or correct a label where it was given."
        )
    return notes
