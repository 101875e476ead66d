"""The kind of label, as a scale of measurement. A new kind is one subclass, as in nominal.py and numeric.py."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from outgrow.evidence.metrics import METRICS

# Recalibration shrinks towards the teacher by this many pseudo-rows. More guards a good teacher, mends a bad one later.
PRIOR_ROWS = 1.5


class Scale(ABC):
    """What differs between kinds of label. An *answer* is one scalar a row; a *prediction* may be a distribution.

    metrics  names in `METRICS`, the default first
    blank    the answer that stands for none
    classes  C if answers are codes 0 to C - 1 of exclusive classes, else 0. Only with classes are there recall,
             confusions, shares that add up to 1, and tests and weights for gold drawn class by class
    """

    metrics: ClassVar[tuple[str, ...]]
    blank: ClassVar[float]
    classes: int

    @abstractmethod
    def known(self, values: np.ndarray) -> np.ndarray:
        """Which answers or predictions are not blank."""

    @abstractmethod
    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """The answers that predictions stand for. Answers and blanks pass through."""

    @abstractmethod
    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How far apart two arrays of answers are, element by element."""

    def loss(self, predicted: np.ndarray, truth: np.ndarray, metric: str) -> np.ndarray:
        """The loss of each `predicted` answer."""
        return self.distance(predicted, truth) ** METRICS[metric].power

    @abstractmethod
    def columns(self, values: np.ndarray) -> np.ndarray:
        """Answers or predictions of n rows as (n, K), whose K means describe the corpus."""

    @abstractmethod
    def usual(self, answers: np.ndarray, weights: np.ndarray) -> float:
        """The answer that is imputed for a teacher's blanks, from its `answers` (n,)."""

    @abstractmethod
    def vote(self, answers: Sequence[np.ndarray]) -> np.ndarray:
        """One answer (n,) from those of several teachers; blank where all are."""

    @abstractmethod
    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        """How alike two columns of answers are; 1 if they are equal."""

    def kappa(self, answers: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float | None:
        """How well `answers` (repeats, g) agree with the truth beyond chance, if the scale's verdicts report that."""
        return None

    @abstractmethod
    def recalibrate(
        self, answers: np.ndarray, answered: np.ndarray, truth: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The truth as predicted from the answer alone, fitted to the rows with weight. All arrays are (g,)."""

    @abstractmethod
    def answer_ranks(self, answers: np.ndarray, weak: np.ndarray | None) -> np.ndarray:
        """Ranks (n, traits) that show gold picked by the teacher's answer. `weak` is as in `Sample`."""

    @abstractmethod
    def doubt_traits(
        self, answers: np.ndarray, teachers: Sequence[np.ndarray], weak: np.ndarray | None
    ) -> list[np.ndarray]:
        """Columns (n,) that show gold picked by the `teachers`' confidence, or by disagreement with `weak`."""
