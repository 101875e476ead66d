"""From a contest to its verdict, and to how many more labels would settle it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from outgrow.evidence.bounds import critical
from outgrow.evidence.gain import Contest, bound, gain_interval
from outgrow.evidence.sample import Sample
from outgrow.evidence.verdict import FEWEST_GOLD, SMALLEST_GAIN, USUAL_GOLD, Finding, Verdict


def judge(contest: Contest, others: list[Contest], answered: np.ndarray, *, choices: int, confidence: float) -> Verdict:
    """The verdict on a contest whose teacher was chosen by gold among `choices`, with the close `others`.

    To be better is to beat each of the others too, and to win on the rows (n,) that the teacher `answered` as well as
    on all. The chosen teacher's error on the gold flatters it, so the upper bound has a Bonferroni correction for the
    choices.
    """
    sample, rows = contest.sample, int(np.count_nonzero(contest.weights))
    alpha = sample.draws.alpha(confidence)
    gain, low, high = gain_interval(contest, alpha, alpha / choices)
    low, closest = min(
        [(low, contest), *((gain_interval(other, alpha, alpha)[1], other) for other in others)], key=lambda x: x[0]
    )
    if rows < FEWEST_GOLD:
        low, high = min(low, 0.0), max(high, 0.0)
    checked = int(np.count_nonzero(contest.weights * answered[sample.gold_rows]))
    on_answered = contest.on(answered) if checked and not answered.all() else None
    answered_gain, answered_low, _ = gain_interval(on_answered, alpha, alpha) if on_answered else (gain, low, high)
    is_won = answered_low > 0 and checked >= FEWEST_GOLD
    outcome: Finding = "better" if low > 0 and is_won else "worse" if high < 0 else "inconclusive"
    # The teacher's own figures are about all rows, whichever of them the draws favoured.
    everywhere = contest.weights
    if contest.factors is not None:
        everywhere = everywhere * sample.factors[sample.gold_rows] / contest.factors[sample.gold_rows]
    teacher_error = replace(contest, weights=everywhere).teacher_error
    more, groups = None, _exhausted_groups(sample)
    is_small = rows >= USUAL_GOLD and not contest.unchanged and high < SMALLEST_GAIN * teacher_error
    if outcome == "inconclusive" and not is_small and (groups is None or rows < FEWEST_GOLD):
        more = _more_labels(on_answered if on_answered and low > 0 else closest, rows, confidence)
    held_out = contest.at_gold[None] if contest.unchanged else contest.output.held_out
    theirs, ours = (sample.scale.kappa(said, sample.truth, everywhere) for said in (contest.at_gold[None], held_out))
    return Verdict(
        outcome,
        gain,
        low,
        high,
        metric=contest.metric,
        confidence=confidence,
        gold_rows=rows,
        gold_groups=groups,
        look=max(len(sample.draws.seen), 1),
        teacher_error=teacher_error,
        answered_gain=answered_gain if 0 < checked < rows else None,
        more_labels=more,
        unchanged=contest.unchanged,
        kappas=None if theirs is None or ours is None else (theirs, ours),
        skipped=len(sample.skipped),
        focused=not sample.draws.is_uniform,
    )


def _exhausted_groups(sample: Sample) -> int | None:
    """The number of groups, if the gold has several rows from each of nearly all of them."""
    if sample.groups is None:
        return None
    groups, touched = int(np.count_nonzero(np.bincount(sample.groups))), int(sample.units.max()) + 1
    return groups if touched >= 0.9 * groups and len(sample.units) >= 3 * touched else None


def _more_labels(contest: Contest, rows: int, confidence: float) -> int | None:
    """Labels to add until the interval's margin, which shrinks as the root of their number, is under the gain.

    None if the data has too few rows left for that, or if twice the usual gold has found nothing to change.
    """
    design, left = contest.sample.draws, contest.sample.left
    if contest.unchanged and rows >= 2 * USUAL_GOLD:
        return None
    if rows < FEWEST_GOLD or contest.unchanged:
        return min(_rounded(max(USUAL_GOLD - rows, rows)), left) if left >= FEWEST_GOLD else None
    alpha = design.alpha(confidence)
    gain, nearest = bound(contest, -1 if contest.gain >= 0 else 1, alpha, contest.kept)
    margin = abs(gain - nearest) * critical(design.alpha(confidence, max(rows, USUAL_GOLD - rows))) / critical(alpha)
    shortfall = (margin / max(abs(gain), SMALLEST_GAIN * contest.teacher_error, 1e-150)) ** 2
    more = rows * max(shortfall - 1, 0.25)
    if rows < USUAL_GOLD:  # the labels still change too much for the gain to be extrapolated far
        more = min(max(more, USUAL_GOLD - rows), 2 * USUAL_GOLD - rows)
    return min(_rounded(more), left) if more <= left else None


def _rounded(count: float) -> int:
    """Up, to tens or to two digits."""
    step = 10 ** max(1, int(math.log10(max(count, 1))) - 1)
    return step * math.ceil(count / step)
