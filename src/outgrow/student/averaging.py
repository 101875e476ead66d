"""The guards against harm. A fit counts only as far as the held-out gold bears it out, against a plainer choice.

    student            the one that gold corrected, against the one that saw no gold
    numbers            the fitted label, against the teacher's answer
    classes and grades the same, but a label cannot go half way, so the teacher's answer gets a head start

This is pseudo-Bayesian model averaging (Geisser and Eddy, 1979), with leave-one-out likelihoods as evidence.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from outgrow.evidence import FEWEST_GOLD
from outgrow.evidence.metrics import divide

PACE = 0.5
"""The power of the two students' likelihoods. At 1, chance decides between them too often."""
CAUTION = 1.0
"""The prior log odds that the teacher's answers are best left alone. More protects a good teacher from a little unlucky
gold, and wastes a little good gold."""
DOUBT = 8.0
"""The same trade for classes and grades: the head start, in log odds, for each unit of relative variance."""
PRECISION_ROWS = 1.0
"""The gold rows that the teacher's overall precision is worth for one class. More protects a class that no gold has
checked, and is slower to mend one that the teacher overuses."""


def student_share(fitted: float, plain: float, gold_rows: int) -> float:
    """The weight of the student that saw the gold, from the two log likelihoods. Too little gold counts in part."""
    return float(expit(PACE * (fitted - plain))) * min(gold_rows / FEWEST_GOLD, 1.0)


def change(fitted: float, teacher: float) -> float:
    """How far a number leaves the teacher, from the two log likelihoods: not at all, unless the fit is the likelier."""
    belief = float(expit(fitted - teacher - CAUTION))
    return belief if belief > 0.5 else 0.0


def protect(
    likelihoods: tuple[float, float],
    probabilities: np.ndarray,
    labels: np.ndarray,
    said: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The `head_start` and the `floors` for a fit that gives these `probabilities` (n, classes) and `labels` (n,).

    `likelihoods` are the fit's and the teacher's. What the teacher `said` and the `truth` are codes (n,), -1 if blank.
    """
    checked = (said >= 0) & (truth >= 0)
    start = head_start(*likelihoods, (said >= 0) & (labels != said), (checked & (said != truth))[truth >= 0])
    return start, floors(probabilities, said, labels, weights, np.where(checked, said == truth, np.nan))


def head_start(fitted: float, teacher: float, changed: np.ndarray, wrong: np.ndarray) -> float:
    """The log odds that the teacher's class or grade gets. It has two parts.

    One is the odds that the teacher is best left alone, from the two log likelihoods. The fit's pays for its one more
    weight, as in Akaike's criterion.

    The other is for a teacher that is seldom `wrong` (g,). Of the rows (n,) that would be `changed`, gold meets about
    m = g * mean(changed), so it knows their gain with a variance of about m + 1. That matters little beside many
    mistakes and much beside few, so it is divided by their number squared.
    """
    odds = float(np.exp(min(teacher - (fitted - 1) + CAUTION, 2.5)))
    return odds + DOUBT * (len(wrong) * float(changed.mean()) + 1) / (int(wrong.sum()) + 1) ** 2


def floors(
    probabilities: np.ndarray, said: np.ndarray, labels: np.ndarray, weights: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """For each class (classes,), the probability above which a row that the teacher `said` (n,) is of it stays so.

    It is 1, which holds no row back, unless the `labels` (n,) would lower the class's expected F1. Then it is half of
    that F1: taking a row out raises F1 just if its probability is under that (Lipton, Elkan and Naryanaswamy, 2014).
    The fit's weights serve all classes, and can underrate the teacher on a rare one. So its odds for each class are
    first raised to the teacher's precision on the gold. `right` (n,) is 1 or 0 at the gold rows, and elsewhere NaN.
    """
    rows, classes = np.flatnonzero(said >= 0), probabilities.shape[1]
    codes, own, is_gold = said[rows], probabilities[rows, said[rows]], ~np.isnan(right[rows])
    hits, checked = (np.bincount(codes, each, classes) for each in (np.nan_to_num(right[rows]), is_gold))
    precision = (hits + PRECISION_ROWS * (hits.sum() + 1) / (checked.sum() + 2)) / (checked + PRECISION_ROWS)
    expected = divide(np.bincount(codes, own, classes), np.bincount(codes, minlength=classes))
    lift = np.maximum(logit(precision) - logit(np.clip(expected, 1e-6, 1 - 1e-6)), 0)
    probabilities = probabilities.copy()
    probabilities[rows, codes] *= np.exp(lift[codes])
    probabilities /= probabilities.sum(axis=1, keepdims=True)

    def f1(answers: np.ndarray) -> np.ndarray:
        found = np.bincount(answers[rows], weights[rows] * probabilities[rows, answers[rows]], classes)
        return 2 * divide(
            found, np.bincount(answers[rows], weights[rows], classes) + weights[rows] @ probabilities[rows]
        )

    return np.where(f1(labels) < f1(said), expit(logit(f1(said) / 2) - lift), 1.0)
