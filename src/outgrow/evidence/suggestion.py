"""Which rows to label next. Every draw is random with a known chance, so every label counts in every figure.

The first rows all have the same chance, and are spread over the data. Once a fit has enough gold to change labels, it
favours the rows that it would change, which alone say anything of the gain, and those that it doubts, which teach it
most. A fit's order is fixed by its seed, and any leading part of it is a valid sample.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr

from outgrow.evidence.clusters import cluster
from outgrow.evidence.metrics import divide

STAKED, FLOOR = 0.7, 0.15
"""The parts of the draws that go to rows at stake, and to all rows alike; the rest go to doubtful rows. More of the
first shows a gain sooner, and more of the second sharpens the teacher's error and the shares of the classes."""
SETTLED = 3.5, 4.5
"""Between these t statistics of the gain, the rows at stake lose their part: the gain is plain, and doubtful rows teach
more. Lower ones give a better student, and let a verdict lapse more often."""
EXPOSURE = 0.3
"""The most that favouring adds to a row's expected draws in one batch. More shows a small gain sooner, but uses up the
changes that the verdict is about, and leaves the next fit's new ones untested."""
CLUSTERS = 12
RECOGNISED = 7.0
"""The log likelihood ratio at which labels are taken to follow an order that nobody recorded. Less mistakes a user's
own sample for it more often (about 1 in 300 here), and more misses the smallest batches."""
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Suggestion:
    """Row positions in the order in which to label them, usable as an array of them.

    chance  each row's probability of being in this batch
    rates   its chance at its own draw, over that of a uniform draw from the rows then left
    focus   the rate that a typical row at stake had at that draw
    """

    rows: np.ndarray
    chance: np.ndarray
    rates: np.ndarray
    focus: np.ndarray

    @property
    def picked(self) -> np.ndarray:
        """Which rows were not drawn uniformly."""
        return self.rates != 1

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


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `rows` (n,) that may be drawn.

    stakes  how far the fit would move each row's label from the teacher's answer
    doubts  how unsure it is of that label, in any unit
    sizes   how many of the data's rows each stands for, which is more than 1 in a sample of a large table
    staked  the part of the draws that goes to the rows at stake
    """

    rows: np.ndarray
    stakes: np.ndarray
    doubts: np.ndarray
    sizes: np.ndarray
    staked: float = STAKED

    def only(self, marked: np.ndarray) -> Candidates:
        return Candidates(self.rows[marked], self.stakes[marked], self.doubts[marked], self.sizes[marked], self.staked)

    def draw(self, count: int, rng: np.random.Generator) -> Suggestion:
        """Up to `count` rows without replacement, in the order in which their exponential clocks ring.

        A clock runs at its row's share of the floor, and until it has had the full `EXPOSURE`, at its favour too.
        """
        stakes, doubts, alike = (_shares(self.sizes * value) for value in (self.stakes, self.doubts, 1.0))
        favour, floor = self.staked * stakes + (1 - FLOOR - self.staked) * doubts, FLOOR * alike
        clocks = rng.standard_exponential(len(floor))
        times = np.maximum(clocks / (favour + floor), (clocks - EXPOSURE) / floor)
        favoured_until = np.minimum(times, divide(EXPOSURE, np.maximum(favour, 1e-300)))
        drawn = np.argsort(times)[:count]

        def speed(weights: np.ndarray | float) -> np.ndarray:
            """The weighted sum of the speeds of the clocks that are running at each draw."""
            parts = (weights * floor, times), (weights * favour, favoured_until)
            return sum((_remaining(values, ends, times[drawn]) for values, ends in parts), np.zeros(len(drawn)))

        uniform = speed(1.0) / _remaining(self.sizes, times, times[drawn])
        rates = (floor + favour * (favoured_until == times))[drawn] / self.sizes[drawn] / uniform
        focus = divide(speed(self.stakes), _remaining(self.stakes * self.sizes, times, times[drawn])) / uniform
        chance = _inclusion(favour, floor, count)[drawn] / self.sizes[drawn]
        return Suggestion(self.rows[drawn], chance, rates, np.maximum(focus, 1))


def staked_share(gains: np.ndarray) -> float:
    """The part of the next draws that goes to the rows at stake, given the out-of-fold `gains` (g,) so far."""
    return float(np.interp(divide(gains.sum(), np.linalg.norm(gains)), SETTLED, [STAKED, 0]))


def spread_order(coordinates: np.ndarray, answers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A permutation whose every leading part is spread over the clusters of `coordinates` (n, k) and `answers` (n,).

    The rows are sorted by both and laid round a circle, which is then walked by the golden angle from a random start.
    So every row has the same chance, as in systematic sampling, however many are taken.
    """
    count = len(answers)
    clusters = cluster(coordinates, min(CLUSTERS, count), rng)[0] if coordinates.size else np.zeros(count)
    circle = np.lexsort((rng.permutation(count), answers, clusters))
    return np.roll(circle, rng.integers(count))[np.argsort(_GOLDEN * np.arange(count) % 1)]


def followed(batch: np.ndarray, order: np.ndarray, free: int) -> int:
    """How far the newly labelled rows of a `batch` follow an `order` of some of the `free` rows; 0 if they do not.

    A uniform sample holds about len(batch) / free of the order's first m rows. A suggested batch holds nearly all of
    them, which the binomial likelihood ratio shows at some m.
    """
    if not len(order) or not len(batch):
        return 0
    leading, rate = np.arange(1, len(order) + 1), min(len(batch) / free, 1 - 1e-9)
    share = np.cumsum(np.isin(order, batch)) / leading
    ratio = leading * (rel_entr(share, rate) + rel_entr(1 - share, 1 - rate)) * (share > rate)
    return int(leading[ratio.argmax()]) if ratio.max() > RECOGNISED else 0


def _shares(values: np.ndarray) -> np.ndarray:
    return divide(values, values.sum())


def _remaining(values: np.ndarray, ends: np.ndarray, times: np.ndarray) -> np.ndarray:
    """At each of the `times`, the sum of the `values` (n,) whose `ends` (n,) have not passed."""
    order = np.argsort(ends)
    return np.append(np.cumsum(values[order][::-1])[::-1], 0)[np.searchsorted(ends[order], times)]


def _inclusion(favour: np.ndarray, floor: np.ndarray, count: int) -> np.ndarray:
    """Each clock's probability of having rung by the time when `count` are expected to have (Rosén, 1997)."""
    ends = [-10.0, 30.0]
    for _ in range(40):
        time = np.exp(sum(ends) / 2)
        included = -np.expm1(-time * floor - np.minimum(time * favour, EXPOSURE))
        ends[int(included.sum() > count)] = sum(ends) / 2
    return included
