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

from outgrow.evidence.bounds import Ratio, critical, mean_bounds, wilson
from outgrow.evidence.metrics import METRICS, divide, shares
from outgrow.evidence.sample import Output, Sample

# Gold this many robust deviations from both teacher and output may be mistyped. Fewer would catch honest heavy tails.
SUSPECT_DEVIATIONS = 12.0
# The part of cross-fitting's extra variance that the lower and the upper bound allow for. The lower needs less, since
# held-out fits have less gold than the final one and so understate its gain. Less finds more gains, some false.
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
        return float(self.loss(self.at_gold, truth) @ shares(truth, self.weights, self.metric))

    def plain_gain(self, counted: np.ndarray | bool = True) -> float:
        """The mean gain on the `counted` gold rows."""
        return float(self.gains.mean(0) @ shares(self.sample.truth, self.weights * counted, self.metric))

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
        usual = max(np.quantile(miss, 0.8) for miss in misses) / special.ndtri(0.9)
        return self.overshoot > SUSPECT_DEVIATIONS * (usual or np.std(self.answers))


def gain_interval(contest: Contest, below: float, above: float) -> tuple[float, float, float]:
    """The gain and its bounds, each of which misses with at most the chance given for its side."""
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
    sample, metric, units = contest.sample, contest.metric, contest.sample.units
    gold_stakes = contest.loss(contest.output.held_out, contest.at_gold)
    stakes = contest.loss(contest.output.everywhere, contest.answers)
    stakes[sample.gold_rows] = gold_stakes.mean(0)  # the fitted model saw these rows' truth
    stakes *= sample.weights
    scale = float(stakes.mean())
    if scale == 0:
        return 0.0, 0.0, 0.0
    stakes /= scale
    weights = contest.weights * _damping(stakes, sample.gold_rows) / scale
    gains, gold_stakes = contest.gains * weights, gold_stakes * weights

    # The unseen unit has the stake of a row drawn in proportion to its stake, plus that of the gold in its group.
    unseen = float(np.mean(stakes**2))
    group_squares = unseen if sample.groups is None else np.sum(np.bincount(sample.groups, stakes) ** 2) / sample.rows
    unseen += (group_squares - unseen) * len(units) / sample.rows
    limit, noise = 1.0, 0.0
    if metric == "squared_error":
        # |gain| <= stake + 2 sqrt(stake) * overshoot in every row.
        overshoot = np.sqrt(contest.overshoot**2 @ shares(sample.truth, contest.weights, metric) / scale)
        noise = 2 * np.sqrt(unseen) * overshoot
        freedom = units.max() + 1
        most = (freedom * overshoot**2 + np.var(contest.answers) / scale / freedom) / special.chdtri(freedom, 1 - below)
        limit += 2 * np.sqrt(most)

    totals = np.bincount(units, gains.mean(0)), np.bincount(units, gold_stakes.mean(0))
    ratio = Ratio(*totals, np.zeros(len(totals[0]), dtype=int), 1, unseen, noise, rates=contest.rate)
    won = float(ratio.estimate[0])
    extra = float(_instability(gains - won * gold_stakes, contest).sum())
    ends = []
    for side, chance in ((-1, below), (1, above)):
        exposed = _exposure(contest, stakes, scale, side)
        farthest = max(limit, 2 * abs(won) - 1) + float(np.mean(exposed - stakes))
        bound = replace(ratio, extra=extra * INSTABILITY[side]).bound(side * farthest, side, critical(chance))[0]
        # What is at stake is itself estimated, from all rows: new ones may hold this much less or more of it.
        centred = exposed / exposed.sum() - sample.weights / sample.rows
        less, more = mean_bounds(centred if sample.groups is None else np.bincount(sample.groups, centred), chance)
        # Gold says nothing of rows with far more at stake than its own: their part may be won or lost in full.
        beyond = (exposed > 2 * exposed[sample.gold_rows].max()) & (not contest.rate)
        unknown = max(float((exposed - side * won * stakes) @ beyond) / sample.rows, 0.0)
        reach = min(np.hypot(bound - won, unknown), farthest - side * won)
        # More or less at stake scales a bound and cannot change its sign. The unknown part grows with it in full.
        outward = side * won + reach
        if outward > 0:
            reach += min(unknown, outward) * more
        ends.append(won + side * float(np.hypot(reach, outward * (more if outward > 0 else min(less, 1.0)))))
    return scale * won, scale * ends[0], scale * ends[1]


def _exposure(contest: Contest, stakes: np.ndarray, scale: float, side: int) -> np.ndarray:
    """What each row may win or lose: its stake, or more should the truth lie at the weak fit, beyond both answers."""
    weak = contest.sample.weak
    if contest.metric != "squared_error" or weak is None:
        return stakes
    gains = contest.loss(contest.answers, weak) - contest.loss(contest.output.everywhere, weak)
    return np.maximum(stakes, side * gains * contest.sample.weights / scale)


def _damping(stakes: np.ndarray, gold_rows: np.ndarray) -> np.ndarray:
    """Weights of at most 1 that keep a freak gold row from standing for more stake than all rows of its size hold."""
    own = stakes[gold_rows]
    large = np.sort(stakes[stakes >= own.max() / 1e3])
    held = np.append(np.cumsum(large[::-1])[::-1], 0)[np.searchsorted(large, own / 2)] * len(own) / len(stakes)
    return np.where(own > np.maximum(held, own.max() / 500), divide(held, own), 1.0)


def _instability(residuals: np.ndarray, contest: Contest) -> np.ndarray:
    """Each gold row's part of the variance that cross-fitting adds, from its residual in each repeat.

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
    said, given, lost, won = (
        np.bincount(codes, sample.weights * counted, classes) / sample.rows
        for counted in (True, answers != output)
        for codes in (answers, output)
    )
    seen = np.bincount(truth, weights, classes)
    present = (seen > 0) | (said > 0) | (given > 0)
    # A class's recall moves by no more than the rows moved in or out, over the least share that it plausibly has.
    least = wilson(divide(seen, seen.sum()), len(truth), critical(below))[0]
    least = np.maximum(np.where(seen > 0, least, np.maximum(said, given) / 4), 1 / sample.rows)

    cells, cell = np.unique(truth.astype(np.int64) * len(truth) + sample.units, return_inverse=True)
    gains = contest.gains * weights
    totals = np.bincount(cell, gains.mean(0)), np.bincount(cell, weights)
    unseen = float(np.mean(sample.weights**2))
    extra = np.bincount(truth, _instability(gains, contest), classes)
    ratio = Ratio(*totals, cells // len(truth), classes, unseen_stake=unseen, rates=True)
    recall = ratio.estimate
    # Rows of one group but different classes vary together, which the bounds for single classes cannot show.
    parts = divide(gains.mean(0) - recall[truth] * weights, seen[truth])
    together = max(1.0, float(divide(*(np.linalg.norm(np.bincount(codes, parts)) for codes in (sample.units, cell)))))
    ends = []
    for side, z, moved in ((-1, critical(below), lost), (1, critical(above), won)):
        bound = replace(ratio, extra=extra * INSTABILITY[side]).bound(side * np.minimum(moved / least, 1), side, z)
        reach = np.abs(bound - recall)
        # Classes with no gold may all err the same way, so their reaches add up in full.
        reach = together * np.linalg.norm(reach[seen > 0]) + reach[present & (seen == 0)].sum()
        ends.append(float((recall.sum() + side * reach) / present.sum()))
    return float(recall.sum() / present.sum()), ends[0], ends[1]
