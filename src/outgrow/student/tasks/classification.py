"""Labels that are one of several classes. The rule weighs the row's teacher against the student, in log odds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from outgrow.evidence import Baseline, Nominal
from outgrow.schema.answers.classes import ClassCodec
from outgrow.student.crossfit import Finished
from outgrow.student.gold import FEWEST, Correction, GoldStage
from outgrow.student.logistic import best_scale, fit_logistic
from outgrow.student.retrain import Start, retrain
from outgrow.student.task import Annotation, Rule, Task, Teachers, Terms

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


@dataclass(frozen=True)
class Classification(Task):
    """Targets are one-hot rows or probabilities, and outputs are probabilities, over this many `classes`."""

    classes: int
    name, codec, metrics = "classification", ClassCodec, Nominal.metrics
    decay, heavy_tails, shifts, least_error = 1.0, False, False, 1.0

    @classmethod
    def of(cls, codec: ClassCodec) -> Self:
        return cls(len(codec.classes))

    @property
    def scale(self) -> Nominal:
        return Nominal(self.classes)

    @property
    def outputs(self) -> int:
        return self.classes

    @property
    def neutral(self) -> float:
        """The uniform answer, so that a rule's firing says something even when all the others agree."""
        return 1 / self.classes

    def targets(self, answers: np.ndarray) -> np.ndarray:
        if answers.ndim == 2:
            return answers
        one_hot = np.zeros((len(answers), self.classes), np.float32)
        one_hot[np.arange(len(answers)), answers] = 1
        one_hot[answers < 0] = np.nan
        return one_hot

    def loss(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1) != truth.argmax(axis=1)

    def finish(self, stage: GoldStage, fits: list[Finished], gold: list[np.ndarray], metric: str) -> list[Finished]:
        """Each student is also retrained on its own labels. Balanced error takes classes as equally common."""
        pairs = [_fit_rule(stage, fit.correction, fit.terms, seen) for fit, seen in zip(fits, gold, strict=True)]
        share = stage.weak.retrained_share
        scores, retrained = retrain(stage.weak.smoother, [start for _, start in pairs], share)
        balanced = metric == "balanced_error"
        rules = [replace(rule, offsets=-np.log(start.shares)) if balanced else rule for rule, start in pairs]
        return [
            replace(fit, rule=rule, terms=replace(fit.terms, score=score.T), share=1 - share, retrained=coordinates)
            for fit, rule, score, coordinates in zip(fits, rules, scores, retrained, strict=True)
        ]

    def doubt(self, labels: np.ndarray, teacher: Baseline, weak: np.ndarray) -> np.ndarray:
        return 1.0 - labels[np.arange(len(labels)), teacher.answers]


@dataclass(frozen=True)
class ClassRule(Rule):
    """Probabilities are the softmax of sharpness * (score + votes) + own_weight * own + offsets.

    The teacher's class gets a `head_start`, and always wins if it is `kept` (classes,). The two `temperatures`, the
    student's and the labels', calibrate the probabilities and change no decision.
    """

    sharpness: float
    own_weight: float
    offsets: np.ndarray
    head_start: float
    kept: np.ndarray
    temperatures: tuple[float, float] = (1.0, 1.0)

    def student(self, score: np.ndarray) -> np.ndarray:
        return softmax((self.sharpness * score + self.offsets) / self.temperatures[0], axis=1)

    def labels(self, terms: Terms) -> np.ndarray:
        logits = self.sharpness * (terms.score + terms.votes) + self.own_weight * terms.own + self.offsets
        rows = np.flatnonzero(~np.isnan(terms.answer[:, 0]))
        said = terms.answer[rows].argmax(axis=1)
        logits[rows, said] += self.head_start
        rows, said = rows[self.kept[said]], said[self.kept[said]]
        logits[rows, said] = np.maximum(logits[rows, said], logits[rows].max(axis=1) + 0.01)
        return softmax(logits / self.temperatures[1], axis=1)

    def unchanged(self) -> Self:
        return replace(self, kept=np.ones_like(self.kept))

    def calibrated(self, stage: GoldStage, terms: Terms, held_out: dict[str, np.ndarray], confidence: float) -> Self:
        """Temperature scaling."""
        repeats, count, _ = held_out["labels"].shape
        if count >= FEWEST:
            truth = stage.truth[:count] * (stage.weights / stage.weights.mean())[:count, None] / repeats
            student, labels = (_temperature(held_out[name], truth) for name in ("student", "labels"))
            return replace(self, temperatures=(student, labels))
        answered = terms.at(np.flatnonzero(~np.isnan(terms.answer[:, 0])))
        temperature = _temperature(
            self.student(answered.score)[None], stage.task.targets(answered.answer.argmax(axis=1))
        )
        return replace(self, temperatures=(temperature, temperature))

    def annotate(self, task: Any, outputs: np.ndarray, teachers: Teachers, answered: np.ndarray) -> Annotation:
        codes = outputs.argmax(axis=1).astype(np.int32)
        return Annotation(codes, outputs.max(axis=1), None, None, np.zeros(len(codes), bool))


def _fit_rule(stage: GoldStage, fit: Correction, terms: Terms, gold: np.ndarray) -> tuple[ClassRule, Start]:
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
    sharpness, extra = fit_logistic(features, truth, np.array([first, 0]), first * np.array([0.5, 0.3]))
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


def _temperature(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The one under which `probabilities` (repeats, rows, classes) make the weighted one-hot `truth` likeliest."""
    few = slice(0, None, -(-probabilities.size // FITTING_CELLS))
    logits = np.log(probabilities[:, few] + 1e-300)
    return 1 / best_scale(np.concatenate(logits), np.tile(truth[few], (len(logits), 1)))
