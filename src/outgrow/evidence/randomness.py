"""Whether the gold can be a random sample of the rows.

Each test compares gold with the other rows on something known for all of them, and they share one budget of false
alarms. A pick that depends on the truth alone leaves no such trace: docs/verdict.md lists what cannot be detected.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from outgrow.evidence import traits
from outgrow.evidence.metrics import divide
from outgrow.evidence.sample import Sample
from outgrow.evidence.teachers import Baseline, vote

# The unit of the tests' levels. Most p-values are loose bounds, so all the tests together reject under 0.3% of
# random samples. A larger one catches milder picks and withholds more honest verdicts.
ALARM = 1e-3
# Gold is compared with at least this many other rows. More add time, and hardly any power.
REFERENCE_ROWS = 4_000
# Gold that was taken a whole group at a time counts as random from this many groups on.
FEWEST_GROUPS = 20
# Equal counts per class pass for random when the teacher's classes are this close to equal shares.
EVEN_SHARES = 1.25
_CLASSES_TRIED = 8  # with more, equal counts are beyond chance already


@dataclass(frozen=True, eq=False)
class GoldCheck:
    """Whether gold may enter a verdict; if not, the `reason`. With `weights` (g,) it may, once reweighted by them."""

    random: bool
    reason: str = ""
    weights: np.ndarray | None = None


def usable_gold(sample: Sample) -> tuple[Sample, GoldCheck]:
    """The sample with the gold that may enter a verdict, and the check of that gold.

    What outgrow drew is random by design, unless most of it was skipped. Only the user's own sample is tested.
    """
    suggested = sample.draws.suggested
    own = check_gold(sample.only(~suggested))
    drawn, skipped = int(suggested.sum()), len(sample.skipped)
    if 2 * skipped > drawn:
        why = f"{skipped:,} of the {drawn:,} rows that outgrow drew were skipped"
        return sample.only(~suggested), own if own.random else GoldCheck(False, why)
    if not drawn:
        return sample, own
    if not own.random:
        why = f"only the gold that outgrow drew counts, because of the rest, {own.reason}"
        return sample.only(suggested), GoldCheck(True, why * (not suggested.all()))
    weights = np.ones(len(sample.gold_rows))
    weights[np.isin(sample.gold_rows, sample.draws.rows[~suggested])] = 1.0 if own.weights is None else own.weights
    return sample, GoldCheck(True, own.reason, weights)


def check_gold(sample: Sample) -> GoldCheck:
    """Test gold that is meant to be uniform against the other rows. The result depends on the data alone."""
    gold = sample.gold_rows
    if not sample.weights[gold].any():
        return GoldCheck(False, "no true labels were drawn at random")
    if len(gold) == sample.rows:
        return GoldCheck(True)
    first = np.sort(gold[np.unique(sample.units, return_index=True)[1]])
    clustered = _few_groups_pvalue(sample, len(first)) < ALARM / 2
    if clustered and len(first) < FEWEST_GROUPS:
        return GoldCheck(False, f"the {len(gold):,} gold rows come from only {len(first)} of the groups")
    draws = len(gold) ** 2 / np.sum(np.bincount(sample.units) ** 2) if clustered else len(gold)

    teacher = vote(sample)
    weights = _stratum_weights(sample, teacher, draws) if sample.scale.classes else None
    rows = _comparison_rows(sample, teacher, stratified=weights is not None)
    at = np.searchsorted(rows, gold)
    answers, doubts = _teacher_ranks(sample, teacher, rows)
    modes = np.zeros((len(rows), 1))
    if sample.coordinates is not None and sample.coordinates.size:
        modes = traits.ranks(sample.coordinates[rows])

    if _bunched_pvalue(first if clustered else gold, sample.rows) < ALARM:
        # Gold that lies together is still random if the other rows show the file to be shuffled.
        # The products show a teacher whose bias changes along the file, as when its prompt was mended half way.
        products = traits.ranks((doubts[:, :, None] * modes[:, None, :8]).reshape(len(rows), -1))
        others = np.delete(np.hstack([answers, doubts, modes[:, :8], products]), at, axis=0)
        if len(others) >= 16 and traits.order_pvalue(others) < ALARM:
            return GoldCheck(False, "the gold rows lie together in a file that is sorted or ordered")
    answers_pvalue = traits.shift_pvalue(answers, at, draws)
    if sample.scale.classes:
        answers_pvalue = min(answers_pvalue, 4 * traits.count_pvalue(teacher.answers[rows], at, draws))
        if weights is None and _forced_even(sample, teacher, draws):
            return GoldCheck(False, "the gold has equal counts per class, and the data does not")
    if answers_pvalue < 3 * ALARM:
        return GoldCheck(False, "the teacher's answers on the gold rows are unlike those on the other rows")
    if traits.shift_pvalue(doubts, at, draws) < 3 * ALARM:
        return GoldCheck(False, "the gold rows seem picked by how sure the teacher was, or by disagreement with it")
    corner = traits.shift_pvalue(traits.with_spread(modes), at, draws), traits.direction_pvalue(modes, at, draws)
    if min(corner) < 4 * ALARM:
        return GoldCheck(False, "the gold rows come from one part of the feature space")
    if weights is not None:
        return GoldCheck(True, "the gold has equal counts for each answer of the teacher, and was reweighted", weights)
    return GoldCheck(True)


def _teacher_ranks(sample: Sample, teacher: Baseline, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks (rows, traits) of the teacher's answers, and of the signs by which someone would pick hard or easy rows."""
    scale, answers, weak = sample.scale, teacher.answers[rows], None if sample.weak is None else sample.weak[rows]
    doubts = [teacher.answered[rows]]
    if len(sample.teachers) > 1:
        given = np.stack([column[rows] for column in sample.answers])
        answered = scale.known(given)
        dissent = np.where(answered, scale.distance(given, answers), 0)
        doubts += [answered.sum(0), divide(dissent.sum(0), answered.sum(0))]
    doubts += scale.doubt_traits(answers, [column[rows] for column in sample.teachers], weak)
    return scale.answer_ranks(answers, weak), traits.ranks(np.column_stack(doubts))


def _comparison_rows(sample: Sample, teacher: Baseline, *, stratified: bool) -> np.ndarray:
    """The gold rows and a random sample of the rest, in order; if `stratified`, with the gold's mix of answers."""
    gold = sample.gold_rows
    others = np.random.default_rng(0).permutation(np.delete(np.arange(sample.rows), gold))
    size = max(REFERENCE_ROWS, 2 * len(gold))
    if not stratified:
        return np.sort(np.concatenate([gold, others[:size]]))
    others = others[np.argsort(teacher.answers[others], kind="stable")]
    codes = teacher.answers[others]
    counts = np.bincount(teacher.answers[gold])
    spare = np.bincount(codes, minlength=len(counts))
    times = min(size // len(gold), int(np.min(spare[counts > 0] // counts[counts > 0])))
    place = np.arange(len(others)) - np.searchsorted(codes, codes)
    return np.sort(np.concatenate([gold, others[place < times * counts[codes]]]))


def _few_groups_pvalue(sample: Sample, touched: int) -> float:
    """A bound on the chance that random rows fall in so few groups.

    Whether each group is hit is negatively associated, so Chernoff's bound for independent groups holds.
    """
    if sample.groups is None:
        return 1.0
    sizes, groups = np.unique(np.bincount(sample.groups), return_counts=True)
    rows, gold = sample.rows, len(sample.gold_rows)
    spare = np.maximum(rows - sizes - gold, 0)
    missed = special.gammaln(spare + gold + 1) - special.gammaln(spare + 1)
    missed = np.exp(missed - special.gammaln(rows + 1) + special.gammaln(rows - gold + 1)) * (sizes + gold <= rows)
    tilts = np.geomspace(1e-3, 30, 80)
    return float(
        np.exp(np.min(tilts * touched + groups @ np.log(missed[:, None] + np.outer(1 - missed, np.exp(-tilts)))))
    )


def _bunched_pvalue(positions: np.ndarray, rows: int) -> float:
    """The chance that random positions are as uneven over the file, or as often next to each other."""
    positions, count = np.sort(positions), len(positions)
    gap = np.abs((np.arange(count) + 0.5) / count - (positions + 0.5) / rows).max()
    uneven = 2 * np.exp(-2 * count * gap**2)  # Dvoretzky, Kiefer and Wolfowitz
    adjacent = np.count_nonzero(np.diff(positions) == 1)
    return float(min(uneven, special.gammainc(adjacent, count * (count - 1) / rows) if adjacent else 1.0))


def even_pvalue(codes: np.ndarray) -> float:
    """The chance that rows drawn from equally common classes give counts within 1 of each other; 1 if these do not."""
    counts = np.bincount(codes)
    counts = counts[counts > 0]
    if len(counts) < 2 or counts.min() < 2 or np.ptp(counts) > 1:
        return 1.0
    classes, larger = len(counts), np.count_nonzero(counts > counts.min())
    orders = special.gammaln(classes + 1) - special.gammaln(larger + 1) - special.gammaln(classes - larger + 1)
    draws = special.gammaln(len(codes) + 1) - special.gammaln(counts + 1).sum() - len(codes) * np.log(classes)
    return float(np.exp(orders + draws))


def _stratum_weights(sample: Sample, teacher: Baseline, draws: float) -> np.ndarray | None:
    """Post-stratification weights (g,) for gold drawn in equal counts for each answer of the teacher."""
    said = teacher.answers[sample.gold_rows]
    sizes, counts = (np.bincount(codes, minlength=sample.scale.classes) for codes in (teacher.answers, said))
    even = even_pvalue(said)
    if even == 1 or np.any((sizes > 0) & (counts == 0)):
        return None
    if even * traits.count_pvalue(teacher.answers, sample.gold_rows, draws) >= ALARM:
        return None
    return (sizes / sample.rows)[said] / (counts / len(said))[said]


def _forced_even(sample: Sample, teacher: Baseline, draws: float) -> bool:
    """Whether equal counts per true class are no accident, in data whose classes are not equally common.

    No reweighting is sound then: the true shares are what is unknown. Where a class's share is z standard errors from
    even, equal counts are exp(-z^2 / 2) times as likely as with even shares. The teacher and the weak fit estimate z.
    """
    pvalue, drawn = even_pvalue(sample.truth), np.unique(sample.truth)
    shares = np.bincount(teacher.answers, minlength=sample.scale.classes)[drawn] / sample.rows * len(drawn)
    if pvalue == 1 or np.all((shares < EVEN_SHARES) & (shares > 1 / EVEN_SHARES)):
        return False
    z = 0.0
    for code in drawn[:_CLASSES_TRIED]:
        score = (teacher.answers == code) + (0.0 if sample.weak is None else sample.weak[:, code])
        z = max(z, float(divide(abs(score[sample.gold_rows].mean() - score.mean()), score.std() / np.sqrt(draws))))
    return bool(pvalue * np.exp(-z * z / 2) < 5 * ALARM)
