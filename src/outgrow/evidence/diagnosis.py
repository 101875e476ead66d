"""How the teacher errs: each teacher's reliability, recall by class, and which class is mistaken for which."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from outgrow.evidence.bounds import critical, effective_size, mean_margins, wilson
from outgrow.evidence.metrics import METRICS, divide, metric_weights
from outgrow.evidence.record import Record
from outgrow.evidence.sample import Output, Sample
from outgrow.evidence.teachers import Baseline, vote

MOST_CONFUSIONS = 20


@dataclass(frozen=True)
class Reliability(Record):
    """One teacher, on the share of rows that it `answered`.

    agreement  with the teachers' vote: the share of equal answers, or the correlation; None for a sole teacher
    error      its error rate, or its error by the metric for numbers, on `gold_rows` rows; `low` and `high` bound it
    """

    name: str
    answered: float
    agreement: float | None
    error: float | None = None
    low: float | None = None
    high: float | None = None
    gold_rows: int = 0


@dataclass(frozen=True)
class Recall(Record):
    """The share of a true class's gold rows that were labelled right, out of fold; None if it has no gold."""

    code: int
    gold_rows: int
    teacher: float | None
    labels: float | None
    student: float | None


@dataclass(frozen=True)
class Confusion(Record):
    """The teacher says one class where the truth is another.

    It did so on `gold_rows` rows, which stand for a `share` of all rows; the labels `changed` this many rows that way.
    """

    teacher: int
    truth: int
    gold_rows: int
    share: float
    changed: int


def reliabilities(sample: Sample, weights: np.ndarray, *, metric: str, confidence: float) -> Iterator[Reliability]:
    """One for each teacher, in the order given. Zero `weights` (g,) leave out the errors."""
    scale, majority = sample.scale, vote(sample).answers if len(sample.teachers) > 1 else None
    for name, answers in zip(sample.names, sample.answers, strict=True):
        answered, agreement = scale.known(answers), None
        if majority is not None and answered.any():
            agreement = scale.agreement(answers[answered], majority[answered])
        reliability = Reliability(name, float(answered @ sample.weights / sample.rows), agreement)
        if (used := answered[sample.gold_rows] & (weights > 0)).any():
            losses = scale.loss(answers[sample.gold_rows][used], sample.truth[used], metric)
            error, low, high = _mean_loss(losses, weights[used], sample.units[used], metric, (1 - confidence) / 2)
            reliability = replace(reliability, error=error, low=low, high=high, gold_rows=int(used.sum()))
        yield reliability


def _mean_loss(
    losses: np.ndarray, weights: np.ndarray, units: np.ndarray, metric: str, alpha: float
) -> tuple[float, float | None, float | None]:
    """The weighted mean and its cluster-robust interval: Wilson's for a rate, and otherwise a t interval."""
    weights = weights / weights.sum()
    error = float(losses @ weights)
    deviations = np.bincount(units, weights * (losses - error))[np.unique(units)]
    if METRICS[metric].rate:
        size = min(effective_size(weights), float(divide(error * (1 - error), deviations @ deviations)) or np.inf)
        low, high = wilson(min(error, 1.0), size, critical(alpha))
        return error, float(low), float(high)
    below, above = mean_margins(deviations, alpha)
    return (error, max(error - below, 0.0), error + above) if below > 0 else (error, None, None)


def recalls(sample: Sample, teacher: Baseline, outputs: dict[str, Output], weights: np.ndarray) -> tuple[Recall, ...]:
    """One for each class."""
    classes, truth = sample.scale.classes, sample.truth
    counts, totals = np.bincount(truth[weights > 0], minlength=classes), np.bincount(truth, weights, classes)

    def by_class(predicted: np.ndarray | None) -> list[float | None]:
        if predicted is None:
            return [None] * classes
        right = divide(np.bincount(truth, weights * (predicted == truth).mean(0), classes), totals)
        return [float(share) if count else None for share, count in zip(right, counts, strict=True)]

    baseline = by_class(teacher.answers[None, sample.gold_rows])
    labels, student = (by_class(outputs[name].held_out if name in outputs else None) for name in ("labels", "student"))
    return tuple(
        Recall(code, int(counts[code]), baseline[code], labels[code], student[code]) for code in range(classes)
    )


def confusions(sample: Sample, teacher: Baseline, labels: np.ndarray, weights: np.ndarray) -> tuple[Confusion, ...]:
    """The teacher's commonest mistakes on the gold, most common first. Abstentions are not mistakes."""
    classes = sample.scale.classes
    said = teacher.answers.astype(np.int64) * classes
    wrong = (teacher.answers[sample.gold_rows] != sample.truth) & teacher.answered[sample.gold_rows] & (weights > 0)
    cells, cell, counts = np.unique(
        (said[sample.gold_rows] + sample.truth)[wrong], return_inverse=True, return_counts=True
    )
    shares = np.bincount(cell, metric_weights(sample.truth, weights, "error")[wrong])
    moves = (said + labels)[teacher.answered & (labels != teacher.answers)]
    return tuple(
        Confusion(*divmod(int(cells[at]), classes), int(counts[at]), float(shares[at]), int(np.sum(moves == cells[at])))
        for at in np.argsort(-shares, kind="stable")[:MOST_CONFUSIONS]
    )
