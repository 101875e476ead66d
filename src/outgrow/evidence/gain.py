"""The interval for a model's gain over the teacher.

A row's **stake** is the loss of the output were the teacher right. It needs no truth, so its mean over all rows is
known, and gold has only to tell what part of the stake is won:

    gain = mean stake * t,    t = E[teacher's loss - output's loss] / E[stake].

Rows where the two agree cost no precision, and rare large disagreements widen the interval even if gold missed them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from outgrow.evidence.bounds import Ratio, critical, mean_margins, wilson
from outgrow.evidence.metrics import METRICS, divide, metric_weights
from outgrow.evidence.sample import Output, Sample

# Gold this many robust deviations from both teacher and output may be mistyped. Fewer would catch honest heavy tails.
SUSPECT_DEVIATIONS = 12.0
# The part of cross-fitting's extra variance that the lower and the upper bound allow for. The lower needs less, since
# the folds' fits have less gold than the final one and so understate its gain. Less finds more gains, some false.
INSTABILITY = {-1: 0.5, 1: 1.0}


@dataclass(frozen=True, eq=False)
class Contest:
    """An output against the teacher's `answers` (n,), on gold with these `weights` (g,), cross-fitted in `folds`."""

    sample: Sample
    answers: np.ndarray
    output: Output
    weights: np.ndarray
    metric: str
    folds: int = 10

    @property
    def rate(self) -> bool:
        return METRICS[self.metric].rate

    def loss(self, predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return self.sample.scale.loss(predicted, truth, self.metric)

    @property
    def unchanged(self) -> bool:
        return bool(np.array_equal(self.answers, self.output.everywhere))

    @property
    def at_gold(self) -> np.ndarray:
        return self.answers[self.sample.gold_rows]

    @property
    def gains(self) -> np.ndarray:
        """The teacher's loss minus the output's, (repeats, g)."""
        truth = self.sample.truth
        return self.loss(self.at_gold, truth) - self.loss(self.output.held_out, truth)

    @property
    def teacher_error(self) -> float:
        truth = self.sample.truth
        return float(self.loss(self.at_gold, truth) @ metric_weights(truth, self.weights, self.metric))

    def mean_gain(self, mask: np.ndarray | bool = True) -> float:
        """The mean gain on the gold rows in the `mask`."""
        return float(self.gains.mean(0) @ metric_weights(self.sample.truth, self.weights * mask, self.metric))

    @property
    def overshoot(self) -> np.ndarray:
        """How far each true number lies outside the span from the teacher's to the output's."""
        ends = self.at_gold, self.output.held_out.mean(0)
        return np.abs(self.sample.truth - np.clip(self.sample.truth, np.minimum(*ends), np.maximum(*ends)))

    @property
    def suspect(self) -> np.ndarray:
        """Gold rows so far from both teacher and output that they may be mistyped."""
        if self.rate:
            return np.zeros(len(self.weights), dtype=bool)
        truth = self.sample.truth
        misses = np.abs(truth - self.at_gold), np.abs(truth - self.output.held_out.mean(0))
        deviation = max(np.quantile(miss, 0.8) for miss in misses) / special.ndtri(0.9)
        return self.overshoot > SUSPECT_DEVIATIONS * (deviation or np.std(self.answers))


def gain_interval(contest: Contest, below: float, above: float) -> tuple[float, float, float]:
    """The gain and its bounds, where `below` and `above` are the two one-sided alphas."""
    rows = contest.sample.rows
    # Agreement on n rows leaves room for a few new rows in n to differ.
    floor = (1.0 if contest.rate else contest.teacher_error or 1.0) / rows
    gain, low, high = 0.0, 0.0, 0.0
    if not contest.unchanged:
        interval = _by_class if contest.metric == "balanced_error" else _by_stake
        gain, low, high = interval(contest, below, above)
        if (suspect := contest.suspect).any():
            _, without_low, without_high = interval(replace(contest, weights=contest.weights * ~suspect), below, above)
            low, high = min(low, without_low), max(high, without_high)
    low, high = min(low, gain - critical(below) * floor), max(high, gain + critical(above) * floor)
    return (gain, max(low, -1.0), min(high, 1.0)) if contest.rate else (gain, low, high)


def _by_stake(contest: Contest, below: float, above: float) -> tuple[float, float, float]:
    """The ratio estimate of t, times the mean stake. Stakes and gains are in units of that mean."""
    sample, metric, units = contest.sample, contest.metric, contest.sample.units
    gold_stakes = contest.loss(contest.output.held_out, contest.at_gold)
    stakes = contest.loss(contest.output.everywhere, contest.answers)
    stakes[sample.gold_rows] = gold_stakes.mean(0)  # the fitted model saw these rows' truth
    stakes *= sample.weights
    mean_stake = float(stakes.mean())
    if mean_stake == 0:
        return 0.0, 0.0, 0.0
    stakes /= mean_stake
    weights = contest.weights * _winsorising_weights(stakes, sample.gold_rows) / mean_stake
    gains, gold_stakes = contest.gains * weights, gold_stakes * weights

    # The adverse pseudo-unit has the size-biased mean stake, plus that of the other gold in its group.
    unseen = float(np.mean(stakes**2))
    group_squares = unseen if sample.groups is None else np.sum(np.bincount(sample.groups, stakes) ** 2) / sample.rows
    unseen += (group_squares - unseen) * len(units) / sample.rows
    limit, noise = 1.0, 0.0
    if METRICS[metric].power == 2:
        # |gain| <= stake + 2 sqrt(stake) * overshoot in every row.
        overshoot = np.sqrt(contest.overshoot**2 @ metric_weights(sample.truth, contest.weights, metric) / mean_stake)
        noise = 2 * np.sqrt(unseen) * overshoot
        freedom = units.max() + 1
        squares = freedom * overshoot**2 + np.var(contest.answers) / mean_stake / freedom
        limit += 2 * np.sqrt(squares / special.chdtri(freedom, 1 - below))

    totals = np.bincount(units, gains.mean(0)), np.bincount(units, gold_stakes.mean(0))
    ratio = Ratio(*totals, np.zeros(len(totals[0]), dtype=int), 1, unseen, noise, rate=contest.rate)
    t = float(ratio.estimate[0])
    added = float(_instability(gains - t * gold_stakes, contest).sum())
    ends = []
    for side, alpha in ((-1, below), (1, above)):
        exposed = _exposure(contest, stakes, mean_stake, side)
        farthest = max(limit, 2 * abs(t) - 1) + float(np.mean(exposed - stakes))
        bound = replace(ratio, instability=added * INSTABILITY[side]).bound(side * farthest, side, critical(alpha))[0]
        # The mean stake is itself estimated from the n rows. These are its relative margins.
        centred = exposed / exposed.sum() - sample.weights / sample.rows
        less, more = mean_margins(centred if sample.groups is None else np.bincount(sample.groups, centred), alpha)
        # Rows with over twice any gold row's stake are outside the gold's support: they may be won or lost in full.
        beyond = (exposed > 2 * exposed[sample.gold_rows].max()) & (not contest.rate)
        unknown = max(float((exposed - side * t * stakes) @ beyond) / sample.rows, 0.0)
        margin = min(np.hypot(bound - t, unknown), farthest - side * t)
        # Error in the mean stake scales a bound and cannot change its sign. The unknown part grows with it in full.
        outward = side * t + margin
        if outward > 0:
            margin += min(unknown, outward) * more
        ends.append(t + side * float(np.hypot(margin, outward * (more if outward > 0 else min(less, 1.0)))))
    return mean_stake * t, mean_stake * ends[0], mean_stake * ends[1]


def _exposure(contest: Contest, stakes: np.ndarray, mean_stake: float, side: int) -> np.ndarray:
    """What each row (n,) may win or lose on this `side`: its stake or, if more, its gain were the weak fit true."""
    weak = contest.sample.weak
    if METRICS[contest.metric].power != 2 or weak is None:
        return stakes
    gains = contest.loss(contest.answers, weak) - contest.loss(contest.output.everywhere, weak)
    return np.maximum(stakes, side * gains * contest.sample.weights / mean_stake)


def _winsorising_weights(stakes: np.ndarray, gold_rows: np.ndarray) -> np.ndarray:
    """Weights (g,) of at most 1 that winsorise the gold rows' stakes, except those under 1/500 of the largest.

    A gold row represents n / g rows, so its stake s is capped at g / n times the sum of all stakes of s / 2 or more.
    """
    at_gold = stakes[gold_rows]
    large = np.sort(stakes[stakes >= at_gold.max() / 1e3])
    sums = np.append(np.cumsum(large[::-1])[::-1], 0)[np.searchsorted(large, at_gold / 2)]
    cap = sums * len(at_gold) / len(stakes)
    return np.where(at_gold > np.maximum(cap, at_gold.max() / 500), divide(cap, at_gold), 1.0)


def _instability(residuals: np.ndarray, contest: Contest) -> np.ndarray:
    """Each gold row's part (g,) of the variance that cross-fitting adds, from its `residuals` (repeats, g).

    Two gold rows each help to predict the other, so their gains are correlated. For a model linear in the gold, the
    covariances add up to the jackknife variance of the gains: folds - 1 times their variance between repeats. The
    chance that a class flips grows only as the root of that.
    """
    if len(residuals) < 2:
        return np.zeros(residuals.shape[1])
    factor = contest.folds - 1
    return (np.sqrt(factor) / 2 if contest.rate else factor) * residuals.var(0, ddof=1)


def _by_class(contest: Contest, below: float, above: float) -> tuple[float, float, float]:
    """Balanced error: the mean over classes of the gain in recall, each bounded from that class's gold."""
    sample, truth, weights = contest.sample, contest.sample.truth, contest.weights
    classes = sample.scale.classes
    answers, output = contest.answers, contest.output.everywhere
    teacher_shares, output_shares, lost, won = (
        np.bincount(codes, sample.weights * mask, classes) / sample.rows
        for mask in (True, answers != output)
        for codes in (answers, output)
    )
    gold_mass = np.bincount(truth, weights, classes)
    present = (gold_mass > 0) | (teacher_shares > 0) | (output_shares > 0)
    # A class's recall moves by no more than the rows moved in or out, over the least share that it plausibly has.
    least = wilson(divide(gold_mass, gold_mass.sum()), len(truth), critical(below))[0]
    least = np.maximum(np.where(gold_mass > 0, least, np.maximum(teacher_shares, output_shares) / 4), 1 / sample.rows)

    cells, cell = np.unique(truth.astype(np.int64) * len(truth) + sample.units, return_inverse=True)
    gains = contest.gains * weights
    totals = np.bincount(cell, gains.mean(0)), np.bincount(cell, weights)
    unseen = float(np.mean(sample.weights**2))
    added = np.bincount(truth, _instability(gains, contest), classes)
    ratio = Ratio(*totals, cells // len(truth), classes, unseen_stake=unseen, rate=True)
    recall_gains = ratio.estimate
    # The root of the design effect: rows of one group but different classes covary, which no one class's bound shows.
    residuals = divide(gains.mean(0) - recall_gains[truth] * weights, gold_mass[truth])
    by_unit, by_cell = (np.linalg.norm(np.bincount(codes, residuals)) for codes in (sample.units, cell))
    inflation = max(1.0, float(divide(by_unit, by_cell)))
    ends = []
    for side, z, moved in ((-1, critical(below), lost), (1, critical(above), won)):
        limit = side * np.minimum(moved / least, 1)
        bound = replace(ratio, instability=added * INSTABILITY[side]).bound(limit, side, z)
        margin = np.abs(bound - recall_gains)
        # Classes with no gold may all err the same way, so their margins add up in full.
        margin = inflation * np.linalg.norm(margin[gold_mass > 0]) + margin[present & (gold_mass == 0)].sum()
        ends.append(float((recall_gains.sum() + side * margin) / present.sum()))
    return float(recall_gains.sum() / present.sum()), ends[0], ends[1]
