"""One line of the ledger: a row that was labelled or sent out, and how it was drawn."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from outgrow.evidence import Suggestion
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
"""The source of a label that settles a dispute. It stands until the others agree."""
SUGGESTED = "suggest"
"""The source of a label that came in a column, on a row that `suggest` had drawn."""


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
