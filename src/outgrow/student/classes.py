"""The gold stage's last steps for classes: weigh the row's teacher against the student, then retrain on the result.

Classes tend to form clusters that a hundred gold rows only hint at. So the student is retrained on its own labels,
sharpened, and held to the estimated class shares so that no class swallows its neighbours.
"""

from __future__ import annotations

import numpy as np

from outgrow.student.gold import Correction, GoldStage
from outgrow.student.rule import ClassRule, Terms, softmax
from outgrow.student.weak import Smoother

ROUNDS, SHARPEN, RETRAINED = 4, 1.3, 0.7
"""Rounds of retraining, how much harder than calibrated its targets are, and its share of the final score. More of
each gains where classes are clusters, and entrenches mistakes where they are not."""
CAUTION = 18.0
"""With g gold rows the teacher's class has a head start of (CAUTION / g)^2 in log odds, and below CAUTION rows it stays."""
RARE, PROOF = 0.3, 5
"""A class under RARE times an even share keeps the teacher's label until gold has shown it wrong PROOF times."""
FREE_OWN, FREE_SHARP, FREE_SHIFT, FREE_SIZE = 0.3, 1.0, 0.5, 0.6
TWICE = False
_FITTING_CELLS = 400_000


def class_rule(stage: GoldStage, fit: Correction, terms: Terms) -> tuple[ClassRule, np.ndarray]:
    """The rule, and the class shares, from the fit's `terms` on all rows."""
    classes, weights = terms.score.shape[1], stage.weak.weights
    answered = ~np.isnan(terms.answer[:, 0])
    said = np.where(answered, terms.answer.argmax(axis=1), classes)
    teacher_shares = np.bincount(said, weights, classes + 1)[:-1] / (weights @ answered)
    usual = 2 + 2 * np.log(classes)
    if not len(fit.rows):
        sharpness = FREE_SHARP * usual / max(float(np.sqrt(terms.score.var(axis=0).sum())), 0.1)
        shares = stage.weak.spectra.mean + 1e-3 / classes
        return ClassRule(
            sharpness, FREE_OWN * sharpness, np.zeros(classes), 0.0, np.ones(classes, bool)
        ), shares / shares.sum()

    rows, truth = stage.known[fit.rows], stage.truth[fit.rows]
    few = slice(0, None, -(-truth.size // _FITTING_CELLS))
    own, held_out, counts = terms.own[rows][few], fit.held_out[few], stage.weights[fit.rows][few]
    truth_few = truth[few] * (counts / counts.mean())[:, None]
    start = usual * best_scale(usual * held_out, truth_few)
    # A linear fit overrates the row's teacher where the student is sure, so the first guess takes a fifth off.
    features = np.stack([held_out - 0.2 * fit.own * own, own], axis=-1)
    sharpness, extra = _logistic(features, truth_few, np.array([start, 0]), start * np.array([0.5, 0.3]))
    sharpness = max(sharpness, 0.1 * start)

    wrong = np.bincount(said[rows][said[rows] != truth.argmax(axis=1)], minlength=classes + 1)[:-1]
    rare = (teacher_shares < RARE / classes) & (wrong < PROOF)
    shares = np.maximum(weights @ (terms.score + fit.own * terms.own + terms.votes) / weights.sum(), 0.1 / classes)
    shares = np.where(
        rare & (teacher_shares > 0), np.maximum(teacher_shares, np.minimum(shares, truth.mean(axis=0))), shares
    )
    kept = rare | (len(rows) < CAUTION)
    own_weight = extra + 0.8 * fit.own * sharpness
    return ClassRule(sharpness, own_weight, np.zeros(classes), (CAUTION / len(rows)) ** 2, kept), shares / shares.sum()


def retrain(
    smoother: Smoother,
    scores: np.ndarray,
    evidence: np.ndarray,
    rules: list[ClassRule],
    shares: np.ndarray,
    gold: list[tuple[np.ndarray, np.ndarray]],
    free: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Retrain several fits at once. Returns their scores, and the retrained part's coordinates in the smoother.

    `scores` and the teachers' `evidence`, in log odds, have shape (fits, classes, rows). `gold` lists each fit's rows
    and their true classes.
    """
    sharpness = np.array([rule.sharpness for rule in rules], np.float32)[:, None, None]
    weights, current = smoother.weights / smoother.weights.sum(), scores
    for _ in range(ROUNDS):
        targets = sharpness * current
        targets += evidence
        targets -= targets.max(axis=1, keepdims=True)
        targets *= SHARPEN
        np.exp(np.maximum(targets, -40, out=targets), out=targets)
        targets *= _balance(targets, shares.astype(np.float32), weights)[:, :, None]
        if free:
            targets *= (shares**-FREE_SHIFT).astype(np.float32)[:, :, None]
        targets /= targets.sum(axis=1, keepdims=True)
        for one, (rows, classes) in zip(targets, gold, strict=True):
            one[:, rows] = 0
            one[classes, rows] = 1
        if TWICE:
            targets -= scores
        smoothed, coordinates = smoother(targets.reshape(-1, targets.shape[2]))
        current = RETRAINED * smoothed.reshape(scores.shape) + (1 if TWICE else 1 - RETRAINED) * scores
    return current, RETRAINED * coordinates.reshape(*scores.shape[:2], -1)


def best_scale(logits: np.ndarray, truth: np.ndarray) -> float:
    """The factor on `logits` under which the `truth` (rows, classes) is likeliest, with a prior near 1."""
    return float(max(_logistic(logits[:, :, None], truth, np.ones(1), np.ones(1))[0], 0.05))


def _balance(odds: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Factors (fits, classes) on the `odds` that give each class its share of the rows, by Sinkhorn's iteration."""
    factors = np.ones_like(shares)
    for _ in range(10):
        mass = (odds @ (weights / (factors[:, None, :] @ odds)).mT)[:, :, 0]
        factors = shares / (mass + 1e-9)
        factors = np.maximum(factors / factors.max(axis=1, keepdims=True), 1e-12)
    return factors


def _logistic(features: np.ndarray, truth: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The likeliest w in softmax(features @ w) under a normal prior. Features are (rows, classes, len(w))."""
    features, counts = features.astype(np.float64), truth.sum(axis=1, keepdims=True)

    def cost(w: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = softmax(features @ w)
        return -np.sum(truth * np.log(probabilities + 1e-300)) + np.sum(
            ((w - mean) / deviation) ** 2
        ) / 2, probabilities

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
