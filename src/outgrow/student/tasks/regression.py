"""Labels that are numbers. The rule says how far a label may leave the teacher, and bounds the outputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from outgrow.errors import list_rows
from outgrow.evidence import Baseline, Margin, Numeric, Verdict
from outgrow.schema.answers.numbers import NumberCodec
from outgrow.student.crossfit import Finished
from outgrow.student.gold import Correction, GoldStage
from outgrow.student.panel import Panel
from outgrow.student.task import Annotation, Rule, Task, Teachers, Terms

CAUTION = 15.0
"""Labels move half way when their gain on g held-out rows is (CAUTION / g)^2 standard errors. More protects a good
teacher from a little unlucky gold, and wastes a little good gold."""
EDGE = 0.25
"""Gold whose outer tenth lies within this many deviations is taken to have met the edge of its range."""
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
    decay, heavy_tails, shifts, least_error = 0.6, True, True, 1e-18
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

    def predictions(self, outputs: np.ndarray, teachers: Teachers = ()) -> np.ndarray:
        """Numbers in the user's units. One that is still a teacher's answer comes back to the last digit."""
        numbers = outputs[..., 0] * self.unit + self.centre
        for teacher in teachers:
            numbers = np.where(outputs[..., 0] == self.targets(teacher)[:, 0], teacher, numbers)
        return numbers

    def loss(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return (outputs - truth)[:, 0] ** 2

    def finish(self, stage: GoldStage, fits: list[Finished], gold: list[np.ndarray], metric: str) -> list[Finished]:
        return [replace(fit, rule=_fit_rule(stage, fit.correction, fit.terms, self.reach)) for fit in fits]

    def doubt(self, labels: np.ndarray, teacher: Baseline, weak: np.ndarray) -> np.ndarray:
        return np.abs(labels - teacher.answers) + np.abs(weak - teacher.answers) * teacher.answered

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

    Outputs stay within `low` and `high`, except for a teacher's answer more than `slack` outside them. An answer
    past `reach` is wild: it is kept as it is, or else treated as an abstention. `margins` are half the widths of the
    student's and the labels' intervals, in the user's units.
    """

    own_weight: float
    change: float
    low: float
    high: float
    slack: float
    reach: float
    keep_wild: bool
    margins: tuple[float, float] = (0.0, 0.0)

    def student(self, score: np.ndarray) -> np.ndarray:
        return np.clip(score, self.low, self.high)

    def labels(self, terms: Terms) -> np.ndarray:
        answer, free = terms.answer, terms.score + self.own_weight * terms.own + terms.votes
        moved = np.where((answer < self.low - self.slack) | (answer > self.high + self.slack), free, self.student(free))
        labels = np.where(np.abs(answer) <= self.reach, answer + self.change * (moved - answer), moved)
        return np.where(self.keep_wild & (np.abs(answer) > self.reach), answer, labels)

    def unchanged(self) -> Self:
        return replace(self, change=0.0, keep_wild=True)

    def calibrated(self, stage: GoldStage, terms: Terms, held_out: dict[str, np.ndarray], confidence: float) -> Self:
        """Cross-conformal margins. The labels' comes from the gold rows that the teacher answered."""

        def margin(truth: np.ndarray, outputs: np.ndarray, weights: np.ndarray | None = None) -> float:
            return (
                Margin.fit(truth[:, 0], outputs[..., 0], confidence=confidence, weights=weights).width * stage.task.unit
            )

        answered, count = ~np.isnan(stage.consensus[:, 0]), held_out["labels"].shape[1]
        if not count:
            width = margin(stage.consensus[answered], self.student(terms.score[answered]))
            return replace(self, margins=(width, width))
        truth, weights, said = stage.truth[:count], stage.weights[:count], answered[stage.known[:count]]
        labels = margin(truth, held_out["labels"], weights * said if said.any() else weights)
        return replace(self, margins=(margin(truth, held_out["student"], weights), labels))

    def annotate(self, task: Any, outputs: np.ndarray, teachers: Teachers, answered: np.ndarray) -> Annotation:
        labels, margin = task.predictions(outputs, teachers), np.where(answered, self.margins[1], self.margins[0])
        least, most = task.predictions(np.array([[self.low], [self.high]]))
        low = np.where(labels < least, labels - margin, np.maximum(labels - margin, least))
        high = np.where(labels > most, labels + margin, np.minimum(labels + margin, most))
        return Annotation(labels, None, low, high, np.zeros(len(labels), bool))


def _fit_rule(stage: GoldStage, fit: Correction, terms: Terms, reach: float) -> NumberRule:
    """`terms` are the fit's on all rows."""
    answers = terms.answer[np.abs(terms.answer) <= reach]
    if not len(fit.rows):
        return NumberRule(1.0, 0.0, float(answers.min()), float(answers.max()), 0.0, reach, keep_wild=True)
    truth, teacher = stage.truth[fit.rows, 0], terms.answer[stage.known[fit.rows], 0]
    answered, wild = np.abs(teacher) <= reach, np.abs(teacher) > reach
    refuted = np.sum(np.abs(teacher - truth)[wild]) > np.sum(np.abs(truth[wild]))
    errors = (teacher - truth)[answered]
    ours, change = (fit.held_out[:, 0] - truth)[answered], 0.0
    # Squared errors show a gain on a few bad rows, and absolute errors one that a wild gold value would drown.
    for gains in (errors**2 - ours**2, np.abs(errors) - np.abs(ours)) if len(errors) > 3 else ():
        score = gains.mean() / (gains.std() + 1e-300) * len(gains) ** 0.5
        change = max(change, float(ndtr(2 * (score - (CAUTION / len(gains)) ** 2))))
    slack = 4 * float(np.sqrt(np.mean(errors**2))) if len(errors) else 0.0
    return NumberRule(
        fit.own, change, _floor(truth, answers), -_floor(-truth, -answers), slack, reach, keep_wild=not refuted
    )


def _floor(truth: np.ndarray, answers: np.ndarray) -> float:
    """The least value that an output should take."""
    truth = np.sort(truth)
    least, gap, teacher = truth[0], truth[max(3, len(truth) // 10)] - truth[0], answers.min()
    if len(truth) >= 20 and gap < EDGE * np.subtract(*np.quantile(truth, [0.95, 0.05])) / 3.3:
        return float(teacher if least - gap <= teacher <= least else least)
    return float(teacher if teacher <= least else least - 2 * gap)


def _reach(deviations: np.ndarray) -> float:
    """How far from the centre a teacher's number may lie. One repeated far value, such as -999, counts as one row."""
    sizes = np.sort(np.abs(deviations))
    distinct = np.unique(sizes)
    if len(distinct) < 3 * FEW or len(sizes) < 10 * FEW:
        return _UNBOUNDED
    if np.mean(sizes == distinct[-1]) < 0.1:
        sizes = sizes[: np.searchsorted(sizes, distinct[-1]) + 1]
    return WILD * float(sizes[-1 - max(FEW, len(sizes) // 1000)]) or _UNBOUNDED
