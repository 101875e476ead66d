"""What differs between kinds of label. A new kind is one file in `student/tasks`, which subclasses `Task` and `Rule`.

The stages work on **targets**: matrices (rows, outputs) with a row of NaN for a blank. A task turns answers into
targets, and its rule turns the gold stage's terms into **outputs**: numbers in that shape, or class probabilities.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from outgrow.evidence import Scale, Verdict

if TYPE_CHECKING:
    from outgrow.student.crossfit import Finished
    from outgrow.student.gold import GoldStage
    from outgrow.student.panel import Panel

Teachers = tuple[np.ndarray, ...]
"""One array for each teacher, as a codec reads it: class codes (n,), probabilities (n, classes) or numbers (n,)."""


def odds_prospects(change: np.ndarray, lead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Stakes and doubts (n,) from log odds: those of a `change` of label, and the label's `lead` over the next best.

    The stakes fall off smoothly, since the next fit will also change some rows that this one nearly does. Steeper
    doubts help the student little more, and make the weights more uneven.
    """
    return expit(2.5 * change), np.exp(-3 * lead)


@dataclass(frozen=True)
class Annotation:
    """A label for each row, with its `confidence` (classes) or its interval from `low` to `high` (numbers).

    `unfamiliar` marks rows that lie far from all the training rows, whose labels deserve little trust. For grades,
    `expected` is the mean grade; words count from 0 in their order.
    """

    labels: np.ndarray
    confidence: np.ndarray | None
    low: np.ndarray | None
    high: np.ndarray | None
    unfamiliar: np.ndarray
    expected: np.ndarray | None = None

    @classmethod
    def join(cls, parts: list[Annotation]) -> Annotation:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(None if column[0] is None else np.concatenate(column) for column in columns))  # type: ignore[arg-type]

    def __getitem__(self, rows: Any) -> Annotation:
        return Annotation(*(None if column is None else column[rows] for column in vars(self).values()))  # type: ignore[arg-type]

    def __setitem__(self, rows: np.ndarray, other: Annotation) -> None:
        for column, new in zip(vars(self).values(), vars(other).values(), strict=True):
            if column is not None:
                column[rows] = new


@dataclass(frozen=True)
class Terms:
    """Matrices (rows, outputs) that a rule combines.

    score   the student's
    own     teacher - blend: what the row's own answer says beyond its features
    votes   the weighted votes less their smoothed copy, which is 0 for a sole teacher
    answer  the teacher's that a label falls back on, NaN where nobody answered
    """

    score: np.ndarray
    own: np.ndarray
    votes: np.ndarray
    answer: np.ndarray

    def at(self, rows: np.ndarray) -> Terms:
        return Terms(self.score[rows], self.own[rows], self.votes[rows], self.answer[rows])


class Rule(ABC):
    """The decision rule: from a row's terms to the student's output and the label, both (rows, outputs)."""

    @abstractmethod
    def student(self, score: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def labels(self, terms: Terms) -> np.ndarray: ...

    def calibrated(self, stage: GoldStage, terms: Terms, held_out: dict[str, np.ndarray], confidence: float) -> Self:
        """The same decisions, with their uncertainty fitted to the gold. `terms` are those of all rows.

        `held_out` has the out-of-fold "student" and "labels" (repeats, g, outputs) at the stage's random gold.
        """
        return self

    def tempered(self, name: str, outputs: np.ndarray) -> np.ndarray:
        """Outputs of the "student" or the "labels" from uncalibrated rules, with this rule's calibration."""
        return outputs

    @abstractmethod
    def prospects(self, task: Any, terms: Terms, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What a true label for each row may bring: the `stakes` and the `doubts` of `evidence.Candidates`, both (n,).

        `answers` (n,) are the teacher's, with no blanks. The guards against harm are set aside, so that the changes
        which they hold back get the gold that could release them.
        """

    @abstractmethod
    def annotate(self, task: Any, outputs: np.ndarray, teachers: Teachers, answer: np.ndarray) -> Annotation:
        """Outputs as labels and how sure they are. For the student's, `teachers` is empty and every `answer` blank."""


class Task(ABC):
    """One kind of label.

    codec        the class that reads the user's answers
    decay        the residual's eigenvalues are the kernel's to this power. Lower finds a bias in weak modes sooner
    shifts       whether the gold may differ from the teacher by a constant, at no cost under the prior
    least_error  the sum of squared errors that is assumed of a teacher whom the gold finds right on every row
    """

    name: ClassVar[str]
    codec: ClassVar[Any]
    metrics: ClassVar[tuple[str, ...]]
    decay: ClassVar[float]
    shifts: ClassVar[bool]
    least_error: ClassVar[float]
    unit = 1.0
    """The size of one unit of the targets, in the user's own."""

    @classmethod
    @abstractmethod
    def of(cls, codec: Any) -> Self:
        """The task for the answers that a fitted codec reads."""

    @property
    @abstractmethod
    def scale(self) -> Scale:
        """What a blank is, the loss, and all else that a verdict needs."""

    @property
    @abstractmethod
    def outputs(self) -> int: ...

    @property
    def neutral(self) -> float | None:
        """The target that says nothing, from which one of several teachers' votes counts; None for their consensus."""
        return None

    def adapted(self, panel: Panel, teachers: Teachers) -> Task:
        """This task, with whatever its targets take from the `teachers`."""
        return self

    @abstractmethod
    def targets(self, answers: np.ndarray) -> np.ndarray:
        """A teacher's answers, or the gold, as a matrix (rows, outputs)."""

    def inliers(self, targets: np.ndarray) -> np.ndarray:
        """A teacher's targets, with NaN for any that are too wild to learn from."""
        return targets

    def winsorised(self, truth: np.ndarray, ends: np.ndarray, rows: np.ndarray, least: float) -> np.ndarray:
        """The gold's targets (g, outputs) for training. `ends` (2, g, outputs) are the teacher's and the blend's."""
        return truth

    def precisions(self, targets: np.ndarray, terms: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """How much each gold row (g,) counts, for `targets` (g, outputs) and the first two `terms` (g, outputs, 2)."""
        return np.ones(len(targets))

    def predictions(self, outputs: np.ndarray, teachers: Teachers = ()) -> np.ndarray:
        """Outputs (..., rows, outputs) in the form that the `scale` takes."""
        return outputs

    def loss(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each row's loss (rows,) between two matrices of targets: by default, the squared error of one column."""
        return (outputs - truth)[:, 0] ** 2

    def refined(self, stage: GoldStage, fits: list[Finished]) -> list[Finished]:
        """The `fits`, with any further training of their students."""
        return fits

    def log_likelihood(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
        """How well held-out `scores` predict the `truth`, both (g, outputs), up to a constant, at mean weight 1.

        By default the errors are taken to be normal.
        """
        return -len(truth) / 2 * float(np.log(weights @ self.loss(scores, truth) + self.least_error))

    @abstractmethod
    def rule(self, stage: GoldStage, fit: Finished, metric: str) -> Rule:
        """The decision rule for a fit, which may have no gold."""

    def notes(self, teachers: Teachers, rows: np.ndarray, truth: np.ndarray, verdict: Verdict) -> list[str]:
        """What the user should know of the `teachers` at these `rows`, given the random gold's targets."""
        return []
