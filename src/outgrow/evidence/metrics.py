"""The four errors that a verdict can be about."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

NAMES = {
    "error": "error rate",
    "balanced_error": "balanced error rate",
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
}
RATES = ("error", "balanced_error")


def loss(predicted: np.ndarray, truth: np.ndarray, metric: str) -> np.ndarray:
    """Each row's loss, from codes or numbers."""
    if metric in RATES:
        return (predicted != truth).astype(float)
    distance = np.abs(np.subtract(predicted, truth, dtype=float))
    return distance**2 if metric == "squared_error" else distance


def shares(truth: np.ndarray, weights: np.ndarray, metric: str) -> np.ndarray:
    """Each gold row's part in the metric: `loss @ shares` is the error. Balanced error counts classes equally."""
    if metric == "balanced_error":
        weights = divide(weights, np.bincount(truth, weights)[truth])
    return divide(weights, weights.sum())


def divide(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """top / bottom, and 0 where there is nothing to divide by."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
