"""Retraining the student on its own labels.

Where classes form clusters, a hundred gold rows only hint at them, and the unlabelled rows show the rest. So the labels
are sharpened, held to the estimated class shares so that no class swallows its neighbours, and smoothed again. Where
classes are only the two ends of one cloud, this would entrench mistakes, so its share follows how clumped the rows are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from outgrow.student.smoother import Smoother

ROUNDS, SHARPEN = 5, 1.6
"""Rounds, and how much harder than calibrated the targets are. More of either commits sooner to the first guess."""
SLOPE, LEAST, MOST = 3.0, 0.1, 0.75
"""The retrained share of the score is SLOPE times the clumping, within these bounds."""
MANY_CLASSES = 200
"""Above this many classes a round is costly, and there are only two."""
_SURVEY_ROWS, _SURVEY_CLASSES = 4000, 100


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


def retrained_share(scores: np.ndarray) -> float:
    """From how much better `scores` (rows, classes) predict their own winner than a normal cloud of them would."""
    scores = scores[:: -(-len(scores) // _SURVEY_ROWS)].astype(np.float64)
    if scores.shape[1] > _SURVEY_CLASSES:
        winners = scores.argmax(axis=1)
        common = np.argsort(-np.bincount(winners, minlength=scores.shape[1]), kind="stable")[:_SURVEY_CLASSES]
        scores = scores[np.isin(winners, common)][:, common]
    values, vectors = np.linalg.eigh(np.cov(scores.T))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    cloud = scores.mean(axis=0) + np.random.default_rng(0).standard_normal(scores.shape) @ root
    clumping = 1 - _unexplained(scores) / _unexplained(cloud)
    return float(np.clip(SLOPE * clumping, LEAST, MOST))


def retrain(smoother: Smoother, starts: list[Start], share: float) -> tuple[np.ndarray, np.ndarray]:
    """Several fits at once: their scores (fits, classes, rows), and the retrained part's place in the smoother."""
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


def _unexplained(scores: np.ndarray) -> float:
    """The share of the one-hot winner's variance that no linear function of the scores explains."""
    winners = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    winners, scores = winners - winners.mean(axis=0), scores - scores.mean(axis=0)
    cross = scores.T @ winners
    explained = np.sum(cross * (np.linalg.pinv(scores.T @ scores, rtol=1e-8, hermitian=True) @ cross))
    return float(max(1 - explained / (np.sum(winners**2) + 1e-9), 1e-9))


def _balance(odds: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Factors (fits, classes) on the `odds` that give each class its share of the rows, by Sinkhorn's iteration."""
    factors = np.ones_like(shares)
    for _ in range(8):
        mass = (odds @ (weights / (factors[:, None, :] @ odds)).mT)[:, :, 0]
        factors = shares / (mass + 1e-9)
        factors = np.maximum(factors / factors.max(axis=1, keepdims=True), 1e-12)
    return factors
