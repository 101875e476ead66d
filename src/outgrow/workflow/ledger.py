"""The one record of every true label: its row, where it came from, how its row was drawn, and in which round.

A fit is given labels: from columns, from sheets, and those that earlier fits had. `labels.resolve` makes them one a
row, and `Ledger.continued` finds each one's history among the earlier ledgers.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from outgrow.evidence import Design, Suggestion
from outgrow.schema.answers.column import Value
from outgrow.schema.answers.spelling import key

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
"""The source of a label that came in a column, on a row that `suggest` had drawn."""
_BY_CHANCE = 2  # times the rows of a batch that the user's own sample would meet, up to which it may just have


class Draw(NamedTuple):
    """How outgrow drew a row: its `place` in a `batch`, which is named by its first row, and as in a `Suggestion`."""

    batch: int
    place: int
    rate: float
    focus: float

    @classmethod
    def each(cls, suggestion: Suggestion) -> list[Draw]:
        """In single precision, which is what a sheet's stamp holds."""
        pairs = np.c_[suggestion.rates, suggestion.focus].astype(np.float32).tolist()
        return [cls(int(suggestion[0]), place, *pair) for place, pair in enumerate(pairs)]


class Entry(NamedTuple):
    """One row that was labelled, or was sent out for labelling.

    source  "gold", "picked_gold", SUGGESTED, or a sheet's path as it was given
    picked  whether the row was chosen other than at random, so that it enters no verdict
    among   how many rows the data had when this one was drawn
    round   the look at the verdict that first counted it; None until one has
    chance  for a random row, the probability that its round would draw it
    id      the hash of the row's features, by which it is known after the data has been sorted
    content for a file's row, the hash of all its cells, by which it is known after the features have changed too
    stamp   for a sheet's row, the check that ties it to the data, over the columns that were `shown`
    place   that sheet's path from the run folder
    draw    how outgrow drew the row; None for the user's own choice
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
    draw: Draw | None = None

    def inheriting(self, other: Entry, *, picked: bool) -> Entry:
        """This label, with the way and the round in which the `other` entry's row was drawn.

        It can be declared `picked`, unless outgrow favoured it with a known chance, which `suggest` calls picked too.
        """
        draw = other.draw if other.round else self.draw or other.draw
        picked = other.picked or (picked and (draw is None or draw.rate == 1))
        return self._replace(picked=picked, among=other.among, round=other.round, chance=other.chance, draw=draw)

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
        sent = {row: Entry(row, None, SUGGESTED, False, total, AWAY, draw=draw) for row, draw in drawn}
        kept = [entry for entry in self.entries if entry.status != AWAY or entry.row not in sent]
        return replace(self, entries=(*kept, *sent.values()))

    def is_about(self, entries: Sequence[Entry], table: int) -> bool:
        """Whether a fit with these entries continues this ledger: it has its data, its sheets or most of its labels."""
        if self.table in (None, table) or {e.stamp for e in entries if e.stamp} & {e.stamp for e in self.entries}:
            return True
        labelled = [entry for entry in self.entries if entry.label is not None]
        return 2 * len(_match(entries, labelled)) > min(len(entries), len({entry.row for entry in labelled}))

    @classmethod
    def continued(cls, history: Sequence[Ledger], entries: Sequence[Entry], table: int) -> Ledger:
        """The ledgers of `history` with one fit's entries. If any random label is new, the fit is one more look."""
        before = [entry for ledger in history for entry in ledger.entries]
        matches, entries = _match(entries, before), list(entries)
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
        entries = _with_skips([*rest, *entries])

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
        # A skipped row counts with the labels of its own batch, and a batch that has none says nothing.
        rounds = {entry.draw.batch: entry.round for entry in random if entry.draw}
        unlabelled = set(rows.tolist()) - {entry.row for entry in used}
        skipped = {
            entry.row: entry._replace(round=rounds[entry.draw.batch])
            for entry in (*self.having(SKIPPED), *self.having(DISPUTED))
            if entry.row in unlabelled and entry.draw and entry.draw.batch in rounds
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


def _with_skips(entries: list[Entry]) -> list[Entry]:
    """A batch may be left off anywhere, but a row that has no label before one that has was skipped.

    So were its last rows, if they are no more than those: someone who skips may well skip them too. The user's own
    sample may meet a few rows of a batch that nobody took up. That is chance, and skips nothing.
    """
    batches = defaultdict(list)
    for at, entry in enumerate(entries):
        if entry.draw:
            batches[entry.draw.batch].append((entry.draw.place, at))
    new = [entry for entry in entries if entry.status == USED and entry.round is None]
    own, returned = sum(not entry.draw for entry in new), Counter(entry.draw.batch for entry in new if entry.draw)
    for batch, members in batches.items():
        labelled = {place for place, at in members if entries[at].status in (USED, DISPUTED)}
        last, some = max(labelled, default=-1), entries[members[0][1]]
        is_chance = returned[batch] <= _BY_CHANCE * (own > 0) * (1 + own / some.among * last)
        blank = [(place, at) for place, at in members if entries[at].status in (BLANK, AWAY) and place not in labelled]
        before = [at for place, at in blank if place < last]
        for at in [at for _, at in blank] if len(blank) <= 2 * len(before) else before:
            if entries[at].status == BLANK or not is_chance:
                entries[at] = entries[at]._replace(status=SKIPPED)
    return entries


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
