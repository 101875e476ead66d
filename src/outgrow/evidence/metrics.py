"""The errors that a verdict can be about."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Metric:
    """The mean of a scale's distance to this `power`. The losses of a `rate` are 0 or 1, and it is shown in percent."""

    title: str
    power: int = 1
    rate: bool = False


# A scale that needs another metric adds it from its own module.
METRICS = {
    "error": Metric("error rate", rate=True),
    "balanced_error": Metric("balanced error rate", rate=True),
    "squared_error": Metric("mean squared error", power=2),
    "absolute_error": Metric("mean absolute error"),
}


def metric_weights(truth: np.ndarray, weights: np.ndarray, metric: str) -> np.ndarray:
    """Weights (g,) with sum 1 that average losses into the metric. Balanced error weighs each class equally."""
    if metric == "balanced_error":
        weights = divide(weights, np.bincount(truth, weights)[truth])
    return divide(weights, weights.sum())


def divide(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """top / bottom, and 0 where there is nothing to divide by."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom != 0)
