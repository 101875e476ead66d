"""The one record of every true label: its row, where it came from, how its row was drawn, and in which round.

A fit is given labels: from columns, from sheets, and those that earlier fits had. `resolve` makes them one a row, and
`Ledger.continued` finds each one's history among the earlier ledgers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from outgrow import limits
from outgrow.errors import OutgrowError
from outgrow.evidence import Scale
from outgrow.evidence.suggestion import recognise_picks
from outgrow.io.source import Hints
from outgrow.io.tables import Table
from outgrow.schema.answers.column import Cells, Value, plain_values, read_cells
from outgrow.schema.answers.spelling import key
from outgrow.workflow.dataset import Dataset

USED, KEPT, AWAY, BLANK = "used", "kept", "away", "blank"
"""An entry's status: its label is in the fit; it is on record only; its sheet has not come back; or the sheet came back
with this cell empty, which withdraws any label that it had."""
SKIPPED = "skipped"
"""The status of a row that a person saw and would not label."""
DISPUTED = "disputed"
"""The status of each of the differing labels that were given for one row."""
DECIDED = "decided"
"""The source of a label that settles a dispute. It overrides all others for its row."""
SUGGESTED = "suggest"
"""The source of a label that came in a column, on a row that `suggest` had picked."""
_QUEUES = 8  # Picks are recognised from this many fits back. More would only lengthen the files.


class Entry(NamedTuple):
    """One row that was labelled, or was sent out for labelling.

    source  "gold", "picked_gold", SUGGESTED, or a sheet's path as it was given
    picked  whether the row was chosen other than at random, so that it enters no verdict
    among   how many rows the data had when this one was drawn
    round   the look at the verdict that first counted it; None until one has
    chance  for a random row, the share of the then unlabelled rows that its round labelled at random
    id      the hash of the row's features, by which it is known after the data has been sorted
    content for a file's row, the hash of all its cells, by which it is known after the features have changed too
    stamp   for a sheet's row, the check that ties it to the data, over the columns that were `shown`
    place   that sheet's path from the run folder
    """

    row: int
    label: Value | None
    source: str
    picked: bool
    among: int
    status: str = USED
    round: int | None = None
    chance: float | None = None
    id: int = 0
    content: str = ""
    stamp: str = ""
    shown: tuple[str, ...] = ()
    place: str = ""

    def inheriting(self, other: Entry) -> Entry:
        """This label, with the way and the round in which the `other` entry's row was drawn."""
        return self._replace(picked=other.picked, among=other.among, round=other.round, chance=other.chance)

    def keys(self) -> tuple[Any, ...]:
        """The ways to know it again, the surest first. Its place and label outlast an edit of its features."""
        label = None if self.label is None else key(self.label)
        return (
            self.stamp or None,
            (self.row, self.id),
            (self.id, label),
            (self.row, self.among, label),
            self.content or None,
        )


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

    The data's columns and the `returned` sheets must agree with each other. They replace `earlier` labels, and a row
    keeps the way in which it was first drawn, except that a sheet's row can be declared picked.
    """
    codec = data.codec
    batches = [(False, some, codec.gold(cells)) for some, cells in as_columns(earlier, data.hints)]
    batches += [(True, some, codec.gold(cells)) for some, cells in as_columns(returned, data.hints)]
    unsought = sum(cells.count(scale.known(codec.gold(cells))) for cells in data.unsought)
    for source, cells in (("picked_gold", data.picked_gold), ("gold", data.gold)):
        if cells is not None:
            values = codec.gold(cells)
            at = np.flatnonzero(scale.known(values))
            limits.GOLD_ROWS.check(len(at) + unsought)
            pairs = zip(data.numbers[at].tolist(), plain_values(codec.decode(values[at])), strict=True)
            batches.append((True, [Entry(*pair, source, source != "gold", data.total) for pair in pairs], values[at]))

    used: dict[int, tuple[bool, Entry, Any]] = {}
    others, replaced = [entry for entry in returned if entry.status != USED], 0
    for fresh, some, values in batches:
        for entry, value, is_known in zip(some, values.tolist(), scale.known(values), strict=True):
            if not is_known:  # a word for a blank, such as n/a, which withdraws what its cell held before
                others += [entry._replace(status=KEPT)] * fresh
                if entry.row in used and used[entry.row][1].stamp == entry.stamp and fresh > used[entry.row][0]:
                    del used[entry.row]
                continue
            if entry.row in used:
                was_fresh, other, its_value = used[entry.row]
                if was_fresh and value != its_value:
                    raise OutgrowError(
                        f"Row {entry.row} has two true labels: {entry.label!r} in {entry.source} and {other.label!r} "
                        f"in {other.source}. Correct one of them, or leave it blank."
                    )
                replaced += fresh and value != its_value
                others += [other._replace(status=KEPT)] * (other.stamp not in ("", entry.stamp))
                entry = entry.inheriting(other)._replace(picked=other.picked or (entry.picked and bool(other.stamp)))
            used[entry.row] = fresh, entry, value
    limits.GOLD_ROWS.check(len(used))
    if replaced:
        notes.append(f"Corrected {replaced:,} earlier label{'s' * (replaced > 1)}: those given now differ.")
    truth = np.full(len(data), scale.blank)
    truth[data.locate(np.fromiter(used, int))] = [value for _, _, value in used.values()]
    return [*others, *(entry for _, entry, _ in used.values())], truth


@dataclass(frozen=True, eq=False)
class Ledger:
    """All that is known of the gold of one data set.

    looks   how many times random gold was added. All looks at a verdict share one error budget
    table   a hash of the data's sample; None if that is not known
    queues  the rows that each of the last fits would pick, best first
    """

    entries: tuple[Entry, ...] = ()
    looks: int = 0
    table: int | None = None
    queues: tuple[tuple[int, ...], ...] = ()

    def having(self, status: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.status == status]

    def disputes(self) -> dict[int, list[Entry]]:
        """The differing labels of each row that waits for a decision."""
        rows = defaultdict(list)
        for entry in self.having(DISPUTED):
            rows[entry.row].append(entry)
        return dict(rows)

    def sending(self, picks: Sequence[int], total: int) -> Ledger:
        """With these picked rows on record as away, so that even one that comes back alone is known."""
        away = {entry.row for entry in self.having(AWAY)}
        sent = (Entry(row, None, SUGGESTED, True, total, AWAY) for row in picks if row not in away)
        return replace(self, entries=(*self.entries, *sent))

    def is_about(self, entries: Sequence[Entry], table: int) -> bool:
        """Whether a fit with these entries continues this ledger: it has its data, its sheets or most of its labels."""
        if self.table in (None, table) or {e.stamp for e in entries if e.stamp} & {e.stamp for e in self.entries}:
            return True
        labelled = [entry for entry in self.entries if entry.label is not None]
        return 2 * len(_match(entries, labelled)) > min(len(entries), len({entry.row for entry in labelled}))

    @classmethod
    def continued(cls, history: Sequence[Ledger], entries: Sequence[Entry], table: int, order: np.ndarray) -> Ledger:
        """The ledgers of `history` with one fit's entries. `order` is the random order in which rows are suggested.

        If any random label is new, the fit is one more look.
        """
        before = [entry for ledger in history for entry in ledger.entries]
        matches, entries = _match(entries, before), list(entries)
        for new, old in matches.items():
            entry, other = entries[new], before[old]
            drawn_by_outgrow = other.stamp or other.source == SUGGESTED or other.status == AWAY
            if entry.round is None and (drawn_by_outgrow or entry.picked or not other.picked):
                among = other.among if drawn_by_outgrow else entry.among  # a column speaks of the data as it is now
                entries[new] = entry.inheriting(other)._replace(picked=entry.picked or other.picked, among=among)
            if other.source == SUGGESTED and not entry.stamp:
                entries[new] = entries[new]._replace(source=SUGGESTED)
        # A sheet's label stays on record until that same row of a sheet takes its place.
        gone = {
            old
            for new, old in matches.items()
            if before[old].label is None or before[old].stamp in ("", entries[new].stamp)
        }
        rest = [e._replace(status=KEPT) if e.status == USED else e for at, e in enumerate(before) if at not in gone]

        queues = tuple(queue for ledger in history for queue in ledger.queues)[-_QUEUES:]
        counted = [entry.row for entry in entries if entry.status == USED and entry.round is not None]
        fresh = {entry.row: at for at, entry in enumerate(entries) if entry.status == USED and entry.round is None}
        batch, free = np.fromiter(fresh, int), order[~np.isin(order, counted)]
        for row in (row for queue in queues for row in recognise_picks(batch, free, np.array(queue, int)).tolist()):
            if not entries[fresh[row]].stamp:
                entries[fresh[row]] = entries[fresh[row]]._replace(picked=True, source=SUGGESTED)
        drawn = sum(not entries[at].picked for at in fresh.values())
        looks = max((ledger.looks for ledger in history), default=0) + (drawn > 0)
        for at in fresh.values():
            chance = None if entries[at].picked else drawn / max(entries[at].among - len(counted), drawn)
            entries[at] = entries[at]._replace(round=looks, chance=chance)
        return cls((*rest, *entries), looks, table, queues)

    def random_rows(self, total: int, notes: list[str]) -> list[int]:
        """The rows whose labels are a random sample of data that now has `total` rows.

        Each of g labels stands for total / g rows. Rows added since, up to that many, are what any random sample may
        miss and what the interval allows for. With more, the labels count as picked.
        """
        random = [entry for entry in self.having(USED) if not entry.picked]
        earlier = sum(entry.among < total for entry in random)
        outgrown = [entry.among for entry in random if (total - entry.among) * earlier > total]
        if outgrown:
            notes.append(
                f"{len(outgrown):,} random labels were drawn before the last {total - max(outgrown):,} rows were "
                "added, and say nothing of those. They are kept, as picked gold. For a verdict on all rows, label a "
                f"new sheet; for one on the first {max(outgrown):,}, fit those alone and label the rest with "
                "outgrow predict."
            )
        return [entry.row for entry in random if (total - entry.among) * earlier <= total]


def _match(new: Sequence[Entry], old: Sequence[Entry]) -> dict[int, int]:
    """The position in `old` of each entry of `new` that is there. Each matches once, since rows may be alike."""
    if not new or not old:
        return {}
    # Last of all, a row that is away is known by its place alone.
    new_keys = [(*entry.keys(), (entry.row, entry.among)) for entry in new]
    old_keys = [(*entry.keys(), (entry.row, entry.among) if entry.label is None else None) for entry in old]
    matches: dict[int, int] = {}
    for level in range(len(new_keys[0])):
        taken, waiting = set(matches.values()), defaultdict(list)
        for at, keys in enumerate(old_keys):
            if at not in taken and keys[level] is not None:
                waiting[keys[level]].append(at)
        for at in reversed(range(len(new))):  # the last entries are those in use, and they choose first
            if at not in matches and waiting.get(new_keys[at][level]):
                matches[at] = waiting[new_keys[at][level]].pop()
    return matches
