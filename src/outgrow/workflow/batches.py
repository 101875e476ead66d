"""What became of the batches that outgrow drew: which labels answer them, and which of their rows were skipped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from outgrow.workflow.entries import AWAY, BLANK, DISPUTED, SKIPPED, USED, Entry


def relocated(entries: Sequence[Entry], ids: Mapping[int, int]) -> list[Entry]:
    """The entries that have no label, at their rows in data that may have been sorted. `ids` identifies each row."""
    rows = {row_id: row for row, row_id in ids.items()}
    return [
        entry._replace(row=rows[entry.id])
        if entry.label is None and entry.id and entry.id in rows and ids.get(entry.row) != entry.id
        else entry
        for entry in entries
    ]


def claims(labels: Mapping[int, Entry], away: Mapping[int, Entry]) -> dict[int, int]:
    """For the `labels` that are new in a column, the key of the row `away` that each answers, if any.

    A batch claims its rows' labels unless the user's own choice may have met them by accident. A uniform sample meets
    few, but picked gold, such as known mistakes, can meet many, so most of that must lie in the batch.
    """
    batches: dict[int, dict[int, int]] = defaultdict(dict)
    for old, entry in away.items():
        batches[entry.draw.batch if entry.draw else -1][entry.row] = old
    found: dict[int, int] = {}
    sent = {entry.row for entry in away.values()}
    for picked in (False, True):
        left = {entry.row: new for new, entry in labels.items() if entry.picked == picked}
        own = len(left.keys() - sent)
        # Where batches overlap, the one with more of the labels comes first, and then the later one.
        for rows in sorted(batches.values(), key=lambda rows: len(rows.keys() & left.keys()))[::-1]:
            met = [row for row in rows if row in left and _is_same_row(labels[left[row]], away[rows[row]])]
            by_accident = own if picked else 2 * (own > 0) * (1 + own * len(rows) / away[min(rows.values())].among)
            if len(met) > by_accident or len(met) == len(rows):
                found |= {left.pop(row): rows[row] for row in met}
    return found


def with_skips(entries: list[Entry]) -> list[Entry]:
    """A batch may be left off anywhere, but a row that has no label before one that has was skipped.

    So were its last rows, if they are no more than those: someone who skips may well skip them too.
    """
    batches, entries = defaultdict(list), list(entries)
    for at, entry in enumerate(entries):
        if entry.draw:
            batches[entry.draw.batch].append((entry.draw.place, at))
    for members in batches.values():
        labelled = {place for place, at in members if entries[at].status in (USED, DISPUTED)}
        blank = [(place, at) for place, at in members if entries[at].status in (BLANK, AWAY) and place not in labelled]
        before = [at for place, at in blank if place < max(labelled, default=-1)]
        for at in [at for _, at in blank] if len(blank) <= 2 * len(before) else before:
            entries[at] = entries[at]._replace(status=SKIPPED)
    return entries


def _is_same_row(label: Entry, away: Entry) -> bool:
    return label.id == away.id or label.among == away.among
