"""Labels that are grades. The stages treat them as numbers, and the rule puts the result back on the scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit, softmax

from outgrow import limits
from outgrow.errors import OutgrowError, quote_some
from outgrow.evidence import Ordinal
from outgrow.schema.answers.classes import ClassCodec
from outgrow.schema.answers.spelling import key
from outgrow.student import averaging
from outgrow.student.crossfit import Finished
from outgrow.student.gold import GoldStage
from outgrow.student.logistic import fit_logistic
from outgrow.student.task import Annotation, Rule, Task, Teachers, Terms, odds_prospects

OFFSET = 0.4
"""The prior deviation of each grade's own log odds. More follows an uneven scale on less gold, and with more noise."""
EXACT = 1.5
"""The prior mean, give or take 1, of the log odds that the teacher's own grade has beyond its nearness. More keeps a
good teacher's grades, and mends a biased one's later."""


@dataclass(frozen=True)
class Grading(Task):
    """Targets are a grade's `values` entry, standardised, in one column. Outputs are probabilities of the grades."""

    values: tuple[float, ...]
    name, codec, metrics = "ordinal", ClassCodec, Ordinal.metrics
    decay, shifts, least_error, outputs = 0.5, True, 0.25, 1

    @classmethod
    def of(cls, codec: ClassCodec) -> Self:
        """Numbers stand at their own values. Words stand one apart, in the order in which they were listed."""
        limits.GRADES.check(len(codec.classes))
        try:
            return cls(tuple(float(key(label)) for label in codec.labels))
        except ValueError:
            if not codec.is_listed:
                raise OutgrowError(
                    f"The grades ({quote_some(codec.labels, 10)}) are not all numbers, so their order is unknown. "
                    "List them from the lowest to the highest in `classes` (--classes)."
                ) from None
        return cls(tuple(np.argsort(codec.order).astype(float).tolist()))

    @property
    def scale(self) -> Ordinal:
        return Ordinal(len(self.values), self.values)

    @property
    def unit(self) -> float:  # type: ignore[override]
        return float(np.std(self.values)) or 1.0

    @property
    def grades(self) -> np.ndarray:
        """Each grade's target (grades,)."""
        return (np.array(self.values) - np.mean(self.values)) / self.unit

    def targets(self, answers: np.ndarray) -> np.ndarray:
        """A teacher's probabilities give its expected grade."""
        return (answers @ self.grades if answers.ndim == 2 else np.append(self.grades, np.nan)[answers])[:, None]

    def nearest(self, targets: np.ndarray) -> np.ndarray:
        """One-hot rows (..., grades) for the grades nearest to `targets` (..., 1), and rows of 0 for blanks."""
        return np.eye(len(self.values))[np.abs(targets - self.grades).argmin(axis=-1)] * ~np.isnan(targets)

    def predictions(self, outputs: np.ndarray, teachers: Teachers = ()) -> np.ndarray:
        """Probabilities whose largest is at the label: the median of outputs, or the grade nearest to a target."""
        if outputs.shape[-1] == 1:
            return softmax(-((outputs - self.grades) ** 2), axis=-1)
        return (outputs + np.eye(len(self.values))[self.scale.median(outputs)]) / 2

    def rule(self, stage: GoldStage, fit: Finished, metric: str) -> GradeRule:
        """Two logistic regressions on the held-out gold: for the student, and for the labels."""
        rows, terms, own = fit.correction.rows, fit.held_out, fit.correction.own
        if not len(rows):
            terms = fit.terms.at(np.flatnonzero(~np.isnan(fit.terms.answer[:, 0])))
            student = self._weigh(terms.score, None, self.nearest(terms.answer))[0]
            return GradeRule(self, 0.0, student, student, np.zeros(len(self.values)))
        truth = self.nearest(fit.correction.truth) * fit.correction.weights[:, None]
        answered = ~np.isnan(terms.answer[:, 0])
        student, terms = self._weigh(terms.score, None, truth)[0], terms.at(np.flatnonzero(answered))
        labels, fitted = self._weigh(terms.score + own * terms.own + terms.votes, terms.answer, truth[answered])
        rule = GradeRule(self, own, student, labels, np.full(len(self.values), float(stage.is_enough)))
        if not stage.is_enough:
            return rule
        alone = self._weigh(terms.answer, terms.answer, truth[answered], offset=1e-6)[1]
        terms, codes = stage.items.pooled_terms(fit.terms), np.full(len(stage.own), -1)
        codes[stage.known[rows]], probabilities = truth.argmax(axis=1), rule.labels(terms)
        said = np.where(np.isnan(terms.answer[:, 0]), -1, self.nearest(terms.answer).argmax(axis=1))
        outputs = probabilities, self.scale.median(probabilities)
        start, floors = averaging.protect((fitted, alone), *outputs, said, codes, stage.weak.weights)
        return replace(rule, head_start=start, floors=floors)

    def features(self, mean: np.ndarray, answer: np.ndarray | None) -> list[np.ndarray]:
        """Each (rows, grades): a normal's log density around the `mean`, and whether the grade is the teacher's."""
        nearness = -((mean - self.grades) ** 2) / 2
        return [nearness, np.zeros(nearness.shape) if answer is None else self.nearest(answer)]

    def _weigh(
        self, mean: np.ndarray, answer: np.ndarray | None, truth: np.ndarray, offset: float = OFFSET
    ) -> tuple[np.ndarray, float]:
        """Weights for the two `features` and then for each grade, and the weighted one-hot `truth`'s log likelihood."""
        count = len(self.values)
        precision = (truth.sum() + 1) / (np.sum(truth * (mean - self.grades) ** 2) + self.least_error)
        features = [*self.features(mean, answer), *np.broadcast_to(np.eye(count)[:, None], (count, *truth.shape))]
        deviations = np.r_[precision / 2, 1.0, np.full(count, offset)]
        return fit_logistic(features, truth, np.r_[precision, EXACT, np.zeros(count)], deviations)


@dataclass(frozen=True)
class GradeRule(Rule):
    """Log odds are the task's two features and an offset for each grade, with the student's or the label's weights.

    A label is the median, which has the least expected absolute error. The teacher's grade stays if it is the
    median with its `head_start` in log odds, or if its probability reaches its entry in `floors` (grades,).
    """

    task: Grading
    own_weight: float
    student_weights: np.ndarray
    label_weights: np.ndarray
    floors: np.ndarray
    head_start: float = 0.0

    def student(self, score: np.ndarray) -> np.ndarray:
        return self._probabilities(self.student_weights, score, None)

    def labels(self, terms: Terms) -> np.ndarray:
        mean = terms.score + self.own_weight * terms.own + terms.votes
        fitted = self._probabilities(self.label_weights, mean, terms.answer)
        said = self.task.nearest(terms.answer)
        is_kept = np.vecdot(fitted, said) >= said @ self.floors
        is_kept |= self.task.scale.median(fitted * np.exp(self.head_start * said)) == said.argmax(axis=1)
        is_kept &= self.task.scale.median(fitted) != said.argmax(axis=1)
        fitted[is_kept] = 0.499 * fitted[is_kept] + 0.501 * said[is_kept]  # just enough to be the median
        return np.where(np.isnan(terms.answer), self.student(terms.score), fitted)

    def prospects(self, task: Any, terms: Terms, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A median moves when more than half of the probability lies on one side of it."""
        probabilities = replace(self, head_start=0.0, floors=np.ones(len(self.floors))).labels(terms)
        values = np.array(task.values)
        side = np.maximum(*(np.vecdot(probabilities, sign * (values - values[answers, None]) > 0) for sign in (-1, 1)))
        below = np.cumsum(probabilities[:, np.argsort(values)], axis=1)
        return odds_prospects(logit(side.clip(0, 1)), np.abs(logit(below.clip(0, 1))).min(axis=1))

    def annotate(self, task: Any, outputs: np.ndarray, teachers: Teachers, answer: np.ndarray) -> Annotation:
        codes, rows = task.scale.median(outputs), np.arange(len(outputs))
        return Annotation(codes, outputs[rows, codes], None, None, np.zeros(len(rows), bool), outputs @ task.values)

    def _probabilities(self, weights: np.ndarray, mean: np.ndarray, answer: np.ndarray | None) -> np.ndarray:
        nearness, said = self.task.features(mean, answer)
        return softmax(weights[0] * nearness + weights[1] * said + weights[2:], axis=1)
