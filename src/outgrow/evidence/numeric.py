"""Labels that are real numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outgrow.evidence.metrics import divide
from outgrow.evidence.scale import PRIOR_ROWS, Scale
from outgrow.evidence.traits import ranks, with_spread


@dataclass(frozen=True)
class Numeric(Scale):
    """Answers and predictions are both floats."""

    classes = 0
    metrics = ("squared_error", "absolute_error")
    blank = np.nan

    def known(self, values: np.ndarray) -> np.ndarray:
        return ~np.isnan(values)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(np.subtract(first, second, dtype=float))

    def columns(self, values: np.ndarray) -> np.ndarray:
        return values[:, None].astype(float)

    def usual(self, answers: np.ndarray, weights: np.ndarray) -> float:
        """The weighted mean."""
        return float(divide(np.nan_to_num(answers) @ weights, self.known(answers) @ weights))

    def vote(self, answers: Sequence[np.ndarray]) -> np.ndarray:
        """The mean."""
        zeros = np.zeros(len(answers[0]))
        total, voters = sum(map(np.nan_to_num, answers), zeros), sum(map(self.known, answers), zeros)
        return np.where(voters > 0, divide(total, voters), np.nan)

    def agreement(self, first: np.ndarray, second: np.ndarray) -> float:
        """Pearson's correlation."""
        first, second = first - first.mean(), second - second.mean()
        return float(divide(first @ second, np.linalg.norm(first) * np.linalg.norm(second)))

    def recalibrate(
        self, answers: np.ndarray, answered: np.ndarray, truth: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The least-squares line, shrunk towards the identity. Abstentions get an intercept of their own."""
        errors, used, blank = truth - answers, weights * answered, weights * ~answered
        centred = answers - divide(used @ answers, used.sum())
        shift = used @ errors / (used.sum() + PRIOR_ROWS)
        slope = divide(used @ (centred * errors), used @ centred**2) * used.sum() / (used.sum() + PRIOR_ROWS)
        return answers + np.where(answered, shift + slope * centred, blank @ errors / (blank.sum() + PRIOR_ROWS))

    def answer_ranks(self, answers: np.ndarray, weak: np.ndarray | None) -> np.ndarray:
        return with_spread(ranks(np.column_stack([answers] if weak is None else [answers, weak])))

    def doubt_traits(
        self, answers: np.ndarray, teachers: Sequence[np.ndarray], weak: np.ndarray | None
    ) -> list[np.ndarray]:
        return [] if weak is None else [answers - weak, np.abs(answers - weak)]
