"""Prediction intervals for numbers, from cross-fitted residuals (cross-conformal prediction)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from outgrow.evidence.bounds import effective_rows
from outgrow.evidence.record import Record


@dataclass(frozen=True)
class Margin(Record):
    """The truth lies within `width` of the prediction, times the row's spread, on a `confidence` share of rows."""

    width: float
    confidence: float

    @classmethod
    def fit(
        cls,
        truth: np.ndarray,
        held_out: np.ndarray,
        *,
        confidence: float = 0.95,
        spread: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Margin:
        """The ceil(confidence * (g + 1))-th smallest of the g scores |truth - held_out| / spread, over repeats.

        A new row's score is exchangeable with these, so it is no larger with at least that confidence. With too few
        rows for that rank to exist, the width is Student's prediction bound, or the largest score if that is more.
        """
        scores = np.abs(np.atleast_2d(held_out) - truth) / (1.0 if spread is None else spread)
        weights = np.ones(len(truth)) if weights is None else weights
        scores, weights = scores[:, weights > 0], weights[weights > 0]
        parts, rows = weights / weights.sum(), effective_rows(weights)
        level = confidence * (1 + 1 / rows) - 1e-9
        if level > 1:
            student = special.stdtrit(rows, (1 + confidence) / 2) * np.sqrt(np.mean(scores**2 @ parts))
            return cls(float(max(student, scores.max())), confidence)
        order = np.argsort(scores, axis=1)
        rank = np.minimum(np.sum(np.cumsum(parts[order], axis=1) < level, axis=1), len(parts) - 1)
        repeats = np.arange(len(scores))
        return cls(float(scores[repeats, order[repeats, rank]].mean()), confidence)
