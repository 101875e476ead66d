"""Class shares, or the mean, of all rows: prediction-powered inference (PPI++; Angelopoulos, Duchi and Zrnic, 2023).

    estimate = mean of the gold + trust * (mean prediction on all rows - mean prediction on the gold rows)

It is unbiased however poor the predictions, and `trust` is set to make its variance least.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.evidence.bounds import critical, effective_rows, mean_bounds
from outgrow.evidence.metrics import divide
from outgrow.evidence.randomness import even_chance
from outgrow.evidence.record import Record
from outgrow.evidence.sample import Output, Sample

# Misjudged rows that a share's variance allows for beyond those seen, so that a class absent from gold has an interval.
UNSEEN_ROWS = 1.0
_CELLS = 2**20


@dataclass(frozen=True)
class Estimate(Record):
    """A class's share or the mean, and what the teacher's answers alone would have `counted`.

    With no random gold there is only `counted`.
    """

    value: float | None
    low: float | None
    high: float | None
    counted: float


def counted(sample: Sample, answers: np.ndarray) -> tuple[Estimate, ...]:
    """The teacher's own figures."""
    return tuple(Estimate(None, None, None, float(value)) for value in _mean(sample, answers))


def corpus(
    sample: Sample, answers: np.ndarray, output: Output, weights: np.ndarray, *, confidence: float
) -> tuple[Estimate, ...]:
    """One estimate for each class, or one for the mean. One `trust` serves all classes, so the shares add up to 1."""
    parts = weights / weights.sum()
    truth = _columns(sample, sample.truth)
    predicted = np.mean([_columns(sample, repeat) for repeat in output.held_out], axis=0)
    all_mean, all_variance = _moments(sample, output.everywhere)
    # The fitted model saw the gold rows' truth, so their held-out predictions stand in.
    all_mean += (
        sample.gold_weights(None) @ (predicted - _columns(sample, output.everywhere[sample.gold_rows])) / sample.rows
    )
    true_mean, gold_mean = parts @ truth, parts @ predicted
    restratified = _restratified(sample, predicted, all_mean)
    truth = _by_unit(parts[:, None] * (truth - true_mean), sample.units)
    predicted = _by_unit(parts[:, None] * (predicted - gold_mean), sample.units)
    # The predictions' variance on the gold is taken no smaller than all rows imply, or a few gold rows would overfit.
    spread = max(
        np.sum(predicted**2), all_variance.sum() * effective_rows(sample.weights) / effective_rows(weights) / 2
    )
    trust = float(np.clip(divide(np.sum(truth * predicted), spread), 0, 1))
    values = true_mean + trust * (all_mean - gold_mean)
    deviations, chance = truth - trust * predicted, (1 - confidence) / 2

    if sample.classes is None:
        below, above = mean_bounds(deviations[:, 0], chance)
        # One row's worth of the teacher's spread keeps one gold row, or several equal ones, from giving a point.
        z = critical(chance) if len(deviations) > 1 else 1 / np.tan(np.pi * chance)
        known = z * np.sqrt(trust**2 * all_variance + np.var(answers) * np.sum(parts**2) ** 2)
        low, high = values - np.hypot(below, known), values + np.hypot(above, known)
    else:
        values = np.maximum(values, 0) / np.maximum(values, 0).sum()
        z, row = critical(chance), 1 / effective_rows(np.bincount(sample.units, weights))
        variance = np.einsum("gc,gc->c", deviations, deviations) + UNSEEN_ROWS * row**2
        skew = np.einsum("gc,gc,gc->c", deviations, deviations, deviations) / variance
        ends = []
        for side in (-1, 1):
            lean = z * z * np.maximum(side * skew + UNSEEN_ROWS * row**3 / variance, 0) / 2
            reach = lean + np.sqrt(lean**2 + z * z * (variance + trust**2 * all_variance))
            centre = values if restratified is None else side * np.maximum(side * values, side * restratified)
            ends.append(np.clip(centre + side * reach, 0, 1))
        low, high = ends
    figures = zip(values, low, high, _mean(sample, answers), strict=True)
    return tuple(Estimate(*map(float, each)) for each in figures)


def _restratified(sample: Sample, predicted: np.ndarray, all_mean: np.ndarray) -> np.ndarray | None:
    """If gold has equal counts per class, the shares at which each class's mean prediction adds up to that of all rows.

    Such counts may be by design and still pass the gold check, so the intervals reach these shares too.
    """
    if sample.classes is None or len(np.unique(sample.truth)) < sample.classes or even_chance(sample.truth) == 1:
        return None
    means = _by_unit(predicted, sample.truth) / np.bincount(sample.truth)[:, None]
    return np.clip(np.linalg.lstsq(means.T, all_mean)[0], 0, 1)


def _columns(sample: Sample, values: np.ndarray) -> np.ndarray:
    """Numbers as one column, codes as one-hot columns."""
    if values.ndim == 2:
        return values
    if sample.classes is None:
        return values[:, None].astype(float)
    return (values[:, None] == np.arange(sample.classes)).astype(np.float32)


def _by_unit(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    if units.max() + 1 == len(units):
        return values
    order = np.argsort(units, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(units[order], prepend=-1)))


def _mean(sample: Sample, answers: np.ndarray) -> np.ndarray:
    weights = sample.weights / sample.rows
    return np.array([weights @ answers]) if sample.classes is None else np.bincount(answers, weights, sample.classes)


def _moments(sample: Sample, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of each column, and that mean's variance; in chunks of whole groups, for many classes."""
    parts = sample.weights / sample.rows
    groups = np.arange(sample.rows) if sample.groups is None else sample.groups
    order = np.argsort(groups, kind="stable")
    cuts = np.unique(np.searchsorted(groups[order], groups[order][:: max(1, _CELLS // (sample.classes or 1))]))
    chunks = np.split(order, cuts[1:])
    mean = np.sum([parts[rows] @ _columns(sample, predictions[rows]) for rows in chunks], axis=0)
    variance = np.zeros(len(mean))
    for rows in chunks:
        deviations = parts[rows, None] * (_columns(sample, predictions[rows]) - mean)
        variance += np.sum(_by_unit(deviations, np.unique(groups[rows], return_inverse=True)[1]) ** 2, axis=0)
    return mean, variance
