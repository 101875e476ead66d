"""Multinomial logistic regression with a few weights that all classes share, by Newton's method."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

FITTING_CELLS = 400_000
"""Rows times classes from which a few weights are fitted. More would change none of them."""


def fit_logistic(
    features: list[np.ndarray], truth: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> tuple[np.ndarray, float]:
    """The posterior mode of w in softmax(sum_j w_j features_j) under a normal prior, and the log likelihood there.

    Each feature, and the weighted one-hot `truth`, is (rows, classes).
    """
    few = slice(0, None, max(1, -(-truth.size // FITTING_CELLS)))
    stacked, truth = np.stack([feature[few] for feature in features], axis=-1, dtype=np.float64), truth[few]
    counts = truth.sum(axis=1, keepdims=True)

    def evaluate(w: np.ndarray) -> tuple[float, float, np.ndarray]:
        probabilities = softmax(stacked @ w, axis=1)
        likelihood = float(np.sum(truth * np.log(probabilities + 1e-300)))
        return np.sum(((w - mean) / deviation) ** 2) / 2 - likelihood, likelihood, probabilities

    w = mean.astype(np.float64)
    cost, likelihood, probabilities = evaluate(w)
    for _ in range(30):
        centred = (stacked - probabilities[:, None, :] @ stacked).reshape(-1, len(w))
        hessian = (centred.T * (counts * probabilities).ravel()) @ centred + np.diag(deviation**-2.0)
        step = np.linalg.solve(hessian, truth.ravel() @ centred - (w - mean) / deviation**2)
        while (trial := evaluate(w + step))[0] > cost + 1e-9:
            step /= 2
        w, fall = w + step, cost - trial[0]
        cost, likelihood, probabilities = trial
        if fall < 1e-4:
            break
    return w, likelihood
