"""Which rows to label next."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from outgrow.errors import OutgrowError
from outgrow.evidence.clusters import cluster
from outgrow.evidence.sample import Sample
from outgrow.evidence.teachers import vote

# Random gold comes first: picked rows enter no verdict, and a model with less than this picks them badly.
RANDOM_FIRST = 100
# Picking starts even if this many of those were left blank; the same batch makes up for them.
SKIPPED = 10
# After that, this part of each batch is picked. More finds more errors, and leaves the verdict as wide as it was.
PICKED_PART = 0.5
# Picks are spread over this many times as many of the most doubtful rows. More gives variety, at less doubt.
SHORTLIST = 5
_MOST_KINDS = 256


@dataclass(frozen=True, eq=False)
class Suggestion:
    """Row positions, usable as an array of them. Labels for the `picked` ones belong in `picked_gold`."""

    rows: np.ndarray
    picked: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.rows, dtype=dtype, copy=copy)

    def tolist(self) -> list[int]:
        return self.rows.tolist()


def doubt(sample: Sample, labels: np.ndarray) -> np.ndarray:
    """How likely the teacher is to be wrong on each row, or by how much, going by the output `labels`."""
    teacher = vote(sample)
    if sample.scale.classes:
        return 1.0 - labels[np.arange(sample.rows), teacher.answers]
    gap = np.abs(labels - teacher.answers)
    return gap if sample.weak is None else gap + np.abs(sample.weak - teacher.answers) * teacher.answered


def suggest(
    count: int,
    *,
    rows: int,
    labelled: np.ndarray,
    random_gold: int,
    seed: int,
    doubt: np.ndarray | None = None,
    coordinates: np.ndarray | None = None,
    candidates: np.ndarray | None = None,
) -> Suggestion:
    """Up to `count` of the `rows` that are not yet `labelled`: random ones, then doubtful ones of different kinds.

    The random rows are the next in one seeded order of all rows, so any leading part of them is a random sample too.
    Picks come from the far half of that order. Were they taken from just ahead, later random rows would lack the
    doubtful ones. `doubt` and `coordinates` describe the `candidates`, which are all rows by default.
    """
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise OutgrowError(f"Cannot suggest {count!r} rows. Ask for a whole number of them, 1 or more.")
    # The second number keeps this order apart from any shuffle that the user made with the same seed.
    rng = np.random.default_rng([seed, 0x6F7574])
    order = rng.permutation(rows)
    taken = np.zeros(rows, dtype=bool)
    taken[np.asarray(labelled, dtype=int)] = True
    free = order[~taken[order]]
    count = min(int(count), len(free))
    picks = np.empty(0, dtype=int)
    if doubt is not None and random_gold >= RANDOM_FIRST - SKIPPED:
        wanted = int(PICKED_PART * max(0, count - max(0, RANDOM_FIRST - random_gold)))
        taken[order[: rows // 2]] = taken[free[: count - wanted]] = True
        candidates = np.arange(rows) if candidates is None else candidates
        shortlist = np.flatnonzero(~taken[candidates] & (doubt > 0))
        shortlist = shortlist[np.argsort(-doubt[shortlist], kind="stable")[: SHORTLIST * wanted]]
        if coordinates is not None and coordinates.size and len(shortlist) > wanted:
            shortlist = shortlist[_in_turn(cluster(coordinates[shortlist], min(wanted, _MOST_KINDS), rng)[0])]
        picks = candidates[shortlist[:wanted]]
    drawn = free[~np.isin(free, picks)][: count - len(picks)]
    return Suggestion(np.concatenate([drawn, picks]), np.arange(count) >= len(drawn))


def _in_turn(kinds: np.ndarray) -> np.ndarray:
    """An order that takes the first of each kind, then the second of each, and so on."""
    by_kind = np.argsort(kinds, kind="stable")
    turn = np.empty(len(kinds), dtype=int)
    turn[by_kind] = np.arange(len(kinds)) - np.searchsorted(kinds[by_kind], kinds[by_kind])
    return np.argsort(turn, kind="stable")
