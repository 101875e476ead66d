"""How many looks some random gold has had. The count goes with the labels, whatever a folder has held in between."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from outgrow.features.reading.spelling import key
from outgrow.io.sheets import Entry, content_cells
from outgrow.io.tables import Table
from outgrow.student.truth import known

Marks = Sequence[Sequence[str]]  # for each row with random gold, the ways to know it again


@dataclass(frozen=True)
class Looks:
    """Random gold on up to `rows` rows, known by these `marks`, has been looked at `count` times."""

    count: int
    rows: int
    marks: Sequence[str]

    def seen(self, gold: Marks) -> int:
        """How many of these rows have been looked at."""
        marks = set(self.marks)
        return sum(not marks.isdisjoint(row) for row in gold)

    def is_of(self, gold: Marks) -> bool:
        """Whether this is the same job: most of the smaller set of labels is in the other."""
        return 2 * self.seen(gold) > min(self.rows, len(gold))


def mark_rows(table: Table, codec: Any, random: Any, gold: Sequence[str], entries: Mapping[int, Entry]) -> Marks:
    """A row is known by its place and label, which outlast edits; its cells, which outlast sorting; and its stamp.

    `random` is the column of random gold, and `gold` names the table's own gold columns.
    """
    if random is None:
        return []
    truth = codec.gold(random)
    rows, labels = table.numbers[known(truth)].tolist(), codec.decode(truth[known(truth)]).tolist()
    marks, copies = [], Counter[str]()
    for row, label, cells in zip(rows, labels, content_cells(table, rows, gold), strict=True):
        content = hashlib.sha256(repr(cells).encode()).hexdigest()[:12]
        copies[content] += 1
        stamp = [entries[row].stamp] if row in entries else []
        marks.append([f"{row}/{table.total}/{key(label)}", f"{content}.{copies[content]}", *stamp])
    return marks


def look_for(history: Sequence[Looks], gold: Marks) -> int | None:
    """The look that this gold is at: one more than before if any of it is new. None if it has no history."""
    return max((each.count + (each.seen(gold) < len(gold)) for each in history if each.is_of(gold)), default=None)


def recorded(history: Sequence[Looks], gold: Marks, count: int) -> tuple[Looks, ...]:
    """The history once this gold has had `count` looks."""
    if not gold:
        return tuple(history)
    same = [each for each in history if each.is_of(gold)]
    marks = {mark for row in (*gold, *(each.marks for each in same)) for mark in row}
    now = Looks(count, max([len(gold), *(each.rows for each in same)]), sorted(marks))
    return (*(each for each in history if each not in same), now)
