"""Class shares, or the mean, of all rows: prediction-powered inference (PPI++; Angelopoulos, Duchi and Zrnic, 2023).

    estimate = mean of the gold + lam * (mean prediction on all rows - mean prediction on the gold rows)

It is unbiased however poor the predictions, and lam is tuned to make its variance least.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.evidence.bounds import critical, effective_size, mean_margins
from outgrow.evidence.metrics import divide
from outgrow.evidence.randomness import even_pvalue
from outgrow.evidence.record import Record
from outgrow.evidence.sample import Output, Sample

# Misjudged rows that a share's variance allows for beyond those seen, so that a class absent from gold has an interval.
UNSEEN_MISTAKES = 1.0
_CELLS = 2**20


@dataclass(frozen=True)
class CorpusEstimate(Record):
    """A class's share or the mean, and what the teacher's answers alone would have `counted`.

    With no random gold there is only `counted`.
    """

    value: float | None
    low: float | None
    high: float | None
    counted: float


def counted(sample: Sample, answers: np.ndarray) -> tuple[CorpusEstimate, ...]:
    """The teacher's own figures."""
    return tuple(CorpusEstimate(None, None, None, float(value)) for value in _mean(sample, answers))


def corpus(
    sample: Sample, answers: np.ndarray, output: Output, weights: np.ndarray, *, confidence: float
) -> tuple[CorpusEstimate, ...]:
    """One estimate for each class, or one for the mean. One lam serves all classes, so the shares add up to 1."""
    columns, normalised = sample.scale.columns, weights / weights.sum()
    truth = columns(sample.truth)
    predicted = np.mean([columns(repeat) for repeat in output.held_out], axis=0)
    all_mean, all_variance = _moments(sample, output.everywhere)
    # The fitted model saw the gold rows' truth, so their out-of-fold predictions stand in.
    all_mean += sample.gold_weights(None) @ (predicted - columns(output.everywhere[sample.gold_rows])) / sample.rows
    true_mean, gold_mean = normalised @ truth, normalised @ predicted
    true_sums = _unit_sums(normalised[:, None] * (truth - true_mean), sample.units)
    predicted_sums = _unit_sums(normalised[:, None] * (predicted - gold_mean), sample.units)
    # The predictions' variance on the gold is taken no smaller than all rows imply, or a few gold rows would overfit.
    least = all_variance.sum() * effective_size(sample.weights) / effective_size(weights) / 2
    lam = float(np.clip(divide(np.sum(true_sums * predicted_sums), max(np.sum(predicted_sums**2), least)), 0, 1))
    values = true_mean + lam * (all_mean - gold_mean)
    deviations, alpha = true_sums - lam * predicted_sums, (1 - confidence) / 2
    # The gold rows are among all the rows, so the estimate's two means covary.
    in_corpus = _unit_sums(sample.gold_weights(None)[:, None] / sample.rows * (predicted - all_mean), sample.units)
    added = np.maximum(lam**2 * all_variance + 2 * lam * np.einsum("uk,uk->k", deviations, in_corpus), 0)
    if sample.scale.classes:
        values = np.maximum(values, 0) / np.maximum(values, 0).sum()
        below, above = _share_margins(deviations, added, effective_size(np.bincount(sample.units, weights)), alpha)
        centres = [values, *_restratified(sample, predicted, all_mean)]
        low, high = np.clip([np.min(centres, axis=0) - below, np.max(centres, axis=0) + above], 0, 1)
    else:
        # One row's worth of the teacher's variance keeps one gold row, or several equal ones, from giving a point.
        below, above = _t_margins(deviations, added + columns(answers).var(0) * np.sum(normalised**2) ** 2, alpha)
        low, high = values - below, values + above
    table = np.column_stack([values, low, high, _mean(sample, answers)])
    return tuple(CorpusEstimate(*figures) for figures in table.tolist())


def _t_margins(deviations: np.ndarray, added: np.ndarray, alpha: float) -> np.ndarray:
    """Margins (2, K) below and above: a t interval from `deviations` (units, K), widened by an `added` variance."""
    z = critical(alpha) if len(deviations) > 1 else 1 / np.tan(np.pi * alpha)
    return np.hypot(np.transpose([mean_margins(column, alpha) for column in deviations.T]), z * np.sqrt(added))


def _share_margins(deviations: np.ndarray, added: np.ndarray, size: float, alpha: float) -> np.ndarray:
    """The same for shares, with this effective sample `size`: a margin s solves s^2 = z^2 (variance + skew * s)."""
    z, row = critical(alpha), 1 / size
    variance = np.einsum("gc,gc->c", deviations, deviations) + UNSEEN_MISTAKES * row**2
    skew = np.einsum("gc,gc,gc->c", deviations, deviations, deviations) / variance
    lean = z * z * np.maximum(np.outer([-1, 1], skew) + UNSEEN_MISTAKES * row**3 / variance, 0) / 2
    return lean + np.sqrt(lean**2 + z * z * (variance + added))


def _restratified(sample: Sample, predicted: np.ndarray, all_mean: np.ndarray) -> list[np.ndarray]:
    """If gold has equal counts per class, the label-shift estimate: the p with sum_c p_c E[prediction | c] = all_mean.

    Such counts may be by design and still pass the gold check, so the intervals reach these shares too.
    """
    if len(np.unique(sample.truth)) < sample.scale.classes or even_pvalue(sample.truth) == 1:
        return []
    means = _unit_sums(predicted, sample.truth) / np.bincount(sample.truth)[:, None]
    return [np.clip(np.linalg.lstsq(means.T, all_mean)[0], 0, 1)]


def _unit_sums(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The sums (units, K) of `values` (rows, K) within each unit. Units of one row each keep the rows' order."""
    if units.max() + 1 == len(units):
        return values
    order = np.argsort(units, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(units[order], prepend=-1)))


def _mean(sample: Sample, answers: np.ndarray) -> np.ndarray:
    scale, weights = sample.scale, sample.weights / sample.rows
    return np.bincount(answers, weights, scale.classes) if scale.classes else weights @ scale.columns(answers)


def _moments(sample: Sample, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean (K,) of each column and its cluster-robust variance, in chunks to bound the memory."""
    columns, normalised = sample.scale.columns, sample.weights / sample.rows
    groups = np.arange(sample.rows) if sample.groups is None else sample.groups
    order = np.argsort(groups, kind="stable")
    cuts = np.unique(np.searchsorted(groups[order], groups[order][:: max(1, _CELLS // columns(predictions[:1]).size)]))
    chunks = np.split(order, cuts[1:])
    mean = np.sum([normalised[rows] @ columns(predictions[rows]) for rows in chunks], axis=0)
    variance = np.zeros(len(mean))
    for rows in chunks:
        deviations = normalised[rows, None] * (columns(predictions[rows]) - mean)
        variance += np.sum(_unit_sums(deviations, np.unique(groups[rows], return_inverse=True)[1]) ** 2, axis=0)
    return mean, variance
