"""What an output has to beat: the teacher, the better of several and their vote, and the teacher recalibrated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.evidence.metrics import divide, loss, shares
from outgrow.evidence.sample import Sample

VOTE = "vote"
# Gold rows' worth of trust that recalibration starts with. More keeps a good teacher safe, and mends a bad one later.
TRUST = 1.5
_TALLY_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Baseline:
    """A teacher's `answers` on all rows, with its usual answer in those that it has not `answered`."""

    name: str
    answers: np.ndarray
    answered: np.ndarray


def single(sample: Sample, index: int) -> Baseline:
    """One teacher. An abstention counts as its most common answer, or its mean."""
    return _filled(sample, sample.names[index], sample.answers[index])


def vote(sample: Sample) -> Baseline:
    """The majority, or the mean, of the teachers that answered. A tie goes to the class given most often overall."""
    if len(sample.teachers) == 1:
        return single(sample, 0)
    if sample.classes is None:
        total, voters = np.zeros(sample.rows), np.zeros(sample.rows)
        for answers in sample.answers:
            total += np.nan_to_num(answers)
            voters += ~np.isnan(answers)
        return _filled(sample, VOTE, np.where(voters > 0, divide(total, voters), np.nan))
    width = sample.classes + 1  # an abstention, -1, lands in column 0
    overall = sum((np.bincount(answers + 1, minlength=width) for answers in sample.answers), np.zeros(width))[1:]
    order = np.argsort(-overall, kind="stable")
    winners = np.empty(sample.rows, dtype=np.int32)
    step = max(1, _TALLY_CELLS // max(width, len(sample.answers)))
    for start in range(0, sample.rows, step):
        block = np.stack([answers[start : start + step] for answers in sample.answers])
        cells = block + (1 + width * np.arange(block.shape[1]))
        tally = np.bincount(cells.ravel(), minlength=width * block.shape[1]).reshape(-1, width)[:, 1 + order]
        winners[start : start + step] = np.where(tally.any(1), order[tally.argmax(1)], -1)
    return _filled(sample, VOTE, winners)


def contenders(sample: Sample, weights: np.ndarray, metric: str) -> tuple[list[Baseline], int]:
    """The vote and the best teachers, least error on the gold first; and how many different ones there were.

    Ties go to the vote, then to the teacher closest to it, then by the answers themselves: never by order or name.
    """
    majority = vote(sample)
    if len(sample.teachers) == 1 or not len(sample.gold_rows):
        return [majority], 1
    parts = shares(sample.truth, weights, metric)
    at_gold = [
        np.where(sample.answered(answers[sample.gold_rows]), answers[sample.gold_rows], _usual(sample, answers))
        for answers in sample.answers
    ]
    errors = np.array([loss(answers, sample.truth, metric) @ parts for answers in at_gold])
    near = np.flatnonzero(errors <= np.sort(errors)[:2].max()).tolist()

    def rank(teacher: Baseline) -> tuple[float, float, bytes]:
        error = loss(teacher.answers[sample.gold_rows], sample.truth, metric) @ parts
        distance = -1.0 if teacher is majority else loss(teacher.answers, majority.answers, metric).mean()
        return float(f"{error:.12g}"), float(distance), teacher.answers[:10_000].tobytes()

    best = sorted((rank(single(sample, index)), index) for index in near)[:2]
    different = {answers.astype(float).tobytes() for answers in (*at_gold, majority.answers[sample.gold_rows])}
    return sorted([majority, *(single(sample, index) for _, index in best)], key=rank), len(different)


def recalibrated(sample: Sample, teacher: Baseline, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Cross-fitted predictions (repeats, g) of the truth from the teacher's answer alone."""
    answers, answered = teacher.answers[sample.gold_rows], teacher.answered[sample.gold_rows]
    predicted = np.tile(answers, (len(folds), 1))
    for repeat, fold in enumerate(folds):
        for held in (fold == value for value in np.unique(fold)):
            if sample.classes is None:
                predicted[repeat, held] = _line(answers, answered, sample.truth, weights * ~held)[held]
            else:
                predicted[repeat, held] = _table(answers, answered, sample.truth, weights * ~held, sample.classes)[held]
    return predicted


def _line(answers: np.ndarray, answered: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The least-squares line through the answers, shrunk towards them; abstentions get their own constant."""
    errors, used = truth - answers, weights * answered
    centred = answers - divide(used @ answers, used.sum())
    shift = used @ errors / (used.sum() + TRUST)
    slope = divide(used @ (centred * errors), used @ centred**2) * used.sum() / (used.sum() + TRUST)
    blank = weights * ~answered
    return answers + np.where(answered, shift + slope * centred, blank @ errors / (blank.sum() + TRUST))


def _table(
    answers: np.ndarray, answered: np.ndarray, truth: np.ndarray, weights: np.ndarray, classes: int
) -> np.ndarray:
    """The true class seen most often with each answer, or with no answer."""
    said = np.where(answered, answers, classes).astype(np.int64)
    kinds, first, kind = np.unique(said, return_index=True, return_inverse=True)
    cells, cell = np.unique(np.append(said, kinds) * classes + np.append(truth, answers[first]), return_inverse=True)
    counts = np.bincount(cell, np.append(weights, np.full(len(kinds), TRUST)))
    order = np.lexsort((-counts, cells // classes))
    return (cells % classes)[order[np.searchsorted(cells // classes, kinds)]][kind]


def _usual(sample: Sample, answers: np.ndarray) -> float:
    answered = sample.answered(answers)
    if sample.classes is None:
        return float(divide(np.nan_to_num(answers) @ sample.weights, answered @ sample.weights))
    return int(np.bincount(answers + 1, sample.weights, sample.classes + 1)[1:].argmax())


def _filled(sample: Sample, name: str, answers: np.ndarray) -> Baseline:
    answered = sample.answered(answers)
    return Baseline(name, answers if answered.all() else np.where(answered, answers, _usual(sample, answers)), answered)
