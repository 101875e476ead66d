"""The interval for a model's gain over the teacher.

A gold row's gain is the teacher's loss minus the output's. The interval for their mean is the empirical likelihood's,
with one adverse row added for what the gold may have missed. That row's size comes from the **stakes**: how much each
row of the data could win or lose, which is known without its truth. The variance between the folds' fits is added.
A skipped row counts as its whole stake, lost for the lower bound and won for the upper.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from outgrow.evidence.bounds import critical, hidden_skew, likelihood_margin
from outgrow.evidence.metrics import METRICS, divide, metric_weights
from outgrow.evidence.sample import Output, Sample

# Gold this many robust deviations from both teacher and output may be mistyped. Fewer would catch honest heavy tails.
SUSPECT_DEVIATIONS = 12.0
# The folds' fits have less gold than the final one and understate its gain, so the upper bound takes their deviation
# this many times. Less lets more gains pass above the interval. It has no bearing on "better".
UNDERSTATED = 1.5
# The chance that a few changes, each likely to win, still lose in sum and are called better. Less needs more of them.
UNLUCKY = 0.05


@dataclass(frozen=True, eq=False)
class Contest:
    """An output against the teacher's `answers` (n,), on gold with these `weights` (g,), cross-fitted in `folds`.

    factors  the design's part (n,) of the weights, which skipped rows have too; None if all chances were equal
    kept     the part (n,) of each factor that truncation leaves, if the draws favoured this output's changes
    helped   the rows (n,) that share a group with gold, and so may gain more than any held-out row shows
    """

    sample: Sample
    answers: np.ndarray
    output: Output
    weights: np.ndarray
    metric: str
    folds: int = 10
    factors: np.ndarray | None = None
    kept: np.ndarray | None = None
    helped: np.ndarray | None = None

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
    def shares(self) -> np.ndarray:
        """The weights (g,), with sum 1, that average the gold rows' losses into the metric."""
        return metric_weights(self.sample.truth, self.weights, self.metric)

    @property
    def gains(self) -> np.ndarray:
        """The teacher's loss minus the output's (g,), averaged over the repeats of the folds."""
        truth = self.sample.truth
        return self.loss(self.at_gold, truth) - self.loss(self.output.held_out, truth).mean(axis=0)

    @property
    def teacher_error(self) -> float:
        return float(self.loss(self.at_gold, self.sample.truth) @ self.shares)

    @property
    def gain(self) -> float:
        return float(self.gains @ self.shares)

    def on(self, rows: np.ndarray) -> Contest:
        """The same contest on the `rows` (n,) that are marked. No other row is at stake."""
        output = replace(self.output, everywhere=np.where(rows, self.output.everywhere, self.answers))
        sample = replace(self.sample, sample_weight=self.sample.weights * rows)
        return replace(self, sample=sample, output=output, weights=self.weights * rows[sample.gold_rows])

    @property
    def overshoot(self) -> np.ndarray:
        """How far each true number (g,) lies outside the span from the teacher's to the output's."""
        ends = self.at_gold, self.output.held_out.mean(0)
        return np.abs(self.sample.truth - np.clip(self.sample.truth, np.minimum(*ends), np.maximum(*ends)))

    @property
    def suspect(self) -> np.ndarray:
        """Gold rows so far from both teacher and output that they may be mistyped."""
        if self.sample.scale.classes:
            return np.zeros(len(self.weights), dtype=bool)
        truth = self.sample.truth
        misses = np.abs(truth - self.at_gold), np.abs(truth - self.output.held_out.mean(0))
        deviation = max(np.quantile(miss, 0.8) for miss in misses) / special.ndtri(0.9)
        return self.overshoot > SUSPECT_DEVIATIONS * (deviation or np.std(self.answers))


def gain_interval(contest: Contest, below: float, above: float) -> tuple[float, float, float]:
    """The gain and its bounds, where `below` and `above` are the two one-sided alphas.

    If the draws favoured the changed rows, a few changes that they did not favour have weights that drown all the
    others. So the bound that faces 0 is also made with truncated weights, and is used if it excludes 0.
    """
    gain, alphas = 0.0 if contest.unchanged else contest.gain, {-1: below, 1: above}
    ends = {side: bound(contest, side, alpha)[1] for side, alpha in alphas.items()}
    if contest.kept is not None and gain:
        sign = int(np.sign(gain))
        least, truncated = sign * ends[-sign], sign * bound(contest, -sign, alphas[-sign], contest.kept)[1]
        least = max(least, truncated) if truncated > 0 else least
        left, sure = _left_at_stake(contest, contest.kept, sign)
        gain, ends[-sign] = gain * left, sign * (min(least * min(left, 1), sure) if least > 0 else least)
    if contest.helped is not None and ends[1] > 0:
        stakes = _stakes(contest, 1)
        ends[1] = max(ends[1], min(ends[1] + float(np.mean(stakes * contest.helped)), float(stakes.mean())))
    return gain, min(ends[-1], gain), max(ends[1], gain)


def _left_at_stake(contest: Contest, kept: np.ndarray, side: int) -> tuple[float, float]:
    """The changes left without gold, over those that the gold stands for; and what they gain (`side` 1) or lose.

    Focused draws use changes up. Those left are taken to win at the gold's rate, less what luck may take from so few.
    """
    sample, at_gold = contest.sample, contest.at_gold
    moved = sample.scale.distance(contest.output.held_out, at_gold).mean(axis=0)
    left = np.average(sample.scale.distance(contest.output.everywhere, contest.answers), weights=sample.weights)
    part = min(float(divide(left, np.average(moved, weights=contest.weights))), 2.0)
    gains, shares, stakes = side * contest.gains, contest.shares * kept[sample.gold_rows], _stakes(contest, side)
    rate = divide(shares @ gains, shares @ np.abs(gains))
    return part, float(rate * stakes.sum() - critical(UNLUCKY) * np.linalg.norm(stakes)) / sample.rows


def bound(contest: Contest, side: int, alpha: float, kept: np.ndarray | None = None) -> tuple[float, float]:
    """The gain and its lower bound for `side` -1, or its upper for 1. It holds with and without any suspect gold.

    Only the part `kept` (n,) of each weight counts, so that the rest of a row is taken to have no gain.
    """
    suspect, kept = contest.suspect, np.ones(contest.sample.rows) if kept is None else kept
    readings = [contest, *[replace(contest, weights=contest.weights * ~suspect)] * bool(suspect.any())]
    gain, furthest = max((_bound(reading, side, critical(alpha), kept) for reading in readings), key=lambda x: x[1])
    return side * gain, side * furthest


def _bound(contest: Contest, side: int, z: float, kept: np.ndarray) -> tuple[float, float]:
    """The gain and its upper bound, both after multiplying all gains by `side`."""
    stakes, sample = _stakes(contest, side), contest.sample
    # All that is at stake, with room for a few new rows in n to differ by a typical mistake.
    a_mistake = float(divide(contest.teacher_error, contest.shares @ (contest.at_gold != sample.truth))) or 1.0
    one_row = len(contest.weights) * contest.shares.max() if contest.rate else a_mistake
    factors = np.ones(sample.rows) if contest.factors is None else contest.factors
    one_row /= factors[sample.gold_rows].max() if contest.rate else 1
    most = float(stakes.sum() + z * np.hypot(np.linalg.norm(stakes), one_row)) / sample.rows
    if contest.unchanged:
        return 0.0, most
    drawn, skipped = np.r_[sample.gold_rows, sample.skipped], sample.skipped
    shares = np.r_[contest.shares, factors[skipped] / factors[sample.gold_rows].sum()]
    part, shares = shares @ kept[drawn] / shares.sum(), shares * kept[drawn] / (shares @ kept[drawn])
    gains = np.r_[side * contest.gains, stakes[skipped]]
    gain, units = float(gains @ shares), np.r_[sample.units, sample.units.max() + 1 + np.arange(len(skipped))]
    deviations = np.bincount(units, shares * (gains - gain))[np.bincount(units, shares) > 0]
    deviations *= len(deviations)
    # The adverse unit has the size-biased mean of the stakes and of their weights, which rare large ones raise.
    heavy = (factors * kept)[drawn] / (factors * kept)[drawn].mean()
    staked = heavy * (divide(gains, np.abs(gains).max()) ** 2 + 1e-9)
    # Favouring this table's extreme rows does not make those of new data lighter.
    weight = max(float(heavy @ staked / staked.sum()), float(contest.kept is None))
    typical = float(divide(stakes @ stakes, stakes.sum())) * weight
    # A number's errors may have a long tail that the gold only hints at.
    tail = 0.0 if sample.scale.classes else hidden_skew(deviations)
    margin = likelihood_margin(deviations, typical - gain + tail, z)
    folds = _fold_deviation(contest, shares[: len(sample.gold_rows)]) * (UNDERSTATED if side > 0 else 1.0)
    furthest = part * (gain + float(np.hypot(margin, z * folds)))
    return float(part * gain), float(min(furthest, most, 1.0) if contest.rate else furthest)


def _fold_deviation(contest: Contest, shares: np.ndarray) -> float:
    """The standard error that comes of the final fit not being any fold's.

    For a fit that is linear in the gold, its square is the jackknife's: folds - 1 times the variance of the losses
    between repeats. The chance that a class flips grows only as the root of that.
    """
    losses = contest.loss(contest.output.held_out, contest.sample.truth)
    factor = np.sqrt(contest.folds - 1) / 2 if contest.sample.scale.classes else contest.folds - 1
    return float(np.sqrt(factor * shares**2 @ losses.var(axis=0, ddof=1))) if len(losses) > 1 else 0.0


def _stakes(contest: Contest, side: int) -> np.ndarray:
    """The most that each row (n,) plausibly adds to the gain (`side` 1) or takes from it (-1), times its weight."""
    sample, answers, output = contest.sample, contest.answers, contest.output.everywhere
    right, wrong = (output, answers)[::side]
    truths = [right]
    if METRICS[contest.metric].power == 2:  # squares go on growing when the truth lies beyond both answers
        truths = [right + np.sign(right - wrong) * np.sqrt(contest.overshoot**2 @ contest.shares)]
        truths += [] if sample.weak is None else [sample.weak]
    stakes = np.max([contest.loss(wrong, truth) - contest.loss(right, truth) for truth in truths], axis=0)
    if contest.metric == "balanced_error":  # a row counts for more the rarer its class, by gold or else by answers
        in_gold = np.bincount(sample.truth, contest.weights, sample.scale.classes) / contest.weights.sum()
        shares = np.where(in_gold > 0, in_gold, np.bincount(right, minlength=len(in_gold)) / sample.rows)
        stakes = stakes / (shares[right] * np.count_nonzero(in_gold))
    return stakes * sample.weights
