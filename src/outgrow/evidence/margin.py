"""Prediction intervals for numbers, from out-of-fold residuals (cross-conformal prediction)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from outgrow.evidence.bounds import effective_size


@dataclass(frozen=True)
class Margin:
    """The truth lies within `width` of the prediction on the share of rows that was asked for."""

    width: float

    @classmethod
    def fit(
        cls, truth: np.ndarray, held_out: np.ndarray, *, confidence: float = 0.95, weights: np.ndarray | None = None
    ) -> Margin:
        """The ceil(confidence * (g + 1))-th smallest score |truth (g,) - held_out (repeats, g)|, averaged over repeats.

        A new row's score is exchangeable with these, so it is no larger with at least that confidence. With too few
        rows for that rank to exist, the width is Student's prediction bound, or the largest score if that is more.
        """
        scores = np.abs(np.atleast_2d(held_out) - truth)
        weights = np.ones(len(truth)) if weights is None else weights
        scores, weights = scores[:, weights > 0], weights[weights > 0]
        weights, size = weights / weights.sum(), effective_size(weights)
        level = confidence * (1 + 1 / size) - 1e-9
        if level > 1:
            t_bound = special.stdtrit(size, (1 + confidence) / 2) * np.sqrt(np.mean(scores**2 @ weights))
            return cls(float(max(t_bound, scores.max())))
        order = np.argsort(scores, axis=1)
        rank = np.minimum(np.sum(np.cumsum(weights[order], axis=1) < level, axis=1), len(weights) - 1)
        repeats = np.arange(len(scores))
        return cls(float(scores[repeats, order[repeats, rank]].mean()))
