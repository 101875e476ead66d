"""The gold stage's last step for classes: weigh the row's teacher against the student, in log odds."""

from __future__ import annotations

import numpy as np

from outgrow.student.gold import Correction, GoldStage
from outgrow.student.retrain import Start
from outgrow.student.rule import ClassRule, Terms, softmax

CAUTION = 18.0
"""With g gold rows the teacher's class gets a head start of (CAUTION / g)^2 in log odds; with fewer, it stays.
More protects a good teacher from a little unlucky gold, and wastes a little good gold."""
RARE, PROOF = 0.3, 5
"""A class under RARE times an even share keeps the teacher's label until gold has shown it wrong PROOF times."""
FREE_SHARPNESS, FREE_OWN, FREE_TILT = 0.4, 0.25, 1.0
"""With no gold: the scale of the scores, the row's own teacher beside them, and how far doubtful rows lean to rarer
classes. More lean mends a teacher that overuses one class, and costs where classes really are uneven."""
FITTING_CELLS = 400_000
"""Rows times classes from which a few numbers are fitted. More would change none of them."""


def class_rule(stage: GoldStage, fit: Correction, terms: Terms, gold: np.ndarray) -> tuple[ClassRule, Start]:
    """The rule, and where retraining starts, from the fit's `terms` on all rows. `gold` is all that the fit may see."""
    classes, weights = terms.score.shape[1], stage.weak.weights
    usual = 2 + 2 * np.log(classes)  # the sharpness that scores near one-hot vectors tend to need
    if len(fit.rows):
        sharpness, own_weight = _weigh(stage, fit, terms, usual)
        shares, rare = _shares(stage, fit, terms)
        tilt = np.maximum(RARE / (classes * shares), 1)  # least squares would let common classes mask the rare
        head_start, kept = (CAUTION / len(fit.rows)) ** 2, rare | (len(fit.rows) < CAUTION)
    else:
        spread = np.sqrt(np.average(np.sum((terms.score - stage.weak.spectra.mean) ** 2, axis=1), weights=weights))
        sharpness = FREE_SHARPNESS * usual / max(float(spread), 0.1)
        shares = stage.weak.spectra.mean + 1e-3 / classes
        own_weight, tilt, head_start, kept = FREE_OWN * sharpness, shares**-FREE_TILT, 0.0, np.ones(classes, bool)
    evidence = np.float32(own_weight) * terms.own.T
    if stage.panel.several:
        evidence += np.float32(sharpness) * terms.votes.T
    # A held-out row must not hear its own teacher back from its neighbours, as no new row would.
    evidence[:, np.delete(stage.known, gold)] = 0
    codes = stage.truth[gold].argmax(axis=1)
    start = Start(terms.score.T, sharpness, evidence, shares / shares.sum(), tilt, stage.known[gold], codes)
    return ClassRule(float(sharpness), float(own_weight), np.zeros(classes), head_start, kept), start


def _weigh(stage: GoldStage, fit: Correction, terms: Terms, usual: float) -> tuple[float, float]:
    """The weights of the score and of the row's own teacher, by logistic regression on the held-out gold."""
    few = slice(0, None, -(-fit.held_out.size // FITTING_CELLS))
    rows, held_out = fit.rows[few], fit.held_out[few]
    own = terms.own[stage.known[rows]]
    truth = stage.truth[rows] * (stage.weights[rows] / stage.weights[rows].mean())[:, None]
    first = usual * best_scale(usual * held_out, truth)
    # A linear fit overrates the row's teacher where the student is sure, so the first guess takes a fifth off.
    features = np.stack([held_out - 0.2 * fit.own * own, own], axis=-1)
    sharpness, extra = _logistic(features, truth, np.array([first, 0]), first * np.array([0.5, 0.3]))
    sharpness = max(sharpness, 0.1 * first)
    return sharpness, extra + 0.8 * fit.own * sharpness


def _shares(stage: GoldStage, fit: Correction, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """Each class's estimated share of the rows, and which classes are too rare for this gold to have checked."""
    classes, weights = terms.score.shape[1], stage.weak.weights / stage.weak.weights.sum()
    said = np.where(np.isnan(terms.answer[:, 0]), classes, terms.answer.argmax(axis=1))
    teacher = np.bincount(said, weights, classes + 1)[:-1]
    teacher = teacher / teacher.sum()
    truth, checked = stage.truth[fit.rows], said[stage.known[fit.rows]]
    wrong = np.bincount(checked[checked != truth.argmax(axis=1)], minlength=classes + 1)[:-1]
    rare = (teacher < RARE / classes) & (wrong < PROOF)
    shares = weights @ terms.score + fit.own * (weights @ terms.own)
    shares = np.maximum(shares, 0.1 / classes)
    return np.where(rare, np.maximum(teacher + 1e-3 / classes, np.minimum(shares, truth.mean(axis=0))), shares), rare


def best_scale(logits: np.ndarray, truth: np.ndarray) -> float:
    """The factor on `logits` under which the `truth` (rows, classes) is likeliest, with a prior near 1."""
    return float(max(_logistic(logits[:, :, None], truth, np.ones(1), np.ones(1))[0], 0.05))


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
