"""What an output has to beat: the teacher, the better of several and their vote, and the teacher recalibrated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.evidence.metrics import metric_weights
from outgrow.evidence.sample import Sample

VOTE = "vote"


@dataclass(frozen=True, eq=False)
class Baseline:
    """A teacher's `answers` (n,), with its usual answer imputed in the rows that it has not `answered`."""

    name: str
    answers: np.ndarray
    answered: np.ndarray


def vote(sample: Sample) -> Baseline:
    """The one teacher, or the scale's vote among those that answered."""
    if len(sample.teachers) == 1:
        return _single(sample, 0)
    return _imputed(sample, VOTE, sample.scale.vote(sample.answers))


def contenders(sample: Sample, weights: np.ndarray, metric: str) -> tuple[list[Baseline], int]:
    """The vote and the two best teachers, least error on the gold first; and how many distinct candidates there were.

    Ties go to the vote, then to the teacher closest to it, then by the answers themselves: never by order or name.
    """
    majority = vote(sample)
    if len(sample.teachers) == 1 or not len(sample.gold_rows):
        return [majority], 1
    scale, gold, averaging = sample.scale, sample.gold_rows, metric_weights(sample.truth, weights, metric)
    at_gold = [
        np.where(scale.known(answers[gold]), answers[gold], scale.usual(answers, sample.weights))
        for answers in sample.answers
    ]
    errors = np.array([scale.loss(answers, sample.truth, metric) @ averaging for answers in at_gold])
    near = np.flatnonzero(errors <= np.sort(errors)[:2].max()).tolist()

    def rank(teacher: Baseline) -> tuple[float, float, bytes]:
        error = scale.loss(teacher.answers[sample.gold_rows], sample.truth, metric) @ averaging
        distance = -1.0 if teacher is majority else scale.loss(teacher.answers, majority.answers, metric).mean()
        return float(f"{error:.12g}"), float(distance), teacher.answers[:10_000].tobytes()

    best = sorted((rank(_single(sample, index)), index) for index in near)[:2]
    different = {answers.astype(float).tobytes() for answers in (*at_gold, majority.answers[sample.gold_rows])}
    return sorted([majority, *(_single(sample, index) for _, index in best)], key=rank), len(different)


def recalibrated(sample: Sample, teacher: Baseline, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Out-of-fold predictions (repeats, g) of the truth from the teacher's answer alone."""
    answers, answered = teacher.answers[sample.gold_rows], teacher.answered[sample.gold_rows]
    predicted = np.tile(answers, (len(folds), 1))
    for repeat, fold in enumerate(folds):
        for held in (fold == value for value in np.unique(fold)):
            predicted[repeat, held] = sample.scale.recalibrate(answers, answered, sample.truth, weights * ~held)[held]
    return predicted


def _single(sample: Sample, index: int) -> Baseline:
    return _imputed(sample, sample.names[index], sample.answers[index])


def _imputed(sample: Sample, name: str, answers: np.ndarray) -> Baseline:
    answered = sample.scale.known(answers)
    if not answered.all():
        answers = np.where(answered, answers, sample.scale.usual(answers, sample.weights))
    return Baseline(name, answers, answered)
