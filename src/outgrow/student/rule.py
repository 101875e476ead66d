"""The last step: from a row's scores and its teacher's answer to the student's output and the label."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Terms:
    """Matrices (rows, outputs) that a rule combines.

    `score` is the student's. `own` is teacher - blend and `votes` the weighted votes less their smoothed copy,
    which is 0 for a sole teacher. `answer` is the teacher's that a label falls back on, NaN where nobody answered.
    """

    score: np.ndarray
    own: np.ndarray
    votes: np.ndarray
    answer: np.ndarray

    def at(self, rows: np.ndarray) -> Terms:
        return Terms(self.score[rows], self.own[rows], self.votes[rows], self.answer[rows])


@dataclass(frozen=True)
class NumberRule:
    """The label moves the share `change` of the way from the teacher to score + own_weight * own + votes.

    Outputs stay within `low` and `high`, except for a teacher's answer more than `slack` outside them. An answer
    past `reach` is wild: it is kept as it is, or else treated as an abstention.
    """

    own_weight: float
    change: float
    low: float
    high: float
    slack: float
    reach: float
    keep_wild: bool

    def student(self, score: np.ndarray) -> np.ndarray:
        return np.clip(score, self.low, self.high)

    def labels(self, terms: Terms) -> np.ndarray:
        free = terms.score + self.own_weight * terms.own + terms.votes
        beyond = (terms.answer < self.low - self.slack) | (terms.answer > self.high + self.slack)
        moved = np.where(beyond, free, self.student(free))
        labels = np.where(
            np.abs(terms.answer) <= self.reach, terms.answer + self.change * (moved - terms.answer), moved
        )
        return np.where(self.keep_wild & (np.abs(terms.answer) > self.reach), terms.answer, labels)

    def unchanged(self) -> NumberRule:
        """The same student, and labels that keep every answer of the teacher."""
        return replace(self, change=0.0, keep_wild=True)


@dataclass(frozen=True)
class ClassRule:
    """Probabilities are the softmax of sharpness * (score + votes) + own_weight * own + offsets.

    The teacher's class gets a `head_start`, and always wins where it is `kept`. The two `temperatures`, the student's
    and the labels', calibrate the probabilities and change no decision.
    """

    sharpness: float
    own_weight: float
    offsets: np.ndarray
    head_start: float
    kept: np.ndarray
    temperatures: tuple[float, float] = (1.0, 1.0)

    def student(self, score: np.ndarray) -> np.ndarray:
        return softmax((self.sharpness * score + self.offsets) / self.temperatures[0])

    def labels(self, terms: Terms) -> np.ndarray:
        logits = self.sharpness * (terms.score + terms.votes) + self.own_weight * terms.own + self.offsets
        rows = np.flatnonzero(~np.isnan(terms.answer[:, 0]))
        said = terms.answer[rows].argmax(axis=1)
        logits[rows, said] += self.head_start
        rows, said = rows[self.kept[said]], said[self.kept[said]]
        logits[rows, said] = np.maximum(logits[rows, said], logits[rows].max(axis=1) + 0.01)
        return softmax(logits / self.temperatures[1])

    def unchanged(self) -> ClassRule:
        """The same student, and labels that keep every answer of the teacher."""
        return replace(self, kept=np.ones_like(self.kept))


Rule = NumberRule | ClassRule


def softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis, in float64."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers
