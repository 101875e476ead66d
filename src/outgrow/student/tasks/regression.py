"""Labels that are numbers. The rule says how far a label may leave the teacher, and bounds the outputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from outgrow.errors import list_rows
from outgrow.evidence import FEWEST_GOLD, Margin, Numeric, Verdict, prediction_margin, typical_errors
from outgrow.evidence.metrics import METRICS
from outgrow.schema.answers.numbers import NumberCodec
from outgrow.student import averaging
from outgrow.student.crossfit import Finished
from outgrow.student.gold import GoldStage
from outgrow.student.logistic import fit_logistic
from outgrow.student.panel import Panel
from outgrow.student.task import Annotation, Rule, Task, Teachers, Terms

WILD, FEW = 5.0, 3
"""A teacher's number is wild if it is WILD times as far from the median as all but FEW, or all but one in a thousand,
of the others. Lower would hide a real long tail from the student; higher lets one typo rule the fit."""
WILD_GOLD = 6.0
"""Robust deviations beyond both teacher and blend at which a gold number is winsorised for training."""
_UNBOUNDED = 1e300  # JSON has no infinity


@dataclass(frozen=True)
class Regression(Task):
    """Targets are (answer - centre) / unit, in one column. A teacher's is wild if it lies further out than `reach`."""

    centre: float = 0.0
    unit: float = 1.0
    reach: float = _UNBOUNDED
    name, codec, metrics = "regression", NumberCodec, Numeric.metrics
    decay, shifts, least_error = 0.5, True, 1e-18
    scale, outputs = Numeric(), 1

    @classmethod
    def of(cls, codec: NumberCodec) -> Self:
        return cls()

    def adapted(self, panel: Panel, teachers: Teachers) -> Regression:
        """Standardised by the median and the deviation of the teachers' consensus."""
        centre = float(np.nanmedian(panel.consensus(teachers)))
        reach = max(_reach(teacher[~np.isnan(teacher)] - centre) for teacher in teachers)
        unit = float(np.nanstd(replace(panel, task=Regression(centre, 1.0, reach)).consensus(teachers))) or 1.0
        return Regression(centre, unit, min(reach / unit, _UNBOUNDED))

    def targets(self, answers: np.ndarray) -> np.ndarray:
        return ((answers - self.centre) / self.unit)[:, None]

    def inliers(self, targets: np.ndarray) -> np.ndarray:
        return np.where(np.abs(targets) > self.reach, np.nan, targets)

    def winsorised(self, truth: np.ndarray, ends: np.ndarray, rows: np.ndarray, least: float) -> np.ndarray:
        """The `rows` set the teacher's shift and the deviation, which is no less than `least`."""
        gaps = truth[rows] - ends[0, rows]
        shift = np.median(gaps)
        # Rounded or mostly exact answers have no median deviation, so the ninth decile sets a floor.
        deviation = max(*np.quantile(np.abs(gaps - shift), [0.5, 0.9], method="lower") / [0.6745, 1.645], least)
        room = WILD_GOLD * deviation
        return np.clip(truth, ends.min(axis=0) + shift - room, ends.max(axis=0) + shift + room)

    def precisions(self, targets: np.ndarray, terms: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Inverse-variance weights, by the typical error at each row's level. An exact answer says nothing of that."""
        sizes, inexact = np.ones(len(targets)), np.abs(targets[:, 0]) > 1e-9
        design = np.c_[terms[:, 0], sizes]
        for _ in range(3 if inexact.sum() >= FEWEST_GOLD else 0):  # a weighted line and its errors' sizes, in turn
            line = np.linalg.lstsq((design.T / sizes).T, targets[:, 0] / sizes)[0]
            errors = (targets[:, 0] - design @ line)[inexact]
            sizes = typical_errors(answers[inexact, 0], errors, answers[:, 0])[0](answers[:, 0])
        return (np.mean(sizes) / sizes) ** 2

    def predictions(self, outputs: np.ndarray, teachers: Teachers = ()) -> np.ndarray:
        """Numbers in the user's units. One that is still a teacher's answer comes back to the last digit."""
        numbers = outputs[..., 0] * self.unit + self.centre
        for teacher in teachers:
            numbers = np.where(outputs[..., 0] == self.targets(teacher)[:, 0], teacher, numbers)
        return numbers

    def rule(self, stage: GoldStage, fit: Finished, metric: str) -> NumberRule:
        rows, terms, answers = fit.correction.rows, fit.held_out, self.inliers(fit.terms.answer[:, 0])
        answers = answers[~np.isnan(answers)]
        if not len(rows):
            return NumberRule(1.0, 0.0, float(answers.min()), float(answers.max()), 0.0, self.reach, keep_wild=True)
        truth, said, weights = fit.correction.truth[:, 0], terms.answer[:, 0], fit.correction.weights
        answered, wild, errors = np.abs(said) <= self.reach, np.abs(said) > self.reach, said - truth
        refuted = np.sum(np.abs(errors[wild])) > np.sum(np.abs(truth[wild]))
        slack = 4 * float(np.sqrt(np.mean(errors[answered] ** 2))) if answered.any() else 0.0
        bounds = _floor(truth, answers), -_floor(-truth, -answers)
        rule = NumberRule(fit.correction.own, 1.0, *bounds, slack, self.reach, keep_wild=not refuted)
        if not stage.is_enough:
            return replace(rule, change=0.0, keep_wild=True)
        if (errors == 0).any():
            # On a coarse scale, answers are often exact by chance, and squared error gains by leaving those.
            chance = np.mean(truth[:1000, None] == said[:1000]) if metric == "squared_error" else 0.0
            at_gold = terms.at(np.flatnonzero(answered)), errors[answered] == 0
            rule = _with_exactness(rule, *at_gold, stage.own, min(0.5 + float(chance), 0.9))
        moved = answered & ~rule.is_exact(terms)[:, 0]
        if not moved.any():
            return replace(rule, change=0.0)
        ours, theirs = (
            _scaled_likelihood(said[moved], (labels - truth)[moved], weights[moved], METRICS[metric].power)
            for labels in (rule.labels(terms)[:, 0], said)
        )
        return replace(rule, change=averaging.change(ours, theirs))

    def notes(self, teachers: Teachers, rows: np.ndarray, truth: np.ndarray, verdict: Verdict) -> list[str]:
        notes, wild = [], reduce(np.logical_or, (np.abs(self.targets(one)[:, 0]) > self.reach for one in teachers))
        if wild.any():
            notes.append(
                f"The teacher's answer in {list_rows(rows[wild])} is far beyond all its others, so nothing was learnt "
                "from it. If it is a typo or a code for a blank, empty it."
            )
        error = verdict.teacher_error if verdict.metric == "squared_error" else None
        if error and len(truth) > 10 and error > 4 * self.unit**2 * max(float(truth.var()), 1.0):
            notes.append(
                "The teacher is far from the gold on nearly every row, so most of any gain is a change of scale. Check "
                "that both are in the same units: the outputs are in the gold's."
            )
        return notes


@dataclass(frozen=True)
class NumberRule(Rule):
    """The label moves the share `change` of the way from the teacher to score + own_weight * own + votes.

    An answer that is likely to be exact stays: one with |own| under the first of `exact`, or under the second if it
    is the `commonest` exact answer, as 0 often is. Outputs stay within `low` and `high`, except for a teacher's answer
    more than `slack` outside them. An answer past `reach` is wild: it is kept as it is, or else treated as an
    abstention. `margins` give half the widths of the intervals, in the user's units: the student's, a changed label's
    and a kept one's. There are none without gold.
    """

    own_weight: float
    change: float
    low: float
    high: float
    slack: float
    reach: float
    keep_wild: bool
    exact: tuple[float, float] = (0.0, 0.0)
    commonest: float = 0.0
    margins: tuple[Margin, ...] = ()

    def student(self, score: np.ndarray) -> np.ndarray:
        return np.clip(score, self.low, self.high)

    def is_exact(self, terms: Terms) -> np.ndarray:
        return np.abs(terms.own) < np.where(terms.answer == self.commonest, self.exact[1], self.exact[0])

    def labels(self, terms: Terms) -> np.ndarray:
        answer, free = terms.answer, terms.score + self.own_weight * terms.own + terms.votes
        moved = np.where((answer < self.low - self.slack) | (answer > self.high + self.slack), free, self.student(free))
        change = np.where(self.is_exact(terms), 0.0, self.change)
        labels = np.where(np.abs(answer) <= self.reach, answer + change * (moved - answer), moved)
        return np.where(self.keep_wild & (np.abs(answer) > self.reach), answer, labels)

    def calibrated(self, stage: GoldStage, terms: Terms, held_out: dict[str, np.ndarray], confidence: float) -> Self:
        """Margins from the out-of-fold errors."""
        if not stage.random:
            return self
        task, weights = stage.task, stage.representative
        truth, labels = task.predictions(stage.truth[: stage.random]), self.labels(terms)

        def margin(name: str, everywhere: np.ndarray, rows: np.ndarray | bool) -> Margin:
            outputs = task.predictions(held_out[name])
            return prediction_margin(truth, outputs, task.predictions(everywhere), weights * rows, confidence)

        answer = terms.answer[stage.known[: stage.random], 0]
        answered, is_kept = ~np.isnan(answer), np.mean(held_out["labels"][:, :, 0] == answer, axis=0) > 0.5
        student = margin("student", self.student(terms.score), True)
        changed = kept = margin("labels", labels, answered) if answered.any() else student
        if max(self.exact):  # the answers that are changed are those that are not exact, and so are less sure
            enough = np.sum(answered & ~is_kept) >= FEWEST_GOLD
            changed = margin("labels", labels, answered & ~is_kept) if enough else student
        return replace(self, margins=(student, changed, kept))

    def prospects(self, task: Any, terms: Terms, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A label is doubtful as far as it leaves the teacher's answer, and as far as that lies from the blend."""
        stakes = np.abs(task.predictions(replace(self, change=1.0).labels(terms)) - answers)
        return stakes, stakes + task.unit * np.abs(terms.own[:, 0])

    def annotate(self, task: Any, outputs: np.ndarray, teachers: Teachers, answer: np.ndarray) -> Annotation:
        labels, margin = task.predictions(outputs, teachers), np.full(len(outputs), np.nan)
        if self.margins:
            kind = np.where(np.isnan(answer[:, 0]), 0, 1 + (outputs == answer)[:, 0])
            margin = np.choose(kind, [of(labels) for of in self.margins])
        least, most = task.predictions(np.array([[self.low], [self.high]]))
        low = np.where(labels < least, labels - margin, np.maximum(labels - margin, least))
        high = np.where(labels > most, labels + margin, np.minimum(labels + margin, most))
        return Annotation(labels, None, low, high, np.zeros(len(labels), bool))


def _with_exactness(rule: NumberRule, terms: Terms, exact: np.ndarray, own: np.ndarray, sure: float) -> NumberRule:
    """The rule that keeps the answers that are this `sure` to be exact.

    A logistic regression predicts which gold rows are `exact` (g,) from how far their answers lie from the blend.
    """
    values, counts = np.unique(terms.answer[exact], return_counts=True)
    commonest, usual = (
        float(values[counts.argmax()]) if counts.max() > 2 else _UNBOUNDED,
        float(np.abs(own).mean()) or 1.0,
    )
    traits = [np.ones(terms.own.shape), terms.answer == commonest, np.abs(terms.own) / usual]
    features, truth = [trait * np.array([0.0, 1.0]) for trait in traits], np.eye(2)[exact.astype(int)]
    level, lift, slope = fit_logistic(features, truth, np.array([0.0, 0.0, -0.5]), np.array([3.0, 1.5, 0.5]))[0]
    reach = np.maximum(level + np.array([0, lift]) - np.log(sure / (1 - sure)), 0) * usual / max(-slope, 1e-3)
    return replace(rule, exact=(float(reach[0]), float(reach[1])), commonest=commonest)


def _scaled_likelihood(levels: np.ndarray, errors: np.ndarray, weights: np.ndarray, power: int) -> float:
    """The log likelihood, up to a constant, of `errors` (g,) whose size follows their `levels`.

    They are normal for the `power` 2, and Laplace's for 1.
    """
    sizes = typical_errors(levels, errors, levels)[0](levels)
    spread = weights @ np.abs(errors / sizes) ** power
    return -float(weights @ np.log(sizes) + weights.sum() / power * np.log(spread + 1e-12))


def _floor(truth: np.ndarray, answers: np.ndarray) -> float:
    """The least value that an output should take: the teacher's, or a little under the gold's if that is lower."""
    truth = np.sort(truth)
    least, gap = truth[0], truth[min(max(3, len(truth) // 10), len(truth) - 1)] - truth[0]
    return float(answers.min() if answers.min() <= least else least - 2 * gap)


def _reach(deviations: np.ndarray) -> float:
    """How far from the centre a teacher's number may lie. One repeated far value, such as -999, counts as one row."""
    sizes = np.sort(np.abs(deviations))
    distinct = np.unique(sizes)
    if len(distinct) < 3 * FEW or len(sizes) < 10 * FEW:
        return _UNBOUNDED
    if np.mean(sizes == distinct[-1]) < 0.1:
        sizes = sizes[: np.searchsorted(sizes, distinct[-1]) + 1]
    return WILD * float(sizes[-1 - max(FEW, len(sizes) // 1000)]) or _UNBOUNDED
