"""Retraining the student on its own labels.

Where classes form clusters, a hundred gold rows only hint at them, and the unlabelled rows show the rest. So the labels
are sharpened, held to the estimated class shares so that no class swallows its neighbours, and smoothed again.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.student.smoother import Smoother

ROUNDS, SHARPEN = 5, 2.5
"""Rounds, and how much harder than calibrated the targets are. More of either commits sooner to the first guess."""
MANY_CLASSES = 200
"""Above this many classes a round is costly, and there are only two."""


@dataclass(frozen=True)
class Start:
    """One fit as retraining finds it. `score` and the teacher's `evidence`, in log odds, are (classes, rows).

    The classes are held to `shares`, then their odds are multiplied by `tilt`. Gold `rows` keep their true `codes`.
    """

    score: np.ndarray
    sharpness: float
    evidence: np.ndarray
    shares: np.ndarray
    tilt: np.ndarray
    rows: np.ndarray
    codes: np.ndarray


def retrain(smoother: Smoother, starts: list[Start], share: float) -> tuple[np.ndarray, np.ndarray]:
    """Several fits at once: their scores (fits, classes, rows), and the retrained part's place in the smoother.

    That part makes up the `share` of each score.
    """
    scores, evidence, shares, tilt, sharpness = (
        np.array([getattr(start, name) for start in starts], np.float32)
        for name in ("score", "evidence", "shares", "tilt", "sharpness")
    )
    weights, current = smoother.weights / smoother.weights.sum(), scores.copy()
    scores *= 1 - share
    for _ in range(ROUNDS if scores.shape[1] <= MANY_CLASSES else 2):
        targets = current
        targets *= sharpness[:, None, None]
        targets += evidence
        targets -= targets.max(axis=1, keepdims=True)
        targets *= SHARPEN
        np.exp(np.maximum(targets, -40, out=targets), out=targets)
        targets *= (tilt * _balance(targets, shares, weights))[:, :, None]
        targets /= targets.sum(axis=1, keepdims=True)
        for one, start in zip(targets, starts, strict=True):
            one[:, start.rows] = 0
            one[start.codes, start.rows] = 1
        current, coordinates = smoother(targets.reshape(-1, targets.shape[2]))
        current = current.reshape(scores.shape)
        current *= share
        current += scores
    return current, share * coordinates.reshape(*scores.shape[:2], -1)


def _balance(odds: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Factors (fits, classes) on the `odds` that give each class its share of the rows, by Sinkhorn's iteration."""
    factors = np.ones_like(shares)
    for _ in range(8):
        mass = (odds @ (weights / (factors[:, None, :] @ odds)).mT)[:, :, 0]
        factors = shares / (mass + 1e-9)
        factors = np.maximum(factors / factors.max(axis=1, keepdims=True), 1e-12)
    return factors
