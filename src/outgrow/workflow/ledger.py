"""The one record of every true label: its row, where it came from, how its row was drawn, and in which round.

A fit is given labels: from columns, from sheets, and those that earlier fits had. `labels.resolve` makes them one a
row, and `Ledger.continued` finds each one's history among the earlier ledgers.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outgrow.evidence import Design, Suggestion
from outgrow.workflow.batches import claims, relocated, with_skips
from outgrow.workflow.entries import AWAY, DISPUTED, KEPT, SKIPPED, SUGGESTED, USED, Draw, Entry


@dataclass(frozen=True, eq=False)
class Ledger:
    """All that is known of the gold of one data set.

    looks   how many times random gold was added. All looks at a verdict share one error budget
    table   a hash of the data's sample; None if that is not known
    """

    entries: tuple[Entry, ...] = ()
    looks: int = 0
    table: int | None = None

    def having(self, status: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.status == status]

    def disputes(self) -> dict[int, list[Entry]]:
        """The differing labels of each row that waits for a decision."""
        rows = defaultdict(list)
        for entry in self.having(DISPUTED):
            rows[entry.row].append(entry)
        return dict(rows)

    def sending(self, suggestion: Suggestion, total: int) -> Ledger:
        """With these rows on record as away, so that their labels are known when they come back in a column."""
        drawn = zip(suggestion, Draw.each(suggestion), strict=True)
        sent = [Entry(row, None, SUGGESTED, False, total, AWAY, draw=draw) for row, draw in drawn]
        again = {entry.draw[:2] for entry in sent if entry.draw}
        kept = [e for e in self.entries if e.status != AWAY or not e.draw or e.draw[:2] not in again]
        return replace(self, entries=(*kept, *sent))

    def is_about(self, entries: Sequence[Entry], table: int) -> bool:
        """Whether a fit with these entries continues this ledger: it has its data, its sheets or most of its labels."""
        if self.table in (None, table) or {e.stamp for e in entries if e.stamp} & {e.stamp for e in self.entries}:
            return True
        labelled = [entry for entry in self.entries if entry.label is not None]
        return 2 * len(_match(entries, labelled)) > min(len(entries), len({entry.row for entry in labelled}))

    @classmethod
    def continued(
        cls, history: Sequence[Ledger], entries: Sequence[Entry], table: int, ids: Mapping[int, int]
    ) -> Ledger:
        """The ledgers of `history` with one fit's entries. If any random label is new, the fit is one more look.

        `ids` has the identity of each row of the fit's sample.
        """
        before, entries = relocated([entry for ledger in history for entry in ledger.entries], ids), list(entries)
        away = {old: entry for old, entry in enumerate(before) if entry.status == AWAY and entry.draw}
        matches = {new: old for new, old in _match(entries, before).items() if entries[new].stamp or old not in away}
        pasted = {new: e for new, e in enumerate(entries) if new not in matches and not e.stamp and e.round is None}
        answered = set(matches.values())
        matches |= claims(pasted, {old: entry for old, entry in away.items() if old not in answered})
        for new, old in matches.items():
            entries[new] = _with_history(entries[new], before[old])
        # A sheet's label stays on record until that same row of a sheet takes its place.
        gone = {
            old
            for new, old in matches.items()
            if before[old].label is None or before[old].stamp in ("", entries[new].stamp)
        }
        rest = [entry for at, entry in enumerate(before) if at not in gone]
        rest = [entry._replace(status=KEPT) if entry.status in (USED, DISPUTED) else entry for entry in rest]
        entries = with_skips([*rest, *entries])

        random = [entry for entry in entries if entry.status == USED and not entry.picked]
        drawn = sum(entry.round is None for entry in random)
        looks = max((ledger.looks for ledger in history), default=0) + (drawn > 0)
        for at, entry in enumerate(entries):
            if entry.round is None and entry.status == USED:
                share = drawn / max(entry.among - len(random) + drawn, drawn, 1)
                chance = min(share * (entry.draw.rate if entry.draw else 1), 1.0)
                entries[at] = entry._replace(round=looks, chance=None if entry.picked else chance)
        return cls(tuple(entries), looks, table)

    def design(self, rows: np.ndarray, total: int, notes: list[str]) -> Design:
        """How the random gold was drawn from data that now has `total` rows, as positions in its sampled `rows`."""
        used = self.having(USED)
        random = _still_random([entry for entry in used if not entry.picked], total, notes)
        # A label that was dropped from among those of its batch is a skip too, and so is one in dispute.
        last = {entry.draw.batch: entry for entry in sorted(random, key=lambda e: e.draw or ()) if entry.draw}
        in_use = {entry.draw for entry in used}
        kept = [entry for entry in self.having(KEPT) if entry.draw not in in_use]
        dropped = [e for e in kept if e.draw and e.draw < (last.get(e.draw.batch, e).draw or ())]
        unlabelled = set(rows.tolist()) - {entry.row for entry in used}
        skipped = {
            entry.row: entry._replace(round=last[entry.draw.batch].round if entry.draw.batch in last else self.looks)
            for entry in (*self.having(SKIPPED), *self.having(DISPUTED), *dropped)
            if entry.row in unlabelled and entry.draw and (entry.draw.batch in last or (last and entry.among == total))
        }
        drawn = sorted([*random, *skipped.values()], key=lambda entry: (entry.round or 1, entry.draw or ()))
        draws = [entry.draw or Draw(0, 0, 1.0, 1.0) for entry in drawn]
        counted = {(entry.row, entry.round): entry for entry in self.entries if not entry.picked}.values()
        seen = Counter(entry.round for entry in counted)
        return Design(
            np.searchsorted(rows, np.array([entry.row for entry in drawn], int)),
            np.array([draw.rate for draw in draws], float),
            np.array([draw.focus for draw in draws], float),
            np.array([entry.round or 1 for entry in drawn], int),
            np.array([entry.draw is not None for entry in drawn], bool),
            tuple(seen[look + 1] for look in range(self.looks)),
            is_planned=seen[1] > 0 and all(entry.draw for entry in counted if entry.round == 1),
        )


def _still_random(random: list[Entry], total: int, notes: list[str]) -> list[Entry]:
    """The `random` labels that are a sample of data which now has `total` rows.

    Each of g labels stands for total / g rows. Rows added since, up to that many, are what any random sample may miss
    and what the interval allows for. With more, the labels count as picked.
    """
    earlier = sum(entry.among < total for entry in random)
    outgrown = [entry.among for entry in random if (total - entry.among) * earlier > total]
    if outgrown:
        notes.append(
            f"{len(outgrown):,} random labels were drawn before the last {total - max(outgrown):,} rows were "
            "added, and say nothing of those. They are kept, as picked gold. For a verdict on all rows, label a "
            f"new sheet; for one on the first {max(outgrown):,}, fit those alone and label the rest with "
            "outgrow predict."
        )
    return [entry for entry in random if (total - entry.among) * earlier <= total]


def _with_history(entry: Entry, other: Entry) -> Entry:
    """A new entry, with what the `other`, earlier one for its row knows of how that was drawn."""
    drawn_by_outgrow = other.stamp or other.source == SUGGESTED or other.status == AWAY
    is_drawn_again = entry.draw and other.label is None and entry.draw != other.draw
    if entry.round is None and not is_drawn_again and (drawn_by_outgrow or entry.picked or not other.picked):
        among = other.among if drawn_by_outgrow else entry.among  # a column speaks of the data as it is now
        entry = entry.inheriting(other, picked=entry.picked)._replace(among=among)
    return entry._replace(source=SUGGESTED) if other.source == SUGGESTED and not entry.stamp else entry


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
