"""Multinomial logistic regression with a few weights that all classes share, by Newton's method."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax


def best_scale(logits: np.ndarray, truth: np.ndarray) -> float:
    """The factor on `logits` under which the `truth` (rows, classes) is likeliest, with a prior near 1."""
    return float(max(fit_logistic(logits[:, :, None], truth, np.ones(1), np.ones(1))[0], 0.05))


def fit_logistic(features: np.ndarray, truth: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The posterior mode of w in softmax(features @ w) under a normal prior. Features are (rows, classes, len(w))."""
    features, counts = features.astype(np.float64), truth.sum(axis=1, keepdims=True)

    def cost(w: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(features @ w, axis=1)
        penalty = np.sum(((w - mean) / deviation) ** 2) / 2
        return penalty - np.sum(truth * np.log(probabilities + 1e-300)), probabilities

    w = mean.astype(np.float64)
    value, probabilities = cost(w)
    for _ in range(30):
        centred = (features - probabilities[:, None, :] @ features).reshape(-1, len(w))
        hessian = (centred.T * (counts * probabilities).ravel()) @ centred + np.diag(deviation**-2.0)
        step = np.linalg.solve(hessian, truth.ravel() @ centred - (w - mean) / deviation**2)
        while (trial := cost(w + step))[0] > value + 1e-9:
            step /= 2
        w, gain = w + step, value - trial[0]
        value, probabilities = trial
        if gain < 1e-4:
            break
    return w
