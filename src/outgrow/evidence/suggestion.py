"""Which rows to label next: the next ones in a seeded random order and, once the verdict is settled, doubtful ones.

Both orders are fixed when a model is fitted. So asking twice gives the same rows, and a batch that comes back shows by
itself whether it was suggested, even to a copy of the model that was saved before the asking.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr

from outgrow.errors import OutgrowError
from outgrow.evidence.clusters import cluster

# Random gold comes first: picked rows enter no verdict, and a model with less than this picks them badly.
RANDOM_FIRST = 100
# Picking starts even if this many of those were left blank; the same batch makes up for them.
SKIPPED = 10
# The most rows that one fit queues for picking, and the clusters that they are spread over. More clusters give more
# variety, at less doubt.
QUEUE, CLUSTERS = 2_000, 25
# The log likelihood ratio at which a batch is taken to have been suggested. Less mistakes a user's own random sample
# for one more often (about 1 in 300 here); more misses the smallest batches.
RECOGNISED = 7.0


@dataclass(frozen=True, eq=False)
class Suggestion:
    """Row positions, usable as an array of them. The `picked` ones were not drawn at random."""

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


def random_order(count: int, seed: int) -> np.ndarray:
    """A permutation, of which every leading part is a random sample. It differs from a user's own with that seed."""
    return np.random.default_rng([seed, 0x6F7574]).permutation(count)


def pick_order(order: np.ndarray, doubt: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """The rows to pick, best first. `doubt` (n,) and `coordinates` (n, k) describe the rows that `order` lists.

    The i-th most doubtful row of a cluster ranks by doubt / sqrt(i), which spreads the picks. They come from the far
    half of the random order: were they taken from just ahead, later random rows would lack the doubtful ones.
    """
    rows = order[len(order) // 2 :]
    rows = rows[np.argsort(-doubt[rows], kind="stable")[: min(QUEUE, np.count_nonzero(doubt[rows] > 0))]]
    if not coordinates[rows].size:
        return rows
    clusters = cluster(coordinates[rows], min(CLUSTERS, len(rows)), np.random.default_rng(0))[0]
    place = np.cumsum(clusters[:, None] == np.arange(CLUSTERS), axis=0)[np.arange(len(rows)), clusters]
    return rows[np.argsort(-doubt[rows] / np.sqrt(place), kind="stable")]


def suggest(count: int, free: np.ndarray, queue: np.ndarray, random_gold: int) -> Suggestion:
    """Up to `count` rows: the first of the `free` ones and, beyond the random gold wanted, as many from the `queue`."""
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise OutgrowError(f"Cannot suggest {count!r} rows. Ask for a whole number of them, 1 or more.")
    count, short = min(int(count), len(free)), max(0, RANDOM_FIRST - random_gold)
    wanted = max(0, count - short) // 2 if short <= SKIPPED else 0
    picks = queue[np.isin(queue, free[count - wanted :])][:wanted]
    drawn = free[~np.isin(free, picks)][: count - len(picks)]
    return Suggestion(np.concatenate([drawn, picks]), np.arange(count) >= len(drawn))


def recognise_picks(batch: np.ndarray, free: np.ndarray, queue: np.ndarray) -> np.ndarray:
    """The rows of a newly labelled `batch` that `suggest` picked, if the batch came from it.

    A random sample holds about len(batch) / len(free) of the first m rows of both orders. A suggested batch holds
    nearly all, which the binomial likelihood ratio shows at some m. Twice that far allows for skipped rows.
    """
    queue = queue[np.isin(queue, free)]
    if not len(queue) or not len(batch):
        return queue[:0]
    leading = 2 * np.arange(1, len(queue) + 1)
    share = np.cumsum(np.isin([queue, free[: len(queue)]], batch).sum(axis=0)) / leading
    rate = min(np.isin(free, batch).mean(), 1 - 1e-9)
    ratio = leading * (rel_entr(share, rate) + rel_entr(1 - share, 1 - rate)) * (share > rate)
    return np.intersect1d(queue[: leading[ratio.argmax()] if ratio.max() > RECOGNISED else 0], batch)
