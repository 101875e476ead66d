"""Labels that are one of several classes. The rule weighs the row's teacher against the student, in log odds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from outgrow.evidence import FEWEST_GOLD, Nominal
from outgrow.schema.answers.classes import ClassCodec
from outgrow.student import averaging
from outgrow.student.crossfit import Finished
from outgrow.student.gold import GoldStage
from outgrow.student.logistic import fit_logistic
from outgrow.student.retrain import Start, retrain
from outgrow.student.task import Annotation, Rule, Task, Teachers, Terms, odds_prospects

SPREAD = 0.3
"""The prior deviation of a weight in log odds, as a share of the usual sharpness. More trusts a little gold more."""
OWN = 0.7
"""The first guess of the row's own weight, as a share of the linear fit's, which is too high on sure rows."""
RETRAINED = 0.7
"""The retrained share of the score: this with no gold, and otherwise this times 1 - 1 / classes, since gold tells more
of each class when they are few. More finds clusters better, and entrenches mistakes where classes overlap."""
PLAIN_SHARPNESS, PLAIN_OWN = 0.35, 0.25
"""With no gold: the sharpness at unit spread as a share of the usual, and the row's own weight as a share of that."""


@dataclass(frozen=True)
class Classification(Task):
    """Targets are one-hot rows or probabilities, and outputs are probabilities, over this many `classes`."""

    classes: int
    name, codec, metrics = "classification", ClassCodec, Nominal.metrics
    decay, shifts, least_error = 1.0, False, 1.0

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

    @property
    def usual(self) -> float:
        """The sharpness that turns scores near one-hot vectors into log odds, as it tends to be."""
        return 2.4 * (1 + float(np.log(self.classes)))

    def targets(self, answers: np.ndarray) -> np.ndarray:
        if answers.ndim == 2:
            return answers
        one_hot = np.zeros((len(answers), self.classes), np.float32)
        one_hot[np.arange(len(answers)), answers] = 1
        one_hot[answers < 0] = np.nan
        return one_hot

    def loss(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1) != truth.argmax(axis=1)

    def refined(self, stage: GoldStage, fits: list[Finished]) -> list[Finished]:
        """Each student is retrained on its own labels."""
        share = RETRAINED * (1 - 1 / self.classes if len(fits[0].correction.rows) else 1)
        scores, retrained = retrain(stage.weak.smoother, [self._start(stage, fit) for fit in fits], share)
        refined = []
        for fit, score, coordinates in zip(fits, scores, retrained, strict=True):
            rows, held_out = stage.known[fit.correction.rows], fit.held_out.score
            # A gold row's neighbours have learnt from it, which flatters its retrained score. Half of the step counts.
            step = score.T[rows] - (1 - share) * fit.terms.score[rows] - share * held_out
            fit = replace(fit, held_out=replace(fit.held_out, score=held_out + step / 2))
            refined.append(
                replace(fit, terms=replace(fit.terms, score=score.T), share=1 - share, retrained=coordinates)
            )
        return refined

    def log_likelihood(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
        return self._logistic([scores], truth * weights[:, None])[1]

    def rule(self, stage: GoldStage, fit: Finished, metric: str) -> ClassRule:
        """Balanced error takes the classes as equally common."""
        offsets = -np.log(self._shares(stage, fit)) if metric == "balanced_error" else np.zeros(self.classes)
        rule, rows = ClassRule(*self._weigh(stage, fit), offsets, 0.0, np.zeros(self.classes)), fit.correction.rows
        if not len(rows) or not stage.is_enough:
            return rule
        terms = stage.items.pooled_terms(fit.terms)
        logits, said, truth = rule.logits(terms), self.scale.decide(terms.answer), np.full(len(terms.own), -1)
        truth[stage.known[rows]], at_gold = fit.correction.truth.argmax(axis=1), said[stage.known[rows]]
        answered = fit.correction.truth * (fit.correction.weights * (at_gold >= 0))[:, None]
        fitted = self._logistic([fit.correction.held_out, fit.held_out.own], answered)[1]  # before retraining
        alone = self._logistic([np.nan_to_num(self.targets(at_gold))], answered)[1]
        outputs = softmax(logits, axis=1), logits.argmax(axis=1)
        start, floors = averaging.protect((fitted, alone), *outputs, said, truth, stage.weak.weights)
        return replace(rule, head_start=start, floors=floors)

    def _logistic(self, features: list[np.ndarray], truth: np.ndarray) -> tuple[np.ndarray, float]:
        """The first feature's weight starts from the usual sharpness, and any other's from 0."""
        mean = self.usual * np.eye(len(features))[0]
        return fit_logistic(features, truth, mean, np.full(len(features), SPREAD * self.usual))

    def _weigh(self, stage: GoldStage, fit: Finished) -> tuple[float, float]:
        """The weights of the score and of the row's own teacher, by logistic regression on the held-out gold."""
        rows, terms, own = fit.correction.rows, fit.held_out, OWN * fit.correction.own
        if not len(rows):
            squares = np.sum((stage.weak.blend - stage.weak.spectra.mean) ** 2, axis=1)
            spread = max(float(np.average(squares, weights=stage.weak.weights)) ** 0.5, 0.1)
            return PLAIN_SHARPNESS * self.usual / spread, PLAIN_OWN * PLAIN_SHARPNESS * self.usual / spread
        features = [terms.score + terms.votes + own * terms.own, terms.own]
        sharpness, extra = self._logistic(features, fit.correction.truth * fit.correction.weights[:, None])[0]
        sharpness = max(float(sharpness), 0.1 * self.usual)
        return sharpness, float(extra) + own * sharpness

    def _shares(self, stage: GoldStage, fit: Finished) -> np.ndarray:
        """Each class's estimated share of the rows (classes,)."""
        weights = stage.weak.weights / stage.weak.weights.sum()
        shares = weights @ fit.terms.score + fit.correction.own * (weights @ fit.terms.own)
        shares = np.maximum(shares, np.minimum(0.1 / self.classes, stage.weak.spectra.mean + 1e-3 / self.classes))
        return shares / shares.sum()

    def _start(self, stage: GoldStage, fit: Finished) -> Start:
        """With no gold, doubtful rows lean to the rarer classes, since teachers tend to overuse the common ones."""
        (sharpness, own_weight), shares = self._weigh(stage, fit), self._shares(stage, fit)
        evidence = np.float32(own_weight) * fit.terms.own.T
        if stage.panel.several:
            evidence += np.float32(sharpness) * fit.terms.votes.T
        # A held-out row must not hear its own teacher back from its neighbours, as no new row would.
        evidence[:, np.delete(stage.known, fit.seen)] = 0
        tilt = np.ones(self.classes) if len(fit.correction.rows) else 1 / shares
        codes = stage.truth[fit.seen].argmax(axis=1)
        return Start(fit.terms.score.T, sharpness, evidence, shares, tilt, stage.known[fit.seen], codes)


@dataclass(frozen=True)
class ClassRule(Rule):
    """A label's log odds are sharpness * (score + votes) + own_weight * own + offsets, and a `head_start` for the
    teacher's class. That class stays unless its probability is under its entry in `floors` (classes,).

    The two `temperatures`, the student's and the labels', calibrate the probabilities and change no decision.
    """

    sharpness: float
    own_weight: float
    offsets: np.ndarray
    head_start: float
    floors: np.ndarray
    temperatures: tuple[float, float] = (1.0, 1.0)

    def student(self, score: np.ndarray) -> np.ndarray:
        return softmax((self.sharpness * score + self.offsets) / self.temperatures[0], axis=1)

    def logits(self, terms: Terms) -> np.ndarray:
        logits = self.sharpness * (terms.score + terms.votes) + self.own_weight * terms.own
        logits += self.offsets.astype(logits.dtype)
        rows = np.flatnonzero(~np.isnan(terms.answer[:, 0]))
        logits[rows, terms.answer[rows].argmax(axis=1)] += self.head_start
        return logits

    def labels(self, terms: Terms) -> np.ndarray:
        logits, rows = self.logits(terms).astype(np.float64), np.flatnonzero(~np.isnan(terms.answer[:, 0]))
        said = terms.answer[rows].argmax(axis=1)
        kept = softmax(logits, axis=1)[rows, said] >= self.floors[said]
        rows, said = rows[kept], said[kept]
        is_ahead = logits[rows].argmax(axis=1) == said
        logits[rows, said] = logits[rows].max(axis=1) + 0.01 * ~is_ahead
        return softmax(logits / self.temperatures[1], axis=1)

    def calibrated(self, stage: GoldStage, terms: Terms, held_out: dict[str, np.ndarray], confidence: float) -> Self:
        """Temperature scaling, on the teacher's answers if there is too little gold."""
        if stage.random >= FEWEST_GOLD:
            weights = stage.representative[:, None]
            truth = stage.truth[: stage.random] * weights / weights.mean() / len(held_out["labels"])
            student, labels = (_temperature(held_out[name], truth) for name in ("student", "labels"))
            return replace(self, temperatures=(student, labels))
        answered = terms.at(np.flatnonzero(~np.isnan(terms.answer[:, 0])))
        temperature = _temperature(
            self.student(answered.score)[None], stage.task.targets(answered.answer.argmax(axis=1))
        )
        return replace(self, temperatures=(temperature, temperature))

    def tempered(self, name: str, outputs: np.ndarray) -> np.ndarray:
        return softmax(np.log(outputs + 1e-300) / self.temperatures[name == "labels"], axis=-1)

    def prospects(self, task: Any, terms: Terms, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = replace(self, head_start=0.0).logits(terms)
        best, own = -np.sort(-logits, axis=1)[:, :2], logits[np.arange(len(logits)), answers]
        lead = best[:, 0] - best[:, -1]
        return odds_prospects(np.where(own < best[:, 0], best[:, 0] - own, -lead), lead)

    def annotate(self, task: Any, outputs: np.ndarray, teachers: Teachers, answer: np.ndarray) -> Annotation:
        codes = outputs.argmax(axis=1).astype(np.int32)
        return Annotation(codes, outputs.max(axis=1), None, None, np.zeros(len(codes), bool))


def _temperature(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The one under which `probabilities` (repeats, rows, classes) make the weighted one-hot `truth` likeliest."""
    logits, truth = np.log(np.concatenate(probabilities) + 1e-300), np.tile(truth, (len(probabilities), 1))
    return 1 / max(float(fit_logistic([logits], truth, np.ones(1), np.ones(1))[0][0]), 0.05)
